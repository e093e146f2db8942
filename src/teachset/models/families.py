"""The table of supported learners. A new learner takes one reader and one row here."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Perceptron, Ridge, RidgeClassifier
from sklearn.svm import SVC, SVR, LinearSVC, NuSVC, NuSVR

from teachset.errors import UnsupportedModel
from teachset.models import linear, perceptron, ridge, svm
from teachset.models.libsvm.model import LibsvmClassifier, LibsvmRegressor
from teachset.models.reading import Reading
from teachset.perceptron import KernelPerceptron


def read_libsvm_model(model: LibsvmClassifier | LibsvmRegressor) -> Reading:
    kind = SVC if isinstance(model, LibsvmClassifier) else SVR
    if model.svm_type_.startswith("nu"):
        raise UnsupportedModel(
            f"The model is a {model.svm_type_}, and nu is a share of the training rows, so it "
            f"means something else on a tiny set. Pass X and learner={kind.__name__}(C=10, kernel="
            f"{model.kernel!r}, gamma={model.gamma:.6g}) to imitate the model."
        )
    model._check_settings()
    reading = linear.read_svc(model) if kind is SVC else svm.read_svr(model)
    notes = list(reading.notes)
    weights = np.repeat(model.class_weight_, model.n_support_) if kind is SVC else 1.0
    least = float(np.abs(model.dual_coef_ / weights).max())
    if least > 1.00001 * (model.C or math.inf):
        notes.append(
            f"The file's coefficients show that it was trained with C of at least {least:.6g}, or "
            f"with class weights. The set is for a learner with C={model.C:g}, as given."
        )
    return replace(reading, learner=kind(**model.get_params()), notes=tuple(notes))


READERS: dict[type, Callable[[Any], Reading]] = {
    KernelPerceptron: perceptron.read_perceptron,
    SVC: linear.read_svc,
    LinearSVC: linear.read_linear_svc,
    LogisticRegression: linear.read_logistic,
    Perceptron: linear.read_online_perceptron,
    Ridge: linear.read_ridge,
    RidgeClassifier: linear.read_ridge_classifier,
    LibsvmClassifier: read_libsvm_model,
    LibsvmRegressor: read_libsvm_model,
    SVR: svm.read_svr,
    KernelRidge: ridge.read_kernel_ridge,
    GaussianProcessRegressor: ridge.read_gaussian_process,
}


def read_estimator(estimator: Any) -> Reading:
    """Read one fitted estimator."""
    check_supported(estimator)
    return READERS[type(estimator)](estimator)


def check_supported(estimator: Any) -> None:
    """A subclass may train differently, so it does not count."""
    name = type(estimator).__name__
    if isinstance(estimator, FrozenEstimator):
        raise UnsupportedModel(
            "The final step is frozen, so it would ignore any teaching set and pass every check. "
            "Pass the estimator inside it: frozen.estimator."
        )
    if isinstance(estimator, NuSVC | NuSVR):
        raise UnsupportedModel(
            f"{name}'s nu is a share of the training rows, so it means something else on a tiny "
            f"set. Pass X and learner={name.removeprefix('Nu')}(C=10) with the model's kernel "
            "and gamma to imitate it."
        )
    if type(estimator) not in READERS:
        supported = sorted(kind.__name__ for kind in READERS if "Libsvm" not in kind.__name__)
        raise UnsupportedModel(
            f"teachset cannot teach a {name}. It supports {', '.join(supported)}, alone or at the "
            "end of a pipeline. To imitate any other model, pass X and learner=SVC(C=10) or "
            "learner=KernelRidge(kernel='rbf')."
        )
