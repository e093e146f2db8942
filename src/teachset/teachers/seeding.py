"""Where rows start."""

import numpy as np
from sklearn.cluster import kmeans_plusplus

from teachset._util.arrays import Floats, Ints
from teachset.teachers.budget import BUDGET


def centres(points: Floats, values: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Average ``values`` over at most ``count`` k-means clusters of a sample of the points.

    scikit-learn's KMeans sums in an order that depends on its threads, so one seed would not give
    one result.
    """
    some = rng.permutation(len(points))[: max(BUDGET.clustered_points, 4 * count)]
    points = points[some] - points[some].mean(axis=0)
    seed = int(rng.integers(2**31))
    found = kmeans_plusplus(points, min(count, len(points)), random_state=seed)[0]
    for _ in range(6):
        nearest = (points @ found.T - 0.5 * (found**2).sum(axis=1)).argmax(axis=1)
        members = (nearest == np.unique(nearest)[:, None]).astype(float)
        found = members @ points / members.sum(axis=1, keepdims=True)
    return members @ values[some] / members.sum(axis=1, keepdims=True)


def share_out(total: int, need: Floats, start: Ints) -> Ints:
    """Add to ``start`` until it sums to ``total``, keeping the counts in proportion to ``need``."""
    counts = start.copy()
    for _ in range(total - counts.sum()):
        counts[np.argmax(need / (counts + 0.5))] += 1
    return counts
