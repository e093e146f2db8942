"""The only classes that a manifest can name. None of them runs code that a folder supplies."""

from collections.abc import Iterable
from importlib import import_module
from itertools import takewhile

from teachset.models import FAMILIES
from teachset.models.opaque import QUICK


def _by_name(modules: dict[str, str]) -> dict[str, str]:
    return {name: module for module, names in modules.items() for name in names.split()}


# A released format's names stay readable, whatever is taught later.
_OF_FORMAT_1 = _by_name(
    {
        "sklearn.svm": "SVC SVR LinearSVC LinearSVR",
        "sklearn.linear_model": "LogisticRegression Perceptron Ridge RidgeClassifier "
        "LinearRegression",
        "sklearn.kernel_ridge": "KernelRidge",
        "sklearn.gaussian_process": "GaussianProcessRegressor",
        "teachset": "KernelPerceptron",
    }
)
WRAPPERS = _by_name(
    {
        "sklearn.pipeline": "Pipeline FeatureUnion",
        "sklearn.frozen": "FrozenEstimator",
        "sklearn.model_selection": "FixedThresholdClassifier",
        "sklearn.multiclass": "OneVsRestClassifier",
        "sklearn.multioutput": "MultiOutputRegressor",
        "sklearn.compose": "TransformedTargetRegressor",
        "teachset.link": "FrozenLink FrozenScale",
    }
)
STEPS = _by_name(
    {
        "sklearn.preprocessing": "StandardScaler MinMaxScaler MaxAbsScaler RobustScaler Normalizer "
        "PowerTransformer QuantileTransformer FunctionTransformer PolynomialFeatures "
        "OneHotEncoder OrdinalEncoder TargetEncoder",
        "sklearn.impute": "SimpleImputer MissingIndicator",
        "sklearn.compose": "ColumnTransformer",
        "sklearn.decomposition": "PCA TruncatedSVD",
        "sklearn.feature_extraction.text": "CountVectorizer TfidfVectorizer TfidfTransformer "
        "HashingVectorizer",
    }
)
"""Transformers whose fitted state is stored too. Of any other class, only the settings are."""


def _taught() -> Iterable[type]:
    """Return the classes of the learners that are trained."""
    return [kind for kind in (*FAMILIES, *QUICK) if kind.__module__.startswith("sklearn.")]


def nameable() -> dict[str, str]:
    """Return each class's name and its public module, which is imported only when it is needed."""
    taught = {kind.__name__: _public_module(kind) for kind in _taught()}
    return taught | _OF_FORMAT_1 | WRAPPERS | STEPS


def named(name: str) -> type:
    if (module := nameable().get(name)) is None:
        raise ValueError(f"{name!r} is not one of the classes that the format stores")
    return getattr(import_module(module), name)


def is_nameable(kind: type) -> bool:
    """Tell whether a saved folder may name this class. A subclass or a namesake is refused."""
    return kind.__name__ in nameable() and kind is named(kind.__name__)


def _public_module(kind: type) -> str:
    return ".".join(takewhile(lambda part: part[0] != "_", kind.__module__.split(".")))
