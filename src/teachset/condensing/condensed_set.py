"""A set that stands for data, and the one path from rows to such a set."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from teachset._util.arrays import Ints
from teachset._util.progress import silent
from teachset._util.quiet import expected_warnings
from teachset.checking.cautions import about_figures
from teachset.checking.trial import Trial
from teachset.condensing import sizes
from teachset.condensing.fitting import Fit, fit_to
from teachset.condensing.method import Method, examples_of, job_for, natural_size, plan
from teachset.data.examples import Examples, read_examples, stacked
from teachset.data.frames import Rows
from teachset.errors import ToleranceNotMet
from teachset.limits import MAX_SIZE
from teachset.report import Report, error_of, largest_error, shown_error
from teachset.teaching_set import TeachingSet, not_condensed
from teachset.wording import Words, counted, listing

_MOST_INHERITED = 8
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
        return Examples(self.X, self.y, np.asarray(self.sample_weight, dtype=float))

    def update(
        self, X: Any, y: Any, *, sample_weight: Any = None, size: int | None = None
    ) -> TeachingSet:
        learner, method = self.learner(), Method.of(self._method)
        replace(method, size=size).check_size()
        method = replace(method, size=int(min(size or method.size or len(self), MAX_SIZE)))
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

    def result(
        self, tolerance: float | None = None, X_eval: Rows | None = None, trial: Trial | None = None
    ) -> CondensedSet:
        """Build the set and measure it. The size is chosen by the trial, never on ``X_eval``."""
        fit, data, ceiling = self.fit, self.data, self.method.size
        job = job_for(fit, data, self.method.seed, self.progress)
        how, least = plan(job, self.method), int(np.count_nonzero(job.totals))

        def built(size: int) -> CondensedSet:
            draft = how.build(size)
            rows, method = examples_of(draft, job, data), replace(self.method, teacher=how.teacher)
            lesson = self._assembled(rows, replace(method, size=size), draft.notes, draft.warnings)
            if draft.indices is None or self.positions is None:
                return lesson
            return replace(lesson, indices=self.positions[draft.indices])

        if fit.model is None:  # One class trains nothing, so nothing can be measured.
            lesson = built(ceiling or natural_size(job))
            return noted(lesson, "The set has one class, so it trains nothing until it is merged.")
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
        elif ceiling is None:
            lesson = sizes.good(attempt, natural_size(job), most // 2)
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

    def _assembled(
        self, rows: Examples, method: Method, notes: Sequence[str], warnings: Sequence[str]
    ) -> CondensedSet:
        fit = self.fit
        report = Report(
            size=len(rows),
            keeps="training",
            stands_for=len(self.data),
            metric="disagreement" if is_classifier(fit.learner) else "rmse",
            pinned=fit.pinned,
            notes=(*notes, *fit.notes),
            warnings=(*fit.warnings, *warnings),
        )
        return CondensedSet(
            X=rows.X,
            y=rows.y,
            sample_weight=rows.weights,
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
    fit = fit_to(sets[0].learner(), rows)
    lesson = Condensation(fit, rows, method).result()
    whose = "the set's rows and the new ones" if batch else "the sets' rows side by side"
    scope = (
        f"The figures are of this step alone. They compare the set with {whose}, on those rows, "
        "since the earlier data are gone. Errors add up over steps"
    )
    own = [note for note in lesson.report.notes if note != _IN_SAMPLE]
    lesson = replace(lesson, report=replace(lesson.report, notes=(scope + _before(sets), *own)))
    return inheriting(lesson, sets, len(batch) if batch else 0)


def inheriting(lesson: CondensedSet, sets: Sequence[CondensedSet], n_new: int = 0) -> CondensedSet:
    """Give a set what it takes over from the sets that it was made of."""
    report, first = lesson.report, sets[0]
    # What was said of their data still holds, and what was said of their figures does not.
    earlier = [
        text
        for one in sets
        for text in one.report.warnings
        if text not in about_figures(one.report)
    ][:_MOST_INHERITED]
    report = replace(
        report,
        stands_for=n_new + sum(one.report.stands_for or len(one) for one in sets),
        pinned=first.report.pinned,
        warnings=tuple(dict.fromkeys([*_late_classes(lesson, sets), *report.warnings, *earlier])),
    )
    names = {"_label_name": first._label_name, "_zero_based": first._zero_based}
    return replace(lesson, report=report, indices=None, _folder=None, **names)  # type: ignore[arg-type]


def _before(sets: Sequence[CondensedSet]) -> str:
    """End a sentence with the largest error of the step before."""
    errors = [error_of(one.report, one.report.metric) for one in sets]
    if None in errors:
        return "."
    largest = shown_error(max(np.asarray(errors)), sets[0].report.metric)
    return f": the one before had {'up to ' if sets[1:] else ''}{largest}."


def _late_classes(lesson: CondensedSet, sets: Sequence[CondensedSet]) -> Iterator[str]:
    if not is_classifier(lesson._learner):
        return
    classes, held = np.unique(lesson.y).tolist(), [set(one.y.tolist()) for one in sets]
    if late := [label for label in classes if not all(label in own for own in held)]:
        n_sets = sum(len(own) < len(classes) for own in held)
        yield (
            f"The rows of {listing(late, 3)} are kept, but {counted(n_sets, 'set')} had none. Such "
            "a set may lack the rows that tell its own classes from those."
        )
