"""Figures 3 and 5: the Gaussian construction, and its error against its size."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from teachset._util.arrays import Floats, blocks
from teachset.paper.appendix import SIGMA, Experiment
from teachset.paper.style import (
    BLUE,
    GREEN,
    GREY,
    PURPLE,
    VERMILION,
    add_legend,
    draw_boundary,
    draw_rows,
    new_figure,
    on_grid,
)
from teachset.teaching.dimension import teaching_dimension

_SHOWN_DEGREE = 5
_SHOWN_POINTS = 600
_LINEAR_BELOW = 1e-7


def pipeline(experiment: Experiment) -> Figure:
    figure = new_figure(f"Figure 3. Teaching a Gaussian perceptron, sigma {SIGMA}", 12, 4.9)
    _draw_steps(figure.subplots(1, 3), experiment)
    add_legend(figure, 4)
    return figure


def appendix_e(experiments: Sequence[Experiment]) -> Figure:
    title = f"Figure 5. Appendix E, sigma {SIGMA}. Errors are measured on each whole data set"
    figure = new_figure(title, 18, 3.5 * len(experiments) + 1)
    panels = figure.subplots(len(experiments), 5, squeeze=False)
    for axes, experiment in zip(panels, experiments, strict=True):
        _draw_steps(axes[:3], experiment)
        _draw_errors(axes[3], experiment, "risk_gap", "(d) Risk gap", "risk gap, true labels")
        _draw_errors(axes[4], experiment, "max_error", "(e) Pointwise error", "largest error")
        axes[3].set_yscale("symlog", linthresh=_LINEAR_BELOW)
        axes[3].set(ylim=(-_LINEAR_BELOW / 2, 1), yticks=[0, 1e-6, 1e-4, 1e-2, 1])
        least = min(each.report.max_error or 1 for each in experiment.optimized)
        axes[4].set(yscale="log", ylim=(min(1e-3, least / 2), 2))
    add_legend(figure, 6)
    return figure


def truncated(experiment: Experiment, degree: int, X: Floats) -> Floats:
    """Return the target under the paper's Eq. 8, expanded about the data's mean."""
    target, centre = experiment.target, experiment.dataset.X.mean(axis=0)
    U, V = (X - centre) / SIGMA, (target.support_vectors_ - centre) / SIGMA
    weights = target.dual_coef_ * np.exp(-(V**2).sum(axis=1) / 2)
    series = [1 / math.factorial(k) for k in range(degree, -1, -1)]
    sums = [np.polyval(series, U[rows] @ V.T) @ weights for rows in blocks(len(U), len(V))]
    return np.exp(-(U**2).sum(axis=1) / 2) * np.concatenate(sums)


def _draw_steps(axes: Any, experiment: Experiment) -> None:
    """Draw the target on its data, the set on the truncated boundary, and the student."""
    dataset, lessons = experiment.dataset, experiment.lessons(_SHOWN_DEGREE)
    shown = np.vstack([dataset.X, *(lesson.X for lesson in lessons[:1])])
    middle, reach = (shown.max(axis=0) + shown.min(axis=0)) / 2, 0.54 * np.ptp(shown, axis=0).max()
    low, high = middle - reach, middle + reach
    for ax in axes:
        ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
        ax.set(xlabel=dataset.axes[0], ylabel=dataset.axes[1])

    some = np.random.default_rng(0).permutation(len(dataset.X))[:_SHOWN_POINTS]
    for label, marker, colour, name in [
        (1, "^", BLUE, "positive"),
        (0, "s", VERMILION, "negative"),
    ]:
        points = dataset.X[some][dataset.y[some] == label].T
        for ax, alpha in [(axes[2], 0.2), (axes[0], 0.6)]:
            named = f"{name} data" if ax is axes[0] else None
            ax.scatter(*points, s=9, c=colour, marker=marker, alpha=alpha, lw=0, label=named)
    target = on_grid(experiment.target.decision_function, low, high)
    draw_boundary(axes[0], target, "target's boundary", "black", "-")
    axes[0].set_title(f"(a) {dataset.name.capitalize()}: target, {len(dataset.X):,} rows")

    polynomial = on_grid(partial(truncated, experiment, _SHOWN_DEGREE), low, high)
    draw_boundary(axes[1], polynomial, "truncated boundary", PURPLE, "-.")
    if not lessons:
        axes[1].set_title(f"(b) Degree {_SHOWN_DEGREE}: no set was found")
        axes[2].set_title("(c) No student")
        return
    lesson = lessons[0]
    draw_rows(axes[1], lesson.X, lesson.y == 1)
    axes[1].set_title(f"(b) Degree {_SHOWN_DEGREE}: {len(lesson)} rows")
    draw_boundary(axes[2], target, "target's boundary", "black", "-")
    student = on_grid(lesson.fit().decision_function, low, high)
    draw_boundary(axes[2], student, "student's boundary", GREEN, "--")
    axes[2].set_title(f"(c) Student: {lesson.report.disagreement:.1%} disagreement")


def _draw_errors(ax: Any, experiment: Experiment, figure: str, title: str, label: str) -> None:
    def points(lessons: Any) -> tuple[list[int], list[float]]:
        return [len(each) for each in lessons], [getattr(each.report, figure) for each in lessons]

    found = [run for run in experiment.runs if run.lesson is not None]
    runs = points([run.lesson for run in found])
    ax.plot(*runs, ".", color=BLUE, alpha=0.35, label="Taylor, each run")
    degrees = sorted({run.degree for run in found})
    medians = [[experiment.median(degree, name) for degree in degrees] for name in ("size", figure)]
    ax.plot(*medians, color=BLUE, label="Taylor, median for each degree")
    ax.plot(
        *points(experiment.optimized),
        "D-",
        color=VERMILION,
        markersize=4,
        label='Optimize, metric="max"',
    )

    tolerances = np.geomspace(_LINEAR_BELOW, 1, 60)
    sizes = [teaching_dimension(experiment.target, tolerance=each).upper for each in tolerances]
    ax.plot(sizes, tolerances, ":", color=GREY, lw=2, label="the paper's bound (not measured)")
    failed = len(experiment.runs) - len(found)
    ax.set(xscale="log", xlim=(4, 1e4), xlabel="rows in the set", ylabel=label)
    ax.set_title(f"{title} ({failed} runs failed)" if failed else title)
    ax.grid(alpha=0.25)
