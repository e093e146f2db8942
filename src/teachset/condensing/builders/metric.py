"""Coordinates in which an error in the loss's gradient is an error in the refitted model.

A gradient is a sum of the rows' kernel functions, which is known by its values at some landmarks.
Whitening those by the objective's Hessian turns it into a Newton step, measured by that Hessian.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from teachset._util.arrays import Floats, Ints, blocks, dense
from teachset.condensing.builders.budget import BUDGET
from teachset.condensing.builders.job import Job, Sample
from teachset.kernels import Kernel
from teachset.models.expansions import LINEAR, Expansion
from teachset.models.losses import Loss
from teachset.perceptron.spaces import pivoted_cholesky


@dataclass(frozen=True)
class Scores:
    """Some of the fitted model's scores, which share their rows, and their part of the loss."""

    positions: Ints
    """Among all the model's scores."""
    model: Expansion
    loss: Loss
    costs: Floats
    """Signed, of shape (n_scores, n_classes)."""
    balanced: bool

    def members(self, sample: Sample) -> Ints:
        return np.flatnonzero(self.costs[0, sample.classes])

    def part_of(self, sample: Sample) -> Sample:
        return sample if self.costs.all() else sample[self.members(sample)]

    def targets(self, sample: Sample) -> tuple[Floats, Floats]:
        """Return the ``y`` that the loss takes, and each row's cost: shape (n_scores, n_rows)."""
        costs = self.costs[:, sample.classes]
        return sample.values.T if sample.values.shape[1] else np.sign(costs), np.abs(costs)


@dataclass(frozen=True)
class Features:
    """A point's kernel values at the landmarks, and then the intercept's 1 or 0."""

    kernel: Kernel
    landmarks: Floats
    intercept: bool
    orthonormal: Floats | None
    """Maps those values to orthonormal coordinates. None if they are the point's own."""

    def __call__(self, points: Floats) -> Floats:
        found = np.empty((points.shape[0], self.landmarks.shape[0] + 1))
        own = self.orthonormal is None
        found[:, :-1] = dense(points) if own else self.kernel.gram(points, self.landmarks)
        found[:, -1] = self.intercept
        return found

    def missed(self, points: Floats) -> Floats:
        """Return the squared length of each point's kernel function outside the landmarks' span."""
        inside = self(points)[:, :-1] @ np.asarray(self.orthonormal)
        return self.kernel.gram(points, points).diagonal() - np.sum(inside**2, axis=1)

    def coefficients(self, model: Expansion) -> Floats:
        """Project a model's scores on the features: shape (n_scores, n_features)."""
        values = self.kernel.expand(self.landmarks, model.points, model.weights)
        if self.orthonormal is not None:
            values = self.orthonormal @ (self.orthonormal.T @ values)
        return np.vstack([values, model.intercepts]).T

    def in_blocks(self, points: Floats, spare: int = 256) -> Iterator[tuple[slice, Floats]]:
        """Yield blocks of rows with their features, leaving room for ``spare`` numbers a row."""
        for rows in blocks(points.shape[0], self.landmarks.shape[0] + spare, 1 << 18):
            yield rows, self(points[rows])


@dataclass(frozen=True)
class Metric:
    scores: Scores
    features: Features
    whitening: Floats
    """Of shape (n_scores, n_features, n_features). Features multiply it from the left."""
    gram: Floats
    """``whitening @ whitening.mT``, less the penalty's own part of that if there are landmarks."""
    fitted: Floats
    """The model's scores at the rows that take part in them: shape (n_scores, n_rows)."""
    coefficients: Floats
    """Their projection on the features."""
    remainder: Floats
    """For each score: the squared length of what that projection misses."""
    unit: Floats
    """For each score: 1 for a margin or a logarithm, and else the size of the residuals."""
    noise: Floats
    """For each score: the standard deviation of its sampling error, in whitened coordinates."""
    n_parameters: float
    """The effective number, summed over the scores."""

    def unprojected(self, features: Floats, fitted: Floats) -> Floats:
        """Return what the projection misses of the scores at some rows: (n_scores, n_rows)."""
        return fitted - self.coefficients @ features.T


def metrics_of(job: Job, size: int) -> list[Metric]:
    """Return a metric for each group of scores that has any of the job's rows."""
    risk, core, groups = job.risk, job.learner.core, job.risk.groups()
    expansion, found = core.expansion_of(core.fitted), []
    room = max(np.sqrt(BUDGET.landmark_cells / len(risk.costs)), BUDGET.fewest_landmarks)
    most = int(min(np.clip(2 * size, *BUDGET.landmarks), room))
    for number, (own, classes) in enumerate(groups):
        job.progress("reading the data", number, len(groups))
        if job.totals[classes].any():
            scores = Scores(
                own, expansion.of_scores(own), risk.loss, risk.costs[own], risk.balanced
            )
            found.append(_metric(job, scores, most, job.rng(1, number)))
    return found


def _metric(job: Job, scores: Scores, n_landmarks: int, rng: np.random.Generator) -> Metric:
    data = scores.part_of(job.data)
    (y, costs), fitted = scores.targets(data), scores.model(data.points).T
    on_a_scale = not data.values.shape[1] or scores.loss.log_link
    unit = np.ones(len(y)) if on_a_scale else _residual_size(y, fitted, data.weights)
    loss = scores.loss.smoothed(BUDGET.kink * unit[0])
    curvature = loss.curvature(y, fitted) * data.weights
    typical = curvature.sum(axis=1) / data.weights.sum() + 1e-6 / unit**scores.loss.stepped
    curvature += BUDGET.least_curvature * typical[:, None] * data.weights

    pull = np.abs(loss.slope(y, fitted)).sum(axis=0) * data.weights + unit @ curvature
    features = _features(job, data.points, pull, n_landmarks, rng)
    whitening, n_parameters = _whitened(job, features, data.points, costs * curvature)
    information = curvature.sum(axis=1) if on_a_scale else data.weights.sum()
    error = unit * np.sqrt(n_parameters / information).clip(*BUDGET.sampling_error)
    noise = error * np.sqrt((costs * curvature).sum(axis=1) / n_parameters)
    gram = whitening @ whitening.mT
    if (basis := features.orthonormal) is not None:
        gram[:, :-1, :-1] -= basis @ basis.T
    coefficients, count = features.coefficients(scores.model), float(n_parameters.sum())
    remainder = _remainder(scores.model, features, coefficients)
    return Metric(
        scores, features, whitening, gram, fitted, coefficients, remainder, unit, noise, count
    )


def _remainder(model: Expansion, features: Features, coefficients: Floats) -> Floats:
    """Return it with a margin for rounding, so that it is safe to divide by."""
    at_landmarks = model(features.landmarks) - model.intercepts
    whole = np.sum(model.weights * (model(model.points) - model.intercepts), axis=0)
    inside = np.sum(coefficients[:, :-1].T * at_landmarks, axis=0)
    return (whole - inside).clip(0) + 1e-6 * whole + 1e-100


def _residual_size(y: Floats, fitted: Floats, weights: Floats) -> Floats:
    size = np.sqrt(np.average((y - fitted) ** 2, axis=1, weights=weights))
    return np.maximum(size, 1e-3 * y.std(axis=1)) + 1e-12 * np.abs(y).max(axis=1) + 1e-100


def _features(
    job: Job, points: Floats, pull: Floats, most: int, rng: np.random.Generator
) -> Features:
    """Take a linear model's own columns if they are few, and else landmarks among the rows."""
    kernel, intercept = job.risk.kernel, job.risk.intercept_scale > 0
    widest = min(BUDGET.most_columns, np.sqrt(BUDGET.hessian_cells / len(job.risk.costs)))
    if kernel == LINEAR and points.shape[1] <= widest:
        return Features(kernel, np.eye(points.shape[1]), intercept, None)
    first = by_priority(pull, most // 2, rng)
    rough = _spanned_by(kernel, points[first], intercept)
    # Rows far from the others are seldom drawn, and each of them settles the model around it.
    missed = np.concatenate([rough.missed(points[rows]) for rows in blocks(len(pull), 1, 256)])
    second = by_priority(pull * missed.clip(0), most // 2, rng)
    return _spanned_by(kernel, points[np.union1d(first, second)], intercept)


def _spanned_by(kernel: Kernel, points: Floats, intercept: bool) -> Features:
    gram = kernel.gram(points, points)
    factor, pivots = pivoted_cholesky(
        gram, BUDGET.rank * float(np.median(gram.diagonal())) + 1e-300
    )
    return Features(kernel, points[pivots], intercept, _inverse(factor[pivots]).T)


def _whitened(
    job: Job, features: Features, points: Floats, curvature: Floats
) -> tuple[Floats, Floats]:
    """Return each score's whitening, and its effective number of parameters."""
    width = features.landmarks.shape[0] + 1
    basis = np.eye(width)
    if features.orthonormal is not None:
        basis[:-1, :-1] = features.orthonormal
    hessians = np.zeros((len(curvature), width, width))
    for rows, found in features.in_blocks(points):
        found = found if features.orthonormal is None else found @ basis
        for hessian, own in zip(hessians, curvature[:, rows], strict=True):
            scaled = found * np.sqrt(own)[:, None]
            hessian += scaled.T @ scaled
    penalty = np.append(np.ones(width - 1), (job.risk.intercept_scale or 1.0) ** -2)
    whitening, n_parameters = [], []
    for hessian in hessians:
        # Columns may be collinear, with next to no penalty.
        ridge = penalty + 1e-10 * hessian.diagonal()
        inverse = _inverse(cholesky(hessian + np.diag(ridge), lower=True))
        whitening.append(basis @ inverse.T)
        n_parameters.append(max(width - np.sum(inverse**2 * ridge), 1.0))
    return np.array(whitening), np.array(n_parameters)


def _inverse(lower: Floats) -> Floats:
    return solve_triangular(lower, np.eye(len(lower)), lower=True)


def by_priority(priority: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Draw positions by priority sampling (Duffield, Lund and Thorup, 2007).

    Chances are in proportion to ``priority`` until they reach 1, so a row that nothing else can
    stand for is not lost by bad luck.
    """
    return np.argsort(rng.random(size=len(priority)) / (priority + 1e-300))[:count]
