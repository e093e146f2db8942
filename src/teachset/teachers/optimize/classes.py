"""Move labelled rows until the classifier that they train predicts as the target does."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from teachset.arrays import Bools, Floats, Ints
from teachset.errors import NotTeachable
from teachset.kernels import DotKernel
from teachset.models.reading import Hinge, Pins
from teachset.models.target import scorer_of, unresolved, used_rows
from teachset.parallel import Mapper, thread_map
from teachset.teachers.base import Draft, Job
from teachset.teachers.optimize.box import MADE, Box
from teachset.teachers.optimize.duals import PairDuals
from teachset.teachers.optimize.stage import Reference, Stage
from teachset.teachers.pool import closeness, make_pool, typical_margin
from teachset.teachers.runs import Attempt, Run, Tell
from teachset.teachers.seeding import centres, share_out

STEPS = 600
_STEPS_PER_STAGE = 60
# Each runs from its first value to its last over the stages.
_BARRIER = 3e-2, 1e-4
_TEMPERATURE = 0.25, 0.10
_SAMPLE = 10_000, 36_000
_MADE_POINTS = 150_000
# A weight this far above a typical one stands in for a hard margin.
_HARD_MARGIN = 1e6


@dataclass(frozen=True)
class _State:
    coordinates: Floats
    labels: Ints
    log_scales: Floats | None = None
    """At a temperature of 1."""


@dataclass(frozen=True)
class _Trial:
    """A real refit, scored on the pool."""

    attempt: Attempt
    said: Ints
    wrong: Bools
    rivals: Floats


class ClassifierRun(Run):
    def __init__(self, job: Job, problem: Hinge, box: Box, steps: int | None) -> None:
        assert isinstance(problem.kernel, DotKernel) and job.points is not None
        self.target, self.kernel, self.box = job.target, problem.kernel, box
        self.steps, self.intercept = steps or STEPS, problem.intercept
        gram = self.kernel.gram(job.points[:200], job.points[:200])
        height = gram.diagonal().mean()
        # LIBSVM keeps kernel values in single precision.
        if not self.kernel.stationary and not 1e-6 * height < height - gram.mean() < 1e36:
            raise unresolved()

        self.pins: Pins = {}
        penalties = problem.penalties
        if np.isinf(penalties).any() and not self.kernel.stationary:
            why = "at C=inf the learner rescales its rows, which Optimize cannot follow"
            penalties = np.full(2, float(f"{100 / height:.1g}"))
            self.pins = {"C": (float(penalties[0]), why)}
        # Few steps cannot overfit, so they need few points.
        self.effort = min(self.steps / STEPS, 1.0)
        n_points = int(_MADE_POINTS * self.effort)
        self.pool = make_pool(job, n_points if self.steps >= 20 else 0, max(n_points, 4000))
        self.pool.check_size(job.size)
        self.penalties = np.minimum(penalties, _HARD_MARGIN / height)[self.pool.classes]

    @property
    def least(self) -> int:
        return len(self.pool.classes)

    @property
    def n_own(self) -> float:
        support = self.target.reading.support
        return math.inf if support is None else len(support.points)

    def own(self) -> Attempt | None:
        support = self.target.reading.support
        rows = None if support is None else self.box.admit(support.points)
        if support is None or rows is None or len(np.unique(support.labels)) < 2:
            return None
        try:
            student = self.target.refit(support.points, support.labels, {})
        except NotTeachable:
            return None
        some = slice(None, None, len(self.pool.labels) // 20_000 + 1)
        said = np.unique(support.labels)[scorer_of(student)(self.pool.cloud[some])[0]]
        wrong = said != self.pool.classes[self.pool.labels[some]]
        error = float(np.average(wrong, weights=self.pool.weight[some]))
        return Attempt(Draft(support.points, support.labels, rows=rows), error)

    def build(
        self, size: int, start: Draft | None, rng: np.random.Generator, n_threads: int, tell: Tell
    ) -> Attempt:
        # A search builds many sizes, each from the last, and so takes fewer steps for each.
        steps = self.steps if start is None else math.ceil(0.6 * self.steps)
        n_stages = int(np.clip(steps // _STEPS_PER_STAGE, 1 + (steps >= 40), 20))
        ends = np.linspace(0, steps, n_stages + 1).astype(int)
        best: Attempt | None = None
        trial: _Trial | None = None
        with thread_map(n_threads) as mapper:
            if start is None or start.rows is None:
                state = self._seeded(size, rng)
            else:
                labels = np.searchsorted(self.pool.classes, start.labels)
                state = _State(self.box.resume(start.rows), labels)
                trial = self._tried(state, mapper)
                best, state = trial.attempt, self._grown(state, trial, size, rng)

            for number in range(n_stages):
                lateness = number / (n_stages - 1) if n_stages > 1 else 0.3
                part = range(ends[number], ends[number + 1])
                state, idle = self._moved(
                    state, trial, lateness, part, rng, mapper, lambda done: tell(done, steps)
                )
                try:
                    trial = self._tried(state, mapper)
                except NotTeachable:
                    if best is None:
                        raise
                    break
                if best is None or trial.attempt.error <= best.error:
                    best = trial.attempt
                if not trial.wrong.any():
                    break
                # A new row needs two stages to settle.
                if number < n_stages - 2:
                    kept = _State(state.coordinates[~idle], state.labels[~idle], state.log_scales)
                    state = self._grown(kept, trial, size, rng)
        tell(steps, steps)
        assert best is not None
        return best

    def _seeded(self, size: int, rng: np.random.Generator) -> _State:
        """k-means centres of the points near the boundary, shared almost evenly by the classes."""
        pool = self.pool
        # Rows near the boundary end better, but take many steps to sort themselves out.
        near = closeness(pool.rivals, 0.4 if self.steps >= _STEPS_PER_STAGE else 4.0) * pool.weight
        counts = share_out(size, np.bincount(pool.labels, near) ** 0.25, np.ones(self.least, int))
        found = []
        for label, n_rows in enumerate(counts):
            members = np.flatnonzero(pool.labels == label)
            n_drawn = max(int(3000 * self.effort) // len(counts), min(20 * n_rows, 8000))
            chosen = rng.choice(members, n_drawn, p=near[members] / near[members].sum())
            found.append(centres(pool.cloud[chosen], n_rows, rng))
        labels = np.repeat(np.arange(len(found)), [len(rows) for rows in found])
        return _State(self.box.enter(np.vstack(found)), labels)

    def _moved(
        self,
        state: _State,
        trial: _Trial | None,
        lateness: float,
        steps: range,
        rng: np.random.Generator,
        mapper: Mapper,
        tick: Callable[[int], None],
    ) -> tuple[_State, Bools]:
        """Descend on a fresh sample from near both boundaries. Also says which rows ended idle."""
        barrier, temperature, n_points = (
            first * (last / first) ** lateness for first, last in (_BARRIER, _TEMPERATURE, _SAMPLE)
        )
        pool = self.pool
        interest = closeness(pool.rivals, 1.5 * temperature)
        if trial is not None:
            interest += closeness(trial.rivals, 1.5 * temperature) + trial.wrong
        chosen, weight = pool.draw(interest, int(n_points * max(self.effort, 0.15)), rng)
        points, logits = pool.cloud[chosen] - self.box.origin, pool.rivals[chosen] / temperature
        duals = PairDuals(state.labels, self.penalties, intercept=self.intercept)
        reference = Reference(points, pool.labels[chosen], logits, weight)
        stage = Stage(self.kernel, self.box, duals, reference, barrier, rng, mapper)

        shift = math.log(temperature)
        log_scales = None if state.log_scales is None else state.log_scales - shift
        try:
            coordinates, log_scales = stage.run(state.coordinates, log_scales, steps, tick)
            coordinates = self.box.settled(coordinates)
            influence = stage.influence(coordinates)
        except np.linalg.LinAlgError as error:
            raise unresolved() from error
        # The barrier alone gives a row a weight of about this much.
        idle = influence < 0.8 * math.sqrt(barrier) * np.median(influence)
        for label in range(self.least):
            idle[np.argmax(np.where(state.labels == label, influence, -1))] = False
        return _State(coordinates, state.labels, log_scales + shift), idle

    def _tried(self, state: _State, mapper: Mapper) -> _Trial:
        """Refit for real, without the rows that the learner does not use."""
        rows, labels = self.box.rows(state.coordinates), self.pool.classes[state.labels]
        while True:
            points = self.box.placement.seen(rows)
            student = self.target.refit(points, labels, self.pins)
            used = used_rows(student, points, labels)
            if used.all():
                break
            rows, labels = rows[used], labels[used]
        said, rivals = self.pool.cloud.scored(scorer_of(student), mapper)
        wrong = said != self.pool.labels
        notes = (*self.pool.notes(self.target), MADE)
        draft = Draft(points, labels, pins=self.pins, notes=notes, rows=rows)
        margin = typical_margin(rivals[: len(self.pool.cloud.rows)])
        return _Trial(Attempt(draft, float(wrong @ self.pool.weight)), said, wrong, rivals / margin)

    def _grown(self, state: _State, trial: _Trial, size: int, rng: np.random.Generator) -> _State:
        """Add rows where the student errs, in the classes that its errors involve most."""
        pool, wrong = self.pool, trial.wrong
        errors = np.zeros(self.least)
        for side in pool.labels, trial.said:
            errors += np.bincount(side[wrong], pool.weight[wrong], minlength=self.least)
        have = np.bincount(state.labels, minlength=self.least)
        extra = share_out(size, errors + 1e-12, have) - have
        for label in np.flatnonzero(extra):
            members = np.flatnonzero(pool.labels == label)
            need = wrong[members] + 1e-3 * closeness(pool.rivals[members], 0.25).astype(float)
            n_new = min(extra[label], len(members))
            chosen = rng.choice(members, n_new, replace=False, p=need / need.sum())
            state = replace(
                state,
                coordinates=np.vstack([state.coordinates, self.box.enter(pool.cloud[chosen])]),
                labels=np.append(state.labels, [label] * n_new),
            )
        return state
