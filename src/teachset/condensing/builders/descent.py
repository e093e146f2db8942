"""Move a set's rows, labels and weights down the error. No learner is solved on the way."""

from collections import deque
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from teachset._util.arrays import Bools, Floats, Ints
from teachset.condensing.builders.budget import BUDGET
from teachset.condensing.builders.job import Job, Sample
from teachset.condensing.builders.nearby import Neighbourhood
from teachset.teachers.optimize.box import Box
from teachset.teachers.optimize.descent import Preconditioner, descend


@dataclass(frozen=True)
class Descent:
    """The variables are a table: each row's coordinates, its labels, and its log weight."""

    nearby: Neighbourhood
    box: Box
    classes: Ints
    start: Floats
    low: Floats
    high: Floats
    scales: Floats
    """How far each column of the table spreads."""

    @classmethod
    def of(
        cls, job: Job, nearby: Neighbourhood, box: Box, coordinates: Floats, sample: Sample
    ) -> "Descent":
        start = np.column_stack([coordinates, sample.values, np.log(sample.weights)])
        heaviest, values = np.log(job.totals.sum()), job.data.values
        low = np.concatenate([box.low, values.min(axis=0), [heaviest - 30]])
        high = np.concatenate([box.high, values.max(axis=0), [heaviest]])
        spread = np.append(start[:, :-1].std(axis=0), 1)
        scales = np.where(spread > 1e-9 * np.abs(start).max(axis=0), spread, 1.0)
        limits = np.tile(low, (len(start), 1)), np.tile(high, (len(start), 1))
        free = cls(nearby, box, sample.classes, start.clip(low, high), *limits, scales)
        # Categories stay as they were chosen.
        return free._holding(np.arange(box.n_numbers, len(box.low)), free.start)

    def rounded(self) -> "Descent":
        """Round the columns that are to be rounded, and hold them there."""
        box, coarse = self.box, np.flatnonzero(np.isfinite(self.box.decimals))
        if not len(coarse):
            return self
        return self._holding(coarse, box.at(box.rounded(box.values(self.start))))

    def _holding(self, columns: Ints, table: Floats) -> "Descent":
        start, low, high = self.start.copy(), self.low.copy(), self.high.copy()
        start[:, columns] = low[:, columns] = high[:, columns] = table[:, columns]
        return replace(self, start=start, low=low, high=high)

    def run(self, n_steps: int) -> tuple[Floats, Sample]:
        """Return the coordinates that the steps end at, and their sample."""
        x, low, high = self.start.ravel(), self.low.ravel(), self.high.ravel()
        path = descend(self.error, x, low, high, self._curvature, self._shortened)
        if last := deque(islice(path, n_steps), maxlen=1):
            x = last[0][0]
        table = x.reshape(self.start.shape)
        return table[:, : len(self.box.low)], self._sample(table)

    def error(self, x: Floats, rng: np.random.Generator | None = None) -> tuple[float, Floats]:
        """Return the error and its gradient. `Gradients.error` explains ``rng``."""
        sample = self._sample(table := x.reshape(self.start.shape))
        with np.errstate(over="ignore", invalid="ignore"):
            error, (by_points, by_values, by_weights) = self.nearby.error(sample, rng)
            by_coordinates = self.box.backward(table[:, : len(self.box.low)], by_points)
        gradient = np.column_stack([by_coordinates, by_values, by_weights * sample.weights])
        return error, gradient.ravel()

    def _sample(self, table: Floats) -> Sample:
        coordinates, values = np.split(table[:, :-1], [len(self.box.low)], axis=1)
        return Sample(self.box.lift(coordinates), self.classes, values, np.exp(table[:, -1]))

    def _curvature(self, x: Floats, free: Bools) -> tuple[Preconditioner, int]:
        """Estimate the Hessian's diagonal. A row's numbers share one value, which is steadier."""
        rng, n = np.random.default_rng(0), self.box.n_numbers
        probes = [self.error(x, rng)[1] for _ in range(BUDGET.probes)]
        diagonal = np.mean(np.square(probes), axis=0).reshape(self.start.shape) * self.scales**2
        if n:
            diagonal[:, :n] = diagonal[:, :n].mean(axis=1, keepdims=True)
        diagonal += BUDGET.damping * np.median(diagonal, axis=0) + 1e-9 * diagonal.max() + 1e-200
        inverse = (self.scales**2 / diagonal).ravel()
        return (lambda gradient: inverse * gradient), BUDGET.stage

    def _shortened(self, step: Floats) -> Floats:
        """Keep each row's step within half a standard deviation in every column."""
        table = step.reshape(self.start.shape)
        longest = np.abs(table / self.scales).max(axis=1, keepdims=True)
        return (table / np.maximum(2 * longest, 1)).ravel()
