"""A regressor's labels are free, so any expansion over the rows can be taught: fit one to the
target, and work out the labels from which the learner returns it."""

from dataclasses import dataclass

import numpy as np

from teachset.arrays import Floats, blocks, spread_of
from teachset.models.reading import Pins, Squares, Tube
from teachset.models.target import Target, scorer_of
from teachset.teachers.base import Draft, Job
from teachset.teachers.reference import made_cloud, real_cloud
from teachset.teachers.runs import Attempt

SOLVED = "The labels are solved for, so that they differ from the target's outputs at the rows."

# A label is off the target's output by alpha times its weight; this much of that counts as error.
_LABEL_COST = 3e-6
_LEAST_RIDGE = 1e-14
_WIDE_SHARE = 0.02
_MAX_ACTIVE_SET_STEPS = 200


@dataclass(frozen=True)
class Outputs:
    """Reference points, with the target's outputs there."""

    points: Floats
    values: Floats
    """Shape (n, n_outputs)."""
    spread: Floats

    def attempt(self, target: Target, draft: Draft) -> Attempt:
        student = scorer_of(target.refit(draft.points, draft.labels, draft.pins))
        parts = blocks(len(self.points), len(draft), 1 << 21)
        gaps = np.vstack([student(self.points[part])[1] for part in parts]) - self.values
        return Attempt(draft, float(np.sqrt(np.mean((gaps / self.spread) ** 2))))


def reference_outputs(job: Job, n_points: int) -> Outputs:
    assert job.points is not None
    cloud = real_cloud(job.points[: n_points // 2])
    cloud += made_cloud(cloud.rows, n_points - len(cloud), job.rng)[0]
    points = cloud[:]
    problem = job.target.reading.problem
    if problem is not None and problem.kernel.stationary:
        # Large weights cancel on the data and not beyond it, where a new row may be an outlier.
        made = np.arange(len(cloud.rows), len(points))
        wide = job.rng.choice(made, int(_WIDE_SHARE * len(made)), replace=False)
        points[wide] += 0.6 * cloud.rows.std(axis=0) * job.rng.standard_t(3, points[wide].shape)
    values = real_cloud(points).scored(job.target.scorer, job.mapper)[1]
    return Outputs(points, values, spread_of(values))


@dataclass(frozen=True)
class Fit:
    weights: Floats
    """Shape (n_rows, n_outputs)."""
    intercepts: Floats
    multipliers: Floats
    """Of the learner's linear constraint on each output's weights."""
    ridge: float


def fit_weights(
    problem: Squares | Tube,
    features: Floats,
    gram: Floats,
    values: Floats,
    start: Fit | None = None,
) -> Fit:
    """Least squares over the expansions that the learner can return.

    ``features`` holds the kernel between the reference points and the rows, and ``gram`` that
    between the rows. The objective is half the mean squared error plus half the ridge term.
    """
    n_points, n_outputs = values.shape
    normal, right = features.T @ features / n_points, features.T @ values / n_points
    alpha = problem.alpha.min() if isinstance(problem, Squares) else 0.0
    ridge = _LABEL_COST * alpha**2 + _LEAST_RIDGE * normal.trace() + 1e-300
    ridge = ridge if start is None else start.ridge
    normal[np.diag_indices_from(normal)] += ridge
    if isinstance(problem, Squares) and not problem.centred:
        weights = np.linalg.solve(normal, right)
        return Fit(weights, np.zeros(n_outputs), np.zeros(n_outputs), ridge)

    means, levels = features.mean(axis=0), values.mean(axis=0)
    normal -= np.outer(means, means)
    right -= np.outer(means, levels)
    if isinstance(problem, Tube):
        first = np.zeros(len(gram)) if start is None else start.weights[:, 0]
        solved, multiplier = _boxed(normal, right[:, 0], problem.C, first)
        weights, multipliers = solved[:, None], np.array([multiplier])
    else:
        # The labels less their mean sum to zero: sum((K + alpha I) w) = 0.
        weights, multipliers = _constrained(normal, right, gram.sum(axis=0) + problem.alpha[0], 0.0)
    return Fit(weights, levels - means @ weights, multipliers, ridge)


def _constrained(
    normal: Floats, right: Floats, line: Floats, total: float
) -> tuple[Floats, Floats]:
    """Minimise ``w'Nw / 2 - right'w`` where ``line'w = total``. Returns the multipliers too."""
    solved = np.linalg.solve(normal, np.column_stack([line, right]))
    multipliers = (line @ solved[:, 1:] - total) / (line @ solved[:, 0])
    return solved[:, 1:] - solved[:, :1] * multipliers, multipliers


def _boxed(normal: Floats, right: Floats, limit: float, start: Floats) -> tuple[Floats, float]:
    """The same with ``sum(w) = 0`` and ``|w| <= limit``, by an active set from a feasible start.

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


def labelled(
    target: Target, points: Floats, weights: Floats, intercepts: Floats, spread: Floats
) -> Draft:
    """The labels from which the learner returns this expansion."""
    problem = target.reading.problem
    assert isinstance(problem, Squares | Tube)
    outputs = problem.kernel.expand(points, points, weights) + intercepts
    if isinstance(problem, Squares):
        return Draft(points, outputs + problem.alpha * weights, notes=(SOLVED,))
    pins: Pins = {}
    tight = float(f"{1e-4 * spread[0]:.1g}")
    if target.reading.learner.tol > tight:
        pins = {"tol": (tight, "the solver's tolerance is in the labels' units, and would show")}
    notes: tuple[str, ...] = (SOLVED,)
    if np.mean(np.abs(weights) >= problem.C) > 0.5:
        notes += (
            "Most rows pull as hard as C allows. To do with fewer, pass learner=SVR() with the "
            "model's kernel and a larger C.",
        )
    return Draft(points, outputs + problem.epsilon * np.sign(weights), pins=pins, notes=notes)
