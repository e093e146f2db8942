"""Fit an estimator as a user would, whatever scikit-learn's configuration, and leave no trace."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.validation import has_fit_parameter

from teachset._util.arrays import Floats
from teachset.data.frames import Rows


def train(estimator: Any, X: Rows, y: NDArray[Any], weights: Floats | None = None) -> Any:
    seeds = [(part, seed) for part in parts_of(estimator) if (seed := _seed_for(part))]
    before = [(part, {name: vars(part)[name] for name in seed}) for part, seed in seeds]
    for part, seed in seeds:
        vars(part).update(seed)
    try:
        return estimator.fit(X, y) if weights is None else _weighted(estimator, X, y, weights)
    finally:
        for part, settings in before:
            vars(part).update(settings)


def _seed_for(part: Any) -> dict[str, Any]:
    """The settings that keep a fit from drawing on NumPy's global stream, as even an SVC's does."""
    settings = vars(part)
    if settings.get("random_state", 0) is None:
        return {"random_state": 0}
    # From scikit-learn 1.9 on, a TargetEncoder takes its seed through its splitter.
    retired = settings.get("random_state", "deprecated") == "deprecated"
    if isinstance(part, TargetEncoder) and retired and isinstance(part.cv, Integral):
        return {"cv": KFold(part.cv, shuffle=True, random_state=0)}
    return {}


def _weighted(estimator: Any, X: Rows, y: NDArray[Any], weights: Floats) -> Any:
    if isinstance(estimator, Pipeline):
        # The earlier steps are frozen, so only the last needs the weights.
        seen = estimator[:-1].fit_transform(X, y) if len(estimator) > 1 else X
        _weighted(estimator[-1], seen, y, weights)
        return estimator
    # A wrapper with no such parameter passes weights on only by routing them.
    routed = not has_fit_parameter(estimator, "sample_weight")
    with config_context(enable_metadata_routing=routed):
        for part in parts_of(estimator) if routed else ():
            if has_fit_parameter(part, "sample_weight"):
                part.set_fit_request(sample_weight=True)
        return estimator.fit(X, y, sample_weight=np.array(weights))


def parts_of(estimator: Any) -> Iterator[Any]:
    """The estimator and those inside it, but for frozen ones."""
    if isinstance(estimator, list | tuple):
        for item in estimator:
            yield from parts_of(item)
    elif isinstance(estimator, BaseEstimator) and not isinstance(estimator, FrozenEstimator):
        yield estimator
        yield from parts_of([v for name, v in vars(estimator).items() if not name.endswith("_")])
