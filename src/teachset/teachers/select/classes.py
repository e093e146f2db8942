"""Choose a classifier's rows: the gradient proposes additions and swaps, and real refits decide."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn import config_context

from teachset.arrays import Floats, Ints
from teachset.errors import NotTeachable
from teachset.models.learner import at_points, student_target, used_rows
from teachset.models.problems import Hinge
from teachset.objectives.predictions import Disagreement, rival_chances
from teachset.parallel import one_blas_thread
from teachset.teachers.base import Draft, Job
from teachset.teachers.builders import Attempt, Builder, Tell
from teachset.teachers.pool import make_pool
from teachset.teachers.select.candidates import candidates
from teachset.teachers.select.gains import Gains, Trial

_MADE_POINTS = 20_000
_REFERENCE_POINTS = 5000
_SWAPS_PER_ROW = 10
_PROPOSALS = 3


class ClassPicker(Builder):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        objective, rng = job.objective, job.rng(4)
        self.pool = pool = make_pool(job, min(_MADE_POINTS, 20 * job.n_rows), real_classes=True)
        self.least, self.pins = len(pool.classes), objective.pins()
        real, labels = job.points[: pool.n_real], pool.said.labels[: pool.n_real].copy()
        for label in np.setdiff1d(np.arange(self.least), labels):
            labels[pool.members(label, pool.n_real)] = label
        near = pool.closeness(pool.margin)[: pool.n_real] + 0.05
        # Rare classes must keep their few rows.
        positions = candidates(real, near / np.sqrt(np.bincount(labels)[labels]), rng)
        absent = np.setdiff1d(np.arange(self.least), labels[positions])
        self.positions = np.union1d(positions, np.unique(labels, return_index=True)[1][absent])
        self.rows, self.labels = real[self.positions], labels[self.positions]

        width = objective.width(pool.said, pool.margin, 0.25)
        near = pool.closeness(3 * width)
        chosen, self.weight = pool.draw(near, _REFERENCE_POINTS, rng)
        self.points, self.said = pool.cloud[chosen].points(), pool.said[chosen]
        self.aim = objective.aim(self.said, self.weight, width)
        self.wanted = np.ascontiguousarray(self.aim.wanted.T)
        # How each group's terms change with each class's score.
        scheme = job.learner.scheme(self.least)
        by_class = sparse.csr_array(scheme.signs(np.arange(self.least)).astype(np.float32))
        groups = range(self.aim.groups.max() + 1)
        self.effects = [(objective.terms(scheme, group) @ by_class).toarray() for group in groups]
        strength = self.pins["C"][0] / job.learner.settings()["C"] if "C" in self.pins else 1.0
        with one_blas_thread():
            bend, problem = self.weight * near[chosen], job.learner.problem
            self.gains = Gains(
                problem, self.rows, self.labels, pool.classes, self.points, bend, strength
            )

    def build(
        self, size: int, start: Attempt | None, rng: np.random.Generator, n_threads: int, tell: Tell
    ) -> Attempt:
        size = min(size, len(self.rows))
        # A refit costs more on more rows, so large sets get fewer swaps. So do a search's sizes.
        n_swaps = int(min(max(_SWAPS_PER_ROW * size, 100), 50_000 / size)) // (1 + bool(start))
        with one_blas_thread(), config_context(assume_finite=True, skip_parameter_validation=True):
            trial = self._tried(self._typical_rows()) if start is None else self._tried(start.state)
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
        objective, pool = self.job.objective, self.pool
        link, found = pool.tried(objective, student_target(best.student), map)
        draft = Draft(rows, labels, None, objective.keeps, self.pins, link, pool.notes)
        candidate = self.job.real(draft, self.positions[best.members])
        return Attempt(candidate, pool.error(objective, found), best.members)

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
            student = self.job.learner.refit(
                self.rows[members], self.pool.classes[self.labels[members]], self.pins
            )
        except NotTeachable:
            if fallback is None:
                raise
            return fallback
        objective, model = self.job.objective, student_target(student)
        # Until the rows are chosen there is no link, so the loss stands in for its error.
        linked = objective.keeps == "probabilities"
        asking = Disagreement(self.job.learner) if linked else objective
        found = asking.ask(model, at_points(self.points), self.said.labels)
        terms = np.ascontiguousarray(objective.terms_of(found).T)
        scale = self._best_scale(terms) if objective.free_scale else 1.0
        loss, slopes = objective.loss(scale * terms, self.wanted, self.weight)
        pulls = np.empty((len(self.weight), self.least), dtype=np.float32)
        for group, effect in enumerate(self.effects):
            own = self.aim.groups == group
            pulls[own] = -scale * slopes[:, own].T @ effect
        reached = objective.aim(replace(found, rivals=scale * found.rivals), self.weight, 1.0)
        stiffness = scale**2 * objective.bend(reached).sum()
        error = loss if linked else objective.error(self.said, found, self.weight)
        return Trial(members, student, loss, error, pulls, float(stiffness))

    def _best_scale(self, terms: Floats) -> float:
        """Only signs decide a prediction, so the scores get the scale that suits them best."""
        unit = max(float(np.median(np.abs(terms.max(axis=0)[::8]))), 1e-30)
        scores, scale = terms.T / unit, 2.0
        wanted = self.weight @ (self.aim.wanted * scores).sum(axis=1)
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
        if not isinstance(self.job.learner.problem, Hinge):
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
