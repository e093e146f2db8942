"""A fitted model as the teachers see it: frozen steps, a final estimator and a learner."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, SVR

from teachset.arrays import Bools, Floats, Ints
from teachset.data.frames import Rows, like, take
from teachset.data.steps import Steps
from teachset.errors import NotTeachable, TeachingError
from teachset.models import svm
from teachset.models.anatomy import (
    check_model,
    check_same_kind,
    dissect,
    feature_names,
    fitted_to_width,
)
from teachset.models.families import check_supported, read_estimator
from teachset.models.placement import Placement, find_placement
from teachset.models.reading import Pins, Reading
from teachset.models.scoring import Scorer, checked_scorer, scorer_for

_STAND_IN_ROWS = 2000


@dataclass(frozen=True)
class Target:
    model: Any
    """The user's fitted model, which predicts from the user's rows."""
    steps: Steps
    final: Any
    """The fitted estimator that ``reading`` describes: with ``learner=``, a stand-in."""
    reading: Reading
    classes: NDArray[Any] | None
    """None for a regressor."""
    scorer: Scorer
    """The model's scores, for points as the learner sees them."""
    placement: Placement | None
    """None when only real rows can be given back."""
    imitated: bool = False
    faithful: bool = True
    """False when the learner's steps lose what the model needs, so that the stand-in is scored."""

    @property
    def name(self) -> str:
        return type(self.final).__name__

    def learner(self, pins: Pins) -> Any:
        """The unfitted final step, with the reader's pins and a teacher's."""
        settings = {name: value for name, (value, _) in {**self.reading.pins, **pins}.items()}
        return clone(self.reading.learner).set_params(**settings)

    def refit(self, points: Floats, labels: NDArray[Any], pins: Pins, weights: Any = None) -> Any:
        """The real final step, fitted to drafted rows. Raises `NotTeachable` if that would hang."""
        learner = self.learner(pins)
        options = {} if weights is None else {"sample_weight": weights}
        # LIBSVM has no limit of its own, and loops for ever on a kernel that it cannot resolve.
        capped = isinstance(learner, SVC | SVR) and learner.max_iter < 0
        if capped:
            own = int(np.max(getattr(self.final, "n_iter_", 0)))
            learner.max_iter = min(1_000_000 + 100 * len(points) + 10 * own, 2**31 - 1)
        try:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                learner.fit(points, self.labels(labels), **options)
        except ValueError as error:
            if "not finite" not in str(error):
                raise
            raise unresolved() from error
        if capped and learner.fit_status_:
            raise unresolved()
        return learner

    def labels(self, drafted: NDArray[Any]) -> NDArray[Any]:
        """A draft's labels as the user's own."""
        if self.classes is not None:
            return self.classes[drafted]
        return drafted.ravel() if drafted.size == len(drafted) else drafted


def read_model(model: Any, X: Rows | None = None, learner: Any = None) -> Target:
    """Read a model. ``X`` holds only rows that may take part in building a set."""
    check_model(model)
    model = fitted_to_width(model, X)
    if learner is not None:
        return _imitation(model, X, learner)
    steps, final = dissect(model)
    reading = read_estimator(final)
    classes = final.classes_ if is_classifier(final) else None
    scorer = scorer_for(final, classes, reading.scores)
    return Target(model, steps, final, reading, classes, scorer, _placement(model, steps, X))


def _placement(model: Any, steps: Steps, X: Rows | None) -> Placement | None:
    first = steps.named[0][1] if steps.named else dissect(model)[1]
    n_features = X.shape[1] if X is not None else getattr(first, "n_features_in_", 0)
    return find_placement(steps, X, n_features, feature_names(first))


def _imitation(model: Any, X: Rows | None, learner: Any) -> Target:
    """Fit the learner to the model's predictions, and read its settings from that stand-in."""
    if not isinstance(learner, BaseEstimator):
        raise TeachingError(f"learner must be an estimator, such as SVC(); got {learner!r:.60}.")
    check_supported(dissect(learner)[1])
    if X is None:
        raise TeachingError("learner= needs X, the rows on which it should imitate the model.")
    check_same_kind(model, learner)
    steps, source = dissect(model)
    own_steps = isinstance(learner, Pipeline)

    # The rows come shuffled, so the first ones are a fair sample. Rare classes are added to it.
    try:
        predicted = np.asarray(model.predict(take(X, slice(10 * _STAND_IN_ROWS))))
    except ValueError as error:
        raise TeachingError(f"The model cannot predict on X: {error}") from error
    chosen = np.arange(min(len(predicted), _STAND_IN_ROWS))
    if is_classifier(learner):
        firsts = np.unique(predicted, return_index=True)[1]
        if len(firsts) < 2:
            raise one_class(predicted[0])
        chosen = np.union1d(chosen, firsts)
    rows, stand_in = take(X, chosen), clone(learner)
    points = None if own_steps else steps.transform(rows)
    try:
        stand_in.fit(take(rows, slice(None)) if own_steps else points, predicted[chosen])
    except ValueError as error:
        raise TeachingError(
            f"The learner cannot be fitted to the model's predictions: {error}"
        ) from error
    steps, final = dissect(stand_in) if own_steps else (steps, stand_in)

    placement = _placement(model, steps, X)
    classes = final.classes_ if is_classifier(final) else None
    faithful = not own_steps or (placement is not None and placement.lossless)
    if not faithful:
        source = final
    elif own_steps:
        source = _Behind(model, placement, take(X, slice(1)))
    elif (names := feature_names(source)) is not None:
        source = _Behind(source, None, like(None, steps.transform(take(X, slice(1))), names))
    reading = replace(read_estimator(final), support=None, scores=None)
    scorer = checked_scorer(source, classes, steps.transform(take(rows, slice(500))))
    return Target(model, steps, final, reading, classes, scorer, placement, True, faithful)


def scorer_of(student: Any) -> Scorer:
    """The scorer of a final step that `Target.refit` returned."""
    fast = svm.pair_scores(student) if isinstance(student, SVC) else None
    return scorer_for(student, getattr(student, "classes_", None), fast)


def used_rows(student: Any, points: Floats, labels: Ints) -> Bools:
    """The rows that a fitted classifier gives weight to, and at least one of each class."""
    used = np.ones(len(points), dtype=bool)
    if hasattr(student, "support_"):
        used = np.isin(np.arange(len(points)), student.support_)
    elif hasattr(student, "support_vectors_"):
        vectors = {vector.tobytes() for vector in student.support_vectors_}
        used = np.array([point.tobytes() in vectors for point in points])
    for label in np.setdiff1d(labels, labels[used]):
        used[np.argmax(labels == label)] = True
    return used


def unresolved() -> NotTeachable:
    return NotTeachable(
        "The learner cannot resolve its kernel on rows like these: the values are too large, or "
        "too far from zero for their spread. Put a StandardScaler before it in a Pipeline, and "
        "refit the model."
    )


def one_class(label: Any) -> NotTeachable:
    return NotTeachable(
        f"The model predicts only the class {label} on X, and a classifier needs two to train. "
        "Pass rows from both sides of its boundary."
    )


@dataclass(frozen=True)
class _Behind:
    """A model that is asked about the learner's points, in the form that it was fitted on."""

    model: Any
    placement: Placement | None
    template: Rows

    def __getattr__(self, name: str) -> Any:
        if name == "classes_":
            return self.model.classes_
        if name not in ("predict", "predict_proba", "decision_function"):
            raise AttributeError(name)
        method = getattr(self.model, name)

        def ask(points: Floats) -> Any:
            if self.placement is not None:
                # Beyond the data an inverse may not exist.
                limits = np.sort(
                    self.placement.from_user(np.asarray(self.placement.extent)), axis=0
                )
                points = self.placement.to_user(np.clip(self.placement.lower(points), *limits))
            return method(like(self.template, points))

        return ask
