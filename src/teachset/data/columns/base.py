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
        """Those of the columns at ``positions`` that are of this kind."""

    @abstractmethod
    def decode(self, cells: Floats) -> list[Rows]:
        """The user's columns."""

    @abstractmethod
    def mix(self, parents: Ints, mixture: Floats) -> Floats:
        """Cells near each first parent, moved toward the next by ``mixture``.

        The last parent is a stranger, who lends a few cells whole.
        """

    def valid(self, cells: Floats) -> Floats:
        """The nearest cells that the data could hold."""
        return cells

    def scattered(self, cells: Floats, rng: np.random.Generator) -> Floats:
        """Cells thrown well away from the data, as an outlier's are."""
        return cells

    @abstractmethod
    def relax(self, cells: Floats) -> Floats:
        """Coordinates."""

    @abstractmethod
    def project(self, coordinates: Floats) -> Floats:
        """The nearest cells."""

    @abstractmethod
    def probes(self) -> tuple[Floats, Floats]:
        """A typical row's cells, and for each coordinate cells that differ from them in it."""

    @abstractmethod
    def slopes(self, changes: Floats) -> Floats:
        """What each coordinate adds to a point, given how the `probes` changed the point."""

    def contribution(self, cells: Floats, slopes: Floats) -> Floats:
        return self.relax(cells) @ slopes

    @abstractmethod
    def movable(self) -> Ints:
        """The coordinates that a made row uses. Its others are zero."""


def hash_uniform(mixture: Floats, first: int, count: int) -> Floats:
    """Uniform numbers that depend only on a point's mixture, so that it is the same every time."""
    seeds = np.ascontiguousarray(mixture[:, 0], np.float32).view(np.uint32)[:, None]
    bits = (
        seeds + np.arange(first, first + count, dtype=np.uint32) * np.uint32(0x9E3779B9)
    ) * np.uint32(0x85EBCA6B)
    return ((bits ^ bits >> 15) * np.uint32(0xC2B2AE35)) / 2**32
