"""How a descent is cut into stages, and when it ends.

A stage's *lateness* runs from 0 to 1, and sets its barrier, its temperature and its sample.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np

from teachset.teachers.optimize.budget import BUDGET


@dataclass(frozen=True)
class Leg:
    """One stage's part of a descent."""

    steps: range
    lateness: float
    may_add: bool
    """Whether new rows may come in first. They need some tens of steps to settle."""
    holds_back: bool = False
    """Whether the held-back points must take no part."""


class Schedule(ABC):
    most_steps: int

    @abstractmethod
    def legs(self, held_back_error: Callable[[], float]) -> Iterator[Leg]:
        """Yield the stages. ``held_back_error`` is asked, if at all, once one has been run."""

    def shown(self, step: int) -> int:
        """Return how many of ``most_steps`` a progress bar should show as done."""
        return step


@dataclass(frozen=True)
class Fixed(Schedule):
    """A given number of steps."""

    most_steps: int
    steps_a_stage: int
    first_lateness: float = 0.0

    def legs(self, held_back_error: Callable[[], float]) -> Iterator[Leg]:
        fewest = 2 if self.most_steps >= 16 else 1
        count = int(np.clip(self.most_steps // self.steps_a_stage, fewest, 24))
        ends = np.linspace(0, self.most_steps, count + 1).astype(int)
        latenesses = np.linspace(self.first_lateness, 1, count) if count > 1 else [0.3]
        for number, lateness in enumerate(latenesses):
            yield Leg(range(*ends[number : number + 2]), lateness, number < max(count - 1, 1))


@dataclass(frozen=True)
class Rounds(Schedule):
    """Short stages that follow another schedule's."""

    first_step: int
    most_steps: int
    steps_a_stage: int

    def legs(self, held_back_error: Callable[[], float]) -> Iterator[Leg]:
        starts = range(self.first_step, self.most_steps, self.steps_a_stage)
        latenesses = np.linspace(*BUDGET.flip_lateness, len(starts))
        for start, lateness in zip(starts, latenesses, strict=True):
            yield Leg(range(start, start + self.steps_a_stage), lateness, start in starts[:-3])


@dataclass(frozen=True)
class WhileImproving(Schedule):
    """Stages for as long as points that take no part in them gain, and then one with all points."""

    steps_a_stage: int
    first_lateness: float
    patience: int
    """Stages in a row without a gain that end it."""

    @property
    def most_steps(self) -> int:  # type: ignore[override]
        return BUDGET.most_steps

    def legs(self, held_back_error: Callable[[], float]) -> Iterator[Leg]:
        starts = range(0, self.most_steps, self.steps_a_stage)
        spans = [range(start, start + self.steps_a_stage) for start in starts]
        early = [own for own in BUDGET.early_lateness if own >= self.first_lateness]
        latenesses = chain(early, repeat(BUDGET.steady_lateness))
        errors = []
        for steps, lateness in zip(spans[:-1], latenesses, strict=False):
            yield Leg(steps, lateness, may_add=True, holds_back=True)
            errors.append(held_back_error())
            aim = (1 - BUDGET.least_gain) * min(errors[: -self.patience], default=math.inf)
            if len(errors) > len(early) and min(errors[-self.patience :]) >= aim:
                break
        yield Leg(spans[len(errors)], 1.0, may_add=False)

    def shown(self, step: int) -> int:
        return round(self.most_steps * -math.expm1(-step / BUDGET.steps))


@dataclass(frozen=True)
class Course:
    """A descent, and then the rounds that make its rows valid. Their steps are numbered as one."""

    descent: Schedule
    n_flip_rounds: int
    n_number_rounds: int
    steps_a_round: int

    @property
    def flips(self) -> Rounds:
        first = self.descent.most_steps
        return Rounds(first, first + self.n_flip_rounds * self.steps_a_round, self.steps_a_round)

    def number_rounds(self) -> Iterator[range]:
        for first in range(self.flips.most_steps, self.most_steps, self.steps_a_round):
            yield range(first, first + self.steps_a_round)

    @property
    def most_steps(self) -> int:
        return self.flips.most_steps + self.n_number_rounds * self.steps_a_round

    def shown(self, step: int) -> int:
        return self.descent.shown(step) if step <= self.descent.most_steps else step
