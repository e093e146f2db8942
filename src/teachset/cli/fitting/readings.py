"""A table's columns as a model takes them or, where its steps do not show that, as it may."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from teachset.cli.fitting.cells import Cell, Column, as_dates, as_numbers, is_missing, match, tidy
from teachset.cli.fitting.rows import features, is_text
from teachset.data import frames
from teachset.data.frames import Rows
from teachset.errors import TeachingError
from teachset.models.inputs import Input
from teachset.tables import Table
from teachset.tables.columns import split_unit
from teachset.wording import Words

WAYS = ("written", "dates", "empty text", "numbers", "cleaned", "text")
"""How a column can be read for a step that does not show what it takes, the likeliest first."""

# Numbers may be codes if a column has few values, and the table few such columns, unlike pixels.
_FEW = 100
_HIDDEN = "A step of the model does not show what it takes there, so "
_AS_WRITTEN = "they were passed as the file spells them, and any empty cell as missing"


@dataclass(frozen=True, eq=False)
class Taken:
    values: pd.Series
    warnings: Sequence[str] = ()
    unknown: Sequence[Cell] = ()


@dataclass(frozen=True, eq=False)
class Reading:
    X: pd.DataFrame
    """Under the model's names, by line."""
    warnings: tuple[str, ...]
    spelt: Collection[str]
    """The columns that were made from the file's own spelling."""
    unknown: dict[str, pd.Index]
    """For each column, the lines of cells that are not among the model's categories."""


class Readings:
    """The rows on some lines. ``inputs`` go by the table's names, and ``saved`` is a set's rows."""

    def __init__(
        self, table: Table, source: str, inputs: dict[str, Input], lines: pd.Index, saved: Rows
    ) -> None:
        self.inputs = {wanted.name: wanted for wanted in inputs.values()}
        examples = {name: _example(saved, at, len(inputs)) for at, name in enumerate(inputs)}
        spelt = _not_plain(table, inputs, examples)
        written = table.written(spelt)
        if len(spelt) == len(table.names) and all(map(_takes_blank, inputs.values())):
            lines = written.index  # A row of empty cells is then a row like any other.
        self.lines = lines
        read = table.frame.set_axis(table.lines)
        cleaned = features(table, [name for name in inputs if not _is_text_only(inputs[name])])
        cleaned = cleaned.set_axis(table.lines).reindex(lines, columns=list(inputs))
        self._cleaned = cleaned.set_axis(list(self.inputs), axis=1)
        self._columns, self._examples, self._settled = {}, {}, {}
        for name in spelt:
            sure = not (is_text(read[name]) or name in table.doubts or _is_time(examples[name]))
            numbers = read[name].reindex(lines) if sure else None
            column, own = Column(name, source, written[name].loc[lines], numbers), inputs[name].name
            self._columns[own], self._examples[own] = column, examples[name]
            if taken := _settled(table, column, inputs[name], examples[name]):
                self._settled[own] = taken
        self.open = [name for name in self._columns if name not in self._settled]
        """The columns that can be read in several `WAYS`."""

    def column(self, name: str, way: str) -> Taken:
        parts = self._columns[name], self.inputs[name], self._examples[name], self._cleaned[name]
        taken = self._settled.get(name) or _guessed(*parts, way)
        return replace(taken, values=taken.values.set_axis(self._cleaned.index))

    def as_code_or_number(self, name: str) -> str:
        """Return the warning for a column that the model takes both ways, to different effect."""
        return Words(
            "{place} was read as numbers, but the model also takes it as text, and then answers "
            "differently. If it was fitted on text, pass {text:{name!r}}.",
            place=f"In {self._columns[name].source}, the column {self._columns[name].name!r}",
            name=self._columns[name].name,
        )

    def read(self, ways: Mapping[str, str]) -> Reading:
        X, warnings, unknown = self._cleaned.copy(deep=False), [], {}
        for name, column in self._columns.items():
            taken = self.column(name, ways.get(name, ""))
            X[name] = taken.values
            warnings += list(taken.warnings)
            if taken.unknown:
                unknown[name] = X.index[column.cells.isin(taken.unknown)]
        return Reading(X, tuple(warnings), self._columns.keys(), unknown)


def needed(doubt: TeachingError) -> TeachingError:
    """Turn the reader's doubt into an error, without offering to drop the column or keep text."""
    return TeachingError(doubt.cause, doubt.remedies[0])


def _is_time(example: pd.Series | None) -> bool:
    return example is not None and example.dtype.kind in "mM"


def _has_word_for_missing(wanted: Input) -> bool:
    return any(isinstance(mark, str) for mark in wanted.marks)


def _is_text_only(wanted: Input) -> bool:
    return bool(wanted.categories or wanted.documents)


def _not_plain(
    table: Table, inputs: dict[str, Input], examples: Mapping[str, pd.Series | None]
) -> list[str]:
    """Return the columns in which the model may want something else than the reader's numbers."""
    found, codes = set(), set()
    for name, wanted in inputs.items():
        if (
            _is_text_only(wanted)
            or name in table.doubts
            or is_text(table.frame[name])
            or _is_time(examples[name])
            or _has_word_for_missing(wanted)
        ):
            found.add(name)
        elif wanted.beyond is not None and not wanted.numbers:
            if _is_text_only(wanted.beyond) or name in table.spellings:
                found.add(name)
            elif table.frame[name].nunique() <= _FEW:
                codes.add(name)
    return [name for name in inputs if name in found or (name in codes and len(codes) <= _FEW)]


def _takes_blank(wanted: Input) -> bool:
    if wanted.documents or (wanted.beyond is not None and wanted.beyond.documents):
        return True
    known = [*wanted.marks, *(value for part in wanted.categories for value in part)]
    return bool(wanted.categories) and any(pd.isna(one) or str(one) == "" for one in known)


def _example(saved: Rows, position: int, width: int) -> pd.Series | None:
    """Return a saved set's column, which shows the type and some values that the model takes."""
    if saved is None or sparse.issparse(saved) or len(saved.shape) != 2 or saved.shape[1] != width:
        return None
    column = frames.column(saved, position)
    if isinstance(column, pd.Series):
        return column
    return pd.Series(values := np.asarray(column), dtype=object if values.dtype == object else None)


def _settled(
    table: Table, column: Column, wanted: Input, example: pd.Series | None
) -> Taken | None:
    """Read the column, if the model's steps or a saved set show what it must be."""
    name = column.name
    if wanted.categories:
        return _as_categories(column, wanted)
    if wanted.documents or (wanted.beyond is not None and wanted.beyond.documents):
        return Taken(_text(column, _blank(wanted, "")))
    numbers = wanted.numbers or (example is not None and wanted.beyond and _is_numbers(example))
    if wanted.numbers and example is not None and _is_time(example):
        return Taken(match(column, [np.asarray(example)]).values.astype(example.dtype))
    if numbers and _has_word_for_missing(wanted):
        return Taken(as_numbers(column, wanted.marks))
    if name in table.doubts and (numbers or not is_text(table.frame[name])):
        raise needed(table.doubts[name])
    if numbers:
        return Taken(as_numbers(column) if column.read is None else column.read)
    if wanted.beyond is None:  # The model ignores it, but a learner with its own steps may not.
        return Taken(_text(column, _blank(wanted, np.nan)))
    return None


def _as_categories(column: Column, wanted: Input) -> Taken:
    """Match a column to its encoder's categories, and warn of the cells that are in doubt."""
    found = match(column, wanted.categories, wanted.marks, "" if wanted.documents else np.nan)
    warnings = list(found.warnings)
    if found.unknown:
        warnings.append(f"{column.about(found.unknown)}, which the model was not fitted on.")
        if wanted.categories[0].dtype.kind == "M":
            warnings[-1] += " Dates are matched only in the form 2024-12-31."
    if words := [cell for cell in wanted.listed if is_missing(cell) and cell in set(column.cells)]:
        warnings.append(
            f"{column.about(words)}. They were read as the category that the model's settings "
            "name, though pandas reads them as missing. Leave them empty if it was fitted so."
        )
    return Taken(found.values, warnings, found.unknown)


def _guessed(
    column: Column, wanted: Input, example: pd.Series | None, cleaned: pd.Series, way: str
) -> Taken:
    """Read a column that meets a step of the user's own, and warn of any doubtful cell."""
    cells = set(column.cells)
    if way == "written" and (hinted := _hinted(column, wanted, example)):
        return hinted
    if way not in ("written", "cleaned", "text") and (dates := as_dates(column)) is not None:
        return Taken(dates)
    values = _text(column, "" if way == "empty text" else _blank(wanted, np.nan))
    if way == "cleaned":
        values = cleaned
    elif way == "numbers":
        with suppress(TeachingError):
            values = as_numbers(column) if column.read is None else column.read
    elif way != "text" and column.read is not None and not any(map(_is_code, cells)):
        values = column.read
    if not is_text(values):
        return Taken(values, _doubt(column, list(filter(_is_code, cells)), "they became numbers"))
    doubtful = [cell for cell in cells if _is_doubtful(cell)]
    outcome = "they were respelt, or taken for missing" if way == "cleaned" else _AS_WRITTEN
    if way == "empty text":
        outcome = "they were passed as the file spells them"
    return Taken(values, _doubt(column, doubtful, outcome))


def _hinted(column: Column, wanted: Input, example: pd.Series | None) -> Taken | None:
    """Match a column to a saved set's values, and to those of encoders after the user's step."""
    assert wanted.beyond is not None
    known, marks = list(wanted.beyond.categories), [*wanted.marks, *wanted.beyond.marks]
    with suppress(TeachingError):  # A hint that leaves a cell in doubt is of no use.
        # If most cells are not the encoders' categories, the step has made those from them.
        if known and column.cells.isin(match(column, known, marks).unknown).mean() > 0.5:
            known = []
        encoded = bool(known)
        if example is not None:
            listed = isinstance(example.dtype, pd.CategoricalDtype)
            known.insert(0, np.asarray(example.cat.categories if listed else example))
        if known:
            found = match(column, known, marks)
            # An encoder that never met the word NA was fitted on rows that had it as missing.
            gaps = [cell for cell in found.unknown if encoded and cell and is_missing(cell)]
            values = found.values.mask(column.cells.isin(gaps).to_numpy())
            strange = [cell for cell in found.unknown if _is_doubtful(cell) and cell not in gaps]
            warnings = [
                *found.warnings,
                *_doubt(column, found.respelt, "they were respelt as values that it has seen"),
                *_doubt(column, gaps, "they were taken for missing"),
                *_doubt(column, strange, _AS_WRITTEN),
            ]
            return Taken(values if example is None else _like(values, example), warnings)
    return None


def _like(values: pd.Series, example: pd.Series) -> pd.Series:
    """Cast values to the example's type, if that is one of pandas' own and holds them all."""
    dtype = example.dtype
    if isinstance(dtype, pd.CategoricalDtype) and not values.dropna().isin(dtype.categories).all():
        return values
    with suppress(TypeError, ValueError):
        return values if isinstance(dtype, np.dtype) else values.astype(dtype)
    return values


def _doubt(column: Column, cells: Sequence[Cell], outcome: str) -> list[str]:
    if not cells:
        return []
    return [f"{column.about(cells)}. {_HIDDEN}{outcome}. Check the set on your own table."]


def _text(column: Column, blank: Any) -> pd.Series:
    cells = [cell or blank for cell in column.cells]
    plain = blank is not None and any(isinstance(cell, str) for cell in cells)
    return pd.Series(cells, dtype=None if plain else object)


def _blank(wanted: Input, otherwise: Any) -> Any:
    return next(filter(pd.isna, wanted.marks), otherwise)


def _is_numbers(example: pd.Series) -> bool:
    return pd.api.types.infer_dtype(example) in ("integer", "floating", "mixed-integer-float")


def _is_code(cell: Cell) -> bool:
    """Tell whether a number would lose the cell's leading zero, its unit or its last digits."""
    text = tidy(cell)
    if text.isdecimal():
        return len(text) > 15 or (len(text) > 1 and text.startswith("0"))
    return bool(split_unit(text)[1])


def _is_doubtful(cell: Cell) -> bool:
    """Tell whether programs differ in how they read the cell."""
    return is_missing(cell) or _is_code(cell) or cell != tidy(cell)
