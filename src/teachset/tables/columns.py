"""Give each column its type, from all of its cells. Numbers are read as people write them."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any
from unicodedata import category, normalize

import numpy as np
import pandas as pd

from teachset._util.arrays import Floats
from teachset.errors import TeachingError
from teachset.tables.table import Grid, Table, TableOptions, find_column, fold
from teachset.wording import Words, listing

# A dash is not among them: accountants write it for zero, as which it is read beside a currency.
MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "?"}
_TRUTH, _CODE = {"true", "false", ""}, re.compile(r"\n(?:0\d+|\d{16,})\n")
Readings = dict[str, Floats]  # A column's values under each decimal mark that fits all its cells.
Doubt = tuple[str, ...] | None
# Digits in threes; with commas, also in twos before the last three, as in India.
_GROUPS = {".": r"([, '\u2019])(?:\d{3}\1|\d\d,)*", ",": r"([. '\u2019])(?:\d{3}\1)*"}
_NUMBER = {
    m: re.compile(rf"[-+]?(?:\d+|[1-9]\d?\d?{g}\d{{3}}|(?=[{m}]\d))(?:[{m}]\d*)?(?:[eE][-+]?\d+)?")
    for m, g in _GROUPS.items()
}
_SYMBOL, _DASHES = r"[$¢-¥\u0e3f\u20a0-\u20bf]", ("-", "\u2212", "\u2013", "\u2014")
_CURRENCY = re.compile(rf"[A-Z]{{0,3}}{_SYMBOL}")
_AMOUNT = r"[\d.,][\d.,'\s]*?[-\u2013]?|\(\s*[\d.,][\d.,'\s]*\)"
# After a whole amount, as in ¥100-, a dash may close the price and be no sign.
_CLOSED = re.compile(r"(\d+|[1-9]\d{0,2}(([,.'])(\d{2,3}\3)*|\s(\d{2,3}\s)*)\d{3})[-\u2013]")
_QUANTITY = re.compile(
    rf"([-+\u2212]?)\s*({_CURRENCY.pattern})\s*([-\u2212]?(?:{_AMOUNT}))"
    rf"|([-+\u2212]?(?:{_AMOUNT}))(\s?(?:[%‰°]|{_SYMBOL})[CF]?|\s[^\W\d][\w/^°]{{0,9}})"
)


class Stored(str):
    """The text of a number that a file holds as a number, so that no locale applies."""


class Nested(str):
    """The text of a list, where a cell should be."""


def cell_text(value: object) -> str:
    """Spell a value of a file that has types: a workbook, JSON or Parquet."""
    if isinstance(value, Stored):
        return value
    if type(value) in (int, float, Decimal) and abs(value) != np.inf:  # type: ignore[arg-type]
        return Stored(str(value).removesuffix(".0"))
    if isinstance(value, list | np.ndarray):
        return Nested(list(value))
    text = "" if value is None else str(value).strip()
    return text if isinstance(value, str) else text.removesuffix(" 00:00:00")


def number(cell: str, mark: str) -> float:
    """Parse a cell as a double, or as NaN if it is missing. Anything else raises ValueError."""
    if isinstance(cell, Stored) or cell.lower() in MISSING:
        return float(cell) if isinstance(cell, Stored) else np.nan
    # Compatibility forms cover wide digits and no-break spaces, but would turn 10² into 102.
    if not cell.isascii() and "No" not in map(category, cell):
        cell = normalize("NFKC", cell).replace("\u2212", "-").replace("\u2013", "-")
    if cell.endswith((",-", ".-")):  # A price with no cents.
        cell = cell[:-1] + "00"
    cell = re.sub(r"^\((.*)\)$|^(.*)-$", r"-\1\2", cell) if cell[-1] in ")-" else cell
    if not (match := _NUMBER[mark].fullmatch(cell)):
        raise ValueError(cell)
    return float(cell.replace(match[1] or " ", "").replace(mark, "."))


def fits(cell: str, marks: str = ".,") -> bool:
    """Tell whether the cell is a number, and not a missing one, under one of the marks."""
    for mark in marks:
        with suppress(ValueError):
            return not np.isnan(number(cell, mark))
    return False


def split_unit(cell: str) -> tuple[str, str]:
    """Split ``39.1 mm`` into ``("39.1", "mm")``. The unit is empty if the cell has none."""
    if cell.startswith("(") and cell.endswith(")"):
        amount, unit = split_unit(cell[1:-1].strip())
        return (f"({amount})", unit) if unit else (cell, "")
    for dash in _DASHES if cell.startswith(_DASHES) or cell.endswith(_DASHES) else ():
        if _CURRENCY.fullmatch(unit := cell.replace(dash, "", 1).strip()):
            return "0", unit
    if not (m := _QUANTITY.fullmatch(cell)):
        return cell, ""
    amount, unit = (m[1] + m[3], m[2]) if m[2] else (m[4], m[5].strip())
    # Any word may be a currency, as kr and CHF are.
    if not unit.startswith(("%", "‰", "°")) and _CLOSED.fullmatch(m[3] or m[4]):
        return cell, ""
    return amount.replace("( ", "(").replace(" )", ")"), unit


def looks_numeric(cell: str) -> bool:
    return fits(cell) or fits(split_unit(cell)[0])


def readings(cells: Sequence[str], marks: str = ".,") -> tuple[Readings, str]:
    """Return the values, and the unit that was taken off if every cell has the same."""
    unit = split_unit(next((cell for cell in cells if cell.lower() not in MISSING), ""))[1]
    if unit and all(split_unit(cell)[1] == unit or cell.lower() in MISSING for cell in cells):
        cells = [split_unit(cell)[0] for cell in cells]
    text, found = "\n".join(cells) + "\n", Readings()
    for mark in marks:
        if found and "." not in text and "," not in text:
            return dict.fromkeys(marks, found[marks[0]]), unit
        # Plain numbers, which most are, convert much faster without `number`.
        plain = not re.search(rf"[^-+0-9eE{mark}\n]", text) and "-\n" not in text
        quick = (float(cell.replace(",", ".") or "nan") for cell in cells)
        with suppress(ValueError):
            found[mark] = np.fromiter(quick if plain else (number(c, mark) for c in cells), float)
    return found, unit if found else ""


def type_columns(grid: Grid, options: TableOptions, needed: Collection[str] | None) -> Table:
    """Make each column numbers, truth values or text. A needed one that is a mix is refused."""
    names, marks, units = list(grid.columns), options.decimal or ".,", {}
    text = {find_column(names, name) for name in options.text_columns} | set(grid.text)
    dropped = {find_column(names, name) for name in options.drop_columns}
    used = set(map(fold, names if needed is None else needed))
    columns = {name: grid.cells[:, at] for name, at in grid.columns.items() if name not in dropped}
    spelt = columns.keys() - text - grid.numbers.keys()
    read = {name: readings(columns[name].tolist(), marks) for name in spelt}
    # A column that only one decimal mark fits settles those that both do.
    shown = "".join({mark for found, _ in read.values() if len(found) == 1 for mark in found})
    values, spellings, doubts = {}, {}, {}
    for name, column in columns.items():
        if name in grid.numbers:
            values[name] = narrowest(grid.numbers[name])
            continue
        cells, (found, unit) = column.tolist(), read.get(name, ({}, ""))
        joined, numbers = "\n".join(cells), found.get(shown, next(iter(found.values()), None))
        truth = not found and name not in text and set(joined.lower().split("\n")) <= _TRUTH
        settled = len(shown) == 1 or (grid.points and not shown and "," not in joined)
        checked = name not in text and not truth
        if checked and (doubt := _doubt(name, cells, found, marks, settled)):
            place = f"line {grid.lines[cells.index(doubt[0])]}, column {name!r}"
            doubts[name] = TeachingError(f"{place}: {doubt[0][:60]!r} {doubt[1]}.", *doubt[2:])
            if fold(name) in used:
                raise doubts[name]
        values[name], loses_spelling = _values(cells, numbers, truth)
        if unit or loses_spelling:
            spellings[name] = _as_text(cells).where(pd.notna(values[name]))
        if unit:
            units[name] = unit
    notes = [*grid.notes, *_notes(values, units, shown)]
    frame = pd.DataFrame(values, index=range(len(grid.lines)), copy=False)
    layout = replace(grid, cells=np.empty((0, 0)), numbers={})
    return Table(frame, grid.lines, notes, grid.has_header, None, spellings, doubts, layout)


def _notes(values: dict[str, Any], units: dict[str, str], marks: str) -> list[str]:
    """Say how the columns were read, where that is not as plain numbers."""
    notes = [f"{name!r} without its unit, {unit}" for name, unit in units.items()]
    if "," in marks:
        notes.append("decimal commas")
    if words := [name for name in values if isinstance(values[name], pd.Series)]:
        notes.append(f"text in {listing(words)}")
    return notes


def _values(cells: list[str], numbers: Floats | None, truth: bool) -> tuple[Any, bool]:
    """Return a column's values, and whether they lose a spelling that a label would need."""
    if truth:
        values = np.array([cell.lower() == "true" if cell else np.nan for cell in cells])
        return values, len(set(cells) - {""}) <= 2
    if numbers is None:
        return _as_text(cells), False
    # A double keeps neither a leading zero nor this many digits.
    whole = not (np.modf(numbers)[0] > 0).any()
    return narrowest(numbers), whole and bool(_CODE.search("\n".join(["", *cells, ""])))


def narrowest(values: Floats) -> Floats:
    """Convert values to integers, if nothing is lost."""
    whole = np.abs(values).max() < 2**53 and not (values % 1).any()
    return values.astype(int) if whole and not np.signbit(values[values == 0]).any() else values


def _as_text(cells: list[str]) -> pd.Series:
    forms = {cell: normalize("NFC", str(cell)) or np.nan for cell in set(cells)}
    return pd.Series([forms[cell] for cell in cells])


def _doubt(name: str, cells: list[str], found: Readings, marks: str, settled: bool) -> Doubt:
    """Describe a cell that cannot be taken as it stands: why, and what to do."""
    advice = (
        "Correct it.",
        Words("Or pass {text:{n!r}} to keep it as it is, or {drop:{n!r}}.", n=name),
    )
    if not found:
        counts = Counter(cells)
        if nested := next((cell for cell in counts if isinstance(cell, Nested)), None):
            return nested, "is a list", "Give each of its items a column.", advice[1]
        stray = _stray_word(counts, marks) or _stray_amount(counts) or _stray_spelling(counts)
        return stray and (*stray, *advice)
    first, last = found[max(found)], found[min(found)]  # By the point, and by the comma.
    for row in np.flatnonzero(np.isinf(first)):
        return cells[row], "is too large for a double", *advice
    for row in () if settled else np.flatnonzero((first < last) | (first > last)):
        why = f"could be {first[row]:.15g} or {last[row]:.15g}, and nothing else says which"
        return cells[row], why, Words("Pass {decimal:.} or {decimal:,} to name the decimal mark.")
    return None


def _stray_word(counts: Counter[str], marks: str) -> tuple[str, str] | None:
    """Find the first cell that keeps a column from being numbers, and say what is wrong with it."""
    cells = [cell for cell in counts if cell.lower() not in MISSING]
    numeric = set(filter(fits, cells))
    few = 2 * sum(counts[cell] for cell in numeric) < sum(counts[cell] for cell in cells)
    # Codes seldom repeat, and have letters among their digits too often for slips.
    mixed = filter(re.compile(r"(?i)[a-z].*\d|\d.*[a-z]").search, cells)
    seldom = len(cells) > max(20, counts.total() // 2)
    codes = seldom and sum(not looks_numeric(cell) for cell in mixed) > max(2, len(cells) // 50)
    if (few and 2 * len(numeric) <= len(cells)) or (codes and "".join(numeric).isdigit()):
        return None
    mark = max(marks, key=lambda mark: sum(fits(cell, mark) for cell in numeric))
    stray = next(cell for cell in cells if not fits(cell, mark))
    why = f"is not a number when the decimal mark is {mark!r}"
    return stray, why if stray in numeric else "is not a finite number, in a column of numbers"


def _stray_amount(counts: Counter[str]) -> tuple[str, str] | None:
    """Find the first cell that keeps sums of money from being numbers, if they seldom repeat."""
    cells = [cell for cell in counts if cell.lower() not in MISSING]
    if len(cells) <= max(20, counts.total() // 2):
        return None
    units = {cell: split_unit(cell)[1] if looks_numeric(cell) else "" for cell in cells}
    unit, count = Counter(units.values()).most_common(1)[0]
    if not _CURRENCY.fullmatch(unit) or 2 * count <= len(cells):
        return None
    strays = (cell for cell in cells if units[cell] != unit)
    return next(strays, cells[0]), f"is not written like the other amounts in {unit}"


def _stray_spelling(counts: Counter[str]) -> tuple[str, str] | None:
    """Return a category that may be a slip for a commoner one: Female or female. among female."""
    usual: dict[str, str] = {}
    for cell, _ in counts.most_common() if 2 * len(counts) <= counts.total() else ():
        form, key = normalize("NFC", cell), normalize("NFKC", cell).casefold().removesuffix(".")
        # Single letters differ in case on purpose, as in the classes of handwriting.
        if len(key) > 1 and usual.setdefault(key, form) != form:
            return cell, f"may be a slip for {usual[key]!r}"
    return None
