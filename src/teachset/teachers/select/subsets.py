"""Fit a classifier to a subset of the candidates, as cheaply as its own problem allows."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dgesv
from sklearn.svm import SVC

from teachset._util.arrays import Floats, Ints, sums
from teachset.models import Learner, Pins, family
from teachset.models.expansions import LINEAR, Affine, Expansion
from teachset.models.problems.duals import Duals
from teachset.teachers import balance
from teachset.teachers.select.budget import BUDGET
from teachset.teachers.select.problem import SelectionProblem


@dataclass(frozen=True)
class Subset:
    members: Ints
    weights: Floats
    strength: float
    """A factor on the learner's C."""

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, which: Ints) -> "Subset":
        return Subset(self.members[which], self.weights[which], self.strength)

    def plus(self, members: Ints) -> "Subset":
        weights = np.append(self.weights, np.full(len(members), np.median(self.weights)))
        return Subset(np.append(self.members, members), weights, self.strength)

    def swapped(self, place: int, member: int) -> "Subset":
        return replace(self, members=np.where(np.arange(len(self)) == place, member, self.members))


@dataclass(frozen=True)
class SubsetFit:
    subset: Subset
    dual_coef: Floats
    """Shape (n_scores, n_members), for the scaled kernel."""
    intercepts: Floats
    student: Expansion | None
    """From a real refit, where the dual coefficients are only estimates."""
    scores: Floats
    scales: Floats
    """What each score is multiplied by in the loss."""
    loss: float
    slopes: Floats
    """The loss's gradient in the scaled scores."""


class Fitter:
    def __init__(self, learner: Learner, problem: SelectionProblem, *, weighted: bool) -> None:
        self.learner, self.problem, self.weighted = learner, problem, weighted
        self.groups, own = problem.scheme.scale_groups(), problem.class_loss
        counted = own.known and own.penalised and (weighted or not learner.core.pins_for_weights())
        self.smooth = counted and not own.loss.stepped and problem.n_scores == 1
        """Whether Newton's method solves the learner's own problem."""
        self.drifts = problem.objective.free_scale and not own.loss.stepped
        """Whether a swap may change the scores' scale. A hinge does better if it must hold it."""
        self.sums_to_zero = own.loss.stepped and bool(np.isinf(problem.kernel.constant))
        """Whether it is an SVC, whose intercept can be anywhere in a range if no row is free."""
        dtype = np.float32 if len(problem.labels) > 2000 else float
        self.gram = problem.kernel.to(problem.rows, dtype)
        """Among the candidates, with a last line of ones."""

    def pins(self, subset: Subset) -> Pins:
        core = self.learner.core
        stronger = core.stronger(subset.strength) if subset.strength != 1 else {}
        return {**core.pins_for_weights(), **stronger} if self.weighted else stronger

    def limits(self, subset: Subset) -> Floats:
        """Return the factor on each member's C, for the scaled kernel."""
        return self.problem.kernel.height * subset.strength * subset.weights

    def needs_balance(self, fit: SubsetFit) -> bool:
        if self.weighted or not self.sums_to_zero:
            return False
        members = fit.subset.members
        signs = self.problem.class_loss.limits[:, self.problem.labels[members]]
        return balance.needs_balance(fit.dual_coef @ self.gram[np.ix_(members, members)], signs)

    def at_rows(self, fit: SubsetFit, scores: Ints) -> Floats:
        """Return some of the student's scores at every candidate."""
        if fit.student is not None:
            return fit.student(self.problem.rows).T[scores]
        return fit.dual_coef[scores] @ self.gram[fit.subset.members] + fit.intercepts[scores, None]

    def __call__(self, subset: Subset, weight: Floats, near: SubsetFit | None = None) -> SubsetFit:
        """Fit a subset. ``near`` is a fit whose scales will do; without one they are worked out."""
        problem, own, members = self.problem, self.learner.core.problem, subset.members
        student = None
        solved = self._by_duals(subset) if own.differentiable else self._by_newton(subset, near)
        if solved:
            dual_coef, intercepts = solved
            form = sparse.csr_array if problem.n_scores > 50 else np.asarray
            scores = form(dual_coef.astype(np.float32)) @ problem.features[members]
            scores += intercepts[:, None]
        else:
            student = self._refit(subset)
            at_rows, intercepts = student(problem.rows[members]).T, student.intercepts
            dual_coef = problem.class_loss.dual_coef(at_rows, problem.labels[members])
            dual_coef = dual_coef * self.limits(subset)
            scores = np.ascontiguousarray(student(problem.points).T, np.float32)
        scales: Floats = np.ones(problem.n_scores)
        if problem.objective.free_scale:
            squares = self._grouped(problem.hessian * scores**2) / self._grouped(problem.hessian)
            scales = 2 / np.sqrt(squares) if near is None else near.scales
        elif own.normalised:
            squares = dual_coef @ self.gram[np.ix_(members, members)] @ dual_coef.T
            scales = np.sqrt(problem.kernel.height / (squares[0] + 1e-300))
        loss, slopes = problem.loss(scales[:, None].astype(np.float32) * scores, weight)
        fit = SubsetFit(subset, dual_coef, intercepts, student, scores, scales, loss, slopes)
        return fit if near else self.rescaled(fit, weight, 4)

    def rescaled(self, fit: SubsetFit, weight: Floats, n_steps: int = 1) -> SubsetFit:
        """Give the scores the scales that suit them best, since only signs decide a prediction."""
        problem, reach = self.problem, 3.0
        for _ in range(n_steps if problem.objective.free_scale else 0):
            scaled = fit.scales[:, None].astype(np.float32) * fit.scores
            curvature = self._grouped(problem.curvature(scaled, weight) * scaled**2)
            factors = np.clip(1 - self._grouped(fit.slopes * scaled) / curvature, 1 / reach, reach)
            loss, slopes = problem.loss(factors[:, None].astype(np.float32) * scaled, weight)
            if loss < fit.loss:
                fit = replace(fit, scales=fit.scales * factors, loss=loss, slopes=slopes)
            else:
                reach **= 0.5
        return fit

    def _grouped(self, values: Floats) -> Floats:
        return sums(self.groups, values.sum(axis=1))[self.groups] + 1e-30

    def _by_duals(self, subset: Subset) -> tuple[Floats, Floats]:
        """Solve a hinge's duals from the kernel's values, which are already known."""
        labels, signed = self.problem.labels[subset.members], self.problem.class_loss.limits
        gram, signs = self.gram[np.ix_(subset.members, subset.members)], np.sign(signed)
        limits = np.abs(signed).max(axis=0)[labels] * self.limits(subset)
        intercept = self.learner.core.problem.intercept
        if not (intercept and self.problem.scheme.by_pairs):
            duals = Duals(signs[:, labels], limits, intercept=intercept)
            solution = duals.solve(gram.astype(float), 1e-7)
            return duals.spread(solution.weights), solution.intercepts
        machine = SVC(kernel="precomputed", random_state=0, max_iter=20_000 + 100 * len(labels))
        machine.fit(gram, labels, limits)
        dual_coef, used = np.zeros((len(signs), len(labels))), machine.support_
        # In LIBSVM's layout, a row has one weight for each other class, in order.
        pairs = np.nonzero(signs.T)[1].reshape(signs.shape[1], -1)
        dual_coef[pairs[labels[used]].T, used] = machine.dual_coef_
        return dual_coef, machine.intercept_

    def _by_newton(self, subset: Subset, near: SubsetFit | None) -> tuple[Floats, Floats] | None:
        """Solve one score under a smooth loss. Returns None if that does not settle."""
        if not self.smooth or (n := len(subset)) > BUDGET.most_solved:
            return None
        members, own, scores = subset.members, self.problem.class_loss, np.zeros(n)
        if near and near.student is None:
            across = self.gram[np.ix_(near.subset.members, members)]
            scores = near.dual_coef[0] @ across + near.intercepts[0]
        labels, factors = self.problem.labels[members], self.limits(subset)
        limits = np.abs(own.limits[0, labels]) * factors
        lines = np.column_stack([self.gram[np.ix_(members, members)], np.ones(n)])
        system = np.ones((n + 1, n + 1))
        system[n, n] = -1 / max(self.problem.kernel.constant, 1e-12) - 1e-12
        for _ in range(BUDGET.newton_steps):
            dual_coef = own.dual_coef(scores[None], labels)[0] * factors
            curvature = own.loss.curvature_at(np.abs(dual_coef), limits)
            system[:n] = curvature[:, None] * lines + np.eye(n, n + 1)
            solved = dgesv(system, np.append(dual_coef + curvature * scores, 0))[2]
            step = lines @ solved - scores
            if (longest := np.abs(step).max()) < 1e-3:
                return solved[None, :n], solved[n:]
            scores = scores + step * min(1, 3 / longest)
        return None

    def _refit(self, subset: Subset) -> Expansion:
        problem, weights = self.problem, subset.weights if self.weighted else None
        rows, labels = problem.rows[subset.members], problem.classes[problem.labels[subset.members]]
        # A linear learner gives no weight to a column that none of its rows touch.
        narrows = sparse.issparse(rows) and self.learner.core.problem.kernel == LINEAR
        touched = np.union1d(rows.nonzero()[1], [0]) if narrows else slice(None)
        fitted = self.learner.refit(rows[:, touched], labels, self.pins(subset), weights)
        student = family(fitted).expansion_of(fitted)
        if not narrows:
            return student
        coef = np.zeros((problem.n_scores, rows.shape[1]))
        coef[:, touched] = student.parameters()[:, :-1]
        return Affine.of(coef, student.intercepts)
