"""The Gauss-Newton matrix of the outer loss, as a preconditioner.

Rows of one class do nearly the same job, so the loss has long flat valleys. With few variables the
matrix is formed whole. With many it is a Kronecker product: rows by rows, and columns by columns.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from teachset.arrays import Bools, Floats, Ints
from teachset.kernels import DotKernel
from teachset.parallel import Mapper
from teachset.teachers.optimize.box import Box
from teachset.teachers.optimize.descent import Preconditioner
from teachset.teachers.optimize.duals import DualSolution, PairDuals

# Each is a share of the mean diagonal.
_FIRST_DAMPING = 0.3
_LAST_DAMPING = 3e-4
_HALF_LIFE = 20
_COLUMN_DAMPING = 0.3
_SCALE_DAMPING = 0.1


@dataclass(frozen=True)
class Sample:
    """Reference points drawn in proportion to the curvature that they add to one pair's score."""

    left: Floats
    pairs: Ints
    curvature: float
    """What each adds."""


@dataclass(frozen=True)
class Plan:
    whole: bool
    n_points: int
    damping: float
    lifetime: int
    """The steps that the matrix serves."""


def plan(shape: tuple[int, int], width: int, age: int) -> Plan:
    """For rows of which a pair has ``width``, after ``age`` steps.

    Far from the optimum the matrix is a poor guide, so it starts cheap and heavily damped. Later it
    costs about as much as the steps that it serves.
    """
    n_coordinates, n_own = shape[0] * shape[1], width * shape[1]
    damping = max(_LAST_DAMPING, _FIRST_DAMPING * 0.5 ** (age / _HALF_LIFE))
    if n_coordinates <= 1300 and age > 0:
        return Plan(True, max(4 * n_coordinates, 500), damping, 20)
    if n_coordinates <= 4000 and 500 <= n_own <= 1300 and age >= 120:
        return Plan(True, 5 * n_coordinates, damping, 60)
    n_points = int(np.clip(3_000_000 // n_own, 200, 4000)) if age else 300
    return Plan(False, n_points, damping, 20)


def jacobian(
    kernel: DotKernel, rows: Floats, solution: DualSolution, pair: int, left: Floats
) -> tuple[Floats, Floats]:
    """A pair's scores at the points, and their derivative in its rows: shape (n, width, d)."""
    weights, width = solution.weights[pair], len(rows)
    right, own = kernel.right(rows), kernel.left(rows)
    # How moving row j changes the score at row i, and so the weights and the intercept.
    slope = kernel.link_and_slope(own @ right.T)[1]
    forcing = kernel.through_right(rows, (slope * weights)[:, :, None] * own[:, None, :])
    forcing[np.diag_indices(width)] += kernel.through_right(rows, (slope * weights) @ own)

    dtype = left.dtype
    values, slope = kernel.link_and_slope(left @ right.T.astype(dtype))
    basis = np.column_stack([values, np.ones(len(left))])
    response = np.linalg.solve(solution.newton[pair], basis.T)[:-1].T.astype(dtype)
    moved = (slope * weights.astype(dtype))[:, :, None] * left[:, None, :]
    found = kernel.through_right(rows.astype(dtype), moved)
    found -= (response @ forcing.reshape(width, -1).astype(dtype)).reshape(found.shape)
    return values @ weights + solution.intercepts[pair], found


def preconditioner(
    kernel: DotKernel,
    box: Box,
    duals: PairDuals,
    solution: DualSolution,
    rows: Floats,
    scales: Floats,
    sample: Sample,
    free: Bools,
    plan: Plan,
    mapper: Mapper,
) -> Preconditioner:
    """For the rows' coordinates, flattened, followed by the pairs' log scales."""
    shape = len(rows), len(box.low)

    def part(task: tuple[int, Ints]) -> tuple[int, Ints, Any]:
        pair, members = task
        used = np.count_nonzero(duals.signs[pair])
        scores, found = jacobian(
            kernel, rows[duals.rows[pair]], solution, pair, sample.left[members]
        )
        found = box.pull(found[:, :used])
        factor = sample.curvature * scales[pair] ** 2
        if plan.whole:
            flat = np.column_stack([found.reshape(len(found), -1), scores.astype(found.dtype)])
            return pair, duals.rows[pair, :used], factor * (flat.T @ flat)
        by_row = found.transpose(1, 0, 2).reshape(used, -1)
        by_column = found.reshape(-1, shape[1])
        factors = by_row @ by_row.T, by_column.T @ by_column, scores @ scores
        return pair, duals.rows[pair, :used], [factor * f for f in factors]

    tasks = [
        (int(pair), members)
        for pair in np.unique(sample.pairs)
        for members in np.array_split(np.flatnonzero(sample.pairs == pair), 1 + (len(scales) == 1))
        if len(members)
    ]
    parts = mapper(part, tasks)
    if plan.whole:
        return _whole(parts, shape, free, plan.damping)
    return _kronecker(parts, shape, len(scales), plan.damping)


def _whole(parts: Any, shape: tuple[int, int], free: Bools, damping: float) -> Preconditioner:
    (n_rows, n_columns), size = shape, shape[0] * shape[1]
    matrix = np.zeros((len(free), len(free)), dtype=np.float32)
    by_row = matrix[:size, :size].reshape(n_rows, n_columns, n_rows, n_columns)
    for pair, members, block in parts:
        own = block[:-1, :-1].reshape(len(members), n_columns, len(members), n_columns)
        by_row[members[:, None], :, members, :] += own.transpose(0, 2, 1, 3)
        matrix[size + pair, :size].reshape(shape)[members] += block[-1, :-1].reshape(-1, n_columns)
        matrix[size + pair, size + pair] += block[-1, -1]
    diagonal = matrix.diagonal().astype(float)
    for kind, share in (slice(size), damping), (slice(size, None), _SCALE_DAMPING):
        diagonal[kind] += share * diagonal[kind].mean() + 1e-30
    # Scaled to a unit diagonal, and a little more, it stays definite in single precision.
    unit = diagonal**-0.5
    matrix *= (unit * free).astype(np.float32)
    matrix *= (unit * free).astype(np.float32)[:, None]
    np.fill_diagonal(matrix, 1 + 1e-4)
    # Subnormal products would slow the factorisation many times over.
    matrix += np.float32(1e-10)
    factor, failed = lapack.spotrf(matrix.T, clean=False, overwrite_a=True)
    if failed:
        return lambda vector: unit**2 * vector

    def apply(vector: Floats) -> Floats:
        half = blas.strsv(factor, (unit * vector).astype(np.float32), trans=1)
        return unit * blas.strsv(factor, half)

    return apply


def _kronecker(parts: Any, shape: tuple[int, int], n_pairs: int, damping: float) -> Preconditioner:
    by_row, by_column = np.zeros((shape[0], shape[0])), np.zeros((shape[1], shape[1]))
    by_pair = np.zeros(n_pairs)
    for pair, members, (row_part, column_part, pair_part) in parts:
        by_row[np.ix_(members, members)] += row_part
        by_column += column_part
        by_pair[pair] += pair_part
    by_column /= np.trace(by_column) + 1e-300
    by_pair += _SCALE_DAMPING * by_pair.mean() + 1e-300
    left, right = (
        np.linalg.inv(A + (damp * A.diagonal().mean() + 1e-300) * np.eye(len(A)))
        for A, damp in ((by_row, damping), (by_column, _COLUMN_DAMPING))
    )

    def apply(vector: Floats) -> Floats:
        moved = left @ vector[:-n_pairs].reshape(shape) @ right
        return np.concatenate([moved.ravel(), vector[-n_pairs:] / by_pair])

    return apply
