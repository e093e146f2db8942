"""Exact sets for linear and polynomial perceptrons, and their teaching dimension.

Rows on the boundary force the model into one line of the feature space, and one more row, the
anchor, picks the direction along it.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import null_space

from teachset._util.arrays import Floats, unit_rows
from teachset.errors import NotTeachable
from teachset.kernels import Polynomial
from teachset.limits import MAX_FEATURES
from teachset.models.forms import PerceptronForm
from teachset.report import Bounds
from teachset.teachers.base import Draft, Job
from teachset.teachers.exact.budget import BUDGET
from teachset.teachers.exact.options import Options
from teachset.teachers.exact.perceptron.obstacles import explain, proved_rank
from teachset.teachers.exact.perceptron.relations import find_relation
from teachset.teachers.exact.perceptron.zeros import Boundary, Sphere, find_boundary
from teachset.wording import APPROXIMATE, Words

_NUDGE = 1e-11
"""How far each row of a relation is moved to its own label's side, in normalised margin.

Rounded points are not exactly dependent, and could leave ``f = 0`` as the only minimiser.
"""


def build(form: PerceptronForm, options: Options, job: Job) -> Draft:
    kernel = form.kernel
    if not isinstance(kernel, Polynomial):
        raise NotTeachable(
            "No finite set teaches a Gaussian perceptron exactly.",
            APPROXIMATE,
            Words("The paper's own approximation is {taylor}."),
        )
    r = kernel.n_features(form.n_columns)
    if form.coef is None or r > MAX_FEATURES:
        raise NotTeachable(
            f"Degree {kernel.degree} in {form.n_columns:,} variables has {r:,} features, above "
            f"the limit of {MAX_FEATURES:,} for an exact set.",
            APPROXIMATE,
        )
    fewest = max(2 * r - 1, 2) if options.paired else r + 1
    if job.size is not None and job.size < fewest:
        raise NotTeachable(
            Words("The exact set has at least {n:,} rows, above {size:{s}}.", n=fewest, s=job.size),
            Words("Raise {size}."),
            APPROXIMATE,
        )

    sphere, rng = _sphere(form, kernel, form.coef), job.rng()
    if r == 1:
        points, signs = _one_feature(sphere)
    elif kernel.degree == 1 and kernel.homogeneous:
        points, signs = _theorem_4(form.coef, paired=options.paired)
    else:
        hints = _hints(sphere, job.points, form.points)
        boundary = _full_boundary(sphere, hints, rng, job.progress)
        points, signs = _labelled(sphere, boundary, rng, paired=options.paired)
        anchor = _anchor(sphere, hints, rng)[None]
        points, signs = np.vstack([points, anchor]), np.append(signs, np.sign(sphere(anchor)))

    notes = [
        f"Exact rows can lie far outside the data. The feature space has r = {r:,} dimensions."
    ]
    if len(points) > fewest:
        notes.append(
            f"The boundary splits into parts that had to be pinned one by one, so the set has "
            f"more than the {fewest:,} rows of the lower bound."
        )
    return Draft(
        sphere.rows(points, _typical_length(job.points)),
        (signs > 0).astype(int),
        keeps="parameters",
        pins=form.hard_margin,
        notes=tuple(notes),
    )


def bounds(form: PerceptronForm, tolerance: float | None) -> Bounds:
    counted = "Rows that make every non-zero minimiser of the loss point along the target."
    kernel, d = form.kernel, form.n_columns
    if not isinstance(kernel, Polynomial):
        if not tolerance:
            why = "The Gaussian kernel has infinitely many features, so no finite set does."
            return Bounds(math.inf, math.inf, f"{counted} {why}")
        degree = math.ceil(max(min(math.log(tolerance), 0) ** 2, math.e**2 * d))
        return Bounds(
            1,
            2 * math.comb(d + degree, d) - 1,
            f"Rows for a risk gap of at most {tolerance:g}: the size of the paper's set at Taylor "
            f"degree {degree} (Theorem 11). It rests on Assumptions 2 and 3 and on nearly "
            "orthogonal rows, none of which was checked. The paper gives no lower bound.",
        )
    r = kernel.n_features(d)
    if r == 1:
        return Bounds(1, 2, f"{counted} One row does it; fit needs a second, of the other class.")
    if kernel.degree == 1:
        return Bounds(r + 1, r + 1, f"{counted} Theorem 4's set meets the lower bound.")

    theorem = f"With r = {r:,} features: at least r + 1, and at most Theorem 6's 2r - 1"
    if form.coef is not None:
        sphere = _sphere(form, kernel, form.coef)
        if (rank := proved_rank(sphere)) is not None:
            return Bounds(math.inf, math.inf, f"{counted} {explain(sphere, rank, proved=True)}")
        if r <= BUDGET.quick_features:
            hints, rng = _hints(sphere, form.points), np.random.default_rng(0)
            try:
                _full_boundary(sphere, hints, rng, lambda *_: None)
            except NotTeachable as error:
                return Bounds(r + 1, math.inf, f"{counted} {error.cause}")
            return Bounds(r + 1, 2 * r - 1, f"{counted} {theorem}. Assumption 1 holds.")
    return Bounds(r + 1, 2 * r - 1, f"{counted} {theorem} if Assumption 1 holds, not checked here.")


def _sphere(form: PerceptronForm, kernel: Polynomial, coef: Floats) -> Sphere:
    return Sphere(kernel, coef, form.n_columns + (not kernel.homogeneous))


def _hints(sphere: Sphere, *tables: Floats | None) -> Floats:
    parts = [
        sphere.kernel.homogenised(table[:1000])
        for table in tables
        if table is not None and len(table)
    ]
    points = unit_rows(np.vstack([np.zeros((0, sphere.n_variables)), *parts]))
    return points[points.any(axis=1)]


def _typical_length(points: Floats) -> float:
    if not len(points):
        return 1.0
    return float(np.median(np.linalg.norm(points[:1000], axis=1))) or 1.0


def _one_feature(sphere: Sphere) -> tuple[Floats, Floats]:
    """Return the anchor, and a row of the other class: its mirror image, or else the origin."""
    sign = np.sign(sphere.coef[0])
    return np.array([[1.0], [-1.0 if sphere.kernel.degree % 2 else 0.0]]), np.array([sign, -sign])


def _theorem_4(coef: Floats, *, paired: bool) -> tuple[Floats, Floats]:
    """Return a basis of the boundary, its sum with the opposite label, and the target."""
    basis = null_space(coef[None]).T
    if paired or len(basis) == 1:
        points, signs = np.repeat(basis, 2, axis=0), np.tile([1.0, -1.0], len(basis))
    else:
        points = unit_rows(np.vstack([basis, basis.sum(axis=0)]))
        signs = np.append(np.ones(len(basis)), -1)
        points += _NUDGE * signs[:, None] * coef
    return np.vstack([points, coef]), np.append(signs, 1)


def _full_boundary(
    sphere: Sphere,
    hints: Floats,
    rng: np.random.Generator,
    progress: Callable[[str, int, int], None],
) -> Boundary:
    if (rank := proved_rank(sphere)) is not None:
        raise NotTeachable(explain(sphere, rank, proved=True), APPROXIMATE)
    boundary = find_boundary(sphere, hints, rng, progress)
    if len(boundary.basis) < len(sphere.coef) - 1:
        raise NotTeachable(explain(sphere, len(boundary.basis), proved=False), APPROXIMATE)
    return boundary


def _labelled(
    sphere: Sphere, boundary: Boundary, rng: np.random.Generator, *, paired: bool
) -> tuple[Floats, Floats]:
    """Label boundary rows so that every zero-loss model is zero on them."""
    loose = boundary.basis.points
    points, signs = loose[:0], loose[:0, 0]
    if not paired:
        relation = find_relation(boundary.coordinates, rng)
        zeros = boundary.basis[relation.tied] + boundary.spare[relation.spare]
        moved = zeros.points
        for _ in range(3):
            moved = unit_rows(
                moved + (_NUDGE * relation.signs - sphere(moved))[:, None] * zeros.steps
            )
        # Beside a multiple root there may be no room to move. Pairs need none.
        if np.allclose(sphere(moved), _NUDGE * relation.signs, rtol=0.1, atol=0):
            loose, points, signs = np.delete(loose, relation.tied, axis=0), moved, relation.signs
    return (
        np.vstack([points, np.repeat(loose, 2, axis=0)]),
        np.concatenate([signs, np.tile([1.0, -1.0], len(loose))]),
    )


def _anchor(sphere: Sphere, hints: Floats, rng: np.random.Generator) -> Floats:
    """Pick a point well inside the positive side, or the negative if the positive is thin."""
    points = sphere.random(1000, rng)
    points = np.vstack([hints, points[sphere.finite(points, 0.1)]])
    values = sphere(points := points * sphere.upright(points))
    return points[np.argmax(values if values.max() > 0.01 * -values.min() else -values)]
