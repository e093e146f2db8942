"""Keep a regressor's outputs, or a classifier's scores at their true scale."""

import math

import numpy as np
from scipy import sparse

from teachset._util.arrays import Floats, Ints, spread_of
from teachset.data.space import Probe
from teachset.errors import UnsupportedModel
from teachset.models.pins import Pins
from teachset.models.schemes import Scheme
from teachset.models.target import Classifier, Target
from teachset.objectives.base import Aim, Objective, Said
from teachset.wording import IMITATE

# An SVC on m rows has |w|^2 <= m C, so at the target's own C its scores stay too small.
# A harder margin than this measures no better: rows that pull at full strength may lie anywhere.
STRENGTH = 50.0


class MeanSquare(Objective, metric="rmse"):
    keeps = "scores"
    free_scale = False

    def ask(self, model: Target, probe: Probe, own: Ints | None = None) -> Said:
        outputs = model.outputs(probe)
        if not isinstance(model, Classifier):
            return Said(np.zeros(len(outputs), dtype=int), outputs[:, :0], outputs)
        scores = self.learner.scheme(model.n_classes).adopt(outputs, model.scheme)
        if scores is None:
            raise UnsupportedModel(
                f"The model scores pairs of classes, and a {self.learner.name} cannot.", IMITATE
            )
        labels = model.scheme.decide(outputs)
        return Said(labels, model.scheme.rivals(outputs, labels if own is None else own), scores)

    def misses(self, wanted: Said, found: Said) -> Floats:
        return np.mean(((found.values - wanted.values) / spread_of(wanted.values)) ** 2, axis=1)

    def finish(self, ratio: float) -> float:
        return math.sqrt(ratio)

    def pins(self) -> Pins:
        return self.learner.stronger(STRENGTH)

    def pulls(self, scheme: Scheme, wanted: Said, found: Said) -> Floats:
        return (wanted.values - found.values) @ scheme.signs(np.arange(scheme.n_classes))

    def emphasis(self, shares: Floats) -> Floats:
        return np.ones(len(shares))

    def width(self, wanted: Said, margin: float, lateness: float) -> float:
        return math.inf

    def aim(self, wanted: Said, weight: Floats, width: float) -> Aim:
        return Aim(np.zeros(len(weight), dtype=int), wanted.values, weight)

    def terms(self, scheme: Scheme, group: int) -> sparse.csr_array:
        return sparse.eye_array(len(scheme.scale_groups()), format="csr")

    def terms_of(self, found: Said) -> Floats:
        return found.values

    def loss(self, terms: Floats, wanted: Floats, weight: Floats) -> tuple[float, Floats]:
        gaps = terms - wanted
        pulls = gaps * weight
        return 0.5 * float(np.vdot(gaps, pulls)), pulls

    def bend(self, aim: Aim) -> Floats:
        return np.broadcast_to(aim.weight[:, None], aim.wanted.shape)


class Largest(MeanSquare, metric="max"):
    """Least squares, with more weight at each stage where the last one erred most."""

    def misses(self, wanted: Said, found: Said) -> Floats:
        return np.max((found.values - wanted.values) ** 2, axis=1).astype(float)

    def error(self, wanted: Said, found: Said, weight: Floats) -> float:
        return math.sqrt(self.misses(wanted, found).max()) * self.learner.score_scale

    def bound(self, wanted: Said, found: Said, weight: Floats, source: Ints, n_new: int) -> float:
        """A fresh row exceeds the largest of many errors only rarely."""
        return self.error(wanted, found, weight)

    def focus(self, wanted: Said, found: Said, weight: Floats) -> Floats | float:
        squares = self.misses(wanted, found)
        return 1 + squares / (np.average(squares, weights=weight) + 1e-300)
