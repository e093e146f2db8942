"""scikit-learn's linear learners, read as parameters and an objective."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from sklearn.base import clone
from sklearn.utils.class_weight import compute_class_weight

from teachset.arrays import Floats, dense
from teachset.errors import UnsupportedModel
from teachset.models import svm
from teachset.models.reading import Form, Reading

LossName = Literal["hinge", "squared_hinge", "squares", "logistic", "softmax"]


@dataclass(frozen=True)
class LinearForm(Form):
    """The scores ``x @ coef.T + intercept``."""

    coef: Floats
    """Of shape (n_scores, n_features)."""
    intercept: Floats
    intercept_scale: float
    """The penalty is on ``intercept / intercept_scale``: infinite if it is free, 0 if absent."""

    @property
    def has_intercept(self) -> bool:
        return self.intercept_scale > 0

    @property
    def intercept_pull(self) -> Floats:
        """The penalty's gradient in the intercept, which the rows have to balance."""
        return self.intercept / (self.intercept_scale if self.has_intercept else math.inf) ** 2


@dataclass(frozen=True)
class RidgeForm(LinearForm):
    alpha: Floats
    """One for each output."""
    flat: bool
    """Whether the labels are a vector and not a table."""


@dataclass(frozen=True)
class ClassifierForm(LinearForm):
    """The minimiser of ``|coef|^2 / 2 + C sum(class_weight * loss)``."""

    loss: LossName
    C: float
    """Infinite when there is no penalty."""
    class_weights: Floats
    balanced: bool
    """Whether the learner gives each class of the set the same total weight."""


@dataclass(frozen=True)
class BinaryForm(ClassifierForm):
    """One score, positive for the second class."""


@dataclass(frozen=True)
class MulticlassForm(ClassifierForm):
    """One score for each class. Every loss but the softmax takes one class against the rest."""


@dataclass(frozen=True)
class OnlineForm(LinearForm):
    """Rosenblatt's perceptron: each mistake adds ``step * y * (x, 1)`` to the parameters."""

    steps: Floats
    """One for each class."""


def read_ridge(model: Any) -> Reading:
    _refuse_positive(model)
    coef, intercept, scale = _parameters(model)
    alpha = np.broadcast_to(np.asarray(model.alpha, dtype=float).ravel(), len(coef))
    return _reading(model, RidgeForm(coef, intercept, scale, alpha, flat=model.coef_.ndim == 1))


def read_ridge_classifier(model: Any) -> Reading:
    _refuse_positive(model)
    if model._label_binarizer.y_type_.startswith("multilabel"):
        raise UnsupportedModel(
            "The RidgeClassifier was fitted to several labels a row, and teachset teaches one. "
            "Fit Ridge to the same labels written as -1 and 1: it gives the same scores."
        )
    alphas = np.unique(model.alpha)
    if len(alphas) > 1:
        return _reading(model, None)
    C = 1 / (2 * float(alphas[0])) if alphas[0] else math.inf
    return _reading(model, _classifier(model, "squares", C))


def read_logistic(model: Any) -> Reading:
    # scikit-learn 1.8 moved the choice of penalty from `penalty` to `l1_ratio` and `C`.
    penalty = getattr(model, "penalty", "deprecated")
    C = math.inf if penalty is None else float(model.C)
    mixed = penalty in ("deprecated", "elasticnet") and bool(model.l1_ratio)
    if math.isfinite(C) and (penalty == "l1" or mixed):
        _refuse_l1(model, "l1_ratio=0" if penalty == "deprecated" else "penalty='l2'")

    binary, liblinear = len(model.classes_) == 2, model.solver == "liblinear"
    # Before 1.8, `multi_class` could ask for the scheme that is not the solver's own.
    if getattr(model, "multi_class", None) == ("multinomial" if binary else "ovr"):
        return _reading(model, None)
    loss: LossName = "logistic" if binary or liblinear else "softmax"
    return _reading(model, _classifier(model, loss, C, penalised_intercept=liblinear))


def read_linear_svc(model: Any) -> Reading:
    if model.multi_class == "crammer_singer":
        return _reading(model, None)
    if model.penalty == "l1":
        _refuse_l1(model, "penalty='l2'")
    if model.loss == "hinge" and len(model.classes_) > 2:
        return _reading(model, None)
    return _reading(model, _classifier(model, model.loss, model.C, penalised_intercept=True))


def read_svc(model: Any) -> Reading:
    """Any SVC. One with a linear kernel and two classes has a closed form as well."""
    reading = svm.read_svc(model)
    if model.kernel != "linear" or len(model.classes_) > 2:
        return reading
    form = BinaryForm(
        dense(model.coef_), model.intercept_, math.inf, "hinge", model.C, model.class_weight_, False
    )
    return replace(reading, form=form)


def read_online_perceptron(model: Any) -> Reading:
    if model.penalty == "l1" or (model.penalty == "elasticnet" and model.l1_ratio):
        _refuse_l1(model, "penalty=None")
    if len(model.classes_) > 2 or (model.penalty is not None and model.alpha):
        return _reading(model, None)
    return _reading(model, OnlineForm(*_parameters(model), model.eta0 * _class_weights(model)))


def _reading(model: Any, form: LinearForm | None) -> Reading:
    settings = model.get_params()
    pins: dict[str, tuple[Any, str]] = {}
    if settings.get("copy_X") is False:
        pins["copy_X"] = True, "the fit would overwrite the set's rows"
    if settings.get("early_stopping"):
        pins["early_stopping"] = False, "a tiny set has no rows to spare for validation"
    shuffles = settings.get("solver", "liblinear") in ("liblinear", "sag", "saga")
    if shuffles and not isinstance(model.random_state, int | np.integer):
        pins["random_state"] = 0, "refits would otherwise differ"
    if not isinstance(form, BinaryForm | RidgeForm) and (model.max_iter or math.inf) < 10_000:
        pins["max_iter"] = 10_000, "a tiny set can take more steps than the data did"
    return Reading(learner=clone(model), pins=pins, form=form)


def _parameters(model: Any, penalised_intercept: bool = False) -> tuple[Floats, Floats, float]:
    coef = np.atleast_2d(dense(model.coef_))
    intercept = np.broadcast_to(dense(model.intercept_), len(coef))
    if not (np.isfinite(coef).all() and np.isfinite(intercept).all()):
        raise UnsupportedModel(
            f"The {type(model).__name__}'s parameters are not all finite, so its fit diverged. "
            "Scale the features and refit."
        )
    scale = float(model.intercept_scaling) if penalised_intercept else math.inf
    return coef, intercept, scale if model.fit_intercept else 0.0


def _classifier(
    model: Any, loss: LossName, C: float, penalised_intercept: bool = False
) -> ClassifierForm:
    kind = BinaryForm if len(model.classes_) == 2 else MulticlassForm
    coef, intercept, scale = _parameters(model, penalised_intercept)
    balanced = model.class_weight == "balanced"
    return kind(coef, intercept, scale, loss, float(C), _class_weights(model), balanced)


def _class_weights(model: Any) -> Floats:
    """The weights on a set with one row of each class, so all ones for "balanced"."""
    return compute_class_weight(model.class_weight, classes=model.classes_, y=model.classes_)


def _refuse_l1(model: Any, remedy: str) -> None:
    raise UnsupportedModel(
        f"The {type(model).__name__} has an L1 penalty, and teachset supports an L2 penalty or "
        f"none. Refit with {remedy}, or pass X and learner=SVC(kernel='linear') to imitate it."
    )


def _refuse_positive(model: Any) -> None:
    if model.positive:
        other = "SVC" if hasattr(model, "classes_") else "KernelRidge"
        raise UnsupportedModel(
            f"The {type(model).__name__} has positive=True, and teachset supports unconstrained "
            f"coefficients. Refit with positive=False, or pass X and learner={other}("
            "kernel='linear') to imitate it."
        )
