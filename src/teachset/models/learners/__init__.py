"""The supported families. Importing one registers it."""

from teachset.models.learners import calibrated, linear, perceptron, ridge, svm, threshold

__all__ = ["calibrated", "linear", "perceptron", "ridge", "svm", "threshold"]
