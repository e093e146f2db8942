"""A kernel ridge with a finite feature space: rows that span it teach it, given their labels."""

import numpy as np
from scipy import linalg

from teachset._util.arrays import spanning_rows
from teachset.errors import NotTeachable
from teachset.models.forms import KernelRidgeForm
from teachset.report import Bounds
from teachset.teachers.base import Draft, Job
from teachset.teachers.fitted_labels import SOLVED
from teachset.wording import Words


def build(form: KernelRidgeForm, options: object, job: Job) -> Draft:
    coef, kernel = form.coef(), form.kernel
    if not coef.any():
        raise NotTeachable(
            "The model is zero everywhere. Refit it on labels that are not all zero."
        )
    if kernel.degree == 1 and kernel.homogeneous:
        # A linear kernel's features are the rows themselves, so the coefficients can be the rows.
        points = linalg.orth(coef).T * np.linalg.norm(form.points, axis=1).mean()
    else:
        # The coefficients lie in the span of the model's own rows; pivoting picks a sound basis.
        count = min(len(form.points), 3 * len(coef) + 1000)
        points = form.points[np.sort(job.rng().choice(len(form.points), count, replace=False))]
        features = kernel.features(points)
        points = points[spanning_rows(features, 1e-11 * np.linalg.norm(features, axis=1).max())]

    features = kernel.features(points)
    weights = linalg.lstsq(features.T, coef)[0]
    labels = features @ coef + form.alpha * weights
    found = job.core.read(job.learner.refit(points, labels, {})).parameters
    if found is None or np.linalg.norm(found.T - coef) > 1e-5 * np.linalg.norm(coef):
        raise NotTeachable(
            "The kernel's features are too nearly dependent on these rows for an exact set.",
            Words("Scale the columns and refit, or pass {X} and {optimize}."),
        )
    return Draft(points, labels, keeps="parameters", notes=(SOLVED,))


def bounds(form: KernelRidgeForm, tolerance: float | None) -> Bounds:
    coef = form.coef()
    lower = max(int(np.linalg.matrix_rank(coef)), 1)
    linear = form.kernel.degree == 1 and form.kernel.homogeneous
    return Bounds(
        lower,
        lower if linear else min(len(coef), len(form.points)),
        "Rows that give the kernel ridge its one optimum: their features must span its "
        "coefficients, and a basis of the feature space always does.",
    )
