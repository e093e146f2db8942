"""Decide whether anyone's set teaches a finite-dimensional perceptron, in the paper's sense.

The zero model has zero loss, so the minimisers are the cone ``{w : y w . Phi(x) >= 0}``. The set
teaches when that cone is the target's ray.
"""

import math
import numbers
from typing import Any

import numpy as np
from scipy.linalg import null_space, svd
from scipy.optimize import nnls

from teachset._util.arrays import Floats, unit_rows
from teachset._util.quiet import expected_warnings
from teachset.data.frames import as_rows
from teachset.errors import TeachingError, UnsupportedModel
from teachset.kernels import Polynomial
from teachset.limits import MAX_FEATURES, check_shape
from teachset.models.families.perceptron import Perceptron
from teachset.models.structure import check_model, fitted_to_width, split_pipeline
from teachset.perceptron import KernelPerceptron
from teachset.report import Certificate

_ROUNDING = 1e-13


def certify(X: Any, y: Any, model: Any, *, slack: float = 1e-9) -> Certificate:
    """Check that every non-zero minimiser of the perceptron loss on a set points along ``model``.

    This is stronger than a refit, which shows only where one learner's tie-break lands.

    Parameters
    ----------
    X : array-like or data frame of shape (n_rows, n_features)
    y : array-like of shape (n_rows,)
        Labels among the model's classes. One class is enough.
    model : fitted KernelPerceptron
        With a linear or polynomial kernel; alone, or at the end of a pipeline or a search.
    slack : float, default=1e-9
        A row whose normalised margin ``y f(x) / sqrt(k(x, x))`` is within this of zero counts as
        exactly on the boundary.

    Returns
    -------
    Certificate
        Its witness is in the coordinates of ``coef_``, and has zero loss to within ``slack``.
    """
    if not (isinstance(slack, numbers.Real) and 0 <= float(slack) < 1):
        raise TeachingError(f"slack must be at least 0 and below 1, such as 1e-9; got {slack!r}.")
    rows, target = _signed_rows(X, y, model)
    margins, tolerance = rows @ target, max(slack, _ROUNDING)

    if (wrong := np.flatnonzero(margins < -slack)).size:
        witness = _ray(rows, tolerance)
        rest = " Only the zero model has none." if witness is None else ""
        return Certificate(
            False,
            f"The target has a loss: it gets {len(wrong):,} of the {len(rows):,} rows wrong, the "
            f"first at position {wrong[0]}.{rest}",
            witness,
        )
    strict = margins > slack
    if not strict.any():
        reason = "Every row is on the boundary, so the target's opposite also has zero loss."
        return Certificate(False, reason, -target)

    sideways = null_space(target[None])
    boundary, needed = rows[~strict] @ sideways, len(target) - 1
    escape = _ray(boundary, tolerance)
    if escape is None:
        return Certificate(
            True,
            f"The {len(boundary):,} boundary rows have rank {needed:,} and a strictly positive "
            "relation, no row is wrong, and at least one is strictly right.",
        )

    # Tilt the target that way for as long as the strict rows allow, up to 45 degrees.
    escape = sideways @ escape
    tilt = 1 / max(1.0, float((-(rows[strict] @ escape) / margins[strict]).max()))
    rank = int(np.linalg.matrix_rank(boundary, tolerance)) if boundary.size else 0
    cause = (
        f"have rank {rank:,} of the {needed:,} needed"
        if rank < needed
        else "have no strictly positive relation, so some of them need not stay on it"
    )
    return Certificate(
        False,
        f"The {len(boundary):,} rows on the boundary {cause}. A model "
        f"{math.degrees(math.atan(tilt)):.3g} degrees from the target also has zero loss.",
        (target + tilt * escape) / math.hypot(1, tilt),
    )


def _ray(rows: Floats, tolerance: float) -> Floats | None:
    """Find a unit ``w`` with ``rows @ w >= -tolerance``. None means that only zero is feasible."""
    n_rows, dimension = rows.shape
    if not dimension:
        return None
    if n_rows < dimension:
        return null_space(rows)[:, -1] if n_rows else np.eye(dimension)[0]
    left, singular, right = svd(rows, full_matrices=False)
    if singular[-1] <= tolerance:
        return right[-1]

    # For weights of at least 1 and a unit w of the cone, |weights @ rows| >= |rows @ w|, which is
    # at least the smallest singular value. So a shorter sum proves that there is no such w.
    def proves(weights: Floats) -> bool:
        length = np.linalg.norm(weights @ rows) + np.finfo(float).eps * np.abs(weights).sum()
        return bool(length < weights.min() * singular[-1] / 2)

    # The relation nearest to equal weights settles a smallest set, or pairs, with no search.
    if proves(1 - left @ left.sum(axis=0)):
        return None
    extra, _ = nnls(rows.T, -rows.sum(axis=0), maxiter=50 * n_rows + 100)
    if proves(1 + extra):
        return None
    shortest = (1 + extra) @ rows
    # The shortest sum is itself in the cone. Projecting it takes out what its large terms rounded.
    if extra.any():
        face = null_space(rows[extra > 0], rcond=_ROUNDING)
        shortest = face @ (shortest @ face)
    if not shortest.any():
        return None
    shortest /= np.linalg.norm(shortest)
    return shortest if (rows @ shortest).min() >= -tolerance else None


def _signed_rows(X: Any, y: Any, model: Any) -> tuple[Floats, Floats]:
    """Return the unit rows ``y Phi(x)``, and the target's coefficients."""
    check_model(model)
    steps, final = split_pipeline(model)
    if not isinstance(final, KernelPerceptron):
        raise UnsupportedModel(
            f"certify takes a KernelPerceptron; got a {type(final).__name__}. For other learners, "
            "verify measures a refit."
        )
    form = Perceptron.read(final).form
    if not isinstance(form.kernel, Polynomial):
        raise UnsupportedModel(
            "certify needs a linear or polynomial kernel: no finite set pins down a Gaussian "
            "perceptron. Use verify to measure a refit."
        )
    r = form.kernel.n_features(form.n_columns)
    if form.coef is None or r > MAX_FEATURES:
        raise UnsupportedModel(
            f"The model has {r:,} features, above the limit of {MAX_FEATURES:,} for certify. Use "
            "verify to measure a refit."
        )

    table, labels = as_rows(X, "X"), np.asarray(y)
    fitted_to_width(model, table)
    if labels.shape not in ((table.shape[0],), (table.shape[0], 1)):
        raise TeachingError(
            f"y must hold one label for each of the {table.shape[0]:,} rows; got shape "
            f"{labels.shape}."
        )
    classes, given = final.classes_.tolist(), labels.ravel().tolist()
    if unknown := [label for label in given if label not in classes]:
        raise TeachingError(f"y holds {unknown[0]!r}, but the model's classes are {classes}.")
    check_shape(table.shape[0], r, "X in the kernel's feature space")
    with expected_warnings():
        points = form.kernel.homogenised(steps.transform(table))
    # Only each point's direction counts, and scaling it first keeps its features from overflowing.
    largest = np.abs(points).max(axis=1, keepdims=True)
    directions = unit_rows(points / np.where(largest > 0, largest, 1.0))
    signs = np.array([1.0 if label == classes[1] else -1.0 for label in given])
    return signs[:, None] * Polynomial(form.kernel.degree, 1.0, 0.0).features(directions), form.coef
