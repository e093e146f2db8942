"""Measure a condensed set: alone, and after it and the data have both taken a drifted batch."""

import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from teachset._util.arrays import Bools, Floats, Ints
from teachset.checking.cautions import about_harm
from teachset.checking.evaluator import Evaluator
from teachset.data.examples import Examples, stacked
from teachset.data.frames import Rows, row_keys, take
from teachset.errors import TeachingError
from teachset.models.structure import split_pipeline
from teachset.report import Report, largest_error
from teachset.teaching_set import TeachingSet

RANDOM_DRAWS = 3
_BATCH_SHARE = 0.25
_MOST_BATCH_ROWS, _MOST_EVAL_ROWS = 2000, 4000


@dataclass(frozen=True)
class Trial:
    data: Examples
    batch: Examples
    alone: Evaluator
    """Compares a student with the learner fitted to the data."""
    updated: Evaluator
    """Compares one with the learner fitted to the data and the batch."""
    seed: int
    sample: Examples | None = None
    """If the data are condensed already: some of the real rows that they stand for."""

    @classmethod
    def of(cls, learner: Any, model: Any, data: Examples, seed: int, n_jobs: int | None) -> "Trial":
        """Fit ``learner`` to the data and a batch. ``model`` is its fit to the data alone."""
        rng = np.random.default_rng([seed, 100])
        points = split_pipeline(learner)[0].transform(data.X, keep_sparse=True)
        rows, weights = _far_quarter(points, data.weights, rng)
        # To the learner, a second copy of a row is more weight on the first.
        heavier = data.weights + np.bincount(rows, weights, len(data))
        drifted = replace(data, weights=heavier).trained(copy.deepcopy(learner))
        some = take(data.X, _draw(np.ones(len(data)), _MOST_EVAL_ROWS, rng))
        alone, updated = (Evaluator(one, some, None, False, n_jobs) for one in (model, drifted))
        return cls(data, replace(data[rows], weights=weights), alone, updated, seed)

    def on(self, X: Rows) -> "Trial":
        """Return the same trial, measured on other rows. Copies of the data's are not fresh."""
        return self._on(
            X, ~np.isin(row_keys(X), row_keys((self.sample or self.data).X), kind="sort")
        )

    def within(self, sample: Examples) -> "Trial":
        """Return the same trial, measured on some of the rows that the data stand for."""
        rows = _draw(sample.weights, _MOST_EVAL_ROWS, np.random.default_rng([self.seed, 102]))
        return replace(self._on(take(sample.X, rows), False), sample=sample)

    def _on(self, X: Rows, unseen: Bools | bool) -> "Trial":
        alone, updated = (replace(one, X=X, unseen=unseen) for one in (self.alone, self.updated))
        return replace(self, alone=alone, updated=updated)

    def errors(self, lesson: TeachingSet) -> tuple[float, float]:
        """Return the set's error alone, and after the batch."""
        # Keeping only predictions, the evaluator asks for no scores, which halves the time.
        bare = replace(lesson, report=replace(lesson.report, keeps="predictions"))
        return self.alone.error(bare), self._update_error(bare)

    def _update_error(self, lesson: TeachingSet) -> float:
        own = Examples(lesson.X, lesson.y, np.asarray(lesson.sample_weight))
        return self.updated.error(_holding(lesson, stacked([own, self.batch])))

    def report(self, lesson: TeachingSet, tolerance: float | None) -> Report:
        """Return the set's report with its figures, and those of as many random rows."""
        in_sample = not np.any(self.alone.unseen)
        report = self.alone(lesson, replace(lesson.report, in_sample=in_sample), tolerance)
        bare = replace(lesson, report=replace(lesson.report, keeps="predictions"))
        report = replace(report, update_error=(after := self._update_error(bare)))
        if tolerance is not None:
            report = replace(report, met=bool(report.met) and after <= largest_error(tolerance))
        if len(lesson) >= len(self.sample or self.data):
            return report
        try:
            draws = [self.errors(self._random_rows(lesson, draw)) for draw in range(RANDOM_DRAWS)]
        except TeachingError:  # So few random rows may not train the learner at all.
            return report
        alone, updated = np.median(draws, axis=0).tolist()
        report = replace(report, random_error=alone, random_update_error=updated)
        return replace(report, warnings=(*dict.fromkeys([*about_harm(report), *report.warnings]),))

    def _random_rows(self, lesson: TeachingSet, draw: int) -> TeachingSet:
        """Draw as many rows, with one of each class, and give them their classes' total weights."""
        data, rng = self.sample or self.data, np.random.default_rng([self.seed, 101, draw])
        order = _draw(data.weights, len(data), rng)
        classes = np.zeros(len(data), dtype=int)
        if is_classifier(lesson._learner):
            classes = np.unique(data.y, return_inverse=True)[1]
        first = np.unique(classes[order], return_index=True)[1]
        rows = np.append(order[first], np.delete(order, first))[: len(lesson)]
        shares = np.bincount(classes, data.weights) / np.bincount(classes[rows])
        return _holding(lesson, replace(data[rows], weights=shares[classes[rows]]))


def _holding(lesson: TeachingSet, rows: Examples) -> TeachingSet:
    return replace(lesson, X=rows.X, y=rows.y, sample_weight=rows.weights)


def _draw(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    return np.argsort(rng.exponential(size=len(weights)) / weights)[:count]


def _far_quarter(points: Floats, weights: Floats, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Pick rows from one end of the first principal component, with a quarter of all the weight."""
    place = rng.normal(size=len(weights))
    for _ in range(10):  # Power iteration, which serves sparse points as well.
        place = points @ (points.T @ (weights * (place - np.average(place, weights=weights))))
        place /= place.std() or 1.0
    order = np.argsort(place + 0.5 * rng.normal(size=len(place)))
    share = _BATCH_SHARE * weights.sum()
    rows = rng.permutation(order[: np.searchsorted(np.cumsum(weights[order]), share) + 1])
    rows = rows[:_MOST_BATCH_ROWS]
    return rows, weights[rows] * share / weights[rows].sum()
