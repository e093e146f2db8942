"""`teach` and `curve`: read the model, pick a teacher, and measure what it makes."""

import copy
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from teachset.checking.verify import check_tolerance
from teachset.errors import NotTeachable, TeachingError, ToleranceNotMet
from teachset.lesson import Lesson
from teachset.limits import check_count
from teachset.models.reading import Squares
from teachset.quiet import expected_warnings
from teachset.report import Metric, Progress
from teachset.teachers.base import Draft, Job, Teacher
from teachset.teachers.exact import Exact
from teachset.teachers.optimize import Optimize
from teachset.teachers.select import Select
from teachset.teachers.taylor import Taylor
from teachset.teaching_set import TeachingSet

_DEFAULT_TOLERANCE = 0.01

Seed = int | np.random.Generator | np.random.RandomState | None


def teach(
    model: Any,
    X: Any = None,
    *,
    size: int | None = None,
    tolerance: float | None = None,
    metric: Metric | None = None,
    teacher: Teacher | None = None,
    learner: Any = None,
    X_eval: Any = None,
    y_eval: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    progress: Callable[[Progress], object] | None = None,
) -> TeachingSet:
    """Build a tiny training set from which the learner trains back to ``model``.

    With neither ``size`` nor ``tolerance``: the exact set where there is one, else
    ``tolerance=0.01``.

    Parameters
    ----------
    model : fitted estimator
        The target: a supported learner, alone or in a pipeline or a search; or, with ``learner``,
        anything that has ``predict``.
    X : array-like, sparse matrix or data frame of shape (n_rows, n_features), optional
        Rows that show where the model is used. They need no labels. `Exact` needs none.
    size : int, optional
        A ceiling on the rows.
    tolerance : float, optional
        Ask for the smallest set found whose error is within this.
    metric : {"disagreement", "rmse", "max", "risk"}, optional
        What ``tolerance`` bounds. By default "disagreement" for a classifier and "rmse" for a
        regressor. See `Report`.
    teacher : Exact, Taylor, Optimize or Select, optional
        By default the first that applies of `Exact`, `Optimize` and `Select`.
    learner : unfitted estimator, optional
        Teach this in place of the model's own kind. It replaces the last step of a pipeline or,
        if it is a pipeline itself, the whole model.
    X_eval : array-like or data frame of shape (n_eval, n_features), optional
        Rows to measure on, best ones that the model was not trained on. By default a fifth of
        ``X`` is set aside.
    y_eval : array-like of shape (n_eval,), optional
        Their true labels, for the accuracies and the risk gap.
    random_state : int, numpy generator or None, default=0
        The same seed gives the same set.
    n_jobs : int, optional
        Workers, as joblib counts them. By default the work runs on threads, as many as BLAS may
        use, or on the joblib back end that is active.
    progress : callable, optional
        Called with one `Progress` at each step.

    Returns
    -------
    TeachingSet

    Raises
    ------
    UnsupportedModel
        If the model, or the teacher for this model, is not supported.
    NotTeachable
        If no set of the kind asked for teaches the model.
    ToleranceNotMet
        If no set passed on the selection rows. Its ``best`` is the closest.
    """
    check_count(size, "size")
    check_tolerance(tolerance)
    _check_teacher(teacher)
    with expected_warnings():
        lesson = Lesson(model, X, learner, X_eval, y_eval, metric, random_state, n_jobs, progress)
        job = lesson.job(size, tolerance)
        notes: tuple[str, ...] = ()
        if teacher is None:
            draft, notes = _exact_if_any(lesson, job)
            if draft is not None:
                return lesson.finish(_smaller_if_any(lesson, job, draft), tolerance)
            teacher = _approximate_teacher(job)

        if size is None and tolerance is None and not _fixes_the_size(teacher):
            job = lesson.job(None, _DEFAULT_TOLERANCE)
        if job.tolerance is not None and not isinstance(teacher, Exact):
            job = lesson.with_judge(job)
        draft = _noted(teacher._draft(job), notes)
        teaching_set = lesson.finish(draft, job.tolerance)
        if job.judge is not None and not (verdict := job.judge(draft)).passes:
            raise ToleranceNotMet(
                f"No set came safely within tolerance={job.tolerance:g}. The closest has "
                f"{len(draft):,} rows, and its {job.metric} on the selection rows is "
                f"{verdict.error:.3g}. Raise tolerance{' or size' if size else ''}, or take that "
                "set from this error's `best`.",
                teaching_set,
            )
        return teaching_set


def curve(
    model: Any,
    X: Any,
    sizes: Iterable[int],
    *,
    metric: Metric | None = None,
    teacher: Teacher | None = None,
    learner: Any = None,
    X_eval: Any = None,
    y_eval: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    progress: Callable[[Progress], object] | None = None,
) -> list[TeachingSet]:
    """Teach ``model`` at several sizes, all measured on the same rows.

    Parameters
    ----------
    model, X, metric, teacher, learner, X_eval, y_eval, random_state, n_jobs, progress
        As for `teach`. With ``n_jobs``, the sizes are built side by side.
    sizes : iterable of int
        A ceiling on the rows for each set.

    Returns
    -------
    list of TeachingSet
        In the order of ``sizes``.
    """
    ceilings: Sequence[int] = list(sizes) if isinstance(sizes, Iterable) else []
    if not ceilings or None in ceilings:
        raise TeachingError(f"sizes must list at least one size, such as [8, 16]; got {sizes!r}.")
    for size in ceilings:
        check_count(size, "Each size")
    _check_teacher(teacher)
    with expected_warnings():
        lesson = Lesson(model, X, learner, X_eval, y_eval, metric, random_state, n_jobs, progress)
        found: dict[int, tuple[Draft | None, tuple[str, ...]]] = {
            size: (None, ()) if teacher else _exact_if_any(lesson, lesson.job(size, None))
            for size in ceilings
        }
        drafts = {size: draft for size, (draft, _) in found.items() if draft is not None}
        if rest := [size for size in found if size not in drafts]:
            job = lesson.job(max(rest), None)
            built = (teacher or _approximate_teacher(job))._drafts(job, rest)
            drafts |= {s: _noted(draft, found[s][1]) for s, draft in zip(rest, built, strict=True)}
        return [lesson.finish(drafts[size], None) for size in ceilings]


def _exact_if_any(lesson: Lesson, job: Job) -> tuple[Draft | None, tuple[str, ...]]:
    """The exact set, or else why there is none."""
    target = job.target
    approximate = job.points is not None
    if target.reading.form is None:
        return None, ()
    if approximate and (target.placement is None or target.imitated):
        return None, ()
    # A tolerance asks for the smallest set, and predictions need only the boundary.
    teacher = Exact(boundary_only=job.tolerance is not None and job.metric == "disagreement")
    try:
        draft = teacher._draft(replace(job, rng=copy.deepcopy(job.rng)))
        return replace(draft, rows=lesson.rows_of(draft)), ()
    except NotTeachable as error:
        if not approximate:
            raise
        return None, (f"The set is approximate. {str(error).split('. ')[0].rstrip('.')}.",)


def _smaller_if_any(lesson: Lesson, job: Job, exact: Draft) -> Draft:
    """A polynomial kernel ridge's exact set can be far larger than a tolerance needs."""
    if not isinstance(job.target.reading.problem, Squares) or len(exact) <= 4:
        return exact
    job = lesson.with_judge(replace(job, size=len(exact) - 1))
    if job.judge is None:
        return exact
    with suppress(NotTeachable):
        if job.judge(draft := Optimize()._draft(job)).passes:
            return draft
    return exact


def _approximate_teacher(job: Job) -> Teacher:
    movable = job.target.placement is not None and job.target.reading.problem is not None
    return Optimize() if movable or job.points is None else Select()


def _fixes_the_size(teacher: Teacher) -> bool:
    return isinstance(teacher, Exact) or (
        isinstance(teacher, Taylor) and teacher.degree is not None
    )


def _noted(draft: Draft, notes: tuple[str, ...]) -> Draft:
    return replace(draft, notes=(*notes, *draft.notes))


def _check_teacher(teacher: Any) -> None:
    if teacher is not None and not isinstance(teacher, Teacher):
        raise TeachingError(
            f"teacher must be None, Exact(), Taylor(), Optimize() or Select(); got {teacher!r:.60}."
        )
