"""Find a table's labels, and match them to a model's classes as people write them."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from teachset.errors import TeachingError
from teachset.tables import Table
from teachset.tables.columns import MISSING
from teachset.tables.table import fold
from teachset.wording import Words, listing

LABEL_NAMES = ("label", "class", "target", "y")


def named_label(table: Table) -> str | None:
    named = [name for word in LABEL_NAMES for name in table.names if fold(name) == word]
    # Beside an x, a y is a coordinate.
    if named and not (fold(named[0]) == "y" and "x" in map(fold, table.names)):
        return named[0]
    return None


def guess_label(table: Table, spare: list[str], classes: ArrayLike | None) -> str | None:
    """Find the spare column named as a label, or the last or first if it holds the classes."""
    if (named := named_label(table)) in spare:
        return named
    if classes is None:
        return spare[0] if len(spare) == 1 else None
    for name in [*spare[-1:], *spare[:1]]:
        known, distinct = as_classes(table, name, classes), table.frame[name].nunique()
        if distinct <= 2 * np.size(classes) and known.nunique() >= min(2, distinct) > 0:
            return name
    return None


def as_classes(table: Table, name: str, classes: ArrayLike) -> pd.Series:
    """Return each label's position among the classes, or NaN. A file's 1 matches 1.0 or "1"."""
    labels = table.classes(name)
    known = np.asarray(classes).tolist()
    exact = {str(value): position for position, value in enumerate(known)}
    alike = {_key(value): position for position, value in enumerate(known)}
    found = {one: exact.get(str(one), alike.get(_key(one), math.nan)) for one in labels.unique()}
    positions = labels.map(found).astype(float)
    # Cleaning can make one class of two, such as " a" and "a", or lose one, such as "NA" or "".
    if len(alike) < len(known) or any(text.strip().lower() in MISSING for text in exact):
        written = table.written([name])[name].loc[table.lines].fillna("")
        return written.map(exact).astype(float).set_axis(labels.index).fillna(positions)
    return positions


def find_class(present: Sequence[Any], word: str, option: Words) -> Any:
    """Return the class that ``word``, which was given to ``option``, means."""
    for same in (str, _key):
        for label in present:
            if same(label) == same(word):
                return label
    cause = "{option} names {word!r}, but the classes are {present}."
    raise TeachingError(Words(cause, option=option, word=word, present=listing(present)))


def _key(label: object) -> float | str:
    # In rows.csv an apostrophe guards text that a spreadsheet would run.
    text = fold(str(label)).removeprefix("'")
    with suppress(ValueError):
        return float({"true": "1", "false": "0"}.get(text, text))
    return text
