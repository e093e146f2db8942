"""Least squares sees only the mean and covariance of its rows and labels. A simplex has both."""

import numpy as np
from scipy.linalg import helmert, qr

from teachset._util.arrays import Floats, blocks, dense
from teachset.condensing.builders.job import Draft, Job, Sample
from teachset.data.space import RowSpace

_NOTE = (
    "The rows are made, and may lie outside the data. They have its mean and covariance, so they "
    "serve any penalty."
)


def has_simplex(job: Job) -> bool:
    risk, regressor = job.risk, job.learner.core.classes is None
    return regressor and risk.loss.quadratic and risk.kernel.is_affine


def simplex_size(job: Job) -> int:
    data = job.data
    return min(data.points.shape[1] + data.values.shape[1], len(data)) + 1


def simplex(job: Job, space: RowSpace) -> Draft:
    """Raises `NotTeachable` if the steps cannot give the rows."""
    data, total, size = job.data, job.data.weights.sum(), simplex_size(job)
    mean = np.append(data.weights @ data.points, data.weights @ data.values) / total
    # A QR factor keeps twice the digits that the covariance matrix itself would.
    root: Floats = np.zeros((0, len(mean)))
    for rows in blocks(len(data), 1, 4 * len(mean) + 4096):
        table = np.hstack([dense(data.points[rows]), data.values[rows]]) - mean
        table = np.vstack([root, np.sqrt(data.weights[rows, None]) * table])
        root = qr(table, mode="r", check_finite=False)[0][: len(mean)]
    corners = mean + np.sqrt(size / total) * helmert(size).T @ root
    points, values = np.split(corners, [data.points.shape[1]], axis=1)
    sample = Sample(points, np.zeros(size, dtype=int), values, np.full(size, total / size))
    return Draft(space.solve(np.ascontiguousarray(points)), sample, notes=(_NOTE,))
