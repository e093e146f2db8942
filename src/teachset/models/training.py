"""Fit an estimator as a user would, whatever scikit-learn's configuration, and leave no trace."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from teachset.arrays import Floats
from teachset.data.frames import Rows


def train(estimator: Any, X: Rows, y: NDArray[Any], weights: Floats | None = None) -> Any:
    # With no seed of its own, even an SVC draws one from NumPy's global stream.
    unseeded = [part for part in parts_of(estimator) if getattr(part, "random_state", 0) is None]
    for part in unseeded:
        part.random_state = 0
    try:
        return estimator.fit(X, y) if weights is None else _weighted(estimator, X, y, weights)
    finally:
        for part in unseeded:
            part.random_state = None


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
