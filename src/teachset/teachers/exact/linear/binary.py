"""Two-class linear models: two points on a line across the boundary, each repeated."""

import math
from bisect import bisect_left
from dataclasses import replace

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import brentq
from scipy.special import expit

from teachset._util.arrays import Floats
from teachset.errors import NotTeachable
from teachset.models.forms import BinaryForm
from teachset.report import Bounds, Keeps
from teachset.teachers.base import Draft, Job
from teachset.teachers.exact.linear.margins import Balance
from teachset.teachers.exact.linear.shared import (
    boundary_note,
    ceiling,
    on_the_normal,
    refuse_constant,
    refuse_ignored_class,
    refuse_wide,
    rehearsed,
    repeated,
)
from teachset.teachers.exact.options import Options
from teachset.wording import Words

_MOST_ROWS = 2**50


def build(form: BinaryForm, options: Options, job: Job) -> Draft:
    refuse_constant(form)
    refuse_ignored_class(form.class_weights)
    if _has_no_penalty(form):
        return rehearsed([_unpenalised_rows(form)], form, job)

    counts = (1, 1) if options.boundary_only else _fewest(form)
    keeps: Keeps = "boundary" if options.boundary_only else "parameters"
    notes: tuple[str, ...] = ()
    if not options.weighted and sum(counts) > max(2, ceiling(form, job)):
        notes = (boundary_note(f"{sum(counts):,}", form, job),)
        counts, keeps = (1, 1), "boundary"
    while _balance(form, counts).surplus() < 0:
        # Shorter parameters have the same boundary, and take less weight to hold.
        form = replace(form, coef=form.coef / 2, intercept=form.intercept / 2)

    # Learners differ on whether "balanced" counts rows or weights. Equal weights suit both.
    even = options.weighted and form.balanced
    amounts = np.full(2, sum(counts) / 2) if even else np.array(counts, dtype=float)
    drafts = [
        repeated(
            on_the_normal(form, np.array([-negative, positive])),
            np.arange(2),
            amounts,
            options.weighted,
            keeps,
        )
        for negative, positive in _balance(form, counts).margins()
    ]
    return rehearsed([replace(draft, notes=notes) for draft in drafts], form, job)


def bounds(form: BinaryForm, tolerance: float | None) -> Bounds:
    refuse_constant(form)
    refuse_ignored_class(form.class_weights)
    basis = "Unweighted rows, of both classes, that make the model the learner's one optimum"
    if _has_no_penalty(form):
        size = _unpenalised_size(form)
        basis += ": with no penalty they must span every feature."
        return Bounds(size if tolerance is None else 2, size, basis)
    if tolerance is not None:
        return Bounds(2, 2, "One row of each class keeps the boundary, and so every prediction.")
    size = sum(_fewest(form))
    return Bounds(size, size, f"{basis}: fewer cannot outweigh the penalty. Two keep the boundary.")


def _has_no_penalty(form: BinaryForm) -> bool:
    # The hinge's limit is the hard margin, which still prefers short parameters.
    return math.isinf(form.C) and not form.loss.stepped


def _balance(form: BinaryForm, counts: tuple[int, int]) -> Balance:
    weights = np.full(2, sum(counts) / 2) if form.balanced else form.class_weights * counts
    return Balance(form, (form.C * float(weights[0]), form.C * float(weights[1])))


def _fewest(form: BinaryForm) -> tuple[int, int]:
    """Count the rows of each class in a smallest set."""

    def surplus(negatives: int, size: int) -> float:
        return _balance(form, (negatives, size - negatives)).surplus()

    def best_split(size: int) -> int:
        if form.balanced or (not form.has_intercept and np.ptp(form.class_weights) == 0):
            return size // 2
        # The surplus is concave in the split, so the best is where it stops rising.
        return 1 + bisect_left(
            range(1, size - 1), True, key=lambda k: surplus(k + 1, size) <= surplus(k, size)
        )

    def enough(size: int) -> bool:
        return surplus(best_split(size), size) >= 0

    high = 2
    while not enough(high):
        high *= 2
        if high > _MOST_ROWS:
            raise NotTeachable(
                f"The coefficients are far too large for C={form.C:g} to have produced them.",
                Words("Refit the model, or use {boundary_only}."),
            )
    size = bisect_left(range(high), True, lo=max(2, high // 2), key=enough)
    return best_split(size), size - best_split(size)


def _unpenalised_size(form: BinaryForm) -> int:
    """Count a row for each parameter, and one more if a logistic loss must not separate them."""
    return max(2, form.coef.shape[1] + form.has_intercept + (not form.loss.has_margin))


def _unpenalised_rows(form: BinaryForm) -> Draft:
    """Place rows that fix every direction by themselves, as they must with no penalty."""
    refuse_wide(form)
    n_rows, n_features = _unpenalised_size(form), form.coef.shape[1]
    labels = (np.arange(n_rows) >= n_rows // 2).astype(int)
    if not form.loss.has_margin:
        weights = 1 / np.bincount(labels) if form.balanced else form.class_weights
        scores = _logistic_scores(form, weights, n_rows // 2, n_rows - n_rows // 2)
        taken = [scores, weights[labels] * (labels - expit(scores))]
    else:
        scores = 2.0 * labels - 1
        taken = [scores]
    if form.has_intercept:
        taken.append(np.ones(n_rows))
    # Offsets along the boundary change no score. They are at right angles to the residuals, so the
    # gradient stays zero, and to the scores and the constant, so the rows have full rank.
    offsets = null_space(np.array(taken))[:, : n_features - 1] @ null_space(form.coef).T
    spread = math.sqrt(n_rows) / np.linalg.norm(form.coef)
    return Draft(on_the_normal(form, scores) + spread * offsets, labels, keeps="parameters")


def _logistic_scores(form: BinaryForm, weights: Floats, negatives: int, positives: int) -> Floats:
    """Find scores at right angles to their residuals, which sum to zero given an intercept."""
    ratio = weights[1] / (negatives * weights[0])
    if not form.has_intercept:
        moment = ratio * positives * expit(-1.0)
        score = brentq(lambda t: t * expit(t) - moment, 0, 2 * moment, xtol=1e-15)
        return np.repeat([score, 1.0], [negatives, positives])

    # The negative rows sit at the positive rows' mean, weighted by residual, and match their total.
    def placed(shift: float) -> tuple[float, Floats]:
        spread = shift + np.linspace(-1, 1, positives)
        return float(np.average(spread, weights=expit(-spread))), spread

    def imbalance(shift: float) -> float:
        centre, spread = placed(shift)
        return ratio * expit(-spread).sum() - expit(centre)

    centre, spread = placed(brentq(imbalance, -500, 500, xtol=1e-15))
    return np.concatenate([np.full(negatives, centre), spread])
