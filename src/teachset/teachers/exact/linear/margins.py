"""The margins at which two points, one of each class, hold a binary classifier at its optimum.

A row at margin ``m`` has the dual coefficient ``-C loss'(m)``. Write ``A`` for the sum of those in
a class, and ``capacity`` for ``C`` times its total weight. For points on the line
through the origin along ``w``, the objective's gradient vanishes when

    A+ - A- = g    and    A+ m+ + A- m- = work,

where ``g`` is the penalty's gradient in the intercept and ``work = |w|^2 + g b``. Without
an intercept only the second condition applies. A row's work ``A m`` is concave in ``A``, so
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
    """The two conditions, for given capacities. The unknown is the negative class's ``A``."""

    form: BinaryForm
    capacities: Pair

    @property
    def intercept_gradient(self) -> float:
        return float(self.form.intercept_gradient[0])

    @property
    def work(self) -> float:
        return float(
            self.form.coef[0] @ self.form.coef[0] + self.intercept_gradient * self.form.intercept[0]
        )

    def surplus(self) -> float:
        """Return the most work that the rows can do, less what is needed.

        It must not be negative.
        """
        if not self.form.has_intercept:
            return sum(self.capacities) / self.form.loss.least_weight(np.ones(1)) - self.work
        low, high = self._range()
        if low > high:
            # No duals balance the intercept. This still rises towards capacities that do.
            return 1e100 * (high - low)
        if self.form.loss.stepped:
            return 2 * high + self.intercept_gradient - self.work
        return self._excess(self._peak())

    def margins(self) -> list[Pair]:
        """Solve for the two classes' margins. There are at most two solutions."""
        if self.form.loss.stepped:
            return self._hinge_margins()
        low, high = self._range()
        peak = self._peak()
        ends = [end for end in (high, low) if self._excess(end) < 0]
        if self._excess(peak) <= 0:
            return [self._at(peak)]
        return [self._at(_root(self._excess, end, peak)) for end in ends]

    def _hinge_margins(self) -> list[Pair]:
        # At margin 1 a row's dual is anything up to its capacity; below 1, it is all of it.
        found = [(1.0, 1.0)] if self.work >= abs(self.intercept_gradient) else []
        if self.form.has_intercept and math.isfinite(self.form.C):
            duals = self._duals(self._range()[1])
            full = [math.isclose(a, b) for a, b in zip(duals, self.capacities, strict=True)]
            spent = sum(dual for dual, is_full in zip(duals, full, strict=True) if is_full)
            margin = 1 - (sum(duals) - self.work) / spent
            found.append((margin if full[0] else 1.0, margin if full[1] else 1.0))
        return found

    def _duals(self, dual: float) -> Pair:
        if self.form.has_intercept:
            return dual, dual + self.intercept_gradient
        return dual, dual * self.capacities[1] / self.capacities[0]

    def _range(self) -> Pair:
        negative, positive = self.capacities
        low = max(0.0, -self.intercept_gradient)
        if math.isinf(self.form.loss.most):
            return low, low + 2 * (negative + positive)
        return low, min(
            negative, positive - self.intercept_gradient
        ) if self.form.has_intercept else negative

    def _shares(self, dual: float) -> Pair:
        negative, positive = self._duals(dual)
        return negative / self.capacities[0], positive / self.capacities[1]

    def _at(self, dual: float) -> Pair:
        negative, positive = (1 - self.form.loss.gap_at(np.array(self._shares(dual)))).tolist()
        return negative, positive

    def _excess(self, dual: float) -> float:
        duals, margins = self._duals(dual), self._at(dual)
        return duals[0] * margins[0] + duals[1] * margins[1] - self.work

    def _peak(self) -> float:
        def slope(dual: float) -> float:
            """Return the derivative of the rows' work, ``dual * margin``."""
            shares = np.clip(self._shares(dual), _TINY, self.form.loss.most * (1 - 1e-16))
            gives = shares / self.form.loss.curvature_at(shares, np.ones(2))
            return float(np.sum(self._at(dual) - gives))

        low, high = self._range()
        if slope(low) <= 0 or slope(high) >= 0:
            return low if slope(low) <= 0 else high
        return _root(slope, low, high)


def _root(function: Callable[[float], float], one_end: float, other_end: float) -> float:
    return brentq(function, one_end, other_end, xtol=_TINY, maxiter=5_000)
