"""Colours, markers and labels that the plots share."""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation

from teachset._util.display import shorten
from teachset.errors import TeachingError

# Palettes for colour-blind readers. Eleven colours and eight shapes make 88 pairs.
_OKABE_ITO = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442")
_TOL_MUTED = ("#332288", "#882255", "#999933", "#44AA99")
COLOURS = _OKABE_ITO + _TOL_MUTED
_MARKERS = "osD^vPpX"

# A thin line inside a broad one, so that both show where they coincide.
TARGET_COLOUR, TARGET_WIDTH = "#A3A3A3", 4.0
STUDENT_COLOUR, STUDENT_WIDTH = "#111111", 1.1
FIGURE_SIZE = (5.4, 5.2)
_CHARACTERS_AN_INCH = 17


def colour(position: int) -> str:
    return COLOURS[position % len(COLOURS)]


def marker(position: int) -> str:
    return _MARKERS[position % len(_MARKERS)]


def label(value: Any, width: int = 24) -> str:
    """Escape a user's text, so that matplotlib shows it as it is."""
    return shorten(value, width).replace("$", r"\$")


def axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # Only here: importing it picks a back end.

        return pyplot.subplots(figsize=FIGURE_SIZE, layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise TeachingError(f"ax must be one matplotlib Axes, or None; got {type(ax).__name__}.")
    return ax


def remark(ax: Axes, *lines: str) -> None:
    """Say what a picture leaves out. With nothing to say, the caller's title stays."""
    if any(lines):
        ax.set_title("\n".join(filter(None, lines)), fontsize="small")


def legend_below(ax: Axes, handles: Sequence[Artist]) -> None:
    """Put the legend under the axis label, where it can hide no row."""
    longest = max(len(str(handle.get_label())) for handle in handles)
    inches = ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi
    drop = ScaledTranslation(0, -0.5, ax.figure.dpi_scale_trans)
    ax.legend(
        handles=handles,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + drop,
        ncols=max(1, min(int(_CHARACTERS_AN_INCH * inches) // (longest + 6), len(handles))),
        frameon=False,
        fontsize="small",
        columnspacing=1.2,
        handlelength=1.4,
        handletextpad=0.5,
        borderaxespad=0,
    )
