"""The paper's learner. Saved models name this module, so the class stays here."""

import math
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from teachset._util.arrays import Floats, blocks, dense
from teachset.errors import TeachingError
from teachset.kernels import Kernel, Polynomial, named_kernel
from teachset.limits import check_shape
from teachset.perceptron.hinge import hinge_weights
from teachset.perceptron.inputs import (
    as_teaching_error,
    checked_vector,
    count_columns,
    feature_lengths,
)
from teachset.perceptron.widest import widest_margin

_KERNELS = ("linear", "poly", "rbf")


class KernelPerceptron(ClassifierMixin, BaseEstimator):
    """A binary kernel classifier with no intercept, scaled to unit norm.

    With ``C=inf`` it is the learner of Kumar, Zhang, Singla and Chen, *The Teaching Dimension of
    Kernel Perceptron* (AISTATS 2021). It minimises ``sum max(-y f(x), 0)``. Among the minimisers
    it takes the one of widest margin on the rows that can be strictly right; on the other rows,
    such as a point with both labels, every minimiser is zero. With a finite ``C`` it minimises
    ``|f|^2 / 2 + C sum max(1 - y f(x), 0)``, which suits noisy data.

    Parameters
    ----------
    kernel : {"rbf", "poly", "linear"}, default="rbf"
        ``exp(-gamma |x - z|^2)``, ``(gamma <x, z> + coef0)^degree`` or ``<x, z>``.
    degree : int, default=3
    gamma : float, default=1.0
        The paper's Gaussian kernel has ``gamma = 1 / (2 sigma^2)``.
    coef0 : float, default=0.0
        Zero is the paper's homogeneous kernel.
    C : float, default=1.0
        Positive, or ``math.inf``.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        Sorted. Positive scores mean ``classes_[1]``.
    coef_ : ndarray of shape (n_kernel_features,)
        Unit coordinates in the feature map that `from_coef` describes. For the linear kernel, and
        for a polynomial one with at most 5,000 features.
    support_vectors_ : ndarray of shape (n_support, n_features)
        The rows that determine the model. Absent after `from_coef`.
    dual_coef_ : ndarray of shape (n_support,)
        Their weights: ``f = sum dual_coef_[i] k(support_vectors_[i], .)``. Absent when ``coef_``
        was given, or was solved for directly with ``C=inf``.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        When fitted to a data frame whose columns have names.
    """

    def __init__(
        self,
        kernel: str = "rbf",
        *,
        degree: int = 3,
        gamma: float = 1.0,
        coef0: float = 0.0,
        C: float = 1.0,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.C = C

    @classmethod
    def from_coef(
        cls,
        coef: ArrayLike,
        *,
        n_features: int | None = None,
        kernel: str = "linear",
        classes: ArrayLike = (-1, 1),
        **kernel_params: Any,
    ) -> Self:
        """Make a fitted model with the given direction in feature space.

        Parameters
        ----------
        coef : array-like of shape (n_kernel_features,)
            Coordinates in the paper's map ``sqrt(k! / a!) u^a``, with the monomials in the order
            of ``itertools.combinations_with_replacement``. Here ``u = sqrt(gamma) x``, preceded
            by ``sqrt(coef0)`` unless that is zero. So with ``degree=2``, ``(1, 4, 4)`` is
            ``x1^2 + 4 sqrt(2) x1 x2 + 4 x2^2``.
        n_features : int, optional
            The number of columns. By default it follows from the length of ``coef``.
        kernel : {"linear", "poly"}, default="linear"
        classes : array-like of shape (2,), default=(-1, 1)
            The labels of the negative side and of the positive side. If they are not in sorted
            order, they are swapped and the model negated, which keeps its predictions.
        **kernel_params
            The constructor's other arguments.

        Returns
        -------
        KernelPerceptron
        """
        model = cls(kernel, **kernel_params)
        polynomial = model._kernel()
        if not isinstance(polynomial, Polynomial):
            raise TeachingError(
                "The Gaussian kernel has infinitely many features, so coef cannot list them. "
                "Use KernelPerceptron.from_expansion."
            )
        coef = checked_vector(coef, "coef")
        model.n_features_in_ = count_columns(polynomial, len(coef), n_features)
        polynomial.check_features(model.n_features_in_)
        model.coef_ = model._set_classes(classes) * coef / np.linalg.norm(coef)
        return model

    @classmethod
    def from_expansion(
        cls,
        points: ArrayLike,
        weights: ArrayLike,
        *,
        kernel: str = "rbf",
        classes: ArrayLike = (-1, 1),
        **kernel_params: Any,
    ) -> Self:
        """Make a fitted model along ``sum weights[i] k(points[i], .)``.

        Parameters
        ----------
        points : array-like of shape (n_points, n_features)
        weights : array-like of shape (n_points,)
        kernel : {"rbf", "poly", "linear"}, default="rbf"
        classes : array-like of shape (2,), default=(-1, 1)
            As for `from_coef`.
        **kernel_params
            The constructor's other arguments.

        Returns
        -------
        KernelPerceptron
        """
        model = cls(kernel, **kernel_params)
        points, weights = model._rows(points, reset=True), checked_vector(weights, "weights")
        if len(weights) != len(points):
            raise TeachingError(
                f"weights must have one entry for each of the {len(points)} points; "
                f"got {len(weights)}."
            )
        model._set_expansion(points.copy(), model._set_classes(classes) * weights)
        return model

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
            Any two labels.

        Returns
        -------
        KernelPerceptron
        """
        kernel = self._kernel()
        for name in ("classes_", "coef_", "dual_coef_", "support_vectors_", "_support_classes"):
            self.__dict__.pop(name, None)
        with as_teaching_error():
            rows, labels = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
            check_classification_targets(labels)
        classes, positions = np.unique(labels, return_inverse=True)
        if len(classes) == 1:
            raise TeachingError(
                "y has only one class, and KernelPerceptron needs two. With the linear kernel, a "
                "row (x, +1) is the same constraint as (-x, -1)."
            )
        if len(classes) > 2:
            raise TeachingError(
                f"Only binary classification is supported. y has {len(classes)} classes: keep two "
                "of them, or use SVC."
            )
        check_shape(rows.shape[0], rows.shape[1], "X")
        rows, signs = dense(rows), 2.0 * positions - 1
        lengths = feature_lengths(kernel, rows)

        if math.isinf(self.C):
            solution, support = widest_margin(kernel, rows, signs, lengths)
            self.support_vectors_ = rows[support]
            if solution.coef is not None:
                self.coef_ = solution.coef / solution.norm
            if solution.weights is not None:
                self.dual_coef_ = solution.weights[support] / solution.norm
        else:
            weights = hinge_weights(kernel, rows, signs, lengths, float(self.C))
            support = weights != 0
            self._set_expansion(rows[support], weights[support])
        self._support_classes = positions[support]
        self.classes_ = classes
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return ``f(x)``, where ``f`` has norm one in the kernel's Hilbert space.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        check_is_fitted(self, "classes_")
        kernel, rows = self._kernel(), self._rows(X, reset=False)
        if isinstance(kernel, Polynomial) and hasattr(self, "coef_"):
            return kernel.evaluate(rows, self.coef_)
        used = self.dual_coef_ != 0
        return kernel.expand(rows, self.support_vectors_[used], self.dual_coef_[used])

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Predict ``classes_[1]`` where ``f(x) > 0``, and ``classes_[0]`` elsewhere.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        # A polynomial of the wrong degree, or with no constant term, cannot fit every data set.
        tags.classifier_tags.poor_score = self.kernel == "poly"
        tags.input_tags.sparse = True
        return tags

    def _kernel(self) -> Kernel:
        checks = [
            ("kernel", f"one of {_KERNELS}", str, lambda value: value in _KERNELS),
            ("degree", "a whole number of at least 1", Integral, lambda value: value >= 1),
            ("gamma", "a positive number", Real, lambda value: 0 < value < math.inf),
            ("coef0", "a number of at least 0", Real, lambda value: 0 <= value < math.inf),
            ("C", "a positive number or math.inf", Real, lambda value: value > 0),
        ]
        for name, allowed, kind, holds in checks:
            value = getattr(self, name)
            if not (isinstance(value, kind) and holds(value)):
                raise TeachingError(f"KernelPerceptron's {name} must be {allowed}; got {value!r}.")
        return named_kernel(self.kernel, gamma=self.gamma, degree=self.degree, coef0=self.coef0)

    def _rows(self, X: ArrayLike, *, reset: bool) -> Floats:
        with as_teaching_error():
            rows = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=np.float64)
        check_shape(rows.shape[0], rows.shape[1], "X")
        return dense(rows)

    def _set_classes(self, classes: ArrayLike) -> float:
        """Store the labels in sorted order, as a refit would, and return -1 if that swaps them."""
        given = np.asarray(classes)
        if given.shape != (2,) or given[0] == given[1]:
            raise TeachingError(f"classes must be two different labels; got {classes!r}.")
        self.classes_ = np.sort(given)
        return 1.0 if self.classes_[1] == given[1] else -1.0

    def _set_expansion(self, points: Floats, weights: Floats) -> None:
        kernel, coef = self._kernel(), None
        scale = float(np.abs(weights) @ feature_lengths(kernel, points))
        if isinstance(kernel, Polynomial) and kernel.has_features(points.shape[1]):
            parts = blocks(len(points), kernel.n_features(points.shape[1]))
            coef = np.sum([weights[rows] @ kernel.features(points[rows]) for rows in parts], axis=0)
            norm, noise = float(np.linalg.norm(coef)), 1e-15 * scale
        else:
            square = float(weights @ kernel.expand(points, points, weights))
            norm, noise = math.sqrt(max(square, 0)), 1e-8 * float(np.linalg.norm(weights))
        if norm <= noise:
            raise TeachingError(
                "The model is zero everywhere, because its terms cancel, so it has no boundary. "
                "Check that the classes differ in a way that this kernel can express."
            )
        self.support_vectors_, self.dual_coef_ = points, weights / norm
        if coef is not None:
            self.coef_ = coef / norm
