"""The spellings of `Optimize`'s ``bounds``."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from teachset._util.arrays import Floats, Ints
from teachset.errors import TeachingError
from teachset.wording import listing


def read_bounds(bounds: Any, names: list[Any] | None, usual: Floats) -> Floats:
    """Return the least and the greatest value of each column, as two lines.

    ``usual`` holds the default limits in that form, with NaN for columns that hold no numbers.
    """
    n_features, numbers = usual.shape[1], np.flatnonzero(~np.isnan(usual[0]))
    if bounds is None:
        return np.array([[-np.inf], [np.inf]]).repeat(n_features, axis=1)
    if isinstance(bounds, Mapping):
        bounds = _with_the_rest(bounds, names or list(range(n_features)), numbers)
    elif names is not None:
        bounds = _in_column_order(bounds, names, numbers)
    pairs = bounds
    try:
        # A dict comes as this list, and is saved as one: "data" marks a column that it leaves out.
        if isinstance(bounds, list) and len(bounds) == n_features and any(map(_is_data, bounds)):
            pairs = [usual[:, at] if _is_data(own) else own for at, own in enumerate(bounds)]
        elif len(bounds) == 2 and not _one_pair_a_column(bounds, n_features):
            pairs = list(zip(*(np.broadcast_to(side, n_features) for side in bounds), strict=True))
        limits = np.array(pairs, dtype=float).reshape(len(pairs), 2).T
    except (KeyError, TypeError, ValueError):
        limits = np.empty((2, 0))
    if limits.shape[1] != n_features:
        raise TeachingError(
            f"bounds must be 'data', None, a dict of pairs (low, high) by name, a tuple "
            f"(low, high) of numbers or of {n_features} numbers each, or a list of {n_features} "
            f"pairs (low, high); got {bounds!r:.80}."
        )
    limits = np.where(np.isnan(limits), [[-np.inf], [np.inf]], limits)
    if (limits[0] > limits[1]).any():
        column = int(np.argmax(limits[0] > limits[1]))
        name = column if names is None else names[column]
        raise TeachingError(
            f"bounds give column {name!r} a low of {limits[0, column]:g}, above its high of "
            f"{limits[1, column]:g}. A tuple is read as (lows, highs), and a list or a dict as "
            "pairs (low, high)."
        )
    return limits


def by_position(bounds: Any, names: list[Any] | None, limits: Floats) -> list[Any]:
    """Spell ``bounds``, which gave ``limits``, as a plain list that holds for other rows too."""
    if isinstance(bounds, Mapping):
        bounds = [bounds.get(name, "data") for name in names or range(limits.shape[1])]
    pairs = limits.T.tolist()
    if not (isinstance(bounds, list) and len(bounds) == len(pairs)):
        return list(pairs)
    return [own if _is_data(own) else pair for own, pair in zip(bounds, pairs, strict=True)]


def _is_data(bound: Any) -> bool:
    return isinstance(bound, str) and bound == "data"


def _with_the_rest(bounds: Mapping[Any, Any], names: list[Any], at: Ints) -> list[Any]:
    """Return the pair that ``bounds`` names for each column, or "data". Numbers are ``at``."""
    pairs, numbers = {}, [names[position] for position in at]
    if unknown := [name for name in bounds if name not in numbers]:
        raise TeachingError(
            f"bounds name {listing(unknown)}, but the columns of numbers are {listing(numbers)}.",
            "Name only those.",
        )
    for name, pair in bounds.items():
        try:
            pairs[name] = np.array(pair, dtype=float).reshape(2)
        except (TypeError, ValueError):
            raise TeachingError(
                f"bounds must give {name!r} a pair (low, high), with None for no limit; got "
                f"{pair!r:.60}."
            ) from None
    return [pairs.get(name, "data") for name in names]


def _in_column_order(bounds: Any, names: list[Any], numbers: Ints) -> Any:
    """Replace the pandas objects in ``bounds`` by plain ones, matched to the columns by name."""
    if isinstance(bounds, pd.DataFrame):
        # Either axis may name the columns. The other holds the low and the high.
        across = bounds.columns.isin(names).sum() > bounds.index.isin(names).sum()
        sides = (bounds.T if across else bounds).items()
        return tuple(_by_name(side, names, numbers, np.nan) for _, side in sides)
    if isinstance(bounds, pd.Series):
        of_pairs = len(bounds) > 0 and np.ndim(bounds.iloc[0]) == 1
        return _by_name(bounds, names, numbers, (np.nan, np.nan)) if of_pairs else bounds
    if isinstance(bounds, tuple | list) and len(bounds) == 2:
        named = [isinstance(side, pd.Series) and side.index.isin(names).any() for side in bounds]
        # In a list, a series that names no column is one column's own pair.
        if isinstance(bounds, tuple) or any(named):
            return tuple(_by_name(side, names, numbers, np.nan) for side in bounds)
    return bounds


def _by_name(values: Any, names: list[Any], numbers: Ints, unused: Any) -> Any:
    """Return a series' entry for each column. Columns that hold no numbers get ``unused``."""
    if not isinstance(values, pd.Series):
        return values
    # An index that only counts names nothing, unless the columns are numbered too.
    if values.index.equals(pd.RangeIndex(len(values))) and not set(names) <= set(values.index):
        return values.tolist()
    needed = [names[position] for position in numbers]
    if faulty := [name for name in needed if list(values.index).count(name) != 1]:
        raise TeachingError(
            f"bounds must name each column of numbers once, and do not for {listing(faulty)}. They "
            f"name {listing(list(values.index))}.",
            "Use the names of X's columns, with NaN for no limit.",
        )
    return [values.loc[name] if name in needed else unused for name in names]


def _one_pair_a_column(bounds: Any, n_features: int) -> bool:
    """Tell pairs from (lows, highs).

    With two columns the shapes agree, so a tuple is the latter.
    """
    return n_features == 2 and not isinstance(bounds, tuple) and np.ndim(bounds[0]) == 1
