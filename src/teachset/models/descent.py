"""One pass of scikit-learn's stochastic gradient descent, as arithmetic.

A row has a dual coefficient in each score: its rate times its weight times the loss's dual. The
coefficients shrink by the penalty, and then move by that times the row. The intercept moves by
the dual coefficient alone.
"""

import math
from dataclasses import dataclass

import numpy as np

from teachset._util.arrays import Floats

SPARSE_INTERCEPT = 0.01
"""On sparse rows, scikit-learn moves the intercept by only this share of its step."""


@dataclass(frozen=True)
class Pass:
    """For each row of a pass, in order."""

    rates: Floats
    shrinks: Floats
    shares: Floats
    """Of the model after this row in the result: all the last one's, unless they are averaged."""
    to_coef: Floats
    """How much of the row's step is left in the resulting coefficients."""
    to_intercept: Floats
    """How far a dual coefficient of 1 moves the resulting intercept."""
    pace: float
    """How far a dual coefficient of 1 moves the running intercept."""


@dataclass(frozen=True)
class Schedule:
    """The rate of row ``t``, from 0, is ``first / (1 + t / delay) ** power``."""

    first: float
    delay: float
    power: float
    alpha: float
    average: int
    """The row, from 1, at which averaging starts, or 0."""

    def over(self, n_rows: int, pace: float) -> Pass:
        rates = self.first / (1 + np.arange(n_rows) / self.delay) ** self.power
        shrinks = np.maximum(1 - rates * self.alpha, 1e-300)
        counted = n_rows - self.average + 1 if 0 < self.average <= n_rows else 1
        shares = (np.arange(n_rows) >= n_rows - counted) / counted
        # In logarithms, because the product of the shrinks can underflow.
        left = np.cumsum(np.log(shrinks))
        terms = np.where(shares > 0, left - math.log(counted), -np.inf)
        to_coef = np.exp(np.logaddexp.accumulate(terms[::-1])[::-1] - left)
        return Pass(rates, shrinks, shares, to_coef, pace * np.cumsum(shares[::-1])[::-1], pace)
