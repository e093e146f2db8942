"""One estimator for each class or output, all trained on the same rows."""

import copy
from dataclasses import replace
from typing import Any

import joblib
import numpy as np
from scipy import sparse
from scipy.linalg import block_diag
from sklearn.base import clone
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor

from teachset._util.arrays import Bools, Floats
from teachset.data.frames import copies
from teachset.errors import UnsupportedModel
from teachset.models.expansions import Affine, Expansion
from teachset.models.forms import LinearForm, stacked
from teachset.models.learner import Learner, Support, family, read
from teachset.models.learners.wrapper import Wrapper
from teachset.models.pins import Pins
from teachset.models.problems import Hinge, Problem, Regression
from teachset.models.structure import several_labels
from teachset.wording import IMITATE


class SharedRows(Learner, reads=(OneVsRestClassifier, MultiOutputRegressor)):
    """Pins apply to the estimator inside. Any steps before that move out in front."""

    def __init__(self, fitted: Any) -> None:
        if getattr(fitted, "multilabel_", False):
            raise several_labels(fitted)
        self.parts = parts = [read(estimator) for estimator in fitted.estimators_]
        # Copies may have chosen their own settings. The strongest can reach every copy's scores.
        self.inner = inner = max(parts, key=lambda part: part.trainer({}).get_params().get("C", 0))
        alike = {joblib.hash([part.steps, part.problem.kernel]) for part in parts}
        if len(alike) > 1 or isinstance(inner, Wrapper):
            raise UnsupportedModel(
                f"The {type(fitted).__name__} holds copies whose steps or kernels were fitted "
                "differently, or that wrap other estimators, so they cannot share one set of rows.",
                IMITATE,
            )
        bare = copy.copy(fitted)
        bare.estimators_ = [part.fitted for part in parts]
        super().__init__(bare)
        self.steps, self.pins, self.notes = inner.steps, dict(inner.pins), inner.notes
        self.name = f"{self.name} of {inner.name}"
        self.needs_sparse, self.problem = inner.needs_sparse, self._problem(inner.problem)
        self.form = stacked([_with_objective_of(inner, part) for part in parts])

    def _problem(self, one: Problem) -> Problem:
        if not isinstance(one, Hinge) or len(self.parts) == 1:
            return one
        if one.normalised:
            return Problem(one.kernel, one.intercept)
        if self.inner.trainer({}).class_weight is not None:
            self.pins["class_weight"] = None, "the rows themselves make up for the weights"
        return replace(one, penalties=np.full(len(self.parts), self.inner.unfitted().C))

    @classmethod
    def expansion_of(cls, fitted: Any) -> Expansion:
        parts = [family(one).expansion_of(one).plain() for one in fitted.estimators_]
        intercepts = np.concatenate([part.intercepts for part in parts])
        stack = sparse.vstack if sparse.issparse(parts[0].points) else np.vstack
        points = stack([part.points for part in parts])
        if isinstance(parts[0], Affine):
            return Affine.of(points, intercepts)
        distinct, place = np.unique(copies(points), return_inverse=True)
        weights = np.zeros((len(distinct), len(intercepts)))
        np.add.at(weights, place, block_diag(*(part.weights for part in parts)))
        return Expansion(parts[0].kernel, points[distinct], weights, intercepts)

    @classmethod
    def used_by(cls, fitted: Any, points: Floats) -> Bools:
        return np.any([family(one).used_by(one, points) for one in fitted.estimators_], axis=0)

    def check(self) -> None:
        """The copies have been checked."""

    def support(self) -> Support | None:
        if not isinstance(self.problem, Regression):
            return self.inner.support() if len(self.parts) == 1 else None
        own = self.expansion()
        return Support(own.points, self.problem.labels(own(own.points), own.weights))

    def parameters(self) -> Floats | None:
        lines = [line for part in self.parts if (line := part.parameters()) is not None]
        return np.vstack(lines) if lines else None

    def unfitted(self) -> Any:
        return clone(self.fitted).set_params(estimator=self.inner.unfitted())

    def settings(self) -> dict[str, Any]:
        return self.inner.settings()

    def trainer(self, pins: Pins) -> Any:
        return self.unfitted().set_params(estimator=self.inner.trainer({**self.pins, **pins}))

    def remarks(self, weights: Floats, spread: Floats) -> tuple[Pins, tuple[str, ...]]:
        return self.inner.remarks(weights, spread)

    def labels(self, drafted: Any) -> Any:
        labels = super().labels(drafted)
        return labels.reshape(len(labels), -1) if self.classes is None else labels


def _with_objective_of(trained: Learner, part: Learner) -> Any:
    """A copy's parameters, as those that one trainer has to reach for all."""
    if isinstance(trained.form, LinearForm) and isinstance(part.form, LinearForm):
        return replace(trained.form, coef=part.form.coef, intercept=part.form.intercept)
    return part.form
