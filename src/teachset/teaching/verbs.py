"""`teach` and `curve`: read the request, pick a teacher, and measure what it makes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from statistics import median_high
from typing import Any

from teachset._util.progress import Progress, reporter
from teachset._util.quiet import expected_warnings
from teachset.checking.verify import checked_tolerance
from teachset.errors import TeachingError
from teachset.limits import check_count
from teachset.models.imitation import is_auto, stand_in
from teachset.report import Metric
from teachset.teachers.base import Draft, Job
from teachset.teachers.defaults import approximate_teacher, exact_if_any
from teachset.teachers.select import Select
from teachset.teachers.teacher import Teacher
from teachset.teaching.auto import LearnerSearch
from teachset.teaching.request import Request, Seed, read_request
from teachset.teaching.tolerance import exact_within, smallest_within
from teachset.teaching_set import TeachingSet

_DEFAULT_TOLERANCE = 0.01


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
    progress: Callable[[Progress], object] | bool | None = None,
) -> TeachingSet:
    """Build a tiny training set from which the learner trains back to ``model``.

    With neither ``size`` nor ``tolerance``: the exact set where there is one, else
    ``tolerance=0.01``.

    Parameters
    ----------
    model : fitted estimator
        The target: a supported learner, alone or in a pipeline or a search; with ``Select()``, any
        scikit-learn classifier or regressor; or, with ``learner``, anything that has ``predict``.
    X : array-like, sparse matrix or data frame of shape (n_rows, n_features), optional
        Rows, or documents, that show where the model is used. They need no labels, and `Exact`
        needs none.
    size : int, optional
        A ceiling on the rows.
    tolerance : float, optional
        Ask for the smallest set found whose error is within this.
    metric : {"disagreement", "worst-class", "rmse", "max", "probability", "risk"}, optional
        What to keep: the teacher aims at it, and ``tolerance`` bounds it. See `Report`. By default
        "rmse" for a regressor, "probability" for a calibrated classifier, and for any other
        "disagreement", with a search that also asks for a worst class within 10%.
    teacher : Exact, Taylor, Optimize or Select, optional
        By default `Exact` if it applies; or else `Optimize` if it applies and either the columns
        are numbers with no gaps that the steps can give back, or ``learner`` is "auto"; or else
        `Select`.
    learner : "auto" or unfitted estimator, optional
        Teach this in place of the model's own kind. It replaces the last step of a pipeline or,
        if it is a pipeline itself, the whole model. "auto" chooses a pipeline that suits the data.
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
    progress : bool or callable, optional
        True draws a bar. A function is called with one `Progress` at each step.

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
        If no set came within ``tolerance`` on the rows of ``X``. Its ``best`` is the closest.
    """
    check_count(size, "size")
    tolerance = checked_tolerance(tolerance)
    _check_teacher(teacher)
    with expected_warnings(), reporter(progress, "teaching") as callback:
        request = read_request(
            model,
            X,
            size=size,
            metric=metric,
            teacher=teacher,
            learner=learner,
            X_eval=X_eval,
            y_eval=y_eval,
            random_state=random_state,
            n_jobs=n_jobs,
            progress=callback,
        )
        job = replace(_job(request, learner, teacher, size), size=size and int(size))
        return _build_and_measure(request, job, teacher, tolerance, guard_classes=metric is None)


def _build_and_measure(
    request: Request,
    job: Job,
    teacher: Teacher | None,
    tolerance: float | None,
    *,
    guard_classes: bool,
) -> TeachingSet:
    """Build and measure one set: by a closed form if one applies, and else approximately.

    With ``guard_classes``, a search by size also keeps the error in every class within a limit.
    """
    _check_applies(teacher, job)
    exact, notes = None, tuple[str, ...]()
    if teacher is None:
        exact, notes = exact_if_any(job, boundary_only=tolerance is not None)
    elif teacher._is_exact:
        exact = teacher._build(job)
    if exact is not None:
        # Without rows there is nothing to hold a set to its tolerance on.
        if tolerance is None or not job.n_rows:
            return request.finish(job, exact, tolerance)
        return exact_within(request, job, exact, tolerance, guard_classes, teacher is None)

    if teacher is None:
        teacher, notes = approximate_teacher(job, notes)
        _check_applies(teacher, job)
    if job.size is None and tolerance is None and teacher._needs_a_tolerance(job):
        tolerance = _DEFAULT_TOLERANCE
    if tolerance is None or not job.n_rows:
        return request.finish(job, teacher._build(job).with_notes(*notes), tolerance)
    return smallest_within(request, job, teacher, tolerance, notes, guard_classes)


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
    progress: Callable[[Progress], object] | bool | None = None,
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
    ceilings = list(map(int, ceilings))
    _check_teacher(teacher)
    with expected_warnings(), reporter(progress, "teaching") as callback:
        request = read_request(
            model,
            X,
            size=median_high(ceilings),
            metric=metric,
            teacher=teacher,
            learner=learner,
            X_eval=X_eval,
            y_eval=y_eval,
            random_state=random_state,
            n_jobs=n_jobs,
            progress=callback,
        )
        job = _job(request, learner, teacher, median_high(ceilings))
        found: dict[int, Draft] = {}
        notes = dict.fromkeys(ceilings, tuple[str, ...]())
        for size in () if teacher else ceilings:
            exact, notes[size] = exact_if_any(replace(job, size=size), boundary_only=False)
            found |= {} if exact is None else {size: exact}
        if rest := [size for size in notes if size not in found]:
            chosen, hints = (teacher, ()) if teacher else approximate_teacher(job, ())
            _check_applies(chosen, job)
            for size, draft in zip(rest, chosen._build_each(job, rest), strict=True):
                found[size] = draft.with_notes(*notes[size], *hints)
        return [request.finish(job, found[size], None) for size in ceilings]


def _job(request: Request, learner: Any, teacher: Teacher | None, size: int | None) -> Job:
    """Make the job for the model's own learner, for the user's, or for the best that is found."""
    if own := request.own_learner:
        return request.job(own)
    if is_auto(learner):
        return LearnerSearch(request, teacher, size).winner()
    model, by_refits = request.model, isinstance(teacher, Select)
    return request.job(stand_in(model, request.target, request.split, learner, by_refits=by_refits))


def _check_applies(teacher: Teacher | None, job: Job) -> None:
    if teacher is not None and (refusal := teacher._refusal(job)):
        raise refusal


def _check_teacher(teacher: Any) -> None:
    if teacher is not None and not isinstance(teacher, Teacher):
        raise TeachingError(
            f"teacher must be None, Exact(), Taylor(), Optimize() or Select(); got {teacher!r:.60}."
        )
