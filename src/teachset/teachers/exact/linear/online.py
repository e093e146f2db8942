"""scikit-learn's Perceptron, which learns from its mistakes in the order of the rows."""

from dataclasses import replace

import numpy as np

from teachset.models.forms import OnlineForm
from teachset.report import Bounds
from teachset.teachers.base import Draft, Job
from teachset.teachers.exact.linear.shared import (
    on_the_normal,
    refuse_constant,
    refuse_ignored_class,
    rehearsed,
)
from teachset.teachers.exact.options import Options

_NEGLIGIBLE = 1e-9


def build(form: OnlineForm, options: Options, job: Job) -> Draft:
    refuse_constant(form)
    refuse_ignored_class(form.steps)
    w, b = form.coef[0], float(form.intercept[0])
    length = float(np.linalg.norm(w))
    through_origin = abs(b) < _NEGLIGIBLE * length
    if through_origin and (not form.has_intercept or form.steps[0] == form.steps[1]):
        # With an intercept both rows are mistakes, as |x| < 1, and their steps in it cancel.
        points, labels = np.outer([0.5, -0.5], w / length), np.array([1, 0])
        scale = form.steps[1] / length / (1 if form.has_intercept else 2)
    else:
        # The zero model errs on the first row, and one step from there is a multiple of the
        # target. The second row is already on its own side. Unequal steps cannot cancel, so a
        # zero intercept is then only approached.
        b = _NEGLIGIBLE * length if through_origin else b
        first = int(b > 0)
        other_side = on_the_normal(form, np.array([-np.sign(b) * max(abs(b), length)]))
        points, labels = np.vstack([w / b, other_side]), np.array([first, 1 - first])
        scale = form.steps[first] / abs(b)

    notes = ("Keep the rows in this order: the perceptron learns from one at a time.",)
    if options.weighted and not options.boundary_only:
        draft = Draft(points, labels, np.full(2, 1 / scale), keeps="parameters", notes=notes)
        return rehearsed([draft], form, job)
    weights = np.ones(2) if options.weighted else None
    draft = Draft(points, labels, weights, keeps="boundary", notes=notes)
    scaled = replace(form, coef=scale * form.coef, intercept=np.array([scale * b]))
    return rehearsed([draft], scaled, job)


def bounds(form: OnlineForm, tolerance: float | None) -> Bounds:
    refuse_constant(form)
    refuse_ignored_class(form.steps)
    return Bounds(
        2, 2, "Rows, in a fixed order, that give the boundary. The learner needs both classes."
    )
