"""Excel workbooks, through openpyxl."""

import datetime
import io
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

from teachset import limits
from teachset.errors import TeachingError
from teachset.tables.header import filled, reach
from teachset.tables.layout import HEAD
from teachset.tables.names import listing, lookup
from teachset.tables.numbers import Stored
from teachset.tables.table import Record, TableOptions


def read_sheet(data: bytes, options: TableOptions) -> tuple[list[Record], str]:
    """One sheet's rows, all of one length, and in words which sheet it is."""
    try:
        import openpyxl
    except ImportError as error:
        raise TeachingError(
            "reading Excel needs openpyxl. Install teachset with its 'excel' extra, or save the "
            "sheet as CSV."
        ) from error
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_bytes(sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings():
            # It warns of styles and extensions, none of which hold values.
            warnings.simplefilter("ignore", UserWarning)
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheet = _choose(book.worksheets, options)
            records = list(_records(sheet, options.skip_rows))
    except TeachingError:
        raise
    except Exception as error:  # A damaged workbook fails in zipfile, zlib, XML or openpyxl.
        raise TeachingError(
            f"it is not an Excel workbook that can be opened ({error}). Save it as .xlsx or CSV, "
            "without a password."
        ) from error
    width = max((len(cells) for _, cells in records), default=0)
    limits.check_shape(len(records), width, "it")
    others = [other.title for other in book.worksheets if other is not sheet]
    note = f"Excel sheet {sheet.title!r}"
    if others and options.sheet is None:
        note += f" (--sheet can choose {listing(others)})"
    return [(line, cells + [""] * (width - len(cells))) for line, cells in records], note


def _choose(sheets: list[Any], options: TableOptions) -> Any:
    titles = [sheet.title for sheet in sheets]
    if options.sheet is None:
        visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
        sizes = [sum(filled(row) for _, row in islice(_records(s, 0), HEAD)) for s in visible]
        # The first that is not mere notes beside the largest.
        return next(s for s, size in zip(visible, sizes, strict=True) if 2 * size >= max(sizes))
    (title,) = lookup(titles, [options.sheet])
    if title is None:
        raise TeachingError(f"it has no sheet {options.sheet!r}. Its sheets are {listing(titles)}.")
    return sheets[titles.index(title)]


def _records(sheet: Any, skip: int) -> Iterator[Record]:
    # Some programs store a wrong size, at which openpyxl would stop reading.
    sheet.reset_dimensions()
    for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        cells = [_text(value) for value in values]
        if line > skip and any(cells):
            cells = cells[: reach(cells)]
            limits.check_shape(line, len(cells), "it")
            yield line, cells


def _text(value: object) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Stored(repr(value).removesuffix(".0"))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value).strip()


def check_bytes(size: int) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise TeachingError(
            f"it holds {size:,} bytes, above the limit of {limits.MAX_FILE_BYTES:,}. "
            "Use a random sample of its rows."
        )
