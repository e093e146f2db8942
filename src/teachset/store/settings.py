"""Carry an estimator's settings from one version of scikit-learn to another."""

import inspect
import math
from collections.abc import Collection, Mapping
from typing import Any

import sklearn
from sklearn.linear_model import LogisticRegression

from teachset.errors import UnsupportedModel

# Losing one of these cannot change what is learnt.
_HARMLESS = {"cache_size", "copy", "copy_X", "copy_X_train", "n_jobs", "verbose", "warm_start"}


def settings_of(estimator: Any) -> dict[str, Any]:
    """Every setting, since defaults change, but for the placeholders of retired ones."""
    settings = estimator.get_params(deep=False)
    return {name: value for name, value in settings.items() if not _retired(value)}


def chosen(estimator: Any) -> list[str]:
    """The names of the settings that are not at their defaults."""
    defaults = _defaults(type(estimator))
    return [
        name
        for name, value in settings_of(estimator).items()
        if not (isinstance(value, str | int | float | tuple | None) and value == defaults.get(name))
    ]


def build(kind: type, settings: Mapping[str, Any], chosen: Collection[str]) -> Any:
    """An estimator of the installed version that learns as one with these settings did.

    A setting that has been retired is dropped if it was at its default: scikit-learn keeps the
    default behaviour when it removes a choice.
    """
    defaults, settings = _defaults(kind), dict(settings)
    if kind is LogisticRegression:
        _translate_penalty(settings, modern=_retired(defaults.get("penalty", "deprecated")))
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


def _translate_penalty(settings: dict[str, Any], modern: bool) -> None:
    """Version 1.8 replaced ``penalty`` with ``l1_ratio`` and an infinite ``C``."""
    if modern and "penalty" in settings:
        penalty = settings.pop("penalty")
        if penalty != "elasticnet":
            settings["l1_ratio"] = float(penalty == "l1")
        if penalty is None:
            settings["C"] = math.inf
    elif not modern and "penalty" not in settings:
        ratio = settings.pop("l1_ratio", None) or 0
        settings["penalty"] = {0: "l2", 1: "l1"}.get(ratio, "elasticnet")
        if settings["penalty"] == "elasticnet":
            settings["l1_ratio"] = ratio


def _defaults(kind: type) -> dict[str, Any]:
    return {name: item.default for name, item in inspect.signature(kind).parameters.items()}


def _retired(value: Any) -> bool:
    return isinstance(value, str) and value == "deprecated"


def fitted_state(step: Any) -> dict[str, Any]:
    """A transformer's public fitted attributes."""
    return {name: value for name, value in vars(step).items() if _is_fitted_name(name)}


def output_kind(step: Any) -> str | None:
    """What ``set_output`` asked a transformer to return."""
    return getattr(step, "_sklearn_output_config", {}).get("transform")


def restore(step: Any, state: Mapping[str, Any], output: str | None) -> Any:
    """Give a new transformer the state that `fitted_state` and `output_kind` read."""
    if not state or not all(map(_is_fitted_name, state)):
        raise ValueError(f"{list(state)} are not the fitted attributes of a transformer")
    vars(step).update(state)
    return step.set_output(transform=output)


def _is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")
