"""Follow the cells through fitted steps, however they are nested."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import get_tags

from teachset.errors import UnsupportedModel
from teachset.export import encoders
from teachset.export.categories import UNEQUAL, Gap
from teachset.export.checks import Checks
from teachset.export.columns import Cell, Cells, Inputs, cells_of
from teachset.export.formulas import FORWARD, INVERSE, SPARSE, moves_zero
from teachset.export.layout import Layout, after, output_of, stacked
from teachset.export.piecewise import knots_of
from teachset.export.program import Value, each


class Table(NamedTuple):
    """What a step is given."""

    cells: Cells
    layout: Layout


def transformed(steps: Any, table: Table, columns: Inputs) -> Table:
    for step in _flat(steps):
        if type(step) in _SIDE_BY_SIDE:
            table = _side_by_side(step, table, columns)
        else:
            table = Table(_cells_after(step, table, columns), after(step, table.layout))
    return table


def _cells_after(step: Any, table: Table, columns: Inputs) -> Cells:
    kind, cells = type(step), table.cells
    if kind in _BY_CELL:
        return _BY_CELL[kind](step, cells, columns)
    if isinstance(step, SelectorMixin) and kind.__module__.startswith("sklearn."):
        if _selector_validates(step, table.layout):
            columns.validate(cells, UNEQUAL)
        return [cells[j] for j in step.get_support(indices=True)]
    if kind not in FORWARD:
        raise _refusal(step, "step", [*_SIDE_BY_SIDE, *_BY_CELL, *FORWARD])
    if kind is preprocessing.FunctionTransformer and step.func is None:
        if step.validate:
            columns.validate(cells, set(Gap))
        return cells
    return cells_of(_calculated(step, columns.numbers(cells), table.layout, columns.checks))


def _selector_validates(step: Any, layout: Layout) -> bool:
    """Tell whether a selector checks its input. It does not if it keeps a frame or takes NaN."""
    keeps_frame = layout is Layout.PANDAS and output_of(step) != "default"
    return not keeps_frame and not get_tags(step).input_tags.allow_nan


def _calculated(step: Any, x: Value, layout: Layout, checks: Checks) -> Value:
    kind = type(step)
    formula = SPARSE[kind] if layout.is_sparse and kind in SPARSE else FORWARD[kind]
    name = "scaled" if kind.__name__.endswith("Scaler") else "mapped"
    result = formula(step, x).named(name, kind.__name__)
    _validate(step, x, checks)
    if kind is preprocessing.PowerTransformer:
        if step.method == "box-cox":
            checks.refuse(x <= 0)
        if step.standardize:
            checks.finite(result, allow_nan=True)  # as its own scaler does
    if kind is preprocessing.SplineTransformer and step.extrapolation == "error":
        knots = knots_of(step)
        checks.refuse(x < each("lowest", knots[:, 0]))
        checks.refuse(x > each("highest", knots[:, -1]))
    if kind is preprocessing.QuantileTransformer and layout.is_sparse:
        if not step.ignore_implicit_zeros:
            checks.refuse(x < 0)
        if layout is Layout.STORED_ZEROS and moves_zero(step):
            raise UnsupportedModel(
                "The step QuantileTransformer cannot be exported here. It ranks only the zeros "
                "that a sparse row stores, and an earlier step stores some.",
                "Fit the model on dense rows, with sparse_output=False in any OneHotEncoder.",
            )
    return result


def _validate(step: Any, x: Value, checks: Checks) -> None:
    """Check a vector as a formula's step checks its input, in either direction."""
    # Such a spline checks nothing, but most of its extrapolations fail on infinity.
    takes_anything = getattr(step, "handle_missing", None) == "zeros" and (
        step.extrapolation == "constant"
        or (step.extrapolation == "continue" and not step.sparse_output)
    )
    if getattr(step, "validate", True) and not takes_anything:
        checks.finite(x, allow_nan=get_tags(step).input_tags.allow_nan)


def restored(steps: Any, value: Value, checks: Checks) -> Value:
    """Undo the transformer of a regressor's target."""
    for step in reversed(list(_flat(steps))):
        if type(step) not in INVERSE:
            raise _refusal(step, "target's transformer", INVERSE)
        _validate(step, value, checks)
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


def _side_by_side(step: Any, table: Table, columns: Inputs) -> Table:
    result: list[Cell] = []
    layouts = []
    for name, part, cells in _SIDE_BY_SIDE[type(step)](step, table.cells):
        if part == "drop" or not cells:
            continue
        cells, layout = transformed(part, Table(cells, table.layout), columns)
        weight = (step.transformer_weights or {}).get(name)
        if weight is not None and cells:
            value = columns.numbers(cells) * each("column_weights", weight)
            cells = cells_of(value.named("weighted", "transformer_weights"))
            if layout.is_sparse and not np.all(weight):
                layout = Layout.STORED_ZEROS
        result += cells
        layouts.append(layout)
    return Table(result, stacked(step, layouts))


_Parts = list[tuple[str, Any, Cells]]


def _by_column(step: Any, cells: Cells) -> _Parts:
    # Columns may be chosen by name, mask, slice or function. Only this holds them all resolved.
    chosen = step._transformer_to_input_indices
    return [(name, part, [cells[j] for j in chosen[name]]) for name, part, _ in step.transformers_]


def _union(step: Any, cells: Cells) -> _Parts:
    return [(name, part, cells) for name, part in step.transformer_list]


_SIDE_BY_SIDE: dict[type, Callable[[Any, Cells], _Parts]] = {
    ColumnTransformer: _by_column,
    FeatureUnion: _union,
}

_BY_CELL: dict[type, Callable[[Any, Cells, Inputs], Cells]] = {
    SimpleImputer: encoders.impute,
    MissingIndicator: encoders.indicate,
    preprocessing.OneHotEncoder: encoders.one_hot,
    preprocessing.OrdinalEncoder: encoders.ordinal,
    preprocessing.TargetEncoder: encoders.target_means,
}


def _refusal(step: Any, role: str, known: Iterable[type]) -> UnsupportedModel:
    return UnsupportedModel(
        f"The {role} {type(step).__name__} cannot be exported. These can: "
        f"{', '.join(sorted(kind.__name__ for kind in known))}.",
        "Apply it outside the model, and teach the rest.",
    )
