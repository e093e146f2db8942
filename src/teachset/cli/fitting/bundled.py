"""scikit-learn's bundled data sets, as tables."""

import numpy as np
import pandas as pd

from teachset.tables import Table

NAMES = ("iris", "digits", "wine", "breast-cancer", "moons", "circles")


def bundled_table(name: str) -> Table:
    from sklearn import datasets  # Slow to import.

    if name in ("moons", "circles"):
        if name == "moons":
            X, y = datasets.make_moons(1000, noise=0.1, random_state=0)
        else:
            X, y = datasets.make_circles(1000, noise=0.1, factor=0.5, random_state=0)
        frame = pd.DataFrame({"x1": X[:, 0], "x2": X[:, 1], "label": y})
    else:
        bunch = getattr(datasets, f"load_{name.replace('-', '_')}")()
        frame = pd.DataFrame(bunch.data, columns=list(map(str, bunch.feature_names)))
        frame["label"] = bunch.target_names[bunch.target]
    return Table(frame, np.arange(len(frame)) + 2, ["bundled with scikit-learn"])
