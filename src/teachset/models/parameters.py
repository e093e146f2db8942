"""The distance between two fitted estimators' parameters, where they have comparable ones."""

from typing import Any

import numpy as np

from teachset.arrays import Floats, dense
from teachset.models.perceptron import distance
from teachset.models.ridge import explicit_weights
from teachset.perceptron import KernelPerceptron


def parameter_error(target: Any, student: Any, *, scale_free: bool) -> float | None:
    """The distance over the target's length; with ``scale_free``, once both have length one."""
    if isinstance(target, KernelPerceptron) and isinstance(student, KernelPerceptron):
        return distance(target, student)
    wanted, found = _parameters(target), _parameters(student)
    if wanted is None or found is None or wanted.shape != found.shape or not wanted.any():
        return None
    if scale_free:
        if len(getattr(target, "classes_", ())) > 2 and not hasattr(target, "support_vectors_"):
            # Adding one vector to every class's parameters moves no boundary.
            wanted, found = wanted - wanted.mean(axis=0), found - found.mean(axis=0)
        found = found * np.linalg.norm(wanted) / max(np.linalg.norm(found), 1e-300)
    return float(np.linalg.norm(found - wanted) / np.linalg.norm(wanted))


def _parameters(estimator: Any) -> Floats | None:
    if not hasattr(estimator, "coef_"):
        return explicit_weights(estimator)
    coef = np.atleast_2d(dense(estimator.coef_))
    return np.column_stack([coef, np.broadcast_to(getattr(estimator, "intercept_", 0), len(coef))])
