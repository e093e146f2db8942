"""The draft that teaches a regressor an expansion."""

import numpy as np

from teachset._util.arrays import Floats, Ints
from teachset.models.problems import Regression
from teachset.models.problems.regression import Fit
from teachset.teachers.base import Draft, Job

SOLVED = "The labels are solved for: they are not real values, nor the target's outputs."


def copies(weight: Floats) -> Ints:
    """Repeat each position as often as its weight says, for a fit that takes no weights."""
    if not np.ptp(weight):
        return np.arange(len(weight))
    spots = (np.arange(2 * len(weight)) + 0.5) / (2 * len(weight))
    return np.cumsum(weight / weight.sum()).searchsorted(spots)


def labelled(
    job: Job,
    problem: Regression,
    points: Floats,
    fit: Fit,
    spread: Floats | float,
    weighted: bool = False,
) -> Draft:
    """Solve for the labels from which the learner returns this expansion.

    Where a weight is above the learner's ``C``, a sample weight or else a pin lifts that.
    """
    outputs = problem.kernel.expand(points, points, fit.weights) + fit.intercepts
    pins, own = job.core.pins_for_outputs(spread), job.core.problem
    if weighted:
        labels, weights = problem.weighted_labels(outputs, fit.weights, spread)
        return Draft(points, labels, weights, pins=pins, notes=(SOLVED,))
    if isinstance(own, Regression) and np.abs(fit.weights).max() > own.limit * (1 + 1e-9):
        pins = {**pins, **job.core.reaching(fit.weights)}
    return Draft(points, problem.labels(outputs, fit.weights), pins=pins, notes=(SOLVED,))
