"""Move a few points of each class until a many-class model is the learner's optimum.

With ``R`` the rows' dual coefficients, ``-C weight dloss/dscores``, the objective's gradient
vanishes when ``R' X = W`` and ``R' 1`` equals the penalty's gradient in the intercepts. The
points stay in the span of ``W``'s rows, so the work does not grow with the number of features.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit, softmax

from teachset._util.arrays import Floats
from teachset.models.forms import MulticlassForm
from teachset.models.losses import GapLoss
from teachset.teachers.exact.budget import BUDGET
from teachset.teachers.exact.linear.shared import row_space

_SOLVED = 1e-13


@dataclass(frozen=True)
class Layout:
    positions: Floats
    """Of shape (n_points, rank): the scores' coordinates. Point ``i`` has class ``i mod K``."""
    weights: Floats


@dataclass(frozen=True, kw_only=True)
class _Rounded(GapLoss):
    """A squared hinge whose kink is rounded off, so that a row beyond it still has a slope.

    The search needs only its derivatives.
    """

    width: float

    def dual(self, gaps: Floats) -> Floats:
        return self.gain * self.width * np.logaddexp(0, gaps / self.width)

    def dual_slope(self, gaps: Floats) -> Floats:
        return self.gain * expit(gaps / self.width)


class Conditions:
    """The optimality conditions for one model."""

    def __init__(self, form: MulticlassForm, tick: Callable[[], None]) -> None:
        self.form, self.tick = form, tick
        self.left, self.values, self.right = row_space(form.coef)
        self.shift = form.intercept @ self.left
        self.base = form.intercept - self.left @ self.shift
        intercept_gradient = form.intercept_gradient
        needed = self.left * self.values**2 + np.outer(intercept_gradient, self.shift)
        self.needed = (
            np.column_stack([needed, intercept_gradient]) if form.has_intercept else needed
        )

    def start(self, n_points: int, total: float) -> Layout:
        """Place each point a little inside its class. Fixed noise tells a class's points apart."""
        n_classes = len(self.base)
        own = self._own(n_points)
        if self.form.weighs_rows:
            scores = own - 1 / n_classes + self.form.intercept.mean()
        else:
            scores = (2 * own - 1) * (0.7 if self.form.loss.has_margin else 1.5)
        scores = scores + 0.1 * np.random.default_rng(0).standard_normal(own.shape)
        return Layout(scores @ self.left, np.full(n_points, total / n_points))

    def can_hold(self, n_points: int, *, reweigh: bool) -> bool:
        """Tell whether the points have as many unknowns as a softmax has independent equations."""
        n_classes, width = self.needed.shape
        unknowns = n_points * (len(self.values) + reweigh)
        return not self.form.loss.coupled or unknowns >= (n_classes - 1) * width

    def points(self, layout: Layout) -> Floats:
        return (layout.positions - self.shift) / self.values @ self.right

    def find(self, layout: Layout, *, reweigh: bool) -> Layout | None:
        """Solve the conditions from a start that may be far off."""
        if (loss := self.form.loss).has_margin and not loss.two_sided:
            # A point past the hinge feels no gradient and never returns, so round the hinge first.
            for softness in BUDGET.hinge_widths:
                form = replace(self.form, loss=_Rounded(**vars(loss), width=softness))
                layout = Conditions(form, self.tick).solve(layout, reweigh=reweigh) or layout
        return self.solve(layout, reweigh=reweigh)

    def solve(self, start: Layout, *, reweigh: bool) -> Layout | None:
        """Solve by Levenberg-Marquardt, with shortest steps as unknowns outnumber equations.

        With ``reweigh`` the weights move too, and keep their sum. None if it finds no solution.
        """
        layout, residual = start, self._residual(start)
        history, damping = [], 1.0
        for _ in range(BUDGET.most_steps):
            self.tick()
            size = float(np.linalg.norm(residual))
            history.append(size)
            if size < _SOLVED:
                return layout
            if len(history) > 10 and size > 0.9 * history[-10]:
                break
            shares = layout.weights / layout.weights.sum() if reweigh else None
            duals, slopes = self._duals(layout)
            jacobian = Jacobian(duals, slopes(), self._extended(layout.positions), shares)
            normal = jacobian.normal()
            diagonal = normal.diagonal() + 1e-14 * np.trace(normal)
            for _ in range(12):
                np.fill_diagonal(normal, diagonal + damping * size**2)
                factor = cho_factor(normal.T, lower=True, check_finite=False)
                solve = partial(cho_solve, factor, check_finite=False)
                trial, after = self._step(layout, residual, jacobian, solve, damping * size**2)
                if np.linalg.norm(after) < size:
                    layout, residual, damping = trial, after, max(damping / 3, 1e-3)
                    break
                damping *= 5
            else:
                break
        return None

    def _step(
        self,
        layout: Layout,
        residual: Floats,
        jacobian: Jacobian,
        solve: Callable[[Floats], Floats],
        damping: float,
    ) -> tuple[Layout, Floats]:
        """Take a step, and correct it along the valley while that helps. It reuses the factors."""
        dual = solve(residual)
        trial = _moved(layout, -jacobian.back(dual))
        after = self._residual(trial)
        for _ in range(BUDGET.corrections):
            dual = dual + solve(after - damping * dual)
            corrected = _moved(layout, -jacobian.back(dual))
            if not np.linalg.norm(less := self._residual(corrected)) < 0.95 * np.linalg.norm(after):
                break
            trial, after = corrected, less
        return trial, after

    def _own(self, n_points: int) -> Floats:
        return np.tile(np.eye(len(self.base)), (n_points // len(self.base), 1))

    def _extended(self, positions: Floats) -> Floats:
        ones = np.ones((len(positions), int(self.form.has_intercept)))
        return np.hstack([positions, ones])

    def _duals(self, layout: Layout) -> tuple[Floats, Callable[[], Floats]]:
        """Return ``R`` over the total capacity, and a function for its derivatives."""
        loss, signs = self.form.loss, 2 * self._own(len(layout.weights)).T - 1
        scores = (layout.positions @ self.left.T + self.base).T
        weights = self.form.weights_by_score(signs, np.arange(len(layout.weights)) % len(signs))
        scale = (weights * layout.weights / layout.weights.sum()).T
        duals = -scale * loss.slope(signs, scores).T
        return duals, lambda: -scale[:, :, None] * loss.curvature_along(signs, scores, self.left)

    def _residual(self, layout: Layout) -> Floats:
        supplied = self._duals(layout)[0].T @ self._extended(layout.positions)
        return (supplied - self.needed / (self.form.C * layout.weights.sum())).ravel()


class Jacobian:
    """The residual's Jacobian. A point's part is two Kronecker products, so it is never built."""

    def __init__(self, duals: Floats, slopes: Floats, points: Floats, shares: Floats | None):
        self.duals, self.slopes, self.points = duals, slopes, points
        self.by_weight = np.zeros((0, duals.shape[1] * points.shape[1]))
        if shares is not None:
            terms = _outer(duals, points)
            self.by_weight = terms - np.outer(shares, terms.sum(axis=0))

    def normal(self) -> Floats:
        """Return ``J J'``, with rows and columns in the order (class, coordinate)."""
        duals, slopes, points = self.duals, self.slopes, self.points
        (n, k, rank), width = slopes.shape, points.shape[1]
        by_classes = (slopes @ slopes.transpose(0, 2, 1)).reshape(n, -1)
        # Axes: class, class, coordinate, coordinate.
        blocks = (by_classes.T @ _outer(points, points)).reshape(k, k, width, width)
        blocks[:, :, range(rank), range(rank)] += (duals.T @ duals)[:, :, None]
        mixed = (slopes.reshape(n, -1).T @ _outer(duals, points)).reshape(k, rank, k, width)
        normal = np.ascontiguousarray(blocks.transpose(0, 2, 1, 3))
        normal[..., :rank] += mixed.transpose(0, 3, 2, 1)
        normal[:, :rank] += mixed.transpose(2, 1, 0, 3)
        return normal.reshape(k * width, -1) + self.by_weight.T @ self.by_weight

    def back(self, residual: Floats) -> Floats:
        """Return ``J' residual``: the positions' part, and then the weights'."""
        table = residual.reshape(self.duals.shape[1], -1)
        moves = np.einsum("gjm,gj->gm", self.slopes, self.points @ table.T)
        moves += self.duals @ table[:, : self.slopes.shape[2]]
        return np.concatenate([moves.ravel(), self.by_weight @ residual])


def _outer(left: Floats, right: Floats) -> Floats:
    return (left[:, :, None] * right[:, None]).reshape(len(left), -1)


def _moved(layout: Layout, step: Floats) -> Layout:
    positions, weights = layout.positions, layout.weights
    if len(step) > positions.size:
        weights = weights.sum() * softmax(np.log(weights) + np.clip(step[positions.size :], -2, 2))
    return Layout(positions + step[: positions.size].reshape(positions.shape), weights)
