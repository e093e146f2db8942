"""Signs for steps of fixed sizes, so that they add up to an intercept."""

import numpy as np

from teachset._util.arrays import Floats
from teachset.teachers.exact.budget import BUDGET


def signs_for(total: float, down: Floats, up: Floats) -> tuple[Floats, float]:
    """Choose -1, 0 or 1 for each step, but not 0 for the first.

    Return the miss of ``total`` too.
    """
    n = len(up)
    free = np.unique(np.linspace(0, n - 1, min(n, BUDGET.free_signs)).round().astype(int))
    rest, signs = np.setdiff1d(np.arange(n), free), np.zeros(n)
    signs[rest] = _roughly(total, down[rest], up[rest])
    left = total - up @ (signs > 0) + down @ (signs < 0)

    halves = free[::2], free[1::2]
    choices = [[np.array([-1.0, 1.0, 0.0][: 2 + (t > 0)]) for t in half] for half in halves]
    sums = [np.zeros(1), np.zeros(1)]
    for side, half in enumerate(halves):
        for t, own in zip(half, choices[side], strict=True):
            sums[side] = np.add.outer(sums[side], own * np.where(own > 0, up[t], down[t])).ravel()
    first, second, miss = _nearest(sums[0], sums[1], float(left))
    for half, options, number in zip(halves, choices, (first, second), strict=True):
        picks = np.unravel_index(number, [len(own) for own in options] or [1])
        signs[half] = [own[pick] for own, pick in zip(options, picks, strict=False)]
    return signs, miss


def _roughly(total: float, down: Floats, up: Floats) -> Floats:
    """Give one sign to some early steps and the other to some late ones, which are smaller."""
    n, options = len(up), []
    for sign, early, late in (1, up, down), (-1, down, up):
        heads, tails = (np.cumsum(np.append(0, steps)) for steps in (early, late[::-1]))
        counts = np.arange(n + 1)
        others = np.minimum(np.interp(heads - sign * total, tails, counts).round(), n - counts)
        misses = np.abs(heads - tails[others.astype(int)] - sign * total)
        best = int(misses.argmin())
        signs = sign * (1.0 * (counts[:-1] < best) - (counts[:-1] >= n - others[best]))
        options.append((misses[best], signs))
    return min(options, key=lambda option: option[0])[1]


def _nearest(left: Floats, right: Floats, total: float) -> tuple[int, int, float]:
    """Find one value of each array such that their sum is nearest ``total``."""
    values, where = np.unique(right, return_index=True)
    partners = np.searchsorted((values[1:] + values[:-1]) / 2, total - left)
    misses = np.abs(left + values[partners] - total)
    best = int(misses.argmin())
    return best, int(where[partners[best]]), float(misses[best])
