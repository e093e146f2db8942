"""A classifier's candidate rows and reference points, and the loss of any scores there."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from teachset._util.arrays import Floats, Ints
from teachset.teachers.base import Draft, Job, student_of
from teachset.teachers.builders import Attempt, Builder
from teachset.teachers.pool import Pool, make_pool
from teachset.teachers.select.budget import BUDGET
from teachset.teachers.select.candidates import ScaledKernel, candidates, n_candidates


class SelectionProblem:
    """Scores have shape (n_scores, n_points)."""

    def __init__(self, job: Job, pool: Pool, positions: Ints, labels: Ints, *, free: bool) -> None:
        """With ``free`` forces, a candidate stays a reference point, which steadies their fit."""
        self.objective = objective = job.objective
        self.rows, self.labels, self.classes = job.points[positions], labels, pool.classes
        self.class_loss = job.core.class_loss(pool.classes)
        self.scheme, self.n_scores = job.core.scheme(len(pool.classes)), len(self.class_loss.limits)

        width = objective.width(pool.target, pool.margin, 0.5)
        most = max(min(BUDGET.sample_points, 1000 + 3 * len(labels)), 2 * len(labels))
        count = np.clip(10**7 // self.n_scores, 500, most)
        self.chosen, self.weight = pool.draw(pool.closeness(3 * width), int(count), job.rng(5))
        if not (free or job.space.makes_rows) and pool.n_real > 2 * len(labels):
            # A document is far more like itself than any other, and would be chosen for that alone.
            others = ~np.isin(self.chosen, positions)
            self.chosen, self.weight = self.chosen[others], self.weight[others]
        self.points, self.target = (
            pool.cloud[self.chosen].points(),
            pool.target[self.chosen],
        )
        surrogate = objective.surrogate(self.target, self.weight, width)
        self.expected, self.floor = (
            np.ascontiguousarray(surrogate.target.T),
            objective.least_loss(surrogate),
        )
        self.width = width if objective.free_scale else 1.0
        self._to_terms = self._terms(surrogate.groups)
        self._to_scores, self._squared = self._to_terms.T, self._to_terms.power(2).T
        # A student's boundary is not quite the target's, so the curvature is spread wider.
        spread = objective.hessian_diagonal(
            objective.surrogate(self.target, self.weight, 2 * width)
        )
        self.bend = self._by_score(self._squared, spread.T)

        self.scaled_kernel = ScaledKernel(job.learner, self.rows)
        self.features = self.scaled_kernel.to(self.points)

    def _terms(self, groups: Ints) -> sparse.csr_array:
        """The matrix from all the scores to all the loss's terms."""
        n, parts = len(groups), []
        for group in np.unique(groups):
            own, terms = np.flatnonzero(groups == group), self.objective.terms(self.scheme, group)
            diagonal = sparse.coo_array((np.ones(len(own), np.float32), (own, own)), (n, n))
            parts.append(sparse.kron(terms.astype(np.float32), diagonal, "coo"))
        cells = [
            np.concatenate([getattr(p, name) for p in parts]) for name in ("data", "row", "col")
        ]
        return sparse.csr_array((cells[0], (cells[1], cells[2])), parts[0].shape)

    def _by_score(self, matrix: sparse.csc_array, terms: Floats) -> Floats:
        return (matrix @ terms.astype(np.float32, copy=False).ravel()).reshape(self.n_scores, -1)

    def terms(self, scores: Floats) -> Floats:
        return (self._to_terms @ scores.ravel()).reshape(self.expected.shape)

    def ideal(self) -> Floats:
        """For two classes, the scores that have no loss."""
        return self._by_score(self._to_scores, self.objective.terms_of(self.target).T / self.width)

    def loss(self, scores: Floats, weight: Floats) -> tuple[float, Floats]:
        """The loss, and its gradient in the scores."""
        loss, slopes = self.objective.loss(self.terms(scores), self.expected, weight)
        return loss, self._by_score(self._to_scores, slopes)

    def curvature(self, scores: Floats, weight: Floats) -> Floats:
        reached = self.objective.surrogate(
            replace(self.target, rivals=self.terms(scores).T), weight, 1.0
        )
        return self._by_score(self._squared, self.objective.hessian_diagonal(reached).T)


class ClassBuilder(Builder):
    """What the builders for classifiers share."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.pool = pool = make_pool(
            job, min(BUDGET.made_points, 1000 + 5 * job.n_rows), real_classes=True
        )
        self.least, labels = len(pool.classes), pool.target.labels[: pool.n_real].copy()
        for label in np.setdiff1d(np.arange(self.least), labels):
            labels[pool.members(label, pool.n_real)] = label
        near = pool.closeness(pool.margin)[: pool.n_real] + 0.1
        # Rare classes must keep their few rows.
        interest = near / np.bincount(labels, near)[labels] ** BUDGET.rarity
        positions = candidates(job.points[: pool.n_real], interest, job.rng(4))
        absent = np.setdiff1d(np.arange(self.least), labels[positions[:1000]])
        first = np.unique(labels, return_index=True)[1][absent]
        self.positions = np.append(first, positions[~np.isin(positions, first)])
        self.labels = labels[self.positions]

    def n_candidates(self, size: int) -> int:
        return min(n_candidates(size * max(self.least - 1, 1)), len(self.labels))

    def selection(self, count: int, *, free: bool = False) -> SelectionProblem:
        return SelectionProblem(
            self.job, self.pool, self.positions[:count], self.labels[:count], free=free
        )

    def attempt(self, draft: Draft, members: Ints, state: Floats | Ints) -> tuple[Attempt, Floats]:
        """Measure a draft by a real refit. The second is a factor on each of the pool's weights."""
        job, pool, objective = self.job, self.pool, self.job.objective
        link, found = pool.tried(objective, student_of(job.learner, draft), map)
        draft = replace(draft, keeps=objective.keeps, link=link, notes=(*draft.notes, *pool.notes))
        candidate = job.real(draft, self.positions[members])
        focus = objective.focus(pool.target, found, pool.weight) * np.ones(len(pool.weight))
        return Attempt(candidate, pool.error(objective, found), state), focus
