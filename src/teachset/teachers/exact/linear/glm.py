"""The lasso, the elastic net, and Poisson and gamma regression: labels that offset the penalty."""

from itertools import product

import numpy as np
from scipy.linalg import helmert

from teachset._util.arrays import Floats, Ints, unit_rows
from teachset.errors import NotTeachable
from teachset.models.forms import GlmForm
from teachset.report import Bounds
from teachset.teachers.base import Draft, Job
from teachset.teachers.exact.linear.shared import (
    ceiling,
    refuse_constant,
    refuse_wide,
    rehearsed,
    row_space,
)
from teachset.teachers.exact.options import Options
from teachset.wording import APPROXIMATE


def build(form: GlmForm, options: Options, job: Job) -> Draft:
    """Place a simplex. Where labels must be positive, try wider ones and ones at higher scores."""
    if (needed := bounds(form, None).upper) > (most := ceiling(form, job)):
        cause = f"The exact set takes {needed:,} rows, and at most {most:,} are allowed."
        raise NotTeachable(cause, APPROXIMATE)
    basis, length = _basis(form), np.linalg.norm(form.coef)
    if not form.loss.log_link:  # Then the scores may be as large as the offsets, which hide them.
        length = np.sqrt(length / (form.l1 + form.l2 * length or length))
    if form.has_intercept:
        shape = np.sqrt(len(basis) + 1) * helmert(len(basis) + 1).T @ basis
        levels = [form.intercept[0], 0.0, 5.0, 20.0]
    else:
        shape, levels = np.where(basis @ form.coef[0] < 0, -1, 1)[:, None] * basis, [0.0]
    # The first output's coefficients may all be zero.
    uphill = np.linalg.pinv(form.coef[:1])[:, 0]
    trials = (
        reach / length * shape + (level - form.intercept[0]) * uphill
        for reach, level in product([1.0, 4.0, 16.0], levels)
    )
    labelled = [(points, form.labels(points)) for points in trials]
    best = [pair for pair in labelled if form.is_optimal(*pair)][:2] or labelled[:1]
    return rehearsed([Draft(*pair, keeps="parameters") for pair in best], form, job)


def bounds(form: GlmForm, tolerance: float | None) -> Bounds:
    size = len(_used(form) if form.l1 else _basis(form)) + form.has_intercept
    return Bounds(
        1 + form.has_intercept if tolerance is None else 1,
        size,
        "Rows that make the model the learner's one optimum. The upper bound spans the "
        "coefficients if the penalty is L2, the features in use if it has an L1 part, and every "
        "feature if there is none.",
    )


def _basis(form: GlmForm) -> Floats:
    if form.l2 and not form.l1:
        refuse_constant(form)
        return row_space(unit_rows(form.coef))[2]
    if not form.l1:
        refuse_wide(form)
    return (_used(form)[:, None] == np.arange(form.coef.shape[1])).astype(float)


def _used(form: GlmForm) -> Ints:
    refuse_constant(form)
    return np.flatnonzero(form.coef.any(axis=0) | (not form.l1))
