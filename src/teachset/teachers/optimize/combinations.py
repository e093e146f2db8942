"""Pairs of cells that the data never show together, such as a capital gain and a capital loss."""

from dataclasses import dataclass

import numpy as np

from teachset._util.arrays import Bools, Floats
from teachset.teachers.optimize.budget import BUDGET


@dataclass(frozen=True)
class Conflicts:
    """Each coordinate is *present* to a degree between 0 and 1.

    A level is present by its share. A number is if it has left its least value, on which many rows
    sit, as they do on zero. Any other number conflicts with nothing.
    """

    pairs: Floats
    """One where two coordinates conflict, and else zero."""
    floors: Floats
    """Each number's least value."""
    halfway: Floats
    """How far above that it is half present."""

    @classmethod
    def of(cls, real: Floats, n_numbers: int, groups: list[slice]) -> "Conflicts":
        """Find them among real rows, in coordinates whose first columns are numbers."""
        numbers = real[:, :n_numbers]
        floors = numbers.min(axis=0)
        above = numbers > floors
        above &= above.mean(axis=0) < 1 - BUDGET.floor_share
        present = np.hstack([above, real[:, n_numbers:] > 0.75]).astype(np.float32)
        seen, counts = present.T @ present, present.sum(axis=0)
        expected = np.outer(counts, counts) / len(real)
        pairs = (expected >= BUDGET.least_expected) & (seen <= BUDGET.stray_share * expected)
        for group in groups:
            pairs[group, group] = False
        return cls(pairs.astype(float), floors, BUDGET.halfway * numbers.std(axis=0) + 1e-300)

    def presence(self, shares: Floats) -> Floats:
        above = np.maximum(shares[:, : len(self.floors)] - self.floors, 0)
        return np.hstack([above / (above + self.halfway), shares[:, len(self.floors) :]])

    def against(self, shares: Floats) -> Floats:
        """Return how much that conflicts with each coordinate is present in its row."""
        return self.presence(shares) @ self.pairs

    def count(self, shares: Floats) -> tuple[float, Floats]:
        """Return a smooth count of the rows' conflicts, and its gradient."""
        presence, numbers = self.presence(shares), slice(len(self.floors))
        gradient = presence @ self.pairs
        count = float(np.vdot(presence, gradient)) / 2
        gradient[:, numbers] *= (1 - presence[:, numbers]) ** 2 / self.halfway
        gradient[:, numbers] *= shares[:, numbers] >= self.floors
        return count, gradient

    def slight(self, shares: Floats) -> Bools:
        """Mark the numbers that are in conflict, and so near their floor that they may go there."""
        numbers = slice(len(self.floors))
        return ((self.presence(shares) < 0.5) & (self.against(shares) > 1e-6))[:, numbers]
