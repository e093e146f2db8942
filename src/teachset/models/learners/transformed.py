"""Regressors that are trained on a function of their outputs."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import make_pipeline

from teachset._util.arrays import Floats
from teachset.data.steps import frozen
from teachset.errors import NotTeachable
from teachset.models.learner import Support
from teachset.models.learners.wrapper import Wrapper
from teachset.models.pins import Pins
from teachset.models.problems import Tube
from teachset.models.target import ExpansionRegressor, Link, Target
from teachset.report import Keeps
from teachset.wording import IMITATE

# No row of an SVR weighs more than C, so a few rows need more of it than the data did.
_STRENGTH = 100.0


class TransformedOutputs(Wrapper, reads=TransformedTargetRegressor):
    """Teachers work in the inner regressor's units. The target and the set are in the user's."""

    def __init__(self, fitted: Any) -> None:
        super().__init__(fitted, fitted.regressor_)
        self.transformer = fitted.transformer_
        if isinstance(self.problem, Tube):
            self.pins |= self.stronger(_STRENGTH)
            self.problem = replace(self.problem, C=self.pins["C"][0])

    def target(self) -> Target:
        return ExpansionRegressor(self._outputs)

    def _outputs(self, points: Floats) -> Floats:
        return self.to_user(self.inner.expansion()(points))

    def support(self) -> Support | None:
        return self.inner.support()

    def remarks(self, weights: Floats, spread: Floats) -> tuple[Pins, tuple[str, ...]]:
        """Without the inner regressor's advice to raise ``C``, which has been taken."""
        return self.inner.remarks(weights, spread)[0], ()

    def labels(self, drafted: NDArray[Any]) -> NDArray[Any]:
        """What is left of them after a trip to the user's units, which a quantile map clips."""
        outputs = self.to_user(self.inner.labels(drafted))
        if np.isfinite(outputs).all() and np.isfinite(labels := self.from_user(outputs)).all():
            return labels
        raise NotTeachable(
            "The set needs labels that the transformer of the model's outputs cannot give.", IMITATE
        )

    def to_user(self, outputs: NDArray[Any]) -> NDArray[Any]:
        return _mapped(self.transformer.inverse_transform, self.inner.to_user(outputs))

    def from_user(self, outputs: Floats) -> Floats:
        return self.inner.from_user(_mapped(self.transformer.transform, outputs))

    def last_step(self, pins: Pins, keeps: Keeps, link: Link | None) -> BaseEstimator:
        # A bare FrozenEstimator's fit needs a y, which it would not be given here.
        return TransformedTargetRegressor(
            self.inner.last_step(pins, keeps, link),
            transformer=make_pipeline(frozen(self.transformer)),
            check_inverse=False,
        )

    def pinned(self, pins: Pins, keeps: Keeps, link: Link | None) -> dict[str, str]:
        why = "frozen as fitted, because the tiny set's labels would fit it differently"
        return super().pinned(pins, keeps, link) | {"transformer": why}


def _mapped(function: Any, outputs: Floats) -> Floats:
    with np.errstate(all="ignore"):
        found = function(np.array(outputs, dtype=float).reshape(len(outputs), -1))
    return np.asarray(found, dtype=float).reshape(outputs.shape)
