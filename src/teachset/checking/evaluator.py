"""Measure a teaching set by a real refit. Both `teach` and `verify` end here."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.linear_model import SGDClassifier, SGDRegressor

from teachset._util.arrays import Bools, same_points
from teachset._util.estimators import parts_of
from teachset.checking import cautions
from teachset.checking.measure import Outputs, compare, is_perceptron, outputs_of
from teachset.data.frames import Rows, copies, take, width
from teachset.errors import TeachingError
from teachset.models import Learner, read
from teachset.models.repeats import runs, train_merged, worth_merging
from teachset.report import Report, error_of, largest_error
from teachset.teaching_set import TeachingSet, blaming_the_set

_FREEZE_THE_STEPS = (
    "Give the set the same columns, and enough rows for its learner. Steps that must know all the "
    "data, such as an encoder, go in a FrozenEstimator."
)


@dataclass(frozen=True)
class Evaluator:
    model: Any
    X: Rows | None
    """The rows to measure on. Without them only parameters are compared."""
    y: NDArray[Any] | None
    unseen: Bools | bool
    """Which of the rows took no part in building the set."""
    n_jobs: int | None
    learner: Learner | None = None
    """The model, if it has been read already."""
    _target_outputs: dict[tuple[bool, bool], Outputs] = field(default_factory=dict, init=False)

    def __call__(self, lesson: TeachingSet, report: Report, tolerance: float | None) -> Report:
        """Refit the set, and return ``report`` with its figures and warnings filled in."""
        if is_classifier(lesson._learner) and len(set(lesson.y.tolist())) < 2:
            return replace(
                report, met=False, notes=("The set has one class, so it trains nothing.",)
            )
        student, notes = _fit_student(lesson)
        report, warnings = replace(report, notes=(*report.notes, *notes)), []
        classifier = is_classifier(student)
        probabilities = hasattr(student, "predict_proba") and hasattr(self.model, "predict_proba")
        if self.X is not None:
            has_scores = report.keeps in ("parameters", "scores", "training")
            scores = report.metric in ("rmse", "max") or has_scores
            asked = {"scores": scores or is_perceptron(self.model), "probabilities": probabilities}
            if (key := (asked["scores"], probabilities)) not in self._target_outputs:
                self._target_outputs[key] = ask_target(
                    self.model, self.X, classifier, self.n_jobs, **asked
                )
            answers = _ask_student(student, self.X, report, **asked)
            distinct = (copies(self.X) == np.arange(self.X.shape[0])) & self.unseen
            counted = None if report.in_sample else distinct
            report = compare(report, self._target_outputs[key], answers, self.y, counted)
            warnings += [
                *cautions.about_figures(report),
                *cautions.about_labels(self.y, self._target_outputs[key]),
            ]
        if probabilities:
            warnings += cautions.about_probabilities(report)
        stepwise = any(isinstance(part, SGDClassifier | SGDRegressor) for part in parts_of(student))
        may_be_exact = report.keeps in ("parameters", "boundary", "unknown")
        if may_be_exact or is_perceptron(student) or stepwise:
            error = self._parameter_error(student, lesson.X, report.keeps == "boundary")
            report = replace(report, parameter_error=error)
        error = error_of(report, report.metric)
        met = None if tolerance is None or error is None else error <= largest_error(tolerance)
        return replace(report, tolerance=tolerance, met=met, warnings=(*warnings, *report.warnings))

    def error(self, lesson: TeachingSet) -> float:
        """Return the error by the set's own metric, or infinity if it cannot be measured."""
        own = lesson.report
        report = self(lesson, Report(size=own.size, metric=own.metric, keeps=own.keeps), None)
        found = error_of(report, own.metric)
        return np.inf if found is None else found

    def _parameter_error(self, student: Any, X: Rows, scale_free: bool) -> float | None:
        """Compare parameters, if both models have the same features and the same classes."""
        try:
            sides = self.learner or read(self.model), read(student)
        except TeachingError:
            return None
        some = take(X, slice(None, None, X.shape[0] // 50 + 1))
        seen = [side.steps.transform(some, "the teaching set", keep_sparse=True) for side in sides]
        classes = [np.asarray(side.core.classes).tolist() for side in sides]
        if not same_points(seen[0], seen[1]) or classes[0] != classes[1]:
            return None
        return sides[0].core.distance(sides[1].core, scale_free=scale_free)


def _fit_student(lesson: TeachingSet) -> tuple[Any, tuple[str, ...]]:
    """Fit the real learner to the set, and return it with any note on how that was done."""
    X, y = lesson.X, lesson.y
    if lesson.sample_weight is None and worth_merging(lesson._learner, len(y), width(X), y):
        starts, counts = runs(X, y)
        if len(y) > 2 * len(starts):
            note = (
                f"The refit took the {len(y):,} rows as {len(starts):,}, each weighted by its "
                "number of copies, which is the same problem."
            )
            with blaming_the_set(lesson):
                return train_merged(lesson.learner(), take(X, starts), y[starts], counts), (note,)
    return lesson.fit(), ()


def _ask_student(student: Any, X: Rows, report: Report, **what: bool) -> Outputs:
    try:
        return outputs_of(student, X, classifier=is_classifier(student), **what)
    except TeachingError:
        raise
    except (ValueError, TypeError, LookupError) as error:
        why = str(error).strip().partition("\n")[0].removesuffix(".")
        remedies = [_FREEZE_THE_STEPS] if report.keeps == "unknown" else []
        raise TeachingError(
            f"The student cannot predict on these rows: {why}.", *remedies
        ) from error


def ask_target(model: Any, X: Rows, classifier: bool, n_jobs: int | None, **what: bool) -> Outputs:
    try:
        return outputs_of(model, X, classifier=classifier, n_jobs=n_jobs, **what)
    except TeachingError:
        raise
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise TeachingError(f"The model cannot predict on these rows: {error}") from error


def true_labels(y: Any, X: Rows | None, model: Any, what: str) -> NDArray[Any] | None:
    if y is None or X is None:
        return None
    labels, n_rows = np.asarray(y), X.shape[0]
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise TeachingError(
            f"{what} must hold one label for each of the {n_rows:,} rows; got shape {labels.shape}."
        )
    classes = np.asarray(getattr(model, "classes_", labels)).ravel().tolist()
    if set(classes).isdisjoint(given := labels.ravel().tolist()):
        raise TeachingError(
            f"No label in {what}, such as {given[0]!r:.40}, is one of the model's classes, "
            f"{classes[:5]}.",
            "Pass the labels as the model was given them.",
        )
    return labels.ravel()
