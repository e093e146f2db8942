"""The families of trainable cores. Importing one registers it."""

from teachset.models.families import linear, perceptron, ridge, sgd, shared, svm

__all__ = ["linear", "perceptron", "ridge", "sgd", "shared", "svm"]
