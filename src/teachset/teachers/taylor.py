"""The paper's construction for the Gaussian perceptron."""

import copy
import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from teachset.arrays import Floats
from teachset.errors import NotTeachable, TeachingError, UnsupportedModel
from teachset.kernels import Gaussian, Polynomial
from teachset.limits import MAX_FEATURES, check_count
from teachset.models.perceptron import Perceptron
from teachset.teachers.base import Draft, Job, Teacher
from teachset.teachers.truncation import Truncation, best_anchors, boundary_points, probes

_PATIENCE = 8
"""Degrees in a row that may fail to cut the error by a tenth before the search ends."""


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

    def _draft(self, job: Job) -> Draft:
        lowest = _truncation(job, int(self.degree or 1))
        Polynomial(lowest.degree, 1.0, 1.0).check_features(len(lowest.centre))
        if not self._fits(lowest, job):
            raise NotTeachable(
                f"Taylor degree {lowest.degree} takes up to {self._size(lowest):,} rows, above "
                f"size={job.size}. Raise size, lower the degree, or use teacher=Optimize()."
            )
        if self.degree is not None:
            truncation, draft = lowest, self._rows(lowest, job)
        elif job.judge is not None:
            truncation, draft = self._lowest_that_passes(lowest, job)
        elif job.size is not None:
            truncation, draft = self._highest_that_fits(lowest, job)
        else:
            raise TeachingError("Taylor needs X to choose a degree. Pass X, size or a degree.")
        return replace(draft, notes=_notes(truncation, draft, self.anchors, job))

    def _size(self, truncation: Truncation) -> int:
        return 2 * (truncation.n_features - 1) + self.anchors

    def _fits(self, truncation: Truncation, job: Job) -> bool:
        room = math.inf if job.size is None else job.size
        return truncation.n_features <= MAX_FEATURES and self._size(truncation) <= room

    def _ladder(self, lowest: Truncation, job: Job) -> Iterator[Truncation]:
        every = (replace(lowest, degree=degree) for degree in itertools.count(1))
        return itertools.takewhile(lambda truncation: self._fits(truncation, job), every)

    def _lowest_that_passes(self, lowest: Truncation, job: Job) -> tuple[Truncation, Draft]:
        assert job.judge is not None
        best, least, last_gain = None, math.inf, 0
        total = sum(1 for _ in self._ladder(lowest, job))
        for truncation in self._ladder(lowest, job):
            job.progress("raising the degree", truncation.degree - 1, total)
            with suppress(NotTeachable):
                draft = self._rows(truncation, job)
                verdict = job.judge(draft)
                if verdict.passes:
                    return truncation, draft
                if verdict.error < 0.9 * least:
                    last_gain = truncation.degree
                if verdict.error < least:
                    best, least = (truncation, draft), verdict.error
            if truncation.degree - last_gain >= _PATIENCE:
                break
        if best is None:
            raise _no_degree()
        return best

    def _highest_that_fits(self, lowest: Truncation, job: Job) -> tuple[Truncation, Draft]:
        for truncation in list(self._ladder(lowest, job))[::-1][:_PATIENCE]:
            with suppress(NotTeachable):
                return truncation, self._rows(truncation, job)
        raise _no_degree()

    def _rows(self, truncation: Truncation, job: Job) -> Draft:
        form, rng = job.target.reading.form, copy.deepcopy(job.rng)
        assert isinstance(form, Perceptron)
        ends = probes(truncation, truncation.points if job.points is None else job.points, rng)
        zeros = boundary_points(truncation, ends, rng)
        candidates = ends if job.points is None else job.points
        anchors = best_anchors(truncation, zeros, candidates, self.anchors, rng)
        return Draft(
            np.vstack([np.repeat(zeros, 2, axis=0), anchors]),
            np.resize([1, 0], 2 * len(zeros) + self.anchors),
            pins=form.hard_margin,
        )


def _truncation(job: Job, degree: int) -> Truncation:
    form = job.target.reading.form
    if not (isinstance(form, Perceptron) and isinstance(form.kernel, Gaussian)):
        got = "one with another kernel" if isinstance(form, Perceptron) else f"a {job.target.name}"
        raise UnsupportedModel(
            f"Taylor teaches a KernelPerceptron with kernel='rbf'; got {got}. Leave teacher=None."
        )
    assert form.points is not None
    assert form.weights is not None
    rows: Floats = form.points if job.points is None else job.points
    return Truncation(form.kernel, form.points, form.weights, rows.mean(axis=0), degree)


def _no_degree() -> NotTeachable:
    return NotTeachable(
        "At no Taylor degree that was tried does the truncated model have a boundary near the data "
        "(the paper's Assumption 2 fails). Use teacher=Optimize()."
    )


def _notes(truncation: Truncation, draft: Draft, anchors: int, job: Job) -> tuple[str, ...]:
    zeros, needed = draft.points[:-anchors:2], truncation.n_features - 1
    student = job.target.refit(draft.points, draft.labels, draft.pins)
    features = truncation.features(zeros)
    overlap, allowed = np.abs(np.triu(features @ features.T, 1)).max(), 1 / (2 * needed)
    if len(zeros) == needed:
        rank = f"Assumption 2 held: the boundary points have rank {needed:,}, as needed."
    else:
        rank = (
            f"Assumption 2 failed in double precision: the boundary points found have rank "
            f"{len(zeros):,} of the {needed:,} needed, and only the independent ones were kept."
        )
    return (
        f"Taylor degree {truncation.degree} has {needed + 1:,} features, which hold "
        f"{truncation.coef @ truncation.coef:.2%} of the target's squared norm.",
        rank,
        f"Assumption 3 asks for bounded coefficients: their absolute values sum to "
        f"{np.abs(student.dual_coef_).sum():.3g} in the student and "
        f"{np.abs(truncation.weights).sum():.3g} in the target.",
        f"The smoothness condition {'held' if overlap <= allowed else 'failed'}: the largest inner "
        f"product of two boundary points is {overlap:.3g}, and Theorem 10 allows {allowed:.3g}.",
        "The set keeps the target's predictions; its scores are only close.",
    )
