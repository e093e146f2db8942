"""The statements of one C function. Work on single elements is folded into few loops."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from teachset._util.arrays import Floats
from teachset.export import packing
from teachset.export import program as op
from teachset.export.c_scope import FileScope
from teachset.export.c_tables import Names, wrapped
from teachset.export.composites import (
    Bin,
    Counting,
    Indicators,
    Interpolate,
    Pairs,
    PairSums,
    Poison,
    Tally,
    n_classes,
)
from teachset.export.functions import FUNCTIONS, PREDICATES

_CHOICE, _TEST, _SUM, _PRODUCT, _SIGN, _ATOM = range(6)
_RANKS = {"+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT}
_SUMS = (op.Reduce, op.Compare, Tally)
_LOOPS = (op.Join, Indicators, Poison, *_SUMS)
_TESTS = {"<", "<=", ">", ">=", "==", *PREDICATES}


class _Code(NamedTuple):
    text: str
    rank: int = _ATOM
    """How tightly it binds."""

    def at_least(self, rank: int) -> str:
        return self.text if self.rank >= rank else f"({self.text})"


class _Place(NamedTuple):
    """Where a vector is kept: in an array from ``start`` on, or with None in a plain variable."""

    name: str
    start: int | None = 0

    def at(self, i: str) -> str:
        return self.name if self.start is None else f"{self.name}[{_shifted(i, self.start)}]"


class Body:
    def __init__(
        self, scope: FileScope, given: op.Value, name: str, result: op.Value, scalar: bool = False
    ) -> None:
        self.lines: list[str] = []
        self.n_variables = 0
        """How many real numbers the function declares, outside its loops."""
        self._scope, self._real, self._result = scope, scope.real, result
        self._places = {given: _Place(name, None if scalar else 0)}
        self._names = Names(name, "out", "sum", "gap")
        self._uses = Counter[op.Value]()
        self._of_pairs: set[op.Value] = set()
        """The vectors that are never stored, but worked out inside each loop over the pairs."""
        self._count(result)

    def filling(self, array: str) -> list[str]:
        self._fill(self._result, _Place(array))
        return self.lines

    def returning(self, kind: str = "int") -> list[str]:
        code = self._element(self._result, "0")
        text = code.text if kind == self._real else f"({kind}){code.at_least(_ATOM)}"
        self._say(f"return {text};")
        return self.lines

    def _count(self, value: op.Value) -> None:
        self._uses[value] += 1
        if self._uses[value] == 1:
            for operand in value.operands():
                self._count(operand)
            passes_on = isinstance(value, op.Apply | op.Named)
            if isinstance(value, Pairs) or (passes_on and self._of_pairs & {*value.operands()}):
                self._of_pairs.add(value)

    def _say(self, *lines: str) -> None:
        for line in lines:
            indent = " " * (4 + len(line) - len(line.lstrip()))
            self.lines.append(wrapped(line.lstrip(), indent, indent + "    "))

    def _is_stored(self, value: op.Value) -> bool:
        """Tell whether reading an element costs nothing."""
        if isinstance(value, op.Take):
            return self._is_stored(value.source)
        return value in self._places or isinstance(value, op.Constant | Counting)

    def _store(self, value: op.Value) -> None:
        if self._is_stored(value) or value in self._of_pairs:
            return
        if isinstance(value, op.Take):
            self._store(value.source)
            return
        name = self._names.new(value.name if isinstance(value, op.Named) else "part")
        place = _Place(name, 0 if value.width > 1 else None)
        self._fill(value, place, declare=True)
        self._places[value] = place
        self.n_variables += value.width

    def _earlier_steps(self, value: op.Value) -> None:
        """Write what has a remark of its own, so that each remark stands over its own lines."""
        for operand in value.operands():
            if isinstance(operand, op.Named) and operand.note and operand not in self._of_pairs:
                self._store(operand)
            elif operand not in self._places:
                self._earlier_steps(operand)

    def _fill(self, value: op.Value, place: _Place, declare: bool = False) -> None:
        while isinstance(value, op.Named) and value not in self._places:
            self._earlier_steps(value)
            if value.note:
                if self.lines:
                    self.lines.append("")
                self.lines.append(f"    /* {value.note} */")
            value = value.source
            if self._uses[value] > 1:
                self._store(value)
        first = len(self.lines)
        self._compute(value, place)
        if declare:
            self._declare(place, value.width, first)

    def _declare(self, place: _Place, width: int, first: int) -> None:
        """Declare a variable just before the first statement that sets it."""
        sets = re.compile(rf" +({place.name}(\[.*\])? = |\w+\(&{place.name}\b)")
        at = next(n for n in range(first, len(self.lines)) if sets.match(self.lines[n]))
        if place.start is None and self.lines[at].startswith(f"    {place.name} = "):
            self.lines[at] = f"    {self._real} {self.lines[at].lstrip()}"
            return
        while self.lines[at].startswith("     "):
            at -= 1
        size = "" if place.start is None else f"[{width}]"
        self.lines.insert(at, f"    {self._real} {place.name}{size};")

    def _compute(self, value: op.Value, place: _Place) -> None:
        if value in self._places:
            self._each(value.width, place, self._element(value, self._index(value)).text)
        elif value in self._of_pairs:
            self._over_pairs([value], lambda text: [f"{place.at('pair')} = {text};"])
        elif isinstance(value, op.Join):
            start = place.start or 0
            for part in value.parts:
                if self._uses[part] > 1:
                    self._store(part)
                self._fill(part, _Place(place.name, start))
                start += part.width
        elif isinstance(value, Indicators):
            slot = self._element(value.slot, "0").text
            self._say(f"{self._scope.one_hot()}(&{place.at('0')}, {value.size}, {slot});")
        elif isinstance(value, Poison):
            self._poison(value, place.at("0"))
        elif isinstance(value, _SUMS):
            self._loop(value, place)
        else:
            # A formula of one loop's result is worked in place, which saves an array.
            inner = self._only_loop(value)
            if inner is not None and place.start is not None:
                self._fill(inner, place)
                self._places[inner] = place
            self._each(value.width, place, self._formula(value, self._index(value)).text)

    def _only_loop(self, value: op.Value) -> op.Value | None:
        for argument in value.arguments if isinstance(value, op.Apply) else ():
            free = self._uses[argument] == 1 and argument not in self._places
            if free and argument.width == value.width:
                is_loop = isinstance(argument, (op.Named, *_LOOPS))
                found = argument if is_loop else self._only_loop(argument)
                if found is not None:
                    return found
        return None

    @staticmethod
    def _index(value: op.Value) -> str:
        return "i" if value.width > 1 else "0"

    def _each(self, width: int, place: _Place, text: str) -> None:
        if width == 1:
            self._say(f"{place.at('0')} = {text};")
        else:
            self._say(_over("i", width), f"    {place.at('i')} = {text};")

    def _loop(self, value: op.Reduce | op.Compare | Tally, place: _Place) -> None:
        if isinstance(value, Tally):
            self._tally(value, place)
            return
        if not isinstance(value, op.Reduce) or value.kind == "argmax":
            self._store(value.source)
        if isinstance(value, op.Compare):
            self._compare(value, place)
            return
        x, n = self._element(value.source, "j"), value.source.width
        if value.kind == "argmax":
            best = self._names.new("best")
            larger = f"    if ({x.text} > {self._element(value.source, best).text})"
            self._say(f"int {best} = 0;", _over("j", n, 1), larger, f"        {best} = j;")
            self._say(f"{place.at('0')} = ({self._real}){best};")
        else:
            self._say(f"{place.at('0')} = {'0' if value.kind == 'sum' else '-INFINITY'};")
            self._say(_over("j", n), f"    {self._update(value.kind, place.at('0'), x.text)}")

    def _compare(self, value: op.Compare, place: _Place) -> None:
        i = self._index(value)
        total = "sum" if value.width > 1 else place.at(i)
        lines = []
        for block in value.blocks:
            x = self._element(value.source.take(block.columns), "j").text
            z, loop = self._unpacked(block, value.rows.name, i), _over("j", len(block.columns))
            if value.kind == "l2":
                gap = f"    {self._real} gap = {x} - {z};"
                lines += [loop + " {", gap, f"    {total} += gap * gap;", "}"]
            elif value.kind == "l1":
                lines += [loop, f"    {total} += {self._scope.function('abs')}({x} - {z});"]
            else:
                lines += [loop, f"    {total} += {x} * {z};"]
        if value.width == 1:
            self._say(f"{total} = 0;", *lines)
        else:
            lines = [f"{self._real} sum = 0;", *lines, f"{place.at(i)} = sum;"]
            self._say(_over(i, value.width) + " {", *_indented(lines), "}")

    def _unpacked(self, block: packing.Block, stem: str, i: str) -> str:
        """Return an expression for a block's cell in the row ``i`` and the column ``j``."""
        cell = self._scope.cell

        def of_column(name: str, values: Floats) -> str:
            return self._formula(op.each(name, values), "j").text

        match block:
            case packing.Grid():
                origin = of_column("origins", block.origins)
                spacing = of_column("spacings", block.spacings)
                return f"({origin} + {spacing} * {cell(stem, block.cells, i, 'j')})"
            case packing.OneHot():
                group = cell("groups", block.groups, "j") if block.groups.any() else "0"
                hot, cold = of_column("hot", block.hot), of_column("cold", block.cold)
                return f"({cell('categories', block.cells, i, group)} == j ? {hot} : {cold})"
        return cell(stem, block.cells, i, "j")

    def _tally(self, value: Tally, place: _Place) -> None:
        def updates(*gifts: str) -> Iterable[str]:
            return map(self._update, [value.kind] * 2, map(place.at, "ab"), gifts)

        self._each(value.width, place, "0")
        self._over_pairs([value.to_first, value.to_second], updates)

    def _over_pairs(self, values: list[op.Value], use: Callable[..., Iterable[str]]) -> None:
        """Write a loop over the pairs of classes, in which ``use`` takes each value's element."""
        lines: list[str] = []

        def prepare(value: op.Value) -> None:
            if value not in self._of_pairs:
                self._element(value, "pair")  # This may write another loop over the pairs.
            elif not isinstance(value, Pairs):
                for operand in value.operands():
                    prepare(operand)

        def work_out(value: op.Value) -> None:
            if value not in self._of_pairs or value in self._places:
                return
            for operand in value.operands():
                work_out(operand)
            if isinstance(value, Pairs):
                lines.extend(self._pair_sum(value))
                self._places[value] = _Place("sum", None)
            elif isinstance(value, op.Named):
                text, name = self._element(value.source, "pair").text, self._names.new(value.name)
                lines.append(f"{self._real} {name} = {text};")
                self._places[value] = _Place(name, None)

        for step, value in product([prepare, work_out], values):
            step(value)
        lines += use(*(self._element(value, "pair").text for value in values))
        for value in self._of_pairs:
            self._places.pop(value, None)
        n = n_classes(values[0])
        inner = f"for (int b = a + 1; b < {n}; b++, pair++) {{"
        self._say(f"for (int a = 0, pair = 0; a < {n}; a++)")
        self._say(*_indented([inner, *_indented(lines), "}"]))

    def _pair_sum(self, value: Pairs) -> list[str]:
        x, cell = self._element(value.source, "j").text, self._scope.cell
        weight = partial(cell, value.weights.name, value.weights.values)
        lines = [f"{self._real} sum = 0;"]
        if not isinstance(value, PairSums):
            return [
                *lines,
                _over("j", value.source.width),
                f"    sum += {x} * {weight('pair', 'j')};",
            ]
        for own, rival in [("a", "b - 1"), ("b", "a")]:
            start, stop = (cell("starts", value.starts, at) for at in (own, f"{own} + 1"))
            lines.append(f"for (int j = {start}; j < {stop}; j++)")
            lines.append(f"    sum += {x} * {weight('j', rival)};")
        return lines

    def _poison(self, value: Poison, target: str) -> None:
        conditions = [self._element(test, self._index(test)).text for test in value.tests]
        self._say(f"{target} = 0;")
        for test, condition in zip(value.tests, conditions, strict=True):
            lines = [f"if ({condition})", f"    {target} = NAN;"]
            if test.width > 1:
                lines = [_over("i", test.width), *_indented(lines)]
            self._say(*lines)

    def _update(self, kind: str, total: str, term: str) -> str:
        if kind == "sum":
            return f"{total} += {term};"
        return f"{total} = fmax{self._scope.suffix}({total}, {term});"

    def _element(self, value: op.Value, i: str) -> _Code:
        """Return an expression for ``value[i]``, after any statements that it needs."""
        repeated = value.width == 1 and i != "0"
        is_test = isinstance(value, op.Apply) and FUNCTIONS[value.function].c in _TESTS
        shared = (self._uses[value] > 1 or repeated) and not is_test
        if shared or isinstance(value, (op.Named, *_LOOPS)):
            self._store(value)
        i = "0" if value.width == 1 else i
        if value in self._places:
            return _Code(self._places[value].at(i))
        return self._formula(value, i)

    def _formula(self, value: op.Value, i: str) -> _Code:
        scope = self._scope
        match value:
            case op.Constant(values=values) if values.size == 1:
                text = scope.number(values.item())
                return _Code(text, _SIGN if text.startswith("-") else _ATOM)
            case op.Constant():
                return _Code(scope.cell(value.name, value.values, i))
            case Counting():
                return _Code(i, _ATOM if i.isalnum() else _SUM)
            case op.Take(positions=positions):
                self._store(value.source)
                if value.source.width == 1:
                    return self._element(value.source, "0")
                if i.isdigit():
                    return self._element(value.source, str(positions[int(i)]))
                if (np.diff(positions) == 1).all():
                    return self._element(value.source, _shifted(i, int(positions[0])))
                return self._element(value.source, scope.cell("picks", positions, i))
            case op.Pick():
                at = self._element(value.positions, i)
                is_int = getattr(value.positions, "function", None) == "position"
                position = at.text if is_int else f"(int){at.at_least(_ATOM)}"
                return _Code(scope.cell(value.table.name, value.table.values, position))
            case Bin():
                return _Code(scope.bin(self._element(value.source, i).text, value.edges, i))
            case Interpolate():
                x = self._element(value.source, i).text
                return _Code(scope.interpolate(x, value.knots, value.heights, i, value.last))
        assert isinstance(value, op.Apply)
        symbol = FUNCTIONS[value.function].c
        if symbol in PREDICATES:
            # They take no integers, and an expression such as `test ? 1 : 0` is one.
            self._store(value.arguments[0])
        a, *more = [self._element(argument, i) for argument in value.arguments]
        if symbol == "?":
            then, otherwise = more[0].at_least(_TEST), more[1].text
            return _Code(f"{a.at_least(_TEST)} ? {then} : {otherwise}", _CHOICE)
        if symbol.isidentifier():
            name = scope.function(value.function)
            return _Code(f"{name}({', '.join(c.text for c in [a, *more])})")
        if not more:
            return _Code(symbol + a.at_least(_ATOM), _SIGN)
        rank = _RANKS.get(symbol, _TEST)
        return _Code(f"{a.at_least(rank)} {symbol} {more[0].at_least(rank + 1)}", rank)


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def _over(index: str, count: int, start: int = 0) -> str:
    # An int may have only 16 bits.
    kind = "int" if count < 2**15 else "long"
    return f"for ({kind} {index} = {start}; {index} < {count}; {index}++)"


def _shifted(i: str, by: int) -> str:
    return str(int(i) + by) if i.isdigit() else f"{by} + {i}" if by else i
