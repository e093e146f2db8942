"""Follow the cells through fitted steps, however they are nested."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder

from teachset.errors import UnsupportedModel
from teachset.export import columns as categorical
from teachset.export.columns import Cell, Cells, Inputs, cells_of
from teachset.export.formulas import FORWARD, INVERSE
from teachset.export.program import Value, each


def transformed(steps: Any, cells: Cells, columns: Inputs) -> Cells:
    for step in _flat(steps):
        kind = type(step)
        if kind in _BY_CELL:
            cells = _BY_CELL[kind](step, cells, columns)
        elif isinstance(step, SelectorMixin) and kind.__module__.startswith("sklearn."):
            cells = [cells[j] for j in step.get_support(indices=True)]
        elif kind not in FORWARD:
            raise _refusal(step, "step", [*_BY_CELL, *FORWARD])
        elif kind is not FunctionTransformer or step.func is not None:
            value = FORWARD[kind](step, columns.numbers(cells))
            name = "scaled" if kind.__name__.endswith("Scaler") else "mapped"
            cells = cells_of(value.named(name, kind.__name__))
    return cells


def restored(steps: Any, value: Value) -> Value:
    """Undo the transformer of a regressor's target."""
    for step in reversed(list(_flat(steps))):
        if type(step) not in INVERSE:
            raise _refusal(step, "target's transformer", INVERSE)
        note = f"The inverse of the target's {type(step).__name__}"
        value = INVERSE[type(step)](step, value).named("restored", note)
    return value


def _flat(step: Any) -> Iterator[Any]:
    if isinstance(step, FrozenEstimator):
        yield from _flat(step.estimator)
    elif isinstance(step, Pipeline):
        for _, inner in step.steps:
            yield from _flat(inner)
    elif step is not None and step != "passthrough":
        yield step


def _side_by_side(step: Any, parts: Iterable[tuple[str, Any, Cells]], columns: Inputs) -> Cells:
    result: list[Cell] = []
    for name, part, cells in parts:
        if part == "drop" or not cells:
            continue
        cells = transformed(part, cells, columns)
        weight = (step.transformer_weights or {}).get(name)
        if weight is not None and cells:
            value = columns.numbers(cells) * each("column_weights", weight)
            cells = cells_of(value.named("weighted", "transformer_weights"))
        result += cells
    return result


def _by_column(step: Any, cells: Cells, columns: Inputs) -> Cells:
    # Columns may be chosen by name, mask, slice or function. Only this holds them all resolved.
    chosen = step._transformer_to_input_indices
    parts = [(name, part, [cells[j] for j in chosen[name]]) for name, part, _ in step.transformers_]
    return _side_by_side(step, parts, columns)


def _union(step: Any, cells: Cells, columns: Inputs) -> Cells:
    return _side_by_side(
        step, [(name, part, cells) for name, part in step.transformer_list], columns
    )


_BY_CELL: dict[type, Callable[[Any, Cells, Inputs], Cells]] = {
    ColumnTransformer: _by_column,
    FeatureUnion: _union,
    SimpleImputer: categorical.impute,
    MissingIndicator: categorical.indicate,
    OneHotEncoder: categorical.one_hot,
    OrdinalEncoder: categorical.ordinal,
    TargetEncoder: categorical.target_means,
}


def _refusal(step: Any, role: str, known: Iterable[type]) -> UnsupportedModel:
    return UnsupportedModel(
        f"The {role} {type(step).__name__} cannot be exported. These can: "
        f"{', '.join(sorted(kind.__name__ for kind in known))}.",
        "Apply it outside the model, and teach the rest.",
    )
