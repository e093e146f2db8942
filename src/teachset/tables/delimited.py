"""CSV and its kin: find the separator, and split the rows."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from teachset.errors import TeachingError
from teachset.tables.layout import usual_width
from teachset.tables.numbers import looks_numeric
from teachset.tables.table import Record
from teachset.tables.text import lines_of

# In order of preference: a comma may be a decimal mark, and the others may not.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}


def split(data: bytes, delimiter: str, skip: int) -> Iterator[Record]:
    """The rows that are not empty, past the first ``skip`` lines."""
    reader = csv.reader(
        islice(lines_of(data), skip, None), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line = skip + 1
    try:
        for row in reader:
            cells = list(map(str.strip, row))
            if any(cells):
                yield line, cells
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise TeachingError(
            f"line {line} cannot be split into fields ({error}). Look for a quotation mark that "
            "is not closed, or not doubled inside a quoted value. --skip-rows can pass a title."
        ) from error


def declared_delimiter(data: bytes) -> str | None:
    """The separator that a first line such as ``sep=;`` names for Excel."""
    match = re.match(rb'"?sep=([\t -~])"?[\r\n]', data)
    return match[1].decode() if match else None


def find_delimiter(data: bytes, skip: int) -> str:
    """The separator that gives the most rows of one length, and the most numbers in them."""
    scores = {mark: _score(data, mark, skip) for mark in SEPARATORS if mark != " "}
    best = max(scores, key=lambda mark: scores[mark])
    if scores[best]:
        return best
    return " " if _score(data, " ", skip) else ","


def _score(data: bytes, delimiter: str, skip: int) -> int:
    rows: list[list[str]] = []
    # Quoting that fails here is reported when the chosen separator meets it.
    with suppress(TeachingError):
        for _, cells in islice(split(data, delimiter, skip), 60):
            rows.append(cells)
    if not rows or (width := usual_width(rows)) < 2:
        return 0
    rows = [row for row in rows if len(row) == width]
    numbers = sum(looks_numeric(cell) for row in rows for cell in row[:50])
    # Spaces between words alone are just text.
    return len(rows) + numbers if numbers or delimiter != " " else 0
