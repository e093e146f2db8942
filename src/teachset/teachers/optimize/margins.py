"""Where to add rows when the margin is hard.

A row beyond the margin gets no weight, and one inside it throws the student off. A row on the
margin changes nothing at first, and then gains weight if the loss wants some there.
"""

import numpy as np

from teachset.arrays import Floats, Ints
from teachset.kernels import Kernel
from teachset.objectives import Said
from teachset.teachers.pool import Pool

_CANDIDATES, _POINTS = 600, 3000
_INSIDE = 0.97


def on_the_margin(
    kernel: Kernel,
    pool: Pool,
    found: Said,
    pulls: Floats,
    rows: Floats,
    level: float,
    count: int,
    rng: np.random.Generator,
) -> Ints:
    """Positions in the pool of up to ``count`` points at which the student leads by ``level``.

    ``pulls`` says, for each point and class, how fast the loss falls as that class's score rises.
    The points are chosen one by one, by orthogonal least squares on the pulls.
    """
    agreed = np.flatnonzero(found.labels == pool.said.labels)
    gaps = np.abs(found.rivals[agreed].max(axis=1) + _INSIDE * level)
    near = agreed[np.argsort(gaps)[: max(_CANDIDATES, 2 * count)]]
    own, rival = found.labels[near], found.rivals[near].argmax(axis=1)
    rival += rival >= own

    some, weight = pool.draw(np.ones(len(pool.weight)), max(_POINTS, 4 * len(rows)), rng)
    points, root = pool.cloud[some].points(), np.sqrt(weight)[:, None]
    basis = np.linalg.qr(root * np.column_stack([kernel.gram(points, rows), np.ones(len(some))]))[0]
    features, left = root * kernel.gram(points, pool.cloud[near].points()), root * pulls[some]
    features -= basis @ (basis.T @ features)
    overlap, products = features.T @ features, features.T @ left
    lengths, every = overlap.diagonal().copy(), np.arange(len(near))
    chosen, shares = list[int](), list[Floats]()
    floor = 1e-3 * np.median(lengths) + 1e-300
    for _ in range(min(count, len(near))):
        gains = (products[every, own] - products[every, rival]) / np.sqrt(
            np.maximum(lengths, floor)
        )
        gains[chosen] = -np.inf
        chosen.append(best := int(gains.argmax()))
        norm = np.sqrt(max(lengths[best], floor))
        shares.append((overlap[best] - sum(s[best] * s for s in shares)) / norm)
        products -= np.outer(shares[-1], products[best] / norm)
        lengths -= shares[-1] ** 2
    return near[chosen]
