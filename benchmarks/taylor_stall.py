"""Why the Taylor construction's pointwise error stalls: vary one thing at a time, at degree 12.

Each figure is the median, over five runs, of the largest error on the data.

    python benchmarks/taylor_stall.py FOLDER_WITH_BANANA_CSV
"""

import math
import sys
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from scipy.optimize import linprog

import results
from teachset import KernelPerceptron
from teachset.kernels import Gaussian
from teachset.paper.appendix import RUNS, SIGMA, fit_target
from teachset.paper.data import load_datasets
from teachset.teachers.truncation import Truncation, best_anchors, boundary_points

DEGREE = 12


def in_ball(centre, radius, rng):
    angles, lengths = rng.uniform(0, 2 * np.pi, 4000), radius * np.sqrt(rng.random(4000))
    return centre + lengths[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def widest_margin(zeros, anchors, gamma):
    labels = [1] * len(zeros) + [0] * len(zeros) + [1, 0]
    return KernelPerceptron(gamma=gamma, C=math.inf).fit(np.r_[zeros, zeros, anchors], labels)


def bounded(zeros, anchors, gamma, bound):
    """Assumption 3, imposed: least loss with ``f = +-1`` at the anchors and bounded weights."""
    points, n = np.r_[zeros, anchors], len(zeros)
    gram = Gaussian(gamma).gram(points, points)
    # A point with both labels costs |f|, which is the sum of two slack variables.
    slack = np.eye(n + 2, n)
    result = linprog(
        np.r_[np.zeros(n + 2), np.ones(2 * n)],
        A_eq=np.c_[gram, slack, -slack],
        b_eq=np.r_[np.zeros(n), 1, -1],
        bounds=[(-bound, bound)] * (n + 2) + [(0, None)] * (2 * n),
    )
    if not result.success:
        return None
    return KernelPerceptron.from_expansion(points, result.x[: n + 2], gamma=gamma)


def students(target, X, rng):
    gamma, centre = target.gamma, X.mean(axis=0)
    series = Truncation(Gaussian(gamma), target.support_vectors_, target.dual_coef_, centre, DEGREE)
    radii = {"4 sigma": 4 * SIGMA, "8 sqrt(R)": 8 * math.sqrt(2), "4 sqrt(R)": 4 * math.sqrt(2)}
    for name, radius in radii.items():
        zeros = boundary_points(series, in_ball(centre, radius, rng), rng)
        anchors = best_anchors(series, zeros, X, 2, rng)
        yield f"Radius `{name}`", widest_margin(zeros, anchors, gamma)
    for bound in (10, 100):
        yield f"Coefficients within {bound}", bounded(zeros, anchors, gamma, bound)
    arbitrary = [rng.choice(X[target.predict(X) == label]) for label in (1, 0)]
    yield "Arbitrary anchors", widest_margin(zeros, arbitrary, gamma)


def main(folder):
    datasets, found = load_datasets(folder)[0], defaultdict(lambda: defaultdict(list))
    for dataset, run in product(datasets, range(RUNS)):
        target = fit_target(dataset)
        wanted = target.decision_function(dataset.X)
        for name, student in students(target, dataset.X, np.random.default_rng(run)):
            errors = found[name][dataset.name]
            if student is not None:
                errors.append(np.abs(student.decision_function(dataset.X) - wanted).max())
    lines = (
        [name, *(f"{np.median(errors):.3f}" if errors else "" for errors in line.values())]
        for name, line in found.items()
    )
    results.keep("stall", ["Change", *(dataset.name.capitalize() for dataset in datasets)], lines)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
