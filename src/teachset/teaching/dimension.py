"""Bounds on the size of the smallest teaching set."""

from typing import Any

from teachset.checking.verify import checked_tolerance
from teachset.models.opaque import read_any
from teachset.models.structure import check_model
from teachset.report import Bounds
from teachset.teachers.exact import CONSTRUCTIONS


def teaching_dimension(model: Any, *, tolerance: float | None = None) -> Bounds:
    """Bound the rows that it takes to teach ``model`` exactly. These are not measurements.

    Parameters
    ----------
    model : fitted estimator
    tolerance : float, optional
        For a Gaussian `KernelPerceptron`, which no finite set teaches exactly: the paper's
        epsilon. The size then rests on the paper's assumptions.

    Returns
    -------
    Bounds
        For a perceptron these count sets that pin down every minimiser; for a regularised
        learner, its one optimum.
    """
    tolerance = checked_tolerance(tolerance)
    check_model(model)
    learner = read_any(model, asked=True)
    if type(form := learner.core.form) in CONSTRUCTIONS:
        return CONSTRUCTIONS[type(form)].bounds(form, None if learner.needs_scale else tolerance)
    lower = 1 if learner.core.classes is None else len(learner.core.classes)
    return Bounds(
        lower,
        float("inf"),
        f"Rows that train back to this {learner.core.name}. No closed form is known, so "
        "the lower bound is just the least the learner accepts; teach measures an approximate set.",
    )
