"""A fitted model as the teachers see it: frozen steps, a final estimator and a learner."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from teachset.learners.reading import Reading


@dataclass(frozen=True)
class Target:
    model: Any
    """The user's fitted model, which predicts from the user's rows."""
    final: Any
    """The fitted estimator that ``reading`` describes."""
    reading: Reading
    classes: NDArray[Any] | None
    """None for a regressor."""

    @property
    def name(self) -> str:
        return type(self.final).__name__
