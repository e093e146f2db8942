"""Real rows for a learner about which nothing is known, found by refitting it and asking it.

As in Dasgupta, Hsu, Poulis and Zhu, "Teaching a black-box learner" (ICML 2019), rows come in from
where the student errs. Here each also takes another's place, in a simulated annealing.
"""

import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import config_context

from teachset._util.arrays import Bools, Floats, Ints
from teachset._util.parallel import one_blas_thread
from teachset._util.quiet import recorded_warnings
from teachset.data.frames import Rows, copies, take, width
from teachset.errors import NotTeachable
from teachset.limits import MAX_SIZE
from teachset.models.opaque import Opaque
from teachset.objectives import Predictions
from teachset.teachers.base import Attempt, Draft, Job
from teachset.teachers.budget import BUDGET as SHARED
from teachset.teachers.builders import Builder, Run
from teachset.teachers.reference import for_classifier, for_regressor
from teachset.teachers.seeding import share_out
from teachset.teachers.select.budget import BUDGET
from teachset.wording import IMITATE, Words


@dataclass(frozen=True)
class _Set:
    rows: Ints
    """Positions among the real reference points."""
    labels: Ints
    """Positions among the reference points' classes. A regressor has one."""
    weights: Floats

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Ints | Bools) -> "_Set":
        return _Set(self.rows[which], self.labels[which], self.weights[which])

    def adding(self, rows: Ints | int, labels: Ints | int) -> "_Set":
        weights = np.append(self.weights, np.ones(np.size(rows)))
        return _Set(np.append(self.rows, rows), np.append(self.labels, labels), weights)


_EMPTY = _Set(np.arange(0), np.arange(0), np.ones(0))
_NOT_FINITE = "some answers are not finite"


@dataclass(frozen=True)
class _Sample:
    """Some of the reference points, with weights that sum to about one."""

    positions: Ints
    inputs: Rows
    target: Predictions
    weight: Floats


@dataclass(frozen=True)
class _Trial:
    """A set, with its student's errors on a sample."""

    chosen: _Set
    cost: float
    errors: Floats
    fault: str = ""
    """Why there is no student, if the cost is infinite."""


class RefitSelector(Builder):
    gain = 1.3

    def __init__(self, job: Job, *, weighted: bool, refits: int | None) -> None:
        super().__init__(job)
        job, core = self.job, job.core
        assert isinstance(core, Opaque)
        self.weighted, self.refits, self.quick = weighted, refits, core.quick
        self.pins = core.pins_for_few_rows(job.objective.keeps)
        n_columns = width(job.space.real)
        n_made = min(BUDGET.made_points, 50 * job.n_rows, SHARED.most_held_cells // n_columns // 4)
        if job.target.n_classes:
            self.reference = for_classifier(job, n_made, BUDGET.rows_to_refit, real_classes=True)
        else:
            self.reference = for_regressor(job, n_made + min(job.n_rows, BUDGET.rows_to_refit))
        reference, real = self.reference, np.arange(self.reference.n_real)
        self.inputs = core.inputs(job.learner.steps.apply(take(job.space.real, real)))
        distinct = copies(self.inputs) == real
        members = (reference.members(label, len(real)) for label in range(len(reference.classes)))
        self.classes = [rows[distinct[rows]] if distinct[rows].any() else rows for rows in members]
        """The distinct rows that may stand under each label."""
        self.distinct = distinct
        self.sample_size = int(
            np.clip(BUDGET.refit_cells / n_columns / len(self.classes), *BUDGET.refit_points)
        )
        with _quietly():
            self.fewest = self._fewest()
        self.least = int(self.fewest.sum())
        self.most = min(sum(map(len, self.classes)), MAX_SIZE)

    def build(self, run: Run) -> Attempt:
        if run.size < self.least:
            cause = Words(
                "No set of fewer than {n:,} rows was found that this {name} takes, so "
                "{size:{given}} is too small.",
                name=self.job.core.name,
                n=self.least,
                given=run.size,
            )
            raise NotTeachable(cause, f"Raise it to {self.least} or more.")
        with _quietly(), one_blas_thread():
            best = self._annealed(run)
            if best.fault:
                raise self._refusal(best.fault)
            chosen = best.chosen
            attempt, student = self.reference.compare(self._draft(chosen))
            notes = [*self.reference.notes, *self._about_the_order(chosen, student)]
        draft = self.job.with_real_rows(attempt.draft, chosen.rows)
        return Attempt(draft.with_notes(*notes), attempt.error, chosen)

    def _about_the_order(self, chosen: _Set, student: Predictions) -> Iterator[str]:
        """Say so if the order counts: the search makes use even of how a learner breaks ties."""
        backwards = self._tried(chosen[np.arange(len(chosen))[::-1]], self._whole(student))
        if backwards.cost > BUDGET.order_matters:
            yield "The student depends on the order of the rows, so keep them in this one."

    def _refusal(self, fault: str) -> NotTeachable:
        cause = f"The {self.job.core.name} cannot be refitted to a few rows of X: {fault}."
        return NotTeachable(cause, IMITATE)

    def _n_refits(self, run: Run) -> int:
        usual = np.clip(BUDGET.refits_a_row * min(run.size, self.most), *BUDGET.refits)
        count = self.refits or usual * (1 if self.quick else BUDGET.slow_share)
        return max(int(count * (BUDGET.sketch_share if run.rough else 1)), 1)

    def _annealed(self, run: Run) -> _Trial:
        """Search in stages. Each draws a new sample, mostly where recent students erred."""
        reference, rng, total = self.reference, run.rng, self._n_refits(run)
        whole = self._whole(reference.target)
        chosen = self._first(run, self._sample(np.ones(len(reference)), rng), total // 100)
        best = latest = self._tried(chosen, whole)
        interest = np.zeros(len(reference))
        for done in range(0, total, BUDGET.refits_a_stage):
            run.progress(done, total)
            if best.cost <= 0:
                break
            interest = BUDGET.interest_kept * interest + latest.errors / (latest.cost + 1e-300)
            sample = self._sample(interest + 1e-300, rng)
            current = self._tried(latest.chosen, sample)
            heat = BUDGET.refit_heat * current.cost * (1 - done / total) ** 2
            for _ in range(min(BUDGET.refits_a_stage, total - done)):
                trial = self._tried(self._changed(current, sample, run), sample)
                if trial.cost <= current.cost + heat * rng.exponential():
                    current = trial
            latest = self._tried(current.chosen, whole)
            best = min(latest, best, key=lambda one: one.cost)
        run.progress(total, total)
        return best

    def _whole(self, target: Predictions) -> _Sample:
        weight = self.reference.weight * self.reference.emphasis
        return _Sample(np.arange(len(weight)), self.reference.inputs, target, weight / weight.sum())

    def _sample(self, interest: Floats, rng: np.random.Generator) -> _Sample:
        positions, weight = self.reference.draw(interest, self.sample_size, rng)
        inputs = take(self.reference.inputs, positions)
        return _Sample(positions, inputs, self.reference.target[positions], weight)

    def _first(self, run: Run, sample: _Sample, n_draws: int) -> _Set:
        """Take the best of some random sets that keep the classes' shares, or grow the last one."""
        start = _EMPTY if run.start is None else run.start.state
        have = np.bincount(start.labels, minlength=len(self.classes))
        room = np.array([len(rows) for rows in self.classes])
        least = have if len(start) else self.fewest
        counts = share_out(min(run.size, room.sum()), room, least) - have

        def drawn(shuffled: bool) -> _Set:
            free = (rows[~np.isin(rows, start.rows)] for rows in self.classes)
            return _filled(start, [run.rng.permutation(r) if shuffled else r for r in free], counts)

        # The first draw holds the rows that the learner is known to take.
        draws = [self._tried(drawn(number > 0), sample) for number in range(n_draws + 1)]
        return min(draws, key=lambda trial: trial.cost).chosen

    def _changed(self, current: _Trial, sample: _Sample, run: Run) -> _Set:
        """Propose a set that differs by a row or two, or by one weight."""
        chosen, rng, luck = current.chosen, run.rng, run.rng.random()
        at = rng.integers(len(chosen))
        if self.weighted and rng.random() < BUDGET.weight_moves:
            weights = chosen.weights.copy()
            weights[at] = np.clip(weights[at] * np.exp(0.7 * rng.normal()), 1e-2, 1e2)
            return replace(chosen, weights=weights)
        near = self.job.space.makes_rows
        if near and luck < BUDGET.nudges:
            label = chosen.labels[at]
            row = self._near(chosen.rows[at], self.classes[label], BUDGET.nudge_reach, rng)
            if row not in chosen.rows:
                return replace(
                    chosen, rows=np.where(np.arange(len(chosen)) == at, row, chosen.rows)
                )
        rows = [self._missed(current, sample, rng)]
        if near and luck > 1 - BUDGET.pairs and len(self.classes) > 1:
            # Two rows that face each other put a boundary between them.
            labels = self.reference.target.labels[: len(self.distinct)]
            others = np.flatnonzero(self.distinct & (labels != labels[rows[0]]))
            rows += [self._near(rows[0], others, 4, rng)] if len(others) else []
        for row in rows:
            chosen = self._toggled(chosen, row, run)
        return chosen

    def _missed(self, current: _Trial, sample: _Sample, rng: np.random.Generator) -> int:
        """Draw a real row, most often in proportion to the student's error there."""
        real = sample.positions[sample.positions < len(self.distinct)]
        errors = current.errors[: len(real)] * self.distinct[real]
        if errors.any() and rng.random() < BUDGET.from_errors:
            return int(rng.choice(real, p=errors / errors.sum()))
        return int(rng.choice(np.flatnonzero(self.distinct)))

    def _near(self, row: int, among: Ints, reach: int, rng: np.random.Generator) -> int:
        """Draw one of a row's ``reach`` nearest, with a rank whose logarithm is uniform."""
        points = self.job.space.real_points
        gaps = points[among] - points[row]
        rank = min(int(reach ** rng.random()) - (row not in among), len(among) - 1)
        return int(among[np.argpartition(np.einsum("ij,ij->i", gaps, gaps), rank)[rank]])

    def _toggled(self, chosen: _Set, row: int, run: Run) -> _Set:
        """Take a row out if it is in. Or else put it in, and past the size take another out."""
        spare = np.bincount(chosen.labels)[chosen.labels] > 1
        if (there := chosen.rows == row).any():
            return chosen[~there] if spare[there].all() and len(chosen) > self.least else chosen
        label = self.reference.target.labels[row]
        if self.job.objective.keeps == "probabilities":
            # The labels that the target finds likeliest would teach a surer student.
            chances = self.reference.target.values[row] + 1e-12
            label = run.rng.choice(len(chances), p=chances / chances.sum())
        if len(chosen) >= run.size:
            out = run.rng.choice(np.flatnonzero(spare | (chosen.labels == label)))
            chosen = chosen[np.arange(len(chosen)) != out]
        return chosen.adding(row, label)

    def _draft(self, chosen: _Set) -> Draft:
        reference, classifier = self.reference, self.job.target.n_classes
        labels = reference.classes[chosen.labels]
        return Draft(
            take(self.inputs, chosen.rows),
            labels if classifier else reference.target.values[chosen.rows],
            chosen.weights if self.weighted else None,
            keeps=self.job.objective.keeps,
            pins=self.pins,
        )

    def _fitted(self, chosen: _Set) -> Any:
        draft = self._draft(chosen)
        return self.job.learner.refit(draft.points, draft.labels, draft.pins, draft.weights)

    def _tried(self, chosen: _Set, sample: _Sample) -> _Trial:
        objective, target, weight = self.job.objective, sample.target, sample.weight
        try:
            student = self.reference.ask(self._fitted(chosen), sample.inputs)
        except MemoryError:
            raise
        except Exception as error:  # A learner may refuse some rows, in any way.
            return _Trial(chosen, np.inf, np.zeros(len(weight)), _in_words(error))
        errors = objective.errors(target, student)
        # The mean gives a slope to a metric that only the worst class or point moves.
        cost = objective.error(target, student, weight) + objective.finish(float(weight @ errors))
        if not np.isfinite(cost):
            return _Trial(chosen, np.inf, np.zeros(len(weight)), _NOT_FINITE)
        return _Trial(chosen, cost, errors)

    def _fewest(self) -> Ints:
        """Find how many rows of each class the learner needs: add to all, then take from each."""
        room, each = np.array([len(rows) for rows in self.classes]), 1
        while fault := self._fault(counts := np.minimum(room, each), strict=each == 1):
            if each >= room.max() or counts.sum() >= MAX_SIZE:
                raise self._refusal(fault)
            each += 1 + each // 20
        for one in np.eye(len(counts), dtype=int):
            while (counts - one).all() and not self._fault(counts - one, strict=True):
                counts -= one
        return counts

    def _fault(self, counts: Ints, *, strict: bool) -> str:
        """Say why the first rows of each class give no student. If ``strict``, 0 / 0 is a fault."""
        try:
            with np.errstate(invalid="raise" if strict else "ignore"):
                student = self._fitted(_filled(_EMPTY, self.classes, counts))
            ask = getattr(student, "predict_proba", student.predict)
            answers = np.asarray(ask(self.inputs))
        except Exception as error:  # A learner may refuse some rows, in any way.
            return _in_words(error)
        return _NOT_FINITE if answers.dtype.kind == "f" and not np.isfinite(answers).all() else ""


def _in_words(error: Exception) -> str:
    return textwrap.shorten(str(error), 300).removesuffix(".") or type(error).__name__


def _filled(chosen: _Set, classes: list[Ints], counts: Ints) -> _Set:
    """Add the first rows of each class."""
    for label, (rows, count) in enumerate(zip(classes, counts, strict=True)):
        chosen = chosen.adding(rows[:count], np.full(len(rows[:count]), label))
    return chosen


@contextmanager
def _quietly() -> Iterator[None]:
    """Drop what a learner says of sets that are thrown away, and skip checks that it has made."""
    with recorded_warnings(), config_context(skip_parameter_validation=True, assume_finite=True):
        warnings.simplefilter("ignore")
        yield
