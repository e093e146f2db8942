"""One estimator for each class or output, all trained on the same rows."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import block_diag
from sklearn.base import clone
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor

from teachset._util.arrays import Bools, Floats
from teachset.data.frames import copies
from teachset.models.core import Core, Pins, Support, family
from teachset.models.expansions import Affine, Expansion
from teachset.models.forms import Form, LinearForm
from teachset.models.problems import Hinge, Problem, Regression
from teachset.models.target import Link


@dataclass(frozen=True, eq=False, kw_only=True)
class SharedRows(Core, reads=(OneVsRestClassifier, MultiOutputRegressor)):
    """Pins apply to the estimator inside."""

    inner: Core
    """The copy whose settings the student's copies get."""

    @classmethod
    def read(cls, fitted: Any) -> Self:
        return cls.of(fitted, [family(one).read(one) for one in fitted.estimators_])

    @classmethod
    def of(cls, wrapper: Any, parts: Sequence[Core]) -> Self:
        """Put these cores in the place of a fitted wrapper's copies."""
        # Copies may have chosen their own settings. The strongest can reach every copy's scores.
        inner = max(parts, key=lambda part: part.trainer({}).get_params().get("C", 0))
        fitted, problem, pins = copy.copy(wrapper), inner.problem, dict(inner.pins)
        fitted.estimators_ = [part.fitted for part in parts]
        if isinstance(problem, Hinge) and len(parts) > 1:
            if problem.normalised:
                problem = Problem(problem.kernel, problem.intercept)
            else:
                problem = replace(problem, penalties=np.full(len(parts), inner.base.C))
                if pins.get("class_weight", [inner.base.class_weight])[0] is not None:
                    pins["class_weight"] = None, "the rows themselves make up for the weights"
        forms = [_with_objective_of(inner, part) for part in parts]
        lines = [part.parameters for part in parts if part.parameters is not None]
        return cls(
            fitted=fitted,
            estimator=clone(wrapper).set_params(estimator=inner.estimator),
            inner=inner,
            problem=problem,
            form=forms[0].side_by_side(forms),
            parameters=np.vstack(lines) if lines else None,
            pins=pins,
            notes=inner.notes,
            needs_sparse=inner.needs_sparse,
        )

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
    def has_log_link(cls, fitted: Any) -> bool:
        return family(first := fitted.estimators_[0]).has_log_link(first)

    @classmethod
    def used_by(cls, fitted: Any, points: Floats) -> Bools:
        return np.any([family(one).used_by(one, points) for one in fitted.estimators_], axis=0)

    @property
    def name(self) -> str:
        return f"{type(self.fitted).__name__} of {self.inner.name}"

    @property
    def base(self) -> Any:
        return self.inner.base

    def support(self) -> Support | None:
        if isinstance(self.problem, Regression):
            return Support(*self.problem.support(self.expansion()))
        return self.inner.support() if len(self.fitted.estimators_) == 1 else None

    def link(self) -> Link | None:
        copies = self.fitted.estimators_
        links = [link for one in copies if (link := family(one).read(one).link())]
        return replace(Link.side_by_side(links), decides="scores") if links else None

    def trainer(self, pins: Pins) -> Any:
        return clone(self.estimator).set_params(estimator=self.inner.trainer({**self.pins, **pins}))

    def labels(self, drafted: NDArray[Any]) -> NDArray[Any]:
        labels = super().labels(drafted)
        return labels.reshape(len(labels), -1) if self.classes is None else labels

    def class_weights(self) -> None:
        """Return None, since a copy's weights are for its own two sides and not for the classes."""

    def stronger(self, factor: float) -> Pins:
        return self.inner.stronger(factor)

    def pins_for_outputs(self, spread: Floats | float) -> Pins:
        return self.inner.pins_for_outputs(spread)


def _with_objective_of(trained: Core, part: Core) -> Form:
    """Return a copy's parameters as those that one trainer has to reach for all."""
    if isinstance(trained.form, LinearForm) and isinstance(part.form, LinearForm):
        return replace(trained.form, coef=part.form.coef, intercept=part.form.intercept)
    return part.form
