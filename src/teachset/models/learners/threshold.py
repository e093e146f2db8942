"""Two-class models whose boundary was moved by a threshold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import BaseEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

from teachset._util.arrays import Floats, Ints
from teachset.data.space import Query
from teachset.models.learners.wrapper import Wrapper
from teachset.models.pins import Pins
from teachset.models.schemes import Pairs
from teachset.models.structure import unfreeze
from teachset.models.target import Classifier, Link, Target
from teachset.report import Keeps


@dataclass(frozen=True)
class Moved(Classifier):
    inner: Classifier
    threshold: float
    on_probability: bool
    positive: int
    """The class that a response at or above the threshold gets."""

    scheme = Pairs(2)

    @property
    def takes_any_point(self) -> bool:  # type: ignore[override]
        return self.inner.takes_any_point

    def outputs(self, query: Query) -> Floats:
        return self.inner.outputs(query)

    def probabilities(self, query: Query) -> Floats:
        return self.inner.probabilities(query)

    def decide(self, query: Query, own: Ints | None = None) -> tuple[Ints, Floats]:
        if self.on_probability:
            response: Floats = self.probabilities(query)[:, self.positive]
            excess: Floats = _log_odds(response) - _log_odds(np.array(self.threshold))
        else:
            response = self.outputs(query)[:, 0] * (2 * self.positive - 1)
            excess = response - self.threshold
        labels = np.where(response >= self.threshold, self.positive, 1 - self.positive)
        mine = (labels if own is None else own) == self.positive
        return labels, np.where(mine, -excess, excess)[:, None]


class Thresholded(Wrapper, reads=(FixedThresholdClassifier, TunedThresholdClassifierCV)):
    """A student with the target's scores gets its threshold. Any other learns the boundary."""

    needs_scale = True

    def __init__(self, fitted: Any) -> None:
        inner = unfreeze(getattr(fitted, "estimator_", fitted.estimator))
        super().__init__(fitted, inner)
        self.method = fitted.response_method
        if self.method == "auto":
            self.method = (
                "predict_proba" if hasattr(inner, "predict_proba") else "decision_function"
            )
        if isinstance(fitted, FixedThresholdClassifier):
            threshold, self.pos_label = fitted.threshold, fitted.pos_label
        else:
            threshold, self.pos_label = (
                fitted.best_threshold_,
                fitted._curve_scorer._get_pos_label(),
            )
        usual = 0.5 * (self.method == "predict_proba")
        self.threshold = usual if isinstance(threshold, str) else float(threshold)

    def target(self) -> Target:
        inner = self.inner.target()
        assert isinstance(inner, Classifier) and self.classes is not None
        positive = int(self.pos_label is None or self.pos_label == self.classes[1])
        return Moved(inner, self.threshold, self.method == "predict_proba", positive)

    def kept(self, keeps: Keeps) -> Keeps:
        return self.inner.kept(keeps)

    def _wraps(self, keeps: Keeps, link: Link | None) -> bool:
        if self.method == "decision_function":
            return keeps in ("parameters", "scores")
        student = self.inner.last_step({}, keeps, link)
        return keeps in ("parameters", "scores") and hasattr(student, "predict_proba")

    def last_step(self, pins: Pins, keeps: Keeps, link: Link | None) -> BaseEstimator:
        step = self.inner.last_step(pins, keeps, link)
        if not self._wraps(keeps, link):
            return step
        return FixedThresholdClassifier(
            step, threshold=self.threshold, pos_label=self.pos_label, response_method=self.method
        )

    def pinned(self, pins: Pins, keeps: Keeps, link: Link | None) -> dict[str, str]:
        how = "frozen" if self._wraps(keeps, link) else "built into the rows"
        why = f"{self.threshold:.6g} on {self.method}, {how}, because a tiny set cannot tune it"
        return (
            super().pinned(pins, keeps, link)
            | self.inner.pinned(pins, keeps, link)
            | {"threshold": why}
        )


def _log_odds(probability: Floats) -> Floats:
    return logit(np.clip(probability, 1e-7, 1 - 1e-7))
