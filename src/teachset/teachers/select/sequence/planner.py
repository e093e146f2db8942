"""Plan the order of a classifier's rows.

The greedy teacher aims each step at the target. Here that is only the first draft. The gradient
of the final distance in each state along the way then gives every step a waypoint of its own,
which allows for what the later steps will do, and the next draft chases the waypoints.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment, minimize
from sklearn.utils.extmath import row_norms

from teachset._util.arrays import Floats, Ints, blocks, dense
from teachset.models.descent import Pass
from teachset.models.forms import SequenceForm
from teachset.teachers.select.budget import BUDGET


@dataclass(frozen=True)
class ParameterNorm:
    """A squared length of parameters, which have the shape (..., n_scores, n_features + 1)."""

    points: Floats | None = None
    """With these, the sum of the squared scores there. Without, the plain length."""
    centred: bool = False
    """Whether to ignore what all classes share, which moves no boundary."""

    def __call__(self, lines: Floats) -> Floats:
        """Return half the gradient of the squared length."""
        lines = lines - lines.mean(axis=-2, keepdims=True) if self.centred else lines
        if self.points is None:
            return lines
        flat = lines.reshape(-1, lines.shape[-1]).T
        return (self.points.T @ (self.points @ flat)).T.reshape(lines.shape)

    def square(self, lines: Floats) -> float:
        return float(np.vdot(lines, self(lines)))

    def of_rows(self, rows: Floats) -> Floats:
        found = []
        for part in blocks(rows.shape[0], 1, 512):
            seen = rows[part] if self.points is None else rows[part] @ self.points.T
            found.append(row_norms(seen, squared=True))
        return np.concatenate(found).ravel()


@dataclass(frozen=True)
class Route:
    order: Ints
    cost: float


class Planner:
    def __init__(
        self, form: SequenceForm, points: Floats, labels: Ints, pace: float, norm: ParameterNorm
    ) -> None:
        self.form, self.labels, self.pace, self.norm = form, labels, pace, norm
        self.rows, self.n_classes = extended(points, pace), int(labels.max()) + 1
        n_scores = len(form.coef)
        positive = labels == np.arange(self.n_classes)[-n_scores:, None]
        self.signs = np.where(positive, 1.0, -1.0)
        self.strengths = np.where(positive, form.sides[1][:, None], -form.sides[0][:, None])
        self.heights = norm.of_rows(self.rows)
        self.shape = n_scores, self.rows.shape[1]
        self.step_work = n_scores * (2 * self.rows.size + 60 * len(labels) + 20 * self.shape[1])

    def greedy(self, goal: Floats, size: int, progress: Callable[[], None]) -> Ints:
        return self._chase(self.walk(size), lambda t: goal, None, progress)

    def plan(self, goal: Floats, start: Ints, effort: float, progress: Callable[[], None]) -> Route:
        """Search for a sequence that is no worse than ``start`` or any first part of it."""
        walk, size = self.walk(len(start)), len(start)
        sweeps = effort * BUDGET.plan_work / (size * (self.step_work + 3e5))
        current, best = self._costed(start, goal), self._cut(start, goal)

        def proposals() -> Iterator[Ints]:
            yield from refinements()
            # Where steps are coarse, a cautious start stands still and no refinement frees it.
            before = current.cost
            for caution in (0.5, 0.2, 0.05):
                yield self._chase(walk, lambda t: goal, None, progress, caution)
            if current.cost < before:
                yield from refinements()

        def refinements() -> Iterator[Ints]:
            if not self._fits(size):
                return
            idle = 0
            for turn in range(int(np.clip(sweeps / 2, 1, BUDGET.most_refinements))):
                before = current.cost
                yield self._reordered(current.order, goal)
                for reserved in (None, current.order):
                    waypoints = self._waypoints(current.order, goal, 2.0 ** ((turn + 1) % 3 - 1))
                    yield self._chase(walk, waypoints, reserved, progress)
                    if current.cost < before:
                        break
                if (idle := (idle + 1) * (current.cost > 0.999 * before)) == 3:
                    return

        for order in proposals():
            current = min(current, self._costed(order, goal), key=lambda plan: plan.cost)
            best = min(best, self._cut(order, goal), key=lambda plan: plan.cost)
        return best

    def weights(
        self, order: Ints, goal: Floats, effort: float, progress: Callable[[], None]
    ) -> Floats:
        """Find sample weights that bring the end nearer the goal, by descent on their logs."""
        best = self._costed(order, goal).cost, np.ones(len(order))

        def cost(logs: Floats) -> tuple[float, Floats]:
            nonlocal best
            walk = self.walk(len(order), np.exp(logs))
            states, slopes, error = self._adjoints(order, goal, walk)
            square = self.norm.square(error) + 1e-300
            progress()
            if not np.isfinite(square):
                return 1e3, np.zeros(len(logs))
            best = min(best, (square, np.exp(logs)), key=lambda option: option[0])
            steps = map(np.subtract, states[1:], map(shrunk, states, walk.shrinks))
            return np.log(square), 2 * np.array(list(map(np.vdot, slopes, steps))) / square

        options = {"maxfun": int(20 + effort * 30_000 / (len(order) + 100))}
        bounds, start = [(-12, 12)] * len(order), np.zeros(len(order))
        if self._fits(len(order)):
            minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        return best[1]

    def end_of(self, order: Ints) -> Floats:
        walk = self.walk(len(order))
        return _result(walk, self._states(order, walk))

    def _fits(self, size: int) -> bool:
        return size * self.shape[0] * self.shape[1] <= BUDGET.most_state_cells

    def walk(self, size: int, weights: Floats | float = 1.0) -> Pass:
        walk = self.form.schedule.over(size, self.pace)
        return replace(walk, rates=walk.rates * weights)

    def duals(self, states: Floats) -> Floats:
        """Return every row's dual coefficient at a rate of 1: shape (..., n_scores, n_rows)."""
        return self.strengths * self.form.loss.dual(self._gaps(states, self.rows, slice(None)))

    def _gaps(self, states: Floats, rows: Floats, which: Ints | slice) -> Floats:
        """Return one less each row's margin: shape (..., n_scores, n_rows)."""
        # The rows end in the intercept's pace, but a score takes all of the intercept.
        scores = _products(states, rows) + (1 - self.pace) * states[..., -1:]
        return 1 - self.signs[:, which] * scores

    def _states(self, order: Ints, walk: Pass) -> Iterator[Floats]:
        """Yield the parameters after each row."""
        state: Floats = np.zeros(self.shape)
        for t, number in enumerate(order):
            row, own = dense(self.rows[number]).reshape(1, -1), slice(number, number + 1)
            dual_coef = self.strengths[:, own] * self.form.loss.dual(self._gaps(state, row, own))
            state = shrunk(state, walk.shrinks[t]) + walk.rates[t] * dual_coef * row
            yield state

    def _costed(self, order: Ints, goal: Floats) -> Route:
        return Route(
            order, float(np.nan_to_num(self.norm.square(self.end_of(order) - goal), nan=np.inf))
        )

    def _cut(self, order: Ints, goal: Floats) -> Route:
        """Stop a sequence where it is nearest the goal, once every class has had a row."""
        costs, average = [], self.form.schedule.average
        total: Floats = np.zeros(self.shape)
        for t, state in enumerate(self._states(order, self.walk(len(order))), 1):
            total = total + (state - total) / (t - average + 1) if 0 < average <= t else state
            costs.append(self.norm.square(total - goal))
        first = np.unique(self.labels[order], return_index=True)[1].max()
        last = first + int(np.nan_to_num(costs[first:], nan=np.inf).argmin())
        return Route(order[: last + 1], costs[last])

    def _chase(
        self,
        walk: Pass,
        waypoint: Callable[[int], Floats],
        reserved: Ints | None,
        progress: Callable[[], None],
        caution: float = 1.0,
    ) -> Ints:
        """Follow waypoints greedily. A ``reserved`` row may not be taken before its turn.

        With ``caution`` below 1, early steps may overshoot, and leave later ones to mend that.
        """
        size = len(walk.rates)
        state: Floats = np.zeros(self.shape)
        order, missing = np.zeros(size, dtype=int), np.ones(self.n_classes, dtype=bool)
        for t in range(size):
            dual_coef = walk.rates[t] * self.duals(state)
            state = shrunk(state, walk.shrinks[t])
            slopes = self.norm(state - waypoint(t))
            squares = (dual_coef**2).sum(axis=0)
            if self.norm.centred:
                squares -= dual_coef.sum(axis=0) ** 2 / self.shape[0]
            squares *= caution ** min(1, 3 * (size - 1 - t) / size)
            costs = (
                2 * (dual_coef * _products(slopes, self.rows)).sum(axis=0) + squares * self.heights
            )
            costs[~(costs < 1e300)] = 1e300
            if reserved is not None:
                costs[reserved[t + 1 :]] = 2e300
            costs[order[:t]] = np.inf
            if missing.sum() >= size - t:  # The learner needs a row of every class.
                costs[~missing[self.labels]] = np.inf
            order[t] = chosen = costs.argmin()
            state = state + dual_coef[:, chosen, None] * dense(self.rows[chosen]).reshape(1, -1)
            missing[self.labels[chosen]] = False
            if t % 64 == 0:
                progress()
        return order

    def _adjoints(
        self, order: Ints, goal: Floats, walk: Pass
    ) -> tuple[list[Floats], list[Floats], Floats]:
        """Return all the states, half the cost's gradient in each after zero, and the error."""
        states = [np.zeros(self.shape), *self._states(order, walk)]
        error = _result(walk, states[1:]) - goal
        final, slopes = self.norm(error), []
        slope: Floats = np.zeros(self.shape)
        for t in reversed(range(len(order))):
            slope = slope + walk.shares[t] * final
            slopes.append(slope)
            row, own = dense(self.rows[order[t]]).reshape(1, -1), slice(order[t], order[t] + 1)
            curvature = self.form.loss.dual_slope(self._gaps(states[t], row, own))
            response = walk.rates[t] * np.abs(self.strengths[:, own]) * curvature * (slope @ row.T)
            slope = shrunk(slope, walk.shrinks[t]) - response * np.append(row[0, :-1], 1.0)
        return states, slopes[::-1], error

    def _waypoints(self, order: Ints, goal: Floats, boldness: float) -> Callable[[int], Floats]:
        """Move each state as far against the final error as that error depends on it."""
        states, slopes, error = self._adjoints(order, goal, self.walk(len(order)))
        if self.norm.points is None:
            return lambda t: states[t + 1] - boldness * slopes[t]
        shares = [np.vdot(slope, error) / (self.norm.square(error) + 1e-300) for slope in slopes]
        return lambda t: states[t + 1] - boldness * np.clip(shares[t], 0, 1) * error

    def _reordered(self, order: Ints, goal: Floats) -> Ints:
        """Put each row at the turn where it does most good, to first order."""
        rows, walk = self.rows[order], self.walk(len(order))
        states, slopes, _ = self._adjoints(order, goal, walk)
        costs = np.empty((len(order), len(order)))
        for t, slope in enumerate(slopes):
            dual_coef = self.strengths[:, order] * self.form.loss.dual(
                self._gaps(states[t], rows, order)
            )
            costs[t] = walk.rates[t] * (dual_coef * _products(slope, rows)).sum(axis=0)
        return order[linear_sum_assignment(costs)[1]] if np.isfinite(costs).all() else order


def extended(points: Floats, last: float) -> Floats:
    """Add one more column. Only rows that are mostly zeros stay sparse."""
    column = np.full((points.shape[0], 1), last)
    if not sparse.issparse(points):
        return np.hstack([points, column])
    joined = sparse.hstack([points, column], format="csr")
    return joined if joined.nnz < 0.1 * np.prod(joined.shape) else joined.toarray()


def _result(walk: Pass, states: Iterable[Floats]) -> Floats:
    return np.asarray(sum(map(np.multiply, walk.shares, states)))


def _products(lines: Floats, rows: Floats) -> Floats:
    return (lines.reshape(-1, lines.shape[-1]) @ rows.T).reshape(*lines.shape[:-1], -1)


def shrunk(states: Floats, shrink: float) -> Floats:
    """Shrink the coefficients by the penalty, which spares the intercept."""
    found = states * shrink
    found[..., -1] = states[..., -1]
    return found
