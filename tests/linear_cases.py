"""Linear models for tests, and checks on their students that use scikit-learn alone."""

import warnings

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.svm import SVC

SOLVER_SETTINGS = {
    *("tol", "max_iter", "dual", "solver", "shuffle", "random_state", "early_stopping", "copy_X")
}


def fitted(learner, X, y):
    """A target need not have converged: its stored parameters are what is taught."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return clone(learner).fit(X, y)


def planted(learner, w, b):
    w = np.array([w], dtype=float)
    model = fitted(learner, np.vstack([-w, w]), [0, 1])
    model.intercept_ = np.array([b], dtype=float)
    if isinstance(model, SVC):
        model.dual_coef_ = np.array([[-0.5, 0.5]])
        model._dual_coef_, model._intercept_ = -model.dual_coef_, -model.intercept_
    else:
        model.coef_ = w.reshape(model.coef_.shape)
    return model


def parameters(model):
    coef = np.atleast_2d(model.coef_)
    return np.column_stack([coef, np.broadcast_to(model.intercept_, len(coef))])


def student_of(lesson, model):
    learner = lesson.learner()
    own = model.get_params()
    changed = {name for name, value in learner.get_params().items() if np.any(value != own[name])}
    assert changed <= set(lesson.report.pinned)
    assert changed <= SOLVER_SETTINGS | ({"class_weight"} if isinstance(model, SVC) else set())
    student = learner.fit(lesson.X, lesson.y, sample_weight=lesson.sample_weight)
    if is_classifier(model):
        assert student.classes_.tolist() == model.classes_.tolist()
    return student


def assert_same_parameters(lesson, model):
    wanted, found = parameters(model), parameters(student_of(lesson, model))
    assert lesson.report.keeps == "parameters"
    assert np.linalg.norm(found - wanted) <= 1e-5 * np.linalg.norm(wanted) > 0


def assert_same_boundary(lesson, model):
    wanted, found = parameters(model), parameters(student_of(lesson, model))
    if len(wanted) > 1:
        wanted, found = wanted - wanted.mean(axis=0), found - found.mean(axis=0)
    assert lesson.report.keeps == "boundary"
    assert np.linalg.norm(found / np.linalg.norm(found) - wanted / np.linalg.norm(wanted)) <= 1e-5
