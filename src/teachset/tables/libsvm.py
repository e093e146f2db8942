"""LIBSVM's data format: a label, then index:value pairs."""

import io
import re
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from teachset.errors import TeachingError
from teachset.limits import check_shape
from teachset.tables.columns import Column, settle
from teachset.tables.table import Table
from teachset.tables.text import count_lines, lines_of

_ROW = re.compile(r"[-+.\deE]+(\s+(\d+|qid):[^\s,;:]*)+")


def looks_like_libsvm(data: bytes, skip: int) -> bool:
    rows = (line.partition("#")[0].strip() for line in islice(lines_of(data), skip, skip + 50))
    # A row of zeros is its label alone, and says nothing.
    first = next((row for row in rows if len(row.split()) > 1 or re.search("[,;]", row)), "")
    return _ROW.fullmatch(first) is not None


def read_libsvm_rows(data: bytes, skip: int) -> Table:
    """The features as x1, x2 and so on, and then ``label``."""
    check_shape(count_lines(data) - skip, 1, "it")
    rows = data.splitlines()
    lines = [n for n, row in enumerate(rows, 1) if n > skip and row.partition(b"#")[0].strip()]
    if not lines:
        raise TeachingError("it has no rows.")
    rows = [rows[line - 1] for line in lines]
    try:
        X, y = _load(rows)
    except (ValueError, OverflowError) as error:
        bad = _first_bad(rows)
        raise TeachingError(
            f"line {lines[bad]} is not a label followed by rising index:value pairs of finite "
            f"numbers: {rows[bad].decode()[:60]!r}. Correct the line, or pass --format."
        ) from error
    first = 0 if X.nnz and X.indices.min() == 0 else 1
    check_shape(X.shape[0], X.shape[1] - first, "it")
    values = X.toarray()[:, first:]
    frame = pd.DataFrame(values, columns=[f"x{i + 1}" for i in range(values.shape[1])])
    frame["label"] = settle(Column({".": y}), ".")
    detected = (f"LIBSVM format, with features counted from {first}",)
    return Table(
        frame=frame, format="libsvm", has_header=False, lines=np.array(lines), detected=detected
    )


def _load(rows: list[bytes]) -> tuple[Any, Any]:
    from sklearn.datasets import load_svmlight_file

    X, y = load_svmlight_file(io.BytesIO(b"\n".join(rows)), zero_based=True)
    if np.isinf(X.data).any() or not np.isfinite(y).all():
        raise ValueError("not finite")
    return X, y


def _first_bad(rows: list[bytes]) -> int:
    """The parser does not say where it failed, so halve the rows until one is left."""
    low, high = 0, len(rows)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            _load(rows[low:middle])
            low = middle
        except (ValueError, OverflowError):
            high = middle
    return low
