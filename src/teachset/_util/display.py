"""Short tables of text, for the page and for notebooks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any


@dataclass(frozen=True)
class TextTable:
    header: Sequence[str]
    lines: Sequence[Sequence[str]]
    caption: str = ""
    """What is left out, if anything is."""


def shorten(value: Any, width: int) -> str:
    """Return a cell or a name on one line of at most ``width`` characters."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(value)[: width + 1])
    return text if len(text) <= width else f"{text[: width - 1]}…"


def for_notebook(grids: Iterable[TextTable]) -> str:
    # These classes stop a notebook from reading text between dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(_table, grids))}</div>'


def _table(grid: TextTable) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        parts = (f'<{tag} style="text-align: left">{escape(cell)}</{tag}>' for cell in cells)
        return f"<tr>{''.join(parts)}</tr>"

    head = f"<thead>{line('th', grid.header)}</thead>" if grid.header else ""
    body = "".join(line("td", cells) for cells in grid.lines)
    caption = f"<p><small>{escape(grid.caption)}</small></p>" if grid.caption else ""
    return f"<table>{head}<tbody>{body}</tbody></table>{caption}"
