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
        first, codes, counts = np.unique(
            frames.copies(np.asarray(values, dtype=object)), return_inverse=True, return_counts=True
        )
        order = np.argsort(-counts, kind="stable")
        self.positions, self.levels = np.array([position]), frames.take(values, first[order])
        self.cells = np.argsort(order)[codes, None].astype(float)
        points = seen(position, frames.take(self.levels, slice(_MOST_LEVELS)))
        # A column that the steps drop, such as a name, may have a level for every row.
        dropped = points is not None and len(first) > _MOST_LEVELS and (points == points[0]).all()
        self.width = 1 if dropped else len(first)

    @classmethod
    def claim(cls, X: frames.Rows, positions: Sequence[int], seen: Reader) -> list[Self]:
        return [cls(X, position, seen) for position in positions]

    def decode(self, cells: Floats) -> list[frames.Rows]:
        return [frames.take(self.levels, _codes(cells))]

    def mix(self, parents: Ints, mixture: Floats) -> Floats:
        luck = hash_uniform(mixture, 1000 + int(self.positions[0]), 1)[:, 0]
        choice = np.searchsorted(_PARENTS, luck)
        return self.cells[parents[np.arange(len(parents)), choice]]

    def relax(self, cells: Floats) -> Floats:
        return (cells.clip(0, self.width - 1) == np.arange(self.width)).astype(float)

    def project(self, coordinates: Floats) -> Floats:
        return coordinates.argmax(axis=1)[:, None].astype(float)

    def probes(self) -> tuple[Floats, Floats]:
        return np.zeros(1), np.arange(self.width, dtype=float)[:, None]

    def slopes(self, changes: Floats) -> Floats:
        return changes

    def contribution(self, cells: Floats, slopes: Floats) -> Floats:
        return slopes[_codes(cells).clip(0, self.width - 1)]

    def movable(self) -> Ints:
        return np.arange(min(self.width, _MOST_LEVELS))


def _codes(cells: Floats) -> Ints:
    return cells[:, 0].astype(int)
