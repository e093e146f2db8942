"""scikit-learn's stochastic gradient descent."""

from sklearn.linear_model import SGDClassifier, SGDRegressor

from teachset.models.learners.linear import LinearLearner


class StochasticDescent(LinearLearner, reads=(SGDClassifier, SGDRegressor)):
    pass
