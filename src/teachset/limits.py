"""The stated limits on input. Each is checked before the memory is allocated."""

import numbers
from typing import Any

from teachset.errors import TeachingError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 500_000_000
"""Rows times columns, once dense: 4 GB of doubles."""
MAX_SPARSE_COLUMNS = 5_000_000
MAX_NON_ZEROS = 300_000_000
MAX_FILE_BYTES = 2_000_000_000
MAX_CLASSES = 200
MAX_SIZE = 4_000
"""Rows that ``Optimize`` and ``Select`` will place: each step factorises a matrix of that order."""
MAX_EXACT_ROWS = 1_000_000
MAX_WIDE_EXACT_CELLS = 25_000_000
"""Of an exact set, which is dense, for a model of more columns than a dense table may have."""
MAX_FEATURES = 5_000
"""Dimensions of an explicit feature space."""


def check_shape(n_rows: int, n_columns: int, what: str) -> None:
    """Refuse a table that is too large to hold densely. ``what`` names it in the message."""
    if n_rows > MAX_ROWS:
        raise TeachingError(
            f"{what} has {n_rows:,} rows, above the limit of {MAX_ROWS:,}. Use a random sample."
        )
    if n_columns > MAX_COLUMNS:
        raise TeachingError(
            f"{what} has {n_columns:,} columns, above the limit of {MAX_COLUMNS:,}. "
            "Reduce the features first."
        )
    if n_rows * n_columns > MAX_CELLS:
        raise TeachingError(
            f"{what} has {n_rows:,} x {n_columns:,} cells, above the limit of {MAX_CELLS:,} for "
            f"a dense table. Use a random sample of at most {MAX_CELLS // n_columns:,} rows."
        )


def check_sparse(n_rows: int, n_columns: int, n_non_zeros: int, what: str) -> None:
    """Refuse a sparse table that is past the limits."""
    for count, most, things, remedy in [
        (n_rows, MAX_ROWS, "rows", "Use a random sample."),
        (n_columns, MAX_SPARSE_COLUMNS, "columns", "Reduce the features first."),
        (n_non_zeros, MAX_NON_ZEROS, "non-zero cells", "Use a random sample."),
    ]:
        if count > most:
            raise TeachingError(
                f"{what} has {count:,} {things}, above the limit of {most:,}.", remedy
            )


def check_count(value: Any, what: str) -> None:
    whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if value is not None and not (whole and value >= 1):
        raise TeachingError(f"{what} must be a whole number of at least 1; got {value!r}.")


def check_bytes(size: int) -> None:
    if size > MAX_FILE_BYTES:
        cause = f"it holds {size:,} bytes, above the limit of {MAX_FILE_BYTES:,}."
        raise TeachingError(cause, "Use a random sample of its rows.")
