"""One core and one link that stand for all the folds of a calibrated classifier.

The folds' scores may differ in scale, so each is first weighted by its sigmoid's slope, which
averages their log-odds. A table has no slope, and there the coefficients get one length.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from teachset._util.arrays import Floats
from teachset.data.frames import Rows
from teachset.data.inference import infer_row_space_without_rows
from teachset.data.steps import Steps
from teachset.errors import TeachingError
from teachset.models.core import Core
from teachset.models.forms import Form, LinearForm
from teachset.models.schemes import by_class
from teachset.models.structure import feature_names
from teachset.models.target import Link

_MOST_FEATURES = 1000


@dataclass(frozen=True)
class Ensemble:
    steps: Sequence[Steps]
    cores: Sequence[Core]
    links: Sequence[Link]
    own_steps: bool
    """Whether each fold fitted some of the steps for itself."""

    def core(self) -> Core:
        """Return the first fold's core, with the parameters of the mean score if all have any."""
        first = self.cores[0]
        if first.parameters is None or any(core.parameters is None for core in self.cores):
            return replace(first, parameters=None, form=Form())
        # An encoder may have met other categories in another fold.
        lines = [
            factors[:, None] * core.parameters
            for core, factors in zip(self.cores, self._factors(), strict=True)
            if core.parameters is not None and core.parameters.shape == first.parameters.shape
        ]
        mean, width = _with_parameters(first, np.mean(lines, axis=0)), lines[0].shape[1]
        if self.own_steps and width <= _MOST_FEATURES:
            with suppress(TeachingError):
                return self.aligned(mean, _spanning_rows(self.steps[0], width - 1))
        return mean

    def aligned(self, core: Core, rows: Rows) -> Core:
        """Express the mean score in the first fold's features, by least squares on ``rows``."""
        if not self.own_steps or (mean := core.parameters) is None:
            return core
        seen = [steps.transform(rows, keep_sparse=True) for steps in self.steps]
        scores = [
            factors * fold.expansion()(points)
            for fold, points, factors in zip(self.cores, seen, self._factors(), strict=True)
        ]
        # Only the change is solved for, so that what the rows leave open keeps its value.
        left = np.mean(scores, axis=0) - seen[0] @ mean[:, :-1].T - mean[:, -1]
        ones = np.ones((len(left), 1))
        if sparse.issparse(seen[0]):
            design = sparse.hstack([seen[0], ones], format="csr")
            change = [lsqr(design, own, atol=1e-8, btol=1e-8, iter_lim=500)[0] for own in left.T]
        else:
            change = list(np.linalg.lstsq(np.hstack([seen[0], ones]), left, rcond=1e-10)[0].T)
        return _with_parameters(core, mean + change)

    def link(self) -> Link:
        """Return the link that turns the mean score into the mean of the folds' probabilities."""
        first, factors = self.links[0], self._factors()
        if first.kind != "table":
            slopes, offsets = np.stack([link.curve for link in self.links], axis=1)
            return replace(first, curve=np.stack([(slopes / factors).mean(0), offsets.mean(0)]))
        tables = list(map(Link.after, self.links, 1 / factors[:, :, None]))
        knots = np.sort(np.concatenate([table.curve[0] for table in tables], axis=1), axis=1)
        levels = [[np.interp(*line) for line in zip(knots, *t.curve, strict=True)] for t in tables]
        return replace(first, curve=np.stack([knots, np.mean(levels, axis=0)]))

    def _factors(self) -> Floats:
        """Return what brings each fold's scores to one scale: shape (n_folds, n_scores or 1)."""
        lines = [core.parameters for core in self.cores if core.parameters is not None]
        n_classes = len(self.cores[0].fitted.classes_)
        if len(lines) < len(self.cores) or self.cores[0].scheme(n_classes) != by_class(n_classes):
            return np.ones((len(self.cores), 1))  # A kernel's margins, and votes, have one scale.
        if self.links[0].kind == "table":
            slopes = 1 / (np.array([np.linalg.norm(own[:, :-1], axis=1) for own in lines]) + 1e-150)
        else:
            slopes = np.array([link.curve[0] for link in self.links]) + 1e-150
        return slopes / np.abs(slopes).mean(axis=0)


def _with_parameters(core: Core, parameters: Floats) -> Core:
    form = core.form
    if isinstance(form, LinearForm):
        form = replace(form, coef=parameters[:, :-1], intercept=parameters[:, -1])
    return replace(core, parameters=parameters, form=form)


def _spanning_rows(steps: Steps, n_features: int) -> Rows:
    """Make rows that span the features. Raises `NotTeachable` if the steps cannot be inverted."""
    first = steps.named[0][1]
    width = getattr(first, "n_features_in_", 0)
    space = infer_row_space_without_rows(steps, width, None, feature_names(first))
    return space.solve(np.random.default_rng(0).random((2 * n_features + 20, n_features)))
