"""Appendix E: the Taylor construction at degrees 2 to 12, with `Optimize` beside it."""

import csv
import itertools
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from teachset.errors import TeachingError
from teachset.paper.data import Dataset
from teachset.perceptron import KernelPerceptron
from teachset.teachers.optimize import Optimize
from teachset.teachers.taylor import Taylor
from teachset.teaching.verbs import curve, teach
from teachset.teaching_set import TeachingSet

SIGMA = 0.9
DEGREES = tuple(range(2, 13))
RUNS = 5
OPTIMIZED_SIZES = (6, 12, 20, 42)

_FIGURES = ("size", "risk_gap", "max_error", "disagreement", "parameter_error")


@dataclass(frozen=True)
class Run:
    degree: int
    run: int
    lesson: TeachingSet | None
    reason: str = ""
    """Why there is no set."""


@dataclass(frozen=True)
class Experiment:
    dataset: Dataset
    target: KernelPerceptron
    runs: list[Run]
    optimized: list[TeachingSet]

    def lessons(self, degree: int) -> list[TeachingSet]:
        return [run.lesson for run in self.runs if run.degree == degree and run.lesson is not None]

    def median(self, degree: int, figure: str) -> float:
        return statistics.median(getattr(each.report, figure) for each in self.lessons(degree))


def fit_target(dataset: Dataset) -> KernelPerceptron:
    return KernelPerceptron(gamma=1 / (2 * SIGMA**2)).fit(dataset.X, dataset.y)


def experiment(dataset: Dataset, tell: Callable[[str, int, int], None]) -> Experiment:
    """Run every trial on one data set. As in the paper, errors are measured on the whole of it."""
    X, y, target, runs = dataset.X, dataset.y, fit_target(dataset), list[Run]()
    total = len(DEGREES) * RUNS + 1
    for degree, run in itertools.product(DEGREES, range(RUNS)):
        tell(dataset.name, len(runs), total)
        try:
            lesson = teach(target, X, teacher=Taylor(degree), X_eval=X, y_eval=y, random_state=run)
            runs.append(Run(degree, run, lesson))
        except TeachingError as error:
            runs.append(Run(degree, run, None, str(error)))
    optimized = curve(
        target, X, OPTIMIZED_SIZES, metric="max", teacher=Optimize(), X_eval=X, y_eval=y
    )
    tell(dataset.name, total, total)
    return Experiment(dataset, target, runs, optimized)


def summary(experiment: Experiment) -> str:
    name, degree = experiment.dataset.name, DEGREES[-1]
    failed = sum(run.lesson is None for run in experiment.runs)
    failures = f" {failed} of the {len(experiment.runs)} runs found no set." if failed else ""
    if not experiment.lessons(degree):
        return f"{name}: no run at degree {degree} found a set.{failures}"
    size, risk, largest, wrong = (experiment.median(degree, figure) for figure in _FIGURES[:4])
    return (
        f"{name}, medians at degree {degree}: {size:g} rows, risk gap {risk:.2g}, max error "
        f"{largest:.2g}, disagreement {wrong:.2%}.{failures}"
    )


def write_csv(path: Path, experiments: list[Experiment]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["dataset", "degree", "run", "status", *_FIGURES, "reason"])
        for each in experiments:
            for run in each.runs:
                report = None if run.lesson is None else run.lesson.report
                status = "failed" if report is None else "ok"
                figures = [None if report is None else getattr(report, name) for name in _FIGURES]
                writer.writerow(
                    [each.dataset.name, run.degree, run.run, status, *figures, run.reason]
                )
