"""What every kernel provides."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from teachset._util.arrays import Floats, blocks, dense


class Kernel(ABC):
    """A positive definite kernel ``k(x, z)``."""

    stationary: ClassVar[bool] = False
    """Whether ``k`` depends on ``x - z`` alone, so that points may be centred."""

    @property
    def sigma(self) -> float:
        """Return the width of a Gaussian kernel. Any other counts as infinitely wide."""
        return np.inf

    @property
    def is_affine(self) -> bool:
        return False

    @abstractmethod
    def gram(self, X: Floats, Z: Floats) -> Floats:
        """Return ``k(x_n, z_i)``, of shape (n, m)."""

    @abstractmethod
    def gradient(self, X: Floats, Z: Floats, weighted: Floats, gram: Floats) -> Floats:
        """Return the gradient in ``Z`` of ``sum(weighted * k(X, Z))``, given ``gram = k(X, Z)``."""

    @abstractmethod
    def jacobian(self, X: Floats, Z: Floats) -> Floats:
        """Return the derivative of ``k(x_n, z_i)`` in ``z_i``, of shape (n, m, d)."""

    def expand(self, X: Floats, Z: Floats, weights: Floats) -> Floats:
        """Return ``gram(X, Z) @ weights``, without ever holding the whole matrix."""
        out = np.empty((X.shape[0], *weights.shape[1:]))
        for rows in blocks(X.shape[0], Z.shape[0], 1 << 19):
            out[rows] = self.gram(X[rows], Z) @ weights
        return out


class DotKernel(Kernel):
    """A kernel of the form ``link(left(x) . right(z))``: one matrix product and one map.

    The last column of ``left`` is all ones.
    """

    @abstractmethod
    def left(self, X: Floats) -> Floats: ...

    @abstractmethod
    def right(self, Z: Floats) -> Floats: ...

    @abstractmethod
    def link(self, products: Floats) -> Floats:
        """Return the kernel's values. May overwrite ``products``."""

    @abstractmethod
    def link_and_slope(self, products: Floats) -> tuple[Floats, Floats]:
        """Return the kernel's values, and their derivative in ``products``. May overwrite those."""

    @abstractmethod
    def through_right(self, Z: Floats, gradient: Floats) -> Floats:
        """Turn a gradient in ``right(Z)`` into one in ``Z``. Leading axes broadcast."""

    @abstractmethod
    def of_products(self, products: Floats, X_squares: Floats, Z_squares: Floats) -> Floats:
        """Compute the kernel from inner products and squared lengths, which are cheap if sparse."""

    def jacobian(self, X: Floats, Z: Floats) -> Floats:
        origin = self.origin(Z)
        left = self.left(X - origin)
        slope = self.link_and_slope(left @ self.right(Z - origin).T)[1]
        return self.through_right(Z - origin, slope[:, :, None] * left[:, None, :])

    def origin(self, Z: Floats) -> Floats:
        """Choose where to measure points from, so that the products do not cancel."""
        return Z.mean(axis=0) if self.stationary and Z.shape[0] else np.zeros(Z.shape[1])

    def gram(self, X: Floats, Z: Floats) -> Floats:
        if sparse.issparse(X) or sparse.issparse(Z):
            return self.of_products(dense(X @ Z.T), row_norms(X, True), row_norms(Z, True))
        origin = self.origin(Z)
        return self.link(self.left(X - origin) @ self.right(Z - origin).T)

    def expand(self, X: Floats, Z: Floats, weights: Floats) -> Floats:
        """Return ``gram(X, Z) @ weights``, computed in the precision of ``weights``."""
        if sparse.issparse(X) or sparse.issparse(Z):
            return super().expand(X, Z, weights)
        origin, dtype = self.origin(Z), weights.dtype
        right = np.ascontiguousarray(self.right(Z - origin).T, dtype)
        out = np.empty((len(X), *weights.shape[1:]))
        # Tall enough blocks keep the product efficient when the points have many columns.
        for rows in blocks(len(X), len(Z), max(1 << 18, len(Z) * min(Z.shape[1], 512))):
            out[rows] = self.link(self.left(X[rows] - origin).astype(dtype) @ right) @ weights
        return out
