"""Find the table among a file's rows: past the title, under the header, above the footer."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from teachset.arrays import Ints
from teachset.errors import TeachingError
from teachset.limits import check_shape
from teachset.tables.header import filled, find_top, reach
from teachset.tables.numbers import is_missing, looks_numeric, split_unit
from teachset.tables.table import Record, TableOptions

HEAD = 200
"""Rows in which the separator and the header are sought. Types come from all rows."""

_TAIL = 20
_TOTAL = re.compile(
    r"(?i)((grand|sub) ?)?(totals?|sum|summe|gesamt|average|mean|median|std|sd|min|max)\s?:?"
)


@dataclass(frozen=True, eq=False)
class Grid:
    """The cells of the data rows, in blocks of rows, and each column's place and name."""

    blocks: list[NDArray[Any]]
    lines: Ints
    columns: dict[str, int]
    has_header: bool
    notes: list[str]

    def cells(self, name: str) -> list[str]:
        return _cells(self.blocks, self.columns[name])


def usual_width(rows: Sequence[list[str]]) -> int:
    """The commonest number of fields, in the lower rows above all, which a title cannot be."""
    return Counter(map(len, [*rows, *rows[len(rows) // 2 : -1]])).most_common(1)[0][0]


def find_grid(
    records: Iterator[Record], n_lines: int, options: TableOptions, dtype: DTypeLike
) -> Grid:
    """Lay out ``records``, of which there are at most ``n_lines``, in blocks of ``dtype``."""
    head = list(islice(records, HEAD))
    if not head:
        raise TeachingError("it has no rows." + " Check --skip-rows." * bool(options.skip_rows))
    width = usual_width([cells for _, cells in head])
    check_shape(n_lines - head[0][0], width, "it")
    used = max(reach(cells) for _, cells in head if len(cells) == width)
    top = find_top(head, used, options)
    if top.header and reach(top.header[1]) > width and top.start < len(head):
        width = used = reach(top.header[1])
    notes = list(top.notes)

    blocks, numbers = [], []
    rest = chain(head[top.start :], records)
    step = max(2 * _TAIL, 50_000 // width)
    pending = list(islice(rest, step))
    while pending:
        # The last few rows wait for the next round, since they may be a footer.
        more = list(islice(rest, step))
        ready = pending[:-_TAIL] if more else _without_footer(pending, head[top.start :], notes)
        rows = [row if len(row) == width else _fit(line, row, width, used) for line, row in ready]
        blocks.append(np.array(rows, dtype=dtype).reshape(-1, width))
        numbers.append(np.array([line for line, _ in ready], dtype=np.int64))
        pending = pending[-_TAIL:] + more if more else []
    if not sum(map(len, blocks)):
        raise TeachingError("it has no data rows.")
    lines = _without_totals(blocks, np.concatenate(numbers), notes)
    if top.header is None:
        if options.header is None:
            _doubt_first_row(blocks, lines, top.text_columns)
        return Grid(blocks, lines, _number_columns(blocks, width), False, notes)
    return Grid(blocks, lines, _name_columns(top.header, blocks, lines, notes), True, notes)


def _cells(blocks: list[NDArray[Any]], position: int) -> list[str]:
    return list(chain.from_iterable(block[:, position].tolist() for block in blocks))


def _fit(line: int, row: list[str], width: int, used: int) -> list[str]:
    """Only trailing separators may make a row longer or shorter than the others."""
    if reach(row) != used:
        raise TeachingError(
            f"line {line} has {len(row)} field{'s' * (len(row) > 1)} where {width} are expected. "
            "Correct the line or delete it, and quote any value that holds the separator. If the "
            "table was misread, see --delimiter and --skip-rows."
        )
    return row[:used] + [""] * (width - used)


def _without_footer(rows: list[Record], head: list[Record], notes: list[str]) -> list[Record]:
    """Drop closing remarks, which stand alone on their lines."""
    wide = [cells for _, cells in head if filled(cells) > 1]
    end = len(rows)
    while wide and end > max(0, len(rows) - _TAIL) and _is_remark(rows[end - 1][1], wide):
        end -= 1
    notes += [f"skipped line {line}, a footer: {cells[0][:40]!r}" for line, cells in rows[end:]]
    return rows[:end]


def _is_remark(cells: list[str], wide: list[list[str]]) -> bool:
    """Whether a line is words that a row which was cut off could not have left."""
    first = cells[0]
    if any(other[0].startswith(first) for other in wide if other is not cells):
        return False
    if first.startswith(("# ", "```")):
        return True
    if filled(cells) > 1 or not re.search(r"[^\W\d]{2}", first) or is_missing(first):
        return False
    if looks_numeric(wide[0][0]):
        return not split_unit(wide[0][0])[1]
    # Below a column of text, it takes punctuation, or the whole of a row's separators.
    return bool(re.search(r": |^\(", first)) or len(cells) >= max(3, len(wide[0]))


def _without_totals(blocks: list[NDArray[Any]], lines: Ints, notes: list[str]) -> Ints:
    """Drop last rows that call themselves a summary, by a word found nowhere else in its column."""
    while len(lines) > 2:
        if not len(blocks[-1]):
            blocks.pop()
            continue
        row = blocks[-1][-1].tolist()
        words = [i for i, cell in enumerate(row) if not (is_missing(cell) or looks_numeric(cell))]
        alone_or_first = len(words) == 1 or 0 in words
        if not alone_or_first or not _TOTAL.fullmatch(word := row[words[0]]):
            break
        if _cells(blocks, words[0]).count(word) > 1:
            break
        notes.append(f"skipped line {lines[-1]}, a summary row: {word!r}")
        blocks[-1], lines = blocks[-1][:-1], lines[:-1]
    return lines


def _doubt_first_row(blocks: list[NDArray[Any]], lines: Ints, text_columns: list[int]) -> None:
    """A header of numbers, such as wavelengths, still gives itself away above the classes."""
    for position in text_columns:
        cells = _cells(blocks, position)
        counts = Counter(cells)
        if cells[0] and counts.pop(cells[0]) == 1 and min(counts.values(), default=0) > 2:
            raise TeachingError(
                f"line {lines[0]} could be a header or data: it holds numbers, but {cells[0]!r} "
                f"is nowhere else in column {position + 1}. Pass --header or --no-header."
            )


def _number_columns(blocks: list[NDArray[Any]], width: int) -> dict[str, int]:
    first = next(i for i in range(width) if any(_cells(blocks, i)))
    last = next(i for i in reversed(range(width)) if any(_cells(blocks, i)))
    return {f"x{i - first + 1}": i for i in range(first, last + 1)}


def _name_columns(
    header: Record, blocks: list[NDArray[Any]], lines: Ints, notes: list[str]
) -> dict[str, int]:
    line, names = header
    columns: dict[str, int] = {}
    for position in range(blocks[0].shape[1]):
        name = unicodedata.normalize("NFC", str(names[position])) if position < len(names) else ""
        if name in columns:
            raise TeachingError(
                f"line {line} names two columns {name!r}. Rename one of them, or pass --no-header "
                "if the line is data."
            )
        if name:
            columns[name] = position
        elif any(cells := _cells(blocks, position)):
            if not columns and len(set(cells)) == len(cells):
                # As pandas and R write their row names.
                notes.append(f"left out column {position + 1}, which has no name: row labels")
                continue
            row = next(i for i, cell in enumerate(cells) if cell)
            raise TeachingError(
                f"line {lines[row]} has {cells[row]!r} in column {position + 1}, which the header "
                f"on line {line} does not name. Name the column or correct the line. If line "
                f"{line} is a title, pass --skip-rows {line}."
            )
    return columns
