"""The fitted transformers that are a formula in numbers, and their inverses."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import mul
from typing import Any

import numpy as np
from scipy import special
from sklearn import decomposition, preprocessing, random_projection
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from teachset._util.arrays import dense
from teachset.errors import UnsupportedModel
from teachset.export.composites import Interpolate
from teachset.export.functions import FUNCTIONS, PREDICATES, equal, expit, expm1, log, log1p, sqrt
from teachset.export.piecewise import binned, splines
from teachset.export.program import Compare, Reduce, Value, apply, clip, each, join, table, where

Formula = Callable[[Any, Value], Value]

# QuantileTransformer takes what is this close to an end for the end.
_EDGE = 1e-7


def _centre_and_scale(step: Any) -> tuple[Value, Value]:
    if type(step) is preprocessing.StandardScaler:
        centre, scale = step.mean_ if step.with_mean else 0, step.scale_ if step.with_std else 1
    elif type(step) is preprocessing.RobustScaler:
        centre = step.center_ if step.with_centering else 0
        scale = step.scale_ if step.with_scaling else 1
    else:
        centre, scale = 0, step.scale_
    return each("centre", centre), each("scale", scale)


def _scaled(step: Any, x: Value) -> Value:
    centre, scale = _centre_and_scale(step)
    x = (x - centre) / scale
    return clip(x, -1, 1) if getattr(step, "clip", False) else x


def _scaled_sparse(step: Any, x: Value) -> Value:
    return x / _centre_and_scale(step)[1]


def _unscaled(step: Any, x: Value) -> Value:
    centre, scale = _centre_and_scale(step)
    return x * scale + centre


def _ranged(step: Any, x: Value) -> Value:
    x = x * each("scale", step.scale_) + each("offset", step.min_)
    return clip(x, *step.feature_range) if step.clip else x


def _unranged(step: Any, x: Value) -> Value:
    return (x - each("offset", step.min_)) / each("scale", step.scale_)


def _norm(step: Any, x: Value) -> Value:
    if step.norm == "l2":
        return sqrt(Reduce("sum", x * x)).named("norm")
    return Reduce("sum" if step.norm == "l1" else "max", abs(x)).named("norm")


def _normalised_sparse(step: Any, x: Value) -> Value:
    norm = _norm(step, x)
    return x / where(equal(norm, 0), 1, norm)


def _normalised(step: Any, x: Value) -> Value:
    norm = _norm(step, x)
    return x / where(norm < 10 * np.finfo(float).eps, 1, norm)


def _projected(step: Any, x: Value) -> Value:
    components, lost = dense(step.components_), np.zeros(1)
    if hasattr(step, "mean_"):
        x -= each("mean", step.mean_)
        if step.components_.dtype == np.float32:
            # Such a step projects its mean in single precision, whatever rows it is given.
            lost = step.mean_ @ components.T - (step.mean_[None] @ step.components_.T)[0]
    if getattr(step, "whiten", False):
        spread = np.sqrt(step.explained_variance_)
        spread = np.maximum(spread, np.finfo(spread.dtype).eps)
        components, lost = components / spread[:, None], lost / spread
    return Compare("dot", x, table("components", components)) + each("offset", lost)


def _discriminants(step: Any, x: Value) -> Value:
    scalings = step.scalings_[:, : step.n_components or len(step.classes_) - 1]
    centred = x - each("mean", step.xbar_) if step.solver == "svd" else x
    return Compare("dot", centred, table("scalings", scalings.T))


def monomials(x: Value, factors: Sequence[Sequence[int]]) -> Value:
    """Multiply the elements that each list of positions names."""
    degree = max(1, *map(len, factors))
    padded = np.array([[*some, *[x.width] * (degree - len(some))] for some in factors])
    with_one = join([x, table("one", [1])]).named("factors")
    return reduce(mul, map(with_one.take, padded.T))


def _polynomial(step: Any, x: Value) -> Value:
    return monomials(x, [np.repeat(range(x.width), powers).tolist() for powers in step.powers_])


def _by_sign(step: Any, x: Value, curve: Callable[[Value, Value], Value]) -> Value:
    """Apply Yeo-Johnson, which mirrors negative values and gives them the power ``2 - lambda``."""
    lambdas = each("lambdas", step.lambdas_)
    size = curve(abs(x), where(x < 0, 2 - lambdas, lambdas).named("power")).named("size")
    return where(x < 0, -size, size)


def _bent(logarithm: Value, power: Value) -> Value:
    return where(equal(power, 0), logarithm, expm1(power * logarithm) / power)


def _unbent(x: Value, power: Value) -> Value:
    return where(equal(power, 0), x, log1p(power * x) / power)


def _powered(step: Any, x: Value) -> Value:
    if step.method == "box-cox":
        x = _bent(log(x).named("logarithm"), each("lambdas", step.lambdas_))
    else:
        x = _by_sign(step, x, lambda size, power: _bent(log1p(size).named("logarithm"), power))
    return _scaled(step._scaler, x) if step.standardize else x


def _unpowered(step: Any, x: Value) -> Value:
    x = _unscaled(step._scaler, x) if step.standardize else x
    if step.method == "box-cox":
        return apply("exp", _unbent(x, each("lambdas", step.lambdas_)))
    return _by_sign(step, x, lambda size, power: expm1(_unbent(size, power)))


def _ranked(step: Any, x: Value) -> Value:
    knots, levels = table("quantiles", step.quantiles_.T), table("levels", step.references_)
    rank: Value = Interpolate(x, knots, levels)
    if (np.diff(knots.values) == 0).any():
        rank = 0.5 * (rank + Interpolate(x, knots, levels, last=False))
    low, high = step.quantiles_[[0, -1]].astype(float)
    normal = step.output_distribution == "normal"
    if normal:
        # The margin is lost on a large value, and then the end itself is not taken for the end.
        low = np.where(low - _EDGE < low, low + _EDGE, np.nextafter(low, -np.inf))
        high = np.where(high + _EDGE > high, high - _EDGE, np.nextafter(high, np.inf))
    rank = where(x <= each("lowest", low), 0, where(x >= each("highest", high), 1, rank))
    if not normal:
        return rank
    rank, least = rank.named("rank"), _EDGE - np.spacing(1)
    inside = where(rank >= 1 - least, special.ndtri(1 - least), apply("normal_quantile", rank))
    return where(rank <= least, special.ndtri(least), inside)


def moves_zero(step: Any) -> bool:
    """Tell whether a QuantileTransformer would give anything but 0 for 0."""
    return step.output_distribution == "normal" or bool((step.quantiles_[0] < 0).any())


def _ranked_sparse(step: Any, x: Value) -> Value:
    """Rank only what is stored, so that zeros stay as they are."""
    return where(equal(x, 0), 0, _ranked(step, x)) if moves_zero(step) else _ranked(step, x)


def _unranked(step: Any, x: Value) -> Value:
    if step.output_distribution == "normal":
        x = apply("normal_cdf", x).named("rank")
        x = where(x < _EDGE, 0, where(x > 1 - _EDGE, 1, x))
    return Interpolate(x, table("levels", step.references_), table("quantiles", step.quantiles_.T))


_UFUNCS: dict[Any, Callable[[Value], Value]] = {
    **{
        function.numpy: partial(apply, name)
        for name, function in FUNCTIONS.items()
        if getattr(np, name, None) is function.numpy
        and getattr(function.numpy, "nin", 0) == 1
        and name not in PREDICATES
    },
    np.square: lambda x: x * x,
    np.reciprocal: lambda x: 1 / x,
    special.expit: expit,
    special.logit: lambda x: log(x / (1 - x)),
}


def _called(function: Any, keywords: Any, x: Value) -> Value:
    if function is None:
        return x
    if keywords or not isinstance(function, np.ufunc) or function not in _UFUNCS:
        name = getattr(function, "__name__", type(function).__name__)
        if keywords:
            name += " with keywords"
        raise UnsupportedModel(
            f"The FunctionTransformer of {name} cannot be exported. "
            f"These can: {', '.join(sorted(known.__name__ for known in _UFUNCS))}.",
            "Apply the function outside the pipeline, and teach the rest.",
        )
    return _UFUNCS[function](x)


FORWARD: dict[type, Formula] = {
    preprocessing.StandardScaler: _scaled,
    preprocessing.RobustScaler: _scaled,
    preprocessing.MaxAbsScaler: _scaled,
    preprocessing.MinMaxScaler: _ranged,
    preprocessing.Normalizer: _normalised,
    preprocessing.Binarizer: lambda step, x: where(x > step.threshold, 1, 0),
    preprocessing.PolynomialFeatures: _polynomial,
    preprocessing.PowerTransformer: _powered,
    preprocessing.QuantileTransformer: _ranked,
    preprocessing.FunctionTransformer: lambda step, x: _called(step.func, step.kw_args, x),
    preprocessing.KBinsDiscretizer: binned,
    preprocessing.SplineTransformer: splines,
    LinearDiscriminantAnalysis: _discriminants,
    decomposition.PCA: _projected,
    decomposition.IncrementalPCA: _projected,
    decomposition.TruncatedSVD: _projected,
    random_projection.GaussianRandomProjection: _projected,
    random_projection.SparseRandomProjection: _projected,
}

# In place of those above, for the steps that treat sparse rows differently.
SPARSE: dict[type, Formula] = {
    preprocessing.RobustScaler: _scaled_sparse,
    preprocessing.Normalizer: _normalised_sparse,
    preprocessing.QuantileTransformer: _ranked_sparse,
}

INVERSE: dict[type, Formula] = {
    preprocessing.StandardScaler: _unscaled,
    preprocessing.RobustScaler: _unscaled,
    preprocessing.MaxAbsScaler: _unscaled,
    preprocessing.MinMaxScaler: _unranged,
    preprocessing.PowerTransformer: _unpowered,
    preprocessing.QuantileTransformer: _unranked,
    preprocessing.FunctionTransformer: lambda s, x: _called(s.inverse_func, s.inv_kw_args, x),
}
