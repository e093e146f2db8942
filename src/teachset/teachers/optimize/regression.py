"""Move a regressor's rows by variable projection: at every step the weights are the best ones."""

import copy
import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from teachset._util.arrays import Bools, Floats
from teachset._util.parallel import one_blas_thread
from teachset.errors import NotTeachable
from teachset.models.learner import unresolved
from teachset.models.problems import Regression
from teachset.models.problems.regression import Fit
from teachset.objectives import Predictions
from teachset.teachers.base import Attempt, Draft, Job
from teachset.teachers.budget import BUDGET as SHARED
from teachset.teachers.builders import Builder, Run
from teachset.teachers.fitted_labels import copies, labelled
from teachset.teachers.optimize import curvature, rounding
from teachset.teachers.optimize.box import Box
from teachset.teachers.optimize.budget import BUDGET
from teachset.teachers.optimize.descent import Preconditioner
from teachset.teachers.optimize.stage import Stage
from teachset.teachers.reference import ReferencePoints, for_regressor
from teachset.teachers.seeding import centres


def loss_and_gradient(
    problem: Regression,
    rows: Floats,
    points: Floats,
    values: Floats,
    spread: Floats | float,
    start: Fit | None,
) -> tuple[float, Floats, Fit]:
    """Return the loss and its gradient in the rows, which may treat optimal weights as fixed."""
    kernel = problem.kernel
    features, gram = kernel.gram(points, rows), kernel.gram(rows, rows)
    fit = problem.fit(features, gram, values, start)
    weights = fit.weights / spread
    gaps = (features @ fit.weights + fit.intercepts - values) / spread
    loss = 0.5 * (np.vdot(gaps, gaps) / len(points) + fit.ridge * np.vdot(weights, weights))
    gradient = kernel.gradient(points, rows, gaps @ (weights.T / len(points)), features)
    if (d_gram := problem.gram_gradient(weights, fit.multipliers / spread)) is not None:
        gradient += kernel.gradient(rows, rows, d_gram, gram)
    return float(loss), gradient, fit


class RegressorStage(Stage):
    def __init__(
        self,
        problem: Regression,
        box: Box,
        n_rows: int,
        sample: ReferencePoints,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(problem.kernel, box, n_rows, sample.points - box.origin)
        self.problem, self.rng, self.width = problem, rng, n_rows
        self.sample, self.stalled = sample, BUDGET.stalled_values
        self.fit: Fit | None = None

    def loss(self, coordinates: Floats, log_scales: Floats) -> tuple[float, Floats, Floats]:
        rows = self.box.lift(coordinates)
        loss, gradient, self.fit = loss_and_gradient(
            self.problem, rows, self.points, self.sample.target.values, self.sample.spread, self.fit
        )
        return loss, gradient, np.zeros(1)

    def curvature(
        self, coordinates: Floats, log_scales: Floats, free: Bools, plan: curvature.Plan
    ) -> Preconditioner:
        """Use Kaufman's matrix: moves of the rows, less what a change of weights could do."""
        assert self.fit is not None
        kernel, rows = self.problem.kernel, self.box.lift(coordinates)
        points = self.points[
            self.rng.permutation(len(self.points))[: max(plan.n_points, 3 * len(rows))]
        ]
        slopes = self.box.backward(coordinates, kernel.jacobian(points, rows))
        flat = slopes.reshape(len(points), -1)
        basis = np.linalg.qr(kernel.gram(points, rows))[0]
        flat = flat - self.problem.absorbs(self.fit) * basis @ (basis.T @ flat)
        # Several outputs count as their few leading mixtures.
        mixtures, sizes, _ = np.linalg.svd(
            self.fit.weights / self.sample.spread, full_matrices=False
        )

        def slice_of(weights: Floats) -> curvature.Slice:
            found = (flat.reshape(slopes.shape) * weights[:, None]).astype(np.float32)
            return curvature.Slice(
                np.arange(len(rows)), found, 0, np.zeros(len(points)), 1 / len(points)
            )

        tasks = list((mixtures * sizes).T[:3])
        return curvature.preconditioner(slice_of, tasks, self.shape, free, plan, map)


class RegressorOptimizer(Builder):
    def __init__(self, job: Job, problem: Regression, box: Box, steps: int | None) -> None:
        super().__init__(job)
        self.problem, self.box, self.steps = problem, box, steps or BUDGET.regressor_steps
        self.reweights = job.objective.metric == "max"
        effort = float(np.clip(self.steps / BUDGET.regressor_steps, 0.15, 1))
        self.reference = for_regressor(
            self.job, int(min(BUDGET.regressor_points * effort, 4e7 // job.points.shape[1] + 4000))
        )
        if not job.learner.imitates:
            self.n_support = job.core.expansion().points.shape[0]

    def stronger(self) -> Builder:
        other = copy.copy(self)
        other.problem = self.problem.eased(SHARED.most_strength)[-1]
        return other

    def support_set(self) -> Attempt | None:
        learner, support = self.job.learner, self.job.learner.support()
        rows = None if support is None else self.box.admit(support.points)
        if support is None or rows is None:
            return None
        pins = learner.core.pins_for_outputs(self.reference.spread)
        draft = self.job.with_made_rows(Draft(support.points, support.labels, pins=pins), rows)
        with suppress(NotTeachable):
            return self.reference.compare(draft)[0]
        return None

    def build(self, run: Run) -> Attempt:
        steps, rng = math.ceil(self.steps / 2) if run.rough else self.steps, run.rng
        n_stages, per_round = max(steps // BUDGET.regressor_steps_a_stage, 1), max(3, steps // 15)
        ends = np.linspace(0, steps, n_stages + 1).astype(int).tolist()
        ends += [steps + per_round * (i + 1) for i in range(rounding.n_rounds(self.box))]
        parts = map(range, ends, ends[1:])
        weight: Floats = np.ones(len(self.reference))

        def move(coordinates: Floats, fixed: Bools | bool = False, pressure: float = 0.0) -> Floats:
            nonlocal weight
            sample = self._sample(coordinates, weight, rng)
            stage = RegressorStage(self.problem, self.box, len(coordinates), sample, rng)
            moved = stage.run(
                coordinates,
                np.zeros(1),
                next(parts),
                lambda done: run.progress(done, ends[-1]),
                fixed=fixed,
                pressure=pressure,
            )[0]
            if self.reweights:
                weight = self._reweighted(weight, self._outputs(moved, sample))
            return moved

        try:
            with one_blas_thread():
                coordinates = self._seeded(run.size, run.start, rng)
                for _ in range(n_stages):
                    coordinates = move(coordinates)
                coordinates = rounding.made_valid(self.box, coordinates, move)
                attempt = self._attempt(coordinates, weight, rng)
        except np.linalg.LinAlgError as error:
            raise unresolved() from error
        run.progress(ends[-1], ends[-1])
        return attempt

    def _attempt(self, coordinates: Floats, weight: Floats, rng: np.random.Generator) -> Attempt:
        box, whole = self.box, self.reference
        points = box.space.steps.transform(box.rows(coordinates))
        few = len(coordinates) <= 600
        sample = whole[copies(weight)] if few else self._sample(coordinates, weight, rng)
        fit = self._fitted(points, sample)
        used = np.abs(fit.weights).max(axis=1) > 0
        used[0] |= not used.any()
        fit = replace(fit, weights=fit.weights[used])
        draft = labelled(self.job, self.problem, points[used], fit, whole.spread)
        draft = self.job.with_made_rows(draft, box.rows(coordinates[used])).with_notes(*box.notes)
        capped = self.problem.absorbs(fit) < 1
        return replace(whole.compare(draft)[0], state=coordinates[used], capped=capped)

    def _seeded(self, size: int, start: Attempt | None, rng: np.random.Generator) -> Floats:
        whole, box = self.reference, self.box
        if start is None:
            some = whole[rng.permutation(len(whole))[: max(3000, 4 * size)]]
            coordinates = centres(some.points, box.enter(some.mixtures.cells()), size, rng)
        else:
            # New rows go where the smaller set errs most.
            gaps = (self._outputs(start.state, whole) - whole.target.values) / whole.spread
            need = (gaps**2).sum(axis=1) + 1e-30
            some = whole[rng.choice(len(need), 4 * size, p=need / need.sum())]
            new = centres(
                some.points, box.enter(some.mixtures.cells()), size - len(start.state), rng
            )
            coordinates = np.vstack([start.state, new])
        rows = box.lift(coordinates)
        return coordinates[self.problem.useful(self.problem.kernel.gram(rows, rows))]

    def _sample(
        self, coordinates: Floats, weight: Floats, rng: np.random.Generator
    ) -> ReferencePoints:
        # A step reads each point's columns, and its kernel value at each row.
        most = max(1_000_000 // sum(coordinates.shape), 3 * len(coordinates))
        count = int(np.clip(40 * coordinates.size, 4000, most))
        return self.reference[rng.permutation(copies(weight))[:count]]

    def _reweighted(self, weight: Floats, outputs: Floats) -> Floats:
        """Take a step of Lawson's iteration, which multiplies each weight by its point's error."""
        focus = self.job.objective.focus(
            self.reference.target, Predictions.of_outputs(outputs), weight
        )
        return weight * np.sqrt(focus / np.max(focus))

    def _outputs(self, coordinates: Floats, sample: ReferencePoints) -> Floats:
        """Predict at every reference point, with weights that are fitted to ``sample``."""
        rows = self.box.lift(coordinates) + self.box.origin
        fit = self._fitted(rows, sample)
        return self.problem.kernel.expand(self.reference.points, rows, fit.weights) + fit.intercepts

    def _fitted(self, rows: Floats, sample: ReferencePoints) -> Fit:
        gram = self.problem.kernel.gram
        return self.problem.fit(gram(sample.points, rows), gram(rows, rows), sample.target.values)
