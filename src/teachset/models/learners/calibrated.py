"""Classifiers whose probabilities come from a calibrator on top of another's scores."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV

from teachset import link as links
from teachset.arrays import Floats, Ints
from teachset.data.space import Probe, probe_of
from teachset.data.steps import Steps
from teachset.errors import UnsupportedModel
from teachset.link import FrozenLink
from teachset.models.anatomy import thawed
from teachset.models.forms import LinearForm
from teachset.models.learner import Learner, at_points, read
from teachset.models.learners.wrapper import Wrapper
from teachset.models.pins import Pins
from teachset.models.schemes import against, by_class
from teachset.models.target import ByProbability, Classifier, Decision, Link, Linked, Target, linked
from teachset.report import Keeps
from teachset.wording import IMITATE


class Averaged(ByProbability):
    """The mean of the folds' probabilities. Points are those of the first fold."""

    def __init__(self, folds: Sequence[Linked], steps: Sequence[Steps]) -> None:
        self.folds, self.steps, self.scheme = folds, steps, folds[0].scheme
        self.takes_any_point = len(folds) == 1 or not steps[0].named
        self.floor = 1e-3 if folds[0].link.kind == "table" else 1e-12

    def outputs(self, probe: Probe) -> Floats:
        return self.folds[0].outputs(probe)

    def probabilities(self, probe: Probe) -> Floats:
        return self.decide_with_probabilities(probe, None)[2]

    def decide_with_probabilities(self, probe: Probe, own: Ints | None) -> Decision:
        if self.takes_any_point:
            probes = [at_points(probe.points())] * len(self.folds)
        else:
            rows = probe.rows()
            probes = [probe_of(rows, steps) for steps in self.steps]
        scores = [fold.outputs(seen) for fold, seen in zip(self.folds, probes, strict=True)]
        each = [linked(f.link, self.scheme, s) for f, s in zip(self.folds, scores, strict=True)]
        chances = np.mean(each, axis=0)
        labels = chances.argmax(axis=1)
        own = labels if own is None else own
        if self.scheme != by_class(self.n_classes):
            # Calibrated votes move in steps, so the scores behind them are the better guide.
            return labels, self.scheme.rivals(np.mean(scores, axis=0), own), chances
        return labels, against(np.log(chances + self.floor), own), chances


class Calibrated(Wrapper, reads=(CalibratedClassifierCV, FrozenLink)):
    """One student stands for all the folds. With the target's scores, it gets their mean link."""

    default_metric = "probability"
    needs_scale = True

    def __init__(self, fitted: Any) -> None:
        if isinstance(fitted, FrozenLink):
            parts = [(fitted.estimator_, Link(fitted.kind, fitted.curve, fitted.decides))]
        else:
            parts = [(thawed(c.estimator), _link(c)) for c in fitted.calibrated_classifiers_]
        super().__init__(fitted, parts[0][0])
        self.folds = [_fold(estimator, fitted) for estimator, _ in parts]
        self.links = [link for _, link in parts]
        if isinstance(self.form, LinearForm) and (mean := self.parameters()) is not None:
            self.form = replace(self.form, coef=mean[:, :-1], intercept=mean[:, -1])

    def target(self) -> Target:
        scorers = [cast(Classifier, fold.target()) for fold in self.folds]
        folds = list(map(Linked, scorers, self.links))
        if self.links[0].decides == "scores":
            return folds[0]
        return Averaged(folds, [fold.steps for fold in self.folds])

    def kept(self, keeps: Keeps) -> Keeps:
        return "probabilities" if keeps == "parameters" and len(self.folds) > 1 else keeps

    def parameters(self) -> Floats | None:
        first, *rest = (fold.parameters() for fold in self.folds)
        # An encoder may have met other categories in another fold.
        alike = [p for p in rest if p is not None and first is not None and p.shape == first.shape]
        return None if first is None else np.mean([first, *alike], axis=0)

    def _frozen(self, keeps: Keeps, link: Link | None) -> Link | None:
        return self.own_link() if link is None and keeps in ("parameters", "scores") else link

    def own_link(self) -> Link:
        own = self.links
        if own[0].kind != "table":
            return replace(own[0], curve=np.mean([link.curve for link in own], axis=0))
        knots = np.sort(np.concatenate([link.curve[0] for link in own], axis=1), axis=1)
        levels = [
            np.mean([np.interp(at, *link.curve[:, score]) for link in own], axis=0)
            for score, at in enumerate(knots)
        ]
        return replace(own[0], curve=np.stack([knots, levels]))

    def last_step(self, pins: Pins, keeps: Keeps, link: Link | None) -> BaseEstimator:
        return super().last_step(pins, keeps, self._frozen(keeps, link))

    def pinned(self, pins: Pins, keeps: Keeps, link: Link | None) -> dict[str, str]:
        return super().pinned(pins, keeps, self._frozen(keeps, link))


def _fold(estimator: Any, fitted: Any) -> Learner:
    learner = read(estimator)
    if not np.array_equal(estimator.classes_, fitted.classes_) or learner.needs_scale:
        raise UnsupportedModel(
            "The calibrator's folds lack a class, or hold a model that is itself calibrated or "
            "thresholded.",
            IMITATE,
        )
    return learner


def _link(fold: Any) -> Link:
    own, n_classes = fold.calibrators, len(fold.classes)
    if fold.method == "sigmoid":
        return Link("sigmoid", -np.array([[c.a_ for c in own], [c.b_ for c in own]], dtype=float))
    if fold.method == "temperature":
        # With two classes, the scores that are softened are -s and s.
        kind: links.Kind = "sigmoid" if n_classes == 2 else "softmax"
        slopes = [2 * own[0].beta_] if n_classes == 2 else [own[0].beta_] * n_classes
        return Link(kind, np.array([slopes, np.zeros(len(slopes))], dtype=float))
    longest = max(len(c.X_thresholds_) for c in own)
    tables = [np.stack([c.X_thresholds_, c.y_thresholds_]) for c in own]
    padded = [np.pad(t, ((0, 0), (0, longest - t.shape[1])), "edge") for t in tables]
    return Link("table", np.stack(padded, axis=1).astype(float))
