"""Made rows for a classifier that answers with the class of the nearest prototype.

The loss is that of stochastic neighbour compression (Kusner, Tyree, Weinberger and Agrawal, ICML
2014): a point picks a prototype by a softmax of their distances, and should pick its own class.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from teachset._util.arrays import Bools, Floats, Ints
from teachset._util.parallel import one_blas_thread
from teachset.errors import NotTeachable
from teachset.kernels import Gaussian
from teachset.models.opaque import Opaque
from teachset.models.problems import Prototypes
from teachset.teachers.base import Attempt, Draft, Job
from teachset.teachers.budget import BUDGET as SHARED
from teachset.teachers.builders import Builder, Run
from teachset.teachers.optimize import curvature, rounding
from teachset.teachers.optimize.box import Box
from teachset.teachers.optimize.budget import BUDGET
from teachset.teachers.optimize.descent import Preconditioner
from teachset.teachers.optimize.stage import Stage
from teachset.teachers.reference import for_classifier
from teachset.teachers.seeding import centres, share_out
from teachset.wording import Words


class PrototypeStage(Stage):
    """The prototypes are the rows or, if ``pooled``, the mean row of each class."""

    stalled = 1e-3

    def __init__(
        self,
        box: Box,
        labels: Ints,
        sample: tuple[Floats, Ints, Floats],
        sharpness: float,
        *,
        pooled: bool,
    ) -> None:
        """``sample`` holds points, which are measured from the box's origin, labels and weights."""
        points, classes, weight = sample
        super().__init__(Gaussian(0.0), box, len(labels), points)
        rows = np.arange(len(labels))
        owners, pools = np.unique(labels, return_inverse=True) if pooled else (labels, rows)
        self.pooling = sparse.csr_array((1 / np.bincount(pools)[pools], (pools, rows)))
        self.width, self.sharpness = len(labels), sharpness
        self.single, self.weight = points.astype(np.float32), weight.astype(np.float32)
        self.own = (owners[:, None] == classes).astype(np.float32)

    def loss(self, coordinates: Floats, log_scales: Floats) -> tuple[float, Floats, Floats]:
        prototypes = self.pooling @ self.box.lift(coordinates)
        shares = (2 * self.sharpness * prototypes).astype(np.float32) @ self.single.T
        shares -= self.sharpness * np.square(prototypes).sum(axis=1, keepdims=True)
        shares -= shares.max(axis=0)
        np.exp(np.maximum(shares, -30, out=shares), out=shares)
        shares /= shares.sum(axis=0)
        right = np.einsum("pn,pn->n", shares, self.own)
        # The floor lets go of points that no prototype can serve.
        floored = (BUDGET.prototype_floor + right) / (BUDGET.prototype_floor + 1)
        shares *= right - self.own
        shares *= self.weight / (BUDGET.prototype_floor + right)
        slopes = shares @ self.single - shares.sum(axis=1, keepdims=True) * prototypes
        loss = -self.weight @ np.log(floored, dtype=float)
        return float(loss), 2 * self.sharpness * (self.pooling.T @ slopes), np.zeros(1)

    def curvature(
        self, coordinates: Floats, log_scales: Floats, free: Bools, plan: curvature.Plan
    ) -> Preconditioner:
        return lambda gradient: gradient * len(coordinates) / self.sharpness


class PrototypeOptimizer(Builder):
    gain = 1.2

    def __init__(self, job: Job, problem: Prototypes, box: Box, max_iter: int | None) -> None:
        super().__init__(job)
        assert isinstance(job.core, Opaque)
        self.problem, self.box, self.steps = problem, box, max_iter or BUDGET.prototype_steps
        self.pins = job.core.pins_for_few_rows("predictions") | job.core.pins_for_centroids()
        effort = min(self.steps / BUDGET.prototype_steps, 1)
        room = BUDGET.most_cells // (job.points.shape[1] + len(box.low))
        n_made = int(min(BUDGET.prototype_points * effort, 100 * job.n_rows, room))
        n_real = max(int(BUDGET.prototype_points * effort / 3), 4000)
        self.reference = reference = for_classifier(self.job, n_made, n_real, real_classes=True)
        self.points = reference.points - box.origin
        # With one row of each class, the centroids' learner divides by zero.
        self.least = len(reference.classes) + problem.pooled

    def build(self, run: Run) -> Attempt:
        if run.size < self.least:
            cause = "A NearestCentroid needs more rows than classes, so {size:{n}} is too small."
            raise NotTeachable(Words(cause, n=run.size), f"Raise it to {self.least} or more.")
        # The centroids' learner divides by spreads that it has no use for, and that may be zero.
        with one_blas_thread(), np.errstate(divide="ignore", invalid="ignore"):
            attempts = [self._attempt(*self._round_centroids(run))] if self.problem.pooled else []
            if not attempts or attempts[0].error > 1e-4:
                attempts.append(self._descended(run))
        run.progress(1, 1)
        return min(attempts, key=lambda attempt: attempt.error)

    def _round_centroids(self, run: Run) -> tuple[Floats, Ints]:
        """Put rows at the model's centroids, or in pairs round them that give its spread too."""
        box, problem, n_classes = self.box, self.problem, len(self.reference.classes)
        assert problem.centroids is not None and problem.spread is not None
        middle = np.vstack([self._starts(label, 1, run.rng) for label in range(n_classes)])
        inverse = np.eye(len(box.low)) if box.matrix is None else np.linalg.pinv(box.matrix)
        gaps = problem.centroids[self.reference.classes] - box.origin - box.lift(middle)
        middle = np.clip(middle + gaps @ inverse, box.low, box.high)
        room = np.minimum(middle - box.low, box.high - middle)
        offsets = np.clip(problem.spread @ inverse / np.sqrt(2), -room, room)
        paired = np.argsort(-np.abs(offsets).sum(axis=1))[: run.size - n_classes]
        second = middle[paired] - offsets[paired]
        middle[paired] += offsets[paired]
        return np.vstack([middle, second]), np.append(np.arange(n_classes), paired)

    def _starts(self, label: int, count: int, rng: np.random.Generator) -> Floats:
        # Only the points that will be clustered are worth turning into coordinates.
        most = max(SHARED.clustered_points, 4 * count)
        members = rng.permutation(self.reference.members(label))[:most]
        coordinates = self.box.enter(self.reference.mixtures[members].cells())
        return centres(self.points[members], coordinates, count, rng)

    def _seeded(self, run: Run) -> tuple[Floats, Ints]:
        """Start from k-means centres, with more for the classes that spread most."""
        if run.start is not None and len(run.start) == run.size:
            return run.start.state
        classes = range(len(self.reference.classes))
        members = [self.reference.members(label) for label in classes]
        need = np.array([np.sqrt(len(own) * self.points[own].var(axis=0).sum()) for own in members])
        counts = share_out(run.size, need + 1e-300, np.ones(len(need), dtype=int))
        parts = [self._starts(label, counts[label], run.rng) for label in classes]
        return np.vstack(parts), np.repeat(classes, [len(part) for part in parts])

    def _descended(self, run: Run) -> Attempt:
        box, (coordinates, labels) = self.box, self._seeded(run)
        steps = max(self.steps // 3, 1) if run.rough else self.steps
        n_stages = max(min(BUDGET.prototype_stages, steps // 15), 1)
        each, done = -(-steps // n_stages), 0
        total = each * (n_stages + rounding.n_rounds(box))
        unit = np.mean(np.abs(self._leads(coordinates, labels))) + 1e-300
        sharpness = 0.0

        def move(coordinates: Floats, fixed: Bools | bool = False, pressure: float = 0.0) -> Floats:
            nonlocal done
            nearness = 1 / (1 + np.square(sharpness * self._leads(coordinates, labels) / 4))
            count = min(BUDGET.prototype_sample, BUDGET.prototype_cells // len(labels))
            chosen, weight = self.reference.draw(nearness, count, run.rng)
            sample = self.points[chosen], self.reference.target.labels[chosen], weight
            stage = PrototypeStage(box, labels, sample, sharpness, pooled=self.problem.pooled)
            part, done = range(done, done + each), done + each
            return stage.run(
                coordinates,
                np.zeros(1),
                part,
                lambda number: run.progress(number, total),
                fixed=fixed,
                pressure=pressure,
            )[0]

        # Counted from the end, so that a single stage is the sharpest.
        for level in np.geomspace(*BUDGET.sharpness[::-1], n_stages)[::-1]:
            sharpness = level / unit
            coordinates = move(coordinates)
        return self._attempt(rounding.made_valid(box, coordinates, move), labels)

    def _leads(self, coordinates: Floats, labels: Ints) -> Floats:
        """Return how much nearer each point is to its own class than to any other."""
        lifted, nearest = self.box.lift(coordinates), []
        for label in range(len(self.reference.classes)):
            own = lifted[labels == label]
            own = own.mean(axis=0, keepdims=True) if self.problem.pooled else own
            parts = np.array_split(own, len(own) // 128 + 1)
            nearest.append(np.min([_distances(p, self.points).min(axis=0) for p in parts], axis=0))
        mine = np.arange(len(nearest))[:, None] == self.reference.target.labels
        return np.where(mine, np.inf, nearest).min(0) - np.where(mine, nearest, np.inf).min(0)

    def _attempt(self, coordinates: Floats, labels: Ints) -> Attempt:
        job, order = self.job, np.argsort(labels, kind="stable")
        coordinates, labels = coordinates[order], labels[order]
        rows = self.box.rows(coordinates)
        points, classes = job.learner.steps.transform(rows), self.reference.classes[labels]
        draft = Draft(points, classes, keeps=job.objective.keeps, pins=self.pins)
        draft = job.with_made_rows(draft, rows).with_notes(*self.reference.notes, *self.box.notes)
        return replace(self.reference.compare(draft)[0], state=(coordinates, labels))


def _distances(prototypes: Floats, points: Floats) -> Floats:
    """Return squared distances, less each point's own square: (n_prototypes, n_points)."""
    return np.square(prototypes).sum(axis=1, keepdims=True) - 2 * prototypes @ points.T
