"""Models near the fitted one: where new rows might move it to. None is fitted to the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from teachset._util.arrays import Floats
from teachset.condensing.builders.budget import BUDGET, Reach
from teachset.condensing.builders.job import Sample
from teachset.condensing.builders.metric import Metric
from teachset.models.expansions import Expansion
from teachset.models.losses import Loss


@dataclass(frozen=True)
class Models:
    """One group's scores at each model are ``stretch * fitted + features @ moves + shift``.

    Arrays have three axes: the scores, then the rows or the features, then the models. The first
    model is the fitted one.
    """

    metric: Metric
    loss: Loss
    moves: Floats
    stretch: Floats
    shift: Floats
    emphasis: Floats
    """Each model's weight in the error, for each class: shape (n_classes, n_models)."""

    @classmethod
    def drawn(
        cls, metric: Metric, data: Sample, reach: Reach, rng: np.random.Generator
    ) -> "Models":
        """Draw from the fit's sampling distribution, at several scales."""
        (n_scores, width, _), loss = metric.whitening.shape, metric.scores.loss
        scales = np.append(0, np.linspace(*BUDGET.scales, reach.count - 1))
        moves = metric.whitening @ rng.normal(size=(n_scores, width, reach.count))
        moves *= reach.spread * metric.noise[:, None, None] * scales
        if loss.log_link:
            parts = metric.features.in_blocks(data.points)
            largest = np.max([np.abs(part @ moves).max(axis=1) for _, part in parts], axis=0)
            moves /= np.maximum(largest / BUDGET.largest_exponent, 1)[:, None]

        tilts = BUDGET.tilt * scales * rng.normal(size=(2, n_scores, 1, reach.count))
        stretch, shift = tilts[0, :1], tilts[1] * metric.unit[:, None, None]
        if data.values.shape[1]:
            # A regressor's scores may spread far more than its residuals do, about any mean.
            share = metric.unit / np.maximum(metric.fitted.std(axis=1), metric.unit)
            stretch = stretch * share[:, None, None]
            shift -= stretch * metric.fitted.mean(axis=1)[:, None, None]
        centre = BUDGET.stepped_centre if loss.stepped else BUDGET.smooth_centre
        centre = BUDGET.quadratic_centre if loss.quadratic else centre
        emphasis = np.append(centre, np.full(reach.count - 1, reach.count**-0.5))
        if loss.stepped and not data.values.shape[1]:  # The second model scores 0 everywhere.
            moves[..., 1], stretch[..., 1], shift[..., 1] = 0, -1, 0
            emphasis[1] *= BUDGET.flat
        emphasis = np.tile(emphasis, (metric.scores.costs.shape[1], 1))
        if metric.scores.balanced:
            emphasis *= np.exp(BUDGET.rebalancing * scales * rng.normal(size=emphasis.shape))
        smooth = loss.smoothed(reach.kink * metric.unit[0])
        return cls(metric, smooth, moves, 1 + stretch, shift, emphasis)

    def joined_by(self, students: Sequence[Expansion], emphasis: float) -> "Models":
        """Add the models that earlier drafts really trained, which show where those were weak."""
        if not students:
            return self
        features, scores = self.metric.features, self.metric.scores
        found = [features.coefficients(one.of_scores(scores.positions)) for one in students]
        moves = np.stack(found, axis=2) - self.metric.coefficients[:, :, None]
        after = [(0, 0), (0, 0), (0, len(students))]
        own = np.full((len(self.emphasis), len(students)), emphasis / self.moves.shape[2] ** 0.5)
        return replace(
            self,
            moves=np.concatenate([self.moves, moves], axis=2),
            stretch=np.pad(self.stretch, after, constant_values=1),
            shift=np.pad(self.shift, after),
            emphasis=np.hstack([self.emphasis, own]),
        )

    def scores(self, features: Floats, fitted: Floats) -> Floats:
        """Return every model's scores, from the rows' features and the fitted model's scores."""
        return features @ self.moves + (fitted[:, :, None] * self.stretch + self.shift)

    def slopes(self, sample: Sample, scores: Floats) -> Floats:
        """Return each row's slopes at a weight of 1, times its cost and each model's emphasis."""
        (y, costs), emphasis = self.metric.scores.targets(sample), self.emphasis[sample.classes]
        return self.loss.slope(y[:, :, None], scores) * (costs[:, :, None] * emphasis)
