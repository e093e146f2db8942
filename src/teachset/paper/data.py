"""Appendix E's four data sets. The paper gives no sizes, noise levels or Iris columns."""

from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import fetch_openml, load_iris, make_circles, make_moons

from teachset._util.arrays import Floats, Ints
from teachset.data.frames import numbers
from teachset.errors import TeachingError
from teachset.tables import read_table

_BANANA_ON_OPENML = 1460


@dataclass(frozen=True)
class Dataset:
    name: str
    X: Floats
    y: Ints
    """0 or 1."""
    axes: tuple[str, str] = ("$x_1$", "$x_2$")


def load_datasets(data_dir: Path | None) -> tuple[list[Dataset], list[str]]:
    """Return the data sets in the paper's order, and a note if Banana could not be fetched."""
    iris, notes = load_iris(), list[str]()
    datasets = [
        Dataset("moons", *make_moons(400, noise=0.1, random_state=0)),
        Dataset("circles", *make_circles(400, noise=0.08, factor=0.5, random_state=0)),
        # Versicolor against virginica, the pair that overlaps.
        Dataset("iris", iris.data[50:, 2:], iris.target[50:] - 1, ("petal length", "petal width")),
    ]
    if data_dir is not None:
        datasets.insert(2, _read_banana(data_dir / "banana.csv"))
        return datasets, notes
    try:
        X, y = fetch_openml(data_id=_BANANA_ON_OPENML, return_X_y=True, as_frame=False, n_retries=0)
        datasets.insert(2, _banana(X, y, "OpenML's copy"))
    except (OSError, ValueError, HTTPException, EOFError) as error:
        notes.append(
            f"Banana is left out, because it could not be fetched from OpenML ({error}). To "
            "include it, pass --data-dir with a folder that holds banana.csv."
        )
    return datasets, notes


def _read_banana(path: Path) -> Dataset:
    if not path.is_file():
        raise TeachingError(
            f"{path.parent} holds no banana.csv. Put it there, or leave --data-dir out to fetch "
            "Banana from OpenML."
        )
    frame = read_table(path).frame
    if frame.isna().to_numpy().any():
        raise TeachingError(f"{path} has empty cells. Drop those rows.")
    return _banana(frame.iloc[:, :-1], frame.iloc[:, -1], str(path))


def _banana(X: Any, y: Any, source: str) -> Dataset:
    points = numbers(X)
    classes, positions = np.unique(np.asarray(y), return_inverse=True)
    if points is None or points.shape[1] != 2 or not np.isfinite(points).all() or len(classes) != 2:
        raise TeachingError(
            f"{source} is not Banana: it must have two columns of numbers, and then a label with "
            "two classes."
        )
    return Dataset("banana", points, positions)
