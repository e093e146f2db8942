"""Rivals that are no training set: a network and a booster with as many numbers as the student.

Each is ``fit(model, X, size, seed) -> classifier``, where the student has ``size`` rows.
"""

import warnings
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import NearestNeighbors
from sklearn.neural_network import MLPClassifier

from peers.classes import Array

N_POINTS = 40_000
LEAVES = 16


def n_numbers(size: int, n_features: int, n_classes: int) -> int:
    """Count an SVC's support vectors, dual coefficients and intercepts."""
    return size * (n_features + n_classes - 1) + n_classes * (n_classes - 1) // 2


def labelled(model: Any, X: Array, seed: int) -> tuple[Array, Array]:
    """Return the rows and points near them, with the target's labels."""
    rng = np.random.default_rng(seed)
    near = NearestNeighbors(n_neighbors=10).fit(X).kneighbors(return_distance=False)
    own = rng.integers(len(X), size=N_POINTS)
    # A column of two values is a category's, and has none between them.
    moves = np.array([len(np.unique(column)) > 2 for column in X.T])
    points = X[own]
    for others in near[own, rng.integers(10, size=(3, N_POINTS))]:
        points += rng.normal(0, 0.5, (N_POINTS, 1)) * (X[others] - X[own]) * moves
    points = np.vstack([X, points])
    return points, model.predict(points)


def _budget(model: Any, X: Array, size: int) -> tuple[int, int]:
    """Return the numbers to spend, and the scores that a rival must give."""
    n_classes = len(model.classes_)
    return n_numbers(size, X.shape[1], n_classes), n_classes if n_classes > 2 else 1


def network(model: Any, X: Array, size: int, seed: int) -> Any:
    numbers, scores = _budget(model, X, size)
    width = round((numbers - scores) / (X.shape[1] + 1 + scores))
    data = labelled(model, X, seed)
    # At the default rate, a narrow network is still learning when its epochs run out.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = [
            MLPClassifier([width], learning_rate_init=rate, random_state=seed).fit(*data)
            for rate in (0.001, 0.01)
        ]
    return max(fitted, key=lambda one: one.score(*data))


def trees(model: Any, X: Array, size: int, seed: int) -> Any:
    numbers, scores = _budget(model, X, size)
    # A split holds a column and a threshold, and a leaf its value.
    rounds = max(1, round(numbers / (scores * (3 * LEAVES - 2))))
    # The default rate is meant for a hundred rounds, and would handicap a few.
    booster = HistGradientBoostingClassifier(
        learning_rate=np.clip(10 / rounds, 0.1, 0.5),
        max_iter=rounds,
        max_leaf_nodes=LEAVES,
        l2_regularization=1.0,
        early_stopping=False,
        random_state=seed,
    )
    return booster.fit(*labelled(model, X, seed))


SMALL_MODELS = {"network": network, "trees": trees}
