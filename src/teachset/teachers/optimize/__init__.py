"""Rows moved by gradient, with the learner's own problem inside the loop."""

import numbers
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from teachset.data.space import LinearSpace
from teachset.errors import NotTeachable, TeachingError, UnsupportedModel
from teachset.limits import check_count
from teachset.models.opaque import Opaque
from teachset.models.problems import Hinge, Problem, Prototypes, Squares, Tube
from teachset.teachers.base import Job
from teachset.teachers.builders import Builder, SizedTeacher
from teachset.teachers.optimize.box import Box
from teachset.teachers.optimize.classes import ClassifierOptimizer
from teachset.teachers.optimize.prototypes import PrototypeOptimizer
from teachset.teachers.optimize.regression import RegressorOptimizer
from teachset.wording import Words


@dataclass(frozen=True)
class Optimize(SizedTeacher):
    """Teach by moving made rows until the learner's optimum predicts as the target does.

    What it keeps is set by `teach`'s ``metric``. In a table with categories or missing values,
    every row is valid and has the table's own types. For `condense`, the rows and their weights
    move to match the data.

    Parameters
    ----------
    bounds : "data", None, dict, tuple or list, default="data"
        Where rows may lie, in the user's units. "data" is the range of each column of ``X``, and
        None is anywhere. A dict, such as ``{"age": (18, 90)}``, gives pairs by name, or for an
        array by position, with None for no limit, and the other columns keep their range. A tuple
        is ``(low, high)``, each one number or one for each column. A list or an array of shape
        (n_features, 2) holds a pair for each column. pandas objects are matched to a data frame's
        columns by name.
    max_iter : int, optional
        The most gradient steps for one descent, besides a few for each round of rounding. A set
        takes one descent for each ``C`` that is tried. Fewer steps also use fewer reference points.
        By default a classifier's go on while held-back points gain, up to 1,200, or for 120 on a
        table that is mostly categories. A regressor takes 300, nearest neighbours 480, and
        `condense` 150.
    restarts : int, default=1
        Build each set this many times from different starts, and keep the best. With ``n_jobs``
        the restarts run side by side.
    decimals : int, "data" or None, default=None
        Round the rows, while they are being optimised, to this many decimals. "data" is as many as
        each column of ``X`` shows, so that whole-number columns get whole numbers.
    """

    bounds: Any = "data"
    max_iter: int | None = None
    restarts: int = 1
    decimals: int | Literal["data"] | None = None

    def __post_init__(self) -> None:
        check_count(self.max_iter, "max_iter")
        check_count(0 if self.restarts is None else self.restarts, "restarts")
        if isinstance(self.bounds, str) and self.bounds != "data":
            raise TeachingError(
                f"bounds must be 'data', None or limits for each column; got {self.bounds!r}."
            )
        whole = isinstance(self.decimals, numbers.Integral) and not isinstance(self.decimals, bool)
        if not (self.decimals in (None, "data") or (whole and self.decimals in range(16))):
            raise TeachingError(
                f"decimals must be 'data', None or a whole number up to 15; got {self.decimals!r}."
            )

    @property
    def _restarts(self) -> int:
        return self.restarts

    def _refusal(self, job: Job) -> TeachingError | None:
        if refusal := super()._refusal(job):
            return refusal
        if not (problem := job.core.problem).differentiable:
            return UnsupportedModel(
                f"Optimize cannot move rows for a {job.core.name}. It supports support vector "
                "machines, kernel perceptrons, kernel ridges, Gaussian processes, centroids and "
                "Euclidean neighbours.",
                Words(
                    "Use {select}." if isinstance(job.core, Opaque) else "Use {exact} or {select}."
                ),
            )
        by_one = isinstance(problem, Prototypes) and not problem.pooled
        if by_one and job.objective.keeps != "predictions":
            cause = "Optimize teaches one nearest neighbour, which gives no probability but 0 or 1."
            return UnsupportedModel(cause, Words("Use {select}."))
        if not job.space.linear:
            return NotTeachable(
                "Optimize makes new rows, but X holds documents or too many columns, or the "
                "pipeline's steps join columns in a way that cannot be inverted.",
                Words("Use {select} for real rows."),
            )
        return None

    def _builder(self, job: Job) -> Builder:
        points, problem, space = job.points, job.core.problem, job.space
        assert isinstance(space, LinearSpace)
        origin = points.mean(axis=0) if problem.kernel.stationary else np.zeros(points.shape[1])
        box = Box.of(space, self.bounds, self.decimals, origin)
        job = replace(job, space=box.space)
        return _OPTIMIZERS[type(problem)](job, problem, box, self.max_iter)


_OPTIMIZERS: dict[type[Problem], Callable[..., Builder]] = {
    Hinge: ClassifierOptimizer,
    Prototypes: PrototypeOptimizer,
    Squares: RegressorOptimizer,
    Tube: RegressorOptimizer,
}
