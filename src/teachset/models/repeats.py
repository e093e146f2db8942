"""Fit a large set of repeated rows as a small one with weights, where the problem is the same."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, LinearSVC, LinearSVR
from sklearn.utils.class_weight import compute_class_weight

from teachset._util.arrays import Floats, Ints, blocks
from teachset._util.estimators import parts_of, train
from teachset.data.frames import Rows, numbers
from teachset.link import FrozenLink

_LARGE = 200_000
_SUMS_OF_LOSSES = (LogisticRegression, Ridge, RidgeClassifier, LinearSVC, LinearSVR, SVC)
_WRAPPERS = (
    Pipeline,
    FrozenLink,
    FixedThresholdClassifier,
    OneVsRestClassifier,
    MultiOutputRegressor,
)


def worth_merging(estimator: Any, n_rows: int, n_columns: int, y: NDArray[Any]) -> bool:
    """Tell whether copies are slow to fit, and a weight means to the estimator what they do."""
    parts = [part for part in parts_of(estimator) if type(part) not in _WRAPPERS]
    if len(parts) != 1 or type(parts[0]) not in _SUMS_OF_LOSSES:
        return False
    # An SVC's gamma may follow the rows, and each class against the rest has its own balance.
    each = any(isinstance(part, OneVsRestClassifier) for part in parts_of(estimator))
    if getattr(parts[0], "kernel", "linear") != "linear" or (each and _is_balanced(parts[0])):
        return False
    n_scores = len(np.unique(y)) - 1 if hasattr(parts[0], "class_weight") else 1
    return n_rows * (n_columns + 20) * n_scores > _LARGE


def runs(X: Rows, y: NDArray[Any]) -> tuple[Ints, Floats]:
    """Find where each run of equal rows and labels starts, and its length."""
    new = np.append(True, (y[1:] != y[:-1]).reshape(len(y) - 1, -1).any(axis=1))
    cells = sparse.csr_array(X) if sparse.issparse(X) else numbers(X)
    if cells is None or cells.ndim < 2:
        return np.arange(len(y)), np.ones(len(y))
    for part in blocks(len(y) - 1, cells.shape[1]):
        new[1:][part] |= (cells[part.start + 1 : part.stop + 1] != cells[part]).sum(axis=1) > 0
    starts = np.flatnonzero(new)
    return starts, np.diff(starts, append=len(y)).astype(float)


def train_merged(estimator: Any, X: Rows, y: NDArray[Any], counts: Floats) -> Any:
    """Train as if each row stood ``counts`` times."""
    for part in filter(_is_balanced, parts_of(estimator)):
        # Learners differ on whether "balanced" counts rows or weights.
        classes, every = np.unique(y), np.repeat(y, counts.astype(int))
        weights = compute_class_weight("balanced", classes=classes, y=every)
        part.class_weight = dict(zip(classes.tolist(), weights, strict=True))
    return train(estimator, X, y, counts)


def _is_balanced(part: Any) -> bool:
    return getattr(part, "class_weight", None) == "balanced"
