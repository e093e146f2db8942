"""How a set is condensed: by which teacher, to what size, from which seed. A set remembers it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from teachset._util.arrays import dense
from teachset.condensing.builders.budget import BUDGET
from teachset.condensing.builders.job import Draft, Job, Sample
from teachset.condensing.builders.made import made_rows
from teachset.condensing.builders.metric import metrics_of
from teachset.condensing.builders.moments import has_simplex, simplex, simplex_size
from teachset.condensing.builders.real import real_rows
from teachset.condensing.fitting import Fit
from teachset.data import frames
from teachset.data.bounds import by_position
from teachset.data.examples import Examples
from teachset.data.inference import infer_row_space
from teachset.data.space import LinearSpace, is_wide
from teachset.errors import NotTeachable, TeachingError, UnsupportedModel
from teachset.limits import MAX_SIZE, MAX_WIDE_EXACT_CELLS, check_count
from teachset.store.values import Json, decode_all, encode_all
from teachset.teachers.base import check_size
from teachset.teachers.exact import Exact
from teachset.teachers.optimize import Optimize
from teachset.teachers.optimize.box import Box
from teachset.teachers.select import Select
from teachset.wording import Words

Condenser = Exact | Optimize | Select
_TEACHERS = {kind.__name__: kind for kind in (Exact, Optimize, Select)}
_ANY_TEACHER = Words("Or {no_teacher}.")


@dataclass(frozen=True)
class Method:
    teacher: Condenser | None
    size: int | None
    """A ceiling on the rows. A set that was given a tolerance remembers the size that met it."""
    seed: int

    def __post_init__(self) -> None:
        check_count(self.size, "size")
        if not isinstance(self.teacher, Condenser | None):
            raise TeachingError(
                f"teacher must be None, Exact(), Optimize() or Select(); got {self.teacher!r:.60}."
            )

    def check_size(self) -> None:
        if (self.size or 0) > MAX_SIZE:
            cause = "{size:{n}} is above the limit of {most:,} rows for a condensed set."
            raise TeachingError(Words(cause, n=self.size, most=MAX_SIZE), "Lower it.")

    def record(self) -> Json:
        """Return it as the manifest holds it."""
        options = encode_all(vars(self.teacher)) if isinstance(self.teacher, Optimize) else {}
        return {
            "teacher": self.teacher and type(self.teacher).__name__,
            "options": options,
            "size": self.size and int(self.size),
            "seed": self.seed,
        }

    @classmethod
    def of(cls, record: Json) -> "Method":
        name = record["teacher"]
        teacher = None if name is None else _TEACHERS[name](**decode_all(record["options"]))
        return cls(teacher, record["size"], int(record["seed"]))


@dataclass(frozen=True)
class Plan:
    """A teacher that applies to a job."""

    build: Callable[[int], Draft]
    """Makes a set of at most this many rows."""
    teacher: Condenser | None
    """As the user gave it, but with any bounds as a plain list, which can be saved."""
    exact_size: int | None = None
    """If `build` loses nothing: the size that serves for this, however many rows are added."""


def job_for(fit: Fit, data: Examples, seed: int, progress: Callable[[str, int, int], None]) -> Job:
    centre, n_rows = fit.centre, len(data)
    points = centre.steps.transform(data.X, keep_sparse=True)
    points = points if is_wide(points) else np.asarray(frames.numbers(points))
    if (classes := centre.core.classes) is None:
        sample = Sample(points, np.zeros(n_rows, int), data.y.reshape(n_rows, -1), data.weights)
    else:
        codes = np.searchsorted(classes, data.y)
        sample = Sample(points, codes, np.zeros((n_rows, 0)), data.weights)
    risk = centre.core.risk(fit.totals)
    assert risk is not None
    return Job(centre, risk, data.X, sample, seed, progress)


def examples_of(draft: Draft, job: Job, data: Examples) -> Examples:
    """Give a draft labels like the data's."""
    sample, classes = draft.sample, job.learner.core.classes
    y = sample.values.reshape(-1, *data.y.shape[1:]) if classes is None else classes[sample.classes]
    return Examples(draft.X, y, sample.weights)


def plan(job: Job, method: Method) -> Plan:
    """Take the teacher that is named, or else the best that applies."""
    teacher, size = method.teacher, method.size
    check_size(size, int(np.count_nonzero(job.totals)))
    if isinstance(teacher, Exact):
        return _exact(job, size, teacher)
    if isinstance(teacher, Optimize):
        return _made(job, teacher)
    if teacher is None:
        # Exact rows are dense, and so would be far larger than wide, sparse data.
        if has_simplex(job) and not is_wide(job.data.points):
            with suppress(NotTeachable):
                return _exact(job, size, None)
        # With a smooth loss of few features, real rows match as closely and are found sooner.
        if job.risk.loss.stepped or not job.risk.kernel.is_affine:
            with suppress(NotTeachable):
                made = _made(job, None).build
                return Plan(partial(_unless_all_fit, job, made), None)
    return Plan(partial(_unless_all_fit, job, partial(real_rows, job)), teacher)


def natural_size(job: Job) -> int:
    """Return a size that suits the model's effective number of parameters."""
    count = sum(metric.n_parameters for metric in metrics_of(job, 1))
    size = max(BUDGET.rows_a_parameter * count, BUDGET.least_rows)
    if job.risk.kernel.is_affine:
        size = max(size, min(2 * count**2, BUDGET.curvature_rows))
    return max(int(min(size, len(job.data) / 2, MAX_SIZE / 4)), 2 * len(job.totals))


def _unless_all_fit(job: Job, build: Callable[[int], Draft], size: int) -> Draft:
    if size < len(job.data):
        return build(size)
    every = np.arange(len(job.data))
    note = "All the rows fit within the size, so they are kept as they are."
    return Draft(frames.take(job.X, every), job.data, every, notes=(note,))


def _exact(job: Job, size: int | None, teacher: Exact | None) -> Plan:
    if not has_simplex(job):
        raise UnsupportedModel(
            "Exact condenses only for linear least squares, such as Ridge and Lasso. This "
            f"{job.learner.core.name} depends on more than a covariance.",
            Words("Use {select}."),
            _ANY_TEACHER,
        )
    most = min(size or MAX_SIZE, MAX_WIDE_EXACT_CELLS // job.data.points.shape[1])
    if (needed := simplex_size(job)) > most:
        cause = f"The exact set takes {needed:,} rows, and {most:,} are allowed."
        raise NotTeachable(cause, Words("Use {select}."))
    # The steps are probed on a few rows, spread over all, since no range of the data is needed.
    some = frames.take(job.X, slice(None, None, len(job.data) // 20_000 + 1))
    try:
        draft = simplex(job, infer_row_space(some, job.learner.steps))
    except NotTeachable as error:
        raise NotTeachable(error.cause, Words("Use {select}."), _ANY_TEACHER) from None
    if job.learner.core.needs_sparse or hasattr(job.X, "nnz"):
        draft = replace(draft, X=frames.as_sparse(draft.X))
    return Plan(
        lambda size: draft, teacher, job.data.points.shape[1] + job.data.values.shape[1] + 1
    )


def _made(job: Job, teacher: Optimize | None) -> Plan:
    options, wide = teacher or Optimize(), is_wide(job.data.points)
    space = None if wide else infer_row_space(job.X, job.learner.steps)
    if not isinstance(space, LinearSpace):
        raise NotTeachable(
            "Optimize makes new rows, but X holds documents or too many columns, or the "
            "pipeline's steps join columns in a way that cannot be inverted.",
            Words("Use {select} for real rows."),
        )
    origin = np.zeros(dense(job.data.points[:1]).size)
    box = Box.of(space, options.bounds, options.decimals, origin)
    if teacher is None and not box.n_numbers:
        raise NotTeachable("There is no number to move.")
    if teacher is not None and box.given:
        plain = by_position(teacher.bounds, frames.columns(job.X), box.column_limits)
        teacher = replace(teacher, bounds=plain)
    return Plan(partial(_made_like, job, box, options), teacher)


def _made_like(job: Job, box: Box, options: Optimize, size: int) -> Draft:
    draft = made_rows(job, size, box, options)
    return replace(draft, X=frames.as_sparse(draft.X)) if hasattr(job.X, "nnz") else draft
