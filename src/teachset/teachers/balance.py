"""When an SVC's set must hold as many rows of each class.

Its dual coefficients sum to zero, so one row too many in a class is either free or idle. Both put
that row on the margin, or beyond it. With a small ``C``, few rows cannot make scores that large.
The intercept then goes to the margin instead, and the student gives one class everywhere.
"""

import numpy as np

from teachset._util.arrays import Floats
from teachset.models.problems import Hinge
from teachset.teachers.base import Job
from teachset.teachers.budget import BUDGET


def reach(scores: Floats, signs: Floats) -> float:
    """Return the least range that any score has on its own rows. Margin to margin is 2.

    Both arguments have shape (n_scores, n_rows). A sign is zero where a row takes no part.
    """
    highest, lowest = (np.where(signs != 0, side * scores, -np.inf).max(axis=1) for side in (1, -1))
    return float(np.min(highest + lowest))


def needs_balance(scores: Floats, signs: Floats) -> bool:
    return reach(scores, signs) < BUDGET.least_reach


def is_out_of_reach(job: Job, size: int) -> bool:
    """Tell whether the classes may need a balance that their unequal weights rule out."""
    problem = job.core.problem
    if not (isinstance(problem, Hinge) and problem.intercept) or job.objective.pins():
        return False
    each = size // len(problem.penalties)
    return len(set(problem.penalties)) > 1 and 1 < strength_for(job) / max(each, 1) < 1e6


def strength_for(job: Job) -> float:
    """Return a round factor on ``C`` at which a few rows reach the margins."""
    problem, some = job.core.problem, job.points[:200]
    assert isinstance(problem, Hinge)
    height = problem.kernel.gram(some, some).diagonal().mean()
    return float(f"{BUDGET.ample_penalty / (problem.penalties.min() * height + 1e-300):.1g}")
