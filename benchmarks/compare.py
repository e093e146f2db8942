"""teachset beside its peers: every task, three seeds, one run.

    python benchmarks/compare.py DATA_FOLDER [--tasks NAME ...] [--methods NAME ...]

Prints tables in Markdown, and writes each run to compare.csv and a plot to compare.png.
"""

import argparse
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import peers
import tasks
import teachset
from measure import agreement, fastest, in_new_process, machine, student, with_peak

SHORT = "teachset, 20 steps"
METHODS = ["teachset", SHORT, *peers.PEERS]
CLASSIFICATION = [*tasks.MAIN, "letter"]


def ours(max_iter: int | None, model: Any, X: Any, size: int, seed: int) -> tuple[Any, Any]:
    """The whole call is timed, and a fifth of ``X`` goes to its own report, as for any user."""
    teacher = None if max_iter is None else teachset.Optimize(max_iter=max_iter)
    lesson = teachset.teach(model, X, size=size, teacher=teacher, random_state=seed)
    return lesson.X, lesson.y


def runs(task: tasks.Task, method: str, seeds: int) -> list[dict[str, Any]]:
    if method in peers.PEERS:
        build = peers.load(method)
    else:
        build = partial(ours, 20 if method == SHORT else None)
        teachset.teach  # noqa: B018 - imports are not timed, for any method
    target_seconds = fastest(lambda: task.model.predict(task.X_test), 2)
    found = []
    for seed in range(seeds):
        (rows, labels), seconds, peak = with_peak(
            partial(build, task.model, task.X_train, task.size, seed)
        )
        taught = student(task, rows, labels)
        found.append(
            {
                "task": task.name,
                "method": method,
                "seed": seed,
                "rows": len(rows),
                "agreement": agreement(task, rows, labels),
                "accuracy": 100 * taught.score(task.X_test, task.y_test),
                "seconds": seconds,
                "megabytes": peak,
                "speed-up": target_seconds / fastest(partial(taught.predict, task.X_test), 5),
            }
        )
    return found


def table(results: pd.DataFrame, column: str, how: str, digits: int, target: Any = None) -> str:
    cells = results.pivot_table(column, "method", "task", aggfunc=how, sort=False)
    if target is not None:
        cells.loc["the target"] = target
    lines = [["", *cells.columns], ["---", *["--:"] * len(cells.columns)]]
    lines += [[name, *(f"{cell:,.{digits}f}" for cell in row)] for name, row in cells.iterrows()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def checks(results: pd.DataFrame, fits: dict[str, float]) -> list[str]:
    """The project's targets. Times are ratios within this run."""
    mean = results.groupby(["method", "task"]).mean(numeric_only=True)
    own, main, lines = mean.loc["teachset"], list(tasks.MAIN), []
    lines.append(f"mean disagreement: {100 - own.agreement[main].mean():.2f}% (at most 0.7%)")
    for name, least, ratio in ("magic", 99.0, 4), ("letter", 97.0, 30):
        lines.append(
            f"{name}: {own.agreement[name]:.2f}% (at least {least}%) in "
            f"{own.seconds[name] / fits[name]:.1f} times the target's fit (at most {ratio})"
        )
    lines.append(f"magic predicts {own['speed-up']['magic']:.0f} times faster (at least 30)")
    return lines


def plot(results: pd.DataFrame, path: Path) -> None:
    errors = 100 - results.pivot_table("agreement", "task", "method", sort=False)
    figure = Figure(figsize=(7.5, 3.8), layout="constrained")
    ax = figure.subplots()
    colours = ["#0072B2", "#56B4E9", "#999999", "#E69F00", "#009E73", "#CC79A7", "#D55E00"]
    for shift, method, colour, marker in zip(
        np.linspace(-0.27, 0.27, len(errors.columns)), errors, colours, "osxv^DP", strict=False
    ):
        places = np.arange(len(errors)) + shift
        ax.plot(places, errors[method], marker, color=colour, label=method, linestyle="none")
    ax.set_xticks(
        range(len(errors)), [f"{name}\n{tasks.SIZES[name]} rows" for name in errors.index]
    )
    ax.set(yscale="log", ylabel="disagreement with the target on test rows")
    ax.set_yticks([0.3, 1, 3, 10, 30], ["0.3%", "1%", "3%", "10%", "30%"])
    ax.grid(axis="y", color="0.9")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of the tasks' CSV files")
    parser.add_argument("--tasks", nargs="+", default=CLASSIFICATION, choices=CLASSIFICATION)
    parser.add_argument("--methods", nargs="+", default=METHODS, choices=METHODS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--output", type=Path, default=Path("out/bench"))
    options = parser.parse_args()
    if missing := [name for name in options.tasks if not (options.data / f"{name}.csv").exists()]:
        parser.error(f"{options.data} has no {missing[0]}.csv. Run: make bench DATA=FOLDER")
    options.output.mkdir(parents=True, exist_ok=True)

    found, fits, accuracies = [], {}, {}
    for name in options.tasks:
        task = tasks.load(name, options.data)
        fits[name] = task.fit_seconds
        accuracies[name] = 100 * task.model.score(task.X_test, task.y_test)
        for method in options.methods:
            print(f"{name}: {method}", file=sys.stderr)
            found += in_new_process(runs, task, method, options.seeds)
            pd.DataFrame(found).to_csv(options.output / "compare.csv", index=False)

    results = pd.DataFrame(found)
    print(machine())
    for title, *arguments in [
        ("Agreement, %, mean", "agreement", "mean", 2),
        ("Agreement, %, worst seed", "agreement", "min", 2),
        ("Accuracy, %, mean", "accuracy", "mean", 1, accuracies),
        ("Seconds, mean", "seconds", "mean", 2, fits),
        ("Peak megabytes", "megabytes", "max", 0),
        ("Speed of prediction over the target's, mean", "speed-up", "mean", 0),
    ]:
        print(f"\n{title}\n\n{table(results, *arguments)}")
    plot(results, options.output / "compare.png")
    if "teachset" in options.methods and options.tasks == CLASSIFICATION:
        print("", *checks(results, fits), sep="\n")


if __name__ == "__main__":
    main()
