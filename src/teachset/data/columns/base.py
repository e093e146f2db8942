"""What a kind of column provides.

A row has three forms. In the user's table it is a *row*. As *cells* it is one double for each
column: a number, or a category's position. As *coordinates* it is relaxed so that a gradient can
move it: a category becomes one share for each of its levels.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, Self

import numpy as np

from teachset._util.arrays import Floats, Ints
from teachset.data.frames import Rows

Reader = Callable[[int, Rows], Floats | None]
"""The learner's points when one column of a real row takes some values; None if the steps fail."""


class Columns(ABC):
    """One or more of the user's columns that are of one kind."""

    discrete: ClassVar[bool] = False
    """Whether the coordinates are shares that sum to one, of which a valid row has a single one."""

    positions: Ints
    """In the user's table."""
    cells: Floats
    """Of the real rows: shape (n_rows, len(positions))."""

    @classmethod
    @abstractmethod
    def claim(cls, X: Rows, positions: Sequence[int], seen: Reader) -> list[Self]:
        """Take those of the columns at ``positions`` that are of this kind."""

    @abstractmethod
    def decode(self, cells: Floats) -> list[Rows]:
        """Turn cells back into the user's columns."""

    @abstractmethod
    def mix(self, parents: Ints, mixture: Floats) -> Floats:
        """Make cells near each first parent, moved toward the next parents by ``mixture``.

        The last parent is a stranger, who lends a few cells whole.
        """

    def valid(self, cells: Floats) -> Floats:
        """Return the nearest cells that the data could hold."""
        return cells

    def scattered(self, cells: Floats, rng: np.random.Generator) -> Floats:
        """Move cells well away from the data, as an outlier's are."""
        return cells

    @abstractmethod
    def relax(self, cells: Floats) -> Floats:
        """Turn cells into continuous coordinates, in which a gradient can move them."""

    @abstractmethod
    def project(self, coordinates: Floats) -> Floats:
        """Return the cells that are nearest to these coordinates."""

    @abstractmethod
    def probes(self) -> tuple[Floats, Floats]:
        """Return a typical row's cells and, for each coordinate, cells that differ in it."""

    @abstractmethod
    def slopes(self, changes: Floats) -> Floats:
        """Return what each coordinate adds to a point, given how the `probes` changed the point."""

    def contribution(self, cells: Floats, slopes: Floats) -> Floats:
        return self.relax(cells) @ slopes

    @abstractmethod
    def movable(self) -> Ints:
        """Return the coordinates that a made row uses. Its others are zero."""


def hash_uniform(mixture: Floats, first: int, count: int) -> Floats:
    """Draw uniform numbers that depend only on a point's mixture, so that it never changes."""
    seeds = np.ascontiguousarray(mixture[:, 0], np.float32).view(np.uint32)[:, None]
    bits = (
        seeds + np.arange(first, first + count, dtype=np.uint32) * np.uint32(0x9E3779B9)
    ) * np.uint32(0x85EBCA6B)
    return ((bits ^ bits >> 15) * np.uint32(0xC2B2AE35)) / 2**32
