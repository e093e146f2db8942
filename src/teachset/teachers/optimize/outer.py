"""A classifier's outer loss: train the student on the rows, and compare it with the target.

The reference points fall into groups, and a group's terms are linear in the student's scores. The
scores have learned scales wherever only their signs matter.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

from teachset._util.arrays import Floats, Ints, blocks
from teachset._util.parallel import Mapper
from teachset.kernels import DotKernel
from teachset.models.problems.duals import Duals, DualSolution
from teachset.objectives import Surrogate

Loss = Callable[[Floats, Floats, Floats], tuple[float, Floats]]


@dataclass(frozen=True)
class Block:
    """Reference points of one group, few enough for their kernel values to stay in cache."""

    terms: slice
    rows: Ints
    """The rows that those terms depend on."""
    left: Floats
    """The kernel's ``left`` of the points, transposed: shape (n_columns + 1 or 2, n)."""
    weight: Floats
    expected: Floats
    """Shape (n_terms, n)."""


@dataclass(frozen=True)
class Evaluation:
    loss: float
    d_rows: Floats
    d_log_scales: Floats
    """One for each dual."""
    solution: DualSolution
    d_right: Floats
    """The part of ``d_rows`` that goes through the points' kernel values, in its ``right``."""
    d_gram: Floats
    """The part that goes through the rows' own."""


class OuterLoss:
    wrong_side_cost = 0.0
    """On each row that the student, and so probably the target, puts in another class."""

    def __init__(
        self,
        kernel: DotKernel,
        duals: Duals,
        loss: Loss,
        maps: Sequence[sparse.csr_array],
        kept: Sequence[Ints],
        points: Floats,
        surrogate: Surrogate,
        *,
        dtype: type[np.floating[Any]],
        normalised: bool = False,
    ) -> None:
        """Cut the points into blocks.

        Group ``g`` has the terms ``kept[g]``, which ``maps[g]`` makes from the duals' scores.
        """
        self.kernel, self.duals, self.loss, self.normalised = kernel, duals, loss, normalised
        self.map, self.dtype, self.blocks = sparse.vstack(maps, format="csr"), dtype, []
        self.transposed, start = self.map.T.tocsr(), 0
        for group, (own, terms) in enumerate(zip(maps, kept, strict=True)):
            used = np.unique(own.indices)
            rows = np.unique(duals.rows[used][duals.signs[used] != 0])
            members = np.flatnonzero(surrogate.groups == group)
            for part in blocks(len(members), len(rows), 3 << 16):
                at = members[part]
                arrays = (
                    kernel.left(points[at]).T,
                    surrogate.weight[at],
                    surrogate.target[at][:, terms].T,
                )
                made = [np.array(array, dtype, order="C") for array in arrays]
                self.blocks.append(Block(slice(start, start + len(terms)), rows, *made))
            start += len(terms)

    def scales(self, solution: DualSolution, gram: Floats, log_scales: Floats) -> Floats:
        if not self.normalised:
            return np.exp(log_scales)
        weights = self.duals.spread(solution.weights)[0]
        return np.exp(log_scales) / np.sqrt(weights @ gram @ weights)

    def __call__(
        self, rows: Floats, log_scales: Floats, barrier: float, mapper: Mapper = map
    ) -> Evaluation:
        kernel, duals = self.kernel, self.duals
        gram = kernel.gram(rows, rows)
        solution = duals.solve(gram, barrier)
        weights, scales = duals.spread(solution.weights), self.scales(solution, gram, log_scales)
        right = kernel.right(rows).astype(self.dtype)
        coef, offset = self._terms(solution, scales)

        def one(block: Block) -> tuple[float, Floats, Floats, Floats]:
            own = coef[block.terms][:, block.rows]
            return block_pass(kernel, self.loss, right[block.rows], own, offset[block.terms], block)

        loss, d_right = 0.0, np.zeros(right.shape)
        d_coef, d_offset = np.zeros(coef.shape), np.zeros(len(offset))
        for block, found in zip(self.blocks, mapper(one, self.blocks), strict=True):
            loss += found[0]
            d_right[block.rows] += found[1]
            d_coef[block.terms, block.rows] += found[2]
            d_offset[block.terms] += found[3]

        d_weights = scales[:, None] * (self.transposed @ d_coef)
        d_intercepts = scales * (self.transposed @ d_offset)
        d_gram = np.zeros_like(gram)
        if self.wrong_side_cost:
            signs = duals.spread(duals.signs)
            behind = 1 - signs * scales[:, None] * (weights @ gram + solution.intercepts[:, None])
            loss += self.wrong_side_cost * np.logaddexp(0, behind)[signs != 0].sum()
            d_scores = -self.wrong_side_cost * signs * scales[:, None] * expit(behind)
            d_weights += d_scores @ gram
            d_intercepts += d_scores.sum(axis=1)
            d_gram += d_scores.T @ weights
        d_log_scales = (d_weights * weights).sum(axis=1) + d_intercepts * solution.intercepts
        if self.normalised:
            share = d_log_scales[0] / (weights[0] @ gram @ weights[0])
            d_weights -= share * weights @ gram
            d_gram -= share / 2 * weights.T @ weights
        d_own = np.take_along_axis(d_weights, duals.rows, axis=1)
        d_gram += duals.backward(solution, gram, d_own, d_intercepts)
        d_rows = kernel.through_right(rows, d_right)
        d_rows += kernel.gradient(rows, rows, d_gram + d_gram.T, gram)
        return Evaluation(loss, d_rows, d_log_scales, solution, d_right, d_gram)

    def slopes(
        self,
        rows: Floats,
        solution: DualSolution,
        scales: Floats,
        replaced: Ints,
        others: Floats,
        mapper: Mapper,
    ) -> Floats:
        """Return the first-order change as each of ``others`` takes a row's place and weight."""
        coef, offset = self._terms(solution, scales)
        old, new = (self.kernel.right(own).astype(self.dtype) for own in (rows, others))

        def one(block: Block) -> Floats:
            values = self.kernel.link(old @ block.left)
            terms = coef[block.terms] @ values + offset[block.terms, None]
            d_values = coef[block.terms].T @ self.loss(terms, block.expected, block.weight)[1]
            found = np.zeros(len(others))
            for row in np.intersect1d(replaced, block.rows):
                own = replaced == row
                found[own] = (self.kernel.link(new[own] @ block.left) - values[row]) @ d_values[row]
            return found

        return np.sum(list(mapper(one, self.blocks)), axis=0)

    def _terms(self, solution: DualSolution, scales: Floats) -> tuple[Floats, Floats]:
        """Return each term's coefficients on the rows' kernel functions, and its constant."""
        coef = self.map @ (scales[:, None] * self.duals.spread(solution.weights))
        return coef.astype(self.dtype), (self.map @ (scales * solution.intercepts)).astype(
            self.dtype
        )


def block_pass(
    kernel: DotKernel, loss: Loss, right: Floats, coef: Floats, offset: Floats, block: Block
) -> tuple[float, Floats, Floats, Floats]:
    """Return one block's loss, and its gradients in ``right``, ``coef`` and ``offset``."""
    values, slope = kernel.link_and_slope(right @ block.left)
    total, d_terms = loss(coef @ values + offset[:, None], block.expected, block.weight)
    if len(coef) == 1 and slope is values:
        # With one term the weights have rank one, and never need to be formed. The column of
        # ones in `left` then gives the gradient in `coef` for nothing.
        moments = values @ (block.left * d_terms).T
        return total, coef.T * moments, moments[:, -1:].T, d_terms.sum(axis=1)
    d_products = coef.T @ d_terms
    d_products *= slope
    return total, d_products @ block.left.T, d_terms @ values.T, d_terms.sum(axis=1)


def jacobian(
    kernel: DotKernel, rows: Floats, solution: DualSolution, dual: int, left: Floats
) -> tuple[Floats, Floats]:
    """Return a dual's scores at the points, and their derivative in its rows: (n, width, d)."""
    weights, width = solution.weights[dual], len(rows)
    right, own = kernel.right(rows), kernel.left(rows)
    # How moving row j changes the score at row i, and so the weights and the intercept.
    slope = kernel.link_and_slope(own @ right.T)[1]
    forcing = kernel.through_right(rows, (slope * weights)[:, :, None] * own[:, None, :])
    forcing[np.diag_indices(width)] += kernel.through_right(rows, (slope * weights) @ own)

    dtype = left.dtype
    values, slope = kernel.link_and_slope(left @ right.T.astype(dtype))
    moved = (slope * weights.astype(dtype))[:, :, None] * left[:, None, :]
    found = kernel.through_right(rows.astype(dtype), moved)
    forced = response(solution, dual, values) @ forcing.reshape(width, -1).astype(dtype)
    found -= forced.reshape(found.shape)
    return values @ weights + solution.intercepts[dual], found


def response(solution: DualSolution, dual: int, values: Floats) -> Floats:
    """Return how far the learner lowers the score at each point as that at each row is raised.

    ``values`` are the kernel's, between the points and the dual's rows.
    """
    basis = np.column_stack([values, np.ones(len(values))])
    return np.linalg.solve(solution.newton[dual], basis.T)[:-1].T.astype(values.dtype)
