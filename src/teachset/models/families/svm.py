"""Support vector machines, from scikit-learn or from LIBSVM's files."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

from teachset._util.arrays import Bools, Floats, dense
from teachset.data.space import is_wide
from teachset.errors import NotTeachable, UnsupportedModel
from teachset.kernels import Kernel, named_kernel
from teachset.models.core import Core, Pins, Support
from teachset.models.expansions import Expansion, OneVsOne
from teachset.models.forms import BinaryForm
from teachset.models.libsvm.model import LibsvmClassifier, LibsvmModel, LibsvmRegressor
from teachset.models.losses import HINGE, named_loss
from teachset.models.problems import Hinge, Problem, Tube
from teachset.models.risk import Risk
from teachset.models.schemes import Pairs, PairsByConfidence, Scheme
from teachset.models.target import ExpansionClassifier, Link, Target
from teachset.models.tournament import MANY_CLASSES, Tournament
from teachset.wording import IMITATE


class _Machine(Core):
    """``nu`` is a share of the training rows, so a nu-machine is taught as the equal SVC or SVR."""

    @classmethod
    def read(cls, fitted: Any) -> Self:
        """Read what classifiers and regressors share. Each then gives its own problem."""
        from_file = isinstance(fitted, LibsvmModel)
        if from_file:
            fitted._check_settings()
        pins, notes = dict[str, tuple[Any, str]](), []
        if fitted.gamma == "scale" and fitted.kernel != "linear":
            why = "'scale' would be worked out again from the tiny set"
            pins["gamma"] = float(fitted._gamma), why
        kind, settings = SVC if is_classifier(fitted) else SVR, clone(fitted).get_params()
        settings.pop("nu", None)
        if _has_nu(fitted):
            pins |= (for_nu := _in_place_of_nu(fitted))
            settings |= {name: value for name, (value, _) in for_nu.items()}
            notes.append(
                f"The learner is an {kind.__name__}, because nu is a share of the training rows "
                "and would mean something else on a tiny set."
            )
        elif from_file and (least := _least_penalty(fitted)) > 1.00001 * fitted.C:
            notes.append(
                f"The file's coefficients show that it was trained with C of at least {least:.6g}, "
                f"or with class weights. The set is for a learner with C={fitted.C:g}, as given."
            )
        return cls(
            fitted=fitted,
            estimator=kind(**settings),
            problem=Problem(_kernel(fitted)),
            pins=pins,
            notes=tuple(notes),
            needs_sparse=getattr(fitted, "_sparse", False),
        )

    @property
    def name(self) -> str:
        return type(self.estimator if _has_nu(self.fitted) else self.fitted).__name__

    def _parameters(self) -> Floats | None:
        return self.expansion().parameters() if self.fitted.kernel == "linear" else None


class SVCCore(_Machine, reads=(SVC, NuSVC, LibsvmClassifier)):
    """One with a linear kernel and two classes has a closed form as well."""

    @classmethod
    def read(cls, fitted: Any) -> Self:
        core = super().read(fitted)
        weights = np.ones(len(fitted.classes_)) if _has_nu(fitted) else fitted.class_weight_
        if len(fitted.n_support_) != len(weights):
            raise UnsupportedModel(
                f"The {core.name} was fitted with zero weight on a whole class, which leaves its "
                "classes and its support vectors out of step.",
                "Drop those rows and refit.",
                IMITATE,
            )
        pins, C, line = dict(core.pins), core.estimator.C, core._parameters()
        if core.estimator.class_weight == "balanced":
            by_label = dict(zip(fitted.classes_.tolist(), weights.tolist(), strict=True))
            pins["class_weight"] = by_label, "'balanced' would count the tiny set's classes"
        if getattr(fitted, "probability", False) is True:
            pins["probability"] = SVC().probability, "a tiny set cannot calibrate them"
        if line is not None and len(weights) == 2:
            form = BinaryForm(line[:, :-1], line[:, -1], math.inf, HINGE, C, weights, False)
            core = replace(core, form=form)
        problem = Hinge(core.problem.kernel, penalties=C * weights)
        return replace(core, problem=problem, parameters=line, pins=pins)

    @classmethod
    def expansion_of(cls, fitted: Any) -> OneVsOne:
        weights, counts = dense(fitted.dual_coef_).T, np.asarray(fitted.n_support_)
        return OneVsOne(_kernel(fitted), _vectors(fitted), weights, fitted.intercept_, counts)

    @classmethod
    def scheme_of(cls, fitted: Any) -> Scheme:
        n_classes = len(fitted.classes_)
        by_confidence = getattr(fitted, "break_ties", False) and n_classes > 2
        return PairsByConfidence(n_classes) if by_confidence else Pairs(n_classes)

    @classmethod
    def target_of(cls, fitted: Any) -> Target:
        proba = getattr(fitted, "predict_proba", None)
        many = len(fitted.classes_) > MANY_CLASSES and np.all(fitted.n_support_)
        kind = Tournament if many else ExpansionClassifier
        return kind(cls.scheme_of(fitted), cls.expansion_of(fitted).quick(), proba)

    @classmethod
    def used_by(cls, fitted: Any, points: Floats) -> Bools:
        return np.isin(np.arange(points.shape[0]), fitted.support_)

    def risk(self, totals: Floats) -> Risk | None:
        costs = self.class_loss(np.arange(len(totals))).limits
        return None if _has_nu(self.fitted) else self._risk(HINGE, costs)

    def scheme(self, n_classes: int) -> Scheme:
        return Pairs(n_classes)

    def support(self) -> Support:
        counts = self.fitted.n_support_
        return Support(_vectors(self.fitted), np.repeat(np.arange(len(counts)), counts))

    def link(self) -> Link | None:
        """Return Platt's sigmoid, which LIBSVM fits to the first class and the opposite score."""
        fitted = self.fitted
        if len(fitted.classes_) > 2 or not hasattr(fitted, "predict_proba"):
            return None
        own = isinstance(fitted, LibsvmModel)
        slope, offset = (fitted.probA_, fitted.probB_) if own else (fitted._probA, fitted._probB)
        return Link("sigmoid", np.stack([-slope, offset]), decides="scores")


class SVRCore(_Machine, reads=(SVR, NuSVR, LibsvmRegressor)):
    problem: Tube

    @classmethod
    def read(cls, fitted: Any) -> Self:
        core = super().read(fitted)
        C, epsilon = core.estimator.C, core.estimator.epsilon
        if not fitted.support_vectors_.shape[0]:
            raise NotTeachable(
                f"The {core.name} is constant, because all of its labels lie within "
                f"epsilon={epsilon:g} of one value.",
                "Refit it with a smaller epsilon.",
            )
        problem = Tube(core.problem.kernel, C=C, loss=named_loss("epsilon_insensitive", epsilon))
        return replace(core, problem=problem, parameters=core._parameters())

    @classmethod
    def expansion_of(cls, fitted: Any) -> Expansion:
        weights = dense(fitted.dual_coef_).T
        return Expansion(_kernel(fitted), _vectors(fitted), weights, fitted.intercept_)

    def risk(self, totals: Floats) -> Risk | None:
        costs = np.array([[self.problem.C]])
        return None if _has_nu(self.fitted) else self._risk(self.problem.loss, costs)

    def support(self) -> Support:
        return Support(*self.problem.support(self.expansion()))

    def pins_for_outputs(self, spread: Floats | float) -> Pins:
        tight = float(f"{1e-4 * np.min(spread):.1g}")
        why = "the solver's tolerance is in the labels' units, and would show"
        return {"tol": (tight, why)} if self.estimator.tol > tight else {}


def _has_nu(fitted: Any) -> bool:
    return isinstance(fitted, NuSVC | NuSVR) or getattr(fitted, "svm_type_", "").startswith("nu")


def _least_penalty(fitted: Any) -> float:
    """Return the least ``C`` that allows a model's dual coefficients."""
    weights = np.repeat(fitted.class_weight_, fitted.n_support_) if is_classifier(fitted) else 1
    return float(np.abs(fitted.dual_coef_ / weights).max(initial=0))


def _in_place_of_nu(fitted: Any) -> Pins:
    """Pin the ``C`` that gives a nu model.

    A weight at its bound is ``C``. If none is, any ``C`` from the largest up gives the model.
    """
    largest = float(abs(fitted.dual_coef_).max()) if fitted.dual_coef_.size else 1.0
    if not is_classifier(fitted):
        why = "the model does not record its tube, and with solved labels any width gives it back"
        found = {"epsilon": (0.0, why)}
        short = (fitted.C or 0) < 0.99999 * largest
        return found | ({"C": (largest, "this is the model's largest weight")} if short else {})
    why = "this is the C at which an SVC has the model's solution"
    if len(fitted.classes_) > 2:
        why = "each pair of classes has a C at which an SVC has its solution; this is the largest"
    unweighted = {"class_weight": (None, "a nu-SVC's solver ignores it")}
    return {"C": (largest, why)} | (unweighted if fitted.class_weight else {})


def _kernel(fitted: Any) -> Kernel:
    settings = {"gamma": float(fitted._gamma), "degree": fitted.degree, "coef0": fitted.coef0}
    return named_kernel(fitted.kernel, **settings)


def _vectors(fitted: Any) -> Floats:
    vectors = fitted.support_vectors_
    return sparse.csr_matrix(vectors) if is_wide(vectors) else dense(vectors)
