"""Real rows and weights from which a linear learner returns the target's scores.

At the target, the objective's gradient is linear in the sample weights. Non-negative least squares
makes it zero, with no more rows than there are independent equations (Caratheodory).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.optimize import nnls

from teachset._util.arrays import Floats, Ints, dense, spanning_rows, spread_of
from teachset.data.frames import copies
from teachset.models import Learner
from teachset.models.forms import RidgeForm
from teachset.models.losses import ClassLoss
from teachset.models.problems.regression import weighted_ridge
from teachset.teachers.base import Draft, Job, check_size
from teachset.teachers.fitted_labels import SOLVED
from teachset.teachers.rehearsal import best_rehearsal, rehearse
from teachset.teachers.select.budget import BUDGET
from teachset.wording import Words

_SOLVED = 1e-10
# In the scores, over their spread. A hinge's intercept rests on a real row, so it is never exact.
_CLOSE = 1e-6
_INEXACT = Words(
    "The set is not exact: the model rests on rows that were not there to choose. Pass all of its "
    "training rows as {X}, and others as {X_eval}."
)


@dataclass(frozen=True)
class Span:
    """The distinct building rows, in orthonormal coordinates that include the intercept's."""

    positions: Ints
    points: Floats
    scores: Floats
    """The target's: shape (n_scores, n_rows)."""
    coordinates: Floats
    needed: Floats
    """What ``dual_coef @ coordinates`` must come to."""
    lengths: Floats
    """How far the rows reach along each coordinate; zero for a free intercept's."""

    def spanning(self) -> Ints:
        return spanning_rows(self.coordinates.copy(), 1e-9)


def is_linear(learner: Learner) -> bool:
    """Tell whether the model is its learner's own, and has finitely many parameters."""
    if learner.imitates or learner.core.parameters is None:
        return False
    if learner.core.classes is None:
        return isinstance(learner.core.form, RidgeForm)
    return learner.core.class_loss(np.arange(len(learner.core.classes))).known


def exact_set(job: Job, most: int) -> Draft | None:
    """Solve for exact weights. Return None if the equations are too many or cannot be met."""
    learner = job.learner
    check_size(job.size, len(np.unique(job.split.labels)))
    job.progress("solving for weights", 0, 1)
    if (span := span_of(job)) is None or span.coordinates.shape[1] > 2 * most:
        return None
    if isinstance(learner.core.form, RidgeForm):
        options = iter([_regression(span, learner.core.form)])
    else:
        options = _classification(job, span)
    for chosen, draft in options:
        draft, error = rehearsed(learner, draft, span.points, span.scores.T)
        job.progress("solving for weights", 1, 1)
        if error <= BUDGET.useful:
            if error > BUDGET.near:
                draft = replace(draft, warnings=(_INEXACT,))
            return job.with_real_rows(_with_what_it_keeps(learner, draft), span.positions[chosen])
    return None


def rehearsed(
    learner: Learner, draft: Draft, points: Floats, expected: Floats, close: float = _CLOSE
) -> tuple[Draft, float]:
    """Pin the solver settings that come closest to these scores, and return the error too."""

    def error_of(parameters: Floats) -> float:
        scores = points @ parameters[:, :-1].T + parameters[:, -1]
        return float(np.sqrt(np.mean(((scores - expected) / spread_of(expected)) ** 2)))

    best = best_rehearsal(learner, [draft], error_of, close, exact=False)
    return best.draft, best.error


def _with_what_it_keeps(learner: Learner, draft: Draft) -> Draft:
    expected = learner.core.parameters
    assert expected is not None
    if np.linalg.norm(rehearse(learner, draft)[0] - expected) <= 1e-5 * np.linalg.norm(expected):
        return replace(draft, keeps="parameters")
    note = (
        "The set gives the scores back on rows like those of X, but not every parameter: real rows "
        "teach only what they span."
    )
    if learner.core.problem.differentiable:
        note = "The intercept rests on the real row nearest the margin, and is off by its distance."
    return replace(draft, keeps="scores", notes=(*draft.notes, note))


def span_of(job: Job) -> Span | None:
    parameters, scale = job.core.parameters, job.core.intercept_scale
    assert parameters is not None
    positions = np.unique(copies(job.points))
    points = table = job.points[positions]
    coef, intercept = parameters[:, :-1], parameters[:, -1]
    scores = (points @ coef.T + intercept).T
    if sparse.issparse(points):
        touched = np.unique(points.nonzero()[1])
        table, coef = points[:, touched], coef[:, touched]
    each = len(coef) if job.core.classes is not None else 1
    if (
        np.prod(table.shape) > BUDGET.most_cells
        or min(table.shape) > 2 * BUDGET.most_equations / each
    ):
        return None
    table, ones = dense(table), np.ones((len(positions), 1))
    if math.isinf(scale):
        table = table - table.mean(axis=0)
    elif scale:
        table, coef = np.hstack([table, scale * ones]), np.column_stack([coef, intercept / scale])
    left, values, right = np.linalg.svd(table, full_matrices=False)
    kept = values > 1e-11 * values[0]
    # Only the part of the coefficients within the rows' span shows in their scores.
    left, needed = left[:, kept], coef @ right[kept].T / values[kept]
    values = values[kept]
    if math.isinf(scale):
        left = np.hstack([left, ones / math.sqrt(len(ones))])
        needed, values = np.pad(needed, [(0, 0), (0, 1)]), np.append(values, 0)
    fits = 0 < left.shape[1] * each <= BUDGET.most_equations
    return Span(positions, points, scores, left, needed, values) if fits else None


def _regression(span: Span, form: RidgeForm) -> tuple[Ints, Draft]:
    chosen = span.spanning()
    duals = np.linalg.lstsq(span.coordinates[chosen].T, span.needed.T)[0]
    offsets = form.alpha * duals
    labels, weights = weighted_ridge(span.scores.T[chosen], offsets, spread_of(span.scores.T))
    notes = (SOLVED,) if offsets.any() else ()
    return chosen, Draft(span.points[chosen], labels, weights, notes=notes)


def _classification(job: Job, span: Span) -> Iterator[tuple[Ints, Draft]]:
    learner = job.learner
    assert learner.core.classes is not None
    n_classes = len(learner.core.classes)
    own = job.split.labels[span.positions]
    atoms = _Atoms(
        span, job.core.class_loss(np.arange(n_classes)), own, job.core.problem.differentiable
    )
    for attempt in range(2):
        for _ in range(BUDGET.retreats):
            weights, left = atoms.solve(attempt, job)
            if not left.any():
                break
            atoms = atoms.within_reach(attempt, job)
        chosen, labels = np.nonzero(weights)
        if not left.any() and len(np.unique(labels)) == n_classes and atoms.settles(weights):
            found = weights[chosen, labels]
            yield (
                chosen,
                Draft(span.points[chosen], labels, found, pins=learner.core.pins_for_weights()),
            )


@dataclass(frozen=True)
class _Atoms:
    """Every row under every label. Weights have shape (n_rows, n_classes)."""

    span: Span
    class_loss: ClassLoss
    own: Ints
    anchored: bool

    @cached_property
    def anchors(self) -> Ints:
        """Return the rows on the margin that an SVC takes its intercepts from, and their labels."""
        gaps = np.abs(self.class_loss.margins(self.span.scores, self.own) - 1)
        rows = np.where(self.class_loss.limits[:, self.own] != 0, gaps, np.inf).argmin(axis=1)
        return np.stack([rows, self.own[rows]])[:, : None if self.anchored else 0]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.own), self.class_loss.limits.shape[1]

    def dual_coef(self, rows: Ints, labels: Ints) -> Floats:
        found = self.class_loss.dual_coef(self.span.scores[:, rows], labels)
        for score, (row, label) in enumerate(self.anchors.T):
            found[score, (rows == row) & (labels == label)] = (
                self.class_loss.limits[score, label] / 2
            )
        # A row with a tiny coefficient would need a weight that no solver copes with.
        return found * (
            np.abs(found).max(axis=0) > 1e-4 * np.abs(self.class_loss.limits).max(axis=0)[labels]
        )

    def columns(self, rows: Ints, labels: Ints) -> Floats:
        products = self.dual_coef(rows, labels)[:, None] * self.span.coordinates[rows].T
        return products.reshape(self.span.needed.size, len(rows))

    def base(self, attempt: int) -> Floats:
        """Return weights to build on, more at the second attempt, so that the optimum is unique."""
        base, own = np.zeros(self.shape), self.own
        strength = np.abs(self.dual_coef(np.arange(len(own)), own)).max(axis=0)
        if not self.class_loss.penalised:
            rows = self.span.spanning() if attempt else np.argmax(strength)
            base[rows, own[rows]] = 1
        elif attempt:
            classes = np.arange(self.shape[1])
            base[np.argmax(strength * (own == classes[:, None]), axis=1), classes] = 0.1
            base[*self.anchors] = 0.1
        return base

    def within_reach(self, attempt: int, job: Job) -> "_Atoms":
        """Aim instead at the nearest model that these rows' dual coefficients can make.

        A row beyond a hinge's margin acts one way only, so a rare category can be out of reach.
        """
        span, lengths = self.span, self.span.lengths
        units = np.where(lengths > 0, lengths / lengths.max(), 1.0)
        plain = replace(span, coordinates=span.coordinates * units, needed=span.needed * units)
        left = replace(self, span=plain).solve(attempt, job)[1] / units * (lengths > 0)
        scores = span.scores - (left * lengths**2) @ span.coordinates.T
        return replace(self, span=replace(span, scores=scores, needed=span.needed - left))

    def settles(self, weights: Floats) -> bool:
        """Tell whether the target is the only optimum."""
        rows = self.span.coordinates[weights.any(axis=1)]
        spans = self.class_loss.penalised or np.linalg.matrix_rank(rows) == rows.shape[1]
        return bool(spans and weights[*self.anchors].all())

    def solve(self, attempt: int, job: Job) -> tuple[Floats, Floats]:
        """Solve for the weights, and return what they leave of the equations too.

        Each round brings in the atoms that point most along that, the target's own labels first.
        """
        span, (n_rows, n_classes), base = self.span, self.shape, self.base(attempt)
        needed = span.needed.ravel() * self.class_loss.penalised
        needed = needed - self.columns(*np.nonzero(base)) @ base[base > 0]
        length, every = np.linalg.norm(needed), np.arange(n_rows)
        worth = np.where(
            self.own[:, None] == np.arange(n_classes), 1.0, 1 / BUDGET.contradicted_price
        )
        worth[*self.anchors] = 100
        working, weights, left, step = np.arange(0), np.zeros(0), needed, 0
        for least in (1.0, 0.0):
            before = np.inf
            while _SOLVED * length < np.linalg.norm(left) < (0.9 if least else 0.9999) * before:
                before = float(np.linalg.norm(left))
                along = left.reshape(span.needed.shape) @ span.coordinates.T
                by_label = [self.dual_coef(every, np.full(n_rows, k)) for k in range(n_classes)]
                use = np.column_stack([(coef * along).sum(axis=0) for coef in by_label])
                use = (use * worth * (worth >= least)).ravel()
                best = np.argsort(-use)[: 3 * len(needed) + 100]
                working = np.union1d(working[weights > 0], best[use[best] > 0])
                if not len(working):
                    break
                columns = self.columns(*np.divmod(working, n_classes)) * worth.flat[working]
                weights = nnls(columns, needed, maxiter=30 * len(working))[0]
                left, step = needed - columns @ weights, step + 1
                job.progress("solving for weights", step, step + 2)
        found = np.zeros(self.shape)
        found.flat[working] = weights * worth.flat[working]
        # What is only rounding would cost a row.
        found[found < 1e-11 * found.max()] = 0
        unmet = np.linalg.norm(left) > _SOLVED * length
        return base + found, unmet * left.reshape(span.needed.shape)
