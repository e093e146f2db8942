"""Sets can be stacked only if their learners agree. Name the first difference."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from teachset._util.arrays import dense, same_points
from teachset.data import frames
from teachset.data.frames import Rows
from teachset.data.steps import Steps
from teachset.errors import NotTeachable, TeachingError
from teachset.models.structure import split_pipeline
from teachset.wording import Words, listing

# These change how the optimum is reached, and not where it is.
_OF_THE_SOLVER = {
    *("cache_size", "copy_X", "max_iter", "n_jobs", "precompute", "random_state", "selection"),
    *("shrinking", "tol", "verbose", "warm_start"),
}


def check_alike(learners: Sequence[Any], rows: Rows, names: Sequence[str]) -> None:
    """Refuse learners that differ, in a setting or in what their steps make of ``rows``."""
    steps, first = split_pipeline(learners[0])
    for learner, name in zip(learners[1:], names[1:], strict=True):
        own_steps, own = split_pipeline(learner)
        if difference := _in_settings(first, own) or _in_steps(steps, own_steps, rows):
            raise NotTeachable(
                f"The sets cannot be merged, because their learners differ. In {names[0]} and "
                f"{name}, {difference}.",
                Words("Condense each site's rows for one learner: {like}."),
            )


def _in_settings(first: Any, other: Any) -> str | None:
    if type(first) is not type(other):
        return f"they are {type(first).__name__} and {type(other).__name__}"
    ours, theirs = first.get_params(), other.get_params()
    for name in sorted(ours.keys() - _OF_THE_SOLVER):
        if not np.array_equal(ours[name], theirs[name]):
            return f"{name} is {ours[name]!r:.80} and {theirs[name]!r:.80}"
    return None


def _in_steps(first: Steps, other: Steps, rows: Rows) -> str | None:
    if _agree(first, other, rows):
        return None
    kinds = [[type(step).__name__ for _, step in side.named] for side in (first, other)]
    if kinds[0] != kinds[1]:
        return f"the steps are {listing(kinds[0]) or 'none'} and {listing(kinds[1]) or 'none'}"
    for count, (name, step) in enumerate(first.named, start=1):
        if not _agree(Steps(first.named[:count]), Steps(other.named[:count]), rows):
            return f"the step {name!r} ({type(step).__name__}) was fitted to other rows"
    return "the steps cannot read each other's rows"


def _agree(first: Steps, other: Steps, rows: Rows) -> bool:
    try:
        ours, theirs = (side.apply(rows) for side in (first, other))
    except TeachingError:
        return False
    if hasattr(ours, "nnz") and hasattr(theirs, "nnz"):
        return same_points(ours, theirs, 1e-9)
    if (left := frames.numbers(ours)) is None or (right := frames.numbers(theirs)) is None:
        return np.array_equal(frames.row_keys(ours), frames.row_keys(theirs))
    return left.shape == right.shape and np.allclose(dense(left), right, 1e-9, 1e-12, True)
