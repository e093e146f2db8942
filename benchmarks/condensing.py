"""Condensed sets against the stock learner refitted to all the data, as means of three seeds.

python benchmarks/condensing.py DATA_FOLDER [CHECK...]
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, wraps
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.cluster import KMeans
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.pipeline import Pipeline

import results
import tasks
import teachset
from measure import relative_error, run_checks, timed
from peers.classes import shares

SEEDS = 0, 1, 2
CASES = {
    "phoneme, SVC": ("phoneme", None, 256),
    "magic, SVC": ("magic", None, 512),
    "satellite, SVC": ("satellite", None, 384),
    "adult, logistic": ("adult", LogisticRegression(max_iter=2000), 400),
    "satellite, logistic": ("satellite", LogisticRegression(max_iter=2000), 600),
    "diamonds, kernel ridge": ("diamonds", None, 256),
}

Lines = Iterator[tuple[str, str]]
Weighted = tuple[Any, Any, Any]
"""Rows as the last step sees them, with their labels and weights."""


@dataclass(frozen=True)
class Case:
    task: tasks.Task
    size: int | None = None

    @classmethod
    def named(cls, name: str, data: Path) -> "Case":
        file, learner, size = CASES[name]
        return cls(tasks.load(file, data, learner and clone(learner), whole=True), size)

    def raw(self, rows: Any) -> Weighted:
        return self.task.encoded.X_train[rows], self.task.y_train[rows], np.ones(len(rows))

    def given(self, rows: Any) -> tuple[Any, Any]:
        """The rows as a user holds them."""
        X = self.task.X_train
        return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows], self.task.y_train[rows]

    def condensed(self, rows: Any, seed: int, teacher: Any = None) -> teachset.TeachingSet:
        """The model is refitted to these rows. It keeps only its steps and settings."""
        options = {"size": self.size, "teacher": teacher, "random_state": seed}
        return teachset.condense(self.task.model, *self.given(rows), **options)

    def encoded(self, lesson: teachset.TeachingSet) -> Weighted:
        model = self.task.model
        X = model[:-1].transform(lesson.X) if isinstance(model, Pipeline) else lesson.X
        return X, lesson.y, lesson.sample_weight

    def figure(self, *parts: Weighted) -> float:
        """Stack the parts and fit the stock learner. Return its agreement in %, or its rmse."""
        task = self.task.encoded
        found = fitted(task.model, *parts).predict(task.X_test)
        if is_classifier(task.model):
            return 100 * float(np.mean(found == task.answers[0]))
        return relative_error(found, task.answers[0])

    def shown(self, figure: float) -> str:
        return f"{figure:.2f}" if is_classifier(self.task.model) else f"{figure:.2g}"

    def drifting(self, seed: int) -> Any:
        """Sort the rows by their first principal component, plus noise of half its spread."""
        centred = (X := self.task.encoded.X_train) - X.mean(axis=0)
        place = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
        place *= np.sign(np.sum(place**3))  # The component's sign is arbitrary.
        noise = np.random.default_rng(seed).normal(size=len(X))
        return np.argsort(place + 0.5 * place.std() * noise)


def fitted(learner: Any, *parts: Weighted) -> Any:
    X, y, weights = map(np.concatenate, zip(*parts, strict=True))
    return clone(learner).fit(X, y, sample_weight=weights)


def ours(case: Case, rows: Any, seed: int, teacher: Any = None) -> Weighted:
    return case.encoded(case.condensed(rows, seed, teacher))


def by_class(case: Case, rows: Any) -> Iterator[tuple[Any, int]]:
    """Yield each class's rows, with its share of the size."""
    labels = case.task.y_train[rows] if is_classifier(case.task.model) else np.zeros(len(rows))
    classes, counts = np.unique(labels, return_counts=True)
    for label, count in zip(classes, shares(counts, case.size), strict=True):
        yield rows[labels == label], count


def random_rows(case: Case, rows: Any, seed: int) -> Weighted:
    rng, parts = np.random.default_rng(seed), []
    for own, count in by_class(case, rows):
        X, y, ones = case.raw(rng.choice(own, count, replace=False))
        parts.append((X, y, ones * len(own) / count))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def kmeans(case: Case, rows: Any, seed: int) -> Weighted:
    """Each centre weighs as many as its cluster. A regressor's has their mean label."""
    parts = []
    for own, count in by_class(case, rows):
        X, y, _ = case.raw(own)
        clusters = KMeans(count, n_init=3, random_state=seed).fit(X)
        sizes = np.bincount(clusters.labels_, minlength=count)
        labels = y[:count]
        if not is_classifier(case.task.model):
            labels = np.bincount(clusters.labels_, y, count) / sizes.clip(1)
        parts.append((clusters.cluster_centers_[sizes > 0], labels[sizes > 0], sizes[sizes > 0]))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def support_vectors(case: Case, rows: Any, seed: int) -> Weighted:
    return case.raw(rows[fitted(case.task.encoded.model, case.raw(rows)).support_])


def four_settings(case: Case, build: Callable[..., Weighted], seed: int) -> list[float]:
    """Return the rows of a set; and its figures alone, with rows added, under drift and merged."""
    order = case.drifting(seed)
    shuffled, quarters = np.random.default_rng(seed).permutation(order), np.array_split(order, 4)
    alone = build(case, np.sort(order), seed)
    return [
        len(alone[1]),
        case.figure(alone),
        case.figure(build(case, shuffled[100:], seed), case.raw(shuffled[:100])),
        case.figure(build(case, np.concatenate(quarters[:3]), seed), case.raw(quarters[3])),
        case.figure(*(build(case, quarter, seed) for quarter in quarters)),
    ]


def beside_others(name: str, data: Path) -> Iterator[list[str]]:
    case = Case.named(name, data)
    methods = {f"**{name}**": ours, "random rows": random_rows, "k-means": kmeans}
    if case.condensed(np.arange(2 * case.size), 0).indices is None:
        methods["`Select()`"] = partial(ours, teacher=teachset.Select())
    if hasattr(case.task.encoded.model, "support_"):
        methods["support vectors"] = support_vectors
    for method, build in methods.items():
        count, *figures = np.mean([four_settings(case, build, seed) for seed in SEEDS], axis=0)
        yield [method, f"{count:,.0f}", *map(case.shown, figures)]


def settings(data: Path) -> None:
    header = ["Set", "Rows", "Alone", "Added", "Drift", "Merged"]
    for number, name in enumerate(CASES):
        results.keep(f"condensed.{number}", header, beside_others(name, data))


def check(lines: Callable[[Path], Lines]) -> Callable[[Path], None]:
    """Make a function that keeps these lines as its part of one table."""
    name, header = f"condensing.{lines.__name__}", ["Request", "Result"]
    return wraps(lines)(lambda data: results.keep(name, header, lines(data)))


def updated(case: Case, seed: int) -> float:
    """Condense the first of eleven drifting batches, and update the set with each of the rest."""
    first, *later = np.array_split(case.drifting(seed), 11)
    lesson = case.condensed(first, seed)
    for rows in later:
        lesson = lesson.update(*case.given(rows))
    return case.figure(case.encoded(lesson))


@check
def updates(data: Path) -> Lines:
    for name in "adult, logistic", "phoneme, SVC":
        case = Case.named(name, data)
        figure = np.mean([updated(case, seed) for seed in SEEDS])
        yield f"{name}, ten drifting `update`s", f"agreement {figure:.2f}%"


@check
def least_squares(data: Path) -> Lines:
    """A set made at one penalty meets new rows at others."""
    case = Case(tasks.load("diamonds", data, Ridge()))
    for learner in Ridge(), Lasso(tol=1e-13, max_iter=1_000_000):
        gaps = []
        for seed in SEEDS:
            old, new = np.split(case.drifting(seed), [5000])
            lesson = teachset.condense(learner, *case.given(old), random_state=seed)
            for alpha in np.logspace(-6, 3 if isinstance(learner, Ridge) else -0.5, 7):
                found, wanted = (
                    fitted(clone(learner).set_params(alpha=alpha), part, case.raw(new))
                    for part in (case.encoded(lesson), case.raw(old))
                )
                gaps += [*(found.coef_ - wanted.coef_), found.intercept_ - wanted.intercept_]
        request = f"diamonds, `{type(learner).__name__}`, new rows, seven penalties"
        yield request, f"{len(lesson)} rows, parameters within {np.abs(gaps).max():.1g}"


@check
def other_learners(data: Path) -> Lines:
    """One set, and learners that it was not made for."""
    case = Case.named("phoneme, SVC", data)
    svc, every = case.task.model, np.arange(len(case.task.y_train))
    learners = {f"`C={C}`": clone(svc).set_params(C=C) for C in (0.1, 1, 100)}
    learners |= {f"{k} x `gamma`": clone(svc).set_params(gamma=k * svc.gamma) for k in (0.25, 4)}
    learners["`LogisticRegression`"] = LogisticRegression()
    builders = ours, random_rows
    sets = [[build(case, every, seed) for seed in SEEDS] for build in builders]
    for name, learner in learners.items():
        other = Case(replace(case.task, model=fitted(learner, case.raw(every))), case.size)
        own, random = (np.mean([other.figure(rows) for rows in seeds]) for seeds in sets)
        yield f"phoneme's set, refitted with {name}", f"agreement {own:.1f}%; random {random:.1f}%"


@check
def times(data: Path) -> Lines:
    case = Case.named("phoneme, SVC", data)
    teach = partial(teachset.teach, case.task.model, case.task.X_train, size=64)
    every = np.arange(len(case.task.y_train))
    pairs = [
        (
            timed(partial(case.condensed, every, seed))[1],
            timed(partial(teach, random_state=seed))[1],
        )
        for seed in SEEDS
    ]
    own, taught = np.mean(pairs, axis=0)
    parts = [f"phoneme, SVC: {own:.1f} ({own / taught:.1f} times `teach`)"]
    for name in list(CASES)[1:]:
        case = Case.named(name, data)
        every = np.arange(len(case.task.y_train))
        own = np.mean([timed(partial(case.condensed, every, seed))[1] for seed in SEEDS])
        parts.append(f"{name}: {own:.0f}")
    yield "Seconds to condense", "; ".join(parts)


if __name__ == "__main__":
    run_checks(__doc__, [settings, updates, least_squares, other_learners, times])
