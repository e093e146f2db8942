"""The target and the student, drawn over one another with the teaching rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_hex, to_rgb
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from scipy import ndimage

from teachset._util.arrays import Floats
from teachset._util.quiet import expected_warnings
from teachset.errors import TeachingError
from teachset.plot import marks, style
from teachset.plot.plane import Plane, Predict, class_map, find_plane, grid, view_of
from teachset.plot.scene import Scene, evenly, make_scene, some_rows
from teachset.teaching_set import TeachingSet
from teachset.wording import counted

_MOST_ROWS = 1000
_MOST_DOTS = 2000
# From light to dark, yet light enough throughout for both models' lines to show on it.
_SHADES = LinearSegmentedColormap.from_list("values", ["#FFFBD9", "#BFE5D0", "#4FA6DD"])


def boundary(
    teaching_set: TeachingSet,
    model: Any,
    X: Any = None,
    *,
    ax: Axes | None = None,
    output: int = 0,
    legend: bool = True,
) -> Axes:
    """Draw the target's and the student's boundaries, with the teaching rows.

    The student is a real refit. Regressors get level lines, or curves if there is one feature.
    With more than two features, rows are projected on the first two principal components of
    what the learner sees, and the models are cut by that plane; the picture says so.

    Parameters
    ----------
    teaching_set : TeachingSet
    model : fitted estimator
        The target.
    X : array-like or data frame of shape (n_rows, n_features), optional
        Data to draw as faint dots. It also frames the view: a teaching row far outside it
        becomes an arrow at the edge.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    output : int, default=0
        Which of a regressor's outputs to draw.
    legend : bool, default=True
        Whether to put a legend under the axes.

    Returns
    -------
    matplotlib.axes.Axes
    """
    scene = make_scene(teaching_set, model, X)
    n_outputs = teaching_set.y.size // len(teaching_set)
    if not isinstance(output, int | np.integer) or not 0 <= output < n_outputs:
        raise TeachingError(f"output must be a position below {n_outputs}; got {output!r}.")
    return draw_boundary(scene, ax, output, legend)


def draw_boundary(scene: Scene, ax: Axes | None, output: int = 0, legend: bool = True) -> Axes:
    lesson = scene.teaching_set
    shown = evenly(len(lesson), _MOST_ROWS)
    with expected_warnings():
        plane = find_plane(scene, some_rows(lesson, shown))
    ax, view = style.axes(ax), view_of(plane.rows, plane.sample)
    ax.set(xlim=view[0], xlabel=style.label(plane.names[0], 48))
    if len(view) == 2:
        ax.set(ylim=view[1], ylabel=style.label(plane.names[1], 48))
    if scene.classifier:
        rows = _classes(ax, scene, plane, view, lesson.y[shown])
    else:
        rows = _values(ax, scene, plane, view, lesson.y[shown], output)

    remarks = [plane.remark]
    if len(shown) < len(lesson):
        remarks.append(f"{len(shown):,} of the {len(lesson):,} teaching rows")
    elif 2 * (spots := len(np.unique(plane.rows, axis=0))) < len(lesson):
        remarks.append(f"The {len(lesson):,} teaching rows lie at {counted(spots, 'spot')}")
    style.remark(ax, *remarks)
    ax.locator_params(axis="x", nbins=6)
    handles: list[Artist] = [
        Line2D([], [], color=colour, linewidth=width, label=name)
        for name, _, colour, width in _models(plane)
    ]
    if plane.sample is not None:
        handles.append(Line2D([], [], linestyle="none", marker=".", color="grey", label="data"))
    if legend:
        style.legend_below(ax, handles + rows)
    return ax


def _models(plane: Plane) -> Iterator[tuple[str, Predict, str, float]]:
    if plane.target is not None:
        yield "target", plane.target, style.TARGET_COLOUR, style.TARGET_WIDTH
    yield "student", plane.student, style.STUDENT_COLOUR, style.STUDENT_WIDTH


def _classes(ax: Axes, scene: Scene, plane: Plane, view: Floats, y: NDArray[Any]) -> list[Artist]:
    names, codes = [style.label(name) for name in scene.classes], scene.codes(y)
    colours = np.array([to_rgb(style.colour(code)) for code in range(len(names) + 1)])
    rows, dots = plane.rows, plane.sample
    expected = codes[:0] if dots is None else scene.codes(scene.target_outputs.labels)
    if len(view) == 1:
        # With one feature, the class takes the second axis.
        line = np.linspace(view[0, 0], view[0, 1], 1000)[:, None]
        for name, predict, colour, width in _models(plane):
            steps = scene.codes(predict(line))
            ax.plot(line, steps, drawstyle="steps-mid", color=colour, linewidth=width, gid=name)
        view = np.vstack([view, [-0.5, len(names) - 0.5]])
        ticks = evenly(len(names), 20)
        ax.set_yticks(ticks, [names[code] for code in ticks])
        ax.set(ylim=view[1], ylabel="predicted class")
        rows = np.column_stack([rows, codes])
        dots = None if dots is None else np.column_stack([dots, expected - 0.12])
    else:
        _regions(ax, scene, plane, view, colours)
    if dots is not None:
        _dots(ax, dots, colours[expected[:_MOST_DOTS]])
    return marks.class_marks(ax, rows, codes, names, view)


def _regions(ax: Axes, scene: Scene, plane: Plane, view: Floats, colours: Floats) -> None:
    for order, (name, predict, colour, width) in enumerate(_models(plane)):

        def classify(points: Floats, predict: Predict = predict) -> Any:
            return scene.codes(predict(points))

        codes = class_map(classify, view, doublings=3 if len(scene.classes) <= 3 else 2)
        if order == 0:
            tint = 0.87 + 0.13 * colours[codes]
            ax.imshow(tint, extent=_extent(view), origin="lower", aspect="auto")
        points = grid(view, len(codes))
        # Every border of the last class is also a border of another.
        for code in np.unique(codes)[:-1]:
            inside = ndimage.gaussian_filter((codes == code).astype(float), 1.2)
            if inside.min() < 0.5 < inside.max():
                ax.contour(
                    *points.T, inside.T, [0.5], colors=colour, linewidths=width, zorder=2 + order
                ).set_gid(name)


def _values(
    ax: Axes, scene: Scene, plane: Plane, view: Floats, y: NDArray[Any], output: int
) -> list[Artist]:
    labels = y.reshape(len(y), -1)[:, output].astype(float)
    what = "prediction" if y.size == len(y) else f"prediction of output {output}"
    points = np.linspace(view[0, 0], view[0, 1], 400)[:, None] if len(view) == 1 else grid(view, 61)
    flat = points.reshape(-1, len(view))
    surfaces = [
        predict(flat).reshape(len(flat), -1)[:, output].reshape(points.shape[:-1])
        for _, predict, _, _ in _models(plane)
    ]
    rows, area = plane.rows, marks.mark_size(len(y)) ** 2
    if len(view) == 1:
        for (name, _, colour, width), surface in zip(_models(plane), surfaces, strict=True):
            ax.plot(points, surface, color=colour, linewidth=width, gid=name)
        if plane.sample is not None:
            expected = np.asarray(scene.target_outputs.values)[:, output]
            _dots(ax, np.column_stack([plane.sample, expected]), "dimgrey")
        view = np.vstack([view, view_of(labels[:, None], surfaces[0][:, None])])
        ax.set(ylim=view[1], ylabel=what)
        rows, colours = np.column_stack([rows, labels]), [style.colour(0)] * len(y)
    else:
        low, high = view_of(surfaces[0].reshape(-1, 1), None)[0]
        scale = Normalize(low, high)
        image = ax.imshow(
            surfaces[0],
            norm=scale,
            cmap=_SHADES,
            extent=_extent(view),
            origin="lower",
            aspect="auto",
            interpolation="bilinear",
        )
        ax.figure.colorbar(image, ax=ax, label=f"{what}, and each row's label", extend="both")
        levels = np.asarray(MaxNLocator(8).tick_values(low, high))
        for (name, _, colour, width), surface in zip(_models(plane), surfaces, strict=True):
            crossed = levels[(surface.min() < levels) & (levels < surface.max())]
            if len(crossed):
                ax.contour(
                    *points.T, surface.T, crossed, colors=colour, linewidths=width, linestyles="-"
                ).set_gid(name)
        if plane.sample is not None:
            _dots(ax, plane.sample, "dimgrey")
        colours = [to_hex(shade) for shade in image.get_cmap()(scale(labels))]
    ax.scatter(
        rows[:, 0], rows[:, 1], s=area, c=colours, edgecolors="black", linewidths=0.7, zorder=4
    )
    key = Line2D([], [], linestyle="none", marker="o", color="black", label="teaching row")
    key.set_markerfacecolor(colours[0] if len(set(colours)) == 1 else "white")
    return [key, *marks.far_marks(ax, rows, colours, view)]


def _extent(view: Floats) -> tuple[float, float, float, float]:
    return view[0, 0], view[0, 1], view[1, 0], view[1, 1]


def _dots(ax: Axes, points: Floats, colours: Any) -> None:
    x, y = points[:_MOST_DOTS].T
    ax.scatter(x, y, s=6, c=colours, alpha=0.45, linewidths=0, rasterized=True)
