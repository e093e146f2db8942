"""Error against size, for teaching sets and for random rows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter
from numpy.typing import NDArray

from teachset._util.arrays import Floats, Ints
from teachset._util.quiet import expected_warnings
from teachset.checking.measure import compare
from teachset.data.frames import take
from teachset.errors import TeachingError
from teachset.plot import style
from teachset.plot.scene import Scene, check_set, make_scene, measured
from teachset.report import Metric, Report, error_of
from teachset.report.text import shown_error
from teachset.teaching_set import TeachingSet

DRAWS = 5
_MOST_ADDED_ROWS = 512
_MOST_TEST_ROWS = 1000
_SHARES = ("disagreement", "worst-class")
_NAMES = {
    "disagreement": "disagreement with the target",
    "worst-class": "largest share of a class missed or added",
    "probability": "mean error in the probabilities",
    "rmse": "RMSE, over the target's standard deviation",
    "max": "largest error",
    "risk": "risk gap",
}


def curve(
    teaching_sets: Iterable[TeachingSet] | TeachingSet,
    model: Any = None,
    X: Any = None,
    *,
    ax: Axes | None = None,
    legend: bool = True,
) -> Axes:
    """Draw each set's error, from its report, against its size.

    Parameters
    ----------
    teaching_sets : iterable of TeachingSet, or one TeachingSet
        As from `teachset.curve`. One from `TeachingSet.from_rows` is measured on ``X``.
    model : fitted estimator, optional
    X : array-like or data frame of shape (n_rows, n_features), optional
        With both, random rows of ``X`` are drawn beside the sets: the median and range of five
        refits of the same learner. The model labels the rows, each class gets at least one, and
        the error is measured on other rows of ``X``.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    legend : bool, default=True
        Whether to put a legend under the axes.

    Returns
    -------
    matplotlib.axes.Axes
    """
    sets = list(teaching_sets) if isinstance(teaching_sets, Iterable) else [teaching_sets]
    for teaching_set in sets:
        check_set(teaching_set)
    shared = next(filter(None, (metric_of(one.report) for one in sets)), None)
    sets = [measured(teaching_set, model, X, shared) for teaching_set in sets]
    if (model is None) != (X is None):
        raise TeachingError("Random rows need both model and X. Pass both, or neither.")
    metrics = {metric_of(teaching_set.report) for teaching_set in sets}
    if len(metrics) != 1 or None in metrics:
        raise TeachingError(
            "curve needs at least one set, and every set measured on rows by the same metric. "
            "Make them with teachset.curve(model, X, sizes).",
            "For rows of your own, pass model and X.",
        )
    sets.sort(key=len)
    return draw_curve(sets, None if X is None else make_scene(sets[0], model, X), ax, legend)


def metric_of(report: Report) -> Metric | None:
    """Return the report's own metric, or the usual one, if it was measured."""
    options: list[Metric | None] = [report.metric, "disagreement", "rmse"]
    return next((metric for metric in options if error_of(report, metric) is not None), None)


def draw_curve(
    sets: Sequence[TeachingSet], scene: Scene | None, ax: Axes | None, legend: bool = True
) -> Axes:
    ax, metric = style.axes(ax), metric_of(sets[0].report)
    assert metric is not None
    sizes = [len(teaching_set) for teaching_set in sets]
    errors = np.array([error_of(teaching_set.report, metric) for teaching_set in sets], dtype=float)
    name = "teaching sets" if len(sets) > 1 else "teaching set"
    handles: list[Artist] = [
        *ax.plot(sizes, errors, "o-", color=style.colour(0), label=name, zorder=3, clip_on=False)
    ]
    if scene is not None:
        trials = dict(zip(sizes, sets, strict=True))
        if len(trials) == 1:
            # One point makes no curve, so show how many random rows would do as well.
            larger = (sizes[0] * 2**doubling for doubling in range(1, 6))
            trials |= {size: sets[0] for size in larger if size <= _MOST_ADDED_ROWS}
        found = _random_errors(scene, trials, metric)
        if found := {size: draws for size, draws in found.items() if np.isfinite(draws).any()}:
            low, middle, high = np.transpose(
                [np.nanquantile(d, [0, 0.5, 1]) for d in found.values()]
            )
            ax.vlines(list(found), low, high, color=style.colour(5), alpha=0.5)
            name = f"random rows (median and range of {DRAWS})"
            handles += ax.plot(list(found), middle, "s--", color=style.colour(5), label=name)
            sizes, errors = [*sizes, *found], np.concatenate([errors, low, high])

    ax.set(xscale="log", xlabel="rows", ylabel=_NAMES[metric])
    ticks = [min(sizes)]
    for size in sorted(sizes):
        if size > ticks[-1] * (max(sizes) / min(sizes)) ** 0.1:
            ticks.append(size)
    ax.set_xticks(ticks, [f"{size:,}" for size in ticks])
    ax.xaxis.set_minor_locator(NullLocator())
    if metric not in _SHARES and 0 < 10 * errors.min() < errors.max():
        ax.set_yscale("log")
    else:
        ax.set_ylim(0, 1.08 * errors.max() or 0.01)
    if metric in _SHARES:
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(color="#E4E4E4")
    ax.set_axisbelow(True)
    if legend:
        style.legend_below(ax, handles)
    return ax


def draw_updates(report: Report, ax: Axes) -> Axes:
    """Draw a condensed set's errors, alone and after the trial batch, beside random rows'."""
    metric = report.metric or "rmse"
    bars = {
        "condensed set": (style.colour(0), error_of(report, metric), report.update_error),
        "weighted random rows": (style.colour(5), report.random_error, report.random_update_error),
    }
    handles: list[Any] = []
    for offset, (name, (colour, *errors)) in zip((-0.2, 0.2), bars.items(), strict=True):
        if None not in errors:
            heights = np.array(errors, dtype=float)
            handles.append(ax.bar([offset, 1 + offset], heights, 0.38, color=colour, label=name))
            ax.bar_label(handles[-1], [shown_error(error, metric) for error in heights], padding=2)
    ax.set_xticks([0, 1], ["alone", "after a drifted batch"])
    ax.set(ylabel=_NAMES[metric], ylim=(0, 1.08 * max(ax.get_ylim()[1], 1e-12)))
    if metric in _SHARES:
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    style.legend_below(ax, handles)
    return ax


def _random_errors(
    scene: Scene, trials: Mapping[int, TeachingSet], metric: Metric
) -> dict[int, Floats]:
    """Measure, for each size, the errors of that set's learner on random rows."""
    n_rows = scene.rows.shape[0]
    n_spare = max(math.ceil(0.2 * n_rows), n_rows - 2 * max(trials))
    n_pool = n_rows - min(n_spare, _MOST_TEST_ROWS, n_rows // 2)
    labels = _labels(scene)
    # The first row of each class comes first, so that none is only among the rows measured on.
    order = _each_class_first(scene, labels, np.arange(n_rows))
    pool, rest = order[:n_pool], take(scene.rows, order[n_pool:])
    if n_pool == n_rows:
        return {}
    target = scene.target_outputs[order[n_pool:]]

    def error(kind: TeachingSet, size: int, draw: int) -> float | None:
        shuffled = np.random.default_rng([draw, size]).permutation(pool)
        chosen = _each_class_first(scene, labels, shuffled)[:size]
        y = labels[chosen].reshape(size, *kind.y.shape[1:])
        random = replace(kind, X=take(scene.rows, chosen), y=y, sample_weight=None)
        try:
            with expected_warnings():
                found = scene.outputs(random.fit(), rest)
        except ValueError:  # Too few classes, or rows that a hard margin cannot separate.
            return None
        return error_of(compare(Report(size=size), target, found), metric)

    return {
        size: np.array([error(kind, size, draw) for draw in range(DRAWS)], dtype=float)
        for size, kind in trials.items()
        if size <= n_pool
    }


def _labels(scene: Scene) -> NDArray[Any]:
    """Return the target's labels for the scene's rows.

    A frozen link needs a row of every class, so one that is never predicted gets its likeliest.
    """
    expected = scene.target_outputs
    if not scene.classifier:
        return np.asarray(expected.values)
    if expected.probabilities is None or expected.classes is None:
        return np.asarray(expected.labels)
    codes = scene.codes(expected.labels)
    for absent in np.setdiff1d(scene.codes(scene.teaching_set.y), codes):
        if absent < len(expected.classes):
            spare = np.bincount(codes)[codes] > 1
            codes[np.argmax(np.where(spare, expected.probabilities[:, absent], -1))] = absent
    return expected.classes[codes]


def _each_class_first(scene: Scene, labels: NDArray[Any], order: Ints) -> Ints:
    if not scene.classifier:
        return order
    firsts = np.unique(scene.codes(labels[order]), return_index=True)[1]
    return np.concatenate([order[firsts], np.delete(order, firsts)])
