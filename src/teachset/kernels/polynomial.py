"""The polynomial kernel, of which the linear one is a case, and its explicit features."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from teachset._util.arrays import Floats, blocks
from teachset.errors import TeachingError
from teachset.kernels.base import DotKernel
from teachset.limits import MAX_COLUMNS, MAX_FEATURES
from teachset.wording import Words


@dataclass(frozen=True)
class Polynomial(DotKernel):
    """``k(x, z) = (gamma <x, z> + coef0)^degree``; homogeneous when ``coef0`` is zero."""

    degree: int
    gamma: float
    coef0: float

    @property
    def homogeneous(self) -> bool:
        return self.coef0 == 0

    @property
    def is_affine(self) -> bool:
        return self.degree == 1

    def left(self, X: Floats) -> Floats:
        return np.column_stack([X, np.ones(len(X))])

    def right(self, Z: Floats) -> Floats:
        return np.column_stack([self.gamma * Z, np.full(len(Z), self.coef0)])

    def link(self, products: Floats) -> Floats:
        return _power(products, self.degree)

    def link_and_slope(self, products: Floats) -> tuple[Floats, Floats]:
        lower = _power(products, self.degree - 1)
        return lower * products, self.degree * lower

    def through_right(self, Z: Floats, gradient: Floats) -> Floats:
        return self.gamma * gradient[..., :-1]

    def gradient(self, X: Floats, Z: Floats, weighted: Floats, gram: Floats) -> Floats:
        _, slope = self.link_and_slope(self.left(X) @ self.right(Z).T)
        return self.gamma * (weighted * slope).T @ X

    def of_products(self, products: Floats, X_squares: Floats, Z_squares: Floats) -> Floats:
        return self.link(self.gamma * products + self.coef0)

    def n_features(self, n_columns: int) -> int:
        """Return the dimension ``r`` of the feature space."""
        return math.comb(n_columns + self.degree - self.homogeneous, self.degree)

    def has_features(self, n_columns: int) -> bool:
        """Tell whether the feature space is small enough to build."""
        return self.n_features(n_columns) <= (MAX_COLUMNS + 1 if self.degree == 1 else MAX_FEATURES)

    def check_features(self, n_columns: int) -> None:
        if not self.has_features(n_columns):
            raise TeachingError(
                f"Degree {self.degree} in {n_columns} variables has "
                f"{self.n_features(n_columns):,} features, above the limit of {MAX_FEATURES:,} "
                "for an explicit feature space.",
                Words("Lower the degree, or use {optimize}."),
            )

    def homogenised(self, X: Floats) -> Floats:
        """Return points ``u`` for which ``k(x, z) = <u(x), u(z)>^degree``. A constant is first."""
        scaled = math.sqrt(self.gamma) * X
        if self.homogeneous:
            return scaled
        return np.column_stack([np.full(len(X), math.sqrt(self.coef0)), scaled])

    def features(self, X: Floats) -> Floats:
        """Apply the paper's map ``sqrt(k! / a!) u^a``.

        The features are in the order of ``combinations_with_replacement``.
        """
        self.check_features(X.shape[1])
        U = self.homogenised(X)
        if self.degree == 1:
            return U
        start = np.full(len(X), math.exp(math.lgamma(self.degree + 1) / 2))
        return deque(monomials(U, self.degree, start), maxlen=1)[0]

    def evaluate(self, X: Floats, coef: Floats) -> Floats:
        """Compute ``features(X) @ coef`` in blocks."""
        out = np.empty(len(X))
        for rows in blocks(len(X), len(coef)):
            out[rows] = self.features(X[rows]) @ coef
        return out


def monomials(U: Floats, degree: int, start: Floats) -> Iterator[Floats]:
    """Yield ``start * u^a / sqrt(a!)`` for ``|a| = 0, ..., degree``, one array a degree."""
    n_variables = U.shape[1]
    values = start[:, None]
    last = repeats = np.zeros(1, dtype=int)
    yield values
    for _ in range(degree):
        # Extending each monomial by every variable from its last one on keeps the order.
        parent, variable = np.nonzero(np.arange(n_variables) >= last[:, None])
        repeats = np.where(variable == last[parent], repeats[parent] + 1, 1)
        last = variable
        values = values[:, parent]
        values *= U[:, variable]
        values /= np.sqrt(repeats)
        yield values


def _power(base: Floats, exponent: int) -> Floats:
    # numpy's power() is many times slower than these products on negative numbers.
    result = base.copy() if exponent else np.ones_like(base)
    for _ in range(exponent - 1):
        result *= base
    return result
