"""Reference points: the rows of ``X`` and points made near them, scored by the target.

A set fitted to the real rows alone overfits them. The target can score any number of made points.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from teachset.arrays import Floats, Ints, blocks
from teachset.models.scoring import Scorer
from teachset.parallel import Mapper

_NEIGHBOURS = 40
_OFFSETS = 3
_SPREAD = 0.45
_MAX_ANCHORS = 20_000


@dataclass(frozen=True)
class Cloud:
    """Points held as mixtures of a few rows, so that wide data takes little memory."""

    rows: Floats
    parents: Ints
    mixture: Floats

    def __len__(self) -> int:
        return len(self.parents)

    def __getitem__(self, which: Ints | slice) -> Floats:
        parents, mixture = self.parents[which], self.mixture[which].astype(float)
        shares = np.column_stack([1 - mixture.sum(axis=1), mixture])
        starts = np.arange(0, shares.size + 1, shares.shape[1])
        shape = len(shares), len(self.rows)
        return sparse.csr_array((shares.ravel(), parents.ravel(), starts), shape) @ self.rows

    def __add__(self, other: "Cloud") -> "Cloud":
        parents, mixture = np.vstack([self.parents, other.parents]), [self.mixture, other.mixture]
        return Cloud(self.rows, parents, np.vstack(mixture))

    def scored(self, scorer: Scorer, mapper: Mapper) -> tuple[Ints, Floats]:
        parts = list(blocks(len(self), max(self.rows.shape[1], 128), 1 << 21))
        found = list(mapper(partial(_score, self, scorer), parts))
        return np.concatenate([f[0] for f in found]), np.concatenate([f[1] for f in found])


def _score(cloud: Cloud, scorer: Scorer, part: slice) -> tuple[Ints, Floats]:
    return scorer(cloud[part])


def real_cloud(rows: Floats) -> Cloud:
    parents = np.repeat(np.arange(len(rows), dtype=np.int32)[:, None], _OFFSETS + 1, axis=1)
    return Cloud(
        np.ascontiguousarray(rows), parents, np.zeros((len(rows), _OFFSETS), dtype=np.float32)
    )


def made_cloud(
    rows: Floats,
    count: int,
    rng: np.random.Generator,
    interest: Floats | None = None,
    labels: Ints | None = None,
) -> tuple[Cloud, Floats]:
    """Made points, and weights with a mean of 1 that make them a fair sample.

    Each is a row plus Gaussian multiples of its offsets to some of its nearest neighbours, from its
    own class if ``labels`` are given. Rows get more points where they or their neighbours have a
    high ``interest``.
    """
    # More anchors than made points would only slow the search for neighbours.
    anchors = rows[: min(_MAX_ANCHORS, max(count, 2000))]
    near, nearby = _neighbours(anchors, None if labels is None else labels[: len(anchors)], rng)
    chance = np.ones(len(anchors))
    if interest is not None:
        around = interest[: len(anchors)] + interest[near].mean(axis=1)
        chance = around / max(around.mean(), 1e-300) + 0.3
    chance /= chance.sum()
    own = np.searchsorted(np.cumsum(chance[:-1]), (np.arange(count) + rng.random()) / count)
    # Each point draws its own reach, since no one scale suits all data.
    picks = (nearby[own, None] * rng.random((count, 1)) * rng.random((count, _OFFSETS))).astype(int)
    parents = np.column_stack([own, near[own[:, None], picks]]).astype(np.int32)
    mixture = rng.normal(scale=_SPREAD, size=(count, _OFFSETS)).astype(np.float32)
    return Cloud(rows, parents, mixture), 1 / (chance[own] * len(anchors))


def _neighbours(rows: Floats, labels: Ints | None, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Each row's nearest others, padded with itself, and how many it has."""
    # Copies of a row would be its nearest neighbours, at no offset.
    keys = rows @ rng.normal(size=rows.shape[1])
    _, distinct, copy_of = np.unique(keys, return_index=True, return_inverse=True)
    groups = np.zeros(len(distinct)) if labels is None else labels[distinct]
    width = min(_NEIGHBOURS, 12 + len(distinct) // 100)
    near, counts = np.repeat(distinct[:, None], width, axis=1), np.zeros(len(distinct), dtype=int)
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        counts[members] = count = min(width, len(members) - 1)
        if count:
            points = rows[distinct[members]]
            finder = NearestNeighbors(
                n_neighbors=count, algorithm="kd_tree" if rows.shape[1] <= 4 else "brute"
            )
            found = finder.fit(points - points.mean(axis=0)).kneighbors(return_distance=False)
            near[members, :count] = distinct[members[found]]
    return near[copy_of], counts[copy_of]
