"""Choose a classifier's rows: a model of the loss proposes moves, and refits decide."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn import config_context

from teachset._util.arrays import Floats, Ints
from teachset._util.parallel import one_blas_thread
from teachset.teachers.base import Draft, Job
from teachset.teachers.builders import Attempt, LastResult, Tick
from teachset.teachers.select.budget import BUDGET
from teachset.teachers.select.problem import ClassBuilder
from teachset.teachers.select.swaps import SwapGains
from teachset.teachers.select.trials import Choice, Trial, Trials


class ClassifierSelector(ClassBuilder):
    def __init__(self, job: Job, *, weighted: bool) -> None:
        super().__init__(job)
        self.weighted, self._moves = weighted, LastResult[SwapGains]()

    def build(
        self,
        size: int,
        start: Attempt | None,
        rng: np.random.Generator,
        n_threads: int,
        progress: Tick,
    ) -> Attempt:
        return self._built(size, start, rng, progress, 1.0)

    def sketch(
        self,
        size: int,
        start: Attempt | None,
        rng: np.random.Generator,
        n_threads: int,
        progress: Tick,
    ) -> Attempt:
        return self._built(size, start, rng, progress, BUDGET.sketch_share)

    def _built(
        self,
        size: int,
        start: Attempt | None,
        rng: np.random.Generator,
        progress: Tick,
        effort: float,
    ) -> Attempt:
        count = self.n_candidates(size)
        size, attempts = min(size, count), list[Attempt]()
        if start is not None and start.state[3, 0] == size and effort < 1:
            return start  # it has had every candidate
        n_rounds = effort * self._n_rounds(size, count)
        n_stages = int(np.clip(n_rounds // 4, 1, BUDGET.stages))
        n_rounds = round(n_rounds / n_stages)
        # Weights that are set early hold the rows in place, so they get stages of their own.
        n_even, n_stages = n_stages, n_stages + self.weighted * (n_stages + 1) // 2
        total = size + n_stages * n_rounds
        progress(0, total)
        with one_blas_thread(), config_context(assume_finite=True, skip_parameter_validation=True):
            moves = self._moves.get(count, partial(self._prepared, count))
            search = _Search(moves, self._first(start), rng)
            for stage in range(n_stages):
                search.grow(size, lambda done: None if attempts else progress(done, total))
                search.tune(evenly=stage < n_even)
                for step in range(n_rounds):
                    search.swap(BUDGET.heat * max(1 - (stage + (step + 1) / n_rounds) / n_even, 0))
                    progress(size + stage * n_rounds + step + 1, total)
                choice = search.settled(evenly=stage < n_even)
                attempt, focus = self._measured(choice, search.trials, size)
                attempts.append(attempt)
                if attempt.error == 0:
                    break
                search.refocus(focus[search.selection.chosen])
        progress(total, total)
        return min(reversed(attempts), key=lambda attempt: attempt.error)

    def _prepared(self, count: int) -> SwapGains:
        learner = self.job.learner
        pins = learner.core.pins_for_weights() if self.weighted else {}
        return SwapGains(Trials(learner, self.selection(count), pins, weighted=self.weighted))

    def _n_rounds(self, size: int, count: int) -> float:
        """Fewer for few candidates, and where each refit costs more."""
        quick = self.job.core.problem.differentiable or self.least == 2
        rounds = min(BUDGET.rounds_a_row * size, count / 5) / (
            1 if quick and self.least == 2 else 2.5
        )
        cost = (size + self.least**2 * 4 * (self.least > 9)) * (1 if quick else 3)
        return min(rounds, 400 * (200 / cost) ** 2, 60_000 / cost)

    def _first(self, start: Attempt | None) -> Choice:
        if start is not None:
            return Choice(start.state[0].astype(int), start.state[1], start.state[2, 0])
        members = np.unique(self.labels, return_index=True)[1]
        strength = BUDGET.first_strength if self.job.objective.pins() else 1.0
        if self.weighted:
            return Choice(members, np.full(len(members), strength), 1.0)
        return Choice(members, np.ones(len(members)), strength)

    def _measured(self, choice: Choice, trials: Trials, size: int) -> tuple[Attempt, Floats]:
        members, weights = choice.members, choice.weights
        rows, labels = trials.selection.rows[members], self.pool.classes[self.labels[members]]
        draft = Draft(rows, labels, weights if self.weighted else None, pins=trials.pins(choice))
        state = np.stack(np.broadcast_arrays(members, weights, choice.strength, size))
        return self.attempt(draft, members, state)


class _Search:
    """The set as it stands, and the best one so far."""

    def __init__(self, moves: SwapGains, first: Choice, rng: np.random.Generator) -> None:
        self.moves, self.trials, self.selection, self.rng = (
            moves,
            moves.trials,
            moves.trials.selection,
            rng,
        )
        self.weight = self.selection.weight
        self.best = self.trial = self.trials(first, self.weight)

    def _take(self, trial: Trial) -> None:
        self.trial, self.best = trial, min(self.best, trial, key=lambda option: option.loss)

    def _others(self) -> Ints:
        return np.delete(np.arange(len(self.selection.labels)), self.trial.choice.members)

    def grow(self, size: int, progress: Callable[[int], None]) -> None:
        while (have := len(self.trial.choice)) < size:
            count = min(max(2, have // (8 if have < 200 else 3)), size - have)
            offered, labels = self._others(), self.selection.labels
            if not self.selection.class_loss.loss.stepped and have < 100:
                # A class's lone row takes a large force, which no single swap can share out.
                counts = np.bincount(labels[self.trial.choice.members])[labels[offered]]
                fair = counts <= 1.3 * counts.min()
                offered, count = (
                    offered[fair],
                    min(count if fair.all() else -(-count // 2), fair.sum()),
                )
            new = self.moves.additions(self.trial, self.weight, offered, count)
            self._take(self.trials(self.trial.choice.plus(new), self.weight))
            progress(have + count)

    def swap(self, heat: float) -> None:
        """Try the swaps that promise most. With ``heat``, one may raise the loss a little."""
        selection, rng, trial = self.selection, self.rng, self.trial
        labels, offered, label = selection.labels[trial.choice.members], self._others(), None
        places = np.arange(len(labels))
        if len(self.moves.by_score) > 10:
            label = int(rng.choice(labels))
            places, offered = places[labels == label], offered[selection.labels[offered] == label]
        # The candidates are in random order, and neighbours in memory are quicker to read.
        first = BUDGET.offers * rng.integers(max(round(len(offered) / BUDGET.offers), 1))
        places, offered = (
            rng.permutation(places)[: BUDGET.places],
            offered[first : first + BUDGET.offers],
        )
        if not len(offered):
            return
        gains = self.moves.swaps(trial, self.weight, places, offered, label)
        # Every class keeps a row.
        alone = np.bincount(labels)[labels[places]] == 1
        gains[alone] -= np.where(
            labels[places[alone], None] != selection.labels[offered], np.inf, 0
        )
        if not selection.class_loss.known:
            gains += rng.gumbel(size=gains.shape) * np.abs(gains.max())
        for line in np.argsort(-gains.max(axis=1))[: BUDGET.proposals]:
            choice = self.trial.choice.swapped(places[line], offered[np.argmax(gains[line])])
            distinct = len(np.unique(choice.members)) == len(choice)
            if distinct and len(np.unique(selection.labels[choice.members])) == len(
                selection.classes
            ):
                found = self.trials(choice, self.weight, self.trial)
                found = self.trials.rescaled(found, self.weight, int(self.trials.drifts))
                slack = heat * rng.exponential() * (self.trial.loss - self.floor)
                if found.loss < self.trial.loss + slack:
                    self._take(
                        self.trials.rescaled(found, self.weight, int(not self.trials.drifts))
                    )

    @property
    def floor(self) -> float:
        return self.selection.floor

    def tune(self, *, evenly: bool) -> None:
        """Set the rows' weights, or else C if it is to be pinned."""
        if not (self.trials.weighted or self.selection.objective.pins()):
            return
        for factor in (3.0, 1 / 3):
            for _ in range(4):
                choice = self.trial.choice
                if self.trials.weighted:
                    choice = replace(choice, weights=choice.weights * factor)
                else:
                    choice = replace(choice, strength=float(f"{choice.strength * factor:.1g}"))
                found = self.trials(choice, self.weight)
                if not found.loss - self.floor < 0.99 * (self.trial.loss - self.floor):
                    break
                self._take(found)
        if not evenly:
            self._reweigh(int(np.clip(3000 / len(self.trial.choice), 3, 15)))

    def _reweigh(self, n_steps: int) -> None:
        """Levenberg-Marquardt in the logarithms of the weights."""
        damping = 0.1
        for _ in range(n_steps):
            trial, choice = self.trial, self.trial.choice
            # A row that is short of its limit in every score would not feel its weight.
            reach = (
                np.abs(self.selection.class_loss.limits[:, self.selection.labels[choice.members]])
                + 1e-300
            )
            used = (np.abs(trial.forces) / reach).max(axis=0) / self.trials.limits(choice)
            if self.selection.class_loss.loss.stepped:
                choice = replace(choice, weights=choice.weights * np.where(used > 1e-3, used, 1))
            slopes, bends = self.moves.quadratic(replace(trial, choice=choice), self.weight, None)
            for _ in range(4):
                ridge = damping * (bends.diagonal() + 0.1 * bends.diagonal().mean()) + 1e-30
                step = np.linalg.solve(bends + np.diag(ridge), -slopes).clip(-1, 1)
                moved = replace(choice, weights=choice.weights * np.exp(step))
                found = self.trials(moved, self.weight, trial)
                if found.loss < trial.loss:
                    self._take(self.trials.rescaled(found, self.weight))
                    damping /= 3
                    break
                damping *= 5
            else:
                return

    def settled(self, *, evenly: bool) -> Choice:
        """The best set, without the rows that the learner does not use."""
        self.trial = self.best
        self.tune(evenly=evenly)
        trial = self.best
        used = np.abs(trial.forces).max(axis=0) > 1e-6 * np.abs(trial.forces).max()
        labels = self.selection.labels[trial.choice.members]
        if not used.all() and len(np.unique(labels[used])) == len(self.selection.classes):
            # An idle row can still set the intercept.
            fewer = self.trials(trial.choice[np.flatnonzero(used)], self.weight, trial)
            if fewer.loss - self.floor <= 1.01 * (trial.loss - self.floor):
                self.best = self.trial = fewer
        return self.best.choice

    def refocus(self, factors: Floats) -> None:
        if np.ptp(factors) > 0:
            weight = self.weight * factors
            self.weight = weight * self.weight.sum() / weight.sum()
            self.best = self.trial = self.trials(self.best.choice, self.weight)
