"""The table of supported learners. A new learner takes one reader and one row here."""

from collections.abc import Callable
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Perceptron, Ridge, RidgeClassifier
from sklearn.svm import SVC, SVR, LinearSVC, NuSVC, NuSVR

from teachset.errors import UnsupportedModel
from teachset.learners import libsvm, linear, perceptron, ridge, svm
from teachset.learners.reading import Reading
from teachset.perceptron import KernelPerceptron

READERS: dict[type, Callable[[Any], Reading]] = {
    KernelPerceptron: perceptron.read_perceptron,
    SVC: linear.read_svc,
    LinearSVC: linear.read_linear_svc,
    LogisticRegression: linear.read_logistic,
    Perceptron: linear.read_online_perceptron,
    Ridge: linear.read_ridge,
    RidgeClassifier: linear.read_ridge_classifier,
    libsvm.LibsvmClassifier: libsvm.read_libsvm_model,
    libsvm.LibsvmRegressor: libsvm.read_libsvm_model,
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
