"""The base of the public teachers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from teachset.errors import TeachingError
from teachset.teachers.base import Draft, Job
from teachset.teachers.judge import Judge


class Teacher(ABC):
    """A way to make rows. Teachers are frozen dataclasses of options."""

    @abstractmethod
    def _refusal(self, job: Job) -> TeachingError | None:
        """Say why the teacher does not apply to a job, or return None if it does.

        It builds nothing. A teacher that applies may still find that no set exists.
        """

    @abstractmethod
    def _build(self, job: Job) -> Draft:
        """Build the best set within ``job.size``, for a job that the teacher does not refuse."""

    def _build_each(self, job: Job, sizes: Sequence[int]) -> list[Draft]:
        return [self._build(replace(job, size=size)) for size in sizes]

    def _smallest(self, job: Job, judge: Judge) -> Draft:
        """Build the smallest set that the judge passes, or else the closest."""
        return self._build(job)

    def _needs_a_tolerance(self, job: Job) -> bool:
        """Tell whether a request with no size or tolerance implies one."""
        return not self._sets_its_own_size

    @property
    def _sets_its_own_size(self) -> bool:
        """Tell whether the teacher's options settle the size, so that no tolerance is implied."""
        return False

    @property
    def _is_exact(self) -> bool:
        return False

    @property
    def _real_rows_only(self) -> bool:
        return False
