"""Two classes, with weights: fit any expansion on real rows, and work out the weights that give it.

A row's dual coefficient has the sign of its label, and its sample weight sets the size.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from teachset._util.arrays import Floats, Ints, blocks
from teachset._util.progress import silent
from teachset.limits import MAX_SIZE
from teachset.teachers.base import Attempt, Draft, Job
from teachset.teachers.builders import LastResult, Run
from teachset.teachers.greedy import GreedyLeastSquares, Terms, n_rounds
from teachset.teachers.select.budget import BUDGET
from teachset.teachers.select.kernel import overlap
from teachset.teachers.select.problem import SelectionProblem, n_made_points
from teachset.teachers.select.selector import Selector
from teachset.teachers.select.stationary import rehearsed


@dataclass(frozen=True)
class _Sum:
    """An expansion on some candidates, with its scores and the loss's slopes in them."""

    members: Ints
    dual_coef: Floats
    intercept: float
    scores: Floats
    loss: float
    slopes: Floats


class WeightedSelector(Selector):
    def __init__(self, job: Job) -> None:
        super().__init__(job, True, n_made_points(job.n_rows), near_boundary=True)
        self._problems = LastResult[tuple[SelectionProblem, GreedyLeastSquares]]()
        self.anchored = job.core.problem.differentiable
        """Whether the intercept rests on a row that lies on the margin, as an SVC's does."""

    def _prepared(self, count: int) -> tuple[SelectionProblem, GreedyLeastSquares]:
        problem = SelectionProblem(self, count, free=True)
        overlaps = overlap(problem.features, problem.hessian[0] / problem.hessian.sum(dtype=float))
        signs, price = 2.0 * problem.labels - 1, 0.0 if self.anchored else BUDGET.contradicted_worth
        if problem.class_loss.loss.has_margin and not problem.objective.free_scale:
            # Beyond the margin, a row can only take the opposite sign.
            signs[signs * self.reference.target.values[self.positions[:count], 0] > 0.95] *= -1
            price = 0.0
        greedy = GreedyLeastSquares.of(overlaps, problem.kernel.constant)
        return problem, replace(greedy, signs=signs, price=price)

    def attempts(self, run: Run) -> Iterator[Attempt]:
        # In many dimensions rows lie far apart, and a wider choice pays.
        wide = self.anchored and self.job.points.shape[1] > 20
        size = min(run.size, count := self.n_candidates(MAX_SIZE if wide else run.size))
        n_steps = int(np.clip(min(count / 8, 10_000 / size), 2, BUDGET.weighted_steps))
        run.progress(0, total := size + n_steps)
        problem, greedy = self._problems.get(count, partial(self._prepared, count))
        # An SVC that must keep the scale spends a row on its intercept.
        room = max(size - (self.anchored and not problem.objective.free_scale), 2)
        mass, weight = problem.hessian.sum(dtype=float), problem.weight
        shares, n_swaps = problem.hessian[0] / mass, math.ceil(4 * n_rounds(room) / n_steps)
        members = np.arange(0) if run.start is None else run.start.state
        goal, best = shares * problem.ideal()[0], None
        for step in range(1, n_steps + 1):
            right = greedy.right(problem.features, goal[:, None])
            watch = silent if step > 1 else lambda found: run.progress(len(found), total)
            terms = greedy.grown(members, right, room, watch)
            terms = greedy.improved(terms, right, room, n_swaps, run.rng)
            found = _sum_of(problem, greedy, terms, goal.sum(), weight)
            del terms
            best = found if best is None or found.loss < best.loss else best
            if step % 6 == 0 or step == n_steps:
                attempt, student = self.attempt(*self._drafted(problem, best, size), best.members)
                yield attempt
                if np.ptp(focus := self.reference.focus(student)) > 0:
                    weight = weight * focus[problem.chosen]
                    weight *= problem.weight.sum() / weight.sum()
                    best = _assessed(problem, best.members, best.dual_coef, best.intercept, weight)
            # The same quadratic, moved so that its slope is the loss's own.
            stride = run.rng.uniform(0.5, 1.5) / mass
            members, goal = best.members, shares * best.scores - stride * best.slopes
            run.progress(size + step, total)

    def _drafted(self, problem: SelectionProblem, found: _Sum, size: int) -> tuple[Draft, Ints]:
        class_loss, kernel, learner = problem.class_loss, problem.kernel, self.job.learner
        members = found.members
        dual_coef = found.dual_coef
        intercept = found.intercept
        scores = found.scores
        if np.isinf(kernel.constant):
            dual_coef = _balanced(dual_coef)
        own = kernel.expand(members, dual_coef) + intercept
        labels = (dual_coef > 0).astype(int)
        margins, scale = own[members] * np.sign(dual_coef), 1.0
        if problem.objective.free_scale:
            # Any scale will do, so take the target's, or less if a row would then be idle.
            most = 1.0 if self.anchored else 6.0 if not class_loss.loss.has_margin else 0.9
            scale = most / max(margins.max(initial=0), 1e-300)
            scale = (
                scale if self.anchored and margins.max(initial=0) > 0 else min(scale, problem.width)
            )
        if class_loss.loss.has_margin:
            margins = np.minimum(margins, (0.999 if class_loss.loss.stepped else 0.99) / scale)
        unit_coef = class_loss.dual_coef(
            (scale * margins * np.sign(dual_coef)).clip(-15, 15)[None], labels
        )[0]
        weights = scale * dual_coef / (unit_coef * kernel.height)

        others = np.delete(np.arange(len(own)), members)
        off = np.abs(scale * own * (2 * problem.labels - 1) - 1)
        for label in np.setdiff1d([0, 1], labels):
            # The learner needs both classes.
            spare = others[np.argmin(off[others] + np.ptp(off) * (problem.labels[others] != label))]
            keep = slice(size - 1)
            members, labels = np.append(members[keep], spare), np.append(labels[keep], label)
            weights, others = np.append(weights[keep], 1e-6), others[others != spare]
        if self.anchored:
            # A row on the margin, short of its bound, fixes the intercept.
            if len(members) < size and len(others) and off[others].min() < off[members].min():
                spare = others[np.argmin(off[others])]
                members = np.append(members, spare)
                labels = np.append(labels, problem.labels[spare])
                weights = np.append(weights, 0)
            anchor = np.argmin(np.abs(scale * own[members] * (2 * labels - 1) - 1))
            weights[labels == labels[anchor]] *= 1 - 1e-7
            weights[anchor] = 2 * max(weights[anchor], np.median(weights))
        draft = Draft(problem.rows[members], problem.classes[labels], weights)
        draft = replace(draft, pins=learner.core.pins_for_weights())
        if not self.anchored:
            draft = rehearsed(learner, draft, problem.points, scale * scores[:, None], 1e-3)[0]
        return draft, members


def _assessed(
    problem: SelectionProblem, members: Ints, dual_coef: Floats, intercept: float, weight: Floats
) -> _Sum:
    parts = blocks(len(members), 1, 256)
    scores = sum((dual_coef[part] @ problem.features[members[part]] for part in parts), 0 * weight)
    scores = (scores + intercept).astype(np.float32)
    loss, slopes = problem.loss(scores[None], weight)
    return _Sum(members, dual_coef, intercept, scores, loss, slopes[0])


def _sum_of(
    problem: SelectionProblem,
    greedy: GreedyLeastSquares,
    terms: Terms,
    level: float,
    weight: Floats,
) -> _Sum:
    """Give the terms their intercept. ``level`` is the mean score."""
    members, dual_coef = terms.members, terms.weights[:, 0]
    intercept = float(level - greedy.means[members] @ dual_coef)
    intercept = intercept if greedy.balanced else greedy.constant * dual_coef.sum()
    return _assessed(problem, members, dual_coef, intercept, weight)


def _balanced(dual_coef: Floats) -> Floats:
    """Take out, in proportion, what rounding left of the dual coefficients' sum."""
    share = dual_coef.sum() / (np.abs(dual_coef).sum() + 1e-300)
    return dual_coef - np.abs(dual_coef) * share * (abs(share) < 0.5)
