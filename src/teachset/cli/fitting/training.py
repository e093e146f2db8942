"""Read a table as training rows: for a given learner, or in the columns of an earlier table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from teachset._util.arrays import Floats
from teachset.cli.fitting.labels import named_label
from teachset.cli.fitting.matching import for_training, takes_prose
from teachset.cli.fitting.rows import Data, Say, for_fitting, open_table
from teachset.data.examples import Examples
from teachset.errors import TeachingError
from teachset.store.rows import feature_names
from teachset.store.saved import weight_column
from teachset.tables import Table, TableOptions, find_column
from teachset.tables.table import lookup
from teachset.teaching_set import TeachingSet
from teachset.wording import Words, listing

_UNWEIGHTED = Words(
    "The set's data had sample weights, and these rows each weigh 1. {weight} names their column."
)


@dataclass(frozen=True)
class Part:
    """What one file gave."""

    rows: Examples
    """All of them, or a sample whose weights have the same sum."""
    n_rows: int
    label: str
    first_index: int | None
    """In LIBSVM's format, the index of the first feature."""
    said: tuple[str, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Reader:
    """Reads a file, here or on a worker. With a ``model``, cells are matched to what it takes."""

    options: TableOptions
    label: str | None
    weight: str | None
    classifies: bool = True
    classes: Sequence[str] = ()
    scale: str | None = None
    model: Any = None
    like: TeachingSet | None = None
    """The set that the model is from."""
    columns: Sequence[str] | None = None
    """With no model: those to keep."""

    def part(self, source: str) -> Part:
        said: list[str] = []
        with naming(source):
            table = self._opened(source, said.append)
            table, weights = _without_weights(table, self.weight)
            data = self._labelled(table, source, said.append)
            weights = weights[np.isin(table.lines, np.asarray(data.lines))]
            if not weights.any():
                raise TeachingError("No row has both a label and a weight above 0.")
        rows, warnings = Examples(data.X, np.asarray(data.y), weights), data.warnings
        rows = rows if weights.all() else rows[np.flatnonzero(weights)]
        if self.like is not None and self.weight is None and _was_weighted(self.like):
            warnings += (_UNWEIGHTED,)
        return Part(rows, len(rows), data.label, table.first_index, tuple(said), warnings)

    def _opened(self, source: str, say: Say) -> Table:
        if self.model is None:
            table = open_table(source, self.options, say)
        else:
            prose = takes_prose(self.model, getattr(self.like, "X", None))
            table = open_table(source, replace(self.options, documents=prose), say, ())
        if self.weight is None and (name := weight_column(Path(source))) in table.names:
            raise TeachingError(
                "These are a set's rows, which mean nothing without their weights.",
                Words("Pass {weight:{name}}.", name=name),
            )
        return table

    def _labelled(self, table: Table, source: str, say: Say) -> Data:
        if self.model is not None:
            saved = getattr(self.like, "X", None)
            return for_training(self.model, table, source, self._label_in(table), saved, say)
        # If the first file had no header, "label" only stands in for its label's name.
        unnamed = self.columns and self.label == "label" and not table.has_header
        how = None if unnamed else self.label, self.classifies, self.classes, self.scale
        data = for_fitting(table, *how, say, every_column=True)
        if self.columns is None:
            return data
        if table.first_index is not None:  # The format leaves zeros out.
            return replace(data, X=data.X.reindex(columns=self.columns, fill_value=0.0))
        return replace(data, X=_in_columns(data.X, self.columns, say))

    def _label_in(self, table: Table) -> str | None:
        """Find a set's label by name. A wrong guess would spoil the set for good."""
        if self.label or self.like is None or table.first_index is not None:
            return self.label
        if not table.has_header:
            spare = set(table.names) - set(feature_names(self.like.X))
            if len(spare) != 1:
                raise TeachingError(
                    f"No header says which of {listing(table.names)} is the set's label.",
                    Words("Name it with {label}, and any that the set does not use with {drop}."),
                )
            return spare.pop()
        if found := lookup(table.names, usual := self.like._label_name) or named_label(table):
            return found
        cause = f"The set's label is {usual!r}, and the columns are {listing(table.names)}."
        raise TeachingError(cause, Words("Name the label with {label}."))


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Say which file an error is about."""
    try:
        yield
    except TeachingError as error:
        if source in error.cause:
            raise
        cause = Words("In {source}: {why}", source=source, why=error.cause)
        raise type(error)(cause, *error.remedies) from error


def _was_weighted(lesson: TeachingSet) -> bool:
    return not np.isclose(np.asarray(lesson.sample_weight).sum(), lesson.report.stands_for or 0)


def _in_columns(X: pd.DataFrame, columns: Sequence[str], say: Say) -> pd.DataFrame:
    found = [lookup(list(X.columns), name) for name in columns]
    spare = [name for name in X.columns if name not in found]
    if absent := [name for name, own in zip(columns, found, strict=True) if own is None]:
        raise TeachingError(
            f"The first file has {listing(absent)}, and this one does not.",
            "Add it here, with empty cells if need be.",
            *([] if spare else ["Or, to do without, name this file first."]),
        )
    if spare:
        say(f"Left out {listing(spare)}, which the first file does not have.")
    return X[found].set_axis(list(columns), axis=1)


def _without_weights(table: Table, wanted: str | None) -> tuple[Table, Floats]:
    if wanted is None:
        return table, np.ones(len(table.lines))
    name = find_column(table.names, wanted)
    weights = pd.to_numeric(table.frame[name], errors="coerce").to_numpy(float)
    if len(bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
        raise TeachingError(
            f"Line {table.lines[bad[0]]}, column {name!r}: a weight must be a number of at least "
            f"0; got {table.frame[name].tolist()[bad[0]]!r:.40}.",
            "Write 0 to leave the row out.",
        )
    return replace(table, frame=table.frame.drop(columns=name)), weights
