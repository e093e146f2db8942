"""From tables to the columns and the classes of a model that is fitted already."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from teachset._util.arrays import Bools
from teachset.cli.fitting.counting import count_alike
from teachset.cli.fitting.labels import as_classes, guess_label, named_label
from teachset.cli.fitting.readings import Readings, needed
from teachset.cli.fitting.rows import Data, Say, is_text, left_out, open_table, say_label
from teachset.cli.fitting.trial import Refusal, explained, first_taken, forms_for
from teachset.data.frames import Rows
from teachset.data.frames import columns as columns_of
from teachset.errors import TeachingError
from teachset.models.foreign import catboost_names
from teachset.models.inputs import Input, inputs_of
from teachset.models.libsvm.model import LibsvmModel, counting_doubts
from teachset.models.structure import feature_names, goes_by_position, lightgbm_in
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
    saved: Rows | None = None,
    every_row: bool = False,
    to_answer: bool = False,
) -> tuple[Any, list[Data]]:
    """Read from each source the model's columns, and the labels if the table has them.

    A LIBSVM model comes back with its features counted as the tables count them. ``saved`` are a
    set's rows, which show what the model does not. A row whose label is not a class of the model
    is left out or, with ``every_row``, refused. Rows ``to_answer`` need no labels, and a line
    that is passed over brings a warning, since it shifts the answers.
    """
    names, documents, prose = _outline(model, saved)
    # The reader's doubts wait until it is known what the model takes in each column.
    tables = [open_table(one, replace(options, documents=prose), say, ()) for one in sources]
    model, tables = count_alike(model, tables, options.zero_based, say)
    found: list[Data] = []
    for source, table in zip(sources, tables, strict=True):
        if documents:
            columns, name, spare = _documents(table, model, label, getattr(saved, "name", ""), say)
        else:
            table, columns, name, spare = _columns(table, model, label, names, say)
        names = names if names and len(names) == len(columns) else columns
        if lightgbm_in(model) and not found:
            names = _with_spaces(names, columns if saved is None else columns_of(saved) or names)
        if table.first_index is None and (doubts := counting_doubts(model, table.frame[columns])):
            raise TeachingError(*doubts)
        title = name if name and table.has_header else "label"
        # Until their cells are matched, the rows are their lines.
        data = Data(pd.Index(table.lines), None, title, zero_based=table.first_index == 0)
        if not to_answer and (classes := getattr(model, "classes_", None)) is not None:
            if name and not label and name != named_label(table):
                say_label(name, say)
            if name := name or _meant_as_label(table, spare, classes):
                none_known = as_classes(table, name, classes).isna().all()
                strict = every_row or (bool(label) and none_known)
                data = _labelled(data, table, name, classes, strict, say)
        inputs = [Input(columns[0], documents=True)] if documents else inputs_of(model, names)
        wanted = dict(zip(columns, inputs, strict=True))
        X, lines, warnings = _rows(model, table, source, wanted, data.X, saved, documents)
        if to_answer and (passed := table.passed_over(lines)):
            warnings += (_unanswered(passed, source),)
        found.append(replace(data, X=X, warnings=(*data.warnings, *warnings), lines=lines))
    return model, found


def _unanswered(lines: list[int], source: str) -> str:
    shown = ", ".join(map(str, lines[:5])) + (f" and {len(lines) - 5:,} more" * (len(lines) > 5))
    return (
        f"These lines of {source} get no answer: {shown}. If one is a case, pass --keep-rows, and "
        "write NA in it if it is empty."
    )


def _with_spaces(names: list[str], written: Sequence[Any]) -> list[str]:
    """Give a model's names for its columns the spaces that they have as the user writes them."""
    usual = {str(name).replace(" ", "_"): str(name) for name in written}
    return [usual.get(name, name) for name in names]


def for_training(
    model: Any, table: Table, source: str, label: str | None, saved: Rows | None, say: Say
) -> Data:
    """Read the model's columns and the true labels. A class that the model lacks is kept."""
    names, documents, _ = _outline(model, saved)
    if documents:
        columns, name, _ = _documents(table, model, label, getattr(saved, "name", ""), say)
        inputs = [Input(columns[0], documents=True)]
    else:
        table, columns, name, _ = _columns(table, model, label, names, say)
        inputs = inputs_of(model, names if names and len(names) == len(columns) else columns)
    if name is None:
        raise TeachingError("No column holds the labels.", Words("Name it with {label}."))
    if name in columns:
        raise TeachingError(f"{name!r} is one of the model's features.", Words("Check {label}."))
    if not label:
        say_label(name, say)
    y, known = _true_labels(table, name, getattr(model, "classes_", None))
    if not known.any():
        raise TeachingError(f"The label {name!r} has no values.", Words("Check {label}."))
    if not known.all():
        say(left_out(table, ~known, "no label"))
    wanted, lines = dict(zip(columns, inputs, strict=True)), table.lines[known]
    X, _, warnings = _rows(model, table, source, wanted, pd.Index(lines), saved, documents)
    return Data(X, y, name if table.has_header else "label", warnings, lines=lines)


def _true_labels(table: Table, name: str, classes: Any) -> tuple[NDArray[Any], Bools]:
    """Return the labels, in the type of the model's, and mark the rows that have one."""
    cells = table.frame[name] if classes is None else table.classes(name)
    positions = (
        pd.Series(np.nan, cells.index) if classes is None else as_classes(table, name, classes)
    )
    known, new = (cells.notna() | positions.notna()).to_numpy(), positions.isna().to_numpy()
    if classes is not None and new.all() and cells.nunique() > 1:
        raise TeachingError(
            f"The labels in {name!r} are {listing(cells.dropna().unique().tolist(), 4)}, and none "
            f"is one of the model's classes, {listing(classes, 4)}.",
            "Write them alike. If they are new classes, add some rows of a known one.",
        )
    if classes is not None and isinstance(classes[0], str):
        labels = cells.map(str).to_numpy(object, copy=True)
    else:
        labels = pd.to_numeric(table.frame[name], errors="coerce").to_numpy(float, copy=True)
        wrong = known & new & ~np.isfinite(labels)
        if classes is not None:
            wrong |= known & new & (labels != np.nan_to_num(labels).astype(classes.dtype))
        if wrong.any():
            what = "a number" if classes is None else f"like the classes, {listing(classes, 4)}"
            row = int(wrong.argmax())
            place = f"Line {table.lines[row]}, column {name!r}: {str(cells.iloc[row])!r}"
            raise TeachingError(f"{place} is not {what}.", Words("Correct it, or check {label}."))
    if classes is None:
        return labels[known], known
    labels[~new] = classes[positions[~new].to_numpy(int)]
    return labels[known].astype(str if classes.dtype.kind == "U" else classes.dtype), known


def takes_prose(model: Any, saved: Rows | None) -> bool:
    return _outline(model, saved)[2]


def _outline(model: Any, saved: Rows | None) -> tuple[list[str] | None, bool, bool]:
    """Return the model's column names, whether it takes documents, and whether any column does."""
    own = feature_names(model)
    names = own or [str(name) for name in columns_of(saved) or ()] or None
    width = len(names) if names else getattr(model, "n_features_in_", None)
    inputs = inputs_of(model, own or [f"x{at}" for at in range(width or 1)])
    documents = not width and (inputs[0].documents or len(getattr(saved, "shape", ())) == 1)
    prose = documents or any(one.documents or (one.beyond or one).documents for one in inputs)
    return names, documents, prose


def _meant_as_label(table: Table, spare: list[str], classes: Any) -> str | None:
    """Return the last spare column that has no class, but as few values as there are classes."""
    few = [one for one in spare if 1 < table.frame[one].nunique() <= len(classes)]
    unmatched = [one for one in few if as_classes(table, one, classes).isna().all()]
    return unmatched[-1] if unmatched else None


def for_set(
    lesson: TeachingSet,
    model: Any,
    sources: Sequence[str],
    options: TableOptions,
    label: str | None,
    say: Say,
) -> tuple[Any, list[Data]]:
    """Do as `for_model` does, but read the tables as they were when the saved set was taught."""
    if isinstance(model, LibsvmModel) and lesson._zero_based and options.zero_based is None:
        model = model._counted(zero_based=True)
    return for_model(model, sources, options, label, say, lesson.X)


def counted_like(lesson: TeachingSet, options: TableOptions) -> TableOptions:
    """Count LIBSVM's features as the set's own table did, unless a flag says how."""
    if lesson._zero_based and options.zero_based is None:
        return replace(options, zero_based=True)
    return options


def match_columns(names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """Return a different column for each wanted name, in the wanted order."""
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


def _rows(
    model: Any,
    table: Table,
    source: str,
    inputs: dict[str, Input],
    lines: pd.Index,
    saved: Rows | None,
    documents: bool,
) -> tuple[Rows, NDArray[Any], tuple[str, ...]]:
    """Return the rows as the model takes them, their lines, and what was doubtful in them."""
    columns = {wanted.name: name for name, wanted in inputs.items()}
    forms = forms_for(model, list(columns), saved, documents)
    try:
        readings = Readings(table, source, inputs, lines, saved)
        X, warnings = first_taken(model, readings, forms)
        return X, readings.lines.to_numpy(), warnings
    except Refusal as refusal:
        blamed = [columns[name] for name in refusal.columns]
        for name in blamed:
            if name in table.doubts and not inputs[name].categories:
                raise needed(table.doubts[name]) from refusal.error
        raise explained(refusal, source, table.written(blamed)) from refusal.error


def _documents(
    table: Table, model: Any, label: str | None, usual: object, say: Say
) -> tuple[list[str], str | None, list[str]]:
    """Find the documents' column, the labels' and the rest. ``usual`` is a saved set's name."""
    present, classes = table.names, getattr(model, "classes_", None)
    name = find_column(present, label) if label else None
    if name is None and (named_label(table) or (len(present) > 1 and classes is not None)):
        name = guess_label(table, present, classes)
    rest = [column for column in present if column != name]
    text = [column for column in rest if is_text(table.frame[column])] or rest
    named = (lookup(rest, str(word)) for word in (usual, "text", "document") if word)
    column = next(filter(None, named), text[0] if len(text) == 1 else None)
    if column is None:
        raise TeachingError(
            f"The model takes one column of documents, but the table has {listing(present)}.",
            Words("Name the label with {label}, and the rest with {drop}."),
        )
    spare = [one for one in rest if one != column]
    if name is None and (name := guess_label(table, spare, classes)):
        spare.remove(name)
    if spare:
        say(f"The documents are in {column!r}. The model does not use {listing(spare)}.")
    return [column], name, spare


def _columns(
    table: Table, model: Any, label: str | None, names: list[str] | None, say: Say
) -> tuple[Table, list[str], str | None, list[str]]:
    """Sort a table's columns into the model's features, the labels, and those that are neither."""
    classes, present, spare = getattr(model, "classes_", None), table.names, []
    name = find_column(present, label) if label else None
    # CatBoost takes an array too, so a table that lacks its names is matched by position.
    needs_names = feature_names(model) and not catboost_names(model)
    named = names and (needs_names or set(map(fold, names)) <= set(map(fold, present)))
    if names and goes_by_position(model) and set(map(fold, names)).isdisjoint(map(fold, present)):
        named = False
    if names and named and table.has_header:
        columns = match_columns(present, names)
        spare = [column for column in present if column not in columns]
        name = name or guess_label(table, spare, classes)
        if spare := [column for column in spare if column != name]:
            say(f"The model does not use {listing(spare)}.")
    else:
        width = len(names) if names else getattr(model, "n_features_in_", None)
        sparse = table.first_index is not None
        if name is None and (sparse or len(present) != width):
            name = guess_label(table, present, classes) if width or len(present) > 1 else None
            if name is None and (classes is None or sparse):
                name = present[-1] if width else None
        table, columns = _by_position(table, name, width, isinstance(model, LibsvmModel), say)
        if names and table.has_header and catboost_names(model):
            _check_places(columns, names, say)
    return table, columns, name, spare


def _check_places(columns: list[str], names: list[str], say: Say) -> None:
    """Refuse to match by position a column that the model knows in another place."""
    known = set(map(fold, names))
    renamed = {
        one: name for one, name in zip(columns, names, strict=True) if fold(one) != fold(name)
    }
    if not known.isdisjoint(map(fold, renamed)):
        match_columns(columns, names)
    say(f"The model's {listing(list(renamed.values()))} is read from {listing(list(renamed))}.")


def _by_position(
    table: Table, label: str | None, width: int | None, wider: bool, say: Say
) -> tuple[Table, list[str]]:
    columns = [column for column in table.names if column != label]
    found = len(columns)
    if width and found < width and table.first_index is not None:
        # The format leaves zeros out, so the last features may never appear.
        columns = [f"x{i + 1}" for i in range(width)]
        names = list(dict.fromkeys([*table.names, *columns]))
        return replace(table, frame=table.frame.reindex(columns=names, fill_value=0.0)), columns
    if width and found != width and not (wider and found > width and label):
        raise TeachingError(
            f"The model takes {width} features, but the table has {found}: {listing(columns)}.",
            Words("Name the label with {label}, and the rest with {drop}."),
        )
    if table.first_index is None:
        say("Columns are matched to the model by position.")
    return table, columns


def _labelled(data: Data, table: Table, name: str, classes: Any, strict: bool, say: Say) -> Data:
    """Add the labels that the model knows, and say what became of the others."""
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
        data = replace(data, X=data.X[~unknown], y=y)
    say(warning)
    return replace(data, warnings=(warning,))
