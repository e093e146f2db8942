"""The one description of a fitted student, from which every writer works."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline

from teachset.data import frames
from teachset.errors import UnsupportedModel
from teachset.export import answers
from teachset.export.answers import Answers
from teachset.export.checks import Checks
from teachset.export.columns import Cells, Inputs, cells_of
from teachset.export.convention import settled
from teachset.export.expansions import by_pairs, linear, scores_of
from teachset.export.formulas import monomials
from teachset.export.functions import isnan
from teachset.export.layout import layout_of
from teachset.export.nearest import Nearest
from teachset.export.program import Input, Reduce, Value, join, where
from teachset.export.transformers import Table, restored, transformed
from teachset.kernels import Polynomial, named_kernel
from teachset.link import FrozenLink, FrozenScale
from teachset.models import FAMILIES, family
from teachset.models.opaque import NEAREST
from teachset.models.structure import split_pipeline
from teachset.perceptron import KernelPerceptron
from teachset.wording import IMITATE

_Split = Callable[[Value], list[Value]]


@dataclass(frozen=True, eq=False)
class Program:
    """Two stages: from the row to the raw scores, and from those to each output."""

    columns: Inputs
    raw: Value
    """Computed from ``columns.x``. For an SVC's pairs of classes, it is what they share."""
    given: Input
    """Stands for ``raw`` in the outputs."""
    outputs: dict[str, Value]
    """"scores"; for a classifier "label", which is -1 where a score is NaN; and maybe "proba"."""
    classes: NDArray[Any] | None
    nearest: Nearest | None = None
    """What the scores are, if they are none that the student gives."""


@dataclass(frozen=True)
class _Head:
    """The estimators that are trained, each with its cells, and what is made of their scores."""

    finals: Sequence[tuple[Any, Cells]]
    finish: Callable[[Sequence[Value]], Answers]


def describe(student: Any, X: frames.Rows, dtype: str) -> Program:
    """Turn a student, and its set ``X``, into a program.

    Any part that cannot be exported raises `UnsupportedModel`, which names it.
    """
    trial = Inputs(Input(frames.width(X)))
    table, later = Table(cells_of(trial.x), layout_of(X)), Checks()
    # Only after one pass is it known how each column must be given.
    last = split_pipeline(student)[1]
    for final, cells in _head(student, table, trial, Checks()).finals:
        if type(final) not in FAMILIES and not (final is last and type(final) in NEAREST):
            inside = "" if final is last else f" in a {type(last).__name__}"
            raise UnsupportedModel(f"A {type(final).__name__}{inside} cannot be exported.", IMITATE)
        trial.numbers(cells)
    columns = settled(trial, X, dtype)
    head = _head(student, table, columns, later)
    raw, split = _raw_scores(head.finals, columns)
    raw = columns.guard(raw)
    given = Input(raw.width)
    found = head.finish(split(given))
    outputs = {"scores": later.guard(found.scores)}
    if found.label is not None:
        label = found.label.named("label") if isinstance(found.label, Reduce) else found.label
        watched = found.label.source if isinstance(found.label, Reduce) else given
        total = watched if watched.width == 1 else Reduce("sum", abs(watched)).named("check")
        outputs = {"label": where(isnan(total), -1, label), **outputs}
    if found.proba is not None:
        outputs["proba"] = found.proba
    classes = student.classes_ if "label" in outputs else None
    nearest = Nearest.of(last) if type(last) in NEAREST else None
    return Program(columns, raw, given, outputs, classes, nearest)


def _head(model: Any, table: Table, columns: Inputs, later: Checks) -> _Head:
    """Translate a model's wrappers. ``later`` gathers the checks on what is made of the scores."""

    def around(inner: Any, change: Callable[[Answers, Value], Answers]) -> _Head:
        head = _head(inner, table, columns, later)
        return replace(head, finish=lambda raw: change(head.finish(raw), raw[0]))

    def beside(combine: Callable[[Sequence[Answers]], Answers]) -> _Head:
        heads = [_head(inner, table, columns, later) for inner in model.estimators_]
        ends = list(pairwise(np.cumsum([0, *(len(head.finals) for head in heads)])))
        return _Head(
            [final for head in heads for final in head.finals],
            lambda raw: combine(
                [h.finish(raw[a:b]) for h, (a, b) in zip(heads, ends, strict=True)]
            ),
        )

    if isinstance(model, Pipeline):
        for _, step in model.steps[:-1]:
            table = transformed(step, table, columns)
        return _head(model.steps[-1][1], table, columns, later)
    if type(model) is FrozenLink:
        return around(model.estimator_, lambda inner, raw: answers.linked(model, inner, raw))
    if type(model) is FrozenScale:
        scale = float(model.scale)
        return around(model.estimator_, lambda own, _: Answers(own.scores * scale, own.label))
    if type(model) is FixedThresholdClassifier:
        return around(model.estimator_, lambda inner, _: answers.thresholded(model, inner))
    if type(model) is TransformedTargetRegressor:
        undo = model.transformer_
        return around(model.regressor_, lambda own, _: Answers(restored(undo, own.scores, later)))
    if type(model) is MultiOutputRegressor:
        return beside(lambda parts: Answers(join([part.scores for part in parts])))
    if type(model) is OneVsRestClassifier:
        if model.multilabel_:
            raise UnsupportedModel(
                "A OneVsRestClassifier that gives a row several labels cannot be exported. Teach "
                "and export each of its estimators_."
            )
        return beside(answers.one_vs_rest)
    if hasattr(model, "best_estimator_"):
        return _head(model.best_estimator_, table, columns, later)
    if type(model) in NEAREST:
        return _Head([(model, table.cells)], lambda raw: Nearest.of(model).answers(raw[0]))
    return _Head([(model, table.cells)], lambda raw: answers.plain(model, raw[0]))


def _raw_scores(finals: Sequence[tuple[Any, Cells]], columns: Inputs) -> tuple[Value, _Split]:
    """Return the first stage's vector, and how each estimator's scores follow from it."""
    first, cells = finals[0]
    explicit = any(type(one) is KernelPerceptron and hasattr(one, "coef_") for one, _ in finals)
    if len(finals) > 1 and (explicit or any(own != cells for _, own in finals)):
        parts = [_raw_scores([final], columns)[0] for final in finals]
        return join(parts), _cut([part.width for part in parts])
    x = columns.numbers(cells)
    columns.checks.finite(x)
    if type(first) in NEAREST or explicit:
        raw = _in_feature_space(first, x) if explicit else Nearest.of(first).raw(x)
        return raw, _cut([raw.width])
    expansions = [family(one).expansion_of(one) for one, _ in finals]
    if len(finals) == 1 and (pairs := by_pairs(expansions[0], x)):
        shared, scores = pairs
        return shared, lambda given: [scores(given)]
    return scores_of(expansions, x), _cut([len(one.intercepts) for one in expansions])


def _cut(widths: Sequence[int]) -> _Split:
    return lambda given: [given.take(range(*ends)) for ends in pairwise(np.cumsum([0, *widths]))]


def _in_feature_space(model: KernelPerceptron, x: Value) -> Value:
    """Score a polynomial perceptron from ``coef_``, since it may have no expansion at all."""
    kernel = named_kernel(model.kernel, gamma=model.gamma, degree=model.degree, coef0=model.coef0)
    assert isinstance(kernel, Polynomial)
    # At a row of ones, each feature is the factor that goes with its monomial.
    coef = model.coef_ * kernel.features(np.ones((1, x.width)))
    if kernel.degree > 1 or not kernel.homogeneous:
        variables = range(0 if kernel.homogeneous else -1, x.width)
        terms = combinations_with_replacement(variables, kernel.degree)
        x = monomials(x, [[j for j in term if j >= 0] for term in terms])
        x = x.named("monomials", "The kernel's features")
    return linear(x, coef, np.zeros(1))
