"""The outer loss: how far the student's class scores are from the target's, with its gradient.

A reference point of class ``c`` has one score against each rival class. The loss is the
cross-entropy between a softmax of the target's scores and one of the student's. Each pair's scores
have a free scale, since only their signs decide a prediction.
"""

from dataclasses import dataclass

import numpy as np

from teachset.arrays import Floats, Ints, blocks
from teachset.kernels import DotKernel
from teachset.models.scoring import rival_pairs
from teachset.parallel import Mapper
from teachset.teachers.optimize.duals import DualSolution, PairDuals
from teachset.teachers.pool import MAX_LOGIT, rival_chances


@dataclass(frozen=True)
class Block:
    """Reference points of one class, few enough for their kernel values to stay in cache."""

    label: int
    left: Floats
    """The kernel's ``left`` of the points, transposed: shape (n_columns + 1 or 2, n)."""
    weight: Floats
    wanted: Floats
    """The target's probability of each rival, times ``weight``: shape (n_classes - 1, n)."""


def make_blocks(
    kernel: DotKernel, points: Floats, labels: Ints, logits: Floats, weight: Floats, n_rows: int
) -> list[Block]:
    """Group reference points by class. ``logits`` are each point's log-odds of its rivals."""
    dtype: type = np.float32 if kernel.stationary else np.float64
    wanted = rival_chances(logits) * weight[:, None]
    made = []
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        for part in blocks(len(members), n_rows, 3 << 16):
            chosen = members[part]
            arrays = kernel.left(points[chosen]).T, weight[chosen], wanted[chosen].T
            made.append(Block(int(label), *[np.array(a, dtype, order="C") for a in arrays]))
    return made


def softmax_loss(logits: Floats, block: Block) -> tuple[float, Floats]:
    """A block's loss, and its gradient in the rivals' log-odds."""
    odds = np.clip(logits, -MAX_LOGIT, MAX_LOGIT)
    excess = np.maximum(logits.max(axis=0) - MAX_LOGIT, 0)
    np.exp(odds, out=odds)
    total = 1 + odds.sum(axis=0)
    loss = float(block.weight @ (np.log(total) + excess)) - float(np.vdot(block.wanted, logits))
    odds *= block.weight / total
    odds -= block.wanted
    return loss, odds


@dataclass(frozen=True)
class Evaluation:
    loss: float
    d_rows: Floats
    d_log_scales: Floats
    solution: DualSolution


def evaluate(
    kernel: DotKernel,
    duals: PairDuals,
    rows: Floats,
    log_scales: Floats,
    reference: list[Block],
    barrier: float,
    mapper: Mapper = map,
) -> Evaluation:
    """Train the student on ``rows``, and return its loss with the gradients."""
    gram = kernel.gram(rows, rows)
    solution = duals.solve(gram, barrier)
    weights = duals.spread(solution.weights)
    pairs, signs = rival_pairs(duals.second[-1] + 1)
    factors = signs * np.exp(log_scales)[pairs]
    dtype = reference[0].left.dtype
    right = kernel.right(rows).astype(dtype)
    coef = (factors[..., None] * weights[pairs]).astype(dtype)
    offset = (factors * solution.intercepts[pairs]).astype(dtype)

    def one(block: Block) -> tuple[float, Floats, Floats, Floats]:
        return block_pass(kernel, right, coef[block.label], offset[block.label], block)

    loss, d_right = 0.0, np.zeros(right.shape)
    d_weights, d_intercepts = np.zeros_like(weights), np.zeros(len(weights))
    for block, (part, d_lifted, d_coef, d_offset) in zip(
        reference, mapper(one, reference), strict=True
    ):
        loss += part
        d_right += d_lifted
        d_weights[pairs[block.label]] += factors[block.label, :, None] * d_coef
        d_intercepts[pairs[block.label]] += factors[block.label] * d_offset

    d_own = np.take_along_axis(d_weights, duals.rows, axis=1)
    d_gram = duals.backward(solution, gram, d_own, d_intercepts)
    d_rows = kernel.through_right(rows, d_right)
    d_rows += kernel.gradient(rows, rows, d_gram + d_gram.T, gram)
    d_log_scales = (d_weights * weights).sum(axis=1) + d_intercepts * solution.intercepts
    return Evaluation(loss, d_rows, d_log_scales, solution)


def block_pass(
    kernel: DotKernel, right: Floats, coef: Floats, offset: Floats, block: Block
) -> tuple[float, Floats, Floats, Floats]:
    """One block's loss, and its gradients in ``right``, ``coef`` and ``offset``."""
    values, slope = kernel.link_and_slope(right @ block.left)
    loss, d_logits = softmax_loss(coef @ values + offset[:, None], block)
    if len(coef) == 1 and slope is values:
        # With one rival the weights have rank one, and never need to be formed. The column of
        # ones in `left` then gives the gradient in `coef` for nothing.
        moments = values @ (block.left * d_logits).T
        return loss, coef.T * moments, moments[:, -1:].T, d_logits.sum(axis=1)
    pull = coef.T @ d_logits
    pull *= slope
    return loss, pull @ block.left.T, d_logits @ values.T, d_logits.sum(axis=1)
