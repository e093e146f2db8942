"""Kernel ridge regression, and the mean of a Gaussian process, which is the same problem."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.gaussian_process import kernels as gp
from sklearn.kernel_ridge import KernelRidge

from teachset.arrays import Floats, blocks, dense
from teachset.errors import TeachingError, UnsupportedModel
from teachset.kernels import Gaussian, Kernel, Polynomial, Stretched, named_kernel
from teachset.models.reading import Form, Reading, Squares
from teachset.models.svm import Expansion


@dataclass(frozen=True)
class KernelRidgeForm(Form):
    """A kernel ridge whose feature space is small enough to build."""

    kernel: Polynomial
    alpha: Floats
    points: Floats
    weights: Floats
    """Shape (n_points, n_outputs)."""

    def coef(self) -> Floats:
        """Shape (n_kernel_features, n_outputs)."""
        parts = blocks(len(self.points), self.kernel.n_features(self.points.shape[1]), 1 << 21)
        return np.sum([self.kernel.features(self.points[p]).T @ self.weights[p] for p in parts], 0)


def read_kernel_ridge(model: Any) -> Reading:
    points = dense(model.X_fit_)
    gamma = 1 / points.shape[1] if model.gamma is None else model.gamma
    kernel = named_kernel(model.kernel, gamma=gamma, degree=model.degree, coef0=model.coef0)
    weights = model.dual_coef_.reshape(len(points), -1).astype(float)
    alpha = np.broadcast_to(np.asarray(model.alpha, dtype=float), weights.shape[1])
    form = None
    if isinstance(kernel, Polynomial) and kernel.has_features(points.shape[1]):
        form = KernelRidgeForm(kernel, alpha, points, weights)
    scores = Expansion(kernel, points, weights, np.zeros(weights.shape[1]))
    return Reading(
        learner=clone(model),
        problem=Squares(kernel, alpha),
        form=form,
        scores=scores,
    )


def explicit_weights(estimator: Any) -> Floats | None:
    """A polynomial kernel ridge's coefficients in its feature space."""
    if type(estimator) is not KernelRidge or estimator.kernel in ("rbf", "laplacian"):
        return None
    try:
        form = read_kernel_ridge(estimator).form
    except UnsupportedModel:
        return None
    return form.coef() if isinstance(form, KernelRidgeForm) else None


def read_gaussian_process(model: Any) -> Reading:
    if not hasattr(model, "alpha_"):
        raise TeachingError(
            "The GaussianProcessRegressor is not fitted. Call its fit method first."
        )
    amplitude, lengths, noise = _rbf_parts(model.kernel_)
    pins: dict[str, tuple[Any, str]] = {}
    if model.optimizer is not None:
        pins["kernel"] = clone(model.kernel_), "these are the fitted hyper-parameters"
        pins["optimizer"] = None, "it would fit the hyper-parameters to the tiny set"
    alpha = float(np.mean(model.alpha))
    if np.ndim(model.alpha):
        pins["alpha"] = alpha, "the model has one value for each of its own rows; this is the mean"

    kernel: Kernel = Gaussian(0.5 / float(lengths[0]) ** 2)
    if len(lengths) > 1:
        kernel = Stretched(Gaussian(0.5), 1 / lengths)
    points = dense(model.X_train_)
    weights = amplitude * model.alpha_.reshape(len(points), -1) * model._y_train_std
    n_outputs = weights.shape[1]
    return Reading(
        learner=clone(model),
        pins=pins,
        problem=Squares(kernel, np.full(n_outputs, (alpha + noise) / amplitude), model.normalize_y),
        scores=Expansion(kernel, points, weights, np.zeros(n_outputs) + model._y_train_mean),
        notes=("The set keeps the process's mean, not its uncertainty.",),
    )


def _rbf_parts(kernel: Any) -> tuple[float, Floats, float]:
    """The amplitude, length scales and noise of ``constant * RBF + WhiteKernel``."""
    terms = _operands(kernel, gp.Sum)
    noise = sum(term.noise_level for term in terms if type(term) is gp.WhiteKernel)
    signal = [term for term in terms if type(term) is not gp.WhiteKernel]
    factors = _operands(signal[0], gp.Product) if len(signal) == 1 else []
    shapes = [factor for factor in factors if type(factor) is not gp.ConstantKernel]
    if [type(shape) for shape in shapes] != [gp.RBF]:
        raise UnsupportedModel(
            f"The process's kernel is {kernel}, but teachset supports one RBF, times a "
            "ConstantKernel, plus a WhiteKernel. To imitate the mean, pass X and "
            "learner=KernelRidge(kernel='rbf')."
        )
    amplitude = np.prod([factor.constant_value for factor in factors if factor is not shapes[0]])
    return float(amplitude), np.atleast_1d(shapes[0].length_scale).astype(float), float(noise)


def _operands(kernel: Any, operator: Any) -> list[Any]:
    if type(kernel) is not operator:
        return [kernel]
    return _operands(kernel.k1, operator) + _operands(kernel.k2, operator)
