"""Points made near real rows, each held as a mixture of a few of them."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.neighbors import NearestNeighbors

from teachset._util.arrays import Bools, Floats, Ints, blocks
from teachset._util.parallel import Mapper
from teachset.data.frames import copies
from teachset.data.space import Query, RowSpace
from teachset.models.target import Target
from teachset.objectives import Objective, Predictions
from teachset.teachers.budget import BUDGET


@dataclass(frozen=True)
class Mixtures:
    """Points that take little memory at any width, since they are worked out when needed."""

    space: RowSpace
    parents: Ints
    mixture: Floats
    fixed_cells: Floats | None = None
    """Cells that stand in place of the mixtures."""
    held: Floats | None = None
    """The points, once they are worked out."""
    origin: Floats | None = None
    """What those are measured from, if they are in single precision."""

    def __len__(self) -> int:
        return len(self.parents)

    def __getitem__(self, which: Ints | Bools | slice) -> "Mixtures":
        names = ("parents", "mixture", "fixed_cells", "held")
        arrays = {name: array for name in names if (array := getattr(self, name)) is not None}
        return replace(self, **{name: array[which] for name, array in arrays.items()})

    def __add__(self, other: "Mixtures") -> "Mixtures":
        parents, mixture = np.vstack([self.parents, other.parents]), [self.mixture, other.mixture]
        return Mixtures(self.space, parents, np.vstack(mixture))

    def cells(self) -> Floats:
        if self.fixed_cells is not None:
            return self.fixed_cells
        return self.space.admitted(self.space.mix(self.parents, self.mixture))

    def points(self) -> Floats:
        if self.held is None:
            return self.space.points(self.cells())
        return self.held if self.origin is None else self.origin + self.held

    def moved_to(self, cells: Floats) -> "Mixtures":
        return replace(self, fixed_cells=cells, held=self.space.points(cells))

    def holding(self) -> "Mixtures":
        """Keep the points, so that they are quicker to ask about again, if memory allows."""
        real = self.space.real_points
        if not self.space.makes_rows or len(self) * real.shape[1] > BUDGET.most_held_cells:
            return self
        origin, points = real[:100].mean(axis=0), np.empty((len(self), real.shape[1]), np.float32)
        for part in blocks(*points.shape, 1 << 20):
            points[part] = self[part].points() - origin
        return replace(self, held=points, origin=origin)

    def predict(
        self, objective: Objective, model: Target, mapper: Mapper, own: Ints | None = None
    ) -> Predictions:
        width = np.clip(self.space.real_points.shape[1], 128, 2000)
        parts = list(blocks(len(self), width, 1 << 21))
        return Predictions.joined(list(mapper(partial(_ask, self, objective, model, own), parts)))


def _ask(
    mixtures: Mixtures, objective: Objective, model: Target, own: Ints | None, part: slice
) -> Predictions:
    some = mixtures[part]
    query = Query(lambda: mixtures.space.rows(some.cells()), some.points)
    return objective.predict(model, query, None if own is None else own[part])


def real_points(space: RowSpace, rows: Ints) -> Mixtures:
    parents = np.repeat(rows.astype(np.int32)[:, None], BUDGET.offsets + 2, axis=1)
    return Mixtures(space, parents, np.zeros((len(rows), BUDGET.offsets), dtype=np.float32))


def made_points(
    space: RowSpace,
    anchors: Ints,
    labels: Ints,
    count: int,
    rng: np.random.Generator,
    interest: Floats | None = None,
    spread: float = 1.0,
) -> tuple[Mixtures, Floats]:
    """Make points, with weights with a mean of 1 that make them a fair sample.

    Each is an anchor plus Gaussian multiples of its offsets to some of its nearest neighbours.
    Those come from its own class, among the first rows, which have ``labels``. A few cells come
    from a stranger. Anchors get points in proportion to their ``interest``.
    """
    if not (count and space.makes_rows):
        return real_points(space, anchors[:0]), np.zeros(0)
    most = min(BUDGET.most_anchors, max(count, 2000))
    anchors = anchors[:most]
    near, nearby = _neighbours(space.real_points, anchors, labels, min(most, len(labels)))
    chance = np.ones(len(anchors)) if interest is None else interest[:most].astype(float)
    chance /= chance.sum()
    own = np.searchsorted(np.cumsum(chance[:-1]), (np.arange(count) + rng.random()) / count)
    picks = (
        nearby[own, None] * rng.random((count, 1)) * rng.random((count, BUDGET.offsets))
    ).astype(int)
    strangers = np.where(
        rng.random(count) < spread**5, rng.integers(len(labels), size=count), anchors[own]
    )
    parents = np.column_stack([anchors[own], near[own[:, None], picks], strangers]).astype(np.int32)
    mixture = rng.normal(0, spread * BUDGET.reach, (count, BUDGET.offsets)).astype(np.float32)
    return Mixtures(space, parents, mixture), 1 / (chance[own] * len(anchors))


def _neighbours(points: Floats, anchors: Ints, labels: Ints, n_rows: int) -> tuple[Ints, Ints]:
    """Find each anchor's neighbours among the first rows, padded with itself, and their number."""
    # Copies of a row would be its nearest neighbours, at no offset.
    rows = np.union1d(np.arange(n_rows), anchors)
    first = rows[copies(points[rows])]
    distinct, asking = np.unique(first), first[np.searchsorted(rows, anchors)]
    width = min(BUDGET.neighbours, 12 + len(distinct) // 100)
    near, counts = np.repeat(anchors[:, None], width, axis=1), np.zeros(len(anchors), dtype=int)
    for label in np.unique(labels[asking]):
        members, own = distinct[labels[distinct] == label], labels[asking] == label
        # A class of one row has no shape of its own, so it borrows the others'.
        members = members if len(members) > 1 else distinct
        counts[own] = count = min(width, len(members) - 1)
        centre = points[members].mean(axis=0)
        algorithm = "kd_tree" if points.shape[1] <= 4 else "brute"
        finder = NearestNeighbors(n_neighbors=count + 1, algorithm=algorithm)
        found = finder.fit(points[members] - centre).kneighbors(points[asking[own]] - centre)[1]
        near[own, :count] = members[found[:, 1:]]
    return near, counts
