"""scikit-learn's stochastic gradient descent, which is taught by one pass through a sequence."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.linear_model import SGDClassifier, SGDRegressor

from teachset.errors import UnsupportedModel
from teachset.models.core import Pins
from teachset.models.descent import Schedule
from teachset.models.families.linear import Linear, l1_refusal, line_of
from teachset.models.forms import Form, SequenceForm
from teachset.models.losses import named_loss
from teachset.wording import IMITATE

_ONE_PASS = "the set is built for one pass through its rows, in order"
_ORDER = "The order of the rows matters: the learner makes one pass through them."


class SGD(Linear, reads=(SGDClassifier, SGDRegressor)):
    @classmethod
    def read(cls, fitted: Any) -> Self:
        core, fixed = super().read(fitted), {"max_iter": 1, "tol": None, "shuffle": False}
        pins = {**core.pins, **{name: (value, _ONE_PASS) for name, value in fixed.items()}}
        pins.pop("random_state", None)
        if fitted.warm_start:
            pins["warm_start"] = False, "the pass must start from zero"
        if core.classes is not None and fitted.class_weight == "balanced":
            pairs = zip(core.classes.tolist(), fitted._expanded_class_weight.tolist(), strict=True)
            pins["class_weight"] = dict(pairs), "'balanced' would count the tiny set's classes"
        return replace(core, pins=pins, notes=(_ORDER,))

    @classmethod
    def form_of(cls, fitted: Any, estimator: Any) -> Form:
        if fitted.penalty == "l1" or (fitted.penalty == "elasticnet" and fitted.l1_ratio):
            raise l1_refusal(fitted, "penalty='l2'")
        rule = named_loss(fitted.loss, fitted.epsilon), _schedule(fitted)
        if isinstance(fitted, SGDRegressor):
            return SequenceForm(*line_of(fitted), *rule, False, np.ones((2, 1)))
        weights = np.asarray(fitted._expanded_class_weight, dtype=float)
        # With more than two classes, a class's weight counts only in its own score.
        sides = weights[:, None] if len(weights) == 2 else np.stack([weights**0, weights])
        return SequenceForm(*line_of(fitted), *rule, True, sides)

    def stronger(self, factor: float) -> Pins:
        return {}


def _schedule(fitted: Any) -> Schedule:
    kind, alpha = fitted.learning_rate, float(fitted.alpha)
    rest = 0.0 if fitted.penalty is None else alpha, int(fitted.average)
    if kind == "optimal":
        return Schedule(alpha**-0.25, alpha**-0.75, 1.0, *rest)
    if kind in ("constant", "adaptive", "invscaling"):  # "adaptive" changes between passes.
        return Schedule(fitted.eta0, 1.0, fitted.power_t if kind == "invscaling" else 0.0, *rest)
    raise UnsupportedModel(
        f"The {type(fitted).__name__} has learning_rate={kind!r}, and teachset supports rates that "
        "do not depend on the rows.",
        "Refit with learning_rate='optimal', 'constant', 'invscaling' or 'adaptive'.",
        IMITATE,
    )
