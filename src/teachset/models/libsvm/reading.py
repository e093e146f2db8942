"""Make a fitted estimator of a LIBSVM model file and the options that it omits."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from teachset._util.arrays import Floats
from teachset.errors import TeachingError
from teachset.models.libsvm.files import ModelFile, read_model_file
from teachset.models.libsvm.model import (
    LibsvmClassifier,
    LibsvmModel,
    LibsvmRegressor,
    checked_epsilon,
    checked_option,
)
from teachset.wording import Words


def read_libsvm(
    path: str | os.PathLike[str],
    *,
    C: float | None,
    epsilon: float | None = None,
    class_weight: Mapping[int, float] | None = None,
    zero_based: bool | None = None,
) -> Any:
    """Read a model that ``svm-train`` wrote, as a target for `teach`.

    The file omits the options below, so give the ones that it was trained with.

    Parameters
    ----------
    path : str or path-like
    C : float
        ``-c``, whose default in ``svm-train`` is 1. May be None for nu-SVC and nu-SVR.
    epsilon : float, optional
        ``-p``, whose default in ``svm-train`` is 0.1. Needed to teach an epsilon-SVR as itself.
    class_weight : mapping of int to float, optional
        ``-w``, for each label that had one.
    zero_based : bool, optional
        Whether the training file counted its features from 0, as ``dump_svmlight_file`` does by
        default. A model that holds an index 0 is read that way in any case. Otherwise it is read
        from 1, and `teach` warns if ``X`` leaves room for doubt.

    Returns
    -------
    fitted estimator
        With ``predict`` and ``n_features_in_``; a classifier also has ``classes_``,
        ``decision_function`` and, if it was trained with ``-b 1``, ``predict_proba``.

    Raises
    ------
    TeachingError
        If the file is missing, damaged, or past a limit.
    UnsupportedModel
        If the model is one-class, constant, or has a precomputed kernel.
    """
    file = read_model_file(Path(path), zero_based=bool(zero_based))
    if C is not None or not file.svm_type.startswith("nu"):
        C = checked_option(C, Words("{C}"), "-c (1 by default)")
    kernel = "poly" if file.kernel == "polynomial" else file.kernel
    settings: dict[str, Any] = {"degree": file.degree, "gamma": file.gamma, "coef0": file.coef0}
    model: LibsvmModel
    if file.labels is None:
        epsilon = None if epsilon is None else checked_epsilon(epsilon)
        model = LibsvmRegressor(C=C, kernel=kernel, epsilon=epsilon, **settings)
        model.support_vectors_ = file.vectors
        model.dual_coef_, model.intercept_ = file.coef, -file.rho
    else:
        weights = _class_weight(class_weight, file.labels.tolist())
        model = LibsvmClassifier(C=C, kernel=kernel, class_weight=weights, **settings)
        _sort_classes(model, file, file.labels)
    model.svm_type_, model.zero_based_ = file.svm_type, file.zero_based
    model.counting_is_known_ = file.zero_based or zero_based is not None
    return model


def _sort_classes(model: LibsvmClassifier, file: ModelFile, labels: NDArray[Any]) -> None:
    """Put the classes in ascending order. The file has them in order of first appearance."""
    listed = np.argsort(labels)  # Each sorted class's place in the file.
    members = np.split(np.arange(len(file.vectors)), np.cumsum(file.counts)[:-1])
    blocks_of_coef = []
    for own, place in enumerate(listed):
        rivals = np.delete(np.arange(len(labels)), own)
        # A pair's score favours its first class, so it turns round when the two change places.
        signs = np.where((own < rivals) == (place < listed[rivals]), 1.0, -1.0)
        lines = listed[rivals] - (listed[rivals] > place)
        blocks_of_coef.append(signs[:, None] * file.coef[np.ix_(lines, members[place])])
    pairs = np.triu_indices(len(labels), 1)

    def by_sorted_pair(values: Floats, turned: float) -> Floats:
        table = np.zeros((len(labels), len(labels)))
        table[pairs] = values
        return (table + turned * table.T)[np.ix_(listed, listed)][pairs]

    # With two classes, scikit-learn's score favours the second.
    sign = -1.0 if len(labels) == 2 else 1.0
    model.dual_coef_ = sign * np.hstack(blocks_of_coef)
    model.intercept_ = -sign * by_sorted_pair(file.rho, -1)
    model.probA_ = model.probB_ = np.empty(0)
    if file.sigmoids is not None:
        # Turning both the score and the probability round leaves the slope as it was.
        model.probA_, model.probB_ = map(by_sorted_pair, file.sigmoids, (1, -1))
    model.support_vectors_ = file.vectors[np.concatenate([members[place] for place in listed])]
    model.classes_, model.n_support_ = labels[listed], file.counts[listed]
    model.file_order_ = np.argsort(listed)
    weights = model.class_weight or {}
    model.class_weight_ = np.array([weights.get(label, 1.0) for label in model.classes_.tolist()])


def _class_weight(given: Mapping[int, float] | None, labels: list[int]) -> dict[int, float] | None:
    if given is None:
        return None
    if not isinstance(given, Mapping) or not set(given) <= set(labels):
        raise TeachingError(
            Words(
                "{class_weight} must map some of the model's labels, {own}, to numbers; got "
                "{given!r:.60}.",
                own=sorted(labels),
                given=given,
            )
        )
    return {int(label): checked_option(given[label], "A class weight", "-w") for label in given}
