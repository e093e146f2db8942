"""A sequence for the predictions alone, where steps are too coarse to aim at parameters.

If every step overshoots, a teacher that measures distance stands still. This one must move at each
turn, takes the move that predicts best, and keeps the best sequence that it has passed through.
"""

from collections.abc import Callable

import numpy as np

from teachset._util.arrays import Floats, Ints, dense
from teachset.teachers.reference import ReferencePoints
from teachset.teachers.select.budget import BUDGET
from teachset.teachers.select.sequence.planner import Planner, extended, shrunk


def pocketed(
    planner: Planner,
    sample: ReferencePoints,
    size: int,
    rng: np.random.Generator,
    progress: Callable[[], None],
) -> Ints:
    walk, points, labels = planner.walk(size), extended(sample.points, 1.0), sample.target.labels
    state: Floats = np.zeros(planner.shape)
    order: list[int] = []
    best = np.inf, size
    free, missing = np.ones(len(planner.labels), bool), np.ones(planner.n_classes, bool)
    mean, average = np.zeros(planner.shape), planner.form.schedule.average
    expected = (planner.form.parameters @ points.T).astype(np.float32)
    for t in range(size):
        dual_coef = walk.rates[t] * planner.duals(state)
        state = shrunk(state, walk.shrinks[t])
        open_ = free & missing[planner.labels] if missing.sum() >= size - t else free
        strength = np.abs(dual_coef).sum(axis=0) * open_
        moving = np.flatnonzero(strength > 0.1 * strength.max() if strength.any() else open_)
        tried = rng.choice(moving, min(BUDGET.pocket_tries, len(moving)), replace=False)
        rows, share = dense(planner.rows[tried]), 1 / (t - average + 2) if 0 < average <= t else 1.0
        base = (1 - share) * mean + share * state
        steps = (share * dual_coef[:, tried, None]).astype(np.float32)
        scores = steps * (rows @ points.T).astype(np.float32)
        scores += (base @ points.T).astype(np.float32)[:, None]
        correlation = _correlation(scores, expected) if t < BUDGET.lead_in * size else None
        leads = _leads(scores, labels)
        unit = BUDGET.pocket_softness * np.abs(leads).mean(axis=1, keepdims=True) + 1e-30
        merits = np.tanh(leads / unit) @ sample.weight if correlation is None else correlation
        pick = int(np.nan_to_num(merits, nan=-np.inf).argmax())
        step = np.outer(dual_coef[:, tried[pick]], rows[pick])
        state, mean = state + step, base + share * step
        order.append(tried[pick])
        free[tried[pick]] = missing[planner.labels[tried[pick]]] = False
        if not missing.any():
            best = min(best, (float(sample.weight @ ~(leads[pick] > 0)), t + 1))
        if t % 64 == 0:
            progress()
    return np.array(order[: best[1]])


def _correlation(scores: Floats, expected: Floats) -> Floats:
    """Return each move's correlation with the target, but for the levels, which any step upsets."""
    centred = scores - scores.mean(axis=2, keepdims=True)
    if len(centred) > 1:
        centred -= centred.mean(axis=0)
    lengths = np.sqrt(np.einsum("kcp,kcp->c", centred, centred))
    return np.einsum("kcp,kp->c", centred, expected) / (lengths + 1e-30)


def _leads(scores: Floats, labels: Ints) -> Floats:
    """Return how far each point's class leads the next. Scores have shape (n_scores, ..., n)."""
    if len(scores) == 1:
        return scores[0] * (2 * labels - 1).astype(np.float32)
    each = np.arange(len(labels))
    own = scores[labels, :, each].T
    scores[labels, :, each] = -np.inf
    return own - scores.max(axis=0)
