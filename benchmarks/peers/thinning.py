"""goodpoints' kernel thinning on each predicted class, with the model's kernel."""

from typing import Any

import numpy as np
from goodpoints import kt
from sklearn.metrics.pairwise import rbf_kernel

from .classes import Array, per_class

MAX_ROWS = 4096
"""Of one class. The compiled routine takes their whole kernel matrix."""


def build(model: Any, X: Array, size: int, seed: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(seed)

    def pick(rows: Array, count: int) -> Array:
        # Each round halves the rows, so it starts from `count` times a power of two.
        rounds = max(1, min(len(rows), MAX_ROWS) // count).bit_length() - 1
        rows = rng.choice(rows, count << rounds, replace=False)
        gram = rbf_kernel(rows, gamma=model.gamma)
        return rows[kt.thin_K(gram, gram, rounds, seed=seed)]

    return per_class(X, model.predict(X), size, pick)
