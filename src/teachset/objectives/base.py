"""What a teacher aims at. The report measures the result by other code."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from teachset._util.arrays import Bools, Floats, Ints
from teachset.data.space import Query
from teachset.models import Learner
from teachset.models.core import Pins
from teachset.models.schemes import Scheme
from teachset.models.target import Link, Target
from teachset.report import Keeps, Metric

OBJECTIVES: dict[Metric, type["Objective"]] = {}

# The 90th percentile of the normal distribution.
_Z = 1.282


@dataclass(frozen=True)
class Predictions:
    """What one model says at some points. Parts that an objective does not use have no columns."""

    labels: Ints
    rivals: Floats
    values: Floats

    def __getitem__(self, which: Ints | Bools | slice) -> "Predictions":
        return Predictions(self.labels[which], self.rivals[which], self.values[which])

    @staticmethod
    def of_outputs(outputs: Floats) -> "Predictions":
        """Wrap a regressor's outputs. It counts as having one class."""
        return Predictions(np.zeros(len(outputs), dtype=int), outputs[:, :0], outputs)

    @staticmethod
    def joined(parts: "list[Predictions]") -> "Predictions":
        return Predictions(
            *map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True))
        )


@dataclass(frozen=True)
class Surrogate:
    """A smooth stand-in for the metric, on some reference points.

    Each point belongs to a group, and a group's *terms* are linear in the student's scores.
    """

    groups: Ints
    target: Floats
    """For each point and term, in whatever form `Objective.loss` reads."""
    weight: Floats


@dataclass(frozen=True, eq=False)
class Objective(ABC):
    """``class Mine(Objective, metric="mine")`` registers a metric."""

    learner: Learner

    metric: ClassVar[Metric]
    keeps: ClassVar[Keeps]
    free_scale: ClassVar[bool] = True
    """Whether the student's scores may be any multiple of the target's."""
    counts_rows: ClassVar[bool] = False
    """Whether the metric is a share of rows, so that it has an exact binomial bound."""

    def __init_subclass__(cls, metric: Metric | None = None) -> None:
        if metric is not None:
            cls.metric, OBJECTIVES[metric] = metric, cls

    # The metric

    @abstractmethod
    def predict(self, model: Target, query: Query, own: Ints | None = None) -> Predictions:
        """Ask a model for what the metric needs. For a student, ``own`` is the target's labels."""

    @abstractmethod
    def errors(self, target: Predictions, student: Predictions) -> Floats:
        """Return each point's error."""

    def shares(self, target: Predictions, student: Predictions) -> Iterator[tuple[Floats, Floats]]:
        """Yield pairs of arrays. The metric is `finish` of the largest ratio of their means."""
        yield self.errors(target, student), np.ones(len(target.labels))

    def finish(self, ratio: float) -> float:
        return ratio

    def error(self, target: Predictions, student: Predictions, weight: Floats) -> float:
        pairs = self.shares(target, student)
        return self.finish(max(float(weight @ a / (weight @ b + 1e-300)) for a, b in pairs))

    def bound(
        self, target: Predictions, student: Predictions, weight: Floats, source: Ints, n_new: int
    ) -> float:
        """Return the error, plus 1.28 standard errors of what ``n_new`` fresh rows would show.

        Points with one ``source`` were made from one row, and count as one draw.
        """
        bounds, weight = [0.0], weight / weight.sum()
        for above, below in self.shares(target, student):
            if (total := weight @ below) > 0:
                ratio = weight @ above / total
                gaps = (above - ratio * below) / total
                variance = (
                    np.sum(np.bincount(source, weight * gaps) ** 2) + weight @ gaps**2 / n_new
                )
                bounds.append(float(ratio + _Z * math.sqrt(variance)))
        return self.finish(max(bounds))

    # The student

    def pins(self) -> Pins:
        """Return the settings that a classifier needs to reach this objective from few rows."""
        return {}

    def link(
        self, scheme: Scheme, scores: Floats, target: Predictions, weight: Floats
    ) -> Link | None:
        """Fit the link that must follow a student with these scores, if it needs one."""
        return None

    # The smooth loss, for classifiers

    def emphasis(self, shares: Floats) -> Floats:
        """Return how much more than others a row of each class counts, given their shares."""
        return np.maximum(0.25 / len(shares) / np.maximum(shares, 1e-12), 1.0)

    @abstractmethod
    def width(self, target: Predictions, margin: float, lateness: float) -> float:
        """Return how far from the boundary points still matter, in units of the target's rivals.

        ``margin`` is a typical rival, and ``lateness`` runs from 0 to 1 during a descent.
        """

    def class_residuals(self, scheme: Scheme, target: Predictions, student: Predictions) -> Floats:
        """Estimate how fast the error falls as each class's score rises: shape (n, n_classes)."""
        return target.values - student.values

    def focus(self, target: Predictions, student: Predictions, weight: Floats) -> Floats | float:
        """Return a factor on each point's weight in the next stage, given how the last ended."""
        return 1.0

    @abstractmethod
    def surrogate(self, target: Predictions, weight: Floats, width: float) -> Surrogate: ...

    @abstractmethod
    def terms(self, scheme: Scheme, group: int) -> sparse.csr_array:
        """Return the matrix that turns the student's scores into a group's terms."""

    @abstractmethod
    def terms_of(self, student: Predictions) -> Floats:
        """Return a real student's terms: shape (n, n_terms)."""

    @abstractmethod
    def loss(self, terms: Floats, target: Floats, weight: Floats) -> tuple[float, Floats]:
        """Return the loss, and its gradient in ``terms``, which have shape (n_terms, n)."""

    def least_loss(self, surrogate: Surrogate) -> float:
        return 0.0

    @abstractmethod
    def hessian_diagonal(self, surrogate: Surrogate) -> Floats:
        """Return the loss's second derivatives near its minimum: shape (n, n_terms)."""
