"""The Gaussian kernel and its Taylor features."""

import math
from dataclasses import dataclass

import numpy as np

from teachset.arrays import Floats
from teachset.kernels.base import DotKernel
from teachset.kernels.polynomial import Polynomial, monomials

# Below exp(-40), products of single-precision values turn subnormal and run many times slower.
_SINGLE_FLOOR = np.float32(-40.0)


@dataclass(frozen=True)
class Gaussian(DotKernel):
    """``k(x, z) = exp(-gamma |x - z|^2)``, with ``gamma = 1 / (2 sigma^2)``."""

    gamma: float

    stationary = True

    @property
    def sigma(self) -> float:
        return 1 / math.sqrt(2 * self.gamma)

    def left(self, X: Floats) -> Floats:
        return np.column_stack([X, -self.gamma * np.einsum("ij,ij->i", X, X), np.ones(len(X))])

    def right(self, Z: Floats) -> Floats:
        squares = np.einsum("ij,ij->i", Z, Z)
        return np.column_stack([2 * self.gamma * Z, np.ones(len(Z)), -self.gamma * squares])

    def link(self, products: Floats) -> Floats:
        if products.dtype == np.float32 and products.min() < _SINGLE_FLOOR:
            # Against a row, and not a scalar, numpy takes its vectorised loop.
            np.maximum(products, np.full(products.shape[-1], _SINGLE_FLOOR), out=products)
        return np.exp(products, out=products)

    def link_and_slope(self, products: Floats) -> tuple[Floats, Floats]:
        values = self.link(products)
        return values, values

    def through_right(self, Z: Floats, gradient: Floats) -> Floats:
        return 2 * self.gamma * (gradient[..., :-2] - gradient[..., -1:] * Z)

    def gradient(self, X: Floats, Z: Floats, weighted: Floats, gram: Floats) -> Floats:
        origin, pull = self.origin(Z), weighted * gram
        return 2 * self.gamma * (pull.T @ (X - origin) - pull.sum(axis=0)[:, None] * (Z - origin))

    def of_products(self, products: Floats, X_squares: Floats, Z_squares: Floats) -> Floats:
        return self.link(self.gamma * (2 * products - X_squares[:, None] - Z_squares))

    def taylor_features(self, X: Floats, degree: int) -> Floats:
        """The paper's Eq. 9: the first ``C(d + degree, degree)`` coordinates of the feature map.

        Each is ``exp(-|u|^2 / 2) u^a / sqrt(a!)``, with ``u = x / sigma`` and ``|a| <= degree``.
        """
        Polynomial(degree, 1.0, 1.0).check_features(X.shape[1])
        U = X / self.sigma
        envelope = np.exp(-0.5 * np.einsum("ij,ij->i", U, U))
        return np.hstack(list(monomials(U, degree, start=envelope)))
