"""Quick solvers for one score on a few rows. Each gives the rows' forces, and the intercept."""

import numpy as np
from scipy.linalg.lapack import dgesv

from teachset._util.arrays import Floats, Ints
from teachset.models.losses import ClassLoss
from teachset.teachers.select.budget import BUDGET

_PIVOTS = 25


def pivoted(
    gram: Floats, signs: Floats, limits: Floats, start: Floats, *, intercept: bool
) -> tuple[Floats, Floats] | None:
    """One SVM dual by block pivoting, from the sizes of forces nearby. None if it does not settle.

    Each step guesses which rows are on the margin, and moves those that the solution contradicts.
    """
    n = len(signs)
    system = np.zeros((n + 1, n + 1))
    system[:n, :n] = gram * signs * signs[:, None]
    system[n, :n] = system[:n, n] = signs * intercept
    system.flat[:: n + 2] += 1e-9
    upper, wanted = np.append(limits, np.inf), np.append(np.ones(n), 0)
    full = np.append(start >= 0.9999 * limits, False)
    free = np.append(start > 1e-6 * start.max(), True) & ~full
    for step in range(_PIVOTS):
        sizes, on = np.where(full, upper, 0), np.flatnonzero(free)
        if intercept and len(on) == 1:
            return None
        lines = system[on]
        sizes[on] = dgesv(lines[:, on], wanted[on] - lines @ sizes)[2]
        gaps = system @ sizes - wanted
        # A force beyond its limits is cut back before any other row joins the margin.
        outside = np.maximum(-sizes, sizes - upper)[:n]
        wrong = outside if outside.max() > 0 else np.where(full, gaps, -gaps)[:n] - 1e-6
        if (worst := wrong.max()) <= 0:
            return (signs * sizes[:n])[None], sizes[n:]
        moved = np.flatnonzero(wrong >= worst * (0.5 if step < 6 else 1))
        full[moved] = free[moved] & (sizes[moved] > 0)
        free[moved] = ~free[moved]
    return None


def by_newton(
    gram: Floats,
    class_loss: ClassLoss,
    labels: Ints,
    factors: Floats,
    constant: float,
    scores: Floats,
) -> tuple[Floats, Floats] | None:
    """For a smooth loss, from the rows' ``scores`` nearby. None if it does not settle."""
    n, limits = len(labels), np.abs(class_loss.limits[0, labels]) * factors
    lines = np.column_stack([gram, np.ones(n)])
    system = np.ones((n + 1, n + 1))
    for _ in range(BUDGET.newton_steps):
        forces = class_loss.dual_coef(scores[None], labels)[0] * factors
        stiffness = class_loss.loss.curvature_at(np.abs(forces), limits)
        system[:n] = stiffness[:, None] * lines + np.eye(n, n + 1)
        system[n, n] = -1 / max(constant, 1e-12) - 1e-12
        found = dgesv(system, np.append(forces + stiffness * scores, 0))[2]
        step = lines @ found - scores
        if (longest := np.abs(step).max()) < 1e-3:
            return found[None, :n], found[n:]
        scores = scores + step * min(1, 3 / longest)
    return None
