"""Models of other libraries, given the face of a scikit-learn estimator. None is imported here.

A native booster, or a network, has one ``predict``, which for a classifier gives probabilities.
"""

import copy
import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from teachset._util.arrays import Floats
from teachset.data.frames import Rows, take
from teachset.errors import TeachingError
from teachset.wording import Words

_PROBES = 1000
_TAKEN_AS_NUMBERS = Words(
    "The model's predict gives what look like probabilities, and it was imitated as a regressor. "
    "If it is a classifier, pass {metric:disagreement} or {metric:probability}."
)


@dataclass(frozen=True)
class _Facts:
    """What a model's library says of it."""

    predict: Callable[[Rows], Any]
    classifies: bool | None = None
    n_classes: int | None = None
    width: int | None = None
    names: Sequence[str] | None = None
    classes: NDArray[Any] | None = None
    gives_labels: bool = False
    """Whether ``predict`` gives the positions of classes, and not their probabilities."""


class Adapted(BaseEstimator):
    def __init__(self, model: Any, facts: _Facts) -> None:
        self.model, self.facts = model, facts
        if facts.width:
            self.n_features_in_ = facts.width
        if facts.names:
            self.feature_names_in_ = np.array(facts.names, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: Rows, y: Any) -> None:
        """Refuse. scikit-learn takes nothing for an estimator that lacks this method."""
        raise TeachingError(f"teachset cannot fit a {type(self.model).__name__}.")

    def predict(self, X: Rows) -> NDArray[Any]:
        return _answers(self.facts.predict, X)


class _Regressor(RegressorMixin, Adapted):
    pass


class _Labels(ClassifierMixin, Adapted):
    @property
    def classes_(self) -> NDArray[Any]:
        known = self.facts.classes
        return np.arange(self.facts.n_classes or 2) if known is None else known

    def predict(self, X: Rows) -> NDArray[Any]:
        return self.classes_[super().predict(X).astype(int).ravel()]


class _Probabilities(_Labels):
    def predict_proba(self, X: Rows) -> Floats:
        chances = _answers(self.facts.predict, X).astype(float).reshape(X.shape[0], -1)
        if chances.shape[1] == 1:
            return np.hstack([1 - chances, chances])
        return chances

    def predict(self, X: Rows) -> NDArray[Any]:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def adapted(model: Any, X: Rows | None, classify: bool | None) -> tuple[Any, tuple[str, ...]]:
    """Return the model, in an adapter if it needs one, and any warning of how it was taken.

    ``classify`` says whether the user asked for a classifier or for a regressor, if for either.
    """
    model = _with_last(model, lambda last: last.model if isinstance(last, Adapted) else last)
    warnings: list[str] = []

    def adapt(last: Any) -> Any:
        found, doubts = _adapted(last, X, None if last is model else model.predict, classify)
        warnings.extend(doubts)
        return found

    return _with_last(model, adapt), tuple(warnings)


def _with_last(model: Any, change: Callable[[Any], Any]) -> Any:
    """Change a model or, in a copy, the last step of a pipeline."""
    if not (isinstance(model, Pipeline) and model.steps):
        return change(model)
    *steps, (name, last) = model.steps
    if (found := _with_last(last, change)) is not last:
        model = copy.copy(model)
        model.steps = [*steps, (name, found)]
    return model


def _adapted(
    model: Any, X: Rows | None, whole: Callable[[Rows], Any] | None, classify: bool | None
) -> tuple[Any, tuple[str, ...]]:
    """Adapt a last step. ``whole`` predicts through the steps before it, if there are any."""
    says_what_it_is = isinstance(model, BaseEstimator) and get_tags(model).estimator_type
    is_a_model = hasattr(model, "predict") and not isinstance(model, type)
    if says_what_it_is or not is_a_model or hasattr(model, "predict_proba"):
        return model, ()
    native = _NATIVE.get((type(model).__module__.partition(".")[0], type(model).__name__))
    try:
        facts = (native or _by_attributes)(model)
    except Exception as error:  # Each library has errors of its own.
        cause = f"The {type(model).__name__} cannot be read: {str(error).splitlines()[0]}"
        raise TeachingError(cause, "Pass one fitted model.") from error
    as_numbers = _Regressor(model, facts) if native or facts.classifies is False else model
    if facts.classifies is False or classify is False:
        return as_numbers, ()
    if facts.gives_labels:
        return _Labels(model, facts), ()
    if not (n_classes := facts.n_classes or _classes_shown(whole or facts.predict, X)):
        return as_numbers, ()
    if facts.classifies or classify:
        return _Probabilities(model, replace(facts, n_classes=n_classes)), ()
    return as_numbers, (_TAKEN_AS_NUMBERS,)


def _answers(predict: Callable[[Rows], Any], X: Rows) -> NDArray[Any]:
    try:
        return np.asarray(predict(X))
    except (MemoryError, Warning, ValueError):
        raise
    except Exception as error:  # Each library has errors of its own.
        raise ValueError(str(error)) from error


def _classes_shown(predict: Callable[[Rows], Any], X: Rows | None) -> int | None:
    """Count the classes that some answers would be the probabilities of, if they could be."""
    if X is None:
        return None
    try:
        answers = _answers(predict, take(X, slice(None, None, X.shape[0] // _PROBES + 1)))
    except ValueError:
        return None  # The model will be asked again, and its complaint reported.
    if answers.dtype.kind != "f" or answers.ndim not in (1, 2) or not np.any(answers % 1 > 0):
        return None
    table = answers.reshape(len(answers), -1)
    sums_to_one = table.shape[1] == 1 or np.allclose(table.sum(axis=1), 1, atol=1e-2)
    return max(table.shape[1], 2) if sums_to_one and 0 <= table.min() <= table.max() <= 1 else None


def width_of(model: Any) -> int | None:
    """Return the number of columns that a model takes, if it says."""
    width = getattr(model, "n_features_in_", None)
    # A model that CatBoost has loaded has the names, and a count of 0.
    return (len(getattr(model, "feature_names_", None) or ()) or None) if width == 0 else width


def catboost_names(model: Any) -> list[str] | None:
    """Return the names of a CatBoost model's columns, unless it only numbered an array's."""
    model = model.model if isinstance(model, Adapted) else model
    if not hasattr(model, "get_cat_feature_indices"):
        return None
    names = list(model.feature_names_ or ())
    return None if names == [str(at) for at in range(len(names))] else names


def finds_its_columns(model: Any, X: Rows) -> bool:
    """Tell whether a CatBoost model takes ``X``. It goes by name, and needs only what it uses."""
    if not catboost_names(model):
        return False
    try:
        _answers(model.predict, take(X, slice(1)))
    except ValueError:
        return False
    return True


def _by_attributes(model: Any) -> _Facts:
    width = width_of(model)
    if (classes := getattr(model, "classes_", None)) is not None:
        # CatBoost's regressors have an empty list of classes.
        return _Facts(model.predict, bool(len(classes)), width=width, classes=np.asarray(classes))
    says_so = "crossentropy" in str(getattr(model, "loss", "")).lower()  # As Keras names it.
    return _Facts(model.predict, says_so or None, width=width)


def _lightgbm(booster: Any) -> _Facts:
    head = booster.dump_model(num_iteration=1)
    objective = head.get("objective", "custom").split()[0]
    classifies = objective in ("binary", "multiclass", "multiclassova")
    return _Facts(
        partial(_ask_lightgbm, booster),
        None if objective in ("custom", "cross_entropy") else classifies,
        max(head["num_class"], 2) if classifies else None,
        booster.num_feature(),
        booster.feature_name(),
    )


def _ask_lightgbm(booster: Any, X: Rows) -> Any:
    if isinstance(X, pd.DataFrame) and booster.pandas_categorical:
        X = X.astype(dict.fromkeys(_categorical_columns(booster, X), "category"))
    return booster.predict(X)


def _categorical_columns(booster: Any, X: Any) -> list[Any]:
    """Find the columns that were pandas categoricals. A table from a file does not show them."""
    levels, settings = booster.pandas_categorical, booster.params
    if len(marked := X.select_dtypes("category").columns) == len(levels):
        return list(marked)
    # The booster lists only those that have no order, and lists plain columns of codes too.
    listed = settings.get("categorical_feature") or settings.get("categorical_column") or []
    for names in X.select_dtypes(exclude=["number", "bool"]).columns, X.columns[list(listed)]:
        pairs = zip((X[name].dropna() for name in names), levels, strict=False)
        if len(names) == len(levels) and all(c.empty or c.isin(own).any() for c, own in pairs):
            return list(names)
    raise ValueError("the booster does not say which columns were its pandas categoricals")


def _xgboost(booster: Any) -> _Facts:
    settings = json.loads(booster.save_config())["learner"]
    objective = settings["objective"]["name"]
    # A raw margin is a number to keep, and reg:logistic may be fitted to shares or to classes.
    classifies = objective.startswith(("binary:", "multi:")) and objective != "binary:logitraw"
    # With several labels a row, each has a chance of its own, and those are numbers too.
    single = int(settings["learner_model_param"].get("num_target", 1)) == 1
    return _Facts(
        partial(_ask_xgboost, booster),
        single and (None if objective == "reg:logistic" else classifies),
        max(int(settings["learner_model_param"]["num_class"]), 2) if classifies else None,
        booster.num_features(),
        booster.feature_names,
        gives_labels=objective in ("binary:hinge", "multi:softmax"),
    )


def _ask_xgboost(booster: Any, X: Rows) -> Any:
    kinds, options = booster.feature_types or [], {"feature_names": booster.feature_names}
    if isinstance(X, pd.DataFrame) and "c" in kinds and _knows_its_categories(booster):
        X = X.astype({name: "category" for name, k in zip(X, kinds, strict=True) if k == "c"})
    table = sys.modules["xgboost"].DMatrix(X, enable_categorical=True, **options)
    # A file from the scikit-learn interface holds the trees after the best, which that ignores.
    best = booster.attr("best_iteration") if booster.attr("scikit_learn") else None
    trees = (0, 0 if best is None else int(best) + 1)
    return booster.predict(table, validate_features=False, iteration_range=trees)


def _knows_its_categories(booster: Any) -> bool:
    """Before version 3.1 a booster holds only codes, which another table would give differently."""
    return hasattr(booster, "get_categories") and not booster.get_categories().empty()


def _catboost(model: Any) -> _Facts:
    if not len(classes := np.asarray(model.classes_)):
        return _Facts(model.predict, classifies=False)
    predict = partial(model.predict, prediction_type="Probability")
    if model.get_all_params()["loss_function"] in ("MultiLogloss", "MultiCrossEntropy"):
        return _Facts(predict, classifies=False)
    return _Facts(predict, True, len(classes), classes=classes)


_NATIVE = {
    ("lightgbm", "Booster"): _lightgbm,
    ("xgboost", "Booster"): _xgboost,
    ("catboost", "CatBoost"): _catboost,
}
