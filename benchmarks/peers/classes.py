"""Share a set's rows among the classes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def per_class(
    X: Array, y: Array, size: int, pick: Callable[[Array, int], Array], *, even: bool = False
) -> tuple[Array, Array]:
    """``pick(rows, count)`` on each class: one row each, and the rest in proportion or evenly."""
    classes, totals = np.unique(y, return_counts=True)
    if not len(classes) <= size <= len(X):
        raise ValueError(f"size must be from {len(classes)} to {len(X)}; got {size}.")
    counts = shares(totals, size, even=even)
    rows = [pick(X[y == label], int(count)) for label, count in zip(classes, counts, strict=True)]
    return np.vstack(rows), np.repeat(classes, counts)


def shares(totals: Array, size: int, *, even: bool = False) -> Array:
    wanted = np.full(len(totals), size / len(totals)) if even else size * totals / totals.sum()
    counts = np.ones(len(totals), dtype=int)
    for _ in range(size - len(totals)):
        counts[np.where(counts < totals, wanted - counts, -np.inf).argmax()] += 1
    return counts
