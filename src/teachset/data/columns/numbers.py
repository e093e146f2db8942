"""Columns of numbers, which may be whole and may have gaps."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy import sparse

from teachset._util.arrays import Bools, Floats, Ints, same_points
from teachset.data import frames
from teachset.data.columns.base import Columns, Reader, hash_uniform
from teachset.data.columns.warps import Warp

_KNOTS, _HALVINGS = 150, 16
_BORROWED = 0.06
_MOST_DECIMALS = 10


class Numbers(Columns):
    """A cell is the warped number, or NaN. A column with gaps has a second coordinate for them."""

    def __init__(self, values: Floats, positions: Ints, warp: Warp, integers: Bools) -> None:
        """Hold columns of numbers. ``integers`` marks those whose type can hold no fraction."""
        self.positions, self.warp, self.integers = positions, warp, integers
        self.gaps = np.flatnonzero(np.isnan(values).any(axis=0))
        self.values, self.cells = values, values
        # With no rows, any box will do for probing the steps.
        self.extent: Floats = np.outer([-1.0, 1.0], np.ones(len(positions)))
        self.span = self.extent
        if len(values):
            self.cells = np.ascontiguousarray(warp.forward(values))
            self.extent = np.stack([np.nanmin(values, axis=0), np.nanmax(values, axis=0)])
            self.span = np.stack([np.nanmin(self.cells, axis=0), np.nanmax(self.cells, axis=0)])
        self.whole = ~(values[:2000] % 1 > 0).any(axis=0)

    @classmethod
    def claim(cls, X: frames.Rows, positions: Sequence[int], seen: Reader) -> list[Self]:
        found: dict[int, Floats] = {}
        integers, curves = [], {}
        for position in positions:
            own = frames.column_type(frames.column(X, position))
            # A categorical column of numbers can hold no others.
            if own.values is None or own.listed or own.kind == "boolean":
                continue
            # A made row's gap is NaN, which a step that looks for None does not fill.
            if not own.nan_gaps and seen(position, np.array([np.nan])) is None:
                continue
            if not np.isfinite(values := own.values).any():
                continue
            knots = _curve(values[np.isfinite(values)], position, seen)
            if knots is not None:
                if not same_points(knots[1], knots[0]):
                    curves[len(found)] = knots
                found[position] = values
                integers.append(own.kind == "integer")
        if not found:
            return []
        table = np.column_stack(list(found.values()))
        return [cls(table, np.array(list(found)), Warp(curves=curves), np.array(integers))]

    def decimals(self) -> Floats:
        """Count the decimals that each column shows: infinity if it has all that a double holds."""
        values, found = np.nan_to_num(self.values[:20_000]), np.full(len(self.positions), np.inf)
        # Single precision shows 0.1, and holds 0.10000000149.
        single = (values == values.astype(np.float32)).all(axis=0)
        slack = np.abs(values) * np.where(single, 6e-8, 1e-15)
        for count in range(_MOST_DECIMALS, -1, -1):
            found[(np.abs(values.round(count) - values) <= slack).all(axis=0)] = count
        return found

    def to_user(self, cells: Floats) -> Floats:
        """Undo the warp. A cell that no number maps to gets the nearer end of the data."""
        with np.errstate(all="ignore"):
            values = self.warp.backward(cells)
        lost = ~np.isfinite(values) & ~np.isnan(cells)
        if lost.any():
            ends = self.warp.forward(self.extent)
            nearer = np.where(np.abs(cells - ends[0]) < np.abs(cells - ends[1]), *self.extent)
            values = np.where(lost, nearer, values)
        return values

    def decode(self, cells: Floats) -> list[frames.Rows]:
        values = self.to_user(cells)
        # The warp and its inverse leave rounding errors, which may cross the data's edge.
        nearest = np.clip(np.where(self.whole, values.round(), values), *self.extent)
        close = np.abs(nearest - values) <= 1e-9 * np.abs(self.extent).max(axis=0)
        return list(np.where(close | self.integers, nearest, values).T)

    def mix(self, parents: Ints, mixture: Floats) -> Floats:
        near, strangers = parents[:, :-1], parents[:, -1]
        if len(self.gaps):
            own = self.cells[near[:, 0]]
            offsets = np.nan_to_num(self.cells[near[:, 1:]] - own[:, None])
            cells = own + np.einsum("nk,nkd->nd", mixture, offsets)
        else:
            shares = np.column_stack([1 - mixture.sum(axis=1, dtype=float), mixture])
            starts = np.arange(0, shares.size + 1, shares.shape[1])
            shape = len(shares), len(self.cells)
            cells = sparse.csr_array((shares.ravel(), near.ravel(), starts), shape) @ self.cells
        # Neighbours span few directions, and fresh rows differ from them in single cells too.
        width = cells.shape[1]
        tries = math.ceil(_BORROWED * width)
        picks = (hash_uniform(mixture, 0, tries) * tries / _BORROWED).astype(int)
        rows, slots = np.nonzero((picks < width) & (strangers != near[:, 0])[:, None])
        cells[rows, picks[rows, slots]] = self.cells[strangers[rows], picks[rows, slots]]
        return cells

    def valid(self, cells: Floats) -> Floats:
        cells = np.clip(cells, *self.span)
        if not self.whole.any():
            return cells
        values = self.to_user(cells)
        return np.where(self.whole, self.warp.forward(np.clip(values.round(), *self.extent)), cells)

    def scattered(self, cells: Floats, rng: np.random.Generator) -> Floats:
        return cells + 0.6 * np.nanstd(self.cells, axis=0) * rng.standard_t(3, cells.shape)

    def relax(self, cells: Floats) -> Floats:
        if not len(self.gaps):
            return cells
        missing = np.isnan(cells)
        return np.hstack([np.where(missing, self.span.mean(axis=0), cells), missing[:, self.gaps]])

    def project(self, coordinates: Floats) -> Floats:
        return coordinates[:, : len(self.positions)]

    def probes(self) -> tuple[Floats, Floats]:
        centre = self.span.mean(axis=0)
        missing = np.where(self.gaps[:, None] == np.arange(len(centre)), np.nan, centre)
        return centre, np.vstack([centre + np.diag(self._reach()), missing])

    def slopes(self, changes: Floats) -> Floats:
        return changes / np.append(self._reach(), np.ones(len(self.gaps)))[:, None]

    def _reach(self) -> Floats:
        return np.where(self.span[1] > self.span[0], (self.span[1] - self.span[0]) / 2, 1e-3)

    def movable(self) -> Ints:
        return np.arange(len(self.positions))


def _curve(values: Floats, position: int, seen: Reader) -> Floats | None:
    """Find knots of a rising map under which the column moves points along a line, if any."""
    low, high = values.min(), values.max()
    # Uneven steps fall between any codes, which an encoder refuses or treats as unknown.
    even = low + (high - low) * np.linspace(0, 1, _KNOTS) ** 1.1
    knots = np.union1d(np.quantile(values, np.linspace(0, 1, _KNOTS), method="nearest"), even)
    found = _curve_at(knots, position, seen)
    # A sharp bend, such as a logarithm's near zero, needs knots closer than the data's.
    for _ in range(_HALVINGS):
        if found is None or same_points(found[1], found[0]):
            break
        halves = np.union1d(found[0], (found[0, 1:] + found[0, :-1]) / 2)
        if (finer := _curve_at(halves, position, seen)) is None:
            break
        off = np.abs(np.interp(halves, *found) - finer[1]) > 1e-4 * (high - low)
        if not off.any():
            break
        found = finer[:, off | np.isin(halves, found[0])]
    return found


def _curve_at(knots: Floats, position: int, seen: Reader) -> Floats | None:
    (low, high), points = knots[[0, -1]], seen(position, knots)
    if points is None:
        return None
    moves = points - points[0]
    if not moves.any():
        return np.stack([knots, knots])
    share = moves @ moves[-1] / max(moves[-1] @ moves[-1], 1e-300)
    if not same_points(np.outer(share, moves[-1]), moves) or np.diff(share).min() < -1e-9:
        return None
    # An encoder that takes every value between its codes as unknown is flat almost everywhere.
    if np.mean(np.diff(share) > 0) < 0.5:
        return None
    return np.stack([knots, low + (high - low) * np.maximum.accumulate(share)])
