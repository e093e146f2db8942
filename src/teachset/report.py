"""The records that teachset returns."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NoReturn

if TYPE_CHECKING:
    from teachset.arrays import Floats

Metric = Literal["disagreement", "rmse", "max", "risk"]
Keeps = Literal["parameters", "boundary", "predictions"]

METRIC_FIELDS: Mapping[Metric, str] = {
    "disagreement": "disagreement",
    "rmse": "rmse",
    "max": "max_error",
    "risk": "risk_gap",
}


class _FrozenDict(dict[str, str]):
    """Read-only, and unlike a mapping proxy it can be pickled and written as JSON."""

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("A report cannot be changed. Copy its settings with dict() first.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type, tuple[dict[str, str]]]:
        return type(self), (dict(self),)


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
        Whether ``X`` was too small to spare any, so that those rows also built the set.
    disagreement : float or None
        The share of those rows on which student and target predict different classes.
    disagreement_bound : float or None
        Its one-sided 95% Clopper-Pearson upper bound.
    rmse : float or None
        The root mean square difference of the outputs, over the standard deviation of the
        target's. For regressors and kernel perceptrons.
    max_error : float or None
        The largest difference of the outputs.
    risk_gap : float or None
        The difference of the mean perceptron losses (the paper's Definition 1).
    parameter_error : float or None
        The distance between the two models' parameters, over the length of the target's. Where
        only the boundary is kept, both are first scaled to length one.
    target_accuracy, student_accuracy : float or None
        Each classifier's accuracy, when true labels were given.
    metric : {"disagreement", "rmse", "max", "risk"} or None
        What ``tolerance`` bounds.
    tolerance : float or None
    met : bool or None
        Whether the measured error is within ``tolerance``. From `verify` without a tolerance:
        whether it is not significantly worse than in the set's own report.
    keeps : {"parameters", "boundary", "predictions"}
        What the set was built to keep.
    pinned : mapping of str to str
        Each setting of the learner that differs from the model's, and why.
    notes : tuple of str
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

    def __post_init__(self) -> None:
        object.__setattr__(self, "pinned", _FrozenDict(self.pinned))
        object.__setattr__(self, "notes", tuple(self.notes))

    def __str__(self) -> str:
        lines = figures(self)
        lines += [("pinned", f"{name}: {why}") for name, why in self.pinned.items()]
        lines += [("note", note) for note in self.notes]
        return "\n".join(
            textwrap.fill(text, 96, initial_indent=f"{name:<18}", subsequent_indent=" " * 18)
            for name, text in lines
        )


def figures(report: Report) -> list[tuple[str, str]]:
    """The figures that apply, each as a name and a value in words."""
    lines = [("rows", f"{report.size:,}")]
    if report.n_eval:
        lines.append(("measured on", f"{report.n_eval:,} rows{', in-sample' * report.in_sample}"))
    if report.disagreement is not None:
        bound = f"95% bound {report.disagreement_bound:.2%}"
        lines.append(("disagreement", f"{report.disagreement:.2%} ({bound})"))
    for name, value, style in [
        ("rmse", report.rmse, ".3g"),
        ("max error", report.max_error, ".3g"),
        ("risk gap", report.risk_gap, ".3g"),
        ("parameter error", report.parameter_error, ".3g"),
        ("target accuracy", report.target_accuracy, ".2%"),
        ("student accuracy", report.student_accuracy, ".2%"),
    ]:
        if value is not None:
            lines.append((name, format(value, style)))
    if report.tolerance is not None:
        verdict = {True: "met", False: "not met", None: "not measured"}[report.met]
        lines.append(("tolerance", f"{report.tolerance:g} on {report.metric}: {verdict}"))
    elif report.met is not None:
        lines.append(("verdict", "as good as saved" if report.met else "worse than saved"))
    return lines


def error_of(report: Report, metric: Metric | None) -> float | None:
    """The figure that ``metric`` names."""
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


@dataclass(frozen=True)
class Progress:
    """One step of a long call: ``done`` of ``total`` units of the work named by ``stage``."""

    stage: str
    done: int
    total: int
