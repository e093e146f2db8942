"""A model, read as frozen steps, one trainable core, and frozen heads."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from teachset._util.arrays import Floats
from teachset._util.estimators import parts_of, train
from teachset.data.frames import Rows
from teachset.data.steps import Steps
from teachset.errors import NotTeachable
from teachset.models.core import Core, Pins, Support
from teachset.models.heads import Calibration, Head, Scale
from teachset.models.target import Link, Target
from teachset.report import Keeps, Metric
from teachset.wording import IMITATE


@dataclass(frozen=True)
class UnfittedStudent:
    """The unfitted estimator that a set is for, and what the report says of it."""

    estimator: Any
    pinned: dict[str, str]
    keeps: Keeps


@dataclass(frozen=True, eq=False)
class Learner:
    """A row passes through ``steps``, then ``core``, then each of ``heads`` in turn."""

    steps: Steps
    core: Core
    target: Target
    """What the whole model predicts."""
    heads: tuple[Head, ...] = ()
    default_metric: Metric | None = None
    imitates: bool = False
    """Whether the core only stands in for the target, so that its parameters would not give it."""
    automatic: bool = False
    """Whether teachset chose the learner, and not the user."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def needs_scale(self) -> bool:
        """Tell whether predictions depend on the size of the core's scores, and not just signs."""
        return any(head.needs_scores for head in self.heads)

    @property
    def score_scale(self) -> float:
        return math.prod(head.factor for head in self.heads if isinstance(head, Scale))

    @property
    def link(self) -> Link | None:
        """Return the link from the core's scores to probabilities, if a head holds one."""
        return next((h.link for h in reversed(self.heads) if isinstance(h, Calibration)), None)

    @property
    def averaged(self) -> bool:
        """Tell whether the model is a mean of folds, which one student can only approach."""
        return any(isinstance(head, Calibration) and head.averaged for head in self.heads)

    def support(self) -> Support | None:
        """Return rows that train the core back to the whole model, if such rows are known."""
        return None if self.imitates or self.needs_scale else self.core.support()

    def aligned(self, rows: Rows) -> "Learner":
        """Return the learner with whatever its heads need real rows to tell."""
        core = self.core
        for head in self.heads:
            core = head.aligned(core, rows)
        return replace(self, core=core)

    def to_user(self, outputs: NDArray[Any]) -> NDArray[Any]:
        """Map the core's labels or predictions to the user's."""
        for head in self.heads:
            outputs = head.to_user(outputs)
        return outputs

    def from_user(self, outputs: Floats) -> Floats:
        for head in reversed(self.heads):
            outputs = head.from_user(outputs)
        return outputs

    def labels(self, drafted: NDArray[Any]) -> NDArray[Any]:
        """Return a draft's labels as the core will meet them, after a trip to the user's units."""
        labels = self.core.labels(drafted)
        if self.core.classes is not None or not self.heads:
            return labels
        outputs = self.to_user(labels)
        if np.isfinite(outputs).all() and np.isfinite(back := self.from_user(outputs)).all():
            return back.reshape(labels.shape)
        raise NotTeachable(
            "The set needs labels that the transformer of the model's outputs cannot give.", IMITATE
        )

    def refit(
        self, points: Floats, drafted: NDArray[Any], pins: Pins, weights: Floats | None = None
    ) -> Any:
        """Fit the real core to drafted rows. Raises `NotTeachable` if that would hang."""
        trainer = self.core.trainer({**pins, **self.core.pins_for_classes(drafted)})
        # LIBSVM has no limit of its own, and loops for ever on a kernel that it cannot resolve.
        capped = [part for part in parts_of(trainer) if getattr(part, "max_iter", 0) == -1]
        for part in capped:
            own = int(np.max(getattr(self.core.fitted, "n_iter_", 0)))
            part.max_iter = min(1_000_000 + 100 * points.shape[0] + 10 * own, 2**31 - 1)
        try:
            train(trainer, points, self.labels(drafted), weights)
        except ValueError as error:
            if "not finite" not in str(error):
                raise
            raise unresolved() from error
        if capped and any(getattr(p, "fit_status_", 0) for p in parts_of(trainer, fitted=True)):
            raise unresolved()
        return trainer

    def student(self, pins: Pins, keeps: Keeps, link: Link | None = None) -> UnfittedStudent:
        """Put the steps and heads round a core that is to keep ``keeps`` of the target's core.

        A core that lacks the target's scores has learnt the heads' effect from its rows. It gets
        only ``link``, which was fitted to its own scores.
        """
        estimator, has_scores = self.core.trainer(pins), keeps in ("parameters", "scores")
        pinned = {
            name: f"{_shown(value)}, because {why}"
            for name, (value, why) in {**self.core.pins, **pins}.items()
        }
        for name, _ in self.steps.named:
            pinned[name] = "frozen as fitted, because the tiny set would fit this step differently"
        heads = [(head, has_scores or not head.needs_scores) for head in self.heads]
        for head, attached in heads if link is None else [(Calibration(link), True), *heads]:
            estimator = head.around(estimator) if attached else estimator
            pinned |= head.pinned(attached)
        return UnfittedStudent(self.steps.around(estimator), pinned, self._kept(keeps))

    def _kept(self, keeps: Keeps) -> Keeps:
        """Downgrade 'parameters' when the core's parameters are not all there is to the model."""
        if self.imitates and keeps in ("parameters", "boundary"):
            return "predictions"
        return "probabilities" if self.averaged and keeps == "parameters" else keeps


def unresolved() -> NotTeachable:
    return NotTeachable(
        "The learner cannot resolve its kernel on rows like these: the values are too large, or "
        "too far from zero for their spread.",
        "Put a StandardScaler before it in a Pipeline, and refit the model.",
    )


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_shown(item)}" for key, item in value.items()) + "}"
    return f"{value:.6g}" if isinstance(value, float) else repr(value)
