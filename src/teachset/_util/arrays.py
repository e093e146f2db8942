"""The array types and the block loop that the numerical modules share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import qr

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def blocks(n_rows: int, width: int, cells: int = 1 << 17) -> Iterator[slice]:
    """Cover ``n_rows`` with slices of about ``cells / width`` rows; the default fits in cache."""
    step = max(64, cells // max(width, 1))
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def unit_rows(A: Floats) -> Floats:
    """Scale each row to length one. A zero row stays zero."""
    lengths = np.linalg.norm(A, axis=1, keepdims=True)
    return A / np.where(lengths > 0, lengths, 1.0)


def dense(A: Any) -> Floats:
    """Return a fitted attribute as an array of doubles, whether or not it is sparse."""
    return np.asarray(A.toarray() if hasattr(A, "toarray") else A, dtype=float)


def spread_of(values: Floats) -> Floats:
    """Return each column's standard deviation, or 1 where it is constant but for rounding."""
    spread = values.std(axis=0)
    return np.where(spread > 1e-12 * np.abs(values).max(axis=0), spread, 1.0)


def spanning_rows(A: Floats, tolerance: float) -> Ints:
    """Pick rows that span the others to within ``tolerance``, best first. May overwrite ``A``."""
    triangle, order = qr(A.T, overwrite_a=True, mode="r", pivoting=True, check_finite=False)
    return order[: np.count_nonzero(np.abs(triangle.diagonal()) > tolerance)]


def same_points(found: Floats, wanted: Floats, tolerance: float = 1e-6) -> bool:
    if found.shape != wanted.shape:
        return False
    return bool(abs(found - wanted).max() <= tolerance * max(abs(wanted).max(), 1e-300))


def sums(groups: Ints, values: Floats, n_groups: int = 0) -> Floats:
    """Return the sum of the values in each group."""
    return np.bincount(groups, values, n_groups).astype(float, copy=False)
