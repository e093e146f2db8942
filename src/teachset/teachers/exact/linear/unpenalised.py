"""Two-class models with no penalty, for which the rows alone must fix every direction."""

import math

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import brentq
from scipy.special import expit

from teachset.arrays import Floats
from teachset.models.forms import BinaryForm
from teachset.teachers.base import Draft
from teachset.teachers.exact.linear.shared import on_the_normal, refuse_wide


def size(form: BinaryForm) -> int:
    """A row for each parameter. The logistic loss takes one more, or the classes are separable."""
    return max(2, form.coef.shape[1] + form.has_intercept + (form.loss == "logistic"))


def rows(form: BinaryForm) -> Draft:
    refuse_wide(form)
    n_rows, n_features = size(form), form.coef.shape[1]
    labels = (np.arange(n_rows) >= n_rows // 2).astype(int)
    if form.loss == "logistic":
        weights = 1 / np.bincount(labels) if form.balanced else form.class_weights
        scores = _logistic_scores(form, weights, n_rows // 2, n_rows - n_rows // 2)
        taken = [scores, weights[labels] * (labels - expit(scores))]
    else:
        scores = 2.0 * labels - 1
        taken = [scores]
    if form.has_intercept:
        taken.append(np.ones(n_rows))
    # Offsets along the boundary change no score. They are at right angles to the residuals, so the
    # gradient stays zero, and to the scores and the constant, so the rows have full rank.
    offsets = null_space(np.array(taken))[:, : n_features - 1] @ null_space(form.coef).T
    spread = math.sqrt(n_rows) / np.linalg.norm(form.coef)
    return Draft(on_the_normal(form, scores) + spread * offsets, labels, keeps="parameters")


def _logistic_scores(form: BinaryForm, weights: Floats, negatives: int, positives: int) -> Floats:
    """Scores whose residuals are at right angles to them, and sum to zero given an intercept."""
    ratio = weights[1] / (negatives * weights[0])
    if not form.has_intercept:
        moment = ratio * positives * expit(-1.0)
        score = brentq(lambda t: t * expit(t) - moment, 0, 2 * moment, xtol=1e-15)
        return np.repeat([score, 1.0], [negatives, positives])

    # The negative rows sit at the positive rows' centre of force, and match their total.
    def placed(shift: float) -> tuple[float, Floats]:
        spread = shift + np.linspace(-1, 1, positives)
        return float(np.average(spread, weights=expit(-spread))), spread

    def imbalance(shift: float) -> float:
        centre, spread = placed(shift)
        return ratio * expit(-spread).sum() - expit(centre)

    centre, spread = placed(brentq(imbalance, -500, 500, xtol=1e-15))
    return np.concatenate([np.full(negatives, centre), spread])
