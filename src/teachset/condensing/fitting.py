"""The learner that a condensed set is for, and the fitted model that the set is built around."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import PoissonRegressor, RidgeClassifier
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from teachset._util.arrays import Floats, spread_of
from teachset._util.estimators import is_search, parts_of
from teachset.checking.measure import outputs_of
from teachset.data import frames
from teachset.data.examples import Examples
from teachset.errors import NotTeachable, TeachingError, UnsupportedModel
from teachset.limits import MAX_CLASSES
from teachset.models import FAMILIES, Learner, read
from teachset.models.heads import Column
from teachset.models.inputs import inputs_of
from teachset.models.structure import feature_names, fitted_to_width, split_pipeline
from teachset.wording import IMITATE, Words, counted, listing

# Of the scores' spread. Solvers that stop at their default tolerances differ by less.
_SAME_MODEL = 0.02
_ROWS_COMPARED = 500
_SETTINGS = {
    "LinearSVC": ("with multi_class='crammer_singer'", "Use its default multi_class."),
    "RidgeClassifier": ("with an alpha for each class", "Give it one alpha."),
}
"""For learners that are served but for some settings: those, and the remedy."""


@dataclass(frozen=True, eq=False)
class Fit:
    centre: Learner
    """The fitted model that the set is built around."""
    totals: Floats
    """The weight of each of its classes, in the rows that it is taken to be fitted to."""
    learner: Any
    """Unfitted, with its steps frozen and its settings pinned."""
    pinned: dict[str, str]
    model: Any | None
    """That learner fitted to the data, or None if they are `untrainable`."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def check_condensable(model: Any) -> None:
    """Refuse most other learners before any time is spent on fitting them."""
    if isinstance(model, type) or not hasattr(model, "fit"):
        raise UnsupportedModel(
            f"The model must be a scikit-learn estimator, such as SVC(); got {model!r:.60}."
        )
    final = split_pipeline(model)[1]
    if is_search(final) and not final.refit:
        cause = f"The {type(final).__name__} has refit=False, so it holds no model."
        raise UnsupportedModel(cause, "Pass its estimator, with the settings that you want.")
    if is_search(final):
        check_condensable(getattr(final, "best_estimator_", final.estimator))
    elif type(final) not in FAMILIES:
        raise _unsupported(type(final).__name__)


def fit_to(model: Any, data: Examples, *, borrowed: bool = False) -> Fit:
    """Take the model's steps and settings, fitting it first if need be, and fit those to ``data``.

    A ``borrowed`` model is known to come from other rows, and so draws no warning for that.
    """
    classes = _classes(data) if is_classifier(model) else []
    if not (given := _is_fitted(model)):
        if why := untrainable(model, data):
            remedy = Words("To condense such a part of a larger whole, {fitted_elsewhere}.")
            raise NotTeachable(why, remedy)
        model = data.trained(clone(model))
    model = fitted_to_width(model, data.X)
    centre = _read(model, data)
    student = centre.student({}, "scores")
    notes, warnings = list(centre.core.notes), list(_unknown_categories(model, data))
    if hasattr(model, "predict_proba") and not hasattr(student.estimator, "predict_proba"):
        notes.append("The student gives no probabilities, which a small set cannot calibrate.")

    refit = model
    if untrainable(student.estimator, data):
        refit = None
    elif given or "solver" in centre.core.pins or _is_cross_fitted(model):
        refit = data.trained(copy.deepcopy(student.estimator))

    known = [] if centre.core.classes is None else centre.core.classes.tolist()
    new = sorted(set(classes) - set(known))
    if refit is None and new:
        raise TeachingError(
            f"Every row has the label {new[0]!r:.40}, which is not one of the model's classes, "
            f"{listing(known, 4)}.",
            "Pass the labels as the model was given them.",
        )
    if refit is None or set(classes) < set(known):
        # The rows that matter against what is missing show only at the given model.
        absent = listing([label for label in known if label not in classes], 3) or "count above 0"
        notes.append(
            f"These rows hold no {absent}. The set is built around the model as it was given, for "
            "stacking with rows that do."
        )
    elif refit is not model:
        centre = _read(refit, data)
        if given and (new or not borrowed):
            warnings += _not_its_rows(model, refit, data)
    totals = _totals(centre, data)
    return Fit(centre, totals, student.estimator, student.pinned, refit, (*notes,), (*warnings,))


def untrainable(learner: Any, data: Examples) -> str | None:
    """Say why these labels by themselves give the learner no optimum, if that is so."""
    if is_classifier(learner) and (data.y == data.y[0]).all():
        return f"Every row has the label {data.y.tolist()[0]!r:.40}, and a classifier needs two."
    if isinstance(split_pipeline(learner)[1], PoissonRegressor) and not data.y.any():
        return "Every count is 0, and a Poisson model needs at least one event."
    return None


def _is_cross_fitted(model: Any) -> bool:
    """Tell whether its learner was fitted to other numbers than its steps now give."""
    return any(isinstance(part, TargetEncoder) for part in parts_of(model))


def _not_its_rows(model: Any, refit: Any, data: Examples) -> Iterator[str]:
    if difference := _difference(model, refit, data):
        also = ", or its TargetEncoder was cross-fitted" if _is_cross_fitted(model) else ""
        yield (
            f"The model was not fitted to these rows and weights{also}: {difference}. The set "
            "stands for the rows, and the figures compare it with that refit."
        )


def _classes(data: Examples) -> list[Any]:
    classes = list(set(data.y.tolist()))
    if len(classes) > MAX_CLASSES:
        raise TeachingError(
            f"y has {len(classes):,} classes, above the limit of {MAX_CLASSES}.",
            "If the label is a measurement, fit a regressor.",
        )
    return classes


def _is_fitted(model: Any) -> bool:
    try:
        check_is_fitted(split_pipeline(model)[1])
    except NotFittedError:
        return False
    return True


def _read(model: Any, data: Examples) -> Learner:
    """Read a model, and keep only the pins that weighted rows need."""
    try:
        learner = read(model)
    except UnsupportedModel as error:
        remedies = [remedy for remedy in error.remedies if remedy != IMITATE]
        raise UnsupportedModel(error.cause, *remedies) from None
    core, classes = learner.core, learner.core.classes
    if any(not isinstance(head, Column) for head in learner.heads) or learner.imitates:
        raise _unsupported(type(split_pipeline(model)[1]).__name__)
    if core.risk(np.ones(1 if classes is None else len(classes))) is None:
        raise _unsupported(type(core.fitted).__name__)
    # The set gives the solver the data's own problem, which takes no more steps.
    pins = {name: pin for name, pin in core.pins.items() if name != "max_iter"}
    if getattr(core.base, "solver", None) in ("sag", "saga"):
        pins["solver"] = type(core.base)().solver, "a stochastic one fails on rows that weigh much"
    if isinstance(core.base, RidgeClassifier) and core.base.class_weight == "balanced":
        own = np.unique(data.y)
        weights = compute_class_weight("balanced", classes=own, y=data.y).tolist()
        why = "'balanced' would count the set's rows, and not their weights"
        pins["class_weight"] = dict(zip(own.tolist(), weights, strict=True)), why
        pinned = clone(core.fitted).set_params(class_weight=pins["class_weight"][0])
        core = read(replace(data, X=learner.steps.apply(data.X)).trained(pinned)).core
    return replace(learner, core=replace(core, pins=pins))


def _unsupported(name: str) -> UnsupportedModel:
    if name in _SETTINGS:
        what, remedy = _SETTINGS[name]
        return UnsupportedModel(f"teachset cannot condense rows for a {name} {what}.", remedy)
    return UnsupportedModel(
        f"teachset cannot condense rows for this {name}. It condenses for learners that minimise a "
        "weighted sum over rows: LogisticRegression, LinearSVC, SVC, RidgeClassifier, "
        "LinearRegression, Ridge, Lasso, ElasticNet, PoissonRegressor, GammaRegressor, LinearSVR, "
        "SVR and KernelRidge.",
        "Pass one of those, alone or at the end of a pipeline, with no other wrapper round it.",
    )


def _difference(model: Any, refit: Any, data: Examples) -> str | None:
    """Say how a refit to the data differs from the model, if it does."""
    classifier = is_classifier(refit)
    if classifier and not np.array_equal(model.classes_, refit.classes_):
        return f"its classes are {listing(model.classes_, 4)}, and y's {listing(refit.classes_, 4)}"
    some = frames.take(data.X, slice(None, None, len(data) // _ROWS_COMPARED + 1))
    own, other = (
        np.asarray(outputs_of(one, some, classifier=classifier, scores=True).values)
        for one in (model, refit)
    )
    if own.shape != other.shape:
        return f"it has {counted(own.shape[1], 'output')}, and y has {other.shape[1]}"
    gap = np.sqrt(np.mean(((own - other) / spread_of(other)) ** 2))
    if gap <= _SAME_MODEL:
        return None
    return f"a refit to them moves its scores by {gap:.2g} of their spread"


def _totals(centre: Learner, data: Examples) -> Floats:
    if (classes := centre.core.classes) is None:
        return data.weights.sum(keepdims=True)
    totals = np.bincount(np.searchsorted(classes, data.y), data.weights, len(classes))
    return np.where(totals > 0, totals, totals.sum() / len(classes))


def _unknown_categories(model: Any, data: Examples) -> Iterator[str]:
    """Warn of categories that a frozen encoder passes over in silence."""
    if len(data.X.shape) == 1 or not split_pipeline(model)[0].named or hasattr(data.X, "nnz"):
        return
    names = feature_names(model) or [f"x{at}" for at in range(data.X.shape[1])]
    for position, column in enumerate(inputs_of(model, names)):
        if not column.categories:
            continue
        cells = np.asarray(frames.column(data.X, position), dtype=object)
        known = [*np.concatenate(column.categories, dtype=object), *column.marks]
        if len(new := frames.not_among(cells, known)):
            yield Words(
                "The encoder does not know {new}, in the column {name!r}. Such rows count, but the "
                "learner cannot see their category. For that, {every_category}.",
                new=listing(list(dict.fromkeys(new)), 3),
                name=column.name,
            )
