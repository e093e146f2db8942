"""How a caller gives each column: as a number or as a position, and what NaN stands for.

Programs are written against these positions, so a list may only ever grow at its end.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from teachset._util.arrays import Floats
from teachset.data import frames
from teachset.errors import UnsupportedModel
from teachset.export.categories import Gap, canonical, is_text, number
from teachset.export.columns import Inputs, Use
from teachset.wording import Words


@dataclass(frozen=True)
class Column:
    """One column of a table."""

    values: NDArray[Any]
    only_gap: Gap | None
    """The one kind of gap that its type allows. A column of objects allows them all."""

    @classmethod
    def of(cls, X: frames.Rows, j: int) -> "Column":
        if isinstance(X, np.ndarray):
            return cls(X[:, j], None if X.dtype == object else Gap.NAN)
        own = frames.column(X, j)
        values = np.asarray(own)
        if not hasattr(X, "iloc"):
            return cls(values, Gap.NAN if values.dtype.kind in "iuf" else Gap.NONE)
        return cls(values, None if own.dtype == object else Gap.NAN)

    @cached_property
    def cells(self) -> list[Hashable]:
        return list(map(canonical, self.values))

    def holds_only_numbers(self) -> bool:
        return holds_only_numbers(self.values) or all(
            held is Gap.NAN or isinstance(held, int | float) for held in self.cells
        )

    def gaps(self) -> list[Gap]:
        """List the kinds of gap in a column of objects, where there can be several."""
        return [] if self.only_gap else [gap for gap in Gap if gap in self.cells]


def holds_only_numbers(X: frames.Rows) -> bool:
    return (sparse.issparse(X) or isinstance(X, np.ndarray)) and X.dtype.kind in "biuf"


def settled(trial: Inputs, X: frames.Rows, dtype: str) -> Inputs:
    """Settle a program's input, once its steps have all been through ``trial``.

    ``X`` is the set.
    """
    inputs, names = Inputs(trial.x), frames.columns(X)
    numeric = Column(np.empty(0), Gap.NAN) if holds_only_numbers(X) else None
    for j, use in sorted(trial.uses.items()):
        column = numeric or Column.of(X, j)
        name = f"The column {names[j]!r}" if names else f"Column {j}"
        marks = [fill.mark for fill in use.fills if not isinstance(fill.mark, Gap)]
        gap = _meaning_of_nan(use, column)
        if gap is not Gap.NAN:
            inputs.gaps[j] = gap
        if column.values.dtype.kind in "mM":
            inputs.times[j] = column.values.dtype
        if use.as_number and j in inputs.times:
            raise UnsupportedModel(
                f"{name} cannot be exported, because a step calculates with its dates or times.",
                "Turn them into numbers, and fit the model again.",
            )
        if _is_position(use, marks, column):
            inputs.categories[j] = _distinct([*use.met, *marks, *_other_gaps(use, column, gap)])
            continue
        _check_number(name, use, marks, column)
        if use.met:
            inputs.levels[j] = _levels(name, [*use.categories, *marks], dtype)
    return inputs


def _is_position(use: Use, marks: Sequence[Hashable], column: Column) -> bool:
    if use.as_number:
        # -1 does not say which number it is. That matters only if the row is then scored.
        return use.closed
    if use.categories or any(map(is_text, marks)):
        return True
    # Only a flag is encoded, if anything is. For one of gaps, a number serves as it is.
    return bool(use.met) and (bool(marks) or any(map(is_text, column.cells)))


def _meaning_of_nan(use: Use, column: Column) -> Gap:
    """Say which gap NaN stands for: itself, unless the column has gaps of another kind only."""
    listed = [held for held in use.categories if isinstance(held, Gap)]
    if column.only_gap:
        return listed[0] if listed else column.only_gap
    marks = [fill.mark for fill in use.fills if isinstance(fill.mark, Gap)]
    if Gap.NAN in [*listed, *column.gaps()] or (Gap.NAN in marks and not use.never_nan):
        return Gap.NAN
    gap = [*listed, *marks, *column.gaps(), Gap.NAN][0]
    return Gap.NAN if gap is Gap.NA else gap


def _other_gaps(use: Use, column: Column, gap: Gap) -> list[Gap]:
    """List the gaps that need a position, because an imputer tells them from NaN's."""
    if column.only_gap:
        return []
    known = [*(fill.mark for fill in use.fills if fill.mark is not Gap.NA), *column.gaps()]
    return [
        other
        for other in Gap
        if other in known and any(fill.finds(other) != fill.finds(gap) for fill in use.fills)
    ]


def _check_number(name: str, use: Use, marks: Sequence[Hashable], column: Column) -> None:
    """Refuse a column that must be given as a number, if a number cannot say what it holds."""
    if texts := list(filter(is_text, marks)):
        raise UnsupportedModel(
            f"{name} cannot be exported, because it holds both numbers and the mark {texts[0]!r}.",
            "Put NaN in place of the mark, and fit the model again.",
        )
    listed = {held for held in use.categories if isinstance(held, Gap)}
    fills = [fill for fill in use.fills if isinstance(fill.mark, Gap)]
    others = set(column.gaps()) - {Gap.NAN}
    if len(listed) > 1 or any(not fill.finds(gap) for fill in fills for gap in others):
        raise UnsupportedModel(
            f"{name} cannot be exported, because a step tells NaN from the other kinds of missing "
            "cell among its numbers, such as None.",
            "Convert it to floats, and fit the model again.",
        )


def _levels(name: str, categories: Sequence[Hashable], dtype: str) -> list[Hashable]:
    """Return the categories that a number can equal."""
    levels = [held for held in _distinct(categories) if not np.isnan(number(held))]
    values = np.array(list(map(number, levels)))
    remedy = "Give the encoder a column of its own, and fit the model again."
    with np.errstate(over="ignore"):
        if len(np.unique(values.astype(dtype))) == len(levels):
            return levels
    if len(np.unique(values)) == len(levels):
        remedy = Words("Keep more digits: {float64}.")
    raise UnsupportedModel(
        f"{name} cannot be exported, because it is both a number and a category, and two of its "
        f"categories are the same number in {dtype}.",
        remedy,
    )


def _distinct(cells: Sequence[Hashable]) -> list[Hashable]:
    return list(dict.fromkeys(cells))


def as_input(X: frames.Rows, inputs: Inputs) -> Floats:
    """Convert rows to the dense ones that the program takes."""
    x = np.zeros(X.shape)
    for j in inputs.uses:
        column = Column.of(X, j)
        if j in inputs.categories:
            places: dict[Hashable, float] = dict.fromkeys(Gap, np.nan)
            for n, held in enumerate(inputs.shown(j)):
                if held is not inputs.gap(j):
                    places[held] = n
            x[:, j] = [places.get(held, -1) for held in column.cells]
        elif holds_only_numbers(column.values):
            x[:, j] = column.values
        else:
            x[:, j] = [0 if is_text(held) else number(held) for held in column.cells]
    return x
