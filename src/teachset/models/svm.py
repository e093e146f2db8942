"""scikit-learn's support vector machines."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from teachset.arrays import Floats, Ints, blocks, dense
from teachset.errors import NotTeachable, UnsupportedModel
from teachset.kernels import DotKernel, Kernel, named_kernel
from teachset.models.reading import Hinge, Reading, Support, Tube


@dataclass(frozen=True)
class Expansion:
    """``k(x, points) @ weights + intercepts``: one column of scores for each of ``weights``."""

    kernel: Kernel
    points: Floats
    weights: Floats
    intercepts: Floats

    def __call__(self, X: Floats) -> Floats:
        return self.kernel.expand(X, self.points, self.weights) + self.intercepts


@dataclass(frozen=True)
class OneVsOne:
    """The pairs' scores, from coefficients in LIBSVM's layout.

    Support vectors are grouped by class. Pair ``(i, j)`` uses line ``j - 1`` of ``coef`` on class
    ``i``'s vectors and line ``i`` on class ``j``'s, and is positive for class ``i``.
    """

    kernel: Kernel
    points: Floats
    counts: Ints
    coef: Floats
    intercepts: Floats

    def __call__(self, X: Floats) -> Floats:
        kernel, dtype, n_classes = self.kernel, self.coef.dtype, len(self.counts)
        assert isinstance(kernel, DotKernel)
        first, second = np.triu_indices(n_classes, 1)
        origin = kernel.origin(self.points)
        right = kernel.right(self.points - origin).astype(dtype)
        ends = np.cumsum(self.counts)
        scores = np.empty((len(first), len(X)), dtype=dtype)
        for rows in blocks(len(X), 1, 2048):
            left = kernel.left(X[rows] - origin).T.astype(dtype)
            sums = np.zeros((n_classes, n_classes - 1, left.shape[1]), dtype=dtype)
            for label, (count, end) in enumerate(zip(self.counts, ends, strict=True)):
                # Few enough to stay in cache, unless wide points need more for a fast product.
                for part in blocks(count, 1, max(64, min(len(left), 512))):
                    own = slice(end - count + part.start, end - count + part.stop)
                    sums[label] += self.coef[:, own] @ kernel.link(right[own] @ left)
            scores[:, rows] = sums[first, second - 1] + sums[second, first]
        scores += self.intercepts[:, None]
        return scores.T

    def single(self) -> "OneVsOne":
        """In single precision, about twice as fast, if that keeps the scores to 1%."""
        rough = replace(self, coef=self.coef.astype(np.float32))
        probes = self.points[:: max(1, len(self.points) // 32)]
        exact = self(probes)
        with np.errstate(all="ignore"):
            error = np.abs(rough(probes) - exact).max()
        return rough if error < 0.01 * np.median(np.abs(exact)) else self


def read_svc(model: Any) -> Reading:
    kernel, pins = _kernel(model)
    if model.class_weight == "balanced":
        weights = dict(zip(model.classes_.tolist(), model.class_weight_.tolist(), strict=True))
        pins["class_weight"] = weights, "'balanced' would count the classes of the tiny set"
    notes: tuple[str, ...] = ()
    if getattr(model, "probability", False) is True:
        pins["probability"] = type(model)().probability, "a tiny set cannot calibrate them"
        notes = ("The student gives no probabilities. Calibrate it on real rows if you need them.",)

    scores = pair_scores(model)
    return Reading(
        learner=clone(model),
        pins=pins,
        problem=Hinge(kernel, model.C * model.class_weight_, intercept=True),
        support=Support(scores.points, np.repeat(np.arange(len(scores.counts)), scores.counts)),
        scores=scores,
        notes=notes,
    )


def pair_scores(model: Any) -> OneVsOne:
    # scikit-learn flips LIBSVM's signs for two classes only.
    sign = -1.0 if len(model.classes_) == 2 else 1.0
    coef, intercepts = sign * dense(model.dual_coef_), sign * model.intercept_
    points = dense(model.support_vectors_)
    return OneVsOne(_kernel(model)[0], points, _counts(model), coef, intercepts).single()


def read_svr(model: Any) -> Reading:
    kernel, pins = _kernel(model)
    points, weights = dense(model.support_vectors_), dense(model.dual_coef_).T
    if not len(points):
        raise NotTeachable(
            f"The SVR is constant, because all of its labels lie within epsilon={model.epsilon:g} "
            "of one value. Refit it with a smaller epsilon."
        )
    return Reading(
        learner=clone(model),
        pins=pins,
        problem=Tube(kernel, model.C, model.epsilon),
        scores=Expansion(kernel, points, weights, model.intercept_),
    )


def _kernel(model: Any) -> tuple[Kernel, dict[str, tuple[Any, str]]]:
    gamma = float(model._gamma)
    kernel = named_kernel(model.kernel, gamma=gamma, degree=model.degree, coef0=model.coef0)
    pins: dict[str, tuple[Any, str]] = {}
    if model.gamma == "scale" and model.kernel != "linear":
        pins["gamma"] = gamma, "'scale' would be worked out again from the tiny set"
    return kernel, pins


def _counts(model: Any) -> Ints:
    counts = np.asarray(model.n_support_)
    if len(counts) != len(model.classes_):
        raise UnsupportedModel(
            "The SVC was fitted with zero weight on a whole class, which leaves its classes and "
            "its support vectors out of step. Drop those rows and refit."
        )
    return counts
