import numpy as np
import pytest
from sklearn.datasets import load_iris, load_svmlight_file
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC, SVR

from libsvm_tools import needs_libsvm, svm_predict, svm_train
from teachset import Exact, Report, TeachingError, TeachingSet, UnsupportedModel, teach

RAW, Y = load_iris(return_X_y=True)
X = scale(RAW)
PROBES = np.random.default_rng(0).normal(size=(300, 4))


def lesson_of(learner, y, X=X, weights=None):
    report = Report(size=len(y))
    return TeachingSet(X=X, y=y, sample_weight=weights, report=report, _learner=learner)


def test_the_text_and_the_options(tmp_path):
    learner = SVC(C=10, gamma=0.2, class_weight={-1: 3})
    lesson = lesson_of(learner, np.array([1.0, -1.0]), np.array([[0.1 + 0.2, 0], [1e-310, -2]]))
    assert lesson.to_libsvm(tmp_path / "rows") == "-s 0 -t 2 -g 0.2 -c 10.0 -e 0.001 -w-1 3.0"
    assert (tmp_path / "rows").read_text() == "1 1:0.30000000000000004\n-1 2:-2.0\n"


@pytest.mark.parametrize(
    ("labels", "numbers"),
    [
        (["no", "yes"], [0, 1]),
        (["2", "10"], [2, 10]),
        ([True, False], [1, 0]),
        ([2**40, 5], [1, 0]),
    ],
)
def test_labels_become_integers(tmp_path, labels, numbers):
    lesson_of(SVC(), np.array(labels), X[:2]).to_libsvm(tmp_path / "rows")
    assert load_svmlight_file(tmp_path / "rows")[1].tolist() == numbers


def test_a_pipelines_steps_are_applied(tmp_path):
    learner = make_pipeline(FrozenEstimator(StandardScaler().fit(RAW)), SVC())
    lesson_of(learner, Y[::25], RAW[::25]).to_libsvm(tmp_path / "rows")
    np.testing.assert_allclose(load_svmlight_file(tmp_path / "rows")[0].toarray(), X[::25])


def test_broken_ties_are_warned_of_where_votes_can_tie(tmp_path):
    lesson_of(SVC(break_ties=True), Y // 2).to_libsvm(tmp_path / "rows")
    with pytest.warns(UserWarning, match="break_ties=True"):
        lesson_of(SVC(break_ties=True), Y).to_libsvm(tmp_path / "rows")


def test_what_svm_train_cannot_do_leaves_the_file_alone(tmp_path):
    path = tmp_path / "rows"
    path.write_text("mine")
    with pytest.raises(UnsupportedModel, match="LIBSVM has no LogisticRegression"):
        lesson_of(LogisticRegression(), Y).to_libsvm(path)
    with pytest.raises(TeachingError, match="different weights"):
        lesson_of(SVC(), Y, weights=np.arange(1.0, 151)).to_libsvm(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@needs_libsvm
@pytest.mark.parametrize(
    ("learner", "y"),
    [
        (SVC(C=5), Y // 2),
        (SVC(C=5, gamma="auto", shrinking=False), 1 - Y // 2),
        (SVC(C=0.1, class_weight="balanced"), 2 * (Y // 2) - 1),
        (SVC(kernel="poly", degree=2, coef0=1, gamma=0.3, class_weight={7: 0.1}), 7 - Y),
        (SVR(C=3, epsilon=0.3), X[:, 0] * X[:, 1]),
    ],
    ids=lambda value: "" if isinstance(value, np.ndarray) else str(value),
)
def test_svm_train_fits_what_the_learner_does(tmp_path, learner, y):
    lesson = lesson_of(learner.set_params(tol=1e-8), y)
    model = svm_train(tmp_path / "rows.txt", lesson.to_libsvm(tmp_path / "rows.txt"))
    wanted = lesson.fit().predict(PROBES)
    assert np.ptp(wanted) > 0
    np.testing.assert_allclose(svm_predict(model, PROBES), wanted, atol=1e-4)


@needs_libsvm
def test_an_exact_sets_weights_become_class_weights(tmp_path):
    target = SVC(kernel="linear", C=0.1).fit(X, Y // 2)
    options = teach(target, teacher=Exact(weighted=True)).to_libsvm(tmp_path / "rows.txt")
    assert "-w0" in options
    model = svm_train(tmp_path / "rows.txt", options)
    assert (svm_predict(model, PROBES) == target.predict(PROBES)).all()
