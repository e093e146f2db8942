"""``rows.csv``: columns of plain values to text that a spreadsheet will not run, and back."""

import csv
import hashlib
import io
import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from scipy import sparse

from teachset.data.frames import Rows, columns
from teachset.limits import MAX_FILE_BYTES
from teachset.store.containers import ColumnValues, is_documents, series_of
from teachset.store.values import MISSING, Json, from_text, to_text

# What starts a formula, in ASCII and at full width, and the mark that guards against it.
_GUARDED = (*"=+-@\uff1d\uff0b\uff0d\uff20", "'")
_TEXTUAL = ("text", "bytes")


def feature_names(X: Rows) -> list[str]:
    """Return the names of the columns that `containers.columns_of` gives."""
    if sparse.issparse(X):
        return ["features"]
    if is_documents(X):
        name = None if (series := series_of(X)) is None else series.name
        return ["text" if name in (None, "") else str(name)]
    names = columns(X)
    return [f"x{i}" for i in range(X.shape[1])] if names is None else list(map(str, names))


def label_names(y: Any, label: str) -> list[str]:
    return [str(label)] if y.ndim == 1 else [f"{label}{i}" for i in range(y.shape[1])]


def header(X: Rows, y: Any, weighted: bool, label: str) -> list[str]:
    """Name the features, the weight and the labels, with a number added to any repeated name."""
    labels = label_names(y, label)
    names: dict[str, None] = {}
    after = ["weight", *labels] if weighted else labels
    for name in [*feature_names(X), *after]:
        unique, count = name, 1
        while unique in names:
            count += 1
            unique = f"{name}_{count}"
        names[unique] = None
    return list(names)


def guard(text: str) -> str:
    """Put an apostrophe before text that could pass for a formula or for an empty cell."""
    start = text.lstrip()
    risky = not start or start.startswith(_GUARDED) or text.startswith(tuple("\t\r\n\ufeff"))
    return f"'{text}" if risky else text


def write_rows(names: Sequence[str], values: ColumnValues) -> tuple[bytes, Json]:
    """Return the file's content, and the record that `read_rows` needs."""
    records, cells = zip(*map(_write_column, names, values), strict=True)
    lines = [[record["header"] for record in records], *zip(*cells, strict=True)]
    text = io.StringIO()
    # Before Python 3.13 the writer leaves a lone carriage return unquoted.
    returns = any("\r" in "".join(line) for line in lines)
    quoting = csv.QUOTE_ALL if returns else csv.QUOTE_MINIMAL
    csv.writer(text, lineterminator="\n", quoting=quoting).writerows(lines)  # type: ignore[arg-type]
    record = {
        "count": len(lines) - 1,
        "columns": list(records),
        "digest": _digest(lines),
        "last_cell": lines[-1][-1],
    }
    return text.getvalue().encode(), record


def read_rows(content: bytes, record: Json) -> tuple[ColumnValues, bool]:
    """Return the columns, and whether any cell has been edited. Damage raises ValueError."""
    text = content.decode("utf-8-sig")
    limit = csv.field_size_limit(MAX_FILE_BYTES)
    try:
        lines = [line for line in csv.reader(io.StringIO(text, newline=""), strict=True) if line]
    except csv.Error as error:
        raise ValueError(f"it is not valid CSV ({error})") from error
    finally:
        csv.field_size_limit(limit)

    names = [column["header"] for column in record["columns"]]
    if not lines or lines[0] != names:
        raise ValueError("its header is not the one that was saved")
    if len(lines) - 1 != record["count"]:
        raise ValueError(f"it has {len(lines) - 1:,} rows, and {record['count']:,} were saved")
    for number, line in enumerate(lines):
        if len(line) != len(names):
            raise ValueError(f"row {number:,} has {len(line):,} cells, not {len(names):,}")
    # A cut inside the last cell leaves a well-formed table.
    last, saved = lines[-1][-1], record["last_cell"]
    if not text.endswith(("\n", "\r")) and last != saved and saved.startswith(last):
        raise ValueError("its last row is cut short")
    values = list(map(_read_column, record["columns"], zip(*lines[1:], strict=True)))
    return values, _digest(lines) != record["digest"]


def _write_column(name: str, values: list[Any]) -> tuple[Json, list[str]]:
    if all(type(value) is float and value == value for value in values):
        return {"header": guard(name), "type": "float"}, list(map(repr, values))
    pairs = [to_text(value) for value in values]
    kinds = [kind for kind, _ in Counter(kind for kind, _ in pairs).most_common()]
    usual = next((kind for kind in kinds if kind not in MISSING), "float")
    missing = next((kind for kind in kinds if kind in MISSING), None)
    record: Json = {"header": guard(name), "type": usual}
    if missing:
        record["missing"] = missing
    if others := {
        str(i): kind for i, (kind, _) in enumerate(pairs) if kind not in (usual, missing)
    }:
        record["except"] = others
    return record, [guard(text) if kind in _TEXTUAL else text for kind, text in pairs]


def _read_column(record: Json, cells: Sequence[str]) -> list[Any]:
    others = {int(row): kind for row, kind in record.get("except", {}).items()}
    values = []
    for row, cell in enumerate(cells):
        kind = others.get(row)
        if kind is None or (kind in MISSING) == bool(cell):
            kind = record["type"] if cell else record.get("missing", record["type"])
        try:
            if not cell and kind not in MISSING:
                raise ValueError("empty cell")
            values.append(from_text(kind, cell.removeprefix("'") if kind in _TEXTUAL else cell))
        except (ValueError, ArithmeticError) as error:
            raise ValueError(
                f"row {row + 1:,} of the {kind} column {record['header']!r} holds {cell[:40]!r}"
            ) from error
    return values


def _digest(lines: Sequence[Sequence[str]]) -> str:
    """Hash the cells, not the bytes, so that a change of line ends or quoting is no edit."""
    return hashlib.sha256(json.dumps(lines).encode()).hexdigest()
