"""How a classifier's loss changes as some of its rows are replaced by others.

A flip is too long a move for a derivative in the row, so this uses differences of the kernel.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from teachset._util.arrays import Floats, Ints
from teachset.teachers.optimize.budget import BUDGET
from teachset.teachers.optimize.class_stage import ClassifierStage
from teachset.teachers.optimize.outer import Evaluation, response


@dataclass(frozen=True)
class Replacements:
    """A stage's loss near some rows, as a `flips.Quadratic`."""

    stage: ClassifierStage
    rows: Floats
    gram: Floats
    found: Evaluation
    scales: Floats

    @classmethod
    def around(cls, stage: ClassifierStage, coordinates: Floats, log_scales: Floats) -> Self:
        rows, log_scales = stage.box.lift(coordinates), log_scales[stage.scale_of]
        found = stage.outer(rows, log_scales, stage.barrier, stage.mapper)
        gram = stage.kernel.gram(rows, rows)
        return cls(stage, rows, gram, found, stage.outer.scales(found.solution, gram, log_scales))

    @property
    def value(self) -> float:
        return self.found.loss

    def rough_slopes(self, others: Floats) -> Floats:
        right = self.stage.kernel.right
        direct = self.found.d_right * (right(others) - right(self.rows))
        return direct.sum(axis=1) + self._through_the_learner(np.arange(len(others)), others)

    def slopes(self, rows: Ints, others: Floats) -> Floats:
        outer, solution = self.stage.outer, self.found.solution
        direct = outer.slopes(self.rows, solution, self.scales, rows, others, self.stage.mapper)
        return direct + self._through_the_learner(rows, others)

    def _through_the_learner(self, rows: Ints, others: Floats) -> Floats:
        d_gram = self.found.d_gram + self.found.d_gram.T
        return (d_gram[:, rows] * self._gram_changes(rows, others)).sum(axis=0)

    def effects(self, rows: Ints, others: Floats) -> Floats:
        stage, solution, kernel = self.stage, self.found.solution, self.stage.kernel
        left, each, tasks = stage.drawn(self._hessian(), BUDGET.flip_points)
        weights, changes = stage.duals.spread(solution.weights), self._gram_changes(rows, others)
        old, new = (kernel.right(own).astype(left.dtype) for own in (self.rows, others))

        def part(task: tuple[int, Ints, Floats]) -> Floats:
            dual, terms, coefficients = task
            members, own = stage.duals.rows[dual], weights[dual]
            values = kernel.link(left[terms] @ old.T)
            found = kernel.link(left[terms] @ new.T) - values[:, rows]
            found *= own[rows].astype(left.dtype)
            # How the score changes at each row, to which the learner's weights then respond.
            forcing = changes * own[rows]
            forcing[rows, np.arange(len(rows))] += own @ changes
            forcing = forcing[members] * np.abs(stage.duals.signs[dual, :, None])
            found -= response(solution, dual, values[:, members]) @ forcing.astype(left.dtype)
            found *= (coefficients * self.scales[dual] * each**0.5)[:, None]
            return found

        effects = np.zeros((len(left), len(rows)), dtype=left.dtype)
        for (_, terms, _), found in zip(tasks, stage.mapper(part, tasks), strict=True):
            effects[terms] += found
        return effects

    def _hessian(self) -> Floats:
        """Bound the curvature on the way from the student's terms to the target's."""
        stage, surrogate = self.stage, self.stage.surrogate
        if not stage.free_scale:
            return stage.hessian
        # A cross-entropy's curvature changes by less than its slope does.
        terms = stage.terms(self.rows, self.found.solution, self.scales, slice(None))
        known = np.nan_to_num(terms, nan=-30.0)
        slopes = stage.outer.loss(known.T, surrogate.target.T, surrogate.weight)[1].T
        return stage.hessian + np.abs(slopes) * np.isfinite(terms)

    def _gram_changes(self, rows: Ints, others: Floats) -> Floats:
        """Return the change in each replaced row's column of the Gram matrix.

        Its own entry is halved, since the same change in the row's line makes up the rest.
        """
        kernel = self.stage.kernel
        changes = kernel.gram(self.rows, others) - self.gram[:, rows]
        heights = kernel.link(np.einsum("ij,ij->i", kernel.left(others), kernel.right(others)))
        changes[rows, np.arange(len(rows))] = (heights - self.gram[rows, rows]) / 2
        return changes
