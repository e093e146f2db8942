"""The learner's kernel at the candidates, and the overlaps of their kernel functions."""

import math

import numpy as np
from scipy import sparse
from scipy.linalg.blas import dsyrk

from teachset._util.arrays import Floats, Ints, blocks
from teachset.models import Core


class ScaledKernel:
    """The learner's kernel at some rows, over a typical height."""

    def __init__(self, core: Core, rows: Floats) -> None:
        self.kernel, scale = core.problem.kernel, core.intercept_scale
        # A free intercept hides the origin, and a far one would take all the digits.
        moves = self.kernel.is_affine and math.isinf(scale) and not sparse.issparse(rows)
        self.origin = rows.mean(axis=0) if moves else None
        self.rows = self._moved(rows)
        self.height = max(float(self.kernel.gram(self.rows[:200], self.rows[:200]).max()), 1e-300)
        self.constant = scale**2 / self.height
        """The intercept acts as this constant added to the kernel."""

    def _moved(self, points: Floats) -> Floats:
        return points if self.origin is None else points - self.origin

    def expand(self, members: Ints, dual_coef: Floats) -> Floats:
        """Sum the members' kernel functions, times their dual coefficients, at every row."""
        if not len(members):
            return np.zeros(self.rows.shape[0])
        return self.kernel.expand(self.rows, self.rows[members], dual_coef) / self.height

    def to(self, points: Floats, dtype: type = np.float32) -> Floats:
        """Return the kernel from each row to the points, and a line of ones for the intercept."""
        points, n_rows = self._moved(points), self.rows.shape[0]
        found = np.ones((n_rows + 1, points.shape[0]), dtype=dtype)
        for part in blocks(n_rows, points.shape[0], 1 << 21):
            values = self.kernel.gram(self.rows[part], points) / self.height
            # Smaller values would turn subnormal in products, and slow them many times over.
            values[np.abs(values) < 1e-12] = 0
            found[part] = values
        return found


def overlap(features: Floats, weight: Floats, lines: Ints | None = None) -> Floats:
    """Return the weighted inner products of some lines of ``features``, in double precision."""
    lines = np.arange(len(features)) if lines is None else lines
    found = np.zeros((len(lines), len(lines)), order="F")
    points = np.flatnonzero(weight > 1e-4 * weight.mean())
    for part in blocks(len(points), len(lines), 1 << 21):
        scaled = features[np.ix_(lines, points[part])] * np.sqrt(weight[points[part]], dtype=float)
        found = dsyrk(1.0, scaled.T, 1.0, found, trans=1, overwrite_c=True)
    for part in blocks(len(lines), 1, 256):
        found[part, part] += np.triu(found[part, part], 1).T
        found[part.stop :, part] = found[part, part.stop :].T
    return found.T
