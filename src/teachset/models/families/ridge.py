"""Kernel ridge regression, and the mean of a Gaussian process, which is the same problem."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as gp
from sklearn.kernel_ridge import KernelRidge

from teachset._util.arrays import Floats, dense
from teachset.data.space import is_wide
from teachset.errors import TeachingError, UnsupportedModel
from teachset.kernels import Gaussian, Kernel, Matern, Polynomial, Stretched, named_kernel
from teachset.models.core import Core, Support
from teachset.models.expansions import Expansion
from teachset.models.forms import KernelRidgeForm
from teachset.models.problems import Squares
from teachset.models.risk import Risk
from teachset.wording import IMITATE


class _Ridge(Core):
    problem: Squares

    def support(self) -> Support:
        return Support(*self.problem.support(self.expansion()))


class KernelRidgeCore(_Ridge, reads=KernelRidge):
    def risk(self, totals: Floats) -> Risk:
        return self._risk(self.problem.loss, 0.5 / np.maximum(self.problem.alpha[:, None], 1e-300))

    @classmethod
    def read(cls, fitted: Any) -> Self:
        own = cls.expansion_of(fitted)
        alpha = np.broadcast_to(np.asarray(fitted.alpha, dtype=float), own.weights.shape[1])
        problem = Squares(own.kernel, intercept=False, alpha=alpha)
        core = cls(fitted=fitted, estimator=clone(fitted), problem=problem)
        narrow, width = not sparse.issparse(own.points), own.points.shape[1]
        if narrow and isinstance(own.kernel, Polynomial) and own.kernel.has_features(width):
            form = KernelRidgeForm(own.kernel, alpha, own.points, own.weights)
            return replace(core, form=form, parameters=form.coef().T)
        return core

    @classmethod
    def expansion_of(cls, fitted: Any) -> Expansion:
        points = fitted.X_fit_
        points = sparse.csr_matrix(points, dtype=float) if is_wide(points) else dense(points)
        gamma = 1 / points.shape[1] if fitted.gamma is None else fitted.gamma
        kernel = named_kernel(fitted.kernel, gamma=gamma, degree=fitted.degree, coef0=fitted.coef0)
        weights = fitted.dual_coef_.reshape(points.shape[0], -1).astype(float)
        return Expansion(kernel, points, weights, np.zeros(weights.shape[1]))


class GaussianProcessCore(_Ridge, reads=GaussianProcessRegressor):
    @classmethod
    def read(cls, fitted: Any) -> Self:
        if not hasattr(fitted, "alpha_"):
            name = type(fitted).__name__
            raise TeachingError(f"The {name} is not fitted.", "Call its fit method first.")
        amplitude, kernel, noise = _parts(fitted.kernel_)
        pins: dict[str, tuple[Any, str]] = {}
        if fitted.optimizer is not None:
            pins["kernel"] = clone(fitted.kernel_), "these are the fitted hyper-parameters"
            pins["optimizer"] = None, "it would fit the hyper-parameters to the tiny set"
        alpha = float(np.mean(fitted.alpha))
        if np.ndim(fitted.alpha):
            why = "the model has one value for each of its own rows; this is the mean"
            pins["alpha"] = alpha, why
        ridge = np.full(fitted.alpha_[0].size, (alpha + noise) / amplitude)
        problem = Squares(kernel, intercept=fitted.normalize_y, alpha=ridge)
        notes = ("The set keeps the process's mean, not its uncertainty.",)
        return cls(fitted=fitted, estimator=clone(fitted), problem=problem, pins=pins, notes=notes)

    @classmethod
    def expansion_of(cls, fitted: Any) -> Expansion:
        (amplitude, kernel, _), points = _parts(fitted.kernel_), dense(fitted.X_train_)
        weights = amplitude * fitted.alpha_.reshape(len(points), -1) * fitted._y_train_std
        return Expansion(kernel, points, weights, np.zeros(weights.shape[1]) + fitted._y_train_mean)


def _parts(kernel: Any) -> tuple[float, Kernel, float]:
    """Return the amplitude, shape and noise of ``constant * RBF + WhiteKernel``."""
    terms = _operands(kernel, gp.Sum)
    noise = sum(term.noise_level for term in terms if type(term) is gp.WhiteKernel)
    signal = [term for term in terms if type(term) is not gp.WhiteKernel]
    factors = _operands(signal[0], gp.Product) if len(signal) == 1 else []
    shapes = [factor for factor in factors if type(factor) is not gp.ConstantKernel]
    known = len(shapes) == 1 and type(shapes[0]) in (gp.RBF, gp.Matern)
    nu = getattr(shapes[0], "nu", np.inf) if known else 0
    if nu not in (0.5, 1.5, 2.5, np.inf):
        raise UnsupportedModel(
            f"The process's kernel is {kernel}, but teachset supports one RBF, or Matern with nu "
            "of 0.5, 1.5 or 2.5, times a ConstantKernel, plus a WhiteKernel.",
            IMITATE,
        )
    amplitude = np.prod([factor.constant_value for factor in factors if factor is not shapes[0]])
    lengths = np.atleast_1d(shapes[0].length_scale).astype(float)
    shape: Kernel = Gaussian(0.5 / float(lengths[0]) ** 2)
    if len(lengths) > 1 or nu < np.inf:
        shape = Stretched(Matern(nu) if nu < np.inf else Gaussian(0.5), 1 / lengths)
    return float(amplitude), shape, float(noise)


def _operands(kernel: Any, operator: Any) -> list[Any]:
    if type(kernel) is not operator:
        return [kernel]
    return _operands(kernel.k1, operator) + _operands(kernel.k2, operator)
