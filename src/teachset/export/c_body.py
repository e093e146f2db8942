"""The statements of one C function. Work on single elements is folded into few loops."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from teachset.export import program as op
from teachset.export.c_scope import FileScope, Names, wrapped
from teachset.export.composites import Counting, Interpolate, PairSums, Poison, Tally
from teachset.export.functions import FUNCTIONS, PREDICATES

_CHOICE, _TEST, _SUM, _PRODUCT, _SIGN, _ATOM = range(6)
_RANKS = {"+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT}
_SUMS = (op.Reduce, op.Compare, PairSums, Tally)
_LOOPS = (op.Join, Poison, *_SUMS)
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
    def __init__(self, scope: FileScope, given: op.Value, name: str, result: op.Value) -> None:
        self.lines: list[str] = []
        self._scope, self._real, self._result = scope, scope.real, result
        self._places, self._names = {given: _Place(name)}, Names(name, "out")
        self._uses = Counter[op.Value]()
        self._count(result)

    def filling(self, array: str) -> list[str]:
        self._fill(self._result, _Place(array))
        return self.lines

    def returning(self) -> list[str]:
        self._say(f"return (int){self._element(self._result, '0').at_least(_ATOM)};")
        return self.lines

    def _count(self, value: op.Value) -> None:
        self._uses[value] += 1
        if self._uses[value] == 1:
            for operand in value.operands():
                self._count(operand)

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
        if self._is_stored(value):
            return
        if isinstance(value, op.Take):
            self._store(value.source)
            return
        name = self._names.new(value.name if isinstance(value, op.Named) else "part")
        place = _Place(name, 0 if value.width > 1 else None)
        self._fill(value, place, declare=True)
        self._places[value] = place

    def _earlier_steps(self, value: op.Value) -> None:
        """Write what has a remark of its own, so that each remark stands over its own lines."""
        for operand in value.operands():
            if isinstance(operand, op.Named) and operand.note:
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
        sets = re.compile(rf" +{place.name}(\[.*\])? = ")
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
        elif isinstance(value, op.Join):
            start = place.start or 0
            for part in value.parts:
                if self._uses[part] > 1:
                    self._store(part)
                self._fill(part, _Place(place.name, start))
                start += part.width
        elif isinstance(value, Poison):
            self._poison(value, place.at("0"))
        elif isinstance(value, _SUMS):
            self._loop(value, place)
        else:
            # A formula of one loop's result is worked in place, which saves an array.
            inner = self._only_loop(value)
            if inner is not None and place.start is not None:
                self._compute(inner, place)
                self._places[inner] = place
            self._each(value.width, place, self._formula(value, self._index(value)).text)

    def _only_loop(self, value: op.Value) -> op.Value | None:
        for argument in value.arguments if isinstance(value, op.Apply) else ():
            free = self._uses[argument] == 1 and argument not in self._places
            if free and argument.width == value.width:
                found = argument if isinstance(argument, _LOOPS) else self._only_loop(argument)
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

    def _loop(self, value: op.Reduce | op.Compare | PairSums | Tally, place: _Place) -> None:
        if isinstance(value, Tally):
            gifts = [self._element(v, "pair").text for v in (value.to_first, value.to_second)]
            self._each(value.width, place, "0")
            updates = map(self._update, [value.kind] * 2, map(place.at, "ab"), gifts)
            self._over_pairs(value.width, *updates)
            return
        if not isinstance(value, op.Reduce) or value.kind == "argmax":
            self._store(value.source)
        x, n = self._element(value.source, "j"), value.source.width
        if isinstance(value, PairSums):
            weights = self._scope.table(value.weights.name, value.weights.values)
            starts = self._scope.table("starts", value.starts)
            lines = [f"{self._real} sum = 0;"]
            for own, rival in [("a", "b - 1"), ("b", "a")]:
                lines.append(f"for (int j = {starts}[{own}]; j < {starts}[{own} + 1]; j++)")
                lines.append(f"    sum += {x.text} * {weights}[j][{rival}];")
            self._over_pairs(len(value.starts) - 1, *lines, f"{place.at('pair')} = sum;")
        elif isinstance(value, op.Compare):
            i = self._index(value)
            z = f"{self._scope.table(value.rows.name, value.rows.values)}[{i}][j]"
            term = {
                "dot": f"{x.text} * {z}",
                "l1": f"{self._scope.function('fabs')}({x.text} - {z})",
                "l2": f"({x.text} - {z}) * ({x.text} - {z})",
            }[value.kind]
            if value.width == 1:
                self._say(f"{place.at(i)} = 0;", _over("j", n), f"    {place.at(i)} += {term};")
            else:
                self._say(_over(i, value.width) + " {", f"    {self._real} sum = 0;")
                self._say(f"    {_over('j', n)}", f"        sum += {term};")
                self._say(f"    {place.at(i)} = sum;", "}")
        elif value.kind == "argmax":
            best = self._names.new("best")
            larger = f"    if ({x.text} > {self._element(value.source, best).text})"
            self._say(f"int {best} = 0;", _over("j", n, 1), larger, f"        {best} = j;")
            self._say(f"{place.at('0')} = ({self._real}){best};")
        else:
            self._say(f"{place.at('0')} = {'0' if value.kind == 'sum' else '-INFINITY'};")
            self._say(_over("j", n), f"    {self._update(value.kind, place.at('0'), x.text)}")

    def _poison(self, value: Poison, target: str) -> None:
        conditions = [self._element(test, self._index(test)).text for test in value.tests]
        self._say(f"{target} = 0;")
        for test, condition in zip(value.tests, conditions, strict=True):
            lines = [f"if ({condition})", f"    {target} = NAN;"]
            if test.width > 1:
                lines = [_over("i", test.width), *(f"    {line}" for line in lines)]
            self._say(*lines)

    def _update(self, kind: str, total: str, term: str) -> str:
        if kind == "sum":
            return f"{total} += {term};"
        return f"{total} = {self._scope.function('fmax')}({total}, {term});"

    def _over_pairs(self, n_classes: int, *lines: str) -> None:
        self._say(f"for (int a = 0, pair = 0; a < {n_classes}; a++)")
        inner = f"    for (int b = a + 1; b < {n_classes}; b++, pair++) {{"
        self._say(inner, *(f"        {line}" for line in lines), "    }")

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
                return _Code(f"{scope.table(value.name, value.values)}[{i}]")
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
                return self._element(value.source, f"{scope.table('picks', positions)}[{i}]")
            case op.Pick():
                position = self._element(value.positions, i).text
                if not isinstance(value.positions, op.Apply):  # Only position() gives an int.
                    position = f"(int){position}"
                return _Code(f"{scope.table(value.table.name, value.table.values)}[{position}]")
            case Interpolate():
                x = self._element(value.source, i).text
                knots, heights = (
                    scope.table(rows.name, rows.values) + (f"[{i}]" if rows.values.ndim > 1 else "")
                    for rows in (value.knots, value.heights)
                )
                arguments = f"{x}, {knots}, {heights}, {value.knots.width}, {value.last:d}"
                return _Code(f"{scope.function('interpolate')}({arguments})")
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
            return _Code(f"{scope.function(symbol)}({', '.join(c.text for c in [a, *more])})")
        if not more:
            return _Code(symbol + a.at_least(_ATOM), _SIGN)
        rank = _RANKS.get(symbol, _TEST)
        return _Code(f"{a.at_least(rank)} {symbol} {more[0].at_least(rank + 1)}", rank)


def _over(index: str, count: int, start: int = 0) -> str:
    # An int may have only 16 bits.
    kind = "int" if count < 2**15 else "long"
    return f"for ({kind} {index} = {start}; {index} < {count}; {index}++)"


def _shifted(i: str, by: int) -> str:
    return str(int(i) + by) if i.isdigit() else f"{by} + {i}" if by else i
