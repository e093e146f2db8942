"""Closed forms: sets from which the learner returns the target's own parameters."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from teachset.data.frames import take
from teachset.data.space import not_invertible
from teachset.errors import NotTeachable, TeachingError, UnsupportedModel
from teachset.models.forms import (
    BinaryForm,
    Form,
    GlmForm,
    KernelRidgeForm,
    MulticlassForm,
    OnlineForm,
    PerceptronForm,
    RidgeForm,
    SequenceForm,
    TubeForm,
)
from teachset.report import Bounds
from teachset.teachers.base import Draft, Job
from teachset.teachers.exact import kernel_ridge, perceptron
from teachset.teachers.exact.linear import binary, glm, multiclass, online, ridge, sequence, tube
from teachset.teachers.exact.options import Options
from teachset.teachers.teacher import Teacher
from teachset.wording import APPROXIMATE, Words


@dataclass(frozen=True)
class Exact(Options, Teacher):
    """Teach by a closed form. It needs no ``X``, and its rows can lie far outside the data.

    For `condense` it serves linear least squares, and its options have no effect.

    Parameters
    ----------
    paired : bool, default=False
        For a polynomial `KernelPerceptron`: the paper's ``2r - 1`` rows, in which each boundary
        point has both labels, in place of ``r + 1``.
    boundary_only : bool, default=False
        For a linear classifier: keep the boundary but not the scale of the parameters, which
        takes fewer rows.
    weighted : bool, default=False
        For a linear model: give each row a sample weight in place of repeating it.
    """

    @property
    def _sets_its_own_size(self) -> bool:
        return True

    @property
    def _is_exact(self) -> bool:
        return True

    def _refusal(self, job: Job) -> TeachingError | None:
        if type(job.core.form) not in CONSTRUCTIONS or (job.learner.imitates and not job.n_rows):
            return UnsupportedModel(
                f"There is no closed form for this {job.core.name}. Exact teaches linear models "
                "and polynomial perceptrons and kernel ridges.",
                APPROXIMATE,
            )
        return not_invertible() if job.space.steps.named and not job.space.linear else None

    def _build(self, job: Job) -> Draft:
        draft = CONSTRUCTIONS[type(job.core.form)].build(job.core.form, self, job)
        # First, since the advice below is of no use if the steps cannot give the rows.
        made = job.with_made_rows(draft)
        if job.size is not None and len(draft) > job.size:
            cause = Words(
                "The exact set has {n:,} rows, above {size:{s}}.", n=len(draft), s=job.size
            )
            raise NotTeachable(cause, Words("Raise {size}."), APPROXIMATE)
        if draft.keeps == "boundary" and needs_parameters(job):
            raise NotTeachable(
                "The exact set would keep only the boundary, and this needs the scores too.",
                Words("Use {exact_weighted}."),
                APPROXIMATE,
            )
        if job.needs_a_link:
            made = replace(made, link=job.core.link())
        return _with_copies(made)


def _with_copies(draft: Draft) -> Draft:
    """Repeat the rows by their counts. This comes last, so that no work is done for each copy."""
    if draft.counts is None:
        return draft
    rows = np.repeat(np.arange(len(draft.counts)), draft.counts.astype(int))
    X = take(draft.X, rows)
    # A large set must not be held twice.
    same = np.array_equal(np.asarray(draft.X), draft.points)
    points = np.asarray(X, dtype=float) if same else draft.points[rows]
    whole = replace(draft, points=points, labels=draft.labels[rows], counts=None, X=X)
    if len(rows) <= 2 * len(draft.counts):
        return whole
    warning = Words(
        "The {n:,} rows are mostly repeats, of {distinct:,}. {exact_weighted} gives the same model "
        "with a weight on each row in place of its copies.",
        n=len(rows),
        distinct=len(draft.counts),
    )
    return whole.with_notes(warnings=(warning,))


def needs_parameters(job: Job) -> bool:
    return job.learner.needs_scale or job.objective.keeps != "predictions"


@dataclass(frozen=True)
class Construction:
    build: Callable[[Any, Options, Job], Draft]
    """Raises `NotTeachable` when this target has no exact set."""
    bounds: Callable[[Any, float | None], Bounds]
    """The teaching dimension, given the form and a tolerance."""


CONSTRUCTIONS: dict[type[Form], Construction] = {
    PerceptronForm: Construction(perceptron.build, perceptron.bounds),
    RidgeForm: Construction(ridge.build, ridge.bounds),
    GlmForm: Construction(glm.build, glm.bounds),
    BinaryForm: Construction(binary.build, binary.bounds),
    MulticlassForm: Construction(multiclass.build, multiclass.bounds),
    OnlineForm: Construction(online.build, online.bounds),
    TubeForm: Construction(tube.build, tube.bounds),
    SequenceForm: Construction(sequence.build, sequence.bounds),
    KernelRidgeForm: Construction(kernel_ridge.build, kernel_ridge.bounds),
}
