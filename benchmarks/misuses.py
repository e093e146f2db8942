"""What happens when a taught set is treated as a sample of the data: phoneme, in its own units.

python benchmarks/misuses.py DATA_FOLDER
"""

import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.base import clone

import results
import tasks
import teachset

GRID = list(product([1, 10, 100], [0.05, 0.2, 0.8, 3.2]))
"""Pairs of C and gamma."""


def tuned(task: tasks.Task, X: Any, y: Any) -> list[float]:
    """The accuracy of each pair of settings, fitted to these rows."""
    X, bare = task.model[:-1].transform(X), task.encoded
    learners = (clone(bare.model).set_params(C=C, gamma=gamma) for C, gamma in GRID)
    return [learner.fit(X, y).score(bare.X_test, task.y_test) for learner in learners]


def measured(task: tasks.Task, seed: int) -> dict[str, float]:
    model, X, y = task.model, task.X_train, task.y_train

    def teach(model: Any, X: Any, teacher: Any = None) -> teachset.TeachingSet:
        return teachset.teach(model, X, size=task.size, teacher=teacher, random_state=seed)

    def accuracy(fitted: Any) -> float:
        return 100 * fitted.score(task.X_test, task.y_test)

    def agreement(fitted: Any) -> float:
        return 100 * fitted.score(task.X_test, task.answers[0])

    def joined(first: Any, rows: Any, labels: Any) -> float:
        return accuracy(first.learner().fit(pd.concat([first.X, rows]), np.r_[first.y, labels]))

    lesson = teach(model, X)
    own = accuracy(lesson.fit())
    lost = [own - joined(lesson, X[i : i + 1], y[i : i + 1]) for i in range(100)]
    halves = [teach(clone(model).fit(X[k::2], y[k::2]), X[k::2]) for k in (0, 1)]
    better = max(accuracy(half.fit()) for half in halves)
    return {
        "lost": np.mean(lost),
        "most lost": max(lost),
        "merging": better - joined(halves[0], halves[1].X, halves[1].y),
        "correlation": spearmanr(tuned(task, X, y), tuned(task, lesson.X, lesson.y))[0],
        "rounded": agreement(lesson.learner().fit(lesson.X.round(1), lesson.y)),
        "decimals": agreement(teach(model, X, teachset.Optimize(decimals=1)).fit()),
    }


def lines(data: Path) -> Iterator[tuple[str, str]]:
    task = tasks.load("phoneme", data, units=True)
    seeds = pd.DataFrame(measured(task, seed) for seed in range(3))
    mean, worst = seeds.mean(), ", ".join(f"{lost:.1f}" for lost in seeds["most lost"])
    yield (
        "Add one real row, 100 tries",
        f"{mean.lost:.1f} points of accuracy lost on average; at worst, by seed, {worst}",
    )
    yield "Merge two halves' sets", f"{mean.merging:.1f} points below the better one"
    yield (
        f"Rank {len(GRID)} pairs of `C` and `gamma`",
        f"correlation {mean.correlation:.2f} with their ranks on the data",
    )
    yield (
        "Round to one decimal",
        f"agreement {mean.rounded:.1f}%, or {mean.decimals:.1f}% by `Optimize(decimals=1)`",
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    results.keep("misuses", ["Misuse", "Result"], lines(Path(sys.argv[1])))
