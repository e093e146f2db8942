"""The user's columns on their way through a pipeline.

A category never travels as text. What imputers and encoders would do to each of a column's
categories is worked out here, and the program looks the result up by position.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np

from teachset.errors import UnsupportedModel
from teachset.export.categories import UNEQUAL, Gap, canonical, number
from teachset.export.checks import Checks
from teachset.export.composites import Counting
from teachset.export.functions import equal, isnan
from teachset.export.program import (
    Input,
    Pick,
    Reduce,
    Take,
    Value,
    apply,
    each,
    join,
    table,
    where,
)

# Stands for every category that is not in a column's list.
_UNLISTED = object()


@dataclass(frozen=True)
class Fill:
    """Puts ``value`` in a cell that holds ``mark``. An indicator also puts 0 in the others."""

    mark: Hashable
    value: Hashable
    indicator: bool = False

    def finds(self, held: Hashable) -> bool:
        if self.mark is Gap.NA:
            return isinstance(held, Gap)
        return held in UNEQUAL if self.mark is Gap.NAN else held == self.mark

    def __call__(self, held: Hashable) -> Hashable:
        if self.finds(held):
            return self.value
        return 0.0 if self.indicator else held


@dataclass(frozen=True)
class Recode:
    codes: dict[Hashable, float]
    unknown: float | None
    """None if the encoder refuses a category that has no code."""

    def __call__(self, held: Hashable) -> Hashable:
        return canonical(self.codes.get(held, self.unknown))


@dataclass(frozen=True)
class Cell:
    """One element of a vector, and the changes that are still to be made to it."""

    source: Value
    position: int
    changes: tuple[Fill | Recode, ...] = ()

    def then(self, change: Fill | Recode) -> "Cell":
        return replace(self, changes=(*self.changes, change))

    def outcome(self, held: Hashable) -> Hashable:
        for change in self.changes:
            held = change(held)
        return held

    @property
    def encoded(self) -> bool:
        return any(isinstance(change, Recode) for change in self.changes)

    @property
    def intact(self) -> bool:
        """Tell whether a cell that is not missing is still itself, and not a code or a flag."""
        return all(isinstance(change, Fill) and not change.indicator for change in self.changes)


Cells = Sequence[Cell]


def cells_of(value: Value) -> Cells:
    return [Cell(value, position) for position in range(value.width)]


@dataclass
class Use:
    """What the steps do with one of the user's columns."""

    counts: bool = False
    """Whether the scores depend on it. If not, it is only checked."""
    as_number: bool = False
    """Whether a step calculates with the cell itself."""
    closed: bool = False
    """Whether an encoder refuses every category that it does not know."""
    never_nan: bool = False
    """Whether an encoder shows that the column held no NaN: it does not know what NaN becomes."""
    fills: list[Fill] = field(default_factory=list)
    categories: list[Hashable] = field(default_factory=list)
    """Those of the encoders that are given the cell itself."""
    met: list[Hashable] = field(default_factory=list)
    """The same with the marks and the flags' categories, in the order that fixes positions."""


@dataclass
class Inputs:
    """The program's input, how each column is given, and what the steps have so far asked of it."""

    x: Input
    categories: dict[int, list[Hashable]] = field(default_factory=dict)
    """The list of each column that is given as a position."""
    levels: dict[int, list[Hashable]] = field(default_factory=dict)
    """The categories of each column that is encoded, yet given as a number."""
    gaps: dict[int, Gap] = field(default_factory=dict)
    """What NaN stands for, in the columns where that is not NaN."""
    times: dict[int, np.dtype] = field(default_factory=dict)
    """The type of each column of dates or durations."""
    uses: dict[int, Use] = field(default_factory=lambda: defaultdict(Use))
    checks: Checks = field(default_factory=Checks)
    _found: dict[int, Value] = field(default_factory=dict)
    _refused: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))

    def gap(self, j: int) -> Gap:
        return self.gaps.get(j, Gap.NAN)

    def shown(self, j: int) -> list[Hashable]:
        """List a column's categories as the user knows them: polars turns nanoseconds to counts."""
        if j not in self.times:
            return self.categories[j]
        return [
            canonical(np.array(held, self.times[j])[()]) if type(held) is int else held
            for held in self.categories[j]
        ]

    def numbers(self, cells: Cells) -> Value:
        """Return the cells as one vector."""
        for cell in cells:
            if cell.source is self.x:
                use = self.uses[cell.position]
                use.counts = True
                use.as_number |= cell.intact
        parts: list[Value] = []
        for manner, group in groupby(cells, self._manner):
            run = list(group)
            parts += map(self._looked_up, run) if manner is None else [_filled(run)]
        return parts[0] if len(parts) == 1 else join(parts).named("features", "Side by side")

    def fill(self, cell: Cell, fill: Fill) -> Cell:
        if cell.source is self.x and cell.intact:
            self.uses[cell.position].fills.append(fill)
        return cell.then(fill)

    def recode(self, cell: Cell, categories: Sequence[Hashable], recode: Recode) -> Cell:
        if cell.source is not self.x:
            raise UnsupportedModel(
                "An encoder cannot be exported when its categories are numbers that an earlier "
                "step computed. Put it first, or after a SimpleImputer, and teach the model again."
            )
        use = self.uses[cell.position]
        if not cell.encoded:
            marks = [change.mark for change in cell.changes if isinstance(change, Fill)]
            use.met += [*categories, *(mark for mark in marks if not isinstance(mark, Gap))]
            use.never_nan |= cell.outcome(Gap.NAN) not in recode.codes
        if cell.intact:
            use.categories += categories
            use.closed |= recode.unknown is None
        if recode.unknown is None:
            self._refuse(cell, lambda held: held not in recode.codes)
        return cell.then(recode)

    def validate(self, cells: Cells, refused: Collection[Gap] = ()) -> None:
        """Refuse infinity and these gaps, for a step that takes cells as they are."""
        for cell in cells:
            own = cell.source is self.x
            if own:
                self.uses.setdefault(cell.position, Use())
            if self._is_looked_up(cell):
                self._refuse(cell, lambda held: held in refused)
            elif cell.intact:
                gap = cell.outcome(self.gap(cell.position) if own else Gap.NAN)
                self.checks.finite(_element(cell), allow_nan=gap not in refused)

    def refuse_infinity(self, cell: Cell) -> None:
        """Refuse infinity, even where a position is due, since -1 stands for any other number."""
        if cell.intact:
            self.checks.finite(_element(cell), allow_nan=True)

    def guard(self, scores: Value) -> Value:
        """Return the scores, or NaN if any step so far would refuse the row."""
        for j, refused in self._refused.items():
            count = len(self._entries(j))
            if refused == set(range(min(refused), count)):
                self.checks.refuse(self._position(j) >= min(refused))
            else:
                flags = table(f"refused_of_x{j}", [n in refused for n in range(count)])
                self.checks.refuse(Pick(flags, self._position(j)) > 0)
        return self.checks.guard(scores)

    def _is_looked_up(self, cell: Cell) -> bool:
        return cell.source is self.x and (cell.position in self.categories or cell.encoded)

    def _manner(self, cell: Cell) -> Hashable:
        """Return a key that neighbours share if one loop can serve them; None for a category."""
        if self._is_looked_up(cell):
            return None
        return cell.source, *((c.mark, c.indicator) for c in cell.changes if isinstance(c, Fill))

    def _entries(self, j: int) -> list[Hashable]:
        """List what each result of `_position` stands for."""
        return [*self.categories.get(j, self.levels.get(j, [])), _UNLISTED, self.gap(j)]

    def _position(self, j: int) -> Value:
        given = self.x.take([j])
        if self.levels.get(j):
            if j not in self._found:
                self._found[j] = _place_among(self.levels[j], given, j)
            given = self._found[j]
        return apply("position", given, len(self._entries(j)) - 2)

    def _looked_up(self, cell: Cell) -> Value:
        codes = [number(cell.outcome(held)) for held in self._entries(cell.position)]
        return Pick(table(f"codes_of_x{cell.position}", codes), self._position(cell.position))

    def _refuse(self, cell: Cell, test: Callable[[Hashable], bool]) -> None:
        for n, held in enumerate(self._entries(cell.position)):
            if test(cell.outcome(held)):
                self._refused[cell.position].add(n)


def _element(cell: Cell) -> Value:
    return Take(cell.source, np.array([cell.position]))


def _place_among(levels: Sequence[Hashable], x: Value, j: int) -> Value:
    """Return a number's position among the levels, or -1. NaN stays NaN."""
    same = equal(x, table(f"levels_of_x{j}", list(map(number, levels))))
    place = Reduce("sum", where(same, Counting(len(levels)) + 1, 0)) - 1
    return where(isnan(x), x, place).named("level", f"The category that x[{j}] equals, or -1")


def _filled(run: Cells) -> Value:
    value = run[0].source.take([cell.position for cell in run])
    fills: Sequence[Any]
    for fills in zip(*(cell.changes for cell in run), strict=True):
        first = fills[0]
        found = isnan(value) if isinstance(first.mark, Gap) else equal(value, number(first.mark))
        filling = each("fill", [number(fill.value) for fill in fills])
        value = where(found, filling, 0 if first.indicator else value)
        note = "1 where a cell is missing" if first.indicator else "SimpleImputer"
        value = value.named("missing" if first.indicator else "filled", note)
    return value
