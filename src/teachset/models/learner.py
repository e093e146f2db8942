"""One family of estimators: how to read a fitted one, and how to train another like it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.frozen import FrozenEstimator

from teachset._util.arrays import Bools, Floats, Ints, dense
from teachset.data.frames import Rows
from teachset.data.space import Query
from teachset.data.steps import Steps
from teachset.errors import NotTeachable, UnsupportedModel
from teachset.link import FrozenLink
from teachset.models.expansions import Expansion
from teachset.models.forms import Form
from teachset.models.pins import Pins, described, values_of
from teachset.models.problems import Problem
from teachset.models.schemes import Scheme, by_class
from teachset.models.structure import pairwise, split_pipeline
from teachset.models.target import ExpansionClassifier, ExpansionRegressor, Link, Target
from teachset.models.training import parts_of, train
from teachset.report import Keeps, Metric
from teachset.wording import IMITATE

FAMILIES: dict[type, type["Learner"]] = {}
"""Each supported class of estimator. A subclass may train differently, so it does not count."""


@dataclass(frozen=True)
class Support:
    """Rows from which the learner returns the model itself, such as its support vectors."""

    points: Floats
    labels: Ints | Floats


class Learner(ABC):
    """``class Mine(Learner, reads=MyEstimator)`` registers a family. `read` picks the one to use.

    A subclass gives `expansion_of`, and sets whichever attributes it can in ``__init__``.
    """

    default_metric: ClassVar[Metric | None] = None
    problem: Problem
    form = Form()
    needs_scale = False
    """Whether its predictions depend on the scale of the scores, and not just on their signs."""
    needs_sparse = False
    """Whether a student must be fitted to sparse rows if it is to take them."""
    imitates = False
    """Whether ``fitted`` only stands in for a target of another kind."""
    score_scale = 1.0
    """A frozen factor on a classifier's scores. A job's target gives them without it."""
    automatic = False
    """Whether teachset chose it, and not the user."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def __init_subclass__(cls, reads: type | tuple[type, ...] = ()) -> None:
        FAMILIES.update(dict.fromkeys(reads if isinstance(reads, tuple) else [reads], cls))

    def __init__(self, fitted: Any) -> None:
        self.fitted, self.steps = fitted, Steps()
        self.name = type(fitted).__name__
        self.classes: NDArray[Any] | None = fitted.classes_ if is_classifier(fitted) else None
        self.pins: dict[str, tuple[Any, str]] = {}
        """What must be fixed for any tiny set. A teacher may add pins of its own."""

    # Reading a fitted estimator

    @classmethod
    @abstractmethod
    def expansion_of(cls, fitted: Any) -> Expansion:
        """Its scores, or a regressor's predictions."""

    @classmethod
    def scheme_of(cls, fitted: Any) -> Scheme:
        return by_class(len(fitted.classes_))

    @classmethod
    def target_of(cls, fitted: Any) -> Target:
        if not is_classifier(fitted):
            return ExpansionRegressor(cls.expansion_of(fitted))
        proba = getattr(fitted, "predict_proba", None)
        return ExpansionClassifier(cls.scheme_of(fitted), cls.expansion_of(fitted), proba)

    @classmethod
    def used_by(cls, fitted: Any, points: Floats) -> Bools:
        """Which of the rows that it was fitted to it gives any weight."""
        return np.ones(points.shape[0], dtype=bool)

    def prepend_steps(self, steps: Steps) -> None:
        """The model is the last step of a pipeline, after these."""
        self.steps = steps + self.steps

    def align_folds(self, rows: Rows) -> None:  # noqa: B027
        """Real rows, for a model whose parameters cannot be told without any."""

    def expansion(self) -> Expansion:
        return self.expansion_of(self.fitted).plain()

    def target(self) -> Target:
        return self.target_of(self.fitted)

    def scheme(self, n_classes: int) -> Scheme:
        """The scheme of a student that has this many of the classes."""
        return by_class(n_classes)

    def support(self) -> Support | None:
        return None

    def own_link(self) -> Link | None:
        """What turns its scores into its probabilities, if that is a separate part."""
        return None

    def parameters(self) -> Floats | None:
        """One line for each score, with the intercept last, if the model has finitely many."""
        return None

    def distance(self, student: "Learner", *, scale_free: bool) -> float | None:
        """Between the parameters, over their length; if ``scale_free``, at equal lengths."""
        wanted, found = self.parameters(), student.parameters()
        if wanted is None or found is None or wanted.shape != found.shape or not wanted.any():
            return None
        if scale_free:
            if len(wanted) > 2 and self.scheme(len(wanted)) == by_class(len(wanted)):
                # Adding one vector to every class's parameters moves no boundary.
                wanted, found = wanted - wanted.mean(axis=0), found - found.mean(axis=0)
            found = found * np.linalg.norm(wanted) / max(np.linalg.norm(found), 1e-300)
        return float(np.linalg.norm(found - wanted) / np.linalg.norm(wanted))

    def check(self) -> None:
        """Refuse a model whose attributes, which teachset reads, are not what ``predict`` uses."""
        expansion = self.expansion_of(self.fitted)
        rng = np.random.default_rng(0)
        points = dense(expansion.points[rng.integers(expansion.points.shape[0], size=24)])
        points += rng.normal(size=(24, 1)) * (np.roll(points, 1, axis=0) - points)
        if self.parameters() is not None:
            points *= rng.normal(size=(24, 1))
        scores, said = expansion(points), np.asarray(self.fitted.predict(points))
        if self.classes is None:
            agrees = _close(scores, said)
        else:
            clear = np.abs(scores).min(axis=1) > 1e-4 * np.abs(scores).max()
            found = self.classes[self.scheme_of(self.fitted).decide(scores)]
            # LIBSVM's files break a tie of votes in their own order.
            agrees = np.sum((found != said) & clear) <= 6 * (len(self.classes) > 2)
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

    def unfitted(self) -> Any:
        """The stock estimator that a set trains, unfitted, with the model's own settings."""
        return clone(self.fitted)

    def settings(self) -> dict[str, Any]:
        """Of the estimator that pins apply to."""
        return self.unfitted().get_params(deep=False)

    def trainer(self, pins: Pins) -> Any:
        return self.unfitted().set_params(**values_of({**self.pins, **pins}))

    def last_step(self, pins: Pins, keeps: Keeps, link: Link | None) -> BaseEstimator:
        """The trainer, with whatever stays frozen after it."""
        trainer = self.trainer(pins)
        return trainer if link is None else FrozenLink(trainer, **vars(link))

    def pinned(self, pins: Pins, keeps: Keeps, link: Link | None) -> dict[str, str]:
        """What the report says of `last_step` and the steps before it."""
        why = "frozen as fitted, because the tiny set would fit this step differently"
        found = described({**self.pins, **pins}) | {name: why for name, _ in self.steps.named}
        if link is not None:
            found["link"] = f"a frozen {link.kind} link, because a tiny set cannot calibrate one"
        return found

    def kept(self, keeps: Keeps) -> Keeps:
        """What a draft that keeps this of ``fitted`` keeps of the target."""
        return "predictions" if self.imitates and keeps in ("parameters", "boundary") else keeps

    def class_weight_for(self, labels: NDArray[Any]) -> Pins:
        """Pins for a set with only these drafted labels: a weight for any other is an error."""
        weights = self.pins.get("class_weight", [self.settings().get("class_weight")])[0]
        if self.classes is None or not isinstance(weights, dict):
            return {}
        if len(kept := np.unique(labels)) == len(self.classes):
            return {}
        own = {label: weights.get(label, 1.0) for label in self.classes[kept].tolist()}
        return {"class_weight": (own, "the set leaves a class out")}

    def stronger(self, factor: float) -> Pins:
        """Pins under which each row may pull ``factor`` times as hard."""
        why = "at the target's own, so few rows cannot reach the size of its scores"
        return {
            name: (value * factor if name == "C" else value / factor, why)
            for name, value in self.settings().items()
            if name in ("C", "alpha") and np.isfinite(value).all()
        }

    def remarks(self, weights: Floats, spread: Floats) -> tuple[Pins, tuple[str, ...]]:
        """Pins and notes for a regressor's set that teaches these weights."""
        return {}, ()

    def labels(self, drafted: NDArray[Any]) -> NDArray[Any]:
        """A draft's labels as the trainer takes them."""
        if self.classes is not None:
            return self.classes[drafted]
        return drafted.ravel() if drafted.size == len(drafted) else drafted

    def to_user(self, outputs: NDArray[Any]) -> NDArray[Any]:
        """The trainer's labels or predictions as the user's."""
        return outputs

    def from_user(self, outputs: Floats) -> Floats:
        return outputs

    def refit(
        self, points: Floats, labels: NDArray[Any], pins: Pins, weights: Floats | None = None
    ) -> Any:
        """The real trainer, fitted to drafted rows. Raises `NotTeachable` if that would hang."""
        trainer = self.trainer({**pins, **self.class_weight_for(labels)})
        # LIBSVM has no limit of its own, and loops for ever on a kernel that it cannot resolve.
        capped = [part for part in parts_of(trainer) if getattr(part, "max_iter", 0) == -1]
        for part in capped:
            own = int(np.max(getattr(self.fitted, "n_iter_", 0)))
            part.max_iter = min(1_000_000 + 100 * points.shape[0] + 10 * own, 2**31 - 1)
        try:
            train(trainer, points, self.labels(labels), weights)
        except ValueError as error:
            if "not finite" not in str(error):
                raise
            raise unresolved() from error
        if capped and any(part.fit_status_ for part in getattr(trainer, "estimators_", [trainer])):
            raise unresolved()
        return trainer


def read(model: Any) -> Learner:
    """The learner of a fitted model, with the steps before it."""
    steps, final = split_pipeline(model)
    learner = family(final)(final)
    learner.check()
    learner.prepend_steps(steps)
    return learner


def family(estimator: Any) -> type[Learner]:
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


def student_target(student: Any) -> Target:
    """What a trainer from `Learner.refit` says."""
    return family(student).target_of(student)


def used_rows(student: Any, points: Floats, labels: Ints) -> Bools:
    """The rows that a fitted classifier gives weight to, and at least one of each class."""
    used = family(student).used_by(student, points)
    for label in np.setdiff1d(labels, labels[used]):
        used[np.argmax(labels == label)] = True
    return used


def at_points(points: Floats) -> Query:
    """For a student, which is only ever asked about points."""
    return Query(lambda: points, lambda: points)


def unresolved() -> NotTeachable:
    return NotTeachable(
        "The learner cannot resolve its kernel on rows like these: the values are too large, or "
        "too far from zero for their spread.",
        "Put a StandardScaler before it in a Pipeline, and refit the model.",
    )


def _close(found: Floats, wanted: Floats) -> bool:
    gaps = np.abs(found - np.reshape(wanted, found.shape))
    return not gaps.max() > 1e-3 * np.abs(found).max() + 1e-9
