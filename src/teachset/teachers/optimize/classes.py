"""Move labelled rows until the classifier that they train does as the target does."""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from teachset._util.arrays import Bools, Floats, Ints
from teachset._util.parallel import Mapper, thread_map
from teachset._util.progress import silent
from teachset.data.space import at_points
from teachset.errors import NotTeachable
from teachset.models import family
from teachset.models.core import Pins
from teachset.models.learner import unresolved
from teachset.models.problems import Hinge
from teachset.objectives import Predictions
from teachset.teachers import balance
from teachset.teachers.base import Attempt, Draft, Job
from teachset.teachers.builders import Builder, Run
from teachset.teachers.optimize import placing, rounding
from teachset.teachers.optimize.box import Box
from teachset.teachers.optimize.budget import BUDGET
from teachset.teachers.optimize.class_stage import ClassifierStage, Setting
from teachset.teachers.optimize.schedule import Fixed, Schedule, WhileImproving
from teachset.teachers.reference import closeness, for_classifier


@dataclass(frozen=True)
class _State:
    coordinates: Floats
    """The rows, in the `Box`'s coordinates."""
    labels: Ints
    log_scales: Floats | None = None
    """The logarithm of a free factor on each score, for a loss whose width is 1."""
    typical: float = 0.0
    """A share of a typical dual coefficient, which scales the barrier once it is known."""

    def __getitem__(self, rows: Bools) -> "_State":
        return replace(self, coordinates=self.coordinates[rows], labels=self.labels[rows])

    def within(self, most: int) -> "_State":
        """Keep at most this many rows of each class."""
        earlier = np.tril(self.labels[:, None] == self.labels, -1).sum(axis=1)
        return self[earlier < most]


@dataclass(frozen=True)
class _Refit:
    """A real refit, scored on the reference points."""

    attempt: Attempt
    student: Predictions
    errors: Floats
    focus: Floats
    """A factor on each point's weight, averaged over the stages so far."""
    level: float
    """By how much the student leads at a typical one of its rows."""


class ClassifierOptimizer(Builder):
    """Places rows, and then improves them in stages, of which it keeps the best.

    A stage samples reference points, moves the rows by gradient, refits the real learner, drops the
    rows that are idle, and adds rows where the student errs.
    """

    def __init__(self, job: Job, problem: Hinge, box: Box, steps: int | None) -> None:
        super().__init__(job)
        objective = job.objective
        self.hard = objective.keeps != "predictions"
        """Whether the margin is hard, or nearly."""
        self.gain = 3.5 if self.hard else 1.7
        self.box, self.steps, self.max_iter = box, steps or BUDGET.steps, steps
        gram = problem.kernel.gram(job.points[:200], job.points[:200])
        height = gram.diagonal().mean()
        # LIBSVM keeps kernel values in single precision.
        if not problem.kernel.stationary and not 1e-6 * height < height - gram.mean() < 1e36:
            raise unresolved()

        self.pins, penalties = dict(objective.pins()), problem.penalties
        if "C" in self.pins:
            penalties = penalties * self.pins["C"][0] / job.core.base.C
        if np.isinf(penalties).any() and not problem.kernel.stationary:
            why = "at C=inf the learner rescales its rows, which Optimize cannot follow"
            penalties = np.full(2, float(f"{100 / height:.1g}"))
            self.pins["C"] = float(penalties[0]), why
        self.effort = min(self.steps / BUDGET.steps, 1.0)
        demand = BUDGET.points_a_column * len(box.low) * (job.target.n_classes + 2) / 4
        room = BUDGET.most_cells // (job.points.shape[1] + 4 * job.target.n_classes)
        n_points = int(
            min(np.clip(min(demand, room), *BUDGET.made_points), 100 * job.n_rows) * self.effort
        )
        n_real = max(int(50_000 * self.effort), 4000)
        self.reference = reference = for_classifier(
            self.job, n_points if self.steps >= 20 else 0, n_real
        )
        self.least = len(reference.classes)
        self.held_back = reference.every(BUDGET.held_back) & (steps is None)
        penalties = np.minimum(penalties, BUDGET.hard_margin / height)[reference.classes]
        problem = replace(problem, penalties=penalties)
        self.setting = Setting(problem, job.core.scheme(self.least), objective, box)
        if (support := job.learner.support()) is not None:
            self.n_support = support.points.shape[0]

    def stronger(self) -> Builder:
        return self._pinned(self.job.core.stronger(balance.strength_for(self.job)))

    def best(self, run: Run) -> Attempt:
        """Soften a hard margin for as long as it leaves much of the allowance unused."""
        if not (self.hard and "C" in self.pins):
            return super().best(run)
        builder = self if run.start is None else self._pinned(run.start.draft.pins)
        attempts = [builder.build(run)]
        while len(attempts) <= BUDGET.most_softenings and len(attempts[-1]) < BUDGET.well_used * run.size:
            why = "at a larger one, many rows would lie beyond the margin and have no effect"
            builder = builder._pinned({"C": (builder.pins["C"][0] / BUDGET.softening, why)})
            if __import__("os").environ.get("SOFT"): builder.hard = False
            try:
                attempts.append(builder.build(replace(run, progress=silent)))
            except NotTeachable:
                break
        if __import__("os").environ.get("DBG2"): print([(len(a),round(a.error,5)) for a in attempts],builder.pins["C"][0])
        return min(attempts, key=lambda attempt: attempt.error)

    def _pinned(self, pins: Pins) -> "ClassifierOptimizer":
        """Return a copy that works at the ``C`` among these pins."""
        other, problem = copy.copy(self), self.setting.problem
        own = self.pins["C"][0] if "C" in self.pins else self.job.core.base.C
        problem = replace(problem, penalties=problem.penalties * pins["C"][0] / own)
        other.setting, other.pins = replace(self.setting, problem=problem), {**self.pins, **pins}
        return other

    def support_set(self) -> Attempt | None:
        job, support = self.job, self.job.learner.support()
        rows = None if support is None else self.box.admit(support.points)
        if support is None or rows is None or len(np.unique(support.labels)) < 2:
            return None
        draft = job.with_made_rows(
            Draft(support.points, support.labels, keeps=job.objective.keeps), rows
        )
        with suppress(NotTeachable):
            return self.reference.compare(draft, fit_link=len(set(support.labels)) == self.least)[0]
        return None

    def build(self, run: Run) -> Attempt:
        """Descend, and then round the rows to valid ones if the table needs that."""
        if run.rough and run.start is not None and run.size > BUDGET.most_growth * len(run.start):
            run = replace(run, start=None)
        schedule = self._schedule(run)
        steps, usual = schedule.most_steps, min(schedule.most_steps, BUDGET.steps)
        per_round = max(BUDGET.steps_a_round * usual // BUDGET.steps, 3)
        total = steps + per_round * rounding.n_rounds(self.box)
        rounds = [range(at, at + per_round) for at in range(steps, total, per_round)]

        def tick(done: int) -> None:
            run.progress(schedule.shown(done) if done <= steps else done, total)

        with thread_map(run.n_threads) as mapper:
            refit, state = self._descend(run, schedule, bool(rounds), tick, mapper)
            if rounds:
                refit = self._round_rows(refit, state, iter(rounds), run.rng, tick, mapper)
        run.progress(total, total)
        return replace(refit.attempt, capped=balance.is_out_of_reach(self.job, run.size))

    def _schedule(self, run: Run) -> Schedule:
        each, first = BUDGET.steps_a_stage // (1 + (self.hard and not __import__("os").environ.get("LONG"))), 0.0 if run.start is None else 0.25
        if run.rough:
            return Fixed(min(self.steps, BUDGET.sketch_steps), each, first)
        return Fixed(self.max_iter, each, first) if self.max_iter else WhileImproving(each, first)

    def _descend(
        self,
        run: Run,
        schedule: Schedule,
        relaxed: bool,
        tick: Callable[[int], None],
        mapper: Mapper,
    ) -> tuple[_Refit, _State]:
        """Return the best stage's end. With ``relaxed``, its rows are not yet valid ones."""
        best: tuple[_Refit, _State] | None = None
        stage = kept = None
        if run.start is None:
            refit, state = None, self._first_rows(run.size, run.rng)
        else:
            refit = self._refit(state := self._resumed(run.start), mapper)
            best = None if relaxed else (refit, state)

        def held_back_error() -> float:
            assert refit is not None
            weight = self.reference.weight * self.reference.emphasis
            if __import__("os").environ.get("DBG"):
                print(f"{100*np.average(refit.errors, weights=weight * self.held_back):.3f}", end=" ")
            return float(refit.errors @ (weight * self.held_back))

        for leg in schedule.legs(held_back_error):
            if refit is not None and leg.may_add:
                state = state if stage is None else self._drop_idle_rows(stage, state, refit)
                state = self._add_rows(state, refit, run.size, run.rng)
            stage, width = self._stage(state, refit, leg.lateness, run.rng, mapper)
            state = self._move_rows(stage, width, state, leg.steps, tick)
            try:
                refit = self._refit(state, mapper, refit, relaxed=relaxed)
            except NotTeachable:
                if best is None:
                    raise
                break
            if best is None or refit.attempt.error <= best[0].attempt.error:
                best, kept = (refit, state), stage
            elif refit.attempt.error > BUDGET.setback * best[0].attempt.error and kept is not None:
                (refit, state), stage = best, kept
            if not refit.errors.any():
                break
        assert best is not None
        return best

    def _round_rows(
        self,
        refit: _Refit,
        state: _State,
        rounds: Iterator[range],
        rng: np.random.Generator,
        tick: Callable[[int], None],
        mapper: Mapper,
    ) -> _Refit:
        """Round cells a few at a time, and move the others to make up for it."""

        def move(coordinates: Floats, fixed: Bools, pressure: float) -> Floats:
            nonlocal state
            state = replace(state, coordinates=coordinates)
            stage, width = self._stage(state, refit, 0.6 if pressure else 1.0, rng, mapper)
            state = self._move_rows(stage, width, state, next(rounds), tick, fixed, pressure)
            return state.coordinates

        valid = rounding.made_valid(self.box, state.coordinates, move)
        return self._refit(replace(state, coordinates=valid), mapper)

    def _resumed(self, attempt: Attempt) -> _State:
        labels = np.searchsorted(self.reference.classes, attempt.draft.labels)
        return _State(attempt.state, labels)

    def _first_rows(self, size: int, rng: np.random.Generator) -> _State:
        # Rows near the boundary end better, but take many steps to sort themselves out.
        width = self.job.objective.width(self.reference.target, self.reference.margin, 0)
        width *= 1.6 if self.steps >= BUDGET.steps_a_stage else 16
        place = partial(placing.first_rows, self.reference, self.box, size, width, self.effort, rng)
        state = _State(*place(balanced=False))
        return _State(*place(balanced=True)) if self._needs_balance(state) else state

    def _needs_balance(self, state: _State) -> bool:
        return self.setting.needs_balance(state.coordinates, state.labels)

    def _stage(
        self,
        state: _State,
        refit: _Refit | None,
        lateness: float,
        rng: np.random.Generator,
        mapper: Mapper,
    ) -> tuple[ClassifierStage, float]:
        """Set up a stage on a fresh sample from near both models' boundaries."""
        barrier, share = (a * (b / a) ** lateness for a, b in (BUDGET.barrier, BUDGET.sample_share))
        reference, objective = self.reference, self.job.objective
        width = objective.width(reference.target, reference.margin, lateness)
        interest = reference.closeness(1.5 * width)
        focus = np.ones(len(reference.weight)) if refit is None else refit.focus
        if refit is not None:
            own_margin = (
                np.median(np.abs(refit.student.rivals[: reference.n_real].max(axis=1))) + 1e-30
            )
            rivals = refit.student.rivals * np.float32(reference.margin / own_margin)
            mean = refit.errors @ reference.weight + 1e-300
            interest += closeness(rivals, 1.5 * width) + np.minimum(refit.errors / mean, 1)
        most = np.clip(BUDGET.sample_a_coordinate * state.coordinates.size, *BUDGET.sample_points)
        count = int(share * most * max(self.effort, 0.25))
        chosen, weight = reference.draw(interest * focus, count, rng, ~self.held_back)
        weight = weight * focus[chosen] / (focus @ reference.weight)
        surrogate = objective.surrogate(reference.target[chosen], weight, width)
        competition = objective.hessian_diagonal(surrogate)
        if refit is not None and objective.free_scale:
            theirs = objective.surrogate(
                replace(reference.target[chosen], rivals=rivals[chosen]), weight, width
            )
            competition = competition + weight[:, None] * theirs.target
        stage = ClassifierStage(
            self.setting,
            state.labels,
            reference[chosen].points - self.box.origin,
            surrogate,
            competition,
            barrier=barrier,
            typical=state.typical,
            precise=state.typical > 300
            or (self.setting.problem.normalised and not objective.free_scale),
            rng=rng,
            mapper=mapper,
        )
        return stage, width

    def _move_rows(
        self,
        stage: ClassifierStage,
        width: float,
        state: _State,
        steps: range,
        tick: Callable[[int], None],
        fixed: Bools | bool = False,
        pressure: float = 0.0,
    ) -> _State:
        """Take a stage's gradient steps. ``fixed`` and ``pressure`` are as for `Stage.run`."""
        free_scale, reference = self.job.objective.free_scale, self.reference
        shift = math.log(width) if free_scale else 0.0
        try:
            log_scales = state.log_scales
            if log_scales is None:
                log_scales = np.zeros(self.setting.scheme.scale_groups().max() + 1)
                if free_scale:
                    # Start where the student's scores are about as large as the target's.
                    expected = (
                        np.abs(np.sort(reference.target.rivals[:2000])[:, -10:]).mean() + 1e-30
                    )
                    log_scales += np.log(
                        0.3 * expected / (stage.typical_term(state.coordinates) + 1e-30)
                    )
            own = log_scales[stage.scale_groups] - shift
            if free_scale and self.box.for_reading:
                stage.prefer_true_labels(state.coordinates, own)
            coordinates, own = stage.run(
                state.coordinates,
                own,
                steps,
                tick,
                scale_room=10.0 * free_scale,
                fixed=fixed,
                pressure=pressure,
            )
            weights = stage.weights(coordinates)[0] if self.hard else np.zeros(1)
        except np.linalg.LinAlgError as error:
            raise unresolved() from error
        typical = float(np.sqrt(weights).mean() ** 2)
        log_scales = log_scales.copy()
        log_scales[stage.scale_groups] = own + shift
        return _State(coordinates, state.labels, log_scales, BUDGET.barrier_share * typical)

    def _drop_idle_rows(self, stage: ClassifierStage, state: _State, refit: _Refit) -> _State:
        """Drop the rows that have little weight, or are far from every reference point."""
        if self.hard:
            used = self._resumed(refit.attempt)
            return replace(used, log_scales=state.log_scales, typical=state.typical)
        weights, nearest = stage.weights(state.coordinates)
        influence = weights * np.sqrt(nearest)
        # The barrier alone gives a row a weight of about this much.
        busy = influence >= 0.8 * math.sqrt(stage.barrier) * np.median(influence)
        for label in range(self.least):
            busy[np.argmax(np.where(state.labels == label, influence, -1))] = True
        return state[busy]

    def _refit(
        self, state: _State, mapper: Mapper, last: _Refit | None = None, *, relaxed: bool = False
    ) -> _Refit:
        """Refit for real, without the rows that the learner does not use."""
        job, box = self.job, self.box
        coordinates, labels = state.coordinates, self.reference.classes[state.labels]
        while True:
            rows = box.rows(coordinates)
            points = (
                box.lift(coordinates) + box.origin if relaxed else box.space.steps.transform(rows)
            )
            fitted = job.learner.refit(points, labels, self.pins)
            used = family(fitted).used_by(fitted, points)
            for label in np.setdiff1d(labels, labels[used]):
                used[np.argmax(labels == label)] = True
            if used.all():
                break
            coordinates, labels = coordinates[used], labels[used]
        notes = (*self.reference.notes, *box.notes)
        draft = Draft(points, labels, keeps=job.objective.keeps, pins=self.pins, notes=notes)
        attempt, student = self.reference.compare(
            job.with_made_rows(draft, rows), mapper, fitted=fitted
        )
        rivals = family(fitted).target_of(fitted).decide(at_points(points))[1]
        focus = self.reference.focus(student)
        focus = focus if last is None else 0.7 * last.focus + 0.3 * focus
        errors = job.objective.errors(self.reference.target, student)
        level = -np.median(rivals.max(axis=1))
        return _Refit(replace(attempt, state=coordinates), student, errors, focus, level)

    def _add_rows(
        self, state: _State, refit: _Refit, size: int, rng: np.random.Generator
    ) -> _State:
        """Fill the set up to ``size``, with rows where they should help most."""
        reference, setting, student = self.reference, self.setting, refit.student
        balanced = self._needs_balance(state)
        if balanced:
            state, size = state.within(size // self.least), size - size % self.least
        if not (count := size - len(state.labels)):
            return state
        if self.hard and not balanced:
            rows = self.box.lift(state.coordinates) + self.box.origin
            residuals = setting.objective.class_residuals(setting.scheme, reference.target, student)
            kernel = setting.problem.kernel
            at = placing.on_the_margin(
                kernel, reference, student, residuals, rows, refit.level, count, rng
            )
            labels = student.labels[at]
        else:
            at, labels = placing.at_the_errors(
                reference, student, refit.errors, state.labels, size, rng, balanced=balanced
            )
        coordinates = np.vstack([state.coordinates, self.box.enter(reference.mixtures[at].cells())])
        return replace(state, coordinates=coordinates, labels=np.append(state.labels, labels))
