"""Run a pipeline's steps backwards, so that made rows come back in the user's units.

That is possible for steps that map each column by itself (the *head*), followed by any affine
ones. A row's *place* is its value after the head: a box of places is a box of user's rows.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import preprocessing

from teachset.arrays import Floats
from teachset.data.frames import Rows, like, numbers, take
from teachset.data.steps import Steps
from teachset.limits import MAX_FEATURES

_BY_COLUMN = (
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.PowerTransformer,
    preprocessing.QuantileTransformer,
    preprocessing.RobustScaler,
    preprocessing.StandardScaler,
)


@dataclass(frozen=True)
class Placement:
    head: tuple[Any, ...]
    extent: Floats | None
    """The least and the greatest value of each column of ``X``: shape (2, n_features)."""
    matrix: Floats | None = None
    """The affine steps are ``(place - centre) @ matrix + image``. None if there are none."""
    centre: Floats | float = 0.0
    image: Floats | float = 0.0

    @property
    def lossless(self) -> bool:
        return self.matrix is None or np.linalg.matrix_rank(self.matrix) == len(self.matrix)

    def lift(self, places: Floats) -> Floats:
        """Places as the learner sees them."""
        return places if self.matrix is None else (places - self.centre) @ self.matrix + self.image

    def lower(self, points: Floats) -> Floats:
        """The places, nearest the centre, that the learner sees as ``points``."""
        if self.matrix is None:
            return points
        return self.centre + np.linalg.lstsq(self.matrix.T, (points - self.image).T)[0].T

    def seen(self, rows: Floats) -> Floats:
        """The user's rows as the learner sees them."""
        return self.lift(self.from_user(rows))

    def to_user(self, places: Floats) -> Floats:
        for step in reversed(self.head):
            places = np.asarray(step.inverse_transform(places.copy()), dtype=float)
        return places

    def from_user(self, rows: Floats) -> Floats:
        for step in self.head:
            rows = np.asarray(step.transform(rows.copy()), dtype=float)
        return rows


def find_placement(
    steps: Steps, X: Rows | None, n_features: int, names: list[str] | None
) -> Placement | None:
    """None when the steps cannot be inverted, or ``X`` holds text or missing values."""
    values = None if X is None else numbers(X)
    if X is not None and (values is None or not np.isfinite(values).all()):
        return None
    fitted = [step for _, step in steps.named]
    n_head = next((i for i, step in enumerate(fitted) if not _by_column(step)), len(fitted))
    extent = None if values is None else np.stack([values.min(axis=0), values.max(axis=0)])
    placement = Placement(tuple(fitted[:n_head]), extent)
    if not fitted:
        return placement

    template = None if X is None else take(X, slice(1))

    def seen(places: Floats) -> Floats:
        return steps.transform(like(template, placement.to_user(places), names))

    try:
        low, high = np.zeros((2, n_features)) if extent is None else placement.from_user(extent)
    except (AttributeError, LookupError, TypeError, ValueError):
        return None  # a user's function may need a data frame
    centre, reach = (low + high) / 2, np.where(high != low, np.abs(high - low) / 2, 1e-3)
    if extent is None:
        reach = np.ones(n_features)
    trials = centre + reach * np.random.default_rng(0).uniform(-1, 1, (16, n_features))
    if extent is not None:
        trials = np.clip(trials, np.minimum(low, high), np.maximum(low, high))
    try:
        if n_head < len(fitted):
            if n_features > MAX_FEATURES:
                return None
            # Probing covers PCA, column selection and anything else that turns out affine.
            probed = seen(np.vstack([centre, centre + np.diag(reach)]))
            matrix = (probed[1:] - probed[0]) / reach[:, None]
            placement = replace(placement, matrix=matrix, centre=centre, image=probed[0])
        if values is not None:
            trials = np.vstack([trials, placement.from_user(values[:16])])
        # A quantile map is flat where values are tied, so only the affine part is held to this.
        exact = n_head == len(fitted) or same_points(seen(trials), placement.lift(trials))
    except (AttributeError, LookupError, TypeError, ValueError):
        return None
    return placement if exact else None


def same_points(found: Floats, wanted: Floats) -> bool:
    return bool(np.abs(found - wanted).max() <= 1e-6 * max(np.abs(wanted).max(), 1e-300))


def _by_column(step: Any) -> bool:
    if isinstance(step, preprocessing.FunctionTransformer):
        return step.inverse_func is not None
    return isinstance(step, _BY_COLUMN)
