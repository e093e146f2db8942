"""Forests and boosters: learner="auto" beside a plainly scaled SVC, a network and a booster.

python benchmarks/imitation.py DATA_FOLDER [--seeds N]
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import results
import tasks
import teachset
from measure import timed
from peers.small_models import SMALL_MODELS

TARGETS = {"forest": RandomForestClassifier, "booster": HistGradientBoostingClassifier}
SIZES = {
    "forest": {"spambase": 64, "magic": 64, "adult": 64},
    "booster": {"phoneme": 64, "magic": 32, "spambase": 8, "letter": 104, "adult": 64},
}


def measured(task: tasks.Task, size: int, seed: int) -> list[float]:
    """Each method's agreement, and then the accuracy and the seconds of "auto"."""
    teach = partial(teachset.teach, task.model, task.X_train, size=size, random_state=seed)
    auto, seconds = timed(partial(teach, learner="auto"))
    scaled = make_pipeline(clone(task.model[0]), SVC(C=10))
    students = auto.fit(), teach(learner=scaled, teacher=teachset.Optimize()).fit()
    said = [student.predict(task.X_test) for student in students]
    bare = task.encoded
    for fit in SMALL_MODELS.values():
        said.append(fit(bare.model, bare.X_train, size, seed).predict(bare.X_test))
    agreements = 100 * np.mean(np.array(said) == task.model.predict(task.X_test), axis=1)
    return [*agreements, 100 * np.mean(said[0] == task.y_test), seconds]


def line(data: Path, target: str, name: str, seeds: int) -> list[Any]:
    task = tasks.load(name, data, TARGETS[target](random_state=0), units=True)
    size, own = SIZES[target][name], 100 * task.model.score(task.X_test, task.y_test)
    *found, accuracy, seconds = np.mean([measured(task, size, seed) for seed in range(seeds)], 0)
    cells = [f"{agreement:.1f}" for agreement in found]
    return [f"{name}, {target}", size, *cells, f"{own:.1f}, {accuracy:.1f}", f"{seconds:.0f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    header = ["Target", "Rows", '`"auto"`', "Scaled SVC", "Network", "Booster"]
    lines = (line(options.data, t, name, options.seeds) for t in SIZES for name in SIZES[t])
    results.keep("imitation", [*header, "Accuracies", "Seconds"], lines)
