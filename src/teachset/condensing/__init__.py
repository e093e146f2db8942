"""Weighted rows that stand for the data: `condense`, `merge` and `update`."""
