"""What `Optimize` and `Select` share: restarts, the sizes of a curve, and the search by size."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from joblib import effective_n_jobs

from teachset.errors import TeachingError
from teachset.limits import MAX_SIZE
from teachset.parallel import n_workers, run
from teachset.teachers.base import Draft, Job, Teacher
from teachset.teachers.search import smallest

Tell = Callable[[int, int], None]


@dataclass(frozen=True)
class Attempt:
    draft: Draft
    error: float
    """A real refit's error on the reference points. It ranks attempts, and is never reported."""


class Run(ABC):
    """A teacher's state for one target, with its reference points scored. It can be pickled."""

    @property
    @abstractmethod
    def least(self) -> int:
        """The fewest rows that the learner accepts."""

    @abstractmethod
    def build(
        self, size: int, start: Draft | None, rng: np.random.Generator, n_threads: int, tell: Tell
    ) -> Attempt:
        """At most ``size`` rows, grown from ``start`` if there is one."""

    @property
    def n_own(self) -> float:
        """The rows in `own`. Infinite if there are none."""
        return np.inf

    def own(self) -> Attempt | None:
        """The model's own support vectors: the last resort."""
        return None


class RunTeacher(Teacher):
    """A teacher that can aim at any size."""

    @abstractmethod
    def _prepare(self, job: Job) -> Run: ...

    def _restarts(self) -> int:
        return 1

    def _draft(self, job: Job) -> Draft:
        if job.judge is None:
            return self._drafts(job, [job.size or MAX_SIZE])[0]
        prepared = self._checked(job, [])
        ceiling = job.size or np.inf
        most = int(min(ceiling, MAX_SIZE, max(prepared.n_own - 1, prepared.least)))
        draft = smallest(
            lambda size, start: self._best(prepared, job, [size], start)[0].draft,
            job,
            prepared.least,
            most,
        )
        verdict = job.judge(draft)
        own = None if verdict.passes or prepared.n_own > ceiling else prepared.own()
        if own is not None and job.judge(own.draft).error < verdict.error:
            return _as_last_resort(own, "no smaller set came safely within the tolerance")
        return draft

    def _drafts(self, job: Job, sizes: Sequence[int]) -> list[Draft]:
        prepared = self._checked(job, sizes)
        own = prepared.own() if prepared.n_own <= max(sizes) else None
        # Nothing improves on a set that agrees with the target at all but a few reference points.
        settled = [s for s in sizes if own and own.error < 1e-3 and prepared.n_own <= s]
        rest = [size for size in sizes if size not in settled]
        if rest and max(rest) > MAX_SIZE:
            raise TeachingError(
                f"size={max(rest):,} is above the limit of {MAX_SIZE:,} rows for "
                f"{type(self).__name__}. Lower it, or pass a tolerance."
            )
        built = dict(zip(rest, self._best(prepared, job, rest, None), strict=True))
        drafts = []
        for size in sizes:
            if (
                own
                and prepared.n_own <= size
                and (size in settled or own.error <= built[size].error)
            ):
                drafts.append(_as_last_resort(own, "they fit within the size and do best"))
            else:
                drafts.append(built[size].draft)
        return drafts

    def _checked(self, job: Job, sizes: Sequence[int]) -> Run:
        if job.points is None:
            raise TeachingError(
                f"There is no exact set for this {job.target.name}, or another teacher was asked "
                "for, so teach needs X: rows that show where the model is used."
            )
        job.progress("scoring the target", 0, 1)
        prepared = self._prepare(replace(job, size=min(sizes, default=job.size)))
        job.progress("scoring the target", 1, 1)
        return prepared

    def _best(
        self, prepared: Run, job: Job, sizes: Sequence[int], start: Draft | None
    ) -> list[Attempt]:
        """The best of the restarts at each size. No result depends on how the work is spread."""
        seed, restarts = int(job.rng.integers(2**63)), self._restarts()
        tasks = [(size, (seed, size, restart)) for size in sizes for restart in range(restarts)]
        attempts = []
        if len(tasks) > 1 and effective_n_jobs(job.n_jobs) > 1:
            job.progress("building sets", 0, len(tasks))
            for attempt in run(partial(_remote, prepared, start), tasks, job.n_jobs):
                attempts.append(attempt)
                job.progress("building sets", len(attempts), len(tasks))
        else:
            for size, key in tasks:
                tell = partial(job.progress, f"building {size:,} rows")
                rng = np.random.default_rng(key)
                attempts.append(prepared.build(size, start, rng, n_workers(job.n_jobs), tell))
        return [
            min(attempts[first : first + restarts], key=lambda attempt: attempt.error)
            for first in range(0, len(tasks), restarts)
        ]


def _remote(prepared: Run, start: Draft | None, task: tuple[int, tuple[int, ...]]) -> Attempt:
    return prepared.build(task[0], start, np.random.default_rng(task[1]), 1, lambda *_: None)


def _as_last_resort(own: Attempt, reason: str) -> Draft:
    note = f"These rows are the model's own support vectors: {reason}."
    return replace(own.draft, notes=(note, *own.draft.notes))
