"""The margins at which two points, one of each class, hold a binary classifier at its optimum.

A row at margin ``m`` pulls on the parameters with the force ``-C loss'(m)``. Write ``A`` for a
class's total force and ``capacity`` for ``C`` times its total weight. For points on the line
through the origin along ``w``, the objective's gradient vanishes when

    A+ - A- = pull    and    A+ m+ + A- m- = work,

where ``pull`` is the penalty's gradient in the intercept and ``work = |w|^2 + pull * b``. Without
an intercept only the second condition applies. A row's work ``A m`` is concave in its force, so
spreading a class over several points never does better.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from teachset.models.forms import BinaryForm

Pair = tuple[float, float]
"""A value for the negative class, and one for the positive."""

_TINY = 1e-300


@dataclass(frozen=True)
class Balance:
    """The two conditions, for given capacities. The unknown is the negative class's force."""

    form: BinaryForm
    capacities: Pair

    @property
    def pull(self) -> float:
        return float(self.form.intercept_pull[0])

    @property
    def work(self) -> float:
        return float(self.form.coef[0] @ self.form.coef[0] + self.pull * self.form.intercept[0])

    def surplus(self) -> float:
        """The most work that the rows can do, less what is needed. Below zero, nothing solves."""
        if not self.form.has_intercept:
            return sum(self.capacities) / self.form.loss.least_weight(np.ones(1)) - self.work
        low, high = self._range()
        if low > high:
            # No forces balance the intercept. This still rises towards capacities that do.
            return 1e100 * (high - low)
        if self.form.loss.stepped:
            return 2 * high + self.pull - self.work
        return self._excess(self._peak())

    def margins(self) -> list[Pair]:
        """The solutions: there are at most two."""
        if self.form.loss.stepped:
            return self._hinge_margins()
        low, high = self._range()
        peak = self._peak()
        ends = [end for end in (high, low) if self._excess(end) < 0]
        if self._excess(peak) <= 0:
            return [self._at(peak)]
        return [self._at(_root(self._excess, end, peak)) for end in ends]

    def _hinge_margins(self) -> list[Pair]:
        # At margin 1 a row exerts any force up to its capacity; below 1, all of it.
        found = [(1.0, 1.0)] if self.work >= abs(self.pull) else []
        if self.form.has_intercept and math.isfinite(self.form.C):
            forces = self._forces(self._range()[1])
            full = [math.isclose(a, b) for a, b in zip(forces, self.capacities, strict=True)]
            spent = sum(force for force, is_full in zip(forces, full, strict=True) if is_full)
            margin = 1 - (sum(forces) - self.work) / spent
            found.append((margin if full[0] else 1.0, margin if full[1] else 1.0))
        return found

    def _forces(self, force: float) -> Pair:
        if self.form.has_intercept:
            return force, force + self.pull
        return force, force * self.capacities[1] / self.capacities[0]

    def _range(self) -> Pair:
        negative, positive = self.capacities
        low = max(0.0, -self.pull)
        if math.isinf(self.form.loss.most):
            return low, low + 2 * (negative + positive)
        return low, min(negative, positive - self.pull) if self.form.has_intercept else negative

    def _shares(self, force: float) -> Pair:
        negative, positive = self._forces(force)
        return negative / self.capacities[0], positive / self.capacities[1]

    def _at(self, force: float) -> Pair:
        negative, positive = (1 - self.form.loss.gap_at(np.array(self._shares(force)))).tolist()
        return negative, positive

    def _excess(self, force: float) -> float:
        forces, margins = self._forces(force), self._at(force)
        return forces[0] * margins[0] + forces[1] * margins[1] - self.work

    def _peak(self) -> float:
        def slope(force: float) -> float:
            """The derivative of the rows' work, ``force * margin``."""
            shares = np.clip(self._shares(force), _TINY, self.form.loss.most * (1 - 1e-16))
            gives = shares / self.form.loss.curvature_at(shares, np.ones(2))
            return float(np.sum(self._at(force) - gives))

        low, high = self._range()
        if slope(low) <= 0 or slope(high) >= 0:
            return low if slope(low) <= 0 else high
        return _root(slope, low, high)


def _root(function: Callable[[float], float], one_end: float, other_end: float) -> float:
    return brentq(function, one_end, other_end, xtol=_TINY, maxiter=5_000)
