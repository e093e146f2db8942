"""Support vector machines, from scikit-learn or from LIBSVM's files."""

import math
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

from teachset._util.arrays import Bools, Floats, dense
from teachset.data.space import is_wide
from teachset.errors import NotTeachable, UnsupportedModel
from teachset.kernels import Kernel, named_kernel
from teachset.models.expansions import Expansion, OneVsOne
from teachset.models.forms import BinaryForm
from teachset.models.learner import Learner, Support
from teachset.models.libsvm.model import LibsvmClassifier, LibsvmRegressor
from teachset.models.pins import Pins, values_of
from teachset.models.problems import Hinge, Tube
from teachset.models.schemes import Pairs, PairsByConfidence, Scheme
from teachset.models.target import ExpansionClassifier, Target
from teachset.models.tournament import MANY_CLASSES, Tournament
from teachset.wording import IMITATE


class _Machine(Learner):
    """``nu`` is a share of the training rows, so a nu-machine is taught as the equal SVC or SVR."""

    def __init__(self, fitted: Any) -> None:
        super().__init__(fitted)
        self.kernel = _kernel(fitted)
        self.needs_sparse = getattr(fitted, "_sparse", False)
        if fitted.gamma == "scale" and fitted.kernel != "linear":
            why = "'scale' would be worked out again from the tiny set"
            self.pins["gamma"] = float(fitted._gamma), why
        nu_file = getattr(fitted, "svm_type_", "").startswith("nu")
        has_nu = nu_file or isinstance(fitted, NuSVC | NuSVR)
        self.for_nu = _in_place_of_nu(fitted) if has_nu else {}
        self.pins |= self.for_nu
        if self.for_nu:
            self.name = type(self.unfitted()).__name__
            self.notes += (
                f"The learner is an {self.name}, because nu is a share of the training rows and "
                "would mean something else on a tiny set.",
            )

    def unfitted(self) -> Any:
        settings = clone(self.fitted).get_params() | values_of(self.for_nu)
        settings.pop("nu", None)
        return (SVR if self.classes is None else SVC)(**settings)

    def parameters(self) -> Floats | None:
        if self.fitted.kernel != "linear":
            return None
        own = self.expansion()
        return np.column_stack([dense(own.points.T @ own.weights).T, own.intercepts])


class SVCLearner(_Machine, reads=(SVC, NuSVC)):
    """One with a linear kernel and two classes has a closed form as well."""

    def __init__(self, fitted: Any) -> None:
        super().__init__(fitted)
        weights = np.ones(len(fitted.classes_)) if self.for_nu else fitted.class_weight_
        if len(fitted.n_support_) != len(weights):
            raise UnsupportedModel(
                f"The {self.name} was fitted with zero weight on a whole class, which leaves its "
                "classes and its support vectors out of step.",
                "Drop those rows and refit.",
                IMITATE,
            )
        if self.unfitted().class_weight == "balanced":
            by_label = dict(zip(fitted.classes_.tolist(), weights.tolist(), strict=True))
            self.pins["class_weight"] = by_label, "'balanced' would count the tiny set's classes"
        if getattr(fitted, "probability", False) is True:
            self.pins["probability"] = SVC().probability, "a tiny set cannot calibrate them"
        C = self.unfitted().C
        self.problem = Hinge(self.kernel, penalties=C * weights)
        if (line := self.parameters()) is not None and len(weights) == 2:
            self.form = BinaryForm(line[:, :-1], line[:, -1], math.inf, "hinge", C, weights, False)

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

    def scheme(self, n_classes: int) -> Scheme:
        return Pairs(n_classes)

    def support(self) -> Support:
        counts = self.fitted.n_support_
        return Support(_vectors(self.fitted), np.repeat(np.arange(len(counts)), counts))


class SVRLearner(_Machine, reads=(SVR, NuSVR)):
    problem: Tube

    def __init__(self, fitted: Any) -> None:
        super().__init__(fitted)
        own = self.unfitted()
        if not fitted.support_vectors_.shape[0]:
            raise NotTeachable(
                f"The {self.name} is constant, because all of its labels lie within "
                f"epsilon={own.epsilon:g} of one value.",
                "Refit it with a smaller epsilon.",
            )
        self.problem = Tube(self.kernel, C=own.C, epsilon=own.epsilon)

    @classmethod
    def expansion_of(cls, fitted: Any) -> Expansion:
        weights = dense(fitted.dual_coef_).T
        return Expansion(_kernel(fitted), _vectors(fitted), weights, fitted.intercept_)

    def support(self) -> Support:
        own = self.expansion()
        return Support(own.points, self.problem.labels(own(own.points), own.weights))

    def remarks(self, weights: Floats, spread: Floats) -> tuple[Pins, tuple[str, ...]]:
        tight = float(f"{1e-4 * spread.min():.1g}")
        why = "the solver's tolerance is in the labels' units, and would show"
        pins = {"tol": (tight, why)} if self.unfitted().tol > tight else {}
        note = (
            "Most rows pull as hard as C allows. To do with fewer, teach an SVR with the model's "
            "kernel and a larger C to imitate it."
        )
        saturated = np.mean(np.abs(weights) >= self.problem.C) > 0.5
        return pins, (note,) if saturated else ()


class _FromFile(_Machine):
    """A LIBSVM model, whose learner is scikit-learn's."""

    def __init__(self, fitted: Any) -> None:
        fitted._check_settings()
        super().__init__(fitted)
        weights: Floats | float = 1.0
        if self.classes is not None:
            weights = np.repeat(fitted.class_weight_, fitted.n_support_)
        least = float(np.abs(fitted.dual_coef_ / weights).max())
        if not self.for_nu and least > 1.00001 * fitted.C:
            self.notes += (
                f"The file's coefficients show that it was trained with C of at least {least:.6g}, "
                f"or with class weights. The set is for a learner with C={fitted.C:g}, as given.",
            )


class FileClassifier(_FromFile, SVCLearner, reads=LibsvmClassifier):
    pass


class FileRegressor(_FromFile, SVRLearner, reads=LibsvmRegressor):
    pass


def _in_place_of_nu(fitted: Any) -> Pins:
    """A weight at its bound is ``C``. If none is, any ``C`` from the largest up gives the model."""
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
