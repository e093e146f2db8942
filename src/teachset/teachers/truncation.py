"""A Gaussian perceptron cut off at a Taylor degree: its boundary points and its anchors."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize.elementwise import find_root

from teachset._util.arrays import Floats, blocks, spanning_rows, unit_rows
from teachset.errors import NotTeachable
from teachset.kernels import Gaussian
from teachset.perceptron.spaces import GramSpace, pivoted_cholesky
from teachset.teachers.budget import BUDGET
from teachset.wording import Words

_RANK_TOLERANCE = 1e-8


@dataclass(frozen=True)
class Truncation:
    """The target ``sum weights[i] k(points[i], .)``, projected onto its first Taylor features."""

    kernel: Gaussian
    points: Floats
    weights: Floats
    centre: Floats
    """Where the series is expanded. The kernel is translation invariant, but the series is not."""
    degree: int

    @property
    def n_features(self) -> int:
        return math.comb(len(self.centre) + self.degree, self.degree)

    @property
    def radius(self) -> float:
        """Return Appendix E.2's sampling radius, ``4 sqrt(R)`` sigmas, where ``s = e^2 R``."""
        return 4 * math.sqrt(max(self.degree / math.e**2, len(self.centre))) * self.kernel.sigma

    def features(self, X: Floats) -> Floats:
        return self.kernel.taylor_features(X - self.centre, self.degree)

    @cached_property
    def coef(self) -> Floats:
        parts = blocks(len(self.points), self.n_features)
        return np.sum([self.weights[at] @ self.features(self.points[at]) for at in parts], axis=0)

    def __call__(self, X: Floats) -> Floats:
        parts = blocks(len(X), self.n_features)
        return np.concatenate([np.zeros(0), *(self.features(X[at]) @ self.coef for at in parts)])

    def target(self, X: Floats) -> Floats:
        return self.kernel.expand(X, self.points, self.weights)


def probes(truncation: Truncation, rows: Floats, rng: np.random.Generator) -> Floats:
    """Draw points to look for a change of sign on: round the rows, and across the paper's ball."""
    count = max(truncation.n_features, 1000)

    def offsets(radius: float) -> Floats:
        directions = unit_rows(rng.standard_normal((count, rows.shape[1])))
        return directions * rng.uniform(0, radius, (count, 1))

    near = rng.choice(rows, count) + offsets(2 * truncation.kernel.sigma)
    return np.vstack(
        [rng.choice(rows, count), near, truncation.centre + offsets(truncation.radius)]
    )


def boundary_points(truncation: Truncation, ends: Floats, rng: np.random.Generator) -> Floats:
    """Find up to ``q - 1`` zeros with independent features, on segments between the ``ends``."""
    values, count = truncation(ends), max(3 * truncation.n_features, 400)
    if not values.max() > 0 > values.min():
        raise NotTeachable(
            f"No boundary was found at Taylor degree {truncation.degree}: the truncated model has "
            "one sign near the data (the paper's Assumption 2 fails).",
            Words("Try another degree, or {optimize}."),
        )
    starts = rng.choice(ends[values > 0], count)
    spans = rng.choice(ends[values < 0], count) - starts

    def along(t: Floats, segments: Floats) -> Floats:
        which = segments.astype(int)
        return truncation(starts[which] + t[:, None] * spans[which])

    # The envelope makes every distant value tiny, so only the bracket may end the search.
    closeness = {"xatol": 1e-15, "fatol": 0}
    roots = find_root(along, (0.0, 1.0), args=(np.arange(count),), tolerances=closeness)
    zeros = (starts + roots.x[:, None] * spans)[roots.success]
    if len(zeros):
        order = spanning_rows(truncation.features(zeros), _RANK_TOLERANCE)
        zeros = zeros[order[: truncation.n_features - 1]]
    if not len(zeros):
        raise NotTeachable(
            f"At Taylor degree {truncation.degree} the boundary lies too many sigmas from the "
            "centre of the data for the series to reach.",
            Words("Use {optimize}."),
        )
    return zeros


def best_anchors(
    truncation: Truncation, zeros: Floats, rows: Floats, count: int, rng: np.random.Generator
) -> Floats:
    """Choose the anchors, the positive one first, that turn the student nearest the target.

    Infinitely many functions are zero on the boundary. The learner takes the anchors' own kernel
    functions with the boundary's span projected out, so the anchors decide most of the error.
    """
    kernel = truncation.kernel
    rows = rows[rng.permutation(len(rows))[: 20 * BUDGET.candidate_anchors]]
    values = truncation.target(rows)
    sides = np.where(values * truncation(rows) > 0, np.sign(values), 0)
    chosen = [np.flatnonzero(sides == side)[: BUDGET.candidate_anchors] for side in (1, -1)[:count]]
    if not all(len(side) for side in chosen):
        raise _no_anchor(truncation)
    candidates = np.concatenate(chosen)
    rows, signs = rows[candidates], sides[candidates]

    factor, kept = pivoted_cholesky(kernel.gram(zeros, zeros), GramSpace.resolution**2)
    inside = solve_triangular(factor[kept], kernel.gram(zeros[kept], rows), lower=True)
    target = solve_triangular(factor[kept], truncation.target(zeros[kept]), lower=True)
    gram = np.outer(signs, signs) * (kernel.gram(rows, rows) - inside.T @ inside)
    overlap = signs * (values[candidates] - target @ inside)

    # The student is the point nearest the origin on the segment between its two signed anchors.
    first = np.flatnonzero(signs > 0)[:, None]
    second = np.flatnonzero(signs < 0)[None, :] if count == 2 else first
    aa, ab, bb = gram[first, first], gram[first, second], gram[second, second]
    share = np.clip((bb - ab) / np.maximum(aa - 2 * ab + bb, 1e-300), 0, 1)
    square = share**2 * aa + 2 * share * (1 - share) * ab + (1 - share) ** 2 * bb
    resolved = square > (10 * GramSpace.resolution) ** 2
    if not resolved.any():
        raise _no_anchor(truncation)
    cosine = share * overlap[first] + (1 - share) * overlap[second]
    cosine = np.where(resolved, cosine / np.sqrt(np.where(resolved, square, 1)), -np.inf)
    best = [side.flat[cosine.argmax()] for side in np.broadcast_arrays(first, second)]
    return rows[best[:count]]


def _no_anchor(truncation: Truncation) -> NotTeachable:
    return NotTeachable(
        f"No anchor was found at Taylor degree {truncation.degree}: for one class, no row lies "
        "clear of the boundary on the same side of the target and of its truncation.",
        Words("Try another degree, pass rows from both sides, or use {optimize}."),
    )
