"""Choose a regressor's rows by least squares, and solve for their labels."""

from collections.abc import Iterator
from contextlib import nullcontext, suppress
from functools import partial

import numpy as np
from scipy import sparse

from teachset._util.arrays import Floats, Ints
from teachset._util.parallel import one_blas_thread
from teachset.data.frames import take
from teachset.data.space import at_points, query_of
from teachset.errors import NotTeachable
from teachset.models.forms import RidgeForm
from teachset.models.problems import Regression
from teachset.models.problems.regression import Fit, weighted_ridge
from teachset.objectives import Predictions
from teachset.teachers.base import Draft, Job, student_of
from teachset.teachers.builders import Attempt, Builder, LastResult, Tick
from teachset.teachers.fitted_labels import SOLVED, copies, labelled, response
from teachset.teachers.greedy import GreedyLeastSquares, Terms, n_rounds
from teachset.teachers.select.budget import BUDGET
from teachset.teachers.select.candidates import ScaledKernel, candidates, n_candidates, overlap


class RegressorSelector(Builder):
    def __init__(self, job: Job, *, weighted: bool) -> None:
        super().__init__(job)
        self.learner, self.weighted = job.learner, weighted
        self.problem = job.core.problem if isinstance(job.core.problem, Regression) else None
        count = (
            min(BUDGET.regressor_points, 40 * job.n_rows)
            if job.space.makes_rows
            else 2 * BUDGET.regressor_points
        )
        self.reference = response(job, count)
        self.positions = candidates(job.points, np.ones(job.n_rows), job.rng(4))
        self._even = LastResult[tuple[ScaledKernel, GreedyLeastSquares, Floats]]()

    def _prepared(
        self, count: int, weight: Floats
    ) -> tuple[ScaledKernel, GreedyLeastSquares, Floats]:
        scaled_kernel = ScaledKernel(self.learner, self.job.points[self.positions[:count]])
        reference = self.reference
        wide = sparse.issparse(reference.points)
        features = scaled_kernel.to(reference.points, np.float32 if wide else float)
        greedy = GreedyLeastSquares(overlap(features, weight), scaled_kernel.constant)
        values = (
            reference.values - weight @ reference.values if greedy.balanced else reference.values
        )
        return (
            scaled_kernel,
            greedy,
            greedy.right(features, weight[:, None] * values / reference.spread),
        )

    def build(
        self,
        size: int,
        start: Attempt | None,
        rng: np.random.Generator,
        n_threads: int,
        progress: Tick,
    ) -> Attempt:
        count, reference = min(n_candidates(size), len(self.positions)), self.reference
        size, attempts = min(size, count), list[Attempt]()
        if (problem := self.problem) is not None and size <= BUDGET.few_rows:
            rows = self.job.points[self.positions[: 4 * size]]
            size = min(size, len(problem.useful(problem.kernel.gram(rows, rows))))
        weight = np.full(len(reference.values), 1 / len(reference.values))
        members = np.arange(0) if start is None else start.state
        progress(0, size)
        with one_blas_thread():
            even = self._even.get(count, partial(self._prepared, count, weight))
            for stage in range(BUDGET.regressor_stages if size <= BUDGET.few_rows else 1):
                scaled_kernel, greedy, right = self._prepared(count, weight) if stage else even
                outputs = None
                for terms in self._choices(scaled_kernel, greedy, right, members, size, progress):
                    for draft in self._drafts(scaled_kernel, greedy, terms, weight):
                        with suppress(NotTeachable) if attempts else nullcontext():
                            outputs = student_of(self.learner, draft).outputs(
                                at_points(reference.points)
                            )
                            both = (
                                Predictions.of_outputs(reference.values),
                                Predictions.of_outputs(outputs),
                            )
                            error = self.job.objective.error(*both, np.ones(len(weight)))
                            candidate = self.job.real(draft, self.positions[terms.members])
                            attempts.append(Attempt(candidate, error, terms.members))
                focus = self.job.objective.focus(*both, weight)
                if np.ndim(focus) == 0:
                    break
                weight = weight * focus / np.sum(weight * focus)
        progress(size, size)
        return min(attempts, key=lambda attempt: attempt.error)

    def _choices(
        self,
        scaled_kernel: ScaledKernel,
        greedy: GreedyLeastSquares,
        right: Floats,
        members: Ints,
        size: int,
        progress: Tick,
    ) -> Iterator[Terms]:
        """The best rows and, while an SVR cannot give them their weights, ones that need less."""
        problem, limit = self.problem, np.inf
        if problem is not None:
            limit = (
                problem.limit * scaled_kernel.height * (BUDGET.most_weight if self.weighted else 1)
            )
        for ridge in (greedy.ridge, 1e-7, 1e-5, 1e-3, 1e-2, 1e-1, 1.0):
            greedy = greedy.with_ridge(ridge)
            terms = greedy.grown(members, right, size, lambda done: progress(done, size))
            if not len(terms.members):
                terms = greedy.solved(np.arange(1), right)
            over = np.mean(np.abs(terms.weights * self.reference.spread) > limit)
            if over < 0.3 or ridge == 1:
                yield greedy.improved(terms, right, size, n_rounds(size), self.job.rng(5))
                if over < (1e-9 if size <= BUDGET.few_rows else 0.3):
                    break
            members = terms.members if size > BUDGET.few_rows else members

    def _drafts(
        self, scaled_kernel: ScaledKernel, greedy: GreedyLeastSquares, terms: Terms, weight: Floats
    ) -> Iterator[Draft]:
        problem, form, reference = self.problem, self.job.core.form, self.reference
        rows, kernel = self.job.points[self.positions[terms.members]], scaled_kernel.kernel
        few = rows.shape[0] <= BUDGET.few_rows
        if isinstance(form, RidgeForm):
            fit = self._as_found(scaled_kernel, rows, terms, weight, np.inf)
            outputs = kernel.expand(rows, rows, fit.weights) + fit.intercepts
            offsets = form.alpha * fit.weights
            if self.weighted:
                yield Draft(
                    rows, *weighted_ridge(outputs, offsets, reference.spread), notes=(SOLVED,)
                )
            else:
                yield Draft(rows, outputs + offsets, notes=(SOLVED,))
        elif problem is not None:
            for eased in (
                [problem, *problem.eased(BUDGET.most_weight)] if self.weighted else [problem]
            ):
                # A Gaussian process's intercept ties its weights in a way of its own.
                if few or (problem.intercept and np.isinf(problem.limit)):
                    some = copies(weight)
                    features, gram = (kernel.gram(A, rows) for A in (reference.points, rows))
                    fit = eased.fit(features[some], gram, reference.values[some])
                else:
                    fit = self._as_found(scaled_kernel, rows, terms, weight, eased.limit)
                yield labelled(self.job, problem, rows, fit, reference.spread, self.weighted)
        else:
            real = take(self.job.space.real, self.positions[terms.members])
            own = self.job.target.outputs(query_of(real, self.learner.steps))
            weights = np.ones(rows.shape[0]) if self.weighted else None
            yield Draft(rows, self.learner.from_user(own), weights)
            if few:
                yield Draft(rows, self._probed_labels(rows), weights, notes=(SOLVED,))

    def _as_found(
        self, scaled_kernel: ScaledKernel, rows: Floats, terms: Terms, weight: Floats, limit: float
    ) -> Fit:
        """The pursuit's own weights, brought within ``limit`` and to a sum of zero if they must."""
        reference, free = self.reference, np.isinf(scaled_kernel.constant)
        weights: Floats = terms.weights * reference.spread / scaled_kernel.height
        for _ in range(30 * free):
            weights = np.clip(weights - weights.mean(axis=0), -limit, limit)
        intercepts: Floats = np.zeros(weights.shape[1])
        if free:
            some = slice(None, None, 1 + len(weight) * rows.shape[0] // 4_000_000)
            found = scaled_kernel.kernel.expand(reference.points[some], rows, weights)
            intercepts = np.average(reference.values[some] - found, 0, weight[some])
        return Fit(weights, intercepts, intercepts, 0.0)

    def _probed_labels(self, rows: Floats) -> Floats:
        """Where predictions are linear in the labels, one refit for each row maps them."""
        points, values = self.reference.points, self.reference.values
        units = np.eye(rows.shape[0])[:, :, None].repeat(values.shape[1], axis=2)
        students = (student_of(self.learner, Draft(rows, y)) for y in units)
        responses = np.stack([student.outputs(at_points(points)) for student in students])
        return np.column_stack(
            [np.linalg.lstsq(responses[..., k].T, values[:, k])[0] for k in range(values.shape[1])]
        )
