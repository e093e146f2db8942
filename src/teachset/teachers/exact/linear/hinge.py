"""A hinge loss with each class against the rest: three points a class, in closed form.

A class's three points lie on the margins of its own score, where they may pull as hard as is
needed, and beyond the margins of every other score, which so ignores them.
"""

import numpy as np

from teachset.arrays import Floats, Ints
from teachset.errors import NotTeachable
from teachset.models.forms import MulticlassForm
from teachset.teachers.exact.linear.shared import refuse_constant, row_space
from teachset.wording import APPROXIMATE

_CLEAR = 2.0
"""A margin at which a row is idle."""


def layout(form: MulticlassForm) -> tuple[Floats, Ints, Floats]:
    """The points, their classes, and how many copies each takes."""
    refuse_constant(form)
    n, pull = len(form.coef), form.intercept_pull
    # What the forces times the scores must add up to.
    work = form.coef @ form.coef.T + np.outer(pull, form.intercept)
    positive, negative = (work.diagonal() + pull) / 2, (work.diagonal() - pull) / 2
    if len(row_space(form.coef)[1]) < n or min(positive.min(), negative.min()) <= 0:
        raise NotTeachable(
            f"With a hinge loss, an exact set for {n} classes needs their coefficients to be "
            "independent, and to outweigh a penalised intercept.",
            APPROXIMATE,
        )
    # The positive point's other scores, and the mean of the two negative points'.
    own = np.minimum((work - _CLEAR * negative[:, None]) / positive[:, None], -_CLEAR)
    mean = (positive[:, None] * own - work) / negative[:, None]
    scores, each = np.stack([own, mean, mean]), np.arange(n)
    labels = (each + np.arange(3)[:, None]) % n
    for one, other in (1, 2), (2, 1):
        scores[one, each, labels[one]] = _CLEAR
        scores[other, each, labels[one]] = 2 * mean[each, labels[one]] - _CLEAR
    scores[:, each, each] = [[1], [-1], [-1]]
    points = np.linalg.lstsq(form.coef, (scores.reshape(-1, n) - form.intercept).T)[0].T
    forces = np.concatenate([positive, negative / 2, negative / 2])
    return points, labels.ravel(), np.maximum(np.ceil(forces / form.C), 1)
