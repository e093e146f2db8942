"""What a wrapper adds after the core. A head is frozen as it was fitted, and heads nest."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline

from teachset._util.arrays import Floats
from teachset.data.frames import Rows
from teachset.data.steps import frozen
from teachset.link import FrozenLink, FrozenScale
from teachset.models.core import Core
from teachset.models.ensembles import Ensemble
from teachset.models.target import Link


class Head:
    """By itself, a head that changes nothing."""

    needs_scores: ClassVar[bool] = False
    """Whether it suits only a student that has the target's scores, and not just their signs."""

    def around(self, estimator: Any) -> Any:
        """Put the head on an unfitted estimator."""
        return estimator

    def pinned(self, attached: bool) -> dict[str, str]:
        """Say what the report says of it. A head that is not attached is built into the rows."""
        return {}

    def to_user(self, outputs: NDArray[Any]) -> NDArray[Any]:
        """Map a regressor's labels or predictions outward, through the head."""
        return outputs

    def from_user(self, outputs: Floats) -> Floats:
        return outputs

    def aligned(self, core: Core, rows: Rows) -> Core:
        """Return the core as real rows show it, where it cannot be told without them."""
        return core


@dataclass(frozen=True)
class Calibration(Head):
    """A link from scores to probabilities."""

    link: Link
    averaged: bool = False
    """Whether the link only stands for the mean of several folds' links."""
    ensemble: Ensemble | None = None
    """Those folds, if real rows can bring the core nearer their mean."""
    needs_scores = True

    def around(self, estimator: Any) -> Any:
        return FrozenLink(estimator, **vars(self.link))

    def pinned(self, attached: bool) -> dict[str, str]:
        why = f"a frozen {self.link.kind} link, because a tiny set cannot calibrate one"
        return {"link": why} if attached else {}

    def aligned(self, core: Core, rows: Rows) -> Core:
        return core if self.ensemble is None else self.ensemble.aligned(core, rows)


@dataclass(frozen=True)
class Threshold(Head):
    """A two-class model's cut-off, on its scores or on its probabilities."""

    threshold: float
    pos_label: Any
    response_method: str
    needs_scores = True

    def around(self, estimator: Any) -> Any:
        return FixedThresholdClassifier(estimator, **vars(self))

    def pinned(self, attached: bool) -> dict[str, str]:
        how = "frozen" if attached else "built into the rows"
        what = f"{self.threshold:.6g} on {self.response_method}"
        return {"threshold": f"{what}, {how}, because a tiny set cannot tune it"}


@dataclass(frozen=True)
class Scale(Head):
    """A factor on a classifier's scores. Teachers work on the scores without it."""

    factor: float
    needs_scores = True

    def around(self, estimator: Any) -> Any:
        return FrozenScale(estimator, scale=self.factor)

    def pinned(self, attached: bool) -> dict[str, str]:
        why = f"{self.factor:g}, because the learner's own scores are about 1 at its rows"
        return {"scale": why} if attached else {}


@dataclass(frozen=True)
class LabelMap(Head):
    """A transformer of a regressor's labels. Teachers work in the units inside it."""

    transformer: Any

    def around(self, estimator: Any) -> Any:
        # A bare FrozenEstimator's fit needs a y, which it would not be given here.
        transformer = make_pipeline(frozen(self.transformer))
        return TransformedTargetRegressor(estimator, transformer=transformer, check_inverse=False)

    def pinned(self, attached: bool) -> dict[str, str]:
        why = "frozen as fitted, because the tiny set's labels would fit it differently"
        return {"transformer": why}

    def to_user(self, outputs: NDArray[Any]) -> NDArray[Any]:
        return _mapped(self.transformer.inverse_transform, outputs)

    def from_user(self, outputs: Floats) -> Floats:
        return _mapped(self.transformer.transform, outputs)


@dataclass(frozen=True)
class Column(Head):
    """The second axis of a single output. A student keeps it if its labels have it."""

    def to_user(self, outputs: NDArray[Any]) -> NDArray[Any]:
        return outputs.reshape(len(outputs), -1)


def _mapped(function: Any, outputs: Floats) -> Floats:
    with np.errstate(all="ignore"):
        mapped = function(np.array(outputs, dtype=float).reshape(len(outputs), -1))
    return np.asarray(mapped, dtype=float).reshape(outputs.shape)
