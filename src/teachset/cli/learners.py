"""The learners that ``--fit`` and ``--learner`` name, and the flags that set them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import click

from teachset.cli.flags import Number, section, together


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


_KERNELS = ("rbf", "linear", "poly")
_OF_KERNEL = {
    "rbf": ("gamma", "sigma"),
    "laplacian": ("gamma",),
    "linear": (),
    "poly": ("gamma", "degree", "coef0"),
}
_LINEAR = "sklearn.linear_model."

KINDS = {
    "svc": Kind("sklearn.svm.SVC", ("C", "class_weight"), {"C": 10.0}, _KERNELS, most_rows=50_000),
    "perceptron": Kind("teachset.KernelPerceptron", ("C",), {}, _KERNELS, most_rows=20_000),
    "linear-svc": Kind("sklearn.svm.LinearSVC", ("C", "class_weight"), {"max_iter": 10_000}),
    "logistic": Kind(_LINEAR + "LogisticRegression", ("C", "class_weight"), {"max_iter": 10_000}),
    "ridge-classifier": Kind(_LINEAR + "RidgeClassifier", ("alpha", "class_weight")),
    "online-perceptron": Kind(_LINEAR + "Perceptron", ("class_weight",)),
    "ridge": Kind(_LINEAR + "Ridge", ("alpha",), classifies=False),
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
    class_weight: str | None = None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def check_settings(name: str, settings: Settings, also: tuple[str, ...] = ()) -> None:
    """Refuse a hyper-parameter that this learner and kernel would ignore."""
    kind, what = KINDS[name], name
    takes = kind.takes
    if kind.kernels:
        kernel = settings.kernel or kind.kernels[0]
        if kernel not in kind.kernels:
            raise click.UsageError(f"{name} takes --kernel {' or '.join(kind.kernels)}.")
        takes, what = (*takes, "kernel", *_OF_KERNEL[kernel]), f"{name} with the {kernel} kernel"
    for setting in settings.given():
        if setting not in (*takes, *also):
            raise click.UsageError(
                f"{flag_of(setting)} does not apply to {what}, which takes "
                f"{', '.join(map(flag_of, takes))}."
            )
    if settings.gamma is not None and settings.sigma is not None:
        raise click.UsageError("--gamma and --sigma set the same thing. Give one of them.")
    if math.isinf(settings.C or 0) and name not in ("perceptron", "logistic"):
        raise click.UsageError(f"--C must be finite for {name}.")


def make_learner(name: str, settings: Settings, reach: float, spread: float, seed: int) -> Any:
    """The unfitted estimator.

    ``reach`` is the number of features times their variance, and ``spread`` the standard deviation
    of a regression's labels. Defaults that have units are set from them.
    """
    kind = KINDS[name]
    params = {**kind.defaults, **settings.given()}
    if "C" not in kind.takes:
        params.pop("C", None)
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


def _gamma(ctx: click.Context, param: click.Parameter, value: str | None) -> float | None:
    return None if value in (None, "scale") else Number(positive=True).convert(value, param, ctx)


_flag = section("The learner")
_NAMES = click.Choice(list(KINDS))

learner_flags = together(
    _flag(
        "--fit",
        type=_NAMES,
        metavar="NAME",
        help=f"Fit this target to DATA: {', '.join(KINDS)}. By default svc.",
    ),
    _flag("--learner", type=_NAMES, metavar="NAME", help="Teach this one to imitate --model."),
    _flag("--kernel", type=click.Choice(list(_OF_KERNEL)), help="By default rbf, the Gaussian."),
    _flag(
        "--C",
        "C",
        type=Number(positive=True, infinite=True),
        help="The cost of a margin error. Also a LIBSVM --model's -c.",
    ),
    _flag(
        "--gamma", metavar="NUMBER", callback=_gamma, help="By default 1 / (features x variance)."
    ),
    _flag("--sigma", type=Number(positive=True), help="Sets gamma to 1 / (2 sigma^2)."),
    _flag("--degree", type=click.IntRange(1), metavar="N", help="Of the polynomial kernel."),
    _flag("--coef0", type=Number(), help="The polynomial kernel's constant."),
    _flag("--alpha", type=Number(), help="The ridge penalty, or a Gaussian process's noise."),
    _flag("--epsilon", type=Number(), help="The half-width of svr's tube."),
    _flag("--class-weight", type=click.Choice(["balanced"]), help="Weigh rare classes more."),
    _flag(
        "--scale",
        type=click.Choice(["auto", "standard", "range", "none"]),
        help="How numbers are scaled. By default auto, and none for perceptron.",
    ),
    _flag("--classes", metavar="A,B", multiple=True, help="Keep only the rows of these classes."),
)
