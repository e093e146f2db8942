"""The learners that can be asked for by name, with their settings and defaults."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Kind:
    path: str
    takes: tuple[str, ...]
    defaults: Mapping[str, Any] = field(default_factory=dict)
    kernels: tuple[str, ...] = ()
    """The first is the default."""
    classifies: bool = True
    most_rows: float = math.inf
    """Rows beyond which its fit takes too long or too much memory, so that a sample is used."""
    condenses: bool = True


_KERNELS = ("rbf", "linear", "poly")
OF_KERNEL = {
    "rbf": ("gamma", "sigma"),
    "laplacian": ("gamma",),
    "linear": (),
    "poly": ("gamma", "degree", "coef0"),
}
OF_LIBSVM = ("C", "epsilon", "class_weight")
"""The settings that a LIBSVM model file omits."""
_LINEAR = "sklearn.linear_model."
# These learners average their loss, so scikit-learn's alpha of 1 would flatten most models.
_SLIGHT = {"alpha": 1e-4, "max_iter": 10_000}

KINDS = {
    "svc": Kind("sklearn.svm.SVC", ("C", "class_weight"), {"C": 10.0}, _KERNELS, most_rows=50_000),
    "perceptron": Kind(
        "teachset.KernelPerceptron", ("C",), {}, _KERNELS, most_rows=20_000, condenses=False
    ),
    "linear-svc": Kind("sklearn.svm.LinearSVC", ("C", "class_weight"), {"max_iter": 10_000}),
    "logistic": Kind(_LINEAR + "LogisticRegression", ("C", "class_weight"), {"max_iter": 10_000}),
    "ridge-classifier": Kind(_LINEAR + "RidgeClassifier", ("alpha", "class_weight")),
    "online-perceptron": Kind(_LINEAR + "Perceptron", ("class_weight",), condenses=False),
    "ridge": Kind(_LINEAR + "Ridge", ("alpha",), classifies=False),
    "lasso": Kind(_LINEAR + "Lasso", ("alpha",), _SLIGHT, classifies=False),
    "elastic-net": Kind(_LINEAR + "ElasticNet", ("alpha",), _SLIGHT, classifies=False),
    "poisson": Kind(_LINEAR + "PoissonRegressor", ("alpha",), _SLIGHT, classifies=False),
    "gamma": Kind(_LINEAR + "GammaRegressor", ("alpha",), _SLIGHT, classifies=False),
    "kernel-ridge": Kind(
        "sklearn.kernel_ridge.KernelRidge",
        ("alpha",),
        {"alpha": 0.1},
        (*_KERNELS, "laplacian"),
        classifies=False,
        most_rows=8_000,
    ),
    "svr": Kind("sklearn.svm.SVR", ("C", "epsilon"), {}, _KERNELS, False, most_rows=20_000),
    "gp": Kind(
        "sklearn.gaussian_process.GaussianProcessRegressor",
        ("alpha",),
        {"alpha": 0.1, "normalize_y": True, "optimizer": None},
        ("rbf",),
        classifies=False,
        most_rows=5_000,
        condenses=False,
    ),
}


@dataclass(frozen=True)
class Settings:
    """The hyper-parameters as given. None asks for the default."""

    kernel: str | None = None
    C: float | None = None
    gamma: float | None = None
    sigma: float | None = None
    degree: int | None = None
    coef0: float | None = None
    alpha: float | None = None
    epsilon: float | None = None
    class_weight: str | Mapping[Any, float] | None = None
    """Either "balanced" or a weight for some of the classes."""

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


def make_learner(name: str, settings: Settings, reach: float, spread: float, seed: int) -> Any:
    """Build the unfitted estimator that ``name`` and the flags describe.

    ``reach`` is the number of features times their variance, and ``spread`` the standard deviation
    of a regression's labels. Defaults that have units are set from them.
    """
    kind = KINDS[name]
    # What the learner does not take of these belongs to a LIBSVM model.
    given = {k: v for k, v in settings.given().items() if k in kind.takes or k not in OF_LIBSVM}
    params = {**kind.defaults, **given}
    if kind.kernels:
        kernel = params.setdefault("kernel", kind.kernels[0])
        if sigma := params.pop("sigma", None):
            params["gamma"] = 0.5 / sigma / sigma
        # The paper's polynomial kernel has gamma = 1.
        if kernel != "linear" and (name, kernel) != ("perceptron", "poly"):
            params.setdefault("gamma", 1 / reach)
    if name == "svr":
        params = {"C": 3 * spread, "epsilon": 0.1 * spread, **params}
    if name == "gp":
        from sklearn.gaussian_process.kernels import RBF

        params["kernel"] = RBF(math.sqrt(0.5 / params.pop("gamma")))
    if name in ("linear-svc", "online-perceptron"):
        params["random_state"] = seed
    module, _, attribute = kind.path.rpartition(".")
    return getattr(import_module(module), attribute)(**params)
