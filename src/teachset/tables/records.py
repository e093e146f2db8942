"""Files that name and type their own fields, and so have no layout: JSON lines and Parquet."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from teachset._util.arrays import Ints
from teachset.errors import TeachingError
from teachset.limits import check_bytes, check_shape
from teachset.tables.columns import Stored, cell_text
from teachset.tables.table import Grid, TableOptions, find_column

_BATCH = 1024
_WORDS = ("string", "categorical")
_ONE_A_LINE = "Put one object on each line, as pandas' to_json(orient='records', lines=True) does."


def read_json_lines(data: bytes, options: TableOptions) -> Grid:
    check_shape(data.count(b"\n") - options.skip_rows, 1, "it")
    numbered = list(enumerate(data.splitlines(), 1))[options.skip_rows :]
    records = {line: _record(row, line) for line, row in numbered if row.strip()}
    fields = {name: None for record in records.values() for name in record}
    # Where an inner object is null, its own name is no column.
    outer = {name.rpartition(".")[0] for name in fields}
    outer -= {name for one in records.values() for name in outer if one.get(name) is not None}
    names = [name for name in fields if name not in outer]
    if len(records) == 1 and all(name.rpartition(".")[2].isdecimal() for name in names or [""]):
        raise TeachingError("it holds its columns in one object.", _ONE_A_LINE)
    check_shape(len(records), len(names), "it")
    frame = pd.DataFrame(list(records.values()), columns=names, dtype=object)
    return _grid(frame, np.array(list(records)), "JSON lines", options)


def _record(row: bytes, line: int) -> dict[str, Any]:
    # Numbers keep their digits, since a double would round a long code.
    hooks: dict[str, Any] = {"parse_float": Stored, "parse_int": Stored, "parse_constant": str}
    try:
        record = json.loads(row, object_pairs_hook=partial(_flat, line), **hooks)
    except (json.JSONDecodeError, RecursionError) as error:
        why = f"{error.msg}, at character {error.colno}" if isinstance(error, ValueError) else error
        cause = f"line {line} is not valid JSON ({why})."
        raise TeachingError(cause, "Correct the line.", _ONE_A_LINE) from error
    if not isinstance(record, dict):
        raise TeachingError(f"line {line} is not a JSON object.", _ONE_A_LINE)
    if half := re.search(r"[\ud800-\udfff]", "".join(map(str, [*record, *record.values()]))):
        raise TeachingError(f"line {line} has {half[0]!r}, half of a character.", "Delete it.")
    return record


def _flat(line: int, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Make an object whose inner objects' fields have dotted names."""
    record: dict[str, Any] = {}
    for key, value in pairs:
        inner = value.items() if isinstance(value, dict) else [(None, value)]
        for own, cell in inner:
            if (name := _name(key) if own is None else f"{_name(key)}.{own}") in record:
                raise TeachingError(f"line {line} has two fields {name!r}.", "Rename one of them.")
            record[name] = cell
    return record


def read_parquet(data: bytes, options: TableOptions) -> Grid:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError as error:
        advice = "Install teachset with its 'parquet' extra, or save the table as CSV."
        raise TeachingError("reading Parquet needs pyarrow.", advice) from error
    try:
        file = parquet.ParquetFile(io.BytesIO(data))
        facts = file.metadata
        check_shape(facts.num_rows, facts.num_columns, "it")
        check_bytes(sum(facts.row_group(at).total_byte_size for at in range(facts.num_row_groups)))
        # That counts a repeated text once, so a pass that keeps nothing counts each copy.
        for size in accumulate(batch.nbytes for batch in file.iter_batches(_BATCH)):
            check_bytes(size)
        table = file.read()
        while any(hasattr(kind, "fields") for kind in table.schema.types):
            table = table.flatten()
        frame = table.to_pandas(integer_object_nulls=True)
    except TeachingError:
        raise
    except (ArrowException, OSError, ValueError, OverflowError) as error:
        cause = f"it is not a Parquet file that can be opened ({error})."
        raise TeachingError(cause, "Correct any value named, and save it again.") from error
    # pandas' row labels are left out, as in a CSV file, unless they have a name.
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    grid = _grid(frame, np.arange(1, len(frame) + 1), "Parquet", options)
    kinds = (pd.api.types.infer_dtype(column) for _, column in frame.items())
    text = [name for name, kind in zip(grid.columns, kinds, strict=True) if kind in _WORDS]
    return replace(grid, text=text)


def _name(name: object) -> str:
    return normalize("NFC", str(name).strip())


def _grid(frame: pd.DataFrame, lines: Ints, kind: str, options: TableOptions) -> Grid:
    if frame.empty:
        raise TeachingError("it has no data rows.")
    names = list(map(_name, frame.columns))
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise TeachingError(f"it names two columns {twice[0]!r}.", "Rename one of them.")
    as_text = {find_column(names, name) for name in options.text_columns}
    cells, numbers = np.full(frame.shape, "", dtype=object), {}
    for at, (name, (_, column)) in enumerate(zip(names, frame.items(), strict=True)):
        # Infinity and long codes go the way of text, where they are refused or kept by line.
        if column.dtype.kind in "iuf" and name not in as_text and not (abs(column) > 1e15).any():
            numbers[name] = column.to_numpy(float, na_value=np.nan)
        else:
            cells[:, at] = list(map(cell_text, _values(column)))
    columns, written = {name: at for at, name in enumerate(names)}, partial(_written, frame, lines)
    return Grid(cells, lines, columns, [kind], points=True, written=written, numbers=numbers)


def _values(column: pd.Series) -> Any:
    return column.astype(object).where(column.notna(), None)


def _written(frame: pd.DataFrame, lines: Ints) -> Iterator[tuple[int, list[str | None]]]:
    rows = zip(*(_values(column) for _, column in frame.items()), strict=True)
    for line, row in zip(lines.tolist(), rows, strict=True):
        yield line, [v if v is None or type(v) is str else str(cell_text(v)) for v in row]
