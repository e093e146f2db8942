"""Choose a classifier's rows: a model of the loss proposes moves, and refits decide."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn import config_context

from teachset._util.arrays import Floats, Ints
from teachset._util.progress import silent
from teachset.objectives import Predictions
from teachset.teachers import balance
from teachset.teachers.base import Attempt, Draft, Job
from teachset.teachers.builders import Builder, LastResult, Run
from teachset.teachers.select.budget import BUDGET
from teachset.teachers.select.problem import SelectionProblem, n_made_points
from teachset.teachers.select.selector import Selector
from teachset.teachers.select.subsets import Fitter, Subset, SubsetFit
from teachset.teachers.select.swaps import SwapGains


class ClassifierSelector(Selector):
    def __init__(self, job: Job, *, weighted: bool) -> None:
        super().__init__(job, weighted, n_made_points(job.n_rows), near_boundary=True)
        self._gains = LastResult[SwapGains]()
        self.strength = BUDGET.first_strength if job.objective.pins() else 1.0
        """The factor on C that a set starts with."""

    def stronger(self) -> Builder:
        other = copy.copy(self)
        other.strength = balance.strength_for(self.job)
        return other

    def attempts(self, run: Run) -> Iterator[Attempt]:
        size = min(run.size, count := self.n_candidates(run.size))
        if run.rough and run.start is not None and run.start.state[1] == size:
            yield run.start  # It has had every candidate.
            return
        n_rounds = (BUDGET.sketch_share if run.rough else 1.0) * self._n_rounds(size, count)
        n_even = int(np.clip(n_rounds // 4, 1, BUDGET.stages))
        n_rounds = round(n_rounds / n_even)
        # Weights that are set early hold the rows in place, so they get stages of their own.
        n_stages = n_even + (n_even + 1) // 2 if self.weighted else n_even
        run.progress(0, total := size + n_stages * n_rounds)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            gains = self._gains.get(count, partial(self._prepared, count))
            if run.start is None and size <= BUDGET.highest_rung:
                yield from self._smaller_sets(gains, size)
            search = _Search(gains, self._first(run.start), run.rng)
            for stage in range(n_stages):
                tick = silent if stage else lambda done: run.progress(done, total)
                search.grow(size, tick, afresh=not stage)
                search.tune(evenly=stage < n_even)
                for step in range(1, n_rounds + 1):
                    search.swap(BUDGET.heat * max(1 - (stage + step / n_rounds) / n_even, 0))
                    run.progress(size + stage * n_rounds + step, total)
                subset = search.settled(evenly=stage < n_even)
                attempt, student = self._measured(subset, gains.fitter, size)
                yield attempt
                if attempt.error == 0:
                    break
                search.refocus(self.reference.focus(student)[search.problem.chosen])
        run.progress(total, total)

    def _smaller_sets(self, gains: SwapGains, size: int) -> Iterator[Attempt]:
        """Yield sets to beat. Every size draws the same ones, so none does worse than they do.

        They are no start for a larger set, since the swaps cannot undo their shape.
        """
        search = _Search(gains, self._first(None), self.job.rng(6))
        for rung in [each * self.least for each in BUDGET.rungs if each * self.least <= size]:
            search.grow(rung, silent, afresh=True)
            search.tune(evenly=True)
            for _ in range(BUDGET.rounds_a_rung):
                search.swap(BUDGET.heat)
            yield self._measured(search.settled(evenly=True), gains.fitter, size)[0]

    def _prepared(self, count: int) -> SwapGains:
        problem = SelectionProblem(self, count, free=False)
        return SwapGains(Fitter(self.job.learner, problem, weighted=self.weighted))

    def _n_rounds(self, size: int, count: int) -> float:
        """Count the rounds of swaps: fewer for few candidates, and where each refit costs more."""
        quick = self.job.core.problem.differentiable or self.least == 2
        rounds = min(BUDGET.rounds_a_row * size, count / 5) / (
            1 if quick and self.least == 2 else 2.5
        )
        cost = (size + self.least**2 * 4 * (self.least > 9)) * (1 if quick else 3)
        return min(rounds, 400 * (200 / cost) ** 2, 60_000 / cost)

    def _first(self, start: Attempt | None) -> Subset:
        if start is not None:
            subset = start.state[0]
            return (
                subset
                if self.weighted or self.job.objective.pins()
                else replace(subset, strength=self.strength)
            )
        members, strength = np.unique(self.labels, return_index=True)[1], self.strength
        if self.weighted:
            return Subset(members, np.full(len(members), strength), 1.0)
        return Subset(members, np.ones(len(members)), strength)

    def _measured(self, subset: Subset, fitter: Fitter, size: int) -> tuple[Attempt, Predictions]:
        rows, labels = fitter.problem.rows[subset.members], self.labels[subset.members]
        weights = subset.weights if self.weighted else None
        draft = Draft(rows, self.reference.classes[labels], weights, pins=fitter.pins(subset))
        attempt, student = self.attempt(draft, subset.members, (subset, size))
        capped = not self.weighted and balance.is_out_of_reach(self.job, size)
        return replace(attempt, capped=capped), student


class _Search:
    """The set as it stands, and the best one so far."""

    def __init__(self, gains: SwapGains, first: Subset, rng: np.random.Generator) -> None:
        self.gains, self.fitter, self.problem = gains, gains.fitter, gains.fitter.problem
        self.rng, self.weight, self.floor = rng, self.problem.weight, self.problem.floor
        self.best = self.fit = self.fitter(first, self.weight)

    def _take(self, fit: SubsetFit) -> None:
        self.fit, self.best = fit, min(self.best, fit, key=lambda option: option.loss)

    def _others(self) -> Ints:
        return np.delete(np.arange(len(self.problem.labels)), self.fit.subset.members)

    def grow(self, size: int, progress: Callable[[int], None], *, afresh: bool) -> None:
        """Add rows up to ``size``, or as near to it as the classes' balance allows.

        With ``afresh``, the smaller sets are forgotten: new rows need swaps before they gain.
        """
        while (have := len(self.fit.subset)) < size:
            if not len(new := self._batch(size)):
                return
            found = self.fitter(self.fit.subset.plus(new), self.weight)
            self.best = found if afresh else self.best
            self._take(found)
            progress(have + len(new))

    def _batch(self, size: int) -> Ints:
        labels, members, offered = self.problem.labels, self.fit.subset.members, self._others()
        have, counts = len(members), np.bincount(labels[members])
        count = min(max(2, have // (8 if have < 200 else 3)), size - have)
        additions = partial(self.gains.additions, self.fit, self.weight)
        if self.fitter.needs_balance(self.fit):
            each = min(-(-(have + count) // len(counts)), size // len(counts))
            lacking = np.minimum(each, np.bincount(labels).min()) - counts
            parts = [
                additions(offered[labels[offered] == k], n) for k, n in enumerate(lacking) if n > 0
            ]
            return np.concatenate([members[:0], *parts])[: size - have]
        if not self.problem.class_loss.loss.stepped and have < 100:
            # A class's lone row takes a large coefficient, which no single swap can share out.
            fair = counts[labels[offered]] <= 1.3 * counts[labels[offered]].min()
            offered = offered[fair]
            count = min(count if fair.all() else -(-count // 2), fair.sum())
        return additions(offered, count)

    def swap(self, heat: float) -> None:
        """Try the swaps that promise most. With ``heat``, one may raise the loss a little."""
        problem, rng, fit = self.problem, self.rng, self.fit
        labels, offered, label = problem.labels[fit.subset.members], self._others(), None
        places = np.arange(len(labels))
        if len(self.gains.by_score) > 10:
            label = int(rng.choice(labels))
            places, offered = places[labels == label], offered[problem.labels[offered] == label]
        # The candidates are in random order, and neighbours in memory are quicker to read.
        first = BUDGET.offers * rng.integers(max(round(len(offered) / BUDGET.offers), 1))
        places = rng.permutation(places)[: BUDGET.places]
        offered = offered[first : first + BUDGET.offers]
        if not len(offered):
            return
        gains = self.gains.swaps(fit, self.weight, places, offered, label)
        # Every class keeps a row.
        alone = np.bincount(labels)[labels[places]] == 1
        gains[alone] -= np.where(labels[places[alone], None] != problem.labels[offered], np.inf, 0)
        if not problem.class_loss.known:
            gains += rng.gumbel(size=gains.shape) * np.abs(gains.max())
        for line in np.argsort(-gains.max(axis=1))[: BUDGET.proposals]:
            subset = self.fit.subset.swapped(places[line], offered[np.argmax(gains[line])])
            distinct = len(np.unique(subset.members)) == len(subset)
            if distinct and len(np.unique(problem.labels[subset.members])) == len(problem.classes):
                found = self.fitter(subset, self.weight, self.fit)
                found = self.fitter.rescaled(found, self.weight, int(self.fitter.drifts))
                slack = heat * rng.exponential() * (self.fit.loss - self.floor)
                if found.loss < self.fit.loss + slack:
                    self._take(
                        self.fitter.rescaled(found, self.weight, int(not self.fitter.drifts))
                    )

    def tune(self, *, evenly: bool) -> None:
        """Set the rows' weights, or else C if it is to be pinned."""
        if not (self.fitter.weighted or self.problem.objective.pins()):
            return
        for factor in (3.0, 1 / 3):
            for _ in range(4):
                subset = self.fit.subset
                if self.fitter.weighted:
                    subset = replace(subset, weights=subset.weights * factor)
                else:
                    subset = replace(subset, strength=float(f"{subset.strength * factor:.1g}"))
                found = self.fitter(subset, self.weight)
                if not found.loss - self.floor < 0.99 * (self.fit.loss - self.floor):
                    break
                self._take(found)
        if not evenly:
            self._reweigh(int(np.clip(3000 / len(self.fit.subset), 3, 15)))

    def _reweigh(self, n_steps: int) -> None:
        """Fit the rows' weights by Levenberg-Marquardt steps in their logarithms."""
        damping = 0.1
        for _ in range(n_steps):
            fit, subset = self.fit, self.fit.subset
            # A row that is short of its limit in every score would not feel its weight.
            limit = (
                np.abs(self.problem.class_loss.limits[:, self.problem.labels[subset.members]])
                + 1e-300
            )
            used = (np.abs(fit.dual_coef) / limit).max(axis=0) / self.fitter.limits(subset)
            if self.problem.class_loss.loss.stepped:
                subset = replace(subset, weights=subset.weights * np.where(used > 1e-3, used, 1))
            slopes, curvatures = self.gains.quadratic(
                replace(fit, subset=subset), self.weight, None
            )
            for _ in range(4):
                ridge = (
                    damping * (curvatures.diagonal() + 0.1 * curvatures.diagonal().mean()) + 1e-30
                )
                step = np.linalg.solve(curvatures + np.diag(ridge), -slopes).clip(-1, 1)
                moved = replace(subset, weights=subset.weights * np.exp(step))
                found = self.fitter(moved, self.weight, fit)
                if found.loss < fit.loss:
                    self._take(self.fitter.rescaled(found, self.weight))
                    damping /= 3
                    break
                damping *= 5
            else:
                return

    def settled(self, *, evenly: bool) -> Subset:
        """Return the best set, without the rows that the learner does not use."""
        self.fit = self.best
        self.tune(evenly=evenly)
        fit = self.best
        used = np.abs(fit.dual_coef).max(axis=0) > 1e-6 * np.abs(fit.dual_coef).max()
        labels = self.problem.labels[fit.subset.members]
        if not used.all() and len(np.unique(labels[used])) == len(self.problem.classes):
            # An idle row can still set the intercept.
            fewer = self.fitter(fit.subset[np.flatnonzero(used)], self.weight, fit)
            if fewer.loss - self.floor <= 1.01 * (fit.loss - self.floor):
                self.best = self.fit = fewer
        return self.best.subset

    def refocus(self, factors: Floats) -> None:
        if np.ptp(factors) > 0:
            weight = self.weight * factors
            self.weight = weight * self.weight.sum() / weight.sum()
            self.best = self.fit = self.fitter(self.best.subset, self.weight)
