"""Compare two fitted models by their own predictions."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from teachset._util.arrays import Bools, Floats, Ints, blocks, spread_of
from teachset._util.parallel import run
from teachset._util.quiet import expected_warnings
from teachset.data.frames import Rows, take
from teachset.errors import TeachingError
from teachset.models.structure import has_pairs, pairwise, split_pipeline
from teachset.perceptron import KernelPerceptron
from teachset.report import ClassFigures, Metric, Report
from teachset.wording import Words

# A kernel ridge's predict builds its whole kernel matrix, so it gets few rows at a time.
_BLOCK_ROWS = 400


@dataclass(frozen=True)
class Outputs:
    labels: NDArray[Any] | None
    """A classifier's predictions."""
    values: Floats | None
    """A regressor's predictions or a classifier's scores: shape (n, n_outputs)."""
    positive: Any = None
    """The class on a perceptron's positive side."""
    probabilities: Floats | None = None
    classes: NDArray[Any] | None = None
    pairs: bool = False
    """Whether the scores are for pairs of classes."""

    def __getitem__(self, rows: Ints) -> "Outputs":
        parts = {name: getattr(self, name) for name in ("labels", "values", "probabilities")}
        return replace(self, **{name: a[rows] for name, a in parts.items() if a is not None})


def is_perceptron(model: Any) -> bool:
    return isinstance(split_pipeline(model)[1], KernelPerceptron)


def choose_metric(
    metric: Any, model: Any, *, classifier: bool, perceptrons: bool, default: Metric | None = None
) -> Metric:
    """Check that ``metric`` suits the model. For None, take ``default`` or else the usual one."""
    allowed: list[Metric] = ["disagreement", "worst-class"] if classifier else []
    allowed += ["rmse", "max"] if not classifier or hasattr(model, "decision_function") else []
    allowed += ["probability"] if classifier and hasattr(model, "predict_proba") else []
    allowed += ["risk"] if perceptrons else []
    if metric is not None and metric not in allowed:
        raise TeachingError(
            Words(
                "{metric} must be {allowed} for this model; got {given!r}.",
                allowed=" or ".join(map(repr, allowed)),
                given=metric,
            ),
            "A classifier needs decision_function for 'rmse' and 'max', and predict_proba for "
            "'probability'. 'risk' is for kernel perceptrons.",
        )
    return metric or (default if default in allowed else allowed[0])


def outputs_of(
    model: Any,
    X: Rows,
    *,
    classifier: bool,
    n_jobs: int | None = 1,
    scores: bool = False,
    probabilities: bool = False,
) -> Outputs:
    """Ask a model for its predictions, and on request for its scores and probabilities."""
    perceptron = is_perceptron(model)
    methods = {"predict": model.predict}
    if classifier and (scores or perceptron) and hasattr(model, "decision_function"):
        methods["scores"] = pairwise(model)
    if classifier and probabilities and hasattr(model, "predict_proba"):
        methods["probabilities"] = model.predict_proba
    parts = [take(X, rows) for rows in blocks(X.shape[0], 1, _BLOCK_ROWS)]
    answers = list(run(partial(_ask, list(methods.values())), parts, n_jobs, threads=True))
    found = dict(zip(methods, map(np.concatenate, zip(*answers, strict=True)), strict=True))
    if not classifier:
        return Outputs(None, found["predict"].reshape(X.shape[0], -1))
    values = found["scores"].reshape(X.shape[0], -1) if "scores" in found else None
    classes = np.asarray(model.classes_) if hasattr(model, "classes_") else None
    positive = model.classes_[1] if perceptron else None
    labels = found["predict"].ravel()
    return Outputs(labels, values, positive, found.get("probabilities"), classes, has_pairs(model))


def _ask(methods: list[Any], X: Rows) -> list[NDArray[Any]]:
    with expected_warnings():
        # A step with copy=False overwrites its rows.
        return [np.asarray(method(take(X, slice(None)))) for method in methods]


def compare(
    report: Report, target: Outputs, student: Outputs, y: Any = None, distinct: Bools | None = None
) -> Report:
    """Fill in the figures that the outputs allow.

    ``y`` holds true labels, if there are any. Only the ``distinct`` rows narrow a bound.
    """
    baselines: dict[Metric | None, float] = {}
    if target.labels is not None and student.labels is not None:
        counted = np.ones(len(target.labels), dtype=bool) if distinct is None else distinct
        report = _compare_labels(report, target, student.labels, counted)
        commonest = max(one.rows for one in report.classes) / report.n_eval
        baselines |= {"disagreement": 1 - commonest, "worst-class": float(commonest < 1)}
        if y is not None:
            right = [float(np.mean(labels == y)) for labels in (target.labels, student.labels)]
            report = replace(report, target_accuracy=right[0], student_accuracy=right[1])

    if target.probabilities is not None and student.probabilities is not None:
        expected, predicted = target.probabilities, _by_the_targets_classes(student, target)
        gaps = _largest_gaps(expected, predicted)
        report = replace(
            report, probability_error=float(gaps.mean()), probability_gap_p99=_p99(gaps)
        )
        constants = expected.mean(axis=0), np.median(expected, axis=0)
        baselines["probability"] = min(
            float(_largest_gaps(expected, c / (c.sum() or 1)).mean()) for c in constants
        )

    if (aligned := _aligned_scores(target, student)) is not None:
        expected, predicted = aligned
        spread, gap = spread_of(expected), predicted - expected
        rmse, largest = np.sqrt(np.mean((gap / spread) ** 2)), np.abs(gap).max()
        report = replace(report, n_eval=len(gap), rmse=float(rmse), max_error=float(largest))
        report = replace(report, score_gap_p99=_p99(np.abs(gap / spread).max(axis=1)))
        baselines["rmse"] = float(np.sqrt(np.mean(expected.var(axis=0) / spread**2)))
        baselines["max"] = float(np.ptp(expected, axis=0).max() / 2)
        if target.positive is not None and student.positive is not None:
            signs = np.where((target.labels if y is None else y) == target.positive, 1.0, -1.0)
            risks = [np.maximum(-signs * values[:, 0], 0).mean() for values in aligned]
            report = replace(report, risk_gap=float(abs(risks[0] - risks[1])))
            baselines["risk"] = float(risks[0])
    return replace(report, baseline=baselines.get(report.metric))


def _compare_labels(
    report: Report, target: Outputs, predicted: NDArray[Any], counted: Bools
) -> Report:
    expected = target.labels
    assert expected is not None
    wrong = expected != predicted
    known = [] if target.classes is None else target.classes.tolist()
    figures = []
    for label in dict.fromkeys(
        [*known, *sorted({*expected.tolist(), *predicted.tolist()}, key=str)]
    ):
        sides = expected == label, predicted == label
        missed, added = (float(wrong[side].mean()) if side.any() else 0.0 for side in sides)
        bound = max(_bound(wrong[side], counted[side]) for side in sides)
        figures.append(ClassFigures(label, int(sides[0].sum()), missed, added, bound))
    return replace(
        report,
        n_eval=len(wrong),
        disagreement=float(wrong.mean()),
        disagreement_bound=_bound(wrong, counted),
        classes=tuple(figures),
        worst_class=max(max(one.missed, one.added) for one in figures),
    )


def _bound(wrong: Bools, counted: Bools) -> float:
    """Bound a rate on the distinct rows, taking the larger of the rates with and without copies."""
    n = int(counted.sum())
    return upper_bound(max(wrong[counted].sum(), wrong.mean() * n), n) if n else 1.0


def upper_bound(wrong: float, n: int) -> float:
    """Return the one-sided 95% Clopper-Pearson bound on a rate."""
    return 1.0 if wrong >= n else float(betaincinv(wrong + 1, n - wrong, 0.95))


def _largest_gaps(expected: Floats, predicted: Floats) -> Floats:
    return np.abs(predicted - expected).max(axis=1)


def _p99(gaps: Floats) -> float:
    # Between two infinite gaps the interpolation is NaN, which is no cause for a warning.
    with np.errstate(invalid="ignore"):
        return float(np.quantile(gaps, 0.99))


def _by_the_targets_classes(student: Outputs, target: Outputs) -> Floats:
    """Lay the student's probabilities out by the target's classes, with zero for any it lacks."""
    assert student.probabilities is not None
    if student.classes is None or target.classes is None:
        return student.probabilities
    return student.probabilities @ (student.classes[:, None] == target.classes)


def _aligned_scores(target: Outputs, student: Outputs) -> tuple[Floats, Floats] | None:
    """Put both models' scores in one layout. Beside pairs, scores by class become differences."""
    if target.values is None or student.values is None:
        return None
    sides = [target.values, student.values]
    for side, own in enumerate((target, student)):
        if (target.pairs or student.pairs) and not own.pairs:
            first, second = np.triu_indices(sides[side].shape[1], 1)
            sides[side] = sides[side][:, first] - sides[side][:, second]
    if sides[0].shape == sides[1].shape:
        return sides[0], sides[1]
    if target.labels is not None:
        return None
    raise TeachingError(
        f"The model has {sides[0].shape[1]} outputs, but the teaching set has {sides[1].shape[1]}.",
        "Pass the model that the set was built for.",
    )
