"""A model's parameters, as the closed-form teachers need them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import lsq_linear

from teachset._util.arrays import Bools, Floats, Ints, blocks, dense
from teachset.kernels import Kernel, Polynomial
from teachset.models.descent import SPARSE_INTERCEPT, Pass, Schedule
from teachset.models.losses import HINGE, SQUARES, GapLoss, Loss


@dataclass(frozen=True)
class Form:
    """By itself, the form of a model that no known construction teaches exactly."""

    @classmethod
    def side_by_side(cls, forms: Sequence[Self]) -> "Form":
        """Return the form of clones of one estimator that are all fitted to the same rows.

        Regressors take a column of labels each. Classifiers take a class each, against the rest.
        """
        return Form()


@dataclass(frozen=True)
class LinearForm(Form):
    """The scores ``x @ coef.T + intercept``."""

    coef: Floats
    """Of shape (n_scores, n_features)."""
    intercept: Floats
    intercept_scale: float
    """The penalty is on ``intercept / intercept_scale``: infinite if it is free, 0 if absent."""

    @property
    def parameters(self) -> Floats:
        return np.column_stack([self.coef, self.intercept])

    @property
    def has_intercept(self) -> bool:
        return self.intercept_scale > 0

    @property
    def intercept_gradient(self) -> Floats:
        """Return the penalty's gradient in the intercept, which the rows have to balance."""
        return self.intercept / (self.intercept_scale if self.has_intercept else math.inf) ** 2

    @staticmethod
    def _joined(forms: Sequence["LinearForm"]) -> tuple[Floats, Floats, float]:
        coef = np.vstack([form.coef for form in forms])
        return coef, np.concatenate([form.intercept for form in forms]), forms[0].intercept_scale


@dataclass(frozen=True)
class RidgeForm(LinearForm):
    alpha: Floats
    """One for each output."""
    loss: GapLoss = SQUARES

    @classmethod
    def side_by_side(cls, forms: Sequence[Self]) -> Form:
        alpha = np.concatenate([form.alpha for form in forms])
        return RidgeForm(*cls._joined(forms), alpha)


@dataclass(frozen=True)
class TubeForm(LinearForm):
    """LinearSVR. The parameters are the sum of the rows, each times its dual coefficient."""

    C: float
    loss: GapLoss

    @property
    def most(self) -> float:
        """Return the largest dual coefficient that a row can have."""
        return self.C * self.loss.most

    def labels(self, points: Floats, dual_coef: Floats, coef: Floats, intercept: Floats) -> Floats:
        """Solve for labels that give these dual coefficients, which add up to the parameters."""
        return points @ coef.T + intercept + self.loss.gap_at(dual_coef / self.C)

    @classmethod
    def side_by_side(cls, forms: Sequence[Self]) -> Form:
        coef, intercept, _ = cls._joined(forms)
        return replace(forms[0], coef=coef, intercept=intercept)


@dataclass(frozen=True)
class GlmForm(LinearForm):
    """The minimiser of ``mean(loss) + l1 |coef|_1 + l2 |coef|^2 / 2``."""

    loss: Loss
    l1: float
    l2: float

    def labels(self, points: Floats) -> Floats:
        """Solve for the labels whose slopes best offset the penalty: shape (n_rows, n_outputs).

        A slope is linear in its label. Under a log link, labels stay above a hundredth of the mean.
        """
        scores = points @ self.coef.T + self.intercept
        fitted = np.exp(scores) if self.loss.log_link else scores
        rates, (design, needed, free) = self.loss.label_slope(fitted, scores), self._balance(points)
        most = -0.99 * fitted * rates if self.loss.log_link else np.full(scores.shape, np.inf)
        slopes = []
        for own, slack, ceiling in zip(needed, free, most.T, strict=True):
            # A coefficient of zero leaves the lasso's gradient free between -l1 and l1.
            matrix = np.hstack([design, self.l1 * np.eye(len(own))[:, slack]])
            low = np.append(np.full(len(ceiling), -np.inf), -np.ones(slack.sum()))
            limits = low, np.append(ceiling + 1e-300, np.ones(slack.sum()))
            slopes.append(lsq_linear(matrix, own, limits, "bvls").x[: len(ceiling)])
        return fitted + np.transpose(slopes) / rates

    def is_optimal(self, points: Floats, labels: Floats) -> bool:
        """Tell whether the gradient is zero on these rows, in each parameter that is not."""
        design, needed, free = self._balance(points)
        slopes = self.loss.slope(labels, points @ self.coef.T + self.intercept)
        left = (slopes.T @ design.T - needed)[~free]
        return bool(np.abs(left).max() <= 1e-8 * (np.abs(needed).max() or 1))

    def _balance(self, points: Floats) -> tuple[Floats, Floats, Bools]:
        """Return the equations ``design @ slopes = needed``, and which of them have slack."""
        touched = np.unique(points.nonzero()[1])
        design, coef = dense(points[:, touched]).T, self.coef[:, touched]
        needed, free = -self.l2 * coef - self.l1 * np.sign(coef), (coef == 0) & bool(self.l1)
        if self.has_intercept:
            design = np.vstack([design, np.ones(design.shape[1])])
            needed, free = np.pad(needed, [(0, 0), (0, 1)]), np.pad(free, [(0, 0), (0, 1)])
        return design / design.shape[1], needed, free

    @classmethod
    def side_by_side(cls, forms: Sequence[Self]) -> Form:
        coef, intercept, _ = cls._joined(forms)
        return replace(forms[0], coef=coef, intercept=intercept)


@dataclass(frozen=True)
class ClassifierForm(LinearForm):
    """The minimiser of ``|coef|^2 / 2 + C sum(class_weight * loss)``."""

    loss: GapLoss
    C: float
    """Infinite when there is no penalty."""
    class_weights: Floats
    balanced: bool
    """Whether the learner gives each class of the set the same total weight."""

    @property
    def weighs_rows(self) -> bool:
        """Tell whether a class weight counts in all scores. liblinear's count only in their own."""
        return self.loss.coupled or self.loss.two_sided

    def weights_by_score(self, signs: Floats, classes: Ints | slice = slice(None)) -> Floats:
        """Return each class's weight in each score, given the side that it is on there."""
        shared = self.weighs_rows or len(signs) == 1
        return np.where(shared | (signs > 0), self.class_weights[classes], 1.0)


@dataclass(frozen=True)
class BinaryForm(ClassifierForm):
    """One score, positive for the second class."""

    @classmethod
    def side_by_side(cls, forms: Sequence[Self]) -> Form:
        first, n = forms[0], len(forms)
        if n == 1:
            return first
        # The set gives every class the same weight, so "balanced" comes to the same in each.
        rest, own = (n / (2 * n - 2), n / 2) if first.balanced else first.class_weights
        if not rest or (first.loss.two_sided and rest != own):
            return Form()
        if first.loss.stepped:
            # Rows on the margin may fall short of their bound, so the weakest bound serves all.
            C = first.C * min(1.0, rest, own)
            plain = MulticlassForm(*cls._joined(forms), HINGE, C, np.ones(n), balanced=False)
            return Form() if first.balanced or not C else plain
        weights = np.full(n, own / rest)
        return MulticlassForm(
            *cls._joined(forms), first.loss, first.C * rest, weights, first.balanced
        )


@dataclass(frozen=True)
class MulticlassForm(ClassifierForm):
    """One score for each class. Every loss but the softmax takes one class against the rest."""

    def centred(self) -> Self:
        """Give the scores the fixed sum that some optima have, and a solver's error moves."""
        if not (self.loss.coupled or (self.loss.two_sided and self.has_intercept)):
            return self
        mean = 0.0 if self.loss.coupled else 2 / len(self.coef) - 1
        intercept = self.intercept - self.intercept.mean() + mean
        return replace(self, coef=self.coef - self.coef.mean(axis=0), intercept=intercept)

    def shrunk(self, scale: float) -> Self:
        """Return a smaller model with the same predictions. A ridge's intercepts keep their sum."""
        shared = self.intercept.mean() if self.loss.two_sided else 0.0
        intercept = shared + scale * (self.intercept - shared)
        return replace(self, coef=scale * self.coef, intercept=intercept)


@dataclass(frozen=True)
class OnlineForm(LinearForm):
    """Rosenblatt's perceptron: each mistake adds ``step * y * (x, 1)`` to the parameters."""

    steps: Floats
    """One for each class."""


@dataclass(frozen=True)
class SequenceForm(LinearForm):
    """Where one pass of stochastic gradient descent ends."""

    loss: GapLoss
    schedule: Schedule
    classifies: bool
    """Two classes have one score. With more, each class is taken against the rest."""
    sides: Floats
    """For each score, the weight of a negative row and of a positive one: shape (2, n_scores)."""

    def pace(self, is_sparse: bool) -> float:
        return self.has_intercept * (SPARSE_INTERCEPT if is_sparse else 1.0)

    def labels(
        self, points: Floats, dual_coef: Floats, walk: Pass, weights: Floats | None
    ) -> Floats:
        """Solve for the labels that give these dual coefficients: shape (n_rows, n_outputs)."""
        coef, scores = (
            np.zeros(self.coef.shape),
            walk.pace * (np.cumsum(dual_coef, axis=0) - dual_coef),
        )
        for t, shrink in enumerate(walk.shrinks):
            row = dense(points[t]).ravel()
            scores[t] += coef @ row
            coef = shrink * coef + dual_coef[t, :, None] * row
        strength = walk.rates * (1.0 if weights is None else weights)
        return scores + self.loss.clear_gap_at(dual_coef / np.maximum(strength, 1e-300)[:, None])

    @classmethod
    def side_by_side(cls, forms: Sequence[Self]) -> Form:
        coef, intercept, _ = cls._joined(forms)
        sides = forms[0].sides.repeat(len(forms), axis=1)
        return replace(forms[0], coef=coef, intercept=intercept, sides=sides)


@dataclass(frozen=True)
class KernelRidgeForm(Form):
    """A kernel ridge whose feature space is small enough to build."""

    kernel: Polynomial
    alpha: Floats
    points: Floats
    weights: Floats
    """Shape (n_points, n_outputs)."""

    def coef(self) -> Floats:
        """Return the coefficients in feature space: shape (n_kernel_features, n_outputs)."""
        parts = blocks(len(self.points), self.kernel.n_features(self.points.shape[1]), 1 << 21)
        return np.sum([self.kernel.features(self.points[p]).T @ self.weights[p] for p in parts], 0)


@dataclass(frozen=True)
class PerceptronForm(Form):
    """A unit vector of the kernel's space, positive for the second class.

    It has ``coef`` where the features can be built, and otherwise ``points`` and ``weights``.
    """

    kernel: Kernel
    n_columns: int
    C: float
    coef: Floats | None
    points: Floats | None
    weights: Floats | None

    @property
    def hard_margin(self) -> dict[str, tuple[float, str]]:
        """Return the pin that turns the model's own learner into the paper's."""
        why = "the set is built for the paper's learner, which allows no loss"
        return {} if math.isinf(self.C) else {"C": (math.inf, why)}
