"""Move labelled rows until the classifier that they train does as the target does."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from teachset._util.arrays import Bools, Floats, Ints
from teachset._util.parallel import Mapper, thread_map
from teachset.data.space import at_points
from teachset.errors import NotTeachable
from teachset.models.learner import unresolved
from teachset.models.problems import Hinge
from teachset.objectives import Predictions
from teachset.teachers.base import Draft, Job, student_of, student_target, used_rows
from teachset.teachers.builders import Attempt, Builder, Tick
from teachset.teachers.optimize import placing, rounding
from teachset.teachers.optimize.box import Box
from teachset.teachers.optimize.budget import BUDGET
from teachset.teachers.optimize.class_stage import ClassifierStage, Setting
from teachset.teachers.pool import closeness, make_pool


@dataclass(frozen=True)
class _State:
    coordinates: Floats
    labels: Ints
    log_scales: Floats | None = None
    """At a width of 1."""
    typical: float = 0.0
    """The size of a row's weight, once it is known."""


@dataclass(frozen=True)
class _Trial:
    """A real refit, scored on the pool."""

    attempt: Attempt
    found: Predictions
    misses: Floats
    focus: Floats
    """A factor on each point's weight, averaged over the stages so far."""
    level: float
    """By how much the student leads at a typical one of its rows."""


class ClassifierOptimizer(Builder):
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
        # Few steps cannot overfit, so they need few points.
        self.effort = min(self.steps / BUDGET.steps, 1.0)
        demand = BUDGET.points_a_column * len(box.low) * (job.target.n_classes + 2) / 4
        room = BUDGET.most_cells // (job.points.shape[1] + 4 * job.target.n_classes)
        n_points = int(
            min(np.clip(min(demand, room), *BUDGET.made_points), 100 * job.n_rows) * self.effort
        )
        n_real = max(int(50_000 * self.effort), 4000)
        self.pool = pool = make_pool(job, n_points if self.steps >= 20 else 0, n_real)
        self.least = len(pool.classes)
        penalties = np.minimum(penalties, BUDGET.hard_margin / height)[pool.classes]
        problem = replace(problem, penalties=penalties)
        self.setting = Setting(problem, job.core.scheme(self.least), objective, box)
        if (support := job.learner.support()) is not None:
            self.n_own = support.points.shape[0]

    def own(self) -> Attempt | None:
        job, support = self.job, self.job.learner.support()
        rows = None if support is None else self.box.admit(support.points)
        if support is None or rows is None or len(np.unique(support.labels)) < 2:
            return None
        draft = Draft(support.points, support.labels, keeps=job.objective.keeps)
        try:
            student = student_of(job.learner, draft)
        except NotTeachable:
            return None
        if student.n_classes == self.least:
            link, found = self.pool.tried(job.objective, student, map)
            draft = replace(draft, link=link)
        else:
            found = self.pool.cloud.predict(job.objective, student, map)
            found = replace(found, labels=np.searchsorted(self.pool.classes, found.labels))
        return Attempt(job.made(draft, rows), self.pool.error(job.objective, found), np.zeros(0))

    def sketch(
        self,
        size: int,
        start: Attempt | None,
        rng: np.random.Generator,
        n_threads: int,
        progress: Tick,
    ) -> Attempt:
        # A much smaller set is a worse start than none.
        if start is not None and size > BUDGET.most_growth * len(start):
            start = None
        steps = max(math.ceil(BUDGET.sketch_share * self._steps(size)), min(self.steps, 60))
        return self._built(size, start, steps, rng, n_threads, progress)

    def build(
        self,
        size: int,
        start: Attempt | None,
        rng: np.random.Generator,
        n_threads: int,
        progress: Tick,
    ) -> Attempt:
        steps = math.ceil(self._steps(size) * (1 if start is None else BUDGET.resumed_share))
        return self._built(size, start, steps, rng, n_threads, progress)

    def _steps(self, size: int) -> int:
        usual = float(np.interp(size * len(self.box.low), *BUDGET.steps_by_coordinates))
        # Shares of categories are slow to settle.
        usual *= BUDGET.category_slowdown if self.box.groups and usual == BUDGET.steps else 1
        usual = min(usual * BUDGET.hard_slowdown, 600) if self.hard else usual
        # A tiny table cannot tell a polished set from a rough one.
        return self.max_iter or int(min(usual, BUDGET.steps_a_row * max(self.job.n_rows, 32)))

    def _built(
        self,
        size: int,
        start: Attempt | None,
        steps: int,
        rng: np.random.Generator,
        n_threads: int,
        progress: Tick,
    ) -> Attempt:
        n_stages = int(
            np.clip(steps // BUDGET.steps_a_stage * (1 + self.hard), 1 + (steps >= 16), 24)
        )
        ends = np.linspace(0, steps, n_stages + 1).astype(int)
        per_round = int(
            np.clip(BUDGET.steps_a_round * steps // BUDGET.steps, 3, BUDGET.steps_a_round)
        )
        total = steps + per_round * rounding.n_rounds(self.box)
        best: tuple[_Trial, _State] | None = None
        trial: _Trial | None = None

        def tick(done: int) -> None:
            progress(done, total)

        with thread_map(n_threads) as mapper:
            if start is None:
                state = self._seeded(size, rng)
            else:
                trial = self._tried(state := self._resumed(start), mapper)
                best = None if total > steps else (trial, state)
                state = self._grown(state, trial, size, rng)

            for number in range(n_stages):
                lateness = number / (n_stages - 1) if n_stages > 1 else 0.3
                lateness = lateness if start is None else 0.25 + 0.75 * lateness
                stage, width = self._stage(state, trial, lateness, rng, mapper)
                state = self._moved(stage, width, state, range(*ends[number : number + 2]), tick)
                try:
                    trial = self._tried(state, mapper, trial, relaxed=total > steps)
                except NotTeachable:
                    if best is None:
                        raise
                    break
                if best is None or trial.attempt.error <= best[0].attempt.error:
                    best = trial, state
                if not trial.misses.any():
                    break
                # A new row needs two stages to settle.
                if number < n_stages - 2:
                    state = self._grown(self._busy(stage, state, trial), trial, size, rng)

            assert best is not None
            trial, state = best
            if total > steps:
                rounds = (range(at, at + per_round) for at in range(steps, total, per_round))

                def move(coordinates: Floats, fixed: Bools, pressure: float) -> Floats:
                    nonlocal state
                    state = replace(state, coordinates=coordinates)
                    stage, width = self._stage(state, trial, 0.6 if pressure else 1.0, rng, mapper)
                    state = self._moved(stage, width, state, next(rounds), tick, fixed, pressure)
                    return state.coordinates

                valid = rounding.made_valid(self.box, state.coordinates, move)
                trial = self._tried(replace(state, coordinates=valid), mapper)
        tick(total)
        return trial.attempt

    def _resumed(self, attempt: Attempt) -> _State:
        labels = np.searchsorted(self.pool.classes, attempt.candidate.draft.labels)
        return _State(attempt.state, labels)

    def _seeded(self, size: int, rng: np.random.Generator) -> _State:
        # Rows near the boundary end better, but take many steps to sort themselves out.
        width = self.job.objective.width(self.pool.target, self.pool.margin, 0)
        width *= 1.6 if self.steps >= BUDGET.steps_a_stage else 16
        return _State(*placing.first_rows(self.pool, self.box, size, width, self.effort, rng))

    def _stage(
        self,
        state: _State,
        trial: _Trial | None,
        lateness: float,
        rng: np.random.Generator,
        mapper: Mapper,
    ) -> tuple[ClassifierStage, float]:
        """On a fresh sample from near both models' boundaries."""
        barrier, share = (a * (b / a) ** lateness for a, b in (BUDGET.barrier, BUDGET.sample_share))
        pool, objective = self.pool, self.job.objective
        width = objective.width(pool.target, pool.margin, lateness)
        interest = pool.closeness(1.5 * width)
        focus = np.ones(len(pool.weight)) if trial is None else trial.focus
        if trial is not None:
            own_margin = np.median(np.abs(trial.found.rivals[: pool.n_real].max(axis=1))) + 1e-30
            rivals = trial.found.rivals * np.float32(pool.margin / own_margin)
            mean = trial.misses @ pool.weight + 1e-300
            interest += closeness(rivals, 1.5 * width) + np.minimum(trial.misses / mean, 1)
        most = np.clip(BUDGET.sample_a_coordinate * state.coordinates.size, *BUDGET.sample_points)
        count = int(share * most * max(self.effort, 0.25))
        chosen, weight = pool.draw(interest * focus, count, rng)
        weight = weight * focus[chosen] / (focus @ pool.weight)
        surrogate = objective.surrogate(pool.target[chosen], weight, width)
        competition = objective.hessian_diagonal(surrogate)
        if trial is not None and objective.free_scale:
            theirs = objective.surrogate(
                replace(pool.target[chosen], rivals=rivals[chosen]), weight, width
            )
            competition = competition + weight[:, None] * theirs.target
        stage = ClassifierStage(
            self.setting,
            state.labels,
            pool.cloud[chosen].points() - self.box.origin,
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

    def _moved(
        self,
        stage: ClassifierStage,
        width: float,
        state: _State,
        steps: range,
        tick: Callable[[int], None],
        fixed: Bools | bool = False,
        pressure: float = 0.0,
    ) -> _State:
        free_scale, pool = self.job.objective.free_scale, self.pool
        shift = math.log(width) if free_scale else 0.0
        try:
            log_scales = state.log_scales
            if log_scales is None:
                log_scales = np.zeros(self.setting.scheme.scale_groups().max() + 1)
                if free_scale:
                    # Start where the student's scores are about as large as the target's.
                    wanted = np.abs(np.sort(pool.target.rivals[:2000])[:, -10:]).mean() + 1e-30
                    log_scales += np.log(
                        0.3 * wanted / (stage.typical_term(state.coordinates) + 1e-30)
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

    def _busy(self, stage: ClassifierStage, state: _State, trial: _Trial) -> _State:
        """Without the rows that have little weight, or are far from every reference point."""
        if self.hard:
            used = self._resumed(trial.attempt)
            return replace(used, log_scales=state.log_scales, typical=state.typical)
        weights, nearest = stage.weights(state.coordinates)
        influence = weights * np.sqrt(nearest)
        # The barrier alone gives a row a weight of about this much.
        busy = influence >= 0.8 * math.sqrt(stage.barrier) * np.median(influence)
        for label in range(self.least):
            busy[np.argmax(np.where(state.labels == label, influence, -1))] = True
        return replace(state, coordinates=state.coordinates[busy], labels=state.labels[busy])

    def _tried(
        self, state: _State, mapper: Mapper, last: _Trial | None = None, *, relaxed: bool = False
    ) -> _Trial:
        """Refit for real, without the rows that the learner does not use."""
        job, box = self.job, self.box
        coordinates, labels = state.coordinates, self.pool.classes[state.labels]
        while True:
            rows = box.rows(coordinates)
            points = (
                box.lift(coordinates) + box.origin if relaxed else box.space.steps.transform(rows)
            )
            student = job.learner.refit(points, labels, self.pins)
            used = used_rows(student, points, labels)
            if used.all():
                break
            coordinates, labels = coordinates[used], labels[used]
        link, found = self.pool.tried(job.objective, student_target(student), mapper)
        keeps, notes = job.objective.keeps, (*self.pool.notes, *box.notes)
        draft = Draft(points, labels, keeps=keeps, pins=self.pins, link=link, notes=notes)
        attempt = Attempt(job.made(draft, rows), self.pool.error(job.objective, found), coordinates)
        level = -np.median(student_target(student).decide(at_points(points))[1].max(axis=1))
        focus = np.ones(len(self.pool.weight)) * job.objective.focus(
            self.pool.target, found, self.pool.weight
        )
        focus = focus if last is None else 0.7 * last.focus + 0.3 * focus
        return _Trial(attempt, found, job.objective.errors(self.pool.target, found), focus, level)

    def _grown(self, state: _State, trial: _Trial, size: int, rng: np.random.Generator) -> _State:
        pool, setting, found = self.pool, self.setting, trial.found
        if not (count := size - len(state.labels)):
            return state
        if self.hard:
            rows = self.box.lift(state.coordinates) + self.box.origin
            pulls, kernel = (
                setting.objective.class_residuals(setting.scheme, pool.target, found),
                setting.problem.kernel,
            )
            at = placing.on_the_margin(kernel, pool, found, pulls, rows, trial.level, count, rng)
            labels = found.labels[at]
        else:
            at, labels = placing.at_the_errors(pool, found, trial.misses, state.labels, size, rng)
        coordinates = np.vstack([state.coordinates, self.box.enter(pool.cloud[at].cells())])
        return replace(state, coordinates=coordinates, labels=np.append(state.labels, labels))
