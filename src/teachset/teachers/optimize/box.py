"""The coordinates in which rows move, and the box that holds them."""

from itertools import pairwise
from typing import Any

import numpy as np

from teachset._util.arrays import Floats
from teachset.data.bounds import read_bounds
from teachset.data.columns import Numbers
from teachset.data.columns.warps import Warp
from teachset.data.frames import Rows, column, columns
from teachset.data.space import LinearSpace
from teachset.errors import NotTeachable, TeachingError
from teachset.wording import Words


class Box:
    """A row's numbers come first, stretched so that the learner sees them isotropically.

    Each category follows as a *group* of amounts between 0 and 1, which count as shares of their
    sum. `lift` gives points measured from ``origin``, which keeps single precision accurate.
    """

    def __init__(self, space: LinearSpace, bounds: Any, decimals: Any, origin: Floats) -> None:
        self.space, self.origin, self.given = space, origin, not isinstance(bounds, str)
        none = Numbers(np.zeros((1, 0)), np.arange(0), Warp(), np.zeros(0, dtype=bool))
        self.numbers = numbers = next((p for p in space.parts if isinstance(p, Numbers)), none)
        self.discrete = [part for part in space.parts if part.discrete]
        own = zip(space.parts, space.coordinate_spans(), strict=True)
        self.movable = np.concatenate([span.start + part.movable() for part, span in own])
        ends = np.cumsum([len(numbers.positions), *(len(p.movable()) for p in self.discrete)])
        self.n_numbers, self.groups = ends[0], [slice(*pair) for pair in pairwise(ends)]

        self.limits = numbers.extent
        if self.given:
            n_features = sum(len(part.positions) for part in space.parts)
            self.limits = read_bounds(bounds, n_features, columns(space.real), numbers.positions)
        self.decimals = np.full(self.n_numbers, np.inf)
        if decimals is not None:
            self.decimals[:] = numbers.decimals() if decimals == "data" else decimals
        self.decimals[numbers.integers], self.for_reading = 0, decimals is not None

        self.shift, self.stretch = origin, np.ones(self.n_numbers)
        self.matrix: Floats | None = None
        if space.slopes is not None:
            slopes = space.slopes[self.movable]
            lengths, spans = np.linalg.norm(slopes[: ends[0]], axis=1), np.ptp(numbers.span, axis=0)
            # Columns that the steps barely see should not swing across their range for nothing.
            floor = 0.1 * (lengths * spans).max(initial=0) / np.where(spans > 0, spans, np.inf)
            floor = np.minimum(floor, np.where(lengths > 0, 10 * lengths, np.inf))
            self.stretch = np.maximum(np.maximum(lengths, floor), 1e-150)
            self.shift = numbers.span.mean(axis=0)
            self.image = space.offset + self.shift @ slopes[: ends[0]] - origin
            self.matrix = slopes / np.append(self.stretch, np.ones(ends[-1] - ends[0]))[:, None]
        shares = np.outer([0, 1], np.ones(ends[-1] - ends[0]))
        self.low, self.high = np.hstack(
            [(self._warped_limits() - self.shift) * self.stretch, shares]
        )

    def _warped_limits(self) -> Floats:
        finite = np.isfinite(self.limits)
        try:
            with np.errstate(all="ignore"):
                mapped = self.numbers.warp.forward(
                    np.where(finite, self.limits, self.numbers.extent)
                )
        except ValueError:
            mapped = np.array(np.nan)
        if not np.isfinite(mapped).all():
            raise TeachingError(
                "bounds reach values that the pipeline's steps cannot take.", "Narrow them."
            )
        return np.sort(np.where(finite, mapped, self.limits), axis=0)

    def shares(self, coordinates: Floats) -> Floats:
        """Scale each group of coordinates to sum to one."""
        found = coordinates.copy() if self.groups else coordinates
        for group in self.groups:
            found[:, group] += 1e-9
            found[:, group] /= found[:, group].sum(axis=1, keepdims=True)
        return found

    def through_shares(self, coordinates: Floats, gradient: Floats) -> Floats:
        """Turn a gradient in `shares` into one in the coordinates, in place."""
        shares = self.shares(coordinates).astype(gradient.dtype)
        for group in self.groups:
            own = gradient[..., group]
            own -= np.einsum("...rk,rk->...r", own, shares[:, group])[..., None]
            own /= np.maximum(coordinates[:, group].sum(axis=1, keepdims=True), 1e-3)
        return gradient

    def lift(self, coordinates: Floats) -> Floats:
        if self.matrix is None:
            return coordinates
        return self.shares(coordinates) @ self.matrix + self.image

    def backward(self, coordinates: Floats, gradient: Floats) -> Floats:
        """Turn a gradient in lifted points into one in coordinates. Leading axes broadcast."""
        if self.matrix is None:
            return gradient
        flat = gradient.reshape(-1, gradient.shape[-1]) @ self.matrix.T.astype(gradient.dtype)
        return self.through_shares(coordinates, flat.reshape(*gradient.shape[:-1], -1))

    def enter(self, cells: Floats) -> Floats:
        coordinates = self.space.relax(cells)[:, self.movable]
        coordinates[:, : self.n_numbers] -= self.shift
        coordinates[:, : self.n_numbers] *= self.stretch
        return self.shares(np.clip(coordinates, self.low, self.high))

    def values(self, coordinates: Floats) -> Floats:
        """Convert the coordinates of the numbers to the user's units."""
        cells = coordinates[:, : self.n_numbers] / self.stretch + self.shift
        return np.clip(self.numbers.to_user(cells), *self.limits)

    def rounded(self, values: Floats) -> Floats:
        """Round values to their decimals, within the limits wherever those hold such a number."""
        coarse = np.isfinite(self.decimals)
        unit = 10.0 ** np.where(coarse, self.decimals, 0)
        low, high = np.ceil(self.limits[0] * unit - 1e-9), np.floor(self.limits[1] * unit + 1e-9)
        whole = np.round(values * unit)
        return np.where(
            coarse, np.where(low <= high, whole.clip(low, high), whole) / unit + 0.0, values
        )

    def at(self, values: Floats) -> Floats:
        """Return the coordinates of numbers in the user's units."""
        return (self.numbers.warp.forward(values) - self.shift) * self.stretch

    def settled(self, coordinates: Floats) -> Floats:
        """Pass rows through the user's units and back, since a quantile map has gaps at ties."""
        numbers = self.at(self.values(coordinates))
        return np.hstack([numbers, self.shares(coordinates)[:, self.n_numbers :]]).clip(
            self.low, self.high
        )

    def rows(self, coordinates: Floats) -> Rows:
        """Return the nearest valid rows."""
        columns = [list(self.rounded(self.values(coordinates)).T)] if self.n_numbers else []
        for part, group in zip(self.discrete, self.groups, strict=True):
            columns.append(part.decode(part.project(coordinates[:, group])))
        return self.space.table(columns)

    @property
    def notes(self) -> tuple[str, ...]:
        note = Words("Made rows hold fractions in whole-number columns. {decimals} avoids that.")
        return (note,) if (self.numbers.whole & (self.decimals > 0)).any() else ()

    def admit(self, points: Floats) -> Rows | None:
        """Turn points into the user's rows, if the steps and the user's options allow them."""
        try:
            rows = self.space.solve(points)
        except NotTeachable:
            return None
        values = np.array([column(rows, int(i)) for i in self.numbers.positions], dtype=float).T
        values = values.reshape(len(points), -1)
        # The range of `X` does not bind the model's own rows, which are data too.
        within = not self.given or np.allclose(values, values.clip(*self.limits))
        return rows if within and not np.isfinite(self.decimals).any() else None
