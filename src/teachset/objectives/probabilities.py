"""Keep a classifier's probabilities: teach its log-odds, and freeze a link after the student."""

from dataclasses import replace

import numpy as np
from scipy.special import expit
from sklearn.isotonic import isotonic_regression

from teachset._util.arrays import Floats, Ints
from teachset.data.space import Query
from teachset.models.core import Pins
from teachset.models.schemes import Pairs, Scheme, against
from teachset.models.target import Classifier, Link, Target, linked
from teachset.objectives.base import Predictions
from teachset.objectives.predictions import Disagreement
from teachset.objectives.scores import STRENGTH

# Softer than the true odds, so that unlikely rows are still ranked well. For two classes, or more.
_SOFTNESS = 8.0, 3.0
_KNOTS = 100
# A table ties scores that a sigmoid would rank, so it must gain this much too.
_WORTH_A_TABLE = 1e-3


class Probabilities(Disagreement, metric="probability"):
    keeps = "probabilities"
    counts_rows = False

    def predict(self, model: Target, query: Query, own: Ints | None = None) -> Predictions:
        assert isinstance(model, Classifier)
        return Predictions(*model.decide_with_probabilities(query, own))

    def errors(self, target: Predictions, student: Predictions) -> Floats:
        return np.abs(student.values - target.values).max(axis=1)

    def pins(self) -> Pins:
        return self.learner.core.stronger(STRENGTH)

    def width(self, target: Predictions, margin: float, lateness: float) -> float:
        """Return the change in a rival that changes the log-odds by `_SOFTNESS`."""
        some = target[:: len(target.labels) // 5000 + 1]
        odds = against(np.log(some.values + 1e-3), some.labels).max(axis=1)
        return _SOFTNESS[target.rivals.shape[1] > 1] * float(
            np.median(np.abs(some.rivals.max(axis=1)) / (np.abs(odds) + 1e-9)) + 1e-30
        )

    def link(
        self, scheme: Scheme, scores: Floats, target: Predictions, weight: Floats
    ) -> Link | None:
        chances, likeliest = target.values, target.values.argmax(axis=1)
        pairs = Pairs(scheme.n_classes)
        plus, minus = pairs.members()
        # A pair's odds count only where one of its classes leads.
        both = chances[:, plus] + chances[:, minus] + 1e-300
        counts = weight[:, None] * both * (pairs.signs(likeliest).T != 0)
        x, y = pairs.adopt(scores, scheme), chances[:, plus] / both
        assert x is not None
        if scheme == pairs:
            link = Link("sigmoid" if len(plus) == 1 else "pairs", _logistic(x, y, counts))
        else:
            slope = _logistic(x.reshape(-1, 1), y.reshape(-1, 1), counts.reshape(-1, 1))[0, 0]
            link = Link("softmax", np.outer([slope, 0], np.ones(scheme.n_classes)))
        other = self.learner.link
        if len(plus) == 1:
            other = Link("table", _rising_table(x[:, 0], y[:, 0], weight))
        if other is not None:
            gaps = [np.abs(linked(k, scheme, scores) - chances).max(axis=1) for k in (link, other)]
            link = other if weight @ gaps[1] < 0.8 * weight @ gaps[0] - _WORTH_A_TABLE else link
        # An SVC's own probabilities, or a threshold, may disagree with its predictions.
        by_scores = np.mean(likeliest != target.labels) > 1e-3
        return replace(link, decides="scores") if by_scores else link


def _logistic(x: Floats, y: Floats, counts: Floats) -> Floats:
    """Fit each column's slope and offset, by Newton's method on the cross-entropy."""
    unit = np.sqrt((counts * x**2).sum(axis=0) / (counts.sum(axis=0) + 1e-300)) + 1e-300
    x, counts = x / unit, counts / (counts.sum(axis=0) + 1e-300)
    curve = np.outer([0.5, 0.0], np.ones(x.shape[1]))
    for _ in range(14):
        p = expit(curve[0] * x + curve[1])
        gaps, curvature = counts * (p - y), counts * p * (1 - p)
        gradient = np.stack([(gaps * x).sum(axis=0), gaps.sum(axis=0)], axis=1)
        xx, x1, ones = ((curvature * x**power).sum(axis=0) for power in (2, 1, 0))
        hessian = np.stack([xx + 1e-7, x1, x1, ones + 1e-7], axis=1).reshape(-1, 2, 2)
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0].T
        curve -= step / np.maximum(np.abs(step).max(axis=0) / (1 + np.abs(curve[0])), 1)
        if np.abs(step).max() < 1e-4:
            break
    return np.stack([curve[0] / unit, curve[1]])


def _rising_table(x: Floats, y: Floats, weight: Floats) -> Floats:
    """Return the mean probability in each of some bands of scores, made monotone."""
    band = np.unique(np.argsort(np.argsort(x)) * _KNOTS // len(x), return_inverse=True)[1]
    mass = np.bincount(band, weight)
    knots, means = (np.bincount(band, weight * values) / mass for values in (x, y))
    return np.stack([knots, isotonic_regression(means, sample_weight=mass)])[:, None]
