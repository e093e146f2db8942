"""A regressor's labels are free, so any expansion that the learner can return can be taught.

Fit the expansion's weights to the target, and work out the labels that give them.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from teachset._util.arrays import Floats, Ints
from teachset.models.expansions import Expansion
from teachset.models.losses import SQUARES, GapLoss
from teachset.models.problems.base import Problem
from teachset.perceptron.spaces import pivoted_cholesky

# A label is off the target's output by alpha times its weight; this much of that counts as error.
_LABEL_COST = 3e-6
Weighted = tuple[Floats, Floats]
"""Labels, and their sample weights."""
_LEAST_RIDGE = 1e-14
_MAX_ACTIVE_SET_STEPS = 200


@dataclass(frozen=True)
class Fit:
    weights: Floats
    """Shape (n_rows, n_outputs)."""
    intercepts: Floats
    multipliers: Floats
    """Of the learner's linear constraint on each output's weights."""
    ridge: float


@dataclass(frozen=True)
class Regression(Problem, ABC):
    differentiable = True

    def fit(self, features: Floats, gram: Floats, values: Floats, start: Fit | None = None) -> Fit:
        """Fit, by least squares, the best of the expansions that the learner can return.

        ``features`` holds the kernel between the reference points and the rows, and ``gram`` that
        between the rows. The objective is half the mean squared error plus half the ridge term.
        """
        n_points, n_outputs = values.shape
        normal, right = features.T @ features / n_points, features.T @ values / n_points
        ridge = self._label_cost() + _LEAST_RIDGE * normal.trace() + 1e-300
        ridge = ridge if start is None else start.ridge
        normal[np.diag_indices_from(normal)] += ridge
        if not self.intercept:
            weights = np.linalg.solve(normal, right)
            return Fit(weights, np.zeros(n_outputs), np.zeros(n_outputs), ridge)
        means, levels = features.mean(axis=0), values.mean(axis=0)
        normal -= np.outer(means, means)
        right -= np.outer(means, levels)
        first = np.zeros(right.shape) if start is None else start.weights
        weights, multipliers = self._solve(normal, right, gram, first)
        return Fit(weights, levels - means @ weights, multipliers, ridge)

    def _label_cost(self) -> float:
        return 0.0

    @abstractmethod
    def _solve(
        self, normal: Floats, right: Floats, gram: Floats, start: Floats
    ) -> tuple[Floats, Floats]:
        """Return the weights under an intercept's constraint, and that constraint's multipliers."""

    @abstractmethod
    def labels(self, outputs: Floats, weights: Floats) -> Floats:
        """Solve for labels that give ``weights``, where the expansion has ``outputs``."""

    def support(self, expansion: Expansion) -> tuple[Floats, Floats]:
        """Return an expansion's own points, and the labels from which the learner returns it."""
        return expansion.points, self.labels(expansion(expansion.points), expansion.weights)

    def gram_gradient(self, weights: Floats, multipliers: Floats) -> Floats | None:
        """Return the loss's gradient in ``gram``, where the constraint moves with the rows."""
        return None

    @property
    def limit(self) -> float:
        """Return the largest dual coefficient that a row with no weight can have."""
        return np.inf

    @abstractmethod
    def eased(self, factor: float) -> list["Regression"]:
        """Return problems that sample weights of up to about ``factor`` can turn this one into."""

    @abstractmethod
    def weighted_labels(self, outputs: Floats, weights: Floats, spread: Floats | float) -> Weighted:
        """Return the labels and the sample weights that give the expansion's ``weights``."""

    def absorbs(self, fit: Fit) -> float:
        """Return the share of a change in the rows' kernel functions that new weights undo."""
        return 1.0

    def useful(self, gram: Floats) -> Ints:
        """Pick the rows whose kernel functions add something to the others'."""
        return np.arange(len(gram))


@dataclass(frozen=True, kw_only=True)
class Squares(Regression):
    """Kernel ridge: the weights are ``(K + alpha I)^-1 y``. An intercept is the labels' mean."""

    alpha: Floats
    """One for each output."""
    loss: GapLoss = SQUARES

    def _label_cost(self) -> float:
        return _LABEL_COST * self.alpha.min() ** 2

    def _solve(
        self, normal: Floats, right: Floats, gram: Floats, start: Floats
    ) -> tuple[Floats, Floats]:
        # The labels less their mean sum to zero: sum((K + alpha I) w) = 0.
        return _constrained(normal, right, gram.sum(axis=0) + self.alpha[0], 0.0)

    def labels(self, outputs: Floats, weights: Floats) -> Floats:
        return outputs + self.alpha * weights

    def eased(self, factor: float) -> list[Regression]:
        return [replace(self, alpha=0 * self.alpha)]

    def weighted_labels(self, outputs: Floats, weights: Floats, spread: Floats | float) -> Weighted:
        return weighted_ridge(outputs, self.alpha * weights, spread)

    def gram_gradient(self, weights: Floats, multipliers: Floats) -> Floats | None:
        moved = weights @ multipliers
        return moved + moved[:, None] if self.intercept else None

    def useful(self, gram: Floats) -> Ints:
        # Past the kernel's rank, more rows would be padding.
        kept = pivoted_cholesky(gram, 1e-13 * gram.diagonal().max())[1]
        return np.sort(kept) if len(kept) else np.arange(1)


@dataclass(frozen=True, kw_only=True)
class Tube(Regression):
    """Support vector regression: each output's weights sum to zero, and are at most ``C``."""

    C: float
    loss: GapLoss

    def _solve(
        self, normal: Floats, right: Floats, gram: Floats, start: Floats
    ) -> tuple[Floats, Floats]:
        solved = [_boxed(normal, own, self.C, at) for own, at in zip(right.T, start.T, strict=True)]
        return np.column_stack([w for w, _ in solved]), np.array([m for _, m in solved])

    def labels(self, outputs: Floats, weights: Floats) -> Floats:
        return outputs + self.loss.gap_at(weights)

    @property
    def limit(self) -> float:
        return self.C

    def eased(self, factor: float) -> list[Regression]:
        return [replace(self, C=self.C * more) for more in (factor**0.5, factor)]

    def weighted_labels(self, outputs: Floats, weights: Floats, spread: Floats | float) -> Weighted:
        return self.labels(outputs, weights), np.maximum(1.5 * np.abs(weights).max(1) / self.C, 1)

    def absorbs(self, fit: Fit) -> float:
        return float(np.mean(np.abs(fit.weights) < self.C))


def weighted_ridge(outputs: Floats, offsets: Floats, spread: Floats | float) -> Weighted:
    """Weight a ridge's rows until labels that need ``offsets`` are within 1% of the outputs."""
    weights = np.maximum(100 * np.abs(offsets / spread).max(axis=1), 1.0)
    return outputs + offsets / weights[:, None], weights


def _constrained(
    normal: Floats, right: Floats, line: Floats, total: float
) -> tuple[Floats, Floats]:
    """Minimise ``w'Nw / 2 - right'w`` where ``line'w = total``. Returns the multipliers too."""
    solved = np.linalg.solve(normal, np.column_stack([line, right]))
    multipliers = (line @ solved[:, 1:] - total) / (line @ solved[:, 0])
    return solved[:, 1:] - solved[:, :1] * multipliers, multipliers


def _boxed(normal: Floats, right: Floats, limit: float, start: Floats) -> tuple[Floats, float]:
    """Solve with ``sum(w) = 0`` and ``|w| <= limit``, by an active set from a feasible start.

    Every iterate is feasible, and the next call goes on from this one.
    """
    weights, held, multiplier = start.copy(), np.abs(start) >= limit, 0.0
    held[np.argmin(np.abs(start))] = False
    for _ in range(_MAX_ACTIVE_SET_STEPS + len(start)):
        free, slope = np.flatnonzero(~held), normal @ weights - right
        steps, multipliers = _constrained(
            normal[np.ix_(free, free)], -slope[free], np.ones(len(free)), -weights.sum()
        )
        step, multiplier = steps[:, 0], float(multipliers[0])
        room = (limit - np.sign(step) * weights[free]) / np.maximum(np.abs(step), 1e-300)
        if len(free) > 1 and room.min() < 1:
            weights[free] += room.min() * step
            blocking = np.argmin(room)
            weights[free[blocking]], held[free[blocking]] = limit * np.sign(step[blocking]), True
            continue
        weights[free] = np.clip(weights[free] + step, -limit, limit)
        inward = held * np.sign(weights) * (normal @ weights - right + multiplier)
        if inward.max() <= 1e-10 * np.abs(right).max():
            break
        held[np.argmax(inward)] = False
    return weights, multiplier
