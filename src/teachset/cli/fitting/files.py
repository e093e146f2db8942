"""Condense the files that the command names: one at once, or many in a tree."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from teachset._util.parallel import run
from teachset.cli.fitting.kinds import KINDS, Settings
from teachset.cli.fitting.matching import for_model
from teachset.cli.fitting.rows import Say
from teachset.cli.fitting.training import Part, Reader, joined, new_learner
from teachset.condensing.condensed_set import Condensation, CondensedSet
from teachset.condensing.fitting import check_condensable, fit_to
from teachset.condensing.method import Method
from teachset.condensing.tree import Tree
from teachset.data.frames import Rows, take
from teachset.errors import ToleranceNotMet
from teachset.models.structure import split_pipeline

_PILOT_ROWS = 100_000
_MOST_WARNINGS = 10


@dataclass(frozen=True)
class Outcome:
    lesson: CondensedSet
    model: Any
    """The target that the set's figures compare it with."""
    X: Rows
    whole: bool
    """Whether that was fitted to all the rows."""
    warnings: tuple[str, ...]
    shortfall: ToleranceNotMet | None


def condense_files(
    sources: Sequence[str],
    reader: Reader,
    settings: Settings,
    method: Method,
    flags: dict[str, Any],
    say: Say,
    progress: Callable[[str, int, int], None],
) -> Outcome:
    name, model = flags["fit"] or "svc", reader.model
    n_jobs = flags["jobs"] or (-1 if flags["scheduler"] else None)
    if flags["scheduler"]:  # Its workers have other working directories.
        sources = [str(Path(one).resolve()) if Path(one).exists() else one for one in sources]
    most = KINDS[name].most_rows if model is None else _most_rows(model)
    quota = most if len(sources) == 1 else math.ceil(min(most, _PILOT_ROWS) / len(sources))
    parts: list[Part] = []
    for part in run(partial(reader.part, most=quota, seed=flags["seed"]), sources, n_jobs):
        parts.append(part)
        progress("reading the files", len(parts), len(sources))
    for line in dict.fromkeys(line for part in parts for line in part.said):
        say(line)
    rows, n_rows, label = joined(parts, sources), sum(p.n_rows for p in parts), parts[0].label
    if model is None:
        model, rows = new_learner(rows, label, name, settings, flags["scale"], flags["seed"], say)
        reader = replace(reader, saved=take(rows.X, slice(1)))
    check_condensable(model)

    progress("fitting the learner", 0, 1)
    whole = len(rows) == n_rows
    fit = fit_to(model, rows, borrowed=bool(flags["like"]) or not whole)
    X_eval, warnings = None, [text for part in parts for text in part.warnings]
    if flags["eval_data"]:
        fresh = [flags["eval_data"]], reader.options, None, say, reader.saved
        X_eval = for_model(fit.model or model, *fresh)[1][0].X

    target, shortfall = fit.model, None
    if whole and len(sources) == 1:
        result = Condensation(fit, rows, method, n_jobs, progress, np.arange(n_rows)).result
    else:
        tree = Tree(fit, rows, n_rows, method, n_jobs, progress)
        root = tree.root(reader.examples, sources)
        target, result = tree.target(root), partial(tree.result, root)
    try:
        lesson = result(flags["tolerance"], X_eval)
    except ToleranceNotMet as error:
        lesson, shortfall = error.best, error
    shown = tuple(dict.fromkeys(warnings))[:_MOST_WARNINGS]
    return Outcome(replace(lesson, _label_name=label), target, rows.X, whole, shown, shortfall)


def _most_rows(model: Any) -> float:
    name = type(split_pipeline(model)[1]).__name__
    return next((k.most_rows for k in KINDS.values() if k.path.endswith(f".{name}")), math.inf)
