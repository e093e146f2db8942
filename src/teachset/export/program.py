"""A student as a short program over one row: vectors, and a few operations on them.

The numpy interpreter and the ONNX writer know only the primitive operations. The C writer also
knows each `Composite`, because a loop reads better than its `plain` form.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from teachset._util.arrays import Floats, Ints
from teachset.export.packing import Block, packed, whole


@dataclass(frozen=True, eq=False)
class Value:
    """A vector. Arithmetic is element by element, and a vector of one is repeated to fit."""

    @cached_property
    def width(self) -> int:
        return self._width()

    def _width(self) -> int:
        return max(operand.width for operand in self.operands())

    def operands(self) -> Iterator[Value]:
        for field in fields(self):
            held = getattr(self, field.name)
            yield from (
                v for v in (held if type(held) is tuple else [held]) if isinstance(v, Value)
            )

    def named(self, name: str, note: str = "") -> Value:
        return Named(self, name, note)

    def take(self, positions: ArrayLike) -> Value:
        positions = np.asarray(positions, dtype=int)
        return self if np.array_equal(positions, range(self.width)) else Take(self, positions)

    def __add__(self, other: Operand) -> Value:
        return self if _is(other, 0) else apply("add", self, other)

    def __sub__(self, other: Operand) -> Value:
        return self if _is(other, 0) else apply("subtract", self, other)

    def __mul__(self, other: Operand) -> Value:
        return self if _is(other, 1) else apply("multiply", self, other)

    def __truediv__(self, other: Operand) -> Value:
        return self if _is(other, 1) else apply("divide", self, other)

    def __radd__(self, other: float) -> Value:
        return apply("add", other, self)

    def __rsub__(self, other: float) -> Value:
        return apply("subtract", other, self)

    def __rmul__(self, other: float) -> Value:
        return self if other == 1 else apply("multiply", other, self)

    def __rtruediv__(self, other: float) -> Value:
        return apply("divide", other, self)

    def __neg__(self) -> Value:
        return apply("negative", self)

    def __abs__(self) -> Value:
        return apply("abs", self)

    def __lt__(self, other: Operand) -> Value:
        return apply("less", self, other)

    def __le__(self, other: Operand) -> Value:
        return apply("less_equal", self, other)

    def __gt__(self, other: Operand) -> Value:
        return apply("greater", self, other)

    def __ge__(self, other: Operand) -> Value:
        return apply("greater_equal", self, other)


Operand = Value | float


@dataclass(frozen=True, eq=False)
class Input(Value):
    size: int

    def _width(self) -> int:
        return self.size


@dataclass(frozen=True, eq=False)
class Constant(Value):
    """One number, a vector, or a matrix that is read a row at a time."""

    values: NDArray[Any]
    name: str = "table"

    def _width(self) -> int:
        return self.values.shape[-1] if self.values.ndim else 1


@dataclass(frozen=True, eq=False)
class Named(Value):
    """The same vector, with a name and a remark for a reader."""

    source: Value
    name: str
    note: str


@dataclass(frozen=True, eq=False)
class Apply(Value):
    """A function of `teachset.export.functions`. Only "where" takes the result of a test."""

    function: str
    arguments: tuple[Value, ...]


@dataclass(frozen=True, eq=False)
class Take(Value):
    """``source[positions]``."""

    source: Value
    positions: Ints

    def _width(self) -> int:
        return len(self.positions)


@dataclass(frozen=True, eq=False)
class Pick(Value):
    """``table[positions]``, where the positions depend on the row."""

    table: Constant
    positions: Value

    def _width(self) -> int:
        return self.positions.width


@dataclass(frozen=True, eq=False)
class Join(Value):
    parts: tuple[Value, ...]

    def _width(self) -> int:
        return sum(part.width for part in self.parts)


@dataclass(frozen=True, eq=False)
class Reduce(Value):
    """One number for each of ``groups`` equal stretches. "argmax" gives the first of equals."""

    kind: Literal["sum", "max", "argmax"]
    source: Value
    groups: int = 1

    def _width(self) -> int:
        return self.groups


@dataclass(frozen=True, eq=False)
class Compare(Value):
    """With each row of a matrix: the dot product, the L1 distance or the squared L2 distance."""

    kind: Literal["dot", "l1", "l2"]
    source: Value
    rows: Constant
    are_points: bool = False
    """Whether the rows are the set's, in which grids and categories are worth seeking."""
    has_ties: bool = False
    """Whether the least result decides, so that a point's last bit can change the answer."""

    def _width(self) -> int:
        return len(self.rows.values)

    @cached_property
    def blocks(self) -> list[Block]:
        """The matrix as C stores it."""
        points = self.rows.values
        return packed(points, self.has_ties) if self.are_points else whole(points)


@dataclass(frozen=True, eq=False)
class Composite(Value):
    def plain(self) -> Value:
        """Express this vector by simpler operations."""
        raise NotImplementedError


def apply(function: str, *arguments: Operand) -> Value:
    values = (a if isinstance(a, Value) else Constant(np.array(float(a))) for a in arguments)
    return Apply(function, tuple(values))


def where(test: Value, then: Operand, otherwise: Operand) -> Value:
    return apply("where", test, then, otherwise)


def clip(value: Value, low: float, high: float) -> Value:
    """Clip a vector to a range. NaN stays NaN."""
    return where(value < low, low, where(value > high, high, value))


def table(name: str, values: ArrayLike) -> Constant:
    return Constant(np.array(values, dtype=float), name)


def to_points(
    kind: Literal["dot", "l1", "l2"], x: Value, points: Floats, has_ties: bool = False
) -> Value:
    return Compare(kind, x, table("points", points), are_points=True, has_ties=has_ties)


def each(name: str, values: ArrayLike) -> Constant:
    """Make a constant with a number for each element. If all are the same, it is written once."""
    flat: Floats = np.ravel(values)
    return table(name, flat[0] if (flat == flat[0]).all() else flat)


def join(parts: Sequence[Value]) -> Value:
    return parts[0] if len(parts) == 1 else Join(tuple(parts))


def _is(operand: Operand, number: float) -> bool:
    if isinstance(operand, Constant):
        return operand.values.ndim == 0 and bool(operand.values == number)
    return not isinstance(operand, Value) and operand == number
