"""A report in words: printed, in one line, and as a notebook's tables."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from teachset._util.display import TextTable, shorten
from teachset.report import METRIC_FIELDS, ClassFigures, Keeps, Metric, Report
from teachset.wording import Spelling, counted, spelt

_KEPT: Mapping[Keeps, str] = {
    "parameters": "the target's parameters",
    "boundary": "the target's boundary, not the scale of its scores",
    "predictions": "the target's predictions",
    "scores": "the target's scores",
    "probabilities": "the target's probabilities",
    "training": "the data, as this learner sees them",
    "unknown": "not known, since teachset did not make these rows",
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
