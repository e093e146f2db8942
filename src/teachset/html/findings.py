"""What the page says in words and tables."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from teachset.data.frames import Rows, take
from teachset.models.anatomy import dissect
from teachset.plot.scene import Scene
from teachset.plot.style import shorten
from teachset.plot.tables import cell_text
from teachset.quiet import expected_warnings
from teachset.report import Report
from teachset.store.containers import columns_of
from teachset.store.rows import header
from teachset.teaching_set import TeachingSet

_TIMED_ROWS = 1000
_MOST_ROWS, _MOST_COLUMNS = 200, 100


@dataclass(frozen=True)
class Table:
    header: list[str]
    lines: list[list[str]]


@dataclass(frozen=True)
class Speed:
    """The best times, in seconds, of one call to ``predict`` on the same rows."""

    n_rows: int
    target: float
    student: float


def kind_of(model: Any) -> str:
    return type(dissect(model)[1]).__name__


def time_predictions(scene: Scene) -> Speed:
    source = scene.teaching_set.X if scene.sample is None else scene.sample
    rows = take(source, np.arange(_TIMED_ROWS) % len(source))
    return Speed(_TIMED_ROWS, _best_time(scene.model, rows), _best_time(scene.student, rows))


def _best_time(model: Any, rows: Rows) -> float:
    times: list[float] = []
    with expected_warnings():
        while len(times) < 2 or (len(times) < 20 and sum(times) < 0.2):
            start = time.perf_counter()
            model.predict(rows)
            times.append(time.perf_counter() - start)
    return min(times)


def rows_measured(report: Report) -> str:
    return f"{report.n_eval:,} {'in-sample' if report.in_sample else 'held-out'} rows"


def verdict(scene: Scene, speed: Speed) -> str:
    report, size = scene.teaching_set.report, len(scene.teaching_set)
    rows = f"{size:,} row{'s' * (size != 1)}"
    rows += f" in place of {scene.n_rows:,}" if scene.n_rows else ""
    if report.disagreement is not None and report.disagreement_bound is not None:
        share, least = _percent(1 - report.disagreement), _percent(1 - report.disagreement_bound)
        closeness = f"agrees with the target on {share} of {rows_measured(report)}"
        # The bound holds only for rows that took no part in building the set.
        closeness += "" if report.in_sample else f" (at least {least}, with 95% confidence)"
    elif report.rmse is not None:
        closeness = (
            f"matches the target on {rows_measured(report)} with an RMSE of {report.rmse:.2g} "
            "of its standard deviation"
        )
    elif report.parameter_error is not None:
        what = "boundary" if report.keeps == "boundary" else "parameters"
        closeness = f"has the target's {what} to a relative error of {report.parameter_error:.2g}"
    else:
        closeness = "has not been measured against the target"
    ratio = speed.target / speed.student
    factor = f"{float(f'{max(ratio, 1 / ratio):.2g}'):,g}"
    pace = f"predicts {factor} times as fast" if ratio > 1 else f"takes {factor} times as long"
    # Timings of one model differ by this much from run to run.
    pace = "predicts about as fast" if 2 / 3 < ratio < 1.5 else pace
    return f"Fitted to {rows}, the {kind_of(scene.student)} {closeness}, and {pace}."


def _percent(share: float) -> str:
    """Only perfect agreement reads as 100%."""
    return "100%" if share == 1 else f"{min(share, 0.9999):.2%}"


def class_errors(scene: Scene) -> Table:
    taught = np.bincount(scene.codes(scene.teaching_set.y), minlength=len(scene.classes))
    lines = [[shorten(name, 40), f"{n:,}"] for name, n in zip(scene.classes, taught, strict=True)]
    if scene.sample is None:
        return Table(["Class", "Teaching rows"], lines)
    wanted, found = scene.codes(scene.wanted.labels), scene.codes(scene.found.labels)
    for code, line in enumerate(lines):
        n, wrong = int(np.sum(wanted == code)), int(np.sum(found[wanted == code] != code))
        line += [f"{n:,}", f"{wrong:,}", f"{wrong / n:.1%}" if n else ""]
    return Table(["Class", "Teaching rows", "Rows of X", "Student differs", "Share"], lines)


def output_errors(scene: Scene) -> Table | None:
    if scene.sample is None:
        return None
    wanted = np.asarray(scene.wanted.values)
    gaps = np.abs(np.asarray(scene.found.values) - wanted)
    figures = np.column_stack([wanted.std(0), np.sqrt(np.mean(gaps**2, axis=0)), gaps.max(0)])
    lines = [[str(i), *(cell_text(value, 3) for value in line)] for i, line in enumerate(figures)]
    return Table(["Output", "Target's standard deviation", "RMSE", "Largest error"], lines)


def first_rows(lesson: TeachingSet) -> Table:
    """The top left corner of a large set, with every row's weight and label."""
    top, width = slice(_MOST_ROWS), lesson.X.shape[1]
    names = header(lesson.X, lesson.y, lesson.sample_weight is not None, lesson._label_name)
    features = columns_of(take(lesson.X, top))[:_MOST_COLUMNS]
    weights = [] if lesson.sample_weight is None else columns_of(lesson.sample_weight[top])
    # The label comes first here, so that it shows without scrolling.
    columns = [*weights, *columns_of(lesson.y[top])][:_MOST_COLUMNS]
    names = names[width : width + len(columns)] + names[: len(features)]
    lines = [
        [shorten(cell_text(value, 5), 60) for value in line]
        for line in zip(*columns, *features, strict=True)
    ]
    return Table([shorten(name, 60) for name in names], lines)
