"""A teaching set for LIBSVM's own trainer: its rows, and the options that match the learner."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import SVC, SVR

from teachset._util.arrays import Floats, Ints
from teachset._util.quiet import expected_warnings
from teachset.data.frames import Rows
from teachset.errors import TeachingError, UnsupportedModel
from teachset.models.libsvm.files import KERNELS, write_rows
from teachset.models.structure import split_pipeline
from teachset.wording import Words


def export(
    path: Path, student: Any, X: Rows, y: NDArray[Any], weights: Floats | None, zero_based: bool
) -> str:
    """Write the rows as the fitted student's last step saw them, and return the options."""
    steps, final = split_pipeline(student)
    if type(final) not in (SVC, SVR):
        raise UnsupportedModel(
            f"LIBSVM has no {type(final).__name__}, so svm-train would fit another model to these "
            "rows.",
            Words("Teach the model again with an SVC or an SVR as the {learner}."),
        )
    kernel = "polynomial" if final.kernel == "poly" else final.kernel
    options = {"s": 0 if type(final) is SVC else 3, "t": KERNELS.index(kernel)}
    # Without -g, svm-train divides by the highest index that it sees.
    settings = {"g": final._gamma, "c": final.C, "e": final.tol}
    if kernel == "polynomial":
        options["d"], settings["r"] = int(final.degree), final.coef0
    if not final.shrinking:
        options["h"] = 0

    labels: Ints | Floats
    if type(final) is SVR:
        labels, settings["p"] = np.asarray(y, dtype=float).ravel(), final.epsilon
        settings["c"] *= _shared(weights)
    else:
        numbers, positions = _label_numbers(final.classes_), np.searchsorted(final.classes_, y)
        labels = numbers[positions]
        for position, weight in enumerate(final.class_weight_):
            weight = weight * _shared(None if weights is None else weights[positions == position])
            if weight != 1:
                settings[f"w{numbers[position]}"] = weight
    with expected_warnings():
        write_rows(path, steps.transform(X), labels, zero_based=zero_based)
    if type(final) is SVC and final.break_ties and len(final.classes_) > 2:
        warnings.warn(
            "The learner has break_ties=True, which LIBSVM lacks. Where the classes' votes are "
            "tied, svm-predict may give another class than the student that was measured.",
            stacklevel=3,
        )
    flags = [f"-{flag} {value}" for flag, value in options.items()]
    return " ".join(flags + [f"-{flag} {float(value)!r}" for flag, value in settings.items()])


def _label_numbers(classes: NDArray[Any]) -> Ints:
    """Return the labels if LIBSVM can hold them as integers, or else their sorted positions."""
    try:
        values = classes.astype(float)
    except (TypeError, ValueError):
        return np.arange(len(classes))
    whole = (values == np.round(values)).all() and (np.abs(values) < 2**31).all()
    distinct = len(set(values)) == len(classes)
    return values.astype(int) if whole and distinct else np.arange(len(classes))


def _shared(weights: Floats | None) -> float:
    """Return the one weight that these rows have: svm-train can weight a class, but not a row."""
    if weights is None:
        return 1.0
    if np.ptp(weights) > 0:
        raise TeachingError(
            "svm-train cannot give rows of one class different weights.",
            "Only a set that teach made without weights can be written for it.",
        )
    return float(weights[0])
