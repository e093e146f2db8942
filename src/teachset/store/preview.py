"""The top left corner of ``rows.csv``, rounded for reading."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from teachset._util.arrays import Floats
from teachset._util.display import TextTable, shorten
from teachset.data.frames import Rows, take
from teachset.store.containers import columns_of, is_documents
from teachset.store.rows import header

_WIDTH = 60


def first_rows(
    X: Rows, y: NDArray[Any], weights: Floats | None, label: str, shape: tuple[int, int]
) -> TextTable:
    """Show at most ``shape`` rows and features. Weights and labels come first, to be seen."""
    top, most = slice(shape[0]), shape[1]
    if sparse.issparse(X):
        features: list[list[Any]] = [[_non_zeros(row) for row in sparse.csr_matrix(X[top])]]
    else:
        features = [columns_of(X)[0][top]] if is_documents(X) else columns_of(take(X, top))
    others = [*([] if weights is None else columns_of(weights[top])), *columns_of(y[top])][:most]
    names, width = header(X, y, weights is not None, label), len(features)
    names = names[width : width + len(others)] + names[: min(width, most)]
    lines = [
        [shorten(cell_text(value, 5), _WIDTH) for value in line]
        for line in zip(*others, *features[:most], strict=True)
    ]
    left_out = [f"{len(lines):,} of {len(y):,} rows"] if len(lines) < len(y) else []
    if most < width:
        left_out.append(f"{most:,} of {width:,} features")
    caption = f"The first {' and '.join(left_out)}." if left_out else ""
    return TextTable([shorten(name, _WIDTH) for name in names], lines, caption)


def cell_text(value: Any, digits: int) -> str:
    if pd.isna(value):
        return ""
    if not isinstance(value, float | np.floating):
        return str(value)
    return (
        f"{value:.0f}" if 10 ** (digits - 1) <= abs(float(value)) < 1e7 else f"{value:.{digits}g}"
    )


def _non_zeros(row: Any) -> str:
    pairs = zip(row.sorted_indices().indices[:_WIDTH], row.sorted_indices().data, strict=False)
    return " ".join(f"{position}:{cell_text(value, 3)}" for position, value in pairs)
