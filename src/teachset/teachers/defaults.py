"""Which teacher serves when none is named."""

from teachset.errors import NotTeachable
from teachset.teachers.base import Candidate, Job
from teachset.teachers.exact import CONSTRUCTIONS, Exact, needs_parameters
from teachset.teachers.optimize import Optimize
from teachset.teachers.select import Select
from teachset.teachers.select.sequence import SELECTORS
from teachset.teachers.teacher import Teacher
from teachset.wording import Words

Notes = tuple[str, ...]


def exact_if_any(job: Job, *, boundary_only: bool) -> tuple[Candidate | None, Notes]:
    """The exact set, or else why there is none. With ``boundary_only`` it may keep just that."""
    learner = job.learner
    out_of_reach = job.n_rows and (learner.imitates or not job.space.invertible)
    if type(learner.form) not in CONSTRUCTIONS or out_of_reach:
        return None, ()
    boundary_only &= job.objective.metric != "risk" and not needs_parameters(job)
    try:
        return Exact(boundary_only=boundary_only)._build(job), ()
    except NotTeachable as error:
        if not job.n_rows:
            raise
        return None, (Words("The set is approximate. {cause}", cause=error.cause),)


def approximate_teacher(job: Job, notes: Notes) -> tuple[Teacher, Notes]:
    """The teacher, and ``notes`` with a word on any other that could do better."""
    movable, space = job.learner.problem.differentiable, job.space
    if not job.n_rows or (movable and (space.plain or (space.linear and job.learner.automatic))):
        return Optimize(), notes
    # A regressor's labels are solved for, so its rows are real only in their features.
    real = "These are real rows." if job.target.n_classes else "The features are from real rows."
    if movable and space.linear:
        hint = "{optimize} makes valid ones, and comes closer with as few."
    elif type(job.learner.form) in SELECTORS or not job.target.n_classes:
        return Select(), notes
    elif movable:
        hint = "{select_weighted} comes closer with as few."
    else:
        hint = "{select_weighted} can give a linear model back exactly."
    return Select(), (*notes, Words(f"{real} {hint}"))
