"""The supported families. Importing one registers it."""

from teachset.models.learners import calibrated, linear, perceptron, ridge, sgd, svm, threshold

__all__ = ["calibrated", "linear", "perceptron", "ridge", "sgd", "svm", "threshold"]
