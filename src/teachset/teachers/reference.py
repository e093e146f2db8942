"""Reference points: the rows of ``X`` and points made near them, scored by the target.

A set fitted to the real rows alone overfits them. The target can score any number of made points.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.neighbors import NearestNeighbors

from teachset.arrays import Bools, Floats, Ints, blocks
from teachset.data.frames import copies
from teachset.data.space import RowSpace
from teachset.models.target import Target
from teachset.objectives import Objective, Said
from teachset.parallel import Mapper

_NEIGHBOURS = 40
_OFFSETS = 3
_SPREAD = 0.45
_MAX_ANCHORS = 20_000


@dataclass(frozen=True)
class Cloud:
    """Points held as mixtures of a few real rows, so that wide data takes little memory."""

    space: RowSpace
    parents: Ints
    mixture: Floats
    inside: bool = True
    """Whether points are kept to the range, and the whole numbers, of the data."""

    def __len__(self) -> int:
        return len(self.parents)

    def __getitem__(self, which: Ints | Bools | slice) -> "Cloud":
        return replace(self, parents=self.parents[which], mixture=self.mixture[which])

    def __add__(self, other: "Cloud") -> "Cloud":
        parents, mixture = np.vstack([self.parents, other.parents]), [self.mixture, other.mixture]
        return replace(self, parents=parents, mixture=np.vstack(mixture))

    def cells(self) -> Floats:
        cells = self.space.mix(self.parents, self.mixture)
        return self.space.valid(cells) if self.inside else cells

    def points(self) -> Floats:
        return self.space.points(self.cells())

    def said(
        self, objective: Objective, model: Target, mapper: Mapper, own: Ints | None = None
    ) -> Said:
        width = np.clip(self.space.real_points.shape[1], 128, 2000)
        parts = list(blocks(len(self), width, 1 << 21))
        return Said.joined(list(mapper(partial(_ask, self, objective, model, own), parts)))


def _ask(cloud: Cloud, objective: Objective, model: Target, own: Ints | None, part: slice) -> Said:
    probe = cloud.space.probe(cloud[part].cells())
    return objective.ask(model, probe, None if own is None else own[part])


def real_cloud(space: RowSpace, rows: Ints) -> Cloud:
    parents = np.repeat(rows.astype(np.int32)[:, None], _OFFSETS + 1, axis=1)
    return Cloud(space, parents, np.zeros((len(rows), _OFFSETS), dtype=np.float32))


def made_cloud(
    space: RowSpace,
    anchors: Ints,
    labels: Ints,
    count: int,
    rng: np.random.Generator,
    interest: Floats | None = None,
    spread: float = _SPREAD,
) -> tuple[Cloud, Floats]:
    """Made points, and weights with a mean of 1 that make them a fair sample.

    Each is an anchor plus Gaussian multiples of its offsets to some of its nearest neighbours.
    Those come from its own class, among the first rows, which have ``labels``. Anchors get points
    in proportion to their ``interest``.
    """
    if not (count and space.makes_rows):
        return real_cloud(space, anchors[:0]), np.zeros(0)
    # More rows than made points would only slow the search for neighbours.
    most = min(_MAX_ANCHORS, max(count, 2000))
    anchors = anchors[:most]
    near, nearby = _neighbours(space.real_points, anchors, labels, min(most, len(labels)))
    chance = np.ones(len(anchors)) if interest is None else interest[:most].astype(float)
    chance /= chance.sum()
    own = np.searchsorted(np.cumsum(chance[:-1]), (np.arange(count) + rng.random()) / count)
    # Each point draws its own reach, since no one scale suits all data.
    picks = (nearby[own, None] * rng.random((count, 1)) * rng.random((count, _OFFSETS))).astype(int)
    parents = np.column_stack([anchors[own], near[own[:, None], picks]]).astype(np.int32)
    mixture = rng.normal(scale=spread, size=(count, _OFFSETS)).astype(np.float32)
    return Cloud(space, parents, mixture), 1 / (chance[own] * len(anchors))


def _neighbours(points: Floats, anchors: Ints, labels: Ints, n_rows: int) -> tuple[Ints, Ints]:
    """Each anchor's nearest others among the first rows, padded with itself, and their number."""
    # Copies of a row would be its nearest neighbours, at no offset.
    rows = np.union1d(np.arange(n_rows), anchors)
    first = rows[copies(points[rows])]
    distinct, asking = np.unique(first), first[np.searchsorted(rows, anchors)]
    width = min(_NEIGHBOURS, 12 + len(distinct) // 100)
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
