"""The rows that a teacher may use: real ones, ones made near them, and ones placed at will."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from itertools import pairwise
from typing import ClassVar

import numpy as np
from scipy import sparse

from teachset._util.arrays import Floats, Ints, same_points
from teachset.data import frames
from teachset.data.columns import Columns, Numbers
from teachset.data.frames import Rows
from teachset.data.steps import Steps
from teachset.errors import NotTeachable, TeachingError
from teachset.wording import Words


@dataclass(frozen=True)
class Query:
    """Rows to ask a model about. Each form is worked out only if it is wanted."""

    rows: Callable[[], Rows]
    points: Callable[[], Floats]


@dataclass(frozen=True, eq=False)
class RowSpace:
    """The user's rows, the points that the steps turn them into, and which rows can be made.

    This base makes none, as for documents, and a row's one cell is its position. A `TableSpace`
    mixes rows into new ones, and a `LinearSpace` can move them by gradient too.
    """

    makes_rows: ClassVar[bool] = False
    """Whether `mix` makes new valid rows."""
    linear: ClassVar[bool] = False
    """Whether a point is linear in a row's coordinates, so that a gradient can move the row."""

    real: Rows | None
    steps: Steps
    real_points: Floats
    _: KW_ONLY
    plain: bool = False
    """Whether every column is a number that the steps can give back."""
    strict: bool = True
    """Whether made rows must keep to the range, and the whole numbers, of the data."""

    @property
    def invertible(self) -> bool:
        """Tell whether `solve` can be expected to work for any points."""
        return self.plain or not self.steps.named

    def mix(self, parents: Ints, mixture: Floats) -> Floats:
        return parents[:, :1].astype(float)

    def valid(self, cells: Floats) -> Floats:
        return cells

    def admitted(self, cells: Floats) -> Floats:
        return self.valid(cells) if self.strict else cells

    def scattered(self, cells: Floats, rng: np.random.Generator) -> Floats:
        return cells

    def rows(self, cells: Floats) -> Rows:
        return frames.take(self.real, cells[:, 0].astype(int))

    def points(self, cells: Floats) -> Floats:
        return self.real_points[cells[:, 0].astype(int)]

    def query(self, cells: Floats) -> Query:
        return Query(partial(self.rows, cells), partial(self.points, cells))

    def solve(self, points: Floats) -> Rows:
        """Return the user's rows that the learner sees as ``points``."""
        if self.steps.named:
            raise not_invertible()
        return points


@dataclass(frozen=True, eq=False)
class TableSpace(RowSpace):
    """Valid rows can be made column by column. The real steps turn them into points."""

    makes_rows = True

    parts: Sequence[Columns]
    names: Sequence[str] | None = None

    @property
    def spans(self) -> list[slice]:
        ends = np.cumsum([0, *(len(part.positions) for part in self.parts)])
        return [slice(*pair) for pair in pairwise(ends)]

    def each(self, cells: Floats) -> list[tuple[Columns, Floats]]:
        return [(part, cells[:, span]) for part, span in zip(self.parts, self.spans, strict=True)]

    def mix(self, parents: Ints, mixture: Floats) -> Floats:
        return _joined([part.mix(parents, mixture) for part in self.parts])

    def valid(self, cells: Floats) -> Floats:
        return _joined([part.valid(own) for part, own in self.each(cells)])

    def rows(self, cells: Floats) -> Rows:
        return self.table([part.decode(own) for part, own in self.each(cells)])

    def table(self, decoded: Sequence[Sequence[Rows]]) -> Rows:
        """Join each part's columns into a table of the user's kind."""
        order = np.argsort(np.concatenate([part.positions for part in self.parts]))
        found = [column for own in decoded for column in own]
        found = [found[i] for i in order]
        if self.plain and set(frames.kinds(self.real)) <= {"f"}:
            return frames.like(self.real, np.column_stack(found), self.names)
        return frames.assembled(self.real, found)

    def points(self, cells: Floats) -> Floats:
        return self.steps.transform(self.rows(cells), "a made row")


@dataclass(frozen=True, eq=False)
class LinearSpace(TableSpace):
    """A point is ``coordinates @ slopes + offset``. The slopes are found by probing the steps."""

    linear = True

    slopes: Floats | None = None
    """None for the identity."""
    offset: Floats | float = 0.0

    def with_slopes(self) -> "LinearSpace":
        """Probe the steps. This covers encoders, imputers, PCA and all else that proves linear."""
        centres, varied = zip(*(part.probes() for part in self.parts), strict=True)
        centre = np.concatenate(centres)[None]
        origin, slopes = self._exactly(centre), []
        for part, span, own in zip(self.parts, self.spans, varied, strict=True):
            cells = centre.repeat(len(own), axis=0)
            cells[:, span] = own
            slopes.append(part.slopes(self._exactly(cells) - origin))
        matrix = np.vstack(slopes)
        return replace(self, slopes=matrix, offset=origin[0] - (self.relax(centre) @ matrix)[0])

    def _exactly(self, cells: Floats) -> Floats:
        return self.steps.transform(self._unrounded(cells), "a made row")

    def _unrounded(self, cells: Floats) -> Rows:
        return self.table(
            [
                list(part.to_user(own).T) if isinstance(part, Numbers) else part.decode(own)
                for part, own in self.each(cells)
            ]
        )

    def holds_at(self, cells: Floats, tolerance: float) -> bool:
        return same_points(self.points(cells), self._exactly(cells), tolerance)

    def relax(self, cells: Floats) -> Floats:
        return _joined([part.relax(own) for part, own in self.each(cells)])

    def coordinate_spans(self) -> list[slice]:
        widths = [part.relax(np.zeros((0, len(part.positions)))).shape[1] for part in self.parts]
        return [slice(*pair) for pair in pairwise(np.cumsum([0, *widths]))]

    def points(self, cells: Floats) -> Floats:
        if self.slopes is None:
            return cells
        points = np.tile(self.offset, (len(cells), 1))
        for (part, own), span in zip(self.each(cells), self.coordinate_spans(), strict=True):
            points += part.contribution(own, self.slopes[span])
        return points

    def scattered(self, cells: Floats, rng: np.random.Generator) -> Floats:
        return _joined([part.scattered(own, rng) for part, own in self.each(cells)])

    def solve(self, points: Floats) -> Rows:
        cells = points
        if self.slopes is not None:
            # Of the rows that the learner cannot tell apart, take the one nearest the centre.
            centre = np.concatenate([part.probes()[0] for part in self.parts])[None]
            moves = np.linalg.lstsq(self.slopes.T, (points - self.points(centre)).T)[0].T
            moved, spans = self.relax(centre) + moves, self.coordinate_spans()
            pairs = zip(self.parts, spans, strict=True)
            cells = _joined([part.project(moved[:, span]) for part, span in pairs])
        try:
            with np.errstate(all="ignore"):
                rows = self._unrounded(cells)
                if same_points(self.steps.transform(rows), points):
                    return rows
        except (TeachingError, ValueError):
            pass
        return super().solve(points)


def _joined(parts: list[Floats]) -> Floats:
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def query_of(rows: Rows, steps: Steps) -> Query:
    """Wrap real rows as a query. Sparse ones stay sparse."""
    return Query(lambda: rows, partial(steps.transform, rows, keep_sparse=True))


def not_invertible() -> NotTeachable:
    return NotTeachable(
        "The pipeline's steps cannot be inverted at the rows that this teacher needs.",
        Words("Pass {X} and {select} for real rows, or teach the final step alone."),
    )


def at_points(points: Floats) -> Query:
    """Make a query for a student, which is only ever asked about points."""
    return Query(lambda: points, lambda: points)


def is_wide(points: Floats) -> bool:
    """Tell whether points are sparse, and would lose by being made dense."""
    return sparse.issparse(points) and points.shape[1] > 2000
