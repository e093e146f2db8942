"""Learn from a tiny target whether a request can work, before the real one is fitted."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier

import teachset
from teachset._util.progress import Progress
from teachset.cli.fitting.rows import is_text
from teachset.errors import NotTeachable, TeachingError, ToleranceNotMet
from teachset.models.structure import split_pipeline
from teachset.report import Metric
from teachset.wording import Words

_ROWS = 40


@dataclass(frozen=True)
class Choices:
    """The arguments of `teach` that a learner or a table can rule out."""

    size: int | None = None
    metric: Metric | None = None
    teacher: Any = None


class _Begun(Exception):
    """The request was accepted, and some of the work is done."""


def rehearse(model: Any, X: pd.DataFrame, y: NDArray[Any], request: Choices) -> None:
    """Raise what `teach` would, whatever the unfitted ``model`` learns from these rows."""
    groups = y if is_classifier(model) else np.zeros(len(y))
    n_classes = len(np.unique(groups))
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
    if request.teacher is None and request.metric is None:
        return
    gaps = X.isna().any(axis=1).to_numpy()
    rows = X.groupby(groups).cumcount().to_numpy() < max(3, _ROWS // n_classes)
    rows[np.flatnonzero(gaps)[:3]] = True
    with warnings.catch_warnings(action="ignore"):
        try:
            tiny = clone(model).fit(X[rows], y[rows])
        except ValueError:
            return
        # The size that a set needs depends on the real target.
        refusal = _refusal(tiny, X[rows], replace(request, size=None))
        # Whether a set exists depends on the real target, unless the steps or the kernel forbid it.
        mixed = gaps.any() or any(is_text(X[name]) for name in X)
        gaussian = getattr(split_pipeline(tiny)[1], "kernel", None) == "rbf"
        ruled_out = mixed or (gaussian and isinstance(request.teacher, teachset.Exact))
        if refusal is None or (isinstance(refusal, NotTeachable) and not ruled_out):
            return
        # If the plainest request fails too, the fault is the sample's.
        if _refusal(tiny, X[rows], Choices(teacher=teachset.Select())) is None:
            raise refusal


def _refusal(model: Any, X: pd.DataFrame, request: Choices) -> TeachingError | None:
    def stop(step: Progress) -> None:
        if step.done:
            raise _Begun

    try:
        teachset.teach(model, X, **vars(request), progress=stop)
    except (_Begun, ToleranceNotMet):
        pass
    except TeachingError as error:
        return error
    return None
