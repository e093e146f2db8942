"""The line or plane that a boundary is drawn in, and the two models' answers on it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from sklearn.utils.extmath import randomized_svd

from teachset._util.arrays import Floats, Ints, blocks, dense
from teachset._util.quiet import expected_warnings
from teachset.data.frames import Rows, like, numbers, take
from teachset.errors import TeachingError
from teachset.models.structure import split_pipeline
from teachset.plot.scene import Scene, busiest_columns
from teachset.store.containers import is_documents
from teachset.store.rows import feature_names

Predict = Callable[[Floats], NDArray[Any]]

_COARSE_CELLS = 64
_MOST_SPARSE_COLUMNS = 1000


@dataclass(frozen=True)
class Plane:
    """Rows as coordinates of shape (n, 1) or (n, 2), and models as functions of coordinates."""

    rows: Floats
    sample: Floats | None
    names: list[str]
    remark: str
    """How the plane was chosen, unless it is simply the features'."""
    target: Predict | None
    """None when the target cannot be asked about the points that the learner sees."""
    student: Predict


def find_plane(scene: Scene, rows: Rows) -> Plane:
    """Choose the user's own features if they can be drawn, or else those that the learner sees."""
    steps, student = split_pipeline(scene.student)
    tables = [rows] if scene.sample is None else [rows, scene.sample]
    own_steps, target = split_pipeline(scene.model)
    probe = take(tables[-1], slice(20))
    shared = False
    with suppress(TeachingError):
        own, seen = (side.transform(probe, keep_sparse=True) for side in (own_steps, steps))
        shared = own.shape == seen.shape and abs(own - seen).max() <= 1e-8 + 1e-5 * abs(seen).max()

    plain = [] if is_documents(rows) or sparse.issparse(rows) else list(map(numbers, tables))
    finite = [values for values in plain if values is not None and np.isfinite(values).all()]
    if len(finite) == len(tables) and (rows.shape[1] <= 2 or not shared or not steps.named):
        plane = _plane(finite, feature_names(rows), scene.model, scene.student, partial(like, rows))
        view = view_of(plane.rows, plane.sample)
        corners = np.array(list(product(*view)))
        # A step may refuse made points: an encoder of numbered categories, or a logarithm.
        with suppress(ValueError, TypeError), np.errstate(all="ignore"):
            for predict in filter(None, [plane.target, plane.student]):
                predict(corners)
            return plane
    points = [steps.transform(table, keep_sparse=True) for table in tables]
    width = points[0].shape[1]
    names = [f"learner's input {i + 1}" for i in range(min(width, 2))]
    target = target if shared else None
    if not sparse.issparse(points[0]):
        return _plane([dense(table) for table in points], names, target, student, np.asarray)
    kept = busiest_columns(sparse.vstack(points), _MOST_SPARSE_COLUMNS)

    def spread_out(values: Floats) -> Rows:
        narrow = sparse.csr_matrix(values)
        parts = narrow.data, kept[narrow.indices].astype(np.int32), narrow.indptr
        return sparse.csr_matrix(parts, shape=(len(values), width))

    narrowed = [dense(sparse.csr_matrix(table)[:, kept]) for table in points]
    plane = _plane(narrowed, names, target, student, spread_out)
    if len(kept) == width:
        return plane
    note = f"Only the {len(kept):,} fullest of {width:,} sparse columns; the rest are taken as zero"
    return replace(plane, remark=f"{plane.remark}\n{note}")


def _plane(
    tables: list[Floats],
    names: list[str],
    target: Any,
    student: Any,
    as_input: Callable[[Floats], Rows],
) -> Plane:
    width, remark = tables[0].shape[1], ""
    centre, basis = np.zeros(width), np.eye(min(width, 2))
    if width > 2:
        centre = tables[-1].mean(axis=0)
        # Two rows of zeros change nothing, and give a set of one row its two directions.
        spread = np.vstack([tables[-1] - centre, np.zeros((2, width))])
        _, lengths, basis = randomized_svd(spread, 2, random_state=0)
        shares = lengths**2 / (np.sum(spread**2) or 1.0)
        names = [f"principal component {i + 1} ({shares[i]:.0%} of variance)" for i in (0, 1)]
        remark = f"Rows projected from {width:,} dimensions; models cut by this plane"

    def asker(model: Any) -> Predict:
        def ask(coordinates: Floats) -> NDArray[Any]:
            parts = (coordinates[part] for part in blocks(len(coordinates), 1, 1000))
            with expected_warnings():
                answers = [model.predict(as_input(centre + part @ basis)) for part in parts]
            return np.concatenate(answers)

        return ask

    rows, *sample = ((table - centre) @ basis.T for table in tables)
    if target is None:
        remark = f"{remark}\nThe target reads other inputs, so it is not drawn".strip()
    asked = None if target is None else asker(target)
    return Plane(rows, sample[0] if sample else None, names, remark, asked, asker(student))


def view_of(rows: Floats, sample: Floats | None) -> Floats:
    """Choose limits, of shape (n_axes, 2), that hold the data and the teaching rows near it."""
    low, high = rows.min(axis=0), rows.max(axis=0)
    if sample is not None and np.ptp(sample, axis=0).all():
        inner = np.quantile(sample, [0.01, 0.99], axis=0)
        reach = 0.75 * np.where(inner[1] > inner[0], inner[1] - inner[0], np.ptp(sample, axis=0))
        both = np.vstack([rows, sample])
        near = both[((both >= inner[0] - reach) & (both <= inner[1] + reach)).all(axis=1)]
        near = np.vstack([near, inner])
        low, high = near.min(axis=0), near.max(axis=0)
    size = np.maximum(np.abs(low), np.abs(high))
    flat = high - low <= 1e-9 * size.max()
    margin = np.where(flat, size.max() or 1.0, 0.07 * (high - low))
    return np.column_stack([low - margin, high + margin])


def grid(view: Floats, n_points: int) -> Floats:
    """Make a grid of shape (n_points, n_points, 2). The first coordinate runs along each line."""
    return np.stack(np.meshgrid(*np.linspace(view[:, 0], view[:, 1], n_points).T), axis=-1)


def class_map(classify: Callable[[Floats], Ints], view: Floats, doublings: int) -> Ints:
    """Find the classes on a fine grid. Only points near a change of class are asked about."""
    n_points = _COARSE_CELLS + 1
    codes = classify(grid(view, n_points).reshape(-1, 2)).reshape(n_points, n_points)
    for _ in range(doublings):
        n_points = 2 * n_points - 1
        codes = codes.repeat(2, axis=0).repeat(2, axis=1)[:-1, :-1]
        unsure = ndimage.maximum_filter(codes, 3) != ndimage.minimum_filter(codes, 3)
        unsure[::2, ::2] = False
        if unsure.any():
            codes[unsure] = classify(grid(view, n_points)[unsure])
    return codes
