"""Users' rows at the edge: arrays, sparse matrices and data frames in, and the same kind out."""

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.exceptions import DuplicateError
from scipy import sparse

from teachset.arrays import Floats, Ints
from teachset.errors import TeachingError
from teachset.limits import check_shape

Rows = Any
"""A two-dimensional array, or an eager data frame that narwhals knows."""


def is_frame(X: Any) -> bool:
    try:
        return isinstance(nw.from_native(X, pass_through=True), nw.DataFrame)
    except DuplicateError:
        raise TeachingError("Two of the table's columns have the same name. Rename one.") from None


def as_rows(X: Any, what: str) -> Rows:
    """Check a table's shape, and make it dense. Arrays and frames are not copied."""
    if not is_frame(X) and not sparse.issparse(X):
        try:
            X = np.asarray(X)
        except ValueError as error:
            raise TeachingError(f"{what} must be a table whose rows have one length.") from error
    if len(X.shape) != 2 or 0 in X.shape:
        raise TeachingError(
            f"{what} must be a table of shape (n_rows, n_features) with at least one of each; got "
            f"shape {tuple(X.shape)}. Use reshape(-1, 1) for one feature, and collect a lazy frame."
        )
    check_shape(X.shape[0], X.shape[1], what)
    return X.toarray() if sparse.issparse(X) else X


def columns(X: Rows) -> list[Any] | None:
    return list(nw.from_native(X, eager_only=True).columns) if is_frame(X) else None


def take(X: Rows, positions: Ints | slice) -> Rows:
    """Some rows, as a copy: a step with ``copy=False`` overwrites what it is given."""
    if isinstance(positions, slice):
        positions = np.arange(*positions.indices(len(X)))
    if not is_frame(X):
        return X[positions]
    return X.take(positions) if hasattr(X, "iloc") else nw.from_native(X)[positions].to_native()


def numbers(X: Any) -> Floats | None:
    """The table as doubles, or None if it holds text."""
    if sparse.issparse(X):
        check_shape(X.shape[0], X.shape[1], "The pipeline's output")
        X = X.toarray()
    try:
        return np.asarray(X, dtype=float)
    except (TypeError, ValueError):
        return None


def like(template: Rows | None, values: Floats, names: Sequence[Any] | None = None) -> Rows:
    """``values`` as a table of the template's kind; with no template, as pandas under ``names``."""
    if template is None and names is not None:
        import pandas as pd

        return pd.DataFrame(values, columns=list(names))
    if template is None or not is_frame(template):
        return values
    if hasattr(template, "iloc"):
        return type(template)(values, columns=template.columns)
    frame = nw.from_native(template, eager_only=True)
    return nw.from_numpy(values, list(frame.columns), backend=frame.implementation).to_native()
