"""The loss's gradient at models near the fitted one, which a set must share with the data.

A row's *atom* is its gradient at each of those models, whitened. A set's error is the squared
distance between the weighted sums of its atoms and of the data's.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from teachset._util.arrays import Floats
from teachset.condensing.builders.budget import BUDGET, Reach
from teachset.condensing.builders.gradients import Gradient, Gradients
from teachset.condensing.builders.job import Job, Sample
from teachset.condensing.builders.metric import Metric
from teachset.condensing.builders.models import Models
from teachset.models.expansions import Expansion


@dataclass(frozen=True)
class Neighbourhood:
    """The data's gradients for every group of scores, and each class's total weight.

    A learner that averages its loss, or balances its classes, depends on those totals.
    """

    groups: list[Gradients]
    totals: Floats
    stiffness: float
    """The weight of the totals' squared errors: that of a typical atom."""
    lengths: Floats
    """About how long each data row's atom is."""

    @classmethod
    def of(
        cls,
        job: Job,
        metrics: Sequence[Metric],
        reach: Reach,
        students: Sequence[Expansion] = (),
        draw: int = 0,
    ) -> "Neighbourhood":
        groups, squares = [], np.zeros(len(job.data))
        for number, metric in enumerate(metrics):
            data = metric.scores.part_of(job.data)
            models = Models.drawn(metric, data, reach, job.rng(2, number, draw))
            gradients, own = Gradients.of(models.joined_by(students, BUDGET.student), data)
            groups.append(gradients)
            squares[metric.scores.members(job.data)] += own
        typical = float(np.average(squares, weights=job.data.weights)) + 1e-100
        return cls(groups, job.totals, typical, np.sqrt(squares + 0.01 * typical))

    def normal_equations(self, pool: Sample, data: Sample) -> tuple[Floats, Floats]:
        """Return the equations for the weights under which ``pool`` best stands for ``data``."""
        normal = self.stiffness * (pool.classes[:, None] == pool.classes)
        right = self.stiffness * self.totals[pool.classes]
        for group in self.groups:
            scores = group.models.metric.scores
            if len(rows := scores.members(pool)):
                overlaps, toward = group.overlaps(pool[rows], scores.part_of(data))
                normal[np.ix_(rows, rows) if len(rows) < len(pool) else ...] += overlaps
                right[rows] += toward
        return normal, right

    def error(
        self, sample: Sample, rng: np.random.Generator | None = None
    ) -> tuple[float, Gradient]:
        """Return half the squared error, and its gradient. `Gradients.error` explains ``rng``."""
        excess = sample.totals(len(self.totals)) - self.totals
        error, pull = self.stiffness * float(excess @ excess) / 2, self.stiffness * excess
        if rng is not None:
            pull = np.sqrt(self.stiffness) * rng.normal(size=len(excess))
        found = np.zeros(sample.points.shape), np.zeros(sample.values.shape), pull[sample.classes]
        for group in self.groups:
            rows = group.models.metric.scores.members(sample)
            own, gradient = group.error(sample[rows], rng)
            error += own
            for total, part in zip(found, gradient, strict=True):
                total[rows] += part
        return error, found
