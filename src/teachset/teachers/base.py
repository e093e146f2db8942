"""What a teacher is given, and what it returns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from teachset._util.arrays import Bools, Floats, Ints
from teachset._util.parallel import Mapper, run
from teachset.data.frames import Rows, as_sparse, take
from teachset.data.space import RowSpace
from teachset.data.split import Split
from teachset.models import Core, Learner, family
from teachset.models.core import Pins
from teachset.models.target import Classifier, Link, Linked, Target
from teachset.objectives import Objective
from teachset.report import Keeps


@dataclass(frozen=True)
class Draft:
    """A teaching set as the learner's final step sees it."""

    points: Floats
    labels: Ints | Floats
    """Positions in the learner's classes, or real labels of shape (m,) or (m, n_outputs)."""
    weights: Floats | None = None
    keeps: Keeps = "predictions"
    pins: Pins = field(default_factory=dict)
    link: Link | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    counts: Floats | None = None
    """While an exact set is built: how many times each row is to stand."""

    def __len__(self) -> int:
        return self.points.shape[0] if self.counts is None else round(self.counts.sum())


@dataclass(frozen=True)
class Candidate:
    """A draft with the user's own rows, not yet measured."""

    draft: Draft
    X: Rows
    indices: Ints | None = None
    """Positions in the user's ``X``, if the rows are real ones."""

    def __len__(self) -> int:
        return len(self.draft)

    def with_notes(self, *notes: str, warnings: tuple[str, ...] = ()) -> Candidate:
        draft = self.draft
        more = replace(draft, notes=(*notes, *draft.notes), warnings=(*warnings, *draft.warnings))
        return replace(self, draft=more)


@dataclass(frozen=True)
class Job:
    """Everything that a teacher may know. The evaluation rows are not for it to read."""

    learner: Learner
    objective: Objective
    split: Split
    space: RowSpace
    n_rows: int
    """How many of the space's real rows, from the first, may build the set."""
    size: int | None
    """A ceiling on the set's rows."""
    seed: int
    n_jobs: int | None
    progress: Callable[[str, int, int], None]

    @property
    def target(self) -> Target:
        return self.learner.target

    @property
    def core(self) -> Core:
        return self.learner.core

    @property
    def points(self) -> Floats:
        """The building rows as the final step sees them. There are none without ``X``."""
        return self.space.real_points[: self.n_rows]

    @property
    def mapper(self) -> Mapper:
        """Maps over blocks of points, on threads or on joblib's active back end."""
        return partial(run, n_jobs=self.n_jobs, threads=True)

    def rng(self, *purpose: int) -> np.random.Generator:
        """The same stream for the same purpose, whatever has been drawn before."""
        return np.random.default_rng([self.seed, *purpose])

    def real(self, draft: Draft, chosen: Ints) -> Candidate:
        """Pair a draft with the real rows at ``chosen``, which are its points."""
        rows = take(self.space.real, chosen)
        # Behind steps, it may be one of them that makes the rows sparse.
        if self.core.needs_sparse and not self.learner.steps.named:
            rows = as_sparse(rows)
        return Candidate(draft, rows, self.split.positions[chosen])

    def made(self, draft: Draft, rows: Rows | None = None) -> Candidate:
        """Pair a draft with made rows: by default, those that the steps turn into its points."""
        rows, given = self.space.solve(draft.points) if rows is None else rows, self.space.real
        # With dense rows of the user's, it is a step that makes them sparse.
        if self.core.needs_sparse and (given is None or sparse.issparse(given)):
            rows = as_sparse(rows)
        return Candidate(draft, rows)


def student_target(student: Any) -> Target:
    """Return what a trainer from `Learner.refit` predicts."""
    return family(student).target_of(student)


def used_rows(student: Any, points: Floats, labels: Ints) -> Bools:
    """Mark the rows that a fitted classifier gives weight to, and at least one of each class."""
    used = family(student).used_by(student, points)
    for label in np.setdiff1d(labels, labels[used]):
        used[np.argmax(labels == label)] = True
    return used


def student_of(learner: Learner, draft: Draft) -> Target:
    """What the real learner says once it is fitted to the draft."""
    student = student_target(learner.refit(draft.points, draft.labels, draft.pins, draft.weights))
    if draft.link is None:
        return student
    assert isinstance(student, Classifier)
    return Linked(student, draft.link)
