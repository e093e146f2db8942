"""The one table of learners and kernels. It drives the tests and the manual's support table."""

import warnings
from dataclasses import dataclass
from functools import cache

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_blobs, make_moons
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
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
    SGDClassifier,
    SGDRegressor,
)
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR

from teachset import KernelPerceptron


@cache
def data(name, n=500, seed=0):
    rng = np.random.default_rng(seed)
    if name == "moons":
        X, y = make_moons(n, noise=0.25, random_state=seed)
        y = np.array(["yes", "no"])[y]
    elif name == "blobs":
        centres = [[0, 0, 0], [2, 1, 0], [0, 2, 1]]
        X, y = make_blobs(n, centers=centres, cluster_std=0.8, random_state=seed)
        y = np.array([7, -1, 3])[y]
    else:
        X = rng.uniform(-2, 2, (n, 2))
        y = 3 + np.sin(X[:, 0]) + 0.3 * X[:, 0] * X[:, 1] + rng.normal(0, 0.1, n)
        y = y if name == "wave" else np.column_stack([y, 50 * np.cos(X[:, 1])])
    X.flags.writeable = y.flags.writeable = False
    return X, y


@dataclass(frozen=True, eq=False)
class Case:
    learner: str
    variant: str
    teachers: str
    """Those that apply, the default first."""
    estimator: object
    data: str
    size: int = 12
    error: float = 0.03
    """What `Optimize` must reach with ``size`` rows, on fresh ones."""
    trains: type | None = None
    """What the set trains, inside any wrappers, if that is not what the model holds."""

    def __str__(self):
        return f"{self.learner}-{self.variant}-{self.data}".replace(" ", "-")

    @property
    def classifier(self):
        return is_classifier(self.estimator)


@cache
def fitted(case):
    with warnings.catch_warnings(action="ignore"):
        return clone(case.estimator).fit(*data(case.data))


def process(kernel, **settings):
    return GaussianProcessRegressor(kernel, **{"optimizer": None, **settings})


MOVED, CLOSED, BOTH = "Optimize, Select", "Exact, Select", "Exact, Optimize, Select"
NOISY_RBF = ConstantKernel(2.0) * RBF([1.5, 3.0]) + WhiteKernel(0.01)
WEIGHTED = SVC(C=10, class_weight="balanced")
STEPWISE = SGDClassifier(alpha=0.01, random_state=0)

CASES = [
    Case("SVC", "rbf", MOVED, SVC(C=10), "moons"),
    Case("SVC", "rbf", MOVED, WEIGHTED, "blobs", error=0.04),
    Case("SVC", "poly", MOVED, SVC(kernel="poly", coef0=1, class_weight={"yes": 3}), "moons"),
    Case("SVC", "linear, two classes", BOTH, SVC(kernel="linear"), "moons"),
    Case("SVC", "linear, more classes", MOVED, SVC(kernel="linear"), "blobs"),
    Case("KernelPerceptron", "rbf", "Optimize, Select, Taylor", KernelPerceptron(), "moons"),
    Case("KernelPerceptron", "poly", BOTH, KernelPerceptron("poly", degree=2, coef0=1), "moons"),
    Case("KernelPerceptron", "linear", BOTH, KernelPerceptron("linear"), "moons"),
    Case("LinearSVC", "either loss", CLOSED, LinearSVC(), "moons"),
    Case("LinearSVC", "either loss", CLOSED, LinearSVC(), "blobs"),
    Case("LogisticRegression", "L2 or no penalty", CLOSED, LogisticRegression(), "moons"),
    Case("LogisticRegression", "L2 or no penalty", CLOSED, LogisticRegression(), "blobs"),
    Case("RidgeClassifier", "", CLOSED, RidgeClassifier(), "moons"),
    Case("Perceptron", "no penalty", CLOSED, Perceptron(), "moons"),
    Case("Ridge", "one output or many", CLOSED, Ridge(), "wave"),
    Case("Ridge", "one output or many", CLOSED, Ridge(alpha=np.array([1, 30])), "waves"),
    Case("LinearRegression", "one output or many", CLOSED, LinearRegression(), "waves"),
    Case("Lasso", "one output or many", CLOSED, Lasso(0.05), "wave"),
    Case("ElasticNet", "one output or many", CLOSED, ElasticNet(0.05), "waves"),
    Case("PoissonRegressor", "", CLOSED, PoissonRegressor(alpha=0.1), "wave"),
    Case("GammaRegressor", "", CLOSED, GammaRegressor(alpha=0.1), "wave"),
    Case("LinearSVR", "either loss", CLOSED, LinearSVR(random_state=0), "wave"),
    Case("LassoCV", "as `Lasso`", CLOSED, LassoCV(alphas=5), "wave", trains=Lasso),
    Case(
        "ElasticNetCV",
        "as `ElasticNet`",
        CLOSED,
        ElasticNetCV(l1_ratio=[0.2, 0.9], alphas=5),
        "wave",
        trains=ElasticNet,
    ),
    Case("RidgeCV", "as `Ridge`", CLOSED, RidgeCV(alpha_per_target=True), "waves", trains=Ridge),
    Case(
        "RidgeClassifierCV",
        "as `RidgeClassifier`",
        CLOSED,
        RidgeClassifierCV(),
        "moons",
        trains=RidgeClassifier,
    ),
    Case(
        "LogisticRegressionCV",
        "as `LogisticRegression`",
        CLOSED,
        LogisticRegressionCV(Cs=3),
        "moons",
        trains=LogisticRegression,
    ),
    Case("SGDClassifier", "two classes, in order", CLOSED, SGDClassifier(random_state=0), "moons"),
    Case("SGDClassifier", "more classes, in order", "Select", STEPWISE, "blobs"),
    Case("SGDRegressor", "in order", CLOSED, SGDRegressor(random_state=0), "wave"),
    Case("KernelRidge", "rbf", MOVED, KernelRidge(kernel="rbf", gamma=0.3, alpha=0.1), "waves", 20),
    Case("KernelRidge", "laplacian", MOVED, KernelRidge(kernel="laplacian"), "wave", 20, 0.15),
    Case("KernelRidge", "poly, linear", BOTH, KernelRidge(kernel="poly"), "waves"),
    Case("KernelRidge", "poly, linear", BOTH, KernelRidge(), "wave"),
    Case("SVR", "rbf, poly, linear", MOVED, SVR(gamma=0.3), "wave", 24, 0.05),
    Case("SVR", "rbf, poly, linear", MOVED, SVR(kernel="poly", degree=2, coef0=1, C=5), "wave"),
    Case("GaussianProcessRegressor", "RBF", MOVED, process(RBF(2.0), alpha=0.01), "waves", 20),
    Case(
        "GaussianProcessRegressor", "RBF", MOVED, process(NOISY_RBF, normalize_y=True), "wave", 16
    ),
    Case(
        "GaussianProcessRegressor",
        "Matern",
        MOVED,
        process(Matern(3.0, nu=2.5), alpha=0.1),
        "wave",
        20,
    ),
    Case("NuSVC", "as the equal `SVC`", MOVED, NuSVC(nu=0.2), "blobs", trains=SVC),
    Case("NuSVR", "as the equal `SVR`", MOVED, NuSVR(gamma=0.3), "wave", 24, 0.05, trains=SVR),
]
LINEAR, KERNEL = "of a linear learner", "of a kernel learner"
CASES += [
    Case(type(wrapper).__name__, variant, {LINEAR: CLOSED, KERNEL: MOVED}[variant], wrapper, *rest)
    for variant, wrapper, *rest in [
        (LINEAR, OneVsRestClassifier(LogisticRegression()), "blobs"),
        (KERNEL, OneVsRestClassifier(SVC(C=10)), "blobs"),
        (LINEAR, MultiOutputRegressor(Ridge()), "waves"),
        (KERNEL, MultiOutputRegressor(SVR(gamma=0.3, C=100)), "waves", 24, 0.05),
        (LINEAR, TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp), "wave"),
        (
            KERNEL,
            TransformedTargetRegressor(SVR(C=5, gamma=0.3), transformer=StandardScaler()),
            "wave",
            24,
            0.05,
        ),
        (LINEAR, CalibratedClassifierCV(LinearSVC(), ensemble=False), "moons"),
        (KERNEL, CalibratedClassifierCV(SVC(), cv=2), "moons"),
        (LINEAR, FixedThresholdClassifier(LogisticRegression(), threshold=0.7), "moons"),
        (KERNEL, FixedThresholdClassifier(SVC(), threshold=0.3), "moons"),
        (LINEAR, TunedThresholdClassifierCV(LogisticRegression(), cv=2), "moons"),
        (KERNEL, TunedThresholdClassifierCV(SVC(), cv=2), "moons"),
    ]
]
