"""Models of other libraries, given the face of a scikit-learn estimator. None is imported here.

A native booster, or a network, has one ``predict``, which for a classifier gives probabilities.
"""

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
    model = model.model if isinstance(model, Adapted) else model
    if isinstance(model, BaseEstimator | type) or not hasattr(model, "predict"):
        return model, ()
    if hasattr(model, "predict_proba"):
        return model, ()
    native = _NATIVE.get((type(model).__module__.partition(".")[0], type(model).__name__))
    facts = (native or _by_attributes)(model)
    as_numbers = _Regressor(model, facts) if native or facts.classifies is False else model
    if facts.classifies is False or classify is False:
        return as_numbers, ()
    if facts.gives_labels:
        return _Labels(model, facts), ()
    if not (n_classes := facts.n_classes or _classes_shown(facts.predict, X)):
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


def _by_attributes(model: Any) -> _Facts:
    width = getattr(model, "n_features_in_", None)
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
        # A table from a file has text or numbers where the booster's had categories.
        listed = booster.params.get("categorical_feature") or booster.params.get(
            "categorical_column"
        )
        if isinstance(listed, list) and len(listed) == len(booster.pandas_categorical):
            X = X.astype(dict.fromkeys(X.columns[listed], "category"))
    return booster.predict(X)


def _xgboost(booster: Any) -> _Facts:
    settings = json.loads(booster.save_config())["learner"]
    objective = settings["objective"]["name"]
    # A raw margin is a number to keep, and reg:logistic may be fitted to shares or to classes.
    classifies = objective.startswith(("binary:", "multi:")) and objective != "binary:logitraw"
    return _Facts(
        partial(_ask_xgboost, booster),
        None if objective == "reg:logistic" else classifies,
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
    return _Facts(predict, True, len(classes), classes=classes)


_NATIVE = {
    ("lightgbm", "Booster"): _lightgbm,
    ("xgboost", "Booster"): _xgboost,
    ("catboost", "CatBoost"): _catboost,
}
