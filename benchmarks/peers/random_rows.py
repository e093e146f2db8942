"""Random rows, stratified by predicted class."""

from typing import Any

import numpy as np

from .classes import Array, per_class


def build(model: Any, X: Array, size: int, seed: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(seed)
    return per_class(X, model.predict(X), size, lambda rows, k: rng.choice(rows, k, replace=False))
