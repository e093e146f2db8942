"""Move a few points of each class until a many-class model is the learner's optimum.

With ``R`` the rows' forces on the scores, ``-C weight dloss/dscores``, the objective's gradient
vanishes when ``R' X = W`` and ``R' 1`` equals the penalty's gradient in the intercepts. The
points stay in the span of ``W``'s rows, so the work does not grow with the number of features.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit, softmax

from teachset.arrays import Floats
from teachset.models.forms import MulticlassForm
from teachset.teachers.exact.linear.shared import row_space

_SOLVED = 1e-13
_MAX_STEPS = 80
_SOFTNESS = (0.3, 0.1, 0.03, 0.01)


@dataclass(frozen=True)
class Layout:
    positions: Floats
    """Of shape (n_points, rank): the scores' coordinates. Point ``i`` has class ``i mod K``."""
    weights: Floats


class Conditions:
    """The optimality conditions for one model."""

    def __init__(self, form: MulticlassForm, softness: float = 0.0) -> None:
        self.form, self.softness = form, softness
        self.left, self.values, self.right = row_space(form.coef)
        self.shift = form.intercept @ self.left
        self.base = form.intercept - self.left @ self.shift
        pull = form.intercept_pull
        needed = self.left * self.values**2 + np.outer(pull, self.shift)
        self.needed = np.column_stack([needed, pull]) if form.has_intercept else needed

    def start(self, n_points: int, total: float) -> Layout:
        """Each point a little inside its own class. Fixed noise tells a class's points apart."""
        n_classes = len(self.base)
        own = self._own(n_points)
        if self.form.loss in ("softmax", "squares"):
            scores = own - 1 / n_classes + self.form.intercept.mean()
        else:
            scores = (2 * own - 1) * (0.7 if self.form.loss == "squared_hinge" else 1.5)
        scores = scores + 0.1 * np.random.default_rng(0).standard_normal(own.shape)
        return Layout(scores @ self.left, np.full(n_points, total / n_points))

    def points(self, layout: Layout) -> Floats:
        return (layout.positions - self.shift) / self.values @ self.right

    def find(self, layout: Layout, *, reweigh: bool) -> Layout | None:
        """As `solve`, from a start that may be far off."""
        if self.form.loss == "squared_hinge":
            # A point past the hinge feels no gradient and never returns, so round the hinge first.
            for softness in _SOFTNESS:
                eased = Conditions(self.form, softness).solve(layout, reweigh=reweigh)
                layout = eased or layout
        return self.solve(layout, reweigh=reweigh)

    def solve(self, start: Layout, *, reweigh: bool) -> Layout | None:
        """Levenberg-Marquardt, by shortest steps as the unknowns outnumber the equations.

        With ``reweigh`` the weights move too, and keep their sum. None if it finds no solution.
        """
        layout, residual = start, self._residual(start)
        history, damping = [], 1.0
        for _ in range(_MAX_STEPS):
            size = float(np.linalg.norm(residual))
            history.append(size)
            if size < _SOLVED:
                return layout
            if len(history) > 10 and size > 0.9 * history[-10]:
                break
            jacobian = self._jacobian(layout, reweigh)
            normal = jacobian @ jacobian.T
            floor = 1e-14 * np.trace(normal)
            for _ in range(12):
                damped = normal + (damping * size**2 + floor) * np.eye(len(normal))
                trial = _moved(layout, -jacobian.T @ cho_solve(cho_factor(damped), residual))
                after = self._residual(trial)
                if np.linalg.norm(after) < size:
                    layout, residual, damping = trial, after, max(damping / 3, 1e-3)
                    break
                damping *= 5
            else:
                break
        return None

    def _own(self, n_points: int) -> Floats:
        return np.tile(np.eye(len(self.base)), (n_points // len(self.base), 1))

    def _extended(self, positions: Floats) -> Floats:
        ones = np.ones((len(positions), int(self.form.has_intercept)))
        return np.hstack([positions, ones])

    def _forces(self, layout: Layout) -> tuple[Floats, Floats]:
        """``R`` over the total capacity, and its derivative in each point's own position."""
        form, own = self.form, self._own(len(layout.weights))
        scores = layout.positions @ self.left.T + self.base
        signs = 2 * own - 1
        # liblinear weights a row's class only in that class's own problem.
        shared = form.loss in ("softmax", "squares")
        scale = (
            (own @ form.class_weights)[:, None] if shared else own * form.class_weights + 1 - own
        )
        scale = scale * (layout.weights / layout.weights.sum())[:, None]
        if form.loss == "softmax":
            p = softmax(scores, axis=1)
            slopes = p[:, :, None] * ((p @ self.left)[:, None] - self.left)
            return scale * (own - p), scale[:, :, None] * slopes
        if form.loss == "logistic":
            p = expit(scores)
            force, curvature = own - p, p * (1 - p)
        elif self.softness:
            gaps = (1 - signs * scores) / self.softness
            force, curvature = 2 * signs * self.softness * np.logaddexp(0, gaps), 2 * expit(gaps)
        else:
            curvature = 2.0 * ((signs * scores < 1) | (form.loss == "squares"))
            force = curvature * (signs - scores)
        return scale * force, -(scale * curvature)[:, :, None] * self.left

    def _residual(self, layout: Layout) -> Floats:
        supplied = self._forces(layout)[0].T @ self._extended(layout.positions)
        return (supplied - self.needed / (self.form.C * layout.weights.sum())).ravel()

    def _jacobian(self, layout: Layout, reweigh: bool) -> Floats:
        forces, slopes = self._forces(layout)
        extended, rank = self._extended(layout.positions), len(self.values)
        by_position = np.einsum("gjm,gl->jlgm", slopes, extended)
        for axis in range(rank):
            by_position[:, axis, :, axis] += forces.T
        jacobian = by_position.reshape(self.needed.size, -1)
        if not reweigh:
            return jacobian
        terms = np.einsum("gj,gl->jlg", forces, extended).reshape(self.needed.size, -1)
        shares = layout.weights / layout.weights.sum()
        return np.hstack([jacobian, terms - np.outer(terms.sum(axis=1), shares)])


def _moved(layout: Layout, step: Floats) -> Layout:
    positions, weights = layout.positions, layout.weights
    if len(step) > positions.size:
        weights = weights.sum() * softmax(np.log(weights) + np.clip(step[positions.size :], -2, 2))
    return Layout(positions + step[: positions.size].reshape(positions.shape), weights)
