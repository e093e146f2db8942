"""Least squares with few terms: orthogonal least squares, then swaps."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, cholesky
from scipy.linalg.blas import dtrsm

from teachset._util.arrays import Floats, Ints, blocks

# Of the mean of the diagonal. Less than this is rounding.
_LEAST_RIDGE = 1e-11
# Weights that must sum to zero pay this much for their sum.
_BALANCE = 10.0


@dataclass(frozen=True)
class Terms:
    members: Ints
    weights: Floats
    """Shape (n_members, n_outputs)."""
    lower: Floats
    """The Cholesky factor of the members' overlaps."""

    def __len__(self) -> int:
        return len(self.members)

    def gain(self, right: Floats) -> float:
        """Return how much of the squared error they remove."""
        return float(np.vdot(self.weights, right[self.members]))


def forward_selection(
    normal: Floats,
    slopes: Floats,
    lengths: Floats,
    gains_of: Callable[[Floats, Floats], Floats],
    count: int,
    floor: Floats | float,
    least: float = -np.inf,
) -> Ints:
    """Take up to ``count`` candidates in turn, each time the one that gains most above ``least``.

    ``normal`` holds the candidates' inner products, ``slopes`` those with the residual, and
    ``lengths`` their squared lengths. Each choice is projected out of the rest, whose lengths stop
    at ``floor``.
    """
    taken, chosen = np.zeros((count, len(lengths))), list[int]()
    for step in range(min(count, len(lengths))):
        gains = gains_of(slopes, lengths := np.maximum(lengths, floor))
        gains[chosen] = -np.inf
        if not gains[best := int(np.argmax(gains))] > least:
            break
        root = np.sqrt(lengths[best])
        taken[step] = (normal[best] - taken[:step, best] @ taken[:step]) / root
        slopes = slopes - np.outer(taken[step], slopes[best] / root)
        lengths = lengths - taken[step] ** 2
        chosen.append(best)
    return np.array(chosen, dtype=int)


@dataclass(frozen=True)
class GreedyLeastSquares:
    """Minimises ``w'Nw / 2 - right'w``, where ``N`` holds the overlaps of the candidates."""

    normal: Floats
    means: Floats
    """Each candidate's overlap with the intercept."""
    constant: float
    """See `ScaledKernel`."""
    unit: float
    signs: Floats
    price: float = 0.0
    """A weight against its candidate's sign keeps this share of its gain."""
    ridge: float = _LEAST_RIDGE

    @classmethod
    def of(cls, overlaps: Floats, constant: float) -> "GreedyLeastSquares":
        """Set up the problem, in place, from ``overlaps``, whose last line is the intercept's."""
        means, normal, balanced = overlaps[-1, :-1].copy(), overlaps[:-1, :-1], np.isinf(constant)
        shift = -means if balanced else np.full(len(means), constant)
        for part in blocks(*normal.shape):
            normal[part] += shift[part, None] * means
            if not balanced:
                normal[part] += constant * (means[part, None] + constant)
        unit = max(float(normal.diagonal().mean()), 1e-12 * overlaps.diagonal().mean())
        normal += _BALANCE * unit * balanced
        return cls(normal, means, constant, unit, np.zeros(len(means)))

    @property
    def balanced(self) -> bool:
        """Tell whether the intercept is free, so that the weights must sum to zero."""
        return math.isinf(self.constant)

    def right(self, features: Floats, weighted: Floats) -> Floats:
        """Return the right-hand side, given the target's values times weights that sum to one."""
        found = (features @ weighted.astype(features.dtype)).astype(float)
        return found[:-1] + np.multiply.outer(
            -self.means if self.balanced else [self.constant], found[-1]
        )

    def solved(self, members: Ints, right: Floats) -> Terms:
        """Solve for the members' weights, and drop members whose weights have a forbidden sign."""
        while True:
            normal = self.normal[np.ix_(members, members)]
            normal.flat[:: len(members) + 1] += self.ridge * self.unit
            lower = cholesky(normal.T, lower=True, overwrite_a=True, check_finite=False)
            weights = cho_solve((lower, True), right[members], check_finite=False)
            wrong = weights[:, 0] * self.signs[members] < 0
            if self.price or not wrong.any():
                return Terms(members, weights, lower)
            members = members[~wrong]
            del normal, lower

    def _rest(self, terms: Terms, right: Floats) -> tuple[Floats, Floats, Floats]:
        """Project the candidates on the members' span.

        Return that part, and the slope and length of the rest.
        """
        within = self.normal[terms.members]
        slopes = right - within.T @ terms.weights
        if len(within):  # in place, since it can be large
            within = dtrsm(1.0, terms.lower, within.T, side=1, lower=1, trans_a=1, overwrite_b=1).T
        lengths = self.normal.diagonal() - np.einsum("ij,ij->j", within, within)
        lengths[terms.members] = np.inf
        return within, slopes, lengths.clip(0) + self.ridge * self.unit

    def _gains(self, slopes: Floats, lengths: Floats, signs: Floats) -> Floats:
        """Return how much each candidate would lower the error. Outputs are on the last axis."""
        worth = np.where(slopes[..., 0] * signs < 0, self.price, 1.0)
        return worth * np.einsum("...k,...k->...", slopes, slopes) / lengths

    def grown(
        self, members: Ints, right: Floats, size: int, watch: Callable[[Terms], object] = id
    ) -> Terms:
        """Add members up to ``size``, in batches that grow with the set. ``watch`` sees each."""
        terms, stalls = self.solved(members, right), 0
        while (have := len(terms.members)) < size and stalls < (2 if have > 300 else 8):
            count = min(1 + have // (16 if have < 200 else 2), size - have)
            within, slopes, lengths = self._rest(terms, right)
            short = np.argsort(-self._gains(slopes, lengths, self.signs))[: 2 * count + 30]
            short = short[np.isfinite(lengths[short])]
            within, slopes, lengths = within[:, short], slopes[short], lengths[short]
            normal = self.normal[np.ix_(short, short)]
            normal -= within.T @ within
            del within
            least = 1e-12 * terms.gain(right)

            def gains_of(
                slopes: Floats, lengths: Floats, signs: Floats = self.signs[short]
            ) -> Floats:
                useful = lengths >= 3 * _LEAST_RIDGE * self.unit
                return useful * self._gains(slopes, lengths, signs)

            floor = self.ridge * self.unit
            new = short[forward_selection(normal, slopes, lengths, gains_of, count, floor, least)]
            if not len(new):
                break
            members = np.append(terms.members, new)
            del normal, terms
            terms = self.solved(members, right)
            stalls += len(terms.members) < have + count / 2
            watch(terms)
        return terms

    def pruned(self, terms: Terms, right: Floats, size: int) -> Terms:
        """Drop the member that is missed least, until ``size`` are left."""
        inverse, weights = cho_solve((terms.lower, True), np.eye(len(terms.lower))), terms.weights
        gone, signs = np.zeros(len(inverse), dtype=bool), self.signs[terms.members]
        for _ in range(len(gone) - size):
            worth = np.where(weights[:, 0] * signs < 0, self.price, 1.0)
            costs = worth * (weights**2).sum(axis=1) / (np.abs(inverse.diagonal()) + gone)
            gone[place := np.argmin(np.where(gone, np.inf, costs))] = True
            column = inverse[place] / inverse[place, place]
            weights = weights - np.outer(column, weights[place])
            inverse -= np.outer(column, inverse[place])
        return self.solved(terms.members[~gone], right)

    def improved(
        self, terms: Terms, right: Floats, size: int, n_rounds: int, rng: np.random.Generator
    ) -> Terms:
        """Repeat rounds that drop a few members at random, grow past ``size``, and prune back."""
        for _ in range(n_rounds):
            kept = rng.permutation(terms.members)[rng.integers(size // 10 + 2) :]
            extra = 1 + int(rng.integers(size // 2 + 2))
            found = self.pruned(self.grown(kept, right, size + extra), right, size)
            if len(found.members) < size:
                found = self.grown(found.members, right, size)
            terms = max(terms, found, key=lambda one: one.gain(right))
        return terms


def n_rounds(size: int) -> int:
    """Count the rounds to spend on a set. Each costs about the square of its size."""
    return min(size, 200_000 // size**2)
