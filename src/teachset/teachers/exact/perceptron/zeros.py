"""Find points on a polynomial's boundary whose features are independent.

With the constant taken as one more variable, a polynomial perceptron is a homogeneous form, so
its boundary can be searched on the unit sphere, where every feature vector has length one. On a
great circle the form is a polynomial in one variable, and all its roots come at once.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.optimize import minimize

from teachset._util.arrays import Floats, Ints, unit_rows
from teachset.kernels import Polynomial
from teachset.teachers.exact.budget import BUDGET

_RANK_TOLERANCE = 1e-7
# A flatter crossing is a multiple root, which rounding scatters into points that look independent.
_LEAST_SLOPE = 1e-6


@dataclass(frozen=True)
class Sphere:
    """A unit polynomial as a function of points ``u`` with ``k(x, z) = <u(x), u(z)>^degree``."""

    kernel: Polynomial
    coef: Floats
    n_variables: int

    def __call__(self, U: Floats) -> Floats:
        return self._form.evaluate(U, self.coef)

    @property
    def _form(self) -> Polynomial:
        return Polynomial(self.kernel.degree, 1.0, 0.0)

    def features(self, U: Floats) -> Floats:
        return self._form.features(U)

    def upright(self, U: Floats) -> Floats:
        """Return the sign, for each point, that makes its constant coordinate positive."""
        if self.kernel.homogeneous:
            return np.ones((len(U), 1))
        return np.where(U[:, :1] < 0, -1.0, 1.0)

    def finite(self, U: Floats, least: float) -> Ints:
        """Pick the points whose constant coordinate, which divides ``x``, is above ``least``."""
        return np.flatnonzero(self.kernel.homogeneous | (np.abs(U[:, 0]) > least))

    def rows(self, U: Floats, length: float) -> Floats:
        """Return the points ``x``. A homogeneous kernel leaves their ``length`` free."""
        if self.kernel.homogeneous:
            return length * U
        return U[:, 1:] / U[:, :1] * math.sqrt(self.kernel.coef0 / self.kernel.gamma)

    def random(self, count: int, rng: np.random.Generator) -> Floats:
        return unit_rows(rng.standard_normal((count, self.n_variables)))


@dataclass(frozen=True)
class Zeros:
    points: Floats
    steps: Floats
    """For each point, the move that raises the polynomial by one, to first order."""

    def __getitem__(self, chosen: Ints) -> "Zeros":
        return Zeros(self.points[chosen], self.steps[chosen])

    def __add__(self, other: "Zeros") -> "Zeros":
        return Zeros(np.vstack([self.points, other.points]), np.vstack([self.steps, other.steps]))

    def __len__(self) -> int:
        return len(self.points)


@dataclass(frozen=True)
class Boundary:
    basis: Zeros
    """Points with independent features: as many as the rank that was found."""
    spare: Zeros
    coordinates: Floats
    """Each spare point's features in that basis, as a column."""


def find_boundary(
    sphere: Sphere,
    hints: Floats,
    rng: np.random.Generator,
    progress: Callable[[str, int, int], None],
) -> Boundary:
    """Search until the rank is ``r - 1``. ``hints`` are points that the boundary may pass near."""
    r = len(sphere.coef)
    count = max(3 * r, 60)
    progress("finding the boundary", 0, r - 1)
    # Points far out come last: they make poor rows.
    boundary = _independent(sphere, _sample(sphere, count, None, 0.02, rng))
    fruitless = 0
    for attempt in range(BUDGET.boundary_rounds):
        progress("finding the boundary", len(boundary.basis), r - 1)
        if len(boundary.basis) == r - 1 or fruitless == 2:
            break
        if attempt == 0:
            hints = np.vstack([hints, _extremes(sphere, rng)])
        # A circle through a point of a small component, or of its inside, is sure to cross it.
        zeros = boundary.basis
        for through in (hints, boundary.basis.points):
            if len(through):
                zeros += _sample(sphere, count // 2, through, 1e-7, rng)
        rank, boundary = len(boundary.basis), _independent(sphere, zeros)
        fruitless += len(boundary.basis) <= rank
    return boundary


def _sample(
    sphere: Sphere, count: int, through: Floats | None, least: float, rng: np.random.Generator
) -> Zeros:
    zeros = Zeros(*np.zeros((2, 0, sphere.n_variables)))
    for _ in range(4):
        if len(zeros) < count:
            starts = sphere.random(count, rng) if through is None else rng.choice(through, count)
            found = _crossings(sphere, starts, rng)
            zeros += found[sphere.finite(found.points, least)]
    return zeros[rng.permutation(len(zeros))[:count]]


def _crossings(sphere: Sphere, starts: Floats, rng: np.random.Generator) -> Zeros:
    """Return every simple root on one random great circle through each start."""
    k, across = sphere.kernel.degree, sphere.random(len(starts), rng)
    for _ in range(2):
        across = unit_rows(across - starts * np.einsum("ij,ij->i", across, starts)[:, None])

    def on_circle(angles: Floats, circles: Ints | slice = slice(None)) -> Floats:
        return np.cos(angles)[:, None] * starts[circles] + np.sin(angles)[:, None] * across[circles]

    # On the circle, f(t) is the sum of c_j exp(i (2j - k) t), so k + 1 values give every c_j.
    nodes = np.pi * np.arange(k + 1) / (k + 1)
    values = np.column_stack([sphere(on_circle(np.full(len(starts), t))) for t in nodes])
    series = np.fft.fft(values * np.exp(1j * k * nodes)) / (k + 1)
    # The outer terms vanish together where |u|^2 divides the form. That factor has no real root.
    inner = np.flatnonzero(np.abs(series).max(axis=0) > 1e-14)
    first = int(inner[0]) if len(inner) else k
    order = k - 2 * first
    if order < 1:
        return Zeros(starts[:0], starts[:0])
    leading = series[:, k - first, None]
    companion = np.tile(np.eye(order, k=-1, dtype=complex), (len(starts), 1, 1))
    companion[:, :, -1] = -series[:, first : k - first] / np.where(leading == 0, 1, leading)
    roots = np.linalg.eigvals(companion)
    circles, which = np.nonzero(np.abs(np.abs(roots) - 1) < 1e-5)
    angles = np.angle(roots[circles, which]) / 2

    waves = 1j * np.arange(-k, k + 1, 2)
    slopes = (series[circles] * waves * np.exp(waves * angles[:, None])).sum(axis=1).real
    simple = np.abs(slopes) > _LEAST_SLOPE
    circles, angles, slopes = circles[simple], angles[simple], slopes[simple]
    points = on_circle(angles, circles)
    steps = on_circle(angles + np.pi / 2, circles) / slopes[:, None]
    for _ in range(2):
        points = unit_rows(points - sphere(points)[:, None] * steps)
    # The opposite point has the same zero, and a value that is (-1)^k times as large.
    flips = sphere.upright(points)
    zeros = Zeros(flips * points, flips ** (k + 1) * steps)
    return zeros[np.flatnonzero(np.abs(sphere(points)) < 1e-14)]


def _extremes(sphere: Sphere, rng: np.random.Generator) -> Floats:
    """Find local minima and maxima, since a small region of one sign holds one of them."""
    offsets = np.vstack([np.zeros(sphere.n_variables), 1e-7 * np.eye(sphere.n_variables)])

    def value_and_gradient(u: Floats, sign: float) -> tuple[float, Floats]:
        values = sign * sphere(unit_rows(u + offsets))
        return float(values[0]), (values[1:] - values[0]) / 1e-7

    found = [
        minimize(
            value_and_gradient,
            start,
            (sign,),
            "L-BFGS-B",
            jac=True,
            tol=1e-12,
            options={"maxfun": 60},
        ).x
        for start, sign in zip(sphere.random(8, rng), [1.0, -1.0] * 4, strict=True)
    ]
    return unit_rows(np.array(found))


def _independent(sphere: Sphere, zeros: Zeros) -> Boundary:
    if not len(zeros):
        return Boundary(zeros, zeros, np.zeros((0, 0)))
    # LAPACK's own call works in place, where scipy's qr would hold three copies.
    columns = np.asfortranarray(sphere.features(zeros.points).T)
    packed, order, *_ = lapack.dgeqp3(columns, lwork=66 * (len(zeros) + 1), overwrite_a=True)
    rank = min(int((np.abs(np.diag(packed)) > _RANK_TOLERANCE).sum()), len(sphere.coef) - 1)
    coordinates = solve_triangular(packed[:rank, :rank], packed[:rank, rank:], check_finite=False)
    return Boundary(zeros[order[:rank] - 1], zeros[order[rank:] - 1], coordinates)
