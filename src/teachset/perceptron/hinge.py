"""Finite ``C``: minimise ``|w|^2 / 2 + C sum max(1 - y f(x), 0)``, with no intercept.

The dual is a quadratic over the box ``[0, C]^n``. It is solved exactly on one block of rows at a
time, so memory grows with ``n`` and not with its square.
"""

import warnings

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from sklearn.exceptions import ConvergenceWarning

from teachset._util.arrays import Floats, Ints, blocks
from teachset.kernels import Kernel

_TOLERANCE = 1e-6
"""On the optimality conditions, in units of the margin."""
_EPS, _TINY = np.finfo(float).eps, np.finfo(float).tiny
_SMALLEST_BLOCK, _LARGEST_BLOCK = 256, 768
_NEWTON_STEPS = 100
_PATIENCE = 3
"""Blocks that may fail to lower the objective, through rounding, before the solver gives up."""


def hinge_weights(kernel: Kernel, X: Floats, signs: Floats, lengths: Floats, C: float) -> Floats:
    """Solve for each row's weight on ``k(x_i, .)``. ``lengths`` is ``sqrt(k(x, x))``."""
    alpha, gradient, stalled = np.zeros(len(X)), np.full(len(X), -1.0), 0
    for _ in range(500 + len(X) // 10):
        violation = np.maximum(-gradient * (alpha < C), gradient * (alpha > 0))
        # The margins are sums of large terms that cancel, and cannot be known better than this.
        rounding = 8 * _EPS * (alpha @ lengths) * lengths
        if (violation <= _TOLERANCE + rounding).all():
            return signs * alpha
        free = np.flatnonzero((alpha > 0) & (alpha < C))
        rows = _block(kernel, X, lengths, violation - rounding, gradient, free)
        Q = kernel.gram(X[rows], X[rows]) * np.outer(signs[rows], signs[rows])
        solved = _box_quadratic(Q, gradient[rows] - Q @ alpha[rows], C)
        step = solved - alpha[rows]
        stalled = stalled + 1 if step @ (gradient[rows] + Q @ step / 2) >= 0 else stalled
        if stalled > _PATIENCE or not step.any():
            break
        alpha[rows] = solved
        moved = step != 0
        gradient += signs * kernel.expand(X, X[rows[moved]], (signs[rows] * step)[moved])
    warnings.warn(
        f"KernelPerceptron stopped with a margin off by {violation.max():.2g}. "
        "Scale the features, or lower C.",
        ConvergenceWarning,
        stacklevel=4,
    )
    return signs * alpha


def _block(
    kernel: Kernel, X: Floats, lengths: Floats, violation: Floats, gradient: Floats, free: Ints
) -> Ints:
    """Pick the worst rows, and those nearest the margin, which must move to make room for them."""
    size = int(np.clip(3 * len(free), _SMALLEST_BLOCK, _LARGEST_BLOCK))
    crowded = len(free) > 3 * size // 4
    # Ties are broken in a scattered order, so that a table sorted by class mixes from the start.
    scatter = np.arange(len(X)) * 0.6180339887498949 % 1
    worst = np.lexsort((scatter, -violation))[: size // (4 if len(free) > size // 2 else 2)]
    worst = worst[violation[worst] > 0]
    distance = np.abs(gradient)
    if crowded:
        # The rows on the margin do not all fit, so take those most like the worst ones.
        for part in blocks(len(free), len(worst)):
            rows = free[part]
            scale = np.outer(lengths[rows], lengths[worst]) + _TINY
            distance[rows] = -(np.abs(kernel.gram(X[rows], X[worst])) / scale).max(axis=1)
    distance[worst] = -2
    return np.lexsort((scatter, distance))[:size]


def _box_quadratic(Q: Floats, linear: Floats, C: float) -> Floats:
    """Minimise ``a'Qa / 2 + linear'a`` over ``[0, C]^n``, by Mehrotra's interior-point method."""
    n = len(Q)
    # What a unit of each variable is worth, to compare its distance from a bound with a gradient.
    worth = np.maximum(np.diag(Q), 1 / C)
    side = np.array([[1.0], [-1.0]])
    gaps = np.full((2, n), C / 2)
    start = Q @ gaps[0] + linear
    prices = np.maximum(side * start, 0) + max(1.0, np.abs(start).mean())
    for _ in range(_NEWTON_STEPS):
        if np.minimum(gaps * worth, prices).max() < _TOLERANCE / n:
            break
        gradient = Q @ gaps[0] + linear
        newton = Q.copy()
        newton.flat[:: n + 1] += (prices / gaps).sum(axis=0) + n * _EPS * np.diag(Q)
        factor = cho_factor(newton.T, lower=True, overwrite_a=True, check_finite=False)
        goal, mean = np.zeros((2, n)), (gaps * prices).mean()
        for _predict_then_correct in range(2):
            right = (side * goal / gaps).sum(axis=0) - gradient
            d_gaps = side * cho_solve(factor, right, check_finite=False)
            d_prices = (goal - prices * d_gaps) / gaps - prices
            step = 0.995 / max(0.995, (-d_gaps / gaps).max(), (-d_prices / prices).max())
            reached = ((gaps + step * d_gaps) * (prices + step * d_prices)).mean()
            goal = mean * (reached / mean) ** 3 - d_gaps * d_prices
        gaps, prices = gaps + step * d_gaps, prices + step * d_prices
    at_zero, at_limit = gaps * worth < prices
    return np.where(at_zero, 0.0, np.where(at_limit, C, np.minimum(gaps[0], C)))
