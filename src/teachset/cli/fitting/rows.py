"""From a table to the rows and labels that a target is fitted to."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from teachset.cli.fitting import bundled
from teachset.cli.fitting.labels import find_class, named_label
from teachset.data.frames import Rows
from teachset.errors import TeachingError
from teachset.tables import Table, TableOptions, find_column, read_table
from teachset.wording import Words, counted, listing

Say = Callable[[str], object]
"""Takes a line that tells the user what was done."""

_LARGEST = 1e150
"""The squares of larger cells, summed for a variance or a distance, can overflow a double."""

# What R, pandas, SQL and Excel write for a missing word. As a label, NA may be North America.
_NO_WORD = ["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"]
_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|index)$)|[a-z]I[dD]$")


@dataclass(frozen=True, eq=False)
class Data:
    X: Rows
    """A pandas frame, unless a given model takes another kind of table, or documents."""
    y: NDArray[Any] | None
    label: str
    """The name that the labels' column gets in the folder."""
    warnings: tuple[str, ...] = ()
    """What a reader of figures that are measured on these rows must know."""
    zero_based: bool = False
    """Whether they came from a LIBSVM file that counts its features from 0."""
    lines: NDArray[Any] | None = None
    """Each row's line in the file, where that is needed."""


def open_table(
    source: str, options: TableOptions, say: Say, needed: Sequence[str] | None = None
) -> Table:
    """Read a file or a bundled set, and say what was found."""
    if source in bundled.NAMES and not Path(source).is_file():
        table = _less(bundled.bundled_table(source), options.drop_columns)
    elif not Path(source).exists():
        raise TeachingError(
            f"There is no file {source}, and it is not one of {', '.join(bundled.NAMES)}."
        )
    elif (table := read_table(source, options, needed)).first_index is not None:
        table = _less(table, options.drop_columns)
    if table.first_index == 0 and options.zero_based is False:
        cause = "{source} has an index 0, so {one_based} does not fit it."
        raise TeachingError(Words(cause, source=source))
    found = {f"n{at}": note for at, note in enumerate(table.detected)}
    line = "Read {source}: {shape[0]:,} rows, {shape[1]:,} columns "
    line += f"({'; '.join(f'{{{key}}}' for key in found)})."
    say(Words(line, source=source, shape=table.frame.shape, **found))
    return table


def for_fitting(
    table: Table,
    label: str | None,
    classifies: bool,
    classes: Sequence[str],
    scale: str | None,
    say: Say,
    every_column: bool = False,
) -> Data:
    """Return the labelled rows, and the columns that a learner can use, or ``every_column``."""
    if len(table.names) < 2:
        raise TeachingError(
            f"Fitting needs a label and a feature, but the columns are {listing(table.names)}.",
            Words("If the table was misread, see {delimiter}."),
        )
    name = find_column(table.names, label) if label else named_label(table) or table.names[-1]
    if not label:
        say_label(name, say)
    labels = table.classes(name) if classifies else table.frame[name]
    keep = labels.notna().to_numpy()
    if not keep.any():
        advice = Words("Name another with {label}.")
        raise TeachingError(f"The label {name!r} has no values.", advice)
    if not keep.all():
        say(left_out(table, ~keep, "no label"))
    if classes:
        keep = keep & labels.isin(_chosen(labels, classes)).to_numpy()
    largest = 1e307 if scale == "range" else _LARGEST  # That scaling squares nothing.
    X = features(table, [column for column in table.names if column != name], largest)[keep]
    if not classifies:
        features(table, [name])
    X, y = X if every_column else usable_columns(X, say), np.array(labels[keep].tolist())
    y = _as_class_labels(y, say) if classifies else y
    warning = (
        "The column {name!r} looks like a row number, and is used as a feature. If the rows are in "
        "any order, that flatters the target. {drop:{name!r}} leaves it out."
    )
    warnings = tuple(Words(warning, name=one) for one in X if _numbers_the_rows(table.frame[one]))
    title = name if table.has_header else "label"
    return Data(
        X.reset_index(drop=True), y, title, warnings, table.first_index == 0, table.lines[keep]
    )


def usable_columns(X: pd.DataFrame, say: Say) -> pd.DataFrame:
    for column in list(X.columns):
        distinct = X[column].nunique()
        if not distinct or (is_text(X[column]) and distinct > max(20, len(X) // 2)):
            why = "text that seldom repeats" if distinct else "no values"
            say(f"Left out the column {column!r}, which has {why}.")
            X = X.drop(columns=column)
    if not len(X.columns):
        raise TeachingError("No column is left to learn from.")
    return X


def _as_class_labels(y: NDArray[Any], say: Say) -> NDArray[Any]:
    with np.errstate(over="ignore"):
        if y.dtype.kind == "f" and (y == y.astype(np.float32).round()).all():
            return y.astype(np.int64)
    if y.dtype.kind == "U" and (odd := sorted(set(_NO_WORD) & set(y.tolist()))):
        say(Words("The label {odd!r} is read as a class. {classes} can leave it out.", odd=odd[0]))
    return y


def is_text(column: pd.Series) -> bool:
    return column.dtype.kind not in "biuf"


def features(table: Table, columns: list[str], largest: float = _LARGEST) -> pd.DataFrame:
    """Return some columns as a learner takes them: truth as numbers, and missing words as NaN."""
    X = table.frame[columns].copy(deep=False)
    for name in columns:
        if is_text(X[name]):
            X[name] = X[name].mask(X[name].isin(_NO_WORD))
        elif X[name].dtype.kind == "b":
            X[name] = X[name].astype(np.int64)
        elif len(rows := np.flatnonzero(np.abs(X[name].to_numpy()) > largest)):
            advice = "Empty the cell if it marks a missing value, or rescale the column, or pass "
            raise TeachingError(
                f"Line {table.lines[rows[0]]}, column {name!r}: {X[name].iloc[rows[0]]:g} is too "
                f"large. Above {largest:g}, a variance or a distance overflows a double.",
                Words(advice + "{drop:{name!r}}.", name=name),
            )
    return X


def say_label(name: str, say: Say) -> None:
    say(Words("The label is {name!r}. {label} chooses another column.", name=name))


def left_out(table: Table, rows: NDArray[np.bool_], why: str) -> str:
    count, first = int(rows.sum()), table.lines[rows.argmax()]
    return f"Left out {counted(count, 'row')} with {why}, from line {first}."


def _less(table: Table, columns: Sequence[str]) -> Table:
    """Drop columns of a table that was not read cell by cell."""
    dropped = [find_column(table.names, name) for name in columns]
    return replace(table, frame=table.frame.drop(columns=dropped))


def _numbers_the_rows(column: pd.Series) -> bool:
    """Tell whether a column only numbers the rows.

    Its whole numbers then never repeat, and are in order, leave few gaps, or are named so.
    """
    values = column.dropna()
    if is_text(column) or len(values) < 10 or (values % 1).any():
        return False
    if _IDENTIFIER.search(str(column.name)):
        return 2 * values.nunique() > len(values)
    in_order = values.is_monotonic_increasing or values.is_monotonic_decreasing
    return values.is_unique and (in_order or values.max() - values.min() < 1.5 * len(values))


def _chosen(labels: pd.Series, wanted: Sequence[str]) -> list[Any]:
    present = labels.dropna().unique().tolist()
    # A comma parts two classes, unless it is in the name of one.
    words = (w for text in wanted for w in ([text] if text in present else text.split(",")))
    return [find_class(present, word, Words("{classes}")) for word in words]
