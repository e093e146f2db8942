"""Teach each finalist briefly on the building rows, and keep the best on the selection rows."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.special import softmax

from teachset._util.arrays import Floats, Ints, spread_of
from teachset._util.progress import silent
from teachset.checking.evaluator import Evaluator
from teachset.data import frames
from teachset.data.clipping import ClipToData
from teachset.data.encoding import Encoding
from teachset.data.frames import Rows
from teachset.data.space import RowSpace, query_of
from teachset.data.steps import Steps
from teachset.errors import NotTeachable
from teachset.models.imitation import stand_in
from teachset.models.schemes import Classes, by_class, rival_classes
from teachset.models.structure import split_pipeline
from teachset.models.target import Classifier
from teachset.teachers.base import Job, check_size
from teachset.teachers.builders import SizedTeacher
from teachset.teachers.defaults import approximate_teacher
from teachset.teachers.mixtures import made_points, real_points
from teachset.teachers.optimize import Optimize
from teachset.teachers.teacher import Teacher
from teachset.teaching.auto.finalists import Finalist, Kind, for_sparse, plain, shaped
from teachset.teaching.auto.network import Goal, Network
from teachset.teaching.request import Request
from teachset.wording import Words

_STAGE = "choosing the learner"
_TRIAL_STEPS = 60
_TRIAL_SIZES = 32, 128
"""When no size is given, and the largest."""
_MOST_ROWS, _MOST_CELLS = 20_000, 4_000_000
_FEWEST_TO_LEARN, _MOST_TO_JUDGE = 2000, 4000
# In typical margins: what is left of the target's doubt in the classes' chances.
_TEMPERATURE = 0.12
_SCORES_SPREAD = 1.5
# A tight network and a loose one, for classes and for outputs, and the C that goes with each. The
# loose one follows a smooth target more closely, and can go astray on a rough one.
_RIDGES = {True: (5e-4, 5e-5), False: (1e-4, 1e-6)}
_STRENGTHS = 10.0, 100.0


@dataclass(frozen=True)
class LearnerSearch:
    request: Request
    teacher: Teacher | None
    size: int | None

    def winner(self) -> Job:
        split = self.request.split
        check_size(self.size, len(np.unique(split.labels)))
        width = 1 if sparse.issparse(split.X) else frames.width(split.X)
        count = min(split.n_building, _MOST_ROWS, max(_MOST_CELLS // width, _FEWEST_TO_LEARN))
        rows = frames.take(split.X, split.positions[:count])
        if sparse.issparse(rows) or len(rows.shape) == 1:
            encoding = None
            finalists = for_sparse(rows, split_pipeline(self.request.model)[0], self._kind)
        else:
            encoding = Encoding.of(rows)
            finalists = [plain(encoding, self._kind)]
        jobs = [self._job(finalists[0], None)]
        first = jobs[0]
        if not isinstance(self.teacher, SizedTeacher | None):
            return first  # No choice would make that teacher apply, and it will say so.

        first.progress(_STAGE, 0, 1)
        if encoding is not None:
            finalists += self._shaped(first, encoding, count)
        finalists[1:] = self._rescaled(finalists[0], finalists[1:], rows)
        for before, finalist in pairwise(finalists):
            jobs.append(
                self._job(finalist, jobs[-1].space if before.steps is finalist.steps else None)
            )

        held = np.arange(split.n_building, len(split.positions))[:_MOST_TO_JUDGE]
        held = held if len(held) else np.arange(count)
        # A forest recalls the noise in its training rows, and made rows tell the finalists apart.
        judging = self._with_made(first, held, min(10 * len(held), _MOST_TO_JUDGE))
        errors = list(self._errors(jobs, self.request.evaluator_on(judging)))
        job, finalist = jobs[best := int(np.argmin(errors))], finalists[best]
        note = Words(
            "{auto} chose {what}, the best of {n} in short runs.", what=finalist.words, n=len(jobs)
        )
        return replace(job, learner=replace(job.learner, notes=(note,)))

    @property
    def _kind(self) -> Kind:
        if not isinstance(self.request.target, Classifier):
            return "outputs"
        if self.request.metric in ("rmse", "max") and isinstance(
            self.request.target.scheme, Classes
        ):
            return "class scores"
        return "perceptron" if self.request.metric == "risk" else "classes"

    @property
    def _trial_size(self) -> int:
        usual, most = (max(n, 2 * self.request.target.n_classes) for n in _TRIAL_SIZES)
        return min(self.size or usual, most)

    def _job(self, finalist: Finalist, space: RowSpace | None) -> Job:
        n_rows = max(300, 10 * self.request.target.n_classes)
        learner = stand_in(
            self.request.model, self.request.target, self.request.split, finalist.pipeline(), n_rows
        )
        return self.request.job(replace(learner, automatic=True, warnings=()), space)

    def _teacher(self, job: Job) -> Teacher:
        teacher = self.teacher or approximate_teacher(job, ())[0]
        if not isinstance(teacher, Optimize):
            return teacher
        return replace(
            teacher, max_iter=min(teacher.max_iter or _TRIAL_STEPS, _TRIAL_STEPS), restarts=1
        )

    def _shaped(self, job: Job, encoding: Encoding, count: int) -> Iterator[Finalist]:
        rows = self._with_made(job, np.arange(count), 2 * max(_FEWEST_TO_LEARN - count, 0))
        goal, moves = self._goal(rows), isinstance(self._teacher(job), Optimize)
        tries = [(encoding, 0), (encoding, 1), (encoding.with_codes(), 0)]
        for number, (own, loose) in enumerate(tries):
            if own is not None:
                network = Network(own.table(rows), len(own.numbers))
                ridge = _RIDGES[goal.chances][loose]
                network.train(goal, self._trial_size, ridge, job.rng(7, number), moves=moves)
                yield shaped(own, network.geometry(), self._kind, _STRENGTHS[loose])

    def _rescaled(self, first: Finalist, rest: list[Finalist], rows: Rows) -> list[Finalist]:
        """Rescale the scores to spread just beyond the margin, where they are easiest to keep."""
        target = self.request.target
        if not isinstance(target, Classifier) or self.request.metric not in ("rmse", "max"):
            return rest
        if target.scheme != by_class(target.n_classes):
            return rest  # Scores for pairs come from a margin already.
        outputs = target.outputs(query_of(frames.take(rows, slice(_FEWEST_TO_LEARN)), Steps()))
        scale = float(f"{spread_of(outputs).mean() / _SCORES_SPREAD:.2g}")
        return [replace(finalist, scale=scale) for finalist in (first, *rest)]

    def _with_made(self, job: Job, real: Ints, n_made: int) -> Rows:
        """Return some of the split's rows, and rows made near them."""
        space = job.space
        if not (n_made and space.makes_rows):
            return frames.take(space.real, real)
        labels = self.request.split.labels[: real[-1] + 1]
        made = made_points(space, real, labels, n_made, job.rng(8), spread=0.6)[0]
        return ClipToData(space.real)(space.rows((real_points(space, real) + made).cells()))

    def _goal(self, rows: Rows) -> Goal:
        target, query = self.request.target, query_of(rows, Steps())
        if not isinstance(target, Classifier) or self.request.metric in ("rmse", "max"):
            outputs = target.outputs(query)[:, :200]
            values = (outputs - outputs.mean(axis=0)) / spread_of(outputs)
            return Goal(values, False, np.ones(len(values)))
        labels, rivals = target.decide(query)
        if self.request.metric == "probability":
            return Goal(target.probabilities(query), True, np.ones(len(labels)))
        logits: Floats = np.zeros((len(labels), target.n_classes))
        np.put_along_axis(logits, rival_classes(labels, target.n_classes), rivals, axis=1)
        weight = np.bincount(labels)[labels] ** (
            -1.0 if self.request.metric == "worst-class" else -0.5
        )
        margin = np.quantile(np.abs(rivals.max(axis=1)), 0.5, weights=weight, method="inverted_cdf")
        return Goal(softmax(logits / (_TEMPERATURE * margin + 1e-30), axis=1), True, weight)

    def _errors(self, jobs: list[Job], evaluator: Evaluator) -> Iterator[float]:
        """Yield each finalist's error. If they all fail, the real run says why."""
        for done, job in enumerate(jobs, start=1):
            brief = replace(
                job, n_rows=job.split.n_building, size=self._trial_size, progress=silent
            )
            teacher, error = self._teacher(job), math.inf
            with suppress(NotTeachable):
                if not teacher._refusal(brief):
                    error = evaluator.error(self.request.assemble(brief, teacher._build(brief)))
            yield error
            job.progress(_STAGE, done, len(jobs))
