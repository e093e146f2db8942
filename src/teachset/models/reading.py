"""What a reader finds in a fitted estimator: plain records, free of scikit-learn's internals."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from teachset.arrays import Floats, Ints
from teachset.kernels import Kernel

Pins = Mapping[str, tuple[Any, str]]
"""Settings of the learner to fix: each name's value, and the reason."""


@dataclass(frozen=True)
class Hinge:
    """A soft-margin classifier, trained one class against one."""

    kernel: Kernel
    penalties: Floats
    """``C`` for each class, class weights included. Infinite for a hard margin."""
    intercept: bool


@dataclass(frozen=True)
class Squares:
    """Kernel ridge regression: the weights are ``(K + alpha I)^-1 y``."""

    kernel: Kernel
    alpha: Floats
    """One for each output."""
    centred: bool = False
    """Whether the learner takes the labels' mean out first, and adds it to its predictions."""


@dataclass(frozen=True)
class Tube:
    """Support vector regression."""

    kernel: Kernel
    C: float
    epsilon: float


Problem = Hinge | Squares | Tube


@dataclass(frozen=True)
class Support:
    """A classifier's own support vectors, with their class positions."""

    points: Floats
    labels: Ints


@dataclass(frozen=True)
class Form:
    """The base of the records that hold a model's parameters for a closed-form teacher."""


@dataclass(frozen=True)
class Reading:
    """One fitted estimator, with no pipeline round it."""

    learner: Any
    """An unfitted estimator with the model's own settings."""
    pins: Pins = field(default_factory=dict)
    """What must be fixed for any tiny set. A teacher may add pins of its own."""
    problem: Problem | None = None
    """What the learner minimises, where `Optimize` can differentiate through it."""
    form: Form | None = None
    """The parameters, where a closed form may teach them."""
    support: Support | None = None
    scores: Callable[[Floats], Floats] | None = None
    """A fast path for the teachers, in memory that grows with the points alone.

    For a `Hinge` classifier: shape (n, n_pairs), positive for the first class of each pair in
    ``np.triu_indices`` order, with margins at 1. For a regressor: shape (n, n_outputs).
    """
    notes: tuple[str, ...] = ()
