"""A matrix of points in few bytes: whole numbers for a grid, and a position for a category.

The steps before a learner scale and encode its rows, so the structure is sought in the numbers
themselves. It is then found behind any affine step, and in rows that the user encoded.
"""

from dataclasses import dataclass
from fractions import Fraction
from math import lcm
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from teachset._util.arrays import Bools, Floats, Ints

# Signed types come first, since C compares them with an int without a warning.
_NARROW = ("int8", "uint8", "int16", "uint16", "float32", "int32")
_MOST_STEPS = 2**16 - 1
_OFF_GRID = 1e-12
"""How far scaling may have rounded a value off its grid, as a share of the column's range."""
_MOST_ULPS = 64
"""How many times its own rounding a value may lose on a grid, in single precision."""


def narrowest(values: NDArray[Any]) -> NDArray[Any]:
    """Convert numbers to the smallest type that holds them exactly."""
    kinds = (kind for kind in _NARROW if values.dtype.kind == "f" or kind != "float32")
    with np.errstate(all="ignore"):
        converted = (values.astype(kind) for kind in kinds)
        return next((one for one in converted if np.array_equal(one, values, True)), values)


@dataclass(frozen=True, eq=False)
class Plain:
    """Some of a matrix's columns, as they are."""

    columns: Ints
    cells: Floats

    def values(self, dtype: DTypeLike) -> Floats:
        return self.cells.astype(dtype)


@dataclass(frozen=True, eq=False)
class Grid:
    """Columns whose values are ``origins + spacings * cells``."""

    columns: Ints
    cells: Floats
    origins: Floats
    spacings: Floats

    def values(self, dtype: DTypeLike) -> Floats:
        return self.origins.astype(dtype) + self.spacings.astype(dtype) * self.cells.astype(dtype)


@dataclass(frozen=True, eq=False)
class OneHot:
    """Columns in groups, of which each row has at most one ``hot`` and the others ``cold``."""

    columns: Ints
    cells: Ints
    """For each row and group, the hot column's position in this block, or the block's width."""
    groups: Ints
    cold: Floats
    hot: Floats

    def values(self, dtype: DTypeLike) -> Floats:
        is_hot = self.cells[:, self.groups] == np.arange(len(self.groups))
        return np.where(is_hot, self.hot, self.cold).astype(dtype)


Block = Plain | Grid | OneHot


def whole(matrix: Floats) -> list[Block]:
    return [Plain(np.arange(matrix.shape[1]), matrix)]


def packed(points: Floats, exact: bool = False) -> list[Block]:
    """Split the columns into blocks, if that takes fewer bytes than one table.

    With ``exact``, a grid must give its values back bit for bit, since ties depend on them.
    """
    low, high = points.min(axis=0), points.max(axis=0)
    is_flag = ((points == low) | (points == high)).all(axis=0)
    blocks: list[Block] = []
    if is_flag.any():
        flags = _one_hot(points, np.flatnonzero(is_flag))
        is_flag &= _bytes([flags]) < len(points) * is_flag.sum()
        blocks += [flags] if is_flag.any() else []
    steps = np.array([0 if skip else _steps(v) for v, skip in zip(points.T, is_flag, strict=True)])
    steps[~_is_faithful(_grid(points, np.arange(len(steps)), steps.clip(1)), points, exact)] = 0
    left = ~is_flag
    for fits in (steps > 0) & (steps < 2**8), steps >= 2**8:
        if fits.any():
            grid = _grid(points, np.flatnonzero(fits), steps[fits])
            if _bytes([grid]) < _bytes(whole(points[:, fits])):
                blocks.insert(0, grid)
                left &= ~fits
    if left.any():
        blocks.insert(0, Plain(np.flatnonzero(left), points[:, left]))
    return min(whole(points), blocks, key=_bytes)


def _is_faithful(grid: Grid, points: Floats, exact: bool) -> Bools:
    """Mark the columns that lose little. A far outlier as origin would cost the rest digits."""
    if exact:
        return np.asarray((grid.values(float) == points).all(axis=0))
    typical = [np.median(np.abs(v[v != 0])) if v.any() else 0 for v in points.T]
    sizes = np.maximum(np.abs(points), typical)
    with np.errstate(all="ignore"):
        lost = np.abs(grid.values(np.float32) - points)
    return np.asarray((lost <= _MOST_ULPS * np.finfo(np.float32).eps * sizes).all(axis=0))


def _steps(column: Floats) -> int:
    """Count the fewest equal steps across a column that meet all its values; 0 if too many."""
    distinct = np.unique(column)
    if len(distinct) == 1:
        return 1
    shares, count = (distinct - distinct[0]) / (distinct[-1] - distinct[0]), 1
    while (off := np.abs(shares - np.round(shares * count) / count) > _OFF_GRID).any():
        finer = Fraction(shares[off.argmax()]).limit_denominator(_MOST_STEPS).denominator
        if count % finer == 0 or (count := lcm(count, finer)) > _MOST_STEPS:
            return 0
    # Beside a far outlier, unequal values can all lie at one step.
    return count if np.diff(np.round(shares * count)).all() else 0


def _grid(points: Floats, columns: Ints, steps: Ints) -> Grid:
    values = points[:, columns]
    origins, spacings = values.min(axis=0), np.ptp(values, axis=0) / steps
    cells = np.round((values - origins) / np.where(spacings > 0, spacings, 1))
    return Grid(columns, cells, origins, spacings)


def _one_hot(points: Floats, columns: Ints) -> OneHot:
    """Group columns of two values. A group ends where a row would be hot in it twice."""
    values = points[:, columns]
    binary = np.isin(values, (0, 1)).all(axis=0)
    cold, hot = np.where(binary, 0, values.min(axis=0)), np.where(binary, 1, values.max(axis=0))
    none = len(columns)
    positions, groups = [np.full(len(points), none)], []
    for j, is_hot in enumerate((values != cold).T):
        if (positions[-1][is_hot] != none).any():
            positions.append(np.full(len(points), none))
        positions[-1][is_hot] = j
        groups.append(len(positions) - 1)
    return OneHot(columns, np.column_stack(positions), np.array(groups), cold, hot)


def _bytes(blocks: list[Block]) -> int:
    """Estimate the tables' size in single precision. A repeated number takes no table."""
    tables = []
    for block in blocks:
        columns, cells, *others = vars(block).values()
        tables += [cells, *(table for table in others if np.ptp(table))]
        if (np.diff(columns) != 1).any():
            tables.append(columns)
    return sum(table.size * min(narrowest(table).itemsize, 4) for table in tables)
