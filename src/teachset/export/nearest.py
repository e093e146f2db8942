"""A classifier that answers with the class of the nearest row or centroid."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestCentroid

from teachset._util.arrays import Floats, Ints, dense
from teachset.errors import UnsupportedModel
from teachset.export.program import Compare, Reduce, Value, each, join, table
from teachset.models.opaque import Distance, distance_of, stored_rows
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
            order = np.argsort(labels, kind="stable")
            return cls(distance, dense(points[order]), labels[order], stretch, offsets)
        # scikit-learn scales the columns only if the priors differ.
        if not np.isclose(model.class_prior_, 1 / n_classes).all():
            stretch /= np.where(model.within_class_std_dev_ != 0, model.within_class_std_dev_, 1)
            offsets = 2 * np.log(model.class_prior_)
        return cls(distance, model.centroids_ * stretch, np.arange(n_classes), stretch, offsets)

    def scores(self, x: Value) -> Value:
        if (self.stretch != 1).any():
            x = (x * each("stretch", self.stretch)).named(
                "scaled", "In units of the classes' spread"
            )
        distances = Compare(self.distance, x, table("points", self.points))
        best = -distances.named("distance", "The distance to each point")
        if not np.array_equal(self.labels, classes := np.arange(len(self.offsets))):
            best = join(
                [Reduce("max", best.take(np.flatnonzero(self.labels == k))) for k in classes]
            )
        return (best + each("offsets", self.offsets)).named("score", "Each class's nearest point")

    def expected(self, points: Floats) -> Floats:
        """Work the scores out in Python, where the learner has no method that gives them."""
        metric = "sqeuclidean" if self.distance == "l2" else "cityblock"
        distances = cdist(points * self.stretch, self.points, metric)
        least = [distances[:, self.labels == k].min(axis=1) for k in range(len(self.offsets))]
        return self.offsets - np.column_stack(least)
