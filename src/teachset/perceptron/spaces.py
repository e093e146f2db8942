"""Signed unit rows with the boundary's span taken out: from features, or from the Gram matrix."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular

from teachset._util.arrays import Floats, Ints, unit_rows
from teachset.kernels import Kernel, Polynomial
from teachset.perceptron.cones import outside, shortest_solution, span


@dataclass(frozen=True)
class Solution:
    scores: Floats
    """``f`` at every row, at the solver's scale."""
    norm: float
    coef: Floats | None = None
    weights: Floats | None = None
    """For every row, the weight of ``k(x_i, .)``."""


class FeatureSpace:
    """Explicit features, which keep all sixteen digits."""

    resolution = 1e-9

    def __init__(self, kernel: Polynomial, X: Floats, signs: Floats) -> None:
        self.kernel, self.X, self.signs = kernel, X, signs
        self.basis: Floats = np.zeros((kernel.n_features(X.shape[1]), 0))

    def coordinates(self, rows: Ints) -> Floats:
        units = self.signs[rows, None] * unit_rows(self.kernel.features(self.X[rows]))
        return outside(units, self.basis)

    def add_boundary(self, rows: Ints, relation: Floats | None = None) -> None:
        coordinates = self.coordinates(rows)
        if relation is not None:
            # What the relation leaves over is no direction of the boundary.
            coordinates -= np.average(coordinates, axis=0, weights=relation)
        new = span(coordinates, self.resolution)
        self.basis = np.hstack([self.basis, unit_rows(outside(new.T, self.basis)).T])

    def solve(self, rows: Ints, coordinates: Floats, heights: Floats) -> Solution:
        coef = outside(shortest_solution(coordinates, heights), self.basis)
        return Solution(self.kernel.evaluate(self.X, coef), float(np.linalg.norm(coef)), coef=coef)


class GramSpace:
    """Inner products alone, which square the condition number and so keep half the digits."""

    resolution = 1e-6

    def __init__(self, kernel: Kernel, X: Floats, signs: Floats, lengths: Floats) -> None:
        self.kernel, self.X = kernel, X
        self.scales = signs / np.where(lengths > 0, lengths, 1.0)
        self.basis: Ints = np.zeros(0, dtype=int)
        self.factor: Floats = np.zeros((0, 0))

    def coordinates(self, rows: Ints) -> Floats:
        return pivoted_cholesky(self._remainder(rows), 1e-2 * self.resolution**2)[0]

    def add_boundary(self, rows: Ints, relation: Floats | None = None) -> None:
        # At this resolution, what a relation leaves over is below the tolerance already.
        factor, kept = pivoted_cholesky(self._remainder(rows), self.resolution**2)
        corner = np.zeros((len(self.basis), len(kept)))
        self.factor = np.block([[self.factor, corner], [self._inside(rows[kept]).T, factor[kept]]])
        self.basis = np.concatenate([self.basis, rows[kept]])

    def solve(self, rows: Ints, coordinates: Floats, heights: Floats) -> Solution:
        direction = shortest_solution(coordinates, heights)
        weights = np.zeros(len(self.X))
        weights[rows] = shortest_solution(coordinates.T, direction)
        inside = self._inside(rows) @ weights[rows]
        weights[self.basis] = -solve_triangular(self.factor, inside, lower=True, trans="T")
        weights *= self.scales
        used = np.flatnonzero(weights)
        scores = self.kernel.expand(self.X, self.X[used], weights[used])
        return Solution(scores, float(np.linalg.norm(direction)), weights=weights)

    def _gram(self, first: Ints, second: Ints) -> Floats:
        gram = self.kernel.gram(self.X[first], self.X[second]) if len(second) else 0.0
        return np.outer(self.scales[first], self.scales[second]) * gram

    def _inside(self, rows: Ints) -> Floats:
        return solve_triangular(self.factor, self._gram(self.basis, rows), lower=True)

    def _remainder(self, rows: Ints) -> Floats:
        inside = self._inside(rows)
        return self._gram(rows, rows) - inside.T @ inside


def pivoted_cholesky(gram: Floats, tolerance: float) -> tuple[Floats, Ints]:
    """Factor ``gram = L L'`` with as few columns as ``tolerance`` allows. Return the pivots too."""
    # LAPACK takes its first pivot whatever the tolerance.
    if not len(gram) or np.diag(gram).max() <= tolerance:
        return np.zeros((len(gram), 0)), np.zeros(0, dtype=int)
    packed, order, rank, _ = lapack.dpstrf(gram, tol=tolerance, lower=True)
    factor = np.empty((len(gram), rank))
    factor[order - 1] = np.tril(packed[:, :rank])
    return factor, order[:rank] - 1
