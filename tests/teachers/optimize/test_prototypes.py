"""Made rows for nearest neighbours and centroids."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import approx_fprime
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris, load_wine
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import teachset
from cases import data
from teachset import NotTeachable, Optimize, Select, UnsupportedModel, teach
from teachset.data.inference import infer_row_space
from teachset.data.steps import Steps
from teachset.teachers.optimize.box import Box
from teachset.teachers.optimize.prototypes import PrototypeStage

QUICK = Optimize(max_iter=60)
X, Y = data("moons")
FRESH = data("moons", 1500, seed=1)[0]


@pytest.mark.parametrize("pooled", [False, True])
def test_the_gradient_is_that_of_the_loss(pooled):
    rng, box = np.random.default_rng(0), Box(infer_row_space(X, Steps()), None, None, np.zeros(2))
    sample = X[:50], (Y[:50] == "yes").astype(int), np.full(50, 0.02)
    stage = PrototypeStage(box, np.array([0, 0, 1, 1, 1]), sample, 1.5, pooled=pooled)
    rows = rng.normal(size=(5, 2))
    slopes = approx_fprime(rows.ravel(), lambda x: stage.loss(x.reshape(5, 2), None)[0], 1e-3)
    np.testing.assert_allclose(stage.loss(rows, None)[1].ravel(), slopes, atol=2e-3)
    assert np.abs(slopes).max() > 0.02


def test_one_neighbour_among_made_rows_answers_as_fifteen_did(tmp_path):
    model = make_pipeline(StandardScaler(), KNeighborsClassifier(15)).fit(X, Y)
    lesson = teach(model, X, size=8, X_eval=FRESH)
    seen, fresh = model[0].transform(lesson.X), model[0].transform(FRESH)
    nearest = lesson.y[np.linalg.norm(fresh[:, None] - seen, axis=2).argmin(axis=1)]
    assert np.mean(nearest != model.predict(FRESH)) == lesson.report.disagreement < 0.035
    assert lesson.report.pinned["n_neighbors"].startswith("1, because")
    assert lesson.indices is None
    assert (X.min(axis=0) <= lesson.X).all()
    assert (X.max(axis=0) >= lesson.X).all()
    lesson.save(tmp_path)
    assert not list(tmp_path.glob("*.skops"))
    assert teachset.verify(teachset.load(tmp_path), model, FRESH).met


def test_a_tolerance_decimals_and_bounds_hold():
    model = KNeighborsClassifier(15).fit(X, Y)
    teacher = Optimize((-1, 2), max_iter=60, decimals=1)
    lesson = teach(model, X, tolerance=0.08, teacher=teacher, X_eval=FRESH)
    assert lesson.report.met
    assert len(lesson) < 40
    np.testing.assert_array_equal(lesson.X, lesson.X.round(1).clip(-1, 2))


@pytest.mark.parametrize(
    "settings",
    [{}, {"priors": "empirical"}, {"shrink_threshold": 2.0}, {"metric": "manhattan"}],
    ids=str,
)
def test_centroids_come_back_from_one_row_more_than_there_are_classes(settings):
    rows, y = load_wine(return_X_y=True)
    model = make_pipeline(StandardScaler(), NearestCentroid(**settings)).fit(rows, y)
    lesson = teach(model, rows, size=4)
    student = lesson.fit()[-1]
    np.testing.assert_allclose(student.centroids_, model[-1].centroids_, atol=1e-9)
    np.testing.assert_allclose(student.within_class_std_dev_, model[-1].within_class_std_dev_)
    assert lesson.report.disagreement == 0
    for teacher in None, Select():
        with pytest.raises(NotTeachable, match=r"Raise it to 4 or more"):
            teach(model, rows, size=3, teacher=teacher)


@pytest.mark.parametrize("final", [KNeighborsClassifier(15), NearestCentroid()], ids=str)
def test_a_mixed_table_gets_real_rows_or_else_valid_made_ones(final):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"age": rng.integers(18, 80, 400), "town": rng.choice(list("abc"), 400)})
    steps = make_column_transformer((OneHotEncoder(), ["town"]), remainder=StandardScaler())
    model = make_pipeline(steps, final).fit(rows, rows.age > 40 + 20 * (rows.town == "a"))
    made = teach(model, rows, size=12, teacher=QUICK)
    assert made.X.dtypes.equals(rows.dtypes)
    assert np.mean(made.fit().predict(rows) != model.predict(rows)) < 0.15
    if isinstance(final, NearestCentroid):
        assert teach(model, rows, size=8).indices is not None


def test_sparse_rows_are_taught_and_the_student_takes_them():
    rows, fresh = (sparse.csr_matrix(one.clip(0)) for one in (X, FRESH))
    model = KNeighborsClassifier(15).fit(rows, Y)
    student = teach(model, rows, size=10, teacher=QUICK).fit()
    assert np.mean(student.predict(fresh) != model.predict(fresh)) < 0.15


def test_rows_far_from_the_origin_are_taught_as_well():
    far = np.array([1e8, 0])
    model = KNeighborsClassifier(15).fit(X + far, Y)
    lesson = teach(model, X + far, size=10, teacher=Select(refits=60), X_eval=FRESH + far)
    assert lesson.report.disagreement < 0.2


def test_another_distance_gets_real_rows():
    model = KNeighborsClassifier(15, metric="manhattan").fit(X[:200], Y[:200])
    with pytest.raises(UnsupportedModel, match=r"Use teacher=Select\(\)"):
        teach(model, X, size=8, teacher=QUICK)
    lesson = teach(model, X, size=10, teacher=Select(refits=150), X_eval=FRESH)
    assert lesson.report.disagreement < 0.12


def test_empirical_priors_are_those_of_the_classes_that_the_set_holds(tmp_path):
    rows, labels = load_iris(return_X_y=True)
    model = NearestCentroid(priors="empirical").fit(rows[20:130], labels[20:130])
    lesson = teach(model, rows[50:], size=6)
    assert lesson.learner().priors == pytest.approx([50 / 80, 30 / 80])
    lesson.to_c(tmp_path / "model.c")
