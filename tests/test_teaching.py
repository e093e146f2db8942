"""The request: size, tolerance, the rows set aside, and bad input."""

import dataclasses
import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import binomtest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, NuSVC

import teachset
from cases import data
from teachset import (
    KernelPerceptron,
    NotTeachable,
    Optimize,
    TeachingError,
    ToleranceNotMet,
    UnsupportedModel,
    teach,
)
from teachset.wording import COMMAND, spelt

QUICK = Optimize(max_iter=30)
X, Y = data("moons")
FRESH, FRESH_Y = data("moons", 3000, seed=1)
MODEL = SVC(C=10).fit(X, Y)


def test_tolerance_finds_a_small_set_and_never_looks_at_the_evaluation_rows():
    lesson = teach(MODEL, X, tolerance=0.03, teacher=QUICK, X_eval=FRESH)
    assert len(lesson) <= 12
    assert (lesson.report.tolerance, lesson.report.met) == (0.03, True)

    elsewhere = np.random.default_rng(0).uniform(-4, 4, (5000, 2))
    elsewhere = elsewhere[lesson.fit().predict(elsewhere) != MODEL.predict(elsewhere)]
    again = teach(MODEL, X, tolerance=0.03, teacher=QUICK, X_eval=elsewhere)
    np.testing.assert_array_equal(again.X, lesson.X)
    assert again.report.met is False


def test_rows_set_aside_take_no_part():
    """Whatever the held-out rows hold, if their classes stay the same, so does the set."""
    seen = []

    class Spy(SVC):
        def predict(self, rows):
            seen.append(rows)
            return super().predict(rows)

    spy = Spy(C=10).fit(X, Y)
    options = {"tolerance": 0.05, "teacher": QUICK, "learner": SVC(C=10, gamma=1.0)}
    lesson = teach(spy, X, **options)
    aside = np.isin(X[:, 0], seen[-1][:, 0])
    assert aside.sum() == lesson.report.n_eval == 100
    assert any("biased sample" in note for note in lesson.report.notes)
    moved = X + 0.3 * aside[:, None]
    moved = np.where((spy.predict(moved) == spy.predict(X))[:, None], moved, X)
    assert (moved != X).any(axis=1).sum() > 50
    np.testing.assert_array_equal(teach(spy, moved, **options).X, lesson.X)


def test_the_bound_is_clopper_pearsons():
    report = teach(MODEL, X, size=4, teacher=QUICK, X_eval=FRESH, y_eval=FRESH_Y).report
    test = binomtest(round(report.disagreement * 3000), 3000, alternative="less")
    assert report.disagreement > 0
    assert report.disagreement_bound == pytest.approx(test.proportion_ci(0.95).high)
    assert report.target_accuracy == MODEL.score(FRESH, FRESH_Y)


def test_a_small_table_is_measured_in_sample_and_says_so():
    report = teach(MODEL, X[:30], size=6, teacher=QUICK).report
    assert (report.n_eval, report.in_sample) == (30, True)
    assert any("in-sample" in note for note in report.notes)


def test_an_unmet_tolerance_carries_the_best_set():
    with pytest.raises(ToleranceNotMet, match="Raise tolerance or size") as caught:
        teach(MODEL, X, size=3, tolerance=0.001, teacher=QUICK, X_eval=FRESH)
    best = pickle.loads(pickle.dumps(caught.value)).best
    assert len(best) <= 3
    assert best.report.met is False
    assert best.report.disagreement == np.mean(best.fit().predict(FRESH) != MODEL.predict(FRESH))


def test_support_vectors_are_the_last_resort():
    model = SVC(C=100, gamma=5.0, tol=1e-8).fit(X[:60], Y[:60])
    lesson = teach(model, X, tolerance=0, teacher=Optimize(max_iter=2))
    np.testing.assert_array_equal(lesson.X, model.support_vectors_)
    assert "no smaller set" in lesson.report.notes[0]


def test_with_no_request_the_tolerance_is_one_percent():
    rows, values = data("wave")
    lesson = teach(KernelRidge(kernel="rbf", gamma=0.1).fit(rows, values), rows, teacher=QUICK)
    assert (lesson.report.metric, lesson.report.tolerance, lesson.report.met) == (
        "rmse",
        0.01,
        True,
    )
    assert len(lesson) < 20


def test_curve_matches_teach_at_each_size():
    lessons = teachset.curve(MODEL, X, [12, 2, 5], teacher=QUICK, X_eval=FRESH)
    errors = [lesson.report.disagreement for lesson in lessons]
    assert max(errors[0], errors[2]) < 0.03 < errors[1]
    np.testing.assert_array_equal(
        lessons[2].X, teach(MODEL, X, size=5, teacher=QUICK, X_eval=FRESH).X
    )


def test_a_size_below_the_exact_set_is_optimised_and_says_so():
    model = KernelPerceptron("poly", coef0=1).fit(X, Y)
    small, exact = teachset.curve(model, X, [2, 30])
    assert (len(small), small.report.keeps) == (2, "predictions")
    assert "approximate" in small.report.notes[0]
    assert (len(exact), exact.report.keeps) == (11, "parameters")


def test_a_tolerance_on_a_linear_classifier_needs_only_its_boundary():
    lesson = teach(LogisticRegression(C=0.1).fit(X, Y), X, tolerance=0.01)
    assert (len(lesson), lesson.report.disagreement, lesson.report.met) == (2, 0, True)


def test_progress_counts_up_to_its_total():
    steps = []
    teach(MODEL, X, size=6, teacher=QUICK, progress=steps.append)
    stages = list(dict.fromkeys(step.stage for step in steps))
    assert stages == ["scoring the target", "building 6 rows", "measuring"]
    building = [step for step in steps if step.stage == stages[1]]
    assert [step.done for step in building] == sorted(step.done for step in building)
    assert building[-1] == teachset.Progress(stages[1], 30, 30)


def test_the_report_is_frozen_and_lists_what_is_pinned():
    model = SVC(C=30, class_weight="balanced").fit(
        X[Y == "no"].tolist() + X[:100].tolist(), ["no"] * 250 + [*Y[:100]]
    )
    lesson = teach(model, X, size=6, teacher=QUICK)
    assert set(lesson.report.pinned) == {"gamma", "class_weight"}
    assert list(lesson.learner().class_weight.values()) == list(model.class_weight_)
    assert "disagreement" in str(lesson.report)
    with pytest.raises(dataclasses.FrozenInstanceError):
        lesson.report.size = 1
    with pytest.raises(TypeError):
        lesson.report.pinned["gamma"] = "?"


def test_sparse_models_and_rows():
    model = SVC(C=10).fit(sparse.csr_matrix(X), Y)
    lesson = teach(
        model, sparse.csr_matrix(X), size=10, teacher=QUICK, X_eval=sparse.csr_array(FRESH)
    )
    assert np.mean(lesson.fit().predict(sparse.csr_matrix(FRESH)) != model.predict(FRESH)) < 0.03
    assert lesson.report.disagreement < 0.03


def test_a_fitted_process_has_its_hyper_parameters_pinned():
    rows, values = data("wave", 120)
    model = GaussianProcessRegressor(1.0 * RBF() + WhiteKernel(), normalize_y=True).fit(
        rows, values
    )
    lesson = teach(model, rows, size=16, teacher=QUICK)
    assert (lesson.learner().optimizer, lesson.learner().kernel) == (None, model.kernel_)
    assert lesson.report.rmse < 0.02


FOREST = RandomForestClassifier(20, min_samples_leaf=10, random_state=0).fit(X, Y)


@pytest.mark.parametrize(
    ("model", "learner", "error"),
    [
        (FOREST, SVC(C=10), 0.06),
        (FOREST, make_pipeline(StandardScaler(), SVC(C=10)), 0.06),
        (make_pipeline(StandardScaler(), NuSVC(nu=0.2)).fit(X, Y), SVC(C=10), 0.03),
        (SVC(kernel="linear").fit(X, Y), LogisticRegression(C=100), 0.03),
    ],
)
def test_a_learner_imitates_any_classifier(model, learner, error):
    teacher = None if isinstance(learner, LogisticRegression) else QUICK
    lesson = teach(model, X, size=14, learner=learner, teacher=teacher, X_eval=FRESH)
    found = np.mean(lesson.learner().fit(lesson.X, lesson.y).predict(FRESH) != model.predict(FRESH))
    assert found == lesson.report.disagreement < error
    assert "imitates" in lesson.report.notes[0]
    assert not hasattr(learner, "classes_")


def test_a_kernel_ridge_imitates_a_forest():
    rows, values = data("wave")
    forest = RandomForestRegressor(20, min_samples_leaf=5, random_state=0).fit(rows, values)
    lesson = teach(forest, rows, size=16, learner=KernelRidge(kernel="rbf"), teacher=QUICK)
    assert lesson.report.rmse < 0.15


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (FOREST, 'learner="auto"'),
        (SVC(kernel="sigmoid").fit(X, Y), "'sigmoid'"),
        (SVC(kernel=lambda a, b: a @ b.T).fit(X, Y), "a callable"),
        (FrozenEstimator(MODEL), "frozen"),
        (make_pipeline(StandardScaler(), FrozenEstimator(MODEL)).fit(X, Y), "frozen"),
        (GaussianProcessRegressor(Matern(nu=3), optimizer=None).fit(X[:20], X[:20, 0]), "Matern"),
        (SVC, "fitted estimator"),
        ("model.skops", "fitted estimator"),
    ],
)
def test_unsupported_models_say_what_to_try(model, words):
    with pytest.raises(UnsupportedModel, match=words):
        teach(model, X, size=4)


@pytest.mark.parametrize("rows", [X[:40], X[:40] @ X[:40].T])
def test_a_precomputed_kernel_is_unsupported(rows):
    with pytest.raises(UnsupportedModel, match="precomputed"):
        teach(SVC(kernel="precomputed").fit(X[:40] @ X[:40].T, Y[:40]), rows, size=4)


@pytest.mark.parametrize(
    ("arguments", "kind", "words"),
    [
        ({"model": SVC()}, TeachingError, "not fitted"),
        ({"X": None}, TeachingError, "needs X"),
        ({"X": X[:, :1]}, TeachingError, "1 features, but the model was fitted on 2"),
        ({"X": X[:, 0]}, TeachingError, "reshape"),
        ({"X": X[:0]}, TeachingError, "at least one"),
        ({"X": np.where(X > 2, np.nan, X)}, TeachingError, "NaN"),
        ({"X": np.full((9, 2), "a")}, TeachingError, "not numbers"),
        ({"X": sparse.csr_array((10, 10**7))}, TeachingError, "above the limit"),
        ({"X": np.tile(X[:1], (9, 1))}, NotTeachable, "only the class"),
        ({"X_eval": X[:, :1]}, TeachingError, "X_eval has 1 features"),
        ({"X_eval": X * np.inf}, TeachingError, "X_eval holds NaN or infinite"),
        ({"X_eval": X, "y_eval": Y[:5]}, TeachingError, "one label for each"),
        ({"X_eval": X, "y_eval": np.zeros(500)}, TeachingError, "No label"),
        ({"y_eval": Y}, TeachingError, "both"),
        ({"size": 0}, TeachingError, "size must"),
        ({"size": 2.5}, TeachingError, "size must"),
        ({"size": 1}, NotTeachable, "each needs a row"),
        ({"size": 5000, "teacher": teachset.Select()}, TeachingError, "limit of 4,000"),
        ({"tolerance": -1}, TeachingError, "tolerance must"),
        ({"tolerance": np.nan}, TeachingError, "tolerance must"),
        ({"metric": "probability"}, TeachingError, "metric must be 'disagreement'"),
        ({"teacher": Optimize}, TeachingError, "teacher must"),
        ({"teacher": teachset.Exact()}, UnsupportedModel, "no closed form"),
        ({"learner": KernelRidge()}, UnsupportedModel, "classifier, but the learner"),
        ({"learner": FOREST}, UnsupportedModel, "RandomForest"),
        ({"random_state": "a"}, TeachingError, "random_state"),
        ({"n_jobs": 0}, TeachingError, "n_jobs"),
        ({"progress": "yes"}, TeachingError, "progress"),
    ],
)
def test_bad_requests_name_the_cause(arguments, kind, words):
    with pytest.raises(kind, match=words):
        teach(**{"model": MODEL, "X": X, "size": 4, "teacher": QUICK, **arguments})


def test_teaching_dimension_is_open_where_no_closed_form_is_known():
    bounds = teachset.teaching_dimension(MODEL)
    assert (bounds.lower, bounds.upper) == (2, np.inf)
    ridge = teachset.teaching_dimension(KernelRidge(kernel="poly").fit(*data("waves")))
    assert (ridge.lower, ridge.upper) == (2, 10)


def test_scores_that_do_not_decide_the_predictions_are_not_imitated():
    rows, labels = data("blobs")
    model = NuSVC(nu=0.3, decision_function_shape="ovo").fit(rows, labels)
    learner = make_pipeline(StandardScaler(), SVC(C=10))
    assert teach(model, rows, size=12, learner=learner, teacher=QUICK).report.disagreement < 0.06


def test_a_tolerance_can_undercut_a_kernel_ridges_exact_set():
    rows, values = data("wave")
    model = KernelRidge(kernel="poly").fit(rows, values)
    lesson = teach(model, rows, tolerance=0.2)
    assert lesson.report.met
    assert len(lesson) < len(teach(model, rows)) == 10


def test_a_smooth_regressor_has_no_error_floor():
    rows, values = data("wave")
    model = KernelRidge(kernel="rbf", gamma=0.02, alpha=1e-3).fit(rows, values)
    assert teach(model, rows, size=24, teacher=QUICK).report.rmse < 2e-3


def test_a_constant_svr_names_epsilon():
    with pytest.raises(NotTeachable, match="smaller epsilon"):
        teach(SVR(epsilon=100).fit(*data("wave")), data("wave")[0])


def test_a_size_below_the_number_of_classes_is_refused_before_the_work_starts():
    steps, (rows, labels) = [], data("blobs")
    with pytest.raises(NotTeachable, match="needs 3 classes"):
        teach(SVC().fit(rows, labels), rows, size=2, progress=steps.append)
    assert not steps


def test_an_error_holds_its_cause_and_remedies_and_survives_pickling():
    with pytest.raises(UnsupportedModel) as caught:
        teach(FOREST, X)
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.cause == "teachset cannot teach a RandomForestClassifier as it is."
    assert str(error) == " ".join([error.cause, *error.remedies])
    itself, imitated = (spelt(remedy, COMMAND) for remedy in error.remedies)
    assert "pass DATA and --teacher select: " in itself
    assert "pass DATA and --learner auto: " in imitated


def test_an_exact_set_says_nothing_of_a_search_that_was_abandoned():
    rows, values = data("wave")
    lesson = teach(KernelRidge(kernel="poly").fit(rows, values), rows, tolerance=1e-9)
    assert lesson.report.keeps == "parameters"
    assert not any("size was chosen" in note for note in lesson.report.notes)
