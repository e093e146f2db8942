"""The rows that may be chosen, and how alike they are to the learner."""

import numpy as np

from teachset.arrays import Floats, Ints, blocks
from teachset.data.frames import copies
from teachset.models.problems import Problem

MAX_CANDIDATES = 4000


def candidates(points: Floats, interest: Floats, rng: np.random.Generator) -> Ints:
    """Positions of distinct points; if they are many, a sample that favours high ``interest``."""
    distinct = np.unique(copies(points))
    keys = rng.exponential(size=len(distinct)) / interest[distinct]
    return distinct[np.sort(np.argsort(keys)[:MAX_CANDIDATES])]


def likeness(
    problem: Problem, rows: Floats, points: Floats, dtype: type = np.float32
) -> tuple[Floats, float]:
    """The learner's kernel (linear if it has none) over a typical height, and that height."""
    if not problem.differentiable:
        origin = points.mean(axis=0)
        found = (rows - origin).astype(dtype) @ (points - origin).astype(dtype).T
        height = max(float(np.abs(found).max()), 1e-30)
        return found / height, height
    height = max(problem.kernel.gram(rows[:200], rows[:200]).max(), 1e-300)
    found = np.empty((len(rows), len(points)), dtype=dtype)
    for part in blocks(len(rows), len(points), 1 << 20):
        values = problem.kernel.gram(rows[part], points) / height
        # Smaller values would turn subnormal in products, and slow them many times over.
        found[part] = np.where(np.abs(values) > 1e-12, values, 0)
    return found, height
