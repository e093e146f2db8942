"""scikit-learn's stochastic gradient descent, which is taught by one pass through a sequence."""

from typing import Any

import numpy as np
from sklearn.linear_model import SGDClassifier, SGDRegressor

from teachset.errors import UnsupportedModel
from teachset.models.descent import Schedule, force_of
from teachset.models.forms import ClassSequenceForm, Form, OutputSequenceForm
from teachset.models.learners.linear import LinearLearner
from teachset.wording import IMITATE

_ONE_PASS = "the set is built for one pass through its rows, in order"


class SGDLearner(LinearLearner, reads=(SGDClassifier, SGDRegressor)):
    notes = ("The order of the rows matters: the learner makes one pass through them.",)

    def __init__(self, fitted: Any) -> None:
        super().__init__(fitted)
        fixed = {"max_iter": 1, "tol": None, "shuffle": False}
        self.pins |= {name: (value, _ONE_PASS) for name, value in fixed.items()}
        self.pins.pop("random_state", None)
        if fitted.warm_start:
            self.pins["warm_start"] = False, "the pass must start from zero"
        if self.classes is not None and fitted.class_weight == "balanced":
            pairs = zip(self.classes.tolist(), fitted._expanded_class_weight.tolist(), strict=True)
            self.pins["class_weight"] = dict(pairs), "'balanced' would count the tiny set's classes"

    def closed_form(self, learner: Any) -> Form:
        if learner.penalty == "l1" or (learner.penalty == "elasticnet" and learner.l1_ratio):
            raise self.l1_refusal("penalty='l2'")
        rule = force_of(learner.loss, learner.epsilon), self._schedule(learner)
        if self.classes is None:
            return OutputSequenceForm(*self.line(learner), *rule, flat=True)
        weights = np.asarray(self.fitted._expanded_class_weight, dtype=float)
        # With more than two classes, a class's weight counts only in its own score.
        sides = weights[:, None] if len(weights) == 2 else np.stack([weights**0, weights])
        return ClassSequenceForm(*self.line(learner), *rule, sides)

    def stronger(self, factor: float) -> dict[str, tuple[Any, str]]:
        return {}

    def _schedule(self, learner: Any) -> Schedule:
        kind, alpha = learner.learning_rate, float(learner.alpha)
        rest = alpha * (learner.penalty is not None), int(learner.average)
        if kind == "optimal":
            return Schedule(alpha**-0.25, alpha**-0.75, 1.0, *rest)
        if kind in ("constant", "adaptive", "invscaling"):  # "adaptive" changes between passes.
            return Schedule(learner.eta0, 1.0, learner.power_t * (kind == "invscaling"), *rest)
        raise UnsupportedModel(
            f"The {self.name} has learning_rate={kind!r}, and teachset supports rates that do not "
            "depend on the rows.",
            "Refit with learning_rate='optimal', 'constant', 'invscaling' or 'adaptive'.",
            IMITATE,
        )
