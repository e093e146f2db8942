"""Move rows by variable projection: at every step the weights are the least-squares ones."""

import itertools
import math
from dataclasses import replace

import numpy as np
from scipy.linalg.lapack import dpstrf
from scipy.optimize import Bounds, minimize

from teachset.arrays import Floats, Ints
from teachset.errors import NotTeachable
from teachset.models.reading import Squares, Tube
from teachset.models.svm import Expansion
from teachset.models.target import unresolved
from teachset.parallel import one_blas_thread
from teachset.teachers.base import Draft, Job
from teachset.teachers.labelling import Fit, Outputs, fit_weights, labelled, reference_outputs
from teachset.teachers.optimize.box import MADE, Box
from teachset.teachers.runs import Attempt, Run, Tell
from teachset.teachers.seeding import centres

STEPS = 300
_POINTS = 24_000


def loss_and_gradient(
    problem: Squares | Tube, rows: Floats, reference: Outputs, start: Fit | None
) -> tuple[float, Floats, Fit]:
    """The weights are optimal, so the gradient in the rows may treat them as fixed."""
    kernel, points = problem.kernel, reference.points
    features, gram = kernel.gram(points, rows), kernel.gram(rows, rows)
    fit = fit_weights(problem, features, gram, reference.values, start)
    weights = fit.weights / reference.spread
    gaps = (features @ fit.weights + fit.intercepts - reference.values) / reference.spread
    loss = 0.5 * (np.vdot(gaps, gaps) / len(points) + fit.ridge * np.vdot(weights, weights))
    gradient = kernel.gradient(points, rows, gaps @ (weights.T / len(points)), features)
    if isinstance(problem, Squares) and problem.centred:
        # The constraint on the weights moves with the rows.
        pull = weights @ (fit.multipliers / reference.spread)
        gradient += kernel.gradient(rows, rows, pull + pull[:, None], gram)
    return float(loss), gradient, fit


class RegressorRun(Run):
    least = 1

    def __init__(self, job: Job, problem: Squares | Tube, box: Box, steps: int | None) -> None:
        self.target, self.problem, self.box, self.steps = job.target, problem, box, steps or STEPS
        effort = float(np.clip(self.steps / STEPS, 0.2, 1))
        self.reference = reference_outputs(job, int(_POINTS * effort))

    @property
    def n_own(self) -> float:
        model = self.target.reading.scores
        return len(model.points) if isinstance(model, Expansion) else math.inf

    def own(self) -> Attempt | None:
        model = self.target.reading.scores
        rows = self.box.admit(model.points) if isinstance(model, Expansion) else None
        if rows is None or not isinstance(model, Expansion):
            return None
        spread = self.reference.spread
        draft = labelled(self.target, model.points, model.weights, model.intercepts, spread)
        try:
            return self.reference.attempt(self.target, replace(draft, rows=rows, notes=()))
        except NotTeachable:
            return None

    def build(
        self, size: int, start: Draft | None, rng: np.random.Generator, n_threads: int, tell: Tell
    ) -> Attempt:
        # A search builds many sizes, each from the last, and so takes fewer steps for each.
        steps = self.steps if start is None else math.ceil(self.steps / 2)
        try:
            with one_blas_thread():
                coordinates, fit = self._moved(self._seeded(size, start, rng), steps, rng, tell)
        except np.linalg.LinAlgError as error:
            raise unresolved() from error
        tell(steps, steps)
        points, spread = self.box.points(coordinates), self.reference.spread
        draft = labelled(self.target, points, fit.weights, fit.intercepts, spread)
        draft = replace(draft, rows=self.box.rows(coordinates), notes=(*draft.notes, MADE))
        return self.reference.attempt(self.target, draft)

    def _seeded(self, size: int, start: Draft | None, rng: np.random.Generator) -> Floats:
        points, kernel = self.reference.points, self.problem.kernel
        if start is None or start.rows is None:
            coordinates = self.box.enter(centres(points, size, rng))
        else:
            # New rows go where the smaller set errs most.
            coordinates = self.box.resume(start.rows)
            fit = self._fitted(coordinates, self.reference)
            outputs = kernel.expand(points, self.box.points(coordinates), fit.weights)
            gaps = (outputs + fit.intercepts - self.reference.values) / self.reference.spread
            need = (gaps**2).sum(axis=1) + 1e-30
            worst = rng.choice(len(points), 4 * size, p=need / need.sum())
            new = centres(points[worst], size - len(coordinates), rng)
            coordinates = np.vstack([coordinates, self.box.enter(new)])
        if isinstance(self.problem, Tube):
            return coordinates  # its weights are bounded, so that dependent rows still add strength
        return coordinates[_independent(kernel.gram(*[self.box.points(coordinates)] * 2))]

    def _fitted(self, coordinates: Floats, reference: Outputs, start: Fit | None = None) -> Fit:
        rows, kernel = self.box.points(coordinates), self.problem.kernel
        features = kernel.gram(reference.points, rows)
        return fit_weights(self.problem, features, kernel.gram(rows, rows), reference.values, start)

    def _moved(
        self, coordinates: Floats, steps: int, rng: np.random.Generator, tell: Tell
    ) -> tuple[Floats, Fit]:
        box, shape, whole = self.box, coordinates.shape, self.reference
        n_points = int(
            np.clip(60 * coordinates.size, 4000, max(3_000_000 // shape[0], 3 * shape[0]))
        )
        some = rng.permutation(len(whole.points))[:n_points]
        reference = replace(whole, points=whole.points[some], values=whole.values[some])
        unit = float(np.sqrt(reference.points.var(axis=0).sum())) or 1.0
        fits: list[Fit | None] = [None]
        done = itertools.count(1)

        def objective(x: Floats) -> tuple[float, Floats]:
            rows = box.points(unit * x.reshape(shape))
            loss, gradient, fits[0] = loss_and_gradient(self.problem, rows, reference, fits[0])
            # The loss falls by orders of magnitude, and its logarithm keeps the steps in scale.
            return math.log(loss + 1e-20), unit * box.pull(gradient).ravel() / (loss + 1e-20)

        found = minimize(
            objective,
            coordinates.ravel() / unit,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(np.tile(box.low, shape[0]) / unit, np.tile(box.high, shape[0]) / unit),
            callback=lambda x: tell(next(done), steps),
            options={"maxiter": steps, "maxcor": 30, "ftol": 1e-7},
        )
        coordinates = box.settled(unit * found.x.reshape(shape))
        fit = self._fitted(coordinates, whole if shape[0] <= 1000 else reference, fits[0])
        used = np.abs(fit.weights).max(axis=1) > 0
        used[0] |= not used.any()
        return coordinates[used], replace(fit, weights=fit.weights[used])


def _independent(gram: Floats) -> Ints:
    """Rows that span the others in feature space: past the kernel's rank, more would be padding."""
    _, order, rank, _ = dpstrf(gram, tol=1e-14 * gram.diagonal().max())
    return np.sort(order[: max(rank, 1)] - 1)
