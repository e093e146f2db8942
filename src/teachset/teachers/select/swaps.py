"""Predict what adding, swapping or reweighting rows would do to a classifier's loss.

A row adds its kernel function, times its dual coefficient, to a score. The other rows' coefficients
then adjust, each by the curvature of its own loss, which takes their shares out of that function.
The loss is taken as quadratic in what is left. Each score is treated by itself, and their gains are
summed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from teachset._util.arrays import Floats, Ints
from teachset.teachers.select.budget import BUDGET
from teachset.teachers.select.kernel import overlap
from teachset.teachers.select.subsets import Fitter, SubsetFit


@dataclass(frozen=True)
class ScoreOverlaps:
    """One score, and the overlaps of the kernel functions of the candidates that take part."""

    number: int
    places: Ints
    """Each candidate's line in ``overlaps``. The intercept's comes last."""
    overlaps: Floats
    curvature: Floats
    """Each reference point's weight in them."""


class SwapGains:
    def __init__(self, fitter: Fitter) -> None:
        self.fitter, problem = fitter, fitter.problem
        takes_part = np.pad(
            problem.class_loss.limits[:, problem.labels] != 0, [(0, 0), (0, 1)], "maximum"
        )
        order = np.argsort(-problem.hessian.sum(axis=1))[
            : BUDGET.scores_a_class * len(problem.classes)
        ]
        self.by_score: list[ScoreOverlaps] = []
        for score in np.sort(order):
            lines, shared = np.flatnonzero(takes_part[score]), takes_part.all()
            if not (shared and self.by_score):
                curvature = (
                    problem.hessian.sum(axis=0) if shared else problem.hessian[score] + 1e-30
                )
                curvature = curvature / curvature.sum()
                overlaps = overlap(problem.features, curvature, lines)
            self.by_score.append(
                ScoreOverlaps(score, np.cumsum(takes_part[score]) - 1, overlaps, curvature)
            )

    def effects(
        self, fit: SubsetFit, weight: Floats, offered: Ints, label: int | None = None
    ) -> Iterator["Effect"]:
        """Yield the effect on each score, or on each that the class ``label`` takes part in."""
        problem, members = self.fitter.problem, fit.subset.members
        limit = problem.class_loss.limits
        by_score = [c for c in self.by_score if label is None or limit[c.number, label]]
        scores = np.array([score.number for score in by_score], dtype=int)
        at_rows = self.fitter.at_rows(fit, scores)[:, offered]
        margins = replace(problem.class_loss, limits=limit[scores]).margins(
            at_rows, problem.labels[offered]
        )
        span = slice(offered.min(), offered.max() + 1)
        close = 3 * len(offered) > span.stop - span.start
        # Where a score's scale is free, a change along the score itself costs nothing.
        weighted = np.array(
            [c.curvature * fit.scores[c.number] for c in by_score], dtype=np.float32
        )
        lengths = np.sqrt(np.einsum("sn,sn->s", weighted, fit.scores[scores])) + 1e-30
        free = self.fitter.drifts and problem.scheme.by_pairs
        vectors = np.vstack([fit.slopes[scores], weighted * free / lengths[:, None]])
        slopes = np.zeros((len(vectors), len(problem.features)))
        for lines in span if close else offered, np.append(members, -1):
            slopes[:, lines] = (
                vectors @ problem.features[lines].T
                if len(vectors) > 2
                else [problem.features[lines] @ vector for vector in vectors]
            )
        scaled = fit.scales[:, None].astype(np.float32) * fit.scores
        curvatures = problem.curvature(scaled, weight).sum(axis=1) * fit.scales**2
        for score, own, slope, along in zip(by_score, margins, *np.split(slopes, 2), strict=True):
            scale, curvature = fit.scales[score.number], curvatures[score.number]
            yield Effect(self.fitter, fit, score, offered, own, scale * slope, curvature, along)

    def additions(self, fit: SubsetFit, weight: Floats, offered: Ints, count: int) -> Ints:
        """Choose rows to add together, best first. Each allows for what the earlier ones do."""
        gains = np.zeros(len(offered))
        for effect in self.effects(fit, weight, offered):
            gains[effect.open] += effect.gains(effect.new_dual_coef())
        # A row that would get no coefficient changes nothing.
        ranked = offered[np.argsort(np.where(gains == 0, np.inf, -gains))]
        # The best are often all of one class, and together would overshoot.
        labels, n_classes = self.fitter.problem.labels[ranked], len(self.fitter.problem.classes)
        each = [ranked[labels == k][: 2 * count // n_classes] for k in range(n_classes)]
        short = np.unique(np.concatenate([ranked[: 2 * count + 40], *each]))
        slopes, curvatures = self.quadratic(fit, weight, short)
        gains, chosen = np.where(slopes == 0, -1e300, -slopes - curvatures.diagonal() / 2), []
        # Over a large batch the model of a smooth loss drifts, so the classes take turns.
        level = count > 12 and not self.fitter.problem.class_loss.loss.stepped
        labels, turns = self.fitter.problem.labels[short], np.zeros(len(short))
        for _ in range(min(count, len(short))):
            chosen.append(int(np.argmax(np.where(turns == turns.min(), gains, -np.inf))))
            turns += level * (labels == labels[chosen[-1]])
            turns[chosen[-1]] = np.inf
            gains -= curvatures[chosen[-1]]
        return short[chosen]

    def quadratic(
        self, fit: SubsetFit, weight: Floats, offered: Ints | None
    ) -> tuple[Floats, Floats]:
        """Return the loss's slopes and curvature in the offers, or else in the members' weights."""
        rows = fit.subset.members if offered is None else offered
        slopes, curvatures = np.zeros(len(rows)), np.zeros((len(rows), len(rows)))
        for effect in self.effects(fit, weight, rows):
            dual_coef = effect.dual_coef if offered is None else effect.new_dual_coef()
            slopes[effect.open] += dual_coef * effect.slopes
            curvatures[np.ix_(effect.open, effect.open)] += (
                np.outer(dual_coef, dual_coef) * effect.curvatures()
            )
        return slopes, curvatures

    def swaps(
        self, fit: SubsetFit, weight: Floats, places: Ints, offered: Ints, label: int | None
    ) -> Floats:
        """Return the gain from each offered row in each of these places."""
        gains = np.zeros((len(places), len(offered)), dtype=np.float32)
        for effect in self.effects(fit, weight, offered, label):
            leaving = np.flatnonzero(np.isin(places, effect.inside))
            alone, both = effect.swaps(np.searchsorted(effect.inside, places[leaving]))
            if both.shape == gains.shape:
                gains += both
                continue
            added = effect.gains(effect.new_dual_coef())
            gains[leaving] += alone[:, None]
            gains[:, effect.open] += added
            gains[np.ix_(leaving, effect.open)] += both - alone[:, None] - added
        return gains


class Effect:
    """How one score, and with it the loss, answers to a dual coefficient at each offered row."""

    def __init__(
        self,
        fitter: Fitter,
        fit: SubsetFit,
        score: ScoreOverlaps,
        offered: Ints,
        margins: Floats,
        slopes: Floats,
        curvature: float,
        along: Floats,
    ) -> None:
        problem, subset, gram = fitter.problem, fit.subset, fitter.gram
        self.class_loss = problem.class_loss
        limit = problem.class_loss.limits[score.number, problem.labels]
        self.inside = np.flatnonzero(limit[subset.members])
        self.open = np.flatnonzero(limit[offered])
        members, offered = subset.members[self.inside], offered[self.open]
        self.dual_coef, self.margins = fit.dual_coef[score.number, self.inside], margins[self.open]
        self.factors, self.limit = fitter.limits(subset)[self.inside], limit[offered]
        own_curvature = self.class_loss.loss.curvature_at(
            np.abs(self.dual_coef), np.abs(limit[members]) * self.factors
        )
        self.giving = np.argsort(-own_curvature)[
            : min(np.sum(own_curvature > 1e-9), BUDGET.most_giving)
        ]
        self.floats = fitter.sums_to_zero and not len(self.giving) and self.dual_coef.all()
        """Whether no free row holds the intercept."""
        self.members, self.offered, self.gram, self.score = members, offered, gram, score

        self.basis = basis = np.append(members[self.giving], len(limit))
        system = np.ones((len(basis), len(basis)))
        system[:, :-1] = gram[np.ix_(basis, basis[:-1])]
        softness = np.append(1 / own_curvature[self.giving] + 1e-6, -1)
        softness[-1] -= 1 / np.clip(problem.kernel.constant, 1e-12, BUDGET.free_intercept)
        self.inverse = np.linalg.inv(system + np.diag(softness))
        self.across = gram[basis].take(offered, axis=1)
        self.shares = self.inverse @ self.across
        given = np.einsum("ij,ij->j", self.shares, self.across)
        self.give = np.maximum(gram[offered, offered] - given, 1e-6)

        self.curvature, self.all_slopes, self.along = curvature, slopes, along
        self.slopes = slopes[offered] - slopes[basis] @ self.shares
        self.mixed = self._overlaps(basis, offered)
        self.left = self.mixed - self._overlaps(basis, basis) @ self.shares
        own = score.overlaps.diagonal()[score.places[offered]] - along[offered] ** 2
        self.own = np.maximum(own - np.einsum("ij,ij->j", self.shares, self.mixed + self.left), 0)

    def _overlaps(self, first: Ints, second: Ints) -> Floats:
        places = self.score.places
        whole = self.score.overlaps[places[first]].take(places[second], axis=1)
        return whole - np.outer(self.along[first], self.along[second])

    def new_dual_coef(self) -> Floats:
        limits = np.abs(self.limit) * np.median(self.factors)
        return np.sign(self.limit) * self.class_loss.loss.settled(self.margins, self.give, limits)

    def gains(self, dual_coef: Floats) -> Floats:
        return -dual_coef * (self.slopes + dual_coef * self.own * self.curvature / 2)

    def curvatures(self) -> Floats:
        whole = self._overlaps(self.offered, self.offered)
        return self.curvature * (whole - self.mixed.T @ self.shares - self.shares.T @ self.left)

    def swaps(self, leaving: Ints) -> tuple[Floats, Floats]:
        """Predict the gain from dropping each of these members, and from each swap of it."""
        basis, gone = self.basis, self.members[leaving]
        # A member that gives way leaves the basis. Any other is a new row of the opposite sign.
        gives = self.giving[:, None] == leaving
        held, pivots = ~gives.any(axis=0), self.inverse.diagonal()[:-1] @ gives
        shares = self.inverse[:, :-1] @ gives - self.inverse @ self.gram[np.ix_(basis, gone)] * held
        lines, ways = np.append(basis, gone), np.vstack([shares, np.diag(held)])
        freed = ~held / (pivots + held)
        amounts = -self.dual_coef[leaving] * (freed + held)
        slopes = self.all_slopes[lines] @ ways
        curvatures = self.curvature * np.einsum(
            "ij,ij->j", ways, self._overlaps(lines, lines) @ ways
        )
        values = shares.T @ self.across + held[:, None] * self.gram[gone].take(self.offered, axis=1)
        alike = self._overlaps(gone, self.offered) - self._overlaps(gone, basis) @ self.shares
        crossed = self.curvature * (shares.T @ self.left + held[:, None] * alike)

        alone = -amounts * (slopes + amounts * curvatures / 2)
        values, crossed, signs, give, margins, own, new_slopes = _single(
            values, crossed, np.sign(self.limit), self.give, self.margins, self.own, self.slopes
        )
        amounts, freed, slopes, curvatures, factors = _single(
            *(a[:, None] for a in (amounts, freed, slopes, curvatures, self.factors[leaving]))
        )
        margins, taken = margins + signs * amounts * values, freed * values
        limits = np.abs(self.limit).astype(np.float32) * factors
        dual_coef = signs * self.class_loss.loss.settled(
            margins, give + np.abs(taken * values), limits
        )
        amounts = amounts + dual_coef * taken
        change = dual_coef * (
            new_slopes + dual_coef * own * np.float32(self.curvature / 2) + amounts * crossed
        )
        change += amounts * (slopes + amounts * curvatures / 2)
        if self.floats:
            shift = self._midpoint_shifts(leaving)
            moved = self.dual_coef[leaving, None] * (self.mixed[-1] - self._overlaps(gone, basis))
            change += shift * (self.all_slopes[-1] + self.curvature * (moved + shift / 2))
        return alone, -change

    def _midpoint_shifts(self, leaving: Ints) -> Floats:
        """Return how each swap within a class moves an intercept that no free row holds.

        LIBSVM then puts it midway between the two rows that are farthest on their own sides.
        """
        members, offered, gram, dual_coef = self.members, self.offered, self.gram, self.dual_coef
        signs, shifts = np.sign(dual_coef), np.zeros((len(leaving), len(offered)))
        across = gram[members].take(offered, axis=1)
        at_members = gram[np.ix_(members, members)] @ dual_coef
        before = (at_members[signs > 0].max() + at_members[signs < 0].min()) / 2
        for line, place in enumerate(leaving):
            own, coef = signs == signs[place], dual_coef[place]
            scores = at_members[:, None] + coef * (across - gram[members, members[place], None])
            scores[place] = dual_coef @ across + coef * (gram[offered, offered] - across[place])
            scores *= signs[place]
            after = signs[place] * (scores[own].max(axis=0) + scores[~own].min(axis=0)) / 2
            shifts[line] = before - after
        return shifts


def _single(*arrays: Floats) -> list[Floats]:
    return [array.astype(np.float32) for array in arrays]
