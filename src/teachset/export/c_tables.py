"""A C file's tables: each in the narrowest type that holds it, and in flash on AVR."""

import math
import textwrap
from collections import Counter
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from teachset.export.packing import narrowest

WIDTH = 100
_NEAR_FLASH = 63 * 1024
"""What avr-libc's readers reach: 64 kB, less the interrupt vectors."""
_LARGEST_ARRAY = 2**15 - 1
_READERS = {1: "pgm_read_byte", 2: "pgm_read_word", 4: "pgm_read_dword"}
# A double has four bytes or eight on AVR, as the compiler is set.
_READ_DOUBLE = """\
static inline double $name_read(const double *cell)
{
    double value;
    memcpy_P(&value, cell, sizeof value);
    return value;
}"""


class Names:
    """Hands out each name once."""

    def __init__(self, *taken: str) -> None:
        self._counts = Counter(taken)

    def new(self, stem: str) -> str:
        self._counts[stem] += 1
        return stem if self._counts[stem] == 1 else f"{stem}_{self._counts[stem]}"


class Tables:
    """Declares a table when it is first read, since compilers warn of unused ones."""

    def __init__(self, prefix: str, dtype: str) -> None:
        self._prefix, self._dtype, self._names = prefix, np.dtype(dtype), Names()
        self._declared: dict[Hashable, tuple[str, NDArray[Any]]] = {}

    @property
    def n_bytes(self) -> int:
        return sum(stored.nbytes for _, stored in self._declared.values())

    def declare(self, stem: str, values: NDArray[Any]) -> tuple[str, np.dtype]:
        """Return a table's name, and the type in which it is stored."""
        content = (stem, values.dtype, values.shape, values.tobytes())
        if content not in self._declared:
            stored = narrowest(values.astype(self._dtype) if values.dtype.kind == "f" else values)
            self._declared[content] = f"{self._prefix}_{self._names.new(stem)}", stored
        name, stored = self._declared[content]
        return name, stored.dtype

    def read(self, cell: str, kind: np.dtype) -> str:
        return f"{self._prefix}_{_reader(kind)}({cell})"

    def real(self, cell: str, kind: np.dtype) -> str:
        """Read a cell as a real number, so that no arithmetic on it is an integer's."""
        cast = "" if kind == self._dtype else f"({c_type(self._dtype)})"
        return cast + self.read(cell, kind)

    def source(self) -> list[str]:
        """Return the macros that read the tables, and then the tables."""
        tables = [self._declaration(*declared) for declared in self._declared.values()]
        return [self._macros(), *tables] if tables else []

    def _macros(self) -> str:
        kinds = sorted({stored.dtype for _, stored in self._declared.values()}, key=_reader)
        avr = ["#include <avr/pgmspace.h>", "#define $name_FLASH PROGMEM"]
        largest = max(stored.nbytes for _, stored in self._declared.values())
        if self.n_bytes > _NEAR_FLASH or largest > _LARGEST_ARRAY:
            avr.append('#error "AVR reads 64 kB of tables, and 32 kB in one. Teach fewer rows."')
        for kind in kinds:
            if kind == np.float64:
                avr.append(_READ_DOUBLE)
            read = {"float32": "pgm_read_float", "float64": "$name_read"}.get(kind.name)
            read = read or f"({c_type(kind)}){_READERS[kind.itemsize]}"
            avr.append(f"#define $name_{_reader(kind)}(cell) ({read}(&(cell)))")
        plain = [f"#define $name_{_reader(kind)}(cell) (cell)" for kind in kinds]
        lines = [
            "/* AVR copies a table to RAM, unless it is marked and read as flash. These reads",
            " * reach 64 kB, so all of a program's models and flash data must fit in that. */",
            *("#ifdef __AVR__", *avr, "#else", "#define $name_FLASH", *plain, "#endif"),
        ]
        return "\n".join(lines).replace("$name", self._prefix)

    def _declaration(self, name: str, stored: NDArray[Any]) -> str:
        spell = str if stored.dtype.kind in "iu" else lambda value: literal(value, stored.dtype)
        rows = [", ".join(map(spell, row)) for row in np.atleast_2d(stored).tolist()]
        lines = rows if stored.ndim == 1 else [f"{{{row}}}," for row in rows]
        body = "\n".join(wrapped(line, "    ", " " * (3 + stored.ndim)) for line in lines)
        shape = "".join(f"[{size}]" for size in stored.shape)
        head = f"static const {c_type(stored.dtype)} {name}{shape} {self._prefix}_FLASH"
        return f"{head} = {{\n{body}\n}};"


def c_type(kind: np.dtype) -> str:
    return {"float32": "float", "float64": "double"}.get(kind.name, f"{kind.name}_t")


def _reader(kind: np.dtype) -> str:
    return f"{kind.kind}{8 * kind.itemsize}"


def literal(value: float, kind: np.dtype) -> str:
    """Write a real number with the fewest digits that give it back."""
    value = kind.type(value)
    if not math.isfinite(value):
        return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
    if abs(value) < 2**15 and value == int(value):
        return str(int(value))
    return f"{value!s}{'f' if kind == np.float32 else ''}"


def wrapped(text: str, first: str, rest: str) -> str:
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )
