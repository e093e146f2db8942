"""Kernel expansions as operations, in the smallest tables that hold them."""

from collections.abc import Sequence
from functools import reduce
from operator import mul

import joblib
import numpy as np
from scipy.linalg import block_diag

from teachset._util.arrays import Floats, dense
from teachset.errors import UnsupportedModel
from teachset.export.composites import PairSums
from teachset.export.functions import exp, sqrt
from teachset.export.program import Compare, Value, apply, each, join, table
from teachset.kernels import Gaussian, Kernel, Laplacian, Matern, Polynomial, Stretched
from teachset.models.expansions import Expansion, OneVsOne


def scores_of(expansions: Sequence[Expansion], x: Value) -> Value:
    """Return every expansion's scores, side by side. Those with one kernel share their points."""
    if len(expansions) == 1 or len({joblib.hash(one.kernel) for one in expansions}) > 1:
        return join([_scores(one, x) for one in expansions])
    parts = [one.plain() for one in expansions]
    stacked = np.vstack([dense(one.points) for one in parts])
    points, places = np.unique(stacked, axis=0, return_inverse=True)
    weights = np.zeros((len(points), sum(len(one.intercepts) for one in parts)))
    np.add.at(weights, places.ravel(), block_diag(*(one.weights for one in parts)))
    intercepts = np.concatenate([one.intercepts for one in parts])
    return _scores(Expansion(parts[0].kernel, points, weights, intercepts), x)


def _scores(expansion: Expansion, x: Value) -> Value:
    kernel, points, intercepts = expansion.kernel, expansion.points, expansion.intercepts
    if isinstance(kernel, Polynomial) and kernel.degree == 1:
        weights = expansion.plain().weights.astype(float)
        coef = kernel.gamma * dense(points.T @ weights).T
        return linear(x, coef, intercepts + kernel.coef0 * weights.sum(axis=0))
    if isinstance(expansion, OneVsOne) and len(expansion.counts) > 2:
        starts = np.cumsum([0, *expansion.counts])
        values = _similar(kernel, x, dense(points))
        sums: Value = PairSums(values, table("weights", expansion.weights), starts)
        note = "A score for each pair of classes, from the points of those two"
    else:
        weights = expansion.plain().weights
        used = weights.any(axis=1)
        if not used.any():
            return linear(x, np.zeros((len(intercepts), x.width)), intercepts)
        values = _similar(kernel, x, dense(points)[used])
        sums = Compare("dot", values, table("weights", weights[used].T))
        note = "The weighted sum over the points"
    return (sums + each("intercepts", intercepts)).named("score", note)


def linear(x: Value, coef: Floats, intercepts: Floats) -> Value:
    sums = Compare("dot", x, table("coefficients", coef))
    return (sums + each("intercepts", intercepts)).named("score", "The linear model")


def _similar(kernel: Kernel, x: Value, points: Floats) -> Value:
    """Return ``k(x, point)`` for each point."""
    rows = table("points", points)
    match kernel:
        case Stretched():
            x = (x * each("stretch", kernel.factors)).named("stretched", "The length scales")
            return _similar(kernel.inner, x, points * kernel.factors)
        case Gaussian():
            values = exp(-kernel.gamma * Compare("l2", x, rows))
        case Laplacian():
            values = exp(-kernel.gamma * Compare("l1", x, rows))
        case Polynomial():
            base = (kernel.gamma * Compare("dot", x, rows) + kernel.coef0).named("base")
            low = kernel.degree <= 4
            values = (
                reduce(mul, [base] * kernel.degree) if low else apply("power", base, kernel.degree)
            )
        case Matern():
            r = sqrt(2 * kernel.nu * Compare("l2", x, rows)).named("distance")
            values = exp(-r)
            if kernel.nu > 0.5:
                values *= 1 + r if kernel.nu == 1.5 else 1 + r + r * r / 3
        case _:
            raise UnsupportedModel(f"The kernel {kernel} cannot be exported.")
    return values.named("kernel", f"The {type(kernel).__name__} kernel at each point")
