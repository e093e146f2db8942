"""A classifier's candidate rows and reference points, and the loss of any scores there."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from teachset._util.arrays import Floats, Ints
from teachset.teachers.select.budget import BUDGET
from teachset.teachers.select.kernel import ScaledKernel
from teachset.teachers.select.selector import Selector


class SelectionProblem:
    """Scores have shape (n_scores, n_points)."""

    def __init__(self, selector: Selector, count: int, *, free: bool) -> None:
        """Take the first ``count`` candidates. ``free`` dual coefficients are fitted directly."""
        job, reference, positions = selector.job, selector.reference, selector.positions[:count]
        self.objective = objective = job.objective
        self.rows, self.labels = job.points[positions], selector.labels[:count]
        self.classes, self.scheme = reference.classes, job.core.scheme(selector.least)
        self.class_loss = job.core.class_loss(self.classes)
        self.n_scores = len(self.class_loss.limits)

        width = objective.width(reference.target, reference.margin, 0.5)
        most = max(min(BUDGET.sample_points, 1000 + 3 * count), 2 * count)
        n_points = int(np.clip(10**7 // self.n_scores, 500, most))
        chosen, weight = reference.draw(reference.closeness(3 * width), n_points, job.rng(5))
        if not (free or job.space.makes_rows) and reference.n_real > 2 * count:
            # A document is far more like itself than any other, and would be chosen for that alone.
            others = ~np.isin(chosen, positions)
            chosen, weight = chosen[others], weight[others]
        self.chosen, self.weight = chosen, weight
        self.points, self.target = reference[chosen].points, reference.target[chosen]

        surrogate = objective.surrogate(self.target, weight, width)
        self.expected = np.ascontiguousarray(surrogate.target.T)
        self.floor = objective.least_loss(surrogate)
        self.width = width if objective.free_scale else 1.0
        self._to_terms = self._terms(surrogate.groups)
        self._to_scores, self._squared = self._to_terms.T, self._to_terms.power(2).T
        # A student's boundary is not quite the target's, so the curvature is spread wider.
        wider = objective.surrogate(self.target, weight, 2 * width)
        self.hessian = self._by_score(self._squared, objective.hessian_diagonal(wider).T)
        """The diagonal of the loss's Hessian in the scores, near its minimum."""
        self.kernel = ScaledKernel(job.core, self.rows)
        self.features = self.kernel.to(self.points)

    def _terms(self, groups: Ints) -> sparse.csr_array:
        """Return the matrix from all the scores to all the loss's terms."""
        n, parts = len(groups), []
        for group in np.unique(groups):
            own, terms = np.flatnonzero(groups == group), self.objective.terms(self.scheme, group)
            diagonal = sparse.coo_array((np.ones(len(own), np.float32), (own, own)), (n, n))
            parts.append(sparse.kron(terms.astype(np.float32), diagonal, "coo"))
        data, row, col = (
            np.concatenate([getattr(p, name) for p in parts]) for name in ("data", "row", "col")
        )
        return sparse.csr_array((data, (row, col)), parts[0].shape)

    def _by_score(self, matrix: sparse.csc_array, terms: Floats) -> Floats:
        return (matrix @ terms.astype(np.float32, copy=False).ravel()).reshape(self.n_scores, -1)

    def terms(self, scores: Floats) -> Floats:
        return (self._to_terms @ scores.ravel()).reshape(self.expected.shape)

    def ideal(self) -> Floats:
        """Return, for two classes, the scores that have no loss."""
        return self._by_score(self._to_scores, self.objective.terms_of(self.target).T / self.width)

    def loss(self, scores: Floats, weight: Floats) -> tuple[float, Floats]:
        """Return the loss, and its gradient in the scores."""
        loss, slopes = self.objective.loss(self.terms(scores), self.expected, weight)
        return loss, self._by_score(self._to_scores, slopes)

    def curvature(self, scores: Floats, weight: Floats) -> Floats:
        reached = replace(self.target, rivals=self.terms(scores).T)
        diagonal = self.objective.hessian_diagonal(self.objective.surrogate(reached, weight, 1.0))
        return self._by_score(self._squared, diagonal.T)


def n_made_points(n_rows: int) -> int:
    return min(BUDGET.made_points, 1000 + 5 * n_rows)
