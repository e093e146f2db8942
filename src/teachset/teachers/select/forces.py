"""How hard a row pulls on a classifier's scores.

At the optimum, each score is the sum of the rows' kernel functions, each times the row's *force*:
minus the slope of its term of the loss. A sample weight multiplies the force.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from teachset._util.arrays import Floats, Ints
from teachset.models import Learner
from teachset.models.core import Pins
from teachset.models.forms import ClassifierForm, LinearForm, LossName
from teachset.models.problems import Hinge

# What stands for an infinite C.
HARD = 1e6


@dataclass(frozen=True)
class Forces:
    loss: LossName
    reach: Floats
    """``C`` times the class weight, signed by the side that each class is on, or zero where it
    takes no part: shape (n_scores, n_classes)."""
    known: bool = True
    """False if this only stands in for a loss that teachset cannot read."""
    penalised: bool = True

    def margins(self, scores: Floats, labels: Ints) -> Floats:
        """How far each row is on its own side. Arrays have shape (n_scores, n_rows)."""
        if self.loss == "softmax":
            chances = softmax(scores, axis=0).clip(1e-15, 1 - 1e-15)
            scores = np.log(chances) - np.log1p(-chances)
        return np.sign(self.reach[:, labels]) * scores

    def __call__(self, scores: Floats, labels: Ints) -> Floats:
        margins = self.margins(scores, labels)
        if self.loss in ("logistic", "softmax"):
            return self.reach[:, labels] * expit(-margins)
        if self.loss == "hinge":
            return self.reach[:, labels] * (margins < 1)
        gaps = 1 - margins
        return self.reach[:, labels] * 2 * (gaps if self.loss == "squares" else gaps.clip(0))

    def stiffness(self, forces: Floats, limits: Floats) -> Floats:
        """How fast a force of this size falls as its row's margin grows. ``limits`` are the Cs."""
        if self.loss in ("logistic", "softmax"):
            return forces * (1 - forces / limits)
        if self.loss == "hinge":
            return np.where((forces > 1e-5 * forces.max()) & (forces < 0.9999 * limits), np.inf, 0)
        return 2 * limits * (forces != 0)

    def settled(self, margins: Floats, give: Floats, limits: Floats) -> Floats:
        """The size of a new row's force, when a unit of it adds ``give`` to the row's margin."""
        if self.loss == "hinge":
            return np.clip((1 - margins) / give, 0, limits)
        if self.loss in ("squares", "squared_hinge"):
            forces = (1 - margins) / (give + 0.5 / limits)
            return forces if self.loss == "squares" else forces.clip(0)
        most = give * limits
        level = np.log(most)
        moved = np.clip(level - np.log(np.maximum(level - margins, 1)), margins, margins + most)
        for _ in range(2):
            p = expit(-moved)
            moved -= (moved - margins - most * p) / (1 + most * p * (1 - p))
        return (moved - margins).clip(0) / give


def forces_of(learner: Learner, classes: Ints) -> Forces:
    """For a set that holds these of the learner's classes."""
    form, problem = learner.core.form, learner.core.problem
    signs = learner.core.scheme(len(classes)).signs(np.arange(len(classes))).astype(float)
    if isinstance(problem, Hinge):
        return Forces("hinge", signs * np.minimum(problem.penalties[classes], HARD))
    if not isinstance(form, ClassifierForm):
        return Forces("squared_hinge", signs * getattr(learner.core.base, "C", 1.0), known=False)
    weights = form.class_weights[classes]
    if len(signs) > 1 and form.loss not in ("softmax", "squares"):
        # liblinear weights a row's class only in that class's own problem.
        weights = np.where(signs > 0, weights, 1.0)
    loss = "logistic" if form.loss == "softmax" and len(signs) == 1 else form.loss
    reach = signs * np.maximum(min(form.C, HARD) * weights, 1e-300)
    return Forces(loss, reach, penalised=math.isfinite(form.C))


def intercept_scale(learner: Learner) -> float:
    """The penalty is on the intercept over this: infinite if it is free, and 0 if there is none."""
    if isinstance(learner.core.form, LinearForm):
        return learner.core.form.intercept_scale
    return math.inf if learner.core.problem.intercept else 0.0


def weighing_pins(learner: Learner) -> Pins:
    if isinstance(learner.core.form, ClassifierForm) and learner.core.form.balanced:
        return {"class_weight": (None, "'balanced' would undo the set's own weights")}
    return {}
