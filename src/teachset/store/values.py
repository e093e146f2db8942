"""Python values as text and as strict JSON, with their types. Reading them runs no code."""

import datetime as dt
import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from sklearn.gaussian_process import kernels

from teachset.errors import TeachingError

Json = Any

MISSING: Mapping[str, Any] = {"nan": math.nan, "none": None, "NA": pd.NA, "NaT": pd.NaT}

# A subclass comes before its base.
_SCALARS: Mapping[str, tuple[tuple[type, ...], Callable[[Any], str], Callable[[str], Any]]] = {
    "float": ((float, np.float32, np.float16), lambda value: repr(float(value)), float),
    "text": ((str,), str.__str__, str),
    "boolean": ((bool, np.bool_), str, lambda text: bool(["false", "true"].index(text.lower()))),
    "integer": ((int, np.integer), lambda value: str(int(value)), int),
    "bytes": ((bytes,), lambda value: value.decode("latin-1"), lambda text: text.encode("latin-1")),
    "decimal": ((Decimal,), str, Decimal),
    "datetime": ((dt.datetime,), lambda value: value.isoformat(), pd.Timestamp),
    "date": ((dt.date,), dt.date.isoformat, dt.date.fromisoformat),
    "time": ((dt.time,), dt.time.isoformat, dt.time.fromisoformat),
    "duration": ((dt.timedelta,), lambda value: str(pd.Timedelta(value)), pd.Timedelta),
}

PROCESS_KERNELS: Mapping[str, type] = {
    kind.__name__: kind
    for kind in (
        kernels.RBF,
        kernels.ConstantKernel,
        kernels.WhiteKernel,
        kernels.Sum,
        kernels.Product,
        kernels.DotProduct,
        kernels.Matern,
        kernels.RationalQuadratic,
        kernels.ExpSineSquared,
        kernels.Exponentiation,
    )
}


class NotPlain(TeachingError):
    """A value of a type that the saved format has no spelling for."""


def to_text(value: Any) -> tuple[str, str]:
    """One value's type and its text, which is empty for a missing value."""
    for name, missing in MISSING.items():
        if value is missing:
            return name, ""
    for name, (types, write, _) in _SCALARS.items():
        if isinstance(value, types):
            text = write(value)
            return ("nan", "") if (name, text) == ("float", "nan") else (name, text)
    raise NotPlain(
        f"A value of type {type(value).__name__} cannot be saved. Use numbers, booleans, text or "
        "dates in the rows, the labels and their names."
    )


def from_text(kind: str, text: str) -> Any:
    return MISSING[kind] if kind in MISSING else _SCALARS[kind][2](text)


def encode(value: Any) -> Json:
    """JSON's own types as they are, and any other as an object whose first key names it."""
    if value is None:
        return None
    if isinstance(value, list):
        return [encode(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": encode(list(value))}
    if isinstance(value, Mapping):
        return {"dict": [[encode(key), encode(item)] for key, item in value.items()]}
    if isinstance(value, np.ndarray):
        return {
            "array": encode(value.ravel().tolist()),
            "dtype": value.dtype.str,
            "shape": list(value.shape),
            "order": "F" if np.isfortran(value) else "C",
        }
    if isinstance(value, pd.Interval):
        return {"interval": encode([value.left, value.right, value.closed])}
    if isinstance(value, np.random.RandomState):
        return {"random_state": encode(value.get_state(legacy=False))}
    if type(value) in PROCESS_KERNELS.values():
        return {"kernel": type(value).__name__, "settings": encode_all(value.get_params(False))}
    kind, text = to_text(value)
    if kind in ("text", "boolean", "integer") or (kind == "float" and math.isfinite(value)):
        return from_text(kind, text)
    return {"float": "nan"} if kind == "nan" else {kind: text}


def decode(data: Json) -> Any:
    match data:
        case list():
            return [decode(item) for item in data]
        case {"tuple": list(items)}:
            return tuple(decode(items))
        case {"dict": list(pairs)}:
            return dict(decode(pairs))
        case {"array": list(items), "dtype": str(dtype), "shape": list(shape), "order": order}:
            return array(decode(items), dtype).reshape(shape).copy(order)
        case {"interval": list(parts)}:
            return pd.Interval(*decode(parts))
        case {"random_state": state}:
            generator = np.random.RandomState()
            generator.set_state(decode(state))
            return generator
        case {"kernel": str(name), "settings": settings}:
            return PROCESS_KERNELS[name](**decode_all(settings))
        case dict():
            [(kind, text)] = data.items()
            return from_text(kind, text)
    return data


def encode_all(values: Mapping[str, Any]) -> dict[str, Json]:
    return {name: encode(value) for name, value in values.items()}


def decode_all(data: Mapping[str, Json]) -> dict[str, Any]:
    return {name: decode(value) for name, value in data.items()}


def array(values: list[Any], dtype: str) -> Any:
    """A flat array. Text is given the width that it needs, so that none is cut short."""
    wanted = np.dtype(dtype)
    if wanted.kind not in "biufOUSMm":
        raise ValueError(f"arrays of type {dtype} are not part of the format")
    if wanted.kind in "US":
        text = np.array(values, dtype=wanted.kind)
        # The saved width is kept, unless it would take memory that the file does not justify.
        padding = (wanted.itemsize - text.itemsize) * len(values)
        return text.astype(wanted) if 0 < padding < 1 << 26 else text
    if wanted.kind != "O" and not all(isinstance(value, int | float) for value in values):
        return np.array(values, dtype=wanted)
    return np.fromiter(values, dtype=wanted, count=len(values))
