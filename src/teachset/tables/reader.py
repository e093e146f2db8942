"""Tell a file's format, and read it. scikit-learn parses LIBSVM's format."""

import gzip
import io
import re
import zlib
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from teachset import limits
from teachset.errors import TeachingError
from teachset.limits import check_bytes, check_shape
from teachset.tables.arff import read_arff
from teachset.tables.columns import narrowest, type_columns
from teachset.tables.delimited import read_delimited
from teachset.tables.excel import read_workbook
from teachset.tables.records import read_json_lines, read_parquet
from teachset.tables.table import Table, TableOptions
from teachset.wording import Words

_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_LIBSVM_ROW = re.compile(rb"[-+.\deE]+(,\d+)*(\s+(\d+|qid):[^\s,;:]*)+")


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
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        data = _unpacked(data)
    kind = options.format or _binary_format(data)
    if kind in ("excel", "parquet"):
        read = read_workbook if kind == "excel" else read_parquet
        return type_columns(read(data, options), options, needed)
    data, encoding = _as_utf8(data, options.encoding)
    kind = kind or ("csv" if options.delimiter else _find_format(data, options.skip_rows))
    if kind == "libsvm":
        return _read_libsvm(data, options)
    read = read_json_lines if kind == "jsonl" else read_delimited
    grid = read_arff(data) if kind == "arff" else read(data, options)
    grid.notes.insert(0, encoding)
    return type_columns(grid, options, needed)


def _unpacked(data: bytes) -> bytes:
    try:
        # Seeking finds the size, and keeps none of what it unpacks.
        check_bytes(gzip.open(io.BytesIO(data)).seek(limits.MAX_FILE_BYTES + 1))  # noqa: SIM115
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise TeachingError(f"its gzip data are damaged ({error}).", "Copy it again.") from error


def _binary_format(data: bytes) -> str | None:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "excel"
    # A CSV file's first column may be named PAR1, but text holds no NUL.
    return "parquet" if data.startswith(b"PAR1") and 0 in data else None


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
    code = b"".join(row for row in rows[:50] if not row.startswith((b"//", b"```")))
    if re.match(rb'(\[\s*)?\{\s*"', code):
        return "jsonl"
    # A row of zeros is its label alone, and says nothing.
    first = next((row for row in rows[:50] if re.match(rb"[^:]*[\s,;]", row)), b"")
    return "libsvm" if _LIBSVM_ROW.fullmatch(first) else "csv"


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
