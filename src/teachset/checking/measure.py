"""Compare two fitted models by their own predictions."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from teachset.arrays import Floats, blocks, spread_of
from teachset.data.frames import Rows, take
from teachset.errors import TeachingError
from teachset.models.anatomy import dissect
from teachset.parallel import run
from teachset.perceptron import KernelPerceptron
from teachset.quiet import expected_warnings
from teachset.report import Metric, Report

# A kernel ridge's predict builds its whole kernel matrix, so it gets few rows at a time.
_BLOCK_ROWS = 400


@dataclass(frozen=True)
class Outputs:
    labels: NDArray[Any] | None
    """A classifier's predictions."""
    values: Floats | None
    """A regressor's predictions or a unit-norm perceptron's scores: shape (n, n_outputs)."""
    positive: Any = None
    """The class on a perceptron's positive side."""


def is_perceptron(model: Any) -> bool:
    return isinstance(dissect(model)[1], KernelPerceptron)


def metrics_for(classifier: bool, perceptrons: bool) -> tuple[Metric, ...]:
    """The metrics that apply. The first is the default."""
    if not classifier:
        return "rmse", "max"
    return ("disagreement", "rmse", "max", "risk") if perceptrons else ("disagreement",)


def choose_metric(metric: Any, allowed: tuple[Metric, ...]) -> Metric:
    if metric is not None and metric not in allowed:
        raise TeachingError(
            f"metric must be {' or '.join(map(repr, allowed))} for this model; got {metric!r}. "
            "'disagreement' is for classifiers, 'rmse' and 'max' for regressors and kernel "
            "perceptrons, and 'risk' for kernel perceptrons."
        )
    return metric or allowed[0]


def outputs_of(model: Any, X: Rows, *, classifier: bool, n_jobs: int | None = 1) -> Outputs:
    perceptron = is_perceptron(model)
    method = "decision_function" if perceptron else "predict"
    parts = [take(X, np.r_[rows]) for rows in blocks(X.shape[0], 1, _BLOCK_ROWS)]
    found = np.concatenate(list(run(partial(_ask, model, method), parts, n_jobs, threads=True)))
    if perceptron:
        return Outputs(model.classes_[(found > 0).astype(int)], found[:, None], model.classes_[1])
    return Outputs(found, None) if classifier else Outputs(None, found.reshape(len(found), -1))


def _ask(model: Any, method: str, X: Rows) -> NDArray[Any]:
    with expected_warnings():
        return np.asarray(getattr(model, method)(X))


def compare(report: Report, target: Outputs, student: Outputs, y: Any = None) -> Report:
    """Fill in the figures that the outputs allow. ``y`` holds true labels, if there are any."""
    if target.labels is not None and student.labels is not None:
        n, wrong = len(target.labels), int(np.sum(target.labels != student.labels))
        report = replace(
            report, n_eval=n, disagreement=wrong / n, disagreement_bound=upper_bound(wrong, n)
        )
        if y is not None:
            report = replace(
                report,
                target_accuracy=float(np.mean(target.labels == y)),
                student_accuracy=float(np.mean(student.labels == y)),
            )
    if target.values is None or student.values is None:
        return report
    if target.values.shape != student.values.shape:
        raise TeachingError(
            f"The model has {target.values.shape[1]} outputs, but the teaching set has "
            f"{student.values.shape[1]}. Pass the model that the set was built for."
        )
    gap = student.values - target.values
    rmse = np.sqrt(np.mean((gap / spread_of(target.values)) ** 2))
    report = replace(report, n_eval=len(gap), rmse=float(rmse), max_error=float(np.abs(gap).max()))
    if target.labels is None:
        return report
    signs = np.where((target.labels if y is None else y) == target.positive, 1.0, -1.0)[:, None]
    risks = [np.maximum(-signs * values, 0).mean() for values in (target.values, student.values)]
    return replace(report, risk_gap=float(abs(risks[0] - risks[1])))


def upper_bound(wrong: int, n: int) -> float:
    """The one-sided 95% Clopper-Pearson bound on a rate."""
    return 1.0 if wrong == n else float(betaincinv(wrong + 1, n - wrong, 0.95))
