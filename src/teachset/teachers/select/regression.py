"""Choose a regressor's rows by orthogonal least squares, and solve for their labels."""

import numpy as np

from teachset.arrays import Floats
from teachset.models.learner import at_points
from teachset.models.problems import Regression
from teachset.teachers.base import Draft, Job, student_of
from teachset.teachers.builders import Attempt, Builder, Tell
from teachset.teachers.fitted_labels import SOLVED, labelled, response
from teachset.teachers.select.candidates import candidates, likeness

_POINTS = 8000
_MAX_CANDIDATES = 2000


class OutputPicker(Builder):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.learner, self.reference = job.learner, response(job, _POINTS)
        found = candidates(job.points, np.ones(job.n_rows), job.rng(4))
        self.positions = found[:_MAX_CANDIDATES]
        self.rows = job.points[self.positions]

    def build(
        self, size: int, start: Attempt | None, rng: np.random.Generator, n_threads: int, tell: Tell
    ) -> Attempt:
        problem, reference = self.learner.problem, self.reference
        members = self._greedy(size, tell)
        rows = self.rows[members]
        if isinstance(problem, Regression):
            features, gram = (problem.kernel.gram(A, rows) for A in (reference.points, rows))
            fit = problem.fit(features, gram, reference.values)
            draft = labelled(self.learner, rows, fit, reference.spread)
        else:
            draft = Draft(rows, self._probed_labels(rows), notes=(SOLVED,))
        tell(size, size)
        candidate = self.job.real(draft, self.positions[members])
        return Attempt(candidate, reference.error(self.job, draft), np.array(members))

    def _greedy(self, size: int, tell: Tell) -> list[int]:
        """Add the row that explains most of what is left, until none is independent of the rest."""
        problem, reference = self.learner.problem, self.reference
        features = likeness(problem, self.rows, reference.points, np.float64)[0]
        left = reference.values / reference.spread
        members: list[int] = []
        if problem.intercept:
            # The intercept costs one row, and only differences from that row count.
            members.append(int(np.argmin(((self.rows - self.rows.mean(axis=0)) ** 2).sum(axis=1))))
            features -= features[members[0]].copy()
            features -= features.mean(axis=1, keepdims=True)
            left = left - left.mean(axis=0)
        lengths = np.einsum("ij,ij->i", features, features)
        floor, basis = 1e-14 * lengths.max(), np.empty((0, len(left)))
        products = features @ left
        while len(members) < size and lengths.max() > floor and np.mean(left**2) > 1e-16:
            gains = (products**2).sum(axis=1) / np.maximum(lengths, floor)
            members.append(int(np.argmax(np.where(lengths > floor, gains, -1))))
            direction = features[members[-1]]
            for _ in range(2):  # twice is enough to keep the basis orthogonal
                direction = direction - (basis @ direction) @ basis
            direction /= np.linalg.norm(direction)
            basis, shares, explained = (
                np.vstack([basis, direction]),
                features @ direction,
                direction @ left,
            )
            left = left - np.outer(direction, explained)
            products -= np.outer(shares, explained)
            lengths -= shares**2
            lengths[members] = 0
            tell(len(members), size)
        return members or [0]

    def _probed_labels(self, rows: Floats) -> Floats:
        """A ridge's predictions are linear in its labels, so one refit for each row maps them."""
        points, values = self.reference.points, self.reference.values
        units = np.eye(len(rows))[:, :, None].repeat(values.shape[1], axis=2)
        students = (student_of(self.learner, Draft(rows, y)) for y in units)
        responses = np.stack([student.outputs(at_points(points)) for student in students])
        return np.column_stack(
            [np.linalg.lstsq(responses[..., k].T, values[:, k])[0] for k in range(values.shape[1])]
        )
