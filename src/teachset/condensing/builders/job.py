"""What a builder of condensed sets is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from teachset._util.arrays import Floats, Ints
from teachset.data.frames import Rows
from teachset.models import Learner
from teachset.models.risk import Risk


@dataclass(frozen=True)
class Sample:
    """Weighted, labelled rows as the core sees them."""

    points: Floats
    classes: Ints
    """Positions in the learner's classes, or zeros for a regressor."""
    values: Floats
    """A regressor's labels, of shape (n_rows, n_outputs). A classifier has no columns here."""
    weights: Floats

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, which: Ints | slice) -> "Sample":
        return Sample(*(part[which] for part in vars(self).values()))

    @property
    def labels(self) -> Ints | Floats:
        return self.values if self.values.shape[1] else self.classes

    def totals(self, n_classes: int) -> Floats:
        return np.bincount(self.classes, self.weights, n_classes).astype(float)

    def with_totals(self, totals: Floats) -> "Sample":
        """Scale each class's weights to these sums."""
        own = self.totals(len(totals))
        return replace(self, weights=self.weights * totals[self.classes] / own[self.classes])


@dataclass(frozen=True)
class Job:
    learner: Learner
    """Fitted, to these rows or to rows like them."""
    risk: Risk
    X: Rows
    data: Sample
    seed: int
    progress: Callable[[str, int, int], None]

    @property
    def totals(self) -> Floats:
        return self.data.totals(self.risk.costs.shape[1])

    def rng(self, *purpose: int) -> np.random.Generator:
        """Return the same stream for the same purpose, whatever has been drawn before."""
        return np.random.default_rng([self.seed, *purpose])


@dataclass(frozen=True)
class Draft:
    """A condensed set that is not yet measured."""

    X: Rows
    sample: Sample
    indices: Ints | None = None
    """The rows' positions in the job's, if they are real ones."""
    notes: tuple[str, ...] = ()
