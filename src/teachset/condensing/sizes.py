"""Find a condensed set's size, where the user gives a tolerance or nothing at all."""

from collections.abc import Callable
from typing import TypeVar

from teachset.condensing.builders.budget import BUDGET

T = TypeVar("T")
Attempt = Callable[[int], tuple[T, float]]
"""Builds a set of at most this many rows, and returns it with its error."""

_HALVINGS = 2


def good(attempt: Attempt[T], size: int, most: int) -> T:
    """Double ``size`` a few times while the error is large, and return the best set."""
    found = [attempt(size)]
    while found[-1][1] > BUDGET.good and len(found) <= BUDGET.doublings and size < most:
        found.append(attempt(size := min(2 * size, most)))
    return min(found, key=lambda pair: pair[1])[0]


def smallest(attempt: Attempt[T], tolerance: float, least: int, most: int) -> tuple[T, float]:
    """Return the smallest set found within the tolerance or else the closest, with its error."""
    failed, size = least // 2, least
    found = [attempt(size)]
    while found[-1][1] > tolerance and size < most:
        failed, size = size, min(2 * size, most)
        found.append(attempt(size))
    best = min(found, key=lambda pair: pair[1])
    for _ in range(_HALVINGS if best[1] <= tolerance and failed >= least else 0):
        if (middle := (failed + size) // 2) == failed:
            break
        if (trial := attempt(middle))[1] <= tolerance:
            best, size = trial, middle
        else:
            failed = middle
    return best
