"""coreax's kernel herding on each predicted class, with the model's kernel."""

import math
from typing import Any

import jax
import numpy as np
from coreax.data import Data
from coreax.kernels import SquaredExponentialKernel
from coreax.solvers import KernelHerding

from .classes import Array, per_class

# Every method is timed on the same processor, so JAX need not look for accelerators.
jax.config.update("jax_platforms", "cpu")


def build(model: Any, X: Array, size: int, seed: int) -> tuple[Array, Array]:
    """Herding is deterministic, so ``seed`` plays no part. The time includes JAX's compiling."""
    kernel = SquaredExponentialKernel(length_scale=1 / math.sqrt(2 * model.gamma))

    def pick(rows: Array, count: int) -> Array:
        # Without blocks, coreax holds the whole kernel matrix.
        solver = KernelHerding(count, kernel, block_size=min(len(rows), 1024))
        return rows[np.asarray(solver.reduce(Data(rows))[0].unweighted_indices)]

    return per_class(X, model.predict(X), size, pick)
