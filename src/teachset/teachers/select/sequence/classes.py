"""Choose and order the real rows that an SGD classifier is to pass through."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count

import numpy as np
from scipy import sparse

from teachset._util.arrays import Floats, Ints
from teachset.models.forms import SequenceForm
from teachset.teachers.base import Attempt, Draft, Job
from teachset.teachers.builders import Run, Tick
from teachset.teachers.select.budget import BUDGET
from teachset.teachers.select.selector import Selector
from teachset.teachers.select.sequence.planner import ParameterNorm, Planner, extended
from teachset.teachers.select.sequence.pocket import pocketed
from teachset.wording import Words


class SequenceSelector(Selector):
    """Plans once for the target's parameters and once for the metric. Real refits decide."""

    def __init__(self, job: Job, form: SequenceForm, weighted: bool) -> None:
        n_made = min(BUDGET.sequence_made_points, 20 * job.n_rows)
        super().__init__(job, weighted, n_made, near_boundary=False)
        reference, objective = self.reference, job.objective
        self.rows, self.form = self.rows_as_met(), _among(form, reference.classes)
        self.goal = self.form.parameters
        if job.learner.needs_scale and self.least == 2:
            labels = reference.target.labels[: reference.n_real]
            self.goal = _at_the_threshold(self.goal, job.points[: len(labels)], labels)
        near = reference.closeness(objective.width(reference.target, 3 * reference.margin, 0))
        near = near if self.least == 2 else near**0  # Many classes' scores are learnt all over.
        chosen, weight = reference.draw(near, BUDGET.sequence_sample_points, job.rng(5))
        self.sample = replace(reference[chosen], weight=weight)
        """The points that matter to the metric."""
        points = extended(self.sample.points, 1.0)
        points = points if sparse.issparse(points) else np.asarray(np.linalg.qr(points, mode="r"))
        centred = self.least > 2 and objective.free_scale
        self.plain = self._planner(ParameterNorm())
        self.by_scores = self._planner(ParameterNorm(points, centred))

    def attempts(self, run: Run) -> Iterator[Attempt]:
        near, good = self._attempts(run.size, 0.05 if run.rough else 1.0, run.progress)
        price = near.error - good.error
        # A sequence that ends farther from the parameters than it began is not worth any price.
        with np.errstate(over="ignore", invalid="ignore"):
            left = np.linalg.norm(self.plain.end_of(near.state) - self.goal)
        approaches = self.weighted or left < np.linalg.norm(self.goal)
        pays = approaches and not run.rough and self.job.objective.metric == "disagreement"
        note = Words(
            "The sequence is planned to end nearest the target's parameters. {metric:worst-class} "
            "or a {tolerance} plans for its predictions alone, and keeps more of them."
        )
        if price > (BUDGET.parameters_price if pays else 0):
            yield good
        else:
            yield replace(near, draft=near.draft.with_notes(note)) if price > 0.01 else near

    def _attempts(self, size: int, effort: float, progress: Tick) -> tuple[Attempt, Attempt]:
        calls, plain = count(), self.plain

        def tick() -> None:
            # How many sweeps it will take is not known.
            progress(100 - 3000 // (30 + next(calls)), 101)

        def planned(planner: Planner, goal: Floats, start: Ints, effort: float) -> Attempt:
            order = planner.plan(goal, start, effort, tick).order
            weights = planner.weights(order, goal, effort, tick) if self.weighted else None
            return self._attempt(order, weights)

        with np.errstate(over="ignore", invalid="ignore"):
            near = planned(plain, self.goal, plain.greedy(self.goal, size, tick), effort)
            others = [planned(self.by_scores, *self._scaled(size, tick), effort / 4)]
            for again in range(max(1, min(4, int(effort * 1000 / size / len(self.goal))))):
                order = pocketed(plain, self.sample, size, self.job.rng(6, again), tick)
                others.append(self._attempt(order, np.ones(len(order)) if self.weighted else None))
        progress(101, 101)
        return near, min(others, key=lambda attempt: attempt.error)

    def _planner(self, norm: ParameterNorm) -> Planner:
        pace = self.form.pace(sparse.issparse(self.rows))
        return Planner(self.form, self.rows, self.labels, pace, norm)

    def _scaled(self, size: int, tick: Callable[[], None]) -> tuple[Floats, Ints]:
        """Find the multiple of the goal that a greedy sequence follows best, and that sequence."""
        planner, goal = self.by_scores, self.goal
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
        draft = Draft(self.rows[order], self.reference.classes[self.labels[order]], weights)
        linked = self.attempt(draft, order)[0]
        has_own = hasattr(self.job.core.estimator, "predict_proba")
        if linked.draft.link is None or not has_own or self.job.learner.needs_scale:
            return linked
        own = self.attempt(draft, order, fit_link=False)[0]
        return own if own.error <= linked.error else linked


def _among(form: SequenceForm, classes: Ints) -> SequenceForm:
    """Restrict a form to a student that has only these classes."""
    if len(form.coef) in (1, len(classes)):
        return form
    lines, sides = form.parameters[classes], form.sides[:, classes]
    if len(classes) == 2:
        lines, sides = np.diff(lines, axis=0), sides[1][:, None]
    return replace(form, coef=lines[:, :-1], intercept=lines[:, -1], sides=sides)


def _at_the_threshold(line: Floats, points: Floats, labels: Ints) -> Floats:
    """Move a score's zero to where a calibrator or a threshold changes the class."""
    scores = points @ line[0, :-1]
    sign = np.sign(scores[labels == 1].mean() - scores[labels == 0].mean()) or 1.0
    ranked, count = np.sort(sign * scores), np.count_nonzero(labels == 0)
    return np.append(sign * line[0, :-1], -ranked[count - 1 : count + 1].mean())[None]
