"""The result of teaching."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from teachset.arrays import Floats, Ints
from teachset.frames import Rows
from teachset.report import Report


@dataclass(frozen=True, eq=False, kw_only=True)
class TeachingSet:
    """A tiny training set, the learner that it is meant for, and how well it teaches.

    Made by `teach`, `curve` and `load`.

    Attributes
    ----------
    X : ndarray or data frame of shape (n_rows, n_features)
        In the user's units, and a data frame of the user's kind if they gave one.
    y : ndarray of shape (n_rows,) or (n_rows, n_outputs)
        The user's own labels.
    sample_weight : ndarray of shape (n_rows,) or None
        None unless ``Exact(weighted=True)`` asked for weights.
    indices : ndarray of shape (n_rows,) or None
        From `Select`: each row's position in the ``X`` that was given.
    report : Report
    """

    X: Rows = field(repr=False)
    y: NDArray[Any] = field(repr=False)
    sample_weight: Floats | None = field(default=None, repr=False)
    indices: Ints | None = field(default=None, repr=False)
    report: Report
    _learner: Any = field(repr=False)
    _label_name: str = field(default="label", repr=False)

    def __len__(self) -> int:
        return len(self.y)

    def learner(self) -> Any:
        """A new, unfitted estimator, with every setting that depends on the data pinned.

        A pipeline's earlier steps are frozen as they were fitted.
        """
        # `clone` would share the frozen steps' state between copies.
        return copy.deepcopy(self._learner)

    def fit(self) -> Any:
        """The learner, fitted to this set with its weights: the student."""
        learner = self.learner()
        if self.sample_weight is None:
            return learner.fit(self.X, self.y)
        prefix = f"{learner.steps[-1][0]}__" if isinstance(learner, Pipeline) else ""
        return learner.fit(self.X, self.y, **{f"{prefix}sample_weight": np.array(self.sample_weight)})
