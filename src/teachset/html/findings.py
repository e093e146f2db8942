"""What the page says in words and tables."""

import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from teachset._util.display import TextTable, shorten
from teachset._util.quiet import expected_warnings
from teachset.data.frames import Rows, take
from teachset.errors import TeachingError
from teachset.models.structure import split_pipeline
from teachset.plot.scene import Scene
from teachset.report import Report, error_of
from teachset.report.text import CLASS_HEADER, class_line, shown_error
from teachset.store import classes
from teachset.store.preview import cell_text
from teachset.wording import counted

_TIMED_ROWS = 1000
_MOST_CALLS, _SECONDS_OF_CALLS = 8, 0.1
# A smaller share of a class is left to the table.
_SHARE_TO_LEAD_WITH = 0.05


@dataclass(frozen=True)
class Speed:
    """The best times, in seconds, of one call to ``predict`` on the same rows."""

    n_rows: int
    target: float
    student: float


def trained_in(learner: Any) -> str:
    """Return the class that is trained, inside any link, threshold or other wrapper."""
    final = split_pipeline(learner)[1]
    if type(final).__name__ not in classes.WRAPPERS:
        return type(final).__name__
    inner = getattr(final, "regressor", getattr(final, "estimator", None))
    return type(final).__name__ if inner is None else trained_in(inner)


def time_predictions(scene: Scene) -> Speed:
    rows = take(scene.rows, np.arange(_TIMED_ROWS) % scene.rows.shape[0])
    return Speed(_TIMED_ROWS, _best_time(scene.model, rows), _best_time(scene.student, rows))


def _best_time(model: Any, rows: Rows) -> float:
    times: list[float] = []
    with expected_warnings():
        while len(times) < 2 or (len(times) < _MOST_CALLS and sum(times) < _SECONDS_OF_CALLS):
            start = time.perf_counter()
            model.predict(rows)
            times.append(time.perf_counter() - start)
    return min(times)


def rows_measured(report: Report) -> str:
    return f"{report.n_eval:,} {'in-sample' if report.in_sample else 'held-out'} rows"


def verdict(scene: Scene, speed: Speed) -> str:
    report, size = scene.teaching_set.report, len(scene.teaching_set)
    rows = counted(size, "row")
    if n_fitted := report.stands_for or _n_training_rows(scene.model):
        rows += f" in place of {n_fitted:,}"
    if report.disagreement is not None and report.disagreement_bound is not None:
        share, least = _percent(1 - report.disagreement), _percent(1 - report.disagreement_bound)
        closeness = f"agrees with the target on {share} of {rows_measured(report)}"
        # The bound holds only for rows that took no part in building the set.
        closeness += "" if report.in_sample else f" (at least {least}, with 95% confidence)"
    elif report.rmse is not None:
        closeness = (
            f"matches the target on {rows_measured(report)} with an RMSE of {report.rmse:.2g} "
            f"of its standard deviation{_tail(report.score_gap_p99)}"
        )
    elif report.parameter_error is not None:
        what = "boundary" if report.keeps == "boundary" else "parameters"
        closeness = f"has the target's {what} to a relative error of {report.parameter_error:.2g}"
    else:
        closeness = "has not been measured against the target"
    opening = f"Fitted to {rows}, the {trained_in(scene.student)} {closeness}{_kept(report)}"
    faults = _shortfall(report)
    if report.keeps == "training":  # It is for training, so its student's speed is no news.
        return opening + (f", but {faults}." if faults else ".") + _scope(report)
    ratio = speed.target / speed.student
    factor = f"{float(f'{max(ratio, 1 / ratio):.2g}'):,g}"
    pace = f"predicts {factor} times as fast" if ratio > 1 else f"takes {factor} times as long"
    # Timings of one model differ by this much from run to run.
    pace = "predicts about as fast" if 2 / 3 < ratio < 1.5 else pace
    return opening + (f", but {faults}. It {pace}." if faults else f", and {pace}.")


def _scope(report: Report) -> str:
    text = " That covers only the last update or merge." if report.last_step else ""
    if report.earlier_error is None:
        return text
    largest = shown_error(report.earlier_error, report.metric)
    return f"{text} Earlier steps had errors of up to {largest}."


def _n_training_rows(model: Any) -> int | None:
    """Count the rows that the target was fitted to. Only some learners record it."""
    final = split_pipeline(model)[1]
    if hasattr(final, "shape_fit_"):
        return int(final.shape_fit_[0])
    if hasattr(final, "n_samples_fit_"):
        return int(final.n_samples_fit_)
    rows = getattr(final, "X_fit_", getattr(final, "X_train_", None))
    return None if rows is None else np.shape(rows)[0]


def _tail(gap: float | None) -> str:
    return "" if gap is None else f" (99th percentile {gap:.2g})"


def _kept(report: Report) -> str:
    """Return the error in what a classifier's set keeps besides its predictions."""
    if report.keeps == "probabilities" and report.probability_error is not None:
        mean, tail = report.probability_error, _tail(report.probability_gap_p99)
        return f", has its probabilities to a mean error of {mean:.2g}{tail}"
    if report.update_error is not None:
        error = shown_error(report.update_error, report.metric)
        return f", with an error of {error} after a drifted batch"
    if report.keeps == "scores" and None not in (report.disagreement, report.rmse):
        tail = _tail(report.score_gap_p99)
        return f", has its scores to an RMSE of {report.rmse:.2g} of their standard deviation{tail}"
    return ""


def _shortfall(report: Report) -> str:
    """Describe what a high agreement hides."""
    faults = []
    worst = max(report.classes, key=lambda one: max(one.missed, one.added), default=None)
    if worst is not None and max(worst.missed, worst.added) >= _SHARE_TO_LEAD_WITH:
        name = f"class {shorten(worst.label, 30)}"
        faults.append(
            f"misses {worst.missed:.1%} of the {counted(worst.rows, 'row')} of {name}"
            if worst.missed >= worst.added
            else f"differs from the target on {worst.added:.1%} of the rows that it gives {name}"
        )
    error = error_of(report, report.metric)
    if error and report.baseline is not None and error >= report.baseline:
        faults.append("does no better than one answer for every row")
    return " and ".join(faults)


def _percent(share: float) -> str:
    """Format a share so that only perfect agreement reads as 100%."""
    return "100%" if share == 1 else f"{min(share, 0.9999):.2%}"


def class_errors(scene: Scene) -> TextTable:
    """Return the report's own figures, beside the number of teaching rows."""
    taught = Counter(scene.teaching_set.y.ravel().tolist())
    if not (measured := scene.teaching_set.report.classes):
        lines = [[shorten(name, 40), f"{taught[name]:,}"] for name in scene.classes]
        return TextTable(["Class", "Teaching rows"], lines)
    lines = [[*class_line(one), f"{taught[one.label]:,}"] for one in measured]
    return TextTable([*CLASS_HEADER, "Teaching rows"], lines)


def output_errors(scene: Scene) -> TextTable | None:
    if scene.sample is None:
        return None
    target = np.asarray(scene.target_outputs.values)
    student = np.asarray(scene.student_outputs.values)
    if target.shape != student.shape:
        raise TeachingError(
            f"The model has {target.shape[1]} outputs, but the teaching set has "
            f"{student.shape[1]}.",
            "Pass the model that the set was built for.",
        )
    gaps = np.abs(student - target)
    figures = np.column_stack([target.std(0), np.sqrt(np.mean(gaps**2, axis=0)), gaps.max(0)])
    lines = [[str(i), *(cell_text(value, 3) for value in line)] for i, line in enumerate(figures)]
    return TextTable(["Output", "Target's standard deviation", "RMSE", "Largest error"], lines)
