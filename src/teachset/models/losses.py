"""What a learner pays for one row, as a function of the row's score.

At the optimum, a score is the sum of the rows' kernel functions, each times the row's *dual
coefficient*: minus the slope of its loss, times ``C`` and its weight.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import expit, lambertw, logit, logsumexp, softmax

from teachset._util.arrays import Floats, Ints


class Loss(ABC):
    """Arrays have shape (n_scores, n_rows). A classifier's ``y`` is 1 or -1 for each score."""

    log_link: ClassVar[bool] = False
    """Whether the prediction is the exponential of the score."""

    @abstractmethod
    def value(self, y: Floats, scores: Floats) -> Floats: ...

    @abstractmethod
    def slope(self, y: Floats, scores: Floats) -> Floats:
        """Return the loss's derivative in each score."""

    @abstractmethod
    def curvature(self, y: Floats, scores: Floats) -> Floats:
        """Return its second derivative in each score, away from any kink."""

    def curvature_along(self, y: Floats, scores: Floats, directions: Floats) -> Floats:
        """Return the Hessian times ``directions``: shape (n_rows, n_scores, n_directions)."""
        return self.curvature(y, scores).T[:, :, None] * directions

    def hessian_times(self, y: Floats, scores: Floats, changes: Floats) -> Floats:
        """Return how the slopes change when the scores do. All three have one shape."""
        return self.curvature(y, scores) * changes

    def label_slope(self, y: Floats, scores: Floats) -> Floats:
        """Return the derivative of `slope` in a regressor's label."""
        return -self.curvature(y, scores)

    def smoothed(self, width: float) -> "Loss":
        """Return the loss with any kink rounded off, over about ``width`` in the score."""
        return self

    @property
    def stepped(self) -> bool:
        """Tell whether the slope jumps, as a hinge's does."""
        return False

    @property
    def quadratic(self) -> bool:
        """Tell whether it is a plain square, so that only the rows' first two moments count."""
        return False


@dataclass(frozen=True)
class GapLoss(Loss):
    """A loss of the *gap*, which is ``1 - y score`` or, if it is two-sided, ``y - score``.

    Its *dual* is its derivative in the gap. That is zero up to ``start``, and then rises at the
    rate ``gain`` until it reaches ``most``. Hinges, squares and Huber's losses all have this shape.
    """

    start: float
    gain: float
    most: float
    two_sided: bool = False

    has_margin: ClassVar[bool] = True
    """Whether the dual is zero at a margin of 1, and not merely small."""
    coupled: ClassVar[bool] = False
    """Whether the loss is one function of all a row's scores, and not a sum over them."""

    @property
    def stepped(self) -> bool:
        return math.isinf(self.gain)

    @property
    def quadratic(self) -> bool:
        return self.two_sided and not self.start and math.isinf(self.most)

    def smoothed(self, width: float) -> Loss:
        return SoftStep(self.start, 1 / width, self.most, self.two_sided) if self.stepped else self

    def gaps(self, y: Floats, scores: Floats) -> Floats:
        return y - scores if self.two_sided else 1 - y * scores

    def value(self, y: Floats, scores: Floats) -> Floats:
        gaps = self.gaps(y, scores)
        dual = np.abs(self.dual(gaps))
        return dual * (np.abs(gaps) - self.start - dual / (2 * self.gain))

    def slope(self, y: Floats, scores: Floats) -> Floats:
        return -self.dual(self.gaps(y, scores)) * (1 if self.two_sided else y)

    def curvature(self, y: Floats, scores: Floats) -> Floats:
        return self.dual_slope(self.gaps(y, scores))

    def dual(self, gaps: Floats) -> Floats:
        beyond = (np.abs(gaps) if self.two_sided else gaps) - self.start
        if self.stepped:
            size = float(self.most) * (beyond > 0 if self.two_sided else beyond >= 0)
        else:
            size = np.clip(self.gain * beyond, 0, self.most)
        return np.sign(gaps) * size if self.two_sided else size

    def dual_slope(self, gaps: Floats) -> Floats:
        size = np.abs(self.dual(gaps))
        rising = (size > 0) | (self.two_sided and not self.start)
        return np.where(rising & (size < self.most), self.gain, 0.0)

    def gap_at(self, duals: Floats) -> Floats:
        """Invert `dual`. At a step this gives the kink."""
        return np.sign(duals) * (self.start + np.abs(duals) / self.gain)

    def clear_gap_at(self, duals: Floats) -> Floats:
        """Return a gap that gives each dual and is well clear of any kink."""
        full = np.abs(duals) >= self.most * (1 - 1e-12)
        idle = 0.0 if self.two_sided else self.start - 1
        return np.where(duals == 0, idle, self.gap_at(duals) + np.sign(duals) * full)

    def curvature_at(self, sizes: Floats, limits: Floats) -> Floats:
        """Return the curvature, times ``limits``, at dual coefficients of these sizes."""
        if self.stepped:
            return np.where((sizes > 1e-5 * sizes.max()) & (sizes < 0.9999 * limits), np.inf, 0)
        return self.gain * limits * (sizes != 0)

    def settled(self, margins: Floats, give: Floats, limits: Floats) -> Floats:
        """Solve for a new row's dual coefficient, if a unit of it adds ``give`` to its margin."""
        sizes = (1 - margins) / (give + 1 / self.gain / limits)
        return sizes if self.two_sided else sizes.clip(0, self.most * limits)

    def least_weight(self, work: Floats) -> float:
        """Return the least total ``C`` at which duals times margins can sum to ``work``."""
        return float(np.max(work)) / (1.0 if self.stepped else self.gain / 4)


@dataclass(frozen=True)
class SoftStep(GapLoss):
    """A hinge or a tube whose dual rises as a sigmoid, with the scale ``1 / gain``."""

    def value(self, y: Floats, scores: Floats) -> Floats:
        sides = self._beyond(self.gaps(y, scores))
        return self.most / self.gain * np.sum([np.logaddexp(0, side) for side in sides], axis=0)

    def dual(self, gaps: Floats) -> Floats:
        above, *below = map(expit, self._beyond(gaps))
        return self.most * (above - sum(below))

    def dual_slope(self, gaps: Floats) -> Floats:
        above, *below = (share * (1 - share) for share in map(expit, self._beyond(gaps)))
        return self.most * self.gain * (above + sum(below))

    def _beyond(self, gaps: Floats) -> list[Floats]:
        return [self.gain * (side - self.start) for side in [gaps, -gaps][: 1 + self.two_sided]]


@dataclass(frozen=True)
class Poisson(Loss):
    """Half the Poisson deviance, less what depends on the label alone."""

    log_link = True

    def value(self, y: Floats, scores: Floats) -> Floats:
        return np.exp(scores) - y * scores

    def slope(self, y: Floats, scores: Floats) -> Floats:
        return np.exp(scores) - y

    def curvature(self, y: Floats, scores: Floats) -> Floats:
        return np.exp(scores)

    def label_slope(self, y: Floats, scores: Floats) -> Floats:
        return -np.ones_like(scores)


@dataclass(frozen=True)
class Gamma(Loss):
    """Half the gamma deviance, less what depends on the label alone."""

    log_link = True

    def value(self, y: Floats, scores: Floats) -> Floats:
        return scores + y * np.exp(-scores)

    def slope(self, y: Floats, scores: Floats) -> Floats:
        return 1 - y * np.exp(-scores)

    def curvature(self, y: Floats, scores: Floats) -> Floats:
        return y * np.exp(-scores)

    def label_slope(self, y: Floats, scores: Floats) -> Floats:
        return -np.exp(-scores)


@dataclass(frozen=True)
class Logistic(GapLoss):
    start: float = 0.0
    gain: float = 0.25
    most: float = 1.0
    has_margin = False

    def value(self, y: Floats, scores: Floats) -> Floats:
        return np.logaddexp(0, -y * scores)

    def dual(self, gaps: Floats) -> Floats:
        return expit(gaps - 1)

    def dual_slope(self, gaps: Floats) -> Floats:
        return self.dual(gaps) * (1 - self.dual(gaps))

    def gap_at(self, duals: Floats) -> Floats:
        return 1 + logit(np.clip(duals, 1e-300, 1 - 1e-16))

    def clear_gap_at(self, duals: Floats) -> Floats:
        return self.gap_at(np.maximum(duals, 1e-12))

    def curvature_at(self, sizes: Floats, limits: Floats) -> Floats:
        return sizes * (1 - sizes / limits)

    def settled(self, margins: Floats, give: Floats, limits: Floats) -> Floats:
        most = give * limits
        level = np.log(most)
        moved = np.clip(level - np.log(np.maximum(level - margins, 1)), margins, margins + most)
        for _ in range(2):
            p = expit(-moved)
            moved -= (moved - margins - most * p) / (1 + most * p * (1 - p))
        return (moved - margins).clip(0) / give

    def least_weight(self, work: Floats) -> float:
        return float(np.max(work) / lambertw(1 / math.e).real)


@dataclass(frozen=True)
class Softmax(Logistic):
    """Cross-entropy. In each score it acts as a logistic loss of that class's log-odds."""

    coupled = True

    def gaps(self, y: Floats, scores: Floats) -> Floats:
        chances = softmax(scores, axis=0).clip(1e-15, 1 - 1e-15)
        return 1 - y * (np.log(chances) - np.log1p(-chances))

    def value(self, y: Floats, scores: Floats) -> Floats:
        return (logsumexp(scores, axis=0) - scores) * (y > 0)

    def curvature_along(self, y: Floats, scores: Floats, directions: Floats) -> Floats:
        chances = softmax(scores, axis=0).T
        return chances[:, :, None] * (directions - (chances @ directions)[:, None])

    def hessian_times(self, y: Floats, scores: Floats, changes: Floats) -> Floats:
        chances = softmax(scores, axis=0)
        return chances * (changes - (chances * changes).sum(axis=0))

    def slope(self, y: Floats, scores: Floats) -> Floats:
        return softmax(scores, axis=0) - (y > 0)

    def least_weight(self, work: Floats) -> float:
        return float(work.sum() / lambertw((len(work) - 1) / math.e).real)


HINGE, SQUARED_HINGE = GapLoss(0, math.inf, 1), GapLoss(0, 2, math.inf)
SQUARES, LOGISTIC, SOFTMAX = GapLoss(0, 2, math.inf, two_sided=True), Logistic(), Softmax()


def named_loss(name: str, epsilon: float = 0.0) -> GapLoss:
    """Return the loss that scikit-learn's linear learners call ``name``."""
    return {
        "hinge": HINGE,
        "perceptron": GapLoss(1, math.inf, 1),
        "squared_hinge": SQUARED_HINGE,
        "modified_huber": GapLoss(0, 2, 4),
        "log_loss": LOGISTIC,
        "squared_error": GapLoss(0, 1, math.inf, two_sided=True),
        "huber": GapLoss(0, 1, epsilon, two_sided=True),
        "epsilon_insensitive": GapLoss(epsilon, math.inf, 1, two_sided=True),
        "squared_epsilon_insensitive": GapLoss(epsilon, 2, math.inf, two_sided=True),
    }[name]


@dataclass(frozen=True)
class ClassLoss:
    """A classifier's loss, with what each class weighs in each score."""

    loss: GapLoss
    limits: Floats
    """``C`` times the class weight, signed by the side that each class is on, or zero where it
    takes no part: shape (n_scores, n_classes)."""
    known: bool = True
    """False if this only stands in for a loss that teachset cannot read."""
    penalised: bool = True

    def margins(self, scores: Floats, labels: Ints) -> Floats:
        """Return how far each row is on its own side of each score."""
        signs = np.sign(self.limits[:, labels])
        return 1 - self.loss.gaps(signs, scores) if self.loss.coupled else signs * scores

    def dual_coef(self, scores: Floats, labels: Ints) -> Floats:
        """Return each row's dual coefficients at a weight of 1. A row on a kink gets none."""
        gaps = 1 - self.margins(scores, labels)
        duals = self.loss.dual(gaps)
        return self.limits[:, labels] * (duals * (gaps > 0) if self.loss.stepped else duals)
