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
from teachset.tables.table import Grid, TableOptions
from teachset.wording import Words

HEAD = 200  # Rows in which the header is sought.
Record = tuple[int, list[str]]  # A row that is not empty: its line, from 1, and its cells.
Top = tuple[Record | None, int, Ints, list[str]]  # Header, first data row, text columns, notes.
Cells = NDArray[Any]
_WAYS: dict[str, list[Callable[[Floats], Any]]] = {
    "totals?|sum|summe|gesamt": [np.sum, np.mean],  # A row of totals averages its rates.
    "std|sd": [np.std, lambda terms: np.std(terms, ddof=1)],
    **{"mean|average": [np.mean], "median": [np.median], "min": [np.min], "max": [np.max]},
}
_EITHER = Words("Pass {header} or {no_header} or, if the line is a title, {skip_rows}.")


def filled(cells: Sequence[str]) -> int:
    return len(cells) - cells.count("")


def reach(cells: Sequence[str]) -> int:
    """The number of cells, less the empty ones at the end."""
    return next((i + 1 for i in reversed(range(len(cells))) if cells[i]), 0)


def usual_width(rows: list[Record]) -> int:
    """The commonest number of fields, in the lower rows above all, which a title cannot be."""
    return Counter(len(cells) for _, cells in rows + rows[len(rows) // 2 : -1]).most_common(1)[0][0]


def find_grid(rows: Iterator[Record], last: int, options: TableOptions, dtype: DTypeLike) -> Grid:
    """Lay out ``rows``, which end at the line ``last``, as cells of ``dtype``."""
    if not (head := list(islice(rows, HEAD))):
        raise TeachingError(f"it has no rows{' below those skipped' * bool(options.skip_rows)}.")
    width = usual_width(head)
    check_shape(last - head[0][0], width, "it")
    used = max(reach(cells) for _, cells in head if len(cells) == width)
    if options.documents and used == 1:  # Any words may be a document, "Total" among them.
        options = replace(options, keep_rows=True)
    header, start, text, notes = _find_top(head, used, options)
    if header and reach(header[1]) > width:
        width = used = reach(header[1])
    rest, blocks, numbers, misfits = chain(head[start:], rows), [], [], []
    tail: deque[Record] = deque(maxlen=0 if options.keep_rows else 20)
    while block := list(islice(rest, 1 + 50_000 // width)):
        blocks.append(np.array([(row + [""] * width)[:width] for _, row in block], dtype=dtype))
        numbers += [line for line, _ in block]
        # Only trailing separators may make a row longer or shorter than the others.
        misfits += [(at, len(row)) for at, row in block if len(row) != width and reach(row) != used]
        tail += block
    wide = [cells for _, cells in head[start:] if filled(cells) > 1]
    while wide and tail and _is_remark(tail[-1][1], wide):
        notes.append(f"skipped line {numbers.pop()}, a footer: {tail.pop()[1][0][:40]!r}")
    if not numbers:
        raise TeachingError("it has no data rows.")
    if misfits and misfits[0][0] <= numbers[-1]:
        line, n = misfits[0]
        raise TeachingError(
            f"line {line} has {n} field{'s' * (n > 1)} where {width} are expected.",
            "Correct the line or delete it, and quote any value that holds the separator.",
            Words("If the table was misread, see {delimiter} and {skip_rows}."),
        )
    cells = np.concatenate(blocks)[: len(numbers)]
    end = len(cells) - (0 if options.keep_rows else _count_summaries(cells, numbers, notes))
    cells, lines = cells[:end], np.array(numbers[:end])
    if header:
        return Grid(cells, lines, _name_columns(header, cells, lines, notes), notes, top=header[0])
    # A header of numbers, such as wavelengths, still gives itself away above the classes.
    for column in cells.T[text] if options.header is None else ():
        own, *others = Counter(column.tolist()).values()
        if column[0] and own == 1 and min(others, default=0) > 2:
            why = f"it holds numbers, but {column[0]!r} is nowhere else in its column"
            raise TeachingError(f"line {lines[0]} could be a header or data: {why}.", _EITHER)
    span = np.flatnonzero((cells != "").any(axis=0)).tolist()
    columns = {f"x{i - span[0] + 1}": i for i in range(span[0], span[-1] + 1)}
    return Grid(cells, lines, columns, notes, has_header=False)


def _find_top(head: list[Record], width: int, options: TableOptions) -> Top:
    """Know the header by its words above columns of numbers."""
    rows = np.array([(cells + [""] * width)[:width] for _, cells in head], dtype=object)
    number = np.vectorize(looks_numeric, [bool])(rows)
    word = ~number & np.vectorize(lambda cell: cell.lower() not in MISSING, [bool])(rows)
    below = slice(len(rows) // 2, len(rows) // 2 + 25)
    numeric = number[below].sum(axis=0) >= np.maximum(word[below].sum(axis=0), 1)
    numbers, words = number[:, numeric].sum(axis=1), word[:, numeric].sum(axis=1)
    gap = np.diff([line for line, _ in head], append=0) > 1  # As follows a title more often.

    def recurs(at: int) -> bool:
        return ((rows[at + 1 :] == rows[at]) & (rows[at] != "") & ~numeric).any()

    full = [at for at, (_, row) in enumerate(head) if len(row) >= width < 2 * filled(row)]
    named = [at for at, (_, row) in enumerate(head) if filled(row) >= min(2, width)]
    named = [at for at in named if at in full or not rows[at, 0].startswith("#")]
    full = full or [0]
    data = next((at for at in full if not numeric.any() or 0 < numbers[at] >= words[at]), len(head))
    header: int | None = None
    if options.header and options.skip_rows:
        header = 0
    elif options.header is False:
        data = full[0]
    elif named := [at for at in named if at < data and words[at] > numbers[at]]:
        header = max(named, key=lambda at: (len(set(rows[at]) - {""}), not gap[at]))
    elif data == len(head) or options.header:
        header = min(data, full[-1])
    elif not numeric.any():
        header = None if recurs(data) else data
    else:  # The first row has numbers. Are they pandas' default names of 0, 1, 2?
        names = list(rows[data, numeric & number[data]])
        counts = len(names) > 1 and names == list(map(str, range(len(names))))
        fractions = re.search("[.,]", "".join(rows[data + 1 :, numeric].flat))
        if counts and (words[data] or (fractions and len(names) > 2)):
            header = data
        elif words[data] or (counts and (fractions or len(names) > 3)):
            why = f"could be a header or data: {', '.join(rows[data])[:60]!r}"
            raise TeachingError(f"line {head[data][0]} {why}.", _EITHER)
    starts = (at for at in range(len(head)) if at == data or numbers[at] or recurs(at))
    top, text = next(starts) if header is None else header, np.flatnonzero(~numeric)
    titles = [(line, next(filter(None, cells))[:40]) for line, cells in head[:top]]
    notes = [f"skipped line {line}, above the table: {title!r}" for line, title in titles]
    if header is None:
        return None, top, text, [*notes, "no header"]
    (line, names), start = head[header], header + 1
    notes.append(f"header on line {line}")
    if (
        start < len(head) - 1
        and words[start] > numbers[start] == 0
        and not (options.keep_rows or recurs(start))
        and not any(re.search(r"\d[.,]?\d|^#.", cell) for cell in rows[start, numeric])
        # Above a single column of numbers, a word may as well be a bad value.
        and (words[start] > 1 or not any(rows[start, text]))
    ):
        notes.append(f"skipped line {head[start][0]}, a row of units")
        start += 1
    # numpy.savetxt writes its header as a comment.
    return (line, [names[0].removeprefix("# "), *names[1:]]), start, text, notes


def _is_remark(cells: list[str], wide: list[list[str]]) -> bool:
    """Whether a last line is words that a row which was cut off could not have left."""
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
    """How many last rows are totals, means or the like: by their numbers, not just their words."""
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
    """Whether each number is its column's summary. With no word, it must be an unmistakable sum."""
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
