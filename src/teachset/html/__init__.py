"""The one-page report."""

from teachset.html.page import write_report

__all__ = ["write_report"]
