"""Why a polynomial has no exact set: its boundary's features span too little (Assumption 1)."""

import math

import numpy as np

from teachset.teachers.exact.perceptron.zeros import Sphere


def proved_rank(sphere: Sphere) -> int | None:
    """Return the rank of the boundary's features, where algebra shows it to be below ``r - 1``."""
    k, n = sphere.kernel.degree, sphere.n_variables
    if k == 2:
        form = np.zeros((n, n))
        form[np.triu_indices(n)] = sphere.coef
        form = np.diag(np.diag(form)) + (np.triu(form, 1) + np.triu(form, 1).T) / math.sqrt(2)
        values, vectors = np.linalg.eigh(form)
        if values[0] < -1e-15 and values[-1] > 1e-15:
            return None
        # A form of one sign is zero on its null space alone, which may lie wholly at infinity.
        null = vectors[:, np.abs(values) <= 1e-15].T
        return math.comb(len(null) + 1, 2) if len(sphere.finite(null, 1e-12)) else 0

    # Lemma 8's case: even powers alone, all with one sign, and each variable's own among them.
    used = sphere.coef != 0
    one_sign = (sphere.coef >= 0).all() or (sphere.coef <= 0).all()
    if k % 2 == 0 and one_sign and sphere(np.eye(n)).all():
        odd = (sphere.features(1 - 2 * np.eye(n)) < 0).any(axis=0)
        if not (odd & used).any():
            return 0

    if n == 2:
        # In two variables each real root is one point, and up to k points are independent.
        plain = sphere.coef * np.sqrt([float(math.comb(k, j)) for j in range(k + 1)])
        roots = np.roots(plain[::-1])
        angles = np.abs(roots.imag) / (1 + np.abs(roots) ** 2)
        real = roots[angles == 0].real
        at_infinity = int(plain[-1] == 0 and sphere.kernel.homogeneous)
        rank = len(np.unique(real)) + at_infinity
        # Roots that nearly meet could be a multiple one, which rounding has split.
        clear = (angles[angles > 0] > 1e-3).all() and (np.diff(np.unique(real)) > 1e-3).all()
        if clear and rank < k:
            return rank
    return None


def explain(sphere: Sphere, rank: int, *, proved: bool) -> str:
    needed = len(sphere.coef) - 1
    if proved:
        cause = (
            f"No set teaches this polynomial exactly, because its boundary has rank {rank:,} of "
            f"the {needed:,} needed (the paper's Assumption 1 fails; see its Lemmas 7 and 8)."
        )
    else:
        cause = (
            f"An exact set was not found, because the boundary points that were found have rank "
            f"{rank:,} of the {needed:,} needed (the paper's Assumption 1; see its Lemma 7). The "
            "search can miss a small component of the boundary, or a zero with no change of sign."
        )
    return cause
