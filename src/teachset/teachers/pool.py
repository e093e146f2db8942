"""A classifier's reference points, and samples of them that favour the boundary."""

from dataclasses import dataclass

import numpy as np

from teachset._util.arrays import Floats, Ints
from teachset._util.parallel import Mapper
from teachset.data.space import at_points
from teachset.errors import NotTeachable
from teachset.models.schemes import rival_classes
from teachset.models.target import Classifier, Link, Linked, Target, one_class
from teachset.objectives import Objective, Predictions
from teachset.objectives.predictions import at_the_boundary
from teachset.teachers.base import Job
from teachset.teachers.budget import BUDGET
from teachset.teachers.reference import Cloud, made_cloud, real_cloud
from teachset.wording import Words


@dataclass(frozen=True)
class Pool:
    """The real rows come first. Classes that the set leaves out are gone, the rest renumbered."""

    cloud: Cloud
    n_real: int
    classes: Ints
    """The position in the target's classes of each class that is kept."""
    target: Predictions
    """What the target predicts at each point."""
    margin: float
    """The size of a typical rival."""
    weight: Floats
    """Each point's share of the data. They sum to 1."""
    emphasis: Floats
    """A factor on each point's weight in the loss, larger near a rare class."""
    notes: tuple[str, ...]

    def closeness(self, width: float) -> Floats:
        return closeness(self.target.rivals, width)

    def members(self, label: int, among: int | None = None) -> Ints:
        """The points of a class or, if it is never predicted, those where it comes closest."""
        target = self.target[:among]
        own = np.flatnonzero(target.labels == label)
        if len(own):
            return own
        lead = target.rivals[rival_classes(target.labels, len(self.classes)) == label]
        return np.argsort(-lead)[: len(lead) // 50 + 1]

    def draw(self, interest: Floats, count: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """About ``count`` points, by their ``interest``, with weights that undo the bias."""
        weight = self.weight * self.emphasis
        weight /= weight.sum()
        chosen, chance = thinned(weight * (interest / (interest @ weight) + 0.15), count, rng)
        return chosen, weight[chosen] / chance

    def tried(
        self, objective: Objective, student: Target, mapper: Mapper
    ) -> tuple[Link | None, Predictions]:
        """The link that a student needs, if any, and what it then says at every point."""
        assert isinstance(student, Classifier)
        link = None
        if objective.keeps == "probabilities":
            some = slice(None, None, len(self.cloud) // 20_000 + len(self.classes) // 8 + 1)
            scores = student.outputs(at_points(self.cloud[some].points()))
            link = objective.link(student.scheme, scores, self.target[some], self.weight[some])
        linked = student if link is None else Linked(student, link)
        return link, self.cloud.predict(objective, linked, mapper, self.target.labels)

    def error(self, objective: Objective, found: Predictions) -> float:
        """It ranks attempts, and is never reported."""
        return objective.error(self.target, found, self.weight * self.emphasis)


def make_pool(
    job: Job, n_made: int, n_real: int = BUDGET.most_real, *, real_classes: bool = False
) -> Pool:
    """With ``real_classes``, a class that only made points reach is left out."""
    objective, classes, rng = job.objective, job.core.classes, job.rng(1)
    assert classes is not None
    rows = np.arange(min(job.n_rows, n_real, BUDGET.most_real))
    cloud = real_cloud(job.space, rows)
    target = cloud.predict(objective, job.target, job.mapper)
    counts = np.bincount(target.labels, minlength=len(classes))
    # The more rows there are for each column, the nearer to them fresh rows lie.
    density = len(rows) / job.space.real_points.shape[1]
    spread = float(np.interp(density, *BUDGET.spread_by_density)) if objective.free_scale else 1.0
    margin, made, fair = near_the_boundary(job, rows, target, n_made, rng, spread=spread)
    cloud, weight = (cloud + made).holding(), np.concatenate([np.ones(len(rows)), fair])
    if len(made):
        target = Predictions.joined(
            [target, cloud[len(rows) :].predict(objective, job.target, job.mapper)]
        )

    # A class that only stray made points reach is not worth a row, unless there is no other.
    shares = np.bincount(target.labels, weight, minlength=len(classes)) / weight.sum()
    kept = (counts > 0) | (objective.keeps != "predictions")
    if not real_classes:
        kept |= shares > (1e-3 if kept.sum() > 1 else 0)
    if kept.sum() < 2:
        raise one_class(classes[target.labels[0]])
    check_size(job.size, kept.sum())
    notes: tuple[str, ...] = ()
    if not kept.all():
        notes = (
            f"The set leaves out {classes[~kept].tolist()}, which X gives the target no row of.",
        )
        inside = kept[target.labels]
        cloud, target, weight = cloud[inside], target[inside], weight[inside]
        rivals = target.rivals[kept[rival_classes(target.labels, len(kept))]].reshape(
            len(weight), -1
        )
        target = Predictions((np.cumsum(kept) - 1)[target.labels], rivals, target.values)
    emphasis = at_the_boundary(objective.emphasis(np.maximum(shares[kept], 1e-4)), target)
    return Pool(
        cloud,
        len(rows),
        np.flatnonzero(kept),
        target,
        margin,
        weight / weight.sum(),
        emphasis,
        notes,
    )


def near_the_boundary(
    job: Job,
    rows: Ints,
    target: Predictions,
    count: int,
    rng: np.random.Generator,
    **shape: float,
) -> tuple[float, Cloud, Floats]:
    """A typical margin, and points made from ``rows`` with weights that make them a fair sample.

    ``target`` is the target's word on those rows. Rare classes get more points.
    """
    counts = np.bincount(target.labels)[target.labels]
    rarity = np.maximum(0.3 * len(counts) / (target.rivals.shape[1] + 1) / counts, 1.0)
    lead = target.rivals.max(axis=1)
    margin = max(
        float(np.quantile(np.abs(lead), 0.5, weights=rarity, method="inverted_cdf")), 1e-30
    )
    width = job.objective.width(target, margin, 0)
    near = closeness(target.rivals, 3 * width)
    interest = rarity * (near / max(near.mean(), 1e-30) + 0.5)
    # Labels alone, as from a tree, say nothing of where the boundary is.
    surplus = BUDGET.surplus if width < 2 * margin and lead.std() > 1e-6 * margin else 1
    made, fair = made_cloud(
        job.space, rows, job.split.labels[: job.n_rows], surplus * count, rng, interest, **shape
    )
    if surplus == 1 or not len(made):
        return margin, made, fair

    # A point's score is roughly the same mixture of its parents' scores, and that costs nothing.
    leads = np.zeros(job.n_rows)
    leads[rows] = lead
    others = np.setdiff1d(made.parents[:, :-1], rows)
    if len(others):
        leads[others] = (
            real_cloud(job.space, others)
            .predict(job.objective, job.target, job.mapper)
            .rivals.max(axis=1)
        )
    own = leads[made.parents[:, 0]]
    guess = own + np.einsum("nk,nk->n", made.mixture, leads[made.parents[:, 1:-1]] - own[:, None])
    promise = np.exp(-np.minimum(np.maximum(-guess, 0.5 * guess) / width, 50))
    chosen, chance = thinned(promise / promise.mean() + 0.15, count, rng)
    return margin, made[chosen], fair[chosen] / chance / surplus


def thinned(priority: Floats, count: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """About ``count`` positions, in proportion to ``priority``, and the chance that each had."""
    chance = priority
    for _ in range(4):
        chance = np.minimum(chance * min(count, len(chance)) / chance.sum(), 1.0)
    chosen = np.flatnonzero(rng.random(len(chance)) < chance)
    return chosen, chance[chosen]


def check_size(size: int | None, n_classes: int) -> None:
    if size is not None and size < n_classes:
        cause = "The set needs {n} classes, and each needs a row, so {size:{given}} is too small."
        raise NotTeachable(
            Words(cause, n=n_classes, given=size), f"Raise it to {n_classes} or more."
        )


def closeness(rivals: Floats, width: float) -> Floats:
    """Near 1 on a boundary, and near 0 far from all."""
    return np.exp(-np.minimum(np.abs(rivals.max(axis=1)) / width, 50))
