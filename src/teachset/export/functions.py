"""The functions that act on each element, as numpy, C and ONNX each spell them."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import Chebyshev, cheb2poly
from scipy import special

from teachset._util.arrays import Floats
from teachset.export.program import Value, apply, clip, where

log, exp, sqrt = partial(apply, "log"), partial(apply, "exp"), partial(apply, "sqrt")
log1p, expm1 = partial(apply, "log1p"), partial(apply, "expm1")
equal, isnan, isinf = partial(apply, "equal"), partial(apply, "isnan"), partial(apply, "isinf")


class Function(NamedTuple):
    numpy: Callable[..., Any]
    c: str
    """An operator, a function of math.h, or one that the C writer defines."""
    onnx: str | Callable[..., Value]
    """An operator, or a formula where onnxruntime has none for doubles."""
    in_c: Literal["everywhere", "not on AVR", "nowhere"] = "everywhere"
    """Where C has it. Elsewhere the file uses that formula too."""


def expit(x: Value) -> Value:
    return 1 / (1 + exp(-x))


def _log1p(x: Value) -> Value:
    # The quotient cancels the rounding of 1 + x.
    u = 1 + x
    return where(equal(u, 1), x, where(x > 1, log(u), log(u) * (x / (u - 1))))


def _expm1(x: Value) -> Value:
    u = exp(x)
    return where(equal(u, 1), x, where(abs(x) > 1, u - 1, (u - 1) * (x / log(u))))


def _odd(x: Value, of_size: Value) -> Value:
    return where(x < 0, -of_size, of_size)


def _arcsinh(x: Value) -> Value:
    a = abs(x)
    small = log1p(a + a * a / (1 + sqrt(1 + a * a)))
    return _odd(x, where(a > 1e9, log(a) + np.log(2), small))


def _fitted(smooth: Callable[[Floats], Floats], low: float, high: float, x: Value) -> Value:
    """Return a polynomial that equals ``smooth`` between ``low`` and ``high``, to about 1e-14."""
    series = Chebyshev.interpolate(smooth, 24, domain=[low, high])
    *lower, leading = map(float, cheb2poly(series.coef))
    t = (x - (low + high) / 2) / ((high - low) / 2)
    total = leading * t
    for coefficient in reversed(lower[1:]):
        total = (total + coefficient) * t
    return total + lower[0]


def _normal_cdf(x: Value) -> Value:
    def mills(u: Floats) -> Floats:
        return special.erfcx((1 / u - 4) / np.sqrt(2)) / 2

    tail = exp(-0.5 * x * x) * _fitted(mills, 1 / 13, 1 / 4, 1 / (4 + clip(abs(x), 0, 9)))
    return where(x < 0, tail, 1 - tail)


def _normal_quantile(p: Value) -> Value:
    def size(u: Floats) -> Floats:
        return -special.ndtri_exp(-np.exp(u))

    tail = where(p < 0.5, p, 1 - p)
    return _odd(p - 0.5, _fitted(size, np.log(np.log(2)), np.log(17), log(-log(tail))))


def _position(x: Value, n: Value) -> Value:
    """Return a category's position among ``n``; ``n`` for another number; ``n + 1`` for NaN."""
    whole = where(equal(apply("floor", x), x), x, n)
    return where(isnan(x), n + 1, where(x < 0, n, where(x < n, whole, n)))


def _numpy_position(x: Floats, n: Floats) -> Floats:
    return np.where(np.isnan(x), n + 1, np.where((x >= 0) & (x < n) & (x == np.floor(x)), x, n))


# These give true or false. In C they are macros, with one name for every precision.
PREDICATES = ("isnan", "isinf", "isfinite")

# IEEE 754 does not fix the last digit of these.
INEXACT = (
    *("cbrt", "power", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p"),
    *("sin", "cos", "sinh", "tanh", "arcsinh", "normal_cdf", "normal_quantile"),
)

# A formula calls only the functions above its own.
FUNCTIONS = {
    "add": Function(np.add, "+", "Add"),
    "subtract": Function(np.subtract, "-", "Sub"),
    "multiply": Function(np.multiply, "*", "Mul"),
    "divide": Function(np.divide, "/", "Div"),
    "negative": Function(np.negative, "-", "Neg"),
    "less": Function(np.less, "<", "Less"),
    "less_equal": Function(np.less_equal, "<=", "LessOrEqual"),
    "greater": Function(np.greater, ">", "Greater"),
    "greater_equal": Function(np.greater_equal, ">=", "GreaterOrEqual"),
    "equal": Function(np.equal, "==", "Equal"),
    "not": Function(np.logical_not, "!", "Not"),
    "where": Function(np.where, "?", "Where"),
    "isnan": Function(np.isnan, "isnan", lambda x: apply("not", equal(x, x))),
    "isinf": Function(np.isinf, "isinf", "IsInf"),
    "isfinite": Function(np.isfinite, "isfinite", lambda x: abs(x) < np.inf),
    "abs": Function(np.abs, "fabs", "Abs"),
    "floor": Function(np.floor, "floor", "Floor"),
    "sqrt": Function(np.sqrt, "sqrt", "Sqrt"),
    "cbrt": Function(np.cbrt, "cbrt", lambda x: _odd(x, apply("power", abs(x), 1 / 3))),
    "power": Function(np.power, "pow", "Pow"),
    "exp": Function(np.exp, "exp", "Exp"),
    "exp2": Function(np.exp2, "exp2", lambda x: exp(x * np.log(2)), "not on AVR"),
    "expm1": Function(np.expm1, "expm1", _expm1, "not on AVR"),
    "log": Function(np.log, "log", "Log"),
    "log2": Function(np.log2, "log2", lambda x: log(x) / np.log(2), "not on AVR"),
    "log10": Function(np.log10, "log10", lambda x: log(x) / np.log(10)),
    "log1p": Function(np.log1p, "log1p", _log1p, "not on AVR"),
    "sin": Function(np.sin, "sin", "Sin"),
    "cos": Function(np.cos, "cos", lambda x: 1 - 2 * apply("power", apply("sin", x / 2), 2)),
    "sinh": Function(np.sinh, "sinh", lambda x: (expm1(x) - expm1(-x)) / 2),
    "tanh": Function(np.tanh, "tanh", "Tanh"),
    "arcsinh": Function(np.arcsinh, "asinh", _arcsinh, "not on AVR"),
    "normal_cdf": Function(special.ndtr, "normal_cdf", _normal_cdf, "nowhere"),
    # Only asked for probabilities at least 1e-7 from 0 and from 1.
    "normal_quantile": Function(special.ndtri, "normal_quantile", _normal_quantile, "nowhere"),
    "position": Function(_numpy_position, "position", _position),
}
