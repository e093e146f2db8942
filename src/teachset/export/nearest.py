"""A classifier that answers with the class of the nearest row or centroid."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestCentroid

from teachset._util.arrays import Floats, Ints, dense
from teachset.errors import UnsupportedModel
from teachset.export.answers import Answers
from teachset.export.program import Pick, Reduce, Value, each, join, table, to_points
from teachset.models.opaque import Distance, distance_of, stored_rows, ties_follow_no_rule
from teachset.wording import IMITATE


@dataclass(frozen=True)
class Nearest:
    """A class's score is its offset, less the distance to its nearest point."""

    distance: Distance
    points: Floats
    labels: Ints
    stretch: Floats
    """A factor on each column of a row. The points have it already."""
    offsets: Floats
    ties_differ: bool = False
    """Whether scikit-learn may often take another of equally near points than the first."""

    @classmethod
    def of(cls, model: Any) -> Self:
        name, n_classes = type(model).__name__, len(model.classes_)
        if (distance := distance_of(model)) is None or getattr(model, "n_neighbors", 1) != 1:
            raise UnsupportedModel(
                f"A {name} can be exported only with one neighbour, and the plain Euclidean or "
                f"Manhattan distance. This one is {' '.join(repr(model).split())}.",
                IMITATE,
            )
        stretch, offsets = np.ones(model.n_features_in_), np.zeros(n_classes)
        if not isinstance(model, NearestCentroid):
            points, labels = stored_rows(model)
            return cls(
                distance, dense(points), labels, stretch, offsets, ties_follow_no_rule(model)
            )
        # scikit-learn scales the columns only if the priors differ.
        if not np.isclose(model.class_prior_, 1 / n_classes).all():
            stretch /= np.where(model.within_class_std_dev_ != 0, model.within_class_std_dev_, 1)
            offsets = 2 * np.log(model.class_prior_)
        return cls(distance, model.centroids_ * stretch, np.arange(n_classes), stretch, offsets)

    @property
    def squared(self) -> bool:
        """Tell whether distances are squared. Beside priors, scikit-learn squares any kind."""
        return self.distance == "l2" or bool(self.offsets.any())

    def raw(self, x: Value) -> Value:
        """Return each point's offset, less the row's distance to it."""
        if (self.stretch != 1).any():
            x = (x * each("stretch", self.stretch)).named("scaled", "Over the classes' spread")
        distances = to_points(self.distance, x, self.points, has_ties=True)
        found = distances.named("distance", "The distance to each point")
        found = found * found if self.squared and self.distance == "l1" else found
        return -found + each("offsets", self.offsets[self.labels])

    def answers(self, raw: Value) -> Answers:
        first = Reduce("argmax", raw)
        if np.array_equal(self.labels, classes := np.arange(len(self.offsets))):
            return Answers(raw, first)
        scores = join([Reduce("max", raw.take(np.flatnonzero(self.labels == k))) for k in classes])
        return Answers(scores, Pick(table("labels", self.labels), first.named("nearest")))

    def expected(self, points: Floats) -> Floats:
        """Work the scores out in Python, where the learner has no method that gives them."""
        metric = "euclidean" if self.distance == "l2" else "cityblock"
        distances = cdist(points * self.stretch, self.points, metric) ** (1 + self.squared)
        least = [distances[:, self.labels == k].min(axis=1) for k in range(len(self.offsets))]
        return self.offsets - np.column_stack(least)
