"""Turn a call's arguments into a job for a teacher, and a teacher's candidate into a result."""

import numbers
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from teachset._util.arrays import Ints, blocks
from teachset._util.parallel import run
from teachset._util.progress import Progress
from teachset.checking.evaluator import Evaluator, true_labels
from teachset.checking.measure import choose_metric, is_perceptron
from teachset.data import frames
from teachset.data.frames import Rows
from teachset.data.inference import infer_row_space, infer_row_space_without_rows
from teachset.data.space import RowSpace, is_wide, query_of
from teachset.data.split import Split, split_rows
from teachset.data.steps import Steps
from teachset.errors import TeachingError
from teachset.limits import MAX_CLASSES, MAX_COLUMNS
from teachset.models import Learner, read
from teachset.models.imitation import (
    as_taught_to,
    black_box,
    check_learner,
    guarded,
    is_auto,
    stand_in,
)
from teachset.models.libsvm.model import counting_doubts
from teachset.models.structure import check_model, feature_names, fitted_to_width, split_pipeline
from teachset.models.target import Target
from teachset.objectives import OBJECTIVES
from teachset.report import Metric, Report
from teachset.teachers.base import Candidate, Job
from teachset.teachers.pool import check_size
from teachset.teachers.teacher import Teacher
from teachset.teaching.auto import LearnerSearch
from teachset.teaching_set import TeachingSet
from teachset.wording import Words

Seed = int | np.random.Generator | np.random.RandomState | None


@dataclass(frozen=True)
class Request:
    job: Job
    evaluator: Evaluator
    warnings: tuple[str, ...] = ()

    def finish(self, candidate: Candidate, tolerance: float | None) -> TeachingSet:
        """The set, measured by a real refit."""
        self.job.progress("measuring", 0, 1)
        lesson = self.assemble(candidate)
        report = self.evaluator(lesson, lesson.report, tolerance)
        self.job.progress("measuring", 1, 1)
        return replace(lesson, report=report)

    def assemble(self, candidate: Candidate) -> TeachingSet:
        """The set with the frozen parts round its learner. Its report has no figures yet."""
        job, draft, model = self.job, candidate.draft, self.evaluator.model
        learner, choices = (
            job.learner,
            ({**draft.pins, **job.learner.class_weight_for(draft.labels)}, draft.keeps, draft.link),
        )
        last_step = learner.last_step(*choices)
        notes = [*draft.notes, *learner.notes]
        if learner.imitates:
            name = type(split_pipeline(model)[1]).__name__
            notes.insert(0, f"The learner ({learner.name}) imitates a {name}.")
        if hasattr(model, "predict_proba") and not hasattr(last_step, "predict_proba"):
            notes.append(
                Words("The student gives no probabilities. {metric:probability} keeps them.")
            )
        report = Report(
            size=len(draft),
            in_sample=job.split.in_sample,
            metric=job.objective.metric,
            keeps=learner.kept(draft.keeps),
            pinned=learner.pinned(*choices),
            notes=(*notes, *_about_the_rows(job.split)),
            warnings=(*self.warnings, *draft.warnings, *learner.warnings),
        )
        return TeachingSet(
            X=candidate.X,
            y=np.array(learner.to_user(learner.labels(draft.labels))),
            sample_weight=draft.weights,
            indices=candidate.indices,
            report=report,
            _learner=learner.steps.around(last_step),
            _zero_based=getattr(split_pipeline(model)[1], "zero_based_", False),
        )


def read_request(
    model: Any,
    X: Any,
    learner: Any,
    X_eval: Any,
    y_eval: Any,
    metric: Metric | None,
    random_state: Seed,
    n_jobs: int | None,
    progress: Callable[[Progress], object],
    *,
    teacher: Teacher | None,
    size: int | None,
) -> Request:
    """Read the model, split the rows, and find out which rows can be made."""
    check_model(model)
    _check_options(X_eval, y_eval, n_jobs)
    rng = _generator(random_state)
    X = None if X is None else frames.as_rows(X, "X")
    X_eval = None if X_eval is None else frames.as_rows(X_eval, "X_eval")

    real_only = teacher is not None and teacher._real_rows_only
    if learner is None:
        read(model)  # an unsupported model is the first thing to mend
    doubts = counting_doubts(model, X_eval if X is None else X)
    model = fitted_to_width(fitted_to_width(model, X), X_eval, "X_eval")
    if learner is None:
        taught = read(model)
        target, steps = taught.target(), taught.steps
        real_only |= not (taught.problem.differentiable or steps.named)
    else:
        check_learner(model, learner, X)
        target, steps = black_box(model, X, learner), Steps()
        real_only |= is_auto(learner) and is_wide(X)
    if target.n_classes > MAX_CLASSES:
        raise TeachingError(
            f"The model has {target.n_classes:,} classes, above the limit of {MAX_CLASSES}.",
            "If the label is a measurement, fit a regressor.",
        )
    classifier = target.n_classes > 0
    metric = choose_metric(
        metric,
        model,
        classifier=classifier,
        perceptrons=is_perceptron(model)
        and (learner is None or is_auto(learner) or is_perceptron(learner)),
        default=None if learner is not None else taught.default_metric,
    )

    def notify(stage: str, done: int, total: int) -> None:
        progress(Progress(stage, done, total))

    if X is not None and size is not None and size < target.n_classes:
        # A set leaves out classes that X lacks, so a glance at X must confirm this.
        glance = frames.take(X, slice(None, None, X.shape[0] // 200 + 1))
        check_size(size, len(np.unique(_decide(target, steps, glance))))
    stays_sparse = is_wide(X) and (real_only or X.shape[1] > MAX_COLUMNS)
    classify = partial(_classes_of, target, steps, n_jobs, notify)
    split = split_rows(X, X_eval, classify, target.n_classes, rng, stays_sparse=stays_sparse)
    y = true_labels(y_eval if classifier else None, X_eval, model, "y_eval")
    if learner is not None:
        target = guarded(target, split.rows)
    seed, n_rows = int(rng.integers(2**63)), len(split.positions)

    def job_for(taught: Learner, space: RowSpace | None = None) -> Job:
        if space is None and split.X is not None:
            taught.align_folds(frames.take(split.rows, slice(min(split.n_building, 10_000))))
        if space is None and split.evaluation is not None:
            what = "X" if X_eval is None else "X_eval"
            taught.steps.transform(split.evaluation, what, keep_sparse=True)
        space, objective = space or _space(taught, split, real_only), OBJECTIVES[metric](taught)
        # Points beyond the data's edge teach more, where the target can be asked about them.
        space.strict = not (space.plain and target.takes_any_point)
        own = as_taught_to(taught, target)
        return Job(taught, own, objective, split, space, n_rows, None, seed, n_jobs, notify)

    if is_auto(learner):
        marker = partial(_marker, model, n_jobs)
        job = LearnerSearch(model, target, split, metric, teacher, size, job_for, marker).winner()
    else:
        job = job_for(taught if learner is None else stand_in(model, target, split, learner))
    return Request(job, Evaluator(model, split.evaluation, y, split.unseen, n_jobs), doubts)


def _marker(model: Any, n_jobs: int | None, rows: Rows) -> Callable[[Job, Candidate], float]:
    """Measures trial sets on these rows, as the final one will be on others."""
    evaluator = Evaluator(model, rows, None, True, n_jobs)
    return lambda job, candidate: evaluator.error(Request(job, evaluator).assemble(candidate))


def _classes_of(
    target: Target,
    steps: Steps,
    n_jobs: int | None,
    notify: Callable[[str, int, int], None],
    X: Rows,
) -> Ints:
    if not target.n_classes:
        return np.zeros(X.shape[0], dtype=int)
    notify("scoring the target", 0, 1)
    parts = [frames.take(X, rows) for rows in blocks(X.shape[0], 1, 4096)]
    return np.concatenate(list(run(partial(_decide, target, steps), parts, n_jobs, threads=True)))


def _decide(target: Target, steps: Steps, X: Rows) -> Ints:
    return target.decide(query_of(X, steps))[0]


def _space(learner: Learner, split: Split, real_only: bool) -> RowSpace:
    if split.X is not None:
        return infer_row_space(split.rows, learner.steps, real_only=real_only)
    first = learner.steps.named[0][1] if learner.steps.named else learner.fitted
    template = split.evaluation if frames.is_frame(split.evaluation) else None
    width = getattr(first, "n_features_in_", 0)
    return infer_row_space_without_rows(learner.steps, width, template, feature_names(first))


def _about_the_rows(split: Split) -> tuple[str, ...]:
    if split.evaluation is None:
        return ("No rows were given, so only the parameters were compared.",)
    if split.set_aside:
        text = (
            "Measured on rows set aside from {X}: a biased sample if the target was trained on "
            "them. Pass {X_eval} to measure on fresh rows."
        )
    elif split.evaluation is split.X or split.in_sample:
        text = "The figures are in-sample: no row could be spared. Pass fresh rows as {X_eval}."
    elif not split.unseen.all():
        text = "{n:,} evaluation rows repeat rows of {X}, and do not count in the bounds."
    else:
        return ()
    return (Words(text, n=int(np.sum(~split.unseen))),)


def _check_options(X_eval: Any, y_eval: Any, n_jobs: Any) -> None:
    if y_eval is not None and X_eval is None:
        raise TeachingError("y_eval holds the labels of X_eval.", "Pass both, or neither.")
    if n_jobs is not None and (not isinstance(n_jobs, numbers.Integral) or n_jobs == 0):
        raise TeachingError(f"n_jobs must be None, a count, or -1 for all cores; got {n_jobs!r}.")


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
