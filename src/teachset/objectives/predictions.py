"""Keep a classifier's predictions.

The loss is the cross-entropy between a softmax of the target's rivals and one of the student's.
"""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from scipy import sparse
from scipy.special import entr

from teachset._util.arrays import Floats, Ints
from teachset.data.space import Query
from teachset.models.schemes import Scheme
from teachset.models.target import Target
from teachset.objectives.base import Objective, Predictions, Surrogate
from teachset.report import Keeps

# Odds beyond exp(30) change nothing, and would overflow or turn subnormal in single precision.
_MAX_LOGIT = 30.0
# The softmax's temperature at the start and the end of a descent, in typical margins: for two
# classes, and for more.
_TEMPERATURE = (0.3, 0.13), (0.25, 0.1)


class Disagreement(Objective, metric="disagreement"):
    keeps: ClassVar[Keeps] = "predictions"
    counts_rows = True

    def predict(self, model: Target, query: Query, own: Ints | None = None) -> Predictions:
        labels, rivals = model.decide(query, own)
        return Predictions(
            labels, rivals.astype(np.float32, copy=False), np.empty((len(labels), 0))
        )

    def errors(self, target: Predictions, student: Predictions) -> Floats:
        return (target.labels != student.labels).astype(float)

    def width(self, target: Predictions, margin: float, lateness: float) -> float:
        first, last = _TEMPERATURE[target.rivals.shape[1] > 1]
        return margin * first * (last / first) ** lateness

    def surrogate(self, target: Predictions, weight: Floats, width: float) -> Surrogate:
        return Surrogate(target.labels, rival_chances(target.rivals / width), weight)

    def terms(self, scheme: Scheme, group: int) -> sparse.csr_array:
        return scheme.rival_map(group)

    def terms_of(self, student: Predictions) -> Floats:
        return student.rivals

    def loss(self, terms: Floats, target: Floats, weight: Floats) -> tuple[float, Floats]:
        odds = np.clip(terms, -_MAX_LOGIT, _MAX_LOGIT)
        excess = np.maximum(terms.max(axis=0) - _MAX_LOGIT, 0)
        np.exp(odds, out=odds)
        total = 1 + odds.sum(axis=0)
        loss = weight @ (np.log(total) + excess - np.einsum("tn,tn->n", target, terms))
        odds /= total
        odds -= target
        odds *= weight
        return float(loss), odds

    def least_loss(self, surrogate: Surrogate) -> float:
        own = np.maximum(1 - surrogate.target.sum(axis=1), 0)
        return float(surrogate.weight @ (entr(surrogate.target).sum(axis=1) + entr(own)))

    def hessian_diagonal(self, surrogate: Surrogate) -> Floats:
        return surrogate.weight[:, None] * surrogate.target * (1 - surrogate.target)


class WorstClass(Disagreement, metric="worst-class"):
    def shares(self, target: Predictions, student: Predictions) -> Iterator[tuple[Floats, Floats]]:
        wrong = target.labels != student.labels
        for labels in target.labels, student.labels:
            for label in np.unique(labels):
                yield wrong & (labels == label), labels == label

    def emphasis(self, shares: Floats) -> Floats:
        return shares.max() / np.maximum(shares, 1e-12)

    def focus(self, target: Predictions, student: Predictions, weight: Floats) -> Floats | float:
        n_classes, wrong = target.rivals.shape[1] + 1, target.labels != student.labels
        rates = [
            np.bincount(labels, weight * wrong, n_classes)
            / (np.bincount(labels, weight, n_classes) + 1e-300)
            for labels in (target.labels, student.labels)
        ]
        worst = np.maximum(*rates)
        return at_the_boundary(0.5 + worst / (worst.mean() + 1e-300), target)


class Risk(Disagreement, metric="risk"):
    """The perceptron's loss against the target's own predictions, where the target has none."""

    counts_rows = False

    def errors(self, target: Predictions, student: Predictions) -> Floats:
        return np.maximum(student.rivals[:, 0], 0).astype(float)


def at_the_boundary(by_class: Floats, predictions: Predictions) -> Floats:
    """Return the larger value of each point's class and its nearest rival's.

    Weighing only one side of a boundary would move it.
    """
    nearest = predictions.rivals.argmax(axis=1)
    return np.maximum(
        by_class[predictions.labels], by_class[nearest + (nearest >= predictions.labels)]
    )


def rival_chances(logits: Floats) -> Floats:
    odds = np.exp(np.clip(logits, -_MAX_LOGIT, _MAX_LOGIT))
    return odds / (1 + odds.sum(axis=1, keepdims=True))
