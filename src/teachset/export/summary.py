"""What an exported file says of itself: its columns, classes, outputs and measured error."""

import json
import textwrap
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from teachset import __version__
from teachset.export.student import Program
from teachset.report import Report, figures

_WIDTH = 96


def summary(
    program: Program,
    names: Sequence[Any] | None,
    report: Report,
    rounding: str,
    called: Mapping[str, str],
) -> list[str]:
    """Lines of printable text. ``called`` has the format's name for each output."""
    lines = [f"A student of {report.size:,} rows, written by teachset {__version__}."]
    lines += ["", *_columns(program, names)]
    if program.classes is not None:
        lines += ["", "Classes:"]
        lines += [f"  {n}  {quoted(label)}" for n, label in enumerate(program.classes.tolist())]

    scores = "predict" if program.classes is None else "decision_function"
    lines += ["", "Outputs:"]
    for output, value in program.outputs.items():
        method = "predict_proba" if output == "proba" else scores
        meaning = f": as {method}, {value.width} number{'s' * (value.width > 1)}"
        lines += _paragraph(called[output] + meaning * (output != "label"), "  ")
    if program.classes is not None and report.keeps in ("predictions", "boundary"):
        lines.append("  Only the classes follow the target. Do not take the numbers for its own.")

    lines += ["", "The Python student against its target:"]
    remarks = [*(("warning", text) for text in report.warnings), *figures(report)]
    for name, text in [*remarks, *(("note", text) for text in report.notes)]:
        lines += _paragraph(text, f"  {name:<19}")
    return [*lines, "", "This file against the Python student:", *_paragraph(rounding, "  ")]


def _columns(program: Program, names: Sequence[Any] | None) -> list[str]:
    columns, lines = program.columns, ["Columns, in the units that the model was fitted on:"]

    def kind(j: int) -> tuple[int | None, bool]:
        return j if names or j in columns.categories else None, j in columns.used

    for (_, used), run in groupby(range(columns.x.width), kind):
        first, *rest = run
        line = f"  x[{first}]" + (f" to x[{rest[-1]}]" if rest else "")
        line += (f"  {quoted(names[first])}" if names else "") + " (not used)" * (not used)
        listed = columns.categories.get(first, [])
        lines.append(line + ", as a position in this list:" * bool(listed))
        lines += [f"      {n}  {quoted(category)}" for n, category in enumerate(listed)]
    unknown = ", and -1 for a category that is not listed" * bool(columns.categories)
    rule = f"Give NaN for a missing cell{unknown}, if the Python student takes one."
    return [*lines, *_paragraph(rule, "  ")]


def plain(value: Any) -> Any:
    """A name, a label or a category as JSON can hold it. A missing one is None."""
    value = value.item() if isinstance(value, np.generic) else value
    if np.ndim(value) == 0 and pd.isna(value):
        return None
    return value if isinstance(value, int | float) and abs(value) != np.inf else str(value)


def quoted(value: Any) -> str:
    value = plain(value)
    return "(missing)" if value is None else _printable(json.dumps(value, ensure_ascii=False))


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def _paragraph(text: str, first: str) -> list[str]:
    rest = " " * len(first)
    return textwrap.wrap(_printable(text), _WIDTH, initial_indent=first, subsequent_indent=rest)
