"""A stock classifier whose scores pass through a link, or a factor, that is never refitted."""

import copy
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logsumexp, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from teachset._util.arrays import Floats
from teachset._util.estimators import fit

Kind = Literal["sigmoid", "table", "softmax", "pairs"]


class _Around(ClassifierMixin, BaseEstimator):
    estimator: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.estimator_ = fit(clone(self.estimator), X, y, sample_weight)
        for name in ("classes_", "n_features_in_", "feature_names_in_"):
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = get_tags(self.estimator).input_tags.sparse
        return tags


class FrozenLink(_Around):
    """Trains ``estimator`` and nothing else: a tiny set cannot calibrate probabilities.

    Parameters
    ----------
    estimator : unfitted classifier with ``decision_function``
    kind : {"sigmoid", "table", "softmax", "pairs"}
        "sigmoid" and "table" turn each score into a probability: the second class's if there are
        two, else one for each class, which are then scaled to sum to one. "softmax" takes one score
        for each of three or more classes. "pairs" takes an SVC's one-against-one scores as
        log-odds, and gives each class its odds against the leading one.
    curve : ndarray of shape (2, n_scores) or (2, n_scores, n_knots)
        Each score's slope and offset; for a "table", the scores and the probabilities to
        interpolate between.
    decides : {"probabilities", "scores"}
        Whether ``predict`` gives the likeliest class, or the estimator's own prediction.
    """

    def __init__(
        self,
        estimator: Any,
        *,
        kind: Kind,
        curve: Floats,
        decides: Literal["probabilities", "scores"] = "probabilities",
    ) -> None:
        self.estimator, self.kind, self.curve, self.decides = estimator, kind, curve, decides

    def decision_function(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.estimator_.decision_function(X)

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        estimator = self.estimator_
        if hasattr(estimator, "decision_function_shape"):
            estimator = copy.copy(estimator)
            estimator.decision_function_shape = "ovo" if self.kind == "pairs" else "ovr"
        return probabilities(self.kind, self.curve, estimator.decision_function(X))

    def predict(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        if self.decides == "scores":
            return self.estimator_.predict(X)
        return self.estimator_.classes_[self.predict_proba(X).argmax(axis=1)]


class FrozenScale(_Around):
    """Multiplies the scores of ``estimator``, which the hinge loss ties to about 1 at its rows."""

    def __init__(self, estimator: Any, *, scale: float) -> None:
        self.estimator, self.scale = estimator, scale

    def decision_function(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.scale * self.estimator_.decision_function(X)

    def predict(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        return self.estimator_.predict(X)


def probabilities(kind: Kind, curve: Floats, scores: Floats) -> Floats:
    """Apply a link to scores as ``decision_function`` gives them: shape (n, n_classes)."""
    scores = scores.reshape(len(scores), -1).astype(float)
    if kind == "table":
        each = np.column_stack([np.interp(*line) for line in zip(scores.T, *curve, strict=True)])
    else:
        logits = curve[0] * scores + curve[1]
        if kind != "sigmoid":
            return softmax(logits if kind == "softmax" else _against_the_leader(logits), axis=1)
        each = expit(logits)
    if each.shape[1] == 1:
        return np.column_stack([1 - each, each])
    total = each.sum(axis=1, keepdims=True)
    return np.divide(each, total, out=np.full_like(each, 1 / each.shape[1]), where=total > 0)


def _against_the_leader(logits: Floats) -> Floats:
    """Return each class's log-odds against the class whose rivals have the least odds in all."""
    n_classes = round(0.5 + np.sqrt(0.25 + 2 * logits.shape[1]))
    first, second = np.triu_indices(n_classes, 1)
    odds = np.zeros((len(logits), n_classes, n_classes))
    odds[:, second, first], odds[:, first, second] = logits, -logits
    return odds[np.arange(len(odds)), logsumexp(odds, axis=2).argmin(axis=1)]
