"""What a teacher is given, and what it returns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from teachset._util.arrays import Floats, Ints
from teachset._util.parallel import Mapper, run
from teachset.data.frames import Rows, as_sparse, take
from teachset.data.space import RowSpace
from teachset.data.split import Split
from teachset.errors import NotTeachable, TeachingError
from teachset.models import Core, Learner
from teachset.models.core import Pins
from teachset.models.target import Link, Target
from teachset.objectives import Objective
from teachset.report import Keeps
from teachset.wording import Words


@dataclass(frozen=True)
class Draft:
    """A teaching set that is not yet measured, as the core sees it."""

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
    X: Rows | None = None
    """The user's own rows, once the `Job` has given them."""
    indices: Ints | None = None
    """Their positions in the user's ``X``, if they are real ones."""

    def __len__(self) -> int:
        return self.points.shape[0] if self.counts is None else round(self.counts.sum())

    def with_notes(self, *notes: str, warnings: tuple[str, ...] = ()) -> Draft:
        return replace(self, notes=(*notes, *self.notes), warnings=(*warnings, *self.warnings))


@dataclass(frozen=True)
class Attempt:
    """A draft, with a real refit's error on reference points. That error is never reported."""

    draft: Draft
    error: float
    state: Any = None
    """What its builder needs to grow it."""
    capped: bool = False
    """Whether the learner's ``C`` may be what keeps the error from being lower."""

    def __len__(self) -> int:
        return len(self.draft)


@dataclass(frozen=True)
class Job:
    """Everything that a teacher may know. The evaluation rows are not for it to read."""

    learner: Learner
    objective: Objective
    split: Split
    space: RowSpace
    n_rows: int
    """How many of the space's real rows, from the first, may build the set: 0 without ``X``."""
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
        """Return the usable rows as the core sees them. There are none without ``X``."""
        return self.space.real_points[: self.n_rows]

    @property
    def needs_a_link(self) -> bool:
        """Tell whether probabilities are to be kept, and the right scores would not give any."""
        if self.objective.keeps != "probabilities":
            return False
        return not hasattr(self.learner.student({}, "scores").estimator, "predict_proba")

    @property
    def mapper(self) -> Mapper:
        """Return a `map` over blocks of points, on threads or on joblib's active back end."""
        return partial(run, n_jobs=self.n_jobs, threads=True)

    def rng(self, *purpose: int) -> np.random.Generator:
        """Return the same stream for the same purpose, whatever has been drawn before."""
        return np.random.default_rng([self.seed, *purpose])

    def with_real_rows(self, draft: Draft, chosen: Ints) -> Draft:
        """Give a draft the real rows at ``chosen``, which are its points."""
        rows = take(self.space.real, chosen)
        # Behind steps, it may be one of them that makes the rows sparse.
        if self.core.needs_sparse and not self.learner.steps.named:
            rows = as_sparse(rows)
        return replace(draft, X=rows, indices=self.split.positions[chosen])

    def with_made_rows(self, draft: Draft, rows: Rows | None = None) -> Draft:
        """Give a draft made rows: by default, those that the steps turn into its points."""
        rows, given = self.space.solve(draft.points) if rows is None else rows, self.space.real
        # With dense rows of the user's, it is a step that makes them sparse.
        if self.core.needs_sparse and (given is None or sparse.issparse(given)):
            rows = as_sparse(rows)
        return replace(draft, X=rows)


def check_size(size: int | None, n_classes: int) -> None:
    if size is not None and size < n_classes:
        cause = "The set needs {n} classes, and each needs a row, so {size:{given}} is too small."
        raise NotTeachable(
            Words(cause, n=n_classes, given=size), f"Raise it to {n_classes} or more."
        )


def needs_rows(name: str) -> TeachingError:
    cause = (
        "There is no exact set for this {name}, or another teacher was asked for, so teach "
        "needs {X}: rows that show where the model is used."
    )
    return TeachingError(Words(cause, name=name))
