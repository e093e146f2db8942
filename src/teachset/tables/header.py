"""Tell the rows at the top of a file apart: title, header, units and data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from teachset.errors import TeachingError
from teachset.tables.numbers import is_missing, looks_numeric
from teachset.tables.table import Record, TableOptions

_NOT_A_UNIT = re.compile(r"\d[.,]?\d|^#.")


@dataclass(frozen=True)
class Top:
    header: Record | None
    start: int
    """The position of the first data row among the records."""
    text_columns: list[int]
    notes: list[str]


def filled(cells: Sequence[str]) -> int:
    return len(cells) - cells.count("")


def reach(cells: Sequence[str]) -> int:
    """The number of cells, less the empty ones at the end."""
    return next((i + 1 for i in reversed(range(len(cells))) if cells[i]), 0)


def find_top(head: list[Record], width: int, options: TableOptions) -> Top:
    """Find the header by its words above columns of numbers, and the data below it."""
    rows = [cells[:width] + [""] * (width - len(cells)) for _, cells in head]
    sample = rows[len(rows) // 2 :][:25]
    numeric = [i for i in range(width) if _mostly_numbers([row[i] for row in sample])]
    text = sorted(set(range(width)) - set(numeric))

    def numbers(at: int) -> int:
        return sum(looks_numeric(rows[at][i]) for i in numeric)

    def words(at: int) -> int:
        return sum(not is_missing(rows[at][i]) for i in numeric) - numbers(at)

    def recurs(at: int) -> bool:
        return any(rows[at][i] and rows[at][i] == row[i] for row in rows[at + 1 :] for i in text)

    def is_full(at: int) -> bool:
        cells = head[at][1]
        return len(cells) >= width and 2 * filled(cells) > width

    def may_be_header(at: int) -> bool:
        cells = head[at][1]
        if cells[0].startswith("#") and not is_full(at):
            return False
        return words(at) > numbers(at) and filled(cells) >= min(2, width)

    positions = range(len(head))
    full = [at for at in positions if is_full(at)] or [0]
    data = next((at for at in full if not numeric or 0 < numbers(at) >= words(at)), len(head))
    header: int | None = None
    if options.header and options.skip_rows:
        header = 0
    elif options.header is False:
        data = full[0]
    elif candidates := [at for at in range(data) if may_be_header(at)]:
        header = max(candidates, key=lambda at: (len(set(rows[at]) - {""}), not _gap(head, at)))
    elif data == len(head) or options.header:
        header = min(data, full[-1])
    elif not numeric:
        header = None if recurs(data) else data
    elif _names_are_numbers(head[data][0], rows[data:], numeric, words(data)):
        header = data

    if header is None:
        start = next(at for at in positions if at == data or numbers(at) or recurs(at))
        return Top(None, start, text, [*_titles(head[:start]), "no header"])
    line, names = head[header]
    notes = [*_titles(head[:header]), f"header on line {line}"]
    start = header + 1
    if (
        start < len(head) - 1
        and words(start) > numbers(start) == 0
        and not recurs(start)
        and not any(_NOT_A_UNIT.search(rows[start][i]) for i in numeric)
        # Above a single column of numbers, a word may as well be a bad value.
        and (words(start) > 1 or not any(rows[start][i] for i in text))
    ):
        notes.append(f"skipped line {head[start][0]}, a row of units")
        start += 1
    # numpy.savetxt writes its header as a comment.
    return Top((line, [names[0].removeprefix("# "), *names[1:]]), start, text, notes)


def _mostly_numbers(cells: list[str]) -> bool:
    values = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(looks_numeric, values)) >= len(values) > 0


def _gap(head: list[Record], at: int) -> bool:
    """Whether an empty line follows, as it does a title more often than a header."""
    return at + 1 < len(head) and head[at + 1][0] > head[at][0] + 1


def _titles(records: list[Record]) -> list[str]:
    return [
        f"skipped line {line}, above the table: {next(filter(None, cells))[:40]!r}"
        for line, cells in records
    ]


def _names_are_numbers(line: int, rows: list[list[str]], numeric: list[int], words: int) -> bool:
    """Whether a first row with numbers in it is a header, as in pandas' default of 0, 1, 2."""
    names = [rows[0][i] for i in numeric if looks_numeric(rows[0][i])]
    counts = len(names) > 1 and names == [str(i) for i in range(len(names))]
    above_fractions = any("." in row[i] or "," in row[i] for row in rows[1:] for i in numeric)
    if counts and (words or (above_fractions and len(names) > 2)):
        return True
    if words or (counts and (above_fractions or len(names) > 3)):
        raise TeachingError(
            f"line {line} could be a header or data: {', '.join(rows[0])[:60]!r}. "
            f"Pass --header or --no-header or, if it is a title, --skip-rows {line}."
        )
    return False
