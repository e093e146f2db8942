"""Try drafts on a linear learner's real solver, which may stop short of an exact optimum."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from teachset._util.arrays import Floats
from teachset._util.estimators import train
from teachset._util.quiet import recorded_warnings
from teachset.models import Learner, family
from teachset.models.repeats import train_merged, worth_merging
from teachset.models.solvers import tighter_settings
from teachset.teachers.base import Draft


@dataclass(frozen=True)
class Rehearsal:
    draft: Draft
    """With the solver's settings among its pins."""
    error: float
    complained: bool


def rehearse(learner: Learner, draft: Draft) -> tuple[Floats, bool]:
    """Return the parameters of a real fit to a draft, and whether the solver complained."""
    trainer, counts = learner.core.trainer(draft.pins), draft.counts
    X, y = draft.points, learner.labels(draft.labels)
    if counts is not None and not worth_merging(trainer, len(draft), X.shape[1], y):
        rows = np.repeat(np.arange(len(counts)), counts.astype(int))
        X, y, counts = X[rows], y[rows], None
    with recorded_warnings() as caught:
        if counts is None:
            train(trainer, X, y, draft.weights)
        else:
            train_merged(trainer, X, y, counts)
    # Deprecations and remarks on the settings are the model's own, whatever the rows.
    complained = any(
        one.category not in (FutureWarning, UserWarning)
        or "line search" in str(one.message).lower()
        for one in caught
    )
    return family(trainer).expansion_of(trainer).parameters(), complained


def best_rehearsal(
    learner: Learner,
    drafts: Sequence[Draft],
    error_of: Callable[[Floats], float],
    close: float = 1e-6,
    *,
    exact: bool,
) -> Rehearsal:
    """Try ever tighter solver settings, until a draft's parameters have an error within ``close``.

    Where the drafts are ``exact`` on paper, all the error is the solver's.
    """
    tried: list[Rehearsal] = []
    for pins in tighter_settings(learner.core, len(drafts[0]), drafts[0].points.shape[1]):
        for draft in (replace(draft, pins={**draft.pins, **pins}) for draft in drafts):
            parameters, complained = rehearse(learner, draft)
            tried.append(Rehearsal(draft, error_of(parameters), complained))
        *earlier, last = tried
        # Two solvers that agree have both converged, and what is left lies in the rows.
        agreed = any(math.isclose(last.error, one.error, rel_tol=0.01) for one in earlier)
        if any(one.error <= close and not one.complained for one in tried):
            break
        if agreed and len(tried) > 2 and not (exact or last.complained):
            break
    worst = math.inf if exact else 10 * min(one.error for one in tried) + close
    return min(tried, key=lambda one: (one.error > worst, one.complained, one.error))
