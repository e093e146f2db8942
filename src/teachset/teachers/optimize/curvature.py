"""The Gauss-Newton matrix of the outer loss, as a preconditioner.

Rows of one class do nearly the same job, so the loss has long flat valleys. With few variables the
matrix is formed whole. With many it is a Kronecker product: rows by rows, and columns by columns.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy.linalg import blas, lapack

from teachset._util.arrays import Bools, Floats, Ints
from teachset._util.parallel import Mapper
from teachset.teachers.optimize.budget import BUDGET
from teachset.teachers.optimize.descent import Preconditioner

T = TypeVar("T")
Part = tuple[int, Ints, list[Floats]]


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


def plan(shape: tuple[int, int], width: int, age: int, n_free: int) -> Plan:
    """Plan the matrix after ``age`` steps, for scores that each depend on ``width`` rows.

    Far from the optimum the matrix is a poor guide, so it starts cheap and heavily damped. Later it
    costs about as much as the steps that it serves.
    """
    n_coordinates, n_own = n_free, width * n_free // shape[0]
    damping = max(
        BUDGET.last_damping, BUDGET.first_damping * 0.5 ** (age / BUDGET.damping_half_life)
    )
    affordable = 4 * n_free * width * shape[1] <= 15_000_000
    late = age >= 120 and affordable
    if n_coordinates <= 800 and age > 0 and affordable:
        return Plan(True, max(4 * n_coordinates, 500), damping, 20)
    if n_coordinates <= 4000 and (n_coordinates <= 1300 or 500 <= n_own <= 1300) and late:
        return Plan(True, 5 * n_coordinates, damping, 60)
    n_points = int(np.clip(3_000_000 // (width * shape[1]), 200, 4000)) if age else 300
    # With very many classes, the matrix is made of thousands of small parts.
    return Plan(False, n_points, damping, 60 if 25 * width < shape[0] else 20)


def preconditioner(
    slice_of: Callable[[T], Slice],
    tasks: Sequence[T],
    shape: tuple[int, int],
    free: Bools,
    plan: Plan,
    mapper: Mapper,
) -> Preconditioner:
    """Build a preconditioner for the rows' coordinates, flattened, and then the log scales."""

    def part(task: T) -> Part:
        own = slice_of(task)
        found, scores = own.jacobian, own.scores.astype(own.jacobian.dtype)
        if plan.whole:
            variables = (own.rows[:, None] * shape[1] + np.arange(shape[1])).ravel()
            variables = np.append(variables, shape[0] * shape[1] + own.scale)
            flat = np.column_stack([found.reshape(len(found), -1), scores])[:, free[variables]]
            return own.scale, variables[free[variables]], [own.factor * (flat.T @ flat)]
        by_row = found.transpose(1, 0, 2).reshape(len(own.rows), -1)
        by_column = found.reshape(-1, shape[1])
        factors = by_row @ by_row.T, by_column.T @ by_column, scores @ scores
        return own.scale, own.rows, [own.factor * f for f in factors]

    if plan.whole:
        return _whole(mapper(part, tasks), shape[0] * shape[1], free, plan.damping)
    return _kronecker(mapper(part, tasks), shape, len(free) - shape[0] * shape[1], plan.damping)


def _whole(parts: Iterable[Part], size: int, free: Bools, damping: float) -> Preconditioner:
    """Factorise the whole matrix over the free variables. Those from ``size`` on are scales."""
    place, is_scale = np.cumsum(free) - 1, np.flatnonzero(free) >= size
    matrix = np.zeros((len(is_scale), len(is_scale)), dtype=np.float32)
    for _, variables, (block,) in parts:
        if len(block) == len(matrix):
            matrix += block
        else:
            matrix[np.ix_(place[variables], place[variables])] += block
    diagonal = matrix.diagonal().astype(float)
    typical = diagonal[~is_scale].sum() / max(np.sum(~is_scale), 1) + 1e-30
    for kind, share in (~is_scale, damping), (is_scale, BUDGET.scale_damping):
        diagonal[kind] += share * diagonal[kind].sum() / max(kind.sum(), 1) + 1e-30
    # Scaled to a unit diagonal, and a little more, it stays definite in single precision.
    unit = diagonal**-0.5
    matrix *= unit.astype(np.float32)
    matrix *= unit.astype(np.float32)[:, None]
    np.fill_diagonal(matrix, 1 + 1e-4)
    # Subnormal products would slow the factorisation many times over.
    matrix += np.float32(1e-10)
    factor, failed = lapack.spotrf(matrix.T, clean=False, overwrite_a=True)

    def apply(vector: Floats) -> Floats:
        # A variable that has left its bound since moves as a typical one would alone.
        found, own = vector / typical, (unit * vector[free]).astype(np.float32)
        if len(own) and not failed:
            own = blas.strsv(factor, blas.strsv(factor, own, trans=1))
        found[free] = unit * own
        return found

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
    by_scale += BUDGET.scale_damping * by_scale.mean() + 1e-300
    left, right = (
        np.linalg.inv(A + (damp * A.diagonal().mean() + 1e-300) * np.eye(len(A)))
        for A, damp in (
            (by_row, damping),
            (by_column, BUDGET.column_damping[shape[1] > BUDGET.many_columns]),
        )
    )

    def apply(vector: Floats) -> Floats:
        moved = left @ vector[:-n_scales].reshape(shape) @ right
        return np.concatenate([moved.ravel(), vector[-n_scales:] / by_scale])

    return apply
