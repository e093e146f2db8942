"""A regressor's reference points, and the draft that teaches an expansion fitted to them."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from teachset._util.arrays import Floats, Ints, blocks, spread_of
from teachset.data.space import RowSpace, at_points
from teachset.models.problems import Regression
from teachset.models.problems.regression import Fit
from teachset.models.target import Target
from teachset.objectives import Predictions
from teachset.teachers.base import Draft, Job, student_of
from teachset.teachers.budget import BUDGET
from teachset.teachers.reference import made_cloud, real_cloud

SOLVED = "The labels are solved for: they are not real values, nor the target's outputs."


@dataclass(frozen=True)
class Response:
    """Reference points, with the target's outputs there in the trainer's units."""

    cells: Floats
    points: Floats
    values: Floats
    """Shape (n, n_outputs)."""
    spread: Floats

    def __getitem__(self, which: Ints) -> "Response":
        return Response(self.cells[which], self.points[which], self.values[which], self.spread)

    def error(self, job: Job, draft: Draft) -> float:
        """Of a real refit. It ranks attempts, and is never reported."""
        found = student_of(job.learner, draft).outputs(at_points(self.points))
        return job.objective.error(
            Predictions.of_outputs(self.values), Predictions.of_outputs(found), np.ones(len(found))
        )


def copies(weight: Floats) -> Ints:
    """Positions, each as often as its weight says, for a fit that takes no weights."""
    if not np.ptp(weight):
        return np.arange(len(weight))
    spots = (np.arange(2 * len(weight)) + 0.5) / (2 * len(weight))
    return np.cumsum(weight / weight.sum()).searchsorted(spots)


def response(job: Job, n_points: int) -> Response:
    rows, rng, space = np.arange(min(job.n_rows, n_points // 2)), job.rng(1), job.space
    made = made_cloud(space, rows, np.zeros(len(rows), dtype=int), n_points - len(rows), rng)[0]
    cells = (real_cloud(space, rows) + made).cells()
    if job.objective.metric == "max" and len(made):
        # The farthest points err most, so any beyond the data would draw all the weight.
        real = cells[: len(rows)]
        cells = np.clip(cells, np.fmin.reduce(real), np.fmax.reduce(real))
    elif job.core.problem.kernel.stationary and len(made):
        # Large weights cancel on the data and not beyond it, where a new row may be an outlier.
        wide = len(rows) + rng.choice(
            len(made), int(BUDGET.outlier_share * len(made)), replace=False
        )
        cells[wide] = space.admitted(space.scattered(cells[wide], rng))
    parts = [cells[part] for part in blocks(len(cells), max(cells.shape[1], 512), 1 << 21)]
    values = np.vstack(list(job.mapper(partial(_outputs, space, job.target), parts)))
    values = job.learner.from_user(values)
    return Response(cells, space.points(cells), values, spread_of(values))


def _outputs(space: RowSpace, target: Target, cells: Floats) -> Floats:
    return target.outputs(space.query(cells))


def labelled(
    job: Job, problem: Regression, points: Floats, fit: Fit, spread: Floats, weighted: bool = False
) -> Draft:
    """Solve for the labels from which the learner returns this expansion."""
    outputs = problem.kernel.expand(points, points, fit.weights) + fit.intercepts
    pins, notes = job.core.remarks(fit.weights, spread)
    if weighted:
        labels, weights = problem.weighted_labels(outputs, fit.weights, spread)
        return Draft(points, labels, weights, pins=pins, notes=(SOLVED,))
    return Draft(points, problem.labels(outputs, fit.weights), pins=pins, notes=(*notes, SOLVED))
