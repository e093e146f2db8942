"""Choose a classifier's rows: the gradient proposes additions and swaps, and real refits decide."""

import numpy as np
from sklearn import config_context

from teachset.arrays import Floats, Ints
from teachset.errors import NotTeachable
from teachset.models.reading import Hinge
from teachset.models.target import scorer_of, used_rows
from teachset.parallel import one_blas_thread
from teachset.teachers.base import Draft, Job
from teachset.teachers.pool import closeness, make_pool, rival_chances, typical_margin
from teachset.teachers.runs import Attempt, Run, Tell
from teachset.teachers.select.candidates import candidates
from teachset.teachers.select.gains import Gains, Trial

_MADE_POINTS = 20_000
_REFERENCE_POINTS = 5000
_TEMPERATURE = 0.2
_SWAPS_PER_ROW = 10
_PROPOSALS = 3


class ClassifierRun(Run):
    def __init__(self, job: Job) -> None:
        assert job.points is not None
        self.target = job.target
        n_made = min(_MADE_POINTS, 20 * len(job.points))
        self.pool = pool = make_pool(job, n_made, real_classes_only=True)
        pool.check_size(job.size)
        real = pool.cloud.rows
        labels, near = pool.labels[: len(real)], closeness(pool.rivals[: len(real)], 1.0) + 0.05
        # Rare classes must keep their few rows.
        positions = candidates(real, near / np.sqrt(np.bincount(labels)[labels]), job.rng)
        absent = np.setdiff1d(np.arange(self.least), labels[positions])
        self.positions = np.union1d(positions, np.unique(labels, return_index=True)[1][absent])
        self.rows, self.labels = real[self.positions], labels[self.positions]

        near = closeness(pool.rivals, 3 * _TEMPERATURE)
        chosen, self.weight = pool.draw(near, _REFERENCE_POINTS, job.rng)
        self.points, self.truth = pool.cloud[chosen], pool.labels[chosen]
        self.wanted = rival_chances(pool.rivals[chosen] / _TEMPERATURE)
        with one_blas_thread():
            bend = self.weight * near[chosen]
            self.gains = Gains(self.target, self.rows, self.labels, pool.classes, self.points, bend)

    @property
    def least(self) -> int:
        return len(self.pool.classes)

    def build(
        self, size: int, start: Draft | None, rng: np.random.Generator, n_threads: int, tell: Tell
    ) -> Attempt:
        size = min(size, len(self.rows))
        # A refit costs more on more rows, so large sets get fewer swaps. So do a search's sizes.
        n_swaps = int(min(max(_SWAPS_PER_ROW * size, 100), 50_000 / size)) // (1 + bool(start))
        with one_blas_thread(), config_context(assume_finite=True, skip_parameter_validation=True):
            if start is None or start.chosen is None:
                trial = self._tried(self._typical_rows())
            else:
                trial = self._tried(np.searchsorted(self.positions, start.chosen))
            best = trial
            while len(trial.members) < size and trial.error > 0:
                count = min(1 + len(trial.members) // 48, size - len(trial.members))
                trial = self._grown(trial, count, rng)
                best = min(best, trial, key=lambda option: option.error)
                tell(len(trial.members), size + n_swaps)
            for swap in range(n_swaps):
                if best.error == 0:
                    break
                trial = self._swapped(trial, rng)
                best = min(trial, best, key=lambda option: option.error)
                tell(size + swap + 1, size + n_swaps)
            best = self._pruned(best)
        tell(size + n_swaps, size + n_swaps)
        rows, labels = self.rows[best.members], self.pool.classes[self.labels[best.members]]
        notes = self.pool.notes(self.target)
        return Attempt(
            Draft(rows, labels, notes=notes, chosen=self.positions[best.members]), best.error
        )

    def _typical_rows(self) -> Ints:
        """For each class, the row nearest its mean."""
        found = []
        for label in range(self.least):
            own = np.flatnonzero(self.labels == label)
            gaps = self.rows[own] - self.rows[own].mean(axis=0)
            found.append(own[np.argmin((gaps**2).sum(axis=1))])
        return np.array(found)

    def _tried(self, members: Ints, fallback: Trial | None = None) -> Trial:
        try:
            student = self.target.refit(
                self.rows[members], self.pool.classes[self.labels[members]], {}
            )
        except NotTeachable:
            if fallback is None:
                raise
            return fallback
        said, rivals = scorer_of(student)(self.points, self.truth)
        scale = self._best_scale(rivals)
        logits = scale * rivals
        top = np.maximum(logits.max(axis=1), 0)
        total = np.exp(-top) + np.exp(logits - top[:, None]).sum(axis=1)
        loss = self.weight @ (top + np.log(total) - (self.wanted * logits).sum(axis=1))

        chances = rival_chances(logits)
        residuals = scale * self.weight[:, None] * (chances - self.wanted)
        pulls = np.empty((len(said), self.least), dtype=np.float32)
        own = np.arange(self.least) == self.truth[:, None]
        pulls[~own], pulls[own] = -residuals.ravel(), residuals.sum(axis=1)
        stiffness = scale**2 * np.sum(self.weight @ (chances * (1 - chances)))
        error = self.weight @ (said != self.truth)
        return Trial(members, student, float(loss), float(error), pulls, float(stiffness))

    def _best_scale(self, rivals: Floats) -> float:
        """Only signs decide a prediction, so the scores get the scale that suits them best."""
        unit = typical_margin(rivals[::8])
        scores, scale = rivals / unit, 2.0
        wanted = self.weight @ (self.wanted * scores).sum(axis=1)
        for _ in range(3):
            moments = rival_chances(scale * scores) * scores
            mean = moments.sum(axis=1)
            bend = self.weight @ ((moments * scores).sum(axis=1) - mean**2)
            step = (self.weight @ mean - wanted) / max(bend, 1e-12)
            scale = min(max(scale - step, scale / 2), scale * 2)
        return float(scale / unit)

    def _grown(
        self, trial: Trial, count: int, rng: np.random.Generator, avoid: int | None = None
    ) -> Trial:
        """The best of a few proposals for ``count`` more rows."""
        gains = self.gains(trial)
        if avoid is not None:
            gains[avoid] = -np.inf
        others = np.delete(np.arange(len(gains)), trial.members)
        top = others[np.argsort(-gains[others], kind="stable")[: max(8, 3 * count)]]
        proposals = [top[:count]]
        proposals += [rng.choice(top, count, replace=False) for _ in range(_PROPOSALS - 1)]
        if not isinstance(self.target.reading.problem, Hinge):
            # The gradient says less about a linear learner's step, so chance gets a turn.
            proposals += [rng.choice(others, count, replace=False) for _ in range(_PROPOSALS - 1)]
        options = [self._tried(np.append(trial.members, new)) for new in proposals]
        return min(options, key=lambda option: option.loss)

    def _swapped(self, trial: Trial, rng: np.random.Generator) -> Trial:
        """Replace one row, most often an idle one, if that lowers the loss."""
        members, labels = trial.members, self.labels[trial.members]
        idle = np.flatnonzero(~used_rows(trial.student, self.rows[members], labels))
        place = rng.choice(idle) if len(idle) and rng.random() < 0.7 else rng.integers(len(members))
        rest = np.delete(members, place)
        if labels[place] in self.labels[rest]:
            without = self._tried(rest, trial)
            found = trial if without is trial else self._grown(without, 1, rng, members[place])
        else:
            # The learner cannot be fitted without its class's only row.
            alike = np.flatnonzero(self.labels == labels[place])
            found = self._tried(np.append(rest, rng.choice(alike)), trial)
        return found if found.loss < trial.loss else trial

    def _pruned(self, trial: Trial) -> Trial:
        """Without the rows that the learner does not use."""
        used = used_rows(trial.student, self.rows[trial.members], self.labels[trial.members])
        # An idle row can still set the intercept.
        smaller = trial if used.all() else self._tried(trial.members[used], trial)
        return smaller if smaller.error <= 1.05 * trial.error else trial
