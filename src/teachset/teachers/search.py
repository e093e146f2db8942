"""The search for the smallest size that meets a tolerance."""

import math
from collections.abc import Callable, Sized
from typing import TypeVar

from teachset.teachers.budget import BUDGET
from teachset.teachers.judge import Verdict

T = TypeVar("T", bound=Sized)


def smallest(
    build: Callable[[int, T | None], tuple[T, Verdict]], least: int, most: int
) -> tuple[T, Verdict]:
    """Grow until a set passes, then narrow the bracket. With none that passes, take the closest.

    ``build`` makes and judges a set of at most the given size, from a smaller one if there is one.
    """
    failed: list[tuple[int, Verdict, T]] = []
    size = min(max(least, 4), most)
    while True:
        found, verdict = build(size, failed[-1][2] if failed else None)
        if verdict.passes:
            break
        failed.append((size, verdict, found))
        if size == most or _hopeless({own: verdict for own, verdict, _ in failed}, most):
            return _closest(failed)
        jump = min(max(_growth(verdict), 1 + BUDGET.resolution), 3 if size < 64 else 2)
        size = min(most, max(size + 1, int(size * jump)))

    below, start = (failed[-1][0], failed[-1][2]) if failed else (least - 1, None)
    while len(found) - below > max(1, BUDGET.resolution * len(found)):
        # Aim where the passing set's slack would run out, but at least a quarter of the way in.
        guess = len(found) * _growth(verdict)
        quarter = (len(found) - below) / 4
        if len(found) - guess < BUDGET.resolution * len(found) and len(found) > 16:
            break
        size = round(min(max(guess, below + quarter), len(found) - quarter))
        size = min(max(size, below + 1), len(found) - 1)
        trial, result = build(size, start)
        if result.passes:
            found, verdict = trial, result
        else:
            below, start = size, trial
    return found, verdict


def _growth(verdict: Verdict) -> float:
    """Estimate the factor on a set's size at which it would just pass."""
    return (verdict.worst_ratio / verdict.gain) ** (1 / BUDGET.power)


def _closest(failed: list[tuple[int, Verdict, T]]) -> tuple[T, Verdict]:
    best = min(verdict.rank for _, verdict, _ in failed)
    # Among sets that meet the tolerance, a much larger one must be clearly better.
    slack = 1.0 if best[0] else 1.15
    close = (
        attempt for attempt in failed if attempt[1].rank <= (best[0], slack * best[1], best[2])
    )
    _, verdict, found = next(close)
    return found, verdict


def _hopeless(verdicts: dict[int, Verdict], most: int) -> bool:
    """Tell whether growing has ceased to pay, since large sets are slow to build."""
    sizes = sorted(verdicts)
    if sizes[-1] < 128 or len(sizes) < 3:
        return False
    # Until a set is within the tolerance, a few unlucky selection rows must not hide its progress.
    within = any(verdict.within_tolerance for verdict in verdicts.values())
    errors = [verdicts[size].worst_ratio if within else verdicts[size].error for size in sizes]
    # Short steps gain less than two seeds differ, so the size must have doubled too.
    n_earlier = max(sum(size <= sizes[-1] / 2 for size in sizes[:-2]), 1)
    stalled = min(errors[n_earlier:]) > 0.85 * min(errors[:n_earlier])
    # Even an error that fell as the square of the size would not get there.
    least = min(verdict.worst_ratio for verdict in verdicts.values())
    return stalled or math.pow(most / sizes[-1], 2) < least
