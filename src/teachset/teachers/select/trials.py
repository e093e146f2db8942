"""Fit a classifier to some of the candidates, as cheaply as its own problem allows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.svm import SVC

from teachset._util.arrays import Floats, Ints, dense, sums
from teachset.models import Learner, family
from teachset.models.core import Pins
from teachset.models.expansions import LINEAR, Affine, Expansion
from teachset.models.problems.duals import Duals
from teachset.teachers.select.budget import BUDGET
from teachset.teachers.select.problem import SelectionProblem
from teachset.teachers.select.solvers import by_newton, pivoted


@dataclass(frozen=True)
class Choice:
    members: Ints
    weights: Floats
    strength: float
    """A factor on the learner's C."""

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, which: Ints) -> "Choice":
        return Choice(self.members[which], self.weights[which], self.strength)

    def plus(self, members: Ints) -> "Choice":
        weights = np.append(self.weights, np.full(len(members), np.median(self.weights)))
        return Choice(np.append(self.members, members), weights, self.strength)

    def swapped(self, place: int, member: int) -> "Choice":
        return replace(self, members=np.where(np.arange(len(self)) == place, member, self.members))


@dataclass(frozen=True)
class Trial:
    choice: Choice
    forces: Floats
    """Shape (n_scores, n_members), for the board's kernel."""
    intercepts: Floats
    student: Expansion | None
    """From a real refit, where the forces are only estimates."""
    scores: Floats
    scales: Floats
    """What each score is multiplied by in the loss."""
    loss: float
    slopes: Floats
    """The loss's gradient in the scaled scores."""


class Trials:
    def __init__(
        self, learner: Learner, selection: SelectionProblem, pins: Pins, *, weighted: bool
    ) -> None:
        self.learner, self.selection, self.weighted, self._pins = learner, selection, weighted, pins
        self.groups, class_loss = selection.scheme.scale_groups(), selection.class_loss
        counted = (
            class_loss.known
            and class_loss.penalised
            and (weighted or not learner.core.pins_for_weights())
        )
        self.smooth = counted and not class_loss.loss.stepped and selection.n_scores == 1
        """Whether `by_newton` solves the learner's own problem."""
        self.drifts = selection.objective.free_scale and not class_loss.loss.stepped
        """Whether a swap may change the scores' scale. A hinge does better if it must hold it."""

    @cached_property
    def gram(self) -> Floats:
        """Among the candidates, with a last line of ones."""
        selection = self.selection
        return selection.scaled_kernel.to(
            selection.rows, np.float32 if len(selection.labels) > 2000 else float
        )

    def pins(self, choice: Choice) -> Pins:
        stronger = self.learner.core.stronger(choice.strength) if choice.strength != 1 else {}
        return {**self._pins, **stronger}

    def limits(self, choice: Choice) -> Floats:
        """The factor on each member's C, for the board's kernel."""
        return self.selection.scaled_kernel.height * choice.strength * choice.weights

    def at_rows(self, trial: Trial, scores: Ints) -> Floats:
        """Some of the student's scores at every candidate."""
        if trial.student is None:
            found = trial.forces[scores] @ self.gram[trial.choice.members]
            return found + trial.intercepts[scores, None]
        return trial.student(self.selection.rows).T[scores]

    def __call__(self, choice: Choice, weight: Floats, near: Trial | None = None) -> Trial:
        """``near`` is a trial whose scales will do. Without one they are worked out."""
        selection, problem, student = self.selection, self.learner.core.problem, None
        hinge = problem.differentiable
        if solved := self._duals(choice, near) if hinge else self._smooth(choice, near):
            forces, intercepts = solved
            many = selection.n_scores > 50
            quick = (sparse.csr_array if many else np.asarray)(forces.astype(np.float32))
            scores = quick @ selection.features[choice.members]
            scores += intercepts[:, None]
        else:
            student = self._refit(choice)
            own, intercepts = student(selection.rows[choice.members]).T, student.intercepts
            forces = selection.class_loss.dual_coef(
                own, selection.labels[choice.members]
            ) * self.limits(choice)
            scores = np.ascontiguousarray(student(selection.points).T, np.float32)

        scales: Floats = np.ones(selection.n_scores)
        if selection.objective.free_scale:
            size = np.sqrt(
                self._grouped(selection.bend * scores**2) / self._grouped(selection.bend)
            )
            scales = 2 / size if near is None else near.scales
        elif problem.normalised:
            gram = self.gram[np.ix_(choice.members, choice.members)]
            scales = np.sqrt(selection.scaled_kernel.height / (forces @ gram @ forces.T + 1e-300))[
                0
            ]
        loss, slopes = selection.loss(scales[:, None].astype(np.float32) * scores, weight)
        trial = Trial(choice, forces, intercepts, student, scores, scales, loss, slopes)
        return trial if near else self.rescaled(trial, weight, 4)

    def rescaled(self, trial: Trial, weight: Floats, n_steps: int = 1) -> Trial:
        """Only signs decide a prediction, so the scores get the scales that suit them best."""
        selection, scores, reach = self.selection, trial.scores, 3.0
        for _ in range(n_steps * selection.objective.free_scale):
            scaled = trial.scales[:, None].astype(np.float32) * scores
            bend = self._grouped(selection.curvature(scaled, weight) * scaled**2)
            factors = np.clip(1 - self._grouped(trial.slopes * scaled) / bend, 1 / reach, reach)
            loss, slopes = selection.loss(factors[:, None].astype(np.float32) * scaled, weight)
            if loss < trial.loss:
                trial = replace(trial, scales=trial.scales * factors, loss=loss, slopes=slopes)
            else:
                reach **= 0.5
        return trial

    def _grouped(self, values: Floats) -> Floats:
        return sums(self.groups, values.sum(axis=1))[self.groups] + 1e-30

    def _duals(self, choice: Choice, near: Trial | None) -> tuple[Floats, Floats]:
        """From the kernel's values, which are already known."""
        selection, labels, problem = (
            self.selection,
            self.selection.labels[choice.members],
            self.learner.core.problem,
        )
        gram, reach = self.gram[np.ix_(choice.members, choice.members)], selection.class_loss.limits
        limits, signs = np.abs(reach).max(axis=0)[labels] * self.limits(choice), np.sign(reach)
        if near and len(reach) == 1 and len(near.choice) == len(choice) <= BUDGET.most_solved:
            start = np.where(
                choice.members == near.choice.members, np.abs(near.forces[0]), limits / 2
            )
            if found := pivoted(gram, signs[0, labels], limits, start, intercept=problem.intercept):
                return found
        if not (problem.intercept and selection.scheme.by_pairs):
            duals = Duals(signs[:, labels], limits, intercept=problem.intercept)
            solution = duals.solve(gram.astype(float), 1e-7)
            return duals.spread(solution.weights), solution.intercepts
        machine = SVC(kernel="precomputed", random_state=0, max_iter=20_000 + 100 * len(labels))
        machine.fit(gram, labels, limits)
        forces, used = np.zeros((len(reach), len(labels))), machine.support_
        # In LIBSVM's layout, a row has one weight for each other class, in order.
        pairs = np.nonzero(signs.T)[1].reshape(signs.shape[1], -1)
        forces[pairs[labels[used]].T, used] = machine.dual_coef_
        return forces, machine.intercept_

    def _smooth(self, choice: Choice, near: Trial | None) -> tuple[Floats, Floats] | None:
        if not self.smooth or len(choice) > BUDGET.most_solved:
            return None
        members, scores = choice.members, np.zeros(len(choice))
        if near:
            across = self.gram[np.ix_(near.choice.members, members)]
            scores = (
                near.forces[0] @ across + near.intercepts[0] if near.student is None else scores
            )
        gram, selection = self.gram[np.ix_(members, members)], self.selection
        rest = (
            selection.labels[members],
            self.limits(choice),
            selection.scaled_kernel.constant,
            scores,
        )
        return by_newton(gram, selection.class_loss, *rest)

    def _refit(self, choice: Choice) -> Expansion:
        selection, weights = self.selection, choice.weights if self.weighted else None
        rows, labels = (
            selection.rows[choice.members],
            selection.classes[selection.labels[choice.members]],
        )
        # A linear learner gives no weight to a column that none of its rows touch.
        narrows = sparse.issparse(rows) and self.learner.core.problem.kernel == LINEAR
        touched = np.union1d(rows.nonzero()[1], [0]) if narrows else slice(None)
        fitted = self.learner.refit(rows[:, touched], labels, self.pins(choice), weights)
        student = family(fitted).expansion_of(fitted)
        if not narrows:
            return student
        coef = np.zeros((selection.n_scores, rows.shape[1]))
        coef[:, touched] = dense(student.points.T @ student.weights).T
        return Affine.of(coef, student.intercepts)
