"""The benchmark's tasks: public data, a fixed split, and a fitted target."""

from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

SIZES = {
    "banana": 16,
    "phoneme": 64,
    "magic": 64,
    "spambase": 64,
    "satellite": 64,
    "penbased": 32,
    "letter": 208,
    "diamonds": 64,
}
"""Each task's name, which is also its CSV file's, and the size of its teaching set."""

MAIN = ("banana", "phoneme", "magic", "spambase", "satellite", "penbased")
"""The classification tasks that means are taken over."""


@dataclass(frozen=True)
class Task:
    """A teacher gets ``model`` and ``X_train`` only. Both parts are standardised."""

    name: str
    size: int
    model: Any
    fit_seconds: float
    X_train: NDArray[np.float64]
    y_train: NDArray[Any]
    X_test: NDArray[np.float64]
    y_test: NDArray[Any]


def load(name: str, data_dir: str | Path) -> Task:
    """Read ``data_dir/name.csv``, split it 75/25, and fit the target."""
    if name not in SIZES:
        raise ValueError(f"There is no task {name!r}. Choose from {', '.join(SIZES)}.")
    table = pd.read_csv(Path(data_dir) / f"{name}.csv")
    regression = name == "diamonds"
    if regression:
        table = table.sample(10_000, random_state=0)
        X = table[["carat", "depth", "table", "x", "y", "z"]].to_numpy(float)
        y = np.log(table["price"].to_numpy(float))
        y -= y.mean()
    else:
        X, y = table.drop(columns="label").to_numpy(float), table["label"].to_numpy()
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, test_size=0.25, random_state=0, stratify=None if regression else y
    )
    scaler = StandardScaler().fit(X_train)
    X_train, X_test = scaler.transform(X_train), scaler.transform(X_test)

    if regression:
        model = KernelRidge(kernel="rbf", gamma=1 / 6, alpha=0.1)
    elif name == "banana":
        model = SVC(C=10, gamma=1 / (2 * 0.9**2))
    else:
        model = SVC(C=10, gamma=1 / (X_train.shape[1] * X_train.var()))
    start = perf_counter()
    model.fit(X_train, y_train)
    return Task(name, SIZES[name], model, perf_counter() - start, X_train, y_train, X_test, y_test)
