"""Keep a classifier's predictions.

The loss is the cross-entropy between a softmax of the target's rivals and one of the student's.
"""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from scipy import sparse
from scipy.special import entr

from teachset._util.arrays import Floats, Ints
from teachset.data.space import Probe
from teachset.models.schemes import Scheme
from teachset.models.target import Target
from teachset.objectives.base import Aim, Objective, Said
from teachset.report import Keeps

# Odds beyond exp(30) change nothing, and would overflow or turn subnormal in single precision.
_MAX_LOGIT = 30.0
# The softmax's temperature at the start and the end of a descent, in typical margins: for two
# classes, and for more.
_TEMPERATURE = (0.3, 0.13), (0.25, 0.1)


class Disagreement(Objective, metric="disagreement"):
    keeps: ClassVar[Keeps] = "predictions"
    counts_rows = True

    def ask(self, model: Target, probe: Probe, own: Ints | None = None) -> Said:
        labels, rivals = model.decide(probe, own)
        return Said(labels, rivals.astype(np.float32, copy=False), np.empty((len(labels), 0)))

    def misses(self, wanted: Said, found: Said) -> Floats:
        return (wanted.labels != found.labels).astype(float)

    def width(self, wanted: Said, margin: float, lateness: float) -> float:
        first, last = _TEMPERATURE[wanted.rivals.shape[1] > 1]
        return margin * first * (last / first) ** lateness

    def aim(self, wanted: Said, weight: Floats, width: float) -> Aim:
        return Aim(wanted.labels, rival_chances(wanted.rivals / width), weight)

    def terms(self, scheme: Scheme, group: int) -> sparse.csr_array:
        return scheme.rival_map(group)

    def terms_of(self, found: Said) -> Floats:
        return found.rivals

    def loss(self, terms: Floats, wanted: Floats, weight: Floats) -> tuple[float, Floats]:
        odds = np.clip(terms, -_MAX_LOGIT, _MAX_LOGIT)
        excess = np.maximum(terms.max(axis=0) - _MAX_LOGIT, 0)
        np.exp(odds, out=odds)
        total = 1 + odds.sum(axis=0)
        loss = weight @ (np.log(total) + excess - np.einsum("tn,tn->n", wanted, terms))
        odds /= total
        odds -= wanted
        odds *= weight
        return float(loss), odds

    def least_loss(self, aim: Aim) -> float:
        own = np.maximum(1 - aim.wanted.sum(axis=1), 0)
        return float(aim.weight @ (entr(aim.wanted).sum(axis=1) + entr(own)))

    def bend(self, aim: Aim) -> Floats:
        return aim.weight[:, None] * aim.wanted * (1 - aim.wanted)


class WorstClass(Disagreement, metric="worst-class"):
    def shares(self, wanted: Said, found: Said) -> Iterator[tuple[Floats, Floats]]:
        wrong = wanted.labels != found.labels
        for labels in wanted.labels, found.labels:
            for label in np.unique(labels):
                yield wrong & (labels == label), labels == label

    def emphasis(self, shares: Floats) -> Floats:
        return shares.max() / np.maximum(shares, 1e-12)

    def focus(self, wanted: Said, found: Said, weight: Floats) -> Floats | float:
        n_classes, wrong = wanted.rivals.shape[1] + 1, wanted.labels != found.labels
        rates = [
            np.bincount(labels, weight * wrong, n_classes)
            / (np.bincount(labels, weight, n_classes) + 1e-300)
            for labels in (wanted.labels, found.labels)
        ]
        worst = np.maximum(*rates)
        return at_the_boundary(0.5 + worst / (worst.mean() + 1e-300), wanted)


class Risk(Disagreement, metric="risk"):
    """The perceptron's loss against the target's own predictions, where the target has none."""

    counts_rows = False

    def misses(self, wanted: Said, found: Said) -> Floats:
        return np.maximum(found.rivals[:, 0], 0).astype(float)


def at_the_boundary(by_class: Floats, said: Said) -> Floats:
    """The larger value of each point's class and its nearest rival's.

    Weighing only one side of a boundary would move it.
    """
    nearest = said.rivals.argmax(axis=1)
    return np.maximum(by_class[said.labels], by_class[nearest + (nearest >= said.labels)])


def rival_chances(logits: Floats) -> Floats:
    odds = np.exp(np.clip(logits, -_MAX_LOGIT, _MAX_LOGIT))
    return odds / (1 + odds.sum(axis=1, keepdims=True))
