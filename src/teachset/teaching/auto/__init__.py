"""``learner="auto"``: choose a stock pipeline that can imitate the model from few rows."""

from teachset.teaching.auto.contest import Contest

__all__ = ["Contest"]
