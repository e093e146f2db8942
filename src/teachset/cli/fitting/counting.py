"""Settle whether LIBSVM's files count their features from 0 or from 1.

A file shows it only by using the index 0. Where the first column is empty, it never does.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from teachset._util.arrays import dense
from teachset.cli.fitting.rows import Say
from teachset.errors import TeachingError
from teachset.models.libsvm.model import LibsvmModel
from teachset.models.structure import split_pipeline
from teachset.tables import Table
from teachset.wording import Words

_ASK = Words(
    "Pass {zero_based} if the features count from 0, as dump_svmlight_file's do by default, or "
    "{one_based} if from 1, as LIBSVM's own do."
)
# Fitted attributes that are zero in just the columns that the training rows left empty.
_BY_COLUMN = ("support_vectors_", "X_fit_", "X_train_", "coef_", "var_", "data_range_", "max_abs_")


def count_alike(
    model: Any, tables: list[Table], zero_based: bool | None, say: Say
) -> tuple[Any, list[Table]]:
    """Return the model and the tables, with an empty first column put back where one was lost."""
    sparse = [table for table in tables if table.first_index is not None]
    shown = any(table.first_index == 0 for table in sparse)
    if isinstance(model, LibsvmModel):
        if zero_based is False and model.zero_based_:
            raise TeachingError(Words("The model has an index 0, so {one_based} does not fit it."))
        # Files that serve one model give each column the same index.
        zero_based = shown or model.zero_based_
        if zero_based or len(sparse) == len(tables):
            model = model._counted(zero_based)
    elif zero_based is None and hasattr(model, "n_features_in_"):
        zero_based = _counts_from_zero(model, sparse, shown)
    if zero_based and any(table.first_index for table in sparse):
        say("To fit the model, the features are counted from 0, with an empty first column.")
        tables = [_from_zero(table) if table.first_index else table for table in tables]
    return model, tables


def _counts_from_zero(model: Any, tables: list[Table], shown: bool) -> bool:
    # Counted from 0, a file that reaches the model's last column would be too wide.
    if any(table.first_index and _width(table) >= model.n_features_in_ for table in tables):
        return False
    short = [table for table in tables if _width(table) < model.n_features_in_]
    return shown or (bool(short) and _follow(model, short[0]))


def _follow(model: Any, table: Table) -> bool:
    """Tell whether the table's empty columns are the model's when it is counted from 0."""
    steps, final = split_pipeline(model)
    first = steps.named[0][1] if steps.named else final
    names = [name for name in _BY_COLUMN if getattr(first, name, None) is not None]
    if names:
        used = np.flatnonzero(np.atleast_2d(dense(getattr(first, names[0]))).any(axis=0))
        indices = [int(name[1:]) for name in _features(table) if table.frame[name].any()]
        for zero_based in (True, False):
            if np.array_equal(used + (not zero_based), indices):
                return zero_based
    raise TeachingError(
        f"The model takes {model.n_features_in_} features, and the data's indices end at "
        f"{_width(table)} and do not include 0, so either its first column or its last is empty.",
        _ASK,
    )


def _features(table: Table) -> list[str]:
    return [name for name in table.names if name != "label"]


def _width(table: Table) -> int:
    return len(_features(table))


def _from_zero(table: Table) -> Table:
    frame = table.frame.rename(columns={name: f"x{int(name[1:]) + 1}" for name in _features(table)})
    frame.insert(0, "x1", 0.0)
    return replace(table, frame=frame, first_index=0)
