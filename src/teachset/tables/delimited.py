"""CSV and its kin. pandas pads a short row in silence and loses the lines, so `csv` splits."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from itertools import islice, permutations, tee

from numpy.dtypes import StringDType

from teachset.errors import TeachingError
from teachset.limits import MAX_FILE_BYTES
from teachset.tables.columns import fits, looks_numeric
from teachset.tables.header import Record
from teachset.tables.layout import find_grid, usual_width
from teachset.tables.table import Grid, TableOptions
from teachset.wording import Words

# In order of preference: a comma may be a decimal mark, and the others may not.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_TORN = re.compile(r'^[^"]*,"[^"]*$|\d\.\d+,\S|\S,-?\d+\.\d')


def read_delimited(data: bytes, options: TableOptions) -> Grid:
    declared = re.match(rb'"?sep=([\t -~])"?[\r\n]', data)
    skip = max(options.skip_rows, bool(declared))
    mark = options.delimiter or (declared[1].decode() if declared else "")
    n_lines = max(data.count(b"\n"), data.count(b"\r"))
    # Elsewhere a very long cell shows a quotation mark left open.
    with _long_cells() if options.documents else nullcontext():
        mark = mark or _separator(data, skip, options.documents)
        grid = find_grid(_split(data, mark, skip), n_lines, options, StringDType())
    grid.notes.insert(0, f"separated by {_SEPARATORS.get(mark, repr(mark))}")
    # Those who write 1.234 for a thousand and more do not separate fields by commas or spaces.
    written = partial(_written, data, mark, skip)
    return replace(grid, points=mark in ", ", written=written, spans=True)


@contextmanager
def _long_cells() -> Iterator[None]:
    limit = csv.field_size_limit(MAX_FILE_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(limit)


def _lines(data: bytes, mark: str, skip: int) -> Iterator[str]:
    stream = io.BytesIO(data.replace(b"\t", b" ") if mark == " " else data)
    return islice(io.TextIOWrapper(stream, "utf-8", newline=""), skip, None)


def _written(data: bytes, mark: str, skip: int) -> Iterator[tuple[int, list[str | None]]]:
    """Read the rows again with what `csv` loses: spaces before a cell, and "" beside nothing."""
    lines, copy = tee(_lines(data, mark, skip))
    reader, done = csv.reader(lines, delimiter=mark, skipinitialspace=True), 0
    with _long_cells():
        for row in reader:
            source = "".join(islice(copy, reader.line_num - done))
            cells: list[str | None] = []
            start = 0
            for cell in row:
                first = start
                while source.startswith(" ", first):
                    first += 1
                if source.startswith('"', first):
                    cells.append(cell)
                    start = first + len(cell) + cell.count('"') + 3
                else:
                    cells.append((cell if mark == " " else source[start:first] + cell) or None)
                    start = first + len(cell) + 1
            if cells:
                yield skip + done + 1, cells
            done = reader.line_num


def _split(data: bytes, mark: str, skip: int) -> Iterator[Record]:
    text, line = _lines(data, mark, skip), skip + 1
    reader = csv.reader(text, delimiter=mark, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            if any(cells := list(map(str.strip, row))):
                yield line, cells
            line = skip + reader.line_num + 1
    except csv.Error as error:
        advice = Words("Close or double its quotation marks, or pass a title with {skip_rows}.")
        raise TeachingError(f"line {line} cannot be split ({error}).", advice) from error


def _separator(data: bytes, skip: int, documents: bool) -> str:
    """Choose the mark that gives the most rows of one length, and the most numbers in them."""
    even = {mark: rows for mark in _SEPARATORS if (rows := _even_rows(data, mark, skip, documents))}
    numbers = {m: sum(sum(map(looks_numeric, row)) for row in even[m].values()) for m in even}
    spaced = even.pop(" ", {})
    for mark, other in permutations(list(even), 2):
        rivals = mark in even and other in even and numbers[other] >= min(numbers[mark], 3)
        if rivals and mark != "\t" and _is_inside_cells(even[mark], even[other]):
            del even[mark]
    best = max(even, key=lambda mark: len(even[mark]) + numbers[mark], default="")
    if best == "\t" and len(spaced) >= len(even[best]):  # Spaces and tabs may both separate.
        cells = (cell for row in even[best].values() for cell in row if not fits(cell))
        return " " if any(" " in cell and all(map(fits, cell.split())) for cell in cells) else best
    return best or (" " if numbers.get(" ") else ",")  # Spaces between words alone are just text.


def _even_rows(data: bytes, mark: str, skip: int, documents: bool) -> dict[int, list[str]]:
    """Return, by line, the first rows that ``mark`` cuts into its usual number of cells."""
    head: list[Record] = []
    with suppress(TeachingError):  # It is raised again if this separator is chosen.
        head.extend(islice(_split(data, mark, skip), 60))
    width = usual_width(head) if head else 0
    if width <= 1 or (documents and _is_punctuation(mark, head, width, data)):
        return {}
    return {line: cells[:50] for line, cells in head if len(cells) == width}


def _is_inside_cells(own: dict[int, list[str]], rival: dict[int, list[str]]) -> bool:
    """Tell whether a mark misses the header or many rival rows, or tears quotes or numbers."""
    if not own.keys() <= rival.keys():
        return False
    torn = any(_TORN.search(cell) and not fits(cell) for row in own.values() for cell in row)
    return torn or min(own) - 1 in rival or len(own) < 0.8 * len(rival)


def _is_punctuation(mark: str, head: list[Record], width: int, data: bytes) -> bool:
    """Tell whether a mark that cuts most rows into ``width`` cells is only part of their prose."""
    even = [len(cells) == width for _, cells in head]
    if mark == " ":
        return not (all(even) and any(" " in cell for _, cells in head for cell in cells))
    if even[0]:
        return False
    # The first row may be a title. But prose has its marks unevenly, or a space after each.
    spaced = 2 * data.count(f"{mark} ".encode()) > data.count(mark.encode())
    return spaced or sum(even) < 0.8 * len(even)
