"""What every way of choosing real rows shares: the candidates, and the real refit of a choice."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from teachset._util.arrays import Floats, Ints
from teachset._util.parallel import one_blas_thread
from teachset.data.frames import copies, take
from teachset.limits import MAX_SIZE
from teachset.objectives import Predictions
from teachset.teachers.base import Attempt, Draft, Job
from teachset.teachers.builders import Builder, Run
from teachset.teachers.reference import for_classifier, for_regressor
from teachset.teachers.select.budget import BUDGET


class Selector(Builder):
    """A subclass gives `attempts`. Its *members* are positions among the candidates."""

    def __init__(self, job: Job, weighted: bool, n_points: int, *, near_boundary: bool) -> None:
        super().__init__(job)
        if job.target.n_classes:
            reference = for_classifier(self.job, n_points, real_classes=True)
            labels = reference.target.labels[: reference.n_real].copy()
            for label in np.setdiff1d(np.arange(len(reference.classes)), labels):
                labels[reference.members(label, len(labels))] = label
        else:
            reference, labels = for_regressor(self.job, n_points), np.zeros(job.n_rows, dtype=int)
        interest: Floats = np.ones(len(labels))
        if near_boundary:
            interest = reference.closeness(reference.margin)[: len(labels)] + 0.1
        self.reference, self.weighted, self.least = reference, weighted, len(reference.classes)
        self.positions = _candidates(job, labels, interest)
        """Of the candidates, among the building rows."""
        self.labels = labels[self.positions]

    @abstractmethod
    def attempts(self, run: Run) -> Iterator[Attempt]:
        """Yield sets of at most ``run.size`` rows, each from `attempt`. A later one wins a tie."""

    def build(self, run: Run) -> Attempt:
        with one_blas_thread():
            attempts = list(self.attempts(replace(run, size=min(run.size, len(self.positions)))))
        return min(reversed(attempts), key=lambda attempt: attempt.error)

    def attempt(
        self, draft: Draft, members: Ints, state: object = None, **options: bool
    ) -> tuple[Attempt, Predictions]:
        """Measure a draft of these members by a real refit. By default they are its state."""
        if self.job.target.n_classes:
            notes = (*draft.notes, *self.reference.notes)
            draft = replace(draft, keeps=self.job.objective.keeps, notes=notes)
        draft = self.job.with_real_rows(draft, self.positions[members])
        attempt, student = self.reference.compare(draft, map, **options)
        return replace(attempt, state=members if state is None else state), student

    def n_candidates(self, size: int) -> int:
        """Return how many to weigh for a set of this size. The work grows as their square."""
        large = size * max(self.least - 1, 1) > BUDGET.large_set
        return min(MAX_SIZE if large else MAX_SIZE // 2, len(self.positions))

    def rows_as_met(self) -> Floats:
        """Return the candidates, sparse if the real steps give them so: SGD steps differently."""
        points, first = self.job.points[self.positions], take(self.job.space.real, slice(1))
        seen = self.job.learner.steps.apply(first)
        return sparse.csr_matrix(points) if sparse.issparse(seen) else points


def _candidates(job: Job, labels: Ints, interest: Floats) -> Ints:
    """Order distinct rows at random, in favour of high ``interest``."""
    distinct = np.unique(copies(job.points[: len(labels)]))
    keys = job.rng(4).exponential(size=len(distinct)) / interest[distinct]
    order = distinct[np.argsort(keys)[:MAX_SIZE]]
    # However few of them are weighed, every class must be there.
    present, first = np.unique(labels, return_index=True)
    first = first[~np.isin(present, labels[order[:1000]])]
    return np.append(first, order[~np.isin(order, first)])
