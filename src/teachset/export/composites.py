"""Operations that are one short loop in C, and several primitive operations elsewhere."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from teachset._util.arrays import Ints
from teachset.export.program import (
    Compare,
    Composite,
    Constant,
    Pick,
    Reduce,
    Value,
    apply,
    each,
    join,
    table,
    where,
)


@dataclass(frozen=True, eq=False)
class Counting(Composite):
    """0, 1, 2 and so on."""

    size: int

    def _width(self) -> int:
        return self.size

    def plain(self) -> Value:
        return table("counting", range(self.size))


@dataclass(frozen=True, eq=False)
class Indicators(Composite):
    """1 at the position ``slot``, and 0 at the others."""

    slot: Value
    size: int

    def _width(self) -> int:
        return self.size

    def plain(self) -> Value:
        return where(apply("equal", self.slot, Counting(self.size)), 1, 0)


@dataclass(frozen=True, eq=False)
class Poison(Composite):
    """NaN if any element of any test holds, and otherwise 0."""

    tests: tuple[Value, ...]

    def _width(self) -> int:
        return 1

    def plain(self) -> Value:
        return Reduce("sum", join([where(test, np.nan, 0) for test in self.tests]))


@dataclass(frozen=True, eq=False)
class Pairs(Composite):
    """A number for each pair of classes, in ``np.triu_indices`` order.

    C works each one out where it is needed, so that no array grows with the pairs.
    """

    source: Value
    weights: Constant


@dataclass(frozen=True, eq=False)
class PairDots(Pairs):
    """A linear SVC's dot product with each pair's row of weights."""

    def _width(self) -> int:
        return len(self.weights.values)

    def plain(self) -> Value:
        return Compare("dot", self.source, self.weights)


@dataclass(frozen=True, eq=False)
class PairSums(Pairs):
    """A kernel SVC's sum over the points of each pair's two classes.

    The points of class ``c`` run from ``starts[c]`` to ``starts[c + 1]``, and each has a weight
    against every other class.
    """

    starts: Ints

    def _width(self) -> int:
        return self.weights.width * (self.weights.width + 1) // 2

    def plain(self) -> Value:
        rivals, parts = self.weights.width, list[Value]()
        for start, stop in pairwise(self.starts):
            if start == stop:
                parts.append(table("zeros", np.zeros(rivals)))
            else:
                weights = table("weights", self.weights.values[start:stop].T)
                parts.append(Compare("dot", self.source.take(range(start, stop)), weights))
        sums, (a, b) = join(parts), np.triu_indices(rivals + 1, 1)
        return sums.take(a * rivals + b - 1) + sums.take(b * rivals + a)


def n_classes(pairs: Value) -> int:
    return round(0.5 + np.sqrt(0.25 + 2 * pairs.width))


@dataclass(frozen=True, eq=False)
class Tally(Composite):
    """For each class, the sum or the largest of zero and of what its pairs give it."""

    kind: Literal["sum", "max"]
    to_first: Value
    to_second: Value

    def _width(self) -> int:
        return n_classes(self.to_first)

    def plain(self) -> Value:
        a, b = np.triu_indices(self.width, 1)
        square = np.zeros((self.width, self.width), dtype=int)
        square[a, b] = 1 + np.arange(len(a))
        square[b, a] = square[a, b] + len(a)
        given = join([table("zero", [0]), self.to_first, self.to_second])
        return Reduce(self.kind, given.take(square.ravel()), self.width)


@dataclass(frozen=True, eq=False)
class Bin(Composite):
    """For each element, how many of its row of rising edges are at or below it."""

    source: Value
    edges: Constant
    at_ties: bool = False
    """Whether the edges are values of the data, at which the answer jumps."""

    def _width(self) -> int:
        return self.source.width

    def plain(self) -> Value:
        x = self.source.take(np.repeat(range(self.width), self.edges.width))
        passed = x >= table(self.edges.name, self.edges.values.ravel())
        return Reduce("sum", where(passed, 1, 0), self.width)


@dataclass(frozen=True, eq=False)
class Interpolate(Composite):
    """As ``np.interp``, which takes the ``last`` of equal knots; otherwise the first is taken.

    Each table has a row for each element, or is one vector for them all.
    """

    source: Value
    knots: Constant
    heights: Constant
    last: bool = True

    def _width(self) -> int:
        return self.source.width

    def plain(self) -> Value:
        x, n = self.source, self.knots.width

        def reader(rows: Constant) -> tuple[Constant, Constant]:
            starts = np.arange(0, rows.values.size, n)
            return table(rows.name, rows.values.ravel()), each("starts", starts)

        (knots, knot_row), (heights, height_row) = reader(self.knots), reader(self.heights)
        # A binary search, with the same steps for every row.
        low: Value = table("zero", 0)
        for power in reversed(range(max(n - 2, 1).bit_length())):
            trial = low + 2**power
            trial = where(trial > max(n - 2, 0), max(n - 2, 0), trial)
            knot = Pick(knots, trial + knot_row)
            low = where(knot <= x if self.last else knot < x, trial, low)
        high = low + min(n - 1, 1)
        x0, x1 = Pick(knots, low + knot_row), Pick(knots, high + knot_row)
        y0, y1 = Pick(heights, low + height_row), Pick(heights, high + height_row)
        between = y0 + (y1 - y0) * ((x - x0) / (x1 - x0))
        if self.last:
            return where(x >= x1, y1, where(x <= x0, y0, between))
        return where(x <= x0, y0, where(x >= x1, y1, between))
