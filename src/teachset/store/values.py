"""Python values as text and as strict JSON, with their types. Reading them runs no code."""

import datetime as dt
import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from sklearn.compose import make_column_selector
from sklearn.gaussian_process import kernels

from teachset.errors import TeachingError

Json = Any
Nested = Callable[[Any], Any]
"""Writes or reads an estimator that lies inside a value."""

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

# Functions of numbers, and types of numbers, that a step may have as settings.
NAMED: Mapping[str, Any] = {
    **{f"numpy.{v.__name__}": v for v in vars(np).values() if isinstance(v, np.ufunc)},
    **{f"numpy.{v.__name__}": v for v in np.sctypeDict.values()},
    **{f"numpy.{v.__name__}": v for v in (np.number, np.floating, np.integer)},
    **{f"scipy.special.{v.__name__}": v for v in (special.expit, special.logit)},
    **{f"builtins.{v.__name__}": v for v in (bool, int, float, str, object)},
}


class NotPlain(TeachingError):
    """A value of a type that the saved format has no spelling for."""


def to_text(value: Any) -> tuple[str, str]:
    """Return one value's type and its text, which is empty for a missing value."""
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


def encode(value: Any, nested: Nested | None = None) -> Json:
    """Encode JSON's own types as they are, and any other as an object whose first key names it."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, list | pd.Index | pd.Series):
        return [encode(item, nested) for item in value]
    if isinstance(value, tuple):
        return {"tuple": encode(list(value), nested)}
    if isinstance(value, Mapping):
        return {"dict": [[encode(key), encode(item, nested)] for key, item in value.items()]}
    if isinstance(value, np.ndarray):
        items, finite = value.ravel().tolist(), value.dtype == float and np.isfinite(value).all()
        return {
            "array": items if finite else encode(items, nested),
            "dtype": value.dtype.str,
            "shape": list(value.shape),
            "order": "F" if np.isfortran(value) else "C",
        }
    if isinstance(value, np.datetime64 | np.timedelta64):
        return {"item": encode(np.array(value))}
    if isinstance(value, type | np.ufunc):
        for name in (name for name, known in NAMED.items() if known is value):
            return {"named": name}
    elif nested is not None and hasattr(value, "fit"):
        return nested(value)
    return _encode_setting(value) or _encode_scalar(value)


def _encode_setting(value: Any) -> Json:
    """Encode one of the objects that scikit-learn's settings hold, or return None."""
    if isinstance(value, np.dtype):
        return {"dtype": value.str}
    if isinstance(value, slice):
        return {"slice": encode([value.start, value.stop, value.step])}
    if isinstance(value, frozenset):
        return {"frozenset": encode(sorted(value, key=repr))}
    if isinstance(value, pd.Interval):
        return {"interval": encode([value.left, value.right, value.closed])}
    if isinstance(value, np.random.RandomState):
        return {"random_state": encode(value.get_state(legacy=False))}
    if type(value) is make_column_selector:
        return {"selector": encode_all(vars(value))}
    if type(value) in PROCESS_KERNELS.values():
        return {"kernel": type(value).__name__, "settings": encode_all(value.get_params(False))}
    return None


def _encode_scalar(value: Any) -> Json:
    kind, text = to_text(value)
    if kind in ("text", "boolean", "integer") or (kind == "float" and math.isfinite(value)):
        return from_text(kind, text)
    return {"float": "nan"} if kind == "nan" else {kind: text}


def decode(data: Json, nested: Nested | None = None) -> Any:
    if not isinstance(data, dict):
        return [decode(item, nested) for item in data] if isinstance(data, list) else data
    match data:
        case {"class": _} | {"frozen": _} if nested is not None:
            return nested(data)
        case {"tuple": list(items)}:
            return tuple(decode(items, nested))
        case {"dict": list(pairs)}:
            return dict(decode(pairs, nested))
        case {"array": list(items), "dtype": str(dtype), "shape": list(shape), "order": order}:
            return array(decode(items, nested), dtype).reshape(shape).copy(order)
        case {"item": whole}:
            return decode(whole)[()]
        case {"named": str(name)}:
            return NAMED[name]
        case {"dtype": str(dtype)}:
            return np.dtype(dtype)
        case {"slice": list(parts)}:
            return slice(*decode(parts))
        case {"frozenset": list(items)}:
            return frozenset(decode(items))
        case {"interval": list(parts)}:
            return pd.Interval(*decode(parts))
        case {"random_state": state}:
            generator = np.random.RandomState()
            generator.set_state(decode(state))
            return generator
        case {"selector": settings}:
            return make_column_selector(**decode_all(settings))
        case {"kernel": str(name), "settings": settings}:
            return PROCESS_KERNELS[name](**decode_all(settings))
    if len(data) != 1:
        raise ValueError(f"{data!r:.80} spells no value")
    [(kind, text)] = data.items()
    return from_text(kind, text)


def encode_all(values: Mapping[str, Any], nested: Nested | None = None) -> dict[str, Json]:
    return {name: encode(value, nested) for name, value in values.items()}


def decode_all(data: Mapping[str, Json], nested: Nested | None = None) -> dict[str, Any]:
    return {name: decode(value, nested) for name, value in data.items()}


def array(values: list[Any], dtype: str) -> Any:
    """Return a flat array. Text is given the width that it needs, so that none is cut short."""
    wanted = np.dtype(dtype)
    if wanted.kind not in "biufOUSTMm":
        raise ValueError(f"arrays of type {dtype} are not part of the format")
    if wanted.kind in "US":
        text = np.array(values, dtype=wanted.kind)
        # The saved width is kept, unless it would take memory that the file does not justify.
        padding = (wanted.itemsize - text.itemsize) * len(values)
        return text.astype(wanted) if 0 < padding < 1 << 26 else text
    if wanted.kind != "O" and not all(isinstance(value, int | float) for value in values):
        return np.array(values, dtype=wanted)
    return np.fromiter(values, dtype=wanted, count=len(values))
