"""What a picture compares: the target, a real refit of the learner, and a sample of the rows."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import is_classifier

from teachset.arrays import Ints, blocks
from teachset.data.frames import Rows, as_rows, take
from teachset.errors import TeachingError
from teachset.models.anatomy import check_model, fitted_to_width
from teachset.parallel import run
from teachset.quiet import expected_warnings
from teachset.store.containers import columns_of, is_documents
from teachset.teaching_set import TeachingSet

_SAMPLE_ROWS = 4000
_SAMPLE_CELLS = 4_000_000
# A kernel model's predict may build its whole kernel matrix.
_BLOCK_ROWS = 400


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
    def rows(self) -> Rows:
        """What the models are compared on: the sample or, without one, the teaching rows."""
        if self.sample is not None:
            return self.sample
        return some_rows(self.teaching_set, evenly(len(self.teaching_set), _SAMPLE_ROWS))

    @cached_property
    def wanted(self) -> NDArray[Any]:
        """The target's predictions on `rows`."""
        return ask(self.model, "predict", self.rows)

    @cached_property
    def found(self) -> NDArray[Any]:
        """The student's."""
        return ask(self.student, "predict", self.rows)

    @cached_property
    def classes(self) -> list[Any]:
        """The target's classes, then any other label that turns up."""
        known = np.ravel(getattr(self.model, "classes_", [])).tolist()
        seen = self.teaching_set.y.ravel().tolist()
        if self.sample is not None:
            seen += self.wanted.ravel().tolist()
        return list(dict.fromkeys([*known, *sorted(set(seen), key=str)]))

    def codes(self, labels: NDArray[Any]) -> Ints:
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
    sample, n_rows = (None, 0) if X is None else _sample(X, like=teaching_set.X)
    if not is_documents(teaching_set.X):
        model = fitted_to_width(fitted_to_width(model, sample), teaching_set.X, "The teaching set")
    try:
        with expected_warnings():
            student = teaching_set.fit()
    except TeachingError:
        raise
    except ValueError as error:
        raise TeachingError(f"The learner cannot be fitted to this set: {error}") from error
    return Scene(teaching_set, model, student, sample, n_rows)


def ask(model: Any, method: str, X: Rows) -> NDArray[Any]:
    parts = [take(X, np.r_[part]) for part in blocks(X.shape[0], 1, _BLOCK_ROWS)]
    try:
        with expected_warnings():
            return np.concatenate(
                list(run(partial(_call, model, method), parts, None, threads=True))
            )
    except TeachingError:
        raise
    except (ValueError, TypeError, KeyError) as error:
        raise TeachingError(f"The model cannot predict on these rows: {error}") from error


def _call(model: Any, method: str, X: Rows) -> NDArray[Any]:
    return np.asarray(getattr(model, method)(X))


def some_rows(lesson: TeachingSet, positions: Ints) -> Rows:
    return take(_documents(lesson.X) if is_documents(lesson.X) else lesson.X, positions)


def busiest_columns(X: Rows, most: int) -> Ints:
    """In order, the columns of a sparse table that hold the most, by their sums of squares."""
    X = X.tocsr()
    weights = np.bincount(X.indices, np.square(X.data, dtype=float), minlength=X.shape[1])
    return np.sort(np.argsort(-weights, kind="stable")[:most])


def evenly(n_rows: int, most: int) -> Ints:
    """At most ``most`` positions, spread over all the rows."""
    return np.linspace(0, n_rows - 1, min(n_rows, most)).round().astype(int)


def _documents(X: Any) -> NDArray[Any]:
    [texts] = columns_of(X)
    return np.fromiter(texts, dtype=object, count=len(texts))


def _sample(X: Any, like: Rows) -> tuple[Rows, int]:
    """Rows of ``X``, which stay sparse only if the teaching rows are, and the length of ``X``."""
    if is_documents(like) and not is_documents(X):
        raise TeachingError("The set holds documents, so X must be a list or a series of them.")
    is_sparse = sparse.issparse(X) and X.ndim == 2
    X = _documents(X) if is_documents(like) else X.tocsr() if is_sparse else as_rows(X, "X")
    n_rows, densely = X.shape[0], not (is_documents(X) or (is_sparse and sparse.issparse(like)))
    size = min(n_rows, _SAMPLE_ROWS, _SAMPLE_CELLS // max(X.shape[1], 1) if densely else n_rows)
    if not size:
        raise TeachingError("X has no rows. Pass some, or leave it out.")
    sample = take(X, np.random.default_rng(0).choice(n_rows, size, replace=False))
    return sample.toarray() if is_sparse and densely else sample, n_rows
