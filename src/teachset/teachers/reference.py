"""Reference points: the rows of ``X`` and points made near them, scored by the target.

A set fitted to the real rows alone overfits them. The target can score any number of made points.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from teachset._util.arrays import Bools, Floats, Ints, spread_of
from teachset._util.estimators import train
from teachset._util.parallel import Mapper
from teachset.data.clipping import ClipToData
from teachset.data.frames import Rows
from teachset.data.space import at_points
from teachset.data.steps import Steps
from teachset.models import family, read
from teachset.models.opaque import Opaque
from teachset.models.schemes import rival_classes
from teachset.models.structure import pairwise
from teachset.models.target import Classifier, Linked, Target, one_class
from teachset.objectives import Predictions
from teachset.objectives.predictions import at_the_boundary
from teachset.teachers.base import Attempt, Draft, Job, check_size
from teachset.teachers.budget import BUDGET
from teachset.teachers.mixtures import Mixtures, made_points, real_points


@dataclass(frozen=True)
class ReferencePoints:
    """Real rows and then made points, with the target's predictions at each.

    Classes that the set leaves out are gone, and the rest are renumbered. A point's part in a loss
    is its ``weight``, times its ``emphasis``, times a `focus` that changes from stage to stage.
    """

    job: Job
    mixtures: Mixtures
    """Where the points are."""
    target: Predictions
    """What the target predicts at each point."""
    weight: Floats
    """In proportion to each point's share of the data."""
    n_real: int
    classes: Ints
    """The position in the target's classes of each class that is kept."""
    emphasis: Floats
    """A factor on each point's weight in the loss, larger near a rare class."""
    margin: float = 1.0
    """The size of a typical rival."""
    spread: Floats | float = 1.0
    """The standard deviation of each of a regressor's outputs."""
    in_user_units: bool = False
    """Whether a regressor's outputs are the user's. Teachers work on the core's."""
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.weight)

    def __getitem__(self, which: Ints) -> "ReferencePoints":
        parts = ("mixtures", "target", "weight", "emphasis")
        return replace(self, **{name: getattr(self, name)[which] for name in parts})

    @property
    def points(self) -> Floats:
        return self.mixtures.points()

    @cached_property
    def inputs(self) -> Rows:
        """Return the points as the steps hand them to an `Opaque` core."""
        job, space = self.job, self.job.space
        assert isinstance(job.core, Opaque)
        rows = ClipToData(space.real)(space.rows(self.mixtures.cells()))
        return job.core.inputs(job.learner.steps.apply(rows, "a made row"))

    def ask(self, student: Any, inputs: Rows) -> Predictions:
        """Ask a refitted `Opaque` core for no more than the objective needs, so for no rivals."""
        if not self.job.target.n_classes:
            outputs = np.asarray(student.predict(inputs), dtype=float)
            return Predictions.of_outputs(outputs.reshape(len(outputs), -1))
        classes = np.asarray(self.job.core.classes)[self.classes]
        labels = np.searchsorted(classes, np.ravel(student.predict(inputs)))
        values: Floats = (none := np.empty((len(labels), 0)))
        if self.job.objective.keeps == "probabilities":
            values = student.predict_proba(inputs)
        elif self.job.objective.keeps == "scores":
            values = pairwise(student)(inputs).reshape(len(labels), -1)
        return Predictions(labels, none, values)

    def compare(
        self, draft: Draft, mapper: Mapper = map, *, fitted: Any = None, fit_link: bool = True
    ) -> tuple[Attempt, Predictions]:
        """Fit the real learner to a draft, unless it is ``fitted`` already, and score it here.

        Returns the draft with its error and any link that it needs, and the student's predictions.
        """
        job, target, objective = self.job, self.target, self.job.objective
        if fitted is None:
            fitted = job.learner.refit(draft.points, draft.labels, draft.pins, draft.weights)
        if isinstance(job.core, Opaque):
            predicted = self.ask(fitted, self.inputs)
        elif isinstance(student := family(fitted).target_of(fitted), Classifier):
            # The set may lack a class, and then numbers the others differently.
            present = np.unique(draft.labels).astype(int)
            if fit_link and objective.keeps == "probabilities":
                some = slice(None, None, len(self) // 20_000 + len(self.classes) // 8 + 1)
                scores = student.outputs(at_points(self.mixtures[some].points()))
                link = objective.link(student.scheme, scores, target[some], self.weight[some])
                draft = replace(draft, link=link)
            exact = draft.keeps in ("parameters", "scores") and objective.keeps != "scores"
            if exact and job.learner.needs_scale:
                student = _with_heads(job, draft)
            elif draft.link is not None:
                student = Linked(student, draft.link)
            own = np.searchsorted(present, self.classes[target.labels]).clip(0, len(present) - 1)
            predicted = self.mixtures.predict(objective, student, mapper, own)
            labels = np.searchsorted(self.classes, present)[predicted.labels]
            predicted = replace(predicted, labels=labels)
        else:
            outputs = student.outputs(at_points(self.points))
            outputs = job.learner.to_user(outputs) if self.in_user_units else outputs
            predicted = Predictions.of_outputs(outputs)
        error = objective.error(target, predicted, self.weight * self.emphasis)
        return Attempt(draft, error), predicted

    def focus(self, student: Predictions) -> Floats:
        """Return a factor on each point's weight in the next stage, given how this one ended."""
        return np.ones(len(self)) * self.job.objective.focus(self.target, student, self.weight)

    def every(self, count: int) -> Bools:
        """Mark one made point in ``count``."""
        positions = np.arange(len(self))
        return (positions >= self.n_real) & (positions % count == 0)

    def closeness(self, width: float) -> Floats:
        return closeness(self.target.rivals, width)

    def members(self, label: int, among: int | None = None) -> Ints:
        """Return the points of a class or, if it is never predicted, where it comes closest."""
        target = self.target[:among]
        own = np.flatnonzero(target.labels == label)
        if len(own):
            return own
        lead = target.rivals[rival_classes(target.labels, len(self.classes)) == label]
        return np.argsort(-lead)[: len(lead) // 50 + 1]

    def draw(
        self, interest: Floats, count: int, rng: np.random.Generator, among: Bools | bool = True
    ) -> tuple[Ints, Floats]:
        """Draw about ``count`` points by their ``interest``, with weights that undo the bias."""
        weight = self.weight * self.emphasis * among
        weight /= weight.sum()
        chosen, chance = _thinned(weight * (interest / (interest @ weight) + 0.15), count, rng)
        return chosen, weight[chosen] / chance


def _with_heads(job: Job, draft: Draft) -> Target:
    """Refit a set that has the target's scores, with the link or threshold that it will get."""
    bare = replace(job.learner, steps=Steps())
    student = bare.student(draft.pins, draft.keeps, draft.link).estimator
    return read(train(student, draft.points, bare.labels(draft.labels), draft.weights)).target


def for_classifier(
    job: Job, n_made: int, n_real: int = BUDGET.most_real, *, real_classes: bool = False
) -> ReferencePoints:
    """Favour the boundary. With ``real_classes``, a class that no real row has is left out."""
    objective, classes = job.objective, job.core.classes
    assert classes is not None
    rows = np.arange(min(job.n_rows, n_real, BUDGET.most_real))
    density = len(rows) / job.space.real_points.shape[1]
    spread = float(np.interp(density, *BUDGET.spread_by_density)) if objective.free_scale else 1.0
    reference = around(job, rows, n_made, job.rng(1), spread)

    # A class that only stray made points reach is not worth a row, unless there is no other.
    labels = reference.target.labels
    shares = np.bincount(labels, reference.weight, minlength=len(classes)) / reference.weight.sum()
    kept = np.isin(reference.classes, labels[: len(rows)]) | (objective.keeps != "predictions")
    if not real_classes:
        kept |= shares > (1e-3 if kept.sum() > 1 else 0)
    if kept.sum() < 2:
        raise one_class(classes[labels[0]])
    check_size(job.size, kept.sum())
    if not kept.all():
        reference = reference[np.flatnonzero(kept[labels])]
        labels, rivals = reference.target.labels, reference.target.rivals
        rivals = rivals[kept[rival_classes(labels, len(kept))]].reshape(len(reference), -1)
        target = Predictions((np.cumsum(kept) - 1)[labels], rivals, reference.target.values)
        note = f"The set leaves out {classes[~kept].tolist()}, which X gives the target no row of."
        reference = replace(reference, target=target, classes=np.flatnonzero(kept), notes=(note,))
    emphasis = at_the_boundary(objective.emphasis(np.maximum(shares[kept], 1e-4)), reference.target)
    return replace(reference, weight=reference.weight / reference.weight.sum(), emphasis=emphasis)


def for_regressor(job: Job, n_points: int) -> ReferencePoints:
    """Weight all the points alike, and give the target's outputs in the core's units."""
    rows, rng, space = np.arange(min(job.n_rows, n_points // 2)), job.rng(1), job.space
    made = made_points(space, rows, np.zeros(len(rows), dtype=int), n_points - len(rows), rng)[0]
    mixtures = real_points(space, rows) + made
    cells = mixtures.cells()
    if job.objective.metric == "max" and len(made):
        # The farthest points err most, so any beyond the data would draw all the weight.
        real = cells[: len(rows)]
        cells = np.clip(cells, np.fmin.reduce(real), np.fmax.reduce(real))
    elif job.core.problem.kernel.stationary and len(made):
        far = len(rows) + rng.choice(len(made), int(BUDGET.outlier_share * len(made)), False)
        cells[far] = space.admitted(space.scattered(cells[far], rng))
    mixtures, ones = mixtures.moved_to(cells), np.ones(len(cells))
    values = job.learner.from_user(mixtures.predict(job.objective, job.target, job.mapper).values)
    target = Predictions.of_outputs(values)
    reference = ReferencePoints(job, mixtures, target, ones, len(rows), np.arange(1), ones)
    return replace(reference, spread=spread_of(values))


def around(
    job: Job, rows: Ints, n_made: int, rng: np.random.Generator, spread: float
) -> ReferencePoints:
    """Score these real rows, and points made near them whose weights make them a fair sample."""
    mixtures, margin = real_points(job.space, rows), 1.0
    target = mixtures.predict(job.objective, job.target, job.mapper)
    if job.target.n_classes:
        margin, made, fair = _near_the_boundary(job, rows, target, n_made, rng, spread)
    else:
        made, fair = made_points(job.space, rows, job.split.labels, n_made, rng, spread=spread)
    mixtures, weight = (mixtures + made).holding(), np.concatenate([np.ones(len(rows)), fair])
    if len(made):
        more = mixtures[len(rows) :].predict(job.objective, job.target, job.mapper)
        target = Predictions.joined([target, more])
    classes = np.arange(max(job.target.n_classes, 1))
    even = np.ones(len(weight))
    return ReferencePoints(job, mixtures, target, weight, len(rows), classes, even, margin)


def closeness(rivals: Floats, width: float) -> Floats:
    """Return a number that is near 1 on a boundary, and near 0 far from all."""
    return np.exp(-np.minimum(np.abs(rivals.max(axis=1)) / width, 50))


def _near_the_boundary(
    job: Job, rows: Ints, target: Predictions, count: int, rng: np.random.Generator, spread: float
) -> tuple[float, Mixtures, Floats]:
    """Return a typical margin, and made points with their weights. Rare classes get more."""
    counts = np.bincount(target.labels)[target.labels]
    rarity = np.maximum(0.3 * len(counts) / (target.rivals.shape[1] + 1) / counts, 1.0)
    lead = target.rivals.max(axis=1)
    median = np.quantile(np.abs(lead), 0.5, weights=rarity, method="inverted_cdf")
    width = job.objective.width(target, margin := max(float(median), 1e-30), 0)
    near = closeness(target.rivals, 3 * width)
    interest = rarity * (near / max(near.mean(), 1e-30) + 0.5)
    labels = job.split.labels[: job.n_rows]
    return margin, *made_points(job.space, rows, labels, count, rng, interest, spread)


def _thinned(priority: Floats, count: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Draw about ``count`` positions in proportion to ``priority``, with each one's chance."""
    chance = priority
    for _ in range(4):
        chance = np.minimum(chance * min(count, len(chance)) / chance.sum(), 1.0)
    chosen = np.flatnonzero(rng.random(len(chance)) < chance)
    return chosen, chance[chosen]
