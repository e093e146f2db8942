"""Fit a target to a table, when the command is given no model."""

import os
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

from teachset.cli.data import Data, is_text
from teachset.cli.learners import KINDS, Settings, make_learner
from teachset.cli.output import interrupted, progress_bar, say
from teachset.errors import TeachingError
from teachset.limits import MAX_CLASSES, check_shape
from teachset.models.anatomy import dissect
from teachset.tables.names import listing

_MOST_TEST_ROWS = 20_000
_MOST_CATEGORIES = 50
_SAMPLE = 5_000

Steps = list[tuple[str, Any]]


@dataclass(frozen=True, eq=False)
class Task:
    """A target, the rows to build on and, if there are any, the rows to measure on."""

    model: Any
    X: Any = None
    X_eval: Any = None
    y_eval: NDArray[Any] | None = None
    label: str = "label"
    learner: Any = None


def fit_target(data: Data, name: str, settings: Settings, scale: str | None, seed: int) -> Task:
    """Fit to three quarters of the rows, and keep the rest for testing."""
    assert data.y is not None
    kind = KINDS[name]
    _check_labels(data.y, data.label, name)
    n_test = min(len(data.y) // 4, _MOST_TEST_ROWS)
    counts = np.unique(data.y, return_counts=True)[1]
    even = kind.classifies and counts.min() > 1 and len(counts) <= n_test
    X, X_test, y, y_test = train_test_split(
        data.X, data.y, test_size=n_test, random_state=seed, stratify=data.y if even else None
    )
    # The split has shuffled the rows, so the first ones are a fair sample.
    n_fit = int(min(len(X), kind.most_rows))
    rows, labels = X.iloc[:n_fit], y[:n_fit]
    steps, words = _preprocessing(rows, _scale(name, scale), data.X)
    spread = 1.0 if kind.classifies else float(labels.std()) or 1.0
    learner = make_learner(name, settings, _reach(_seen(steps, rows)), spread, seed)
    model = Pipeline([*steps, ("learner", learner)]) if steps else learner
    try:
        _fit(model, rows, labels)
    except ValueError as error:
        raise TeachingError(f"Cannot fit {name}: {error}") from error
    sample = f", a sample of {len(X):,}" if n_fit < len(X) else ""
    say(f"Fitted {' '.join(repr(learner).split())} to {n_fit:,} rows{sample} ({'; '.join(words)}).")
    say(f"Kept {n_test:,} row{'s' * (n_test > 1)} aside for testing.")
    return Task(model, X, X_test, y_test, data.label)


def imitator(
    model: Any, X: pd.DataFrame, name: str, settings: Settings, scale: str | None, seed: int
) -> Any:
    """The learner for ``--learner``: behind the model's own steps, or else behind new ones."""
    own = dissect(model)[0]
    sample = X.sample(min(len(X), _SAMPLE), random_state=seed)
    steps: Steps = []
    if own.named and scale is None:
        points = own.transform(sample, "the data")
    else:
        steps, _ = _preprocessing(sample, _scale(name, scale), X)
        points = _seen(steps, sample)
    spread = 1.0
    if name == "svr" and not hasattr(model, "classes_"):
        spread = float(np.std(model.predict(sample))) or 1.0
    learner = make_learner(name, settings, _reach(points), spread, seed)
    if own.named and scale is not None:
        # Only a pipeline replaces the model's steps.
        steps = steps or [("scale", "passthrough")]
    return Pipeline([*steps, ("learner", learner)]) if steps else learner


def _fit(model: Any, X: pd.DataFrame, y: NDArray[Any]) -> None:
    """LIBSVM is deaf to Ctrl-C, so the main thread waits for the fit instead of running it."""
    try:
        with progress_bar("fitting the target"), ThreadPool(1) as pool:
            pool.apply(model.fit, (X, y))
    except KeyboardInterrupt:
        # A normal exit would unload BLAS under the running fit. Nothing has been written yet.
        os._exit(interrupted())


def _check_labels(y: NDArray[Any], label: str, name: str) -> None:
    classes = np.unique(y).tolist()
    regressors = ", ".join(other for other, kind in KINDS.items() if not kind.classifies)
    if len(y) < 4:
        raise TeachingError(f"Fitting and testing a target takes at least 4 rows; got {len(y)}.")
    if len(classes) < 2:
        raise TeachingError(f"The label {label!r} is {classes[0]!r} in every row. Check --label.")
    if not KINDS[name].classifies:
        if y.dtype.kind not in "iufb":
            raise TeachingError(
                f"{name} predicts a number, but the label {label!r} holds {listing(classes, 3)}. "
                "Check --label, or use a classifier such as --fit svc."
            )
    elif y.dtype.kind == "f" or len(classes) > min(MAX_CLASSES, max(20, len(y) // 2)):
        raise TeachingError(
            f"The label {label!r} has {len(classes):,} different values ({listing(classes, 3)}), "
            f"which do not look like classes: those repeat, are words or whole numbers, and are "
            f"within the limit of {MAX_CLASSES}. Check --label, or --fit one of {regressors}."
        )
    elif name == "perceptron" and len(classes) > 2:
        raise TeachingError(
            f"A perceptron separates two classes, but there are {len(classes)}: "
            f"{listing(classes)}. Choose two, as in --classes {classes[0]},{classes[1]}"
        )


def _scale(name: str, scale: str | None) -> str:
    # The paper's learner works in the data's own coordinates, where its sets are certified.
    return scale or ("none" if name == "perceptron" else "auto")


def _preprocessing(X: pd.DataFrame, scale: str, whole: pd.DataFrame) -> tuple[Steps, list[str]]:
    """The unfitted steps for rows like ``X``, of which ``whole`` are all, and what they do."""
    text = [name for name in X.columns if is_text(X[name])]
    numeric = X.drop(columns=text)
    steps: Steps = []
    words = []
    if whole[numeric.columns].isna().any(axis=None):
        steps.append(("impute", SimpleImputer(strategy="median", keep_empty_features=True)))
        words.append("missing numbers set to the median")
    if scale == "auto":
        scale = "range" if _has_nearly_constant(numeric) else "standard"
    if scale != "none":
        steps.append(("scale", StandardScaler() if scale == "standard" else MinMaxScaler((-1, 1))))
    words.append(f"scale: {scale}")
    if not text:
        return steps, words
    width = sum(min(X[name].nunique() + 1, _MOST_CATEGORIES) for name in text)
    check_shape(len(whole), numeric.shape[1] + width, "With its text encoded, the table")
    encoder = OneHotEncoder(
        handle_unknown="ignore", max_categories=_MOST_CATEGORIES, sparse_output=False
    )
    parts = [
        ("numbers", Pipeline(steps) if steps else "passthrough", list(numeric.columns)),
        ("text", encoder, text),
    ]
    return [("encode", ColumnTransformer(parts))], [*words, "text one-hot encoded"]


def _has_nearly_constant(X: pd.DataFrame) -> bool:
    """Whether standardising would blow a column's few odd values up past all the others."""
    odd = (X.notna() & X.ne(X.median())).mean()
    return bool(((odd > 0) & (odd < 0.01)).any())


def _seen(steps: Steps, X: pd.DataFrame) -> NDArray[Any]:
    sample = X.iloc[:_SAMPLE]
    return np.asarray(clone(Pipeline(steps)).fit_transform(sample) if steps else sample, float)


def _reach(points: NDArray[Any]) -> float:
    """The inverse of scikit-learn's ``gamma="scale"``."""
    return float(points.shape[1] * points.var()) or 1.0
