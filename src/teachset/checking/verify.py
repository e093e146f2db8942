"""Refit the learner to a teaching set, and measure the result."""

import math
import numbers
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import hypergeom
from sklearn.base import is_classifier

from teachset._util.quiet import expected_warnings
from teachset.checking.evaluator import Evaluator, true_labels
from teachset.checking.measure import choose_metric, is_perceptron
from teachset.data.frames import as_rows, row_keys, take
from teachset.errors import TeachingError
from teachset.models.foreign import adapted
from teachset.models.structure import check_model, check_same_kind, fitted_to_width
from teachset.report import Metric, Report
from teachset.teaching_set import TeachingSet
from teachset.wording import Words, counted

# Figures this small are rounding, and differ between machines.
_ROUNDING = 1e-6
_OTHER_METRIC = Words("Measure by {metric:disagreement}.")
_OF_UNKNOWN_ORIGIN = (
    "The bounds hold only if the rows measured on took no part in choosing the set, which teachset "
    "cannot tell."
)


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
        significantly worse than in the set's own report, if that has figures.
    metric : {"disagreement", "worst-class", "rmse", "max", "probability", "risk"}, optional
        What ``tolerance`` bounds. By default, the metric of the set's own report.
    n_jobs : int, optional
        As for `teach`.

    Returns
    -------
    Report
    """
    if not isinstance(teaching_set, TeachingSet):
        raise TeachingError(
            f"verify takes a TeachingSet, from teach or load; got {type(teaching_set).__name__}.",
            "For rows of your own, use TeachingSet.from_rows.",
        )
    check_model(model)
    tolerance = checked_tolerance(tolerance)
    if X is None and (y is not None or tolerance is not None):
        raise TeachingError("y and tolerance need X, the rows to measure on.")
    X = None if X is None else as_rows(X, "X")
    saved, learner = teaching_set.report, teaching_set.learner()
    classifier = is_classifier(learner)
    model = adapted(model, as_rows(teaching_set.X, "The set") if X is None else X, classifier)[0]
    model = fitted_to_width(fitted_to_width(model, X), teaching_set.X, "The teaching set")
    check_same_kind(model, learner)
    perceptrons = is_perceptron(model) and is_perceptron(learner)
    metric = choose_metric(
        metric, model, classifier=classifier, perceptrons=perceptrons, default=saved.metric
    )
    given = saved.keeps == "unknown"
    if metric == "probability" and not hasattr(learner, "predict_proba"):
        remedy = _OTHER_METRIC if given else Words("Teach again with {metric:probability}.")
        raise TeachingError("The set's student gives no probabilities.", remedy)
    if metric in ("rmse", "max") and classifier and not hasattr(learner, "decision_function"):
        raise TeachingError("The set's student gives no scores.", _OTHER_METRIC)

    if saved.keeps == "training" and X is None:
        raise TeachingError("A condensed set is checked on rows.", Words("Pass {measuring_rows}."))
    if saved.keeps == "training" and tolerance is None and (saved.last_step or not saved.n_eval):
        raise TeachingError(
            "The set's report has no figure against all its data to hold it to.",
            Words("Pass {tolerance}."),
        )

    blank = Report(size=len(teaching_set), metric=metric, keeps=saved.keeps, pinned=saved.pinned)
    blank = replace(blank, stands_for=saved.stands_for)
    labels = true_labels(y, X, model, "y") if classifier else None
    if given and X is not None:
        # One copy of each. Where rows often recur, the others are fresh cases.
        keys, firsts = np.unique(row_keys(X), return_index=True)
        others = np.delete(np.arange(X.shape[0]), firsts[np.isin(keys, row_keys(teaching_set.X))])
        blank = replace(blank, in_sample=not len(others), notes=(_OF_UNKNOWN_ORIGIN,))
        if 0 < len(others) < X.shape[0]:
            note = f"Left out: {counted(X.shape[0] - len(others), 'row')} that the set holds."
            blank = replace(blank, notes=(note, *blank.notes))
            X, labels = take(X, others), None if labels is None else labels[others]
    with expected_warnings():
        report = Evaluator(model, X, labels, True, n_jobs)(teaching_set, blank, tolerance)
    if X is None and report.parameter_error is None and saved.parameter_error is None:
        raise TeachingError(
            "These models' parameters cannot be compared.",
            Words("Pass {measuring_rows} to measure on."),
        )
    if tolerance is not None or given:
        return report
    return replace(report, met=_as_good_as(report, saved))


def checked_tolerance(tolerance: Any) -> float | None:
    """Check a tolerance, and return it as a Python float."""
    real = isinstance(tolerance, numbers.Real) and not isinstance(tolerance, bool)
    if tolerance is not None and not (real and 0 <= tolerance < math.inf):
        raise TeachingError(
            f"tolerance must be a finite number of at least 0, such as 0.01; got {tolerance!r}."
        )
    return None if tolerance is None else float(tolerance)


def _as_good_as(new: Report, saved: Report) -> bool:
    """Tell whether every figure that can be compared still holds. There must be one."""
    exact = saved.keeps in ("parameters", "boundary")
    # An exact set that was never measured on rows claims no error on any.
    n_before = saved.n_eval or new.n_eval
    verdicts = [
        *_shares_hold(new, saved, exact, n_before),
        *_gaps_hold(new, saved, exact, n_before),
    ]
    if saved.parameter_error is not None:
        limit = max((10 if exact else 1.1) * saved.parameter_error, _ROUNDING)
        verdicts.append(new.parameter_error is not None and new.parameter_error <= limit)
    return new.met is not False and bool(verdicts) and all(verdicts)


def _shares_hold(new: Report, saved: Report, exact: bool, n_before: int) -> Iterator[bool]:
    if new.disagreement is not None and (exact or saved.disagreement is not None):
        yield _chance(new.disagreement, new.n_eval, saved.disagreement or 0, n_before) >= 0.05
    if saved.metric == "worst-class":
        before = {one.label: one for one in saved.classes}
        for now in new.classes:
            if (old := before.get(now.label)) and old.rows and now.rows:
                yield _chance(now.missed, now.rows, old.missed, old.rows) >= 0.05 / len(before)


def _gaps_hold(new: Report, saved: Report, exact: bool, n_before: int) -> Iterator[bool]:
    # Errors are heavy-tailed, so two samples differ by far more than normal theory says.
    slack = 2 + 5 / math.sqrt(min(new.n_eval, n_before) or 1)
    keeps_outputs = new.disagreement is None or saved.keeps == "scores"
    if new.rmse is not None and keeps_outputs and (exact or saved.rmse is not None):
        yield new.rmse <= max(slack * (saved.rmse or 0), 100 * _ROUNDING)
    if saved.keeps == "probabilities" and saved.probability_error is not None and new.n_eval:
        limit = max(slack * saved.probability_error, 100 * _ROUNDING)
        yield new.probability_error is not None and new.probability_error <= limit


def _chance(share: float, n: int, share_before: float, n_before: int) -> float:
    """Return the p-value of Fisher's one-sided exact test that the share has not grown."""
    wrong, before = round(share * n), round(share_before * n_before)
    return float(hypergeom.sf(wrong - 1, n + n_before, wrong + before, n))
