"""The records that teachset returns."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from teachset._util.display import TextTable, for_notebook, shorten
from teachset._util.progress import Progress as Progress  # Released pickles name it here.
from teachset.wording import PYTHON, Spelling, counted, spelt

if TYPE_CHECKING:
    from teachset._util.arrays import Floats

Metric = Literal["disagreement", "worst-class", "rmse", "max", "probability", "risk"]
Keeps = Literal["parameters", "boundary", "predictions", "scores", "probabilities", "training"]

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
_KEPT: Mapping[Keeps, str] = {
    "parameters": "the target's parameters",
    "boundary": "the target's boundary, not the scale of its scores",
    "predictions": "the target's predictions",
    "scores": "the target's scores",
    "probabilities": "the target's probabilities",
    "training": "the data, as this learner sees them",
}
_STYLES = {
    "disagreement": ".2%",
    "worst_class": ".2%",
    "rmse": ".3g",
    "max_error": ".3g",
    "probability_error": ".3g",
    "risk_gap": ".3g",
    "parameter_error": ".3g",
    "target_accuracy": ".2%",
    "student_accuracy": ".2%",
}
_FOLLOW_THE_PARAMETERS = ("worst_class", "rmse", "max_error", "probability_error", "risk_gap")
CLASS_HEADER = ("Class", "Rows measured", "Missed", "Added", "95% bound")
_CLASSES_SHOWN = 5
_WIDTH, _INDENT = 100, 18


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
        whether it is not significantly worse than in the set's own report.
    keeps : {"parameters", "boundary", "predictions", "scores", "probabilities", "training"}
        What the set was built to keep. A condensed set keeps "training", and its target is the
        learner fitted to the data.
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
        return printed(self, PYTHON)

    def __repr__(self) -> str:
        return f"<Report: {summary(self)}>"

    def _repr_html_(self) -> str:
        return for_notebook(grids(self))


def printed(report: Report, spelling: Spelling) -> str:
    """Format the warnings, the figures and the notes."""

    def wrapped(name: str, text: str) -> list[str]:
        first, rest = name.ljust(_INDENT), " " * _INDENT
        options: dict[str, Any] = {"initial_indent": first, "subsequent_indent": rest}
        return textwrap.wrap(spelt(text, spelling), _WIDTH, break_on_hyphens=False, **options)

    lines = [line for figure in figures(report) for line in wrapped(*figure)]
    if report.pinned:
        lines += wrapped("pinned", textwrap.shorten(", ".join(report.pinned), _WIDTH - _INDENT))
    for note in report.notes:
        lines += wrapped("note", note)
    return "\n".join([*(x for text in report.warnings for x in wrapped("warning", text)), *lines])


def figures(report: Report) -> list[tuple[str, str]]:
    """Return the figures that apply, each as a name and a value in words."""
    lines = [("rows", f"{report.size:,}"), ("keeps", _KEPT[report.keeps])]
    if report.stands_for is not None:
        lines.insert(1, ("stands for", counted(report.stands_for, "row")))
    if report.n_eval:
        rows = f"{report.n_eval:,} rows"
        rows += ", in-sample" if report.in_sample else ""
        lines.append(("measured on", f"{rows}, for the last step" if report.last_step else rows))
    for name, style in _STYLES.items():
        value = getattr(report, name)
        aimed_at = report.metric is not None and METRIC_FIELDS[report.metric] == name
        # Where the parameters came back, the scores' errors only say so again.
        implied = report.keeps == "parameters" and name in _FOLLOW_THE_PARAMETERS
        if value is None or (implied and not aimed_at and value < 1e-4):
            continue
        asides = list(_asides(report, name))
        if aimed_at and report.random_error is not None:
            asides.append(f"weighted random rows give {report.random_error:{style}}")
        if aimed_at and report.baseline is not None:
            asides.append(f"a constant gives {report.baseline:{style}}")
        text = f"{value:{style}} ({'; '.join(asides)})" if asides else f"{value:{style}}"
        lines.append((name.replace("_", " "), text))
    if report.update_error is not None:
        text = f"{shown_error(report.update_error, report.metric)} after a drifted trial batch"
        if (random := report.random_update_error) is not None:
            text += f" (weighted random rows give {shown_error(random, report.metric)})"
        lines.append(("update error", text))
    if report.earlier_error is not None:
        lines.append(("earlier steps", f"up to {shown_error(report.earlier_error, report.metric)}"))
    return lines + _verdict(report)


def shown_error(error: float, metric: Metric | None) -> str:
    return f"{error:{_STYLES[METRIC_FIELDS[metric or 'rmse']]}}"


def _asides(report: Report, name: str) -> Iterator[str]:
    """Yield what qualifies the figure in the field ``name``."""
    tails = {"rmse": report.score_gap_p99, "probability_error": report.probability_gap_p99}
    if tails.get(name) is not None:
        yield f"99th percentile {tails[name]:.3g}"
    if name == "disagreement" and report.disagreement_bound is not None and not report.in_sample:
        yield f"95% bound {report.disagreement_bound:.2%}"
    if name == "worst_class" and report.worst_class and report.classes:
        worst = max(report.classes, key=lambda one: max(one.missed, one.added))
        what = "missed from" if worst.missed >= worst.added else "added to"
        yield f"{what} class {worst.label!r:.30}"


def _verdict(report: Report) -> list[tuple[str, str]]:
    if report.tolerance is not None:
        verdict = {True: "met", False: "not met", None: "not measured"}[report.met]
        if report.met and report.warnings:
            verdict += ", but read the warnings"
        return [("tolerance", f"{report.tolerance:g} on {report.metric}: {verdict}")]
    if report.met is not None:
        return [("verdict", "as good as saved" if report.met else "worse than saved")]
    return []


def summary(report: Report) -> str:
    """Return the size, the main error, and whether there is more that must be read."""
    errors = ["disagreement", "rmse", "parameter_error"]
    first = [METRIC_FIELDS[report.metric]] if report.metric else []
    shown = [name for name in first + errors if getattr(report, name) is not None][:1]
    if report.worst_class and "worst_class" not in shown:
        shown.append("worst_class")
    parts = [counted(report.size, "row")]
    if report.stands_for is not None:
        parts[0] += f" for {report.stands_for:,}"
    parts += [f"{name.replace('_', ' ')} {getattr(report, name):{_STYLES[name]}}" for name in shown]
    if report.last_step and shown:
        parts[-1] += " in the last step"
    if report.earlier_error is not None:
        parts.append(f"up to {shown_error(report.earlier_error, report.metric)} in earlier steps")
    if report.in_sample:
        parts.append("in-sample")
    if report.met is False:
        parts.append("not met")
    if report.warnings:
        parts.append(counted(len(report.warnings), "warning"))
    return ", ".join(parts)


def grids(report: Report) -> list[TextTable]:
    """Return a notebook's tables: the warnings and figures, then the classes that fare worst."""
    lines = [*(("warning", text) for text in report.warnings), *figures(report)]
    if report.pinned:
        lines.append(("pinned", ", ".join(report.pinned)))
    shown = TextTable((), lines + [("note", text) for text in report.notes])
    if not (n_classes := len(report.classes)):
        return [shown]
    worst = sorted(report.classes, key=lambda one: -max(one.missed, one.added))[:_CLASSES_SHOWN]
    caption = f"The worst {len(worst)} of {n_classes} classes." if len(worst) < n_classes else ""
    return [shown, TextTable(CLASS_HEADER, [class_line(one) for one in worst], caption)]


def class_line(one: ClassFigures) -> list[str]:
    shares = (f"{share:.2%}" for share in (one.missed, one.added, one.bound))
    return [shorten(one.label, 40), f"{one.rows:,}", *shares]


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
