"""Reference points: the rows of ``X`` and points made near them, scored by the target.

A set fitted to the real rows alone overfits them. The target can score any number of made points.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.neighbors import NearestNeighbors

from teachset.arrays import Floats, Ints, blocks
from teachset.learners.scoring import Scorer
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
        parents, mixture = self.parents[which], self.mixture[which]
        points = self.rows[parents[:, 0]]
        for column in range(mixture.shape[1]):
            offsets = self.rows[parents[:, column + 1]]
            offsets -= self.rows[parents[:, 0]]
            offsets *= mixture[:, column, None]
            points += offsets
        return points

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
    return Cloud(rows, parents, np.zeros((len(rows), _OFFSETS), dtype=np.float32))


def made_cloud(
    rows: Floats, count: int, rng: np.random.Generator, interest: Floats | None = None
) -> tuple[Cloud, Floats]:
    """Made points, and weights with a mean of 1 that make them a fair sample.

    Each is a row plus Gaussian multiples of its offsets to some of its nearest neighbours. Rows get
    more points where they or their neighbours have a high ``interest``.
    """
    # Copies of a row would be its nearest neighbours, at no offset.
    keys = rows[:_MAX_ANCHORS] @ rng.normal(size=rows.shape[1])
    _, distinct, copy_of = np.unique(keys, return_index=True, return_inverse=True)
    near = distinct[_neighbours(rows[distinct])][copy_of]
    chance = np.ones(len(keys))
    if interest is not None:
        around = interest[: len(keys)] + interest[near].mean(axis=1)
        chance = around / max(around.mean(), 1e-300) + 0.3
    chance /= chance.sum()
    anchors = np.searchsorted(np.cumsum(chance[:-1]), (np.arange(count) + rng.random()) / count)
    picks = rng.integers(near.shape[1], size=(count, _OFFSETS))
    parents = np.column_stack([anchors, near[anchors[:, None], picks]]).astype(np.int32)
    mixture = rng.normal(scale=_SPREAD, size=(count, _OFFSETS)).astype(np.float32)
    return Cloud(rows, parents, mixture), 1 / (chance[anchors] * len(keys))


def _neighbours(rows: Floats) -> Ints:
    if len(rows) == 1:
        return np.zeros((1, 1), dtype=int)
    finder = NearestNeighbors(
        n_neighbors=min(_NEIGHBOURS, 8 + len(rows) // 100, len(rows) - 1),
        algorithm="kd_tree" if rows.shape[1] <= 6 else "brute",
    )
    return finder.fit(rows - rows.mean(axis=0)).kneighbors(return_distance=False)
