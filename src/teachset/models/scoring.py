"""Any model's outputs, in the one shape that the teachers use."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from teachset.arrays import Floats, Ints, blocks
from teachset.quiet import expected_warnings

# A forest's votes reach zero, and its log-odds must not.
_LEAST_PROBABILITY = 1e-3


class Scorer(Protocol):
    def __call__(self, points: Floats, against: Ints | None = None) -> tuple[Ints, Floats]:
        """Labels and scores.

        For a classifier: the position of each point's class, and each rival's score against that
        class (or the class in ``against``), of shape (n, n_classes - 1). For a regressor: zeros,
        and the outputs, of shape (n, n_outputs).
        """


def scorer_for(
    estimator: Any, classes: NDArray[Any] | None, fast: Callable[[Floats], Floats] | None
) -> Scorer:
    if classes is None:
        return _Outputs(fast or estimator.predict)
    return _Pairs(fast, len(classes)) if fast else _Classes(estimator, classes)


def checked_scorer(estimator: Any, classes: NDArray[Any] | None, probes: Floats) -> Scorer:
    """For a model of any kind, whose scores may not be what decides its predictions."""
    scorer = scorer_for(estimator, classes, None)
    if classes is None:
        return scorer
    plain = _Classes(estimator, classes, scored=False)
    return scorer if np.mean(scorer(probes)[0] != plain(probes)[0]) < 0.005 else plain


@cache
def rival_pairs(n_classes: int) -> tuple[Ints, Floats]:
    """For each class and rival: their pair's number, and the sign that favours the rival."""
    first, second = np.triu_indices(n_classes, 1)
    number = np.zeros((n_classes, n_classes), dtype=int)
    number[first, second] = number[second, first] = np.arange(len(first))
    others = ~np.eye(n_classes, dtype=bool)
    signs = np.where(np.tri(n_classes, dtype=bool), 1.0, -1.0)
    return number[others].reshape(n_classes, -1), signs[others].reshape(n_classes, -1)


def vote(pair_scores: Floats, n_classes: int) -> Ints:
    """LIBSVM's rule: the most pairs won, and the first class on a tie."""
    if n_classes == 2:
        return (pair_scores[:, 0] <= 0).astype(int)
    first, second = np.triu_indices(n_classes, 1)
    own = np.eye(n_classes, dtype=np.float32)
    wins = (pair_scores > 0).astype(np.float32) @ (own[first] - own[second])
    return (wins + np.arange(n_classes, dtype=np.float32)).argmax(axis=1)


@dataclass(frozen=True)
class _Outputs:
    predict: Callable[[Floats], Floats]

    def __call__(self, points: Floats, against: Ints | None = None) -> tuple[Ints, Floats]:
        with expected_warnings():
            outputs = np.asarray(self.predict(points), dtype=float)
        return np.zeros(len(points), dtype=int), outputs.reshape(len(points), -1)


@dataclass(frozen=True)
class _Pairs:
    scores: Callable[[Floats], Floats]
    n_classes: int

    def __call__(self, points: Floats, against: Ints | None = None) -> tuple[Ints, Floats]:
        pairs, signs = rival_pairs(self.n_classes)
        labels = np.empty(len(points), dtype=int)
        rivals = np.empty((len(points), self.n_classes - 1), dtype=np.float32)
        for rows in blocks(len(points), self.n_classes**2, 1 << 21):
            scores = self.scores(points[rows])
            labels[rows] = vote(scores, self.n_classes)
            own = (labels if against is None else against)[rows]
            rivals[rows] = signs[own] * np.take_along_axis(scores, pairs[own], axis=1)
        return labels, rivals


@dataclass(frozen=True)
class _Classes:
    """From one score for each class: decision values, else log-probabilities, else labels."""

    estimator: Any
    classes: NDArray[Any]
    scored: bool = True

    def __call__(self, points: Floats, against: Ints | None = None) -> tuple[Ints, Floats]:
        with expected_warnings():
            scores = self._by_class(points)
        labels = scores.argmax(axis=1)
        own = np.arange(len(self.classes)) == (labels if against is None else against)[:, None]
        return labels, scores[~own].reshape(len(points), -1) - scores[own][:, None]

    def _by_class(self, points: Floats) -> Floats:
        model = self.estimator
        known = list(getattr(model, "classes_", [])) if self.scored else []
        if known and hasattr(model, "decision_function"):
            scores = np.asarray(model.decision_function(points), dtype=float)
            if scores.ndim == 1:
                scores = np.column_stack([np.zeros_like(scores), scores])
        elif known and hasattr(model, "predict_proba"):
            scores = np.log(np.asarray(model.predict_proba(points)) + _LEAST_PROBABILITY)
        else:
            return (np.asarray(model.predict(points))[:, None] == self.classes).astype(float)
        return scores[:, [known.index(label) for label in self.classes]]
