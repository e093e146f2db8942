"""What the linear constructions share: limits, row spaces and the rehearsal with the solver."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from teachset import limits
from teachset._util.arrays import Floats, Ints
from teachset.errors import NotTeachable
from teachset.models.forms import LinearForm
from teachset.report import Keeps
from teachset.teachers.base import Draft, Job
from teachset.teachers.rehearsal import best_rehearsal
from teachset.wording import Words

FAR = Words("Exact rows can lie far outside the data. {select} gives real rows.")
SEARCHING = "searching for the exact set"


def ticker(job: Job, stage: str) -> Callable[[], None]:
    """Return what reports each step of a search of unknown length, as a share that nears 1."""
    steps = count()
    return lambda: job.progress(stage, 100 - 10_000 // (100 + next(steps)), 101)


def refuse_constant(form: LinearForm) -> None:
    if not form.coef.any():
        raise NotTeachable(
            "Every coefficient of the model is zero, so it gives one answer everywhere and there "
            "is nothing to teach. Check its training data, or refit with a weaker penalty."
        )


def refuse_ignored_class(class_weights: Floats) -> None:
    if not (class_weights > 0).all():
        raise NotTeachable(
            "class_weight gives a class no weight, so the learner would ignore its rows. Refit "
            "with a positive weight for every class."
        )


def refuse_wide(form: LinearForm) -> None:
    """Refuse too many features for a learner with no penalty, which needs a row for each."""
    if form.coef.shape[1] > limits.MAX_FEATURES:
        raise NotTeachable(
            f"With no penalty the exact set takes a row for each of the {form.coef.shape[1]:,} "
            f"features, above the limit of {limits.MAX_FEATURES:,}. Refit with an L2 penalty."
        )


def ceiling(form: LinearForm, job: Job) -> int:
    """Return the most rows that the request and the limits allow."""
    width = form.coef.shape[1]
    cells = limits.MAX_CELLS if width <= limits.MAX_COLUMNS else limits.MAX_WIDE_EXACT_CELLS
    most = min(limits.MAX_EXACT_ROWS, max(cells // width, 4 * len(form.coef)))
    return most if job.size is None else min(most, job.size)


def boundary_note(needed: str, form: LinearForm, job: Job) -> str:
    most = ceiling(form, job)
    limit = Words("{size:{n}}", n=most) if most == job.size else f"the limit of {most:,}"
    return Words(
        "The exact parameters take {needed} rows, above {limit}, so this set keeps the boundary "
        "but not the scale of the scores. {exact_weighted} keeps both with few rows.",
        needed=needed,
        limit=limit,
    )


def row_space(coef: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the singular value decomposition, without the directions that are only rounding."""
    left, values, right = np.linalg.svd(coef, full_matrices=False)
    kept = values > 1e-12 * values[0]
    return left[:, kept], values[kept], right[kept]


def on_the_normal(form: LinearForm, scores: Floats) -> Floats:
    """Return the points nearest the origin at which a binary model has these scores."""
    w = form.coef[0]
    return np.outer(scores - form.intercept[0], w / (w @ w))


def repeated(
    points: Floats, labels: Ints | Floats, counts: Floats, weighted: bool, keeps: Keeps
) -> Draft:
    """Draft each point ``counts`` times over, or once with that weight."""
    if weighted:
        return Draft(points, labels, weights=counts, keeps=keeps)
    return Draft(points, labels, keeps=keeps, counts=np.rint(counts))


def rehearsed(drafts: Sequence[Draft], expected: LinearForm, job: Job) -> Draft:
    """Pick the draft and solver settings that bring the real learner closest to ``expected``.

    Every draft is exact on paper. They differ in how well a given solver copes with them.
    """
    best = best_rehearsal(job.learner, drafts, partial(_error, expected), exact=True)
    if best.complained or not best.error < 1e-2:
        raise NotTeachable(
            f"The {job.core.name}'s solver does not converge on the exact rows. That happens "
            "when the boundary is far from the origin or C is extreme.",
            Words("Put a StandardScaler in front of the model, or pass {X} and {select}."),
        )
    notes = [*best.draft.notes, FAR]
    if best.error > 1e-5:
        notes.append(
            "The rows are exact, but rounding in the learner's solver limits the refit. Centred "
            "features and a moderate C help."
        )
    return replace(best.draft, notes=tuple(notes))


def _error(expected: LinearForm, parameters: Floats) -> float:
    """Return the relative error, taken apart so that a large intercept hides no coefficient."""
    length = float(np.linalg.norm(expected.coef))
    offset = max(float(np.linalg.norm(expected.intercept)), min(length, 1.0))
    return max(
        float(np.linalg.norm(parameters[:, :-1] - expected.coef)) / length,
        float(np.linalg.norm(parameters[:, -1] - expected.intercept)) / offset,
    )
