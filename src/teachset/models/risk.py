"""What a learner adds up over its rows. A condensed set keeps this sum, and so the optimum."""

from dataclasses import dataclass

import numpy as np

from teachset._util.arrays import Floats, Ints
from teachset.kernels import Kernel
from teachset.models.losses import Loss


@dataclass(frozen=True)
class Risk:
    """The learner minimises ``|f|^2 / 2 + sum(weight * cost * loss)`` in the kernel's space.

    Any other part of its penalty, such as a lasso's, does not depend on the rows.
    """

    kernel: Kernel
    loss: Loss
    costs: Floats
    """Of shape (n_scores, n_classes), signed by the side that each class is on, and zero where it
    takes no part. A regressor has one class."""
    intercept_scale: float
    """What the intercept is divided by in the penalty: infinity if it is free, 0 if absent."""
    balanced: bool = False
    """Whether the costs follow the classes' total weights, and so change as rows are added."""

    def groups(self) -> list[tuple[Ints, Ints]]:
        """Split the scores into groups that share their rows. Return each with its classes."""
        if self.costs.all():
            return [(np.arange(len(self.costs)), np.arange(self.costs.shape[1]))]
        return [(np.array([score]), np.flatnonzero(own)) for score, own in enumerate(self.costs)]
