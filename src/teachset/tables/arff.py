"""ARFF, through liac-arff. It is handed each line in the one spelling that it takes.

The library knows no dates, cuts the fraction off an integer, and takes neither tabs between values
nor remarks after them. So it gets every attribute that is not nominal as a string.
"""

import io
import re
import shlex
from collections.abc import Iterator
from functools import partial

import arff
import numpy as np

from teachset.errors import TeachingError
from teachset.limits import check_shape
from teachset.tables.table import Grid

_NUMERIC = ("numeric", "real", "integer")
_QUOTED = r"'(?:\\.|[^'\\])*'" + r'|"(?:\\.|[^"\\])*"'
_BRACES = re.compile(rf"\{{(?:{_QUOTED}|[^}}])*\}}")
# In a row of data: a quoted value, a remark, or the space between two values.
_IN_ROW = re.compile(rf"({_QUOTED})|(\s+%.*)|(?<=[^\s,])\s+(?=[^\s,])")


def read_arff(data: bytes) -> Grid:
    rows = [row.decode().strip() for row in data.splitlines()]
    top = next((at for at, row in enumerate(rows) if row[:5].lower() == "@data"), len(rows))
    kinds: dict[str, str] = {}
    head = list(_header(rows[: top + 1], kinds))
    lines = [n for n, row in enumerate(rows[top + 1 :], top + 2) if row[:1] not in "%"]
    check_shape(len(lines), len(kinds), "it")
    try:
        values = arff.load([*head, *map(_row, rows[top + 1 :])])["data"]
    except (arff.ArffException, ValueError) as error:
        why = str(getattr(error, "message", error)).replace("%d", str(getattr(error, "line", "")))
        raise _invalid(why) from error
    if not values:
        raise TeachingError("it has no data rows.")
    cells = np.array([[cell or "" for cell in row] for row in values], dtype=object)
    columns = {name: at for at, name in enumerate(kinds)}
    text = [name for name, kind in kinds.items() if kind not in _NUMERIC]
    written = partial(zip, lines, values)
    return Grid(cells, np.array(lines), columns, ["ARFF"], points=True, text=text, written=written)


def _header(rows: list[str], kinds: dict[str, str]) -> Iterator[str]:
    """Yield the lines for the library, and note each attribute's type in ``kinds``."""
    for line, row in enumerate(rows, 1):
        if row.lower().startswith("@relation"):
            yield "@relation table"
        elif row.lower().startswith("@attribute"):
            name, declared = _name_and_type(row[len("@attribute") :].lstrip(), line)
            if name in kinds:
                raise _invalid(f"line {line} names a second attribute {name!r}.")
            kinds[name] = kind = declared.replace("[", " ").replace("%", " ").split()[0].lower()
            plain = "string" if kind in (*_NUMERIC, "date", "string") else declared
            yield f"@attribute x{line} {plain}"
        else:
            yield row


def _name_and_type(text: str, line: int) -> tuple[str, str]:
    stream = io.StringIO(text)
    lexer = shlex.shlex(stream, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.quotes = lexer.escapedquotes = text[:1] if text[:1] in ("'", '"') else ""
    lexer.escape = "\\" if lexer.quotes else ""
    try:
        name, declared = lexer.get_token(), stream.read().strip()
    except ValueError as error:
        raise _invalid(f"line {line} leaves a quotation mark open.") from error
    if name and not lexer.quotes and "{" in name:
        name, declared = text[: text.index("{")], text[text.index("{") :]
    if values := _BRACES.match(declared):  # What follows them is a remark.
        declared = values[0]
    if not name or declared[:1] in "%[" or not declared.strip("{ }"):
        raise _invalid(f"line {line} needs an attribute's name and its type.")
    return name, declared


def _row(row: str) -> str:
    between = " " if row.startswith("{") else ","
    return _IN_ROW.sub(lambda found: found[1] or ("" if found[2] else between), row)


def _invalid(why: str) -> TeachingError:
    return TeachingError(f"it is not valid ARFF: {why}", "Correct the line.")
