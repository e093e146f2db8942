"""A quick stand-in for the student, which learns how each column should be warped and weighed.

A student of m rows is a network of m Gaussian bumps. This one is trained directly, without the
learner's problem inside the loop, so a step takes a millisecond.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from teachset._util.arrays import Floats, Ints
from teachset.data.encoding import Geometry

_STEPS = 400
_BATCH = 512
_RATE = 0.04
# A column may be warped this much more sharply than its typical deviation.
_SHARPEST = 30.0


@dataclass(frozen=True)
class Goal:
    values: Floats
    """Shape (n, n_outputs): standardised outputs, or each class's chance."""
    chances: bool
    weight: Floats

    def residual(self, rows: Ints, scores: Floats) -> Floats:
        """Return the loss's downhill slope in the scores: squared error, or cross-entropy."""
        return self.values[rows] - (softmax(scores, axis=1) if self.chances else scores)


class Network:
    """The bumps, and a warp and a weight for each column.

    Columns are measured from their 1% quantile to their 99%, so a new warp moves no bump far.
    """

    def __init__(self, table: Floats, n_numbers: int) -> None:
        self.n_numbers, self.median = n_numbers, np.nanmedian(table, axis=0)
        gaps = np.abs(table - self.median)
        self.unit = np.array(
            [np.median(own[own > 0]) if (own > 0).any() else 1 for own in gaps.T], float
        )
        self.median[n_numbers:], self.unit[n_numbers:] = 0.0, 1.0
        self.table = ((table - self.median) / self.unit).clip(-1e15, 1e15).astype(np.float32)
        self.extent = np.stack([np.nanmin(self.table, axis=0), np.nanmax(self.table, axis=0)])
        ends = np.nanquantile(self.table, [0.01, 0.99], axis=0, method="nearest")
        self.ends = np.where(ends[1] > ends[0], ends, self.extent)
        self.ends[1] += self.ends[1] == self.ends[0]

        skewed = np.abs(self.ends).max(axis=0)[:n_numbers] > 6
        self.centre, self.log_knee = np.zeros(n_numbers), np.log(np.where(skewed, 1.0, 6.0))
        self.fill = np.zeros(table.shape[1])
        levelled = self._levelled(self.table)[0][:-2]
        self.fill = np.nanmedian(levelled, axis=0).astype(float)
        # The floor keeps a nearly constant column's few odd values from dominating.
        self.pace = np.maximum(np.nanstd(levelled, axis=0), 0.15).astype(float)
        self.pace[n_numbers:] = 0.5
        total = float(np.nanvar(levelled / self.pace, axis=0).sum()) or 1.0
        self.log_weight = -np.log(self.pace * math.sqrt(total))
        self.bumps = np.zeros((0, table.shape[1]))

    def _levelled(self, rows: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the warped rows and two ends, the warp's arguments, and the ends unscaled."""
        warped, k = np.vstack([rows, self.ends]), self.n_numbers
        inner = (warped[:, :k] - self.centre.astype(warped.dtype)) / np.exp(
            self.log_knee, dtype=warped.dtype
        )
        warped[:, :k] = np.arcsinh(inner)
        return (warped - warped[-2]) / (warped[-1] - warped[-2]), inner, warped[-2:]

    def _features(self, levelled: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the weighed points and bumps, and each bump's height at each point."""
        weight = np.exp(self.log_weight).astype(levelled.dtype)
        points = np.where(np.isnan(levelled), self.fill.astype(weight.dtype), levelled) * weight
        bumps = self.bumps.astype(weight.dtype) * weight
        squares = (points**2).sum(axis=1)[:, None] - 2 * points @ bumps.T + (bumps**2).sum(axis=1)
        return points, bumps, np.exp(-np.minimum(squares, 30))

    def gradients(self, rows: Floats, d_heights_of: Callable[[Floats], Floats]) -> list[Floats]:
        """Return the downhill slope in each of `parameters`, given that in the bumps' heights."""
        levelled, inner, ends = self._levelled(rows)
        points, bumps, heights = self._features(levelled[:-2])
        d_exponents = (d_heights_of(heights) * heights).astype(points.dtype)
        d_points = 2 * (d_exponents @ bumps - d_exponents.sum(axis=1)[:, None] * points)
        d_bumps = 2 * (d_exponents.T @ points - d_exponents.sum(axis=0)[:, None] * bumps)
        d_log_weight = (d_points * points).sum(axis=0) + (d_bumps * bumps).sum(axis=0)
        weight, missing, k = np.exp(self.log_weight), np.isnan(rows), self.n_numbers
        d_fill = (d_points * missing).sum(axis=0) * weight

        own, level = (d_points * ~missing)[:, :k], np.nan_to_num(levelled[:-2, :k])
        d_high = -(own * level).sum(axis=0)
        inner = np.nan_to_num(inner)
        d_inner = np.vstack([own, -own.sum(axis=0) - d_high, d_high]) / np.sqrt(1 + inner**2)
        factor = (weight / (ends[1] - ends[0]))[:k]
        d_centre = -d_inner.sum(axis=0) * factor / np.exp(self.log_knee)
        d_log_knee = -(d_inner * inner).sum(axis=0) * factor
        return [d_bumps * weight, d_log_weight, d_fill, d_centre, d_log_knee]

    @property
    def parameters(self) -> list[Floats]:
        return [self.bumps, self.log_weight, self.fill, self.centre, self.log_knee]

    def train(
        self, goal: Goal, size: int, ridge: float, rng: np.random.Generator, *, moves: bool
    ) -> None:
        """Run Adam on the parameters, with a Newton step on the coefficients at each batch."""
        chance, k = goal.weight / goal.weight.sum(), self.n_numbers
        batches = rng.choice(len(chance), (_STEPS, max(_BATCH, 6 * size)), p=chance)
        seeds = self.table[rng.choice(len(chance), size, replace=size > len(chance), p=chance)]
        self.bumps = self._levelled(seeds)[0][:-2].astype(float)
        self.bumps = np.where(np.isnan(self.bumps), self.fill, self.bumps)
        coef = np.zeros((size + 1, goal.values.shape[1]))

        def d_heights_of(heights: Floats) -> Floats:
            basis = np.column_stack([heights, np.ones(len(heights))])
            hessian = basis.T @ basis * ((0.25 if goal.chances else 1) / len(basis))
            slope = basis.T @ goal.residual(batch, basis @ coef) / len(basis) - ridge * coef
            coef[:] += np.linalg.solve(hessian + ridge * np.eye(size + 1), slope)
            return goal.residual(batch, basis @ coef) @ coef[:-1].T

        means = [np.zeros_like(p) for p in self.parameters]
        squares = [np.zeros_like(p) for p in self.parameters]
        for step, batch in enumerate(batches, start=1):
            rate = _RATE * min(1.0, 2 - 2 * step / (_STEPS + 1)) * math.sqrt(1 - 0.99**step)
            paces = [
                2 * self.pace * moves,
                1.0,
                self.pace,
                0.3 * np.exp(self.log_knee).clip(0, 2),
                1.5,
            ]
            found = self.gradients(self.table[batch], d_heights_of)
            for own, slope, mean, square, pace in zip(
                self.parameters, found, means, squares, paces, strict=True
            ):
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope**2 - square)
                own += rate * pace * mean / (np.sqrt(square) + 1e-12)
            self.log_knee.clip(-math.log(_SHARPEST), 5, out=self.log_knee)
            self.centre.clip(*self.extent[:, :k], out=self.centre)
            if moves:
                self.bumps.clip(*self._levelled(self.extent)[0][:2], out=self.bumps)

    def geometry(self) -> Geometry:
        levelled, _, ends = self._levelled(self.table)
        mean, k = np.nanmean(levelled[:-2], axis=0, dtype=float), self.n_numbers
        weight, length = np.exp(self.log_weight), (ends[1] - ends[0]).astype(float)
        return Geometry(
            centre=self.median[:k] + self.unit[:k] * self.centre,
            knee=self.unit[:k] * np.exp(self.log_knee),
            shift=ends[0] + length * mean,
            weight=weight / length,
            fill=(self.fill - mean) * weight,
            spread=np.nanstd(levelled[:-2], axis=0, dtype=float) * weight,
        )
