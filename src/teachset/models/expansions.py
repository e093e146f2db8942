"""A fitted model as plain numbers, and its scores in memory that grows with the points alone."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from teachset._util.arrays import Floats, Ints, blocks, dense
from teachset.kernels import DotKernel, Kernel, Polynomial

LINEAR = Polynomial(degree=1, gamma=1.0, coef0=0.0)


@dataclass(frozen=True)
class Expansion:
    """``k(x, points) @ weights + intercepts``: one column of scores for each of ``weights``."""

    kernel: Kernel
    points: Floats
    weights: Floats
    intercepts: Floats

    def __call__(self, X: Floats) -> Floats:
        return self.kernel.expand(X, self.points, self.weights) + self.intercepts

    def plain(self) -> "Expansion":
        """Return the same scores, with double ``weights`` of shape (n_points, n_scores)."""
        return self

    def of_scores(self, scores: Ints) -> "Expansion":
        """Return some of the scores, with only the points that they use."""
        weights = self._weights_of(scores)
        used = np.flatnonzero(weights.any(axis=1))
        return Expansion(self.kernel, self.points[used], weights[used], self.intercepts[scores])

    def _weights_of(self, scores: Ints | slice) -> Floats:
        return self.weights[:, scores]

    def parameters(self) -> Floats:
        """Return a linear kernel's coefficients, with the intercept last: one line a score."""
        own = self.plain()
        return np.column_stack([dense(own.points.T @ own.weights).T, own.intercepts])


@dataclass(frozen=True)
class Affine(Expansion):
    """A linear model: its coefficients are the points."""

    @classmethod
    def of(cls, coef: Floats, intercepts: Floats) -> "Affine":
        return cls(LINEAR, coef, np.eye(len(coef)), intercepts)

    def __call__(self, X: Floats) -> Floats:
        return X @ self.points.T + self.intercepts


@dataclass(frozen=True)
class OneVsOne(Expansion):
    """The scores of pairs of classes, from weights in LIBSVM's layout.

    Points are grouped by class. Pair ``(i, j)`` uses column ``j - 1`` of ``weights`` on class
    ``i``'s points, and column ``i`` on class ``j``'s.
    """

    counts: Ints
    precision: type[np.floating[Any]] = np.float64

    def __call__(self, X: Floats) -> Floats:
        if sparse.issparse(X) or sparse.issparse(self.points):
            return self.plain()(X)
        kernel, dtype, n_classes = self.kernel, self.precision, len(self.counts)
        assert isinstance(kernel, DotKernel)
        origin, coef = kernel.origin(self.points), np.array(self.weights.T, dtype, order="C")
        right = kernel.right(self.points - origin).astype(dtype)
        ends = np.cumsum(self.counts)
        scores = np.empty((len(self.intercepts), len(X)), dtype=dtype)
        for rows in blocks(len(X), 1, 2048):
            left = kernel.left(X[rows] - origin).T.astype(dtype)
            sums = np.zeros((n_classes, n_classes - 1, left.shape[1]), dtype=dtype)
            for label, (count, end) in enumerate(zip(self.counts, ends, strict=True)):
                # Few enough to stay in cache, unless wide points need more for a fast product.
                for part in blocks(count, 1, max(64, min(len(left), 512))):
                    own = slice(end - count + part.start, end - count + part.stop)
                    sums[label] += coef[:, own] @ kernel.link(right[own] @ left)
            scores[:, rows] = by_pair(sums)
        scores += self.intercepts[:, None]
        return scores.T

    def plain(self) -> Expansion:
        return Expansion(self.kernel, self.points, self._weights_of(slice(None)), self.intercepts)

    def _weights_of(self, scores: Ints | slice) -> Floats:
        first, second = (side[scores] for side in np.triu_indices(len(self.counts), 1))
        labels = np.repeat(np.arange(len(self.counts)), self.counts)[:, None]
        weights = (labels == first) * self.weights[:, second - 1]
        weights += (labels == second) * self.weights[:, first]
        return weights

    def quick(self, error: float = 0.01) -> "OneVsOne":
        """Use single precision, about twice as fast, if the scores then stay within ``error``."""
        if sparse.issparse(self.points):
            return self
        rough = replace(self, precision=np.float32)
        probes = self.points[:: max(1, len(self.points) // 32)]
        exact = self(probes)
        with np.errstate(all="ignore"):
            gap = np.abs(rough(probes) - exact).max()
        return rough if gap < error * np.median(np.abs(exact)) else self


def by_pair(sums: Floats) -> Floats:
    """Make each pair's score from what each class's points add against each other class."""
    first, second = np.triu_indices(len(sums), 1)
    return sums[first, second - 1] + sums[second, first]
