"""Real rows of ``X`` only."""

from dataclasses import dataclass

from teachset.teachers.base import Job
from teachset.teachers.runs import Run, RunTeacher
from teachset.teachers.select.classes import ClassifierRun
from teachset.teachers.select.regression import RegressorRun


@dataclass(frozen=True)
class Select(RunTeacher):
    """Teach with real, distinct rows of ``X``. The set's ``indices`` give their positions.

    It works for every supported learner and any pipeline, and needs more rows than `Optimize` for
    the same error. A classifier's rows carry the target's predictions as labels. A regressor's
    labels are solved for.
    """

    def _prepare(self, job: Job) -> Run:
        return RegressorRun(job) if job.target.classes is None else ClassifierRun(job)
