"""Find a table's header, by its words above columns of numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from teachset._util.arrays import Ints
from teachset.errors import TeachingError
from teachset.tables.columns import MISSING, fits, looks_numeric
from teachset.tables.table import TableOptions
from teachset.wording import Words

Record = tuple[int, list[str]]  # A row that is not empty: its line, from 1, and its cells.
# SurveyMonkey and Qualtrics write these below the questions.
_IMPORT_ID = '{"ImportId":'
_SURVEY = re.compile(rf"(Open-Ended )?Response$|{re.escape(_IMPORT_ID)}")
_ROWS_FOR_CATEGORIES = 20
"""With fewer, a first case may well have categories that no other has."""
HEADER_OR_NOT = Words("Pass {header} or {no_header} or, if the line is a title, {skip_rows}.")
_SURVEY_OR_NOT = Words("Delete the line or, if it is data, pass {keep_rows}.")


@dataclass(frozen=True)
class Top:
    header: Record | None
    start: int
    """The position of the first row of data."""
    text: Ints
    """The columns that do not hold numbers."""
    notes: list[str]


def filled(cells: Sequence[str]) -> int:
    return len(cells) - cells.count("")


def padded(rows: list[Record], width: int, dtype: DTypeLike) -> NDArray[Any]:
    return np.array([(cells + [""] * width)[:width] for _, cells in rows], dtype=dtype)


def find_top(rows: list[Record], width: int, options: TableOptions) -> Top:
    """Tell the titles, the header and any row of units from the data, among a file's first rows."""
    head = _Head(rows, width)
    data, header = head.first_data_row(options), head.header(options)
    starts = (at for at in range(len(rows)) if at == data or head.numbers[at] or head.recurs(at))
    top = next(starts) if header is None else header
    titles = [(line, next(filter(None, cells))[:40]) for line, cells in rows[:top]]
    notes = [f"skipped line {line}, above the table: {title!r}" for line, title in titles]
    if header is None:
        return Top(None, top, head.text, [*notes, "no header"])
    (line, names), start = rows[header], header + 1
    notes.append(f"header on line {line}")
    while not options.keep_rows and start <= header + 2 and head.goes_on_with_header(start):
        notes.append(f"skipped line {rows[start][0]}, a further row of the header")
        names, start = _completed(names, rows[start][1]), start + 1
    if not options.keep_rows and head.holds_units(start):
        notes.append(f"skipped line {rows[start][0]}, a row of units")
        start += 1
    # numpy.savetxt writes its header as a comment.
    return Top((line, [names[0].removeprefix("# "), *names[1:]]), start, head.text, notes)


def _completed(names: list[str], below: list[str]) -> list[str]:
    """Name the columns of a question's further options, which only the row below does."""
    found, question = [], ""
    for name, option in zip_longest(names, below, fillvalue=""):
        question = name or question
        found.append(name or (option and question and f"{question}: {option}"))
    return found


class _Head:
    """A file's first rows, with how many numbers and words each has in the columns of numbers."""

    def __init__(self, rows: list[Record], width: int) -> None:
        self.rows, self.width, self.cells = rows, width, padded(rows, width, object)
        self.is_number = np.vectorize(looks_numeric, [bool])(self.cells)
        present = np.vectorize(lambda cell: cell.lower() not in MISSING, [bool])(self.cells)
        is_word, lower = present & ~self.is_number, slice(len(rows) // 2, len(rows) // 2 + 25)
        self.numeric = self.is_number[lower].sum(0) >= np.maximum(is_word[lower].sum(0), 1)
        self.text = np.flatnonzero(~self.numeric)
        self.numbers = self.is_number[:, self.numeric].sum(axis=1)
        self.words = is_word[:, self.numeric].sum(axis=1)
        self.full = [at for at, (_, row) in enumerate(rows) if len(row) >= width < 2 * filled(row)]

    def recurs(self, at: int) -> bool:
        """Tell whether a row's text comes again below it, as a category does but no name does."""
        row = self.cells[at]
        return ((self.cells[at + 1 :] == row) & (row != "") & ~self.numeric).any()

    def first_data_row(self, options: TableOptions) -> int:
        full = self.full or [0]
        if options.header is False or not self.numeric.any():
            return full[0]
        return next((at for at in full if 0 < self.numbers[at] >= self.words[at]), len(self.rows))

    def header(self, options: TableOptions) -> int | None:
        if options.header is False:
            return None
        if options.header and options.skip_rows:
            return 0
        data = self.first_data_row(options)
        if named := [at for at in range(data) if self._could_name_columns(at)]:
            # An empty line follows a title more often than a header.
            gap = np.diff([line for line, _ in self.rows], append=0) > 1
            return max(named, key=lambda at: (len(set(self.cells[at]) - {""}), not gap[at]))
        if data == len(self.rows) or options.header:
            return min(data, max(self.full, default=0))
        if not self.numeric.any():
            return None if self.recurs(data) else data
        return data if self._has_default_names(data) else None

    def _could_name_columns(self, at: int) -> bool:
        comment = at not in self.full and self.cells[at, 0].startswith("#")
        enough = filled(self.rows[at][1]) >= min(2, self.width)
        second = self._is_surely_a_surveys(at)
        return enough and not comment and not second and self.words[at] > self.numbers[at]

    def _survey_words(self, at: int) -> list[str]:
        """Return a row's words from a survey's header, if they are no values of their columns."""
        marked = [j for j, cell in enumerate(self.cells[at]) if _SURVEY.match(cell)]
        again = (self.cells[at + 1 :, marked] == self.cells[at, marked]).any()
        return [] if again else list(self.cells[at, marked])

    def _is_surely_a_surveys(self, at: int) -> bool:
        """One "Response" proves nothing, since it is a common name for a label."""
        if at == 0 or not (words := self._survey_words(at)):
            return False
        above = self.rows[at - 1][1]
        if filled(above) < 2 or len(above) < self.width:
            return False
        # An option may be named by a number, but a case seldom lacks more than its first cell.
        blanks = self.width - filled(list(self.cells[at]))
        like_a_case = blanks == 1 and filled(above) == self.width and any(map(fits, self.cells[at]))
        under_a_name = above[0] != "" and not self.cells[at, 0] and not like_a_case
        return words != ["Response"] or under_a_name

    def goes_on_with_header(self, at: int) -> bool:
        """Tell whether a row is no case: by a survey's words, or by lacking its columns' values."""
        if at >= len(self.rows) - 1:
            return False
        above_ids = _IMPORT_ID in "".join(self._survey_words(at + 1))
        if above_ids or self._is_surely_a_surveys(at):
            return True
        if self.is_number[at].any():
            first, *others = self.cells[at:, 0]
            if self._survey_words(at) and not first and 2 * filled(others) > len(others):
                raise self._doubt(at, "a survey's second header row or data", _SURVEY_OR_NOT)
            return False
        own = (j for j in self.text if self.cells[at, j].lower() not in MISSING)
        below = (Counter(filter(None, self.cells[at + 1 :, j])) for j in own)
        closed = sum(min(counts.values(), default=0) > 2 for counts in below)
        strange = closed > 1 and len(self.rows) - at > _ROWS_FOR_CATEGORIES and not self.recurs(at)
        return strange or bool(self._survey_words(at))

    def _has_default_names(self, at: int) -> bool:
        """Tell whether a row of numbers is pandas' names 0, 1, 2. Raises if that cannot be told."""
        names = list(self.cells[at, self.numeric & self.is_number[at]])
        counts = len(names) > 1 and names == list(map(str, range(len(names))))
        fractions = re.search("[.,]", "".join(self.cells[at + 1 :, self.numeric].flat))
        if counts and (self.words[at] or (fractions and len(names) > 2)):
            return True
        if self.words[at] or (counts and (fractions or len(names) > 3)):
            raise self._doubt(at, "a header or data", HEADER_OR_NOT)
        return False

    def _doubt(self, at: int, readings: str, remedy: Words) -> TeachingError:
        line, shown = self.rows[at][0], ", ".join(self.cells[at])[:60]
        return TeachingError(f"line {line} could be {readings}: {shown!r}.", remedy)

    def holds_units(self, at: int) -> bool:
        if at >= len(self.rows) - 1 or self.numbers[at] or not self.words[at] or self.recurs(at):
            return False
        if any(re.search(r"\d[.,]?\d|^#.", cell) for cell in self.cells[at, self.numeric]):
            return False
        # Above a single column of numbers, a word may as well be a bad value.
        return self.words[at] > 1 or not any(self.cells[at, self.text])
