"""Find what a fitted model takes in each column, by following the columns through its steps."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder
from sklearn.utils import get_tags

from teachset.models.foreign import Adapted
from teachset.models.structure import feature_names

# Where wrappers keep the fitted estimators that get their rows. The first that is there counts,
# since an ensemble's `estimator_` is a pattern that was never fitted.
_INNER = (
    *("_preprocessor", "best_estimator_", "calibrated_classifiers_", "regressor_"),
    *("estimators_", "estimator_", "estimator"),
)


@dataclass(eq=False)
class Input:
    """What the model does with one of its columns. If nothing, it ignores the column."""

    name: str
    categories: list[NDArray[Any]] = field(default_factory=list)
    """Those of each encoder that reads it."""
    marks: list[Any] = field(default_factory=list)
    """What imputers take for a missing value."""
    listed: list[str] = field(default_factory=list)
    """Words that a step's settings make categories, which the rows need not have held."""
    documents: bool = False
    numbers: bool = False
    beyond: "Input | None" = None
    """If it meets a step that cannot be seen into: what later steps take under the same name."""
    guessed: bool = False
    """Whether this is such a later column, which the step may have changed or moved."""


Columns = list[Input | None]
"""The first columns that a step gets. None is one that an earlier step made."""


def inputs_of(model: Any, names: Sequence[str]) -> list[Input]:
    """Describe what the model takes in each of the columns, which are in its order."""
    inputs = [Input(name) for name in names]
    _follow(model, list(inputs))
    return inputs


def _follow(step: Any, columns: Columns) -> Columns:
    """Note what the step takes, and return the columns as they leave it."""
    if step is None or isinstance(step, str):
        return [] if step == "drop" else columns
    if isinstance(step, FrozenEstimator):
        return _follow(step.estimator, columns)
    if isinstance(step, Pipeline):
        for _, part in step.steps:
            # A sampler plays no part in predicting.
            columns = columns if hasattr(part, "fit_resample") else _follow(part, columns)
        return columns
    if isinstance(step, FunctionTransformer) and step.func is None:
        return columns
    columns = _found_again(step, columns)
    if not any(columns):
        return []
    if isinstance(step, ColumnTransformer | FeatureUnion):
        return _side_by_side(step, columns)
    if isinstance(step, OneHotEncoder | OrdinalEncoder | TargetEncoder):
        return _encoded(step, columns)
    return _through(step, columns)


def _encoded(encoder: Any, columns: Columns) -> Columns:
    for column, categories in zip(columns, encoder.categories_, strict=False):
        if column:
            column.categories.append(categories)
            if column.marks and not isinstance(encoder.categories, str):
                column.listed += [one for one in categories if isinstance(one, str)]
    return []


def _imputed(imputer: Any, columns: Columns) -> Columns:
    fill = getattr(imputer, "fill_value", None)
    for column in filter(None, columns):
        column.marks.append(imputer.missing_values)
        if getattr(imputer, "add_indicator", False) and isinstance(fill, str):
            column.listed.append(fill)
    return _kept(imputer, columns)


def _through(step: Any, columns: Columns) -> Columns:
    """Follow the columns into any other step, or into the final estimator."""
    own = [column for column in columns if column]
    if isinstance(step, CountVectorizer | HashingVectorizer):
        for column in own:
            column.documents = True
    elif not _is_stock(step):
        return _out_of_sight(own)
    elif hasattr(step, "missing_values"):
        return _imputed(step, columns)
    elif isinstance(step, SelectorMixin):
        return _kept(step, columns)
    elif inner := _inner(step):
        subsets = getattr(step, "estimators_features_", None)
        for at, part in enumerate(inner):
            _follow(part, columns if subsets is None else _pick(columns, subsets[at]))
    elif (tags := get_tags(step)).no_validation or tags.input_tags.string or tags.input_tags.dict:
        return _out_of_sight(own)
    else:
        for column in own:
            column.numbers = True
    return []


def _is_stock(step: Any) -> bool:
    ours = type(step).__module__.startswith(("sklearn.", "teachset."))
    return ours and not isinstance(step, FunctionTransformer | Adapted)


def _inner(step: Any) -> list[Any]:
    name = next((name for name in _INNER if getattr(step, name, None) is not None), None)
    if name is None:
        return []
    found = getattr(step, name)
    if name == "calibrated_classifiers_":
        return [fold.estimator for fold in found]
    if isinstance(found, np.ndarray):
        return list(found.flat)
    return list(found) if name == "estimators_" else [found]


def _side_by_side(step: Any, columns: Columns) -> Columns:
    leaving: Columns = []
    if isinstance(step, ColumnTransformer):
        for name, part, _ in step.transformers_:
            passed = _follow(part, _pick(columns, step._transformer_to_input_indices[name]))
            place = step.output_indices_[name]
            leaving += _in_place(passed, place.stop - place.start)
        return leaving
    parts = [(part, _follow(part, columns)) for _, part in step.transformer_list]
    # A union does not record its parts' widths, and a part need not name its outputs.
    with suppress(AttributeError, ValueError):
        for part, passed in parts:
            width = len(passed) if isinstance(part, str) else len(part.get_feature_names_out())
            leaving += _in_place(passed, width)
        return leaving
    _out_of_sight([column for _, passed in parts for column in passed if column])
    return []


def _pick(columns: Columns, positions: Sequence[int]) -> Columns:
    return [columns[at] if at < len(columns) else None for at in positions]


def _in_place(columns: Columns, width: int) -> Columns:
    """Keep as many columns as a part gives, less those whose place is a guess."""
    return [
        None if column and column.guessed else column for column in _pick(columns, range(width))
    ]


def _kept(step: Any, columns: Columns) -> Columns:
    """Return the columns that an imputer or a selector lets through, which keep their names."""
    names = feature_names(step) or [f"x{at}" for at in range(step.n_features_in_)]
    by_name = dict(zip(names, columns, strict=False))
    return [by_name.get(name) for name in step.get_feature_names_out()]


def _out_of_sight(columns: list[Input]) -> Columns:
    for column in columns:
        if not column.guessed:
            column.beyond = column.beyond or Input(column.name, guessed=True)
    return [column.beyond or column for column in columns]


def _found_again(step: Any, columns: Columns) -> Columns:
    """Find columns after a step that cannot be seen into: by their names, or by being alone."""
    guessed = {column.name: column for column in columns if column and column.guessed}
    if not guessed:
        return columns
    if names := feature_names(step):
        return [guessed.get(name) for name in names]
    return columns if len(columns) == getattr(step, "n_features_in_", 1) == 1 else []
