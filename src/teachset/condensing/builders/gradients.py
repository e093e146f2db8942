"""For one group of scores: the data's gradients at the nearby models, and a set's error in them.

A gradient has a part in the landmarks' span, which the metric whitens. The rest meets only the
penalty, so its length in the kernel's own norm counts as it is.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from teachset._util.arrays import Floats, blocks
from teachset.condensing.builders.job import Sample
from teachset.condensing.builders.models import Models

Gradient = tuple[Floats, Floats, Floats]
"""Of the error: in a sample's points, in its labels, and in its weights."""

_PROBES = 16


@dataclass(frozen=True)
class Gradients:
    """Arrays have shape (n_scores, n_features, n_models)."""

    models: Models
    values: Floats
    """The data's gradients, at the landmarks."""
    coefficients: Floats
    """Their coefficients on the landmarks' kernel functions. Zero if there are no landmarks."""
    beyond: Floats
    """Their coefficients on the rest of the fitted model: shape (n_scores, 1, n_models)."""

    @classmethod
    def of(cls, models: Models, data: Sample) -> tuple["Gradients", Floats]:
        """Sum the gradients in one pass. Estimate the squared length of each row's atom too."""
        metric, values, squares = models.metric, np.zeros(models.moves.shape), np.empty(len(data))
        probes = metric.whitening @ np.random.default_rng(0).normal(
            size=(len(metric.gram[0]), _PROBES)
        )
        beyond = np.zeros(values[:, :1].shape)
        for rows, features, slopes in _slopes_in_blocks(models, data):
            values += features.T @ (duals := slopes * data.weights[rows, None])
            beyond += metric.unprojected(features, metric.fitted[:, rows])[:, None] @ duals
            leverage = np.square(features @ probes).mean(axis=2)
            squares[rows] = np.einsum("si,sit,sit->i", leverage, slopes, slopes)
        coefficients = np.zeros(values.shape)
        if (basis := metric.features.orthonormal) is not None:
            coefficients[:, :-1] = basis @ (basis.T @ values[:, :-1])
        return cls(models, values, coefficients, beyond / metric.remainder[:, None, None]), squares

    def overlaps(self, pool: Sample, data: Sample) -> tuple[Floats, Floats]:
        """Return the inner products of the pool's atoms with one another, and with the data's."""
        models, metric, points = self.models, self.models.metric, pool.points
        kernel, basis = metric.features.kernel, metric.features.orthonormal
        features = metric.features(points)
        slopes = models.slopes(pool, models.scores(features, metric.scores.model(points).T))
        whitened = features @ metric.gram
        toward = whitened @ self.values
        if basis is not None:
            for rows, _, own in _slopes_in_blocks(models, data):
                toward += kernel.gram(points, data.points[rows]) @ (own * data.weights[rows, None])

        normal = np.zeros((len(pool), len(pool)))
        for rows in blocks(*normal.shape, 1 << 20):
            # Only the lower triangle is worked out.
            earlier = slice(rows.stop)
            whole = 0.0 if basis is None else kernel.gram(points[rows], points[earlier])
            for left, own in zip(whitened, slopes, strict=True):
                products = left[rows] @ features[earlier].T + whole
                normal[rows, earlier] += products * (own[rows] @ own[earlier].T)
            normal[: rows.start, rows] = normal[rows, : rows.start].T
        return normal, np.einsum("sit,sit->i", toward, slopes)

    def error(self, sample: Sample, rng: np.random.Generator | None) -> tuple[float, Gradient]:
        """Return half the squared error, and its gradient.

        The data's gradients are taken to lie in the span of the landmarks and the fitted model,
        since at that model the gradient is the model itself. Given ``rng``, noise takes the
        residual's place, so that the gradient's square estimates the Gauss-Newton diagonal.
        """
        models, metric, points = self.models, self.models.metric, sample.points
        kernel, fitted = metric.features.kernel, metric.scores.model
        features, at_fitted = metric.features(points), kernel.gram(points, fitted.points)
        centre = (at_fitted @ fitted.weights + fitted.intercepts).T
        scores = models.scores(features, centre)
        slopes = models.slopes(sample, scores)
        duals = slopes * sample.weights[:, None]
        residual = features.T @ duals - self.values
        # This is the whitened residual's square, less what the kernel's own norm adds below.
        pull = metric.gram @ residual - self.coefficients
        error = np.vdot(residual, pull) - np.vdot(residual + self.values, self.coefficients)

        if rng is not None:
            pull = metric.whitening @ rng.normal(size=pull.shape)
        by_duals, by_points = features @ pull, np.zeros(points.shape)
        by_missed = np.zeros(centre.shape)
        if metric.features.orthonormal is not None and rng is None:
            # Add the residual's square in that norm: set with set, set with data, data with data.
            whole = (gram := kernel.gram(points, points)) @ duals
            shared = metric.unprojected(features, centre)[:, :, None] * self.beyond
            error += np.vdot(duals, whole - 2 * shared)
            error += metric.remainder @ np.square(self.beyond).sum(axis=(1, 2))
            by_duals, by_missed = by_duals + whole - shared, -(duals * self.beyond).sum(axis=2)
            by_points += kernel.gradient(points, points, _joined(duals, duals), gram)

        # Go back from the duals, through the slopes and the scores, to the points and the labels.
        y, costs = (part[:, :, None] for part in metric.scores.targets(sample))
        by_slopes = by_duals * (costs * sample.weights[:, None] * models.emphasis[sample.classes])
        by_scores = models.loss.hessian_times(y, scores, by_slopes)
        by_features = _joined(
            np.dstack([duals, by_scores, by_missed]),
            np.dstack([pull, models.moves, -metric.coefficients])[:, :-1],
        )
        by_fitted = np.dot(
            (by_scores * models.stretch).sum(axis=2).T + by_missed.T, fitted.weights.T
        )
        landmarks = metric.features.landmarks
        by_points += kernel.gradient(landmarks, points, by_features.T, features[:, :-1].T)
        by_points += kernel.gradient(fitted.points, points, by_fitted.T, at_fitted.T)
        by_values = np.zeros(sample.values.shape)
        if by_values.size:
            by_values = (models.loss.label_slope(y, scores) * by_slopes).sum(axis=2).T
        return float(error) / 2, (by_points, by_values, np.einsum("sit,sit->i", by_duals, slopes))


def _slopes_in_blocks(models: Models, data: Sample) -> Iterator[tuple[slice, Floats, Floats]]:
    """Yield blocks of the data's rows, each with its features and its slopes."""
    metric, (n_scores, _, n_models) = models.metric, models.moves.shape
    for rows, features in metric.features.in_blocks(data.points, n_scores * n_models):
        scores = models.scores(features, metric.fitted[:, rows])
        yield rows, features, models.slopes(data[rows], scores)


def _joined(left: Floats, right: Floats) -> Floats:
    """Multiply two stacks of matrices, and sum over their scores and their models."""
    return np.tensordot(left, right, ([0, 2], [0, 2]))
