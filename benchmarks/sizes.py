"""The most that a larger size loses to a smaller one, in points of disagreement on all the rows.

python benchmarks/sizes.py [--teachers NAME ...] [--seeds N]
"""

import argparse
from itertools import product
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn import datasets
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import results
import teachset

DATA = {
    "iris": datasets.load_iris(return_X_y=True),
    "wine": datasets.load_wine(return_X_y=True),
    "breast cancer": datasets.load_breast_cancer(return_X_y=True),
    "moons": datasets.make_moons(300, noise=0.25, random_state=0),
}
PENALTIES = 0.01, 0.1, 0.3, 1, 10, 100
SIZES = 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 16, 17, 23, 33
TEACHERS = {"Optimize": teachset.Optimize(), "Select": teachset.Select()}


def most_lost(X: Any, y: Any, C: float, teacher: Any, seeds: int) -> float:
    model = make_pipeline(StandardScaler(), SVC(C=C)).fit(X, y)
    wanted = model.predict(X)
    if len(set(wanted)) == 1:
        return 0.0
    sizes = [size for size in SIZES if size >= len(set(y))]
    wrong = [
        [
            teachset.teach(model, X, size=size, teacher=teacher, random_state=seed).fit().predict(X)
            != wanted
            for size in sizes
        ]
        for seed in range(seeds)
    ]
    errors = 100 * np.mean(wrong, axis=(0, 2))
    return np.max(errors - np.minimum.accumulate(errors))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--teachers", nargs="+", default=[*TEACHERS], choices=[*TEACHERS])
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    cases = list(product(DATA, PENALTIES))
    for teacher in options.teachers:
        lost = Parallel(n_jobs=-1)(
            delayed(most_lost)(*DATA[name], C, TEACHERS[teacher], options.seeds)
            for name, C in cases
        )
        name, C = cases[np.argmax(lost)]
        request = f"`{teacher}`, sizes {SIZES[0]} to {SIZES[-1]}, {len(cases)} small tasks"
        result = f"a size loses at most {max(lost):.1f} points to a smaller ({name}, `C={C}`)"
        results.keep(f"checks.sizes-{teacher}", ["Request", "Result"], [(request, result)])


if __name__ == "__main__":
    main()
