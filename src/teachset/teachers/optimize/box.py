"""The coordinates in which rows move, and the box that holds them."""

from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from teachset._util.arrays import Floats, Ints
from teachset.data.bounds import read_bounds
from teachset.data.columns import Category, Columns, Numbers
from teachset.data.columns.warps import Warp
from teachset.data.frames import Rows, column, columns
from teachset.data.inference import unlinked
from teachset.data.space import LinearSpace
from teachset.errors import NotTeachable, TeachingError
from teachset.teachers.optimize.budget import BUDGET
from teachset.teachers.optimize.combinations import Conflicts
from teachset.wording import Words


class _LinkRuledOut(TeachingError):
    """The bounds or the decimals exclude the values of a column that moves with others."""

    position: int


class Box:
    """A row's numbers come first, stretched so that the learner sees them isotropically.

    Each category follows as a *group* of amounts between 0 and 1, which count as shares of their
    sum. `lift` gives points measured from ``origin``, which keeps single precision accurate.
    """

    def __init__(self, space: LinearSpace, bounds: Any, decimals: Any, origin: Floats) -> None:
        self.space, self.origin, self.given = space, origin, not isinstance(bounds, str)
        none = Numbers(np.zeros((1, 0)), np.arange(0), Warp(), np.zeros(0, dtype=bool))
        self.numbers = numbers = next((p for p in space.parts if isinstance(p, Numbers)), none)
        self.discrete = [part for part in space.parts if isinstance(part, Category)]
        self.column_limits = limits = self._limits(bounds)
        self.limits = limits[:, numbers.positions]
        names = columns(space.real)
        self.levels = [_allowed_levels(part, limits, decimals, names) for part in self.discrete]
        """Those that each group's amounts stand for."""
        starts = dict(zip(space.parts, space.coordinate_spans(), strict=True))
        own = [(numbers, numbers.movable()), *zip(self.discrete, self.levels, strict=True)]
        self.movable = np.concatenate([starts[part].start + at for part, at in own if len(at)])
        ends = np.cumsum([len(at) for _, at in own])
        self.n_numbers, self.groups = ends[0], [slice(*pair) for pair in pairwise(ends)]

        self.is_level = np.arange(ends[-1]) >= ends[0]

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

    @classmethod
    def of(cls, space: LinearSpace, bounds: Any, decimals: Any, origin: Floats) -> Self:
        """Let the user's options outrank links between columns, which were only inferred."""
        loose = []
        while True:
            try:
                return cls(space, bounds, decimals, origin)
            except _LinkRuledOut as error:
                loose.append(error.position)
                if not isinstance(other := unlinked(space, loose), LinearSpace):
                    raise
                space = other

    def _limits(self, bounds: Any) -> Floats:
        """Return the least and the greatest value of every column that holds numbers."""
        usual = np.full((2, sum(len(part.positions) for part in self.space.parts)), np.nan)
        usual[:, self.numbers.positions] = self.numbers.extent
        for part in self.discrete:
            usual[:, list(part.numbers)] = [[-np.inf], [np.inf]]
        return read_bounds(bounds, columns(self.space.real), usual) if self.given else usual

    @cached_property
    def conflicts(self) -> Conflicts | None:
        """Return what the rows of a mixed table should not combine, if there is any such pair."""
        if not self.groups:
            return None
        cells = np.hstack([part.cells[: BUDGET.rows_for_conflicts] for part in self.space.parts])
        found = Conflicts.of(self.enter(cells), self.n_numbers, self.groups)
        return found if found.pairs.any() else None

    def impurity(self, coordinates: Floats, pressure: float) -> tuple[float, Floats]:
        """Price mixed shares and conflicts, as a share of the loss. Return the gradient too.

        At a ``pressure`` of 1, the price would be the whole loss if all groups were fully mixed.
        """
        shares = self.shares(coordinates)
        amounts, each = shares * self.is_level, 1 / len(shares)
        pressure *= each / len(self.groups)
        price = pressure * (len(self.groups) * len(shares) - np.vdot(amounts, amounts))
        gradient = -2 * pressure * amounts
        if self.conflicts:
            count, slopes = self.conflicts.count(shares)
            price += BUDGET.conflict_price * each * count
            gradient += BUDGET.conflict_price * each * slopes
        return float(price), self.through_shares(coordinates, gradient)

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

    def with_leading_levels(self, coordinates: Floats) -> Floats:
        """Give each group's whole share to its largest amount."""
        found = coordinates.copy()
        for own in (found[:, group] for group in self.groups):
            own[:] = np.arange(own.shape[1]) == own.argmax(axis=1)[:, None]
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
        decoded: dict[Columns, list[Rows]] = {
            self.numbers: list(self.rounded(self.values(coordinates)).T)
        }
        for part, levels, group in zip(self.discrete, self.levels, self.groups, strict=True):
            decoded[part] = part.decode(
                levels[coordinates[:, group].argmax(axis=1), None].astype(float)
            )
        return self.space.table([decoded[part] for part in self.space.parts])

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
        pairs = zip(self.discrete, self.levels, strict=True)
        within &= all(len(levels) == len(part.movable()) for part, levels in pairs)
        return rows if within and not np.isfinite(self.decimals).any() else None


def _allowed_levels(part: Category, limits: Floats, decimals: Any, names: list[Any] | None) -> Ints:
    """Return the levels that a made row may take, given the options on any numbers among them."""
    levels = part.movable()
    for at, (shown, stored) in part.numbers.items():
        low, high = np.sort([shown[levels], stored[levels]], axis=0)
        levels = levels[(limits[0, at] <= high) & (low <= limits[1, at])]
        too_fine = decimals not in (None, "data") and any(
            round(value, decimals) != value for value in shown.tolist()
        )
        if too_fine or not len(levels):
            error = _LinkRuledOut(
                f"bounds or decimals rule out the values of {names[at] if names else at!r} in X. "
                "It moves with other columns, and so can take no new one.",
                "Leave them out.",
            )
            error.position = at
            raise error
    return levels
