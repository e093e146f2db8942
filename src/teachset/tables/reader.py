"""Read a file of any of the three formats into a table."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from teachset.errors import TeachingError
from teachset.tables import delimited
from teachset.tables.columns import Column, as_text, read_column, settle
from teachset.tables.excel import check_bytes, read_sheet
from teachset.tables.layout import Grid, find_grid
from teachset.tables.libsvm import looks_like_libsvm, read_libsvm_rows
from teachset.tables.names import find_column, fold, listing
from teachset.tables.table import Format, Mark, Table, TableOptions
from teachset.tables.text import count_lines, decode

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    path: str | Path, options: TableOptions | None = None, needed: Collection[str] | None = None
) -> Table:
    """Read a CSV, Excel or LIBSVM file, or refuse it with the line, the value and the remedy.

    Parameters
    ----------
    path : str or Path
    options : TableOptions, optional
    needed : collection of str, optional
        The columns that will be used. Any other is kept as text rather than refused.
    """
    path = Path(path)
    try:
        check_bytes(path.stat().st_size)
        return _read(path.read_bytes(), options or TableOptions(), needed)
    except TeachingError as error:
        raise TeachingError(f"Cannot read {path}: {error}") from error


def _read(data: bytes, options: TableOptions, needed: Collection[str] | None) -> Table:
    if options.format == "excel" or (options.format is None and data.startswith(_WORKBOOKS)):
        records, sheet = read_sheet(data, options)
        grid = find_grid(iter(records), len(records), options, object)
        return _convert(grid, "excel", [sheet], options, needed, usual=None)

    data, encoding = decode(data, options.encoding)
    if b"\0" in data:
        raise TeachingError(
            f"line {count_lines(data[: data.index(0) + 1])} holds a NUL character, so it may not "
            "be text. Save it as CSV or .xlsx, or name its encoding, as in --encoding utf-16-le."
        )
    skip = options.skip_rows
    detect = options.format is None and options.delimiter is None
    if options.format == "libsvm" or (detect and looks_like_libsvm(data, skip)):
        table = read_libsvm_rows(data, skip)
        dropped = [find_column(table.names, name) for name in options.drop_columns]
        return replace(table, frame=table.frame.drop(columns=dropped))

    declared = delimited.declared_delimiter(data)
    skip = max(skip, bool(declared))
    delimiter = options.delimiter or declared or delimited.find_delimiter(data, skip)
    rows = delimited.split(data, delimiter, skip)
    grid = find_grid(rows, count_lines(data), options, np.dtypes.StringDType())
    notes = [encoding, f"separated by {delimited.SEPARATORS.get(delimiter, repr(delimiter))}"]
    # Those who write 1.234 for a thousand and more do not separate fields by commas or spaces.
    return _convert(grid, "csv", notes, options, needed, usual="." if delimiter in ", " else None)


def _convert(
    grid: Grid,
    kind: Format,
    notes: list[str],
    options: TableOptions,
    needed: Collection[str] | None,
    usual: Mark | None,
) -> Table:
    names = list(grid.columns)
    text = {find_column(names, name) for name in options.text_columns}
    dropped = {find_column(names, name) for name in options.drop_columns}
    used = set(map(fold, names if needed is None or not grid.has_header else needed))
    columns: dict[str, Column] = {}
    for name in (name for name in names if name not in dropped):
        cells = grid.cells(name)
        try:
            columns[name] = (
                as_text(cells)
                if name in text
                else read_column(name, cells, grid.lines, options.decimal)
            )
        except TeachingError:
            if fold(name) in used:
                raise
            columns[name] = as_text(cells)

    shown = {column.shows for column in columns.values()} - {None}
    mark = next(iter(shown)) if len(shown) == 1 else None
    values = {}
    for name, column in columns.items():
        guess = mark if fold(name) in used else mark or "."
        if guess is None and usual and not shown and "," not in "".join(grid.cells(name)):
            guess = usual
        values[name] = settle(column, guess)
    frame = pd.DataFrame(values, index=range(len(grid.lines)), copy=False)

    notes = [*notes, *grid.notes]
    if "," in shown:
        notes.append("decimal commas")
    notes += [f"{name!r} without its unit, {c.unit}" for name, c in columns.items() if c.unit]
    if words := [name for name, column in columns.items() if not column.numbers]:
        notes.append(f"text in {listing(words)}")
    end = len(frame)
    if _ends_in_sums(frame):
        end -= 1
        notes.append(f"skipped line {grid.lines[end]}, the sum of the rows above")
    return Table(
        frame=frame.iloc[:end],
        format=kind,
        has_header=grid.has_header,
        lines=grid.lines[:end],
        detected=tuple(notes),
        spellings={
            name: pd.Series(column.text[:end], name=name).where(frame[name].notna())
            for name, column in columns.items()
            if column.numbers and column.text is not None
        },
    )


def _ends_in_sums(frame: pd.DataFrame) -> bool:
    """Whether the last row is a total with no word to say so: each number in it is its column's."""
    sums = 0
    for _, column in frame.items():
        last, above = column.iloc[-1], column.iloc[:-1]
        if pd.isna(last):
            continue
        if column.dtype.kind not in "if":
            if (above == last).any():
                return False
            continue
        with np.errstate(over="ignore", invalid="ignore"):
            total = np.nansum(above.to_numpy(float))
            if not np.isclose(last, total, rtol=1e-6, atol=0):
                return False
        # A sum that is no larger than its terms may be chance.
        sums += abs(last) > above.abs().max()
    return sums >= 2 and len(frame) > 4
