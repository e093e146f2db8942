"""Where a classifier's rows start, and where more are added."""

import numpy as np

from teachset._util.arrays import Floats, Ints, sums
from teachset.kernels import Kernel
from teachset.objectives import Predictions
from teachset.teachers.greedy import forward_selection
from teachset.teachers.optimize.box import Box
from teachset.teachers.optimize.budget import BUDGET
from teachset.teachers.reference import ReferencePoints
from teachset.teachers.seeding import centres, share_out


def first_rows(
    reference: ReferencePoints,
    box: Box,
    size: int,
    width: float,
    effort: float,
    rng: np.random.Generator,
    *,
    balanced: bool,
) -> tuple[Floats, Ints]:
    """Place rows at k-means centres of the points near the boundary, nearly evenly by class."""
    near, placed = reference.closeness(width) * reference.weight, []
    members = [reference.members(label) for label in range(len(reference.classes))]
    need = np.array([(near * reference.emphasis)[own].sum() for own in members]) ** 0.25
    counts = _counts(size, need, np.ones(len(members), int), balanced)
    for own, n_rows in zip(members, counts, strict=True):
        n_drawn = max(int(3000 * effort) // len(counts), min(20 * n_rows, 8000))
        cells = reference.mixtures[rng.choice(own, n_drawn, p=near[own] / near[own].sum())].cells()
        placed.append(centres(box.space.points(cells), box.enter(cells), n_rows, rng))
    return np.vstack(placed), np.repeat(np.arange(len(placed)), [len(rows) for rows in placed])


def at_the_errors(
    reference: ReferencePoints,
    student: Predictions,
    errors: Floats,
    labels: Ints,
    size: int,
    rng: np.random.Generator,
    *,
    balanced: bool,
) -> tuple[Ints, Ints]:
    """Choose points where the student errs, in the classes that err most, with their labels."""
    errors, n_classes = errors / (errors.max() + 1e-300), len(reference.classes)
    weighted = errors * reference.weight * reference.emphasis
    by_class = np.sum(
        [
            sums(predictions.labels, weighted, n_classes)
            for predictions in (reference.target, student)
        ],
        axis=0,
    )
    have = np.bincount(labels, minlength=n_classes)
    extra = _counts(size, by_class + 1e-12, have, balanced) - have
    need, chosen = errors + 1e-3 * reference.closeness(0.25 * reference.margin).astype(float), []
    for label in np.flatnonzero(extra).tolist():
        own = reference.members(label)
        count = min(extra[label], len(own))
        chosen.append(rng.choice(own, count, replace=False, p=need[own] / need[own].sum()))
    return np.concatenate(chosen), np.repeat(np.flatnonzero(extra), [*map(len, chosen)])


def on_the_margin(
    kernel: Kernel,
    reference: ReferencePoints,
    student: Predictions,
    residuals: Floats,
    rows: Floats,
    level: float,
    count: int,
    rng: np.random.Generator,
) -> Ints:
    """Choose up to ``count`` reference points at which the student leads by ``level``.

    ``residuals`` say, for each point and class, how fast the loss falls as that class's score
    rises. The points are chosen one by one, by orthogonal least squares on those.

    Under a hard margin, a row beyond it gets no weight, and one inside it throws the student off. A
    row on it changes nothing at first, and then gains weight if the loss wants some there.
    """
    agreed = np.flatnonzero(student.labels == reference.target.labels)
    gaps = np.abs(student.rivals[agreed].max(axis=1) + level)
    near = agreed[np.argsort(gaps)[: max(BUDGET.margin_candidates, 2 * count)]]
    own, rival = student.labels[near], student.rivals[near].argmax(axis=1)
    rival += rival >= own

    some, weight = reference.draw(
        np.ones(len(reference.weight)), max(BUDGET.margin_points, 4 * len(rows)), rng
    )
    points, root = reference.mixtures[some].points(), np.sqrt(weight)[:, None]
    basis = np.linalg.qr(root * np.column_stack([kernel.gram(points, rows), np.ones(len(some))]))[0]
    features = root * kernel.gram(points, reference.mixtures[near].points())
    left = root * residuals[some]
    features -= basis @ (basis.T @ features)
    overlap, every = features.T @ features, np.arange(len(near))

    def gains_of(slopes: Floats, lengths: Floats) -> Floats:
        return (slopes[every, own] - slopes[every, rival]) / np.sqrt(lengths)

    floor = 1e-3 * np.median(lengths := overlap.diagonal()) + 1e-300
    return near[forward_selection(overlap, features.T @ left, lengths, gains_of, count, floor)]


def _counts(size: int, need: Floats, have: Ints, balanced: bool) -> Ints:
    return np.full(len(have), size // len(have)) if balanced else share_out(size, need, have)
