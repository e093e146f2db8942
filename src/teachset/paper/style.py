"""What the figures share. The colours are Okabe and Ito's, and shape repeats what colour says."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from teachset._util.arrays import Floats

BLUE, VERMILION, GREEN, PURPLE, GREY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#666666"


def new_figure(title: str, width: float, height: float) -> Figure:
    figure = Figure((width, height), layout=ConstrainedLayoutEngine(h_pad=0.1, w_pad=0.08))
    figure.suptitle(title, fontweight="bold")
    return figure


def draw_rows(ax: Any, X: Any, positive: Any) -> None:
    """Draw pluses and rings, so that a point with both labels shows as a plus in a ring."""
    X, positive = np.asarray(X), np.asarray(positive)
    common = {"linestyle": "", "markeredgewidth": 1.6, "zorder": 10}
    ring = {"marker": "o", "markersize": 9, "markerfacecolor": "none"}
    ax.plot(*X[positive].T, marker="+", markersize=8, color=BLUE, label="positive row", **common)
    ax.plot(*X[~positive].T, color=VERMILION, label="negative row", **ring, **common)


def on_grid(function: Callable[[Floats], Floats], low: Any, high: Any) -> list[Floats]:
    """Return the two coordinates and the values, as `contour` takes them."""
    first, second = np.meshgrid(*np.linspace(low, high, 140).T)
    values = function(np.column_stack([first.ravel(), second.ravel()]))
    return [first, second, values.reshape(first.shape)]


def draw_boundary(ax: Any, grid: Sequence[Floats], label: str, colour: str, dashes: str) -> None:
    if grid[2].min() < 0 < grid[2].max():
        ax.contour(*grid, [0], colors=colour, linestyles=dashes, linewidths=1.6)
    # Contours have no place in a legend, so an empty line stands for this one.
    ax.plot([], [], color=colour, linestyle=dashes, linewidth=1.6, label=label)


def add_legend(figure: Figure, columns: int) -> None:
    """Put one legend under all the panels, with each label once."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    figure.legend(
        entries.values(), entries, loc="outside lower center", ncols=columns, frameon=False
    )
