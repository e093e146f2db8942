"""A student's answers for every row of a table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from teachset._util.atomic import write_output
from teachset._util.quiet import expected_warnings
from teachset.cli.fitting.matching import counted_like, for_model
from teachset.cli.fitting.rows import Data, Say
from teachset.data.frames import take
from teachset.errors import TeachingError
from teachset.report import EDITED
from teachset.store.containers import ColumnValues, columns_of
from teachset.store.rows import label_names, write_rows
from teachset.tables import TableOptions
from teachset.teaching_set import TeachingSet

_BATCH = 4096
"""Rows at a time, since a kernel learner compares them all with its set at once."""


@dataclass(frozen=True)
class Answers:
    names: list[str]
    columns: ColumnValues
    warnings: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.columns[0])

    def write(self, path: Path) -> None:
        write_output(path, write_rows(self.names, self.columns)[0])


def answers_for(
    lesson: TeachingSet, source: str, options: TableOptions, label: str | None, say: Say
) -> Answers:
    options = counted_like(lesson, options)
    with expected_warnings():
        student = lesson.fit()
        _, (data,) = for_model(student, [source], options, label, say, lesson.X, to_answer=True)
        labels = _in_batches(student.predict, data, source)
        names, columns = label_names(labels, lesson._label_name), columns_of(labels)
        if _keeps_probabilities(lesson, student):
            names += [f"P({one})" for one in student.classes_.tolist()]
            columns += columns_of(_in_batches(student.predict_proba, data, source))
        elif hasattr(student, "predict_proba"):
            say("No probabilities are written. To keep them, teach with --metric probability.")
    edits = (note for note in lesson.report.notes if note in EDITED.values())
    return Answers(names, columns, (*data.warnings, *edits))


def _keeps_probabilities(lesson: TeachingSet, student: Any) -> bool:
    """Tell whether the student's probabilities are its target's, or it has no target."""
    report = lesson.report
    if not hasattr(student, "predict_proba") or report.keeps in ("predictions", "boundary"):
        return False
    return report.keeps != "scores" or report.probability_error is not None


def _in_batches(method: Any, data: Data, source: str) -> NDArray[Any]:
    """Answer in batches. One that fails is halved, until the line at fault is found."""
    lines = data.lines
    assert lines is not None

    def between(start: int, stop: int) -> NDArray[Any]:
        try:
            # Some steps squeeze a single row into something else.
            rows = np.arange(start, stop).repeat(2 if stop - start == 1 else 1)
            with np.errstate(all="ignore"):
                return np.asarray(method(take(data.X, rows)))[: stop - start]
        except ValueError as error:
            if stop - start == 1:
                why = str(error).splitlines()[0].rstrip(".")
                cause = f"The student cannot take line {lines[start]} of {source}: {why}."
                raise TeachingError(cause, "Correct the line, or delete it.") from error
        middle = (start + stop) // 2
        return np.concatenate([between(start, middle), between(middle, stop)])

    starts = range(0, len(lines), _BATCH)
    return np.concatenate([between(at, min(at + _BATCH, len(lines))) for at in starts])
