"""The geometry of signed rows ``y Phi(x)``."""

import numpy as np
from scipy.linalg import LinAlgError, lstsq, qr, solve_triangular
from scipy.optimize import nnls

from teachset._util.arrays import Floats


def hull_weights(rows: Floats, heights: Floats | None = None) -> Floats:
    """Find the weights of the point of the rows' convex hull that is nearest the origin.

    That point is the direction of widest margin. If it is the origin, the weights are a relation
    that forces every row in it onto the boundary. With ``heights``, the direction is that of the
    shortest ``w`` with ``rows @ w >= heights`` (Lawson and Hanson's least-distance problem).
    """
    system = np.vstack([rows.T, np.ones(len(rows)) if heights is None else heights])
    goal = np.zeros(len(system))
    goal[-1] = 1
    weights = _without_bounds(system, goal)
    if weights is None:
        weights, _ = nnls(system, goal, maxiter=50 * len(rows) + 100)
    return weights / weights.sum()


def _without_bounds(system: Floats, goal: Floats) -> Floats | None:
    """Return the plain least-squares answer, if it happens to respect the bounds.

    It does for a smallest teaching set, where NNLS would add its thousands of rows one by one.
    """
    n = system.shape[1]
    if n > len(system):
        return None
    triangle = qr(np.column_stack([system, goal]), mode="r", check_finite=False)[0][:n]
    try:
        weights = solve_triangular(triangle[:, :n], triangle[:, n], check_finite=False)
    except LinAlgError:
        return None
    if not np.isfinite(weights).all() or weights.max() <= 0:
        return None
    negligible = -weights[weights < 0].sum() < 1e-10 * weights.max() * np.sqrt(n)
    return np.maximum(weights, 0) if negligible else None


def shortest_solution(rows: Floats, heights: Floats) -> Floats:
    """Return the shortest ``w`` with ``rows @ w = heights``."""
    return lstsq(rows, heights, lapack_driver="gelsy", cond=1e-14, check_finite=False)[0]


def span(rows: Floats, tolerance: float) -> Floats:
    """Return an orthonormal basis (as columns) of the rows' span."""
    if not rows.size:
        return np.zeros((rows.shape[1], 0))
    basis, triangle, _ = qr(rows.T, mode="economic", pivoting=True, check_finite=False)
    rank = int((np.abs(np.diag(triangle)) > tolerance).sum())
    return basis[:, :rank]


def outside(rows: Floats, basis: Floats) -> Floats:
    """Return the part of each row that is orthogonal to an orthonormal basis."""
    # Once is not enough when little is left.
    for _ in range(2):
        rows = rows - (rows @ basis) @ basis.T
    return rows
