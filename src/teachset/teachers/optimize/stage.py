"""One stage of the descent, on a fixed sample of reference points."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from teachset._util.arrays import Bools, Floats
from teachset.kernels import Kernel
from teachset.teachers.optimize import curvature
from teachset.teachers.optimize.box import Box
from teachset.teachers.optimize.budget import BUDGET
from teachset.teachers.optimize.descent import Preconditioner, descend


class Stage(ABC):
    """The variables are the rows' coordinates, flattened, and then at least one log scale."""

    width: int
    """The most rows that one score depends on."""
    floor = 0.0
    """The loss of a perfect student."""
    stalled: float
    """The share of the loss above that floor which counts as next to no gain."""

    def __init__(self, kernel: Kernel, box: Box, n_rows: int, points: Floats) -> None:
        """Set up a stage on ``points``, which are measured from the box's origin."""
        self.box, self.points, self.shape = box, points, (n_rows, len(box.low))
        self.probes = slice(None, None, len(points) // 2000 + 1)
        spread = np.sqrt(points[self.probes].var(axis=0).sum()) or 1.0
        self.reach = BUDGET.reach * min(spread, kernel.sigma)

    @abstractmethod
    def loss(self, coordinates: Floats, log_scales: Floats) -> tuple[float, Floats, Floats]:
        """Return the loss, and its gradients in the lifted rows and the log scales."""

    @abstractmethod
    def curvature(
        self, coordinates: Floats, log_scales: Floats, free: Bools, plan: curvature.Plan
    ) -> Preconditioner: ...

    def run(
        self,
        coordinates: Floats,
        log_scales: Floats,
        steps: range,
        tick: Callable[[int], None],
        *,
        scale_room: float = 0.0,
        fixed: Bools | bool = False,
        pressure: float = 0.0,
    ) -> tuple[Floats, Floats]:
        """Take the numbered ``steps``, or fewer if the loss stalls.

        ``tick`` hears each number. ``pressure`` is on mixed shares, as for `Box.impurity`.
        """
        box, size = self.box, coordinates.size
        x = np.concatenate([coordinates.ravel(), log_scales])
        low = np.append(np.where(fixed, coordinates, box.low), log_scales - scale_room)
        high = np.append(np.where(fixed, coordinates, box.high), log_scales + scale_room)
        losses: list[float] = []
        priced = bool(pressure or box.conflicts)
        excess = self.loss(coordinates, log_scales)[0] - self.floor if priced else 0.0

        def landscape(x: Floats) -> tuple[float, Floats]:
            own = x[:size].reshape(self.shape)
            loss, d_rows, d_log_scales = self.loss(own, x[size:])
            gradient = box.backward(own, d_rows)
            if priced:
                price, slopes = box.impurity(own, pressure)
                loss, gradient = loss + excess * price, gradient + excess * slopes
            return loss, np.concatenate([gradient.ravel(), d_log_scales])

        def preconditioned(x: Floats, free: Bools) -> tuple[Preconditioner, int]:
            age = steps.start + len(losses)
            plan = curvature.plan(self.shape, self.width, age, int(free[:size].sum()))
            return self.curvature(x[:size].reshape(self.shape), x[size:], free, plan), plan.lifetime

        path = descend(landscape, x, low, high, preconditioned, self._shorten)
        for number, (x, loss) in zip(steps, path, strict=False):  # noqa: B007
            losses.append(loss)
            tick(number + 1)
            earlier = losses[-BUDGET.patience] if len(losses) > BUDGET.patience else np.inf
            if earlier - loss < self.stalled * (loss - self.floor):
                break
        return box.settled(x[:size].reshape(self.shape)), x[size:]

    def _shorten(self, step: Floats) -> Floats:
        size = self.shape[0] * self.shape[1]
        moves = np.linalg.norm(step[:size].reshape(self.shape), axis=1) / self.reach
        return np.append(
            step[:size] / np.repeat(np.maximum(moves, 1.0), self.shape[1]), step[size:]
        )
