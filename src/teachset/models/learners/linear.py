"""scikit-learn's linear learners, read as parameters and an objective."""

import math
from typing import Any

import numpy as np
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    Perceptron,
    Ridge,
    RidgeClassifier,
)
from sklearn.svm import LinearSVC, LinearSVR
from sklearn.utils.class_weight import compute_class_weight

from teachset._util.arrays import Floats, dense
from teachset.errors import UnsupportedModel
from teachset.models.expansions import LINEAR, Affine
from teachset.models.forms import (
    BinaryForm,
    Form,
    LossName,
    MulticlassForm,
    OnlineForm,
    RidgeForm,
    TubeForm,
)
from teachset.models.learner import Learner
from teachset.models.problems import Problem
from teachset.wording import IMITATE


class LinearLearner(Learner):
    problem = Problem(LINEAR)

    def __init__(self, fitted: Any) -> None:
        super().__init__(fitted)
        own = self.expansion_of(fitted)
        self.coef, self.intercept = own.points, own.intercepts
        if not np.isfinite(self.parameters()).all():
            raise UnsupportedModel(
                f"The {self.name}'s parameters are not all finite, so its fit diverged.",
                "Scale the features and refit.",
            )
        settings = self.unfitted().get_params()
        if settings.get("positive"):
            raise UnsupportedModel(
                f"The {self.name} has positive=True, and teachset supports unconstrained "
                "coefficients.",
                "Refit with positive=False.",
                IMITATE,
            )
        self.form = self.closed_form(self.unfitted())
        if settings.get("copy_X") is False:
            self.pins["copy_X"] = True, "the fit would overwrite the set's rows"
        if settings.get("early_stopping"):
            self.pins["early_stopping"] = False, "a tiny set has no rows to spare for validation"
        shuffles = settings.get("solver", "liblinear") in ("liblinear", "sag", "saga")
        if shuffles and not isinstance(settings.get("random_state", 0), int | np.integer):
            self.pins["random_state"] = 0, "refits would otherwise differ"
        closed = isinstance(self.form, BinaryForm | RidgeForm)
        if not closed and (settings.get("max_iter") or math.inf) < 10_000:
            self.pins["max_iter"] = 10_000, "a tiny set can take more steps than the data did"

    def closed_form(self, learner: Any) -> Form:
        """The model's parameters, with the objective that the unfitted ``learner`` has."""
        return Form()

    @classmethod
    def expansion_of(cls, fitted: Any) -> Affine:
        coef = np.atleast_2d(dense(fitted.coef_))
        return Affine.of(coef, np.broadcast_to(dense(fitted.intercept_), len(coef)))

    def parameters(self) -> Floats:
        return np.column_stack([self.coef, self.intercept])

    def line(self, learner: Any, penalised_intercept: bool = False) -> tuple[Floats, Floats, float]:
        """The fields of every `LinearForm`."""
        scale = float(learner.intercept_scaling) if penalised_intercept else math.inf
        return self.coef, self.intercept, scale if learner.fit_intercept else 0.0

    def classifier_form(
        self, learner: Any, loss: LossName, C: float, penalised_intercept: bool = False
    ) -> Form:
        kind = BinaryForm if len(self.coef) == 1 else MulticlassForm
        line, balanced = self.line(learner, penalised_intercept), learner.class_weight == "balanced"
        return kind(*line, loss, float(C), self.class_weights(learner), balanced)

    def class_weights(self, learner: Any) -> Floats:
        """The weights on a set with one row of each class, so all ones for "balanced"."""
        return compute_class_weight(learner.class_weight, classes=self.classes, y=self.classes)

    def l1_refusal(self, remedy: str) -> UnsupportedModel:
        cause = f"The {self.name} has an L1 penalty, and teachset supports an L2 penalty or none."
        return UnsupportedModel(cause, f"Refit with {remedy}.", IMITATE)


class RidgeLearner(LinearLearner, reads=Ridge):
    def closed_form(self, learner: Any) -> Form:
        alpha = np.broadcast_to(np.asarray(learner.alpha, dtype=float).ravel(), len(self.coef))
        return RidgeForm(*self.line(learner), alpha, flat=self.fitted.coef_.ndim == 1)


class LinearRegressionLearner(LinearLearner, reads=LinearRegression):
    def __init__(self, fitted: Any) -> None:
        super().__init__(fitted)
        if not hasattr(fitted, "rank_") and fitted.tol > 1e-12:
            self.pins["tol"] = 1e-12, "on sparse rows the solver would stop short of the optimum"

    def closed_form(self, learner: Any) -> Form:
        alpha = np.zeros(len(self.coef))
        return RidgeForm(*self.line(learner), alpha, flat=self.fitted.coef_.ndim == 1)


class LinearSVRLearner(LinearLearner, reads=LinearSVR):
    def closed_form(self, learner: Any) -> Form:
        line, squared = self.line(learner, penalised_intercept=True), "squared" in learner.loss
        return TubeForm(*line, float(learner.C), float(learner.epsilon), squared, flat=True)


class RidgeClassifierLearner(LinearLearner, reads=RidgeClassifier):
    def closed_form(self, learner: Any) -> Form:
        if self.fitted._label_binarizer.y_type_.startswith("multilabel"):
            raise UnsupportedModel(
                f"The {self.name} was fitted to several labels a row, and teachset teaches one.",
                "Fit Ridge to the same labels written as -1 and 1: it gives the same scores.",
            )
        alphas = np.unique(learner.alpha)
        C = 1 / (2 * float(alphas[0])) if alphas[0] else math.inf
        return self.classifier_form(learner, "squares", C) if len(alphas) == 1 else Form()


class LogisticRegressionLearner(LinearLearner, reads=LogisticRegression):
    def closed_form(self, learner: Any) -> Form:
        # scikit-learn 1.8 moved the choice of penalty from `penalty` to `l1_ratio` and `C`.
        penalty = getattr(learner, "penalty", "deprecated")
        C = math.inf if penalty is None else float(learner.C)
        mixed = penalty in ("deprecated", "elasticnet") and bool(learner.l1_ratio)
        if math.isfinite(C) and (penalty == "l1" or mixed):
            raise self.l1_refusal("l1_ratio=0" if penalty == "deprecated" else "penalty='l2'")

        binary, liblinear = len(self.coef) == 1, learner.solver == "liblinear"
        loss: LossName = "logistic" if binary or liblinear else "softmax"
        return self.classifier_form(learner, loss, C, penalised_intercept=liblinear)


class LinearSVCLearner(LinearLearner, reads=LinearSVC):
    def closed_form(self, learner: Any) -> Form:
        if learner.multi_class == "crammer_singer":
            return Form()
        if learner.penalty == "l1":
            raise self.l1_refusal("penalty='l2'")
        if learner.loss == "hinge" and len(self.coef) > 1:
            return Form()
        return self.classifier_form(learner, learner.loss, learner.C, penalised_intercept=True)


class PerceptronLearner(LinearLearner, reads=Perceptron):
    def closed_form(self, learner: Any) -> Form:
        if learner.penalty == "l1" or (learner.penalty == "elasticnet" and learner.l1_ratio):
            raise self.l1_refusal("penalty=None")
        if len(self.coef) > 1 or (learner.penalty is not None and learner.alpha):
            return Form()
        return OnlineForm(*self.line(learner), learner.eta0 * self.class_weights(learner))
