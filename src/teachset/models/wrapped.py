"""What a wrapper predicts, given what the models inside it do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from teachset._util.arrays import Floats, Ints
from teachset.data.space import Query, at_points, query_of
from teachset.data.steps import Steps
from teachset.models.schemes import Pairs, Scheme, against, by_class
from teachset.models.target import ByProbability, Classifier, Decision, Link, Target, linked


@dataclass(frozen=True)
class Mapped(Target):
    """A regressor whose outputs pass through a function."""

    inner: Target
    function: Callable[[Floats], Floats]

    def outputs(self, query: Query) -> Floats:
        return self.function(self.inner.outputs(query))


@dataclass(frozen=True)
class Thresholded(Classifier):
    inner: Classifier
    threshold: float
    on_probability: bool
    positive: int
    """The class that a response at or above the threshold gets."""
    scheme = Pairs(2)

    @property
    def takes_any_point(self) -> bool:  # type: ignore[override]
        return self.inner.takes_any_point

    def outputs(self, query: Query) -> Floats:
        return self.inner.outputs(query)

    def probabilities(self, query: Query) -> Floats:
        return self.inner.probabilities(query)

    def decide(self, query: Query, own: Ints | None = None) -> tuple[Ints, Floats]:
        if self.on_probability:
            response: Floats = self.probabilities(query)[:, self.positive]
            excess: Floats = _log_odds(response) - _log_odds(np.array(self.threshold))
        else:
            response = self.outputs(query)[:, 0] * (2 * self.positive - 1)
            excess = response - self.threshold
        labels = np.where(response >= self.threshold, self.positive, 1 - self.positive)
        mine = (labels if own is None else own) == self.positive
        return labels, np.where(mine, -excess, excess)[:, None]


@dataclass(frozen=True)
class Fold:
    model: Classifier
    steps: Steps
    link: Link


@dataclass(frozen=True)
class Averaged(ByProbability):
    """The mean of the folds' probabilities. Points are those of the first fold."""

    folds: Sequence[Fold]
    own_steps: bool
    """Whether the folds see different points."""

    @property
    def scheme(self) -> Scheme:  # type: ignore[override]
        return self.folds[0].model.scheme

    @property
    def takes_any_point(self) -> bool:  # type: ignore[override]
        return not self.own_steps and self.folds[0].model.takes_any_point

    def outputs(self, query: Query) -> Floats:
        return self.folds[0].model.outputs(query)

    def probabilities(self, query: Query) -> Floats:
        return self.decide_with_probabilities(query, None)[2]

    def decide_with_probabilities(self, query: Query, own: Ints | None) -> Decision:
        if self.takes_any_point:
            queries = [at_points(query.points())] * len(self.folds)
        else:
            rows = query.rows()
            queries = [query_of(rows, fold.steps) for fold in self.folds]
        scores = [fold.model.outputs(seen) for fold, seen in zip(self.folds, queries, strict=True)]
        each = [linked(f.link, self.scheme, s) for f, s in zip(self.folds, scores, strict=True)]
        chances = np.mean(each, axis=0)
        labels = chances.argmax(axis=1)
        own = labels if own is None else own
        if self.scheme != by_class(self.n_classes):
            # Calibrated votes move in steps, so the scores behind them are the better guide.
            return labels, self.scheme.rivals(np.mean(scores, axis=0), own), chances
        floor = self.floor if self.folds[0].link.kind == "table" else 1e-12
        return labels, against(np.log(chances + floor), own), chances


def _log_odds(probability: Floats) -> Floats:
    return logit(np.clip(probability, 1e-7, 1 - 1e-7))
