"""Two-class linear models: two points on a line across the boundary, each repeated."""

from __future__ import annotations

import math
from bisect import bisect_left
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from teachset.errors import NotTeachable
from teachset.models.forms import BinaryForm
from teachset.report import Bounds, Keeps
from teachset.teachers.base import Draft, Job
from teachset.teachers.exact.linear import unpenalised
from teachset.teachers.exact.linear.margins import Balance
from teachset.teachers.exact.linear.shared import (
    boundary_note,
    ceiling,
    on_the_normal,
    refuse_constant,
    refuse_ignored_class,
    rehearsed,
    repeated,
)
from teachset.wording import Words

if TYPE_CHECKING:
    from teachset.teachers.exact import Exact

_MOST_ROWS = 2**50


def build(form: BinaryForm, options: Exact, job: Job) -> Draft:
    refuse_constant(form)
    refuse_ignored_class(form.class_weights)
    if _has_no_penalty(form):
        return rehearsed([unpenalised.rows(form)], form, job)

    counts = (1, 1) if options.boundary_only else _fewest(form)
    keeps: Keeps = "boundary" if options.boundary_only else "parameters"
    notes: tuple[str, ...] = ()
    if not options.weighted and sum(counts) > max(2, ceiling(form, job)):
        notes = (boundary_note(f"{sum(counts):,}", form, job),)
        counts, keeps = (1, 1), "boundary"
    while _balance(form, counts).surplus() < 0:
        # Shorter parameters have the same boundary, and take less force to hold.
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
        size = unpenalised.size(form)
        basis += ": with no penalty they must span every feature."
        return Bounds(size if tolerance is None else 2, size, basis)
    if tolerance is not None:
        return Bounds(2, 2, "One row of each class keeps the boundary, and so every prediction.")
    size = sum(_fewest(form))
    return Bounds(size, size, f"{basis}: fewer cannot outweigh the penalty. Two keep the boundary.")


def _has_no_penalty(form: BinaryForm) -> bool:
    # The hinge's limit is the hard margin, which still prefers short parameters.
    return math.isinf(form.C) and form.loss != "hinge"


def _balance(form: BinaryForm, counts: tuple[int, int]) -> Balance:
    weights = np.full(2, sum(counts) / 2) if form.balanced else form.class_weights * counts
    return Balance(form, (form.C * float(weights[0]), form.C * float(weights[1])))


def _fewest(form: BinaryForm) -> tuple[int, int]:
    """The rows of each class in a smallest set."""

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
