"""Ridge regression: one row for each independent output, and one more for an intercept."""

import math

import numpy as np
from scipy.linalg import helmert

from teachset._util.arrays import Floats, unit_rows
from teachset.models.forms import RidgeForm
from teachset.report import Bounds
from teachset.teachers.base import Draft, Job
from teachset.teachers.exact.linear.shared import refuse_constant, refuse_wide, rehearsed, row_space
from teachset.teachers.exact.options import Options


def build(form: RidgeForm, options: Options, job: Job) -> Draft:
    refuse_constant(form)
    if form.alpha.all():
        basis = _basis(form)
    else:
        refuse_wide(form)
        basis = np.eye(form.coef.shape[1])
    # The centred rows have X'X = spread on the basis, so ridge shrinks output j's fit by
    # spread / (spread + alpha_j). The labels are stretched to undo that.
    spread = float(form.alpha.max()) or 1.0
    points = math.sqrt(spread) * (
        helmert(len(basis) + 1).T @ basis if form.has_intercept else basis
    )
    labels = points @ form.coef.T * (1 + form.alpha / spread) + form.intercept
    draft = Draft(points, labels, keeps="parameters")
    return rehearsed([draft], form, job)


def bounds(form: RidgeForm, tolerance: float | None) -> Bounds:
    refuse_constant(form)
    size = (len(_basis(form)) if form.alpha.all() else form.coef.shape[1]) + form.has_intercept
    reason = (
        "the coefficients lie in the span of the rows, centred if there is an intercept"
        if form.alpha.all()
        else "with no penalty the rows must span every feature"
    )
    basis = f"Rows that make the model the learner's one optimum: {reason}."
    if tolerance is None:
        return Bounds(size, size, basis)
    return Bounds(1, size, f"{basis} Fewer may come within the tolerance.")


def _basis(form: RidgeForm) -> Floats:
    # Outputs in very different units must not hide one another.
    return row_space(unit_rows(form.coef))[2]
