"""What a learner minimises."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from teachset.kernels import Kernel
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
