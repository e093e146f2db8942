"""The first pass over many files: sample them all, for one learner that they can share."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from teachset._util.parallel import run
from teachset.cli.fitting.kinds import KINDS, Settings, make_learner
from teachset.cli.fitting.preprocessing import MOST_CATEGORIES, preprocessing, reach_of, seen
from teachset.cli.fitting.rows import Say, is_text, usable_columns
from teachset.cli.fitting.target import by_class, check_labels
from teachset.cli.fitting.training import Part, Reader
from teachset.data.examples import Examples, check_stackable, stacked
from teachset.errors import TeachingError
from teachset.models.structure import split_pipeline
from teachset.tables.table import fold
from teachset.wording import Words

_PILOT_ROWS = 100_000


@dataclass(frozen=True)
class Survey:
    whole: Part
    """The files as one."""
    reader: Reader
    """Reads each of them as the first was read."""


def surveyed(
    sources: Sequence[str],
    reader: Reader,
    most_rows: float,
    seed: int,
    n_jobs: int | None,
    progress: Callable[[str, int, int], None],
) -> Survey:
    quota = math.ceil(min(most_rows, _PILOT_ROWS) / len(sources)) if sources[1:] else most_rows
    parts = [first := _sampled(reader, quota, seed, sources[0])]
    if reader.model is None and first.first_index is None:
        reader = replace(reader, label=reader.label or first.label, columns=list(first.rows.X))
    for part in run(partial(_sampled, reader, quota, seed), sources[1:], n_jobs):
        parts.append(part)
        progress("reading the files", len(parts), len(sources))

    tables = [part.rows for part in parts]
    if reader.model is None and first.first_index is not None:
        tables = _equally_wide(parts, sources)
    check_stackable(tables, sources)
    _check_types(tables, sources)
    warnings = [text for part in parts for text in part.warnings]
    if reader.model is None:
        warnings += _spellings(tables, sources)
    said = dict.fromkeys(line for part in parts for line in part.said)
    whole = replace(first, rows=stacked(tables), n_rows=sum(part.n_rows for part in parts))
    return Survey(replace(whole, said=(*said,), warnings=(*dict.fromkeys(warnings),)), reader)


def _sampled(reader: Reader, most: float, seed: int, source: str) -> Part:
    """Draw rows at random, and add the first of each class, of each category and of each gap."""
    part = reader.part(source)
    if len(rows := part.rows) <= most:
        return part
    table = rows.X if isinstance(rows.X, pd.DataFrame) else pd.DataFrame()
    kinds = [cells if is_text(cells) else cells.isna() for _, cells in table.items()]
    firsts = [
        np.flatnonzero(~kind.duplicated())[: min(MOST_CATEGORIES, int(most))] for kind in kinds
    ]
    firsts.append(np.unique(rows.y if reader.classifies else rows.y > 0, return_index=True)[1])
    sure = np.unique(np.concatenate(firsts))
    rest = np.delete(np.arange(len(rows)), sure)
    drawn = np.random.default_rng(seed).permutation(rest)[: int(most)]
    scale = rows.weights[rest].sum() / (rows.weights[drawn].sum() or 1)
    weights = np.append(rows.weights[sure], scale * rows.weights[drawn])
    return replace(part, rows=replace(rows[np.append(sure, drawn)], weights=weights))


def _equally_wide(parts: Sequence[Part], sources: Sequence[str]) -> list[Examples]:
    """Put back the last features of LIBSVM files, which the format omits where they are zero."""
    counted_from = {part.first_index: source for part, source in zip(parts, sources, strict=True)}
    if {0, 1} <= set(counted_from):
        raise TeachingError(
            f"{counted_from[0]} has a feature 0, and {counted_from[1]} does not.",
            Words("If they all count from 0, pass {zero_based}."),
        )
    names = max((list(part.rows.X) for part in parts), key=len)
    return [replace(p.rows, X=p.rows.X.reindex(columns=names, fill_value=0.0)) for p in parts]


def _check_types(tables: Sequence[Examples], sources: Sequence[str]) -> None:
    typed: dict[str, dict[bool, str]] = {}
    for rows, source in zip(tables, sources, strict=True):
        for name, cells in rows.X.items() if isinstance(rows.X, pd.DataFrame) else ():
            if cells.notna().any():
                typed.setdefault(name, {}).setdefault(is_text(cells), source)
    for name, found in typed.items():
        if len(found) > 1:
            raise TeachingError(
                f"The column {name!r} holds numbers in {found[False]}, and text in {found[True]}.",
                Words("Correct it, or pass {text:{name!r}}.", name=name),
            )


def _spellings(tables: Sequence[Examples], sources: Sequence[str]) -> Iterator[str]:
    """Refuse labels, and warn of categories, that files write in different cases."""
    if found := _respelt([pd.Series(rows.y) for rows in tables], sources):
        raise TeachingError(f"As a label, {found}.", "Write the labels alike in every file.")
    for name in tables[0].X:
        if found := _respelt([rows.X[name] for rows in tables], sources):
            yield f"In the column {name!r}, {found}. They count as two categories."


def _respelt(columns: Sequence[pd.Series], sources: Sequence[str]) -> str | None:
    """Find a word that files spell differently. A file that has both spellings tells them apart."""
    files = [set(cells.dropna().map(str)) if is_text(cells) else set() for cells in columns]
    earlier: dict[str, tuple[str, str]] = {}
    for words, source in zip(files, sources, strict=True):
        for word in sorted(words):
            other, place = earlier.setdefault(fold(word), (word, source))
            if other != word and not any({other, word} <= own for own in files):
                return f"{place} has {other!r} and {source} has {word!r}"
    return None


def most_rows_for(model: Any) -> float:
    name = type(split_pipeline(model)[1]).__name__
    return next((k.most_rows for k in KINDS.values() if k.path.endswith(f".{name}")), math.inf)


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
