"""The Laplacian kernel."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics.pairwise import manhattan_distances

from teachset.arrays import Floats
from teachset.kernels.base import Kernel


@dataclass(frozen=True)
class Laplacian(Kernel):
    """``k(x, z) = exp(-gamma |x - z|_1)``."""

    gamma: float

    stationary = True

    def gram(self, X: Floats, Z: Floats) -> Floats:
        return np.exp(-self.gamma * manhattan_distances(X, Z))

    def gradient(self, X: Floats, Z: Floats, weighted: Floats, gram: Floats) -> Floats:
        pull = self.gamma * weighted * gram
        return np.column_stack(
            [
                np.einsum("nm,nm->m", pull, np.sign(x[:, None] - z))
                for x, z in zip(X.T, Z.T, strict=True)
            ]
        )

    def jacobian(self, X: Floats, Z: Floats) -> Floats:
        return self.gamma * self.gram(X, Z)[:, :, None] * np.sign(X[:, None] - Z)
