"""scikit-learn's linear learners, read as parameters and an objective."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import (
    ElasticNet,
    ElasticNetCV,
    GammaRegressor,
    Lasso,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    LogisticRegressionCV,
    Perceptron,
    PoissonRegressor,
    Ridge,
    RidgeClassifier,
    RidgeClassifierCV,
    RidgeCV,
)
from sklearn.svm import LinearSVC, LinearSVR
from sklearn.utils.class_weight import compute_class_weight

from teachset._util.arrays import Floats, dense
from teachset.errors import UnsupportedModel
from teachset.models.core import Core, Pins
from teachset.models.expansions import LINEAR, Affine
from teachset.models.forms import (
    BinaryForm,
    ClassifierForm,
    Form,
    GlmForm,
    MulticlassForm,
    OnlineForm,
    RidgeForm,
    TubeForm,
)
from teachset.models.losses import LOGISTIC, SOFTMAX, SQUARES, Gamma, GapLoss, Poisson, named_loss
from teachset.models.problems import Problem
from teachset.models.risk import Risk
from teachset.wording import IMITATE


def line_of(fitted: Any, *, penalised_intercept: bool = False) -> tuple[Floats, Floats, float]:
    """Return the fields that every `LinearForm` has."""
    coef = np.atleast_2d(dense(fitted.coef_))
    scale = float(fitted.intercept_scaling) if penalised_intercept else math.inf
    intercept = np.broadcast_to(dense(fitted.intercept_), len(coef))
    return coef, intercept, scale if getattr(fitted, "fit_intercept", True) else 0.0


def l1_refusal(fitted: Any, remedy: str) -> UnsupportedModel:
    name = type(fitted).__name__
    cause = f"The {name} has an L1 penalty, and teachset supports an L2 penalty or none."
    return UnsupportedModel(cause, f"Refit with {remedy}.", IMITATE)


def _ridge(fitted: Any, estimator: Any) -> Form:
    line, alpha = line_of(fitted), np.asarray(getattr(estimator, "alpha", 0), dtype=float)
    return RidgeForm(*line, np.broadcast_to(alpha.ravel(), len(line[0])))


def _elastic_net(fitted: Any, estimator: Any) -> Form:
    alpha, share = float(estimator.alpha), float(estimator.l1_ratio)
    loss = named_loss("squared_error")
    return GlmForm(*line_of(fitted), loss, alpha * share, alpha * (1 - share))


def _log_linear(fitted: Any, estimator: Any) -> Form:
    return GlmForm(*line_of(fitted), _LOG_LINKED[type(fitted)], 0.0, float(estimator.alpha))


def _linear_svr(fitted: Any, estimator: Any) -> Form:
    loss = named_loss(estimator.loss, float(estimator.epsilon))
    return TubeForm(*line_of(fitted, penalised_intercept=True), float(estimator.C), loss)


def _ridge_classifier(fitted: Any, estimator: Any) -> Form:
    if fitted._label_binarizer.y_type_.startswith("multilabel"):
        raise UnsupportedModel(
            f"The {type(fitted).__name__} was fitted to several labels a row, and teachset "
            "teaches one.",
            "Fit Ridge to the same labels written as -1 and 1: it gives the same scores.",
        )
    alphas = np.unique(estimator.alpha)
    C = 1 / (2 * float(alphas[0])) if alphas[0] else math.inf
    return _classifier_form(fitted, SQUARES, C) if len(alphas) == 1 else Form()


def _logistic_regression(fitted: Any, estimator: Any) -> Form:
    # scikit-learn 1.8 moved the choice of penalty from `penalty` to `l1_ratio` and `C`.
    penalty = getattr(estimator, "penalty", "deprecated")
    C = math.inf if penalty is None else float(estimator.C)
    mixed = penalty in ("deprecated", "elasticnet") and bool(estimator.l1_ratio)
    if math.isfinite(C) and (penalty == "l1" or mixed):
        raise l1_refusal(fitted, "l1_ratio=0" if penalty == "deprecated" else "penalty='l2'")
    liblinear = estimator.solver == "liblinear"
    loss = LOGISTIC if len(fitted.classes_) == 2 or liblinear else SOFTMAX
    return _classifier_form(fitted, loss, C, penalised_intercept=liblinear)


def _linear_svc(fitted: Any, estimator: Any) -> Form:
    if estimator.multi_class == "crammer_singer":
        return Form()
    if estimator.penalty == "l1":
        raise l1_refusal(fitted, "penalty='l2'")
    loss = named_loss(estimator.loss)
    return _classifier_form(fitted, loss, estimator.C, penalised_intercept=True)


def _perceptron(fitted: Any, estimator: Any) -> Form:
    if estimator.penalty == "l1" or (estimator.penalty == "elasticnet" and estimator.l1_ratio):
        raise l1_refusal(fitted, "penalty=None")
    if len(fitted.classes_) > 2 or (estimator.penalty is not None and estimator.alpha):
        return Form()
    return OnlineForm(*line_of(fitted), estimator.eta0 * _class_weights(fitted))


def _classifier_form(
    fitted: Any, loss: GapLoss, C: float, *, penalised_intercept: bool = False
) -> Form:
    # One hinge for each class has a known loss, but no closed form.
    several = ClassifierForm if loss.stepped else MulticlassForm
    kind = BinaryForm if len(fitted.classes_) == 2 else several
    line = line_of(fitted, penalised_intercept=penalised_intercept)
    return kind(*line, loss, float(C), _class_weights(fitted), fitted.class_weight == "balanced")


def _class_weights(fitted: Any) -> Floats:
    """Return the weights on a set with one row of each class, so all ones for "balanced"."""
    return compute_class_weight(fitted.class_weight, classes=fitted.classes_, y=fitted.classes_)


_LOG_LINKED = {GammaRegressor: Gamma(), PoissonRegressor: Poisson()}
_FORMS: dict[type, Callable[[Any, Any], Form]] = {
    **dict.fromkeys(_LOG_LINKED, _log_linear),
    ElasticNet: _elastic_net,
    Lasso: _elastic_net,
    LinearRegression: _ridge,
    LinearSVC: _linear_svc,
    LinearSVR: _linear_svr,
    LogisticRegression: _logistic_regression,
    Perceptron: _perceptron,
    Ridge: _ridge,
    RidgeClassifier: _ridge_classifier,
}
"""Each gives a fitted model's parameters, with the objective that the unfitted estimator has."""

_PLAIN = {
    ElasticNetCV: ElasticNet,
    LassoCV: Lasso,
    LogisticRegressionCV: LogisticRegression,
    RidgeClassifierCV: RidgeClassifier,
    RidgeCV: Ridge,
}
"""Learners that chose their own penalty. A set trains the plain one, with that penalty."""


class Linear(Core, reads=(*_FORMS, *_PLAIN)):
    @classmethod
    def read(cls, fitted: Any) -> Self:
        name, parameters = type(fitted).__name__, np.column_stack(line_of(fitted)[:2])
        if not np.isfinite(parameters).all():
            raise UnsupportedModel(
                f"The {name}'s parameters are not all finite, so its fit diverged.",
                "Scale the features and refit.",
            )
        if getattr(fitted, "positive", False):
            raise UnsupportedModel(
                f"The {name} has positive=True, and teachset supports unconstrained coefficients.",
                "Refit with positive=False.",
                IMITATE,
            )
        estimator, chosen = _plain(fitted) if type(fitted) in _PLAIN else (clone(fitted), {})
        form = cls.form_of(fitted, estimator)
        return cls(
            fitted=fitted,
            estimator=estimator,
            problem=Problem(LINEAR, loss=getattr(form, "loss", None)),
            form=form,
            parameters=parameters,
            pins={**_pins(fitted, estimator.get_params(), form), **chosen},
        )

    @classmethod
    def form_of(cls, fitted: Any, estimator: Any) -> Form:
        return _FORMS[type(estimator)](fitted, estimator)

    @classmethod
    def expansion_of(cls, fitted: Any) -> Affine:
        return Affine.of(*line_of(fitted)[:2])

    @classmethod
    def has_log_link(cls, fitted: Any) -> bool:
        return type(fitted) in _LOG_LINKED

    def risk(self, totals: Floats) -> Risk | None:
        match form := self.form:
            case ClassifierForm():
                if form.balanced:
                    form = replace(form, class_weights=totals.mean() / totals)
                own = replace(self, form=form).class_loss(np.arange(len(totals)))
                return replace(self._risk(own.loss, own.limits), balanced=form.balanced)
            case RidgeForm():
                costs = 0.5 / np.maximum(form.alpha, 1e-300)
            case GlmForm():  # Its loss is a mean over the rows, and not a sum.
                costs = np.full(len(form.coef), 1 / max(form.l2 * totals.sum(), 1e-300))
            case TubeForm():
                costs = np.array([form.C])
            case _:
                return None
        return self._risk(form.loss, costs[:, None])


def _pins(fitted: Any, settings: dict[str, Any], form: Form) -> Pins:
    pins: dict[str, tuple[Any, str]] = {}
    if settings.get("copy_X") is False:
        pins["copy_X"] = True, "the fit would overwrite the set's rows"
    if settings.get("early_stopping"):
        pins["early_stopping"] = False, "a tiny set has no rows to spare for validation"
    if not isinstance(settings.get("precompute", False), bool):
        pins["precompute"] = False, "that Gram matrix is of the model's own rows"
    solver = settings.get("solver", settings.get("selection", "liblinear"))
    shuffles = solver in ("liblinear", "sag", "saga", "random")
    if shuffles and not isinstance(settings.get("random_state", 0), int | np.integer):
        pins["random_state"] = 0, "refits would otherwise differ"
    closed = isinstance(form, BinaryForm | RidgeForm)
    if not closed and (settings.get("max_iter") or math.inf) < 10_000:
        pins["max_iter"] = 10_000, "a tiny set can take more steps than the data did"
    if type(fitted) is LinearRegression and not hasattr(fitted, "rank_") and fitted.tol > 1e-12:
        pins["tol"] = 1e-12, "on sparse rows the solver would stop short of the optimum"
    return pins


def _plain(fitted: Any) -> tuple[Any, Pins]:
    """Return the plain learner behind a cross-validated one, and the penalty that it chose."""
    own, plain = fitted.get_params(deep=False), _PLAIN[type(fitted)]()
    own.pop("n_jobs", None)  # The plain learners have no folds to spread over jobs.
    chosen: dict[str, tuple[Any, str]] = {}
    if own.get("precompute", False) is not False:
        chosen["precompute"] = False, "there are no folds to share a Gram matrix"
    if isinstance(fitted, ElasticNetCV) and np.ndim(fitted.l1_ratio):
        chosen["l1_ratio"] = float(fitted.l1_ratio_), "the ElasticNetCV chose it"
    own |= {name: value for name, (value, _) in chosen.items()}
    plain.set_params(**{name: own[name] for name in plain.get_params() if name in own})
    if isinstance(fitted, LogisticRegressionCV):
        # With refit=False this is the mean of the folds' choices, as the model's is.
        setting, value = "C", np.max(fitted.C_)
        mixed = max(ratio or 0.0 for ratio in np.ravel(fitted.l1_ratio_))
        penalty = plain.get_params().get("penalty", "deprecated")
        if penalty == "elasticnet" or (penalty == "deprecated" and mixed):
            plain.set_params(l1_ratio=float(mixed))
    else:
        setting, value = "alpha", np.array(fitted.alpha_, dtype=float)
    value = value if value.size > 1 else float(value.item())
    why = (
        f"the {type(fitted).__name__} chose it, and a tiny set cannot be cross-validated: the "
        f"learner is a plain {type(plain).__name__}"
    )
    return plain.set_params(**{setting: value}), {setting: (value, why), **chosen}
