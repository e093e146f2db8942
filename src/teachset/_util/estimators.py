"""Walk an estimator's parts, and fit one whatever scikit-learn's configuration."""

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


def parts_of(value: Any, *, fitted: bool = False) -> Iterator[Any]:
    """Yield each estimator in ``value`` that a fit would train, the outermost first.

    With ``fitted``, also yield frozen ones, and those that earlier fits left behind.
    """
    seen, waiting = set(), [value]
    while waiting:
        item = waiting.pop()
        if id(item) in seen or (isinstance(item, FrozenEstimator) and not fitted):
            continue
        if isinstance(item, BaseEstimator):
            seen.add(id(item))
            yield item
            waiting += [v for name, v in reversed(vars(item).items()) if fitted or name[-1] != "_"]
        elif type(item) in (list, tuple) or (type(item) is dict and fitted):
            waiting += reversed(item.values() if type(item) is dict else item)


def train(estimator: Any, X: Any, y: NDArray[Any], weights: Floats | None = None) -> Any:
    """Fit ``estimator`` with a fixed seed wherever it has none, and leave its settings alone."""
    seeds = [(part, seed) for part in parts_of(estimator) if (seed := _seed_for(part))]
    before = [(part, {name: vars(part)[name] for name in seed}) for part, seed in seeds]
    for part, seed in seeds:
        vars(part).update(seed)
    try:
        return fit(estimator, X, y, weights)
    finally:
        for part, settings in before:
            vars(part).update(settings)


def fit(estimator: Any, X: Any, y: Any, weights: Floats | None) -> Any:
    """Fit ``estimator``, and bring any weights through its wrappers to the learner inside."""
    if weights is None:
        return estimator.fit(X, y)
    if isinstance(estimator, Pipeline):
        # The earlier steps are frozen, so only the last needs the weights.
        seen = estimator[:-1].fit_transform(X, y) if len(estimator) > 1 else X
        fit(estimator[-1], seen, y, weights)
        return estimator
    if is_search(estimator):
        path, inner = "", estimator.estimator
        while isinstance(inner, Pipeline):
            path, inner = f"{path}{inner.steps[-1][0]}__", inner[-1]
        with config_context(enable_metadata_routing=False):
            return estimator.fit(X, y, **{f"{path}sample_weight": weights})
    routed = needs_routing(estimator)
    with config_context(enable_metadata_routing=routed):
        for part in weighted_parts(estimator) if routed else ():
            part.set_fit_request(sample_weight=True)
        return estimator.fit(X, y, sample_weight=np.array(weights))


def is_search(estimator: Any) -> bool:
    """Recognise one by its settings, since scikit-learn keeps their base class private."""
    return hasattr(estimator, "error_score") and hasattr(estimator, "estimator")


def needs_routing(estimator: Any) -> bool:
    """Tell whether a wrapper passes weights on only through scikit-learn's metadata routing."""
    return not has_fit_parameter(estimator, "sample_weight")


def weighted_parts(estimator: Any) -> list[Any]:
    return [part for part in parts_of(estimator) if not needs_routing(part)]


def _seed_for(part: Any) -> dict[str, Any]:
    """Return settings that keep a fit off NumPy's global stream, on which even an SVC draws."""
    settings = vars(part)
    if settings.get("random_state", 0) is None:
        return {"random_state": 0}
    # From scikit-learn 1.9 on, a TargetEncoder takes its seed through its splitter.
    retired = settings.get("random_state", "deprecated") == "deprecated"
    if isinstance(part, TargetEncoder) and retired and isinstance(part.cv, Integral):
        return {"cv": KFold(part.cv, shuffle=True, random_state=0)}
    return {}
