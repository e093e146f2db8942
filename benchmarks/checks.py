"""What teachset reaches, and how fast, on requests other than an SVC's labels at a fixed size.

    python benchmarks/checks.py DATA_FOLDER [CHECK ...] [--seeds N]

Errors are worked out here, on rows that the teacher never saw. Times are ratios within one check.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris, make_blobs, make_classification, make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

import results
import tasks
import teachset
from measure import in_new_process, relative_error, timed, with_peak
from tasks import Task
from teachset import Optimize, Select

Lines = Iterator[tuple[str, str]]
load = cache(tasks.load)


@dataclass(frozen=True)
class Trial:
    task: Task
    lesson: teachset.TeachingSet
    student: Any
    seconds: float

    def both(self, method: str) -> list[Any]:
        return [getattr(m, method)(self.task.X_test) for m in (self.student, self.task.model)]

    def agreement(self) -> float:
        return np.mean(self.student.predict(self.task.X_test) == self.task.answers[0])

    def worst_class(self) -> float:
        said, wanted = self.student.predict(self.task.X_test), self.task.answers[0]
        shares = [
            (a != b)[a == c].mean() for a, b in [(said, wanted), (wanted, said)] for c in set(a)
        ]
        return max(shares)

    def rmse(self) -> float:
        if not is_classifier(self.student):
            return relative_error(*self.both("predict"))
        return relative_error(*self.both("decision_function"))

    def probability_error(self) -> float:
        return np.abs(np.subtract(*self.both("predict_proba"))).max(axis=1).mean()

    def auc_lost(self) -> float:
        found, wanted = (
            roc_auc_score(self.task.y_test, p[:, 1]) for p in self.both("predict_proba")
        )
        return wanted - found


@dataclass(frozen=True)
class Bench:
    data: Path
    seeds: int

    def trials(self, task: Task | str, **request: Any) -> list[Trial]:
        task = load(task, self.data) if isinstance(task, str) else task
        return [trial(task, seed, **request) for seed in range(self.seeds)]


def trial(task: Task, seed: int, **request: Any) -> Trial:
    teach = partial(teachset.teach, task.model, task.X_train, random_state=seed, **request)
    try:
        lesson, seconds = timed(teach)
    except teachset.ToleranceNotMet as error:
        print(f"{task.name}, seed {seed}: {error}", file=sys.stderr)
        lesson, seconds = error.best, np.nan
    return Trial(task, lesson, lesson.fit(), seconds)


def seconds(trials: list[Trial]) -> float:
    return float(np.mean([one.seconds for one in trials]))


def summary(trials: list[Trial], *figures: str, over: tuple[float, str] | None = None) -> str:
    """The means of the rows, of each of ``Trial``'s ``figures``, and of the time."""
    parts = [f"{np.mean([len(one.lesson) for one in trials]):,.0f} rows"]
    for name in figures or ["agreement"]:
        style = ".1%" if name in ("agreement", "worst_class") else ".2g"
        value = np.mean([getattr(one, name)() for one in trials])
        parts.append(f"{name.replace('_', ' ').replace('auc', 'AUC')} {value:{style}}")
    ratio = f" ({seconds(trials) / over[0]:.1f} times {over[1]})" if over else ""
    return f"{', '.join(parts)}, {seconds(trials):.1f} s{ratio}"


def made(X: Any, y: Any, n_train: int, model: Any) -> Task:
    fit_seconds = timed(lambda: model.fit(X[:n_train], y[:n_train]))[1]
    return Task("made", 0, model, fit_seconds, X[:n_train], y[:n_train], X[n_train:], y[n_train:])


def requests(bench: Bench) -> Lines:
    build = seconds(bench.trials("phoneme", size=64)), "`size=64` by `Optimize`"
    yield "phoneme, `tolerance=0.01`", summary(bench.trials("phoneme", tolerance=0.01), over=build)
    real = bench.trials("phoneme", size=64, teacher=Select())
    yield "phoneme, `Select()`", summary(real, over=build)


def letter(bench: Bench) -> Lines:
    fit = load("letter", bench.data).fit_seconds, "the target's fit"
    yield "letter, `size=416`", summary(bench.trials("letter", size=416), over=fit)


def exact(bench: Bench) -> Lines:
    task = load("letter", bench.data, LogisticRegression(max_iter=1000))
    found = bench.trials(task, teacher=teachset.Exact())
    fit = task.fit_seconds, "the target's fit"
    yield "letter, `LogisticRegression`, `Exact()`", summary(found, "probability_error", over=fit)


def _many_classes() -> str:
    X, y = make_blobs(4000, 10, centers=200, cluster_std=3, random_state=0)
    task = made(X, y, 3000, SVC(C=10))
    found, _, peak = with_peak(partial(trial, task, 0, size=400))
    return f"{summary([found])}, {peak:,.0f} MB"


def classes(bench: Bench) -> Lines:
    yield "200 blobs, 3,000 x 10, `size=400`, one seed", in_new_process(_many_classes)


def _many_rows(n_rows: int) -> str:
    X, y = make_classification(n_rows + 5000, 10, n_informative=8, random_state=0)
    task = made(X, y, 5000, SVC(C=10))
    task = replace(task, X_train=X[5000:], X_test=X[:5000], y_test=y[:5000])
    found, _, peak = with_peak(partial(trial, task, 0, size=64))
    return f"{summary([found])}, {peak:,.0f} MB"


def scale(bench: Bench) -> Lines:
    for n_rows in 100_000, 1_000_000:
        yield f"{n_rows:,} x 10 made rows, one seed", in_new_process(_many_rows, n_rows)


def command(bench: Bench) -> Lines:
    with tempfile.TemporaryDirectory() as folder:
        table = load_iris(as_frame=True).frame.sample(42, random_state=0)
        table.to_csv(Path(folder, "iris.csv"), index=False)
        words = ["teach", f"{folder}/iris.csv", "--label", "target", "-o", f"{folder}/set"]
        call = partial(subprocess.run, [sys.executable, "-m", "teachset", *words], text=True)
        runs = [timed(partial(call, capture_output=True)) for _ in range(bench.seeds)]
        if not Path(folder, "set", "rows.csv").exists():
            raise RuntimeError(runs[0][0].stderr)
    yield "`teachset teach` on 42 rows of Iris", f"{np.mean([run[1] for run in runs]):.1f} s"


def rare(bench: Bench) -> Lines:
    cases = {"mammography": load("mammography", bench.data)}
    for share in 0.005, 0.02:
        settings = {"n_informative": 8, "n_redundant": 0, "flip_y": 0, "random_state": 1}
        X, y = make_classification(105_000, 10, weights=[1 - share], **settings)
        cases[f"5,000 made rows, {share:.1%} positive"] = made(X, y, 5000, SVC(C=10))
    for name, task in cases.items():
        found = bench.trials(task)
        warned = sum(any("class" in text for text in one.lesson.report.warnings) for one in found)
        text = summary(found, "agreement", "worst_class")
        yield f"{name}, defaults", f"{text}; {warned} of {len(found)} warn"


def coverage(bench: Bench, runs: int = 100) -> Lines:
    held, held_by_class = [], []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        n, copies, n_rare = map(rng.choice, [(60, 200, 600), (1, 4), (10_000, 2500)])
        X, y = make_moons((20_000 - n_rare, n_rare), noise=0.25, random_state=seed)
        task = made(X, y, n, SVC(C=10, class_weight="balanced"))
        task = replace(task, X_train=rng.permutation(np.tile(task.X_train, (copies, 1))))
        found = trial(task, seed, size=6, teacher=Optimize(max_iter=20))
        report, (said, wanted) = found.lesson.report, found.both("predict")
        held.append(np.mean(said != wanted) <= report.disagreement_bound)
        for one in report.classes:
            wrong = [(said != wanted)[side == one.label] for side in (said, wanted)]
            held_by_class.append(max(w.mean() for w in wrong if len(w)) <= one.bound)
    yield (
        "Moons of 60 to 600 rows, half of them with repeats and half imbalanced",
        f"the 95% bound held in {sum(held)} of {runs} runs, and a class's in "
        f"{sum(held_by_class)} of {len(held_by_class)} cases",
    )


def tolerance(bench: Bench) -> Lines:
    limits = {"banana": 0.01, "phoneme": 0.02, "spambase": 0.03, "satellite": 0.03}
    for name, limit in limits.items():
        found = replace(bench, seeds=5).trials(name, tolerance=limit)
        within = sum(1 - one.agreement() <= limit for one in found)
        yield f"{name}, `tolerance={limit}`", f"{summary(found)}; {within} of 5 seeds within"


def scores(bench: Bench) -> Lines:
    """The two-class tasks are in compare.py, as its method "scores"."""
    task = load("satellite", bench.data)
    task = replace(task, model=clone(task.model).set_params(decision_function_shape="ovo"))
    task.model.fit(task.X_train, task.y_train)
    found = bench.trials(task, size=64, metric="rmse")
    yield 'satellite, `metric="rmse"`, pairwise scores', summary(found, "agreement", "rmse")


def calibrated(bench: Bench) -> Lines:
    for name in "phoneme", "mammography":
        found = bench.trials(load(name, bench.data, CalibratedClassifierCV(SVC(C=10))), size=64)
        yield f"{name}, `CalibratedClassifierCV`", summary(found, "probability_error", "auc_lost")


def regression(bench: Bench) -> Lines:
    yield "diamonds, `KernelRidge`", summary(bench.trials("diamonds", size=64), "rmse")


def valid(bench: Bench) -> Lines:
    """compare.py has the same at 64 rows."""
    found = bench.trials("adult", size=128, teacher=Optimize(decimals="data"))
    yield "adult, `size=128`", summary(found)


def decimals(bench: Bench) -> Lines:
    for name, digits, shown in ("phoneme", 2, "2"), ("penbased", "data", '"data"'):
        task = load(name, bench.data, units=True)
        found = bench.trials(task, size=task.size, teacher=Optimize(decimals=digits))
        for one in found:
            printed = one.lesson.X.to_csv(index=False, float_format="%.2f")
            typed = one.lesson.learner().fit(pd.read_csv(StringIO(printed)), one.lesson.y)
            np.testing.assert_array_equal(*(m.predict(task.X_test) for m in (typed, one.student)))
        yield f"{name} in its own units, `decimals={shown}`", summary(found)


def weighted(bench: Bench) -> Lines:
    task = load("adult", bench.data, LogisticRegression(max_iter=1000))
    found = bench.trials(task, teacher=Select(weighted=True))
    fit = task.fit_seconds, "the target's fit"
    yield (
        "adult, `LogisticRegression`, `Select(weighted=True)`",
        summary(found, "probability_error", over=fit),
    )
    for name in "phoneme", "adult":
        found = bench.trials(name, size=64, teacher=Select(weighted=True))
        yield f"{name}, `Select(weighted=True)`", summary(found)


CHECKS: list[Callable[[Bench], Lines]] = [
    *(requests, letter, exact, classes, scale, command, rare, coverage, tolerance),
    *(scores, calibrated, regression, valid, decimals, weighted),
]


def main() -> None:
    by_name = {check.__name__: check for check in CHECKS}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of the tasks' CSV files")
    parser.add_argument("checks", nargs="*", help=f"any of {', '.join(by_name)}; by default all")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.checks) - set(by_name):
        parser.error(f"There is no check {unknown.pop()!r}. Choose from {', '.join(by_name)}.")

    for name in options.checks or by_name:
        lines = by_name[name](Bench(options.data, options.seeds))
        results.keep(f"checks.{name}", ["Request", "Result"], lines)


if __name__ == "__main__":
    main()
