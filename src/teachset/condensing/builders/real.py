"""Choose rows and weights by greedy least squares, with no weight below zero."""

from dataclasses import replace

import numpy as np

from teachset._util.arrays import Floats, Ints
from teachset.condensing.builders.budget import BUDGET
from teachset.condensing.builders.job import Draft, Job, Sample
from teachset.condensing.builders.metric import by_priority, metrics_of
from teachset.condensing.builders.nearby import Neighbourhood
from teachset.data.frames import take
from teachset.errors import NotTeachable
from teachset.teachers.greedy import GreedyLeastSquares, Terms


def real_rows(job: Job, size: int) -> Draft:
    nearby = Neighbourhood.of(job, metrics_of(job, size), BUDGET.choosing)
    rows = candidates(job, nearby, max(BUDGET.candidates, 3 * size // 2))
    n_swaps = min(4, BUDGET.swap_cells // size**2)
    chosen, sample = choose(job, nearby, job.data[rows], size, n_swaps)
    order = np.argsort(rows := rows[chosen])
    return Draft(take(job.X, rows[order]), sample[order], rows[order])


def candidates(job: Job, nearby: Neighbourhood, count: int) -> Ints:
    """Draw rows by how much they add to the gradient, with some of every class."""
    order = by_priority(nearby.lengths * job.data.weights, len(job.data), job.rng(3))
    first = np.unique(job.data.classes[order], return_index=True)[1]
    return order[np.union1d(first, np.arange(min(len(order), count)))]


def choose(
    job: Job, nearby: Neighbourhood, pool: Sample, size: int, n_swaps: int = 0
) -> tuple[Ints, Sample]:
    """Return the positions of at most ``size`` rows of the pool, and those rows reweighted."""
    normal, right = nearby.normal_equations(pool, job.data)
    if not (normal.diagonal() > 0).all():
        raise _lost_in_rounding()
    lengths, size = np.sqrt(normal.diagonal()), min(size, len(pool))
    normal /= lengths
    normal /= lengths[:, None]
    greedy = GreedyLeastSquares(normal, np.zeros(len(pool)), 0.0, 1.0, np.ones(len(pool)))
    try:
        terms = _best_terms(job, greedy, (right / lengths)[:, None], size, n_swaps)
    except np.linalg.LinAlgError:
        raise _lost_in_rounding() from None
    found = terms.weights[:, 0] / lengths[terms.members]
    chosen, weights = _with_every_class(pool, terms.members[found > 0], found[found > 0], size)
    return chosen, replace(pool[chosen], weights=weights).with_totals(job.totals)


def _best_terms(
    job: Job, greedy: GreedyLeastSquares, right: Floats, size: int, n_swaps: int
) -> Terms:
    """Keep the best terms on the way, since a step that drops many rows can lose much."""
    terms = best = greedy.solved(np.arange(0), right)

    def watch(found: Terms) -> None:
        nonlocal best
        best = max(best, found, key=lambda one: one.gain(right))
        job.progress(f"choosing {size:,} rows", len(found), size)

    for _ in range(1 + BUDGET.regrowths):
        terms = greedy.grown(terms.members, right, size, watch)
    return greedy.improved(best, right, size, n_swaps, job.rng(4))


def _lost_in_rounding() -> NotTeachable:
    return NotTeachable(
        "The columns are so large, or so far from 0, that rounding hides how the rows differ.",
        "Put a StandardScaler in front of the learner.",
    )


def _with_every_class(
    pool: Sample, chosen: Ints, weights: Floats, size: int
) -> tuple[Ints, Floats]:
    """Give a row to any class that has none, in place of the lightest that can be spared."""
    classes, first = np.unique(pool.classes, return_index=True)
    for row in first[~np.isin(classes, pool.classes[chosen])]:
        if len(chosen) == size:
            own = pool.classes[chosen]
            lightest = np.argmin(np.where(np.bincount(own)[own] > 1, weights, np.inf))
            chosen, weights = np.delete(chosen, lightest), np.delete(weights, lightest)
        chosen, weights = np.append(chosen, row), np.append(weights, 1.0)
    return chosen, weights
