"""Made rows: choose among mixtures of the real rows, then move them and their weights."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from teachset._util.arrays import Floats, Ints
from teachset.condensing.builders.budget import BUDGET
from teachset.condensing.builders.descent import Descent
from teachset.condensing.builders.job import Draft, Job, Sample
from teachset.condensing.builders.metric import Metric, metrics_of
from teachset.condensing.builders.nearby import Neighbourhood
from teachset.condensing.builders.real import candidates, choose
from teachset.errors import NotTeachable
from teachset.models.expansions import Expansion
from teachset.teachers.mixtures import made_points
from teachset.teachers.optimize import Optimize
from teachset.teachers.optimize.box import Box


def made_rows(job: Job, size: int, box: Box, options: Optimize) -> Draft:
    metrics = metrics_of(job, size)
    wide = Neighbourhood.of(job, metrics, BUDGET.starting)
    count = BUDGET.stepped_candidates if job.risk.loss.stepped else BUDGET.candidates
    rows = candidates(job, wide, max(count, 3 * size // 2))
    share = min(1.0, BUDGET.most_groups / len(metrics))
    n_steps = options.max_iter or max(round(BUDGET.steps * math.sqrt(share)), 2 * BUDGET.stage)

    drafts = []
    for again in range(options.restarts):
        start, pool = _mixtures(job, box, rows, job.rng(5, again))
        chosen, sample = choose(job, wide, pool, size)
        coordinates, sample = _moved(job, metrics, box, start[chosen], sample, n_steps)
        made = box.rows(coordinates)
        sample = replace(sample, points=job.learner.steps.transform(made, "a made row"))
        drafts.append(Draft(made, sample.with_totals(job.totals), notes=box.notes))
    return min(drafts, key=lambda draft: wide.error(draft.sample)[0]) if drafts[1:] else drafts[0]


def _mixtures(job: Job, box: Box, rows: Ints, rng: np.random.Generator) -> tuple[Floats, Sample]:
    """Mix each row with its neighbours. Return the mixtures as coordinates and as a sample."""
    data, values = job.data, job.data.values
    made, _ = made_points(box.space, rows, data.classes, len(rows), rng, spread=BUDGET.mixing)
    own, others = made.parents[:, 0], made.parents[:, 1:-1]
    # A row far from all others settles the model around it, so its stand-in must stay near.
    away = np.linalg.norm(box.space.points(made.cells()) - data.points[own], axis=1) + 1e-300
    share = np.minimum(BUDGET.farthest * job.risk.kernel.sigma, away) / away
    made = replace(made, mixture=made.mixture * share[:, None].astype(np.float32))
    offsets = np.einsum("nk,nkv->nv", made.mixture, values[others] - values[own, None])
    mixed = (values[own] + offsets).clip(values.min(axis=0), values.max(axis=0))
    coordinates = box.enter(box.space.valid(box.space.mix(made.parents, made.mixture)))
    return coordinates, Sample(box.lift(coordinates), data.classes[own], mixed, data.weights[own])


def _moved(
    job: Job, metrics: list[Metric], box: Box, coordinates: Floats, sample: Sample, n_steps: int
) -> tuple[Floats, Sample]:
    """Descend in stages. Each adds the set's real students to the models that it must match at."""
    students, rng = list[Expansion](), job.rng(7)
    for done in range(0, n_steps, BUDGET.stage):
        job.progress(f"moving {len(sample):,} rows", done, n_steps)
        if done:
            students += _students(job, sample, rng)
        nearby = Neighbourhood.of(job, metrics, BUDGET.moving, students, draw=done + 1)
        descent = Descent.of(job, nearby, box, coordinates, sample)
        # The other columns, and the weights, then make up for the rounding.
        if done + BUDGET.stage > 2 * n_steps / 3:
            descent = descent.rounded()
        coordinates, sample = descent.run(min(BUDGET.stage, n_steps - done))
    job.progress(f"moving {len(sample):,} rows", n_steps, n_steps)
    return coordinates, sample


def _students(job: Job, sample: Sample, rng: np.random.Generator) -> Iterator[Expansion]:
    """Fit the real learner to the set, alone and with a few rows of the data."""
    if not job.totals.all():
        return  # They would lack a class, and so have other scores than the model.
    data = job.data
    count = min(math.ceil(BUDGET.batch * len(data)), len(sample))
    batch = data[rng.choice(len(data), count, replace=False)]
    pairs = zip(vars(sample).values(), vars(batch).values(), strict=True)
    for rows in sample, Sample(*map(np.concatenate, pairs)):
        with suppress(NotTeachable):
            fitted = job.learner.refit(rows.points, rows.labels, {}, rows.weights)
            yield job.learner.core.expansion_of(fitted)
