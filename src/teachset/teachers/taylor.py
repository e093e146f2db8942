"""The paper's construction for the Gaussian perceptron."""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from teachset._util.arrays import Floats
from teachset.errors import NotTeachable, TeachingError, UnsupportedModel
from teachset.kernels import Gaussian, Polynomial
from teachset.limits import MAX_FEATURES, check_count
from teachset.models.forms import PerceptronForm
from teachset.teachers.base import Draft, Job
from teachset.teachers.budget import BUDGET
from teachset.teachers.judge import Judge
from teachset.teachers.teacher import Teacher
from teachset.teachers.truncation import Truncation, best_anchors, boundary_points, probes
from teachset.wording import Words


@dataclass(frozen=True)
class Taylor(Teacher):
    """Teach a Gaussian `KernelPerceptron` by the paper's construction.

    The target is cut off at a degree ``s`` of its Taylor series, which leaves ``q = C(d + s, s)``
    features. The set holds up to ``q - 1`` points of that polynomial's boundary, each with both
    labels, and the anchors. The report's notes say how far the paper's assumptions held.

    Parameters
    ----------
    degree : int, optional
        ``s``. By default the lowest that meets ``tolerance`` or, given only ``size``, the highest
        that fits.
    anchors : {1, 2}, default=2
        One positive row off the boundary (the paper's Eq. 13), or one on each side (its
        Appendix E).
    """

    degree: int | None = None
    anchors: int = 2

    def __post_init__(self) -> None:
        check_count(self.degree, "degree")
        if isinstance(self.anchors, bool | float) or self.anchors not in (1, 2):
            raise TeachingError(f"anchors must be 1 or 2; got {self.anchors!r}.")

    @property
    def _sets_its_own_size(self) -> bool:
        return self.degree is not None

    def _refusal(self, job: Job) -> TeachingError | None:
        perceptron = isinstance(job.core.form, PerceptronForm)
        if perceptron and type(job.core.problem.kernel) is Gaussian:
            return None
        got = "one with another kernel" if perceptron else f"a {job.core.name}"
        return UnsupportedModel(
            f"Taylor teaches a KernelPerceptron with kernel='rbf'; got {got}.",
            Words("For this model, {no_teacher}."),
        )

    def _build(self, job: Job) -> Draft:
        lowest = self._lowest(job)
        if self.degree is not None:
            return self._finished(lowest, self._rows(lowest, job), job)
        if job.size is None:
            raise TeachingError(
                Words("Taylor needs {X} to choose a degree."),
                Words("Pass {X}, {size} or a degree."),
            )
        return self._finished(*self._highest_that_fits(lowest, job), job)

    def _smallest(self, job: Job, judge: Judge) -> Draft:
        if self.degree is not None:
            return self._build(job)
        return self._finished(*self._lowest_that_passes(self._lowest(job), job, judge), job)

    def _lowest(self, job: Job) -> Truncation:
        lowest = _truncation(job, int(self.degree or 1))
        Polynomial(lowest.degree, 1.0, 1.0).check_features(len(lowest.centre))
        if not self._fits(lowest, job):
            cause = "Taylor degree {degree} takes up to {n:,} rows, above {size:{s}}."
            raise NotTeachable(
                Words(cause, degree=lowest.degree, n=self._size(lowest), s=job.size),
                Words("Raise {size}, lower the degree, or use {optimize}."),
            )
        return lowest

    def _finished(self, truncation: Truncation, draft: Draft, job: Job) -> Draft:
        return job.with_made_rows(
            replace(draft, notes=_notes(truncation, draft, self.anchors, job))
        )

    def _size(self, truncation: Truncation) -> int:
        return 2 * (truncation.n_features - 1) + self.anchors

    def _fits(self, truncation: Truncation, job: Job) -> bool:
        room = math.inf if job.size is None else job.size
        return truncation.n_features <= MAX_FEATURES and self._size(truncation) <= room

    def _ladder(self, lowest: Truncation, job: Job) -> Iterator[Truncation]:
        every = (replace(lowest, degree=degree) for degree in itertools.count(1))
        return itertools.takewhile(lambda truncation: self._fits(truncation, job), every)

    def _lowest_that_passes(
        self, lowest: Truncation, job: Job, judge: Judge
    ) -> tuple[Truncation, Draft]:
        best, least, last_gain = None, math.inf, 0
        total = sum(1 for _ in self._ladder(lowest, job))
        for truncation in self._ladder(lowest, job):
            job.progress("raising the degree", truncation.degree - 1, total)
            with suppress(NotTeachable):
                draft = self._rows(truncation, job)
                verdict = judge(draft)
                if verdict.passes:
                    return truncation, draft
                if verdict.error < 0.9 * least:
                    last_gain = truncation.degree
                if verdict.error < least:
                    best, least = (truncation, draft), verdict.error
            if truncation.degree - last_gain >= BUDGET.degrees_without_gain:
                break
        if best is None:
            raise _no_degree()
        return best

    def _highest_that_fits(self, lowest: Truncation, job: Job) -> tuple[Truncation, Draft]:
        for truncation in list(self._ladder(lowest, job))[::-1][: BUDGET.degrees_without_gain]:
            with suppress(NotTeachable):
                return truncation, self._rows(truncation, job)
        raise _no_degree()

    def _rows(self, truncation: Truncation, job: Job) -> Draft:
        rng = job.rng()
        ends = probes(truncation, job.points if job.n_rows else truncation.points, rng)
        zeros = boundary_points(truncation, ends, rng)
        candidates = job.points if job.n_rows else ends
        anchors = best_anchors(truncation, zeros, candidates, self.anchors, rng)
        return Draft(
            np.vstack([np.repeat(zeros, 2, axis=0), anchors]),
            np.resize([1, 0], 2 * len(zeros) + self.anchors),
            pins=_form(job).hard_margin,
        )


def _form(job: Job) -> PerceptronForm:
    assert isinstance(job.core.form, PerceptronForm)
    return job.core.form


def _truncation(job: Job, degree: int) -> Truncation:
    form = _form(job)
    assert form.points is not None
    assert form.weights is not None
    rows: Floats = job.points if job.n_rows else form.points
    return Truncation(
        cast(Gaussian, form.kernel), form.points, form.weights, rows.mean(axis=0), degree
    )


def _no_degree() -> NotTeachable:
    return NotTeachable(
        "At no Taylor degree that was tried does the truncated model have a boundary near the data "
        "(the paper's Assumption 2 fails).",
        Words("Use {optimize}."),
    )


def _notes(truncation: Truncation, draft: Draft, anchors: int, job: Job) -> tuple[str, ...]:
    zeros, needed = draft.points[:-anchors:2], truncation.n_features - 1
    student = job.learner.refit(draft.points, draft.labels, draft.pins)
    features = truncation.features(zeros)
    overlap, allowed = np.abs(np.triu(features @ features.T, 1)).max(), 1 / (2 * needed)
    rank = f"{'held' if len(zeros) == needed else 'failed in double precision'}"
    sums = [np.abs(weights).sum() for weights in (student.dual_coef_, truncation.weights)]
    return (
        f"Assumption 2 {rank} (rank {len(zeros):,} of {needed:,}); the smoothness condition "
        f"{'held' if overlap <= allowed else 'failed'}.",
        f"Taylor degree {truncation.degree} has {needed + 1:,} features, which hold "
        f"{truncation.coef @ truncation.coef:.2%} of the target's squared norm.",
        f"The coefficients, which must be bounded, sum in size to {sums[0]:.3g} in the student and "
        f"{sums[1]:.3g} in the target.",
        f"The largest inner product of two boundary points is {overlap:.3g}, and Theorem 10 allows "
        f"{allowed:.3g}.",
    )
