"""A LIBSVM model file as a fitted estimator, whose learner is scikit-learn's SVC or SVR."""

import copy
import math
import numbers
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils import check_array
from sklearn.utils.metaestimators import available_if

from teachset._util.arrays import Floats, blocks, dense
from teachset.errors import TeachingError
from teachset.limits import check_shape
from teachset.models.expansions import by_pair
from teachset.models.libsvm.coupling import couple
from teachset.models.schemes import Pairs
from teachset.wording import Words


class LibsvmModel(BaseEstimator):
    """The fitted attributes have the names, order and signs of scikit-learn's own."""

    kernel: str
    degree: int
    gamma: float
    coef0: float
    svm_type_: str
    zero_based_: bool
    counting_is_known_: bool
    support_vectors_: Floats
    dual_coef_: Floats
    intercept_: Floats

    @property
    def n_features_in_(self) -> int:
        """Return the last column that a support vector uses. Wider rows are accepted."""
        return self.support_vectors_.shape[1]

    @property
    def _gamma(self) -> float:
        return self.gamma

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        raise TeachingError(
            "A model read from a LIBSVM file cannot be refitted. Fit the learner() of its teaching "
            "set, or wrap it in FrozenEstimator to keep it as it is inside a pipeline."
        )

    def _check_settings(self) -> None:
        """Refuse to make a learner without a setting that predicting did not need."""

    def _widened(self, n_features: int) -> Self:
        check_shape(len(self.support_vectors_), n_features, "The table of support vectors")
        model = copy.copy(self)
        padding = (0, 0), (0, n_features - self.n_features_in_)
        model.support_vectors_ = np.pad(self.support_vectors_, padding)
        return model

    def _counted(self, zero_based: bool) -> Self:
        """Return the model once other files have shown how its own counts its features."""
        model = copy.copy(self)
        padding = (0, 0), (int(zero_based and not self.zero_based_), 0)
        model.support_vectors_ = np.pad(self.support_vectors_, padding)
        model.zero_based_, model.counting_is_known_ = zero_based or self.zero_based_, True
        return model

    def _scores(self, X: Any) -> Floats:
        X = check_array(X, accept_sparse="csr", dtype=float)
        if X.shape[1] < self.n_features_in_:
            raise TeachingError(
                f"X has {X.shape[1]} features, but the model uses {self.n_features_in_}. Pass "
                "them all: load_svmlight_file drops trailing empty ones unless given n_features."
            )
        vectors = self._widened(X.shape[1]).support_vectors_
        # Centring keeps the digits of distances between rows that lie far from the origin.
        origin = vectors.mean(axis=0) if self.kernel == "rbf" else 0.0
        vectors = vectors - origin
        settings = {"degree": self.degree, "gamma": self.gamma, "coef0": self.coef0}
        scores = np.empty((X.shape[0], len(self.intercept_)))
        for rows in blocks(X.shape[0], max(vectors.shape), 1 << 21):
            block = dense(X[rows]) - origin
            gram = pairwise_kernels(block, vectors, self.kernel, filter_params=True, **settings)
            scores[rows] = self._combine(gram) + self.intercept_
        return scores

    def _combine(self, gram: Floats) -> Floats:
        return gram @ self.dual_coef_.T


class LibsvmClassifier(ClassifierMixin, LibsvmModel):
    """A classifier from `read_libsvm`. It predicts what ``svm-predict`` does."""

    classes_: NDArray[Any]
    class_weight_: Floats
    n_support_: NDArray[Any]
    file_order_: NDArray[Any]
    probA_: Floats
    probB_: Floats
    """One of each for every pair of classes. Empty unless the model was trained with ``-b 1``."""

    def __init__(
        self,
        *,
        C: float | None,
        kernel: str,
        degree: int,
        gamma: float,
        coef0: float,
        class_weight: dict[int, float] | None = None,
        decision_function_shape: str = "ovr",
    ) -> None:
        self.C, self.class_weight = C, class_weight
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.decision_function_shape = decision_function_shape

    @property
    def coef_(self) -> Floats:
        if self.kernel != "linear":
            raise AttributeError("coef_ exists for the linear kernel only.")
        return self._combine(self.support_vectors_.T).T

    def decision_function(self, X: Any) -> Floats:
        """Return the scores of rows of shape (n_rows, n_features), as `SVC` gives them.

        The shape is (n_rows,) for two classes; else (n_rows, n_classes), or (n_rows, n_pairs) if
        ``decision_function_shape`` is "ovo".
        """
        scores = self._scores(X)
        if len(self.classes_) == 2:
            return scores[:, 0]
        if self.decision_function_shape == "ovo":
            return scores
        return Pairs(len(self.classes_)).by_class(scores)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the classes, of shape (n_rows,), of rows of shape (n_rows, n_features)."""
        scores, pairs = self._scores(X), Pairs(len(self.classes_))
        # A score of exactly zero goes to the class that the file lists later.
        place, (plus, minus) = np.argsort(self.file_order_), pairs.members()
        votes = pairs.votes(np.where(scores == 0, place[plus] - place[minus], scores))
        # LIBSVM gives a tie to the class that its file lists first.
        return self.classes_[self.file_order_[votes[:, self.file_order_].argmax(axis=1)]]

    @available_if(lambda model: len(model.probA_) > 0)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Return what ``svm-predict -b 1`` gives for ``classes_``: shape (n_rows, n_classes)."""
        scores, n_classes = self._scores(X), len(self.classes_)
        logits = self.probA_ * (-scores if n_classes == 2 else scores) + self.probB_
        first, second = np.triu_indices(n_classes, 1)
        found, order = np.empty((len(scores), n_classes)), self.file_order_
        for rows in blocks(len(scores), n_classes**2, 1 << 20):
            beats = np.zeros((len(logits[rows]), n_classes, n_classes))
            beats[:, first, second], beats[:, second, first] = expit([-logits[rows], logits[rows]])
            found[rows, order] = couple(beats[:, order][:, :, order])
        return found

    def _combine(self, gram: Floats) -> Floats:
        ends = np.cumsum(self.n_support_)
        spans = map(slice, ends - self.n_support_, ends)
        parts = np.array([self.dual_coef_[:, own] @ gram[:, own].T for own in spans])
        return by_pair(parts).T


class LibsvmRegressor(RegressorMixin, LibsvmModel):
    """A regressor from `read_libsvm`. It predicts what ``svm-predict`` does."""

    def __init__(
        self,
        *,
        C: float | None,
        kernel: str,
        degree: int,
        gamma: float,
        coef0: float,
        epsilon: float | None,
    ) -> None:
        self.C, self.epsilon = C, epsilon
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0

    def _check_settings(self) -> None:
        if self.svm_type_ == "epsilon_svr":
            checked_epsilon(self.epsilon)

    def predict(self, X: Any) -> Floats:
        """Return the values, of shape (n_rows,), at rows of shape (n_rows, n_features)."""
        return self._scores(X)[:, 0]


def counting_doubts(model: Any, X: Any) -> tuple[str, ...]:
    """Warn if ``X`` may have a first column that a LIBSVM model's file never mentions.

    It may if ``X`` is wider, and so often zero there that every support vector might be.
    """
    if (
        not isinstance(model, LibsvmModel)
        or model.counting_is_known_
        or len(getattr(X, "shape", ())) != 2
    ):
        return ()
    if X.shape[1] <= model.n_features_in_:
        return ()
    first = dense(X.tocsr()[:, [0]]) if sparse.issparse(X) else np.asarray(X)[:, 0]
    if np.mean(first == 0) ** len(model.support_vectors_) < 1e-3:
        return ()
    warning = (
        "The rows have {n} features and the model's highest index is {m}, so the model leaves out "
        "either the first or the last. Pass {zero_based} if its file counts from 0, as "
        "dump_svmlight_file does by default, or {one_based} if from 1."
    )
    return (Words(warning, n=X.shape[1], m=model.n_features_in_),)


def checked_option(value: Any, name: str, flag: str, *, zero: bool = False) -> float:
    real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (real and 0 <= value < math.inf and (zero or value > 0)):
        need = f"a {'non-negative' if zero else 'positive'} finite number"
        need = "given" if value is None else f"{need}; got {value!r}"
        raise TeachingError(
            Words("{name} must be {need}.", name=name, need=need),
            f"A LIBSVM model file omits it, so pass the value of svm-train's {flag}.",
        )
    return float(value)


def checked_epsilon(value: Any) -> float:
    return checked_option(value, Words("{epsilon}"), "-p (0.1 by default)", zero=True)
