"""Tell a file's format, and read it. scikit-learn parses ARFF and LIBSVM's format."""

import io
import re
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from teachset.errors import TeachingError
from teachset.limits import check_bytes, check_shape
from teachset.tables.columns import narrowest, type_columns
from teachset.tables.delimited import read_delimited
from teachset.tables.excel import read_workbook
from teachset.tables.table import Grid, Table, TableOptions
from teachset.wording import Words

_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_LIBSVM_ROW = re.compile(rb"[-+.\deE]+(,\d+)*(\s+(\d+|qid):[^\s,;:]*)+")
# The parser cuts fractions off an integer and knows no dates, so it is given both as strings.
_TYPED = re.compile(
    r"(?i)^(@attribute +\S.* )((numeric|real|integer)( *[\[%].*)?|date( +['\"y].*)?)$"
)
_QUOTED = re.compile(r"""(['"])(?:\\.|(?!\1)[^\\])*\1""")


def read_table(
    path: str | Path, options: TableOptions | None = None, needed: Collection[str] | None = None
) -> Table:
    """Read a file, or refuse it by line and value.

    A column not ``needed`` is never refused: the error is left in the table's ``doubts``.
    """

    def in_file(error: TeachingError) -> TeachingError:
        cause = Words("Cannot read {path}: {why}", path=path, why=error.cause)
        return TeachingError(cause, *error.remedies)

    try:
        table = _read(Path(path), options or TableOptions(), needed)
    except TeachingError as error:
        raise in_file(error) from error
    return replace(table, doubts={name: in_file(doubt) for name, doubt in table.doubts.items()})


def _read(path: Path, options: TableOptions, needed: Collection[str] | None) -> Table:
    check_bytes(path.stat().st_size)
    data, kind = path.read_bytes(), options.format or ""
    if kind == "excel" or (not kind and data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))):
        return type_columns(read_workbook(data, options), options, needed)
    data, encoding = _as_utf8(data, options.encoding)
    kind = kind or ("csv" if options.delimiter else _find_format(data, options.skip_rows))
    if kind == "libsvm":
        return _read_libsvm(data, options)
    grid = _read_arff(data) if kind == "arff" else read_delimited(data, options)
    grid.notes.insert(0, encoding)
    return type_columns(grid, options, needed)


def _as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    advice = Words("Name its encoding, as in {encoding:utf-16-le}, or save it as CSV or .xlsx.")
    if encoding is None:
        # A table is not prose, so the library gets one sample of one byte to score as prose.
        found = from_bytes(data, 1, 1, np.inf, list(_ENCODINGS), preemptive_behaviour=False)
        if (match := found.best()) is None:
            raise TeachingError("it is not text in UTF-8, UTF-16 or Windows-1252.", advice)
        encoding = _ENCODINGS[match.encoding]
    try:
        data = data.decode(encoding).removeprefix("\ufeff").encode()
    except (LookupError, UnicodeError) as error:
        raise TeachingError(f"it is not text in {encoding}: {error}.", advice) from error
    if 0 in data:
        line = len(data[: data.index(0) + 1].splitlines())
        raise TeachingError(f"line {line} holds a NUL character, so it may not be text.", advice)
    return data, encoding


def _find_format(data: bytes, skip: int) -> str:
    rows = [row.partition(b"#")[0].strip() for row in data[: 1 << 20].splitlines()[skip:]]
    if re.match(rb"(?i)@(rela|attrib)", next((row for row in rows if row[:1] not in b"%"), b"")):
        return "arff"
    # A row of zeros is its label alone, and says nothing.
    first = next((row for row in rows[:50] if re.match(rb"[^:]*[\s,;]", row)), b"")
    return "libsvm" if _LIBSVM_ROW.fullmatch(first) else "csv"


def _read_arff(data: bytes) -> Grid:
    rows = [row.decode().strip().replace("\t", " ") for row in data.splitlines()]
    lines = [n for n, row in enumerate(rows, 1) if row[:1] not in "%@"]
    numeric = [bool(_TYPED.match(row)) for row in rows if row[:10].lower() == "@attribute"]
    check_shape(len(lines), len(numeric), "it")
    file = _parse_arff(rows)
    if not file["data"]:
        raise TeachingError("it has no data rows.")
    columns = {name: at for at, (name, _) in enumerate(file["attributes"])}
    cells = np.array([[cell or "" for cell in row] for row in file["data"]], dtype=object)
    text = [name for name, at in columns.items() if not numeric[at]]
    lines = lines[-len(cells) :]
    written = partial(_written_arff, data, lines)
    return Grid(cells, np.array(lines), columns, ["ARFF"], points=True, text=text, written=written)


def _parse_arff(rows: list[str]) -> Any:
    from sklearn.externals import _arff

    try:
        return _arff.load([_TYPED.sub(r"\1string", row) for row in rows])
    except (_arff.ArffException, ValueError) as error:
        why = str(getattr(error, "message", error)).replace("%d", str(getattr(error, "line", "")))
        raise TeachingError(f"it is not valid ARFF: {why}", "Correct the line.") from error


def _written_arff(data: bytes, lines: list[int]) -> list[tuple[int, list[str | None]]]:
    """Read the rows again. A tab between quotation marks is escaped, so that it stays a tab."""
    rows = [row.decode().strip() for row in data.splitlines()]
    rows = [_QUOTED.sub(lambda text: text[0].replace("\t", r"\t"), row) for row in rows]
    file = _parse_arff([row.replace("\t", " ") for row in rows])
    return list(zip(lines, file["data"], strict=True))


def _read_libsvm(data: bytes, options: TableOptions) -> Table:
    from sklearn.datasets import load_svmlight_file

    check_shape(data.count(b"\n") - options.skip_rows, 1, "it")
    numbered = list(enumerate(data.splitlines(), 1))[options.skip_rows :]
    rows = {line: row for line, row in numbered if row.partition(b"#")[0].strip()}
    if not rows:
        raise TeachingError("it has no rows.")
    lines, stream = np.array(list(rows)), io.BytesIO(b"\n".join(rows.values()) + b"\n")
    try:
        X, y = load_svmlight_file(stream, zero_based=True)
        bad = lines[~np.isfinite(y) | (np.bincount(X.tocoo().row, np.isinf(X.data), len(y)) > 0)]
    except (ValueError, OverflowError):  # It does not say where, but it has read just that far.
        bad = lines[stream.getvalue().count(b"\n", 0, stream.tell()) - 1 :]
    if len(bad):
        place = f"line {bad[0]} ({rows[bad[0]].decode()[:60]!r})"
        if re.match(rb"\s*[-+.\d]+,\d|\s+\d+:", rows[bad[0]]):
            raise TeachingError(f"{place} is multi-label data.", "Give each row one label.")
        cause = f"{place} is not a label followed by rising index:value pairs of finite numbers."
        raise TeachingError(cause, Words("Correct the line, or pass {format}."))
    first = int(not (options.zero_based or 0 in X.indices))
    check_shape(len(y), X.shape[1] - first, "it")
    frame = pd.DataFrame(X[:, first:].toarray()).rename(columns=lambda at: f"x{at + 1}")
    notes = [f"LIBSVM format, with features counted from {first}"]
    return Table(frame.assign(label=narrowest(y)), lines, notes, False, first)
