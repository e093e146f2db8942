"""Choose a regressor's rows and their dual coefficients, which their labels then bring about."""

import copy
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.optimize import lsq_linear

from teachset._util.arrays import Floats, Ints, dense
from teachset.models.forms import SequenceForm, TubeForm
from teachset.teachers.base import Attempt, Draft, Job
from teachset.teachers.builders import Builder, Run, Tick
from teachset.teachers.fitted_labels import SOLVED
from teachset.teachers.greedy import forward_selection
from teachset.teachers.rehearsal import best_rehearsal, rehearse
from teachset.teachers.select.budget import BUDGET
from teachset.teachers.select.selector import Selector
from teachset.teachers.select.sequence.planner import extended

_SOLVED = 1e-20
"""A share of the outputs' squares that is only rounding."""


class _DualSelector(Selector):
    """Least squares on the reference points, in dual coefficients that have a bound."""

    def __init__(self, job: Job, form: Any, weighted: bool) -> None:
        super().__init__(job, weighted, BUDGET.linear_points, near_boundary=False)
        self.form, self.rows = form, self.rows_as_met()
        points, self.expected = extended(self.reference.points, 1.0), self.reference.target.values
        if points.shape[1] < points.shape[0]:
            basis, points = np.linalg.qr(dense(points))
            self.expected = basis.T @ self.expected
        self.by_coef = dense(self.rows @ points[:, :-1].T)
        self.by_intercept = dense(points[:, -1:]).ravel()

    @abstractmethod
    def effects(self, n_rows: int) -> tuple[Floats, Floats, Floats]:
        """Return how each place's dual coefficient moves weights and intercept, and its bound."""

    @abstractmethod
    def draft(self, rows: Floats, dual_coef: Floats, weights: Floats | None) -> Draft: ...

    @property
    def unbound(self) -> bool:
        """Tell whether sample weights lift the bound on the dual coefficients."""
        return self.weighted

    def _effects(self, n_rows: int) -> tuple[Floats, Floats, Floats]:
        to_coef, to_intercept, most = self.effects(n_rows)
        return to_coef, to_intercept, most + (np.inf if self.unbound else 0)

    def attempts(self, run: Run) -> Iterator[Attempt]:
        members, dual_coef = self.chosen(run.size, run.progress)
        weights = self.weights(np.abs(dual_coef).max(axis=1) / self.effects(len(dual_coef))[2])
        draft = self.draft(self.rows[members], dual_coef, weights if self.weighted else None)
        miss = self.miss(rehearse(self.job.learner, draft)[0])
        if miss <= 1e-6 * np.linalg.norm(self.form.parameters):
            draft = replace(draft, keeps="parameters")
        run.progress(run.size, run.size)
        yield replace(self.attempt(draft, members)[0], capped=self.is_capped(dual_coef))

    def is_capped(self, dual_coef: Floats) -> bool:
        return False

    def weights(self, loads: Floats) -> Floats:
        """Return sample weights for dual coefficients that are ``loads`` times their bound."""
        return np.maximum(2 * loads, 1)

    def miss(self, parameters: Floats) -> float:
        return float(np.linalg.norm(parameters - self.form.parameters))

    def chosen(self, size: int, progress: Tick) -> tuple[Ints, Floats]:
        """Add the rows that explain most of what is left, once the unbound ones have adjusted."""
        members, left = np.zeros(0, dtype=int), self.expected
        dual_coef: Floats = np.zeros((0, left.shape[1]))
        free: Floats = np.zeros((len(left), 0))
        enough = _SOLVED * np.sum(self.expected**2)
        while len(members) < size:
            to_coef, to_intercept, most = (each[-1] for each in self._effects(len(members) + 1))
            columns = to_coef * self.by_coef + to_intercept * self.by_intercept
            whole = np.einsum("ij,ij->i", columns, columns) + 1e-300
            lengths = np.maximum(whole - ((columns @ free) ** 2).sum(axis=1), 1e-12 * whole)
            slopes = columns @ left
            gains = _gains(most, slopes, lengths)
            gains[members] = -np.inf
            if len(members) and min(gains.max(), np.sum(left**2)) <= enough:
                break
            # Nearly parallel rows need large coefficients that cancel, and those stall a solver.
            power, count = 2 * (size >= len(left)), min(1 + len(members) // 12, size - len(members))
            short = np.argsort(-gains * (lengths / whole) ** power)[: 2 * count + 30]
            short = short[np.isfinite(gains[short])]
            rest = columns[short] - columns[short] @ free @ free.T
            worth = partial(_worth, most, whole[short], power)
            parts = rest @ rest.T, slopes[short], lengths[short], worth, count, 1e-12 * whole[short]
            if not len(new := short[forward_selection(*parts)]):
                break
            members = np.append(members, new)
            dual_coef, left, free = self.solved(members)
            progress(len(members), size)
        return members, dual_coef

    def solved(self, members: Ints) -> tuple[Floats, Floats, Floats]:
        """Return the best dual coefficients, the residual, and a basis for the unbound rows."""
        to_coef, to_intercept, most = self._effects(len(members))
        columns = self.by_coef[members].T * to_coef + np.outer(self.by_intercept, to_intercept)
        dual_coef = np.linalg.lstsq(columns, self.expected)[0]
        for output in np.flatnonzero((np.abs(dual_coef) > most[:, None]).any(axis=0)):
            found = lsq_linear(columns, self.expected[:, output], (-most, most), "bvls", tol=1e-14)
            dual_coef[:, output] = found.x
        free = columns[:, (np.abs(dual_coef) < most[:, None] * (1 - 1e-9)).all(axis=1)]
        return (
            dual_coef,
            self.expected - columns @ dual_coef,
            linalg.orth(free) if free.size else free,
        )


def _worth(most: float, whole: Floats, power: int, slopes: Floats, lengths: Floats) -> Floats:
    return _gains(most, slopes, lengths) * (lengths / whole) ** power


def _gains(most: float, slopes: Floats, lengths: Floats) -> Floats:
    """Return how far each row's best coefficient within its bound lowers the squared error."""
    steps = np.clip(slopes / lengths[:, None], -most, most)
    return (steps * (2 * slopes - steps * lengths[:, None])).sum(axis=1)


class LinearSVRSelector(_DualSelector):
    form: TubeForm
    may_pin = False
    """Whether a larger ``C`` lifts the bound on the dual coefficients."""

    def stronger(self) -> Builder:
        other = copy.copy(self)
        other.may_pin = True
        return other

    @property
    def unbound(self) -> bool:
        return self.weighted or self.may_pin

    def is_capped(self, dual_coef: Floats) -> bool:
        return not self.unbound and np.abs(dual_coef).max() > 0.999 * self.form.most

    def effects(self, n_rows: int) -> tuple[Floats, Floats, Floats]:
        ones = np.ones(n_rows)
        return ones, self.form.intercept_scale**2 * ones, self.form.most * ones

    def draft(self, rows: Floats, dual_coef: Floats, weights: Floats | None) -> Draft:
        intercept = self.form.intercept_scale**2 * dual_coef.sum(axis=0)
        labels = self.form.labels(rows, dual_coef, (rows.T @ dual_coef).T, intercept)
        pins = self.job.core.reaching(dual_coef) if self.may_pin else {}
        draft = Draft(rows, labels, weights, pins=pins, notes=(SOLVED,))
        return best_rehearsal(self.job.learner, [draft], self.miss, 0.0, exact=False).draft


class SGDRegressorSelector(_DualSelector):
    form: SequenceForm

    @property
    def pace(self) -> float:
        return self.form.pace(sparse.issparse(self.rows))

    def effects(self, n_rows: int) -> tuple[Floats, Floats, Floats]:
        walk = self.form.schedule.over(n_rows, self.pace)
        return walk.to_coef, walk.to_intercept, walk.rates * self.form.loss.most

    def draft(self, rows: Floats, dual_coef: Floats, weights: Floats | None) -> Draft:
        walk = self.form.schedule.over(len(dual_coef), self.pace)
        return Draft(
            rows, self.form.labels(rows, dual_coef, walk, weights), weights, notes=(SOLVED,)
        )

    @property
    def unbound(self) -> bool:
        # A row has one weight, which cannot size the all-or-nothing steps of several outputs.
        return self.weighted and not (self.form.loss.stepped and len(self.form.coef) > 1)

    def weights(self, loads: Floats) -> Floats:
        # At its bound a heavy row ignores rounding in its score, which it would else amplify.
        saturates = np.isfinite(self.form.loss.most) and len(self.form.coef) == 1 and self.unbound
        return loads if saturates else super().weights(loads) if self.unbound else loads**0

    def chosen(self, size: int, progress: Tick) -> tuple[Ints, Floats]:
        """Choose rows. Where a step is all or nothing, each place takes the best row and sign."""
        if self.unbound or not self.form.loss.stepped:
            return super().chosen(size, progress)
        to_coef, to_intercept, most = self.effects(size)
        members, dual_coef = np.full(size, -1), np.zeros((size, self.expected.shape[1]))
        left, base = self.expected.copy(), self.by_intercept
        squares, across = (self.by_coef**2).sum(axis=1), self.by_coef @ base
        for done, t in enumerate(np.tile(np.arange(size), 3)):
            own, shared = to_coef[t], to_intercept[t]
            left += np.outer(own * self.by_coef[members[t]] + shared * base, dual_coef[t])
            members[t] = -1
            slopes = own * (self.by_coef @ left) + shared * (base @ left)
            lengths = own**2 * squares + 2 * own * shared * across + shared**2 * (base @ base)
            gains = 2 * np.abs(slopes) - most[t] * lengths[:, None]
            # With no tube, no label is safe from a step.
            gains = np.maximum(gains, 0) if self.form.loss.start else gains
            totals = gains.sum(axis=1)
            totals[members[members >= 0]] = -np.inf
            members[t] = best = totals.argmax()
            dual_coef[t] = most[t] * np.copysign(gains[best] != 0, slopes[best])
            left -= np.outer(own * self.by_coef[best] + shared * base, dual_coef[t])
            progress(done // 3, size)
        n_used = 1 + np.flatnonzero(dual_coef.any(axis=1)).max(initial=0)
        n_used = size if self.form.schedule.average else n_used
        return members[:n_used], dual_coef[:n_used]
