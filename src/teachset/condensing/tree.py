"""Condense parts of data that never meet in memory, and merge their sets in a tree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from teachset._util.parallel import run
from teachset._util.progress import silent
from teachset._util.quiet import expected_warnings
from teachset.checking.trial import Trial
from teachset.condensing.condensed_set import Condensation, CondensedSet
from teachset.condensing.fitting import Fit, fit_to
from teachset.condensing.method import Method, examples_of, job_for, natural_size, plan
from teachset.data.examples import Examples, stacked
from teachset.data.frames import Rows
from teachset.errors import ToleranceNotMet
from teachset.limits import MAX_SIZE

T = TypeVar("T")

# Sets below the root have this many times its rows, so that they lose far less than it does.
_SPARE = 2
_BRANCHES = 16


@dataclass(frozen=True)
class Tree:
    """Each part is condensed around one pilot, so it may lack a class, or be unlike the rest."""

    pilot: Fit
    sample: Examples
    """A weighted sample of all the parts, which the pilot was fitted to."""
    n_rows: int
    method: Method
    n_jobs: int | None
    progress: Callable[[str, int, int], None]

    def root(self, read: Callable[[T], Examples], parts: Sequence[T]) -> Condensation:
        """Shrink the parts, and then groups of their sets, until one merge is left to do."""
        method = self.method
        job = job_for(self.pilot, self.sample, method.seed, silent)
        plan(job, method)  # A teacher that does not apply is refused before any part is read.
        size = min(_SPARE * (method.size or natural_size(job)), MAX_SIZE)
        shrink = partial(_shrunk, replace(self.pilot, model=None), replace(method, size=size))
        sets = self._each("condensing the files", partial(_leaf, read, shrink), parts)
        while len(sets) > _BRANCHES:
            groups = [stacked(sets[at : at + _BRANCHES]) for at in range(0, len(sets), _BRANCHES)]
            sets = self._each("merging", shrink, groups)
        rows, fit = stacked(sets), self.pilot
        if fit.model is not None:
            own = fit_to(fit.learner, rows)
            fit = replace(fit, model=own.model)
            # A pilot that knows more classes stays the centre.
            if len(own.totals) == len(fit.totals):
                fit = replace(fit, centre=own.centre, totals=own.totals)
        root = Condensation(fit, rows, method, self.n_jobs, self.progress, records=self.sample)
        return replace(root, last_step=len(self.sample) < self.n_rows)

    def target(self, root: Condensation) -> Any:
        """Return the fit to all the data if the sample holds them all, and else to the root's."""
        return self.pilot.model if len(self.sample) == self.n_rows else root.fit.model

    def result(
        self, root: Condensation, tolerance: float | None, X_eval: Rows | None
    ) -> CondensedSet:
        trial, data = None, self.sample if len(self.sample) == self.n_rows else root.data
        if (target := self.target(root)) is not None:
            trial = Trial.of(root.fit.learner, target, data, self.method.seed, self.n_jobs)
        try:
            lesson = root.result(tolerance, X_eval, trial and trial.within(self.sample))
        except ToleranceNotMet as error:
            best = self._for_all(error.best, root)
            raise ToleranceNotMet(error.cause, best, *error.remedies) from None
        return self._for_all(lesson, root)

    def _for_all(self, lesson: CondensedSet, root: Condensation) -> CondensedSet:
        notes = lesson.report.notes
        if len(self.sample) < self.n_rows:
            scope = (
                f"No learner was fitted to all {self.n_rows:,} rows. The figures are of the last "
                f"step alone: they compare the set with the {len(root.data):,} rows that it merged."
            )
            notes = (scope, *notes)
        return replace(lesson, report=replace(lesson.report, stands_for=self.n_rows, notes=notes))

    def _each(
        self, stage: str, task: Callable[[T], Examples], items: Sequence[T]
    ) -> list[Examples]:
        found: list[Examples] = []
        self.progress(stage, 0, len(items))
        for rows in run(task, items, self.n_jobs):
            found.append(rows)
            self.progress(stage, len(found), len(items))
        return found


def _leaf(read: Callable[[T], Examples], shrink: Callable[..., Examples], part: T) -> Examples:
    return shrink(read(part))


def _shrunk(pilot: Fit, method: Method, data: Examples) -> Examples:
    """Condense rows around the pilot, and measure nothing."""
    assert method.size is not None
    with expected_warnings():
        job = job_for(pilot, data, method.seed, silent)
        return examples_of(plan(job, method).build(method.size), job, data)
