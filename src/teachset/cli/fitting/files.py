"""Condense the files that the command names: one at once, or many in a tree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from teachset.cli.fitting.matching import for_model
from teachset.cli.fitting.rows import is_text
from teachset.cli.fitting.survey import Survey
from teachset.cli.fitting.training import Reader, naming
from teachset.condensing.condensed_set import Condensation, CondensedSet
from teachset.condensing.fitting import fit_to
from teachset.condensing.method import Method
from teachset.condensing.tree import Tree
from teachset.data.examples import Examples, check_label_range
from teachset.data.frames import Rows
from teachset.errors import ToleranceNotMet


@dataclass(frozen=True)
class Outcome:
    lesson: CondensedSet
    model: Any
    """The target that the set's figures compare it with."""
    X: Rows
    whole: bool
    """Whether that was fitted to all the rows."""
    said: Sequence[str]
    shortfall: ToleranceNotMet | None


def condense_files(
    sources: Sequence[str],
    survey: Survey,
    model: Any,
    method: Method,
    flags: dict[str, Any],
    n_jobs: int | None,
    progress: Callable[[str, int, int], None],
) -> Outcome:
    rows, n_rows, reader = survey.whole.rows, survey.whole.n_rows, survey.reader
    progress("fitting the learner", 0, 1)
    whole = len(rows) == n_rows
    fit = fit_to(model, rows, borrowed=reader.like is not None or not whole)
    target, shortfall, X_eval, said = fit.model, None, None, list[str]()
    if path := flags["eval_data"]:
        _, (fresh,) = for_model(
            fit.model or model, [path], reader.options, None, said.append, rows.X
        )
        X_eval = fresh.X
    if whole and len(sources) == 1:
        result = Condensation(fit, rows, method, n_jobs, progress, np.arange(n_rows)).result
    else:
        tree, texts = Tree(fit, rows, n_rows, method, n_jobs, progress), {}
        if reader.model is None:
            reader = replace(reader, columns=list(rows.X))
            texts = {name: object for name in rows.X if is_text(rows.X[name])}
        root = tree.root(partial(_read, reader, texts, fit.learner), sources)
        target, result = tree.target(root), partial(tree.result, root)
    try:
        lesson = result(flags["tolerance"], X_eval)
    except ToleranceNotMet as error:
        lesson, shortfall = error.best, error
    zero_based = survey.whole.first_index == 0
    lesson = replace(lesson, _label_name=survey.whole.label, _zero_based=zero_based)
    return Outcome(lesson, target, rows.X, whole, said, shortfall)


def _read(reader: Reader, texts: dict[str, Any], learner: Any, source: str) -> Examples:
    """Read a file again. A column of text in which it has no values would read as numbers."""
    rows = reader.part(source).rows
    with naming(source):
        check_label_range(learner, rows.y)
    return replace(rows, X=rows.X.astype(texts)) if texts else rows
