"""The user's columns on their way through a pipeline, and the steps that treat them as categories.

A category never travels as text. What imputers and encoders would do to each of a column's
categories is worked out here, and the program looks the result up by position.
"""

import math
import numbers
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from teachset.errors import UnsupportedModel
from teachset.export.composites import Counting
from teachset.export.functions import equal, isnan
from teachset.export.program import Input, Pick, Value, apply, each, join, table, where


class _Other(Enum):
    UNKNOWN = "a category that is not in the list"
    MISSING = "an empty cell, in a column with no category for one"
    NAN = "NaN, which cannot be a dictionary's key"


def key(category: Any) -> Hashable:
    return _Other.NAN if isinstance(category, numbers.Real) and category != category else category


@dataclass(frozen=True)
class _Fill:
    """Puts ``value`` in a ``missing`` cell. An indicator also puts 0 in the others."""

    missing: Any
    value: Any
    indicator: bool = False

    def __call__(self, cell: Any) -> Any:
        if self.missing is pd.NA or cell is _Other.MISSING:
            found = pd.isna(self.missing) and (cell is _Other.MISSING or pd.isna(cell))
        else:
            found = key(cell) in {key(self.missing)}
        return self.value if found else 0.0 if self.indicator else cell


@dataclass(frozen=True)
class _Recode:
    codes: dict[Hashable, float]
    unknown: float

    def __call__(self, cell: Any) -> float:
        return self.codes.get(key(cell), self.unknown)


@dataclass(frozen=True)
class Cell:
    """One element of a vector, and the changes that are still to be made to it."""

    source: Value
    position: int
    changes: tuple[_Fill | _Recode, ...] = ()

    def then(self, change: _Fill | _Recode) -> "Cell":
        return replace(self, changes=(*self.changes, change))


Cells = Sequence[Cell]


def cells_of(value: Value) -> Cells:
    return [Cell(value, position) for position in range(value.width)]


@dataclass
class Inputs:
    """The program's input, and what the steps have so far shown about it."""

    x: Input
    categories: dict[int, list[Any]] = field(default_factory=dict)
    used: set[int] = field(default_factory=set)

    def numbers(self, cells: Cells) -> Value:
        """The cells as one vector."""
        self.used.update(cell.position for cell in cells if cell.source is self.x)
        parts: list[Value] = []
        for manner, group in groupby(cells, self._manner):
            run = list(group)
            parts += map(self._looked_up, run) if manner is None else [_filled(run)]
        return parts[0] if len(parts) == 1 else join(parts).named("features", "Side by side")

    def _manner(self, cell: Cell) -> Hashable:
        """Equal for neighbours that one loop can serve, and None for a category."""
        if cell.source is self.x and cell.position in self.categories:
            return None
        fills = [(repr(c.missing), c.indicator) for c in cell.changes if isinstance(c, _Fill)]
        return cell.source, *fills

    def _looked_up(self, cell: Cell) -> Value:
        listed = self.categories[cell.position]
        empty = sorted(filter(pd.isna, listed), key=lambda category: category is None)
        results = [*listed, _Other.UNKNOWN, *(empty[:1] or [_Other.MISSING])]
        for change in cell.changes:
            results = list(map(change, results))
        codes = [float(r) if isinstance(r, numbers.Real | np.bool_) else math.nan for r in results]
        position = apply("position", self.x.take([cell.position]), len(listed))
        return Pick(table(f"codes_of_x{cell.position}", codes), position)

    def recode(
        self, cell: Cell, categories: Sequence[Any], codes: Iterable[float], unknown: float
    ) -> Cell:
        if cell.source is not self.x:
            raise UnsupportedModel(
                "An encoder cannot be exported when its categories are numbers that an earlier "
                "step computed. Put it first, or after a SimpleImputer, and teach the model again."
            )
        if not any(isinstance(change, _Recode) for change in cell.changes):
            marks = [c.missing for c in cell.changes if isinstance(c, _Fill)]
            listed = [*self.categories.get(cell.position, []), *categories]
            listed += [mark for mark in marks if not pd.isna(mark)]
            self.categories[cell.position] = list({key(c): c for c in listed}.values())
        return cell.then(_Recode(dict(zip(map(key, categories), codes, strict=True)), unknown))


def _filled(run: Cells) -> Value:
    value = run[0].source.take([cell.position for cell in run])
    for fills in zip(*(cell.changes for cell in run), strict=True):
        first = fills[0]
        found = isnan(value) if pd.isna(first.missing) else equal(value, first.missing)
        filling = each("fill", [float(fill.value) for fill in fills])
        value = where(found, filling, 0 if first.indicator else value)
        note = "1 where a cell is missing" if first.indicator else "SimpleImputer"
        value = value.named("missing" if first.indicator else "filled", note)
    return value


def impute(step: Any, cells: Cells, columns: Inputs) -> Cells:
    filled = [
        cell.then(_Fill(step.missing_values, value))
        for cell, value in zip(cells, step.statistics_, strict=True)
        if step.keep_empty_features or key(value) is not _Other.NAN
    ]
    return [*filled, *(indicate(step.indicator_, cells, columns) if step.add_indicator else [])]


def indicate(step: Any, cells: Cells, columns: Inputs) -> Cells:
    return [cells[j].then(_Fill(step.missing_values, 1.0, indicator=True)) for j in step.features_]


def _groups(step: Any, j: int, ignored: Hashable = _Other.UNKNOWN) -> tuple[list[int], int | None]:
    """Each category's group, and the group that the infrequent ones share, which comes last."""
    infrequent = getattr(step, "infrequent_categories_", None)
    rare = set() if infrequent is None or infrequent[j] is None else set(map(key, infrequent[j]))
    keys = list(map(key, step.categories_[j]))
    own = {k: n for n, k in enumerate(k for k in keys if k not in rare and k is not ignored)}
    return [own.get(k, len(own)) for k in keys], len(own) if rare else None


def one_hot(step: Any, cells: Cells, columns: Inputs) -> Cells:
    encoded: list[Cell] = []
    for j, cell in enumerate(cells):
        groups, rare = _groups(step, j)
        dropped = None if step.drop_idx_ is None else step.drop_idx_[j]
        kept = sorted(set(groups) - {None if dropped is None else groups[dropped]})
        slots = dict.fromkeys(groups, -1) | {group: slot for slot, group in enumerate(kept)}
        unknown = -1.0 if rare is None or step.handle_unknown == "ignore" else slots[rare]
        unknown = math.nan if step.handle_unknown == "error" else unknown
        cell = columns.recode(
            cell, step.categories_[j].tolist(), [slots[g] for g in groups], unknown
        )
        if kept:
            slot = columns.numbers([cell]).named("slot", f"OneHotEncoder of x[{cell.position}]")
            hot = where(equal(slot, Counting(len(kept))), 1, 0)
            encoded += cells_of(where(isnan(slot), slot, hot) if math.isnan(unknown) else hot)
    return encoded


def ordinal(step: Any, cells: Cells, columns: Inputs) -> Cells:
    unknown = math.nan if step.handle_unknown == "error" else step.unknown_value
    encoded = []
    for j, cell in enumerate(cells):
        categories, (groups, _) = step.categories_[j].tolist(), _groups(step, j, _Other.NAN)
        codes = [
            step.encoded_missing_value if key(category) is _Other.NAN else group
            for category, group in zip(categories, groups, strict=True)
        ]
        encoded.append(columns.recode(cell, categories, codes, unknown))
    return encoded


def target_means(step: Any, cells: Cells, columns: Inputs) -> Cells:
    means = np.atleast_1d(step.target_mean_)
    return [
        columns.recode(
            cell, step.categories_[j].tolist(), step.encodings_[j * len(means) + c], mean
        )
        for j, cell in enumerate(cells)
        for c, mean in enumerate(means)
    ]
