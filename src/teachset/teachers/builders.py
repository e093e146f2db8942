"""What `Optimize` and `Select` share: restarts, the sizes of a curve, and the search by size."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, TypeVar

import numpy as np
from joblib import effective_n_jobs

from teachset._util.parallel import n_workers, run
from teachset._util.progress import silent
from teachset.data.space import query_of
from teachset.errors import NotTeachable, TeachingError
from teachset.limits import MAX_SIZE
from teachset.teachers.base import Attempt, Draft, Job, check_size, needs_rows
from teachset.teachers.budget import BUDGET
from teachset.teachers.judge import Judge, Verdict
from teachset.teachers.search import smallest
from teachset.teachers.teacher import Teacher
from teachset.wording import Words

T = TypeVar("T")
Tick = Callable[[int, int], None]


@dataclass(frozen=True)
class Run:
    """One request to a `Builder`."""

    size: int
    """A ceiling on the rows."""
    rng: np.random.Generator
    start: Attempt | None = None
    """A smaller set to grow from."""
    rough: bool = False
    """Whether it is for a search, which builds many sizes and so may spend less on each."""
    n_threads: int = 1
    progress: Tick = silent


class LastResult(Generic[T]):
    """A cache of one large result, which threads may share. At worst two of them compute it."""

    def __init__(self) -> None:
        self._entry: tuple[int, T] | None = None

    def get(self, key: int, compute: Callable[[], T]) -> T:
        # Read once, since another thread may replace it at any moment.
        entry = self._entry
        if entry is None or entry[0] != key:
            entry = self._entry = None  # Free the old result first.
            entry = self._entry = key, compute()
        return entry[1]


class Builder(ABC):
    """A teacher's work on one target, with its reference points scored.

    It can be pickled, and threads share it: `build` must change nothing that another call reads.
    """

    least = 1
    """The fewest rows that the learner accepts."""
    most = MAX_SIZE
    """The most rows that are worth trying."""
    n_support: float = np.inf
    """The rows in `support_set`."""
    gain = 1.0
    """About how many times less error is left once `build` has gone on from a rough set."""

    def __init__(self, job: Job) -> None:
        # What is sent to workers must not hold the caller's progress bar, or all of X.
        self.job = replace(job, progress=silent, split=replace(job.split, X=None, evaluation=None))

    @abstractmethod
    def build(self, run: Run) -> Attempt: ...

    def stronger(self) -> "Builder":
        """Return a builder whose sets pin a larger ``C``, for when an attempt is capped."""
        return self

    def best(self, run: Run) -> Attempt:
        """Build a set, and pin ``C`` only if the learner's own is clearly what stops it."""
        attempt = self.build(run)
        # A largest error is in the outputs' own units, so no size of it is small by itself.
        close = self.job.objective.metric != "max" and attempt.error < BUDGET.close_enough
        if close or not attempt.capped:
            return attempt
        with suppress(NotTeachable):
            pinned = self.stronger().build(replace(run, progress=silent))
            if BUDGET.worth_a_pin * pinned.error < attempt.error:
                return pinned
        return attempt

    def support_set(self) -> Attempt | None:
        """Return the model's own support vectors as a set: the last resort."""
        return None


class SizedTeacher(Teacher):
    """A teacher that can aim at any size."""

    def _refusal(self, job: Job) -> TeachingError | None:
        return None if job.n_rows else needs_rows(job.core.name)

    @abstractmethod
    def _builder(self, job: Job) -> Builder: ...

    @property
    def _restarts(self) -> int:
        return 1

    def _build(self, job: Job) -> Draft:
        return self._build_each(job, [job.size or MAX_SIZE])[0]

    def _smallest(self, job: Job, judge: Judge) -> Draft:
        return self._search(self._prepared(job), job, judge)

    def _search(self, builder: Builder, job: Job, judge: Judge) -> Draft:
        ceiling = job.size or np.inf
        most = int(min(ceiling, builder.most, max(builder.n_support - 1, builder.least)))

        def judged(size: int, start: Attempt | None) -> tuple[Attempt, Verdict]:
            """Build roughly. Finish the set only if it could then pass, or is the largest."""
            attempt = self._best(builder, job, [size], start, rough=True)[0]
            verdict = judge(attempt.draft)
            could_pass = 1 < verdict.worst_ratio <= 1.2 * builder.gain
            if builder.gain == 1 or not (could_pass or size == most):
                return attempt, replace(verdict, gain=builder.gain)
            attempt = self._best(builder, job, [size], attempt)[0]
            return attempt, judge(attempt.draft)

        found, verdict = smallest(judged, builder.least, most)
        support = None if verdict.passes or builder.n_support > ceiling else builder.support_set()
        # To save a class, the whole model is too high a price unless the set was nearly as large.
        worth_it = not verdict.within_tolerance or builder.n_support <= 3 * len(found)
        if support is not None and worth_it and judge(support.draft).rank < verdict.rank:
            return _as_last_resort(support, "no smaller set came safely within the tolerance")
        return self._annotated(job, found.draft)

    def _build_each(self, job: Job, sizes: Sequence[int]) -> list[Draft]:
        builder = self._prepared(replace(job, size=min(sizes)))
        support = builder.support_set() if builder.n_support <= max(sizes) else None
        # Nothing improves on a set that agrees with the target at all but a few reference points.
        settled = [s for s in sizes if support and support.error < 1e-3 and builder.n_support <= s]
        rest = [size for size in sizes if size not in settled]
        if rest and max(rest) > MAX_SIZE:
            cause = "{size:{n}} is above the limit of {most:,} rows for Optimize and Select."
            raise TeachingError(
                Words(cause, n=max(rest), most=MAX_SIZE), Words("Lower it, or pass {tolerance}.")
            )
        built = dict(zip(rest, self._best(builder, job, rest, None), strict=True))
        return [
            _as_last_resort(support, "they fit within the size and do best")
            if support
            and builder.n_support <= size
            and (size in settled or support.error <= built[size].error)
            else self._annotated(job, built[size].draft)
            for size in sizes
        ]

    def _annotated(self, job: Job, draft: Draft) -> Draft:
        """Add a note of any rows whose label is not the target's own."""
        if not job.target.n_classes:
            return draft
        predictions = job.target.decide(query_of(draft.X, job.learner.steps))[0]
        count = np.count_nonzero(predictions != draft.labels)
        if not count:
            return draft
        note = f"The target contradicts the label of {count} of the {len(draft):,} rows."
        return replace(draft, notes=(*draft.notes, note))

    def _prepared(self, job: Job) -> Builder:
        check_size(job.size, len(np.unique(job.split.labels)))
        job.progress("scoring the target", 0, 1)
        builder = self._builder(job)
        job.progress("scoring the target", 1, 1)
        return builder

    def _best(
        self,
        builder: Builder,
        job: Job,
        sizes: Sequence[int],
        start: Attempt | None,
        rough: bool = False,
    ) -> list[Attempt]:
        """Keep the best restart of each size. No result depends on how the work is spread."""
        restarts, attempts = self._restarts, []
        runs = [
            Run(n, job.rng(3, n, again), start, rough) for n in sizes for again in range(restarts)
        ]
        if len(runs) > 1 and effective_n_jobs(job.n_jobs) > 1:
            job.progress("building sets", 0, len(runs))
            for attempt in run(builder.best, runs, job.n_jobs):
                attempts.append(attempt)
                job.progress("building sets", len(attempts), len(runs))
        else:
            for one in runs:
                progress = partial(job.progress, f"building {one.size:,} rows")
                one = replace(one, n_threads=n_workers(job.n_jobs), progress=progress)
                attempts.append(builder.best(one))
        return [
            min(attempts[first : first + restarts], key=lambda attempt: attempt.error)
            for first in range(0, len(runs), restarts)
        ]


def _as_last_resort(support: Attempt, reason: str) -> Draft:
    return support.draft.with_notes(f"These rows are the model's own support vectors: {reason}.")
