"""From a table to rows and labels: for fitting a target, or for a model that exists."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from teachset.cli import bundled
from teachset.cli.output import say
from teachset.errors import TeachingError
from teachset.models.anatomy import feature_names
from teachset.tables import Table, TableOptions, find_column, match_columns, read_table
from teachset.tables.names import fold, listing, lookup

_LABELS = ("label", "class", "target", "y")
# What R, pandas, SQL and Excel write for a missing word. As a label, NA may be North America.
_NO_WORD = ["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"]


@dataclass(frozen=True, eq=False)
class Data:
    X: pd.DataFrame
    y: NDArray[Any] | None
    label: str
    """The name that the labels' column gets in the folder."""


def open_table(source: str, options: TableOptions, needed: Sequence[str] | None = None) -> Table:
    """Read a file or a bundled set, and say what was found."""
    if source in bundled.NAMES and not Path(source).is_file():
        table = bundled.bundled_table(source)
        dropped = [find_column(table.names, name) for name in options.drop_columns]
        table = replace(table, frame=table.frame.drop(columns=dropped))
    elif not Path(source).exists():
        raise TeachingError(
            f"There is no file {source}, and it is not one of {', '.join(bundled.NAMES)}."
        )
    else:
        table = read_table(source, options, needed)
    n_rows, n_columns = table.frame.shape
    say(f"Read {source}: {n_rows:,} rows, {n_columns:,} columns ({'; '.join(table.detected)}).")
    return table


def for_fitting(table: Table, label: str | None, classifies: bool, classes: Sequence[str]) -> Data:
    """The labelled rows, and the columns that a learner can use."""
    if len(table.names) < 2:
        raise TeachingError(
            f"Fitting needs a label and a feature, but the columns are {listing(table.names)}. "
            "If the table was misread, see --delimiter."
        )
    name = find_column(table.names, label) if label else _named_label(table) or table.names[-1]
    if not label:
        say(f"The label is {name!r}. --label chooses another column.")
    labels = table.classes(name) if classifies else table.frame[name]
    keep = labels.notna().to_numpy()
    if not keep.any():
        raise TeachingError(f"The label {name!r} has no values. Name another with --label.")
    _say_left_out(table, ~keep, "no label")
    if classes:
        keep = keep & labels.isin(_chosen(labels, classes)).to_numpy()
    X = _features(table, [column for column in table.names if column != name])[keep]
    for column in list(X.columns):
        distinct = X[column].nunique()
        if not distinct or (is_text(X[column]) and distinct > max(20, len(X) // 2)):
            why = "text that seldom repeats" if distinct else "no values"
            say(f"Left out the column {column!r}, which has {why}.")
            X = X.drop(columns=column)
    if not len(X.columns):
        raise TeachingError("No column is left to learn from.")
    y = np.array(labels[keep].tolist())
    if classifies and y.dtype.kind == "f" and (y == y.astype(np.float32).round()).all():
        y = y.astype(np.int64)
    if classifies and y.dtype.kind == "U" and (odd := sorted(set(_NO_WORD) & set(y.tolist()))):
        say(f"The label {odd[0]!r} is read as a class. --classes can leave it out.")
    return Data(X.reset_index(drop=True), y, name if table.has_header else "label")


def for_model(
    source: str,
    options: TableOptions,
    label: str | None,
    model: Any,
    names: list[str] | None = None,
    every_row: bool = False,
) -> Data:
    """The model's columns, and the labels if the table has them.

    ``names`` are a saved set's columns, which stand in where the model knows none. A row whose
    label is not a class of the model is left out or, with ``every_row``, refused.
    """
    own = feature_names(model)
    table = open_table(source, options, own and [*own, *([label] if label else _LABELS)])
    classes = getattr(model, "classes_", None)
    name = find_column(table.names, label) if label else None
    names = own or names
    if names and table.has_header and (own or None not in lookup(table.names, names)):
        columns = match_columns(table.names, names)
        spare = [column for column in table.names if column not in columns]
        name = name or _guess_label(table, spare, classes)
        if unused := [column for column in spare if column != name]:
            say(f"The model does not use {listing(unused)}.")
        X = _features(table, columns)
    else:
        width = len(names) if names else getattr(model, "n_features_in_", None)
        if name is None and (table.format == "libsvm" or len(table.names) != width):
            name = _guess_label(table, table.names, classes)
            if name is None and (classes is None or table.format == "libsvm"):
                name = table.names[-1] if width else None
        X = _by_position(table, name, width, wider=hasattr(model, "_widened"))
    if names and len(names) == X.shape[1]:
        X.columns = names

    title = name if name and table.has_header else "label"
    if name is None or classes is None:
        return Data(X, None, title)
    y = _as_classes(table, name, classes)
    unknown = y.isna().to_numpy()
    if unknown.all() and not label and not every_row:
        return Data(X, None, title)
    if unknown.all() or (every_row and unknown.any()):
        row = int(unknown.argmax())
        raise TeachingError(
            f"Line {table.lines[row]}, column {name!r}: {str(table.classes(name).iloc[row])!r} is "
            f"not one of the model's classes, {listing(list(classes))}. Check --label."
        )
    _say_left_out(table, unknown, "a label that is not one of the model's classes")
    labels = np.asarray(classes)[y[~unknown].to_numpy(int)]
    return Data(X[~unknown].reset_index(drop=True), labels, title)


def is_text(column: pd.Series) -> bool:
    return column.dtype.kind not in "biuf"


def _features(table: Table, columns: list[str]) -> pd.DataFrame:
    X = table.frame[columns].copy(deep=False)
    for name in columns:
        if is_text(X[name]):
            X[name] = X[name].mask(X[name].isin(_NO_WORD))
        elif X[name].dtype.kind == "b":
            X[name] = X[name].astype(np.int64)
    return X


def _by_position(table: Table, label: str | None, width: int | None, wider: bool) -> pd.DataFrame:
    X = _features(table, [column for column in table.names if column != label])
    found = X.shape[1]
    if width and found < width and table.format == "libsvm":
        # The format leaves zeros out, so the last features may never appear.
        return X.reindex(columns=[f"x{i + 1}" for i in range(width)], fill_value=0.0)
    if width and found != width and not (wider and found > width and label):
        raise TeachingError(
            f"The model takes {width} features, but the table has {found}: "
            f"{listing(list(X.columns))}. Name the label with --label, and the rest with --drop."
        )
    say("Columns are matched to the model by position.")
    return X


def _named_label(table: Table) -> str | None:
    named = [name for word in _LABELS for name in table.names if fold(name) == word]
    # Beside an x, a y is a coordinate.
    if named and not (fold(named[0]) == "y" and "x" in map(fold, table.names)):
        return named[0]
    return None


def _guess_label(table: Table, spare: list[str], classes: Any) -> str | None:
    """The spare column that is named as a label, or the last or first if it holds the classes."""
    if (named := _named_label(table)) in spare:
        return named
    if classes is None:
        return spare[0] if len(spare) == 1 else None
    for name in [*spare[-1:], *spare[:1]]:
        known = _as_classes(table, name, classes)
        few = table.frame[name].nunique() <= 2 * len(classes)
        if few and known.nunique() >= min(2, table.frame[name].nunique()) > 0:
            say(f"The label is {name!r}. --label chooses another column.")
            return name
    return None


def _as_classes(table: Table, name: str, classes: Any) -> pd.Series:
    """Each label's position among the classes, or NaN. A file's 1 is a model's 1.0 or "1"."""
    labels = table.classes(name)
    known = np.asarray(classes).tolist()
    exact = {str(value): position for position, value in enumerate(known)}
    alike = {_key(value): position for position, value in enumerate(known)}
    return labels.map(
        {
            value: exact.get(str(value), alike.get(_key(value), math.nan))
            for value in labels.unique()
        }
    ).astype(float)


def _key(label: Any) -> float | str:
    # In rows.csv an apostrophe guards text that a spreadsheet would run.
    text = fold(str(label)).removeprefix("'")
    with suppress(ValueError):
        return float({"true": "1", "false": "0"}.get(text, text))
    return text


def _chosen(labels: pd.Series, wanted: Sequence[str]) -> list[Any]:
    present = labels.dropna().unique().tolist()
    exact = {str(value): value for value in present}
    alike = {_key(value): value for value in present}
    chosen = []
    for word in (
        part for text in wanted for part in ([text] if text in exact else text.split(","))
    ):
        if word not in exact and _key(word) not in alike:
            raise TeachingError(
                f"--classes names {word!r}, but the classes are {listing(present)}."
            )
        chosen.append(exact[word] if word in exact else alike[_key(word)])
    return chosen


def _say_left_out(table: Table, rows: NDArray[np.bool_], why: str) -> None:
    if rows.any():
        count, first = int(rows.sum()), table.lines[rows.argmax()]
        say(f"Left out {count:,} row{'s' * (count > 1)} with {why}, from line {first}.")
