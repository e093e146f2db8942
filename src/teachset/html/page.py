"""Put the findings, the pictures and the recipe together in one file."""

import base64
import io
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from teachset._util import atomic
from teachset._util.version import __version__
from teachset.data.frames import Rows, numbers
from teachset.errors import TeachingError
from teachset.html import findings
from teachset.html.recipe import recipe
from teachset.models.structure import name_of, split_pipeline
from teachset.plot import curves, tables
from teachset.plot.boundaries import draw_boundary
from teachset.plot.scene import Scene, make_scene, measured
from teachset.plot.scores import draw_scores
from teachset.report import EDITED
from teachset.report.text import figures
from teachset.store.containers import is_documents
from teachset.store.folder import PathLike, writing
from teachset.store.preview import first_rows
from teachset.teaching_set import TeachingSet

# Random rows are refitted several times, which is slow for a set larger than this.
_MOST_ROWS_TO_COMPARE = 1000
# Text stays text, so that the browser finds a font for any script.
_SVG = {"svg.fonttype": "none", "svg.hashsalt": "teachset", "font.size": 11}
_FIGURE_SIZE, _MARGIN = (5.4, 4.6), 0.08
_ROWS_AND_COLUMNS = 200, 100


def write_report(path: PathLike, teaching_set: TeachingSet, model: Any, X: Any = None) -> None:
    """Write one self-contained HTML page about a teaching set. It needs no network.

    Parameters
    ----------
    path : str or path-like
        The file to write. It is replaced whole, or not at all.
    teaching_set : TeachingSet
        The verdict and the figures for each class come from its report. A set from
        `TeachingSet.from_rows` has none, and is measured on ``X``.
    model : fitted estimator
        The target.
    X : array-like or data frame of shape (n_rows, n_features), optional
        Rows on which the model is used. Up to 4,000 of them are used for the plots, a
        regressor's errors for each output and the timing; the page says that these are not held
        out.
    """
    if Path(path).exists() and not Path(path).is_file():
        raise TeachingError(f"{path} is not a file. Give a file's name, such as report.html.")
    teaching_set = measured(teaching_set, model, X)
    scene = make_scene(teaching_set, model, X)
    lesson, report, speed = teaching_set, teaching_set.report, findings.time_predictions(scene)
    try:
        code, no_code = recipe(teaching_set), None
    except TeachingError as error:
        code, no_code = None, str(error)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("teachset.html", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    errors = findings.class_errors if scene.classifier else findings.output_errors
    page = environment.get_template("page.html").render(
        scene=scene,
        report=report,
        edited=any(note in report.notes for note in EDITED.values()),
        verdict=findings.verdict(scene, speed),
        figures=figures(report),
        measured=findings.rows_measured(report),
        speed=speed,
        target=name_of(scene.model),
        learner=findings.trained_in(scene.student),
        supports=[_support_vectors(scene.model), _support_vectors(scene.student)],
        n_sample=0 if scene.sample is None else scene.sample.shape[0],
        pictures=_pictures(scene),
        draws=curves.DRAWS,
        errors=errors(scene),
        rows=first_rows(
            lesson.X, lesson.y, lesson.sample_weight, lesson._label_name, _ROWS_AND_COLUMNS
        ),
        code=code,
        no_code=no_code,
        version=__version__,
    )
    with writing(path):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        atomic.write_file(Path(path), page.encode(errors="replace"))


def _support_vectors(model: Any) -> int | None:
    vectors = getattr(split_pipeline(model)[1], "support_vectors_", None)
    return None if vectors is None else vectors.shape[0]


def _pictures(scene: Scene) -> dict[str, str]:
    lesson = scene.teaching_set
    pictures = {"scores": _picture(lambda ax: draw_scores(scene, ax))}
    if not is_documents(lesson.X):
        # Real rows show more plainly than made ones whether they are images.
        shape = tables.guess_image_shape(scene.rows)
        pictures["rows"] = _picture(lambda ax: tables.draw_rows(lesson, ax, shape, written=False))
        if lesson.X.shape[1] <= 2 and all(map(_is_numeric, (lesson.X, scene.rows))):
            pictures["boundary"] = _picture(lambda ax: draw_boundary(scene, ax))
    small = scene.sample is not None and len(lesson) <= min(_MOST_ROWS_TO_COMPARE, scene.n_rows / 2)
    if lesson.report.keeps == "training":
        if lesson.report.update_error is not None:
            pictures["updates"] = _picture(lambda ax: curves.draw_updates(lesson.report, ax))
    elif small and curves.metric_of(lesson.report):
        pictures["curve"] = _picture(lambda ax: curves.draw_curve([lesson], scene, ax))
    return pictures


def _is_numeric(X: Rows) -> bool:
    return (values := numbers(X)) is not None and bool(np.isfinite(values).all())


def _picture(draw: Callable[[Axes], object]) -> str:
    """Turn a drawing into a data address. Inside an ``img``, an SVG can run and fetch nothing."""
    content = io.BytesIO()
    with matplotlib.style.context(["default", _SVG]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        # A layout engine, or a "tight" box, would draw everything several times over.
        figure = Figure(figsize=_FIGURE_SIZE)
        draw(figure.add_subplot())
        box = figure.get_tightbbox().padded(_MARGIN)
        figure.savefig(content, format="svg", dpi=150, bbox_inches=box, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(content.getvalue()).decode()}"
