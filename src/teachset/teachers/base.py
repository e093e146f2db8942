"""What a teacher is given, and what it returns."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from teachset.arrays import Floats, Ints
from teachset.models.reading import Pins
from teachset.models.target import Target
from teachset.parallel import Mapper, run
from teachset.report import Keeps, Metric


@dataclass(frozen=True)
class Draft:
    """A teaching set as the learner's final step sees it, not yet measured."""

    points: Floats
    labels: Ints | Floats
    """Positions in ``target.classes``, or real labels of shape (m,) or (m, n_outputs)."""
    weights: Floats | None = None
    keeps: Keeps = "predictions"
    pins: Pins = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    chosen: Ints | None = None
    """Positions in ``job.points``, when the rows are real ones."""
    rows: Floats | None = None
    """The rows in the user's units, when the teacher knows them better than an inverse would."""

    def __len__(self) -> int:
        return len(self.points)


@dataclass(frozen=True)
class Verdict:
    """A real refit's error on the selection rows, and whether it is safely within tolerance."""

    error: float
    passes: bool


@dataclass(frozen=True)
class Job:
    target: Target
    points: Floats | None
    """The rows of ``X`` that may be used for building, as the final step sees them."""
    size: int | None
    """A ceiling on the rows."""
    tolerance: float | None
    metric: Metric
    judge: Callable[[Draft], Verdict] | None
    """Present when there are both ``points`` and a ``tolerance``.

    A teacher with a choice returns the smallest draft that passes. If none does it returns the
    closest, and `teach` raises `ToleranceNotMet`.
    """
    rng: np.random.Generator
    n_jobs: int | None
    progress: Callable[[str, int, int], None]

    @property
    def mapper(self) -> Mapper:
        """Maps over blocks of points, on threads or on joblib's active back end."""
        return partial(run, n_jobs=self.n_jobs, threads=True)


class Teacher(ABC):
    """A way to make rows. Teachers are frozen dataclasses of options."""

    @abstractmethod
    def _draft(self, job: Job) -> Draft: ...

    def _drafts(self, job: Job, sizes: Sequence[int]) -> list[Draft]:
        """One draft for each ceiling on the size."""
        return [self._draft(replace(job, size=size, rng=copy.deepcopy(job.rng))) for size in sizes]
