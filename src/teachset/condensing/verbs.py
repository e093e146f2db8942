"""`condense` and `merge`."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from sklearn.base import is_classifier

from teachset._util.progress import Progress, reporter
from teachset._util.quiet import expected_warnings
from teachset.checking.verify import checked_tolerance
from teachset.condensing.alike import check_alike
from teachset.condensing.condensed_set import (
    Condensation,
    CondensedSet,
    as_condensed,
    recondensed,
)
from teachset.condensing.fitting import check_condensable, fit_to
from teachset.condensing.history import inheriting, names_of
from teachset.condensing.method import Condenser, Method
from teachset.data.examples import check_stackable, read_examples, stacked
from teachset.data.frames import as_rows
from teachset.errors import TeachingError
from teachset.models.structure import fitted_to_width
from teachset.report import Report
from teachset.teachers.optimize import Optimize
from teachset.teaching.request import Seed, check_jobs, seed_of
from teachset.teaching_set import TeachingSet

_SIDE_BY_SIDE = "The sets stand side by side. Their data are gone, so nothing was measured here."


def condense(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    size: int | None = None,
    tolerance: float | None = None,
    teacher: Condenser | None = None,
    X_eval: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    progress: Callable[[Progress], object] | bool | None = None,
) -> TeachingSet:
    """Build weighted rows that stand for ``X`` and ``y``, as the model's learner sees them.

    Stack them with other rows or sets, and the stock learner trains nearly what all the data
    would. With neither ``size`` nor ``tolerance``, the size suits the model's complexity.

    Parameters
    ----------
    model : estimator
        A linear or logistic model, an SVC, an SVR or a kernel ridge, alone or in a pipeline or a
        search. An unfitted one is copied and fitted. If a fitted one was not fitted to these rows,
        its steps and settings are kept, it is refitted, and the report warns of that.
    X : array-like, sparse matrix or data frame of shape (n_rows, n_features)
    y : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The true labels.
    sample_weight : array-like of shape (n_rows,), optional
        The set's weights have the same sum as these, in each class.
    size : int, optional
        A ceiling on the rows.
    tolerance : float, optional
        Ask for the smallest set found whose error is within this, alone and after the trial
        batch: the disagreement of a classifier, or the rmse of a regressor. See `Report`.
    teacher : Exact, Optimize or Select, optional
        `Select` gives real rows with their true labels, and `Optimize` made ones. `Exact` gives
        least squares ``n_features + 2`` made rows that lose nothing. By default `Exact` if it
        applies; or else `Optimize` for a kernel or a hinge, if it applies; or else `Select`.
    X_eval : array-like or data frame of shape (n_eval, n_features), optional
        Fresh rows to measure on. By default the figures are in-sample.
    random_state, n_jobs, progress
        As for `teach`.

    Returns
    -------
    TeachingSet
        It always has a ``sample_weight``.

    Raises
    ------
    UnsupportedModel
        If the learner, or the teacher for this learner, is not supported.
    NotTeachable
        If no set of the kind asked for can be made.
    ToleranceNotMet
        If no set came within ``tolerance`` on the rows of ``X``. Its ``best`` is the closest.
    """
    method = Method(teacher, size, seed_of(random_state))
    method.check_size()
    tolerance = checked_tolerance(tolerance)
    check_jobs(n_jobs)
    check_condensable(model)
    data, positions = read_examples(X, y, sample_weight, classes=is_classifier(model))
    X_eval = None if X_eval is None else as_rows(X_eval, "X_eval")
    with expected_warnings(), reporter(progress, "condensing") as callback:
        callback("fitting the learner", 0, 1)
        fit = fit_to(model, data)
        fitted_to_width(fit.model, X_eval, "X_eval")
        work = Condensation(fit, data, method, n_jobs, callback, positions)
        return work.result(tolerance, X_eval)


def merge(sets: Iterable[TeachingSet], *, size: int | None = None) -> TeachingSet:
    """Join condensed sets into one that stands for all their data.

    Parameters
    ----------
    sets : iterable of TeachingSet
        From `condense`, all for one learner: with the same settings and the same fitted steps. To
        get that, pass one set's ``learner()`` as the model for the others.
    size : int, optional
        Condense the rows again, to at most this many. By default they stand side by side, which
        loses nothing more, and the report has no figures.

    Returns
    -------
    TeachingSet

    Raises
    ------
    NotTeachable
        If the learners differ. The message names the difference.
    """
    parts = _condensed_sets(sets)
    methods = [Method.of(part._method) for part in parts]
    # If any site kept its records at home by making rows, later updates make theirs too.
    made = [method.teacher for method in methods if isinstance(method.teacher, Optimize)]
    agreed = len({type(method.teacher) for method in methods}) == 1
    teacher = made[0] if made else methods[0].teacher if agreed else None
    method = Method(teacher, size, methods[0].seed)
    method.check_size()
    with expected_warnings():
        names, tables = names_of(parts), [part.examples for part in parts]
        check_stackable(tables, names)
        rows = stacked(tables)
        check_alike([part.learner() for part in parts], rows.X, names)
        if size is not None and size < len(rows):
            return recondensed(parts, rows, method)
    method = replace(method, size=size or len(rows))
    report = Report(size=len(rows), keeps="training", metric=parts[0].report.metric)
    report = replace(report, notes=(_SIDE_BY_SIDE,))
    whole = replace(parts[0], X=rows.X, y=rows.y, sample_weight=rows.weights, report=report)
    return inheriting(replace(whole, _method=method.record()), parts)


def _condensed_sets(sets: Any) -> list[CondensedSet]:
    parts = list(sets) if isinstance(sets, Iterable) and not isinstance(sets, str) else []
    if not parts or not all(isinstance(part, TeachingSet) for part in parts):
        raise TeachingError(
            f"merge takes a list of at least one TeachingSet; got {sets!r:.60}.",
            "Make them with condense, or open their folders with load.",
        )
    return [as_condensed(part, "be merged") for part in parts]
