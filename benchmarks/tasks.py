"""The benchmark's tasks: public data, a fixed split, and a fitted target."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

SIZES = {
    "banana": 16,
    "phoneme": 64,
    "magic": 64,
    "spambase": 64,
    "satellite": 64,
    "penbased": 32,
    "letter": 208,
    "mammography": 64,
    "adult": 64,
    "mnist5k": 100,
    "diamonds": 64,
}
"""Each task's name, which is also its CSV file's, and the size of its teaching set."""

MAIN = ("banana", "phoneme", "magic", "spambase", "satellite", "penbased")
"""The classification tasks that means are taken over."""


CLASSIFICATION = tuple(name for name in SIZES if name != "diamonds")
TWO_CLASSES = ("banana", "phoneme", "magic", "spambase", "mammography", "adult")


@dataclass(frozen=True)
class Task:
    """A teacher gets ``model`` and ``X_train`` only."""

    name: str
    size: int
    model: Any
    fit_seconds: float
    X_train: Any
    y_train: Any
    X_test: Any
    y_test: Any

    @cached_property
    def answers(self) -> tuple[Any, Any]:
        """The target's predictions on the test part and, with two classes, its scores."""
        if self.name not in TWO_CLASSES:
            return self.model.predict(self.X_test), None
        scores = self.model.decision_function(self.X_test)
        return self.model.classes_[(scores > 0).astype(int)], scores

    @cached_property
    def encoded(self) -> "Task":
        """The task as a pipeline's last step sees it, for methods that take only numbers."""
        if not isinstance(self.model, Pipeline):
            return self
        train, test = (self.model[:-1].transform(X) for X in (self.X_train, self.X_test))
        return replace(self, model=self.model[-1], X_train=train, X_test=test)


def find(name: str, data_dir: str | Path) -> Path:
    for ending in ".csv", ".csv.gz":
        if (path := Path(data_dir, name + ending)).exists():
            return path
    raise SystemExit(f"{data_dir} has no {name}.csv or {name}.csv.gz. See docs/benchmarks.md.")


def split(name: str, data_dir: str | Path, *, whole: bool = False) -> list[Any]:
    """``X_train, X_test, y_train, y_test``, 75/25, with frames in the file's own units."""
    if name not in SIZES:
        raise ValueError(f"There is no task {name!r}. Choose from {', '.join(SIZES)}.")
    table = pd.read_csv(find(name, data_dir))
    if name == "diamonds":
        table = table.sample(10_000, random_state=0)
        X, y = table[["carat", "depth", "table", "x", "y", "z"]], np.log(table["price"].to_numpy())
        return train_test_split(X, y - y.mean(), test_size=0.25, random_state=0)
    if name == "adult" and not whole:
        table = table.sample(12_000, random_state=0)
    X, y = table.drop(columns="label"), table["label"].to_numpy()
    return train_test_split(X, y, test_size=0.25, random_state=0, stratify=y)


def load(
    name: str,
    data_dir: str | Path,
    learner: Any = None,
    *,
    units: bool = False,
    whole: bool = False,
) -> Task:
    """Fit the task's target, or ``learner`` in its place.

    The rows come scaled. With ``units``, and always for adult, they stay as the file has them and
    the target is a pipeline. With ``whole``, adult keeps all its rows.
    """
    X_train, X_test, y_train, y_test = split(name, data_dir, whole=whole)
    numeric = list(X_train.select_dtypes("number"))
    step = StandardScaler()
    if text := [column for column in X_train if column not in numeric]:
        one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        step = make_column_transformer((step, numeric), (one_hot, text))
    scaled = X_train.to_numpy() / 255 if name == "mnist5k" else step.fit_transform(X_train)
    scaled = np.ascontiguousarray(scaled)

    model = _target(name, scaled) if learner is None else learner
    start = perf_counter()
    model.fit(scaled, y_train)
    seconds = perf_counter() - start
    if name == "mnist5k":
        X_train, X_test = scaled, X_test.to_numpy() / 255
    elif units or text:
        model = make_pipeline(step, model)
    else:
        X_train, X_test = scaled, step.transform(X_test)
    return Task(name, SIZES[name], model, seconds, X_train, y_train, X_test, y_test)


def _target(name: str, X: Any) -> Any:
    if name == "diamonds":
        return KernelRidge(kernel="rbf", gamma=1 / 6, alpha=0.1)
    return SVC(C=10, gamma=1 / (2 * 0.9**2) if name == "banana" else 1 / (X.shape[1] * X.var()))
