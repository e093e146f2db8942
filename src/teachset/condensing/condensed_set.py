"""A set that stands for data, and the one path from rows to such a set."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from teachset._util.arrays import Floats, Ints
from teachset._util.progress import silent
from teachset._util.quiet import expected_warnings
from teachset.checking.trial import Trial
from teachset.condensing import sizes
from teachset.condensing.builders.job import Draft, Job
from teachset.condensing.fitting import Fit, fit_to, untrainable
from teachset.condensing.history import inheriting
from teachset.condensing.method import Method, examples_of, job_for, natural_size, plan
from teachset.data.examples import Examples, read_examples, stacked
from teachset.data.frames import Rows, row_keys
from teachset.errors import NotTeachable, ToleranceNotMet
from teachset.limits import MAX_SIZE
from teachset.report import Report, largest_error
from teachset.teachers.optimize import Optimize
from teachset.teaching_set import TeachingSet, not_condensed
from teachset.wording import Words

_MERGE_FIRST = "First merge the set, with no size, with one whose rows have other labels."
_REAL = Words("The rows are real: each is copied from the input. {optimize} makes new ones.")
_COPIED = "The rows are copied from those that went in, so any that were real still are."
_IN_SAMPLE = Words(
    "The figures are in-sample: the set stands for every row, so none could be set aside. Pass "
    "fresh rows as {X_eval}."
)
_BATCH = (
    "The trial batch is in-sample: it doubles a quarter of the rows, from one end of their first "
    "principal component."
)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class CondensedSet(TeachingSet):
    """What `condense` returns. Users know it as a `TeachingSet`."""

    @property
    def examples(self) -> Examples:
        """Its rows, checked like any others, since a folder may have been edited."""
        classes = is_classifier(self.learner())
        return read_examples(self.X, self.y, self.sample_weight, classes=classes)[0]

    def fit(self) -> Any:
        if why := untrainable(self.learner(), Examples(self.X, self.y, np.ones(len(self)))):
            raise NotTeachable(f"The set trains nothing by itself. {why}", _MERGE_FIRST)
        return super().fit()

    def update(
        self, X: Any, y: Any, *, sample_weight: Any = None, size: int | None = None
    ) -> TeachingSet:
        learner, method = self.learner(), Method.of(self._method)
        replace(method, size=size).check_size()
        method = replace(method, size=size or (method.size and min(method.size, MAX_SIZE)))
        batch = read_examples(X, y, sample_weight, classes=is_classifier(learner))[0]
        with expected_warnings():
            return recondensed([self], stacked([self.examples, batch]), method, batch)


@dataclass(frozen=True)
class Condensation:
    """The rows and the fit that a set is to be made from."""

    fit: Fit
    data: Examples
    method: Method
    n_jobs: int | None = None
    progress: Callable[[str, int, int], None] = silent
    positions: Ints | None = None
    """Of the rows, in the user's ``X``."""
    records: Examples | None = None
    """If some of the data are condensed already: real rows, which made ones should not equal."""
    least: int = 0
    """The size of a set that is being updated, which is kept if none is given."""
    last_step: bool = False

    def result(
        self, tolerance: float | None = None, X_eval: Rows | None = None, trial: Trial | None = None
    ) -> CondensedSet:
        """Build the set and measure it. The size is chosen by the trial, never on ``X_eval``."""
        fit, data, ceiling = self.fit, self.data, self.method.size
        job = job_for(fit, data, self.method.seed, self.progress)
        how, least = plan(job, self.method), int(np.count_nonzero(job.totals))

        def built(size: int) -> CondensedSet:
            draft = how.build(size)
            method = replace(self.method, teacher=how.teacher)
            method = method if tolerance is None else replace(method, size=size)
            return self._assembled(draft, job, method)

        if fit.model is None:
            lesson = built(ceiling or natural_size(job))
            return noted(lesson, "The set trains nothing until it is merged, so it has no figures.")
        self.progress("fitting the trial batch", 0, 1)
        judge = trial or Trial.of(fit.learner, fit.model, data, job.seed, self.n_jobs)

        def attempt(size: int) -> tuple[CondensedSet, float]:
            return (lesson := built(size)), max(judge.errors(lesson))

        most, error = min(ceiling or MAX_SIZE, len(data)), 0.0
        if how.exact_size:
            lesson = built(ceiling or how.exact_size)
        elif tolerance is not None:
            first = min(max(natural_size(job) // 8, least), most)
            lesson, error = sizes.smallest(attempt, largest_error(tolerance), first, most)
        elif ceiling is None and self.least:
            lesson = built(min(max(self.least, natural_size(job)), MAX_SIZE))
        elif ceiling is None:
            # With over half as many rows as the data, made ones would be close copies of records.
            most = min(most, len(data) // 2) if isinstance(how.teacher, Optimize) else most
            lesson = sizes.good(attempt, natural_size(job), most)
        else:
            lesson = built(ceiling)

        self.progress("measuring", 0, 1)
        report = (judge if X_eval is None else judge.on(X_eval)).report(lesson, tolerance)
        lesson = replace(lesson, report=report)
        lesson = noted(lesson, *([_IN_SAMPLE] if report.in_sample else []), _BATCH)
        self.progress("measuring", 1, 1)
        if tolerance is not None and error > largest_error(tolerance):
            cause = (
                "No set of up to {n:,} rows came within {tolerance:{t:g}}, alone and after the "
                "trial batch. The closest, which is {best}, has an error of {error:.3g}."
            )
            words = Words(cause, n=most, t=tolerance, error=error)
            raise ToleranceNotMet(words, lesson, Words("Raise {tolerance}, or any {size}."))
        return lesson

    def _assembled(self, draft: Draft, job: Job, method: Method) -> CondensedSet:
        fit, rows = self.fit, examples_of(draft, job, self.data)
        notes, warnings, indices = [*draft.notes, *fit.notes], list(fit.warnings), None
        if draft.indices is not None:
            notes.insert(0, _REAL)
            indices = None if self.positions is None else self.positions[draft.indices]
        elif self.records:
            warnings += _copies(draft, job.learner.steps.transform(self.records.X), False)
        elif not self.last_step:
            warnings += _copies(draft, job.data.points, True)
        report = Report(
            size=len(rows),
            keeps="training",
            stands_for=len(self.data),
            metric="disagreement" if is_classifier(fit.learner) else "rmse",
            pinned=fit.pinned,
            notes=tuple(notes),
            warnings=tuple(warnings),
            last_step=self.last_step,
        )
        return CondensedSet(
            X=rows.X,
            y=rows.y,
            sample_weight=rows.weights,
            indices=indices,
            report=report,
            _learner=fit.learner,
            _method=method.record(),
        )


def as_condensed(lesson: TeachingSet, purpose: str) -> CondensedSet:
    if not isinstance(lesson, CondensedSet):
        raise not_condensed(lesson, purpose)
    return lesson


def noted(lesson: CondensedSet, *notes: str) -> CondensedSet:
    return replace(lesson, report=replace(lesson.report, notes=(*lesson.report.notes, *notes)))


def recondensed(
    sets: Sequence[CondensedSet], rows: Examples, method: Method, batch: Examples | None = None
) -> CondensedSet:
    """Condense ``rows``, which are those of the sets and of any new batch."""
    if why := untrainable(learner := sets[0].learner(), rows):
        raise NotTeachable(why, _MERGE_FIRST)
    fit, least = fit_to(learner, rows), max(map(len, sets))
    lesson = Condensation(fit, rows, method, records=batch, least=least, last_step=True).result()
    whose = "the set's rows and the new ones" if batch else "the sets' rows side by side"
    scope = (
        f"The figures are of this step alone. They compare the set with {whose}, on those rows, "
        "since the earlier data are gone. Errors add up over steps."
    )
    own = [_COPIED if note == _REAL else note for note in lesson.report.notes if note != _IN_SAMPLE]
    lesson = replace(lesson, report=replace(lesson.report, notes=(scope, *own)))
    return inheriting(lesson, sets, batch)


def _copies(draft: Draft, records: Floats, every: bool) -> Iterator[str]:
    """Warn of made rows that equal one of the ``records``, which may not be ``every`` one."""
    if count := np.isin(row_keys(draft.sample.points), row_keys(records)).sum():
        yield (
            f"{'' if every else 'At least '}{count:,} of the {len(draft.sample):,} made rows equal "
            "a row of the data, in every column that the learner sees."
        )
