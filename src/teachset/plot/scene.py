"""What a picture compares: the target, a real refit of the learner, and a sample of the rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import is_classifier

from teachset._util.arrays import Ints
from teachset._util.quiet import expected_warnings
from teachset.checking.evaluator import ask_target
from teachset.checking.measure import Outputs
from teachset.checking.verify import verify
from teachset.data.frames import Rows, as_rows, take, width
from teachset.errors import TeachingError
from teachset.models.foreign import adapted
from teachset.models.structure import check_model, fitted_to_width
from teachset.report import Metric
from teachset.store.containers import is_documents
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
    def rows(self) -> Rows:
        """Return the rows to compare the models on: the sample, or else the teaching rows."""
        if self.sample is not None:
            return self.sample
        return some_rows(self.teaching_set, evenly(len(self.teaching_set), _SAMPLE_ROWS))

    @cached_property
    def target_outputs(self) -> Outputs:
        """Return the target's outputs on `rows`."""
        return self.outputs(self.model, self.rows)

    @cached_property
    def student_outputs(self) -> Outputs:
        """Return the student's outputs on `rows`."""
        return self.outputs(self.student, self.rows)

    def outputs(self, model: Any, X: Rows) -> Outputs:
        """Ask for predictions and scores, and for probabilities if they are kept or are needed."""
        report, both = self.teaching_set.report, (self.model, self.student)
        kept = report.keeps == "probabilities" or report.metric == "probability"
        needed = kept or not all(hasattr(one, "decision_function") for one in both)
        return ask_target(model, X, self.classifier, None, scores=True, probabilities=needed)

    @cached_property
    def classes(self) -> list[Any]:
        """Return the target's classes, then any other label that turns up."""
        known = np.ravel(getattr(self.model, "classes_", [])).tolist()
        seen = self.teaching_set.y.ravel().tolist()
        if self.sample is not None:
            seen += np.ravel(np.asarray(self.target_outputs.labels)).tolist()
        return list(dict.fromkeys([*known, *sorted(set(seen), key=str)]))

    def codes(self, labels: NDArray[Any] | None) -> Ints:
        """Return each label's position in `classes`, or one past the end if it is not there."""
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
    rows = as_rows(teaching_set.X, "The teaching set") if sample is None else sample
    model = adapted(model, rows, is_classifier(teaching_set._learner))[0]
    if not is_documents(teaching_set.X):
        model = fitted_to_width(fitted_to_width(model, sample), teaching_set.X, "The teaching set")
    with expected_warnings():
        student = teaching_set.fit()
    return Scene(teaching_set, model, student, sample, n_rows)


def measured(
    teaching_set: TeachingSet, model: Any, X: Any, metric: Metric | None = None
) -> TeachingSet:
    """Give figures to a set from `TeachingSet.from_rows`. It may have been chosen on ``X``."""
    check_set(teaching_set)
    if teaching_set.report.keeps != "unknown" or model is None or X is None:
        return teaching_set
    report = verify(teaching_set, model, _sample(X, like=teaching_set.X)[0], metric=metric)
    return replace(teaching_set, report=replace(report, in_sample=True))


def some_rows(lesson: TeachingSet, positions: Ints) -> Rows:
    return take(as_rows(lesson.X, "The teaching set"), positions)


def busiest_columns(X: Rows, most: int) -> Ints:
    """Pick the columns of a sparse table with the largest sums of squares, in their order."""
    X = X.tocsr()
    weights = np.bincount(X.indices, np.square(X.data, dtype=float), minlength=X.shape[1])
    return np.sort(np.argsort(-weights, kind="stable")[:most])


def evenly(n_rows: int, most: int) -> Ints:
    """Pick at most ``most`` positions, spread over all the rows."""
    return np.linspace(0, n_rows - 1, min(n_rows, most)).round().astype(int)


def _sample(X: Any, like: Rows) -> tuple[Rows, int]:
    """Sample rows of ``X``, sparse only if the teaching rows are.

    Return the length of ``X`` too.
    """
    X = as_rows(X, "X")
    if is_documents(X) != is_documents(like):
        raise TeachingError(
            "Only one of X and the teaching set holds documents.",
            "Pass rows of the kind that the model takes.",
        )
    n_rows, stays_sparse = X.shape[0], sparse.issparse(X) and sparse.issparse(like)
    size = min(n_rows, _SAMPLE_ROWS, n_rows if stays_sparse else _SAMPLE_CELLS // width(X) or 1)
    sample = take(X, np.random.default_rng(0).choice(n_rows, size, replace=False))
    return sample.toarray() if sparse.issparse(X) and not stays_sparse else sample, n_rows
