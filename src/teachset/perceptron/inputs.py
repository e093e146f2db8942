"""Checks on what `KernelPerceptron` is given."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array

from teachset._util.arrays import Floats
from teachset.errors import TeachingError
from teachset.kernels import Kernel, Polynomial


@contextmanager
def as_teaching_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise TeachingError(str(error)) from error


def checked_vector(values: ArrayLike, name: str) -> Floats:
    """Check a vector, and scale it so that its norm neither overflows nor underflows."""
    if np.ndim(values) != 1:
        raise TeachingError(f"{name} must have one dimension; got shape {np.shape(values)}.")
    with as_teaching_error():
        vector = check_array(values, ensure_2d=False, dtype=np.float64, input_name=name)
    if not vector.any():
        raise TeachingError(f"{name} is all zero, and the zero model has no boundary.")
    return vector / np.abs(vector).max()


def count_columns(kernel: Polynomial, n_coef: int, given: int | None) -> int:
    if given is not None and (not isinstance(given, Integral) or given < 1):
        raise TeachingError(f"n_features must be a whole number of at least 1; got {given!r}.")
    n_columns = given or next(d for d in range(1, n_coef + 1) if kernel.n_features(d) >= n_coef)
    if kernel.n_features(n_columns) != n_coef:
        raise TeachingError(
            f"coef has {n_coef} entries, but degree {kernel.degree} with coef0={kernel.coef0:g} in "
            f"{n_columns} variables has {kernel.n_features(n_columns)} features. Check degree, "
            "coef0 and n_features."
        )
    return int(n_columns)


def feature_lengths(kernel: Kernel, X: Floats) -> Floats:
    """Return ``sqrt(k(x, x))`` for each row."""
    with np.errstate(over="ignore"):
        squares = np.einsum("ij,ij->i", X, X)
        if isinstance(kernel, Polynomial):
            squares = (kernel.gamma * squares + kernel.coef0) ** kernel.degree
    if squares.max() > 1e150:
        raise TeachingError("The kernel overflows on these rows. Scale the features down.")
    return np.sqrt(squares) if isinstance(kernel, Polynomial) else np.ones(len(X))
