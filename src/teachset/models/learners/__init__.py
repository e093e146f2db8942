"""The supported families. Importing one registers it."""

from teachset.models.learners import (
    calibrated,
    linear,
    perceptron,
    ridge,
    sgd,
    shared,
    svm,
    threshold,
    transformed,
)

__all__ = [
    "calibrated",
    "linear",
    "perceptron",
    "ridge",
    "sgd",
    "shared",
    "svm",
    "threshold",
    "transformed",
]
