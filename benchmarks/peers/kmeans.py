"""The k-means centres of each predicted class."""

from functools import partial
from typing import Any

from sklearn.cluster import KMeans

from .classes import Array, per_class


def build(model: Any, X: Array, size: int, seed: int) -> tuple[Array, Array]:
    return per_class(X, model.predict(X), size, partial(centres, seed=seed))


def centres(rows: Array, count: int, seed: int) -> Array:
    return KMeans(count, n_init=3, random_state=seed).fit(rows).cluster_centers_
