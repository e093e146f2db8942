"""A classifier's stage: its loss through the learner's duals, and that loss's curvature."""

from dataclasses import dataclass

import numpy as np

from teachset._util.arrays import Bools, Floats, Ints, sums
from teachset._util.parallel import Mapper
from teachset.kernels import DotKernel
from teachset.models.core import Pins
from teachset.models.problems import Hinge
from teachset.models.problems.duals import Duals, DualSolution
from teachset.models.schemes import Scheme
from teachset.objectives import Objective, Surrogate
from teachset.teachers import balance
from teachset.teachers.optimize import curvature
from teachset.teachers.optimize.box import Box
from teachset.teachers.optimize.budget import BUDGET
from teachset.teachers.optimize.descent import Preconditioner
from teachset.teachers.optimize.outer import OuterLoss, jacobian
from teachset.teachers.optimize.stage import Stage


@dataclass(frozen=True)
class Setting:
    """What all the stages of one target share."""

    problem: Hinge
    scheme: Scheme
    objective: Objective
    box: Box
    pins: Pins
    steps: int
    """The steps that the user allows, up to the usual number."""

    @property
    def effort(self) -> float:
        """Return their share of the usual steps. Fewer steps need fewer points too."""
        return self.steps / BUDGET.steps

    @property
    def hard(self) -> bool:
        """Tell whether the margin is hard, or nearly."""
        return self.objective.keeps != "predictions"

    def needs_balance(self, coordinates: Floats, labels: Ints) -> bool:
        if not self.problem.intercept:
            return False
        rows, signs = self.box.lift(coordinates), self.scheme.signs(labels).astype(float)
        duals = Duals(signs, self.problem.penalties[labels], intercept=True)
        gram = self.problem.kernel.gram(rows, rows)
        scores = duals.spread(duals.solve(gram, BUDGET.barrier[1]).weights) @ gram
        return balance.needs_balance(scores, signs)


class ClassifierStage(Stage):
    def __init__(
        self,
        setting: Setting,
        labels: Ints,
        points: Floats,
        surrogate: Surrogate,
        competition: Floats,
        *,
        log_width: float,
        barrier: float,
        rng: np.random.Generator,
        mapper: Mapper,
    ) -> None:
        """Set up a stage. ``competition`` says how much each term of each point matters."""
        problem, scheme, objective = setting.problem, setting.scheme, setting.objective
        assert isinstance(problem.kernel, DotKernel)
        super().__init__(problem.kernel, setting.box, len(labels), points)
        self.kernel, self.surrogate, self.log_width = problem.kernel, surrogate, log_width
        self.barrier, self.rng, self.mapper = barrier, rng, mapper

        groups = range(surrogate.groups.max() + 1)
        kept: list[Ints] = [np.arange(competition.shape[1])] * len(groups)
        if objective.free_scale and competition.shape[1] > BUDGET.few_rivals:
            kept = [
                _competing(competition[surrogate.groups == group].sum(axis=0)) for group in groups
            ]
        maps = [objective.terms(scheme, group)[kept[group]] for group in groups]
        active = np.unique(np.concatenate([own.indices for own in maps]))
        self.scale_groups, self.scale_of = np.unique(
            scheme.scale_groups()[active], return_inverse=True
        )
        signs = scheme.signs(labels)[active].astype(float)
        limits = problem.penalties[labels]
        self.duals = Duals(signs, limits, intercept=problem.intercept)
        self.width = self.duals.rows.shape[1]
        normalised = problem.normalised and not objective.free_scale
        dtype = np.float32 if self.kernel.stationary and not normalised else np.float64
        self.outer = OuterLoss(
            self.kernel,
            self.duals,
            objective.loss,
            [own[:, active] for own in maps],
            kept,
            points,
            surrogate,
            dtype=dtype,
            normalised=normalised,
        )
        # Each point's terms, as lines of the stacked maps; -1 for those left out.
        lines = np.full((len(kept), competition.shape[1]), -1)
        for group, (terms, end) in enumerate(zip(kept, np.cumsum([*map(len, kept)]), strict=True)):
            lines[group, terms] = np.arange(end - len(terms), end)
        self.lines = lines
        self.hessian = objective.hessian_diagonal(surrogate) * (lines >= 0)[surrogate.groups]
        self.free_scale = objective.free_scale
        self.floor = objective.least_loss(surrogate)
        soft = min(BUDGET.stalled, BUDGET.stalled_a_row / len(labels))
        self.stalled = BUDGET.stalled_values if setting.hard else soft

    def loss(self, coordinates: Floats, log_scales: Floats) -> tuple[float, Floats, Floats]:
        rows = self.box.lift(coordinates)
        found = self.outer(rows, log_scales[self.scale_of], self.barrier, self.mapper)
        return found.loss, found.d_rows, sums(self.scale_of, found.d_log_scales)

    def prefer_true_labels(self, coordinates: Floats, log_scales: Floats) -> None:
        """Penalise rows that would seem mislabelled to a reader, if that costs little."""
        excess = self.loss(coordinates, log_scales)[0] - self.floor
        self.outer.wrong_side_cost = BUDGET.wrong_side_cost * excess / len(coordinates)

    def weights(self, coordinates: Floats) -> tuple[Floats, Floats]:
        """Return each row's largest weight, and how near it comes to any reference point."""
        rows = self.box.lift(coordinates)
        solution = self.duals.solve(self.kernel.gram(rows, rows), self.barrier)
        nearest = np.abs(self.kernel.gram(self.points[self.probes], rows)).max(axis=0)
        return np.abs(self.duals.spread(solution.weights)).max(axis=0), nearest

    def typical_term(self, coordinates: Floats) -> float:
        """Return the mean size of the student's terms, before any scale."""
        rows = self.box.lift(coordinates)
        solution = self.duals.solve(self.kernel.gram(rows, rows), self.barrier)
        return float(np.nanmean(np.abs(self.terms(rows, solution, 1.0, self.probes))))

    def terms(
        self, rows: Floats, solution: DualSolution, scales: Floats | float, points: slice
    ) -> Floats:
        """Return the student's terms at some of the points. Those that are left out are NaN."""
        scores = self.kernel.expand(
            self.points[points], rows, self.duals.spread(solution.weights).T
        )
        scores = scales * (scores + solution.intercepts)
        groups = self.surrogate.groups[points]
        found = np.full((len(groups), self.lines.shape[1]), np.nan)
        for group, lines in enumerate(self.lines):
            own = self.outer.transposed[:, lines[lines >= 0]]
            found[np.ix_(groups == group, lines >= 0)] = scores[groups == group] @ own
        return found

    def curvature(
        self, coordinates: Floats, log_scales: Floats, free: Bools, plan: curvature.Plan
    ) -> Preconditioner:
        rows, duals = self.box.lift(coordinates), self.duals
        solution = duals.solve(gram := self.kernel.gram(rows, rows), self.barrier)
        scales = self.outer.scales(solution, gram, log_scales[self.scale_of])
        left, each, tasks = self.drawn(self.hessian, plan.n_points)

        # A term of two scores is taken as two, which leaves out how they interact.
        def slice_of(task: tuple[int, Ints, Floats]) -> curvature.Slice:
            own, members, _ = task
            used = duals.rows[own, : np.count_nonzero(duals.signs[own])]
            scores, found = jacobian(
                self.kernel, rows[duals.rows[own]], solution, own, left[members]
            )
            found = self.box.backward(coordinates[used], found[:, : len(used)])
            return curvature.Slice(used, found, self.scale_of[own], scores, each * scales[own] ** 2)

        return curvature.preconditioner(slice_of, tasks, self.shape, free, plan, self.mapper)

    def drawn(
        self, hessian: Floats, count: int
    ) -> tuple[Floats, float, list[tuple[int, Ints, Floats]]]:
        """Draw terms in proportion to the curvature that they add.

        Returns the kernel's ``left`` of their points, and the curvature that each adds. Then come
        the duals, each with the terms that it has a part in, and its coefficient in those.
        """
        count = min(count, max(len(self.points), 100))
        cumulative = np.cumsum(hessian)
        each = cumulative[-1] / count
        drawn = np.searchsorted(cumulative[:-1], (np.arange(count) + self.rng.random()) * each)
        point, term = np.divmod(drawn, self.lines.shape[1])
        left = self.kernel.left(self.points[point]).astype(self.outer.dtype)
        parts = self.outer.map[self.lines[self.surrogate.groups[point], term]].tocoo()
        # A single dual is halved, so that two threads can share it.
        halves = 1 + (len(self.duals.rows) == 1)
        tasks = [
            (int(dual), parts.row[at], parts.data[at])
            for dual in np.unique(parts.col)
            for at in np.array_split(np.flatnonzero(parts.col == dual), halves)
            if len(at)
        ]
        return left, each, tasks


def _competing(mass: Floats) -> Ints:
    order = np.argsort(-mass, kind="stable")
    count = np.searchsorted(np.cumsum(mass[order]), BUDGET.competing_share * mass.sum()) + 1
    return np.sort(order[: np.clip(count, 3, BUDGET.most_rivals)])
