"""Predict what adding, swapping or reweighting rows would do to a classifier's loss.

A row adds its kernel function, times its force, to a score. The other rows give way, each as far
as its own loss is stiff, which leaves the function less its shares of theirs. The loss is taken as
quadratic in that change. Each score is treated by itself, and their gains are summed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from teachset._util.arrays import Floats, Ints
from teachset.teachers.select.budget import BUDGET
from teachset.teachers.select.candidates import overlap
from teachset.teachers.select.trials import Trial, Trials


@dataclass(frozen=True)
class ScoreOverlaps:
    """One score, and the overlaps of the kernel functions of the candidates that take part."""

    score: int
    places: Ints
    """Each candidate's line in ``overlaps``. The intercept's comes last."""
    overlaps: Floats
    bend: Floats
    """Each reference point's weight in them."""


class SwapGains:
    def __init__(self, trials: Trials) -> None:
        self.trials, selection = trials, trials.selection
        takes_part = np.pad(
            selection.class_loss.limits[:, selection.labels] != 0, [(0, 0), (0, 1)], "maximum"
        )
        order = np.argsort(-selection.bend.sum(axis=1))[
            : BUDGET.scores_a_class * len(selection.classes)
        ]
        self.by_score: list[ScoreOverlaps] = []
        for score in np.sort(order):
            lines, shared = np.flatnonzero(takes_part[score]), takes_part.all()
            if not (shared and self.by_score):
                bend = selection.bend.sum(axis=0) if shared else selection.bend[score] + 1e-30
                bend = bend / bend.sum()
                overlaps = overlap(selection.features, bend, lines)
            self.by_score.append(
                ScoreOverlaps(score, np.cumsum(takes_part[score]) - 1, overlaps, bend)
            )

    def effects(
        self, trial: Trial, weight: Floats, offered: Ints, label: int | None = None
    ) -> Iterator["Effect"]:
        """On each score, or on those that the class ``label`` takes part in."""
        selection, members = self.trials.selection, trial.choice.members
        reach = selection.class_loss.limits
        by_score = [c for c in self.by_score if label is None or reach[c.score, label]]
        scores = np.array([competition.score for competition in by_score], dtype=int)
        at_rows = self.trials.at_rows(trial, scores)[:, offered]
        margins = replace(selection.class_loss, limits=reach[scores]).margins(
            at_rows, selection.labels[offered]
        )
        span = slice(offered.min(), offered.max() + 1)
        close = 3 * len(offered) > span.stop - span.start
        # Where a score's scale is free, a change along the score itself costs nothing.
        weighted = np.array([c.bend * trial.scores[c.score] for c in by_score], dtype=np.float32)
        lengths = np.sqrt(np.einsum("sn,sn->s", weighted, trial.scores[scores])) + 1e-30
        free = self.trials.drifts and selection.scheme.by_pairs
        pulls = np.vstack([trial.slopes[scores], weighted * free / lengths[:, None]])
        slopes = np.zeros((len(pulls), len(selection.features)))
        for lines in span if close else offered, np.append(members, -1):
            slopes[:, lines] = (
                pulls @ selection.features[lines].T
                if len(pulls) > 2
                else [selection.features[lines] @ pull for pull in pulls]
            )
        scaled = trial.scales[:, None].astype(np.float32) * trial.scores
        bends = selection.curvature(scaled, weight).sum(axis=1) * trial.scales**2
        for competition, own, slope, along in zip(
            by_score, margins, *np.split(slopes, 2), strict=True
        ):
            scale, bend = trial.scales[competition.score], bends[competition.score]
            yield Effect(self.trials, trial, competition, offered, own, scale * slope, bend, along)

    def additions(self, trial: Trial, weight: Floats, offered: Ints, count: int) -> Ints:
        """Rows to add together, best first: each allows for what the earlier ones do."""
        gains = np.zeros(len(offered))
        for effect in self.effects(trial, weight, offered):
            gains[effect.open] += effect.gains(effect.new_forces())
        # A row that would feel no force changes nothing.
        ranked = offered[np.argsort(np.where(gains == 0, np.inf, -gains))]
        # The best are often all of one class, and together would overshoot.
        labels, n_classes = self.trials.selection.labels[ranked], len(self.trials.selection.classes)
        each = [ranked[labels == k][: 2 * count // n_classes] for k in range(n_classes)]
        short = np.unique(np.concatenate([ranked[: 2 * count + 40], *each]))
        slopes, bends = self.quadratic(trial, weight, short)
        gains, chosen = np.where(slopes == 0, -1e300, -slopes - bends.diagonal() / 2), []
        # Over a large batch the model of a smooth loss drifts, so the classes take turns.
        level = count > 12 and not self.trials.selection.class_loss.loss.stepped
        labels, turns = self.trials.selection.labels[short], np.zeros(len(short))
        for _ in range(min(count, len(short))):
            chosen.append(int(np.argmax(np.where(turns == turns.min(), gains, -np.inf))))
            turns += level * (labels == labels[chosen[-1]])
            turns[chosen[-1]] = np.inf
            gains -= bends[chosen[-1]]
        return short[chosen]

    def quadratic(
        self, trial: Trial, weight: Floats, offered: Ints | None
    ) -> tuple[Floats, Floats]:
        """The loss's slopes and curvature in adding each offer, or else in the members' weights."""
        rows = trial.choice.members if offered is None else offered
        slopes, bends = np.zeros(len(rows)), np.zeros((len(rows), len(rows)))
        for effect in self.effects(trial, weight, rows):
            forces = effect.forces if offered is None else effect.new_forces()
            slopes[effect.open] += forces * effect.slopes
            bends[np.ix_(effect.open, effect.open)] += np.outer(forces, forces) * effect.bends()
        return slopes, bends

    def swaps(
        self, trial: Trial, weight: Floats, places: Ints, offered: Ints, label: int | None
    ) -> Floats:
        """The gain from each offered row in each of these places."""
        gains = np.zeros((len(places), len(offered)), dtype=np.float32)
        for effect in self.effects(trial, weight, offered, label):
            leaving = np.flatnonzero(np.isin(places, effect.inside))
            alone, both = effect.swaps(np.searchsorted(effect.inside, places[leaving]))
            if both.shape == gains.shape:
                gains += both
                continue
            added = effect.gains(effect.new_forces())
            gains[leaving] += alone[:, None]
            gains[:, effect.open] += added
            gains[np.ix_(leaving, effect.open)] += both - alone[:, None] - added
        return gains


class Effect:
    """How one score, and with it the loss, answers to a force at each offered row."""

    def __init__(
        self,
        trials: Trials,
        trial: Trial,
        competition: ScoreOverlaps,
        offered: Ints,
        margins: Floats,
        slopes: Floats,
        bend: float,
        along: Floats,
    ) -> None:
        selection, choice, gram = trials.selection, trial.choice, trials.gram
        self.class_loss, reach = (
            selection.class_loss,
            selection.class_loss.limits[competition.score, selection.labels],
        )
        self.inside, self.open = (
            np.flatnonzero(reach[choice.members]),
            np.flatnonzero(reach[offered]),
        )
        members, offered = choice.members[self.inside], offered[self.open]
        self.forces, self.margins = trial.forces[competition.score, self.inside], margins[self.open]
        self.factors, self.reach = trials.limits(choice)[self.inside], reach[offered]
        stiffness = self.class_loss.loss.curvature_at(
            np.abs(self.forces), np.abs(reach[members]) * self.factors
        )
        self.giving = np.argsort(-stiffness)[: min(np.sum(stiffness > 1e-9), BUDGET.most_giving)]
        self.members, self.offered, self.gram, self.competition = (
            members,
            offered,
            gram,
            competition,
        )

        self.basis = basis = np.append(members[self.giving], len(reach))
        system = np.ones((len(basis), len(basis)))
        system[:, :-1] = gram[np.ix_(basis, basis[:-1])]
        softness = np.append(1 / stiffness[self.giving] + 1e-6, -1)
        softness[-1] -= 1 / np.clip(selection.scaled_kernel.constant, 1e-12, BUDGET.free_intercept)
        self.inverse = np.linalg.inv(system + np.diag(softness))
        self.across = gram[basis].take(offered, axis=1)
        self.shares = self.inverse @ self.across
        given = np.einsum("ij,ij->j", self.shares, self.across)
        self.give = np.maximum(gram[offered, offered] - given, 1e-6)

        self.bend, self.all_slopes, self.along = bend, slopes, along
        self.slopes = slopes[offered] - slopes[basis] @ self.shares
        self.mixed = self._overlaps(basis, offered)
        self.left = self.mixed - self._overlaps(basis, basis) @ self.shares
        own = competition.overlaps.diagonal()[competition.places[offered]] - along[offered] ** 2
        self.own = np.maximum(own - np.einsum("ij,ij->j", self.shares, self.mixed + self.left), 0)

    def _overlaps(self, first: Ints, second: Ints) -> Floats:
        places = self.competition.places
        whole = self.competition.overlaps[places[first]].take(places[second], axis=1)
        return whole - np.outer(self.along[first], self.along[second])

    def new_forces(self) -> Floats:
        limits = np.abs(self.reach) * np.median(self.factors)
        return np.sign(self.reach) * self.class_loss.loss.settled(self.margins, self.give, limits)

    def gains(self, forces: Floats) -> Floats:
        return -forces * (self.slopes + forces * self.own * self.bend / 2)

    def bends(self) -> Floats:
        whole = self._overlaps(self.offered, self.offered)
        return self.bend * (whole - self.mixed.T @ self.shares - self.shares.T @ self.left)

    def swaps(self, leaving: Ints) -> tuple[Floats, Floats]:
        """The gain from dropping each of these members, and from swapping it for each offer."""
        basis, gone = self.basis, self.members[leaving]
        # A member that gives way leaves the basis. Any other is a new row with its force reversed.
        gives = self.giving[:, None] == leaving
        held, pivots = ~gives.any(axis=0), self.inverse.diagonal()[:-1] @ gives
        shares = self.inverse[:, :-1] @ gives - self.inverse @ self.gram[np.ix_(basis, gone)] * held
        lines, ways = np.append(basis, gone), np.vstack([shares, np.diag(held)])
        freed = ~held / (pivots + held)
        amounts = -self.forces[leaving] * (freed + held)
        slopes = self.all_slopes[lines] @ ways
        bends = self.bend * np.einsum("ij,ij->j", ways, self._overlaps(lines, lines) @ ways)
        values = shares.T @ self.across + held[:, None] * self.gram[gone].take(self.offered, axis=1)
        alike = self._overlaps(gone, self.offered) - self._overlaps(gone, basis) @ self.shares
        crossed = self.bend * (shares.T @ self.left + held[:, None] * alike)

        alone = -amounts * (slopes + amounts * bends / 2)
        values, crossed, signs, give, margins, own, new_slopes = _single(
            values, crossed, np.sign(self.reach), self.give, self.margins, self.own, self.slopes
        )
        amounts, freed, slopes, bends, factors = _single(
            *(a[:, None] for a in (amounts, freed, slopes, bends, self.factors[leaving]))
        )
        margins, taken = margins + signs * amounts * values, freed * values
        limits = np.abs(self.reach).astype(np.float32) * factors
        forces = signs * self.class_loss.loss.settled(
            margins, give + np.abs(taken * values), limits
        )
        amounts = amounts + forces * taken
        change = forces * (
            new_slopes + forces * own * np.float32(self.bend / 2) + amounts * crossed
        )
        return alone, -change - amounts * (slopes + amounts * bends / 2)


def _single(*arrays: Floats) -> list[Floats]:
    return [array.astype(np.float32) for array in arrays]
