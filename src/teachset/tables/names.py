"""Find columns by name, as people type them."""

import re
import unicodedata
from collections.abc import Sequence

from teachset.errors import TeachingError


def fold(name: str) -> str:
    """A name without its case, its stray spaces, or its way of joining words."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def listing(names: Sequence[object], most: int = 12) -> str:
    shown = ", ".join(repr(str(name)) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def lookup(names: Sequence[str], wanted: Sequence[str]) -> list[str | None]:
    """The column that each wanted name means, or None. An exact match comes first."""
    exact = set(names)
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(fold(name), []).append(name)
    found: list[str | None] = []
    for name in wanted:
        matches = [name] if name in exact else alike.get(fold(name), [])
        if len(matches) > 1:
            raise TeachingError(f"{name!r} could be any of {listing(matches)}. Rename one of them.")
        found.append(matches[0] if matches else None)
    return found


def find_column(names: Sequence[str], wanted: str) -> str:
    """The column with this name or, failing that, at this position, counted from 1."""
    (name,) = lookup(names, [wanted])
    if name is not None:
        return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise TeachingError(f"There is no column {wanted!r}. The columns are {listing(names)}.")


def match_columns(names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """A different column for each wanted name, in the wanted order."""
    found = lookup(names, wanted)
    taken: dict[str, str] = {}
    for name, match in zip(wanted, found, strict=True):
        if match is not None and (match not in taken or match == name):
            taken[match] = name
    absent = [
        name for name, match in zip(wanted, found, strict=True) if taken.get(match or "") != name
    ]
    if absent:
        raise TeachingError(
            f"The model needs columns that the table lacks: {listing(absent)}. "
            f"The table has {listing(names)}."
        )
    return list(taken)
