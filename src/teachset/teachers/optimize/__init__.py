"""Rows moved by gradient, with the learner's own problem inside the loop."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from teachset.errors import NotTeachable, TeachingError, UnsupportedModel
from teachset.limits import check_count
from teachset.models.reading import Hinge
from teachset.teachers.base import Job
from teachset.teachers.optimize.box import make_box
from teachset.teachers.optimize.classes import ClassifierRun
from teachset.teachers.optimize.regression import RegressorRun
from teachset.teachers.runs import Run, RunTeacher


@dataclass(frozen=True)
class Optimize(RunTeacher):
    """Teach by moving made rows until the learner's optimum predicts as the target does.

    A classifier keeps the target's predictions, not the scale of its scores or its probabilities.
    The rows can hold fractions in whole-number columns; `Select` gives real rows.

    Parameters
    ----------
    bounds : "data", None, tuple or list, default="data"
        Where rows may lie, in the user's units. "data" is the range of each column of ``X``, and
        None is anywhere. A tuple is ``(low, high)``, each one number or one for each column. A list
        or an array of shape (n_features, 2) holds a pair ``(low, high)`` for each column.
    max_iter : int, optional
        The most gradient steps for one set. Fewer steps also use fewer reference points. By
        default 600 for a classifier and 300 for a regressor.
    restarts : int, default=1
        Build each set this many times from different starts, and keep the best. With ``n_jobs``
        the restarts run side by side.
    """

    bounds: Any = "data"
    max_iter: int | None = None
    restarts: int = 1

    def __post_init__(self) -> None:
        check_count(self.max_iter, "max_iter")
        check_count(0 if self.restarts is None else self.restarts, "restarts")
        if isinstance(self.bounds, str) and self.bounds != "data":
            raise TeachingError(
                f"bounds must be 'data', None or limits for each column; got {self.bounds!r}."
            )

    def _restarts(self) -> int:
        return self.restarts

    def _prepare(self, job: Job) -> Run:
        target, problem = job.target, job.target.reading.problem
        if problem is None:
            raise UnsupportedModel(
                f"Optimize cannot move rows for a {target.name}. It supports SVC, SVR, "
                "KernelPerceptron, KernelRidge and GaussianProcessRegressor. Use teacher=Exact() "
                "or Select(), or imitate the model with learner=SVC(kernel='linear')."
            )
        if target.placement is None:
            raise NotTeachable(
                "Optimize makes new rows, but the pipeline's steps cannot be inverted, or X holds "
                "text or missing values. Use teacher=Select() for real rows."
            )
        assert job.points is not None
        stationary = problem.kernel.stationary
        origin = job.points.mean(axis=0) if stationary else np.zeros(job.points.shape[1])
        box = make_box(target.placement, self.bounds, origin)
        if isinstance(problem, Hinge):
            return ClassifierRun(job, problem, box, self.max_iter)
        return RegressorRun(job, problem, box, self.max_iter)
