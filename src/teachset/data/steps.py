"""The fitted transformers that come before a learner."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from teachset._util.arrays import Floats
from teachset.data.frames import Rows, numbers, take
from teachset.errors import TeachingError


@dataclass(frozen=True)
class Steps:
    """A pipeline without its final estimator, with nested pipelines laid flat."""

    named: tuple[tuple[str, Any], ...] = ()
    final_name: str | None = None
    """None when the model is no pipeline."""

    def __add__(self, later: "Steps") -> "Steps":
        parts = dict(self.named)
        final_name = self.final_name or later.final_name
        for name, step in later.named:
            while name in parts or name == final_name:
                name += "2"
            parts[name] = step
        return Steps(tuple(parts.items()), final_name)

    def apply(self, X: Rows, what: str = "X") -> Rows:
        """Return the rows as the pipeline hands them to its final estimator."""
        X = take(X, slice(None)) if self.named else X
        try:
            for _, step in self.named:
                X = step.transform(X)
        except (Warning, MemoryError):
            raise
        except Exception as error:  # A user's step, or its frame library, can raise anything.
            raise TeachingError(f"The model's pipeline cannot read {what}: {error}") from error
        return X

    def transform(self, X: Rows, what: str = "X", *, keep_sparse: bool = False) -> Floats:
        """Apply the steps, and return finite doubles, which are called *points*."""
        seen = self.apply(X, what)
        stays = keep_sparse and sparse.issparse(seen)
        points = sparse.csr_matrix(seen, dtype=float) if stays else numbers(seen)
        if points is None or points.ndim != 2:
            raise TeachingError(
                f"{what} holds values that are not numbers.",
                "Pass the columns that the model was fitted on, or put an encoder before the "
                "learner in a Pipeline.",
            )
        if not np.isfinite(points.data if stays else points).all():
            raise TeachingError(
                f"{what} holds NaN or infinite values.",
                "Drop those rows, or put an imputer before the learner in a Pipeline.",
            )
        return points

    def around(self, learner: BaseEstimator) -> BaseEstimator:
        """Put ``learner`` behind frozen copies of the steps."""
        if self.final_name is None:
            return learner
        steps = [(name, frozen(step)) for name, step in self.named]
        return Pipeline([*steps, (self.final_name, learner)])


def frozen(step: Any) -> FrozenEstimator:
    # FrozenEstimator shares its state with the step, which the caller may refit.
    step = copy.deepcopy(step)
    if getattr(step, "copy", None) is False:
        step.copy = True  # or each fit would overwrite the set
    output = get_config()["transform_output"]
    # The next step may need frames, and the configuration will not be there to ask for them.
    unset = not getattr(step, "_sklearn_output_config", None)
    if output != "default" and unset and hasattr(step, "set_output"):
        step.set_output(transform=output)
    return FrozenEstimator(step)
