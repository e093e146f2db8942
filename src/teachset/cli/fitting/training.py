"""Read tables as training rows, and sample many of them for one learner that all can share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from teachset._util.arrays import Floats, Ints
from teachset.cli.fitting.kinds import KINDS, Settings, make_learner
from teachset.cli.fitting.matching import for_training, takes_prose
from teachset.cli.fitting.preprocessing import MOST_CATEGORIES, preprocessing, reach_of, seen
from teachset.cli.fitting.rows import Data, Say, for_fitting, is_text, open_table, usable_columns
from teachset.cli.fitting.target import by_class, check_labels
from teachset.data.examples import Examples, stacked
from teachset.data.frames import Rows
from teachset.errors import TeachingError
from teachset.tables import Table, TableOptions, find_column
from teachset.wording import Words


@dataclass(frozen=True)
class Part:
    """What one file gave."""

    rows: Examples
    """All of them, or a sample whose weights have the same sum."""
    n_rows: int
    label: str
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
    saved: Rows | None = None
    """A set's rows. They show what the model does not or, with no model, which columns to keep."""
    usual_label: str | None = None

    def examples(self, source: str) -> Examples:
        return self.part(source).rows

    def part(self, source: str, most: float = math.inf, seed: int = 0) -> Part:
        said: list[str] = []
        try:
            data, weights = self._read(source, said.append)
        except TeachingError as error:
            if source in error.cause:
                raise
            cause = Words("In {source}: {why}", source=source, why=error.cause)
            raise type(error)(cause, *error.remedies) from error
        rows = Examples(data.X, np.asarray(data.y), weights)
        rows = rows if weights.all() else rows[np.flatnonzero(weights)]
        some = rows if len(rows) <= most else _sample(rows, int(most), self.classifies, seed)
        return Part(some, len(rows), data.label, tuple(said), data.warnings)

    def _read(self, source: str, say: Say) -> tuple[Data, Floats]:
        if self.model is None:
            table = open_table(source, self.options, say)
        else:
            prose = takes_prose(self.model, self.saved)
            table = open_table(source, replace(self.options, documents=prose), say, ())
        table, weights = _without_weights(table, self.weight)
        if self.model is not None:
            label = self.label or (self.usual_label if self.usual_label in table.names else None)
            data = for_training(self.model, table, source, label, self.saved, say)
        else:
            how = self.label, self.classifies, self.classes, self.scale
            data = for_fitting(table, *how, say, every_column=True)
            if self.saved is not None:
                data = replace(data, X=_like(data.X, self.saved))
        weights = weights[np.isin(table.lines, np.asarray(data.lines))]
        if not weights.any():
            raise TeachingError("No row has both a label and a weight above 0.")
        return data, weights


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


def _like(X: pd.DataFrame, template: pd.DataFrame) -> pd.DataFrame:
    """Keep the template's columns. One with no values has no type of its own."""
    return X[template.columns].astype({n: object for n in template if is_text(template[n])})


def _sample(rows: Examples, count: int, classifies: bool, seed: int) -> Examples:
    """Draw rows at random, and add the first of each class, of each category and of each gap."""
    table = rows.X if isinstance(rows.X, pd.DataFrame) else pd.DataFrame()
    kinds = [cells if is_text(cells) else cells.isna() for _, cells in table.items()]
    firsts: list[Ints] = [np.flatnonzero(~k.duplicated())[:MOST_CATEGORIES] for k in kinds]
    firsts.append(np.unique(rows.y, return_index=True)[1] if classifies else np.arange(1))
    sure = np.unique(np.concatenate(firsts))[:count]
    rest = np.delete(np.arange(len(rows)), sure)
    drawn = np.random.default_rng(seed).permutation(rest)[:count]
    scale = rows.weights[rest].sum() / rows.weights[drawn].sum()
    weights = np.append(rows.weights[sure], scale * rows.weights[drawn])
    return replace(rows[np.append(sure, drawn)], weights=weights)


def joined(parts: Sequence[Part], sources: Sequence[str]) -> Examples:
    """Stack the files' rows. Refuse files that disagree, by name."""
    typed: dict[str, dict[bool, str]] = {}
    for part, source in zip(parts, sources, strict=True):
        try:
            stacked([parts[0].rows[np.arange(1)], part.rows[np.arange(1)]])
        except TeachingError as error:
            raise TeachingError(f"{sources[0]} and {source} do not match. {error.cause}") from error
        for name, cells in part.rows.X.items() if isinstance(part.rows.X, pd.DataFrame) else ():
            if cells.notna().any():
                typed.setdefault(name, {}).setdefault(is_text(cells), source)
    for name, found in typed.items():
        if len(found) > 1:
            raise TeachingError(
                f"The column {name!r} holds numbers in {found[False]}, and text in {found[True]}.",
                Words("Correct it, or pass {text:{name!r}}.", name=name),
            )
    return stacked([part.rows for part in parts])


def new_learner(
    rows: Examples,
    label: str,
    name: str,
    settings: Settings,
    scale: str | None,
    seed: int,
    say: Say,
) -> tuple[Any, Examples]:
    """Return the unfitted pipeline that the flags describe, and the rows in its columns."""
    check_labels(rows.y, label, name)
    rows = replace(rows, X=usable_columns(rows.X, say))
    some = rows.X.sample(frac=1, random_state=seed)
    # Later rows may have gaps, and the steps cannot change by then.
    steps, words = preprocessing(some, scale or "auto", some, gaps=True)
    spread = 1.0 if KINDS[name].classifies else float(rows.y.std()) or 1.0
    settings = by_class(settings, np.unique(rows.y))
    learner = make_learner(name, settings, reach_of(seen(steps, some)), spread, seed)
    say(f"The learner is {' '.join(repr(learner).split())} ({'; '.join(words)}).")
    return Pipeline([*steps, ("learner", learner)]), rows
