"""Excel workbooks, through openpyxl. pandas would pass error cells off as missing values."""

import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any
from zipfile import ZipFile

from teachset import limits
from teachset.errors import TeachingError
from teachset.tables.columns import cell_text
from teachset.tables.header import Record, filled
from teachset.tables.layout import HEAD, find_grid, reach
from teachset.tables.table import Grid, TableOptions, lookup
from teachset.wording import Words, listing


def read_workbook(data: bytes, options: TableOptions) -> Grid:
    padded: dict[tuple[int, int], str] = {}
    try:
        import openpyxl

        limits.check_bytes(sum(part.file_size for part in ZipFile(io.BytesIO(data)).filelist))
        # It warns of styles and extensions, none of which hold values.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheet = _choose({sheet.title: sheet for sheet in book.worksheets}, options.sheet)
            records = _records(sheet, padded)
            rows = {line: cells for line, cells in records if line > options.skip_rows}
        # A read-only sheet does not list its merged ranges.
        ranges = re.findall(rb"mergeCell\s+ref=.(\w+:\w+)", sheet._get_source().read())
        merged = [openpyxl.utils.range_boundaries(span.decode()) for span in ranges]
    except TeachingError:
        raise
    except ImportError as error:
        advice = "Install teachset with its 'excel' extra, or save the sheet as CSV."
        raise TeachingError("reading Excel needs openpyxl.", advice) from error
    except Exception as error:  # A damaged workbook fails in zipfile, zlib, XML or openpyxl.
        cause = f"it is not an Excel workbook that can be opened ({error})."
        raise TeachingError(cause, "Save it as .xlsx or CSV, without a password.") from error
    width = max(map(len, rows.values()), default=0)
    limits.check_shape(len(rows), width, "it")
    rows = {line: cells + [""] * (width - len(cells)) for line, cells in rows.items()}
    for left, top, _, bottom in merged:
        for line in filter(rows.get, range(top, bottom + 1) if top in rows else ()):
            rows[line][left - 1 : left] = rows[top][left - 1 : left]
    grid = find_grid(iter(rows.items()), len(rows), options, object)
    for left, top, right, bottom in merged:  # Only now, or a title would pass for a header.
        block = grid.cells[slice(*grid.lines.searchsorted([top, bottom + 1])), left - 1 : right]
        block[:] = block[:, :1]
    if merged:
        grid.notes.insert(0, "merged cells filled")
    choice = " ({sheet} can choose another)" if len(book.worksheets) > 1 else ""
    grid.notes.insert(0, Words("Excel sheet {name!r}" + choice, name=sheet.title))
    return replace(grid, written=partial(_written, grid, padded))


def _written(
    grid: Grid, padded: dict[tuple[int, int], str]
) -> Iterator[tuple[int, list[str | None]]]:
    rows = dict(zip(grid.lines.tolist(), grid.cells, strict=True))
    for line in range(grid.top + 1, grid.lines[-1] + 1):
        cells = rows.get(line, [""] * grid.cells.shape[1])
        yield line, [padded.get((line, at), str(cell) or None) for at, cell in enumerate(cells)]


def _choose(sheets: dict[str, Any], wanted: str | None) -> Any:
    if wanted is None:  # The first visible one that is not mere notes beside the largest.
        shown = [s for s in sheets.values() if s.sheet_state == "visible"] or sheets.values()
        sizes = {s: sum(filled(row) for _, row in islice(_records(s, {}), HEAD)) for s in shown}
        return next(s for s in sizes if 2 * sizes[s] >= max(sizes.values()))
    if title := lookup(list(sheets), wanted):
        return sheets[title]
    raise TeachingError(f"it has no sheet {wanted!r}. Its sheets are {listing(list(sheets))}.")


def _records(sheet: Any, padded: dict[tuple[int, int], str]) -> Iterator[Record]:
    """Yield the rows.

    Text that loses spaces goes into ``padded`` as it was, by line and position.
    """
    sheet.reset_dimensions()  # Some programs store a wrong size, at which openpyxl would stop.
    for line, values in enumerate(sheet.values, start=1):
        for at, value in enumerate(values):
            if isinstance(value, str) and value != value.strip():
                padded[line, at] = value
        if any(cells := list(map(cell_text, values))):
            limits.check_shape(line, reach(cells), "it")
            yield line, cells[: reach(cells)]
