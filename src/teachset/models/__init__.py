"""Read fitted models: the only place that relies on how scikit-learn's estimators work inside."""

from teachset.models import learners
from teachset.models.learner import FAMILIES, Learner, read

__all__ = ["FAMILIES", "Learner", "learners", "read"]
