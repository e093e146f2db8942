"""Give each column its type, from all of its cells."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from teachset.arrays import Floats, Ints
from teachset.errors import TeachingError
from teachset.tables.numbers import (
    MARKS,
    Stored,
    fits,
    is_missing,
    readings,
    split_unit,
)
from teachset.tables.table import Mark

_TRUTH = {"true": 1.0, "false": 0.0, "": np.nan}
_CODE = re.compile(r"\n(?:0\d+|\d{16,})\n")
"""Digits that a double does not keep: a leading zero, or too many."""


@dataclass(frozen=True, eq=False)
class Column:
    """A column before its decimal mark is settled: numbers, text, or numbers and their text."""

    numbers: Mapping[Mark, Floats] = field(default_factory=dict)
    text: NDArray[Any] | None = None
    shows: Mark | None = None
    """The decimal mark that the column proves the file to use."""
    doubt: str | None = None
    """Where the two marks give different values, if both fit."""
    unit: str = ""
    truth: bool = False


def as_text(cells: Sequence[str]) -> Column:
    forms = {cell: unicodedata.normalize("NFC", str(cell)) or np.nan for cell in set(cells)}
    return Column(text=np.array([forms[cell] for cell in cells], dtype=object))


def read_column(name: str, cells: Sequence[str], lines: Ints, decimal: Mark | None) -> Column:
    """Read cells as numbers, truth values or text. A column that is partly each is refused."""
    marks = MARKS if decimal is None else (decimal,)

    def place(row: int) -> str:
        return f"line {lines[row]}, column {name!r}: {cells[row][:60]!r}"

    amounts, unit = _without_unit(cells)
    found = readings(amounts, marks)
    if not found:
        counts = Counter(cells)
        if all(cell.lower() in _TRUTH for cell in counts):
            values = np.array([_TRUTH[cell.lower()] for cell in cells])
            text = as_text(cells).text if len(counts.keys() - {""}) <= 2 else None
            return Column({".": values}, text, truth=True)
        stray = _stray_word(counts, marks) or _stray_spelling(counts)
        if stray:
            raise TeachingError(
                f"{place(cells.index(stray[0]))} {stray[1]}. Correct it, or pass --text {name!r} "
                f"to read the column as it is written, or --drop {name!r} to leave it out."
            )
        return as_text(cells)

    values = next(iter(found.values()))
    if np.isinf(values).any():
        raise TeachingError(f"{place(int(np.isinf(values).argmax()))} is too large for a double.")
    shows = doubt = None
    if len(found) == 1:
        (shows,) = found
    elif (differ := (found["."] != found[","]) & ~np.isnan(values)).any():
        row = int(differ.argmax())
        doubt = f"{place(row)} could be {found['.'][row]:.15g} or {found[','][row]:.15g}"
    coded = _whole(values[~np.isnan(values)]) and _CODE.search("\n".join(["", *cells, ""]))
    return Column(found, as_text(cells).text if unit or coded else None, shows, doubt, unit)


def settle(column: Column, mark: Mark | None) -> NDArray[Any]:
    """The column's values, of shape (n_rows,), given the file's decimal mark if it has one."""
    if not column.numbers:
        assert column.text is not None
        return column.text
    if column.doubt and mark is None:
        raise TeachingError(
            f"{column.doubt}, and nothing else in the file says which. "
            "Pass --decimal . or --decimal , to name the decimal mark."
        )
    values = column.numbers.get(mark or ".", next(iter(column.numbers.values())))
    if (
        _whole(values)
        and np.abs(values).max() < 2**53
        and not np.signbit(values[values == 0]).any()
    ):
        return values.astype(bool if column.truth else np.int64)
    return values


def _whole(values: Floats) -> bool:
    return bool((values == np.trunc(values)).all())


def _without_unit(cells: Sequence[str]) -> tuple[Sequence[str], str]:
    """Take off a unit, if every cell has the same one."""
    unit = split_unit(next((cell for cell in cells if not is_missing(cell)), ""))[1]
    if not unit:
        return cells, ""
    parts = [split_unit(cell) for cell in cells]
    if all(found == unit or is_missing(amount) for amount, found in parts):
        return [amount for amount, _ in parts], unit
    return cells, ""


def _stray_word(counts: Counter[str], marks: Sequence[Mark]) -> tuple[str, str] | None:
    """The first cell that keeps a column of numbers from being one, and what is wrong with it."""
    values = [cell for cell in counts if not is_missing(cell)]
    fitting = {mark: {cell for cell in values if fits(cell, mark)} for mark in MARKS}
    numeric = fitting["."] | fitting[","]
    few_cells = 2 * sum(counts[cell] for cell in numeric) < sum(counts[cell] for cell in values)
    if few_cells and 2 * len(numeric) <= len(values):
        return None
    mark = max(marks, key=lambda mark: len(fitting[mark]))
    stray = next(cell for cell in values if cell not in fitting[mark])
    if stray in numeric and not isinstance(stray, Stored):
        return stray, f"is not a number when the decimal mark is {mark!r}"
    return stray, "is not a finite number, in a column of numbers"


def _stray_spelling(counts: Counter[str]) -> tuple[str, str] | None:
    """A category that may be a slip for a commoner one: Female or female. among female."""
    if 2 * len(counts) > counts.total():
        return None
    usual: dict[str, str] = {}
    for cell, _ in counts.most_common():
        form = unicodedata.normalize("NFC", cell)
        key = unicodedata.normalize("NFKC", cell).casefold().removesuffix(".")
        # Single letters differ in case on purpose, as in the classes of handwriting.
        if len(key) > 1 and usual.setdefault(key, form) != form:
            return cell, f"may be a slip for {usual[key]!r}"
    return None
