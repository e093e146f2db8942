"""The tests for which Python refuses a row. If one of them holds, every score is NaN.

NaN cannot be left to find its own way to the scores: an imputer fills it, a selector drops it,
and a kernel turns infinity into 0.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from teachset._util.arrays import Ints
from teachset.export.composites import Poison
from teachset.export.functions import isinf, isnan
from teachset.export.program import Apply, Constant, Join, Named, Take, Value, apply

_NAN, _INFINITY = 1, 2
_AFFINE = ("add", "subtract", "multiply", "divide")

_Bans = NDArray[np.int8]
"""For each element of a vector, the sum of the kinds of number that it may not be."""


class Checks:
    def __init__(self) -> None:
        self._bans: dict[Value, _Bans] = {}
        self._tests: list[Value] = []

    def refuse(self, test: Value) -> None:
        """Refuse a row if the test holds for any element."""
        self._tests.append(test)

    def finite(self, value: Value, allow_nan: bool = False) -> None:
        """Refuse infinity, and perhaps NaN, as scikit-learn's validation does."""
        positions: Ints = np.arange(value.width)
        while isinstance(value, Take):
            positions = value.positions[positions]
            value = value.source
        if value not in self._bans:
            self._bans[value] = np.zeros(value.width, np.int8)
        self._bans[value][positions] |= _INFINITY if allow_nan else _INFINITY | _NAN

    def guard(self, scores: Value) -> Value:
        """Turn the scores of a refused row into NaN."""
        tests = (*self._needed(), *self._tests)
        if not tests:
            return scores
        return scores + Poison(tests).named("poison", "NaN if Python would refuse the row")

    def _needed(self) -> Iterator[Value]:
        """Yield a test for each ban, unless a later test would catch the same number."""
        caught: dict[Value, _Bans | int] = defaultdict(int)
        for value, bans in self._bans.items():
            for source, passed in _sources(value, bans):
                caught[source] = caught[source] | passed
        for value, bans in self._bans.items():
            left = bans & ~caught[value]
            for ban in np.unique(left[left > 0]):
                part = value.take(np.flatnonzero(left == ban))
                if ban == _INFINITY:
                    yield isinf(part)
                else:
                    yield isnan(part) if ban == _NAN else apply("not", apply("isfinite", part))


def _sources(value: Value, bans: _Bans) -> Iterator[tuple[Value, _Bans]]:
    """Yield the vectors whose NaN and infinities reach ``value`` unchanged, with their bans."""
    found = []
    if isinstance(value, Named):
        found = [(value.source, bans)]
    elif isinstance(value, Take):
        spread = np.zeros(value.source.width, np.int8)
        np.bitwise_or.at(spread, value.positions, bans)
        found = [(value.source, spread)]
    elif isinstance(value, Join):
        ends = np.cumsum([part.width for part in value.parts])
        found = list(zip(value.parts, np.split(bans, ends[:-1]), strict=True))
    elif isinstance(value, Apply) and value.function in _AFFINE:
        source, by = value.arguments
        if isinstance(by, Constant) and source.width == value.width:
            # Infinity times 0 is NaN, and single precision may round a small factor to 0.
            sizes = np.abs(by.values)
            least = 0 if value.function in ("add", "subtract") else 1e-30
            if ((sizes >= least) & (sizes < 1e30)).all():
                found = [(source, bans)]
    for source, passed in found:
        yield source, passed
        yield from _sources(source, passed)
