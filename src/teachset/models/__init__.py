"""Read fitted models: the only place that relies on how scikit-learn's estimators work inside."""

from teachset.models import families
from teachset.models.core import FAMILIES, Core, Pins, family
from teachset.models.learner import Learner
from teachset.models.reading import WRAPPERS, read

__all__ = ["FAMILIES", "WRAPPERS", "Core", "Learner", "Pins", "families", "family", "read"]
