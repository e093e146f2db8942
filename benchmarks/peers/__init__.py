"""Other ways to shrink an SVC's training set, for comparison.

Each is ``build(model, X, size, seed) -> (rows, labels)``, where ``model`` is a fitted Gaussian SVC
with a numeric ``gamma``. Each labels ``X`` with ``model.predict``, which counts towards its time.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from numpy.typing import NDArray

Build = Callable[[Any, NDArray[Any], int, int], tuple[NDArray[Any], NDArray[Any]]]

PEERS = {
    "random": "random_rows",
    "kmeans": "kmeans",
    "herding": "herding",
    "thinning": "thinning",
    "kip": "kip",
}


def load(name: str) -> Build:
    """Import one peer. "herding" and "thinning" raise ImportError without the ``bench`` extra."""
    return import_module(f"{__name__}.{PEERS[name]}").build
