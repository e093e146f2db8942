"""The Matern kernels that have a closed form."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from teachset.arrays import Floats
from teachset.kernels.base import Kernel


@dataclass(frozen=True)
class Matern(Kernel):
    """``k = p(s) exp(-s)``, with ``s = sqrt(2 nu) |x - z|``.

    ``p`` is 1, ``1 + s`` or ``1 + s + s^2 / 3``, for ``nu`` of 0.5, 1.5 or 2.5.
    """

    nu: float

    stationary = True

    def gram(self, X: Floats, Z: Floats) -> Floats:
        s = math.sqrt(2 * self.nu) * cdist(X, Z)
        return (1 + (self.nu > 1) * s + (self.nu > 2) * s**2 / 3) * np.exp(-s)

    def _pull(self, X: Floats, Z: Floats) -> Floats:
        """The kernel's derivative in ``z`` is this times ``x - z``."""
        s = math.sqrt(2 * self.nu) * cdist(X, Z)
        if self.nu < 1:
            return np.divide(np.exp(-s), s, out=np.zeros_like(s), where=s > 0)
        return 2 * self.nu * np.exp(-s) * (1 if self.nu < 2 else (1 + s) / 3)

    def gradient(self, X: Floats, Z: Floats, weighted: Floats, gram: Floats) -> Floats:
        origin, pull = Z.mean(axis=0), weighted * self._pull(X, Z)
        return pull.T @ (X - origin) - pull.sum(axis=0)[:, None] * (Z - origin)

    def jacobian(self, X: Floats, Z: Floats) -> Floats:
        return self._pull(X, Z)[:, :, None] * (X[:, None] - Z)
