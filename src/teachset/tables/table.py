"""What the table reader is given, and what it returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from teachset.arrays import Ints

Format = Literal["csv", "excel", "libsvm"]
Mark = Literal[".", ","]

Record = tuple[int, list[str]]
"""A row that is not empty: its line in the file, counted from 1, and its cells."""


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """Overrides for what is otherwise detected. Each matches one flag of the command."""

    format: Format | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: Mark | None = None
    header: bool | None = None
    skip_rows: int = 0
    sheet: str | None = None
    text_columns: tuple[str, ...] = ()
    drop_columns: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Table:
    """A file's rows.

    Attributes
    ----------
    frame : pandas.DataFrame of shape (n_rows, n_columns)
        Columns of integers, doubles, truth values or text. NaN marks a missing value.
    format : {"csv", "excel", "libsvm"}
    has_header : bool
        Without a header, the columns are named x1, x2 and so on.
    lines : ndarray of shape (n_rows,)
        Each row's line in the file.
    detected : tuple of str
        What was detected, skipped or converted, in words.
    spellings : mapping of str to pandas.Series
        The text of each column that loses something as numbers: 007, 36 months, TRUE.
    """

    frame: pd.DataFrame
    format: Format
    has_header: bool
    lines: Ints
    detected: tuple[str, ...]
    spellings: Mapping[str, pd.Series] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def classes(self, name: str) -> pd.Series:
        """A column as class labels, which are names even when they look like numbers."""
        return self.spellings.get(name, self.frame[name])
