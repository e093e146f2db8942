"""Real rows for learners whose parameters are a sum of rows: SGD and LinearSVR."""

from teachset.models.forms import SequenceForm, TubeForm
from teachset.teachers.base import Job
from teachset.teachers.builders import Builder
from teachset.teachers.select.sequence.classes import SequenceSelector
from teachset.teachers.select.sequence.outputs import LinearSVRSelector, SGDRegressorSelector


def is_sum_of_rows(job: Job) -> bool:
    return type(job.core.form) in (SequenceForm, TubeForm)


def selector(job: Job, weighted: bool) -> Builder:
    if isinstance(form := job.core.form, TubeForm):
        return LinearSVRSelector(job, form, weighted)
    assert isinstance(form, SequenceForm)
    return (SequenceSelector if form.classifies else SGDRegressorSelector)(job, form, weighted)
