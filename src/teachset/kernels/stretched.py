"""A kernel with a length scale for each column."""

from dataclasses import dataclass

from teachset.arrays import Floats
from teachset.kernels.base import Kernel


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
