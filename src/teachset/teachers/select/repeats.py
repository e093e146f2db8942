"""Real rows, some of them repeated, from which a linear classifier returns nearly the target.

At the target, the objective's gradient is linear in how often each row stands under each label.
Swaps make it small in the metric of the set's Hessian, where it is the refitted scores' error.
"""

from dataclasses import dataclass, replace

import numpy as np

from teachset._util.arrays import Bools, Floats, Ints
from teachset._util.parallel import one_blas_thread
from teachset.teachers.base import Attempt, Draft, Job
from teachset.teachers.builders import Builder, Run
from teachset.teachers.judge import Judge
from teachset.teachers.select import Select
from teachset.teachers.select.budget import BUDGET
from teachset.teachers.select.stationary import Span, is_linear, rehearsed, span_of

_NOTE = (
    "No set of distinct rows with the target's own labels came close enough, so a row may be "
    "repeated, or stand under another label."
)
_WHY = "the penalty must be in proportion to the set's rows"


@dataclass(frozen=True)
class SelectOrRepeat(Select):
    """The default for real rows. `Select` itself promises distinct ones, truly labelled."""

    def _smallest(self, job: Job, judge: Judge) -> Draft:
        distinct = super()._smallest(job, judge)
        if (verdict := judge(distinct)).within_tolerance or not _applies(job):
            return distinct
        if (span := span_of(job)) is None:
            return distinct
        repeated = self._search(RepeatSelector(job, span), job, judge)
        return repeated if judge(repeated).rank < verdict.rank else distinct


def _applies(job: Job) -> bool:
    """Tell whether the model is a bare linear classifier, and the rows give it every class."""
    present = len(np.unique(job.split.labels[: job.n_rows]))
    if job.learner.heads or not is_linear(job.learner) or present != job.target.n_classes:
        return False
    # A hinge's probabilities need a link, which is fitted on reference points.
    return job.objective.keeps != "probabilities" or not job.core.problem.differentiable


@dataclass(frozen=True)
class _Offers:
    """Rows of a `Span`, each under a label. The anchors come first."""

    rows: Ints
    labels: Ints
    gradients: Floats
    on_the_margin: Bools
    """Shape (n_scores, n_offers). Such an *anchor* takes any dual coefficient within its bound."""

    @property
    def n_anchors(self) -> int:
        return int(self.on_the_margin.any(axis=0).sum())


class RepeatSelector(Builder):
    def __init__(self, job: Job, span: Span) -> None:
        super().__init__(job)
        self.span, self.least = span, job.target.n_classes
        self.class_loss = job.core.class_loss(np.arange(self.least))
        self.own = job.split.labels[span.positions]

    def build(self, run: Run) -> Attempt:
        span, offers = self.span, self._offers(run.size, run.rng)
        members, n_held = self._first(offers, run.size, run.rng)
        penalty = self._penalty(offers.gradients[members].sum(axis=0))
        with one_blas_thread():
            for done in range(BUDGET.hessians):
                run.progress(done, BUDGET.hessians)
                inverse = np.linalg.inv(self._hessian(offers, members, penalty))
                goal = penalty * span.needed.ravel() @ inverse
                members = _swapped(offers.gradients @ inverse, goal, members, n_held, offers)
            run.progress(BUDGET.hessians, BUDGET.hessians)
            members = members[np.lexsort((offers.rows[members], offers.labels[members]))]
            rows, pins = offers.rows[members], self.job.core.pins_for_weights()
            if penalty not in (0, 1):
                scaled = self.job.core.stronger(1 / penalty)
                pins = {**pins, **{name: (value, _WHY) for name, (value, _) in scaled.items()}}
            draft = Draft(span.points[rows], offers.labels[members], pins=pins, notes=(_NOTE,))
            draft, error = rehearsed(self.job.learner, draft, span.points, span.scores.T, np.inf)
        draft = replace(draft, keeps=self.job.objective.keeps)
        return Attempt(self.job.with_real_rows(draft, span.positions[rows]), error)

    def _offers(self, size: int, rng: np.random.Generator) -> _Offers:
        span, loss, shape = self.span, self.class_loss, (len(self.own), self.least)
        some = rng.permutation(np.prod(shape))[: BUDGET.offers_to_repeat]
        anchors = self._anchors()[: (size - self.least) // 4]
        firsts = np.unique(self.own, return_index=True)[1]
        anchors, firsts = (
            np.ravel_multi_index((at, self.own[at]), shape) for at in (anchors, firsts)
        )
        rows, labels = np.divmod(
            np.append(anchors, np.setdiff1d(np.append(some, firsts), anchors)), self.least
        )
        scores, limits = span.scores[:, rows], loss.limits[:, labels]
        gaps = np.where(limits != 0, np.abs(loss.margins(scores, labels) - 1), np.inf)
        on_the_margin = gaps <= np.maximum(gaps.min(axis=1, keepdims=True), BUDGET.anchor_gap)
        on_the_margin[:, len(anchors) :] = False
        on_the_margin[gaps[:, : len(anchors)].argmin(axis=0), np.arange(len(anchors))] = True
        dual_coef = np.where(on_the_margin, limits / 2, loss.dual_coef(scores, labels))
        gradients = dual_coef.T[:, :, None] * span.coordinates[rows, None]
        return _Offers(rows, labels, gradients.reshape(len(rows), -1), on_the_margin)

    def _anchors(self) -> Ints:
        """Return the rows on a hinge's margins, with the nearest to each margin first."""
        if not self.class_loss.loss.stepped:
            return np.arange(0)
        gaps = np.abs(self.class_loss.margins(self.span.scores, self.own) - 1)
        gaps[self.class_loss.limits[:, self.own] == 0] = np.inf
        near = np.flatnonzero(gaps.min(axis=0) <= BUDGET.anchor_gap)
        near = near[np.argsort(gaps.min(axis=0)[near])]
        return np.array(list(dict.fromkeys([*gaps.argmin(axis=1), *near])))

    def _first(self, offers: _Offers, size: int, rng: np.random.Generator) -> tuple[Ints, int]:
        """Draw a set, and count its first members, which stay: anchors, and one of each class."""
        own = self.own[offers.rows] == offers.labels
        chance = np.linalg.norm(offers.gradients, axis=1) * np.where(own, 1, 1e-3) + 1e-300
        chance[: offers.n_anchors] = 0
        chance /= np.bincount(offers.labels, chance)[offers.labels] + 1e-300
        each = [np.argmax(chance * (offers.labels == label)) for label in range(self.least)]
        copies = max(2, (size - self.least) // (BUDGET.anchor_share * offers.n_anchors + 1))
        held = np.append(np.arange(offers.n_anchors).repeat(copies), each)
        drawn = rng.choice(len(chance), size - len(held), p=chance / chance.sum())
        return np.append(held, drawn), len(held)

    def _penalty(self, gradient: Floats) -> float:
        """Return a factor on the penalty that rows with this gradient can outweigh."""
        if not self.class_loss.penalised:
            return 0.0
        parameters = (self.span.scores @ self.span.coordinates).ravel()
        most = parameters @ gradient / (parameters @ self.span.needed.ravel())
        return 1 / float(f"{1 / most:.1g}") if most > 0 else 1.0

    def _hessian(self, offers: _Offers, members: Ints, penalty: float) -> Floats:
        span, loss, rows = self.span, self.class_loss.loss, offers.rows[members]
        limits, each = self.class_loss.limits[:, offers.labels[members]], np.eye(len(span.scores))
        if loss.stepped:
            curvature = BUDGET.anchor_curvature * offers.on_the_margin.T[members, :, None] * each
        else:
            curvature = loss.curvature_along(np.sign(limits), span.scores[:, rows], each)
        curvature, at = curvature * np.abs(limits).T[:, :, None], span.coordinates[rows]
        hessian = np.block([[at.T * one @ at for one in line] for line in curvature.T])
        ridge = penalty / np.where(span.lengths > 0, span.lengths, np.inf) ** 2
        hessian += np.diag(np.tile(ridge, len(each)))
        # Adding one intercept to every class changes nothing, and so has no curvature.
        return hessian + 1e-3 * np.median(hessian.diagonal()) * np.eye(len(hessian))


def _swapped(errors: Floats, goal: Floats, members: Ints, n_held: int, offers: _Offers) -> Ints:
    """Swap members, but for the first few, while that brings their sum nearer to ``goal``."""
    members, squares = members.copy(), np.einsum("ij,ij->i", errors, errors)
    squares[: offers.n_anchors] = np.inf
    single = errors.astype(np.float32)
    overlaps, along = single[members] @ single.T, errors @ (errors[members].sum(axis=0) - goal)
    for _ in range(BUDGET.sweeps):
        before = members.copy()
        for place in range(n_held, len(members)):
            rest = along - overlaps[place]
            costs = 2 * rest + squares
            if costs[new := np.argmin(costs)] < costs[members[place]]:
                members[place], overlaps[place] = new, single @ single[new]
                along = rest + overlaps[place]
        if np.array_equal(before, members):
            break
    return members
