"""One spelling for each thing that a cell can hold, whichever library it came from."""

import math
import numbers
from collections.abc import Hashable
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd


class Gap(Enum):
    """The kinds of missing cell. In a column of objects, scikit-learn tells them apart."""

    NAN = "NaN"
    NONE = "None"
    NA = "pd.NA"
    NAT = "NaT"


UNEQUAL = frozenset({Gap.NAN, Gap.NAT})
"""The gaps that differ from themselves, which is scikit-learn's test for NaN among objects."""


def canonical(cell: Any) -> Hashable:
    """Turn a cell into a plain Python value that can be a key. A missing cell becomes a `Gap`."""
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return _time(cell)
    if cell is None:
        return Gap.NONE
    if cell is pd.NA:
        return Gap.NA
    if cell is pd.NaT:
        return Gap.NAT
    if isinstance(cell, numbers.Real) and cell != cell:
        return Gap.NAN
    return cell.item() if isinstance(cell, np.generic) else cell


def _time(cell: Any) -> Hashable:
    """Convert a time. numpy's ``item`` gives a bare count for what Python cannot hold."""
    if np.isnat(cell):
        return Gap.NAT
    if not isinstance(cell.item(), int):
        return cell.item()
    if np.datetime_data(cell.dtype)[0] == "ns":
        if cell.item() % 1000 == 0:
            return cell.astype(f"{cell.dtype.kind}8[us]").item()
        return pd.Timestamp(cell) if cell.dtype.kind == "M" else pd.Timedelta(cell)
    return str(cell)


def number(cell: Any) -> float:
    """Convert a canonical cell as a step that needs numbers does, or return NaN if it fails."""
    try:
        return float(cell)
    except (TypeError, ValueError):
        return math.nan


def is_text(cell: Any) -> bool:
    """Tell whether a canonical cell is present and is no number. A date counts as text."""
    return not isinstance(cell, Gap) and math.isnan(number(cell))
