"""Try a model on a few rows, to find the reading and the kind of table that it takes."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from teachset.cli.fitting.readings import WAYS, Reading, Readings
from teachset.cli.fitting.rows import is_text
from teachset.data.frames import Rows, is_frame
from teachset.errors import TeachingError
from teachset.models.foreign import Adapted
from teachset.models.structure import feature_names, fitted_to_width, lightgbm_in
from teachset.wording import Words, listing

Form = Callable[[pd.DataFrame], Rows]

_ROWS = 50
_FINEST_FIRST = ("decision_function", "predict_proba", "predict")


class Refusal(Exception):
    """The model takes no reading. It holds the likeliest one's line and columns at fault."""

    def __init__(self, line: int | None, columns: list[str], error: Exception) -> None:
        super().__init__(line, columns, error)
        self.line, self.columns, self.error = line, columns, error


def forms_for(model: Any, names: list[str], saved: Rows | None, documents: bool) -> list[Form]:
    """Return the kinds of table that the model may have been fitted on, the likeliest first."""
    if documents:
        return [_documents]
    # From any other kind of table, LightGBM would take a category's number for its code.
    boosters = (getattr(one, "booster_", one) for one in lightgbm_in(model))
    listed = [own for one in boosters for own in getattr(one, "pandas_categorical", None) or ()]
    if listed and isinstance(model, Adapted):
        return [_pandas]
    if any(levels != list(range(len(levels))) for levels in listed):
        raise TeachingError(
            "The model was fitted on pandas categoricals, which a file cannot show.",
            "Call teachset from Python, or give the file that its booster_.save_model writes.",
        )
    polars = partial(_polars, saved)
    if feature_names(model):
        return [_pandas, polars]
    forms: list[Form] = [_pandas, pd.DataFrame.to_numpy, polars]
    if saved is not None and list(getattr(saved, "columns", [])) != names:
        forms[:2] = forms[1::-1]
    return forms if hasattr(model, "n_features_in_") else [*forms, _documents]


def first_taken(model: Any, readings: Readings, forms: list[Form]) -> tuple[Rows, tuple[str, ...]]:
    """Find the first reading and form that the model predicts on, and return its warnings too."""
    for way in WAYS if readings.open else WAYS[:1]:
        ways = dict.fromkeys(readings.open, way)
        reading = readings.read(ways)
        sample = _sample(reading)
        for form in forms:
            if _error(model, form, sample) is None:
                if better := _heard(model, form, sample, readings):
                    reading = readings.read(ways | better)
                doubtful = _taken_both_ways(model, form, _sample(reading), readings)
                doubts = map(readings.as_code_or_number, doubtful)
                return form(reading.X), (*reading.warnings, *doubts)
    raise _refusal(model, readings.read(dict.fromkeys(readings.open, WAYS[0])), forms)


def _heard(model: Any, form: Form, sample: pd.DataFrame, readings: Readings) -> dict[str, str]:
    """Find other readings for columns with no effect: a step that looks up "1" may pass over 1."""
    better = {}
    for name in readings.open:
        if _responds(model, form, sample, name):
            continue
        for way in WAYS:
            other = sample.copy()
            other[name] = readings.column(name, way).values
            if _responds(model, form, other, name):
                better[name] = way
                break
    return better


def _taken_both_ways(
    model: Any, form: Form, sample: pd.DataFrame, readings: Readings
) -> Iterator[str]:
    """Warn of columns of numbers that have another effect when they are read as text."""
    for name in readings.open:
        if not is_text(sample[name]):
            other = sample.copy()
            other[name] = readings.column(name, "text").values
            if _responds(model, form, other, name) and _differ(model, form, sample, other):
                yield name


def _responds(model: Any, form: Form, X: pd.DataFrame, name: str) -> bool:
    moved = X.copy()
    moved[name] = X[name].iloc[np.roll(np.arange(len(X)), 1)].set_axis(X.index)
    return _differ(model, form, X, moved)


def _differ(model: Any, form: Form, X: pd.DataFrame, other: pd.DataFrame) -> bool:
    method = next(method for method in _FINEST_FIRST if hasattr(model, method))
    with suppress(Exception):  # A user's step can raise anything.
        return not np.array_equal(_ask(model, method, form, X), _ask(model, method, form, other))
    return False


def _pandas(X: pd.DataFrame) -> Rows:
    return X.reset_index(drop=True)


def _documents(X: pd.DataFrame) -> Rows:
    [name] = [name for name in X if is_text(X[name])]
    return X[name].reset_index(drop=True)


def _polars(saved: Rows | None, X: pd.DataFrame) -> Rows:
    """Convert rows to a polars frame with a saved set's types. polars itself would need pyarrow."""
    cells = {name: X[name].astype(object).where(X[name].notna(), None).tolist() for name in X}
    frame = nw.from_dict(cells, backend="polars")
    if saved is not None and is_frame(saved) and not isinstance(saved, pd.DataFrame):
        for name, dtype in nw.from_native(saved, eager_only=True).schema.items():
            with suppress(Exception):  # Each library has its own error for a value left out.
                frame = (
                    frame if dtype.is_numeric() else frame.with_columns(nw.col(name).cast(dtype))
                )
    return frame.to_native()


def _sample(reading: Reading) -> pd.DataFrame:
    """Return the first rows, and the first with each thing that a model may refuse."""
    X = reading.X
    gaps = X.isna()
    lines = {*X.index[:_ROWS], *gaps.loc[:, gaps.any()].idxmax()}
    for name in reading.spelt:
        lines.update(X[name].drop_duplicates().index[:_ROWS])
    for unknown in reading.unknown.values():
        lines.update(unknown[:_ROWS])
    return X.loc[sorted(lines)]


def _ask(model: Any, method: str, form: Form, X: pd.DataFrame) -> Any:
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        rows = form(X.copy())
        answers = getattr(fitted_to_width(model, rows), method)(rows)
    if np.shape(answers)[0] != len(X):  # A step for documents takes a frame's names for them.
        raise ValueError("The model does not answer each row.")
    return answers


def _error(model: Any, form: Form, X: pd.DataFrame) -> Exception | None:
    try:
        _ask(model, "predict", form, X)
    except Exception as error:  # A user's step can raise anything.
        return error
    return None


def _refusal(model: Any, reading: Reading, forms: list[Form]) -> Refusal:
    """Blame the cells of a refused row that also spoil a row which the model takes."""
    X = _sample(reading)
    odd = [name for name in X if is_text(X[name]) or X[name].hasnans or name in reading.unknown]
    # Rows go in pairs, since some steps squeeze a single row into something else.
    pairs = [X.loc[[line, line]] for line in X.index]
    for form in forms:
        good = next((pair for pair in pairs if _error(model, form, pair) is None), None)
        if good is None:
            continue
        for pair in pairs:
            if (error := _error(model, form, pair)) is None:
                continue
            for name in [*odd, *X.columns.difference(odd)]:
                mixed = good.copy()
                mixed[name] = pair[name].set_axis(good.index)
                if _error(model, form, mixed):
                    return Refusal(pair.index[0], [name], error)
            return Refusal(pair.index[0], odd or list(X), error)
    error, line = _error(model, forms[0], X), X.index[0]
    assert error is not None
    unknown = [name for name, lines in reading.unknown.items() if line in lines]
    if suspects := unknown + [name for name in X if X[name].isna().all()]:
        return Refusal(line, list(dict.fromkeys(suspects)), error)
    return Refusal(None, odd or list(X), error)


def explained(refusal: Refusal, source: str, cells: pd.DataFrame) -> TeachingError:
    """Restate a refusal in the file's terms. ``cells`` are its columns, as written."""
    if refusal.line is None:
        error = refusal.error
        # What numpy says of a type that it cannot convert would not help.
        raised = type(error).__name__ if isinstance(error, TypeError | ValueError) else repr(error)
        return TeachingError(
            f"The model cannot predict on {source}, however its columns "
            f"{listing(list(cells))} are read. It raises {raised}.",
            Words("Leave out with {drop} any column that it was not fitted on."),
            "If a step needs a type that a file cannot show, call teachset from Python.",
        )
    held = [
        f"{cell[:60]!r} in the column {name!r}" if cell else f"an empty cell in the column {name!r}"
        for name, cell in cells.loc[refusal.line].items()
    ]
    return TeachingError(
        f"The model cannot take line {refusal.line} of {source}, which has {' and '.join(held)}.",
        "Correct such cells or delete their rows, or fit the model with an imputer for missing "
        "values and with handle_unknown for new categories.",
    )
