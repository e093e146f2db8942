"""Frozen kernels: Gram matrix, gradient in the points, explicit features."""

from teachset.errors import UnsupportedModel
from teachset.kernels.base import DotKernel, Kernel
from teachset.kernels.polynomial import Polynomial
from teachset.kernels.stationary import Gaussian, Laplacian, Matern, Stretched
from teachset.wording import IMITATE, Words

__all__ = [
    "DotKernel",
    "Gaussian",
    "Kernel",
    "Laplacian",
    "Matern",
    "Polynomial",
    "Stretched",
    "named_kernel",
]


def named_kernel(name: object, *, gamma: float, degree: float, coef0: float) -> Kernel:
    """Return the kernel that scikit-learn calls ``name``."""
    match name:
        case "linear":
            return Polynomial(degree=1, gamma=1.0, coef0=0.0)
        case "poly" | "polynomial":
            if degree < 1 or degree != int(degree) or coef0 < 0:
                raise UnsupportedModel(
                    "A polynomial kernel needs a whole degree of at least 1 and coef0 >= 0 to be "
                    f"positive definite; got degree={degree}, coef0={coef0}.",
                    "Refit with those.",
                    IMITATE,
                )
            return Polynomial(degree=int(degree), gamma=float(gamma), coef0=float(coef0))
        case "rbf":
            return Gaussian(float(gamma))
        case "laplacian":
            return Laplacian(float(gamma))
        case "precomputed":
            raise UnsupportedModel(
                "The kernel is 'precomputed', so the model takes kernel values and not rows.",
                Words(
                    "Put a FunctionTransformer that computes them before it in a Pipeline, and "
                    "pass the rows as {X} with {auto}."
                ),
            )
    kind = repr(name) if isinstance(name, str) else "a callable"
    raise UnsupportedModel(
        f"The kernel is {kind}, but teachset can only place rows for the 'linear', 'poly', 'rbf' "
        "and 'laplacian' kernels.",
        "Refit with one of those.",
        IMITATE,
    )
