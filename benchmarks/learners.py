"""Trees, naive Bayes, discriminants and neighbours, each taught as itself, beside simpler sets.

    python benchmarks/learners.py DATA_FOLDER [--tasks NAME ...] [--seeds N]

Every set has the target's labels, and trains the learner with the pins that teachset reports.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from imblearn.under_sampling import CondensedNearestNeighbour
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import results
import tasks
import teachset
from measure import timed

TARGETS = {
    "tree": (DecisionTreeClassifier(max_depth=6, random_state=0), 128),
    "`GaussianNB`": (GaussianNB(), 64),
    "LDA": (LinearDiscriminantAnalysis(), 64),
    "5-NN": (KNeighborsClassifier(), 64),
}


def random_rows(labels: Any, size: int, seed: int) -> Any:
    """Draw positions, with at least one of each class."""
    order = np.random.default_rng(seed).permutation(len(labels))
    firsts = np.unique(labels[order], return_index=True)[1]
    return np.append(order[firsts], np.delete(order, firsts))[:size]


def measured(task: tasks.Task, size: int, seed: int) -> list[float]:
    """teachset's agreement and seconds, random rows' agreement, and then Hart's with its rows."""
    X, labels = task.X_train, task.model.predict(task.X_train)
    lesson, seconds = timed(lambda: teachset.teach(task.model, X, size=size, random_state=seed))

    def agreement(rows: Any, y: Any) -> float:
        student = lesson.learner().fit(rows, y)
        return 100 * np.mean(student.predict(task.X_test) == task.model.predict(task.X_test))

    some = random_rows(labels, size, seed)
    found = [agreement(lesson.X, lesson.y), seconds, agreement(X[some], labels[some])]
    if isinstance(task.model, KNeighborsClassifier):
        rows, y = CondensedNearestNeighbour(random_state=seed).fit_resample(X, labels)
        found += [agreement(rows, y), len(y)]
    return found


def lines(data: Path, names: list[str], seeds: int) -> Iterator[list[Any]]:
    for title, (learner, size) in TARGETS.items():
        for name in names:
            task = tasks.load(name, data, clone(learner))
            runs = [measured(task, size, seed) for seed in range(seeds)]
            own, seconds, random, *hart = np.mean(runs, axis=0)
            rival = f"{hart[0]:.1f}, {hart[1]:,.0f} rows" if hart else ""
            yield [f"{name}, {title}", size, f"{own:.1f}", f"{seconds:.0f}", f"{random:.1f}", rival]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of the tasks' CSV files")
    parser.add_argument("--tasks", nargs="+", default=["phoneme", "penbased"], choices=tasks.MAIN)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    header = ["Target", "Rows", "teachset", "Seconds", "Random rows", "Condensed neighbours"]
    results.keep("learners", header, lines(options.data, options.tasks, options.seeds))
