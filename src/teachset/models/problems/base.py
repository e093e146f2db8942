"""What a learner minimises."""

from dataclasses import KW_ONLY, dataclass, field
from typing import ClassVar

from teachset._util.arrays import Floats
from teachset.kernels import Gaussian, Kernel
from teachset.models.losses import Loss


@dataclass(frozen=True)
class Problem:
    """By itself, a problem known only by its kernel, which teachers explore by real refits."""

    kernel: Kernel
    intercept: bool = True
    _: KW_ONLY
    loss: Loss | None = None
    """None if teachset cannot read it."""
    normalised: bool = False
    """Whether the learner scales its solution to norm one."""

    differentiable: ClassVar[bool] = False
    """Whether teachset can solve it, and differentiate the solution in the rows."""


@dataclass(frozen=True)
class Prototypes(Problem):
    """No problem at all: the answer is the class of the nearest row, or of the nearest centroid."""

    kernel: Kernel = field(default_factory=lambda: Gaussian(1.0))
    """Only to say that distances alone count."""
    centroids: Floats | None = None
    spread: Floats | None = None
    """With centroids: each column's standard deviation within the classes."""

    differentiable: ClassVar[bool] = True

    @property
    def pooled(self) -> bool:
        return self.centroids is not None
