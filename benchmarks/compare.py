"""teachset beside its peers.

    python benchmarks/compare.py DATA_FOLDER [--tasks NAME ...] [--methods NAME ...] [--seeds N]

Each result is printed as it comes, and replaces the one kept for that task and method. The tables
at the end hold all that is kept beside it: see results.py.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

import comparisons
import peers
import tasks
import teachset
from measure import relative_error, timed
from peers import dlib_reduce
from peers.small_models import SMALL_MODELS

Record = dict[str, Any]
OURS = {"teachset": {}, "short": {"max_iter": 20}, "scores": {"metric": "rmse"}}
METHODS = [*OURS, *peers.PEERS, *SMALL_MODELS, "dlib", "ladder"]
LADDER = (10, 20, 40, 80, 160, 320, 640)
"""The values of ``max_iter`` that "ladder" tries, until a set does as well as dlib's model."""


def figures(task: tasks.Task, said: Any, scores: Any) -> Record:
    wanted, wanted_scores = task.answers
    return {
        "agreement": 100 * np.mean(said == wanted),
        "score_error": np.nan if scores is None else relative_error(scores, wanted_scores),
        "accuracy": 100 * np.mean(said == task.y_test),
        "target_accuracy": 100 * np.mean(wanted == task.y_test),
        "fit_seconds": task.fit_seconds,
    }


def measured(task: tasks.Task, build: Any, fit: Any) -> Record:
    made, seconds = timed(build)
    student = fit(made)
    scored = task.name in tasks.TWO_CLASSES and hasattr(student, "decision_function")
    scores = student.decision_function(task.X_test) if scored else None
    return figures(task, student.predict(task.X_test), scores) | {"seconds": seconds}


def ours(task: tasks.Task, seed: int, metric: Any = None, max_iter: int | None = None) -> Record:
    """The whole call is timed, and a fifth of ``X`` goes to its own report, as for any user."""
    teacher = teachset.Optimize(
        max_iter=max_iter, decimals="data" if task.name == "adult" else None
    )
    request = {"size": task.size, "metric": metric, "teacher": teacher, "random_state": seed}
    build = partial(teachset.teach, task.model, task.X_train, **request)
    return measured(task, build, lambda lesson: lesson.learner().fit(lesson.X, lesson.y))


def peer(task: tasks.Task, name: str, seed: int) -> Record:
    build = partial(peers.load(name), task.model, task.X_train, task.size, seed)
    return measured(task, build, lambda made: clone(task.model).fit(*made))


def small_model(task: tasks.Task, name: str, seed: int) -> Record:
    fit = partial(SMALL_MODELS[name], task.model, task.X_train, task.size, seed)
    return measured(task, fit, lambda fitted: fitted)


def dlib(task: tasks.Task, limit: float) -> Record:
    found = dlib_reduce.reduce(task.model, task.X_train, task.size, task.X_test, limit)
    if found is None:
        return {"limit": limit}
    scores = found.pop("scores")
    return figures(task, task.model.classes_[(scores > 0).astype(int)], scores) | found


def ladder(task: tasks.Task) -> Iterator[Record]:
    rival = comparisons.kept().query("method == 'dlib' and task == @task.name")
    for goal in rival.dropna(subset="agreement").itertuples():
        for steps in LADDER:
            found = ours(task, 0, "rmse", steps)
            matched = found["agreement"] >= goal.agreement - 1e-9
            if matched := matched and found["score_error"] <= goal.score_error:
                break
        yield found | {"max_iter": steps, "matched": float(matched)}


def runs(task: tasks.Task, method: str, options: argparse.Namespace) -> Iterator[Record]:
    if method in ("scores", "dlib", "ladder") and task.name not in tasks.TWO_CLASSES:
        return
    if method == "dlib":
        yield dlib(task.encoded, options.limit)
    elif method == "ladder":
        yield from ladder(task)
    elif method in OURS:
        yield from (ours(task, seed, **OURS[method]) for seed in range(options.seeds))
    elif method in SMALL_MODELS:
        yield from (small_model(task.encoded, method, seed) for seed in range(options.seeds))
    else:
        seeds = 1 if method == "herding" else options.seeds  # It is deterministic.
        yield from (peer(task.encoded, method, seed) for seed in range(seeds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of the tasks' CSV files")
    parser.add_argument(
        "--tasks", nargs="+", default=tasks.CLASSIFICATION, choices=tasks.CLASSIFICATION
    )
    parser.add_argument("--methods", nargs="+", default=METHODS, choices=METHODS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--limit", type=float, default=60, help="dlib's seconds for one task")
    options = parser.parse_args()
    for name in options.tasks:
        tasks.find(name, options.data)

    for name in options.tasks:
        task = tasks.load(name, options.data)
        for method in options.methods:
            found = []
            for record in runs(task, method, options):
                shown = ", ".join(f"{key} {value:.4g}" for key, value in record.items())
                print(f"{name}, {method}: {shown}", flush=True)
                found.append(record)
            comparisons.keep(name, method, found)
    comparisons.keep_tables()


if __name__ == "__main__":
    main()
