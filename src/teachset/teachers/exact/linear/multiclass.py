"""Linear models of more than two classes: a few points, found numerically, each repeated."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from teachset._util.arrays import Floats, Ints
from teachset.errors import NotTeachable
from teachset.models.forms import MulticlassForm
from teachset.report import Bounds, Keeps
from teachset.teachers.base import Draft, Job
from teachset.teachers.exact.budget import BUDGET
from teachset.teachers.exact.linear.shared import (
    SEARCHING,
    boundary_note,
    ceiling,
    refuse_constant,
    refuse_ignored_class,
    rehearsed,
    repeated,
    row_space,
    ticker,
)
from teachset.teachers.exact.linear.stationary import Conditions, Layout
from teachset.teachers.exact.options import Options
from teachset.wording import APPROXIMATE, Words

_CLEAR = 2.0
"""A margin at which a hinge ignores a row."""


def build(form: MulticlassForm, options: Options, job: Job) -> Draft:
    if form.loss.stepped:
        draft = repeated(*_hinge_layout(form), options.weighted, "parameters")
        if len(draft) > ceiling(form, job):
            cause = f"The exact set takes {len(draft):,} rows, which is more than is allowed."
            raise NotTeachable(cause, Words("Use {exact_weighted}."), APPROXIMATE)
        return rehearsed([draft], form, job)
    conditions = _conditions(form, ticker(job, SEARCHING))
    # The parameters keep the boundaries too, so they serve where no smaller set is found.
    boundary = _boundary(conditions) if options.boundary_only else None
    found = None if boundary else _parameters(conditions, options.weighted)
    notes: tuple[str, ...] = ()
    if not boundary and (found is None or _size(found, options.weighted) > ceiling(form, job)):
        boundary = None if options.boundary_only else _boundary(conditions)
        notes = (
            "No set was found for the exact parameters, so this one keeps the boundaries."
            if found is None
            else boundary_note(f"{_size(found, options.weighted):,}", form, job),
        )
        found = None
    if boundary:
        conditions, found = boundary
    if found is None or _size(found, options.weighted) > ceiling(form, job):
        within = "" if job.size is None else f" within {job.size:,} rows"
        raise NotTeachable(
            f"No exact set was found for these {len(form.coef)} classes{within}.", APPROXIMATE
        )
    labels = np.arange(len(found.weights)) % len(form.coef)
    keeps: Keeps = "boundary" if boundary else "parameters"
    draft = repeated(conditions.points(found), labels, found.weights, options.weighted, keeps)
    job.progress(SEARCHING, 101, 101)
    return rehearsed([replace(draft, notes=notes)], conditions.form, job)


def bounds(form: MulticlassForm, tolerance: float | None) -> Bounds:
    refuse_constant(form)
    refuse_ignored_class(form.class_weights)
    try:
        upper = _smallest_found(form, boundary_only=tolerance is not None)
    except NotTeachable:
        upper = math.inf
    if tolerance is not None:
        return Bounds(2, upper, "Unweighted rows that keep the boundaries, so every prediction.")
    return Bounds(
        max(len(form.coef), math.ceil(_least_weight(form))),
        upper,
        "Unweighted rows that make the model the learner's one optimum. Fewer than the lower bound "
        "cannot cover the classes and outweigh the penalty; the upper is the smallest set found.",
    )


def _smallest_found(form: MulticlassForm, *, boundary_only: bool) -> float:
    if form.loss.stepped:
        return int(_hinge_layout(form)[2].sum())
    conditions = _conditions(form, lambda: None)
    boundary = _boundary(conditions) if boundary_only else None
    found = boundary[1] if boundary else _parameters(conditions, weighted=False)
    return math.inf if found is None else _size(found, weighted=False)


def _size(found: Layout, weighted: bool) -> int:
    return len(found.weights) if weighted else round(found.weights.sum())


def _conditions(form: MulticlassForm, tick: Callable[[], None]) -> Conditions:
    refuse_constant(form)
    refuse_ignored_class(form.class_weights)
    if math.isinf(form.C):
        raise NotTeachable("There is no exact set for many classes with no penalty.", APPROXIMATE)
    conditions = Conditions(form.centred(), tick)
    if conditions.needed.size > BUDGET.most_equations:
        raise NotTeachable(
            f"An exact set for these {len(form.coef)} classes takes {conditions.needed.size:,} "
            f"equations, above the limit of {BUDGET.most_equations:,}.",
            APPROXIMATE,
        )
    return conditions


def _least_weight(form: MulticlassForm) -> float:
    """Return a lower bound on the total weight, since a row can offset only so much penalty."""
    work = (form.coef**2).sum(axis=1) + form.intercept_gradient * form.intercept
    capacity = form.C * max(1.0, form.class_weights.max())
    return form.loss.least_weight(work) / capacity


def _parameters(conditions: Conditions, weighted: bool) -> Layout | None:
    form = conditions.form
    for n_points in len(form.coef) * np.array(BUDGET.points_a_class):
        if not conditions.can_hold(n_points, reweigh=weighted and not form.balanced):
            continue
        for room in (2, 8, 32):
            start = conditions.start(n_points, max(n_points, room * _least_weight(form)))
            # "balanced" undoes any uneven weights, so there they stay even.
            found = conditions.find(start, reweigh=not form.balanced)
            if found is not None and not weighted:
                found = _whole(conditions, _lightest(conditions, found))
            if found is not None:
                return found
    found = _grown(form, conditions.tick)
    if found is not None and not weighted:
        found = _whole(conditions, _lightest(conditions, found))
    return found


def _grown(form: MulticlassForm, tick: Callable[[], None]) -> Layout | None:
    """Follow a solution up from a much shrunken model, where one is easier to find."""
    scale, step, reweigh = 0.05, 1.3, not form.balanced
    small = Conditions(form.shrunk(scale), tick)
    start = small.start(4 * len(form.coef), 4 * _least_weight(small.form))
    found = small.find(start, reweigh=reweigh)
    while found is not None and scale < 1:
        larger = min(1.0, scale * step)
        conditions = Conditions(form.shrunk(larger), tick)
        trial = conditions.solve(
            replace(found, weights=found.weights * (larger / scale) ** 2), reweigh=reweigh
        )
        if trial is not None:
            found, scale = trial, larger
        elif (step := math.sqrt(step)) < 1.02:
            return None
    return found


def _lightest(conditions: Conditions, found: Layout) -> Layout:
    """Lower the total weight for as long as a solution can be followed."""
    # Where steps are slow, stop once a try saves fewer rows than rounding up will add.
    factor, worth = 0.7, 0.4 * len(found.weights) * (conditions.needed.size > BUDGET.slow_equations)
    while factor < 0.99 and found.weights.sum() > len(found.weights) / 2:
        if (1 - factor) * found.weights.sum() < worth:
            break
        start = replace(found, weights=factor * found.weights)
        lighter = conditions.solve(start, reweigh=not conditions.form.balanced)
        if lighter is None:
            factor = math.sqrt(factor)
        else:
            found = lighter
    return found


def _whole(conditions: Conditions, found: Layout) -> Layout | None:
    """Round the weights up to counts, with more room each time that no solution is near."""
    for room in (1, 1.03, 1.1, 1.25, 1.5, 2, 3):
        start = replace(found, weights=np.ceil(room * found.weights))
        whole = conditions.solve(start, reweigh=False) or conditions.find(start, reweigh=False)
        if whole is not None:
            return whole
    return None


def _boundary(conditions: Conditions) -> tuple[Conditions, Layout] | None:
    """Shrink the model, which keeps every prediction, until a few rows a class can hold it."""
    form = conditions.form
    for n_points in len(form.coef) * np.array(BUDGET.points_a_class):
        if not conditions.can_hold(n_points, reweigh=False):
            continue
        largest = min(1.0, math.sqrt(n_points / _least_weight(form)))
        for scale in largest * 0.6 ** np.arange(6):
            shrunk = Conditions(form.shrunk(scale), conditions.tick)
            found = shrunk.find(shrunk.start(n_points, n_points), reweigh=False)
            if found is not None:
                return shrunk, found
    return None


def _hinge_layout(form: MulticlassForm) -> tuple[Floats, Ints, Floats]:
    """Return three points a class in closed form, their classes, and the copies that each takes.

    A class's points lie on the margins of its own score, where their duals can take any size,
    and beyond the margins of every other score, which so ignores them.
    """
    refuse_constant(form)
    n, intercept_gradient = len(form.coef), form.intercept_gradient
    # What the duals times the scores must add up to.
    work = form.coef @ form.coef.T + np.outer(intercept_gradient, form.intercept)
    positive, negative = (
        (work.diagonal() + intercept_gradient) / 2,
        (work.diagonal() - intercept_gradient) / 2,
    )
    if len(row_space(form.coef)[1]) < n or min(positive.min(), negative.min()) <= 0:
        raise NotTeachable(
            f"With a hinge loss, an exact set for {n} classes needs their coefficients to be "
            "independent, and to outweigh a penalised intercept.",
            APPROXIMATE,
        )
    # The positive point's other scores, and the mean of the two negative points'.
    own = np.minimum((work - _CLEAR * negative[:, None]) / positive[:, None], -_CLEAR)
    mean = (positive[:, None] * own - work) / negative[:, None]
    scores, each = np.stack([own, mean, mean]), np.arange(n)
    labels = (each + np.arange(3)[:, None]) % n
    for one, other in (1, 2), (2, 1):
        scores[one, each, labels[one]] = _CLEAR
        scores[other, each, labels[one]] = 2 * mean[each, labels[one]] - _CLEAR
    scores[:, each, each] = [[1], [-1], [-1]]
    points = np.linalg.lstsq(form.coef, (scores.reshape(-1, n) - form.intercept).T)[0].T
    duals = np.concatenate([positive, negative / 2, negative / 2])
    return points, labels.ravel(), np.maximum(np.ceil(duals / form.C), 1)
