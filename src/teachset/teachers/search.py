"""The search for the smallest size that meets a tolerance."""

import math
from collections.abc import Callable

from teachset.teachers.base import Draft, Job

Builder = Callable[[int, Draft | None], Draft]
"""A draft of at most the given size, started from a smaller one if there is one."""

# Bisection stops when the bracket is this narrow: closer sizes differ by less than two seeds do.
_RESOLUTION = 0.12


def smallest(build: Builder, job: Job, least: int, most: int) -> Draft:
    """Grow until a draft passes, then bisect. With none that passes, return the closest."""
    assert job.judge is not None and job.tolerance is not None
    failed: list[tuple[int, float, Draft]] = []
    size, passed = min(max(least, 4), most), None
    while passed is None:
        draft = build(size, failed[-1][2] if failed else None)
        verdict = job.judge(draft)
        if verdict.passes:
            passed = draft
            continue
        failed.append((size, verdict.error, draft))
        if size == most or _hopeless([error for _, error, _ in failed], size, most, job.tolerance):
            return min(failed, key=lambda attempt: attempt[1])[2]
        far = verdict.error > 8 * job.tolerance and size < 64
        size = min(most, size * (3 if far else 2))

    below, start = (failed[-1][0], failed[-1][2]) if failed else (least - 1, None)
    while len(passed) - below > max(1, _RESOLUTION * len(passed)):
        size = (below + len(passed)) // 2
        draft = build(size, start)
        if job.judge(draft).passes:
            passed = draft
        else:
            below, start = size, draft
    return passed


def _hopeless(errors: list[float], size: int, most: int, tolerance: float) -> bool:
    """Large sets are slow to build, so stop once growing has ceased to pay."""
    if size < 128 or len(errors) < 3:
        return False
    stalled = min(errors[-2:]) > 0.75 * min(errors[:-2])
    # Even an error that fell as the square of the size would not get there.
    out_of_reach = tolerance * math.pow(most / size, 2) < min(errors)
    return stalled or out_of_reach
