"""One request's rows, kept apart by role: building a set, choosing its size, and measuring it."""

import copy
import math
import numbers
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from teachset.arrays import Floats
from teachset.checking import measure
from teachset.checking import verify as checker
from teachset.data import frames
from teachset.errors import NotTeachable, TeachingError
from teachset.limits import MAX_CLASSES
from teachset.models.anatomy import check_model, dissect, feature_names, fitted_to_width
from teachset.models.families import read_estimator
from teachset.models.placement import same_points
from teachset.models.target import read_model
from teachset.report import Metric, Progress, Report, error_of
from teachset.teachers.base import Draft, Job, Verdict
from teachset.teachers.reference import made_cloud
from teachset.teaching_set import TeachingSet

_MIN_ROWS_TO_SPARE = 50
_MAX_EVAL_ROWS = 10_000
# More rows than these add time and memory, and no accuracy.
_MAX_BUILDING_ROWS = 200_000
_MAX_BUILDING_CELLS = 20_000_000
_SELECTION_SHARE = 0.3
_MAX_SELECTION_ROWS = 20_000
_SAFETY = 0.6


class Lesson:
    def __init__(
        self,
        model: Any,
        X: Any,
        learner: Any,
        X_eval: Any,
        y_eval: Any,
        metric: Metric | None,
        random_state: Any,
        n_jobs: int | None,
        progress: Callable[[Progress], object] | None,
    ) -> None:
        check_model(model)
        if learner is None:
            read_estimator(dissect(model)[1])  # an unsupported model is the first thing to mend
        _check_options(X_eval, y_eval, n_jobs, progress)
        self.n_jobs, self.progress, self.rng = n_jobs, progress, _generator(random_state)
        self.X = None if X is None else frames.as_rows(X, "X")
        self.X_eval = None if X_eval is None else frames.as_rows(X_eval, "X_eval")
        model = fitted_to_width(fitted_to_width(model, self.X), self.X_eval, "X_eval")
        self.in_sample = False
        self.notes = self._set_rows_aside()
        building = None if self.X is None else frames.take(self.X, self.positions)

        self.target = target = read_model(model, building, learner)
        if target.classes is not None and len(target.classes) > MAX_CLASSES:
            raise TeachingError(
                f"The model has {len(target.classes):,} classes, above the limit of {MAX_CLASSES}. "
                "If the label is a measurement, fit a regressor."
            )
        self.points = None if building is None else target.steps.transform(building)
        if self.X_eval is not None:
            target.steps.transform(self.X_eval, "X" if X_eval is None else "X_eval")
        self.classifier = target.classes is not None
        perceptrons = measure.is_perceptron(model) and measure.is_perceptron(target.final)
        self.metric = measure.choose_metric(
            metric, measure.metrics_for(self.classifier, perceptrons)
        )
        labelled = y_eval if self.classifier else None
        self.y_eval = checker.true_labels(labelled, self.X_eval, model, "y_eval")

    def _set_rows_aside(self) -> tuple[str, ...]:
        """Choose the building rows' positions and the rows to measure on."""
        if self.X is None:
            self.positions = np.arange(0)
            return ()
        n_rows, n_columns = self.X.shape
        spare = self.X_eval is None and n_rows >= _MIN_ROWS_TO_SPARE
        n_eval = min(n_rows // 5, _MAX_EVAL_ROWS) * spare
        n_used = n_eval + min(_MAX_BUILDING_ROWS, max(_MAX_BUILDING_CELLS // n_columns, 2000))
        order = self.rng.choice(n_rows, min(n_rows, n_used), replace=False)
        self.positions = order[n_eval:]
        if self.X_eval is not None:
            return ()
        if not spare:
            self.X_eval, self.in_sample = self.X, True
            return ("X is too small to spare rows, so the figures are in-sample. Pass X_eval.",)
        self.X_eval = frames.take(self.X, order[:n_eval])
        return (
            "Measured on rows set aside from X. If the target was trained on them they are a "
            "biased sample, in either direction; pass X_eval to measure on fresh rows.",
        )

    def job(self, size: int | None, tolerance: float | None) -> Job:
        rng = copy.deepcopy(self.rng)
        size = None if size is None else int(size)
        return Job(
            self.target,
            self.points,
            size,
            tolerance,
            self.metric,
            None,
            rng,
            self.n_jobs,
            self._tell,
        )

    def _tell(self, stage: str, done: int, total: int) -> None:
        if self.progress is not None:
            self.progress(Progress(stage, done, total))

    def with_judge(self, job: Job) -> Job:
        """Keep selection rows back from the building rows, and judge drafts on them."""
        if job.points is None or job.tolerance is None:
            return job
        n_rows, target, tolerance = len(job.points), self.target, job.tolerance
        n_kept = n_rows - min(int(_SELECTION_SHARE * n_rows), _MAX_SELECTION_ROWS)
        spare = n_rows >= 4 * _MIN_ROWS_TO_SPARE
        held = slice(n_kept if spare else 0, None)
        points = job.points[held]
        rows = frames.take(self.X, self.positions[held])
        wanted = checker.ask_target(target.model, rows, self.classifier, self.n_jobs)

        # A few hundred rows cannot tell 1% from 2%, so made points bring the count up.
        enough = min(math.ceil(40 / max(tolerance, 1e-9)), _MAX_SELECTION_ROWS)
        if len(points) < enough and target.faithful:
            made = made_cloud(points, enough - len(points), self.rng)[0][:]
            wanted = _joined(wanted, self._target_outputs(made))
            points = np.vstack([points, made])

        def judge(draft: Draft) -> Verdict:
            student = target.refit(draft.points, draft.labels, draft.pins, draft.weights)
            found = measure.outputs_of(student, points, classifier=self.classifier)
            error = error_of(measure.compare(Report(size=len(draft)), wanted, found), self.metric)
            assert error is not None
            return Verdict(error, error <= _SAFETY * tolerance)

        self.notes += (
            f"The size was chosen on {len(points):,} selection points, where the error had to be "
            f"within {_SAFETY:.0%} of the tolerance.",
        )
        return replace(job, points=job.points[:n_kept] if spare else job.points, judge=judge)

    def _target_outputs(self, points: Floats) -> measure.Outputs:
        labels, scores = self.target.scorer(points)
        if not self.classifier:
            return measure.Outputs(None, scores)
        # A perceptron's one rival score is its own score, signed against the predicted class.
        signed = np.where(labels[:, None] == 1, -scores, scores)
        return measure.Outputs(self.target.labels(labels), signed)

    def rows_of(self, draft: Draft) -> Floats:
        """A draft's made rows in the user's units."""
        if draft.rows is not None:
            return draft.rows
        placement = self.target.placement
        if placement is not None:
            with np.errstate(all="ignore"):
                rows = placement.to_user(placement.lower(draft.points))
                inside = np.isfinite(rows).all()
                if inside and same_points(placement.seen(rows), draft.points):
                    return rows
        raise NotTeachable(
            "The pipeline's steps cannot be inverted at the rows that this teacher needs. Pass X "
            "and teacher=Select() for real rows, or teach the final step alone."
        )

    @cached_property
    def _wanted(self) -> measure.Outputs | None:
        if self.X_eval is None:
            return None
        return checker.ask_target(self.target.model, self.X_eval, self.classifier, self.n_jobs)

    def finish(self, draft: Draft, tolerance: float | None) -> TeachingSet:
        """Give the draft back in the user's terms, and measure it by a real refit."""
        self._tell("measuring", 0, 1)
        target = self.target
        if draft.chosen is None:
            indices, template = None, self.X if self.X is not None else self.X_eval
            X = frames.like(template, np.array(self.rows_of(draft)), feature_names(target.model))
        else:
            indices = self.positions[draft.chosen]
            X = frames.take(self.X, indices)
        pins = {**target.reading.pins, **draft.pins}
        pinned = {name: f"{_shown(value)}, because {why}" for name, (value, why) in pins.items()}
        for name, _ in target.steps.named:
            pinned[name] = "frozen as fitted, because the tiny set would fit this step differently"
        notes = (*draft.notes, *target.reading.notes, *self.notes)
        if self.X_eval is None:
            notes += ("No rows were given, so only the parameters were compared.",)
        if target.imitated:
            notes = (f"The learner ({target.name}) imitates a {_name(target.model)}.", *notes)
        keeps = "predictions" if target.imitated else draft.keeps
        report = Report(
            size=len(draft),
            in_sample=self.in_sample,
            metric=self.metric,
            keeps=keeps,
            pinned=pinned,
            notes=notes,
        )
        teaching_set = TeachingSet(
            X=X,
            y=np.array(target.labels(draft.labels)),
            sample_weight=draft.weights,
            indices=indices,
            report=report,
            _learner=target.steps.around(target.learner(draft.pins)),
            _zero_based=getattr(dissect(target.model)[1], "zero_based_", False),
        )
        report = checker.measure(
            teaching_set, target.model, self.X_eval, self._wanted, self.y_eval, report
        )
        self._tell("measuring", 1, 1)
        return replace(teaching_set, report=checker.held_to(report, tolerance))


def _joined(real: measure.Outputs, made: measure.Outputs) -> measure.Outputs:
    labels = None if real.labels is None else np.concatenate([real.labels, made.labels])
    values = None if real.values is None else np.concatenate([real.values, made.values])
    return replace(real, labels=labels, values=values)


def _name(model: Any) -> str:
    return type(dissect(model)[1]).__name__


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_shown(item)}" for key, item in value.items()) + "}"
    return f"{value:.6g}" if isinstance(value, float) else repr(value)


def _check_options(X_eval: Any, y_eval: Any, n_jobs: Any, progress: Any) -> None:
    if y_eval is not None and X_eval is None:
        raise TeachingError("y_eval holds the labels of X_eval. Pass both, or neither.")
    if n_jobs is not None and (not isinstance(n_jobs, numbers.Integral) or n_jobs == 0):
        raise TeachingError(f"n_jobs must be None, a count, or -1 for all cores; got {n_jobs!r}.")
    if progress is not None and not callable(progress):
        raise TeachingError(f"progress must be a function of one Progress; got {progress!r}.")


def _generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    try:
        return np.random.default_rng(np.random.default_rng(random_state).integers(2**63))
    except (TypeError, ValueError):
        raise TeachingError(
            "random_state must be a whole number of at least 0, a numpy generator or None; got "
            f"{random_state!r}."
        ) from None
