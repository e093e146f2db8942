"""The paper's learner, `KernelPerceptron`."""

import math
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from teachset._util.arrays import Bools, Floats, dense
from teachset.models.core import Core, Support
from teachset.models.expansions import Expansion
from teachset.models.forms import PerceptronForm
from teachset.models.problems import Hinge
from teachset.models.schemes import Pairs
from teachset.models.target import ExpansionClassifier, Target
from teachset.perceptron import KernelPerceptron


class Perceptron(Core, reads=KernelPerceptron):
    form: PerceptronForm

    @classmethod
    def read(cls, fitted: KernelPerceptron) -> Self:
        form = PerceptronForm(
            kernel=fitted._kernel(),
            n_columns=fitted.n_features_in_,
            C=float(fitted.C),
            coef=getattr(fitted, "coef_", None),
            points=getattr(fitted, "support_vectors_", None),
            weights=getattr(fitted, "dual_coef_", None),
        )
        problem = Hinge(form.kernel, False, penalties=np.full(2, form.C), normalised=True)
        return cls(fitted=fitted, estimator=clone(fitted), problem=problem, form=form)

    @classmethod
    def expansion_of(cls, fitted: Any) -> Expansion:
        weights = fitted.dual_coef_[:, None]
        return Expansion(fitted._kernel(), fitted.support_vectors_, weights, np.zeros(1))

    @classmethod
    def target_of(cls, fitted: Any) -> Target:
        return ExpansionClassifier(Pairs(2), partial(_scores, fitted))

    @classmethod
    def used_by(cls, fitted: Any, points: Floats) -> Bools:
        vectors = {vector.tobytes() for vector in fitted.support_vectors_}
        return np.array([point.tobytes() in vectors for point in dense(points)])

    def check(self) -> None:
        """Check nothing, since a perceptron predicts from the very attributes that are read."""

    def support(self) -> Support | None:
        # Only `fit` knows the classes of the support vectors.
        labels = getattr(self.fitted, "_support_classes", None)
        return None if labels is None else Support(self.fitted.support_vectors_, labels)

    def distance(self, student: Core, *, scale_free: bool) -> float | None:
        """Measure in the kernel's space. Inner products alone keep only half the digits."""
        first, second = self.form, student.form
        if not isinstance(second, PerceptronForm):
            return None
        if first.kernel != second.kernel or first.n_columns != second.n_columns:
            return None
        if first.coef is not None and second.coef is not None:
            return float(np.linalg.norm(first.coef - second.coef))
        a, b = self.expansion(), student.expansion()
        products = [np.vdot(p.weights, q(p.points)) for p, q in ((a, a), (b, b), (a, b))]
        return math.sqrt(max(np.dot(products, [1, 1, -2]), 0.0))


def _scores(fitted: KernelPerceptron, points: Floats) -> Floats:
    return fitted.decision_function(points)[:, None]
