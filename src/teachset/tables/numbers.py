"""Numbers as people write them, under either decimal mark."""

import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from teachset.arrays import Floats
from teachset.tables.table import Mark

MARKS: tuple[Mark, Mark] = (".", ",")

# A dash is not among them: accountants write it for zero.
_MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "?"})
_NOT_PLAIN = {mark: re.compile(rf"[^0-9eE+\-{mark}]") for mark in MARKS}
# Digits in threes; with commas, also in twos before the last three, as in India.
_GROUPED = {
    ".": r"[1-9]\d{0,2}([, '\u2019])(?:\d{3}\1|\d\d,)*\d{3}",
    ",": r"[1-9]\d{0,2}([. '\u2019])(?:\d{3}\1)*\d{3}",
}
_UNSIGNED = {
    mark: re.compile(rf"(?:\d+|{_GROUPED[mark]}|(?=[{mark}]\d))(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?")
    for mark in MARKS
}
_QUANTITY = re.compile(
    r"(?P<sign>[-+\u2212]?)(?P<before>[$€£¥₹])\s?(?P<amount>[-\u2212]?[\d.,][\d.,\s]*)"
    r"|(?P<measure>[-+\u2212]?[\d.,][\d.,\s]*?)(?P<after>\s?[%‰°$€£¥₹][CF]?|\s[^\W\d][\w/^°]{0,9})"
)


class Stored(str):
    """The text of a number that a workbook holds as a number, so that no locale applies."""

    __slots__ = ()


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def number(cell: str, mark: Mark) -> float:
    """The nearest double, or NaN for a missing value. Anything else raises ValueError."""
    if isinstance(cell, Stored):
        return float(cell)
    if is_missing(cell):
        return math.nan
    if not cell.isascii():
        # Compatibility forms cover wide digits and no-break spaces, but would turn 10² into 102.
        if any(unicodedata.category(letter) == "No" for letter in cell):
            raise ValueError(cell)
        cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").replace("\u2013", "-")
    sign = ""
    if cell[0] in "+-":
        sign, cell = cell[0], cell[1:]
    elif cell[0] == "(" and cell[-1] == ")":
        sign, cell = "-", cell[1:-1]
    elif cell[-1] == "-":
        sign, cell = "-", cell[:-1]
    match = _UNSIGNED[mark].fullmatch(cell)
    if match is None:
        raise ValueError(cell)
    if match[1]:
        cell = cell.replace(match[1], "")
    return float(sign + cell.replace(mark, "."))


def fits(cell: str, mark: Mark) -> bool:
    """Whether the cell is a number, and not a missing one, under this mark."""
    try:
        return not math.isnan(number(cell, mark))
    except ValueError:
        return False


def split_unit(cell: str) -> tuple[str, str]:
    """``39.1 mm`` as ``("39.1", "mm")``. The unit is empty if the cell has none."""
    match = _QUANTITY.fullmatch(cell)
    if match is None:
        return cell, ""
    if match["before"]:
        return match["sign"] + match["amount"], match["before"]
    return match["measure"], match["after"].strip()


def looks_numeric(cell: str) -> bool:
    """Whether the cell is a number under either mark, with or without a unit."""
    return any(fits(text, mark) for text in (cell, split_unit(cell)[0]) for mark in MARKS)


def readings(cells: Sequence[str], marks: Sequence[Mark]) -> dict[Mark, Floats]:
    """The column's values, of shape (n_rows,), under each mark that fits all of its cells."""
    letters = "".join(cells)
    found: dict[Mark, Floats] = {}
    for mark in marks:
        if found and "." not in letters and "," not in letters:
            found[mark] = found[marks[0]]
            continue
        try:
            found[mark] = _parse(cells, mark, plain=not _NOT_PLAIN[mark].search(letters))
        except ValueError:
            continue
    return found


def _parse(cells: Sequence[str], mark: Mark, plain: bool) -> Floats:
    if plain:
        # On this alphabet `float` agrees with `number` wherever it succeeds, and is much quicker.
        try:
            return np.array([float(cell.replace(",", ".") or "nan") for cell in cells])
        except ValueError:
            pass
    return np.array([number(cell, mark) for cell in cells])
