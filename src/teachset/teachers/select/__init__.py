"""Real rows of ``X`` only."""

from dataclasses import dataclass

from teachset.teachers.base import Job
from teachset.teachers.builders import Builder, SizedTeacher
from teachset.teachers.select.classes import ClassPicker
from teachset.teachers.select.regression import OutputPicker


@dataclass(frozen=True)
class Select(SizedTeacher):
    """Teach with real, distinct rows of ``X``. The set's ``indices`` give their positions.

    It works for every supported learner and any pipeline, and needs more rows than `Optimize` for
    the same error. A classifier's rows carry the target's predictions as labels. A regressor's
    labels are solved for.
    """

    @property
    def _real_rows_only(self) -> bool:
        return True

    def _builder(self, job: Job) -> Builder:
        return ClassPicker(job) if job.target.n_classes else OutputPicker(job)
