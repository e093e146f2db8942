"""The rows that a sequence may use, in the form in which the learner will meet them."""

import numpy as np
from scipy import sparse

from teachset._util.arrays import Floats, Ints
from teachset.data.frames import copies, take
from teachset.teachers.base import Job

_MOST = 4000


def offered(job: Job, labels: Ints) -> Ints:
    """Positions of distinct building rows. If they are many, a sample that spares rare classes."""
    distinct = np.unique(copies(job.points))
    own = labels[distinct]
    keys = job.rng(4).exponential(size=len(distinct)) * np.sqrt(np.bincount(own)[own])
    keys[np.unique(own, return_index=True)[1]] = 0
    return distinct[np.sort(np.argsort(keys)[:_MOST])]


def as_met(job: Job, positions: Ints) -> Floats:
    """Sparse if the real steps give sparse rows, on which SGD takes other steps."""
    points, first = job.points[positions], take(job.space.real, positions[:1])
    return sparse.csr_matrix(points) if sparse.issparse(job.learner.steps.apply(first)) else points


def extended(points: Floats, last: float) -> Floats:
    """With one more column. Only rows that are mostly zeros stay sparse."""
    column = np.full((points.shape[0], 1), last)
    if not sparse.issparse(points):
        return np.hstack([points, column])
    joined = sparse.hstack([points, column], format="csr")
    return joined if joined.nnz < 0.1 * np.prod(joined.shape) else joined.toarray()
