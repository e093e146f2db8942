"""The fitted transformers that come before a learner."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from teachset.arrays import Floats
from teachset.data.frames import Rows, numbers, take
from teachset.errors import TeachingError


@dataclass(frozen=True)
class Steps:
    """The fitted transformers before a final estimator, with nested pipelines laid flat."""

    named: tuple[tuple[str, Any], ...] = ()
    final_name: str | None = None
    """None when the model is no pipeline."""

    def transform(self, X: Rows, what: str = "X") -> Floats:
        """The rows as the final estimator sees them."""
        X = take(X, slice(None)) if self.named else X
        try:
            for _, step in self.named:
                X = step.transform(X)
        except (ValueError, TypeError, KeyError) as error:
            raise TeachingError(f"The model's pipeline cannot read {what}: {error}") from error
        points = numbers(X)
        if points is None:
            raise TeachingError(
                f"{what} holds values that are not numbers. Pass the columns that the model was "
                "fitted on, or put an encoder before the learner in a Pipeline."
            )
        if not np.isfinite(points).all():
            raise TeachingError(
                f"{what} holds NaN or infinite values. Drop those rows, or put an imputer before "
                "the learner in a Pipeline."
            )
        return points

    def around(self, learner: Any) -> Any:
        if self.final_name is None:
            return learner
        frozen = [(name, _frozen(step)) for name, step in self.named]
        return Pipeline([*frozen, (self.final_name, learner)])


def _frozen(step: Any) -> Any:
    # FrozenEstimator shares its state with the step, which the caller may refit.
    step = copy.deepcopy(step)
    if getattr(step, "copy", None) is False:
        step.copy = True  # or each fit would overwrite the set
    return FrozenEstimator(step)
