"""The supported families. Importing one registers it."""

from teachset.models.learners import (
    calibrated,
    cross_validated,
    linear,
    perceptron,
    rescaled,
    ridge,
    sgd,
    shared,
    svm,
    threshold,
    transformed,
)

__all__ = [
    "calibrated",
    "cross_validated",
    "linear",
    "perceptron",
    "rescaled",
    "ridge",
    "sgd",
    "shared",
    "svm",
    "threshold",
    "transformed",
]
