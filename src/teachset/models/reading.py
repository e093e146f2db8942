"""Read a fitted model from the outside in. A wrapper reads what it holds, and adds a head."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import joblib
import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor

from teachset._util.arrays import dense
from teachset.data.steps import Steps
from teachset.errors import UnsupportedModel
from teachset.link import FrozenLink, FrozenScale
from teachset.models.core import Core, family
from teachset.models.ensembles import Ensemble
from teachset.models.families.shared import SharedRows
from teachset.models.heads import Calibration, Column, Head, LabelMap, Scale, Threshold
from teachset.models.learner import Learner
from teachset.models.problems import Tube
from teachset.models.schemes import by_class
from teachset.models.structure import has_pairs, several_labels, split_pipeline, unfreeze
from teachset.models.target import BlackBoxProbabilities, BlackBoxScores, Classifier, Link, Linked
from teachset.models.wrapped import Averaged, Fold, Mapped, Thresholded
from teachset.wording import IMITATE

# No row of an SVR weighs more than C, so a few rows need more of it than the data did.
_STRENGTH = 100.0


def read(model: Any, before: Steps | None = None) -> Learner:
    """Read a fitted model, which may itself come after the steps ``before``."""
    steps, final = split_pipeline(model)
    steps = steps if before is None else before + steps
    if type(final) in WRAPPERS:
        return WRAPPERS[type(final)](final, steps)
    core = family(final).read(final)
    core.check()
    heads = (Column(),) if _predicts_a_column(core) else ()
    return Learner(steps, core, core.target_of(final), heads)


def _predicts_a_column(core: Core) -> bool:
    if core.classes is not None:
        return False
    point = dense(core.expansion_of(core.fitted).points[:1])
    return np.shape(core.fitted.predict(point)) == (1, 1)


def _with_head(inner: Learner, head: Head, **changes: Any) -> Learner:
    return replace(inner, heads=(*inner.heads, head), **changes)


def _without(learner: Learner, *kinds: type[Head]) -> Learner:
    """Drop the heads that do not reach the response which a wrapper reads."""
    return replace(learner, heads=tuple(h for h in learner.heads if not isinstance(h, kinds)))


def _classifier(learner: Learner) -> Classifier:
    assert isinstance(learner.target, Classifier)
    return learner.target


def _asked(fitted: Any, steps: Steps) -> Classifier:
    """Ask a wrapper itself, where what it predicts is no simple function of its core's scores."""
    model, scheme = steps.around(fitted), by_class(len(fitted.classes_))
    if hasattr(fitted, "decision_function"):
        return BlackBoxScores(model, fitted.classes_, scheme, model.decision_function)
    return BlackBoxProbabilities(model, fitted.classes_, scheme, None)


def _frozen_scale(fitted: Any, steps: Steps) -> Learner:
    return _with_head(read(fitted.estimator_, steps), Scale(fitted.scale))


def _frozen_link(fitted: Any, steps: Steps) -> Learner:
    link = Link(fitted.kind, fitted.curve, fitted.decides)
    return _with_links(fitted, [(fitted.estimator_, link)], steps)


def _calibrated(fitted: Any, steps: Steps) -> Learner:
    folds = [(unfreeze(fold.estimator), Link.of(fold)) for fold in fitted.calibrated_classifiers_]
    if has_pairs(first := folds[0][0]) and _settings(first)["decision_function_shape"] == "ovo":
        raise UnsupportedModel(
            "The calibrator holds an SVC with decision_function_shape='ovo', and so took the "
            "scores of pairs for those of classes.",
            "Refit it with 'ovr'.",
            IMITATE,
        )
    return _with_links(fitted, folds, steps)


def _settings(model: Any) -> dict[str, Any]:
    return {name.split("__")[-1]: v for name, v in split_pipeline(model)[1].get_params().items()}


def _with_links(fitted: Any, folds: Sequence[tuple[Any, Link]], steps: Steps) -> Learner:
    """Read estimators that each have a link, and whose probabilities are averaged."""
    inner = [read(estimator, steps) for estimator, _ in folds]
    cores, first = [_renamed(one.core, fitted.classes_) for one in inner], inner[0]
    if first.imitates or not hasattr(folds[0][0], "decision_function"):
        # A frozen link reads scores, so it cannot follow another link.
        return Learner(first.steps, cores[0], _asked(fitted, steps), imitates=True)
    links = [link.after(one.score_scale) for one, (_, link) in zip(inner, folds, strict=True)]
    own_steps = len(folds) > 1 and len(first.steps.named) > len(steps.named)
    parts = [Fold(_classifier(one), one.steps, own) for one, own in zip(inner, links, strict=True)]
    target: Classifier = Averaged(parts, own_steps)
    if links[0].decides == "scores":
        target = Linked(_classifier(first), links[0])
    bare = Learner(first.steps, cores[0], target, default_metric="probability")
    if len(folds) == 1:
        return _with_head(bare, Calibration(links[0]))
    ensemble = Ensemble([one.steps for one in inner], cores, links, own_steps)
    head = Calibration(ensemble.link(), averaged=True, ensemble=ensemble)
    return _with_head(bare, head, core=ensemble.core())


def _renamed(core: Core, classes: Any) -> Core:
    """Give a fold the calibrator's classes, in place of the positions that it may be fitted to."""
    if np.array_equal(np.asarray(core.classes), classes):
        return core
    if not np.array_equal(np.asarray(core.classes), np.arange(len(classes))):
        raise UnsupportedModel("The calibrator's folds lack a class.", IMITATE)
    pins = dict(core.pins)
    if (weights := core.class_weights()) is not None:
        by_label = {classes.tolist()[position]: value for position, value in weights.items()}
        pins["class_weight"] = by_label, "the calibrator numbered the classes"
    return replace(core, renamed_classes=classes, pins=pins)


def _thresholded(fitted: Any, steps: Steps) -> Learner:
    estimator = unfreeze(getattr(fitted, "estimator_", fitted.estimator))
    inner, method = _without(read(estimator, steps), Threshold), fitted.response_method
    if method == "auto":
        method = "predict_proba" if hasattr(estimator, "predict_proba") else "decision_function"
    on_probability = method == "predict_proba"
    if isinstance(fitted, FixedThresholdClassifier):
        threshold, pos_label = fitted.threshold, fitted.pos_label
    else:
        threshold, pos_label = fitted.best_threshold_, fitted._curve_scorer._get_pos_label()
    if isinstance(threshold, str):
        threshold = 0.5 if on_probability else 0.0
    if on_probability and not hasattr(inner.student({}, "scores").estimator, "predict_proba"):
        link = None if inner.imitates else inner.core.link()
        inner = _with_head(inner, Calibration(link)) if link else replace(inner, imitates=True)
    positive = int(pos_label is None or pos_label == fitted.classes_[1])
    cut = threshold if on_probability else threshold / inner.score_scale
    target = Thresholded(_classifier(inner), float(cut), on_probability, positive)
    if inner.imitates:
        return replace(inner, target=target, heads=(), default_metric=None)
    head = Threshold(float(threshold), pos_label, method)
    return _with_head(inner, head, target=target, default_metric=None)


def _transformed(fitted: Any, steps: Steps) -> Learner:
    inner, head = read(fitted.regressor_, steps), LabelMap(fitted.transformer_)
    if isinstance((core := inner.core).problem, Tube):
        pins = {**core.pins, **core.stronger(_STRENGTH)}
        core = replace(core, pins=pins, problem=replace(core.problem, C=pins["C"][0]))
    learner = _with_head(inner, head, core=core, target=Mapped(inner.target, head.to_user))
    return _with_head(learner, Column()) if fitted._training_dim == 2 else learner


def _one_vs_rest(fitted: Any, steps: Steps) -> Learner:
    if fitted.multilabel_:
        raise several_labels(fitted)
    copies = [_without(read(estimator, steps), Threshold) for estimator in fitted.estimators_]
    if copies[0].core.classes is None:
        raise UnsupportedModel(
            f"The OneVsRestClassifier holds a {copies[0].core.name}, which is a regressor.",
            "Refit it with a classifier, such as RidgeClassifier.",
            IMITATE,
        )
    if not any(one.heads or one.imitates for one in copies):
        return _side_by_side(fitted, copies, same_kernel=True)
    learner = _side_by_side(fitted, copies, same_kernel=False)
    target, on_scores = _asked(fitted, steps), hasattr(fitted, "decision_function")
    links = [one.link for one in copies if one.link and one.score_scale == 1]
    if len(links) < len(copies) or len({link.kind for link in links}) > 1:
        return replace(learner, target=target, imitates=True)
    link = replace(Link.side_by_side(links), decides="scores" if on_scores else "probabilities")
    head = Calibration(link, averaged=any(one.averaged for one in copies))
    return _with_head(learner, head, target=target, default_metric="probability")


def _multi_output(fitted: Any, steps: Steps) -> Learner:
    copies = [read(estimator, steps) for estimator in fitted.estimators_]
    learner = _side_by_side(fitted, copies, same_kernel=True)
    # The copies of a student are clones, so their label maps move outside, as one for all outputs.
    for heads in zip(*(one.heads for one in copies), strict=True):
        head = _joined([one for one in heads if isinstance(one, LabelMap)])
        learner = _with_head(learner, head, target=Mapped(learner.target, head.to_user))
    return learner


def _side_by_side(fitted: Any, copies: Sequence[Learner], *, same_kernel: bool) -> Learner:
    """Read one estimator for each class or output. Their steps move out in front."""
    kernels: list[Any] = [(one.core.problem.kernel, type(one.core.form)) for one in copies]
    if not same_kernel:  # Links are fitted afresh, and so make up for a kernel's settings.
        kernels = [(type(kernel), form) for kernel, form in kernels]
    shared = zip((one.steps for one in copies), kernels, strict=True)
    if len(set(map(joblib.hash, shared))) > 1:
        raise UnsupportedModel(
            f"The {type(fitted).__name__} holds copies whose steps or kernels were fitted "
            "differently, so they cannot share one set of rows.",
            IMITATE,
        )
    core = SharedRows.of(fitted, [one.core for one in copies])
    return Learner(copies[0].steps, core, core.target_of(core.fitted))


def _joined(heads: Sequence[LabelMap]) -> LabelMap:
    """Make one label map for all outputs from those of each, and check that it does the same."""
    joined = LabelMap(_joined_state([head.transformer for head in heads]))
    values = np.linspace(0.1, 0.9, 5)[:, None]
    expected = np.hstack([head.to_user(values) for head in heads])
    try:
        agrees = np.allclose(joined.to_user(values.repeat(len(heads), axis=1)), expected)
    except (TypeError, ValueError):
        agrees = False
    if not agrees:
        raise UnsupportedModel(
            "The transformers of the outputs cannot be joined into one for all of them.",
            "Put the TransformedTargetRegressor round the MultiOutputRegressor, and refit.",
            IMITATE,
        )
    return joined


def _joined_state(parts: Sequence[Any]) -> Any:
    """Join the states of scalers, which keep a value for each column on an array's last axis."""
    first = parts[0]
    if isinstance(first, np.ndarray) and first.shape[-1:] == (1,):
        return np.concatenate(parts, axis=-1)
    if isinstance(first, list | tuple):
        return type(first)(map(_joined_state, zip(*parts, strict=True)))
    if not hasattr(first, "get_params"):
        return first
    joined = copy.copy(first)
    vars(joined).update({k: _joined_state([vars(part)[k] for part in parts]) for k in vars(first)})
    if "n_features_in_" in vars(joined):
        joined.n_features_in_ = len(parts)
    return joined


WRAPPERS: dict[type, Callable[[Any, Steps], Learner]] = {
    CalibratedClassifierCV: _calibrated,
    FixedThresholdClassifier: _thresholded,
    FrozenLink: _frozen_link,
    FrozenScale: _frozen_scale,
    MultiOutputRegressor: _multi_output,
    OneVsRestClassifier: _one_vs_rest,
    TransformedTargetRegressor: _transformed,
    TunedThresholdClassifierCV: _thresholded,
}
"""How to read each wrapper, given the steps before it."""
