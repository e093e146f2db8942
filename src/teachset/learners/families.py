"""The table of supported learners. A new learner takes one reader and one row here."""

from collections.abc import Callable
from typing import Any

from sklearn.svm import SVC

from teachset.errors import UnsupportedModel
from teachset.learners import perceptron, svm
from teachset.learners.reading import Reading
from teachset.perceptron import KernelPerceptron

READERS: dict[type, Callable[[Any], Reading]] = {
    KernelPerceptron: perceptron.read_perceptron,
    SVC: svm.read_svc,
}


def read_estimator(estimator: Any) -> Reading:
    """Read one fitted estimator. A subclass may train differently, so it does not count."""
    reader = READERS.get(type(estimator))
    if reader is None:
        raise UnsupportedModel(
            f"teachset cannot teach a {type(estimator).__name__}. It supports "
            f"{', '.join(sorted(kind.__name__ for kind in READERS))}, alone or at the end of a "
            "pipeline. To imitate any other model, pass X and learner=SVC(C=10) or "
            "learner=KernelRidge(kernel='rbf')."
        )
    return reader(estimator)
