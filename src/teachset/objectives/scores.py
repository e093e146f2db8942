"""Keep a regressor's outputs, or a classifier's scores at their true scale."""

import math

import numpy as np
from scipy import sparse

from teachset._util.arrays import Floats, Ints, spread_of
from teachset.data.space import Query
from teachset.errors import UnsupportedModel
from teachset.models.core import Pins
from teachset.models.schemes import Scheme
from teachset.models.target import Classifier, Target
from teachset.objectives.base import Objective, Predictions, Surrogate
from teachset.wording import IMITATE

# An SVC on m rows has |w|^2 <= m C, so at the target's own C its scores stay too small.
# A harder margin than this measures no better: rows at their bound may lie anywhere.
STRENGTH = 50.0


class RootMeanSquare(Objective, metric="rmse"):
    keeps = "scores"
    free_scale = False

    def predict(self, model: Target, query: Query, own: Ints | None = None) -> Predictions:
        outputs = model.outputs(query)
        if not isinstance(model, Classifier):
            return Predictions.of_outputs(outputs)
        scores = self.learner.core.scheme(model.n_classes).adopt(outputs, model.scheme)
        if scores is None:
            raise UnsupportedModel(
                f"The model scores pairs of classes, and a {self.learner.core.name} cannot.",
                IMITATE,
            )
        labels = model.scheme.decide(outputs)
        return Predictions(
            labels, model.scheme.rivals(outputs, labels if own is None else own), scores
        )

    def errors(self, target: Predictions, student: Predictions) -> Floats:
        return np.mean(((student.values - target.values) / spread_of(target.values)) ** 2, axis=1)

    def finish(self, ratio: float) -> float:
        return math.sqrt(ratio)

    def pins(self) -> Pins:
        return self.learner.core.stronger(STRENGTH)

    def class_residuals(self, scheme: Scheme, target: Predictions, student: Predictions) -> Floats:
        return (target.values - student.values) @ scheme.signs(np.arange(scheme.n_classes))

    def emphasis(self, shares: Floats) -> Floats:
        return np.ones(len(shares))

    def width(self, target: Predictions, margin: float, lateness: float) -> float:
        return math.inf

    def surrogate(self, target: Predictions, weight: Floats, width: float) -> Surrogate:
        return Surrogate(np.zeros(len(weight), dtype=int), target.values, weight)

    def terms(self, scheme: Scheme, group: int) -> sparse.csr_array:
        return sparse.eye_array(len(scheme.scale_groups()), format="csr")

    def terms_of(self, student: Predictions) -> Floats:
        return student.values

    def loss(self, terms: Floats, target: Floats, weight: Floats) -> tuple[float, Floats]:
        gaps = terms - target
        slopes = gaps * weight
        return 0.5 * float(np.vdot(gaps, slopes)), slopes

    def hessian_diagonal(self, surrogate: Surrogate) -> Floats:
        return np.broadcast_to(surrogate.weight[:, None], surrogate.target.shape)


class MaxError(RootMeanSquare, metric="max"):
    """Least squares, with more weight at each stage where the last one erred most."""

    def errors(self, target: Predictions, student: Predictions) -> Floats:
        return np.max((student.values - target.values) ** 2, axis=1).astype(float)

    def error(self, target: Predictions, student: Predictions, weight: Floats) -> float:
        return math.sqrt(self.errors(target, student).max()) * self.learner.score_scale

    def bound(
        self, target: Predictions, student: Predictions, weight: Floats, source: Ints, n_new: int
    ) -> float:
        """Return the largest error itself, since a fresh row only rarely exceeds it."""
        return self.error(target, student, weight)

    def focus(self, target: Predictions, student: Predictions, weight: Floats) -> Floats | float:
        squares = self.errors(target, student)
        return 1 + squares / (np.average(squares, weights=weight) + 1e-300)
