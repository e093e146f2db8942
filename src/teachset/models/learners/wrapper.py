"""What the families that wrap another estimator share."""

from typing import Any

from teachset._util.arrays import Floats
from teachset.data.frames import Rows
from teachset.data.steps import Steps
from teachset.models.expansions import Expansion
from teachset.models.learner import Learner, read
from teachset.models.pins import Pins
from teachset.models.schemes import Scheme


class Wrapper(Learner):
    """The set trains the estimator inside. Any steps before that move out in front."""

    def __init__(self, fitted: Any, inner: Any) -> None:
        super().__init__(fitted)
        self.inner = own = read(inner)
        self.steps, self.pins, self.notes = own.steps, own.pins, own.notes
        self.problem, self.form, self.name = own.problem, own.form, own.name
        self.needs_sparse = own.needs_sparse

    @classmethod
    def expansion_of(cls, fitted: Any) -> Expansion:
        return cls(fitted).inner.expansion()  # type: ignore[call-arg]

    def prepend_steps(self, steps: Steps) -> None:
        super().prepend_steps(steps)
        self.inner.prepend_steps(steps)

    def align_folds(self, rows: Rows) -> None:
        before = self.inner.form
        self.inner.align_folds(rows)
        self.form = self.inner.form if self.form is before else self.form

    def check(self) -> None:
        """The estimator inside has been checked."""

    def scheme(self, n_classes: int) -> Scheme:
        return self.inner.scheme(n_classes)

    def parameters(self) -> Floats | None:
        return self.inner.parameters()

    def unfitted(self) -> Any:
        return self.inner.unfitted()

    def settings(self) -> dict[str, Any]:
        return self.inner.settings()

    def trainer(self, pins: Pins) -> Any:
        return self.inner.trainer(pins)

    def remarks(self, weights: Floats, spread: Floats) -> tuple[Pins, tuple[str, ...]]:
        return self.inner.remarks(weights, spread)
