"""The Gauss-Newton matrix of the outer loss, as a preconditioner.

Rows of one class do nearly the same job, so the loss has long flat valleys. With few variables the
matrix is formed whole. With many it is a Kronecker product: rows by rows, and columns by columns.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from teachset.arrays import Bools, Floats, Ints
from teachset.kernels import DotKernel
from teachset.parallel import Mapper
from teachset.teachers.optimize.box import Box
from teachset.teachers.optimize.descent import Preconditioner
from teachset.teachers.optimize.duals import DualSolution, PairDuals

MAX_WHOLE = 1300
"""The most coordinates for which the whole matrix is worth its cost."""
# Each is a share of the mean diagonal.
_DAMPING = 2e-4
_ROW_DAMPING = 5e-4
_COLUMN_DAMPING = 0.3
_SCALE_DAMPING = 0.1


@dataclass(frozen=True)
class Sample:
    """Reference points drawn in proportion to the curvature that they add to one pair's score."""

    left: Floats
    pairs: Ints
    curvature: float
    """What each adds."""


def sample_size(shape: tuple[int, int], width: int) -> int:
    """Points enough for rows of this shape, of which a pair has ``width``."""
    if shape[0] * shape[1] <= MAX_WHOLE:
        return max(4 * shape[0] * shape[1], 500)
    return int(np.clip(3_000_000 // (width * shape[1]), 200, 4000))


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
    mapper: Mapper,
) -> Preconditioner:
    """For the rows' coordinates, flattened, followed by the pairs' log scales."""
    shape = len(rows), len(box.low)
    whole = len(free) - len(scales) <= MAX_WHOLE

    def part(task: tuple[int, Ints]) -> tuple[int, Ints, Any]:
        pair, members = task
        used = np.count_nonzero(duals.signs[pair])
        scores, found = jacobian(
            kernel, rows[duals.rows[pair]], solution, pair, sample.left[members]
        )
        found = box.pull(found[:, :used])
        factor = sample.curvature * scales[pair] ** 2
        if whole:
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
    return _whole(parts, shape, free) if whole else _kronecker(parts, shape, len(scales))


def _whole(parts: Any, shape: tuple[int, int], free: Bools) -> Preconditioner:
    n_coordinates = shape[0] * shape[1]
    matrix = np.zeros((len(free), len(free)))
    for pair, members, block in parts:
        cells = (members[:, None] * shape[1] + np.arange(shape[1])).ravel()
        cells = np.append(cells, n_coordinates + pair)
        if len(cells) == len(free):
            matrix += block
        else:
            matrix[np.ix_(cells, cells)] += block
    diagonal = matrix.diagonal().copy()
    matrix *= np.outer(free, free)
    for kind, damping in (
        (slice(n_coordinates), _DAMPING),
        (slice(n_coordinates, None), _SCALE_DAMPING),
    ):
        diagonal[kind] += damping * diagonal[kind].mean() + 1e-300
    # The factor outweighs single precision's rounding, which could make the matrix indefinite.
    np.fill_diagonal(matrix, diagonal * (1 + 1e-4))
    factor = linalg.cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    return lambda vector: linalg.cho_solve(factor, vector, check_finite=False)


def _kronecker(parts: Any, shape: tuple[int, int], n_pairs: int) -> Preconditioner:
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
        for A, damp in ((by_row, _ROW_DAMPING), (by_column, _COLUMN_DAMPING))
    )

    def apply(vector: Floats) -> Floats:
        moved = left @ vector[:-n_pairs].reshape(shape) @ right
        return np.concatenate([moved.ravel(), vector[-n_pairs:] / by_pair])

    return apply
