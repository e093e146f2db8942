"""Take rows of any kind apart into columns of plain values, and put it together again."""

from importlib.util import find_spec
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from teachset.data.frames import is_frame
from teachset.store import sparse_rows
from teachset.store.values import Json, NotPlain, array, decode, decode_all, encode, encode_all

ColumnValues = list[list[Any]]

# The column types of polars and Arrow, each with the arguments that it takes.
_TYPES: dict[str, tuple[str, ...]] = {
    **{f"{sign}Int{bits}": () for sign in ("", "U") for bits in (8, 16, 32, 64, 128)},
    **dict.fromkeys(["Float32", "Float64", "Boolean", "String", "Categorical"], ()),
    **dict.fromkeys(["Binary", "Date", "Time"], ()),
    "Enum": ("categories",),
    "Datetime": ("time_unit", "time_zone"),
    "Duration": ("time_unit",),
    "Decimal": (),
}


def is_documents(table: Any) -> bool:
    """Tell whether each row is one value, such as a text, and not a line of a table."""
    return len(getattr(table, "shape", ())) < 2


def series_of(table: Any) -> nw.Series[Any] | None:
    """Return the table, if it is one column of a data frame."""
    found = nw.from_native(table, series_only=True, pass_through=True)
    return found if isinstance(found, nw.Series) else None


def columns_of(table: Any) -> ColumnValues:
    if sparse.issparse(table):
        return [sparse_rows.cells_of(table)]
    if isinstance(table, list | tuple):
        return [list(table)]
    if (series := series_of(table)) is not None:
        return [table.tolist() if hasattr(table, "iloc") else series.to_list()]
    if hasattr(table, "iloc"):
        return [column.tolist() for _, column in table.items()]
    if not is_frame(table):
        return np.reshape(table, (len(table), -1)).T.tolist()
    return [column.to_list() for column in nw.from_native(table, eager_only=True).iter_columns()]


def describe(table: Any) -> Json:
    """Record what `put_together` needs besides the columns."""
    if sparse.issparse(table):
        return sparse_rows.describe(table)
    if isinstance(table, list | tuple):
        return {"kind": "list"}
    if (series := series_of(table)) is not None:
        frame = table.to_frame() if hasattr(table, "iloc") else series.to_frame().to_native()
        return describe(frame) | {"series": encode(series.name)}
    if hasattr(table, "iloc"):
        return {
            "kind": "pandas",
            "names": _describe_index(table.columns),
            "index": _describe_index(table.index),
            "dtypes": [_describe_dtype(dtype) for dtype in table.dtypes],
            "order": _order(table.to_numpy()) if (table.dtypes == "float64").all() else "F",
        }
    if not is_frame(table):
        values = np.asarray(table)
        dtype = "T" if values.dtype.kind == "T" else values.dtype.str
        record = {"kind": "numpy", "dtype": dtype, "flat": values.ndim == 1}
        return record | {"order": _order(values)}
    frame = nw.from_native(table, eager_only=True)
    return {
        "kind": "polars" if frame.implementation.is_polars() else "pyarrow",
        "names": frame.columns,
        "dtypes": [_describe_type(dtype) for dtype in frame.schema.dtypes()],
    }


def put_together(record: Json, columns: ColumnValues) -> Any:
    if record["kind"] in ("csr_matrix", "csr_array", "list"):
        [cells] = columns
        return cells if record["kind"] == "list" else sparse_rows.put_together(record, cells)
    table = _table(record, columns)
    if "series" not in record:
        return table
    if hasattr(table, "iloc"):
        series = table.iloc[:, 0]
        series.name = decode(record["series"])
        return series
    return nw.from_native(table, eager_only=True)[:, 0].to_native()


def _table(record: Json, columns: ColumnValues) -> Any:
    if record["kind"] == "numpy":
        values = np.column_stack([array(column, record["dtype"]) for column in columns])
        return values.reshape(len(columns[0])) if record["flat"] else values.copy(record["order"])
    pairs = list(zip(columns, record["dtypes"], strict=True))
    if record["kind"] == "pandas":
        if not pairs:
            return pd.DataFrame(index=_index(record["index"]), columns=_index(record["names"]))
        frame = pd.concat([_series(*pair) for pair in pairs], axis=1)
        if record["order"] == "C":
            frame = pd.DataFrame(np.ascontiguousarray(frame), copy=False)
        frame.columns, frame.index = _index(record["names"]), _index(record["index"])
        return frame
    if record["kind"] not in ("polars", "pyarrow"):
        raise ValueError(f"{record['kind']!r} is not a kind of table")
    data = dict(zip(record["names"], columns, strict=True))
    if find_spec(record["kind"]) is None:
        return pd.DataFrame(data)
    schema = {name: _type(dtype) for name, (_, dtype) in zip(data, pairs, strict=True)}
    return nw.from_dict(data, schema, backend=record["kind"]).to_native()


def _order(values: Any) -> str:
    """Return the order in memory, which decides the last bits of a learner's sums."""
    return "F" if values.ndim == 2 and values.strides[0] < values.strides[1] else "C"


def _describe_dtype(dtype: Any) -> Json:
    if isinstance(dtype, pd.CategoricalDtype):
        return {"categories": _describe_index(dtype.categories), "ordered": bool(dtype.ordered)}
    return str(dtype)


def _series(values: list[Any], dtype: Json) -> Any:
    if isinstance(dtype, dict):
        categories = _index(dtype["categories"])
        codes = categories.get_indexer(values)
        if ((codes < 0) & ~pd.isna(array(values, "O"))).any():
            raise ValueError("a categorical column holds a value that is not among its categories")
        return pd.Series(pd.Categorical.from_codes(codes, categories, ordered=dtype["ordered"]))
    if dtype == "str":
        # Text with NaN for a missing value, which pandas 2 holds as objects.
        return pd.Series(values, dtype=pd.Series([""]).dtype)
    return pd.Series(values, dtype=dtype)


def _describe_index(index: Any) -> Json:
    record = {"names": encode(list(index.names))}
    if isinstance(index, pd.RangeIndex):
        return record | {"range": [index.start, index.stop, index.step]}
    if isinstance(index, pd.MultiIndex):
        levels = map(index.get_level_values, range(index.nlevels))
        return record | {"levels": [_describe_index(level) for level in levels]}
    if isinstance(index, pd.PeriodIndex):
        return record | {"values": list(map(str, index)), "dtype": str(index.dtype)}
    return record | {"values": encode(index.tolist()), "dtype": _describe_dtype(index.dtype)}


def _index(record: Json) -> Any:
    if "range" in record:
        index = pd.RangeIndex(*record["range"])
    elif "levels" in record:
        index = pd.MultiIndex.from_arrays([_index(level) for level in record["levels"]])
    else:
        values = _series(decode(record["values"]), record["dtype"])
        index = pd.Index(values, dtype=values.dtype)
    return index.set_names(decode(record["names"]))


def _describe_type(dtype: Any) -> Json:
    name = type(dtype).__name__
    if name not in _TYPES:
        raise NotPlain(f"A column of type {dtype} cannot be saved. Cast it to numbers or text.")
    return {"type": name, "with": encode_all({key: getattr(dtype, key) for key in _TYPES[name]})}


def _type(record: Json) -> Any:
    if record["type"] not in _TYPES:
        raise ValueError(f"{record['type']!r} is not a type of column")
    if record["type"] == "Decimal":
        return None  # The values carry their own scale.
    return getattr(nw, record["type"])(**decode_all(record["with"]))
