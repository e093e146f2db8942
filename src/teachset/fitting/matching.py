"""From tables to the columns and the classes of a model that is fitted already."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from teachset.data.frames import columns as columns_of
from teachset.errors import TeachingError
from teachset.fitting.counting import count_alike
from teachset.fitting.labels import LABEL_NAMES, as_classes, guess_label, named_label
from teachset.fitting.rows import Data, Say, features, is_text, left_out, open_table, say_label
from teachset.models.anatomy import feature_names
from teachset.models.libsvm.model import LibsvmModel, counting_doubts
from teachset.tables import Table, TableOptions, find_column
from teachset.tables.table import fold, lookup
from teachset.teaching_set import TeachingSet
from teachset.wording import Words, listing


def for_model(
    model: Any,
    sources: Sequence[str],
    options: TableOptions,
    label: str | None,
    say: Say,
    names: list[str] | None = None,
    every_row: bool = False,
) -> tuple[Any, list[Data]]:
    """The model, and from each source its columns, with the labels if the table has them.

    A LIBSVM model comes back with its features counted as the tables count them. ``names`` are a
    saved set's columns, which stand in where the model knows none. A row whose label is not a
    class of the model is left out or, with ``every_row``, refused.
    """
    own = feature_names(model)
    needed = own and [*own, *([label] if label else LABEL_NAMES)]
    tables = [open_table(source, options, say, needed) for source in sources]
    model, tables = count_alike(model, tables, options.zero_based, say)
    found = []
    for table in tables:
        X, name, spare = _columns(table, model, label, own or names, say)
        if table.first_index is None and (doubts := counting_doubts(model, X)):
            raise TeachingError(*doubts)
        if name and not label and name != named_label(table) and hasattr(model, "classes_"):
            say_label(name, say)
        title = name if name and table.has_header else "label"
        data = Data(X, None, title, zero_based=table.first_index == 0)
        if (classes := getattr(model, "classes_", None)) is not None:
            # Where no column holds the classes, one with as few values may be meant to.
            few = [one for one in spare if 1 < table.frame[one].nunique() <= len(classes)]
            unmatched = [one for one in few if as_classes(table, one, classes).isna().all()]
            if name := name or next(reversed(unmatched), None):
                none_known = as_classes(table, name, classes).isna().all()
                strict = every_row or (bool(label) and none_known)
                data = _labelled(data, table, name, classes, strict, say)
        found.append(data)
        names = list(X.columns)
    return model, found


def for_set(
    lesson: TeachingSet,
    model: Any,
    sources: Sequence[str],
    options: TableOptions,
    label: str | None,
    say: Say,
) -> tuple[Any, list[Data]]:
    """As `for_model`, with the tables read as they were when the saved set was taught."""
    names = columns_of(lesson.X)
    if isinstance(lesson.X, pd.DataFrame):
        # A column of codes that was taught as text must be read as text again.
        text = [str(name) for name, column in lesson.X.items() if is_text(column)]
        options = replace(options, text_columns=(*options.text_columns, *text))
    if isinstance(model, LibsvmModel) and lesson._zero_based and options.zero_based is None:
        model = model._counted(zero_based=True)
    model, found = for_model(model, sources, options, label, say, names and list(map(str, names)))
    named = hasattr(model, "feature_names_in_")
    return model, [
        data if named or names == list(data.X) else replace(data, X=data.X.to_numpy())
        for data in found
    ]


def match_columns(names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """A different column for each wanted name, in the wanted order."""
    alike = defaultdict(list)
    for name in names:
        alike[fold(name)].append(name)
    found = {name: lookup(alike[fold(name)], name) for name in wanted}
    taken: dict[str | None, str] = {}
    for name, match in found.items():
        if match is not None and (match not in taken or match == name):
            taken[match] = name
    if absent := [name for name, match in found.items() if taken.get(match) != name]:
        raise TeachingError(
            f"The model needs columns that the table lacks: {listing(absent)}. "
            f"The table has {listing(names)}."
        )
    return list(map(str, found.values()))


def _columns(
    table: Table, model: Any, label: str | None, names: list[str] | None, say: Say
) -> tuple[pd.DataFrame, str | None, list[str]]:
    """The model's features, the labels' column, and the columns that are neither."""
    classes, present, spare = getattr(model, "classes_", None), table.names, []
    name = find_column(present, label) if label else None
    named = names and (feature_names(model) or set(map(fold, names)) <= set(map(fold, present)))
    if names and named and table.has_header:
        columns = match_columns(present, names)
        spare = [column for column in present if column not in columns]
        name = name or guess_label(table, spare, classes)
        if spare := [column for column in spare if column != name]:
            say(f"The model does not use {listing(spare)}.")
        X = features(table, columns)
    else:
        width = len(names) if names else getattr(model, "n_features_in_", None)
        sparse = table.first_index is not None
        if name is None and (sparse or len(present) != width):
            name = guess_label(table, present, classes)
            if name is None and (classes is None or sparse):
                name = present[-1] if width else None
        X = _by_position(table, name, width, isinstance(model, LibsvmModel), say)
    if names and len(names) == X.shape[1]:
        X.columns = names
    return X, name, spare


def _by_position(
    table: Table, label: str | None, width: int | None, wider: bool, say: Say
) -> pd.DataFrame:
    X = features(table, [column for column in table.names if column != label])
    found = X.shape[1]
    if width and found < width and table.first_index is not None:
        # The format leaves zeros out, so the last features may never appear.
        return X.reindex(columns=[f"x{i + 1}" for i in range(width)], fill_value=0.0)
    if width and found != width and not (wider and found > width and label):
        raise TeachingError(
            f"The model takes {width} features, but the table has {found}: "
            f"{listing(list(X.columns))}.",
            Words("Name the label with {label}, and the rest with {drop}."),
        )
    if table.first_index is None:
        say("Columns are matched to the model by position.")
    return X


def _labelled(data: Data, table: Table, name: str, classes: Any, strict: bool, say: Say) -> Data:
    """With the labels that the model knows. It is said what became of the others."""
    positions, labels = as_classes(table, name, classes), table.classes(name)
    unknown = positions.isna().to_numpy()
    y = np.asarray(classes)[positions[~unknown].to_numpy(int)]
    if not unknown.any():
        return replace(data, y=y)
    strange = listing(labels[unknown].fillna("").unique().tolist(), 4)
    known = f"the model's classes, {listing(list(classes), 4)}"
    if strict:
        row = int(unknown.argmax())
        place = f"Line {table.lines[row]}, column {name!r}: {str(labels.iloc[row])!r}"
        raise TeachingError(f"{place} is not one of {known}.", Words("Check {label}."))
    if unknown.all():
        warning = (
            f"The labels in the column {name!r} ({strange}) are not among {known}, so they are "
            "not used, and give no accuracy."
        )
    else:
        warning = left_out(table, unknown, f"a label ({strange}) that is not one of {known}")
        data = replace(data, X=data.X[~unknown].reset_index(drop=True), y=y)
    say(warning)
    return replace(data, warnings=(warning,))
