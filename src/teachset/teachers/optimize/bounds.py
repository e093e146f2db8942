"""The spellings of `Optimize`'s ``bounds``."""

from typing import Any

import numpy as np

from teachset.arrays import Floats
from teachset.errors import TeachingError


def read_bounds(bounds: Any, n_features: int) -> Floats:
    """The least and the greatest value of each column: shape (2, n_features)."""
    if bounds is None:
        return np.array([[-np.inf], [np.inf]]).repeat(n_features, axis=1)
    pairs = bounds
    try:
        if len(bounds) == 2 and not _one_pair_a_column(bounds, n_features):
            pairs = list(zip(*(np.broadcast_to(side, n_features) for side in bounds), strict=True))
        limits = np.array(pairs, dtype=float).reshape(len(pairs), 2).T
    except (KeyError, TypeError, ValueError):
        limits = np.empty((2, 0))
    if limits.shape[1] != n_features:
        raise TeachingError(
            f"bounds must be 'data', None, a tuple (low, high) of numbers or of {n_features} "
            f"numbers each, or a list of {n_features} pairs (low, high); got {bounds!r:.80}."
        )
    limits = np.where(np.isnan(limits), [[-np.inf], [np.inf]], limits)
    if (limits[0] > limits[1]).any():
        column = int(np.argmax(limits[0] > limits[1]))
        raise TeachingError(
            f"bounds give column {column} a low of {limits[0, column]:g}, above its high of "
            f"{limits[1, column]:g}. A tuple is read as (lows, highs), and a list as one pair for "
            "each column."
        )
    return limits


def _one_pair_a_column(bounds: Any, n_features: int) -> bool:
    """With two columns both spellings have one shape, so a tuple means (lows, highs)."""
    return n_features == 2 and not isinstance(bounds, tuple) and np.ndim(bounds[0]) == 1
