"""Flips: discrete moves, each of which gives one row another level of one category.

A relaxed row mixes levels, and much of what it does is lost when it is rounded. Flips win that back
among valid rows. They are chosen on the Gauss-Newton model of the loss, in which the rows' numbers
make up for each as well as they can.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.linalg import solve_triangular

from teachset._util.arrays import Bools, Floats, Ints
from teachset.teachers.optimize.box import Box
from teachset.teachers.optimize.budget import BUDGET


class Quadratic(Protocol):
    """A loss near some lifted rows, as a function of which of them are replaced by others."""

    def slopes(self, rows: Ints, others: Floats) -> Floats:
        """Return the loss's first-order change with each replacement."""

    def rough_slopes(self, others: Floats) -> Floats:
        """Estimate `slopes` cheaply, with one replacement for every row. Small steps are exact."""

    def effects(self, rows: Ints, others: Floats) -> Floats:
        """Return a column for each replacement. Their products are the second derivatives."""


@dataclass(frozen=True)
class _Moves:
    """Each changes one row."""

    rows: Ints
    steps: Floats
    """What each adds to its row's coordinates."""
    slopes: Floats


def flipped(
    loss: Quadratic,
    box: Box,
    coordinates: Floats,
    nudge: float,
    conflict_price: float,
    rng: np.random.Generator,
) -> Floats:
    """Flip at most one level of each row. A ``nudge`` is a small step in a number."""
    flips = _flips(loss, box, coordinates, conflict_price)
    if not len(flips.rows):
        return coordinates
    nudges = _nudges(loss, box, coordinates, nudge, rng)
    rows = np.concatenate([flips.rows, nudges.rows])
    others = box.lift(coordinates[rows] + np.vstack([flips.steps, nudges.steps]))
    effects, helpers = np.hsplit(loss.effects(rows, others), [len(flips.rows)])

    # Project out what the numbers can make up for.
    overlap = (helpers.T @ helpers).astype(float)
    damping = BUDGET.flip_damping * np.trace(overlap) / max(len(overlap), 1) + 1e-30
    root = np.linalg.cholesky(overlap + damping * np.eye(len(overlap)))
    made_up = solve_triangular(root.astype(effects.dtype), helpers.T @ effects, lower=True)
    pull = solve_triangular(root, nudges.slopes, lower=True)
    slopes = flips.slopes - pull @ made_up
    costs = (np.square(effects).sum(axis=0) - np.square(made_up).sum(axis=0)) / 2

    found = coordinates.copy()
    while (gains := -slopes - costs).max(initial=0) > 0:
        best = gains.argmax()
        found[flips.rows[best]] += flips.steps[best]
        slopes += effects[:, best] @ effects - made_up[:, best] @ made_up
        pull += made_up[:, best]
        # The row's other flips were worked out from where it no longer is.
        costs[flips.rows == flips.rows[best]] = np.inf
    amounts = -solve_triangular(root.T, pull)
    np.add.at(found, nudges.rows, amounts[:, None] * nudges.steps)
    return found.clip(box.low, box.high)


def _flips(loss: Quadratic, box: Box, coordinates: Floats, conflict_price: float) -> _Moves:
    """Return the flips that lead most steeply downhill, a few for each cell."""
    slopes = np.full(coordinates.shape, np.inf)
    prices = np.zeros(coordinates.shape)
    if box.conflicts:
        prices += conflict_price * box.conflicts.against(coordinates)
    for group in box.groups:
        shares, own = coordinates[:, group], slopes[:, group]
        others = coordinates.copy()
        for level, indicator in enumerate(np.eye(shares.shape[1])):
            others[:, group] = indicator
            own[:, level] = loss.rough_slopes(box.lift(others))
        own += prices[:, group] - (prices[:, group] * shares).sum(axis=1, keepdims=True)
        own[shares > 0.5] = np.inf
        # Rare levels all do about the same, and would crowd out the other categories.
        own[own.argsort(axis=1).argsort(axis=1) >= BUDGET.flips_a_cell] = np.inf

    steepest = np.argsort(slopes, axis=None)[: min(BUDGET.most_flips, np.isfinite(slopes).sum())]
    rows, levels = np.divmod(steepest, len(box.low))
    steps = np.zeros((len(rows), len(box.low)))
    for group in box.groups:
        within = (group.start <= levels) & (levels < group.stop)
        steps[within, group] = -coordinates[rows[within], group]
    steps[np.arange(len(rows)), levels] += 1
    exact = loss.slopes(rows, box.lift(coordinates[rows] + steps))
    return _Moves(rows, steps, exact + (prices[rows] * steps).sum(axis=1))


def _nudges(
    loss: Quadratic, box: Box, coordinates: Floats, size: float, rng: np.random.Generator
) -> _Moves:
    """Return a small step for each number that is free to go either way, or for a sample."""
    free: Bools = (box.low + 1e-3 * size < coordinates) & (coordinates < box.high - 1e-3 * size)
    free[:, box.n_numbers :] = False
    if box.conflicts:
        free &= box.conflicts.against(coordinates) < 1e-3
    rows, numbers = rng.permutation(np.argwhere(free))[: BUDGET.most_nudges].T
    every, slopes = np.arange(len(box.low)), np.zeros(coordinates.shape)
    for number in np.unique(numbers):
        slopes[:, number] = loss.rough_slopes(box.lift(coordinates + size * (every == number)))
    return _Moves(rows, size * (every == numbers[:, None]), slopes[rows, numbers])
