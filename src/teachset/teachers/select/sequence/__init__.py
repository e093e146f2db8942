"""Real rows for learners whose parameters are a sum of rows: SGD's steps, or LinearSVR's pulls."""

from collections.abc import Callable

from teachset.models.forms import ClassSequenceForm, Form, OutputSequenceForm, TubeForm
from teachset.teachers.base import Job
from teachset.teachers.builders import Builder
from teachset.teachers.select.sequence.classes import SequenceSelector
from teachset.teachers.select.sequence.outputs import LinearSVRSelector, SGDRegressorSelector

SELECTORS: dict[type[Form], Callable[[Job, bool], Builder]] = {
    ClassSequenceForm: SequenceSelector,
    OutputSequenceForm: SGDRegressorSelector,
    TubeForm: LinearSVRSelector,
}
"""The second argument says whether the rows may have weights."""
