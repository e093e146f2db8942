"""The kinds of column. A new kind takes one file here, and one line in `KINDS`."""

from teachset.data.columns.base import Columns, Reader
from teachset.data.columns.categories import Category
from teachset.data.columns.linked import Linked
from teachset.data.columns.numbers import Numbers

__all__ = ["KINDS", "Category", "Columns", "Linked", "Numbers", "Reader"]

KINDS: tuple[type[Columns], ...] = (Linked, Numbers, Category)
"""Each is offered the columns that those before it did not claim."""
