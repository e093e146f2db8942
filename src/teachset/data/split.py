"""Give each row one role: building a set, choosing its size, or measuring it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from teachset._util.arrays import Bools, Ints, blocks
from teachset.data.frames import Rows, copies, row_keys, take, width

_MIN_ROWS_TO_SPARE = 50
_EVAL_SHARE, _MAX_EVAL_ROWS = 0.2, 10_000
_SELECTION_SHARE, MAX_SELECTION_ROWS = 0.3, 20_000
# More rows than these add time and memory, and no accuracy.
_MAX_ROWS, _MAX_CELLS = 200_000, 20_000_000
_LEADING_ROWS = 100


@dataclass(frozen=True)
class Split:
    """Which rows build the set, which select its size, and which evaluate it.

    Without ``X`` there are no positions. If ``X_eval`` is missing too, nothing evaluates.
    """

    X: Rows | None
    positions: Ints
    """In ``X``: the building rows, then the selection rows, which build too if no size is sought.

    Each part is shuffled, but starts with some rows of every class.
    """
    n_building: int
    labels: Ints
    """The target's class at each position, or zero for a regressor."""
    evaluation: Rows | None
    unseen: Bools
    """Which evaluation rows are no copy of a row at ``positions``."""
    set_aside: bool = False
    """Whether the evaluation rows were taken from ``X``."""

    @property
    def rows(self) -> Rows | None:
        return None if self.X is None else take(self.X, self.positions)

    @property
    def in_sample(self) -> bool:
        return self.evaluation is not None and not self.unseen.any()


def split_rows(
    X: Rows | None,
    X_eval: Rows | None,
    classify: Callable[[Rows], Ints],
    n_classes: int,
    rng: np.random.Generator,
    *,
    stays_sparse: bool = False,
) -> Split:
    """Split each predicted class in the same shares. Copies of a row stay together."""
    if X is None:
        nothing = np.arange(0)
        unseen = np.ones(0 if X_eval is None else X_eval.shape[0], dtype=bool)
        return Split(None, nothing, 0, nothing, X_eval, unseen)
    n_rows = X.shape[0]
    cells = X.nnz // n_rows + 1 if stays_sparse else width(X)
    n_eval = min(_EVAL_SHARE * n_rows, _MAX_EVAL_ROWS) * (X_eval is None)
    most = math.ceil(n_eval) + min(_MAX_ROWS, max(_MAX_CELLS // cells, 2000))
    order, labels = _sample(X, most, classify, n_classes, rng)
    sample = take(X, order)
    first = copies(sample)
    distinct = np.flatnonzero(first == np.arange(len(first)))

    spare = X_eval is None and len(distinct) >= _MIN_ROWS_TO_SPARE
    is_evaluation = _portion(labels, distinct, n_eval / len(order) * spare, _MAX_EVAL_ROWS)
    rest = distinct[~is_evaluation[distinct]]
    share = _SELECTION_SHARE * (len(rest) >= 4 * _MIN_ROWS_TO_SPARE)
    is_selection = _portion(labels, rest, share, MAX_SELECTION_ROWS)
    building = _rare_first(np.flatnonzero(~(is_evaluation | is_selection)[first]), labels)
    kept = np.concatenate([building, _rare_first(np.flatnonzero(is_selection), labels)])

    if spare:
        X_eval, unseen = (
            take(sample, np.flatnonzero(is_evaluation)),
            np.ones(is_evaluation.sum(), dtype=bool),
        )
    else:
        X_eval = X if X_eval is None else X_eval
        unseen = ~np.isin(row_keys(X_eval), row_keys(sample), kind="sort")
    return Split(X, order[kept], len(building), labels[kept], X_eval, unseen, spare)


def _sample(
    X: Rows, most: int, classify: Callable[[Rows], Ints], n_classes: int, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Draw shuffled positions with their classes.

    Read the rest of ``X`` only for a missing class.
    """
    n_rows = X.shape[0]
    order = rng.choice(n_rows, min(n_rows, most), replace=False)
    labels = classify(take(X, order))
    if len(order) < n_rows and len(np.unique(labels)) < n_classes:
        seen, others = np.unique(labels), np.delete(np.arange(n_rows), order)
        for part in blocks(len(others), 1, most):
            found = classify(take(X, others[part]))
            new = np.flatnonzero(~np.isin(found, seen))[: _LEADING_ROWS * n_classes]
            order, labels = np.append(order, others[part][new]), np.append(labels, found[new])
    return order, labels


def _ranks(labels: Ints) -> Ints:
    """Count, for each row, the earlier rows of its class."""
    order, ranks = np.argsort(labels, kind="stable"), np.empty(len(labels), dtype=int)
    ranks[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return ranks


def _portion(labels: Ints, among: Ints, share: float, most: int) -> Bools:
    """Mark a share of ``among``, spread evenly over the classes, leaving each at least two rows."""
    own = labels[among]
    ranks, counts = _ranks(own), np.bincount(own)[own]
    progress = np.where(ranks < counts - 2, (ranks + 0.5) / counts, np.inf)
    count = min(int(share * len(among) + 1e-9), most, np.isfinite(progress).sum())
    chosen = np.zeros(len(labels), dtype=bool)
    chosen[among[np.argsort(progress, kind="stable")[:count]]] = True
    return chosen


def _rare_first(rows: Ints, labels: Ints) -> Ints:
    """Put a few rows of every class first, for teachers that can afford only the first rows."""
    return rows[np.argsort(_ranks(labels[rows]) >= _LEADING_ROWS, kind="stable")]
