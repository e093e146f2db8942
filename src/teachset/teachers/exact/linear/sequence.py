"""SGD learners: the shortest sequence found that ends at the model.

A row may be as long as it likes, so any coefficients are one step away. The intercept moves by the
dual alone, which most losses bound, and so it is the intercept that sets the length.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from teachset._util.arrays import Floats
from teachset.errors import NotTeachable
from teachset.models.descent import Pass
from teachset.models.forms import SequenceForm
from teachset.report import Bounds
from teachset.teachers.base import Draft, Job
from teachset.teachers.exact.budget import BUDGET
from teachset.teachers.exact.linear.shared import (
    FAR,
    SEARCHING,
    ceiling,
    refuse_constant,
    refuse_ignored_class,
)
from teachset.teachers.exact.linear.subset import signs_for
from teachset.teachers.exact.options import Options
from teachset.teachers.rehearsal import rehearse
from teachset.wording import APPROXIMATE, Words

_CLOSE = 5e-7


def build(form: SequenceForm, options: Options, job: Job) -> Draft:
    _refuse(form)
    if form.classifies and len(form.coef) > 1:
        raise NotTeachable(
            f"An exact sequence is known for two classes, and the model has {len(form.coef)}.",
            APPROXIMATE,
        )
    probe = job.with_made_rows(Draft(form.coef, np.zeros(len(form.coef))))
    is_sparse = sparse.issparse(job.learner.steps.apply(probe.X))
    most, pace = min(ceiling(form, job), BUDGET.longest_sequence), form.pace(is_sparse)

    def progress(done: int, total: int) -> None:
        job.progress(SEARCHING, done, total)

    def refitted(draft: Draft) -> Floats:
        points = sparse.csr_matrix(draft.points) if is_sparse else draft.points
        try:
            return rehearse(job.learner, replace(draft, points=points))[0]
        except ValueError:  # The pass overflowed.
            return np.zeros(form.parameters.shape)

    for draft in _drafts(form, pace, most, options.boundary_only, options.weighted, progress):
        found, expected = refitted(draft), form.parameters
        if draft.keeps == "boundary":
            found *= np.linalg.norm(expected) / (np.linalg.norm(found) + 1e-300)
        if np.linalg.norm(found - expected) <= 2 * _CLOSE * np.linalg.norm(expected):
            return replace(draft, notes=(*draft.notes, FAR))
    weights_help = not options.weighted and len(form.coef) == 1
    remedies = [Words("Use {exact_weighted}.")] if weights_help else []
    raise NotTeachable(
        f"No sequence of at most {most:,} rows was found that ends at this {job.core.name}.",
        *remedies,
        APPROXIMATE,
    )


def bounds(form: SequenceForm, tolerance: float | None) -> Bounds:
    _refuse(form)
    pace = form.pace(is_sparse=False)
    drafts = _drafts(
        form, pace, BUDGET.longest_sequence, tolerance is not None, False, lambda *_: None
    )
    exact = (len(d) for d in drafts if tolerance is not None or d.keeps == "parameters")
    least = max(2, len(form.coef)) if form.classifies else 1
    return Bounds(
        least
        if tolerance is not None
        else max(least, _fewest(form, pace, BUDGET.longest_sequence)),
        next(exact, math.inf),
        "Unweighted rows, in order, from which one pass ends at the model. Fewer than the lower "
        "bound cannot move the intercept far enough; the upper is the shortest sequence found.",
    )


def _refuse(form: SequenceForm) -> None:
    refuse_constant(form)
    refuse_ignored_class(form.sides)


def _drafts(
    form: SequenceForm,
    pace: float,
    most: int,
    boundary_only: bool,
    weighted: bool,
    progress: Callable[[int, int], None],
) -> Iterator[Draft]:
    """Yield sequences that are exact on paper, the shortest first."""
    n_scores = len(form.coef)
    first = 1 if weighted else _fewest(form, pace, most)
    if not form.classifies:
        for n in _lengths(first, most // n_scores, progress):
            yield from _outputs(form, form.schedule.over(n * n_scores, pace), weighted)
        return
    if n_scores > 1:
        return
    if weighted and not boundary_only:
        yield from _weighted(form, form.schedule.over(2, pace))
        return
    notes: tuple[str, ...] = ()
    if not boundary_only:
        for n in _lengths(max(first, 2), most, progress):
            walk = form.schedule.over(n, pace)
            for signs, gaps in _plans(form, walk):
                yield from _placed(form, walk, signs, gaps)
        note = (
            "No sequence of at most {most:,} rows was found for the exact parameters, so this one "
            "keeps the boundary but not the scale of the scores. {exact_weighted} keeps both."
        )
        notes = (Words(note, most=most),)
    for draft in _boundary(form, form.schedule.over(2, pace)):
        yield replace(
            draft, keeps="boundary", notes=notes, weights=np.ones(2) if weighted else None
        )


def _fewest(form: SequenceForm, pace: float, most: int) -> int:
    """Count the rows that reach every intercept with the longest steps, or return ``most + 1``."""
    if not pace or math.isinf(form.loss.most):
        return 1
    needed = np.abs(form.intercept).max() / (form.sides.max() * form.loss.most) * (1 - 1e-9)
    low, high = 0, 1
    while high <= most and _reach(form, high, pace) < needed:
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if _reach(form, middle, pace) < needed else (low, middle)
    return min(high, most + 1)


def _reach(form: SequenceForm, n_rows: int, pace: float) -> float:
    walk = form.schedule.over(n_rows, pace)
    return float(walk.rates @ walk.to_intercept)


def _lengths(first: int, most: int, progress: Callable[[int, int], None]) -> Iterator[int]:
    wider = np.geomspace(first + 12, 8 * first + 600, 40).astype(int)
    lengths = [int(n) for n in np.union1d(first + np.arange(12), wider) if n <= most]
    for done, n in enumerate(lengths):
        progress(done, len(lengths))
        yield n


def _signs(form: SequenceForm, total: float, down: Floats, up: Floats) -> Iterator[Floats]:
    signs, miss = signs_for(total, down, up)
    if miss <= _CLOSE * np.linalg.norm(form.parameters) / math.sqrt(len(form.coef)):
        yield signs


def _outputs(form: SequenceForm, walk: Pass, weighted: bool) -> Iterator[Draft]:
    """Yield a regressor's sequence. Outputs take turns, and a label sets its row's step."""
    n, (n_scores, width), loss = len(walk.rates), form.coef.shape, form.loss
    dual_coef, points = np.zeros((n, n_scores)), np.empty((n, width))
    for score, total in enumerate(form.intercept):
        own = slice(score, None, n_scores)
        reach = (walk.rates * walk.to_intercept)[own]
        if not walk.pace:
            duals = np.full(len(reach), min(loss.most, 1.0))
        elif loss.stepped and not weighted:
            duals = next(_signs(form, total, reach, reach), np.zeros(len(reach)))
        else:
            duals = np.full(len(reach), total / reach.sum())
            room = np.inf if weighted else loss.most - abs(duals[0])
            if room <= 0 or (n == n_scores and abs(total) < 1e-6 * np.abs(form.coef[score]).max()):
                return
            # Two steps that cancel in the intercept keep the rows short when it is near zero.
            if len(reach) > 1 and abs(duals[0]) < room / 2:
                duals[:2] += min(room / 2, 1.0) * reach[:2].min() / reach[:2] * [1, -1]
        if not duals.any():
            return
        dual_coef[own, score] = walk.rates[own] * duals
        parts = walk.to_coef[own] * dual_coef[own, score]
        points[own] = np.outer(parts / (parts @ parts), form.coef[score])
    weights = np.abs(dual_coef).max(axis=1) / walk.rates / min(loss.most, 1.0) if weighted else None
    labels = form.labels(points, dual_coef, walk, weights)
    yield Draft(points, labels, weights, "parameters")


def _plans(form: SequenceForm, walk: Pass) -> Iterator[tuple[Floats, Floats]]:
    """Yield each row's sign and gap, such that the dual coefficients add up to the intercept."""
    n, loss, total = len(walk.rates), form.loss, float(form.intercept[0])
    idle, reach = float(loss.clear_gap_at(np.zeros(1))[0]), walk.rates * walk.to_intercept
    if not walk.pace:
        yield np.append(1.0, -np.ones(n - 1)), np.append(1.0, np.full(n - 1, idle))
    elif loss.stepped:
        for moves in _signs(form, total, *(form.sides * reach)):
            signs = np.where(moves == 0, -moves[0], moves)
            before = walk.pace * np.cumsum(walk.rates * moves * _weights(form, signs))
            yield signs, np.where(moves == 0, idle, _wrong(form, signs, np.append(0, before[:-1])))
    else:
        # The first row meets the zero model, and the rows between share what the last one leaves.
        lasts = [idle, 1.0, 3.0, 10.0, 100.0] if n > 2 else [0.0]
        for last, (first, middle, end) in product(lasts, product([1.0, -1.0], repeat=3)):
            signs = np.array([first, *[middle] * max(n - 2, 1), end][:n])
            gaps, between = np.append(1.0, np.full(n - 1, last)), slice(1, max(n - 1, 2))
            parts, duals = reach * signs * _weights(form, signs), loss.dual(gaps)
            duals[between] = 0
            share = (total - parts @ duals) / parts[between].sum()
            if abs(share) < loss.most and (share >= 0 or loss.two_sided):
                gaps[between] = loss.clear_gap_at(np.array(share))
                yield signs, gaps


def _weights(form: SequenceForm, signs: Floats) -> Floats:
    return form.sides[(signs > 0).astype(int), 0]


def _wrong(form: SequenceForm, signs: Floats, intercepts: Floats) -> Floats:
    """Return gaps at which rows surely cause a step, and do not lengthen the coefficients."""
    return np.maximum(1 - signs * intercepts, form.loss.start + 1)


def _weighted(form: SequenceForm, walk: Pass) -> Iterator[Draft]:
    total = float(form.intercept[0])
    signs = np.array([1.0, -1.0]) * (1 if total >= 0 else -1)
    dual_coef = signs * np.linalg.norm(form.coef)
    if walk.pace:
        dual_coef[0] = (total - walk.to_intercept[1] * dual_coef[1]) / walk.to_intercept[0]
    for gap in _wrong(form, signs, walk.pace * dual_coef[:1])[1], form.loss.start + 1:
        gaps = np.array([1.0, gap])
        weights = np.abs(dual_coef) / (walk.rates * _weights(form, signs) * form.loss.dual(gaps))
        yield from _placed(form, walk, signs, gaps, weights)


def _boundary(form: SequenceForm, walk: Pass) -> Iterator[Draft]:
    """Yield two rows. The first steps to a multiple of the model, and the second causes no step."""
    # One step cannot cancel, so a zero intercept is only approached.
    total = float(form.intercept[0]) or 1e-9 * float(np.linalg.norm(form.coef))
    signs, gaps = np.sign([total, -total]), np.append(1.0, form.loss.clear_gap_at(np.zeros(1)))
    reached = walk.to_intercept @ (
        walk.rates * signs * _weights(form, signs) * form.loss.dual(gaps)
    )
    yield from _placed(replace(form, coef=form.coef * (reached / total or 1.0)), walk, signs, gaps)


def _placed(
    form: SequenceForm, walk: Pass, signs: Floats, gaps: Floats, weights: Floats | None = None
) -> Iterator[Draft]:
    """Place rows along the coefficients so that they meet these gaps, and end at their length.

    The length ``v`` after a row follows from the one before: ``v = shrink u + work / u``.
    """
    if np.ptp(signs) == 0:
        return
    gaps = np.append(1.0, gaps[1:])
    dual_coef = walk.rates * signs * _weights(form, signs) * form.loss.dual(gaps)
    dual_coef *= 1.0 if weights is None else weights
    products = signs * (1 - gaps) - walk.pace * (np.cumsum(dual_coef) - dual_coef)
    works, shrinks = (dual_coef * products).tolist(), walk.shrinks.tolist()
    expected = float(np.linalg.norm(form.coef))

    def lengths(last: float) -> Floats:
        found = [last]
        for work, shrink in zip(works[:0:-1], shrinks[:0:-1], strict=True):
            square = found[-1] * found[-1] - 4 * shrink * work
            found.append((found[-1] + math.sqrt(square)) / 2 / shrink if square >= 0 else math.nan)
        return np.array(found[::-1])

    def excess(last: float) -> float:
        return float(walk.shares @ lengths(last)) - expected

    last = expected
    with np.errstate(all="ignore"):
        if walk.shares[-1] < 1:
            ends = expected * np.sinh(np.arange(-16, 8, 2.0))
            values = np.array([excess(end) for end in ends])
            crossing = np.flatnonzero((values[:-1] < 0) & (values[1:] >= 0))
            if not len(crossing):
                return
            last = brentq(excess, *ends[crossing[-1] :][:2], xtol=1e-14 * expected)
        path = lengths(last)
        along = np.append(path[0] / dual_coef[0], products[1:] / path[:-1])
    if np.isfinite(along).all():
        points = np.outer(along, form.coef[0] / expected)
        yield Draft(points, (signs > 0).astype(int), weights, "parameters")
