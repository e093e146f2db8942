"""One class for each metric. Importing its file registers it."""

from teachset.objectives import predictions, probabilities, scores
from teachset.objectives.base import OBJECTIVES, Objective, Predictions, Surrogate

__all__ = [
    "OBJECTIVES",
    "Objective",
    "Predictions",
    "Surrogate",
    "predictions",
    "probabilities",
    "scores",
]
