"""Describe a student, measure what rounding does to it, and write it as C or ONNX."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from teachset._util.atomic import write_output
from teachset._util.quiet import expected_warnings
from teachset.data import frames
from teachset.errors import TeachingError
from teachset.export.c_file import c_source, check_name
from teachset.export.rounding import measure_rounding, ties_follow_a_function
from teachset.export.student import describe
from teachset.export.summary import summary
from teachset.report import EDITED, Report
from teachset.wording import Words, listing

HEADERS = (".h", ".hpp")


class Exporter:
    """Everything is worked out before a file is opened, so that a refusal leaves none."""

    def __init__(self, fit: Callable[[], Any], X: frames.Rows, report: Report, dtype: Any) -> None:
        self._dtype, self._report, self._names = _precision(dtype), report, frames.columns(X)
        with expected_warnings():
            student = fit()
            self._program = describe(student, X, self._dtype)
            self._rounding = measure_rounding(self._program, student, X, self._dtype)

    def write_c(self, path: Path, name: str) -> None:
        check_name(name)
        called = {
            "label": f"{name}_predict: the class's position, or -1 if the row cannot be scored",
            "scores": f"{name}_scores",
            "proba": f"{name}_proba",
        }
        with np.errstate(over="ignore"):
            comment, header = partial(self._summary, called), path.suffix.lower() in HEADERS
            source = c_source(self._program, comment, name, self._dtype, header)
        self._write(path, source.encode())

    def write_onnx(self, path: Path) -> None:
        if find_spec("onnx") is None:
            raise TeachingError(
                "Writing ONNX needs the onnx package, which is teachset's extra of that name.",
                "Run: pip install onnx",
            )
        from teachset.export.onnx_file import OUTPUTS, onnx_bytes

        called = OUTPUTS | {"label": "label: the class"}
        with np.errstate(over="ignore"):
            content = onnx_bytes(self._program, self._summary(called), self._names, self._dtype)
        self._write(path, content)

    def _summary(self, called: dict[str, str], memory: str = "") -> list[str]:
        verdict = " ROUNDING MATTERS HERE." if self._rounding.matters else ""
        rounding = f"Estimated with numpy in {self._dtype}.{verdict} {self._rounding}"
        return summary(self._program, self._names, self._report, rounding, called, memory)

    def _write(self, path: Path, content: bytes) -> None:
        write_output(path, content)
        for message in self._cautions():
            warnings.warn(message, UserWarning, stacklevel=4)

    def _cautions(self) -> Iterator[str]:
        """Warn of what can make a caller's answers differ from those that the report describes."""
        yield from (note for note in self._report.notes if note in EDITED.values())
        uses, names = self._program.columns.uses, self._names
        both = [j for j in self._program.columns.levels if uses[j].categories and uses[j].as_number]
        if both:
            yield (
                "In a column that is both a number and a category, the file takes the number and "
                f"not its position in a list: {listing([names[j] if names else j for j in both])}."
            )
        if self._program.nearest and self._program.nearest.ties_differ:
            yield (
                "Of equally near rows the file takes the first, and scikit-learn does so only "
                "by brute force. Give the model and teachset the rows as floats, less a whole "
                "number where they are far from zero, and set algorithm='brute'. In scikit-learn "
                "1.8, number the classes too."
            )
        if ties_follow_a_function(self._program):
            yield (
                "A step that takes quantiles follows a function whose last digit differs between "
                "libraries, and at a tie that digit moves the rank or the bin. Ranks do not need "
                "a monotone function before them: leave it out, and fit the model again."
            )
        if self._rounding.matters:
            remedy = "Check it on your own rows before you rely on it."
            if self._dtype == "float32":
                remedy = Words("Large numbers cancel in single precision: {float64}.")
            yield Words(
                "In {precision} the exported model strays from the student. {figures} {remedy}",
                precision=self._dtype,
                figures=str(self._rounding),
                remedy=remedy,
            )


def _precision(dtype: Any) -> str:
    for name in ("float64", "float32"):
        if dtype is getattr(np, name) or str(dtype) == name:
            return name
    raise TeachingError(f"dtype must be 'float64' or 'float32'; got {dtype!r:.60}.")
