"""Choose a regressor's rows by least squares, and solve for their labels."""

import copy
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from teachset._util.arrays import Floats, Ints
from teachset.data.frames import take
from teachset.data.space import query_of
from teachset.errors import NotTeachable
from teachset.models.forms import GlmForm, RidgeForm
from teachset.models.problems import Regression
from teachset.models.problems.regression import Fit, weighted_ridge
from teachset.teachers.base import Attempt, Draft, Job
from teachset.teachers.budget import BUDGET as SHARED
from teachset.teachers.builders import Builder, LastResult, Run, Tick
from teachset.teachers.fitted_labels import SOLVED, copies, labelled
from teachset.teachers.greedy import GreedyLeastSquares, Terms, n_rounds
from teachset.teachers.select.budget import BUDGET
from teachset.teachers.select.kernel import ScaledKernel, overlap
from teachset.teachers.select.selector import Selector


class RegressorSelector(Selector):
    def __init__(self, job: Job, *, weighted: bool) -> None:
        most = BUDGET.regressor_points
        count = min(most, 40 * job.n_rows) if job.space.makes_rows else 2 * most
        super().__init__(job, weighted, count, near_boundary=False)
        self.problem = job.core.problem if isinstance(job.core.problem, Regression) else None
        self._even = LastResult[tuple[ScaledKernel, GreedyLeastSquares, Floats]]()

    def stronger(self) -> Builder:
        assert self.problem is not None
        other = copy.copy(self)
        other.problem = self.problem.eased(SHARED.most_strength)[-1]
        return other

    def _prepared(
        self, count: int, weight: Floats
    ) -> tuple[ScaledKernel, GreedyLeastSquares, Floats]:
        kernel = ScaledKernel(self.job.core, self.job.points[self.positions[:count]])
        points, values = self.reference.points, self.reference.target.values
        features = kernel.to(points, np.float32 if sparse.issparse(points) else float)
        greedy = GreedyLeastSquares.of(overlap(features, weight), kernel.constant)
        values = (values - weight @ values if greedy.balanced else values) / self.reference.spread
        return kernel, greedy, greedy.right(features, weight[:, None] * values)

    def attempts(self, run: Run) -> Iterator[Attempt]:
        size, attempt = min(run.size, count := self.n_candidates(run.size)), None
        if (problem := self.problem) is not None and size <= BUDGET.few_rows:
            rows = self.job.points[self.positions[: 4 * size]]
            size = min(size, len(problem.useful(problem.kernel.gram(rows, rows))))
        weight = np.full(len(self.reference), 1 / len(self.reference))
        members = np.arange(0) if run.start is None else run.start.state
        capped = problem is not None and problem.limit < np.inf and not self.weighted
        run.progress(0, size)
        even = self._even.get(count, partial(self._prepared, count, weight))
        for stage in range(BUDGET.regressor_stages if size <= BUDGET.few_rows else 1):
            kernel, greedy, right = self._prepared(count, weight) if stage else even
            for terms in self._choices(kernel, greedy, right, members, size, run.progress):
                chosen = self._enough(terms.members, size)
                for draft in self._drafts(kernel, terms, chosen, weight):
                    with nullcontext() if attempt is None else suppress(NotTeachable):
                        attempt, student = self.attempt(draft, chosen)
                        yield replace(attempt, capped=capped)
            focus = self.job.objective.focus(self.reference.target, student, weight)
            if np.ndim(focus) == 0:
                break
            weight = weight * focus / np.sum(weight * focus)
        run.progress(size, size)

    def _choices(
        self,
        scaled: ScaledKernel,
        greedy: GreedyLeastSquares,
        right: Floats,
        members: Ints,
        size: int,
        progress: Tick,
    ) -> Iterator[Terms]:
        """Yield the best rows and, while an SVR cannot give their weights, ones that need less."""
        problem, limit = self.problem, np.inf
        if problem is not None:
            limit = problem.limit * scaled.height * (SHARED.most_strength if self.weighted else 1)
        for ridge in (greedy.ridge, 1e-7, 1e-5, 1e-3, 1e-2, 1e-1, 1.0):
            greedy = replace(greedy, ridge=ridge)
            terms = greedy.grown(members, right, size, lambda done: progress(len(done), size))
            if not len(terms.members):
                terms = greedy.solved(np.arange(1), right)
            over = np.mean(np.abs(terms.weights * self.reference.spread) > limit)
            if over < 0.3 or ridge == 1:
                yield greedy.improved(terms, right, size, n_rounds(size), self.job.rng(5))
                if over < (1e-9 if size <= BUDGET.few_rows else 0.3):
                    break
            members = terms.members if size > BUDGET.few_rows else members

    def _drafts(
        self, scaled: ScaledKernel, terms: Terms, members: Ints, weight: Floats
    ) -> Iterator[Draft]:
        problem, form, reference = self.problem, self.job.core.form, self.reference
        rows, kernel = self.job.points[self.positions[members]], self.job.core.problem.kernel
        few = rows.shape[0] <= BUDGET.few_rows
        if isinstance(form, RidgeForm):
            fit = self._as_found(scaled, rows, terms, weight, np.inf)
            outputs = kernel.expand(rows, rows, fit.weights) + fit.intercepts
            offsets = form.alpha * fit.weights
            if self.weighted:
                yield Draft(
                    rows, *weighted_ridge(outputs, offsets, reference.spread), notes=(SOLVED,)
                )
            else:
                yield Draft(rows, outputs + offsets, notes=(SOLVED,))
        elif isinstance(form, GlmForm):
            weights = np.ones(rows.shape[0]) if self.weighted else None
            yield Draft(rows, form.labels(rows), weights, notes=(SOLVED,))
        elif problem is not None:
            for eased in (
                [problem, *problem.eased(SHARED.most_strength)] if self.weighted else [problem]
            ):
                # A Gaussian process's intercept ties its weights in a way of its own.
                if few or (problem.intercept and np.isinf(problem.limit)):
                    some = copies(weight)
                    features, gram = (kernel.gram(A, rows) for A in (reference.points, rows))
                    fit = eased.fit(features[some], gram, reference.target.values[some])
                else:
                    fit = self._as_found(scaled, rows, terms, weight, eased.limit)
                yield labelled(self.job, problem, rows, fit, reference.spread, self.weighted)
        else:
            real = take(self.job.space.real, self.positions[members])
            own = self.job.target.outputs(query_of(real, self.job.learner.steps))
            weights = np.ones(rows.shape[0]) if self.weighted else None
            yield Draft(rows, self.job.learner.from_user(own), weights)
            if few:
                yield Draft(rows, self._probed_labels(rows), weights, notes=(SOLVED,))

    def _enough(self, members: Ints, size: int) -> Ints:
        """Add rows, as far as the size allows, until their labels can offset the penalty.

        Rows that barely span the columns stall the solver. Under a log link, labels have a floor.
        """
        if not isinstance(form := self.job.core.form, GlmForm):
            return members
        order = np.append(members, np.setdiff1d(np.arange(size), members))[:size]
        while len(members) < len(order):
            rows = self.job.points[self.positions[members := order[: 2 * len(members)]]]
            if not form.loss.log_link or form.is_optimal(rows, form.labels(rows)):
                break
        return members

    def _as_found(
        self, scaled: ScaledKernel, rows: Floats, terms: Terms, weight: Floats, limit: float
    ) -> Fit:
        """Bring the greedy fit's own weights within ``limit`` and to a sum of zero if they must."""
        reference, free = self.reference, np.isinf(scaled.constant)
        weights: Floats = terms.weights * reference.spread / scaled.height
        for _ in range(30 * free):
            weights = np.clip(weights - weights.mean(axis=0), -limit, limit)
        intercepts: Floats = np.zeros(weights.shape[1])
        if free:
            some = slice(None, None, 1 + len(weight) * rows.shape[0] // 4_000_000)
            found = scaled.kernel.expand(reference.points[some], rows, weights)
            intercepts = np.average(reference.target.values[some] - found, 0, weight[some])
        return Fit(weights, intercepts, intercepts, 0.0)

    def _probed_labels(self, rows: Floats) -> Floats:
        """Solve for labels by one refit a row, where predictions are linear in the labels."""
        values = self.reference.target.values
        units = np.eye(rows.shape[0])[:, :, None].repeat(values.shape[1], axis=2)
        responses = np.stack([self.reference.compare(Draft(rows, y))[1].values for y in units])
        return np.column_stack(
            [np.linalg.lstsq(responses[..., k].T, values[:, k])[0] for k in range(values.shape[1])]
        )
