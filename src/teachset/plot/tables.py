"""The teaching rows themselves: a heat map, or pictures when they are images."""

import math
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from scipy import sparse

from teachset._util.arrays import Floats, Ints, dense
from teachset.data.frames import Rows, numbers, take
from teachset.errors import TeachingError
from teachset.limits import MAX_COLUMNS
from teachset.plot import style
from teachset.plot.scene import busiest_columns, check_set, evenly, some_rows
from teachset.store.containers import columns_of, is_documents
from teachset.store.preview import cell_text
from teachset.store.rows import feature_names
from teachset.teaching_set import TeachingSet

_MOST_ROWS, _MOST_COLUMNS, _MOST_IMAGES = 200, 200, 64
_MOST_TICKS, _MOST_NAMES = 24, 30
_MOST_WRITTEN_COLUMNS = 7


def rows(
    teaching_set: TeachingSet,
    *,
    ax: Axes | None = None,
    image_shape: tuple[int, ...] | Literal["auto"] | None = "auto",
) -> Axes:
    """Draw the teaching rows, sorted by label, as a heat map or as pictures.

    The heat map shades each column from its lowest value to its highest, and text in
    alphabetical order. A small table has its values written in. Wide sparse rows show their fullest
    columns, and documents their first words.

    Parameters
    ----------
    teaching_set : TeachingSet
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    image_shape : (height, width), (height, width, 3), "auto" or None, default="auto"
        Draw each row as an image of this shape, or with None as a line of the heat map. "auto"
        takes rows for square grey images if they are at least 8 by 8, and a value is much like
        the one that would lie below it.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_set(teaching_set)
    return draw_rows(teaching_set, ax, image_shape)


def draw_rows(lesson: TeachingSet, ax: Axes | None, image_shape: Any, written: bool = True) -> Axes:
    """Draw a set's rows. ``written`` lets a small heat map have its values written in."""
    y, probe = lesson.y, some_rows(lesson, evenly(len(lesson), _MOST_ROWS))
    width = 1 if is_documents(probe) else probe.shape[1]
    shape = guess_image_shape(probe) if image_shape == "auto" else image_shape
    if shape is not None and not _fits(shape, probe):
        raise TeachingError(
            "image_shape must be (height, width) or (height, width, 3), for rows of that many "
            f"numbers; got {image_shape!r} for rows of {width:,} values."
        )
    first = y.reshape(len(y), -1)[:, 0]
    order = np.argsort(pd.factorize(first, sort=True)[0], kind="stable")
    most = _MOST_TICKS if is_documents(probe) else _MOST_ROWS if shape is None else _MOST_IMAGES
    order = order[evenly(len(y), most)]
    ax, X = style.axes(ax), some_rows(lesson, order)
    shown = [f"{len(order):,} of {len(y):,} rows"] if len(order) < len(y) else []
    if is_documents(X):
        _openings(ax, X, first[order])
    elif shape is None:
        _heat_map(ax, X, first[order], written)
        ax.set_ylabel("label" if y.size == len(y) else "first label")
        if width > _MOST_COLUMNS:
            shown.append(f"{_MOST_COLUMNS} of {width:,} features")
    else:
        images = dense(X).reshape(len(order), *shape)
        _pictures(ax, images, first[order])
    style.remark(ax, ", ".join(shown))
    return ax


def guess_image_shape(X: Rows) -> tuple[int, int] | None:
    if is_documents(X) or X.shape[1] > MAX_COLUMNS:
        return None
    side = math.isqrt(X.shape[1])
    if side < 8 or side**2 != X.shape[1]:
        return None
    values = numbers(take(X, evenly(X.shape[0], 200)))
    if values is None or not np.isfinite(values).all():
        return None
    # In an image the pixel below is more alike than one half a line away. In a series it is less.
    below, across = (np.mean((values[:, n:] - values[:, :-n]) ** 2) for n in (side, side // 2))
    return (side, side) if below < 0.7 * across else None


def _fits(shape: Any, X: Rows) -> bool:
    if not isinstance(shape, tuple | list) or len(shape) < 2 or list(shape[2:]) not in ([], [3]):
        return False
    whole = all(isinstance(length, int | np.integer) and length > 0 for length in shape)
    return whole and (math.prod(shape),) == X.shape[1:] and numbers(X) is not None


def _openings(ax: Axes, documents: Rows, labels: Any) -> None:
    for row, text in enumerate(documents):
        ax.text(0.02, row, style.label(text, 56), va="center", fontsize="small", clip_on=True)
    ax.set_yticks(range(len(labels)), [style.label(cell_text(name, 3), 14) for name in labels])
    ax.set(xticks=[], ylim=(len(labels) - 0.5, -0.5), xlabel="document", ylabel="label")


def _heat_map(ax: Axes, X: Rows, labels: Any, written: bool) -> None:
    if sparse.issparse(X):
        kept = busiest_columns(X, _MOST_COLUMNS)
        names, columns = [f"x{position}" for position in kept], columns_of(dense(X[:, kept]))
    else:
        kept, every, table = evenly(X.shape[1], _MOST_COLUMNS), feature_names(X), columns_of(X)
        names, columns = [every[i] for i in kept], [table[i] for i in kept]
    shades = np.column_stack([_shades(column) for column in columns])
    colours = colormaps["cividis"].with_extremes(bad="white")
    image = ax.imshow(shades, cmap=colours, vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    bar = ax.figure.colorbar(image, ax=ax, fraction=0.04)
    bar.set_ticks([0, 1], labels=["low", "high"])
    bar.set_label("value within its column", labelpad=-14)

    ticks: Ints = np.arange(0, len(kept), math.ceil(len(kept) / _MOST_NAMES))
    size = "small" if len(ticks) <= 20 else "x-small"
    ax.set_xticks(ticks, [style.label(names[i], 18) for i in ticks], fontsize=size)
    if len(kept) > 3:
        ax.tick_params(axis="x", labelrotation=90)
    ax.set_xlabel("feature")
    changes = np.flatnonzero(labels[1:] != labels[:-1])
    if len(changes) < len(labels) / 2:
        ax.hlines(changes + 0.5, -0.5, len(kept) - 0.5, color="white", linewidth=1.5)
    ticks = _label_ticks(labels)
    ax.set_yticks(
        ticks, [style.label(cell_text(labels[i], 3), 14) for i in ticks], fontsize="small"
    )

    if written and len(labels) <= _MOST_TICKS and len(kept) <= _MOST_WRITTEN_COLUMNS:
        for (row, column), shade in np.ndenumerate(shades):
            value = columns[column][row]
            text = style.label(
                cell_text(value, 3) or "missing", 9 if isinstance(value, float) else 7
            )
            ink = "white" if shade < 0.55 else "black"
            ax.text(column, row, text, ha="center", va="center", color=ink, fontsize="x-small")


def _label_ticks(labels: Any) -> Ints:
    """Pick every row if there is room, and else rows where the label changes, well apart."""
    if len(labels) <= _MOST_TICKS:
        return np.arange(len(labels))
    ticks = [0]
    for row in np.flatnonzero(labels[1:] != labels[:-1]) + 1:
        if row - ticks[-1] >= len(labels) / _MOST_TICKS:
            ticks.append(int(row))
    return np.array(ticks)


def _shades(column: list[Any]) -> Floats:
    present = np.array([not pd.isna(value) for value in column])
    cells = [value for value, there in zip(column, present, strict=True) if there]
    values = numbers(cells)
    if values is None:
        values = np.unique([str(value) for value in cells], return_inverse=True)[1].astype(float)
    shades = np.full(len(column), np.nan)
    shades[present] = _unit_range(values) if cells else 0
    return shades


def _unit_range(values: Floats) -> Floats:
    low, span = np.nanmin(values), np.nanmax(values) - np.nanmin(values)
    return (values - low) / span if span > 0 else np.full(values.shape, 0.5)


def _pictures(ax: Axes, images: Floats, labels: Any) -> None:
    across = min(len(images), max(5, math.ceil(math.sqrt(len(images)))))
    height = images.shape[1] / images.shape[2]
    pitch = height + 0.05 * across + 0.1
    for number, (image, name) in enumerate(zip(_unit_range(images), labels, strict=True)):
        left, top = 1.12 * (number % across), pitch * (number // across)
        extent = (left, left + 1, top + height, top)
        ax.imshow(image, cmap="gray_r", vmin=0, vmax=1, extent=extent, interpolation="nearest")
        text = style.label(cell_text(name, 3), 56 // across)
        ax.text(left + 0.5, top + height + 0.05, text, ha="center", va="top", fontsize="small")
    ax.set(xlim=(-0.05, 1.12 * across - 0.07), ylim=(top + pitch, -0.05), xticks=[], yticks=[])
    ax.set_xlabel("each row as an image, over its label")
    ax.set_frame_on(False)
