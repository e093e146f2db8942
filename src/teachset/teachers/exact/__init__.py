"""Closed forms: sets from which the learner returns the target's own parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from teachset.errors import NotTeachable, UnsupportedModel
from teachset.models.linear import BinaryForm, MulticlassForm, OnlineForm, RidgeForm
from teachset.models.perceptron import Perceptron
from teachset.models.reading import Form
from teachset.models.ridge import KernelRidgeForm
from teachset.report import Bounds
from teachset.teachers.base import Draft, Job, Teacher
from teachset.teachers.exact import kernel_ridge, perceptron
from teachset.teachers.exact.linear import binary, multiclass, online, ridge


@dataclass(frozen=True)
class Exact(Teacher):
    """Teach by a closed form. It needs no ``X``, and its rows can lie far outside the data.

    Parameters
    ----------
    paired : bool, default=False
        For a polynomial `KernelPerceptron`: the paper's ``2r - 1`` rows, in which each boundary
        point has both labels, in place of ``r + 1``.
    boundary_only : bool, default=False
        For a linear classifier: keep the boundary but not the scale of the parameters, which
        takes fewer rows.
    weighted : bool, default=False
        For a linear classifier: give each row a sample weight in place of repeating it.
    """

    paired: bool = False
    boundary_only: bool = False
    weighted: bool = False

    def _draft(self, job: Job) -> Draft:
        form = job.target.reading.form
        if form is None:
            raise UnsupportedModel(
                f"There is no closed form for this {job.target.name}. Exact teaches linear models "
                "and polynomial perceptrons and kernel ridges. Pass X and leave teacher=None."
            )
        draft = construction(form).build(form, self, job)
        if job.size is not None and len(draft) > job.size:
            raise NotTeachable(
                f"The exact set has {len(draft):,} rows, above size={job.size}. Raise size, or "
                "pass X and leave teacher=None for an approximate set."
            )
        return draft


@dataclass(frozen=True)
class Construction:
    build: Callable[[Any, Exact, Job], Draft]
    """Raises `NotTeachable` when this target has no exact set."""
    bounds: Callable[[Any, float | None], Bounds]
    """The teaching dimension, given the form and a tolerance."""


def construction(form: Form) -> Construction:
    """The closed form for a kind of model. A new kind takes one row here."""
    table: dict[type[Form], Construction] = {
        Perceptron: Construction(perceptron.build, perceptron.bounds),
        RidgeForm: Construction(ridge.build, ridge.bounds),
        BinaryForm: Construction(binary.build, binary.bounds),
        MulticlassForm: Construction(multiclass.build, multiclass.bounds),
        OnlineForm: Construction(online.build, online.bounds),
        KernelRidgeForm: Construction(kernel_ridge.build, kernel_ridge.bounds),
    }
    return table[type(form)]
