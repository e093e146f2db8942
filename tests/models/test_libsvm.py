import itertools

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR

from libsvm_tools import dump, needs_libsvm, svm_predict, svm_train
from teachset import Optimize, TeachingError, load, read_libsvm, teach
from teachset.models import read

X, Y = load_iris(return_X_y=True)
X = scale(X).round(3)
PROBES = np.random.default_rng(0).normal(size=(300, 4)).round(3)

# The score of label 1 against label 0 is 2 x - 1.
LINE = """svm_type c_svc
kernel_type linear
nr_class 2
total_sv 2
rho 1
label 1 0
nr_sv 1 1
SV
2 1:1
-2
"""

# 5 beats 2, 2 beats 9 and 9 beats 5, wherever the row is.
CYCLE = """svm_type c_svc
kernel_type linear
nr_class 3
total_sv 3
rho -1 1 -1
label 5 2 9
nr_sv 1 1 1
SV
1 1
-1 1
-1 -1
"""


def written(tmp_path, text):
    (tmp_path / "model").write_text(text)
    return tmp_path / "model"


def trained(tmp_path, options, y, order=slice(None), X=X, zero_based=False):
    return svm_train(dump(tmp_path / "data.txt", X[order], y[order], zero_based), options)


def test_a_line_worked_by_hand(tmp_path):
    model = read_libsvm(written(tmp_path, LINE), C=2)
    assert model.decision_function([[0.0], [2.0]]).tolist() == [-1, 3]
    assert model.predict([[0.0], [0.5], [2.0]]).tolist() == [0, 0, 1]
    lesson = teach(model)
    assert type(lesson.learner()) is SVC
    assert (lesson.X.tolist(), lesson.y.tolist()) == ([[0], [1]], [0, 1])
    assert not any("at least" in note for note in lesson.report.notes)


def test_a_tie_goes_to_the_first_label_in_the_file(tmp_path):
    assert read_libsvm(written(tmp_path, CYCLE), C=1).predict([[1.0]]).tolist() == [5]


def test_a_C_that_cannot_be_the_models_is_noted(tmp_path):
    notes = teach(read_libsvm(written(tmp_path, LINE), C=1)).report.notes
    assert any("C of at least 2" in note for note in notes)


@pytest.mark.parametrize(
    "options",
    [{"C": 0}, {"C": None}, {"C": np.nan}, {"C": "1"}, {"C": 1, "class_weight": {4: 2}}],
    ids=str,
)
def test_bad_options(tmp_path, options):
    with pytest.raises(TeachingError, match="must"):
        read_libsvm(written(tmp_path, LINE), **options)


def test_rows_that_may_count_from_zero_are_warned_of(tmp_path):
    rows = np.pad(PROBES[:, :1], [(0, 0), (1, 0)])
    for zero_based, warned in [(None, True), (True, False), (False, False)]:
        model = read_libsvm(written(tmp_path, LINE), C=2, zero_based=zero_based)
        warnings = teach(model, rows).report.warnings
        assert any("zero_based=True" in warning for warning in warnings) == warned


def test_trailing_columns_that_the_file_never_mentions(tmp_path):
    model = read_libsvm(written(tmp_path, LINE), C=2)
    lesson = teach(model, np.pad(PROBES[:, :1], [(0, 0), (0, 2)]))
    assert lesson.X.shape == (2, 3)
    assert lesson.report.disagreement == 0
    assert model.n_features_in_ == 1


@needs_libsvm
@pytest.mark.parametrize("first", [(0, 1), (1, 0), *itertools.permutations(range(3))], ids=str)
def test_scores_match_scikit_learn_in_any_order_of_labels(tmp_path, first):
    y = Y % len(first)
    order = np.concatenate([np.flatnonzero(y == label) for label in first])
    path = trained(tmp_path, "-c 3 -g 0.5 -e 1e-9 -w1 2", y, order)
    model = read_libsvm(path, C=3, class_weight={1: 2})
    assert (model.predict(PROBES) == svm_predict(path, PROBES)).all()

    reading = read(model).core
    twin = reading.estimator.set_params(tol=1e-9).fit(X, y)
    assert model.classes_.tolist() == twin.classes_.tolist()
    assert not reading.notes
    for shape in "ovr", "ovo":
        found = model.set_params(decision_function_shape=shape).decision_function(PROBES)
        wanted = twin.set_params(decision_function_shape=shape).decision_function(PROBES)
        np.testing.assert_allclose(found, wanted, atol=1e-4)
    wanted = read(twin).core.expansion()(PROBES)
    np.testing.assert_allclose(reading.expansion()(PROBES), wanted, atol=1e-3)


@needs_libsvm
@pytest.mark.parametrize("options", ["-t 0", "-t 1 -d 2 -r 1", "-t 2 -b 1", "-t 3", "-s 1"])
def test_predictions_match_svm_predict(tmp_path, options):
    path = trained(tmp_path, options, np.array([9, -4, 2])[Y], X=X[:, :3])
    model, wanted = read_libsvm(path, C=1), svm_predict(path, PROBES)
    assert len(set(wanted)) == 3
    assert (model.predict(PROBES) == wanted).all()
    assert (model.predict(sparse.csr_matrix(PROBES)) == wanted).all()
    with pytest.raises(TeachingError, match="uses 3"):
        model.predict(PROBES[:, :2])


@needs_libsvm
def test_a_model_whose_features_count_from_zero(tmp_path):
    path = trained(tmp_path, "-t 0", Y // 2, zero_based=True)
    wanted = svm_predict(path, PROBES, zero_based=True)
    lesson = teach(read_libsvm(path, C=1))
    lesson.save(tmp_path / "saved")
    rows = tmp_path / "rows.txt"
    for one in (lesson, load(tmp_path / "saved")):
        student = svm_train(rows, one.to_libsvm(rows))
        assert (svm_predict(student, PROBES, zero_based=True) == wanted).all()
    assert (
        svm_predict(svm_train(rows, lesson.to_libsvm(rows, zero_based=False)), PROBES) == wanted
    ).all()


@needs_libsvm
@pytest.mark.parametrize("first", [(0, 1), (1, 0), (0, 1, 2), (2, 0, 1), (3, 1, 0, 2)], ids=str)
def test_probabilities_match_svm_predict_in_any_order_of_labels(tmp_path, first):
    y = np.digitize(X[:, 0] + X[:, 1], [-0.7, 0.3, 1]) % len(first)
    order = np.concatenate([np.flatnonzero(y == label) for label in first])
    path = trained(tmp_path, "-b 1 -g 0.25", y, order)
    model = read_libsvm(path, C=1)
    wanted = svm_predict(path, PROBES, probabilities=True)[:, np.argsort(first)]
    np.testing.assert_allclose(model.predict_proba(PROBES), wanted, atol=2e-6)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("labels", ["1 0", "0 1"])
def test_the_sigmoid_has_scikit_learns_signs(tmp_path, labels):
    text = LINE.replace("label 1 0", f"label {labels}\nprobA -1.5\nprobB 0.75")
    model = read_libsvm(written(tmp_path, text), C=2)
    # At 2 the file's score is 3, which gives its first label 1 / (1 + exp(-1.5 * 3 + 0.75)).
    assert model.predict_proba([[2.0]])[0, int(labels[0])] == pytest.approx(0.977022)
    twin = SVC(probability=True, random_state=0).fit(X, Y == 1)
    for one, rows in [(model, PROBES[:, :1]), (twin, PROBES)]:
        first = 1 / (1 + np.exp(one.probB_ - one.probA_ * one.decision_function(rows)))
        np.testing.assert_allclose(one.predict_proba(rows)[:, 0], first, atol=0.006)
    assert not hasattr(read_libsvm(written(tmp_path, LINE), C=2), "predict_proba")


@needs_libsvm
def test_a_regressor(tmp_path):
    path = trained(tmp_path, "-s 3 -c 2 -p 0.25 -g 0.125", X[:, 0] * X[:, 1])
    with pytest.raises(TeachingError, match=r"epsilon.*-p"):
        teach(read_libsvm(path, C=2), X)
    model, wanted = read_libsvm(path, C=2, epsilon=0.25), svm_predict(path, PROBES)
    np.testing.assert_allclose(model.predict(PROBES), wanted, atol=1e-5)
    assert (read_libsvm(path, C=2).predict(PROBES) == model.predict(PROBES)).all()
    reading = read(model).core
    assert reading.estimator.get_params() == SVR(C=2, epsilon=0.25, gamma=0.125).get_params()
    np.testing.assert_allclose(reading.expansion()(PROBES)[:, 0], wanted, atol=1e-5)


@needs_libsvm
@pytest.mark.parametrize("options", ["-s 1 -n 0.2 -t 2", "-s 4 -c 2 -t 2 -g 0.1"])
def test_a_nu_file_is_taught_as_the_equal_machine(tmp_path, options):
    model = read_libsvm(trained(tmp_path, options, Y), C=None)
    lesson = teach(model, X, size=20, teacher=Optimize(max_iter=40))
    assert type(lesson.learner()) is (SVC if "-s 1" in options else SVR)
    assert "C" in lesson.report.pinned
    assert np.abs(lesson.fit().predict(X) - model.predict(X)).mean() < 0.03
