"""A sparse row as one cell of text, such as ``3:0.5 17:2.0``: positions from 0, and values."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from teachset.errors import TeachingError
from teachset.limits import MAX_SPARSE_COLUMNS
from teachset.store.values import Json, array

MAX_SAVED_NON_ZEROS = 50_000_000
"""At up to 35 characters each, these fit in a file that `load` will open."""


def describe(X: Any) -> Json:
    kind = "csr_matrix" if sparse.isspmatrix(X) else "csr_array"
    return {"kind": kind, "dtype": X.dtype.str, "n_columns": X.shape[1]}


def cells_of(X: Any) -> list[str]:
    _check_size(X.nnz, X.shape[1])
    X = sparse.csr_array(X, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    values = X.data.astype(int) if X.dtype == bool else X.data
    return [
        " ".join(map("{}:{!r}".format, X.indices[a:b].tolist(), values[a:b].tolist()))
        for a, b in pairwise(X.indptr)
    ]


def put_together(record: Json, cells: list[str]) -> Any:
    ends = np.cumsum([0, *(cell.count(":") for cell in cells)])
    _check_size(ends[-1], record["n_columns"])
    dtype = np.dtype(record["dtype"])
    number = float if dtype.kind == "f" else int
    # LIBSVM and LIBLINEAR take only 32-bit positions.
    positions, values = np.empty(ends[-1], np.int32), np.empty(ends[-1], dtype)
    for cell, (a, b) in zip(cells, pairwise(ends), strict=True):
        pairs = [pair.split(":") for pair in cell.split()]
        positions[a:b] = [int(position) for position, _ in pairs]
        values[a:b] = array([number(value) for _, value in pairs], dtype.str)
    shape = (len(cells), record["n_columns"])
    X = getattr(sparse, record["kind"])((values, positions, ends.astype(np.int32)), shape=shape)
    X.check_format()
    return X


def _check_size(n_values: int, n_columns: int) -> None:
    if n_values > MAX_SAVED_NON_ZEROS or n_columns > MAX_SPARSE_COLUMNS:
        raise TeachingError(
            f"The set has {n_values:,} non-zero values in {n_columns:,} columns, above a saved "
            f"folder's limit of {MAX_SAVED_NON_ZEROS:,} in {MAX_SPARSE_COLUMNS:,}.",
            "Teach with fewer rows or fewer features.",
        )
