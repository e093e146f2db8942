"""Choose and order the real rows that an SGD classifier is to pass through."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import count

import numpy as np
from scipy import sparse

from teachset._util.arrays import Floats, Ints
from teachset._util.parallel import one_blas_thread
from teachset.models.forms import SequenceForm
from teachset.teachers.base import Draft, Job, student_target
from teachset.teachers.builders import Attempt, Builder, Tick
from teachset.teachers.pool import make_pool
from teachset.teachers.select.budget import BUDGET
from teachset.teachers.select.sequence.planner import ParameterNorm, Planner
from teachset.teachers.select.sequence.pocket import Sample, pocketed
from teachset.teachers.select.sequence.rows import as_met, extended, offered
from teachset.wording import Words


class SequenceSelector(Builder):
    """Plans once for the target's parameters and once for the metric. Real refits decide."""

    def __init__(self, job: Job, form: SequenceForm, weighted: bool) -> None:
        super().__init__(job)
        self.weighted = weighted
        self.pool = pool = make_pool(
            job, min(BUDGET.sequence_made_points, 20 * job.n_rows), real_classes=True
        )
        self.least, labels = len(pool.classes), pool.target.labels[: pool.n_real].copy()
        for label in np.setdiff1d(np.arange(self.least), labels):
            labels[pool.members(label, pool.n_real)] = label
        self.positions = offered(replace(job, n_rows=pool.n_real), labels)
        self.rows, self.labels = as_met(job, self.positions), labels[self.positions]
        self.form = _among(form, pool.classes)
        self.goal = self.form.parameters
        if job.learner.needs_scale and self.least == 2:
            self.goal = _at_the_threshold(self.goal, job.points[: pool.n_real], labels)

    def build(
        self,
        size: int,
        start: Attempt | None,
        rng: np.random.Generator,
        n_threads: int,
        progress: Tick,
    ) -> Attempt:
        near, good = self._attempts(size, 1.0, progress)
        price = near.error - good.error
        # A sequence that ends farther from the parameters than it began is not worth any price.
        with np.errstate(over="ignore", invalid="ignore"):
            left = np.linalg.norm(self._planner(ParameterNorm()).end_of(near.state) - self.goal)
        approaches = self.weighted or left < np.linalg.norm(self.goal)
        if price > BUDGET.parameters_price * approaches * (
            self.job.objective.metric == "disagreement"
        ):
            return good
        if price <= 0.01:
            return near
        note = Words(
            "The sequence is planned to end nearest the target's parameters. {metric:worst-class} "
            "or a {tolerance} plans for its predictions alone, and keeps more of them."
        )
        return replace(near, candidate=near.candidate.with_notes(note))

    def sketch(
        self,
        size: int,
        start: Attempt | None,
        rng: np.random.Generator,
        n_threads: int,
        progress: Tick,
    ) -> Attempt:
        return min(self._attempts(size, 0.05, progress), key=lambda attempt: attempt.error)

    def _attempts(self, size: int, effort: float, progress: Tick) -> tuple[Attempt, Attempt]:
        size, calls = min(size, len(self.labels)), count()

        def tick() -> None:
            # How many sweeps it will take is not known.
            progress(100 - 3000 // (30 + next(calls)), 101)

        def planned(planner: Planner, goal: Floats, start: Ints, effort: float) -> Attempt:
            order = planner.plan(goal, start, effort, tick).order
            weights = planner.weights(order, goal, effort, tick) if self.weighted else None
            return self._attempt(order, weights)

        with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
            plain = self._planner(ParameterNorm())
            near = planned(plain, self.goal, plain.greedy(self.goal, size, tick), effort)
            others = [planned(self._by_scores, *self._scaled(size, tick), effort / 4)]
            for again in range(max(1, min(4, int(effort * 1000 / size / len(self.goal))))):
                order = pocketed(plain, self._sample, size, self.job.rng(6, again), tick)
                others.append(self._attempt(order, np.ones(len(order)) if self.weighted else None))
        progress(101, 101)
        return near, min(others, key=lambda attempt: attempt.error)

    def _planner(self, norm: ParameterNorm) -> Planner:
        pace = self.form.pace(sparse.issparse(self.rows))
        return Planner(self.form, self.rows, self.labels, pace, norm)

    @cached_property
    def _sample(self) -> Sample:
        """The points that matter to the metric."""
        pool, objective = self.pool, self.job.objective
        near = pool.closeness(objective.width(pool.target, 3 * pool.margin, 0))
        near = near if self.least == 2 else near**0  # Many classes' scores are learnt all over.
        chosen, weight = pool.draw(near, BUDGET.sequence_sample_points, self.job.rng(5))
        return Sample(
            extended(pool.cloud[chosen].points(), 1.0), pool.target.labels[chosen], weight
        )

    @cached_property
    def _by_scores(self) -> Planner:
        """Measures parameters by their scores on the sample."""
        points, objective = self._sample.points, self.job.objective
        points = points if sparse.issparse(points) else np.asarray(np.linalg.qr(points, mode="r"))
        return self._planner(ParameterNorm(points, centred=self.least > 2 and objective.free_scale))

    def _scaled(self, size: int, tick: Callable[[], None]) -> tuple[Floats, Ints]:
        """The multiple of the goal whose direction a greedy sequence gets nearest, and that one."""
        planner, goal = self._by_scores, self.goal
        norm, options = planner.norm, []
        length = np.sqrt(norm.square(goal)) + 1e-300
        step = self.form.schedule.first * np.sqrt(np.median(planner.heights)) / length
        scales = step * np.geomspace(0.5, max(size / 4, 2), 5)
        for scale in (1.0, *scales) if self.job.objective.free_scale else (1.0,):
            order = planner.greedy(scale * goal, size, tick)
            end = planner.end_of(order)
            cosine = np.vdot(end, norm(goal)) / (np.sqrt(norm.square(end)) + 1e-300)
            options.append((np.nan_to_num(cosine, nan=-np.inf), scale * goal, order))
        return max(options, key=lambda option: option[0])[1:]

    def _attempt(self, order: Ints, weights: Floats | None) -> Attempt:
        job, pool, objective = self.job, self.pool, self.job.objective
        rows, labels = self.rows[order], pool.classes[self.labels[order]]
        fitted = job.learner.refit(rows, labels, {}, weights)
        student = student_target(fitted)
        link, found = pool.tried(objective, student, map)
        error = pool.error(objective, found)
        if link is not None and hasattr(fitted, "predict_proba") and not job.learner.needs_scale:
            own = pool.error(
                objective, pool.cloud.predict(objective, student, map, pool.target.labels)
            )
            link, error = (None, own) if own <= error else (link, error)
        draft = Draft(rows, labels, weights, objective.keeps, {}, link, pool.notes)
        return Attempt(job.real(draft, self.positions[order]), error, order)


def _among(form: SequenceForm, classes: Ints) -> SequenceForm:
    """The form of a student that has only these classes."""
    if len(form.coef) in (1, len(classes)):
        return form
    lines, sides = form.parameters[classes], form.sides[:, classes]
    if len(classes) == 2:
        lines, sides = np.diff(lines, axis=0), sides[1][:, None]
    return replace(form, coef=lines[:, :-1], intercept=lines[:, -1], sides=sides)


def _at_the_threshold(line: Floats, points: Floats, labels: Ints) -> Floats:
    """With its zero moved to where a calibrator or a threshold changes the class."""
    scores = points @ line[0, :-1]
    sign = np.sign(scores[labels == 1].mean() - scores[labels == 0].mean()) or 1.0
    ranked, count = np.sort(sign * scores), np.count_nonzero(labels == 0)
    return np.append(sign * line[0, :-1], -ranked[count - 1 : count + 1].mean())[None]
