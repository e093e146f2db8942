"""How a classifier's scores make a prediction.

Scores are laid out as ``decision_function`` gives them, with one for each pair of an SVC's classes.
A class's *rivals* are the other classes' scores against it, in the order of the classes.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np
from scipy import sparse

from teachset._util.arrays import Floats, Ints


@dataclass(frozen=True)
class Scheme(ABC):
    n_classes: int
    by_pairs: ClassVar[bool] = False
    """Whether each score is for one class against one other."""

    @abstractmethod
    def signs(self, labels: Ints) -> Floats:
        """Say whether each label is for each score (1), against it (-1), or no part of it (0)."""

    @abstractmethod
    def decide(self, scores: Floats) -> Ints: ...

    @abstractmethod
    def rivals(self, scores: Floats, own: Ints) -> Floats:
        """Return how far each other class leads ``own``: shape (n, n_classes - 1)."""

    @abstractmethod
    def rival_map(self, label: int) -> sparse.csr_array:
        """Return the matrix that turns scores into the rivals of one class."""

    @abstractmethod
    def scale_groups(self) -> Ints:
        """Group the scores that can be scaled together without changing a prediction."""

    @abstractmethod
    def adopt(self, scores: Floats, theirs: "Scheme") -> Floats | None:
        """Put another scheme's scores in this layout, where there is one right way."""


@dataclass(frozen=True)
class Pairs(Scheme):
    """One class against one. With two classes the score favours the second, else the first."""

    by_pairs = True

    def members(self) -> tuple[Ints, Ints]:
        """Return the class that each score is for, and the one that it is against."""
        first, second = np.triu_indices(self.n_classes, 1)
        return (second, first) if self.n_classes == 2 else (first, second)

    def signs(self, labels: Ints) -> Floats:
        plus, minus = self.members()
        return (labels == plus[:, None]).astype(np.int8) - (labels == minus[:, None])

    def decide(self, scores: Floats) -> Ints:
        """Decide by LIBSVM's rule: the most pairs won, and the first class on a tie."""
        return (
            (scores[:, 0] > 0).astype(int) if self.n_classes == 2 else self.votes(scores).argmax(1)
        )

    def votes(self, scores: Floats) -> Floats:
        # A class starts with the pairs that are against it, and loses those that it loses.
        against = np.bincount(self.members()[1], minlength=self.n_classes)
        return self.totals((scores > 0).astype(np.float32)) + against

    def totals(self, scores: Floats) -> Floats:
        """Sum, for each class, the scores for it less those against it."""
        return scores @ _incidence(self)

    def by_class(self, scores: Floats) -> Floats:
        """Return scikit-learn's score for each class: the votes, with ties broken by confidence."""
        lean = self.totals(scores)
        return self.votes(scores) + lean / (3 * (np.abs(lean) + 1))

    def rivals(self, scores: Floats, own: Ints) -> Floats:
        pairs, signs = _rival_pairs(self)
        return signs[own] * np.take_along_axis(scores, pairs[own], axis=1)

    def rival_map(self, label: int) -> sparse.csr_array:
        (pairs, signs), n = _rival_pairs(self), self.n_classes
        return sparse.csr_array(
            (signs[label], pairs[label], np.arange(n)), (n - 1, n * (n - 1) // 2)
        )

    def scale_groups(self) -> Ints:
        return np.arange(len(self.members()[0]))

    def adopt(self, scores: Floats, theirs: Scheme) -> Floats | None:
        plus, minus = self.members()
        return scores if theirs == self else scores[:, plus] - scores[:, minus]


@dataclass(frozen=True)
class PairsByConfidence(Pairs):
    """An SVC with ``break_ties=True``."""

    def decide(self, scores: Floats) -> Ints:
        return self.by_class(scores).argmax(axis=1)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pairs) and other.n_classes == self.n_classes

    __hash__ = Pairs.__hash__


@dataclass(frozen=True)
class Classes(Scheme):
    """One score for each of three or more classes. The highest wins."""

    def signs(self, labels: Ints) -> Floats:
        return np.where(labels == np.arange(self.n_classes)[:, None], 1.0, -1.0)

    def decide(self, scores: Floats) -> Ints:
        return scores.argmax(axis=1)

    def rivals(self, scores: Floats, own: Ints) -> Floats:
        return against(scores, own)

    def rival_map(self, label: int) -> sparse.csr_array:
        return sparse.csr_array(against(np.eye(self.n_classes), np.full(self.n_classes, label)).T)

    def scale_groups(self) -> Ints:
        return np.zeros(self.n_classes, dtype=int)

    def adopt(self, scores: Floats, theirs: Scheme) -> Floats | None:
        return scores if theirs == self else None


def by_class(n_classes: int) -> Scheme:
    """Return the scheme of most classifiers, which for two classes give a single score."""
    return Pairs(2) if n_classes == 2 else Classes(n_classes)


def against(values: Floats, own: Ints) -> Floats:
    """Subtract the value of class ``own`` from each other class's."""
    mine = np.arange(values.shape[1]) == own[:, None]
    return values[~mine].reshape(len(values), -1) - values[mine][:, None]


def rival_classes(labels: Ints, n_classes: int) -> Ints:
    """Return the class that each of the rivals belongs to: shape (n, n_classes - 1)."""
    others = np.arange(n_classes - 1)
    return others + (others >= labels[:, None])


@cache
def _incidence(scheme: Pairs) -> Floats:
    signs = scheme.signs(np.arange(scheme.n_classes)).astype(np.float32)
    return signs if scheme.n_classes <= 40 else sparse.csr_array(signs)


@cache
def _rival_pairs(scheme: Pairs) -> tuple[Ints, Floats]:
    """Return, for each class and rival, their pair's number and the sign that favours the rival."""
    (plus, minus), n = scheme.members(), scheme.n_classes
    number, signs = np.zeros((n, n), dtype=int), np.zeros((n, n), dtype=np.float32)
    number[plus, minus] = number[minus, plus] = np.arange(len(plus))
    signs[minus, plus], signs[plus, minus] = 1, -1
    others = ~np.eye(n, dtype=bool)
    return number[others].reshape(n, -1), signs[others].reshape(n, -1)
