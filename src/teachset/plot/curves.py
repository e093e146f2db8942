"""Error against size, for teaching sets and for random rows."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter
from sklearn.exceptions import ConvergenceWarning

from teachset.arrays import Floats
from teachset.checking.measure import Outputs, compare, outputs_of
from teachset.data.frames import take
from teachset.errors import TeachingError
from teachset.plot import style
from teachset.plot.scene import Scene, check_set, make_scene
from teachset.quiet import expected_warnings
from teachset.report import Metric, Report, error_of
from teachset.teaching_set import TeachingSet

DRAWS = 5
_MOST_ADDED_ROWS = 512
_MOST_TEST_ROWS = 1000
_NAMES = {
    "disagreement": "disagreement with the target",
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
        As from `teachset.curve`.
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
    if (model is None) != (X is None):
        raise TeachingError("Random rows need both model and X. Pass both, or neither.")
    metrics = {metric_of(teaching_set.report) for teaching_set in sets}
    if len(metrics) != 1 or None in metrics:
        raise TeachingError(
            "curve needs at least one set, and every set measured on rows by the same metric. "
            "Make them with teachset.curve(model, X, sizes)."
        )
    sets.sort(key=len)
    return draw_curve(sets, None if X is None else make_scene(sets[0], model, X), ax, legend)


def metric_of(report: Report) -> Metric | None:
    """The report's own metric, or the usual one, if it was measured."""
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
        found = {size: _random_errors(scene, kind, size, metric) for size, kind in trials.items()}
        if found := {size: draws for size, draws in found.items() if len(draws)}:
            low, middle, high = np.transpose([np.quantile(d, [0, 0.5, 1]) for d in found.values()])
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
    if metric != "disagreement" and 0 < 10 * errors.min() < errors.max():
        ax.set_yscale("log")
    else:
        ax.set_ylim(0, 1.08 * errors.max() or 0.01)
    if metric == "disagreement":
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(color="#E4E4E4")
    ax.set_axisbelow(True)
    if legend:
        style.legend_below(ax, handles)
    return ax


def _random_errors(scene: Scene, kind: TeachingSet, size: int, metric: Metric) -> Floats:
    """The errors of ``kind``'s learner on random rows, over the draws that it can be fitted to."""
    sample, wanted, errors = scene.sample, scene.wanted, []
    assert sample is not None
    labels = wanted.labels if scene.classifier else wanted.values
    assert labels is not None
    for draw in range(DRAWS if size <= 0.8 * len(sample) else 0):
        order = np.random.default_rng([draw, size]).permutation(len(sample))
        if scene.classifier:
            firsts = np.unique(scene.codes(labels[order]), return_index=True)[1]
            order = np.concatenate([order[firsts], np.delete(order, firsts)])
        chosen, rest = order[:size], order[size:][-_MOST_TEST_ROWS:]
        y = labels[chosen].reshape(size, *kind.y.shape[1:])
        random = replace(kind, X=take(sample, chosen), y=y, sample_weight=None)
        with expected_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            try:
                student = random.fit()
            except ValueError:  # One class, or rows that a hard margin cannot separate.
                continue
        found = outputs_of(student, take(sample, rest), classifier=scene.classifier)
        parts = (None if part is None else part[rest] for part in (wanted.labels, wanted.values))
        target = Outputs(next(parts), next(parts), wanted.positive)
        errors.append(error_of(compare(Report(size=size), target, found), metric))
    return np.array(errors, dtype=float)
