"""Turn a call's arguments into a job for a teacher, and a teacher's draft into a result."""

import numbers
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier

from teachset._util.arrays import Ints, blocks
from teachset._util.parallel import run
from teachset._util.progress import silent
from teachset.checking.evaluator import Evaluator, true_labels
from teachset.checking.measure import choose_metric, is_perceptron
from teachset.data import frames
from teachset.data.frames import Rows
from teachset.data.inference import (
    infer_neutral_space,
    infer_row_space,
    infer_row_space_without_rows,
)
from teachset.data.space import RowSpace, is_wide, query_of
from teachset.data.split import Split, split_rows
from teachset.data.steps import Steps
from teachset.errors import TeachingError
from teachset.limits import MAX_CLASSES, MAX_COLUMNS
from teachset.models import Learner
from teachset.models.foreign import adapted
from teachset.models.imitation import (
    black_box,
    check_learner,
    guarded,
    is_auto,
)
from teachset.models.libsvm.model import counting_doubts
from teachset.models.opaque import Opaque, read_any
from teachset.models.structure import (
    check_model,
    feature_names,
    fitted_to_width,
    name_of,
    split_pipeline,
)
from teachset.models.target import Target
from teachset.objectives import OBJECTIVES
from teachset.report import Metric, Report
from teachset.teachers.base import Draft, Job, check_size, needs_rows
from teachset.teachers.teacher import Teacher
from teachset.teaching_set import TeachingSet
from teachset.wording import Words

Seed = int | np.random.Generator | np.random.RandomState | None


@dataclass(frozen=True)
class Request:
    """A call's arguments, checked and read. It is the same for any learner that is tried."""

    target: Target
    split: Split
    metric: Metric
    real_only: bool
    """Whether the teacher will need no made rows."""
    seed: int
    progress: Callable[[str, int, int], None]
    evaluator: Evaluator
    warnings: tuple[str, ...] = ()

    @property
    def model(self) -> Any:
        return self.evaluator.model

    @property
    def own_learner(self) -> Learner | None:
        """Return the model as it was read, or None if another learner is to imitate it."""
        return self.evaluator.learner

    def job(self, learner: Learner, space: RowSpace | None = None) -> Job:
        """Gather what a teacher needs. ``space`` is that of a job with the same steps."""
        split = self.split
        if isinstance(learner.core, Opaque) and not learner.core.problem.differentiable:
            space = infer_neutral_space(split.rows)
        elif space is None:
            if split.X is not None:
                some = split.positions[: min(split.n_building, 10_000)]
                learner = learner.aligned(frames.take(split.X, some))
            if split.evaluation is not None:
                what = "X" if split.set_aside or split.evaluation is split.X else "X_eval"
                learner.steps.transform(split.evaluation, what, keep_sparse=True)
            space = _row_space(learner, split, self.real_only)
        # Points beyond the data's edge teach more, where the target can be asked about them.
        space = replace(space, strict=not (space.plain and self.target.takes_any_point))
        return Job(
            learner=learner,
            objective=OBJECTIVES[self.metric](learner),
            split=split,
            space=space,
            n_rows=len(split.positions),
            size=None,
            seed=self.seed,
            n_jobs=self.evaluator.n_jobs,
            progress=self.progress,
        )

    def finish(self, job: Job, draft: Draft, tolerance: float | None) -> TeachingSet:
        """Assemble the set, and measure it by a real refit."""
        self.progress("measuring", 0, 1)
        lesson = self.assemble(job, draft)
        report = self.evaluator(lesson, lesson.report, tolerance)
        self.progress("measuring", 1, 1)
        return replace(lesson, report=report)

    def assemble(self, job: Job, draft: Draft) -> TeachingSet:
        """Put the frozen parts round the set's learner. Its report has no figures yet."""
        learner, final = job.learner, split_pipeline(self.model)[1]
        pins = {**draft.pins, **job.core.pins_for_classes(draft.labels)}
        student = learner.student(pins, draft.keeps, draft.link)
        notes = [*draft.notes, *learner.notes, *job.core.notes]
        if learner.imitates:
            notes.insert(0, f"The learner ({job.core.name}) imitates a {name_of(self.model)}.")
        if hasattr(self.model, "predict_proba") and not hasattr(student.estimator, "predict_proba"):
            notes.append(
                Words("The student gives no probabilities. {metric:probability} keeps them.")
            )
        report = Report(
            size=len(draft),
            in_sample=self.split.in_sample,
            metric=self.metric,
            keeps=student.keeps,
            pinned=student.pinned,
            notes=(*notes, *_about_the_rows(self.split)),
            warnings=(*self.warnings, *draft.warnings, *learner.warnings),
        )
        return TeachingSet(
            X=draft.X,
            y=np.array(learner.to_user(learner.labels(draft.labels))),
            sample_weight=draft.weights,
            indices=draft.indices,
            report=report,
            _learner=student.estimator,
            _zero_based=getattr(final, "zero_based_", False),
        )

    def evaluator_on(self, rows: Rows) -> Evaluator:
        """Return what measures trial sets on ``rows``, as the final one will be on others."""
        return replace(self.evaluator, X=rows, y=None, unseen=True)


def read_request(
    model: Any,
    X: Any,
    *,
    size: int | None = None,
    metric: Metric | None = None,
    teacher: Teacher | None = None,
    learner: Any = None,
    X_eval: Any = None,
    y_eval: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    progress: Callable[[str, int, int], None] = silent,
) -> Request:
    """Check the arguments, read the model unless it is to be imitated, and split the rows."""
    check_model(model)
    _check_options(X_eval, y_eval, n_jobs)
    rng = _generator(random_state)
    X = None if X is None else frames.as_rows(X, "X")
    X_eval = None if X_eval is None else frames.as_rows(X_eval, "X_eval")
    model, doubts = adapted(model, X, _wants_classes(learner, metric))
    doubts += counting_doubts(model, X_eval if X is None else X)
    real_only = by_refits = teacher is not None and teacher._real_rows_only
    own = read_any(model, asked=by_refits) if learner is None else None
    if (wider := fitted_to_width(fitted_to_width(model, X), X_eval, "X_eval")) is not model:
        # A LIBSVM file does not know its own width.
        model, own = wider, own and read_any(wider, asked=by_refits)

    is_read = own is not None and not isinstance(own.core, Opaque)
    if own is None:
        check_learner(model, learner, X, by_refits=by_refits)
        target, steps = black_box(model, X, learner), Steps()
        real_only |= is_auto(learner) and is_wide(X)
    else:
        if X is None and not is_read:
            raise needs_rows(own.core.name)
        target, steps = own.target if is_read else black_box(model, X, model), own.steps
        real_only |= not (own.core.problem.differentiable or steps.named)
    _check_classes(target, steps, X, size)
    metric = choose_metric(
        metric,
        model,
        classifier=target.n_classes > 0,
        perceptrons=is_perceptron(model)
        and (is_auto(learner) or is_perceptron(model if own else learner)),
        default=own.default_metric if own else None,
    )

    stays_sparse = is_wide(X) and (real_only or X.shape[1] > MAX_COLUMNS)
    classify = partial(_classes_of, target, steps, n_jobs, progress)
    split = split_rows(X, X_eval, classify, target.n_classes, rng, stays_sparse=stays_sparse)
    y = true_labels(y_eval if target.n_classes else None, X_eval, model, "y_eval")
    if not is_read:
        target = guarded(target, split.rows)
        own = own and replace(own, target=target)
    evaluator = Evaluator(model, split.evaluation, y, split.unseen, n_jobs, own)
    seed = int(rng.integers(2**63))
    return Request(target, split, metric, real_only, seed, progress, evaluator, doubts)


def _wants_classes(learner: Any, metric: Metric | None) -> bool | None:
    """Tell whether the user asked for a classifier or for a regressor, if for either."""
    if isinstance(learner, BaseEstimator):
        return is_classifier(learner)
    return None if metric is None else metric not in ("rmse", "max")


def _check_classes(target: Target, steps: Steps, X: Rows | None, size: int | None) -> None:
    if target.n_classes > MAX_CLASSES:
        raise TeachingError(
            f"The model has {target.n_classes:,} classes, above the limit of {MAX_CLASSES}.",
            "If the label is a measurement, fit a regressor.",
        )
    if X is not None and size is not None and size < target.n_classes:
        # A set leaves out classes that X lacks, so a glance at X must confirm this.
        glance = frames.take(X, slice(None, None, X.shape[0] // 200 + 1))
        check_size(size, len(np.unique(_decide(target, steps, glance))))


def _classes_of(
    target: Target,
    steps: Steps,
    n_jobs: int | None,
    progress: Callable[[str, int, int], None],
    X: Rows,
) -> Ints:
    if not target.n_classes:
        return np.zeros(X.shape[0], dtype=int)
    progress("scoring the target", 0, 1)
    parts = [frames.take(X, rows) for rows in blocks(X.shape[0], 1, 4096)]
    return np.concatenate(list(run(partial(_decide, target, steps), parts, n_jobs, threads=True)))


def _decide(target: Target, steps: Steps, X: Rows) -> Ints:
    return target.decide(query_of(X, steps))[0]


def _row_space(learner: Learner, split: Split, real_only: bool) -> RowSpace:
    if split.X is not None:
        return infer_row_space(split.rows, learner.steps, real_only=real_only)
    first = learner.steps.named[0][1] if learner.steps.named else learner.core.fitted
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
    check_jobs(n_jobs)


def check_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, numbers.Integral) or n_jobs == 0):
        raise TeachingError(f"n_jobs must be None, a count, or -1 for all cores; got {n_jobs!r}.")


def seed_of(random_state: Any) -> int:
    return int(_generator(random_state).integers(2**53))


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
