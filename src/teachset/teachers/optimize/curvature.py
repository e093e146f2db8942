"""The Gauss-Newton matrix of the outer loss, as a preconditioner.

Rows of one class do nearly the same job, so the loss has long flat valleys. With few variables the
matrix is formed whole. With many it is a Kronecker product: rows by rows, and columns by columns.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy.linalg import blas, lapack

from teachset.arrays import Bools, Floats, Ints
from teachset.parallel import Mapper
from teachset.teachers.optimize.descent import Preconditioner

T = TypeVar("T")
Part = tuple[int, Ints, list[Floats]]

# Each is a share of the mean diagonal.
_FIRST_DAMPING = 0.3
_LAST_DAMPING = 3e-4
_HALF_LIFE = 20
_COLUMN_DAMPING = 0.3
_SCALE_DAMPING = 0.1


@dataclass(frozen=True)
class Slice:
    """One score's derivatives, at points drawn in proportion to the curvature that they add."""

    rows: Ints
    """The rows that the score depends on."""
    jacobian: Floats
    """In those rows' coordinates: shape (n_points, len(rows), n_coordinates)."""
    scale: int
    """Which of the log scales multiplies the score."""
    scores: Floats
    factor: float
    """The curvature that each point adds."""


@dataclass(frozen=True)
class Plan:
    whole: bool
    n_points: int
    damping: float
    lifetime: int
    """The steps that the matrix serves."""


def plan(shape: tuple[int, int], width: int, age: int) -> Plan:
    """For rows of which a score depends on ``width``, after ``age`` steps.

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


def preconditioner(
    slice_of: Callable[[T], Slice],
    tasks: Sequence[T],
    shape: tuple[int, int],
    free: Bools,
    plan: Plan,
    mapper: Mapper,
) -> Preconditioner:
    """For the rows' coordinates, flattened, followed by the log scales."""

    def part(task: T) -> Part:
        own = slice_of(task)
        found, scores = own.jacobian, own.scores.astype(own.jacobian.dtype)
        if plan.whole:
            flat = np.column_stack([found.reshape(len(found), -1), scores])
            return own.scale, own.rows, [own.factor * (flat.T @ flat)]
        by_row = found.transpose(1, 0, 2).reshape(len(own.rows), -1)
        by_column = found.reshape(-1, shape[1])
        factors = by_row @ by_row.T, by_column.T @ by_column, scores @ scores
        return own.scale, own.rows, [own.factor * f for f in factors]

    if plan.whole:
        return _whole(mapper(part, tasks), shape, free, plan.damping)
    return _kronecker(mapper(part, tasks), shape, len(free) - shape[0] * shape[1], plan.damping)


def _whole(
    parts: Iterable[Part], shape: tuple[int, int], free: Bools, damping: float
) -> Preconditioner:
    (n_rows, n_columns), size = shape, shape[0] * shape[1]
    matrix = np.zeros((len(free), len(free)), dtype=np.float32)
    by_row = matrix[:size, :size].reshape(n_rows, n_columns, n_rows, n_columns)
    for scale, members, (block,) in parts:
        own = block[:-1, :-1].reshape(len(members), n_columns, len(members), n_columns)
        by_row[members[:, None], :, members, :] += own.transpose(0, 2, 1, 3)
        matrix[size + scale, :size].reshape(shape)[members] += block[-1, :-1].reshape(-1, n_columns)
        matrix[size + scale, size + scale] += block[-1, -1]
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


def _kronecker(
    parts: Iterable[Part], shape: tuple[int, int], n_scales: int, damping: float
) -> Preconditioner:
    by_row, by_column = np.zeros((shape[0], shape[0])), np.zeros((shape[1], shape[1]))
    by_scale = np.zeros(n_scales)
    for scale, members, (row_part, column_part, scale_part) in parts:
        by_row[np.ix_(members, members)] += row_part
        by_column += column_part
        by_scale[scale] += scale_part
    by_column /= np.trace(by_column) + 1e-300
    by_scale += _SCALE_DAMPING * by_scale.mean() + 1e-300
    left, right = (
        np.linalg.inv(A + (damp * A.diagonal().mean() + 1e-300) * np.eye(len(A)))
        for A, damp in ((by_row, damping), (by_column, _COLUMN_DAMPING))
    )

    def apply(vector: Floats) -> Floats:
        moved = left @ vector[:-n_scales].reshape(shape) @ right
        return np.concatenate([moved.ravel(), vector[-n_scales:] / by_scale])

    return apply
