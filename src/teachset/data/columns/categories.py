"""A column whose cells can only be copied: text, codes, dates, or anything else."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from teachset._util.arrays import Floats, Ints
from teachset.data import frames
from teachset.data.columns.base import Columns, Reader, hash_uniform

# Made rows choose among this many of the commonest levels.
_MOST_LEVELS = 40
# A made row's level is its anchor's, one of three neighbours', or a stranger's.
_PARENTS = np.cumsum([0.85, 0.04, 0.04, 0.04])


class Category(Columns):
    """Levels are numbered from the commonest. A missing value is a level like any other."""

    discrete = True

    def __init__(self, X: frames.Rows, position: int, seen: Reader) -> None:
        values = frames.column(X, position)
        self.firsts, codes = codes_of(values)
        self.positions, self.levels = np.array([position]), [frames.take(values, self.firsts)]
        self.cells = codes[:, None].astype(float)
        self.numbers: dict[int, Floats] = {}
        """For each of its columns of numbers, each level's value, as shown and as stored."""
        points, n_levels = (
            seen(position, frames.take(values, self.firsts[:_MOST_LEVELS])),
            len(self.firsts),
        )
        # A column that the steps drop, such as a name, may have a level for every row.
        dropped = points is not None and n_levels > _MOST_LEVELS and (points == points[0]).all()
        self.width = 1 if dropped else n_levels

    @classmethod
    def claim(cls, X: frames.Rows, positions: Sequence[int], seen: Reader) -> list[Self]:
        return [cls(X, position, seen) for position in positions]

    def decode(self, cells: Floats) -> list[frames.Rows]:
        return [frames.take(levels, _codes(cells)) for levels in self.levels]

    def mix(self, parents: Ints, mixture: Floats) -> Floats:
        luck = hash_uniform(mixture, 1000 + int(self.positions[0]), 1)[:, 0]
        choice = np.searchsorted(_PARENTS, luck)
        return self.cells[parents[np.arange(len(parents)), choice]]

    def relax(self, cells: Floats) -> Floats:
        return (cells[:, :1].clip(0, self.width - 1) == np.arange(self.width)).astype(float)

    def project(self, coordinates: Floats) -> Floats:
        return self._cells(coordinates.argmax(axis=1))

    def probes(self) -> tuple[Floats, Floats]:
        return np.zeros(len(self.positions)), self._cells(np.arange(self.width))

    def slopes(self, changes: Floats) -> Floats:
        return changes

    def contribution(self, cells: Floats, slopes: Floats) -> Floats:
        return slopes[_codes(cells).clip(0, self.width - 1)]

    def movable(self) -> Ints:
        return np.arange(min(self.width, _MOST_LEVELS))

    def _cells(self, codes: Ints) -> Floats:
        return np.outer(codes, np.ones(len(self.positions)))


def codes_of(values: frames.Rows) -> tuple[Ints, Ints]:
    """Number a column's levels from the commonest. Return each one's first row, and each row's."""
    first, codes, counts = np.unique(
        frames.copies(np.asarray(values, dtype=object)), return_inverse=True, return_counts=True
    )
    order = np.argsort(-counts, kind="stable")
    return first[order], np.argsort(order)[codes]


def _codes(cells: Floats) -> Ints:
    return cells[:, 0].astype(int)
