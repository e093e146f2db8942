"""One stage of the descent, on a fixed sample of reference points."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from teachset.arrays import Bools, Floats, Ints
from teachset.kernels import DotKernel, Gaussian
from teachset.models.scoring import rival_pairs
from teachset.parallel import Mapper
from teachset.teachers.optimize import curvature
from teachset.teachers.optimize.box import Box
from teachset.teachers.optimize.descent import Preconditioner, descend
from teachset.teachers.optimize.duals import PairDuals
from teachset.teachers.optimize.outer import evaluate, make_blocks
from teachset.teachers.pool import rival_chances

# A longer step can throw a row into empty space, where it has no gradient to return by.
_REACH = 0.2
_SCALE_REACH = 0.5
_PATIENCE = 10


@dataclass(frozen=True)
class Reference:
    points: Floats
    """Measured from the box's origin."""
    labels: Ints
    logits: Floats
    weight: Floats


class Stage:
    """The variables are the rows' coordinates, flattened, and then each pair's log scale."""

    def __init__(
        self,
        kernel: DotKernel,
        box: Box,
        duals: PairDuals,
        reference: Reference,
        barrier: float,
        rng: np.random.Generator,
        mapper: Mapper,
    ) -> None:
        self.kernel, self.box, self.duals, self.reference = kernel, box, duals, reference
        self.barrier, self.rng, self.mapper = barrier, rng, mapper
        self.n_pairs, self.shape = len(duals.first), (duals.n_rows, len(box.low))
        self.pairs, self.signs = rival_pairs(reference.logits.shape[1] + 1)
        self.blocks = make_blocks(
            kernel,
            reference.points,
            reference.labels,
            reference.logits,
            reference.weight,
            duals.n_rows,
        )
        chances = rival_chances(reference.logits)
        self.bend = np.cumsum(reference.weight[:, None] * chances * (1 - chances))
        self.probes = slice(None, None, len(reference.points) // 2000 + 1)
        spread = np.sqrt(reference.points[self.probes].var(axis=0).sum())
        self.reach = _REACH * min(spread, kernel.sigma if isinstance(kernel, Gaussian) else spread)

    def run(
        self,
        coordinates: Floats,
        log_scales: Floats | None,
        steps: range,
        tick: Callable[[int], None],
    ) -> tuple[Floats, Floats]:
        """Take the numbered ``steps``, or fewer if the loss stalls. ``tick`` hears each number."""
        if log_scales is None:
            log_scales = self._matching_scales(coordinates)
        x = np.concatenate([coordinates.ravel(), log_scales])
        low = np.concatenate([np.tile(self.box.low, self.shape[0]), log_scales - 10])
        high = np.concatenate([np.tile(self.box.high, self.shape[0]), log_scales + 10])
        losses: list[float] = []

        def bending(x: Floats, free: Bools) -> tuple[Preconditioner, int]:
            plan = curvature.plan(self.shape, self.duals.rows.shape[1], steps.start + len(losses))
            return self._curvature(plan, x, free), plan.lifetime

        path = descend(self._objective, x, low, high, bending, self._shorten)
        for number, (found, loss) in zip(steps, path, strict=False):
            x = found
            losses.append(loss)
            tick(number + 1)
            if len(losses) > _PATIENCE and losses[-_PATIENCE] - loss < 2e-5 * loss:
                break
        return x[: -self.n_pairs].reshape(self.shape), x[-self.n_pairs :]

    def influence(self, coordinates: Floats) -> Floats:
        """Each row's largest weight, faded if the row is far from every reference point."""
        rows = self.box.lift(coordinates)
        gram = self.kernel.gram(rows, rows)
        weights = self.duals.spread(self.duals.solve(gram, self.barrier).weights)
        nearest = np.abs(self.kernel.gram(self.reference.points[self.probes], rows)).max(axis=0)
        return np.abs(weights).max(axis=0) * np.sqrt(nearest)

    def _matching_scales(self, coordinates: Floats) -> Floats:
        """The scale at which the student's scores are about as large as the target's."""
        rows, points = self.box.lift(coordinates), self.reference.points[self.probes]
        solution = self.duals.solve(self.kernel.gram(rows, rows), self.barrier)
        scores = self.kernel.expand(points, rows, self.duals.spread(solution.weights).T)
        own = self.pairs[self.reference.labels[self.probes]]
        found = np.abs(np.take_along_axis(scores + solution.intercepts, own, axis=1)).mean()
        wanted = np.abs(self.reference.logits[self.probes]).mean()
        return np.full(self.n_pairs, np.log(0.5 * max(wanted, 1e-30) / max(found, 1e-30)))

    def _unpack(self, x: Floats) -> tuple[Floats, Floats]:
        return self.box.lift(x[: -self.n_pairs].reshape(self.shape)), x[-self.n_pairs :]

    def _objective(self, x: Floats) -> tuple[float, Floats]:
        rows, log_scales = self._unpack(x)
        found = evaluate(
            self.kernel, self.duals, rows, log_scales, self.blocks, self.barrier, self.mapper
        )
        return found.loss, np.concatenate([self.box.pull(found.d_rows).ravel(), found.d_log_scales])

    def _shorten(self, step: Floats) -> Floats:
        moves = np.linalg.norm(step[: -self.n_pairs].reshape(self.shape), axis=1) / self.reach
        rescales = np.abs(step[-self.n_pairs :]) / _SCALE_REACH
        return step / np.maximum(np.concatenate([np.repeat(moves, self.shape[1]), rescales]), 1.0)

    def _curvature(self, plan: curvature.Plan, x: Floats, free: Bools) -> Preconditioner:
        rows, log_scales = self._unpack(x)
        solution = self.duals.solve(self.kernel.gram(rows, rows), self.barrier)
        count = min(plan.n_points, max(len(self.reference.points), 100))
        each = self.bend[-1] / count
        drawn = np.searchsorted(self.bend[:-1], (np.arange(count) + self.rng.random()) * each)
        point, rival = np.divmod(drawn, self.pairs.shape[1])
        left = self.kernel.left(self.reference.points[point]).astype(self.blocks[0].left.dtype)
        sample = curvature.Sample(left, self.pairs[self.reference.labels[point], rival], each)
        return curvature.preconditioner(
            self.kernel,
            self.box,
            self.duals,
            solution,
            rows,
            np.exp(log_scales),
            sample,
            free,
            plan,
            self.mapper,
        )
