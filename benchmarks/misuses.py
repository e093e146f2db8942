"""What happens when a teaching set is treated as a sample of the data: phoneme, one seed.

python benchmarks/misuses.py DATA_FOLDER
"""

import sys
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.base import clone

import tasks
import teachset
from measure import machine


def main(data: Path) -> None:
    task = tasks.load("phoneme", data, units=True)
    model, X, y = task.model, task.X_train, task.y_train
    lesson = teachset.teach(model, X, size=task.size)

    def accuracy(fitted: Any) -> float:
        return fitted.score(task.X_test, task.y_test)

    def agreement(fitted: Any) -> float:
        return fitted.score(task.X_test, task.answers[0])

    def joined(first: Any, rows: Any, labels: Any) -> Any:
        return first.learner().fit(pd.concat([first.X, rows]), np.r_[first.y, labels])

    student = lesson.fit()
    print(machine())
    print(f"the set: accuracy {accuracy(student):.1%}, agreement {agreement(student):.1%}")
    added = [accuracy(joined(lesson, X[i : i + 1], y[i : i + 1])) for i in range(100)]
    print(f"one real row added, 100 tries: mean {np.mean(added):.1%}, worst {min(added):.1%}")
    print(f"100 real rows added: accuracy {accuracy(joined(lesson, X[:100], y[:100])):.1%}")

    halves = [
        teachset.teach(clone(model).fit(X[k::2], y[k::2]), X[k::2], size=task.size) for k in (0, 1)
    ]
    alone = " and ".join(f"{accuracy(half.fit()):.1%}" for half in halves)
    merged = accuracy(joined(halves[0], halves[1].X, halves[1].y))
    print(f"a set from each half of the data: accuracy {alone}; merged {merged:.1%}")

    bare, scale = task.encoded, model[:-1].transform
    sources = [(bare.X_train, y), (scale(lesson.X), lesson.y)]
    grid = list(product([1, 10, 100], [0.05, 0.2, 0.8, 3.2]))
    full, tiny = np.array(
        [
            [
                clone(bare.model)
                .set_params(C=C, gamma=gamma)
                .fit(*source)
                .score(bare.X_test, task.y_test)
                for C, gamma in grid
            ]
            for source in sources
        ]
    )
    print(
        f"{len(grid)} settings of C and gamma: rank correlation {spearmanr(full, tiny)[0]:.2f}; "
        f"the set's choice {grid[tiny.argmax()]} scores {full[tiny.argmax()]:.1%} on all the data, "
        f"and the best {grid[full.argmax()]} {full.max():.1%}"
    )

    after = agreement(lesson.learner().fit(lesson.X.round(1), lesson.y))
    inside = teachset.teach(model, X, size=task.size, teacher=teachset.Optimize(decimals=1))
    print(
        f"one decimal: agreement {after:.1%} afterwards, {agreement(inside.fit()):.1%} by decimals"
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
