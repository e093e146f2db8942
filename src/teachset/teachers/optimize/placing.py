"""Where a classifier's rows start, and where more are added."""

import numpy as np

from teachset._util.arrays import Floats, Ints, sums
from teachset.kernels import Kernel
from teachset.objectives import Predictions
from teachset.teachers.optimize.box import Box
from teachset.teachers.optimize.budget import BUDGET
from teachset.teachers.pool import Pool
from teachset.teachers.seeding import centres, share_out


def first_rows(
    pool: Pool, box: Box, size: int, width: float, effort: float, rng: np.random.Generator
) -> tuple[Floats, Ints]:
    """k-means centres of the points near the boundary, shared almost evenly by the classes."""
    near, found = pool.closeness(width) * pool.weight, []
    members = [pool.members(label) for label in range(len(pool.classes))]
    need = np.array([(near * pool.emphasis)[own].sum() for own in members]) ** 0.25
    counts = share_out(size, need, np.ones(len(members), int))
    for own, n_rows in zip(members, counts, strict=True):
        n_drawn = max(int(3000 * effort) // len(counts), min(20 * n_rows, 8000))
        cells = pool.cloud[rng.choice(own, n_drawn, p=near[own] / near[own].sum())].cells()
        found.append(centres(box.space.points(cells), box.enter(cells), n_rows, rng))
    return np.vstack(found), np.repeat(np.arange(len(found)), [len(rows) for rows in found])


def at_the_errors(
    pool: Pool,
    found: Predictions,
    misses: Floats,
    labels: Ints,
    size: int,
    rng: np.random.Generator,
) -> tuple[Ints, Ints]:
    """Points where the student errs, in the classes that its errors involve most, and those."""
    misses, n_classes = misses / (misses.max() + 1e-300), len(pool.classes)
    weighted = misses * pool.weight * pool.emphasis
    errors = np.sum(
        [sums(predictions.labels, weighted, n_classes) for predictions in (pool.target, found)],
        axis=0,
    )
    have = np.bincount(labels, minlength=n_classes)
    extra = share_out(size, errors + 1e-12, have) - have
    need, chosen = misses + 1e-3 * pool.closeness(0.25 * pool.margin).astype(float), []
    for label in np.flatnonzero(extra).tolist():
        own = pool.members(label)
        count = min(extra[label], len(own))
        chosen.append(rng.choice(own, count, replace=False, p=need[own] / need[own].sum()))
    return np.concatenate(chosen), np.repeat(np.flatnonzero(extra), [*map(len, chosen)])


def on_the_margin(
    kernel: Kernel,
    pool: Pool,
    found: Predictions,
    pulls: Floats,
    rows: Floats,
    level: float,
    count: int,
    rng: np.random.Generator,
) -> Ints:
    """Positions in the pool of up to ``count`` points at which the student leads by ``level``.

    ``pulls`` says, for each point and class, how fast the loss falls as that class's score rises.
    The points are chosen one by one, by orthogonal least squares on the pulls.

    Under a hard margin, a row beyond it gets no weight, and one inside it throws the student off. A
    row on it changes nothing at first, and then gains weight if the loss wants some there.
    """
    agreed = np.flatnonzero(found.labels == pool.target.labels)
    gaps = np.abs(found.rivals[agreed].max(axis=1) + BUDGET.inside_margin * level)
    near = agreed[np.argsort(gaps)[: max(BUDGET.margin_candidates, 2 * count)]]
    own, rival = found.labels[near], found.rivals[near].argmax(axis=1)
    rival += rival >= own

    some, weight = pool.draw(
        np.ones(len(pool.weight)), max(BUDGET.margin_points, 4 * len(rows)), rng
    )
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
