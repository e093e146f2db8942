"""What a learner minimises."""

from dataclasses import dataclass
from typing import ClassVar

from teachset.kernels import Kernel


@dataclass(frozen=True)
class Problem:
    """By itself, a problem known only by its kernel, which teachers explore by real refits."""

    kernel: Kernel
    intercept: bool = True

    differentiable: ClassVar[bool] = False
    """Whether teachset can solve it, and differentiate the solution in the rows."""
