"""Linear learners that chose their own penalty. A set trains the plain one, with that penalty."""

from typing import Any, ClassVar

import numpy as np
from sklearn.linear_model import (
    LogisticRegression,
    LogisticRegressionCV,
    Ridge,
    RidgeClassifier,
    RidgeClassifierCV,
    RidgeCV,
)

from teachset.models.learners.linear import (
    LinearLearner,
    LogisticRegressionLearner,
    RidgeClassifierLearner,
    RidgeLearner,
)


class _Chosen(LinearLearner):
    plain: ClassVar[type]
    setting: ClassVar[str] = "alpha"

    def __init__(self, fitted: Any) -> None:
        super().__init__(fitted)
        why = (
            f"the {self.name} chose it, and a tiny set cannot be cross-validated: the learner is "
            f"a {self.plain.__name__}"
        )
        self.pins[self.setting] = self.choice(), why

    def choice(self) -> Any:
        """A number, or with ``alpha_per_target`` an array."""
        alpha = np.array(self.fitted.alpha_, dtype=float)
        return alpha if alpha.size > 1 else alpha.item()

    def unfitted(self) -> Any:
        own, plain = self.fitted.get_params(deep=False), self.plain()
        shared = {name: own[name] for name in plain.get_params() if name in own}
        # The plain learners have no folds to spread over jobs.
        shared.pop("n_jobs", None)
        return plain.set_params(**shared, **{self.setting: self.choice()})


class RidgeCVLearner(_Chosen, RidgeLearner, reads=RidgeCV):
    plain = Ridge


class RidgeClassifierCVLearner(_Chosen, RidgeClassifierLearner, reads=RidgeClassifierCV):
    plain = RidgeClassifier


class LogisticRegressionCVLearner(_Chosen, LogisticRegressionLearner, reads=LogisticRegressionCV):
    plain, setting = LogisticRegression, "C"

    def choice(self) -> float:
        """With ``refit=False`` this is the mean of the folds' choices, as the model's is."""
        return float(np.max(self.fitted.C_))

    def unfitted(self) -> Any:
        learner = super().unfitted()
        mixed = max(ratio or 0.0 for ratio in np.ravel(self.fitted.l1_ratio_))
        penalty = learner.get_params().get("penalty", "deprecated")
        if penalty == "elasticnet" or (penalty == "deprecated" and mixed):
            learner.set_params(l1_ratio=float(mixed))
        return learner
