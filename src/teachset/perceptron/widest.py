"""Infinite ``C``: the zero-loss model that is zero on the boundary rows and widest on the rest.

Boundary rows are those on which no zero-loss model is strictly right: a point with both labels,
or rows whose signed features cancel. They are found and projected out, one relation at a time.
"""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from teachset._util.arrays import Bools, Floats, Ints
from teachset.errors import TeachingError
from teachset.kernels import Gaussian, Kernel, Polynomial
from teachset.limits import MAX_FEATURES
from teachset.perceptron.cones import hull_weights
from teachset.perceptron.spaces import FeatureSpace, GramSpace, Solution

_BATCH = 500


def widest_margin(
    kernel: Kernel, X: Floats, signs: Floats, lengths: Floats
) -> tuple[Solution, Bools]:
    """Return the model, and the rows that determine it. ``lengths`` is ``sqrt(k(x, x))``."""
    space: FeatureSpace | GramSpace = GramSpace(kernel, X, signs, lengths)
    batch = _BATCH
    if isinstance(kernel, Polynomial) and kernel.has_features(X.shape[1]):
        space = FeatureSpace(kernel, X, signs)
        batch = max(batch, min(kernel.n_features(X.shape[1]), MAX_FEATURES) + 1)

    paired, single = _distinct(X, signs)
    for start in range(0, paired.shape[1], MAX_FEATURES):
        space.add_boundary(paired[0, start : start + MAX_FEATURES])
        _check_room(len(space.basis) if isinstance(space, GramSpace) else 0)
    needed = np.zeros(len(X), dtype=bool)
    needed[paired] = True

    # Only a working set is ever held as a matrix. The other rows wait until a model fails on them.
    waiting = np.random.default_rng(0).permutation(single)
    working, waiting = waiting[:batch], waiting[batch:]
    rested = np.zeros(len(X), dtype=bool)
    while len(working) or len(waiting):
        _check_room(len(working))
        rows = space.coordinates(working)
        free = np.linalg.norm(rows, axis=1) > space.resolution
        working, rows = working[free], rows[free]
        if not len(working):
            working, waiting = waiting[:batch], waiting[batch:]
            continue

        weights = hull_weights(rows)
        if np.linalg.norm(weights @ rows) <= space.resolution:
            cancelling = weights > space.resolution
            space.add_boundary(working[cancelling], weights[cancelling])
            needed[working[cancelling]] = True
            working = working[~cancelling]
            continue

        # Unit rows judge what cancels. The margin is that of the rows as they are.
        shortest = lengths[working].min()
        heights = shortest / lengths[working]
        if heights.min() < 1:
            weights = hull_weights(rows, heights)
        active = weights > 0
        solution = space.solve(working[active], rows[active], heights[active])
        margins = signs[waiting] * solution.scores[waiting] / shortest
        worst = np.argsort(margins, kind="stable")[: min(batch, int((margins < 1 - 1e-7).sum()))]
        if not len(worst):
            if isinstance(kernel, Gaussian) and needed.sum() > paired.size:
                _warn_unresolved()
            needed[working[active]] = True
            return solution, needed
        # A row leaves the working set once at most, so that rounding cannot make the loop cycle.
        leaving = ~active & ~rested[working]
        rested[working[leaving]] = True
        working, waiting = (
            np.concatenate([working[~leaving], waiting[worst]]),
            np.concatenate([np.delete(waiting, worst), working[leaving]]),
        )
    raise TeachingError(
        "With C=inf, the only models with zero loss are zero on every row: this kernel cannot "
        "separate the classes. Set a finite C, such as C=1.0."
    )


def _distinct(X: Floats, signs: Floats) -> tuple[Ints, Ints]:
    """Find the points with both labels, as shape (2, n_pairs), and one row of each of the rest."""
    _, point = np.unique(X + 0.0, axis=0, return_inverse=True)
    rows = np.full((2, point.max() + 1), -1)
    rows[(signs < 0).astype(int), point.ravel()] = np.arange(len(X))
    both = (rows >= 0).all(axis=0)
    return rows[:, both], rows[:, ~both].max(axis=0)


def _check_room(n_rows: int) -> None:
    if n_rows > 2 * MAX_FEATURES + 2:
        raise TeachingError(
            f"With C=inf the model rests on more than {2 * MAX_FEATURES:,} rows, which is the "
            "limit. Set a finite C, such as C=1000.0."
        )


def _warn_unresolved() -> None:
    # In exact arithmetic the Gaussian kernel separates any distinct points.
    warnings.warn(
        "With C=inf, rows of different classes are too close for this gamma to separate in double "
        "precision, so the model is zero around them. Set a finite C, such as C=1.0.",
        ConvergenceWarning,
        stacklevel=5,
    )
