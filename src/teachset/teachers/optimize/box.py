"""The coordinates in which rows move, and the box that holds them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from teachset.arrays import Floats
from teachset.errors import TeachingError
from teachset.models.placement import Placement, same_points

MADE = "The rows are made, and can hold fractions in whole-number columns. Select gives real rows."


@dataclass(frozen=True)
class Box:
    """Coordinates are places, shifted and stretched so that the learner sees them isotropically.

    `lift` gives points measured from ``origin``, which keeps single precision accurate.
    """

    placement: Placement
    origin: Floats
    shift: Floats
    stretch: Floats
    matrix: Floats | None
    limits: Floats
    """In the user's units: shape (2, n_features)."""
    low: Floats
    high: Floats

    def lift(self, coordinates: Floats) -> Floats:
        if self.matrix is None:
            return coordinates
        return coordinates @ self.matrix + (self.placement.image - self.origin)

    def pull(self, gradient: Floats) -> Floats:
        """Turn a gradient in lifted points into one in coordinates. Leading axes broadcast."""
        return gradient if self.matrix is None else gradient @ self.matrix.T.astype(gradient.dtype)

    def enter(self, points: Floats) -> Floats:
        """Coordinates in the box for points as the learner sees them."""
        coordinates = (self.placement.lower(points) - self.shift) * self.stretch
        return np.clip(coordinates, self.low, self.high)

    def resume(self, rows: Floats) -> Floats:
        """The inverse of `rows`."""
        coordinates = (self.placement.from_user(rows) - self.shift) * self.stretch
        return np.clip(coordinates, self.low, self.high)

    def settled(self, coordinates: Floats) -> Floats:
        """Where rows land after a trip to the user's units: a quantile map has gaps at ties."""
        return self.resume(self.rows(coordinates))

    def admit(self, points: Floats) -> Floats | None:
        """Given points in the user's units, if the steps allow that and they are within bounds."""
        rows = self.placement.to_user(self.placement.lower(points))
        # The range of `X` does not bind the model's own rows, which are data too.
        if self.limits is not self.placement.extent:
            rows = np.clip(rows, *self.limits)
        return rows if same_points(self.placement.seen(rows), points) else None

    def points(self, coordinates: Floats) -> Floats:
        return self.lift(coordinates) + self.origin

    def rows(self, coordinates: Floats) -> Floats:
        """In the user's units. A place that no value maps to gets the nearer end of the data."""
        assert self.placement.extent is not None
        places, (low, high) = coordinates / self.stretch + self.shift, self.placement.extent
        with np.errstate(all="ignore"):
            rows = self.placement.to_user(places)
        ends = self.placement.from_user(self.placement.extent)
        nearer = np.where(np.abs(places - ends[0]) < np.abs(places - ends[1]), low, high)
        return np.clip(np.where(np.isfinite(rows), rows, nearer), *self.limits)


def make_box(placement: Placement, bounds: Any, origin: Floats) -> Box:
    assert placement.extent is not None
    limits = _limits(bounds, placement.extent)
    finite = np.isfinite(limits)
    try:
        with np.errstate(all="ignore"):
            mapped = placement.from_user(np.where(finite, limits, placement.extent))
    except ValueError:
        mapped = np.array(np.nan)
    if not np.isfinite(mapped).all():
        raise TeachingError(
            "bounds reach values that the pipeline's steps cannot take. Narrow them."
        )
    places = np.sort(np.where(finite, mapped, limits), axis=0)
    if placement.matrix is None:
        shift, stretch, matrix = origin, np.ones(len(origin)), None
    else:
        lengths = np.linalg.norm(placement.matrix, axis=1)
        # Columns that the steps barely see should not swing across their range for nothing.
        spans = np.ptp(placement.from_user(placement.extent), axis=0)
        floor = 0.1 * (lengths * spans).max() / np.where(spans > 0, spans, np.inf)
        stretch = np.maximum(np.maximum(lengths, floor), 1e-150)
        shift, matrix = np.asarray(placement.centre), placement.matrix / stretch[:, None]
    low, high = (places - shift) * stretch
    return Box(placement, origin, shift, stretch, matrix, limits, low, high)


def _limits(bounds: Any, extent: Floats) -> Floats:
    if isinstance(bounds, str):
        return extent
    n_features = extent.shape[1]
    if bounds is None:
        return np.array([[-np.inf], [np.inf]]).repeat(n_features, axis=1)
    pairs = bounds
    try:
        if len(bounds) == 2 and not _one_pair_a_column(bounds, n_features):
            pairs = list(zip(*(np.broadcast_to(side, n_features) for side in bounds), strict=True))
        limits = np.array(pairs, dtype=float).reshape(len(pairs), 2).T
    except (KeyError, TypeError, ValueError):
        limits = np.empty((2, 0))
    if limits.shape[1] != n_features:
        raise TeachingError(
            f"bounds must be 'data', None, a tuple (low, high) of numbers or of {n_features} "
            f"numbers each, or a list of {n_features} pairs (low, high); got {bounds!r:.80}."
        )
    limits = np.where(np.isnan(limits), [[-np.inf], [np.inf]], limits)
    if (limits[0] > limits[1]).any():
        column = int(np.argmax(limits[0] > limits[1]))
        raise TeachingError(
            f"bounds give column {column} a low of {limits[0, column]:g}, above its high of "
            f"{limits[1, column]:g}. A tuple is read as (lows, highs), and a list as one pair for "
            "each column."
        )
    return limits


def _one_pair_a_column(bounds: Any, n_features: int) -> bool:
    """With two columns both spellings have one shape, so a tuple means (lows, highs)."""
    return n_features == 2 and not isinstance(bounds, tuple) and np.ndim(bounds[0]) == 1
