"""Learners whose parameters teachset does not read. It can only refit them, and ask them."""

import copy
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, NoReturn, Self

import numpy as np
import sklearn
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB
from sklearn.neighbors import (
    KNeighborsClassifier,
    NearestCentroid,
    RadiusNeighborsClassifier,
    RadiusNeighborsRegressor,
)
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)
from sklearn.utils import get_tags

from teachset._util.arrays import Ints
from teachset.data import frames
from teachset.data.frames import Rows
from teachset.data.steps import Steps
from teachset.errors import UnsupportedModel
from teachset.models.core import Core, Pins
from teachset.models.expansions import LINEAR
from teachset.models.foreign import Adapted
from teachset.models.learner import Learner
from teachset.models.problems import Problem, Prototypes
from teachset.models.reading import read
from teachset.models.schemes import Pairs, Scheme, by_class
from teachset.models.structure import has_pairs, name_of, several_labels, split_pipeline
from teachset.models.target import BlackBoxClassifier, BlackBoxRegressor, Target
from teachset.report import Keeps
from teachset.wording import IMITATE, Words

NEAREST = KNeighborsClassifier, NearestCentroid
QUICK = (
    *(DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor),
    *(BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB),
    *(LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis),
    *NEAREST,
)
"""Those that refit in about a millisecond, and so are taught without being asked for by name."""

_BY_ANOTHER = Words(
    "Or pass {X} and {auto}: that makes rows for a kernel learner which imitates it, and which can "
    "be exported."
)
_AS_ITSELF = Words(
    "To teach this very learner, pass {X} and {select}: that finds real rows, by "
    "refitting it hundreds of times."
)
Distance = Literal["l1", "l2"]
_DISTANCES: dict[Any, Distance] = {
    "euclidean": "l2",
    "l2": "l2",
    "manhattan": "l1",
    "cityblock": "l1",
    "l1": "l1",
}
_ROW_COUNTS = {
    "early_stopping_rounds": None,
    "max_samples": None,
    "min_child_samples": 1,
    "min_child_weight": 0,
    "min_data_in_leaf": 1,
    "min_samples_leaf": 1,
    "min_samples_split": 2,
    "min_weight_fraction_leaf": 0.0,
    "n_neighbors": 1,
}
"""Settings that ask for many rows, each with the value that asks for fewest."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Opaque(Core):
    """It takes rows as its steps hand them on, with any gaps or text, and not as points."""

    @classmethod
    def read(cls, fitted: Any) -> Self:
        estimator, pins = clone(fitted), seed_pins(fitted)
        if type(fitted) is KNeighborsClassifier and _brute_force_serves(fitted):
            pins["algorithm"] = "brute", "it takes sparse rows, and breaks ties as an export does"
        if type(fitted) is CategoricalNB:
            pins["min_categories"] = fitted.n_categories_.tolist(), "the set may lack some"
        return cls(fitted=fitted, estimator=estimator, problem=_problem(fitted), pins=pins)

    @classmethod
    def expansion_of(cls, fitted: Any) -> NoReturn:
        raise UnsupportedModel(f"teachset cannot read a {type(fitted).__name__}'s parameters.")

    @property
    def quick(self) -> bool:
        return type(self.fitted) in QUICK

    def scheme(self, n_classes: int) -> Scheme:
        return Pairs(n_classes) if has_pairs(self.fitted) else by_class(n_classes)

    def inputs(self, rows: Rows) -> Rows:
        """Return what the steps gave in a form that is quick to pick from, and means the same."""
        rows = frames.as_rows(rows, "What the steps make of X")
        numbers = frames.numbers(rows) if self.quick and frames.is_frame(rows) else None
        return rows if numbers is None else numbers

    def pins_for_few_rows(self, keeps: Keeps) -> dict[str, tuple[Any, str]]:
        pins: dict[str, tuple[Any, str]] = {}
        why = "it counts rows, and the set has few"
        settings = self.estimator.get_params()
        for path, value in settings.items():
            name = path.rpartition("__")[2]
            if name == "n_neighbors" and keeps == "probabilities":
                continue  # One neighbour gives no probability but 0 or 1.
            pastes = settings.get(path.removesuffix(name) + "bootstrap") is False
            if name == "max_samples" and pastes and isinstance(value, float):
                continue  # Every member would get the same rows.
            # Gradient boosting has no switch for early stopping but this count.
            is_switch = path.replace("n_iter_no_change", "early_stopping") not in settings
            if name in _ROW_COUNTS and value != _ROW_COUNTS[name]:
                pins[path] = _ROW_COUNTS[name], why
            elif (name == "early_stopping" and value is True) or (is_switch and value):
                off = None if is_switch else False
                pins[path] = off, "a tiny set has no rows to spare for validation"
        return pins

    def pins_for_classes(self, drafted: NDArray[Any]) -> Pins:
        if self.classes is None or len(kept := np.unique(drafted)) == len(self.classes):
            return {}
        pins, why = dict(super().pins_for_classes(drafted)), "the set leaves a class out"
        settings = self.estimator.get_params()
        settings |= {name: value for name, (value, _) in self.pins_for_centroids().items()}
        for path, value in settings.items():
            is_prior = path.rpartition("__")[2] in ("priors", "class_prior")
            if is_prior and np.shape(value) == self.classes.shape:
                shares = np.asarray(value, dtype=float)[kept]
                pins[path] = (shares / shares.sum()).tolist(), why
        if type(self.fitted) is LinearDiscriminantAnalysis and settings["n_components"]:
            pins["n_components"] = None, why
        return pins

    def pins_for_centroids(self) -> dict[str, tuple[Any, str]]:
        """Return the pins under which rows round a model's centroids give those back."""
        settings, pins = self.estimator.get_params(), dict[str, tuple[Any, str]]()
        if settings.get("shrink_threshold"):
            pins["shrink_threshold"] = None, "the rows lie round the shrunken centroids"
        if isinstance(priors := settings.get("priors"), str) and priors == "empirical":
            pins["priors"] = self.fitted.class_prior_.tolist(), "these are the data's shares"
        return pins


def _brute_force_serves(neighbours: Any) -> bool:
    if neighbours.algorithm == "brute" or distance_of(neighbours) is None:
        return False
    if sparse.issparse(rows := stored_rows(neighbours)[0]):
        return True
    if distance_of(neighbours) == "l1":
        fails_on_text = sklearn.__version__.startswith("1.8.")
        return neighbours.classes_.dtype.kind in "biuf" or not fails_on_text
    # It works from products, which cancel far from the origin.
    spreads = rows.std(axis=0)
    return bool(
        np.abs(rows.mean(axis=0)).max() < 1e4 * spreads.min(initial=np.inf, where=spreads > 0)
    )


def seed_pins(estimator: Any) -> dict[str, tuple[Any, str]]:
    """Return a seed for each part, and each splitter, that would draw on the global stream."""
    values: dict[str, Any] = {}
    for name, value in estimator.get_params().items():
        shuffles = hasattr(value, "split") and getattr(value, "shuffle", True)
        if name.endswith("random_state") and not isinstance(value, Integral | str):
            values[name] = 0
        elif shuffles and not isinstance(getattr(value, "random_state", 0), Integral):
            values[name] = copy.copy(value)
            values[name].random_state = 0
    return {name: (value, "refits would otherwise differ") for name, value in values.items()}


def _problem(fitted: Any) -> Problem:
    if type(fitted) is NearestCentroid:
        return Prototypes(centroids=fitted.centroids_, spread=fitted.within_class_std_dev_)
    return Prototypes() if distance_of(fitted) == "l2" else Problem(LINEAR)


def distance_of(fitted: Any) -> Distance | None:
    """Return "l1" or "l2" for a neighbours or centroid classifier that measures so."""
    if type(fitted) not in NEAREST:
        return None
    settings = getattr(fitted, "effective_metric_params_", {})
    if any(settings[name] is not None for name in settings.keys() - {"p"}):
        return None
    return _DISTANCES.get(getattr(fitted, "effective_metric_", fitted.metric))


def stored_rows(neighbours: Any) -> tuple[Rows, Ints]:
    """Return a fitted neighbours classifier's rows, and the position of each one's class."""
    return neighbours._fit_X, neighbours._y


def ties_follow_no_rule(neighbours: Any) -> bool:
    """Tell whether rows are apt to be equally near, where the first of them need not win."""
    rows = neighbours._fit_X
    if neighbours._fit_method == "brute":
        return bool(rows.dtype.kind != "f")
    # A search tree with one leaf tries the rows in their order, as brute force does.
    if len(rows) <= 2 * neighbours.leaf_size:
        return False
    # Rows tie if they lie on a grid, where most columns have few values.
    rows = np.unique(rows, axis=0)
    return bool(2 * np.median([len(np.unique(column)) for column in rows.T]) <= len(rows))


def check_learns_from_rows(learner: Any) -> None:
    """Refuse an estimator whose clone would not learn from rows, and from nothing else."""
    is_estimator = isinstance(learner, BaseEstimator) and not isinstance(learner, Adapted)
    if not (is_estimator and _predicts(learner)):
        raise UnsupportedModel(
            f"learner must be a scikit-learn classifier or regressor; got {learner!r:.60}."
        )
    settings = list(learner.get_params().values())
    held = [item[1] for part in settings if isinstance(part, list) for item in part if _named(item)]
    parts = [learner, *settings, *held]
    if any(isinstance(part, FrozenEstimator) and _predicts(part) for part in parts):
        raise UnsupportedModel(
            "The learner holds a frozen model, so it would ignore the rows and pass every check.",
            "Pass the estimator inside it: frozen.estimator.",
        )
    if get_tags(learner).input_tags.pairwise:
        raise UnsupportedModel("The learner takes a precomputed kernel or distances, and not rows.")


def _predicts(estimator: Any) -> bool:
    return is_classifier(estimator) or is_regressor(estimator)


def _named(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) > 1


def read_any(model: Any, before: Steps | None = None, *, asked: bool) -> Learner:
    """Read a model, or else take it as opaque: if it is `QUICK`, or if that is ``asked`` for."""
    steps, final = split_pipeline(model)
    if isinstance(final, Adapted):
        raise UnsupportedModel(f"teachset cannot train a {name_of(model)}.", IMITATE)
    try:
        return read(model, before)
    except UnsupportedModel as error:
        if isinstance(classes := getattr(final, "classes_", None), list) and np.ndim(classes[0]):
            raise several_labels(model) from None
        check_refittable(final, error, asked=asked)
    steps = steps if before is None else before + steps
    return Learner(steps, Opaque.read(final), _target(steps.around(final) if before else model))


def check_refittable(final: Any, refusal: UnsupportedModel, *, asked: bool) -> None:
    """Raise ``refusal`` unless refits are to teach the estimator. If they could, offer them."""
    try:
        check_learns_from_rows(final)
    except UnsupportedModel:
        raise refusal from None
    if isinstance(final, RadiusNeighborsClassifier | RadiusNeighborsRegressor):
        raise refusal  # A few rows leave most points with no neighbour, and so with no answer.
    if not (asked or type(final) in QUICK):
        others = [remedy for remedy in refusal.remedies if remedy != IMITATE]
        raise UnsupportedModel(refusal.cause, *others, _AS_ITSELF, _BY_ANOTHER) from None


def _target(model: Any) -> Target:
    if not is_classifier(model):
        return BlackBoxRegressor(model)
    return BlackBoxClassifier(
        model, np.asarray(model.classes_), by_class(len(model.classes_)), None
    )
