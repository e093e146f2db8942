"""Which teacher serves when none is named."""

from teachset.errors import NotTeachable
from teachset.models.opaque import Opaque
from teachset.teachers.base import Draft, Job
from teachset.teachers.exact import Exact, needs_parameters
from teachset.teachers.optimize import Optimize
from teachset.teachers.select import Select
from teachset.teachers.select.repeats import SelectOrRepeat
from teachset.teachers.select.sequence import is_sum_of_rows
from teachset.teachers.select.stationary import is_linear
from teachset.teachers.teacher import Teacher
from teachset.wording import Words

Notes = tuple[str, ...]


def exact_if_any(job: Job, *, boundary_only: bool) -> tuple[Draft | None, Notes]:
    """Return the exact set, or else notes on why there is none."""
    boundary_only &= job.objective.metric != "risk" and not needs_parameters(job)
    teacher = Exact(boundary_only=boundary_only)
    refusal = teacher._refusal(job)
    if type(refusal) is NotTeachable and not job.n_rows:
        raise refusal
    if refusal or (job.n_rows and (job.learner.imitates or not job.space.invertible)):
        return None, ()
    try:
        return teacher._build(job), ()
    except NotTeachable as error:
        if not job.n_rows:
            raise
        return None, (Words("The set is approximate. {cause}", cause=error.cause),)


def approximate_teacher(job: Job, notes: Notes) -> tuple[Teacher, Notes]:
    """Return the teacher, and ``notes`` with a word on any other that could do better."""
    can_move = Optimize()._refusal(job) is None
    if can_move and (job.space.plain or job.learner.automatic):
        return Optimize(), notes
    # A regressor's labels are solved for, so its rows are real only in their features.
    real = "These are real rows." if job.target.n_classes else "The features are from real rows."
    if can_move and isinstance(job.core, Opaque):
        # For centroids, made rows can be further off than real ones.
        return Select(), (*notes, Words(f"{real} {{optimize}} makes valid ones."))
    if can_move:
        hint = "{optimize} makes valid ones, and comes closer with as few."
    elif isinstance(job.core, Opaque) or is_sum_of_rows(job) or not job.target.n_classes:
        return Select(), notes
    elif is_linear(job.learner):
        hint = "{select_weighted} can give a linear model back."
    else:
        hint = "{select_weighted} comes closer with as few."
    return SelectOrRepeat(), (*notes, Words(f"{real} {hint}"))
