"""``learner="auto"``: choose a stock pipeline that can imitate the model from few rows."""

from teachset.teaching.auto.search import LearnerSearch

__all__ = ["LearnerSearch"]
