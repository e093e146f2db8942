"""The hinge loss: one SVM dual for each of a classifier's scores, solved all at once.

In signed weights ``w = y a`` a dual is ``min w'Kw / 2 - y'w`` over a box, with
``sum(w) = 0`` when there is an intercept ``b``. A log barrier ``mu`` on the box makes the solution
smooth in ``K``, and leaves a gradient on rows that are not support vectors.
"""

from dataclasses import dataclass

import numpy as np

from teachset._util.arrays import Floats, sums
from teachset.models.losses import HINGE, Loss
from teachset.models.problems.base import Problem

_MAX_NEWTON_STEPS = 60


@dataclass(frozen=True, kw_only=True)
class Hinge(Problem):
    """A soft-margin classifier."""

    penalties: Floats
    """``C`` for each class, class weights included. Infinite for a hard margin."""
    loss: Loss = HINGE

    differentiable = True


@dataclass(frozen=True)
class DualSolution:
    """Arrays have one line for each dual, padded to the longest."""

    weights: Floats
    intercepts: Floats
    newton: Floats
    """The Jacobian of the optimality conditions in (weights, intercept)."""
    recentring: Floats
    """The derivative of the intercept's shift (see ``_recentre``) in the rows' residuals."""


class Duals:
    """The duals for rows with fixed labels. Each solve starts from the last one's solution."""

    def __init__(self, signs: Floats, limits: Floats, *, intercept: bool) -> None:
        """Set up duals. ``signs`` has each row's label in each, or zero, and ``limits`` its C."""
        width = np.count_nonzero(signs, axis=1).max()
        self.rows = np.argsort(signs == 0, axis=1, kind="stable")[:, :width]
        self.signs = np.take_along_axis(signs, self.rows, axis=1)
        self.intercept = intercept
        self._limits = limits[self.rows]
        self._cells = self.rows[:, :, None] * len(limits) + self.rows[:, None, :]
        self.n_rows = len(limits)
        self._typical = 0.0
        self._state: list[Floats] | None = None

    def solve(self, gram: Floats, barrier: float) -> DualSolution:
        """Solve by primal-dual Newton. ``barrier`` is relative to a typical weight."""
        y, used = self.signs, np.abs(self.signs)
        n_duals, width = y.shape
        K = gram.ravel()[self._cells] * (used[:, :, None] * used[:, None, :])
        # Fixed at the first solve, so that the barrier does not move with the rows.
        self._typical = self._typical or min(self._limits.min() / 10, 1 / gram.diagonal().mean())
        mu = barrier * self._typical
        newton = np.zeros((n_duals, width + 1, width + 1))
        newton[:, :-1, :-1] = K
        newton[:, -1, :-1] = newton[:, :-1, -1] = used * self.intercept
        newton[:, -1, -1] = not self.intercept
        diagonal = np.arange(width)
        own = K[:, diagonal, diagonal] + (1 - used)

        if self._state is None:
            a = np.minimum(self._limits / 2, 5 * self._typical)
            self._state = [a, self._limits - a, np.ones_like(a), np.ones_like(a), np.zeros(n_duals)]
        # `room` is C - a, kept apart so that it does not round to zero; `low` and `high` are the
        # multipliers of a >= 0 and room >= 0.
        a, room, low, high, b = self._state
        active = np.arange(n_duals)
        for _ in range(_MAX_NEWTON_STEPS):
            p = active if len(active) < n_duals else slice(None)
            # Far from the central path, aim at a point that Newton's method can reach.
            gap = (used[p] * (a[p] * low[p] + room[p] * high[p])).sum(1) / (2 * used[p].sum(1))
            aim = np.maximum(mu, gap / 10)[:, None]
            w = y[p] * a[p]
            residual = y[p] - np.einsum("pij,pj->pi", K[p], w) - used[p] * b[p, None]
            right = np.empty((len(w), width + 1))
            right[:, :-1] = residual + y[p] * (aim / a[p] - aim / room[p])
            right[:, -1] = -w.sum(axis=1) * self.intercept
            newton[active[:, None], diagonal, diagonal] = own[p] + low[p] / a[p] + high[p] / room[p]
            step = np.linalg.solve(newton[p], right[..., None])[..., 0]

            da = y[p] * step[:, :-1]
            up, down = da / a[p], -da / room[p]
            d_low = used[p] * (aim / (a[p] * low[p]) - 1 - up)
            d_high = used[p] * (aim / (room[p] * high[p]) - 1 - down)
            relative = np.stack([up, down, d_low, d_high])
            length = 0.99 / np.maximum(-relative.min(axis=(0, 2)), 0.99)
            for variable, change in zip((a, room, low, high), relative, strict=True):
                variable[p] *= 1 + length[:, None] * change
            b[p] += length * step[:, -1]
            # Convergence is quadratic, so the error left is about the square of the last step.
            active = active[(np.abs(relative).max(axis=(0, 2)) > 3e-3) | (aim[:, 0] > mu)]
            if not len(active):
                break
        else:
            self._state = None  # a stalled iterate is a worse start than none

        newton[:, diagonal, diagonal] = own + low / a + high / room
        w = y * a
        if not self.intercept:
            return DualSolution(w, b.copy(), newton, np.zeros_like(w))
        shift, slope = _recentre(y - np.einsum("pij,pj->pi", K, w) - used * b[:, None], barrier)
        return DualSolution(w, b + shift, newton, slope)

    def backward(
        self, solution: DualSolution, gram: Floats, d_weights: Floats, d_intercepts: Floats
    ) -> Floats:
        """Turn a gradient in the weights and intercepts into one in ``gram``, by the adjoint."""
        used = np.abs(self.signs)
        d_residual = d_intercepts[:, None] * solution.recentring
        right = np.column_stack(
            [
                used * (d_weights - np.einsum("pij,pj->pi", gram.ravel()[self._cells], d_residual)),
                (d_intercepts - d_residual.sum(axis=1)) * self.intercept,
            ]
        )
        adjoint = np.linalg.solve(solution.newton, right[..., None])[:, :-1, 0]
        products = (adjoint + d_residual)[:, :, None] * solution.weights[:, None, :]
        return -sums(self._cells.ravel(), products.ravel(), gram.size).reshape(gram.shape)

    def spread(self, values: Floats) -> Floats:
        """Lay each dual's values out over all rows: shape (n_duals, n_rows)."""
        out = np.zeros((len(values), self.n_rows))
        np.put_along_axis(out, self.rows, values, axis=1)
        return out


def _recentre(residual: Floats, barrier: float) -> tuple[Floats, Floats]:
    """Return the shift from the barrier's intercept to LIBSVM's, and its gradient.

    With no free support vector a whole interval of intercepts is optimal. The barrier takes its
    analytic centre and LIBSVM its midpoint. A free vector has a residual near zero, which fades
    the shift out.
    """
    pairs = np.arange(len(residual))
    sides = np.stack([residual, -residual])
    sides = np.where(sides > 0, sides, np.inf)
    nearest = sides.argmin(axis=2)
    bounded = np.isfinite(sides.min(axis=2)).all(axis=0)
    above, below = np.where(bounded, np.maximum(sides.min(axis=2), 1e-30), 1.0)
    fade = bounded / (1 + barrier / above**2 + barrier / below**2)
    shift = fade * (above - below) / 2
    slope = np.zeros_like(residual)
    slope[pairs, nearest[0]] += fade / 2 + 2 * barrier * shift * fade / above**3
    slope[pairs, nearest[1]] += fade / 2 - 2 * barrier * shift * fade / below**3
    return shift, slope
