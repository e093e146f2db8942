"""Real rows of ``X`` only."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from teachset.errors import TeachingError
from teachset.limits import MAX_SIZE, check_count
from teachset.models.forms import ClassifierForm
from teachset.models.opaque import Opaque
from teachset.teachers.base import Draft, Job
from teachset.teachers.builders import Builder, SizedTeacher
from teachset.teachers.judge import Judge
from teachset.teachers.reference import for_classifier
from teachset.teachers.select.budget import BUDGET
from teachset.teachers.select.classes import ClassifierSelector
from teachset.teachers.select.refits import RefitSelector
from teachset.teachers.select.regression import RegressorSelector
from teachset.teachers.select.sequence import is_sum_of_rows, selector
from teachset.teachers.select.stationary import exact_set, is_linear
from teachset.teachers.select.weights import WeightedSelector
from teachset.wording import Words


@dataclass(frozen=True)
class Select(SizedTeacher):
    """Teach with real rows of ``X``. The set's ``indices`` give their positions.

    It works for any scikit-learn classifier or regressor and any pipeline, and needs more rows than
    `Optimize` for the same error. A classifier's rows are distinct, and carry the target's
    predictions as labels. A linear or kernel regressor's labels are solved for. For `condense`,
    rows keep their true labels, and always have weights.

    Parameters
    ----------
    weighted : bool, default=False
        Give each row a sample weight, which buys a smaller error. A linear model then comes back
        exactly, unless ``size`` or ``tolerance`` asks for fewer rows than that takes. To give
        scores back, a few rows may carry a label that the target would not give, or appear under
        two labels. The report counts those that the target contradicts.
    refits : int, optional
        For a learner that is taught by refits alone, such as a tree or a forest: how many changes
        to try for one set. By default 50 for each row, between 500 and 4,500, and about a seventh
        of that for a learner that is taught only when `Select` is named.
    """

    weighted: bool = False
    refits: int | None = None

    def __post_init__(self) -> None:
        check_count(self.refits, "refits")
        if self.weighted not in (True, False):
            raise TeachingError(f"weighted must be True or False; got {self.weighted!r:.60}.")

    @property
    def _real_rows_only(self) -> bool:
        return True

    def _needs_a_tolerance(self, job: Job) -> bool:
        # With a hinge for each class, a row on two margins often leaves no exact set.
        if type(job.core.form) is ClassifierForm:
            return self._exact(job) is None
        return not self._may_be_exact(job)

    def _may_be_exact(self, job: Job) -> bool:
        return self.weighted and is_linear(job.learner) and not is_sum_of_rows(job)

    def _weighs(self, job: Job) -> bool:
        return self.weighted and has_fit_parameter(job.core.base, "sample_weight")

    def _builder(self, job: Job) -> Builder:
        weighted = self._weighs(job)
        if isinstance(job.core, Opaque):
            return RefitSelector(job, weighted=weighted, refits=self.refits)
        if is_sum_of_rows(job):
            return selector(job, weighted)
        if not job.target.n_classes:
            return RegressorSelector(job, weighted=weighted)
        own = job.core.class_loss(np.arange(2))
        if weighted and job.target.n_classes == 2 and own.known and own.penalised:
            return WeightedSelector(job)
        return ClassifierSelector(job, weighted=weighted)

    def _annotated(self, job: Job, draft: Draft) -> Draft:
        if self.weighted and not self._weighs(job):
            draft = draft.with_notes(f"A {job.core.name} takes no sample weights.")
        if self.refits and not isinstance(job.core, Opaque):
            draft = draft.with_notes(f"refits has no effect on a {job.core.name}.")
        return super()._annotated(job, draft)

    def _build(self, job: Job) -> Draft:
        if job.size is not None:
            return super()._build(job)
        if exact := self._exact(job):
            return exact
        warning = Words(
            "No exact set was found: the rows of {X} span too many dimensions, or lack some that "
            "the model needs. This is the closest set found."
        )
        return super()._build_each(job, [MAX_SIZE])[0].with_notes(warnings=(warning,))

    def _build_each(self, job: Job, sizes: Sequence[int]) -> list[Draft]:
        exact = self._exact(job, max(sizes))
        found = {size: exact for size in sizes if exact and len(exact) <= size}
        if rest := [size for size in sizes if size not in found]:
            found |= zip(rest, super()._build_each(job, rest), strict=True)
        return [found[size] for size in sizes]

    def _smallest(self, job: Job, judge: Judge) -> Draft:
        exact = self._exact(job)
        if not exact or len(exact) > (job.size or len(exact)) or not judge(exact).within_tolerance:
            return super()._smallest(job, judge)
        if len(exact) <= max(job.target.n_classes, 1):
            return exact
        smaller = super()._smallest(replace(job, size=len(exact) - 1), judge)
        return smaller if judge(smaller).passes else exact

    def _exact(self, job: Job, most: int | None = None) -> Draft | None:
        applies = job.n_rows and self._may_be_exact(job)
        found = exact_set(job, most or job.size or MAX_SIZE) if applies else None
        if found and job.needs_a_link:
            found = _with_link(job, found)
        return found and self._annotated(job, found)


def _with_link(job: Job, exact: Draft) -> Draft:
    """Add the link of a core that calibrates itself or, where that is not known, a fitted one."""
    if (link := job.core.link()) is not None:
        return replace(exact, link=link)
    reference = for_classifier(job, min(BUDGET.made_points, 50 * job.n_rows))
    return reference.compare(replace(exact, keeps="probabilities"))[0].draft
