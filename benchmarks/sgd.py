"""Teach an SGD classifier with 300 real rows: teachset's order, the greedy teacher's, and chance.

    python benchmarks/sgd.py DATA_FOLDER

The task is mnist5k's 3 against 5, in 24 principal components. Every teacher draws on the same rows
with the same labels, the target's, and every figure comes from scikit-learn's own pass.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import train_test_split

import results
import teachset

SIZE = 300
RATES = 1e-3, 0.1


def greedy(model, X, y, size, *, repeats=False):
    """At each step, the row that brings the learner nearest (Liu et al., ICML 2017)."""
    rows, wanted = np.column_stack([X, np.ones(len(X))]), parameters(model)
    shrink = np.append(np.full(X.shape[1], 1 - model.eta0 * model.alpha), 1)
    state, order = np.zeros(len(wanted)), []
    for _ in range(size):
        pulls = model.eta0 * ((y == model.classes_[1]) - expit(rows @ state))
        after = shrink * state + pulls[:, None] * rows
        distances = np.linalg.norm(after - wanted, axis=1)
        distances[[] if repeats else order] = np.inf
        order.append(distances.argmin())
        state = after[order[-1]]
    return np.array(order)


def parameters(model):
    return np.append(model.coef_, model.intercept_)


def measure(model, X, y, order, X_test):
    student = clone(model).set_params(max_iter=1, tol=None, shuffle=False)
    student.partial_fit(X[order], y[order], classes=model.classes_)
    wanted = parameters(model)
    distance = np.linalg.norm(parameters(student) - wanted) / np.linalg.norm(wanted)
    return distance, np.mean(student.predict(X_test) == model.predict(X_test))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds mnist5k.csv.gz")
    table = pd.read_csv(parser.parse_args().data / "mnist5k.csv.gz").query("label in (3, 5)")
    labels = table.pop("label").to_numpy()
    X, X_test, y, _ = train_test_split(
        table.to_numpy() / 255, labels, test_size=0.25, random_state=0, stratify=labels
    )
    components = PCA(24, random_state=0).fit(X)
    X, X_test, runs = components.transform(X), components.transform(X_test), []
    for rate in RATES:
        for seed in range(3):
            model = SGDClassifier(
                "log_loss", learning_rate="constant", eta0=rate, random_state=seed
            )
            said = model.fit(X, y).predict(X)
            lesson = teachset.teach(
                model, X, size=SIZE, teacher=teachset.Select(), X_eval=X_test, random_state=seed
            )
            orders = {
                "random": np.random.default_rng(seed).permutation(len(X))[:SIZE],
                "greedy": greedy(model, X, said, SIZE),
                "greedy, with repeats": greedy(model, X, said, SIZE, repeats=True),
                "teachset": lesson.indices,
            }
            for name, order in orders.items():
                runs.append((rate, name, *measure(model, X, said, order, X_test)))
    found = pd.DataFrame(runs, columns=["rate", "teacher", "distance", "agreement"])
    means = found.groupby(["teacher", "rate"]).mean()
    lines = (
        [name, *("{:.3f}, {:.1%}".format(*means.loc[name, rate]) for rate in RATES)]
        for name in orders
    )
    results.keep("sgd", ["Order", *(f"Rate {rate}" for rate in RATES)], lines)


if __name__ == "__main__":
    main()
