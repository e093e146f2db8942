"""Classifiers whose scores are multiplied by a frozen factor."""

from typing import Any

from sklearn.base import BaseEstimator

from teachset.link import FrozenScale
from teachset.models.learners.wrapper import Wrapper
from teachset.models.pins import Pins
from teachset.models.target import Link, Target
from teachset.report import Keeps


class Rescaled(Wrapper, reads=FrozenScale):
    """Teachers work on the scores inside."""

    needs_scale = True

    def __init__(self, fitted: Any) -> None:
        super().__init__(fitted, fitted.estimator_)
        self.score_scale = fitted.scale

    def target(self) -> Target:
        return self.inner.target()

    def last_step(self, pins: Pins, keeps: Keeps, link: Link | None) -> BaseEstimator:
        if link is not None:
            return super().last_step(pins, keeps, link)
        return FrozenScale(self.trainer(pins), scale=self.score_scale)

    def pinned(self, pins: Pins, keeps: Keeps, link: Link | None) -> dict[str, str]:
        why = f"{self.score_scale:g}, because the learner's own scores are about 1 at its rows"
        return super().pinned(pins, keeps, link) | ({} if link else {"scale": why})
