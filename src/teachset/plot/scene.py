"""What a picture compares: the target, a real refit of the learner, and a sample of the rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import is_classifier

from teachset.arrays import Ints
from teachset.checking.measure import Outputs
from teachset.checking.verify import ask_target
from teachset.data.frames import Rows, as_rows, take
from teachset.errors import TeachingError
from teachset.models.anatomy import check_model, fitted_to_width
from teachset.quiet import expected_warnings
from teachset.teaching_set import TeachingSet

_SAMPLE_ROWS = 4000
_SAMPLE_CELLS = 4_000_000


@dataclass(frozen=True)
class Scene:
    teaching_set: TeachingSet
    model: Any
    student: Any
    sample: Rows | None
    """Rows of ``X`` in a random order: all of them, unless there are many."""
    n_rows: int
    """The length of ``X``."""

    @property
    def classifier(self) -> bool:
        return is_classifier(self.student)

    @cached_property
    def wanted(self) -> Outputs:
        """The target's outputs on the sample."""
        return ask_target(self.model, self.sample, self.classifier, None)

    @cached_property
    def found(self) -> Outputs:
        """The student's outputs on the sample."""
        return ask_target(self.student, self.sample, self.classifier, None)

    @cached_property
    def classes(self) -> list[Any]:
        """The target's classes, then any other label that turns up."""
        known = np.ravel(getattr(self.model, "classes_", [])).tolist()
        seen = self.teaching_set.y.ravel().tolist()
        if self.sample is not None:
            seen += np.ravel(np.asarray(self.wanted.labels)).tolist()
        return list(dict.fromkeys([*known, *sorted(set(seen), key=str)]))

    def codes(self, labels: NDArray[Any] | None) -> Ints:
        """Each label's position in `classes`, or one past the end if it is not there."""
        positions = {name: position for position, name in enumerate(self.classes)}
        names = np.ravel(np.asarray(labels)).tolist()
        return np.array([positions.get(name, len(positions)) for name in names], dtype=int)


def check_set(teaching_set: Any) -> None:
    if not isinstance(teaching_set, TeachingSet):
        raise TeachingError(
            f"Expected a TeachingSet, from teach, curve or load; got {type(teaching_set).__name__}."
        )


def make_scene(teaching_set: TeachingSet, model: Any, X: Any) -> Scene:
    check_set(teaching_set)
    check_model(model)
    sample, n_rows = (None, 0) if X is None else _sample(X)
    model = fitted_to_width(fitted_to_width(model, sample), teaching_set.X, "The teaching set")
    try:
        with expected_warnings():
            student = teaching_set.fit()
    except TeachingError:
        raise
    except ValueError as error:
        raise TeachingError(f"The learner cannot be fitted to this set: {error}") from error
    return Scene(teaching_set, model, student, sample, n_rows)


def evenly(n_rows: int, most: int) -> Ints:
    """At most ``most`` positions, spread over all the rows."""
    return np.linspace(0, n_rows - 1, min(n_rows, most)).round().astype(int)


def _sample(X: Any) -> tuple[Rows, int]:
    # A sparse table is sampled first, and only the sample is made dense.
    X = X.tocsr() if sparse.issparse(X) and X.ndim == 2 else as_rows(X, "X")
    n_rows, n_columns = X.shape
    size = min(n_rows, _SAMPLE_ROWS, _SAMPLE_CELLS // max(n_columns, 1))
    chosen = np.random.default_rng(0).choice(n_rows, size, replace=False)
    return as_rows(take(X, chosen), "X"), n_rows
