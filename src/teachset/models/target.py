"""What a model says at a row. A refitted student is asked in the same way as the target."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from teachset import link
from teachset._util.arrays import Floats, Ints, blocks
from teachset.data.space import Query
from teachset.errors import NotTeachable, TeachingError
from teachset.models.schemes import Pairs, Scheme, against

Decision = tuple[Ints, Floats, Floats]
"""Labels, rivals and probabilities."""


@dataclass(frozen=True)
class Link:
    """The arguments of a `FrozenLink`."""

    kind: link.Kind
    curve: Floats
    decides: Literal["probabilities", "scores"] = "probabilities"

    @classmethod
    def of(cls, fold: Any) -> "Link":
        """Read one fold of a ``CalibratedClassifierCV``."""
        own, n_classes = fold.calibrators, len(fold.classes)
        if fold.method == "sigmoid":
            return cls("sigmoid", -np.array([[c.a_ for c in own], [c.b_ for c in own]], float))
        if fold.method == "isotonic":
            tables = [np.array([[c.X_thresholds_], [c.y_thresholds_]], float) for c in own]
            return cls.side_by_side([cls("table", table) for table in tables])
        if n_classes == 2:  # The scores that a temperature softens are then -s and s.
            return cls("sigmoid", np.array([[2 * own[0].beta_], [0]], float))
        return cls("softmax", np.outer([own[0].beta_, 0], np.ones(n_classes)))

    @staticmethod
    def side_by_side(links: Sequence["Link"]) -> "Link":
        """Join links of one kind, which each take one score."""
        curves = [one.curve for one in links]
        if links[0].kind == "table":
            n = max(curve.shape[2] for curve in curves)
            curves = [np.pad(c, ((0, 0), (0, 0), (0, n - c.shape[2])), "edge") for c in curves]
        return replace(links[0], curve=np.concatenate(curves, axis=1))

    def after(self, scale: Floats | float) -> "Link":
        """Return the same link for scores that are not yet multiplied by ``scale``."""
        factor = 1 / scale if self.kind == "table" else scale
        return replace(self, curve=np.stack([factor * self.curve[0], self.curve[1]]))


class Target(ABC):
    """By itself, a regressor."""

    takes_any_point = True
    """False if the model is asked about the user's rows, which must then be like the data."""
    n_classes = 0

    @abstractmethod
    def outputs(self, query: Query) -> Floats:
        """Return a regressor's predictions, or a classifier's scores: shape (n, n_outputs)."""

    def decide(self, query: Query, own: Ints | None = None) -> tuple[Ints, Floats]:
        """Return each row's class, and the rivals of it or of ``own``.

        A regressor has one class.
        """
        n_rows = query.rows().shape[0]
        return np.zeros(n_rows, dtype=int), np.zeros((n_rows, 0))


class Classifier(Target):
    scheme: Scheme

    @property
    def n_classes(self) -> int:  # type: ignore[override]
        return self.scheme.n_classes

    @abstractmethod
    def probabilities(self, query: Query) -> Floats: ...

    def decide_with_probabilities(self, query: Query, own: Ints | None) -> Decision:
        return *self.decide(query, own), self.probabilities(query)


class ByProbability(Classifier):
    """A classifier that predicts its likeliest class."""

    floor = 1e-3
    """Added to probabilities that can be zero, such as a forest's, before their logarithm."""

    def decide(self, query: Query, own: Ints | None = None) -> tuple[Ints, Floats]:
        return self.decide_with_probabilities(query, own)[:2]

    def decide_with_probabilities(self, query: Query, own: Ints | None) -> Decision:
        chances = self.probabilities(query)
        labels = chances.argmax(axis=1)
        return (
            labels,
            against(np.log(chances + self.floor), labels if own is None else own),
            chances,
        )


@dataclass(frozen=True)
class ExpansionRegressor(Target):
    scores: Callable[[Floats], Floats]
    log_link: bool = False

    def outputs(self, query: Query) -> Floats:
        scores = self.scores(query.points())
        # A poor student's scores can be anything, and their errors are squared.
        return np.exp(np.minimum(scores, 300)) if self.log_link else scores


@dataclass(frozen=True)
class ExpansionClassifier(Classifier):
    """A model whose scores teachset works out itself."""

    scheme: Scheme
    scores: Callable[[Floats], Floats]
    predict_proba: Callable[[Floats], Floats] | None = None

    def outputs(self, query: Query) -> Floats:
        return self.scores(query.points())

    def decide(self, query: Query, own: Ints | None = None) -> tuple[Ints, Floats]:
        points = query.points()
        labels = np.empty(points.shape[0], dtype=int)
        rivals = np.empty((len(labels), self.n_classes - 1), dtype=np.float32)
        for rows in blocks(len(labels), self.n_classes**2, 1 << 22):
            scores = self.scores(points[rows])
            labels[rows] = self.scheme.decide(scores)
            rivals[rows] = self.scheme.rivals(scores, (labels if own is None else own)[rows])
        return labels, rivals

    def probabilities(self, query: Query) -> Floats:
        assert self.predict_proba is not None
        return self.predict_proba(query.points())


@dataclass(frozen=True)
class BlackBoxRegressor(Target):
    model: Any

    takes_any_point = False

    def outputs(self, query: Query) -> Floats:
        outputs = ask(self.model.predict, query).astype(float)
        return outputs.reshape(len(outputs), -1)


@dataclass(frozen=True)
class BlackBoxClassifier(Classifier):
    """Any model with ``predict``. Its subclasses decide by something that says more."""

    model: Any
    classes: NDArray[Any]
    scheme: Scheme
    decision_function: Callable[[Any], Floats] | None

    takes_any_point = False

    def outputs(self, query: Query) -> Floats:
        assert self.decision_function is not None
        scores = ask(self.decision_function, query).astype(float)
        return scores.reshape(len(scores), -1)

    def probabilities(self, query: Query) -> Floats:
        return ask(self.model.predict_proba, query).astype(float)

    def decide(self, query: Query, own: Ints | None = None) -> tuple[Ints, Floats]:
        values = (ask(self.model.predict, query).reshape(-1, 1) == self.classes).astype(float)
        labels = values.argmax(axis=1)
        return labels, against(values, labels if own is None else own)


class BlackBoxScores(BlackBoxClassifier):
    def decide(self, query: Query, own: Ints | None = None) -> tuple[Ints, Floats]:
        labels = self.scheme.decide(scores := self.outputs(query))
        return labels, self.scheme.rivals(scores, labels if own is None else own)


class BlackBoxProbabilities(ByProbability, BlackBoxClassifier):
    pass


@dataclass(frozen=True)
class Linked(Classifier):
    """A classifier behind a link. Its rivals stay those of its scores."""

    inner: Classifier
    link: Link

    @property
    def scheme(self) -> Scheme:  # type: ignore[override]
        return self.inner.scheme

    def outputs(self, query: Query) -> Floats:
        return self.inner.outputs(query)

    def probabilities(self, query: Query) -> Floats:
        return linked(self.link, self.scheme, self.outputs(query))

    def decide(self, query: Query, own: Ints | None = None) -> tuple[Ints, Floats]:
        return self.decide_with_probabilities(query, own)[:2]

    def decide_with_probabilities(self, query: Query, own: Ints | None) -> Decision:
        scores = self.outputs(query)
        chances = linked(self.link, self.scheme, scores)
        labels = self.scheme.decide(scores) if self.link.decides == "scores" else chances.argmax(1)
        return labels, self.scheme.rivals(scores, labels if own is None else own), chances


def linked(how: Link, scheme: Scheme, scores: Floats) -> Floats:
    """Turn scores in a scheme's layout into probabilities."""
    if how.kind != "pairs" and isinstance(scheme, Pairs) and scheme.n_classes > 2:
        scores = scheme.by_class(scores)
    return link.probabilities(how.kind, how.curve, scores)


def ask(method: Callable[[Any], Any], query: Query) -> NDArray[Any]:
    rows = query.rows()
    try:
        return np.asarray(method(rows))
    except TeachingError:
        raise
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise TeachingError(f"The model cannot predict on X: {error}") from error


def one_class(label: object) -> NotTeachable:
    return NotTeachable(
        f"The model predicts only the class {label} on X, and a classifier needs two to train.",
        "Pass rows from both sides of its boundary.",
    )
