"""Fit a target to a table, or make a learner to imitate one, and score both on true labels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import is_regressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline

from teachset.checking.measure import choose_metric, is_perceptron
from teachset.cli.fitting.kinds import KINDS, Settings, make_learner
from teachset.cli.fitting.labels import find_class
from teachset.cli.fitting.preprocessing import SAMPLE, Named, preprocessing, reach_of, seen
from teachset.cli.fitting.rows import Data, Say, is_text
from teachset.data import frames
from teachset.data.examples import check_label_range
from teachset.data.frames import Rows
from teachset.errors import NotTeachable, TeachingError
from teachset.limits import MAX_CLASSES
from teachset.models.structure import feature_names, split_pipeline
from teachset.report import Metric
from teachset.teaching_set import TeachingSet
from teachset.wording import Words, counted, listing

_MOST_TEST_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Task:
    """A target, the rows to build on and, if there are any, the rows to measure on."""

    model: Any
    data: Data | None = None
    test: Data | None = None
    learner: Any = None


@dataclass(frozen=True)
class Choices:
    """The arguments of `teach` that a learner or a table can rule out."""

    size: int | None = None
    metric: Metric | None = None
    teacher: Any = None


def fit_target(
    data: Data,
    name: str,
    settings: Settings,
    scale: str | None,
    seed: int,
    request: Choices,
    say: Say,
    run: Callable[[Callable[[], object]], object],
) -> Task:
    """Fit to three quarters of the rows, and keep the rest for testing. ``run`` calls the fit."""
    assert data.y is not None
    kind = KINDS[name]
    check_labels(data.y, data.label, name)
    n_test = min(len(data.y) // 4, _MOST_TEST_ROWS)
    counts = np.unique(data.y, return_counts=True)[1]
    even = kind.classifies and counts.min() > 1 and len(counts) <= n_test
    X, X_test, y, y_test = train_test_split(
        data.X, data.y, test_size=n_test, random_state=seed, stratify=data.y if even else None
    )
    # The split has shuffled the rows, so the first ones are a fair sample.
    n_fit = int(min(len(X), kind.most_rows))
    rows, labels = X.iloc[:n_fit], y[:n_fit]
    steps, words = preprocessing(rows, _scale(name, scale), data.X)
    spread = 1.0 if kind.classifies else float(labels.std()) or 1.0
    settings = by_class(settings, np.unique(labels))
    learner = make_learner(name, settings, reach_of(seen(steps, rows)), spread, seed)
    model = Pipeline([*steps, ("learner", learner)]) if steps else learner
    check_label_range(learner, data.y)
    _check_request(model, len(counts) if kind.classifies else 0, request)
    try:
        run(lambda: model.fit(rows, labels))
    except ValueError as error:
        raise TeachingError(f"Cannot fit {name}: {error}") from error
    sample = f", a sample of {len(X):,}" if n_fit < len(X) else ""
    say(f"Fitted {' '.join(repr(learner).split())} to {n_fit:,} rows{sample} ({'; '.join(words)}).")
    say(f"Kept {counted(n_test, 'row')} aside for testing.")
    return Task(model, replace(data, X=X, y=y), replace(data, X=X_test, y=y_test))


def imitator(
    model: Any, X: Rows, name: str, settings: Settings, scale: str | None, seed: int
) -> Any:
    """Build the learner of this name, behind the model's own steps or else behind new ones."""
    own = split_pipeline(model)[0]
    positions = pd.RangeIndex(len(X)).to_series().sample(min(len(X), SAMPLE), random_state=seed)
    sample = frames.take(X, positions.to_numpy())
    steps: Named = []
    if own.named and scale is None:
        points = own.transform(sample, "the data", keep_sparse=True)
    elif len(X.shape) == 1:
        if scale is not None:
            raise TeachingError(
                Words("{scale} does not apply to documents, which have no numbers.")
            )
        steps, points = [("words", TfidfVectorizer())], TfidfVectorizer().fit_transform(sample)
    else:
        table = _as_pandas(X)
        rows, by_name = table.iloc[positions], feature_names(model) is not None
        for column, cells in table.items():
            if is_text(cells) and len({isinstance(cell, str) for cell in cells.dropna()}) > 1:
                cause = f"The column {column!r} mixes text with other values."
                raise TeachingError(cause, Words("Correct it, or use {auto}."))
        steps, _ = preprocessing(rows, _scale(name, scale), table, by_name)
        points = seen(steps, rows)
    spread = 1.0
    if hasattr(model, "classes_"):
        settings = by_class(settings, model.classes_)
    elif name == "svr":
        spread = float(np.std(model.predict(sample))) or 1.0
    learner = make_learner(name, settings, reach_of(points), spread, seed)
    if own.named and scale is not None:
        # Only a pipeline replaces the model's steps.
        steps = steps or [("scale", "passthrough")]
    return Pipeline([*steps, ("learner", learner)]) if steps else learner


def _as_pandas(X: Rows) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    columns = [np.asarray(frames.column(X, at)) for at in range(X.shape[1])]
    names = frames.columns(X) or range(len(columns))
    return pd.DataFrame(dict(zip(names, columns, strict=True))).infer_objects()


def scored(lesson: TeachingSet, task: Task) -> TeachingSet:
    """Add R^2 against a regression's true labels. `teach` gives a classifier's accuracy."""
    if task.test is None or task.test.y is None or not is_regressor(task.model):
        return lesson
    scores = [model.score(task.test.X, task.test.y) for model in (task.model, lesson.fit())]
    note = "Against the true labels, R^2 is {:.4f} for the target and {:.4f} for the student."
    notes = (note.format(*scores), *lesson.report.notes)
    return replace(lesson, report=replace(lesson.report, notes=notes))


def by_class(settings: Settings, classes: NDArray[Any]) -> Settings:
    """Replace the class weights' labels, which were typed as text, by the classes themselves."""
    if not isinstance(typed := settings.class_weight, Mapping):
        return settings
    option, present = Words("{class_weight}"), classes.tolist()
    weights = {find_class(present, word, option): weight for word, weight in typed.items()}
    return replace(settings, class_weight=weights)


def _check_request(model: Any, n_classes: int, request: Choices) -> None:
    """Refuse what no fit of the unfitted ``model`` could make possible."""
    if request.size is not None and request.size < n_classes:
        raise NotTeachable(
            Words("{size:{m}} is below the number of classes, {n}.", m=request.size, n=n_classes),
            Words("Each class needs a row, so raise {size}."),
        )
    if request.metric == "probability" and not hasattr(model, "predict_proba"):
        raise TeachingError(
            Words("{metric:probability} needs a target that gives probabilities."),
            Words("Pass {fit:logistic}, or teach a calibrated model of your own."),
        )
    choose_metric(request.metric, model, classifier=n_classes > 0, perceptrons=is_perceptron(model))


def check_labels(y: NDArray[Any], label: str, name: str) -> None:
    classes = np.unique(y).tolist()
    if len(y) < 4:
        raise TeachingError(f"Fitting and testing a target takes at least 4 rows; got {len(y)}.")
    if len(classes) < 2:
        cause = f"The label {label!r} is {classes[0]!r} in every row."
        raise TeachingError(cause, Words("Check {label}."))
    if not KINDS[name].classifies:
        if y.dtype.kind not in "iufb":
            raise TeachingError(
                f"{name} predicts a number, but the label {label!r} holds {listing(classes, 3)}.",
                Words("Check {label}, or use a classifier such as {fit:svc}."),
            )
    elif y.dtype.kind == "f" or len(classes) > min(MAX_CLASSES, max(20, len(y) // 2)):
        regressors = ", ".join(other for other, kind in KINDS.items() if not kind.classifies)
        raise TeachingError(
            f"The label {label!r} has {len(classes):,} different values ({listing(classes, 3)}), "
            f"which do not look like classes: those repeat, are words or whole numbers, and are "
            f"within the limit of {MAX_CLASSES}.",
            Words("Check {label}, or {fit} one of {names}.", names=regressors),
        )
    elif name == "perceptron" and len(classes) > 2:
        raise TeachingError(
            f"A perceptron separates two classes, but there are {len(classes)}: "
            f"{listing(classes)}.",
            Words("Choose two, as in {classes:{a},{b}}", a=classes[0], b=classes[1]),
        )


def _scale(name: str, scale: str | None) -> str:
    # The paper's learner works in the data's own coordinates, where its sets are certified.
    return scale or ("none" if name == "perceptron" else "auto")
