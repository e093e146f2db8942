"""What a teacher is given, and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from teachset.arrays import Floats, Ints
from teachset.learners.reading import Pins
from teachset.learners.target import Target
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


class Teacher(ABC):
    """A way to make rows. Teachers are frozen dataclasses of options."""

    @abstractmethod
    def _draft(self, job: Job) -> Draft: ...
