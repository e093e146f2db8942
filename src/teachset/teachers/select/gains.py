"""Predict what adding each candidate row would do to a classifier's loss."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from teachset.arrays import Floats, Ints
from teachset.models.learner import at_points, student_target
from teachset.models.problems import Hinge, Problem
from teachset.teachers.select.candidates import likeness

# A constant added to the kernel, large enough to act as a free intercept.
_INTERCEPT = 10.0


@dataclass(frozen=True)
class Trial:
    """A real refit to some of the candidates."""

    members: Ints
    student: Any
    loss: float
    error: float
    pulls: Floats
    """How fast the loss falls as each class's score rises: shape (n_points, n_classes)."""
    stiffness: float
    """The loss's second derivative in a shift of all scores."""


class Gains:
    def __init__(
        self,
        problem: Problem,
        rows: Floats,
        labels: Ints,
        classes: Ints,
        points: Floats,
        bend: Floats,
        strength: float,
    ) -> None:
        """``bend`` says how much of the loss's curvature lies at each reference point."""
        self.problem, self.rows, self.labels, self.classes = (
            problem,
            rows,
            labels,
            classes,
        )
        self.strength = strength
        self.features, self.height = likeness(problem, rows, points)
        bend = (bend / bend.sum()).astype(np.float32)
        centred = (self.features - (self.features @ bend)[:, None]) * np.sqrt(bend)
        self.overlap = centred @ centred.T
        if isinstance(self.problem, Hinge):
            parts = np.array_split(rows, len(rows) // 100 + 1)
            own = [self.problem.kernel.gram(part, part).diagonal() for part in parts]
            self.own = np.concatenate(own) / self.height

    def __call__(self, trial: Trial) -> Floats:
        """Larger is better. Only the order counts."""
        if trial.pulls.shape[1] == 2:
            pull = np.outer(self.features @ trial.pulls[:, 0], [1, -1])
        else:
            pull = self.features @ trial.pulls
        problem, bend = self.problem, self.overlap.diagonal()
        own_class = np.arange(len(pull)), self.labels
        if not isinstance(problem, Hinge):
            return pull[own_class] / np.sqrt(bend + 1e-30)

        # A new row takes the weight that brings it to the margin, and rows on the margin give way.
        shortfall = 1 + student_target(trial.student).decide(at_points(self.rows), self.labels)[
            1
        ].max(axis=1)
        free = trial.members[np.abs(shortfall[trial.members]) < 0.01]
        constant = _INTERCEPT * problem.intercept
        across = np.zeros((len(pull), 0))
        if len(free):
            across = problem.kernel.gram(self.rows, self.rows[free]) / self.height + constant
        shares = across @ np.linalg.inv(across[free] + 1e-6 * np.eye(len(free)))
        novelty = np.maximum(self.own + constant - (shares * across).sum(axis=1), 1e-6)
        limit = self.height * self.strength * problem.penalties[self.classes[self.labels]]
        weight = np.clip(shortfall / novelty, 0, limit)

        pull = pull + constant * trial.pulls.sum(axis=0)
        slope = (pull - shares @ pull[free])[own_class]
        mixed = self.overlap[free].T
        bend = bend + (shares * (shares @ mixed[free] - 2 * mixed)).sum(axis=1)
        gains = weight * slope - 0.5 * trial.stiffness * bend * weight**2
        return np.where(weight > 0, gains, -np.inf)
