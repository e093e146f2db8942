"""Classifiers whose probabilities come from a calibrator on top of another's scores."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV

from teachset import link as links
from teachset._util.arrays import Floats, Ints
from teachset.data.frames import Rows
from teachset.data.inference import infer_row_space_without_rows
from teachset.data.space import Query, query_of
from teachset.data.steps import Steps
from teachset.errors import TeachingError, UnsupportedModel
from teachset.link import FrozenLink
from teachset.models.forms import LinearForm
from teachset.models.learner import Learner, at_points, read
from teachset.models.learners.wrapper import Wrapper
from teachset.models.pins import Pins
from teachset.models.schemes import against, by_class
from teachset.models.structure import feature_names, unfreeze
from teachset.models.target import ByProbability, Classifier, Decision, Link, Linked, Target, linked
from teachset.report import Keeps
from teachset.wording import IMITATE

_MOST_FEATURES = 1000


class Averaged(ByProbability):
    """The mean of the folds' probabilities. Points are those of the first fold."""

    def __init__(self, folds: Sequence[Linked], steps: Sequence[Steps]) -> None:
        self.folds, self.steps, self.scheme = folds, steps, folds[0].scheme
        self.takes_any_point = len(folds) == 1 or not steps[0].named
        self.floor = 1e-3 if folds[0].link.kind == "table" else 1e-12

    def outputs(self, query: Query) -> Floats:
        return self.folds[0].outputs(query)

    def probabilities(self, query: Query) -> Floats:
        return self.decide_with_probabilities(query, None)[2]

    def decide_with_probabilities(self, query: Query, own: Ints | None) -> Decision:
        if self.takes_any_point:
            probes = [at_points(query.points())] * len(self.folds)
        else:
            rows = query.rows()
            probes = [query_of(rows, steps) for steps in self.steps]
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
            parts = [(unfreeze(c.estimator), _link(c)) for c in fitted.calibrated_classifiers_]
        super().__init__(fitted, parts[0][0])
        self.folds = [_fold(estimator, fitted) for estimator, _ in parts]
        self.links = [link for _, link in parts]
        self._has_own_features = len(parts) > 1 and bool(self.steps.named)
        first, *rest = (fold.parameters() for fold in self.folds)
        # An encoder may have met other categories in another fold.
        alike = [p for p in rest if p is not None and first is not None and p.shape == first.shape]
        self._settle(None if first is None else np.mean([first, *alike], axis=0))
        if self._has_own_features and first is not None and first.shape[1] <= _MOST_FEATURES:
            with suppress(TeachingError):
                self.align_folds(_made_rows(self.steps, first.shape[1] - 1))

    def prepend_steps(self, steps: Steps) -> None:
        super().prepend_steps(steps)
        for fold in self.folds:
            fold.prepend_steps(steps)

    def align_folds(self, rows: Rows) -> None:
        """Express the folds' mean score in the first fold's features, by least squares."""
        if not self._has_own_features or self.mean is None:
            return
        scores = []
        for fold in reversed(self.folds):
            points = fold.steps.transform(rows, keep_sparse=True)
            scores.append(fold.expansion()(points))
        # Only the change is solved for, so that what the rows leave open keeps its value.
        left = np.mean(scores, axis=0) - points @ self.mean[:, :-1].T - self.mean[:, -1]
        ones = np.ones((len(left), 1))
        if sparse.issparse(points):
            design = sparse.hstack([points, ones], format="csr")
            change = np.array(
                [lsqr(design, own, atol=1e-8, btol=1e-8, iter_lim=500)[0] for own in left.T]
            )
        else:
            change = np.linalg.lstsq(np.hstack([points, ones]), left, rcond=1e-10)[0].T
        self._settle(self.mean + change)

    def _settle(self, mean: Floats | None) -> None:
        self.mean = mean
        if isinstance(self.form, LinearForm) and mean is not None:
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
        return self.mean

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


def _made_rows(steps: Steps, n_features: int) -> Rows:
    """Rows that span the features. Raises `NotTeachable` if the steps cannot be inverted."""
    first = steps.named[0][1]
    space = infer_row_space_without_rows(
        steps, getattr(first, "n_features_in_", 0), None, feature_names(first)
    )
    return space.solve(np.random.default_rng(0).random((2 * n_features + 20, n_features)))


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
