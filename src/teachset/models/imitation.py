"""Any model with ``predict`` as a target, and a stand-in from which its learner is read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone, is_classifier, is_outlier_detector
from sklearn.pipeline import Pipeline

from teachset._util.estimators import train
from teachset.data.clipping import ClipToData
from teachset.data.frames import Rows, take
from teachset.data.space import query_of
from teachset.data.split import Split
from teachset.data.steps import Steps
from teachset.errors import TeachingError, UnsupportedModel
from teachset.models.core import FAMILIES, family
from teachset.models.learner import Learner
from teachset.models.opaque import check_refittable, read_any
from teachset.models.reading import WRAPPERS
from teachset.models.schemes import Pairs, by_class
from teachset.models.structure import (
    check_same_kind,
    has_pairs,
    kind_of,
    pairwise,
    several_labels,
    split_pipeline,
)
from teachset.models.suitability import suitability_warnings
from teachset.models.target import (
    BlackBoxClassifier,
    BlackBoxProbabilities,
    BlackBoxRegressor,
    BlackBoxScores,
    Target,
    ask,
    one_class,
)
from teachset.wording import Words

_STAND_IN_ROWS = 2000
_MOST_WHOLE_LABELS = 30


def is_auto(learner: Any) -> bool:
    return isinstance(learner, str) and learner == "auto"


def check_learner(model: Any, learner: Any, X: Rows | None, *, by_refits: bool) -> None:
    if not (is_auto(learner) or isinstance(learner, BaseEstimator)):
        raise TeachingError(
            f"learner must be 'auto' or an estimator, such as SVC(); got {learner!r:.60}."
        )
    if not is_auto(learner):
        if type(final := split_pipeline(learner)[1]) not in WRAPPERS:
            try:
                family(final)
            except UnsupportedModel as error:
                check_refittable(final, error, asked=by_refits)
        check_same_kind(model, learner)
    if X is None:
        raise TeachingError(Words("{learner} needs {X}, the rows on which to imitate the model."))


def black_box(model: Any, X: Rows, learner: Any) -> Target:
    """Wrap any model as a target.

    A classifier is asked for the richest output that decides its predictions.
    """
    query = query_of(take(X, slice(None, None, X.shape[0] // 1000 + 1)), Steps())
    query = replace(query, rows=partial(take, query.rows(), slice(None)))
    answers = ask(model.predict, query)
    if not (_classifies(model, answers) if is_auto(learner) else is_classifier(learner)):
        return BlackBoxRegressor(model)
    if answers.size > len(answers):
        raise several_labels(model)
    classes = getattr(model, "classes_", [-1, 1] if _detects_outliers(model) else None)
    if classes is None:
        classes = np.unique(ask(model.predict, query_of(X, Steps())))
    if len(classes) < 2:
        raise one_class(classes[0])
    scheme = Pairs(len(classes)) if has_pairs(model) else by_class(len(classes))
    scores = pairwise(model) if hasattr(model, "decision_function") else None
    parts = model, np.asarray(classes), scheme, scores
    predicted = BlackBoxClassifier(*parts).decide(query)[0]
    laid_out = scores and ask(scores, query).size == len(predicted) * len(scheme.scale_groups())
    for usable, kind in (
        (laid_out, BlackBoxScores),
        (hasattr(model, "predict_proba"), BlackBoxProbabilities),
    ):
        if usable and np.mean(kind(*parts).decide(query)[0] != predicted) < 0.005:
            return kind(*parts)
    return BlackBoxClassifier(*parts)


def _classifies(model: Any, answers: NDArray[Any]) -> bool:
    """Tell whether a model classifies.

    One that does not say does if it answers in text, or in a few whole numbers.
    """
    if (kind := kind_of(model)) is not None:
        return kind == "classifier"
    if answers.dtype.kind not in "biuf" or hasattr(model, "predict_proba"):
        return True
    whole = answers.size == len(answers) and np.all(answers == answers.astype(float).round())
    return bool(whole and len(np.unique(answers)) <= _MOST_WHOLE_LABELS)


@dataclass(frozen=True)
class _Guarded:
    model: Any
    admit: ClipToData

    def call(self, method: Callable[[Rows], Any], rows: Rows) -> Any:
        return method(self.admit(rows))

    def predict(self, rows: Rows) -> Any:
        return self.call(self.model.predict, rows)

    def predict_proba(self, rows: Rows) -> Any:
        return self.call(self.model.predict_proba, rows)


def guarded(target: Target, real: Rows) -> Target:
    """Wrap a target so that it is asked only about rows like the ``real`` ones."""
    assert isinstance(target, BlackBoxClassifier | BlackBoxRegressor)
    model = _Guarded(target.model, ClipToData(real))
    if isinstance(target, BlackBoxClassifier) and target.decision_function is not None:
        target = replace(target, decision_function=partial(model.call, target.decision_function))
    return replace(target, model=model)


def _in_units_of(learner: Learner, target: Target) -> Target:
    """Return the target with its scores in the units of the learner's trainer."""
    if not (isinstance(target, BlackBoxClassifier) and target.decision_function):
        return target
    scores = partial(_divided, target.decision_function, learner.score_scale)
    return replace(target, decision_function=scores)


def _divided(scores: Callable[[Rows], Any], scale: float, rows: Rows) -> Any:
    return np.asarray(scores(rows)) / scale


def _detects_outliers(model: Any) -> bool:
    final = split_pipeline(model)[1]
    return isinstance(final, BaseEstimator) and is_outlier_detector(final)


def stand_in(
    model: Any,
    target: Target,
    split: Split,
    estimator: Any,
    n_rows: int = _STAND_IN_ROWS,
    *,
    by_refits: bool = False,
) -> Learner:
    """Fit ``estimator`` to the model's predictions, which fixes its steps and its settings.

    A pipeline replaces the whole model, and any other estimator its last step.
    """
    count = min(split.n_building, n_rows)
    rows = take(split.X, split.positions[:count])
    steps = Steps() if isinstance(estimator, Pipeline) else split_pipeline(model)[0]
    if isinstance(target, BlackBoxClassifier):
        labels = split.labels[:count]
        # A class that is never predicted still has a score and a probability, so it needs a row.
        absent = np.setdiff1d(np.arange(target.n_classes), labels)
        rows = take(rows, np.arange(count + len(absent)) % count)
        y = target.classes[np.append(labels, absent)]
    else:
        y = ask(model.predict, query_of(take(rows, slice(None)), steps))
    takes_points = type(estimator) in FAMILIES or type(estimator) in WRAPPERS
    seen = steps.transform(rows, keep_sparse=True) if takes_points else steps.apply(rows)
    try:
        fitted = train(clone(estimator), seen, y)
    except ValueError as error:
        raise TeachingError(
            f"The learner cannot be fitted to the model's predictions: {error}"
        ) from error
    learner = read_any(fitted, steps, asked=by_refits)
    warnings = suitability_warnings(learner, rows, y)
    return replace(learner, target=_in_units_of(learner, target), imitates=True, warnings=warnings)
