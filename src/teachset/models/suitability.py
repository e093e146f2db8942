"""Why a learner that the user chose may suit the data badly."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from teachset._util.arrays import Floats, spread_of
from teachset.data import frames
from teachset.data.frames import Rows
from teachset.kernels import Stretched
from teachset.models.learner import Learner
from teachset.models.opaque import Opaque
from teachset.wording import Words

_ROWS = 500
_UNEVEN = 20.0
_FAR = 5.0


def suitability_warnings(learner: Learner, rows: Rows, y: NDArray[Any]) -> tuple[str, ...]:
    """Warn of settings that do not suit a learner that is to give ``y`` at rows like these."""
    text = "The learner may suit the data badly: {why}. {auto} chooses one that suits it."
    some = frames.take(rows, slice(_ROWS))
    return tuple(Words(text, why=why) for why in _reasons(learner, some, y))


def _reasons(learner: Learner, rows: Rows, y: NDArray[Any]) -> Iterator[str]:
    if isinstance(learner.core, Opaque) or not (kernel := learner.core.problem.kernel).stationary:
        return
    points: Rows = learner.steps.transform(rows, keep_sparse=True)
    points = points[np.unique(frames.copies(points))]
    if sparse.issparse(points):
        # Distances depend only on the columns that are in use.
        points = points[:100][:, np.unique(points[:100].indices)].toarray()
    elif not isinstance(kernel, Stretched):
        yield from _unscaled(rows, learner.steps.transform(rows))
    if (n := len(points)) > 10:
        others = kernel.gram(points, points)[~np.eye(n, dtype=bool)].reshape(n, -1)
        if (typical := np.median(others)) > 0.995:
            yield (
                f"its kernel is so wide that it is nearly constant ({typical:.4f} between typical "
                "rows)"
            )
        if (nearest := np.median(others.max(axis=1))) < 0.01:
            yield (
                f"its kernel is so narrow that a row says nothing of its neighbours ({nearest:.1g} "
                "to the nearest)"
            )
    if learner.core.classes is None and not learner.core.problem.intercept:
        outputs = learner.from_user(np.asarray(y, dtype=float).reshape(len(y), -1))
        if (far := np.max(np.abs(outputs.mean(axis=0)) / spread_of(outputs))) > _FAR:
            yield (
                f"it has no intercept, and the outputs lie {far:,.0f} standard deviations from zero"
            )


def _unscaled(rows: Rows, points: Floats) -> Iterator[str]:
    """Find badly scaled columns that the steps leave alone. Others may be weighed on purpose."""
    spreads = points.std(axis=0)
    # A rare category's one-hot column has little spread, and is none the worse for it.
    graded = ((points != points.min(axis=0)) & (points != points.max(axis=0))).any(axis=0)
    usual = np.quantile(
        np.where(graded, spreads, 0.5)[spreads > 0].tolist() or 1, 0.5, method="lower"
    )
    if len(rows.shape) < 2 or (ratio := spreads.max() / usual) < _UNEVEN:
        return
    for position, name in enumerate(frames.columns(rows) or range(rows.shape[1])):
        own = frames.numbers(frames.column(rows, position))
        if own is not None and np.allclose(own, points[:, spreads.argmax()]):
            yield (
                f"the columns are not scaled, and column {name!r:.40}, with {ratio:,.0f} times the "
                "spread of a typical one, hides the others from its kernel"
            )
            return
