"""A classifier's reference points, and samples of them that favour the boundary."""

from dataclasses import dataclass

import numpy as np

from teachset.arrays import Floats, Ints
from teachset.errors import NotTeachable
from teachset.models.target import Target, one_class
from teachset.teachers.base import Job
from teachset.teachers.reference import Cloud, made_cloud, real_cloud

_MAX_REAL = 50_000
# Odds beyond exp(30) change nothing, and would overflow or turn subnormal in single precision.
MAX_LOGIT = 30.0


@dataclass(frozen=True)
class Pool:
    """Classes that the target never predicts near ``X`` are left out, and the rest renumbered."""

    cloud: Cloud
    classes: Ints
    """The position in the target's classes of each class that is kept."""
    labels: Ints
    rivals: Floats
    """Each rival's score against a point's own class, scaled so that a typical margin is 1."""
    weight: Floats
    """Each point's share of the data. They sum to 1."""

    def draw(self, interest: Floats, count: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """About ``count`` points, by their ``interest``, with weights that undo the bias."""
        chance = self.weight * (interest / (interest @ self.weight) + 0.15)
        for _ in range(4):
            chance = np.minimum(chance * min(count, len(chance)) / chance.sum(), 1.0)
        chosen = np.flatnonzero(rng.random(len(chance)) < chance)
        return chosen, self.weight[chosen] / chance[chosen]

    def check_size(self, size: int | None) -> None:
        if size is not None and size < len(self.classes):
            raise NotTeachable(
                f"The model predicts {len(self.classes)} classes on X, and each needs a row, so "
                f"size={size} is too small. Raise it to {len(self.classes)} or more."
            )

    def notes(self, target: Target) -> tuple[str, ...]:
        scores = "The student keeps the target's predictions, not the scale of its scores."
        assert target.classes is not None
        missing = np.delete(target.classes, self.classes).tolist()
        if not missing:
            return (scores,)
        return scores, f"The set leaves out {missing}: the target predicts that on no building row."


def make_pool(
    job: Job, n_made: int, n_real: int = _MAX_REAL, *, real_classes_only: bool = False
) -> Pool:
    assert job.points is not None and job.target.classes is not None
    cloud = real_cloud(job.points[: min(n_real, _MAX_REAL)])
    labels, rivals = cloud.scored(job.target.scorer, job.mapper)
    scale, weight = typical_margin(rivals), np.ones(len(labels))
    kept = np.bincount(labels, minlength=len(job.target.classes)) > 0
    if n_made:
        made, fair = made_cloud(cloud.rows, n_made, job.rng, closeness(rivals / scale, 0.5), labels)
        more = made.scored(job.target.scorer, job.mapper)
        cloud, weight = cloud + made, np.concatenate([weight, fair])
        labels, rivals = np.concatenate([labels, more[0]]), np.concatenate([rivals, more[1]])

    # A class that only stray made points reach is not worth a row, unless there is no other.
    shares = np.bincount(labels, weight, minlength=len(kept)) / weight.sum()
    if not real_classes_only:
        kept |= shares > (1e-3 if kept.sum() > 1 else 0)
    if kept.sum() < 2:
        raise one_class(job.target.classes[labels[0]])
    if not kept.all():
        inside = kept[labels]
        cloud = Cloud(cloud.rows, cloud.parents[inside], cloud.mixture[inside])
        labels, rivals, weight = labels[inside], rivals[inside], weight[inside]
        others = np.arange(len(kept) - 1)
        rivals = rivals[kept[others + (others >= labels[:, None])]].reshape(len(labels), -1)
        labels = (np.cumsum(kept) - 1)[labels]
    rivals = (rivals / scale).astype(np.float32)
    return Pool(cloud, np.flatnonzero(kept), labels, rivals, weight / weight.sum())


def typical_margin(rivals: Floats) -> float:
    return max(float(np.median(np.abs(rivals.max(axis=1)))), 1e-30)


def closeness(rivals: Floats, temperature: float) -> Floats:
    """Near 1 on a boundary, and near 0 far from all."""
    return np.exp(-np.minimum(np.abs(rivals.max(axis=1)) / temperature, 50))


def rival_chances(logits: Floats) -> Floats:
    odds = np.exp(np.clip(logits, -MAX_LOGIT, MAX_LOGIT))
    return odds / (1 + odds.sum(axis=1, keepdims=True))
