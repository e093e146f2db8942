"""Labelled, weighted rows: checked as they come in, and stacked with others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import GammaRegressor, PoissonRegressor
from sklearn.pipeline import Pipeline

from teachset._util.arrays import Floats, Ints, dense
from teachset._util.estimators import train
from teachset.data import frames
from teachset.data.frames import Rows
from teachset.errors import TeachingError
from teachset.limits import check_shape
from teachset.wording import Words, counted, listing

_LIST_THEM = Words("Leave those rows out or, to keep them, {every_category}.")
_UNFIT_LABELS = {
    PoissonRegressor: (np.less, "below 0"),
    GammaRegressor: (np.less_equal, "of 0 or less"),
}


@dataclass(frozen=True, eq=False)
class Examples:
    X: Rows
    y: NDArray[Any]
    weights: Floats

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Ints) -> "Examples":
        return Examples(frames.take(self.X, rows), self.y[rows], self.weights[rows])

    def trained(self, estimator: Any) -> Any:
        """Fit ``estimator`` to the rows, and return it. Its own complaints become our errors."""
        check_label_range(estimator, self.y)
        weights = None if np.all(self.weights == 1) else self.weights
        try:
            # A step with copy=False would overwrite the rows.
            return train(estimator, frames.take(self.X, slice(None)), self.y, weights)
        except TeachingError:
            raise
        except (ValueError, TypeError, KeyError) as error:
            remedies = [_LIST_THEM] if "unknown categories" in str(error) else []
            why = str(error).removesuffix(".")
            cause = f"The learner cannot be fitted to these rows: {why}."
            raise TeachingError(cause, *remedies) from error


def check_label_range(estimator: Any, y: NDArray[Any]) -> None:
    """Refuse labels that the learner's loss is not defined for."""
    while isinstance(estimator, Pipeline):
        estimator = estimator[-1]
    unfit, words = _UNFIT_LABELS.get(type(estimator), (None, ""))
    if unfit and len(found := y[unfit(y, 0)]):
        raise TeachingError(
            f"{type(estimator).__name__} takes no label {words}, and there is one in "
            f"{counted(len(found), 'row')}, such as {found[0]:g}.",
            "Correct or drop those rows, or fit another regressor.",
        )


def checked_examples(X: Any, y: Any, weights: Any, *, classes: bool) -> Examples:
    X = frames.as_rows(X, "X")
    return Examples(X, _labels(y, X.shape[0], classes), _weights(weights, X.shape[0]))


def read_examples(X: Any, y: Any, weights: Any, *, classes: bool) -> tuple[Examples, Ints]:
    """Check a user's arguments. Return the rows that have any weight, and their positions."""
    whole = checked_examples(X, y, weights, classes=classes)
    kept = np.flatnonzero(whole.weights)
    return whole if len(kept) == len(whole) else whole[kept], kept


def _labels(y: Any, n_rows: int, classes: bool) -> NDArray[Any]:
    labels = dense(y) if sparse.issparse(y) else np.asarray(y)
    one_each = labels.shape in ((n_rows,), (n_rows, 1))
    if not (one_each or (not classes and labels.ndim == 2 and len(labels) == n_rows)):
        got = "None" if y is None else f"shape {labels.shape}"
        raise TeachingError(
            f"y must hold the true label of each of the {n_rows:,} rows of X; got {got}."
        )
    # As an array of text, a list's NaN would read as a class.
    missing = pd.isna(np.asarray(y, dtype=object) if labels.dtype.kind == "U" else labels)
    if not missing.any() and not classes:
        if (numbers := frames.numbers(labels)) is None:
            raise TeachingError(f"The learner predicts a number, but y holds {labels[0]!r:.40}.")
        labels, missing = numbers, np.isinf(numbers)
    if len(rows := np.flatnonzero(missing.reshape(n_rows, -1).any(axis=1))):
        raise TeachingError(
            f"y is missing or infinite in {counted(len(rows), 'row')}, the first at position "
            f"{rows[0]}.",
            "Drop those rows.",
        )
    return labels.ravel() if classes else labels


def _weights(given: Any, n_rows: int) -> Floats:
    weights = np.ones(n_rows) if given is None else frames.numbers(given)
    if weights is None or weights.shape != (n_rows,):
        got = "text" if weights is None else f"shape {weights.shape}"
        raise TeachingError(
            f"sample_weight must hold one number for each of the {n_rows:,} rows; got {got}."
        )
    if len(rows := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
        raise TeachingError(
            f"sample_weight is negative, missing or infinite in {counted(len(rows), 'row')}: the "
            f"first, at position {rows[0]}, is {weights[rows[0]]}.",
            "Give those rows a weight of 0, which leaves them out.",
        )
    if not weights.any():
        raise TeachingError("sample_weight is 0 in every row, so there is nothing to condense.")
    return weights


def stacked(parts: Sequence[Examples]) -> Examples:
    """Put parts one below another, in the first one's kind of table."""
    weights = np.concatenate([part.weights for part in parts])
    return Examples(_rows([part.X for part in parts]), _joined([p.y for p in parts]), weights)


def check_stackable(parts: Sequence[Examples], names: Sequence[str]) -> None:
    """Refuse, by name, a part whose columns or kind of labels are not the first one's."""
    for part, name in zip(parts, names, strict=True):
        try:
            stacked([parts[0][np.arange(1)], part[np.arange(1)]])
        except TeachingError as error:
            raise TeachingError(f"{names[0]} and {name} do not match. {error.cause}") from error


def _joined(labels: Sequence[NDArray[Any]]) -> NDArray[Any]:
    first = labels[0]
    for other in labels:
        if isinstance(other.flat[0], str) != isinstance(first.flat[0], str):
            raise TeachingError(
                f"Some labels are text and some are not, such as {first.tolist()[0]!r:.40} and "
                f"{other.tolist()[0]!r:.40}.",
                "Give them all one type.",
            )
        if other[0:1].size != first[0:1].size:
            sizes = f"{first[0:1].size} and some have {other[0:1].size}"
            raise TeachingError(f"Some rows have a number of outputs that is {sizes}.")
    return np.concatenate([other.reshape(-1, *first.shape[1:]) for other in labels])


def _rows(parts: Sequence[Rows]) -> Rows:
    first = parts[0]
    named = next((part for part in parts if frames.columns(part)), first)
    for other in parts:
        _check_columns(named, other)
    names = frames.columns(named)
    if len(first.shape) == 1:
        return np.concatenate([np.asarray(part, dtype=object) for part in parts])
    if any(map(sparse.issparse, parts)):
        return sparse.vstack([sparse.csr_matrix(part, dtype=float) for part in parts], "csr")
    check_shape(sum(part.shape[0] for part in parts), first.shape[1], "Stacked, the table")
    if names is None:
        return np.concatenate([np.asarray(part) for part in parts])
    if isinstance(first, pd.DataFrame) or len(set(map(type, parts))) > 1:
        whole = pd.concat([_in_pandas(part, names) for part in parts], ignore_index=True)
        return whole if first is named else whole.to_numpy()
    tables = [nw.from_native(part, eager_only=True).select(names) for part in parts]
    types = {name: {table.schema[name] for table in tables} for name in names}
    text = {nw.String, nw.Categorical, nw.Enum}
    common = [
        nw.col(name).cast(nw.String if any(type(one) in text for one in own) else nw.Float64)
        for name, own in types.items()
        if len(own) > 1
    ]
    return nw.concat([table.with_columns(*common) for table in tables]).to_native()


def _check_columns(first: Rows, other: Rows) -> None:
    names, own = frames.columns(first), frames.columns(other)
    if names and own and set(names) != set(own):
        odd = [name for name in [*names, *own] if (name in names) != (name in own)]
        cause = f"The rows do not all have the same columns: only some have {listing(odd)}."
    elif first.shape[1:] != other.shape[1:]:
        cause = f"Some rows have {frames.width(first)} columns, and some {frames.width(other)}."
    else:
        return
    raise TeachingError(cause, "Pass the same columns, without the label.")


def _in_pandas(X: Rows, names: list[Any]) -> pd.DataFrame:
    if not isinstance(X, pd.DataFrame):
        columns = [np.asarray(frames.column(X, at)) for at in range(X.shape[1])]
        X = pd.DataFrame(dict(zip(frames.columns(X) or names, columns, strict=True)))
    return X[names].infer_objects() if list(X.columns) != names else X
