"""What each rule of the teachers' budgets is worth, on eight tasks beside the benchmark's own.

    python benchmarks/rules.py DATA_FOLDER [--requests NAME ...] [--rules RULE ...] [--seeds N]

Each rule in turn is given a value that switches it off. The table has the geometric mean of what
then becomes of the error, the rows and the time, over the same tasks and seeds with the rule on.
A budget's other entries are counts and thresholds, which cannot be switched off, limits on time or
memory, and prices on what is not an error, such as a conflict.

Six rules show nothing on these tasks, and stay because others are worse without them: `barrier` and
`early_lateness` (magic), `stalled_a_row` (letter), `first_damping` (Banana's perceptron), and
`flips_a_cell` and `most_nudges` (adult).
"""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from math import inf
from multiprocessing import get_context
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from threadpoolctl import threadpool_limits

import other_tasks
import teachset
from teachset import Optimize, Select
from teachset.teachers.budget import BUDGET as SHARED
from teachset.teachers.optimize.budget import BUDGET as OPTIMIZE
from teachset.teachers.select import repeats
from teachset.teachers.select.budget import BUDGET as SELECT

NAMES = (
    "cubic",
    "checkerboard",
    "waveform",
    "four classes",
    "skewed",
    "cuts",
    "counts",
    "twelve classes",
)
load = cache(other_tasks.load)


@dataclass(frozen=True)
class Request:
    off: dict[str, Any]
    """The rules that bear on it, each with the value that switches it off."""
    variant: str = ""
    options: dict[str, Any] = field(default_factory=dict)


class Repeats(Select):
    """Goes straight to repeated rows, which `teach` tries only once distinct ones have failed."""

    def _builder(self, job: Any) -> Any:
        return repeats.RepeatSelector(job, repeats.span_of(job))


REQUESTS = {
    "labels": Request(
        {
            "optimize.sample_a_coordinate": 0,
            "optimize.sample_share": (1.0, 1.0),
            "optimize.early_lateness": (),
            "optimize.points_a_column": 0,
            "optimize.barrier": (3e-3, 3e-3),
            "optimize.reach": 1e9,
            "optimize.first_damping": 0.0,
            "optimize.scale_damping": 1e-6,
            "optimize.patience": 10**9,
            "optimize.stalled_a_row": inf,
            "shared.spread_by_density": ((0, 1), (1.0, 1.0)),
        }
    ),
    "select": Request(
        {
            "select.proposals": 1,
            "select.heat": 0.0,
        },
        options={"teacher": Select()},
    ),
    "repeats": Request(
        {"select.hessians": 1, "select.sweeps": 1},
        "mixed logistic",
        {"size": 256, "teacher": Repeats()},
    ),
    "few real rows": Request({"select.highest_rung": 0}, options={"teacher": Select(), "size": 12}),
    "rare class": Request(
        {"select.stages": 1},
        "rare",
        {"teacher": Select(), "metric": "worst-class"},
    ),
    "mixed": Request(
        {
            "optimize.flips_a_cell": 10**9,
            "optimize.most_flips": 0,
            "optimize.most_nudges": 0,
            "optimize.flip_lateness": (0.8, 0.8),
            "optimize.number_rounds": (0.0,),
        },
        "mixed",
        {"teacher": Optimize(decimals=1)},
    ),
    "scores": Request(
        {
            "optimize.stages_to_gain": (2, 2),
            "optimize.most_softenings": 0,
        },
        "narrow",
        {"metric": "rmse", "size": 64},
    ),
    "regressor": Request({"shared.outlier_share": 0.0}, "regressor", {"size": 16}),
    "mixed regressor": Request(
        {"optimize.category_rounds": (0.0,), "optimize.pressure": (1e-9, 1e-9)},
        "mixed regressor",
        {"teacher": Optimize(), "size": 16},
    ),
    "max": Request(
        {"optimize.regressor_steps_a_stage": 10**9},
        "narrow regressor",
        {"metric": "max", "size": 12},
    ),
    "select max": Request(
        {"select.regressor_stages": 1},
        "narrow regressor",
        {"metric": "max", "size": 12, "teacher": Select()},
    ),
    "search": Request(
        {
            "optimize.sketch_steps": 360,
            "optimize.most_growth": inf,
            "shared.class_margin": 1.0,
            "shared.judging_spread": 1.0,
        },
        "narrow",
        {"size": None, "tolerance": 0.02},
    ),
    "select search": Request(
        {"select.sketch_share": 1.0}, options={"size": None, "tolerance": 0.08, "teacher": Select()}
    ),
    "refits": Request(
        {
            "select.nudges": 0.0,
            "select.pairs": 0.0,
            "select.from_errors": 0.0,
            "select.refit_heat": 0.0,
            "select.interest_kept": 0.0,
        },
        "tree",
        {"size": 48, "teacher": Select(refits=1500)},
    ),
    "neighbours": Request(
        {"optimize.prototype_floor": 1e-6, "optimize.sharpness": (40.0, 40.0)}, "neighbours"
    ),
    "sgd": Request(
        {
            "select.most_refinements": 0,
        },
        "two classes sgd",
        {"size": 300, "teacher": Select()},
    ),
}


def measured(data: Path, name: str, request: Request, rule: str, seed: int) -> list[float]:
    """The error on the test part, the rows and the seconds of processor time."""
    task = load(name, data, request.variant)
    options = {"size": task.size, "random_state": seed, "n_jobs": 1} | request.options
    with ExitStack() as stack, warnings.catch_warnings(action="ignore"):
        if rule:
            owner, entry = rule.split(".")
            # A budget is frozen, and every module holds the same one.
            entries = vars({"optimize": OPTIMIZE, "select": SELECT, "shared": SHARED}[owner])
            stack.callback(entries.update, {entry: entries[entry]})
            entries[entry] = request.off[rule]
        start = process_time()
        try:
            lesson = teachset.teach(task.model, task.X_train, **options)
        except teachset.ToleranceNotMet as error:
            lesson = error.best
        seconds = process_time() - start
    student, metric = lesson.fit(), options.get("metric")
    if "sgd" in request.variant:  # A sequence is planned for the parameters.
        found, wanted = (np.append(m[-1].coef_, m[-1].intercept_) for m in (student, task.model))
        return [np.linalg.norm(found - wanted), len(lesson), seconds]
    if is_classifier(student) and metric in (None, "worst-class"):
        said, wanted = student.predict(task.X_test), task.answers[0]
        groups = [side == c for side in (said, wanted) for c in set(side)] if metric else [...]
        # The ratio of two errors far below this floor is only noise.
        error = 0.002 + max(np.mean((said != wanted)[group]) for group in groups)
        return [error, len(lesson), seconds]
    method = "decision_function" if is_classifier(student) else "predict"
    gaps = getattr(student, method)(task.X_test) - getattr(task.model, method)(task.X_test)
    return [
        np.abs(gaps).max() if metric == "max" else np.mean(gaps**2) ** 0.5,
        len(lesson),
        seconds,
    ]


def warm_up(data: Path) -> None:
    """Keep a process to one thread, and its imports out of the first time that it measures."""
    measured(data, "cubic", REQUESTS["labels"], "", 0)
    threadpool_limits(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of the tasks' CSV files")
    parser.add_argument("--requests", nargs="+", default=[*REQUESTS], choices=[*REQUESTS])
    rules = [rule for request in REQUESTS.values() for rule in request.off]
    parser.add_argument("--rules", nargs="+", default=rules, choices=rules, metavar="RULE")
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    runs = [(name, seed) for name in NAMES[::-1] for seed in range(options.seeds)]

    pool = ProcessPoolExecutor(
        mp_context=get_context("spawn"), initializer=warm_up, initargs=[options.data]
    )

    def logarithms(request: Request, rule: str) -> Any:
        jobs = [
            pool.submit(measured, options.data, name, request, rule, seed) for name, seed in runs
        ]
        return np.log([job.result() for job in jobs])

    print("| Request | Without | Error | Rows | Time | Worst error |\n|---|---|--:|--:|--:|--:|")
    for name in options.requests:
        if not (chosen := [rule for rule in REQUESTS[name].off if rule in options.rules]):
            continue
        usual = logarithms(REQUESTS[name], "")
        for rule in chosen:
            changes = logarithms(REQUESTS[name], rule) - usual
            means, errors = changes.mean(axis=0), changes.std(axis=0, ddof=1) / len(runs) ** 0.5
            cells = [
                f"{np.exp(m):.2f} ± {np.exp(m) * e:.2f}" for m, e in zip(means, errors, strict=True)
            ]
            worst = np.exp(changes[:, 0].max())
            print(f"| {name} | `{rule}` | {' | '.join(cells)} | {worst:.1f} |", flush=True)


if __name__ == "__main__":
    main()
