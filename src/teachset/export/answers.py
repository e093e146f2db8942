"""From an estimator's raw scores to its answers. Votes and ties follow scikit-learn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.svm import SVC, NuSVC

from teachset.errors import UnsupportedModel
from teachset.export.composites import Interpolate, Tally
from teachset.export.functions import equal, exp, expit, isnan
from teachset.export.program import Reduce, Value, clip, each, join, table, where
from teachset.link import FrozenLink
from teachset.models import family


@dataclass(frozen=True)
class Answers:
    scores: Value
    """``decision_function``, or a regressor's ``predict``."""
    label: Value | None = None
    """The position in ``classes_``."""
    proba: Value | None = None
    by_class: Value | None = None
    """An SVC's scores in the shape "ovr", whichever shape it was asked for."""


def plain(final: Any, raw: Value) -> Answers:
    """Return the answers of an estimator that wraps no other."""
    if not is_classifier(final):
        return Answers(exp(raw) if family(final).has_log_link(final) else raw)
    if isinstance(final, SVC | NuSVC):
        return _voted(final, raw)
    label = where(raw > 0, 1, 0) if raw.width == 1 else Reduce("argmax", raw)
    proba = None
    if isinstance(final, LogisticRegression):
        proba = _softmax(raw) if raw.width > 1 else _shares(expit(raw))
    elif isinstance(final, SGDClassifier) and hasattr(final, "predict_proba"):
        proba = _shares(expit(raw) if final.loss == "log_loss" else (clip(raw, -1, 1) + 1) / 2)
    return Answers(raw, label, proba)


def _voted(svc: Any, raw: Value) -> Answers:
    if raw.width == 1:
        return Answers(raw, where(raw >= 0, 1, 0))
    # scikit-learn gives a pair's exact tie to its first class, and LIBSVM to its second.
    wins = Tally("sum", where(raw < 0, 0, 1), where(raw < 0, 1, 0)).named("wins")
    margin = Tally("sum", raw, -raw).named("margin")
    by_class = (wins + margin / (3 * (abs(margin) + 1))).named(
        "standing", "Each class's wins, and less than a third for the size of its margins"
    )
    first = where(isnan(raw), raw, where(raw > 0, 1, 0)).named("vote")
    votes = Tally("sum", first, 1 - first).named(
        "votes", "Each pair votes, and the first class with the most votes wins"
    )
    scores = by_class if svc.decision_function_shape == "ovr" else raw
    return Answers(scores, Reduce("argmax", by_class if svc.break_ties else votes), None, by_class)


def linked(link: FrozenLink, inner: Answers, raw: Value) -> Answers:
    scores = inner.scores
    if inner.by_class is not None:
        scores = raw if link.kind == "pairs" else inner.by_class
    first, second = np.asarray(link.curve, dtype=float)
    if link.kind == "table":
        chances = Interpolate(scores, table("knots", first), table("chances", second))
        proba = _shares(chances.named("chance", "The frozen link"))
    else:
        logits = scores * each("slopes", first) + each("offsets", second)
        logits = logits.named("logit", "The frozen link")
        if link.kind == "sigmoid":
            proba = _shares(expit(logits))
        else:
            proba = _softmax(logits if link.kind == "softmax" else _against_the_leader(logits))
    label = inner.label if link.decides == "scores" else Reduce("argmax", proba)
    return Answers(inner.scores, label, proba)


def _against_the_leader(logits: Value) -> Value:
    worst = Tally("max", -logits, logits).named("worst")
    shift = Reduce("max", -worst).named("shift")  # keeps the leader's sum from overflowing
    rivals = Tally("sum", exp(shift - logits), exp(shift + logits)).named("rivals")
    leader = Reduce("argmax", -rivals).named("leader", "The class whose rivals have the least odds")
    a, b = np.triu_indices(worst.width, 1)
    is_first, is_second = equal(table("firsts", a), leader), equal(table("seconds", b), leader)
    odds = Tally("sum", where(is_second, logits, 0), where(is_first, -logits, 0))
    return odds.named("odds", "Each class's log-odds against the leader")


def _softmax(logits: Value) -> Value:
    odds = exp(logits - Reduce("max", logits).named("largest")).named("ratio")
    return (odds / Reduce("sum", odds).named("total")).named("proba")


def _shares(chances: Value, if_none: float | None = None) -> Value:
    """Turn the second class's chance, or one for each class, into probabilities that sum to one."""
    chances = chances.named("chance")
    if chances.width == 1:
        return join([1 - chances, chances]).named("proba")
    total = Reduce("sum", chances).named("total")
    even = 1 / chances.width if if_none is None else if_none
    return where(equal(total, 0), even, chances / total).named("proba")


def thresholded(model: Any, inner: Answers) -> Answers:
    positive = 1 if model.pos_label is None else model.classes_.tolist().index(model.pos_label)
    if model.response_method != "decision_function" and hasattr(model, "predict_proba"):
        if inner.proba is None:
            raise UnsupportedModel(
                "The threshold is on probabilities that LIBSVM fits to the tiny set, which cannot "
                "be exported. Give it response_method='decision_function'."
            )
        response, usual = inner.proba.take([positive]), 0.5
    else:
        response, usual = inner.scores if positive else -inner.scores, 0.0
    threshold = usual if model.threshold == "auto" else model.threshold
    label = where(response >= threshold, positive, 1 - positive)
    return replace(inner, label=label.named("decision", "The frozen threshold"), by_class=None)


def one_vs_rest(parts: Sequence[Answers]) -> Answers:
    scores = join([part.scores for part in parts])
    chances = [part.proba.take([1]) for part in parts if part.proba is not None]
    proba = _shares(join(chances), if_none=0) if chances else None
    label = where(scores > 0, 1, 0) if len(parts) == 1 else Reduce("argmax", scores)
    return Answers(scores, label, proba)
