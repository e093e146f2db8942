"""A fitted final estimator as a kernel expansion."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC, SVR

from teachset.arrays import dense
from teachset.kernels import Polynomial, named_kernel
from teachset.models.families import read_estimator
from teachset.models.svm import Expansion
from teachset.perceptron import KernelPerceptron


@dataclass(frozen=True)
class Matern:
    nu: float


def expansion_of(final: Any) -> Expansion:
    if type(final) in (KernelRidge, GaussianProcessRegressor):
        scores = read_estimator(final).scores
        assert isinstance(scores, Expansion)
        return scores
    if type(final) is KernelPerceptron:
        weights = final.dual_coef_[:, None]
        return Expansion(final._kernel(), final.support_vectors_, weights, np.zeros(1))
    if type(final) not in (SVC, SVR):
        if not hasattr(final, "coef_"):
            read_estimator(final)
        coef = np.atleast_2d(dense(final.coef_))
        intercepts = np.zeros(len(coef)) + final.intercept_
        return Expansion(Polynomial(1, 1.0, 0.0), coef, np.eye(len(coef)), intercepts)
    kernel = named_kernel(final.kernel, gamma=final._gamma, degree=final.degree, coef0=final.coef0)
    dual = dense(final.dual_coef_)
    weights = dual.T
    if len(dual) > 1:
        owner = np.repeat(np.arange(len(dual) + 1), final.n_support_)
        pairs = zip(*np.triu_indices(len(dual) + 1, 1), strict=True)
        weights = np.transpose(
            [dual[b - 1] * (owner == a) + dual[a] * (owner == b) for a, b in pairs]
        )
    return Expansion(kernel, dense(final.support_vectors_), weights, final.intercept_)
