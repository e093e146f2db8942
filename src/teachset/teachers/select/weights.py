"""Two classes, with weights: fit any expansion on real rows, and work out the weights that give it.

A row's force has the sign of its label, and its sample weight sets the size.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from teachset._util.arrays import Floats, Ints, blocks
from teachset._util.parallel import one_blas_thread
from teachset.limits import MAX_SIZE
from teachset.teachers.base import Draft, Job
from teachset.teachers.builders import Attempt, LastResult, Tick
from teachset.teachers.greedy import GreedyLeastSquares, Terms, n_rounds
from teachset.teachers.select.budget import BUDGET
from teachset.teachers.select.candidates import overlap
from teachset.teachers.select.problem import ClassBuilder, SelectionProblem
from teachset.teachers.select.stationary import rehearsed


@dataclass(frozen=True)
class _Sum:
    """An expansion on some candidates, with its scores and the loss's slopes in them."""

    members: Ints
    forces: Floats
    intercept: float
    scores: Floats
    loss: float
    slopes: Floats


class WeightedSelector(ClassBuilder):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._boards = LastResult[tuple[SelectionProblem, GreedyLeastSquares]]()
        self.anchored = job.core.problem.differentiable

    def _prepared(self, count: int) -> tuple[SelectionProblem, GreedyLeastSquares]:
        selection = self.selection(count, free=True)
        bend = selection.bend[0] / selection.bend.sum(dtype=float)
        greedy = GreedyLeastSquares(
            overlap(selection.features, bend), selection.scaled_kernel.constant
        )
        greedy.ridge, greedy.signs = BUDGET.weighted_ridge, 2.0 * selection.labels - 1
        greedy.price = 0.0 if self.anchored else BUDGET.contradicted_worth
        if selection.class_loss.loss.has_margin and not selection.objective.free_scale:
            # Beyond the margin, a row can only pull back.
            scores = self.pool.target.values[self.positions[:count], 0]
            greedy.signs[greedy.signs * scores > 0.95] *= -1
            greedy.price = 0.0
        return selection, greedy

    def build(
        self,
        size: int,
        start: Attempt | None,
        rng: np.random.Generator,
        n_threads: int,
        progress: Tick,
    ) -> Attempt:
        # In many dimensions rows lie far apart, and a wider choice pays.
        wide = self.anchored and self.job.points.shape[1] > 20
        size = min(size, count := self.n_candidates(MAX_SIZE if wide else size))
        n_steps = int(np.clip(min(count / 8, 10_000 / size), 2, BUDGET.weighted_steps))
        progress(0, total := size + n_steps)
        with one_blas_thread():
            selection, greedy = self._boards.get(count, partial(self._prepared, count))
            # An SVC that must keep the scale spends a row on its intercept.
            room = max(size - (self.anchored and not selection.objective.free_scale), 2)
            total_bend, weight = selection.bend.sum(dtype=float), selection.weight
            bend, members = (
                selection.bend[0] / total_bend,
                np.arange(0) if start is None else start.state,
            )
            wanted, attempts, best = bend * selection.ideal()[0], [], None
            for step in range(n_steps):
                right = greedy.right(selection.features, wanted[:, None])
                terms = greedy.grown(
                    members, right, room, int if step else partial(_told, progress, total)
                )
                terms = greedy.improved(terms, right, room, -(-4 * n_rounds(room) // n_steps), rng)
                found = _polished(selection, greedy, terms, wanted.sum(), weight)
                del terms
                best = found if best is None or found.loss < best.loss else best
                if (step + 1) % 6 == 0 or step == n_steps - 1:
                    attempt, focus = self.attempt(
                        *self._drafted(selection, best, size), best.members
                    )
                    attempts.append(attempt)
                    if np.ptp(focus) > 0:
                        weight = weight * focus[selection.chosen]
                        weight *= selection.weight.sum() / weight.sum()
                        best = _assessed(
                            selection, best.members, best.forces, best.intercept, weight
                        )
                # The same quadratic, moved so that its slope is the loss's own.
                stride = rng.uniform(0.5, 1.5) / total_bend
                members, wanted = best.members, bend * best.scores - stride * best.slopes
                progress(size + step + 1, total)
        return min(reversed(attempts), key=lambda attempt: attempt.error)

    def _drafted(self, selection: SelectionProblem, found: _Sum, size: int) -> tuple[Draft, Ints]:
        class_loss, scaled_kernel, learner = (
            selection.class_loss,
            selection.scaled_kernel,
            self.job.learner,
        )
        members, forces, intercept, scores = (
            found.members,
            found.forces,
            found.intercept,
            found.scores,
        )
        if np.isinf(scaled_kernel.constant):
            forces = _balanced(forces)
        own = scaled_kernel.expand(members, forces) + intercept
        labels = (forces > 0).astype(int)
        margins, scale = own[members] * np.sign(forces), 1.0
        if selection.objective.free_scale:
            # Any scale will do, so take the target's, or less if a row would then not pull.
            most = 1.0 if self.anchored else 6.0 if not class_loss.loss.has_margin else 0.9
            scale = most / max(margins.max(initial=0), 1e-300)
            scale = (
                scale
                if self.anchored and margins.max(initial=0) > 0
                else min(scale, selection.width)
            )
        if class_loss.loss.has_margin:
            margins = np.minimum(margins, (0.999 if class_loss.loss.stepped else 0.99) / scale)
        pulls = class_loss.dual_coef(
            (scale * margins * np.sign(forces)).clip(-15, 15)[None], labels
        )[0]
        weights = scale * forces / (pulls * scaled_kernel.height)

        others = np.delete(np.arange(len(own)), members)
        off = np.abs(scale * own * (2 * selection.labels - 1) - 1)
        for label in np.setdiff1d([0, 1], labels):
            # The learner needs both classes.
            spare = others[
                np.argmin(off[others] + np.ptp(off) * (selection.labels[others] != label))
            ]
            keep = slice(size - 1)
            members, labels = np.append(members[keep], spare), np.append(labels[keep], label)
            weights, others = np.append(weights[keep], 1e-6), others[others != spare]
        if self.anchored:
            # A row on the margin, short of its full force, fixes the intercept.
            if len(members) < size and len(others) and off[others].min() < off[members].min():
                spare = others[np.argmin(off[others])]
                members, labels = (
                    np.append(members, spare),
                    np.append(labels, selection.labels[spare]),
                )
                weights = np.append(weights, 0)
            anchor = np.argmin(np.abs(scale * own[members] * (2 * labels - 1) - 1))
            weights[labels == labels[anchor]] *= 1 - 1e-7
            weights[anchor] = 2 * max(weights[anchor], np.median(weights))
        draft = Draft(selection.rows[members], selection.classes[labels], weights)
        draft = replace(draft, pins=learner.core.pins_for_weights())
        if not self.anchored:
            draft = rehearsed(learner, draft, selection.points, scale * scores[:, None], 1e-3)[0]
        return draft, members


def _told(progress: Tick, total: int, done: int) -> None:
    progress(done, total)


def _assessed(
    selection: SelectionProblem, members: Ints, forces: Floats, intercept: float, weight: Floats
) -> _Sum:
    parts = blocks(len(members), 1, 256)
    scores = sum((forces[part] @ selection.features[members[part]] for part in parts), 0 * weight)
    scores = (scores + intercept).astype(np.float32)
    loss, slopes = selection.loss(scores[None], weight)
    return _Sum(members, forces, intercept, scores, loss, slopes[0])


def _polished(
    selection: SelectionProblem,
    greedy: GreedyLeastSquares,
    terms: Terms,
    level: float,
    weight: Floats,
) -> _Sum:
    """Newton steps on the true loss that change no force's sign. ``level`` is the mean score."""
    members, forces = terms.members, terms.weights[:, 0]
    intercept = float(level - greedy.means[members] @ forces)
    intercept = intercept if greedy.balanced else greedy.constant * forces.sum()
    best, lines = _assessed(selection, members, forces, intercept, weight), np.append(members, -1)
    # The forces' sum is zero, or else tied to the intercept.
    tie = np.append(np.ones(len(members)), -1 / max(greedy.constant, 1e-12))
    for _ in range(2 * (0 < len(members) <= BUDGET.most_polished)):
        bend = selection.curvature(best.scores[None], weight)[0] + 0.1 * selection.bend[0]
        hessian = overlap(selection.features, bend, lines)
        hessian += np.diag(np.full(len(lines), BUDGET.weighted_ridge * hessian.diagonal().mean()))
        slopes = selection.features[lines] @ best.slopes
        free, held = np.linalg.solve(hessian, np.column_stack([slopes, tie])).T
        step = held * (tie @ free) / (tie @ held) - free
        step /= max(1, np.max(-step[:-1] / (0.9 * best.forces + 1e-300)))
        found = _assessed(
            selection, members, best.forces + step[:-1], best.intercept + step[-1], weight
        )
        best = min(best, found, key=lambda option: option.loss)
    return best


def _balanced(forces: Floats) -> Floats:
    """The same forces, with what rounding left of their sum taken out in proportion."""
    share = forces.sum() / (np.abs(forces).sum() + 1e-300)
    return forces - np.abs(forces) * share * (abs(share) < 0.5)
