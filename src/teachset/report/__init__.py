"""The records that teachset returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from teachset._util.display import for_notebook
from teachset._util.progress import Progress as Progress  # Released pickles name it here.
from teachset.wording import PYTHON

if TYPE_CHECKING:
    from teachset._util.arrays import Floats

Metric = Literal["disagreement", "worst-class", "rmse", "max", "probability", "risk"]
Keeps = Literal[
    "parameters", "boundary", "predictions", "scores", "probabilities", "training", "unknown"
]

EDITED = {
    "rows.csv": "rows.csv was edited after it was saved, so these figures describe other rows. "
    "Measure the set again with verify.",
    "manifest.json": "manifest.json was edited after it was saved, so these figures may describe "
    "another student. Measure the set again with verify.",
}
"""The note that a report gets for each file of its folder that has changed."""

METRIC_FIELDS: Mapping[Metric, str] = {
    "disagreement": "disagreement",
    "worst-class": "worst_class",
    "probability": "probability_error",
    "rmse": "rmse",
    "max": "max_error",
    "risk": "risk_gap",
}
CLASS_LIMIT = 0.1
"""The share of a class that a set may miss or add, unless a metric is named."""


class _FrozenDict(dict[str, str]):
    """Read-only, and unlike a mapping proxy it can be pickled and written as JSON."""

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("A report cannot be changed. Copy its settings with dict() first.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type, tuple[dict[str, str]]]:
        return type(self), (dict(self),)


@dataclass(frozen=True)
class ClassFigures:
    """One class on the evaluation rows. `Report` describes the fields."""

    label: Any
    rows: int
    missed: float
    added: float
    bound: float


@dataclass(frozen=True, kw_only=True)
class Report:
    """How close a real refit of the learner came to the target. None where nothing applies.

    Attributes
    ----------
    size : int
        Rows in the teaching set.
    n_eval : int
        Rows that the figures were measured on.
    in_sample : bool
        Whether those rows also built the set: ``X`` had none to spare, or ``X_eval`` repeats it.
    disagreement : float or None
        The share of those rows on which student and target predict different classes.
    disagreement_bound : float or None
        Its one-sided 95% Clopper-Pearson upper bound. Copies of a row count once.
    classes : tuple
        For each class: its ``label``; the ``rows`` that the target gives it; the share of those
        that the student ``missed``; the share ``added``, of the rows that the student gives it;
        and a 95% upper ``bound`` on the larger share.
    worst_class : float or None
        The largest share missed or added.
    rmse : float or None
        The root mean square difference of the outputs, over the standard deviation of the
        target's. A classifier's outputs are its scores, and an SVC's are one for each pair of
        classes. They are compared if the set is meant to keep them, and for kernel perceptrons.
    score_gap_p99 : float or None
        The 99th percentile over rows of the largest difference among the outputs, in the same
        units as ``rmse``.
    max_error : float or None
        The largest difference of the outputs.
    probability_error : float or None
        The mean over rows of the largest difference in ``predict_proba`` among the classes.
    probability_gap_p99 : float or None
        The 99th percentile of that difference.
    risk_gap : float or None
        The difference of the mean perceptron losses (the paper's Definition 1).
    parameter_error : float or None
        The distance between the two models' parameters, over the length of the target's. Where
        only the boundary is kept, both are first scaled to length one.
    target_accuracy, student_accuracy : float or None
        Each classifier's accuracy, when true labels were given.
    metric : {"disagreement", "worst-class", "rmse", "max", "probability", "risk"} or None
        What the teacher aimed at, and what ``tolerance`` bounds.
    baseline : float or None
        That metric's error for the best student that gives one answer everywhere.
    tolerance : float or None
    met : bool or None
        Whether the measured error is within ``tolerance``. From `verify` without a tolerance:
        whether it is not significantly worse than in the set's own report. A set from
        `TeachingSet.from_rows` has no figures of its own, so there it is None.
    keeps : str
        What the set was built to keep: "parameters", "boundary", "predictions", "scores" or
        "probabilities". A condensed set keeps "training", and its target is the learner fitted to
        the data. For a set from `TeachingSet.from_rows` it is "unknown".
    stands_for : int or None
        For a condensed set: how many rows went into it, over all updates and merges.
    update_error : float or None
        For a condensed set: the metric's error after the same drifted trial batch was added to the
        set and to the data, and the learner was fitted to each. ``tolerance`` bounds it too.
    random_error, random_update_error : float or None
        The metric's error and ``update_error`` for as many random rows, which are weighted to
        their classes' totals: medians of three draws.
    last_step : bool
        For a condensed set: whether the figures cover only its last update or merge, because the
        data were gone by then.
    earlier_error : float or None
        For such a set: the metric's largest error in any earlier step that was measured.
    pinned : mapping of str to str
        Each setting of the learner that differs from the model's, and why.
    warnings : tuple of str
        What to read before relying on the set. They are printed first.
    notes : tuple of str
        How the rows and the figures came about. They are printed last.
    """

    size: int
    n_eval: int = 0
    in_sample: bool = False
    disagreement: float | None = None
    disagreement_bound: float | None = None
    rmse: float | None = None
    max_error: float | None = None
    risk_gap: float | None = None
    parameter_error: float | None = None
    target_accuracy: float | None = None
    student_accuracy: float | None = None
    metric: Metric | None = None
    tolerance: float | None = None
    met: bool | None = None
    keeps: Keeps = "predictions"
    pinned: Mapping[str, str] = field(default_factory=dict, hash=False)
    notes: tuple[str, ...] = ()
    worst_class: float | None = None
    probability_error: float | None = None
    classes: tuple[ClassFigures, ...] = ()
    baseline: float | None = None
    warnings: tuple[str, ...] = ()
    score_gap_p99: float | None = None
    probability_gap_p99: float | None = None
    stands_for: int | None = None
    update_error: float | None = None
    random_error: float | None = None
    random_update_error: float | None = None
    last_step: bool = False
    earlier_error: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "pinned", _FrozenDict(self.pinned))
        for name in ("notes", "classes", "warnings"):
            object.__setattr__(self, name, tuple(getattr(self, name)))

    def __str__(self) -> str:
        from teachset.report.text import printed  # That module reads this one.

        return printed(self, PYTHON)

    def __repr__(self) -> str:
        from teachset.report.text import summary

        return f"<Report: {summary(self)}>"

    def _repr_html_(self) -> str:
        from teachset.report.text import grids

        return for_notebook(grids(self))


def largest_error(tolerance: float) -> float:
    """Return the largest error that a tolerance allows. Zero allows only rounding."""
    return tolerance or 1e-9


def error_of(report: Report, metric: Metric | None) -> float | None:
    """Return the figure that ``metric`` names."""
    return None if metric is None else getattr(report, METRIC_FIELDS[metric])


@dataclass(frozen=True, eq=False)
class Certificate:
    """Whether a set teaches a perceptron, in the paper's sense.

    Attributes
    ----------
    teaches : bool
        Whether every non-zero minimiser of the loss points along the target.
    reason : str
    witness : ndarray of shape (n_kernel_features,) or None
        When the set does not teach: the unit coefficients of a rival minimiser, if there is one.
    """

    teaches: bool
    reason: str
    witness: Floats | None = None

    def __bool__(self) -> bool:
        return self.teaches


@dataclass(frozen=True)
class Bounds:
    """Bounds on the size of the smallest teaching set.

    Attributes
    ----------
    lower, upper : int or float
        ``math.inf`` where infinite or unknown.
    basis : str
        What is counted, and what the bounds rest on.
    """

    lower: float
    upper: float
    basis: str
