"""Turn a column's cells, as a file spells them, into the values that a model was fitted on."""

import datetime
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from teachset.errors import TeachingError
from teachset.store.rows import guard
from teachset.tables.columns import MISSING, number
from teachset.wording import listing

Cell = str | None
"""None where nothing is written, not even a pair of quotation marks."""

_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d.*)?")
_SPAN = re.compile(r"-?\d+ days?(,? \+?\d+:.*)?")


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    source: str
    cells: pd.Series
    """As the file spells them, by line."""
    read: pd.Series | None = None
    """The same as numbers, if the reader is sure that they are. It knows the decimal mark."""

    def meanings(self) -> dict[Cell, list[Any]]:
        """Map each different cell to the numbers, the truth value or the date that it may be."""
        if self.read is None:
            return {cell: _meanings(cell or "") for cell in set(self.cells)}
        found = {}
        for cell, value in dict(zip(self.cells, self.read, strict=True)).items():
            own = _meanings(cell or "")
            # A double loses the last digits of a long whole number.
            found[cell] = [one for one in own if float(one) == value][:1] or [value]
        return {cell: [] if pd.isna(own[0]) else own for cell, own in found.items()}

    def place(self, cell: Cell) -> str:
        line = next(line for line, own in self.cells.items() if own == cell)
        return f"In {self.source}, line {line}, column {self.name!r}: {(cell or '')[:60]!r}"

    def about(self, cells: Sequence[Cell]) -> str:
        """Say how many rows hold these cells, and name the commonest of them."""
        wanted = set(cells)
        counts = pd.Series([c or "" for c in self.cells if c in wanted]).str[:40].value_counts()
        share = f"{counts.sum() / len(self.cells):.1%} of the rows ({counts.sum():,})"
        examples = listing(counts.index.tolist(), 4)
        return f"In {self.source}, the column {self.name!r} holds {examples} in {share}"


@dataclass(frozen=True, eq=False)
class Match:
    values: pd.Series
    unknown: list[Cell]
    """The cells that are none of the categories."""
    respelt: list[Cell]
    """Those that became text with other spaces or accents."""
    warnings: list[str]


def match(
    column: Column,
    categories: Sequence[NDArray[Any]],
    marks: Sequence[Any] = (),
    blank: Any = np.nan,
) -> Match:
    """Match each cell to the category that it spells, or else to one that it equals once cleaned.

    ``marks`` are what imputers replace before the encoders see it. An empty cell that is no
    category becomes ``blank``.
    """
    known = _Known(categories, marks)
    meanings, values = column.meanings(), {}
    unknown, respelt, recoded, unclear = [], [], [], []
    for cell, meant in meanings.items():
        found = known.find(cell, meant, quoted="" in meanings and None in meanings)
        # A file that has both "1.10" and "1.1" tells them apart.
        found = [one for one in found if not (_is_recoded(cell, one) and one in meanings)]
        if len(found) > 1 and all(map(_is_empty, found)):
            unclear.append(cell)
        elif len(found) > 1:
            raise TeachingError(
                f"{column.place(cell)} could be the model's {' or '.join(map(repr, found))}.",
                "Spell it as one of them.",
            )
        if not found:
            unknown.append(cell)
        elif _is_recoded(cell, found[0]):
            recoded.append(cell)
        elif isinstance(found[0], str) and found[0] != (cell or ""):
            respelt.append(cell)
        values[cell] = found[0] if found else known.stranger(cell, meant, blank)
    warnings = []
    if recoded:
        warnings.append(
            f"{column.about(recoded)}, which the model was not fitted on. They were read as its "
            f"{listing([values[cell] for cell in recoded], 4)}, so the figures may not hold for "
            "the file as it stands."
        )
    if unclear:
        kinds = " and ".join(repr(value) for value in known.values if _is_empty(value))
        warnings.append(
            f"{column.about(unclear)}. The model tells {kinds} apart, and the file does not. They "
            f"were read as {values[unclear[0]]!r}, so the figures may not hold for your own table."
        )
    series = _typed([values[cell] for cell in column.cells], categories, exact=not unknown)
    return Match(series, unknown, respelt, warnings)


def as_numbers(column: Column, marks: Sequence[Any] = ()) -> pd.Series:
    """Convert text that spells numbers or truth values, as an ARFF file's nominal values may.

    ``marks`` that are text stay, for an imputer to replace.
    """
    values: dict[Cell, Any] = {}
    words = [mark for mark in marks if isinstance(mark, str)]
    for cell, meant in column.meanings().items():
        if tidy(cell) in words:
            values[cell] = tidy(cell)
        elif len(meant) == 1 and isinstance(meant[0], int | float):
            values[cell] = meant[0] + 0
        elif is_missing(cell):
            values[cell] = np.nan
        else:
            cause = f"{column.place(cell)} is not a number, and the model takes numbers there."
            raise TeachingError(cause, "Correct it, or check the order of the columns.")
    return pd.Series([values[cell] for cell in column.cells])


def as_dates(column: Column) -> pd.Series | None:
    """Return the column as dates, if it is nothing else."""
    if all(is_missing(cell) or _DATE.fullmatch(tidy(cell)) for cell in set(column.cells)):
        dates = {cell: next(iter(meant), pd.NaT) for cell, meant in column.meanings().items()}
        return pd.Series([dates[cell] for cell in column.cells])
    return None


def tidy(cell: Cell) -> str:
    return normalize("NFC", cell or "").strip()


def is_missing(cell: Cell) -> bool:
    return tidy(cell).lower() in MISSING


class _Known:
    """A column's categories, by each way in which a cell can name them."""

    def __init__(self, categories: Sequence[NDArray[Any]], marks: Sequence[Any]) -> None:
        spelt = {_plain(one): _spelling(one) for part in categories for one in part}
        self.sample = next((value for value in spelt if not _is_empty(value)), "")
        # An empty value that reached the encoder is not the one that the imputer replaces.
        has_empty = any(map(_is_empty, spelt))
        spelt |= {_plain(m): _spelling(m) for m in marks if not (has_empty and pd.isna(m))}
        self.values = list(spelt)
        self.gaps = sorted(filter(pd.isna, spelt), key=lambda gap: gap is None)
        present = {value: text for value, text in spelt.items() if not pd.isna(value)}
        self.exact = {spelt[gap]: gap for gap in self.gaps}
        self.exact |= {text: value for value, text in present.items()}
        self.alike: dict[Hashable, list[Any]] = defaultdict(list)
        for value, text in present.items():
            # A single-precision number may be written short or in full.
            meant = [*_meanings(text)[:1], *([value] if isinstance(value, float) else [])]
            for key in {tidy(text), *map(_key, meant)}:
                self.alike[key].append(value)

    def find(self, cell: Cell, meant: list[Any], quoted: bool) -> list[Any]:
        """List what the cell may be.

        ``quoted`` says that the file tells empty text from nothing.
        """
        empty = [""] if "" in self.exact else []
        if not cell:
            if quoted:
                found = (empty or self.gaps) if cell == "" else (self.gaps or empty)
            else:
                found = empty + self.gaps
            return found or self.alike.get("", [])
        if cell in self.exact:
            return [self.exact[cell]]
        if found := self.alike.get(tidy(cell), []):
            return found
        if is_missing(cell):
            return self.gaps or empty
        if cell[1:] in self.exact and guard(cell[1:]) == cell:  # as in a set's rows.csv
            return [self.exact[cell[1:]]]
        return list(dict.fromkeys(one for m in meant for one in self.alike.get(_key(m), [])))

    def stranger(self, cell: Cell, meant: list[Any], blank: Any) -> Any:
        """Convert a cell that is no category to the categories' kind.

        Among text it stays as it is.
        """
        if not cell or isinstance(self.sample, str | bytes):
            return cell or blank
        if not meant:
            return np.nan if is_missing(cell) else cell
        plain_date = type(self.sample) is datetime.date and isinstance(meant[0], pd.Timestamp)
        return meant[0].date() if plain_date else meant[0]


def _meanings(cell: str) -> list[Any]:
    text = tidy(cell)
    if text.lower() in ("true", "false"):
        return [text.lower() == "true"]
    readers: list[Callable[[str], Any]]
    if re.fullmatch(r"[-+]?\d{1,100}", text):
        readers = [int]
    elif _DATE.fullmatch(text):
        readers = [pd.Timestamp]
    elif _SPAN.fullmatch(text):
        readers = [pd.Timedelta]
    else:
        readers = [lambda text: number(text, "."), lambda text: number(text, ",")]
    found = []
    for read in readers:
        with suppress(ValueError):
            found.append(read(text))
    return [value for value in dict.fromkeys(found) if not pd.isna(value)]


def _key(value: Any) -> Hashable:
    # A workbook keeps 15 digits.
    return float(f"{value:.15g}") if isinstance(value, float) and value % 1 else value


def _plain(value: Any) -> Any:
    """Return a category as a value of Python's or pandas', with one NaN for all."""
    if isinstance(value, np.datetime64):
        return pd.Timestamp(value)
    if isinstance(value, np.timedelta64):
        return pd.Timedelta(value)
    value = value.item() if isinstance(value, np.generic) else value
    return np.nan if isinstance(value, float) and np.isnan(value) else value


def _spelling(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value if isinstance(value, np.floating) else _plain(value))


def _is_recoded(cell: Cell, category: Any) -> bool:
    """Tell whether the category is text that only means what the cell means, as "001" does "1"."""
    return isinstance(category, str) and bool(category) and tidy(category) != tidy(cell)


def _is_empty(value: Any) -> bool:
    return pd.isna(value) or (isinstance(value, str) and not value)


def _typed(values: list[Any], categories: Sequence[NDArray[Any]], exact: bool) -> pd.Series:
    """Cast values to the categories' type: an encoder fitted on objects cannot take numbers."""
    if any(value is pd.NA for value in values):
        return pd.Series(pd.array(values))
    if any(part.dtype.kind in "OUS" for part in categories):
        kinds = set(map(type, values))
        # pandas' own type for text would turn None into NaN.
        return pd.Series(values, dtype=None if kinds in ({str}, {str, float}) else object)
    series, dtype = pd.Series(values), categories[0].dtype
    if exact and series.dtype.kind == dtype.kind:
        with suppress(TypeError):  # pandas has no dates in days.
            return series.astype(dtype)
    return series
