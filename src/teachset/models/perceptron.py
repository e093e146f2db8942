"""The paper's learner, `KernelPerceptron`."""

import math
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from teachset.arrays import Floats
from teachset.kernels import Kernel
from teachset.models.reading import Form, Hinge, Pins, Reading, Support
from teachset.perceptron import KernelPerceptron


@dataclass(frozen=True)
class Perceptron(Form):
    """A unit vector of the kernel's space, positive for the second class.

    It has ``coef`` where the features can be built, and otherwise ``points`` and ``weights``.
    """

    kernel: Kernel
    n_columns: int
    C: float
    coef: Floats | None
    points: Floats | None
    weights: Floats | None

    @property
    def hard_margin(self) -> Pins:
        """The pin that turns the model's own learner into the paper's."""
        why = "the set is built for the paper's learner, which allows no loss"
        return {} if math.isinf(self.C) else {"C": (math.inf, why)}


def read_perceptron(model: KernelPerceptron) -> Reading:
    form = perceptron_form(model)
    # Only `fit` knows the classes of the support vectors.
    labels = getattr(model, "_support_classes", None)
    return Reading(
        learner=clone(model),
        problem=Hinge(form.kernel, np.full(2, form.C), intercept=False),
        form=form,
        support=None if labels is None else Support(model.support_vectors_, labels),
    )


def perceptron_form(model: KernelPerceptron) -> Perceptron:
    return Perceptron(
        kernel=model._kernel(),
        n_columns=model.n_features_in_,
        C=float(model.C),
        coef=getattr(model, "coef_", None),
        points=getattr(model, "support_vectors_", None),
        weights=getattr(model, "dual_coef_", None),
    )


def distance(a: KernelPerceptron, b: KernelPerceptron) -> float | None:
    """The distance between two fitted models in their kernel's space; None if the spaces differ.

    Without explicit features it comes from inner products, which keep only half the digits.
    """
    first, second = perceptron_form(a), perceptron_form(b)
    if first.kernel != second.kernel or first.n_columns != second.n_columns:
        return None
    if first.coef is not None and second.coef is not None:
        return float(np.linalg.norm(first.coef - second.coef))
    square = _inner(a, a) + _inner(b, b) - 2 * _inner(a, b)
    return math.sqrt(max(square, 0.0))


def _inner(a: KernelPerceptron, b: KernelPerceptron) -> float:
    values = b._kernel().expand(a.support_vectors_, b.support_vectors_, b.dual_coef_)
    return float(a.dual_coef_ @ values)
