"""Move labelled rows until the classifier that they train does as the target does."""

import copy
from contextlib import suppress
from dataclasses import replace

import numpy as np

from teachset._util.parallel import thread_map
from teachset._util.progress import silent
from teachset.errors import NotTeachable
from teachset.models.core import Pins
from teachset.models.learner import unresolved
from teachset.models.problems import Hinge
from teachset.teachers import balance
from teachset.teachers.base import Attempt, Draft, Job
from teachset.teachers.builders import Builder, Run
from teachset.teachers.optimize import rounding
from teachset.teachers.optimize.box import Box
from teachset.teachers.optimize.budget import BUDGET
from teachset.teachers.optimize.class_descent import Descent
from teachset.teachers.optimize.class_stage import Setting
from teachset.teachers.optimize.schedule import Course, Fixed, Schedule, WhileImproving
from teachset.teachers.reference import ReferencePoints, for_classifier


class ClassifierOptimizer(Builder):
    """Chooses the reference points, the ``C`` and the schedule of each `Descent`."""

    def __init__(self, job: Job, problem: Hinge, box: Box, max_iter: int | None) -> None:
        super().__init__(job)
        self.max_iter = max_iter
        gram = problem.kernel.gram(job.points[:200], job.points[:200])
        height = gram.diagonal().mean()
        # LIBSVM keeps kernel values in single precision.
        if not problem.kernel.stationary and not 1e-6 * height < height - gram.mean() < 1e36:
            raise unresolved()

        pins, penalties = dict(job.objective.pins()), problem.penalties
        if "C" in pins:
            penalties = penalties * pins["C"][0] / job.core.base.C
        if np.isinf(penalties).any() and not problem.kernel.stationary:
            why = "at C=inf the learner rescales its rows, which Optimize cannot follow"
            penalties = np.full(2, float(f"{100 / height:.1g}"))
            pins["C"] = float(penalties[0]), why
        steps = min(max_iter or BUDGET.steps, BUDGET.steps)
        self.reference = _reference_points(self.job, box, steps)
        self.least = len(self.reference.classes)
        penalties = np.minimum(penalties, BUDGET.hard_margin / height)[self.reference.classes]
        self.setting = Setting(
            problem=replace(problem, penalties=penalties),
            scheme=job.core.scheme(self.least),
            objective=job.objective,
            box=box,
            pins=pins,
            steps=steps,
        )
        self.gain = 3.5 if self.setting.hard else 1.7
        if (support := job.learner.support()) is not None:
            self.n_support = support.points.shape[0]

    def stronger(self) -> Builder:
        return self._pinned(self.job.core.stronger(balance.strength_for(self.job)))

    def best(self, run: Run) -> Attempt:
        """Soften a hard margin that leaves much of the allowance unused, while that helps."""
        if not (self.setting.hard and "C" in self.setting.pins):
            return super().best(run)
        builder = self if run.start is None else self._pinned(run.start.draft.pins)
        attempt = builder.build(run)
        why = "at a larger one, many rows would lie beyond the margin and have no effect"
        with suppress(NotTeachable):
            for _ in range(BUDGET.most_softenings):
                if len(attempt) >= BUDGET.well_used * run.size:
                    break
                strength = builder.setting.pins["C"][0] / BUDGET.softening
                builder = builder._pinned({"C": (strength, why)})
                softer = builder.build(replace(run, progress=silent))
                if softer.error >= attempt.error:
                    break
                attempt = softer
        return attempt

    def _pinned(self, pins: Pins) -> "ClassifierOptimizer":
        """Return a copy that works at the ``C`` among these pins."""
        other, problem, before = copy.copy(self), self.setting.problem, self.setting.pins
        own = before["C"][0] if "C" in before else self.job.core.base.C
        problem = replace(problem, penalties=problem.penalties * pins["C"][0] / own)
        other.setting = replace(self.setting, problem=problem, pins={**before, **pins})
        return other

    def support_set(self) -> Attempt | None:
        job, support = self.job, self.job.learner.support()
        rows = None if support is None else self.setting.box.admit(support.points)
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
        course = self._course(run)

        def tick(done: int) -> None:
            run.progress(course.shown(done), course.most_steps)

        try:
            with thread_map(run.n_threads) as mapper:
                descent = Descent(self.setting, self.reference, run.size, run.rng, mapper, tick)
                attempt = descent.run(course, run.start)
        except np.linalg.LinAlgError as error:
            raise unresolved() from error
        run.progress(course.most_steps, course.most_steps)
        return replace(attempt, capped=balance.is_out_of_reach(self.job, run.size))

    def _course(self, run: Run) -> Course:
        box, effort = self.setting.box, self.setting.effort
        return Course(
            self._schedule(run),
            n_flip_rounds=max(round(BUDGET.flip_rounds * effort**0.5), 4) if box.groups else 0,
            n_number_rounds=len(rounding.number_rounds(box)),
            steps_a_round=max(round(BUDGET.steps_a_round * effort / (1 + run.rough)), 3),
        )

    def _schedule(self, run: Run) -> Schedule:
        box, first = self.setting.box, 0.0 if run.start is None else 0.25
        each = BUDGET.steps_a_stage
        # Where most coordinates are levels, what a long descent gained would be lost in rounding.
        if run.rough or (self.max_iter is None and 2 * box.n_numbers < len(box.low)):
            return Fixed(min(self.max_iter or BUDGET.steps, BUDGET.sketch_steps), each, first)
        if self.max_iter:
            return Fixed(self.max_iter, each, first)
        return WhileImproving(each, first, BUDGET.stages_to_gain[self.setting.hard])


def _reference_points(job: Job, box: Box, steps: int) -> ReferencePoints:
    effort = steps / BUDGET.steps
    demand = BUDGET.points_a_column * len(box.low) * (job.target.n_classes + 2) / 4
    room = BUDGET.most_cells // (job.points.shape[1] + 4 * job.target.n_classes)
    n_made = min(np.clip(min(demand, room), *BUDGET.made_points), 100 * job.n_rows) * effort
    return for_classifier(job, 0 if steps < 20 else int(n_made), max(int(50_000 * effort), 4000))
