"""What the reader is given and what it returns, and columns' names as people type them."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from teachset._util.arrays import Floats, Ints
from teachset.errors import TeachingError
from teachset.wording import listing

Written = Callable[[], Iterable[tuple[int, Sequence[str | None]]]]
"""Gives each row's line and its cells before any cleaning, with None where nothing is written."""


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """Overrides for what is otherwise detected."""

    format: str | None = None  # csv, excel, parquet, jsonl, arff or libsvm
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_rows: int = 0
    keep_rows: bool = False
    sheet: str | None = None
    zero_based: bool | None = None
    text_columns: tuple[str, ...] = ()
    drop_columns: tuple[str, ...] = ()
    documents: bool = False  # Whether some cells are prose, whose punctuation separates nothing.


@dataclass(frozen=True, eq=False)
class Grid:
    cells: NDArray[Any]  # The text of the data rows, of shape (n_rows, n_columns).
    lines: Ints
    columns: dict[str, int]
    notes: list[str]
    has_header: bool = True
    points: bool = False  # Whether 1.234 is a fraction, unless the file shows otherwise.
    text: Sequence[str] = ()  # Columns that the file declares to be text.
    top: int = 0  # The header's line.
    written: Written = list
    spans: bool = False  # Whether a line break in a cell is one in the file.
    numbers: Mapping[str, Floats] = field(default_factory=dict)  # Columns that have no text.


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame  # Integers, doubles, truth values or text. NaN marks a missing value.
    lines: Ints  # Each row's line in the file.
    detected: Sequence[str]  # What was detected, skipped or converted, in words.
    has_header: bool = True  # Without one, the columns are x1, x2 and so on.
    first_index: int | None = None  # In LIBSVM's format, the index of x1.
    spellings: Mapping[str, pd.Series] = field(default_factory=dict)
    doubts: Mapping[str, TeachingError] = field(default_factory=dict)  # Of columns not needed.
    grid: Grid | None = None  # Kept for `written`, and without its cells.

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def classes(self, name: str) -> pd.Series:
        """Return a column as labels, with the spelling that numbers lose: 007, 36 months, TRUE."""
        return self.spellings.get(name, self.frame[name])

    def written(self, names: Sequence[str]) -> pd.DataFrame:
        """Return some columns as the file spells them, by line, with any rows of empty cells."""
        if not names:
            return pd.DataFrame(index=self.lines)
        if self.grid is None:  # It was read as numbers, and has no other spelling.
            return self.frame[list(names)].map(str).astype(object).set_axis(self.lines)
        places, kept = [self.grid.columns[name] for name in names], set(self.lines.tolist())
        top, rows = self.grid.top or self.lines[0], {}
        for line, cells in self.grid.written():
            if line in kept or (line > top and not "".join(filter(None, cells)).strip()):
                rows[line] = [cells[at] if at < len(cells) else None for at in places]
        return pd.DataFrame(list(rows.values()), list(rows), list(names), dtype=object)

    def passed_over(self, kept: Ints) -> list[int]:
        """Return the lines below the header that are not kept, but for blank ones at the end."""
        if self.grid is None:
            return []
        passed: list[int] = []
        used, end = set(kept.tolist()), self.grid.top or kept[0] - 1
        for line, cells in self.grid.written():
            if line <= end:
                continue
            # A reader yields no empty line, and one record for all the lines of a quoted cell.
            text = "".join(filter(None, cells))
            passed += range(end + 1, line) if line <= kept[-1] else []
            if line not in used and (line < kept[-1] or len(cells) > 1 or text.strip()):
                passed.append(line)
            end = line + text.count("\n") * self.grid.spans
        return passed


def fold(name: str) -> str:
    """Return a name without its case, its stray spaces, or its way of joining words."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def lookup(names: Sequence[str], wanted: str) -> str | None:
    """Return the name that ``wanted`` means. An exact match comes first."""
    found = [wanted] if wanted in names else [name for name in names if fold(name) == fold(wanted)]
    if len(found) > 1:
        raise TeachingError(f"{wanted!r} could be any of {listing(found)}.", "Rename one of them.")
    return found[0] if found else None


def find_column(names: Sequence[str], wanted: str) -> str:
    """Return the column with this name or, failing that, at this position, counted from 1."""
    if name := lookup(names, wanted):
        return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise TeachingError(f"There is no column {wanted!r}. The columns are {listing(names)}.")
