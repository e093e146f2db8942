"""The learner in a saved folder: plain JSON for a fixed list of classes, and skops for the rest."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NoReturn

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from teachset.errors import TeachingError, UnsupportedModel
from teachset.store import settings
from teachset.store.values import Json, NotPlain, decode_all, encode_all

# The only classes that a manifest can name, and the public module of each.
LEARNERS = {
    **dict.fromkeys(["SVC", "SVR", "LinearSVC", "LinearSVR"], "sklearn.svm"),
    **dict.fromkeys(["LogisticRegression", "Perceptron"], "sklearn.linear_model"),
    **dict.fromkeys(["Ridge", "RidgeClassifier", "LinearRegression"], "sklearn.linear_model"),
    "KernelRidge": "sklearn.kernel_ridge",
    "GaussianProcessRegressor": "sklearn.gaussian_process",
    "KernelPerceptron": "teachset",
}
STEPS = {
    **dict.fromkeys(["StandardScaler", "MinMaxScaler", "MaxAbsScaler"], "sklearn.preprocessing"),
    **dict.fromkeys(["RobustScaler", "Normalizer"], "sklearn.preprocessing"),
    "PCA": "sklearn.decomposition",
}

# Inert types in ordinary preprocessing that skops does not trust by itself.
ORDINARY_TYPES = (
    "builtins.object",
    "numpy.dtype",
    "numpy.number",
    "sklearn.compose._column_transformer._RemainderColsList",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.feature_selection._mutual_info.mutual_info_classif",
    "sklearn.feature_selection._mutual_info.mutual_info_regression",
    "sklearn.feature_selection._univariate_selection.chi2",
    "sklearn.feature_selection._univariate_selection.f_classif",
    "sklearn.feature_selection._univariate_selection.f_regression",
)


@dataclass(frozen=True)
class Unopened:
    """Stands in for a learner that could not be rebuilt, and keeps what is needed to save it."""

    reason: str
    record: Json
    files: Mapping[str, bytes]

    def __sklearn_tags__(self) -> NoReturn:
        # So that asking scikit-learn what kind of learner this is gives the reason too.
        raise TeachingError(self.reason)


def step_file(position: int) -> str:
    return f"step-{position}.skops"


def describe(learner: Any) -> tuple[Json, Mapping[str, bytes]]:
    """The learner's record, and the content of each skops file that it refers to."""
    if isinstance(learner, Unopened):
        return learner.record, learner.files
    is_pipeline = isinstance(learner, Pipeline)
    records, files = [], {}
    for position, (name, step) in enumerate(learner.steps if is_pipeline else [(None, learner)]):
        record: Json = {"name": name} if is_pipeline else {}
        if step is None or isinstance(step, str):
            records.append(record | {"class": "passthrough"})
            continue
        frozen = isinstance(step, FrozenEstimator)
        step = step.estimator if frozen else step
        record |= {"class": type(step).__name__, "frozen": frozen}
        try:
            record |= _plain(step, frozen)
        except NotPlain:
            record["file"] = step_file(position)
            files[record["file"]] = _dump(step)
        records.append(record)
    return records[-1] | {"steps": records[:-1]}, files


def rebuild(record: Json, files: Mapping[str, bytes], trusted: Iterable[str]) -> Any:
    """The learner, or `Unopened`. A malformed record raises one of Python's own errors."""
    steps = []
    for position, part in enumerate([*record["steps"], record]):
        try:
            step = _rebuild_step(part, step_file(position), files, trusted)
        except UnsupportedModel as error:
            return Unopened(str(error), record, files)
        steps.append((part.get("name"), step))
    return Pipeline(steps) if "name" in record else steps[-1][1]


def _plain(step: Any, frozen: bool) -> Json:
    name, table = type(step).__name__, STEPS if frozen else LEARNERS
    if name not in table or type(step) is not _class(name, table):
        raise NotPlain(name)
    record = {"settings": encode_all(settings.settings_of(step)), "chosen": settings.chosen(step)}
    if not frozen:
        return record
    fitted = encode_all(settings.fitted_state(step))
    return record | {"fitted": fitted, "output": settings.output_kind(step)}


def _rebuild_step(part: Json, file: str, files: Mapping[str, bytes], trusted: Iterable[str]) -> Any:
    if part["class"] == "passthrough":
        return "passthrough"
    if "file" in part:
        step = _load(part["class"], file, files.get(file), trusted)
    else:
        kind = _class(part["class"], STEPS if part["frozen"] else LEARNERS)
        step = settings.build(kind, decode_all(part["settings"]), part["chosen"])
        if part["frozen"]:
            step = settings.restore(step, decode_all(part["fitted"]), part["output"])
    return FrozenEstimator(step) if part["frozen"] else step


def _class(name: str, table: Mapping[str, str]) -> type:
    if name not in table:
        raise ValueError(f"{name!r} is not one of the classes that the format stores")
    return getattr(import_module(table[name]), name)


def _dump(step: Any) -> bytes:
    import skops.io  # Slow to import, and most folders do without it.

    try:
        content = skops.io.dumps(_without_indexes(copy.deepcopy(step)))
        for name in skops.io.get_untrusted_types(data=content):
            if name.endswith("<lambda>"):
                raise ValueError("it holds a lambda, which has no name to be found by")
    except Exception as error:
        raise TeachingError(
            f"The learner's {type(step).__name__} cannot be saved: {error}. Build it from "
            "scikit-learn's classes and from functions defined at the top level of a module."
        ) from error
    return content


def _without_indexes(value: Any) -> Any:
    """Turn each pandas Index of chosen columns, which skops cannot store, into a list."""
    if isinstance(value, pd.Index | pd.Series):
        return value.tolist()
    if isinstance(value, BaseEstimator):
        vars(value).update(_without_indexes(vars(value)))
    elif type(value) in (list, tuple):
        return type(value)(map(_without_indexes, value))
    elif type(value) is dict:
        return {key: _without_indexes(item) for key, item in value.items()}
    return value


def _load(name: str, file: str, content: bytes | None, trusted: Iterable[str]) -> Any:
    import skops.io

    if content is None:
        raise UnsupportedModel(f"{file}, which holds its {name}, is missing or damaged.")
    try:
        needed = skops.io.get_untrusted_types(data=content)
        unknown = sorted(set(needed) - {*ORDINARY_TYPES, *trusted})
        if not unknown:
            return skops.io.loads(content, trusted=needed)
    except Exception as error:  # Whatever another version's classes raise on the old state.
        raise UnsupportedModel(f"skops could not read the {name} in {file}: {error}.") from error
    raise UnsupportedModel(
        f"Its {name} uses types that could run code. If you trust where the folder came from, "
        f"load it with trusted={unknown} (on the command line, --trust TYPE for each)."
    )
