"""Refit the learner to a teaching set, and measure the result."""

import math
import numbers
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import hypergeom
from sklearn.base import is_classifier

from teachset.checking.measure import (
    Outputs,
    choose_metric,
    compare,
    is_perceptron,
    metrics_for,
    outputs_of,
)
from teachset.data.frames import Rows, as_rows
from teachset.errors import TeachingError
from teachset.models.anatomy import check_model, check_same_kind, dissect, fitted_to_width
from teachset.models.parameters import parameter_error
from teachset.models.placement import same_points
from teachset.quiet import expected_warnings
from teachset.report import Metric, Report, error_of
from teachset.teaching_set import TeachingSet

# Figures this small are rounding, and differ between machines.
_ROUNDING = 1e-6


def verify(
    teaching_set: TeachingSet,
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    tolerance: float | None = None,
    metric: Metric | None = None,
    n_jobs: int | None = None,
) -> Report:
    """Fit the set's learner to the set, and compare the student with ``model``.

    Parameters
    ----------
    teaching_set : TeachingSet
    model : fitted estimator
        The target.
    X : array-like or data frame of shape (n_rows, n_features), optional
        The rows to measure on. Without them only the parameters are compared.
    y : array-like of shape (n_rows,), optional
        True labels, for the accuracies and the risk gap.
    tolerance : float, optional
        The error to hold the set to. By default, ``met`` says whether the error is not
        significantly worse than in the set's own report.
    metric : {"disagreement", "rmse", "max", "risk"}, optional
        What ``tolerance`` bounds. By default, the metric of the set's own report.
    n_jobs : int, optional
        As for `teach`.

    Returns
    -------
    Report
    """
    if not isinstance(teaching_set, TeachingSet):
        raise TeachingError(
            f"verify takes a TeachingSet, from teach or load; got {type(teaching_set).__name__}."
        )
    check_model(model)
    check_tolerance(tolerance)
    if X is None and (y is not None or tolerance is not None):
        raise TeachingError("y and tolerance need X, the rows to measure on.")
    X = None if X is None else as_rows(X, "X")
    model = fitted_to_width(fitted_to_width(model, X), teaching_set.X, "The teaching set")
    saved, learner = teaching_set.report, teaching_set.learner()
    check_same_kind(model, learner)
    classifier = is_classifier(learner)
    allowed = metrics_for(classifier, is_perceptron(model) and is_perceptron(learner))
    metric = choose_metric(metric or (saved.metric if saved.metric in allowed else None), allowed)

    blank = Report(size=len(teaching_set), metric=metric, keeps=saved.keeps, pinned=saved.pinned)
    with expected_warnings():
        labels = true_labels(y, X, model, "y") if classifier else None
        wanted = None if X is None else ask_target(model, X, classifier, n_jobs)
        report = measure(teaching_set, model, X, wanted, labels, blank)
    if X is None and report.parameter_error is None and saved.parameter_error is None:
        raise TeachingError("These models' parameters cannot be compared. Pass X to measure on.")
    if tolerance is None:
        return replace(report, met=_as_good_as(report, saved))
    return held_to(report, tolerance)


def ask_target(model: Any, X: Rows, classifier: bool, n_jobs: int | None) -> Outputs:
    try:
        return outputs_of(model, X, classifier=classifier, n_jobs=n_jobs)
    except (ValueError, TypeError, KeyError) as error:
        raise TeachingError(f"The model cannot predict on these rows: {error}") from error


def measure(
    teaching_set: TeachingSet,
    model: Any,
    X: Rows | None,
    wanted: Outputs | None,
    y: NDArray[Any] | None,
    report: Report,
) -> Report:
    """Fill ``report`` in from a real refit. ``wanted`` holds the model's outputs on ``X``."""
    if is_classifier(teaching_set._learner) and len(set(teaching_set.y.tolist())) < 2:
        return replace(report, met=False, notes=("The set has one class, so it trains nothing.",))
    student = teaching_set.fit()
    if X is not None and wanted is not None:
        found = outputs_of(student, X, classifier=is_classifier(student))
        report = compare(report, wanted, found, y)
    if report.keeps == "predictions" and not is_perceptron(student):
        return report
    (steps, final), (own_steps, own_final) = dissect(model), dissect(student)
    # Parameters compare only over the same features and the same classes.
    seen = [part.transform(teaching_set.X, "the teaching set") for part in (steps, own_steps)]
    classes = [np.asarray(getattr(part, "classes_", [])).tolist() for part in (final, own_final)]
    if seen[0].shape != seen[1].shape or not same_points(*seen) or classes[0] != classes[1]:
        return report
    error = parameter_error(final, own_final, scale_free=report.keeps == "boundary")
    return replace(report, parameter_error=error)


def held_to(report: Report, tolerance: float | None) -> Report:
    error = error_of(report, report.metric)
    met = report.met if tolerance is None or error is None else error <= tolerance
    return replace(report, tolerance=tolerance, met=met)


def check_tolerance(tolerance: Any) -> None:
    real = isinstance(tolerance, numbers.Real) and not isinstance(tolerance, bool)
    if tolerance is not None and not (real and 0 <= tolerance < math.inf):
        raise TeachingError(
            f"tolerance must be a finite number of at least 0, such as 0.01; got {tolerance!r}."
        )


def true_labels(y: Any, X: Rows | None, model: Any, what: str) -> NDArray[Any] | None:
    if y is None or X is None:
        return None
    labels = np.asarray(y)
    if labels.shape not in ((len(X),), (len(X), 1)):
        raise TeachingError(
            f"{what} must hold one label for each of the {len(X):,} rows; got shape {labels.shape}."
        )
    classes = np.asarray(getattr(model, "classes_", labels)).ravel().tolist()
    if set(classes).isdisjoint(labels.ravel().tolist()):
        raise TeachingError(
            f"No label in {what} is one of the model's classes, {classes[:5]}. Pass the labels as "
            "the model was given them."
        )
    return labels.ravel()


def _as_good_as(new: Report, saved: Report) -> bool:
    """Every figure that can be compared must hold, and there must be one."""
    exact, verdicts = saved.keeps != "predictions", []
    if saved.parameter_error is not None:
        limit = max((10 if exact else 1.1) * saved.parameter_error, _ROUNDING)
        verdicts.append(new.parameter_error is not None and new.parameter_error <= limit)
    # An exact set that was never measured on rows claims no error on any.
    n_before = saved.n_eval or new.n_eval
    if new.disagreement is not None and (exact or saved.disagreement is not None):
        # Fisher's exact test, one-sided, at 5%.
        wrong = round(new.disagreement * new.n_eval)
        before = round((saved.disagreement or 0) * saved.n_eval)
        chance = hypergeom.sf(wrong - 1, new.n_eval + n_before, wrong + before, new.n_eval)
        verdicts.append(bool(chance >= 0.05))
    elif new.rmse is not None and (exact or saved.rmse is not None):
        # Errors are heavy-tailed, so two samples differ by far more than normal theory says.
        slack = 2 + 5 / math.sqrt(min(new.n_eval, n_before))
        verdicts.append(new.rmse <= max(slack * (saved.rmse or 0), 100 * _ROUNDING))
    return new.met is not False and bool(verdicts) and all(verdicts)
