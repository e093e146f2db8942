"""One class for each metric. Importing its file registers it."""

from teachset.objectives import predictions, probabilities, scores
from teachset.objectives.base import OBJECTIVES, Aim, Objective, Said

__all__ = ["OBJECTIVES", "Aim", "Objective", "Said", "predictions", "probabilities", "scores"]
