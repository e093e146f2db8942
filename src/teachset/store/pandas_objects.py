"""pandas objects inside a step. skops cannot store them, so it is given JSON in their place."""

import json
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray, ExtensionDtype

from teachset.store import containers
from teachset.store.values import decode, encode

TAG = "teachset.pandas"
"""The only key of a dictionary that stands for a pandas object."""

_SCALARS = (pd.Timedelta, pd.Interval, type(pd.NA), type(pd.NaT))


def packed(step: Any) -> Any:
    """Change a step in place so that it holds no pandas object, and return it."""
    return _replaced(step, _pack, {})


def unpacked(step: Any) -> Any:
    """Undo `packed`, in place."""
    return _replaced(step, _unpack, {})


def _pack(value: Any) -> Any:
    if isinstance(value, _SCALARS):
        return {TAG: json.dumps({"kind": "scalar", "value": encode(value)})}
    # Each of the others is stored as a table that has it.
    if isinstance(value, pd.DataFrame | pd.Series):
        kind, table = "table", value
    elif isinstance(value, pd.Index):
        kind, table = "index", pd.Series(0, index=value)
    elif isinstance(value, ExtensionArray):
        kind, table = "array", pd.Series(value)
    elif isinstance(value, pd.Timestamp):
        kind, table = "cell", pd.Series([value])
    elif isinstance(value, ExtensionDtype):
        kind, table = "dtype", pd.Series([], dtype=value)
    else:
        return value
    cells = encode(containers.columns_of(table))
    return {TAG: json.dumps({"kind": kind, "layout": containers.describe(table), "cells": cells})}


def _unpack(value: Any) -> Any:
    if type(value) is not dict or list(value) != [TAG]:
        return value
    record = json.loads(value[TAG])
    if record["kind"] == "scalar":
        return decode(record["value"])
    table = containers.put_together(record["layout"], decode(record["cells"]))
    if record["kind"] == "table":
        return table
    if record["kind"] == "cell":
        return table.iloc[0]
    return {"index": table.index, "array": table.array, "dtype": table.dtype}[record["kind"]]


def _replaced(value: Any, convert: Callable[[Any], Any], seen: dict[int, Any]) -> Any:
    """Apply ``convert`` at every depth of containers and of objects' attributes."""
    if (converted := convert(value)) is not value:
        return converted
    if isinstance(value, tuple):
        items = [_replaced(item, convert, seen) for item in value]
        if all(new is old for new, old in zip(items, value, strict=True)):
            return value
        return getattr(value, "_make", tuple)(items)
    if id(value) in seen or isinstance(value, type | FunctionType | ModuleType):
        return value
    seen[id(value)] = value
    places: Any = ()
    if isinstance(value, dict):
        places = list(value)
    elif isinstance(value, list):
        places = range(len(value))
    elif isinstance(value, np.ndarray) and value.dtype == object:
        places = np.ndindex(value.shape)
    elif hasattr(value, "__dict__"):
        _replaced(vars(value), convert, seen)
    for place in places:
        if (item := _replaced(value[place], convert, seen)) is not value[place]:
            value[place] = item
    return value
