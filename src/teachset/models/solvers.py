"""Solver settings under which a linear learner reaches its optimum on a tiny set."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.linear_model import (
    ElasticNet,
    GammaRegressor,
    LinearRegression,
    LogisticRegression,
    Perceptron,
    PoissonRegressor,
)
from sklearn.svm import SVC, LinearSVC, LinearSVR

from teachset.models.core import Core, Pins

_STOPS_SHORT = "the solver would stop short of the optimum"
_OTHER_SOLVER = "the model's own is less accurate on these rows; the objective is the same"


def tighter_settings(core: Core, n_rows: int, n_features: int) -> Iterator[Pins]:
    """Yield settings to try in turn, the model's own solver first. None changes the objective."""
    learner = core.base
    # A pass costs about a step for each cell, so a solver that stalls gives up within seconds.
    passes = int(np.clip(10 ** int(np.log10(1e9 / (n_rows * (n_features + 20)))), 1e3, 1e6))

    def tight(tol: float, max_iter: int) -> dict[str, tuple[Any, str]]:
        return {"tol": (tol, _STOPS_SHORT), "max_iter": (max_iter, _STOPS_SHORT)}

    if isinstance(learner, Perceptron):
        yield {"shuffle": (False, "the result depends on the order of the rows")}
    elif isinstance(learner, LinearRegression):
        yield {}
    elif isinstance(learner, ElasticNet):
        yield tight(1e-12, passes)
    elif isinstance(learner, GammaRegressor | PoissonRegressor):
        yield from (tight(tol, 1_000) for tol in (1e-12, 1e-9))
        for tol in (1e-12, 1e-9) if n_features <= 500 else ():
            yield tight(tol, 1_000) | {"solver": ("newton-cholesky", _OTHER_SOLVER)}
    elif isinstance(learner, SVC):
        yield tight(1e-10, 10**6) | {"max_iter": (10**6, "rounding can keep the solver going")}
    elif isinstance(learner, LinearSVC | LinearSVR):
        yield tight(1e-10, passes)
        if "squared" in learner.loss:
            for dual in (False, True):
                yield tight(1e-12, passes) | {"dual": (dual, _OTHER_SOLVER)}
    elif isinstance(learner, LogisticRegression):
        steps = passes if learner.solver in ("liblinear", "sag", "saga") else 1_000
        # Too tight a tolerance makes a line search warn that it cannot get there.
        yield from (tight(tol, steps) for tol in (1e-12, 1e-9))
        if learner.solver == "liblinear":  # No other solver penalises the intercept.
            yield tight(1e-12, steps) | {"dual": (not learner.dual, _OTHER_SOLVER)}
            return
        # The Hessian of the second is square in the number of features.
        for solver in ["newton-cg", "newton-cholesky"][: 1 + (n_features <= 500)]:
            for tol in (1e-12, 1e-15, 1e-18, 1e-9):
                yield tight(tol, 1_000) | {"solver": (solver, _OTHER_SOLVER)}
    else:
        yield {} if learner.solver in ("auto", "cholesky", "svd") else tight(1e-12, passes)
        # A student that is fitted to sparse rows, as the model was, cannot use this one.
        if getattr(core.fitted, "solver_", None) != "sparse_cg":
            yield {"solver": ("svd", _OTHER_SOLVER)}
