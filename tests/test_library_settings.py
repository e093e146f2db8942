"""A call honours scikit-learn's and joblib's settings, and changes nothing outside itself."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from cases import data
from teachset import Exact, Optimize, teach
from teachset.data.space import at_points
from teachset.models import read

X, Y = data("blobs")
ASK = {"size": 9, "teacher": Optimize(max_iter=20)}


def test_a_weight_for_a_class_that_is_never_predicted():
    rows, labels = make_blobs([300, 300, 4], centers=[[0, 0], [3, 0], [0, 0]], random_state=0)
    lesson = teach(SVC(class_weight={0: 2.0, 2: 5.0}).fit(rows, labels), rows, **ASK)
    assert set(lesson.y) == {0, 1}
    assert lesson.learner().class_weight == {0: 2.0, 1: 1.0}
    assert lesson.report.disagreement < 0.03


def test_pandas_output_reaches_threads_and_stays_with_the_student():
    frame = pd.DataFrame(X, columns=list("abc"))
    with sklearn.config_context(transform_output="pandas"):
        columns = make_column_transformer((PCA(2), ["a", "b"]), remainder="passthrough")
        model = make_pipeline(StandardScaler(), columns, SVC()).fit(frame, Y)
        lesson, said = teach(model, frame, n_jobs=2, **ASK), model.predict(frame)
    assert np.mean(lesson.fit().predict(frame) != said) < 0.05


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "wrap", [lambda model: model, FixedThresholdClassifier], ids=["", "wrapped"]
)
def test_weights_reach_the_learner_with_or_without_routing(routing, wrap):
    with sklearn.config_context(enable_metadata_routing=routing):
        model = make_pipeline(StandardScaler(), wrap(LogisticRegression())).fit(X, Y == 3)
        student = teach(model, teacher=Exact(weighted=True)).fit()
        np.testing.assert_allclose(student.predict_proba(X), model.predict_proba(X), atol=1e-6)


def test_numpys_random_stream_and_the_warning_filters_are_left_alone():
    model, filters = SVC().fit(X, Y), list(warnings.filters)
    before = np.random.get_state()[1:3]  # noqa: NPY002
    with ThreadPoolExecutor(3) as pool:
        list(
            pool.map(
                lambda n: teach(model, X, size=6, teacher=Optimize(max_iter=n)), [2, 20, 6] * 2
            )
        )
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002
    assert warnings.filters == filters


def test_break_ties_is_followed():
    rows, labels = make_blobs(300, centers=4, cluster_std=4, random_state=27)
    model = SVC(kernel="linear", break_ties=True).fit(rows, labels)
    grid = np.random.default_rng(0).uniform(-12, 12, (40_000, 2))
    tied = grid[model.predict(grid) != SVC(kernel="linear").fit(rows, labels).predict(grid)]
    assert len(tied) > 5
    np.testing.assert_array_equal(
        read(model).target.decide(at_points(tied))[0], model.predict(tied)
    )
