"""Data and plain answers for the tests of condensing."""

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def rows(kind, n=900, seed=0):
    """Three columns, sorted by the first, so that later rows have drifted."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    X = X[np.argsort(X[:, 0] + 0.5 * rng.normal(size=n))]
    signal = X @ [0.5, -0.7, 0.3] + 0.4 * np.sin(2 * X[:, 0]) + 0.3 * X[:, 1] ** 2
    noisy = signal + 0.5 * rng.normal(size=n)
    return X, {
        "two": np.where(noisy > 0.7, "yes", "no"),
        "three": np.digitize(noisy, [-0.2, 0.8]) * 5,
        "number": 100 + 10 * noisy,
        "numbers": np.column_stack([noisy, X[:, 2] - noisy]),
        "count": rng.poisson(np.exp(signal / 2)).astype(float),
        "positive": np.exp(signal / 2) * rng.gamma(5, 0.2, n),
    }[kind]


def table(n=900, seed=0):
    X, y = rows("two", n, seed)
    towns = np.array(["Ely", "=Hull", "York"])[np.digitize(X[:, 2], [-0.5, 0.5])]
    age = (45 + 10 * X[:, 0]).round().astype(int)
    return pd.DataFrame({"age": age, "dose": X[:, 1], "town": towns}), y


def encoded(final):
    one_hot = OneHotEncoder(handle_unknown="ignore")
    steps = make_column_transformer((StandardScaler(), ["age", "dose"]), (one_hot, ["town"]))
    return make_pipeline(steps, final)


def fit(learner, *parts):
    """The stock fit to parts of (X, y) or (X, y, weights), stacked."""
    join = pd.concat if isinstance(parts[0][0], pd.DataFrame) else np.concatenate
    weights = np.concatenate([part[2] if part[2:] else np.ones(len(part[1])) for part in parts])
    name = f"{learner.steps[-1][0]}__" if isinstance(learner, Pipeline) else ""
    X, y = join([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
    return clone(learner).fit(X, y, **{f"{name}sample_weight": weights})


def part(lesson):
    return lesson.X, lesson.y, lesson.sample_weight


def gap(student, target, X):
    found, wanted = student.predict(X), target.predict(X)
    if is_classifier(target):
        return np.mean(found != wanted)
    return np.sqrt(np.mean((found - wanted) ** 2)) / wanted.std()
