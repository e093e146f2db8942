"""Decide, on the selection rows, whether a set is within a tolerance."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import beta

from teachset.objectives import Predictions
from teachset.objectives.predictions import WorstClass
from teachset.report import CLASS_LIMIT, largest_error
from teachset.teachers.base import Draft, Job
from teachset.teachers.budget import BUDGET
from teachset.teachers.reference import around

_CONFIDENCE = 0.9


@dataclass(frozen=True)
class Verdict:
    error: float
    """The metric on the selection points."""
    error_ratio: float
    """That error with a margin for chance, divided by the tolerance."""
    worst_class: float = 0.0
    """Zero unless classes are guarded."""
    gain: float = 1.0
    """How many times smaller more work on a set of this size would make its errors."""
    bound: float | None = None
    """The exact 90% bound on the selection rows, if the metric is a share of rows."""
    bound_ratio: float = 0.0
    """That bound divided by the tolerance, if it is too high and the rows could show one lower."""

    @property
    def within_tolerance(self) -> bool:
        """Tell whether the set may be returned. A search asks for more: see `passes`."""
        return self.error_ratio <= 1

    @property
    def worst_ratio(self) -> float:
        """Return the largest of the errors and bounds, each divided by its limit."""
        return max(
            self.error_ratio,
            self.bound_ratio,
            self.worst_class / (BUDGET.class_margin * CLASS_LIMIT),
        )

    @property
    def passes(self) -> bool:
        return self.worst_ratio <= 1

    @property
    def rank(self) -> tuple[bool, float, float]:
        """Return a key that is lower for a better set. Meeting the tolerance comes first."""
        return (
            not self.within_tolerance,
            self.worst_ratio if self.within_tolerance else self.error_ratio,
            self.error,
        )


class Judge:
    """Decides whether a set passes, on the selection rows and on points made near them.

    The estimated error and the exact bound on it must be within the tolerance. With
    ``guard_classes``, the error in each class must be well within `CLASS_LIMIT` too.
    """

    def __init__(self, job: Job, tolerance: float, *, guard_classes: bool) -> None:
        self.job, self.limit, self.guard_classes = job, largest_error(tolerance), guard_classes
        labels, n_building = job.split.labels, job.split.n_building
        every = np.arange(len(labels))
        # A class with too few selection rows to judge it by lends its building rows.
        counts = np.bincount(labels[n_building:], minlength=labels.max() + 1)
        lent = (every < n_building) & (counts[labels] < BUDGET.fewest_to_judge)
        rows = every[(every >= n_building) | lent]
        if len(rows) > 40_000:
            rows = np.sort(job.rng(2).choice(rows, 40_000, replace=False))
        weight = (np.bincount(labels) / np.maximum(np.bincount(labels[rows]), 1))[labels[rows]]
        self.held_out = rows >= n_building
        """Which of the real rows took no part in building the set. They are the first points."""
        self.n_new = max(len(rows), math.ceil(min(40 / self.limit, 20_000)))

        job.progress("scoring the target", 0, 1)
        count = min(BUDGET.judging_points, 100 * len(labels))
        rare = lent.any() and not lent[:n_building].all()
        spread = BUDGET.rare_spread if rare else BUDGET.judging_spread
        points = around(job, rows, count, job.rng(2), spread)
        self.source = np.searchsorted(rows, points.mixtures.parents[:, 0])
        """The real row that each point was made from."""
        weight = weight[self.source] * points.weight
        self.reference = replace(points, weight=weight, in_user_units=True)

    def __call__(self, draft: Draft) -> Verdict:
        job, target, weight = self.job, self.reference.target, self.reference.weight
        attempt, student = self.reference.compare(draft, job.mapper, fit_link=False)
        upper = job.objective.bound(target, student, weight, self.source, self.n_new)
        verdict = Verdict(attempt.error, upper / self.limit)
        if job.objective.counts_rows:
            verdict = self._with_exact_bound(verdict, student)
        if not self.guard_classes:
            return verdict
        # A class that X has no row of cannot be judged by a few stray made points.
        real = np.isin(target.labels, job.split.labels)
        worst = WorstClass(job.learner).error(target[real], student[real], weight[real])
        return replace(verdict, worst_class=worst)

    def _with_exact_bound(self, verdict: Verdict, student: Predictions) -> Verdict:
        """Add the exact bound on held-out real rows. Made points are no sample of the data."""
        real, bounds = slice(len(self.held_out)), []
        for wrong, counted in self.job.objective.shares(self.reference.target[real], student[real]):
            n_wrong, n = (int(flags[self.held_out].sum()) for flags in (wrong, counted))
            bounds.append(bound := clopper_pearson(n_wrong, n))
            # Where even no error would leave the bound too high, more rows in the set cannot help.
            if clopper_pearson(0, n) <= self.limit < bound:
                verdict = replace(
                    verdict,
                    error_ratio=max(verdict.error_ratio, n_wrong / n / self.limit),
                    bound_ratio=max(verdict.bound_ratio, bound / self.limit),
                )
        return replace(verdict, bound=max(bounds))


def clopper_pearson(n_wrong: int, n: int) -> float:
    """Return the one-sided upper bound on a rate."""
    return 1.0 if n_wrong >= n else float(beta.ppf(_CONFIDENCE, n_wrong + 1, n - n_wrong))
