"""The teaching rows as marks, with those that carry two labels and those out of view."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.transforms import Affine2D
from scipy.spatial import KDTree

from teachset._util.arrays import Bools, Floats, Ints
from teachset.plot import style

# Marks closer than this share of the view hide one another.
_ONE_SPOT = 0.004
_MOST_IN_LEGEND = 30
_ARROW = [(1.0, 0.0), (-0.8, 0.7), (-0.3, 0.0), (-0.8, -0.7), (1.0, 0.0)]


def mark_size(n_rows: int) -> float:
    return float(np.clip(45 / n_rows**0.4, 3, 8))


def in_view(points: Floats, view: Floats) -> Bools:
    return np.asarray(((points >= view[:, 0]) & (points <= view[:, 1])).all(axis=1))


def class_marks(
    ax: Axes, points: Floats, codes: Ints, names: list[str], view: Floats
) -> list[Artist]:
    """Draw each row in its class's colour and shape, and return the legend's entries."""
    size, inside = mark_size(len(points)), in_view(points, view)
    scaled = (points - view[:, 0]) / np.ptp(view, axis=1)
    rivals = np.full(len(points), -1)
    for code in np.unique(codes):
        others, own = np.flatnonzero(codes != code), np.flatnonzero((codes == code) & inside)
        if len(others):
            distances, nearest = KDTree(scaled[others]).query(scaled[own])
            close = distances < _ONE_SPOT
            rivals[own[close]] = codes[others[nearest[close]]]

    handles: list[Artist] = []
    for code, name in enumerate(names):
        own = inside & (codes == code) & (rivals < 0)
        handles.append(
            _marks(ax, points[own], style.marker(code), size, style.colour(code), f"class {name}")
        )
    handles = handles if len(handles) <= _MOST_IN_LEGEND else []

    pairs = np.sort(np.column_stack([codes, rivals]), axis=1)
    for number, pair in enumerate(np.unique(pairs[rivals >= 0], axis=0)):
        spots = points[(pairs == pair).all(axis=1)]
        halves = _marks(ax, spots, "o", size + 2.5, style.colour(pair[0]), "both labels")
        halves.set(fillstyle="left", markerfacecoloralt=style.colour(pair[1]))
        if number == 0:
            handles.append(halves)
    return handles + far_marks(ax, points, [style.colour(code) for code in codes], view)


def far_marks(ax: Axes, points: Floats, colours: list[str], view: Floats) -> list[Artist]:
    """Draw an arrow at the edge for each row out of view, pointing to it from the middle."""
    far = np.flatnonzero(~in_view(points, view))
    middle, half = view.mean(axis=1), np.ptp(view, axis=1) / 2
    for row in far:
        offset = (points[row] - middle) / half
        edge = middle + 0.96 * half * offset / np.abs(offset).max()
        turn = Affine2D().rotate(np.arctan2(offset[1], offset[0]))
        _marks(ax, edge[None], MarkerStyle(_ARROW, transform=turn), 11, colours[row], "_far")
    if not len(far):
        return []
    name = f"{len(far):,} out of view"
    return [_marks(ax, points[:0], MarkerStyle(_ARROW), 10, "white", name)]


def _marks(
    ax: Axes, points: Floats, shape: str | MarkerStyle, size: float, colour: str, name: str
) -> Line2D:
    return ax.plot(
        *points.T,
        linestyle="none",
        marker=shape,
        markersize=size,
        markerfacecolor=colour,
        markeredgecolor="black",
        markeredgewidth=0.1 * size,
        zorder=4,
        label=name,
    )[0]
