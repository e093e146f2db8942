"""Maps that change each number by itself, such as a scaler or a logarithm, and their inverses.

Rows move after the warp, where the learner sees straight lines, and a box there is still a box of
the user's rows.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import numpy as np
from sklearn import preprocessing

from teachset._util.arrays import Floats
from teachset.data.steps import Steps

_BY_COLUMN = (
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.PowerTransformer,
    preprocessing.QuantileTransformer,
    preprocessing.RobustScaler,
    preprocessing.StandardScaler,
)


@dataclass(frozen=True)
class Warp:
    steps: tuple[Any, ...] = ()
    """A pipeline's first steps, for a table of nothing but numbers. They have exact inverses."""
    curves: Mapping[int, Floats] = field(default_factory=dict)
    """For single columns: values and their images, both rising, of shape (2, n_knots)."""

    @classmethod
    def leading(cls, steps: Steps) -> "Warp":
        return cls(tuple(takewhile(_by_column, (step for _, step in steps.named))))

    def forward(self, values: Floats) -> Floats:
        for step in self.steps:
            values = np.asarray(step.transform(values.copy()), dtype=float)
        return self._interpolated(values, 0, 1)

    def backward(self, cells: Floats) -> Floats:
        for step in reversed(self.steps):
            cells = np.asarray(step.inverse_transform(cells.copy()), dtype=float)
        return self._interpolated(cells, 1, 0)

    def _interpolated(self, values: Floats, source: int, image: int) -> Floats:
        values = values.copy() if self.curves else values
        for column, knots in self.curves.items():
            values[:, column] = np.interp(values[:, column], knots[source], knots[image])
        return values


def _by_column(step: Any) -> bool:
    if isinstance(step, preprocessing.FunctionTransformer):
        return step.inverse_func is not None
    return isinstance(step, _BY_COLUMN)
