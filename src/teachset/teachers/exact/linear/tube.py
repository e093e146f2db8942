"""LinearSVR: the parameters are a sum of the rows, and each label sets its row's share."""

import numpy as np
from scipy.linalg import helmert, null_space

from teachset._util.arrays import Floats, unit_rows
from teachset.errors import NotTeachable
from teachset.models.forms import TubeForm
from teachset.report import Bounds
from teachset.teachers.base import Draft, Job
from teachset.teachers.exact.linear.shared import (
    ceiling,
    refuse_constant,
    rehearsed,
    repeated,
    row_space,
)
from teachset.teachers.exact.options import Options
from teachset.wording import Words


def build(form: TubeForm, options: Options, job: Job) -> Draft:
    points, dual_coef, counts = _layout(form)
    if not options.weighted and counts.sum() > ceiling(form, job):
        raise NotTeachable(
            f"The exact set takes {counts.sum():,.0f} rows, above the {ceiling(form, job):,} that "
            f"are allowed, because a row can move the intercept only so far with C={form.C:g}.",
            Words("Use {exact_weighted}."),
        )
    labels = form.labels(points, dual_coef / counts[:, None], form.coef, form.intercept)
    draft = repeated(points, labels, counts, options.weighted, "parameters")
    return rehearsed([draft], form, job)


def bounds(form: TubeForm, tolerance: float | None) -> Bounds:
    size = int(_layout(form)[2].sum())
    rank = len(row_space(unit_rows(form.coef))[1])
    lower = max(rank, int(np.ceil(np.abs(form.intercept_gradient).max() / form.most)))
    return Bounds(
        min(lower, size) if tolerance is None else 1,
        size,
        "Unweighted rows that make the model the learner's one optimum: they must span its "
        "coefficients, and together outweigh the penalty on its intercept.",
    )


def _layout(form: TubeForm) -> tuple[Floats, Floats, Floats]:
    """Return points, each one's total dual coefficient for each output, and the copies it takes.

    liblinear appends ``intercept_scale`` to each row. The rows are then at right angles, so that
    its coordinate descent is done in one pass.
    """
    refuse_constant(form)
    scale, expected = form.intercept_scale, form.coef
    if form.has_intercept:
        expected = np.column_stack([expected, form.intercept / scale])
    rows = row_space(unit_rows(expected))[2]
    if not form.has_intercept:
        rows = rows * max(1.0, 2 * np.abs(rows @ expected.T).max() / form.most)
    elif (reach := np.linalg.norm(rows[:, -1])) > 1e-6:
        # Turn the basis until every row has the same last entry.
        turned = np.vstack([rows[:, -1] / reach, null_space(rows[:, -1:].T).T]) @ rows
        rows = helmert(len(rows), full=True).T @ turned
        rows *= scale / rows[0, -1]
    else:
        # With next to no intercept, one more row lets the dual coefficients cancel in it.
        basis = row_space(unit_rows(form.coef))[2]
        spread = max(scale, np.abs(basis @ form.coef.T).max() / form.most)
        points = spread * np.sqrt(len(basis) + 1) * helmert(len(basis) + 1).T @ basis
        rows = np.column_stack([points, np.full(len(points), scale)])
    dual_coef = np.linalg.lstsq(rows.T, expected.T)[0]
    counts = np.maximum(np.ceil(np.abs(dual_coef).max(axis=1) / form.most), 1)
    return rows[:, : form.coef.shape[1]], dual_coef, counts
