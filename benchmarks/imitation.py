"""A default random forest from 64 rows: learner="auto" beside a plainly scaled SVC(C=10).

python benchmarks/imitation.py DATA_FOLDER [NAME ...] [--seeds N]
"""

import argparse
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import teachset
from measure import machine

NAMES = ("spambase", "magic", "adult")
MOST_ROWS = 20_000


def compare(name: str, data: Path, seeds: int) -> str:
    """Means over seeds. Only this function sees the test rows."""
    table = pd.read_csv(next(data.glob(f"{name}.csv*")))
    table = table.sample(min(len(table), MOST_ROWS), random_state=0)
    y = table.pop("label").to_numpy()
    text = [column for column in table if table[column].dtype.kind not in "iuf"]
    X, X_test, y, y_test = train_test_split(
        table if text else table.to_numpy(float), y, test_size=0.25, random_state=0, stratify=y
    )

    def encoder(numbers):
        one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        return make_column_transformer((one_hot, text), remainder=numbers) if text else numbers

    forest = make_pipeline(encoder("passthrough"), RandomForestClassifier(random_state=0)).fit(X, y)
    wanted = forest.predict(X_test)
    line = f"{name}: forest {np.mean(wanted == y_test):.2%}"
    learners = {"auto": "auto", "scaled SVC": make_pipeline(encoder(StandardScaler()), SVC(C=10))}
    for title, learner in learners.items():
        found = []
        for seed in range(seeds):
            start = process_time()
            lesson = teachset.teach(
                forest, X, size=64, learner=learner, teacher=teachset.Optimize(), random_state=seed
            )
            seconds, said = process_time() - start, lesson.fit().predict(X_test)
            found.append([np.mean(said == y_test), np.mean(said != wanted), seconds])
        line += "; {} {:.2%}, disagreement {:.2%}, {:.0f} CPU s".format(title, *np.mean(found, 0))
    return line


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    print(machine())
    for name in options.names:
        print(compare(name, options.data, options.seeds), flush=True)
