"""One pass of scikit-learn's stochastic gradient descent, as arithmetic.

A row gives each score a *pull*: its rate times its weight times the loss's force. The coefficients
shrink by the penalty and then move by the pull times the row. The intercept moves by the pull.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from teachset._util.arrays import Floats

SPARSE_INTERCEPT = 0.01
"""On sparse rows, scikit-learn moves the intercept by only this share of the pull."""


@dataclass(frozen=True)
class Force:
    """Minus a loss's slope, given the *gap*: ``y - score``, or ``1 - y score`` for a class."""

    start: float
    """The gap at which the force sets in."""
    gain: float
    """How fast it then rises. Infinite for a force that is all or nothing."""
    most: float
    two_sided: bool = False

    @property
    def stepped(self) -> bool:
        return math.isinf(self.gain)

    def __call__(self, gaps: Floats) -> Floats:
        beyond = (np.abs(gaps) if self.two_sided else gaps) - self.start
        if self.stepped:
            size = float(self.most) * (beyond > 0 if self.two_sided else beyond >= 0)
        else:
            size = np.clip(self.gain * beyond, 0, self.most)
        return np.sign(gaps) * size if self.two_sided else size

    def slope(self, gaps: Floats) -> Floats:
        size = np.abs(self(gaps))
        return np.where((size > 0) & (size < self.most), self.gain, 0.0)

    def gap(self, forces: Floats) -> Floats:
        """A gap that gives each force, well clear of any step."""
        beyond = np.abs(forces) / self.gain + (np.abs(forces) >= self.most * (1 - 1e-12))
        idle = 0.0 if self.two_sided else self.start - 1
        return np.where(forces == 0, idle, np.sign(forces) * (self.start + beyond))


@dataclass(frozen=True)
class LogisticForce(Force):
    def __call__(self, gaps: Floats) -> Floats:
        return expit(gaps - 1)

    def slope(self, gaps: Floats) -> Floats:
        return self(gaps) * (1 - self(gaps))

    def gap(self, forces: Floats) -> Floats:
        return 1 + logit(np.maximum(forces, 1e-12))


def force_of(loss: str, epsilon: float) -> Force:
    return {
        "hinge": Force(0, math.inf, 1),
        "perceptron": Force(1, math.inf, 1),
        "squared_hinge": Force(0, 2, math.inf),
        "modified_huber": Force(0, 2, 4),
        "log_loss": LogisticForce(0, 0.25, 1),
        "squared_error": Force(0, 1, math.inf, two_sided=True),
        "huber": Force(0, 1, epsilon, two_sided=True),
        "epsilon_insensitive": Force(epsilon, math.inf, 1, two_sided=True),
        "squared_epsilon_insensitive": Force(epsilon, 2, math.inf, two_sided=True),
    }[loss]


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
    """How far a unit pull moves the resulting intercept."""
    pace: float
    """How far a unit pull moves the running intercept."""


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
