"""The part of a model that a teaching set trains."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier
from sklearn.frozen import FrozenEstimator

from teachset._util.arrays import Bools, Floats, Ints, dense
from teachset.errors import UnsupportedModel
from teachset.models.expansions import Expansion
from teachset.models.forms import ClassifierForm, Form, LinearForm
from teachset.models.losses import HINGE, LOGISTIC, SQUARED_HINGE, ClassLoss, Loss
from teachset.models.problems import Hinge, Problem
from teachset.models.risk import Risk
from teachset.models.schemes import Scheme, by_class
from teachset.models.structure import pairwise
from teachset.models.target import ExpansionClassifier, ExpansionRegressor, Link, Target
from teachset.wording import IMITATE

Pins = Mapping[str, tuple[Any, str]]
"""Settings that are fixed for a tiny set: each one's value, and the reason."""

_HARD = 1e6
"""What stands for an infinite C."""

FAMILIES: dict[type, type["Core"]] = {}
"""Each supported class of estimator. A subclass may train differently, so it does not count."""


@dataclass(frozen=True)
class Support:
    """Rows from which the learner returns the model itself, such as its support vectors."""

    points: Floats
    labels: Ints | Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class Core(ABC):
    """A stock estimator with no steps before it and no wrapper round it.

    ``class Mine(Core, reads=MyEstimator)`` registers a family, which gives `read` and
    `expansion_of`. The class methods also serve students, which need no full reading.
    """

    fitted: Any
    estimator: Any
    """The unfitted estimator that a set trains, with the model's own settings."""
    problem: Problem
    """What it minimises."""
    form: Form = field(default_factory=Form)
    """Its parameters as a closed form needs them."""
    parameters: Floats | None = None
    """One line for each score, with the intercept last, if the model has finitely many."""
    pins: Pins = field(default_factory=dict)
    """What must be fixed for any tiny set. A teacher may add pins of its own."""
    notes: tuple[str, ...] = ()
    needs_sparse: bool = False
    """Whether a student must be fitted to sparse rows if it is to take them."""
    renamed_classes: NDArray[Any] | None = None
    """The user's classes, if a wrapper fitted the estimator to their positions."""

    def __init_subclass__(cls, reads: type | tuple[type, ...] = ()) -> None:
        FAMILIES.update(dict.fromkeys(reads if isinstance(reads, tuple) else [reads], cls))

    # Reading a fitted estimator

    @classmethod
    @abstractmethod
    def read(cls, fitted: Any) -> Self: ...

    @classmethod
    @abstractmethod
    def expansion_of(cls, fitted: Any) -> Expansion:
        """Return its scores as plain numbers."""

    @classmethod
    def has_log_link(cls, fitted: Any) -> bool:
        """Tell whether a regressor predicts the exponential of its scores, and not the scores."""
        return False

    @classmethod
    def scheme_of(cls, fitted: Any) -> Scheme:
        return by_class(len(fitted.classes_))

    @classmethod
    def target_of(cls, fitted: Any) -> Target:
        if not is_classifier(fitted):
            return ExpansionRegressor(cls.expansion_of(fitted), cls.has_log_link(fitted))
        proba = getattr(fitted, "predict_proba", None)
        return ExpansionClassifier(cls.scheme_of(fitted), cls.expansion_of(fitted), proba)

    @classmethod
    def used_by(cls, fitted: Any, points: Floats) -> Bools:
        """Mark the points, of those that it was fitted to, that it gives any weight."""
        return np.ones(points.shape[0], dtype=bool)

    @property
    def name(self) -> str:
        return type(self.fitted).__name__

    @property
    def classes(self) -> NDArray[Any] | None:
        if self.renamed_classes is not None:
            return self.renamed_classes
        return self.fitted.classes_ if is_classifier(self.fitted) else None

    @property
    def base(self) -> Any:
        """Return the unfitted estimator that pins apply to."""
        return self.estimator

    @property
    def intercept_scale(self) -> float:
        """Return what the intercept is divided by in the penalty: infinity if free, 0 if none."""
        if isinstance(self.form, LinearForm):
            return self.form.intercept_scale
        return math.inf if self.problem.intercept else 0.0

    def class_loss(self, classes: Ints) -> ClassLoss:
        """Return the loss on a set that holds these of the classes."""
        signs = self.scheme(len(classes)).signs(np.arange(len(classes))).astype(float)
        if isinstance(self.problem, Hinge):
            return ClassLoss(HINGE, signs * np.minimum(self.problem.penalties[classes], _HARD))
        if not isinstance(form := self.form, ClassifierForm):
            return ClassLoss(SQUARED_HINGE, signs * getattr(self.base, "C", 1.0), known=False)
        limits = np.maximum(min(form.C, _HARD) * form.weights_by_score(signs, classes), 1e-300)
        loss = LOGISTIC if form.loss.coupled and len(signs) == 1 else form.loss
        return ClassLoss(loss, signs * limits, penalised=math.isfinite(form.C))

    def risk(self, totals: Floats) -> Risk | None:
        """Return what it sums over rows whose classes have these total weights, if that is known.

        A learner that is not fitted by minimising a weighted sum has none.
        """
        return None

    def _risk(self, loss: Loss, costs: Floats) -> Risk:
        return Risk(self.problem.kernel, loss, np.clip(costs, -_HARD, _HARD), self.intercept_scale)

    def expansion(self) -> Expansion:
        return self.expansion_of(self.fitted).plain()

    def scheme(self, n_classes: int) -> Scheme:
        """Return the scheme of a student that has this many of the classes."""
        return by_class(n_classes)

    def support(self) -> Support | None:
        return None

    def link(self) -> Link | None:
        """Return the link of an estimator that calibrates itself, which a student cannot do."""
        return None

    def distance(self, student: "Core", *, scale_free: bool) -> float | None:
        """Return the parameters' relative error; if ``scale_free``, at equal lengths."""
        own, other = self.parameters, student.parameters
        if own is None or other is None or own.shape != other.shape or not own.any():
            return None
        if scale_free:
            if len(own) > 2 and self.scheme(len(own)) == by_class(len(own)):
                # Adding one vector to every class's parameters moves no boundary.
                own, other = own - own.mean(axis=0), other - other.mean(axis=0)
            other = other * np.linalg.norm(own) / max(np.linalg.norm(other), 1e-300)
        return float(np.linalg.norm(other - own) / np.linalg.norm(own))

    def check(self) -> None:
        """Refuse a model whose attributes, which teachset reads, are not what ``predict`` uses."""
        expansion = self.expansion_of(self.fitted)
        rng = np.random.default_rng(0)
        points = dense(expansion.points[rng.integers(expansion.points.shape[0], size=24)])
        points += rng.normal(size=(24, 1)) * (np.roll(points, 1, axis=0) - points)
        if self.parameters is not None:
            points *= rng.normal(size=(24, 1))
        scores = expansion(points)
        if self.has_log_link(self.fitted):
            points /= max(np.abs(scores).max(), 1)  # or the exponential could overflow
            scores = np.exp(expansion(points))
        predicted = np.asarray(self.fitted.predict(points))
        if self.classes is None:
            agrees = _close(scores, predicted)
        else:
            clear = np.abs(scores).min(axis=1) > 1e-4 * np.abs(scores).max()
            labels = self.classes[self.scheme_of(self.fitted).decide(scores)]
            # LIBSVM's files break a tie of votes in their own order.
            agrees = np.sum((labels != predicted) & clear) <= (6 if len(self.classes) > 2 else 0)
            if hasattr(self.fitted, "decision_function"):
                agrees &= _close(scores, pairwise(self.fitted)(points))
        if not agrees:
            raise UnsupportedModel(
                f"The {self.name}'s attributes do not give what its predict does, so it may have "
                "been edited since it was fitted.",
                "Refit it.",
                IMITATE,
            )

    # Training another

    def trainer(self, pins: Pins) -> Any:
        """Return a new estimator with these pins, and with the core's own."""
        values = {name: value for name, (value, _) in {**self.pins, **pins}.items()}
        return clone(self.base).set_params(**values)

    def labels(self, drafted: NDArray[Any]) -> NDArray[Any]:
        """Turn a draft's labels into those that the trainer takes."""
        if self.classes is not None:
            return self.classes[drafted]
        return drafted.ravel() if drafted.size == len(drafted) else drafted

    def class_weights(self) -> dict[Any, float] | None:
        """Return the trainer's weights by class, if its settings list them."""
        weights = self.pins.get("class_weight", [getattr(self.base, "class_weight", None)])[0]
        return weights if isinstance(weights, dict) else None

    def pins_for_classes(self, drafted: NDArray[Any]) -> Pins:
        """Pin the weights of the classes that a set holds: a weight for any other is an error."""
        if self.classes is None or (weights := self.class_weights()) is None:
            return {}
        if len(kept := np.unique(drafted)) == len(self.classes):
            return {}
        own = {label: weights.get(label, 1.0) for label in self.classes[kept].tolist()}
        return {"class_weight": (own, "the set leaves a class out")}

    def pins_for_weights(self) -> Pins:
        if isinstance(self.form, ClassifierForm) and self.form.balanced:
            return {"class_weight": (None, "'balanced' would undo the set's own weights")}
        return {}

    def stronger(self, factor: float) -> Pins:
        """Return pins under which each row's dual coefficient may be ``factor`` times as large."""
        why = "at the target's own, so few rows cannot reach the size of its scores"
        return {
            name: (value * factor if name == "C" else value / factor, why)
            for name, value in self.base.get_params(deep=False).items()
            if name in ("C", "alpha") and np.isfinite(value).all()
        }

    def reaching(self, dual_coef: Floats) -> Pins:
        """Return a pin of a round ``C`` that is above all these dual coefficients."""
        return self.stronger(float(f"{1.6 * np.abs(dual_coef).max():.1g}") / self.base.C)

    def pins_for_outputs(self, spread: Floats | float) -> Pins:
        """Return the pins that a regressor's set needs, given the spread of its outputs."""
        return {}


def family(estimator: Any) -> type[Core]:
    """Return the `Core` class that reads this kind of estimator."""
    if isinstance(estimator, FrozenEstimator):
        raise UnsupportedModel(
            "The final step is frozen, so it would ignore any teaching set and pass every check.",
            "Pass the estimator inside it: frozen.estimator.",
            IMITATE,
        )
    if type(estimator) not in FAMILIES:
        name = type(estimator).__name__
        raise UnsupportedModel(f"teachset cannot teach a {name} as it is.", IMITATE)
    return FAMILIES[type(estimator)]


def _close(scores: Floats, expected: Floats) -> bool:
    gaps = np.abs(scores - np.reshape(expected, scores.shape))
    return not gaps.max() > 1e-3 * np.abs(scores).max() + 1e-9
