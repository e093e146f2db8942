"""Kernels that depend only on the difference between two points."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import manhattan_distances

from teachset._util.arrays import Floats
from teachset.kernels.base import DotKernel, Kernel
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
        return 1 / math.sqrt(2 * self.gamma) if self.gamma else math.inf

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
        origin, weights = self.origin(Z), weighted * gram
        return (
            2
            * self.gamma
            * (weights.T @ (X - origin) - weights.sum(axis=0)[:, None] * (Z - origin))
        )

    def of_products(self, products: Floats, X_squares: Floats, Z_squares: Floats) -> Floats:
        return self.link(self.gamma * (2 * products - X_squares[:, None] - Z_squares))

    def taylor_features(self, X: Floats, degree: int) -> Floats:
        """Return the first ``C(d + degree, degree)`` features of the paper's Eq. 9.

        Each is ``exp(-|u|^2 / 2) u^a / sqrt(a!)``, with ``u = x / sigma`` and ``|a| <= degree``.
        """
        Polynomial(degree, 1.0, 1.0).check_features(X.shape[1])
        U = X / self.sigma
        envelope = np.exp(-0.5 * np.einsum("ij,ij->i", U, U))
        return np.hstack(list(monomials(U, degree, start=envelope)))


@dataclass(frozen=True)
class Laplacian(Kernel):
    """``k(x, z) = exp(-gamma |x - z|_1)``."""

    gamma: float

    stationary = True

    def gram(self, X: Floats, Z: Floats) -> Floats:
        return np.exp(-self.gamma * manhattan_distances(X, Z))

    def gradient(self, X: Floats, Z: Floats, weighted: Floats, gram: Floats) -> Floats:
        weights = self.gamma * weighted * gram
        return np.column_stack(
            [
                np.einsum("nm,nm->m", weights, np.sign(x[:, None] - z))
                for x, z in zip(X.T, Z.T, strict=True)
            ]
        )

    def jacobian(self, X: Floats, Z: Floats) -> Floats:
        return self.gamma * self.gram(X, Z)[:, :, None] * np.sign(X[:, None] - Z)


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

    def _slope(self, X: Floats, Z: Floats) -> Floats:
        """Return the factor on ``x - z`` in the kernel's derivative in ``z``."""
        s = math.sqrt(2 * self.nu) * cdist(X, Z)
        if self.nu < 1:
            return np.divide(np.exp(-s), s, out=np.zeros_like(s), where=s > 0)
        return 2 * self.nu * np.exp(-s) * (1 if self.nu < 2 else (1 + s) / 3)

    def gradient(self, X: Floats, Z: Floats, weighted: Floats, gram: Floats) -> Floats:
        origin, weights = Z.mean(axis=0), weighted * self._slope(X, Z)
        return weights.T @ (X - origin) - weights.sum(axis=0)[:, None] * (Z - origin)

    def jacobian(self, X: Floats, Z: Floats) -> Floats:
        return self._slope(X, Z)[:, :, None] * (X[:, None] - Z)


@dataclass(frozen=True, eq=False)
class Stretched(Kernel):
    """``k(x, z) = inner(factors * x, factors * z)``, for a stationary ``inner``."""

    inner: Kernel
    factors: Floats

    stationary = True

    def gram(self, X: Floats, Z: Floats) -> Floats:
        return self.inner.gram(X * self.factors, Z * self.factors)

    def gradient(self, X: Floats, Z: Floats, weighted: Floats, gram: Floats) -> Floats:
        stretch = self.factors
        return stretch * self.inner.gradient(X * stretch, Z * stretch, weighted, gram)

    def jacobian(self, X: Floats, Z: Floats) -> Floats:
        return self.factors * self.inner.jacobian(X * self.factors, Z * self.factors)
