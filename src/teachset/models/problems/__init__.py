"""The learners' own problems, each with its solver and its adjoint."""

from teachset.models.problems.base import Problem, Prototypes
from teachset.models.problems.duals import Hinge
from teachset.models.problems.regression import Regression, Squares, Tube

__all__ = ["Hinge", "Problem", "Prototypes", "Regression", "Squares", "Tube"]
