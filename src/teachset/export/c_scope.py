"""What a C file holds outside its functions: tables, and a few small helpers."""

from string import Template
from typing import Any

import numpy as np
from numpy.typing import NDArray

from teachset.export.c_tables import Names, Tables, c_type, literal
from teachset.export.functions import FUNCTIONS, PREDICATES
from teachset.export.program import Constant

# $real is the type, $name the helper's, and $f the suffix of math.h's functions.
_POSITION = """\
/* A category's position among n; n for any other number, and n + 1 for NaN. */
static int $name($real x, int n)
{
    if (isnan(x))
        return n + 1;
    return x >= 0 && x < n && x == floor$f(x) ? (int)x : n;
}"""
_ONE_HOT = """\
static void $name($real *out, int n, $real slot)
{
    for (int i = 0; i < n; i++)
        out[i] = slot == ($real)i;
}"""
_BIN = """\
/* How many of n rising edges are at or below x. */
static $real $name($real x, const $edges_type *edges, int n)
{
    int count = 0;
    while (count < n && $edges <= x)
        count++;
    return ($real)count;
}"""
_INTERPOLATE = """\
/* The broken line through n points, level beyond its ends. At equal knots: the last or first. */
static $real $name(
    $real x, const $knots_type *knots, const $heights_type *heights, int n, int last)
{
    int low = 0, high = n - 1;
    if (isnan(x))
        return x;
    while (high - low > 1) {
        int middle = low + (high - low) / 2;
        $real knot = $knots_middle;
        if (last ? knot <= x : knot < x)
            low = middle;
        else
            high = middle;
    }
    $real left = $knots_low, right = $knots_high;
    $real start = $heights_low, end = $heights_high;
    if (last ? x >= right : x > right)
        return end;
    if (last ? x < left : x <= left)
        return start;
    return start + (end - start) * ((x - left) / (right - left));
}"""


class FileScope:
    """Declares a helper when it is first used, since compilers warn of unused ones."""

    def __init__(self, name: str, dtype: str) -> None:
        self.name, self.dtype, self.tables = name, np.dtype(dtype), Tables(name, dtype)
        self.real, self.suffix = c_type(self.dtype), "f" if dtype == "float32" else ""
        self.helpers: list[str] = []
        self.formulas: dict[str, str] = {}
        """The names in this file of the functions that are to be written from their formulas."""
        self._names = Names()
        self._declared: dict[str, str] = {}

    def number(self, value: float) -> str:
        return literal(value, self.dtype)

    def cell(self, stem: str, values: NDArray[Any], *indices: str) -> str:
        """Read a table: of integers as an index, and otherwise as a real number."""
        name, kind = self.tables.declare(stem, values)
        read = self.tables.read if values.dtype.kind == "i" else self.tables.real
        return read(name + "".join(f"[{index}]" for index in indices), kind)

    def function(self, name: str) -> str:
        """Return what this file calls one of `FUNCTIONS`."""
        function = FUNCTIONS[name]
        if name == "position":
            return self._helper(name, _POSITION)
        if function.in_c != "everywhere":
            return self.formulas.setdefault(name, f"{self.name}_{function.c}")
        return function.c if name in PREDICATES else function.c + self.suffix

    def one_hot(self) -> str:
        return self._helper("one_hot", _ONE_HOT)

    def bin(self, x: str, edges: Constant, i: str) -> str:
        row, kind = self._row(edges, i)
        read = self.tables.real("edges[count]", kind)
        name = self._helper("bin", _BIN, edges_type=c_type(kind), edges=read)
        return f"{name}({x}, {row}, {edges.width})"

    def interpolate(self, x: str, knots: Constant, heights: Constant, i: str, last: bool) -> str:
        rows, words = [], {}
        for role, table in {"knots": knots, "heights": heights}.items():
            row, kind = self._row(table, i)
            rows.append(row)
            words[f"{role}_type"] = c_type(kind)
            for at in "low", "middle", "high":
                words[f"{role}_{at}"] = self.tables.real(f"{role}[{at}]", kind)
        name = self._helper("interpolate", _INTERPOLATE, **words)
        return f"{name}({x}, {', '.join(rows)}, {knots.width}, {last:d})"

    def _row(self, table: Constant, i: str) -> tuple[str, np.dtype]:
        name, kind = self.tables.declare(table.name, table.values)
        return f"{name}[{i}]" if table.values.ndim > 1 else name, kind

    def _helper(self, stem: str, template: str, **words: str) -> str:
        """Declare a helper, once for each type of table that it is given."""
        text = Template(template).safe_substitute(words, real=self.real, f=self.suffix)
        if text not in self._declared:
            name = self._declared[text] = f"{self.name}_{self._names.new(stem)}"
            self.helpers.append(text.replace("$name", name))
        return self._declared[text]
