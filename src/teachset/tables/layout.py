"""Find the table among a file's rows: past the title, under the header, above the footer."""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import DTypeLike, NDArray

from teachset._util.arrays import Floats, Ints
from teachset.errors import TeachingError
from teachset.limits import check_shape
from teachset.tables.columns import MISSING, looks_numeric, readings, split_unit
from teachset.tables.header import HEADER_OR_NOT, Record, filled, find_top, padded
from teachset.tables.table import Grid, TableOptions
from teachset.wording import Words, counted

HEAD = 200  # Rows in which the header is sought.
Cells = NDArray[Any]
_WAYS: dict[str, list[Callable[[Floats], Any]]] = {
    "totals?|sum|summe|gesamt": [np.sum, np.mean],  # A row of totals averages its rates.
    "std|sd": [np.std, lambda terms: np.std(terms, ddof=1)],
    **{"mean|average": [np.mean], "median": [np.median], "min": [np.min], "max": [np.max]},
}


def reach(cells: Sequence[str]) -> int:
    """Return the number of cells, less the empty ones at the end."""
    return next((i + 1 for i in reversed(range(len(cells))) if cells[i]), 0)


def usual_width(rows: list[Record]) -> int:
    """Return the commonest number of fields, above all in the lower rows, which hold no title."""
    return Counter(len(cells) for _, cells in rows + rows[len(rows) // 2 : -1]).most_common(1)[0][0]


def find_grid(rows: Iterator[Record], last: int, options: TableOptions, dtype: DTypeLike) -> Grid:
    """Lay out ``rows``, which end at the line ``last``, as cells of ``dtype``."""
    if not (head := list(islice(rows, HEAD))):
        below = " below those skipped" if options.skip_rows else ""
        raise TeachingError(f"it has no rows{below}.")
    width = usual_width(head)
    check_shape(last - head[0][0], width, "it")
    used = max(reach(cells) for _, cells in head if len(cells) == width)
    if options.documents and used == 1:  # Any words may be a document, "Total" among them.
        options = replace(options, keep_rows=True)
    top = find_top(head, used, options)
    if top.header and reach(top.header[1]) > width:
        width = used = reach(top.header[1])
    cells, lines = _body(head[top.start :], rows, width, used, options, dtype, notes := top.notes)
    if top.header:
        columns = _name_columns(top.header, cells, lines, notes)
        return Grid(cells, lines, columns, notes, top=top.header[0])
    if options.header is None:
        _refuse_a_header_of_numbers(cells.T[top.text], lines[0])
    span = np.flatnonzero((cells != "").any(axis=0)).tolist()
    columns = {f"x{i - span[0] + 1}": i for i in range(span[0], span[-1] + 1)}
    return Grid(cells, lines, columns, notes, has_header=False)


def _body(
    first: list[Record],
    rest: Iterator[Record],
    width: int,
    used: int,
    options: TableOptions,
    dtype: DTypeLike,
    notes: list[str],
) -> tuple[Cells, Ints]:
    """Return the data's cells and lines, without footers and totals, which go into ``notes``."""
    rows, blocks, lines, misfits = chain(first, rest), [], [], []
    tail: deque[Record] = deque(maxlen=0 if options.keep_rows else 20)
    while block := list(islice(rows, 1 + 50_000 // width)):
        blocks.append(padded(block, width, dtype))
        lines += [line for line, _ in block]
        # Only trailing separators may make a row longer or shorter than the others.
        misfits += [(at, len(row)) for at, row in block if len(row) != width and reach(row) != used]
        tail += block
    wide = [cells for _, cells in first if filled(cells) > 1]
    while wide and tail and _is_remark(tail[-1][1], wide):
        notes.append(f"skipped line {lines.pop()}, a footer: {tail.pop()[1][0][:40]!r}")
    if not lines:
        raise TeachingError("it has no data rows.")
    if misfits and misfits[0][0] <= lines[-1]:
        line, n_fields = misfits[0]
        raise TeachingError(
            f"line {line} has {counted(n_fields, 'field')} where {width} are expected.",
            "Correct the line or delete it, and quote any value that holds the separator.",
            Words("If the table was misread, see {delimiter} and {skip_rows}."),
        )
    cells = np.concatenate(blocks)[: len(lines)]
    end = len(cells) - (0 if options.keep_rows else _count_summaries(cells, lines, notes))
    return cells[:end], np.array(lines[:end])


def _refuse_a_header_of_numbers(text_columns: Cells, line: int) -> None:
    """Refuse a header of numbers, such as wavelengths, which shows above a column of classes."""
    for column in text_columns:
        own, *others = Counter(column.tolist()).values()
        if column[0] and own == 1 and min(others, default=0) > 2:
            why = f"it holds numbers, but {column[0]!r} is nowhere else in its column"
            raise TeachingError(f"line {line} could be a header or data: {why}.", HEADER_OR_NOT)


def _is_remark(cells: list[str], wide: list[list[str]]) -> bool:
    """Tell whether a last line is words that a row which was cut off could not have left."""
    first = cells[0]
    if any(other[0].startswith(first) for other in wide if other is not cells):
        return False
    if filled(cells) > 1 or not re.search(r"[^\W\d]{2}", first) or first.lower() in MISSING:
        return first.startswith(("# ", "```"))
    if looks_numeric(wide[0][0]) and not split_unit(wide[0][0])[1]:
        return True
    # Below a column of text, it takes punctuation, or the whole of a row's separators.
    return bool(re.search(r": |^\(|^# |^```", first)) or len(cells) >= max(3, len(wide[0]))


def _name_columns(header: Record, cells: Cells, lines: Ints, notes: list[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for at, column in enumerate(cells.T):
        if (name := normalize("NFC", "".join(header[1][at : at + 1]))) in columns:
            advice = Words("Rename one of them, or pass {no_header} if the line is data.")
            raise TeachingError(f"line {header[0]} names two columns {name!r}.", advice)
        if name:
            columns[str(name)] = at
        elif not columns and any(column) and len(set(column)) == len(column):
            notes.append(f"left out column {at + 1}, which has no name: row labels")
        elif len(rows := np.flatnonzero(column != "")):
            cause = f"line {lines[rows[0]]} has {column[rows[0]]!r} in column {at + 1}"
            advice = Words("Name it, or pass {skip_rows:{n}} if line {n} is a title.", n=header[0])
            raise TeachingError(f"{cause}, which the header does not name.", advice)
    return columns


def _count_summaries(cells: Cells, lines: list[int], notes: list[str]) -> int:
    """Count the last rows that are totals, means or the like, by their numbers and their words."""
    ways: dict[int, list[Callable[[Floats], Any]]] = {}
    for at in range(len(cells) - 1, 1, -1):
        words = (c for c in cells[at] if c.lower() not in MISSING and not looks_numeric(c))
        word = re.sub(r"^(grand|sub) ?|\s?:$", "", next(words, "").lower())
        ways[at] = next((way for name, way in _WAYS.items() if re.fullmatch(name, word)), [])
        if not ways[at]:
            break
    for start in sorted(ways):
        if all(_sums_up(cells[at], cells[:start], ways[at]) for at in ways if at >= start):
            notes += [f"skipped line {line}, a summary of the rows above" for line in lines[start:]]
            return len(cells) - start
    notes += [f"kept line {lines[at]}, whose numbers are no summary" for at in ways if ways[at]]
    return 0


@np.errstate(all="ignore")
def _sums_up(row: Cells, above: Cells, ways: list[Callable[[Floats], Any]]) -> bool:
    """Tell whether each number is its column's summary. With no word, it must be a clear sum."""
    beyond = []
    for at in np.flatnonzero([cell.lower() not in MISSING for cell in row]):
        for mark, values in readings([*above[:, at].tolist(), row[at]])[0].items():
            terms, stated = values[:-1][~np.isnan(values[:-1])], float(values[-1])
            # As cut to its last decimal, or rounded to a whole number or to hundreds.
            digits = len(re.sub(r"\D", "", row[at].partition(mark)[2]))
            slack = 0.1**digits if digits else max(0.5, abs(stated) / 40 * (stated % 100 == 0))
            found = [way(terms) for way in ways or [np.sum] if len(terms) > 1]
            if np.isclose(found or 0, stated, 1e-3 if ways else 1e-6, slack * bool(ways)).any():
                beyond.append(all(abs(stated) > abs(terms)))
                break
        else:
            if looks_numeric(row[at]) or row[at] in above[:, at]:  # Or a class, or a category.
                return False
    return bool(beyond or filled(list(row)) == 1) if ways else sum(beyond) > 1 and len(above) > 3
