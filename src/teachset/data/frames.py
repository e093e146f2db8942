"""Users' rows at the edge: arrays, sparse matrices, data frames and documents."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from narwhals.exceptions import DuplicateError
from numpy.typing import NDArray
from scipy import sparse

from teachset._util.arrays import Floats, Ints, blocks
from teachset.errors import TeachingError
from teachset.limits import check_shape, check_sparse

Rows = Any
"""An array, a CSR matrix, an eager data frame that narwhals knows, or a column of documents."""

Kind = Literal["boolean", "integer", "float", "text", "other"]
_KINDS: dict[str, Kind] = {
    "boolean": "boolean",
    "integer": "integer",
    "floating": "float",
    "mixed-integer-float": "float",
    "string": "text",
}


def is_frame(X: Any) -> bool:
    try:
        return isinstance(nw.from_native(X, pass_through=True), nw.DataFrame)
    except DuplicateError:
        raise TeachingError(
            "Two of the table's columns have the same name.", "Rename one."
        ) from None


def as_rows(X: Any, what: str) -> Rows:
    """Check a table's shape. Arrays, frames and CSR matrices are not copied."""
    if isinstance(X, list | tuple) and X and isinstance(X[0], str | bytes | dict):
        # Left to itself, numpy would give every document the room of the longest.
        X = np.fromiter(X, dtype=object, count=len(X))
    elif not (is_frame(X) or sparse.issparse(X) or nw.dependencies.is_into_series(X)):
        try:
            X = np.asarray(X)
        except ValueError as error:
            raise TeachingError(f"{what} must be a table whose rows have one length.") from error
    shape: tuple[int, ...] = X.shape if hasattr(X, "shape") else (len(X),)
    if len(shape) == 1 and not sparse.issparse(X) and np.asarray(X[:1]).dtype.kind in "OUS":
        shape = shape[0], 1
    if len(shape) != 2 or 0 in shape:
        raise TeachingError(
            f"{what} must be documents, or a table of shape (n_rows, n_features) with at least one "
            f"of each; got shape {tuple(shape)}.",
            "Use reshape(-1, 1) for one feature, and collect a lazy frame.",
        )
    if sparse.issparse(X):
        check_sparse(X.shape[0], X.shape[1], X.nnz, what)
        return X.tocsr()
    check_shape(shape[0], shape[1], what)
    return X


def width(X: Rows) -> int:
    """Return the number of columns. Documents are one."""
    return X.shape[1] if len(X.shape) == 2 else 1


def columns(X: Rows) -> list[Any] | None:
    return list(nw.from_native(X, eager_only=True).columns) if is_frame(X) else None


def column(X: Rows, position: int) -> Rows:
    """Return one column, as the table's own kind of series."""
    if hasattr(X, "iloc"):
        return X.iloc[:, position]
    return nw.from_native(X)[:, position].to_native() if is_frame(X) else X[:, position]


def is_categorical(column: Rows) -> bool:
    """Tell whether a column's type lists the values that it may hold."""
    series = nw.from_native(column, series_only=True, pass_through=True)
    return isinstance(series, nw.Series) and series.dtype in (nw.Categorical, nw.Enum)


@dataclass(frozen=True)
class ColumnType:
    kind: Kind
    """Of the cells that are not missing. Numbers mixed with other real types are "boolean"."""
    listed: bool
    """Whether its type lists the values that it may hold."""
    values: Floats | None
    """The cells as doubles, with NaN for a gap, if they are numbers or truth values."""
    nan_gaps: bool
    """Whether every gap among those is NaN already, and none is None or pandas' NA."""


def column_type(column: Rows) -> ColumnType:
    """Tell a column's type from its cells, since a column of objects may hold anything."""
    cells = pd.Series(np.asarray(column))
    gaps, listed = cells.isna(), is_categorical(column)
    inferred = "empty" if gaps.all() else pd.api.types.infer_dtype(cells[~gaps])
    kind = _KINDS.get(inferred, "other")
    if inferred.startswith("mixed") and kind == "other":
        kind = "boolean" if all(isinstance(c, Real | np.bool_) for c in cells[~gaps]) else kind
    if kind in ("text", "other"):
        return ColumnType(kind, listed, None, False)
    if kind != "boolean":
        # Gaps turn whole numbers into floats, unless the column's own type allows them.
        whole = "int" in str(column.dtype).lower() or (kind == "integer" and not gaps.any())
        kind = "integer" if whole else "float"
    nan_gaps = cells.dtype != object or all(isinstance(cell, Real) for cell in cells[gaps])
    return ColumnType(kind, listed, cells.to_numpy(float, na_value=np.nan), nan_gaps)


def not_among(cells: NDArray[Any], known: Sequence[Any]) -> list[Any]:
    """Return the cells that are neither missing nor known."""
    series = pd.Series(cells, dtype=object).dropna()
    return series[~series.isin(known)].tolist()


def take(X: Rows, positions: Ints | slice) -> Rows:
    """Copy some rows, since a step with ``copy=False`` overwrites what it is given."""
    if isinstance(positions, slice):
        positions = np.arange(*positions.indices(X.shape[0]))
    if isinstance(X, np.ndarray) or sparse.issparse(X):
        return X[positions]
    if hasattr(X, "iloc"):
        return X.take(positions)
    return nw.from_native(X, allow_series=True)[positions].to_native()


def as_sparse(X: Rows) -> Rows:
    """Make an array of floats sparse, and leave any other kind of table as it is."""
    return sparse.csr_matrix(X) if isinstance(X, np.ndarray) and X.dtype.kind == "f" else X


def numbers(X: Any) -> Floats | None:
    """Return the table as dense doubles, or None if it holds text."""
    if sparse.issparse(X):
        check_shape(X.shape[0], X.shape[1], "Made dense, the table")
        X = X.toarray()
    try:
        return np.asarray(X, dtype=float)
    except (TypeError, ValueError):
        return None


def like(template: Rows | None, values: Floats, names: Sequence[Any] | None = None) -> Rows:
    """Make a table of the template's kind or, with no template, a pandas one under ``names``."""
    if template is None and names is not None:
        return pd.DataFrame(values, columns=list(names))
    if template is None or not is_frame(template):
        return values
    if hasattr(template, "iloc"):
        return type(template)(values, columns=template.columns)
    frame = nw.from_native(template, eager_only=True)
    return nw.from_numpy(values, list(frame.columns), backend=frame.implementation).to_native()


def kinds(X: Rows) -> str:
    """Return numpy's letter for the type of each column of a frame. Other tables have none."""
    if not is_frame(X):
        return ""
    dtypes = nw.from_native(X, eager_only=True).schema.dtypes()
    return "".join("b" if t == nw.Boolean else "i" if t.is_integer() else "f" for t in dtypes)


def assembled(template: Rows, parts: Sequence[Rows]) -> Rows:
    """Join columns into a table of the template's kind, with its dtypes wherever they fit."""
    if not is_frame(template):
        table = np.column_stack([np.asarray(part, dtype=object) for part in parts])
        if template.dtype.kind in "OUS":
            return table
        table = table.astype(float)
        return table.astype(template.dtype) if _fits(table, template.dtype.kind != "f") else table
    if hasattr(template, "iloc"):
        series = [pd.Series(part).reset_index(drop=True) for part in parts]
        frame = pd.concat(list(map(_cast, series, template.dtypes)), axis=1)
        return frame.set_axis(template.columns, axis=1)
    own, made = nw.from_native(template, eager_only=True), {}
    for (name, dtype), part in zip(own.schema.items(), parts, strict=True):
        if isinstance(part, np.ndarray):
            fits = _fits(part[~np.isnan(part)], dtype.is_integer() or dtype == nw.Boolean)
            cells = np.where(np.isnan(part), None, part).tolist()  # type: ignore[call-overload]
            part = nw.new_series(name, cells, nw.Float64, backend=own.implementation)
            part = part.cast(dtype) if fits else part
        made[name] = nw.to_native(part, pass_through=True)
    return nw.from_dict(made, backend=own.implementation).to_native()


def _cast(series: Any, dtype: Any) -> Any:
    """Return the pandas series in this dtype, unless that would change a value."""
    if isinstance(dtype, pd.CategoricalDtype) and series.dtype != dtype:
        # As objects, 1.0 finds the category 1 or True.
        positions = {category: code for code, category in enumerate(dtype.categories.tolist())}
        codes = np.array([positions.get(cell, -1) for cell in series.tolist()], dtype=int)
        if ((codes < 0) & series.notna().to_numpy()).any():
            return series
        return pd.Series(pd.Categorical.from_codes(codes, dtype=dtype))
    return series.astype(dtype) if _fits(series, dtype.kind in "biu") else series


def _fits(values: Any, whole: bool) -> bool:
    return not whole or values.dtype.kind != "f" or not np.any(np.asarray(values) % 1 > 0)


def row_keys(X: Rows) -> NDArray[np.uint64]:
    """Return a hash of each row, equal for its copies. Integer arithmetic does not round."""
    odd = np.random.default_rng(0).integers(2**63, size=width(X), dtype=np.uint64) * 2 + 1
    if sparse.issparse(X):
        sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(_bits(X.data) * odd[X.indices])])
        return np.diff(sums[X.indptr])
    if isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        return np.concatenate([odd[:0], *(_bits(X[rows]) @ odd for rows in blocks(*X.shape))])
    keys = np.zeros(X.shape[0], dtype=np.uint64)
    for position, factor in enumerate(odd):
        cells = np.asarray(column(X, position) if len(X.shape) == 2 else X)
        text = cells.dtype.kind not in "biuf"
        hashes = np.array([hash(str(c)) for c in cells]).view(np.uint64) if text else _bits(cells)
        keys += factor * hashes
    return keys


def _bits(values: NDArray[Any]) -> NDArray[np.uint64]:
    bits = np.ascontiguousarray(values + 0.0, dtype=float).view(np.uint64)
    bits = (bits ^ bits >> 32) * np.uint64(0x9E3779B97F4A7C15)
    return (bits ^ bits >> 29).astype(np.uint64, copy=False)


def copies(X: Rows) -> Ints:
    """Return, for each row, the position of the first row that equals it."""
    _, first, group = np.unique(row_keys(X), return_index=True, return_inverse=True)
    return first[group]
