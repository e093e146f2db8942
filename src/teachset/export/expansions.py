"""Kernel expansions as operations, in the smallest tables that hold them."""

from collections.abc import Sequence
from functools import reduce
from operator import mul

import joblib
import numpy as np

from teachset.arrays import Floats, Ints
from teachset.errors import UnsupportedModel
from teachset.export.composites import PairSums, count_classes
from teachset.export.functions import exp, sqrt
from teachset.export.program import Compare, Value, apply, each, join, table
from teachset.kernels import Gaussian, Kernel, Laplacian, Matern, Polynomial, Stretched
from teachset.models.expansions import Expansion


def scores_of(expansions: Sequence[Expansion], x: Value) -> Value:
    """Every expansion's scores, side by side. Those with one kernel share their points."""
    if len(expansions) == 1:
        return _scores(expansions[0], x)
    if len({joblib.hash(one.kernel) for one in expansions}) > 1:
        return join([_scores(one, x) for one in expansions])
    stacked = np.vstack([one.points for one in expansions])
    points, places = np.unique(stacked, axis=0, return_inverse=True)
    ends = np.cumsum([len(one.points) for one in expansions])
    weights = [np.zeros((len(points), len(one.intercepts))) for one in expansions]
    for total, one, own in zip(weights, expansions, np.split(places.ravel(), ends), strict=False):
        np.add.at(total, own, one.weights)
    intercepts = np.concatenate([one.intercepts for one in expansions])
    return _scores(Expansion(expansions[0].kernel, points, np.hstack(weights), intercepts), x)


def _scores(expansion: Expansion, x: Value) -> Value:
    kernel, used = expansion.kernel, expansion.weights.any(axis=1)
    points, weights = expansion.points[used].astype(float), expansion.weights[used].astype(float)
    if not len(points):
        return linear(x, weights.T @ points, expansion.intercepts)
    if isinstance(kernel, Polynomial) and kernel.degree == 1:
        intercepts = expansion.intercepts + kernel.coef0 * weights.sum(axis=0)
        return linear(x, kernel.gamma * weights.T @ points, intercepts)

    owners = _owners(weights)
    if owners is None:
        sums: Value = Compare("dot", _similar(kernel, x, points), table("weights", weights.T))
        note = "The weighted sum over the points"
    else:
        order, n_classes = np.argsort(owners, kind="stable"), count_classes(weights.shape[1])
        own = np.take_along_axis(weights, _pairs_of(n_classes)[owners], axis=1)
        starts = np.searchsorted(owners[order], range(n_classes + 1))
        sums = PairSums(_similar(kernel, x, points[order]), table("weights", own[order]), starts)
        note = "A score for each pair of classes, from the points of those two"
    return (sums + each("intercepts", expansion.intercepts)).named("score", note)


def linear(x: Value, coef: Floats, intercepts: Floats) -> Value:
    sums = Compare("dot", x, table("coefficients", coef))
    return (sums + each("intercepts", intercepts)).named("score", "The linear model")


def _pairs_of(n_classes: int) -> Ints:
    """For each class, the pairs that it is in."""
    a, b = np.triu_indices(n_classes, 1)
    return np.array([np.flatnonzero((a == c) | (b == c)) for c in range(n_classes)])


def _owners(weights: Floats) -> Ints | None:
    """If the scores are of pairs, and each point weighs only in one class's: those classes."""
    n_classes = count_classes(weights.shape[1])
    if n_classes < 3 or n_classes * (n_classes - 1) != 2 * weights.shape[1]:
        return None
    present = weights != 0
    covers = present[:, _pairs_of(n_classes)].sum(axis=2) == present.sum(axis=1, keepdims=True)
    return covers.argmax(axis=1) if covers.any(axis=1).all() else None


def _similar(kernel: Kernel, x: Value, points: Floats) -> Value:
    """``k(x, point)`` for each point."""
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
        case Matern(nu=0.5 | 1.5 | 2.5):
            r = sqrt(2 * kernel.nu * Compare("l2", x, rows)).named("distance")
            values = exp(-r)
            if kernel.nu > 0.5:
                values *= 1 + r if kernel.nu == 1.5 else 1 + r + r * r / 3
        case _:
            raise UnsupportedModel(f"The kernel {kernel} cannot be exported.")
    return values.named("kernel", f"The {type(kernel).__name__} kernel at each point")
