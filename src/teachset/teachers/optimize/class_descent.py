"""One descent of a classifier's rows: its stages, and the real refits between them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from teachset._util.arrays import Bools, Floats, Ints
from teachset._util.parallel import Mapper
from teachset.data.space import at_points
from teachset.errors import NotTeachable
from teachset.models import family
from teachset.objectives import Predictions
from teachset.teachers.base import Attempt, Draft
from teachset.teachers.optimize import placing, rounding
from teachset.teachers.optimize.budget import BUDGET
from teachset.teachers.optimize.class_stage import ClassifierStage, Setting
from teachset.teachers.optimize.flips import flipped
from teachset.teachers.optimize.replacements import Replacements
from teachset.teachers.optimize.schedule import Course, Schedule
from teachset.teachers.reference import ReferencePoints, closeness


@dataclass(frozen=True)
class State:
    coordinates: Floats
    """The rows, in the `Box`'s coordinates."""
    labels: Ints
    log_scales: Floats | None = None
    """The logarithm of a free factor on each score, for a loss whose width is 1."""

    def __getitem__(self, rows: Bools) -> "State":
        return replace(self, coordinates=self.coordinates[rows], labels=self.labels[rows])

    def within(self, most: int) -> "State":
        """Keep at most this many rows of each class."""
        earlier = np.tril(self.labels[:, None] == self.labels, -1).sum(axis=1)
        return self[earlier < most]


@dataclass(frozen=True)
class Refit:
    """A real refit, scored on the reference points."""

    attempt: Attempt
    student: Predictions
    errors: Floats
    focus: Floats
    """A factor on each point's weight, averaged over the stages so far."""
    level: float
    """By how much the student leads at a typical one of its rows."""


@dataclass(frozen=True)
class Descent:
    """Places rows, and then improves them in stages, of which it keeps the best.

    A stage samples reference points, moves the rows by gradient, refits the real learner, drops the
    rows that are idle, and adds rows where the student errs.
    """

    setting: Setting
    reference: ReferencePoints
    size: int
    rng: np.random.Generator
    mapper: Mapper
    tick: Callable[[int], None]

    def run(self, course: Course, start: Attempt | None) -> Attempt:
        """Descend, and then make the rows valid if they need it, in rounds of a few steps."""
        box, relaxed = self.setting.box, course.most_steps > course.descent.most_steps
        state = self._first_rows() if start is None else self._resumed(start)
        refit = None if start is None else self._refit(state)
        refit, state = self._stages(course.descent, state, refit, relaxed=relaxed)
        if box.groups:
            state = replace(state, coordinates=box.with_leading_levels(state.coordinates))
            refit = self._refit(state, refit, relaxed=True)
            refit, state = self._stages(course.flips, state, refit, relaxed=True, flips=True)
        if not relaxed:
            return refit.attempt
        rounds = course.number_rounds()

        def move(coordinates: Floats, fixed: Bools) -> Floats:
            nonlocal state
            state = replace(state, coordinates=coordinates)
            state = self._move_rows(self._stage(state, refit, 1.0), state, next(rounds), fixed)
            return state.coordinates

        valid = rounding.with_round_numbers(box, state.coordinates, move)
        return self._refit(replace(state, coordinates=valid)).attempt

    def _stages(
        self,
        schedule: Schedule,
        state: State,
        refit: Refit | None,
        *,
        relaxed: bool,
        flips: bool = False,
    ) -> tuple[Refit, State]:
        """Return the best stage's end. With ``relaxed``, its rows are not yet valid ones."""
        best = None if refit is None or relaxed else (refit, state)
        stage = None
        box, reference = self.setting.box, self.reference
        held_back = reference.every(BUDGET.held_back)

        def held_back_error() -> float:
            assert refit is not None
            return float(refit.errors @ (reference.weight * reference.emphasis * held_back))

        for leg in schedule.legs(held_back_error):
            if refit is not None and stage is not None and (leg.may_add or self.setting.hard):
                state = self._drop_idle_rows(stage, state, refit)
            if refit is not None and leg.may_add:
                state = self._add_rows(state, refit)
            stage = self._stage(state, refit, leg.lateness, ~(held_back & leg.holds_back))
            state = self._flipped(stage, state) if flips else state
            state = self._move_rows(stage, state, leg.steps, box.is_level & flips)
            try:
                refit = self._refit(state, refit, relaxed=relaxed)
            except NotTeachable:
                if best is None:
                    raise
                break
            if best is None or refit.attempt.error <= best[0].attempt.error:
                best = refit, state
            if not refit.errors.any():
                break
        assert best is not None
        return best

    def _flipped(self, stage: ClassifierStage, state: State) -> State:
        box = self.setting.box
        coordinates = box.with_leading_levels(state.coordinates)
        loss = Replacements.around(stage, coordinates, self._log_scales(stage, state))
        price = BUDGET.conflict_price * (loss.value - stage.floor) / len(coordinates)
        return replace(
            state, coordinates=flipped(loss, box, coordinates, stage.reach / 10, price, self.rng)
        )

    def _resumed(self, attempt: Attempt) -> State:
        return State(attempt.state, np.searchsorted(self.reference.classes, attempt.draft.labels))

    def _first_rows(self) -> State:
        reference, setting = self.reference, self.setting
        # Rows near the boundary end better, but take many steps to sort themselves out.
        width = setting.objective.width(reference.target, reference.margin, 0)
        width *= 1.6 if setting.steps >= BUDGET.steps_a_stage else 16
        place = partial(
            placing.first_rows, reference, setting.box, self.size, width, setting.effort, self.rng
        )
        state = State(*place(balanced=False))
        balanced = setting.needs_balance(state.coordinates, state.labels)
        return State(*place(balanced=True)) if balanced else state

    def _stage(
        self, state: State, refit: Refit | None, lateness: float, among: Bools | bool = True
    ) -> ClassifierStage:
        """Set up a stage on a fresh sample from near both models' boundaries."""
        barrier, share = (a * (b / a) ** lateness for a, b in (BUDGET.barrier, BUDGET.sample_share))
        reference, setting, objective = self.reference, self.setting, self.setting.objective
        width = objective.width(reference.target, reference.margin, lateness)
        interest = reference.closeness(1.5 * width)
        focus = np.ones(len(reference)) if refit is None else refit.focus
        if refit is not None:
            leads = refit.student.rivals[: reference.n_real].max(axis=1)
            own_margin = np.median(np.abs(leads)) + 1e-30
            rivals = refit.student.rivals * np.float32(reference.margin / own_margin)
            mean = refit.errors @ reference.weight + 1e-300
            interest += closeness(rivals, 1.5 * width) + np.minimum(refit.errors / mean, 1)
        most = np.clip(BUDGET.sample_a_coordinate * state.coordinates.size, *BUDGET.sample_points)
        n_points = int(share * most * max(setting.effort, 0.25))
        chosen, weight = reference.draw(interest * focus, n_points, self.rng, among)
        weight = weight * focus[chosen] / (focus @ reference.weight)
        surrogate = objective.surrogate(reference.target[chosen], weight, width)
        competition = objective.hessian_diagonal(surrogate)
        if refit is not None and objective.free_scale:
            theirs = objective.surrogate(
                replace(reference.target[chosen], rivals=rivals[chosen]), weight, width
            )
            competition = competition + weight[:, None] * theirs.target
        return ClassifierStage(
            setting,
            state.labels,
            reference[chosen].points - setting.box.origin,
            surrogate,
            competition,
            log_width=math.log(width) if objective.free_scale else 0.0,
            barrier=barrier,
            rng=self.rng,
            mapper=self.mapper,
        )

    def _log_scales(self, stage: ClassifierStage, state: State) -> Floats:
        """Return those of the stage's own scores, for its own width."""
        assert state.log_scales is not None
        return state.log_scales[stage.scale_groups] - stage.log_width

    def _first_log_scales(self, stage: ClassifierStage, state: State) -> Floats:
        """Start where the student's scores are about as large as the target's."""
        log_scales = np.zeros(self.setting.scheme.scale_groups().max() + 1)
        if not self.setting.objective.free_scale:
            return log_scales
        expected = np.abs(np.sort(self.reference.target.rivals[:2000])[:, -10:]).mean() + 1e-30
        return log_scales + np.log(0.3 * expected / (stage.typical_term(state.coordinates) + 1e-30))

    def _move_rows(self, stage: ClassifierStage, state: State, steps: range, fixed: Bools) -> State:
        """Take a stage's gradient steps, in the coordinates that are not ``fixed``."""
        setting, free_scale = self.setting, self.setting.objective.free_scale
        known = state.log_scales
        log_scales = self._first_log_scales(stage, state) if known is None else known.copy()
        own = self._log_scales(stage, replace(state, log_scales=log_scales))
        if free_scale and setting.box.for_reading:
            stage.prefer_true_labels(state.coordinates, own)
        coordinates, own = stage.run(
            state.coordinates, own, steps, self.tick, scale_room=10.0 * free_scale, fixed=fixed
        )
        log_scales[stage.scale_groups] = own + stage.log_width
        return State(coordinates, state.labels, log_scales)

    def _refit(self, state: State, last: Refit | None = None, *, relaxed: bool = False) -> Refit:
        """Refit for real, without the rows that the learner does not use."""
        reference, box, pins = self.reference, self.setting.box, self.setting.pins
        job, coordinates, labels = reference.job, state.coordinates, reference.classes[state.labels]
        while True:
            rows = box.rows(coordinates)
            points = (
                box.lift(coordinates) + box.origin if relaxed else box.space.steps.transform(rows)
            )
            fitted = job.learner.refit(points, labels, pins)
            used = family(fitted).used_by(fitted, points)
            for label in np.setdiff1d(labels, labels[used]):
                used[np.argmax(labels == label)] = True
            if used.all():
                break
            coordinates, labels = coordinates[used], labels[used]
        notes = (*reference.notes, *box.notes)
        draft = Draft(points, labels, keeps=job.objective.keeps, pins=pins, notes=notes)
        attempt, student = reference.compare(
            job.with_made_rows(draft, rows), self.mapper, fitted=fitted
        )
        rivals = family(fitted).target_of(fitted).decide(at_points(points))[1]
        focus = reference.focus(student)
        focus = focus if last is None else 0.7 * last.focus + 0.3 * focus
        errors = job.objective.errors(reference.target, student)
        level = -np.median(rivals.max(axis=1))
        return Refit(replace(attempt, state=coordinates), student, errors, focus, level)

    def _drop_idle_rows(self, stage: ClassifierStage, state: State, refit: Refit) -> State:
        """Drop the rows that have little weight, or are far from every reference point."""
        if self.setting.hard:
            return replace(self._resumed(refit.attempt), log_scales=state.log_scales)
        weights, nearest = stage.weights(state.coordinates)
        influence = weights * np.sqrt(nearest)
        # The barrier alone gives a row a weight of about this much.
        busy = influence >= 0.8 * math.sqrt(stage.barrier) * np.median(influence)
        for label in range(len(self.reference.classes)):
            busy[np.argmax(np.where(state.labels == label, influence, -1))] = True
        return state[busy]

    def _add_rows(self, state: State, refit: Refit) -> State:
        """Fill the set up to its size, with rows where they should help most."""
        reference, setting, student, size = self.reference, self.setting, refit.student, self.size
        box, n_classes = setting.box, len(reference.classes)
        balanced = setting.needs_balance(state.coordinates, state.labels)
        if balanced:
            state, size = state.within(size // n_classes), size - size % n_classes
        if not (n_new := size - len(state.labels)):
            return state
        if setting.hard and not balanced:
            rows = box.lift(state.coordinates) + box.origin
            residuals = setting.objective.class_residuals(setting.scheme, reference.target, student)
            kernel = setting.problem.kernel
            at = placing.on_the_margin(
                kernel, reference, student, residuals, rows, refit.level, n_new, self.rng
            )
            labels = student.labels[at]
        else:
            at, labels = placing.at_the_errors(
                reference, student, refit.errors, state.labels, size, self.rng, balanced=balanced
            )
        coordinates = np.vstack([state.coordinates, box.enter(reference.mixtures[at].cells())])
        return replace(state, coordinates=coordinates, labels=np.append(state.labels, labels))
