"""Take pipelines and searches apart, and check that a model suits its rows."""

import copy
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from teachset._util.arrays import Floats
from teachset._util.estimators import parts_of
from teachset.data.frames import Rows
from teachset.data.steps import Steps
from teachset.errors import TeachingError, UnsupportedModel
from teachset.link import FrozenLink
from teachset.models.foreign import Adapted, catboost_names, finds_its_columns, width_of
from teachset.wording import IMITATE, Words, listing


def split_pipeline(model: Any) -> tuple[Steps, Any]:
    """Split a model into its steps and its final estimator, through searches and pipelines."""
    parts: dict[str, Any] = {}
    for name, part in _flatten(None, model):
        if name is None:
            return Steps(), part
        while name in parts:
            name += "2"
        parts[name] = part
    if not parts:
        raise UnsupportedModel("The pipeline has no final estimator. Add a learner, and fit it.")
    final_name, final = parts.popitem()
    # A sampler has no transform, and plays no part in predicting.
    named = tuple((name, step) for name, step in parts.items() if hasattr(step, "transform"))
    return Steps(named, final_name), final


def _flatten(name: str | None, part: Any, last: bool = True) -> Iterator[tuple[str | None, Any]]:
    if isinstance(part, FrozenEstimator):
        yield from [(name, part)] if last else _flatten(name, part.estimator, last)
    elif isinstance(part, Pipeline):
        for position, (inner, step) in enumerate(part.steps, start=1):
            yield from _flatten(inner, step, last and position == len(part.steps))
    elif hasattr(part, "best_estimator_"):
        yield from _flatten(name, part.best_estimator_, last)
    elif part is not None and not isinstance(part, str):
        yield name, part


def unfreeze(estimator: Any) -> Any:
    """Unwrap a frozen estimator. Inside a wrapper, that only says that it was fitted earlier."""
    return estimator.estimator if isinstance(estimator, FrozenEstimator) else estimator


def _scoring(model: Any) -> tuple[Steps, Any]:
    steps, final = split_pipeline(model)
    if isinstance(final, FrozenEstimator):
        inner, final = _scoring(final.estimator)
        return steps + inner, final
    return steps, final.estimator_ if isinstance(final, FrozenLink) else final


def has_pairs(model: Any) -> bool:
    """Tell whether the model scores pairs of classes, and its usual scores are only votes."""
    final = _scoring(model)[1]
    return hasattr(final, "decision_function_shape") and len(getattr(final, "classes_", ())) > 2


def pairwise(model: Any) -> Callable[[Rows], Floats]:
    """Return the model's ``decision_function``, with one score for each pair if it `has_pairs`."""
    if not has_pairs(model):
        return model.decision_function
    steps, final = _scoring(model)
    final = copy.copy(final)
    final.decision_function_shape = "ovo"
    return partial(_scores_behind, steps, final)


def _scores_behind(steps: Steps, final: Any, X: Rows) -> Floats:
    return final.decision_function(steps.apply(X))


def check_model(model: Any) -> None:
    if isinstance(model, type) or not hasattr(model, "predict"):
        raise UnsupportedModel(
            f"The model must be a fitted estimator with a predict method; got {model!r:.60}. "
            "Fit one first. A search needs refit=True."
        )
    final = split_pipeline(model)[1]
    try:
        # A threshold round a fitted model has classes, and predicts without a fit of its own.
        if isinstance(final, BaseEstimator) and not hasattr(final, "classes_"):
            check_is_fitted(final)
    except NotFittedError:
        raise TeachingError(
            f"The {type(final).__name__} is not fitted. Call its fit method first."
        ) from None


def several_labels(model: Any) -> UnsupportedModel:
    name = type(split_pipeline(model)[1]).__name__
    return UnsupportedModel(
        f"The {name} gives a row several labels, and teachset teaches one.",
        Words("Fit one model for each label, and teach each, with {auto} if need be."),
    )


def check_same_kind(model: Any, learner: Any) -> None:
    if kind_of(model) not in (None, kind_of(learner)):
        name = type(split_pipeline(learner)[1]).__name__
        raise UnsupportedModel(
            f"The model is a {kind_of(model)}, but the learner ({name}) is a {kind_of(learner)}.",
            IMITATE,
        )


def kind_of(model: Any) -> str | None:
    if not isinstance(model, BaseEstimator):
        return "classifier" if hasattr(model, "classes_") else None
    return "classifier" if is_classifier(model) else "regressor" if is_regressor(model) else None


def fitted_to_width(model: Any, X: Rows | None, what: str = "X") -> Any:
    """Check that ``X`` has the model's columns, and return the model, widened if it can be."""
    if X is None or len(X.shape) == 1:
        return model
    if hasattr(model, "_widened") and X.shape[1] > model.n_features_in_:
        return model._widened(X.shape[1])
    expected = width_of(model) or X.shape[1]
    if X.shape[1] != expected:
        raise TeachingError(
            f"{what} has {X.shape[1]} features, but the model was fitted on {expected}. Pass the "
            "same columns, without the label."
        )
    names, given = feature_names(model), list(getattr(X, "columns", []))
    named = given and all(isinstance(name, str) for name in given)
    if names is not None and named and given != names and not finds_its_columns(model, X):
        _check_names(model, given, names, what)
    return model


def _check_names(model: Any, given: list[str], names: list[str], what: str) -> None:
    spelt = [name.replace(" ", "_") for name in given] if lightgbm_in(model) else given
    wrong = [at for at, name in enumerate(names) if spelt[at] != name]
    if goes_by_position(model):
        wrong = [at for at in wrong if spelt[at] in names]
    if wrong:
        foreign = isinstance(model, Adapted) or lightgbm_in(model) or catboost_names(model)
        how = listing(names) if foreign else "X[list(model.feature_names_in_)]"
        raise TeachingError(
            f"{what} has the column {given[wrong[0]]!r} where the model was fitted on "
            f"{names[wrong[0]]!r}. Pass the same columns in the same order: {how}."
        )


def feature_names(model: Any) -> list[str] | None:
    if (names := getattr(model, "feature_names_in_", None)) is None:
        return catboost_names(model)
    made_up = list(names) == [f"Column_{at}" for at in range(len(names))]
    return None if made_up and lightgbm_in(model) else list(map(str, names))


def lightgbm_in(model: Any) -> list[Any]:
    """Return the LightGBM models that get the user's own columns.

    They record a space in a name as an underscore, and make names up for an array's columns.
    """
    steps, final = split_pipeline(model)
    parts = [final.model] if isinstance(final, Adapted) else parts_of(final, fitted=True)
    return [
        one for one in parts if type(one).__module__.startswith("lightgbm.") and not steps.named
    ]


def goes_by_position(model: Any) -> bool:
    """Tell whether a model that has names for its columns takes them under any others too."""
    return isinstance(model, Adapted) and bool(lightgbm_in(model))


def name_of(model: Any) -> str:
    """Return the class of the model's last step, as its user knows it."""
    final = split_pipeline(model)[1]
    return type(final.model if isinstance(final, Adapted) else final).__name__
