"""Tasks beside the benchmark's own, which show whether a tuning number holds on other data."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, scale
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier

import tasks
from measure import timed

N_ROWS = 20_000
Data = tuple[Any, Any]


def _blobs(n_features: int, n_classes: int, **settings: Any) -> Callable[[Path], Data]:
    settings = {
        "n_informative": min(n_features, 10),
        "n_redundant": 0,
        "random_state": 7,
    } | settings
    return lambda _: datasets.make_classification(
        N_ROWS, n_features, n_classes=n_classes, **settings
    )


def _checkerboard(_: Path) -> Data:
    X = np.random.default_rng(7).uniform(0, 4, (N_ROWS, 2))
    return X, X.astype(int).sum(axis=1) % 2


def _waveform(_: Path) -> Data:
    """Breiman's: each class mixes two of three triangular waves."""
    rng = np.random.default_rng(7)
    waves = np.maximum(6 - np.abs(np.arange(21) - np.array([[6], [10], [14]])), 0)
    y, share = rng.integers(3, size=N_ROWS), rng.random((N_ROWS, 1))
    return share * waves[y] + (1 - share) * waves[y - 1] + rng.normal(size=(N_ROWS, 21)), y


def _friedman(_: Path) -> Data:
    X, y = datasets.make_friedman1(N_ROWS, noise=1, random_state=7)
    return X, (y - y.mean()) / y.std()


def _counts(_: Path) -> Data:
    """Mostly zeros, with long tails."""
    rng = np.random.default_rng(7)
    topics, words = rng.dirichlet(np.full(5, 0.5), N_ROWS), rng.gamma(0.3, size=(5, 40))
    return rng.poisson(topics @ words * rng.lognormal(size=(N_ROWS, 1))), topics[:, 0] > 0.2


def _table(name: str, label: str, drop: tuple[str, ...] = (), answer: Any = lambda y: y) -> Any:
    def read(data: Path) -> Data:
        table = pd.read_csv(tasks.find(name, data)).sample(N_ROWS, random_state=7)
        return table.drop(columns=[label, *drop]), answer(table[label]).to_numpy()

    return read


_GRADES = "cut", "color", "clarity"
TASKS: dict[str, tuple[Callable[[Path], Data], int, Any, int]] = {
    "checkerboard": (_checkerboard, 2000, SVC(C=30, gamma=3), 40),
    "waveform": (_waveform, 3000, SVC(), 18),
    "spheres": (lambda _: datasets.make_hastie_10_2(N_ROWS, random_state=7), 1000, SVC(C=3), 24),
    "counts": (_counts, 3000, SVC(C=5), 40),
    "four classes": (_blobs(8, 4), 3000, SVC(C=3), 48),
    "twelve classes": (_blobs(12, 12, class_sep=2), 4000, SVC(C=10), 96),
    "skewed": (_blobs(20, 2, weights=[0.9]), 5000, SVC(C=10, class_weight="balanced"), 32),
    "cubic": (_blobs(6, 2), 2000, SVC(kernel="poly", coef0=1), 16),
    "cuts": (_table("diamonds", "cut", _GRADES[1:]), 4000, SVC(C=10), 60),
    "vowels": (_table("letter", "label", answer=lambda y: y.isin([*"AEIOU"])), 5000, SVC(C=10), 96),
    "colours": (_table("diamonds", "color", answer=lambda y: y > "G"), 4000, SVC(C=10), 32),
    "sexes": (_table("adult", "sex", ("fnlwgt", "native_country")), 3000, SVC(C=3), 32),
    "friedman": (_friedman, 2000, KernelRidge(kernel="rbf", gamma=0.05, alpha=0.1), 32),
    "weights": (_table("diamonds", "carat", _GRADES), 3000, SVR(C=3, epsilon=0.02), 24),
}
"""For each name: its data, the rows that train its target, its learner, and the size of its set."""


def load(name: str, data: Path, variant: str = "") -> tasks.Task:
    """Fit the target to the first rows. The others are the test part.

    Each word of ``variant`` changes the task.

    - "narrow" keeps two principal components, so that few rows are enough.
    - "rare" drops nine in ten rows of the smallest class.
    - "mixed" turns every other column into five categories.
    - "two classes" sets one class against the rest, and "regressor" fits a kernel ridge to that.
    - "sgd", "logistic", "tree" and "neighbours" fit those classifiers.
    """
    read, n, learner, size = TASKS[name]
    X, y = read(data)
    if "narrow" in variant:
        X = PCA(2).fit_transform(scale(X))
    if "rare" in variant:
        kept = (y != pd.Series(y).value_counts().idxmin()) | (np.arange(len(y)) % 10 == 0)
        X, y = X[kept], y[kept]
    if "mixed" in variant:
        X = pd.DataFrame(X).rename(columns=str)
        for column in X.select_dtypes("number").columns[1::2]:
            X[column] = "level " + pd.qcut(X[column], 5, False, duplicates="drop").astype(str)
    if "regressor" in variant:
        y, learner = (y == y[0]).astype(float), KernelRidge(kernel="rbf")
    if "two classes" in variant:
        y = y == y[0]
    if "logistic" in variant:
        learner = LogisticRegression(max_iter=1000)
    if "tree" in variant:
        learner = DecisionTreeClassifier(max_depth=5, random_state=0)
    if "neighbours" in variant:
        learner = KNeighborsClassifier()
    if "sgd" in variant:
        learner = SGDClassifier("log_loss", learning_rate="constant", eta0=0.01, random_state=0)
    step = StandardScaler()
    if isinstance(X, pd.DataFrame) and X.select_dtypes(exclude="number").shape[1]:
        one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        numbers = make_column_selector(dtype_include="number")
        step = make_column_transformer((step, numbers), remainder=one_hot)
    model, seconds = timed(lambda: make_pipeline(step, clone(learner)).fit(X[:n], y[:n]))
    return tasks.Task(name, size, model, seconds, X[:n], y[:n], X[n:], y[n:])
