"""What an exported file says of itself: its columns, classes, outputs and measured error."""

import json
import textwrap
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from teachset._util.version import __version__
from teachset.export.categories import Gap, canonical
from teachset.export.columns import Inputs
from teachset.export.student import Program
from teachset.report import Report
from teachset.report.text import figures

_WIDTH = 96


def summary(
    program: Program,
    names: Sequence[Any] | None,
    report: Report,
    rounding: str,
    called: Mapping[str, str],
    memory: str,
) -> list[str]:
    """Describe a program in lines of text. ``called`` has the format's name for each output."""
    lines = [f"A student of {report.size:,} rows, written by teachset {__version__}."]
    lines += [*_paragraph(memory, ""), "", *_columns(program, names)]
    if program.classes is not None:
        lines += ["", "Classes:"]
        lines += [f"  {n}  {quoted(label)}" for n, label in enumerate(program.classes)]

    scores = "as predict" if program.classes is None else "as decision_function"
    if program.nearest is not None:
        squared = "squared " if program.nearest.squared else ""
        scores = f"minus each class's least {squared}distance"
        scores += ", with its prior" if program.nearest.offsets.any() else ""
    lines += ["", "Outputs:"]
    for output, value in program.outputs.items():
        text = called[output]
        if output != "label":
            method = "as predict_proba" if output == "proba" else scores
            text += f": {method}, {value.width} {'numbers' if value.width > 1 else 'number'}"
        lines += _paragraph(text, "  ")
    if program.classes is not None and report.keeps in ("predictions", "boundary"):
        lines.append("  Only the classes follow the target. Do not take the numbers for its own.")

    lines += ["", "The Python student against its target:"]
    remarks = [*(("warning", text) for text in report.warnings), *figures(report)]
    for name, text in [*remarks, *(("note", text) for text in report.notes)]:
        lines += _paragraph(text, f"  {name:<19}")
    return [*lines, "", "This file against the Python student:", *_paragraph(rounding, "  ")]


def _columns(program: Program, names: Sequence[Any] | None) -> list[str]:
    columns, lines = program.columns, ["Columns, in the units that the model was fitted on:"]

    def kind(j: int) -> tuple[int | None, str]:
        return j if names or j in columns.categories else None, _manner(columns, j)

    for (_, manner), run in groupby(range(columns.x.width), kind):
        first, *rest = run
        line = f"  x[{first}]" + (f" to x[{rest[-1]}]" if rest else "")
        lines.append(line + (f"  {quoted(names[first])}" if names else "") + manner)
        if first in columns.categories:
            lines += [f"      {n}  {quoted(held)}" for n, held in enumerate(columns.shown(first))]
            if columns.gap(first) is not Gap.NAN or len(missing_cells(columns, first)) > 1:
                lines.append(f"      NaN stands for {columns.gap(first).value} only.")
    unknown = ", and -1 for a category that is not listed" if columns.categories else ""
    rules = f"Give NaN for a missing cell{unknown}, if the Python student takes one."
    if columns.categories:
        rules += " Where no line above names None, Python may take it for such a category."
    if any(not use.as_number and not use.met for use in columns.uses.values()):
        rules += " In a column with no list, give 0 for a cell that is not a number."
    return [*lines, *_paragraph(f"{rules} A row that Python refuses gets no scores.", "  ")]


def _manner(columns: Inputs, j: int) -> str:
    if j in columns.categories:
        return ", as a position in this list:"
    if j in columns.levels:
        return ", as the number itself and not as a position"
    if j not in columns.uses:
        return " (not used)"
    return "" if columns.uses[j].counts else " (only checked, as Python checks it)"


def missing_cells(columns: Inputs, j: int) -> dict[str, int | None]:
    """Return the position to give for each kind of gap in a listed column; None for NaN."""
    listed = enumerate(columns.categories[j])
    places: dict[str, int | None] = {held.value: n for n, held in listed if isinstance(held, Gap)}
    return places | {columns.gap(j).value: None}


def plain(value: Any) -> Any:
    """Return a name, a label or a category as JSON can hold it. A missing one is None."""
    value = canonical(value)
    if isinstance(value, Gap):
        return None
    return value if isinstance(value, int | float) and abs(value) != np.inf else str(value)


def quoted(value: Any) -> str:
    value = canonical(value)
    if isinstance(value, Gap):
        return f"(missing: {value.value})"
    return _printable(json.dumps(plain(value), ensure_ascii=False))


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def _paragraph(text: str, first: str) -> list[str]:
    rest = " " * len(first)
    return textwrap.wrap(_printable(text), _WIDTH, initial_indent=first, subsequent_indent=rest)
