"""Kernel expansions as operations, in the smallest tables that hold them."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import mul

import joblib
import numpy as np
from scipy.linalg import block_diag

from teachset._util.arrays import Floats, dense
from teachset.errors import UnsupportedModel
from teachset.export.composites import PairDots, PairSums
from teachset.export.functions import exp, sqrt
from teachset.export.program import Compare, Value, apply, each, join, table, to_points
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


def by_pairs(expansion: Expansion, x: Value) -> tuple[Value, Callable[[Value], Value]] | None:
    """Split an SVC of over two classes into what its pairs share, and their scores from that."""
    if not isinstance(expansion, OneVsOne) or len(expansion.counts) <= 2:
        return None
    if _is_linear(expansion.kernel):
        coef, intercepts = _folded(expansion)
        if len(coef) <= x.width:  # The scores take less room than the row.
            return None
        sums: Callable[[Value], Value]
        shared, sums = x, partial(PairDots, weights=table("coefficients", coef))
    else:
        shared = _similar(expansion.kernel, x, dense(expansion.points))
        weights, intercepts = table("weights", expansion.weights), expansion.intercepts
        sums = partial(PairSums, weights=weights, starts=np.cumsum([0, *expansion.counts]))
    return shared, lambda given: (sums(given) + each("intercepts", intercepts)).named("score")


def _scores(expansion: Expansion, x: Value) -> Value:
    if _is_linear(expansion.kernel):
        return linear(x, *_folded(expansion))
    weights, intercepts = expansion.plain().weights, expansion.intercepts
    used = weights.any(axis=1)
    if not used.any():
        return linear(x, np.zeros((len(intercepts), x.width)), intercepts)
    values = _similar(expansion.kernel, x, dense(expansion.points)[used])
    sums = Compare("dot", values, table("weights", weights[used].T))
    return (sums + each("intercepts", intercepts)).named(
        "score", "The weighted sum over the points"
    )


def _is_linear(kernel: Kernel) -> bool:
    return isinstance(kernel, Polynomial) and kernel.degree == 1


def _folded(expansion: Expansion) -> tuple[Floats, Floats]:
    """Return the coefficients and the intercepts of an expansion in a linear kernel."""
    kernel, weights = expansion.kernel, expansion.plain().weights.astype(float)
    assert isinstance(kernel, Polynomial)
    coef = kernel.gamma * dense(expansion.points.T @ weights).T
    return coef, expansion.intercepts + kernel.coef0 * weights.sum(axis=0)


def linear(x: Value, coef: Floats, intercepts: Floats) -> Value:
    sums = Compare("dot", x, table("coefficients", coef))
    return (sums + each("intercepts", intercepts)).named("score", "The linear model")


def _similar(kernel: Kernel, x: Value, points: Floats) -> Value:
    """Return ``k(x, point)`` for each point."""
    match kernel:
        case Stretched():
            x = (x * each("stretch", kernel.factors)).named("stretched", "The length scales")
            return _similar(kernel.inner, x, points * kernel.factors)
        case Gaussian():
            values = exp(-kernel.gamma * to_points("l2", x, points))
        case Laplacian():
            values = exp(-kernel.gamma * to_points("l1", x, points))
        case Polynomial():
            base = (kernel.gamma * to_points("dot", x, points) + kernel.coef0).named("base")
            low = kernel.degree <= 4
            values = (
                reduce(mul, [base] * kernel.degree) if low else apply("power", base, kernel.degree)
            )
        case Matern():
            r = sqrt(2 * kernel.nu * to_points("l2", x, points)).named("distance")
            values = exp(-r)
            if kernel.nu > 0.5:
                values *= 1 + r if kernel.nu == 1.5 else 1 + r + r * r / 3
        case _:
            raise UnsupportedModel(f"The kernel {kernel} cannot be exported.")
    return values.named("kernel", f"The {type(kernel).__name__} kernel at each point")
