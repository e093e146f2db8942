"""What a C file holds outside its functions: numbers, tables, and a few small helpers."""

import math
import textwrap
from collections import Counter
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from teachset.export.functions import PREDICATES

WIDTH = 100

# $real is the type, $name the prefix, and $f the suffix of math.h's functions and of numbers.
_HELPERS = {
    "position": """\
/* A category's position among n; n for any other number, and n + 1 for NaN. */
static int $name_position($real x, int n)
{
    if (isnan(x))
        return n + 1;
    return x >= 0 && x < n && x == floor$f(x) ? (int)x : n;
}""",
    "interpolate": """\
/* The broken line through n points, level beyond its ends. At equal knots: the last or first. */
static $real $name_interpolate($real x, const $real *knots, const $real *heights, int n, int last)
{
    int low = 0, high = n - 1;
    if (isnan(x))
        return x;
    if (last ? x < knots[low] : x <= knots[low])
        return heights[low];
    if (last ? x >= knots[high] : x > knots[high])
        return heights[high];
    while (high - low > 1) {
        int middle = low + (high - low) / 2;
        if (last ? knots[middle] <= x : knots[middle] < x)
            low = middle;
        else
            high = middle;
    }
    $real share = (x - knots[low]) / (knots[high] - knots[low]);
    return heights[low] + (heights[high] - heights[low]) * share;
}""",
    "normal_cdf": """\
static $real $name_normal_cdf($real z)
{
    return erfc$f(-z * 0.7071067811865476$f) / 2;
}""",
    "normal_quantile": """\
/* The inverse of the normal distribution, by Newton's method on the logarithm of its tail. */
static $real $name_normal_quantile($real p)
{
    $real goal = log$f(p < 0.5$f ? p : 1 - p), z = sqrt$f(-2 * goal);
    for (int step = 0; step < 6; step++) {
        $real tail = erfc$f(z * 0.7071067811865476$f) / 2;
        z += (log$f(tail) - goal) * tail * 2.5066282746310007$f * exp$f(z * z / 2);
    }
    return p < 0.5$f ? -z : z;
}""",
}


class Names:
    """Hands out each name once."""

    def __init__(self, *taken: str) -> None:
        self._counts = Counter(taken)

    def new(self, stem: str) -> str:
        self._counts[stem] += 1
        return stem if self._counts[stem] == 1 else f"{stem}_{self._counts[stem]}"


class FileScope:
    """Declares a table or a helper when it is first used, since compilers warn of unused ones."""

    def __init__(self, name: str, dtype: str) -> None:
        self.name, self.dtype = name, np.dtype(dtype)
        self.real, self.suffix = ("float", "f") if dtype == "float32" else ("double", "")
        self.tables: list[str] = []
        self.helpers: dict[str, str] = {}
        self._names = Names()
        self._declared: dict[Hashable, str] = {}

    def number(self, value: float) -> str:
        """Write a number with the fewest digits that give it back."""
        value = self.dtype.type(value)
        if not math.isfinite(value):
            return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
        return (
            str(int(value))
            if abs(value) < 2**15 and value == int(value)
            else f"{value!s}{self.suffix}"
        )

    def function(self, name: str) -> str:
        if name not in _HELPERS:
            return name if name in PREDICATES else name + self.suffix
        text = _HELPERS[name].replace("$real", self.real).replace("$f", self.suffix)
        self.helpers[name] = text.replace("$name", self.name)
        return f"{self.name}_{name}"

    def table(self, stem: str, values: NDArray[Any]) -> str:
        content = (stem, values.dtype, values.shape, values.tobytes())
        if content not in self._declared:
            name = self._declared[content] = f"{self.name}_{self._names.new(stem)}"
            kind = self.real
            if values.dtype.kind == "i":
                kind = "unsigned short" if values.max() < 2**16 else "long"
            shape = "".join(f"[{size}]" for size in values.shape)
            self.tables.append(f"static const {kind} {name}{shape} = {{\n{self._body(values)}\n}};")
        return self._declared[content]

    def _body(self, values: NDArray[Any]) -> str:
        spell = str if values.dtype.kind == "i" else self.number
        rows = [", ".join(map(spell, row)) for row in np.atleast_2d(values).tolist()]
        lines = rows if values.ndim == 1 else [f"{{{row}}}," for row in rows]
        return "\n".join(wrapped(line, "    ", " " * (3 + values.ndim)) for line in lines)


def wrapped(text: str, first: str, rest: str) -> str:
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )
