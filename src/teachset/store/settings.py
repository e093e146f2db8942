"""Carry an estimator's settings and fitted state from one version of scikit-learn to another."""

import inspect
import math
from collections.abc import Collection, Mapping
from typing import Any

import sklearn
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.preprocessing import TargetEncoder

from teachset._util.estimators import parts_of
from teachset.errors import UnsupportedModel

# Losing one of these cannot change what is learnt.
_HARMLESS = {"cache_size", "copy", "copy_X", "copy_X_train", "n_jobs", "verbose", "warm_start"}
# A pipeline's cache is a folder of pickles, which fitting would load.
_NEVER_STORED = {"memory"}
# A TargetEncoder uses its folds only while it is fitted, and scikit-learn is respelling them.
_FOLDS = {"cv", "shuffle", "random_state"}
# Attributes that say nothing of what was fitted: an address in memory, and routing's bookkeeping.
_TRANSIENT = {"_stop_words_id", "_metadata_request"}
_RETIRED = "deprecated"
_OUTPUT = "_sklearn_output_config"


def settings_of(estimator: Any) -> dict[str, Any]:
    """Return every setting, since defaults change, but for the placeholders of retired ones."""
    settings = estimator.get_params(deep=False)
    return {
        name: value
        for name, value in settings.items()
        if not _retired(value) and name not in _left_out(type(estimator))
    }


def chosen(estimator: Any) -> list[str]:
    """Return the names of the settings that are not at their defaults."""
    defaults = _defaults(type(estimator))
    return [
        name
        for name, value in settings_of(estimator).items()
        if not _same(value, defaults.get(name))
    ]


def build(kind: type, settings: Mapping[str, Any], chosen: Collection[str]) -> Any:
    """Build an estimator of the installed version that learns as one with these settings did.

    A setting that has been retired is dropped if it was at its default: scikit-learn keeps the
    default behaviour when it removes a choice.
    """
    defaults = _defaults(kind)
    settings = {name: value for name, value in settings.items() if name not in _left_out(kind)}
    if kind is SGDClassifier and settings.get("eta0") == 0:
        del settings["eta0"]  # Version 1.7's default, for schedules that ignore it. Now refused.
    if kind is LogisticRegression:
        _translate_penalty(settings)
    for name in list(settings):
        if name in defaults and not _retired(defaults[name]):
            continue
        if name not in chosen or name in _HARMLESS:
            del settings[name]
        elif name not in defaults:
            raise UnsupportedModel(
                f"{kind.__name__} has no setting {name!r} in scikit-learn {sklearn.__version__}, "
                f"and the set was made with {name}={settings[name]!r}."
            )
    return kind(**settings)


def _left_out(kind: type) -> set[str]:
    return _NEVER_STORED | _FOLDS if kind is TargetEncoder else _NEVER_STORED


def _translate_penalty(settings: dict[str, Any]) -> None:
    """Replace ``penalty`` by ``l1_ratio`` and an infinite ``C``, as version 1.8 did."""
    if "penalty" in settings:
        penalty = settings.pop("penalty")
        if penalty != "elasticnet":
            settings["l1_ratio"] = float(penalty == "l1")
        if penalty is None:
            settings["C"] = math.inf


def _defaults(kind: type) -> dict[str, Any]:
    return {name: item.default for name, item in inspect.signature(kind).parameters.items()}


def _same(value: Any, default: Any) -> bool:
    if isinstance(value, float) and isinstance(default, float) and math.isnan(value):
        return math.isnan(default)
    return value is default or (isinstance(value, str | int | float | tuple) and value == default)


def _retired(value: Any) -> bool:
    return isinstance(value, str) and value == _RETIRED


def is_fitted(estimator: Any) -> bool:
    return any(name.endswith("_") and not name.startswith("__") for name in vars(estimator))


def fitted_state(step: Any) -> dict[str, Any]:
    """Return all that a transformer holds besides its settings."""
    state = {name: value for name, value in vars(step).items() if _is_state(name)}
    return state | _added_since(state) | output_state(step)


def restore(step: Any, state: Mapping[str, Any]) -> Any:
    """Give a new transformer the state that `fitted_state` read."""
    if not all(map(_is_state, state)):
        raise ValueError(f"{list(state)} are not the fitted attributes of a transformer")
    vars(step).update({**state, **_added_since(state)})
    return step


def output_state(step: Any) -> dict[str, Any]:
    """Tie to a step the kind of table that it returns only because of ``sklearn.set_config``."""
    kind = sklearn.get_config()["transform_output"]
    return {} if kind == "default" or vars(step).get(_OUTPUT) else asking_for(kind)


def asking_for(kind: str) -> dict[str, Any]:
    """Return the state that ``set_output(transform=kind)`` leaves."""
    return {_OUTPUT: {"transform": kind}}


def brought_up_to_date(model: Any) -> Any:
    """Give each estimator in a model that another version saved what this version expects."""
    for part in parts_of(model, fitted=True):
        if type(part).__module__.startswith("sklearn."):
            state = vars(part)
            for name, default in _defaults(type(part)).items():
                if default is not inspect.Parameter.empty and _retired(state.get(name, _RETIRED)):
                    state[name] = default
            state.update(_added_since(state))
    return model


def _added_since(state: Mapping[str, Any]) -> dict[str, Any]:
    """Return the attributes that a later version's ``fit`` also sets."""
    if "_fit_dtype" in state:  # SimpleImputer
        return {"_fill_dtype": state.get("_fill_dtype", state["_fit_dtype"])}
    if "_probA" in state:  # SVC and SVR
        return {"_effective_probability": bool(len(state["_probA"]))}
    return {}


def _is_state(name: str) -> bool:
    return "_" in (name[0], name[-1]) and not name.startswith("__") and name not in _TRANSIENT
