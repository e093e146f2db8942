"""Real rows of ``X`` only."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from teachset.errors import TeachingError
from teachset.teachers.base import Candidate, Job
from teachset.teachers.builders import Builder, SizedTeacher
from teachset.teachers.judge import Judge
from teachset.teachers.select.classes import ClassPicker
from teachset.teachers.select.regression import OutputPicker
from teachset.teachers.select.stationary import exact_set, is_linear
from teachset.teachers.sequence import PICKERS
from teachset.wording import Words


@dataclass(frozen=True)
class Select(SizedTeacher):
    """Teach with real rows of ``X``. The set's ``indices`` give their positions.

    It works for every supported learner and any pipeline, and needs more rows than `Optimize` for
    the same error. A classifier's rows are distinct, and carry the target's predictions as labels.
    A regressor's labels are solved for.

    Parameters
    ----------
    weighted : bool, default=False
        Give each row a sample weight, which buys a smaller error. A linear model then comes back
        exactly, unless ``size`` or ``tolerance`` asks for fewer rows than that takes. Some of its
        rows may carry a label that the target would not give, and the report counts them.
    """

    weighted: bool = False

    def __post_init__(self) -> None:
        if self.weighted not in (True, False):
            raise TeachingError(f"weighted must be True or False; got {self.weighted!r:.60}.")

    @property
    def _real_rows_only(self) -> bool:
        return True

    def _needs_a_tolerance(self, job: Job) -> bool:
        return not (self.weighted and is_linear(job.learner)) or type(job.learner.form) in PICKERS

    def _builder(self, job: Job) -> Builder:
        if own := PICKERS.get(type(job.learner.form)):
            return own(job, self.weighted)
        return ClassPicker(job) if job.target.n_classes else OutputPicker(job)

    def _build(self, job: Job) -> Candidate:
        if job.size is not None:
            return super()._build(job)
        warning = Words(
            "No exact set was found: the rows of {X} span too many dimensions, or lack some that "
            "the model needs. This is the closest set found."
        )
        return self._exact(job) or super()._build(job).remarking(warnings=(warning,))

    def _build_each(self, job: Job, sizes: Sequence[int]) -> list[Candidate]:
        exact = None if job.size is None and len(sizes) == 1 else self._exact(job)
        found = {size: exact for size in sizes if exact and len(exact) <= size}
        if rest := [size for size in sizes if size not in found]:
            found |= zip(rest, super()._build_each(job, rest), strict=True)
        return [found[size] for size in sizes]

    def _smallest(self, job: Job, judge: Judge) -> Candidate:
        exact = self._exact(job)
        if not exact or len(exact) > (job.size or len(exact)) or not judge(exact.draft).meets:
            return super()._smallest(job, judge)
        if len(exact) <= max(job.target.n_classes, 1):
            return exact
        smaller = super()._smallest(replace(job, size=len(exact) - 1), judge)
        return smaller if judge(smaller.draft).shortfall <= 1 else exact

    def _exact(self, job: Job) -> Candidate | None:
        found = exact_set(job) if job.n_rows and not self._needs_a_tolerance(job) else None
        return found and self._remarked(job, found)
