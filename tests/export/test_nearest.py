"""Nearest neighbours and centroids in C and ONNX, and the learners that have no such form."""

import numpy as np
import pytest
import sklearn
from sklearn.datasets import load_wine
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import NuSVC
from sklearn.tree import DecisionTreeClassifier

from cases import data
from shipped import assert_ships, run_c, run_onnx
from teachset import Select, TeachingSet, UnsupportedModel, teach


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    "final",
    [
        KNeighborsClassifier(1),
        KNeighborsClassifier(1, p=1),
        NearestCentroid(),
        NearestCentroid("manhattan"),
        NearestCentroid(priors=[0.9, 0.05, 0.05]),
        NearestCentroid("manhattan", priors=[0.999, 0.0005, 0.0005]),
    ],
    ids=str,
)
def test_both_files_give_the_students_labels(final, dtype, tmp_path):
    X, y = load_wine(return_X_y=True)
    lesson = TeachingSet.from_rows(X[::7], y[::7] + 10, make_pipeline(StandardScaler(), final))
    lesson.to_c(tmp_path / "model.c", dtype=dtype)
    lesson.to_onnx(tmp_path / "model.onnx", dtype=dtype)
    wanted = lesson.fit().predict(X)
    np.testing.assert_array_equal(run_c(tmp_path / "model.c", X)["label"] + 10, wanted)
    np.testing.assert_array_equal(run_onnx(tmp_path / "model.onnx", X)["label"], wanted)


def test_a_score_is_minus_the_squared_distance_to_the_classs_nearest_row(tmp_path):
    lesson = TeachingSet.from_rows([[0.0, 0], [3, 0], [0, 4]], list("aab"), KNeighborsClassifier(1))
    lesson.to_c(tmp_path / "model.c")
    found = run_c(tmp_path / "model.c", [[3, 1], [0, 3], [np.nan, 0]])
    assert found["scores"][:2].tolist() == [[-1, -18], [-9, -1]]
    assert found["label"].tolist() == [0, 1, -1]


@pytest.mark.parametrize("p", [1, 2])
def test_a_tie_goes_to_the_first_row(p, tmp_path):
    rng = np.random.default_rng(0)
    X, learner = rng.integers(2, size=(300, 8)).astype(float), KNeighborsClassifier(1, p=p)
    lesson = TeachingSet.from_rows(
        X[:50], rng.integers(3, size=50), learner.set_params(algorithm="brute")
    )
    lesson.to_c(tmp_path / "model.c")
    lesson.to_onnx(tmp_path / "model.onnx")
    for found in run_c(tmp_path / "model.c", X), run_onnx(tmp_path / "model.onnx", X):
        np.testing.assert_array_equal(found["label"], lesson.fit().predict(X))


@pytest.mark.parametrize(("dtype", "algorithm"), [(int, "brute"), (int, "auto"), (float, "auto")])
def test_ties_that_follow_no_rule_draw_a_warning(dtype, algorithm, tmp_path):
    X = np.random.default_rng(0).integers([3, 3, 3, 200], size=(100, 4)).astype(dtype)
    lesson = TeachingSet.from_rows(X, X[:, 0] > 0, KNeighborsClassifier(1, algorithm=algorithm))
    with pytest.warns(UserWarning, match="as floats.*algorithm='brute'"):
        lesson.to_c(tmp_path / "m.c")


def test_a_repeated_row_is_no_grid(tmp_path):
    X = np.random.default_rng(0).normal(size=(100, 4))[[0, *range(100)]]
    assert_nothing_differs(
        TeachingSet.from_rows(X, X[:, 0] > 0, KNeighborsClassifier(1)), X, tmp_path
    )


@pytest.mark.parametrize(
    ("n_rows", "algorithm", "one"), [(60, "kd_tree", 1.0), (60, "kd_tree", 1), (200, "brute", 1.0)]
)
def test_rows_tie_as_the_file_does_in_one_leaf_or_as_floats_by_brute_force(
    n_rows, algorithm, one, tmp_path
):
    rng = np.random.default_rng(0)
    X, learner = rng.integers(3, size=(600, 4)) - one, KNeighborsClassifier(1, algorithm=algorithm)
    lesson = TeachingSet.from_rows(X[:n_rows], rng.integers(2, size=n_rows), learner)
    assert_nothing_differs(lesson, X, tmp_path)


def assert_nothing_differs(lesson, X, tmp_path):
    lesson.to_c(tmp_path / "m.c")
    np.testing.assert_array_equal(run_c(tmp_path / "m.c", X)["label"], lesson.fit().predict(X))


@pytest.mark.skipif(sklearn.__version__.startswith("1.8."), reason="Its brute force fails on text.")
def test_manhattan_neighbours_with_text_labels_break_ties_as_their_file_does(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.integers(6, size=(400, 4)).astype(float)
    y = np.where(X.sum(axis=1) + 2 * rng.normal(size=400) > 10, "yes", "no")
    lesson = teach(KNeighborsClassifier(p=1).fit(X, y), X, size=64, teacher=Select(refits=10))
    lesson.to_c(tmp_path / "m.c")
    found = np.array(["no", "yes"])[run_c(tmp_path / "m.c", X)["label"].astype(int)]
    np.testing.assert_array_equal(found, lesson.fit().predict(X))


def test_a_nu_machine_of_your_own_votes_by_pairs():
    X, y = data("blobs")
    assert_ships(TeachingSet.from_rows(X[:40], y[:40], NuSVC(nu=0.3)), X)


@pytest.mark.parametrize(
    ("learner", "named"),
    [
        (DecisionTreeClassifier(), "A DecisionTreeClassifier cannot"),
        (OneVsRestClassifier(GaussianNB()), "GaussianNB in a OneVsRestClassifier"),
        (FixedThresholdClassifier(KNeighborsClassifier(1)), "in a FixedThresholdClassifier"),
        (KNeighborsClassifier(3), "n_neighbors=3"),
        (KNeighborsClassifier(1, metric="cosine"), "cosine"),
    ],
)
def test_any_other_is_refused_by_name_and_nothing_is_written(learner, named, tmp_path):
    lesson = TeachingSet.from_rows(*data("moons", 20), learner)
    for write in lesson.to_c, lesson.to_onnx:
        with pytest.raises(UnsupportedModel, match=named):
            write(tmp_path / "model")
    assert not list(tmp_path.iterdir())
