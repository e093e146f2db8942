"""What the plots draw is what the models do."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC

from drawn_cases import CASES, POINTS, SIDE, WAVE, case, first_rows, nested_case
from nested_sets import SETS
from saved_sets import make_set
from teachset import Report, TeachingError, plot
from teachset.plot.plane import class_map, grid
from teachset.plot.scene import make_scene
from teachset.plot.scores import draw_scores
from teachset.report import METRIC_FIELDS


@pytest.fixture
def ax():
    return Figure().add_subplot()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def traced(ax, name):
    paths = [path for item in ax.collections if item.get_gid() == name for path in item.get_paths()]
    return np.vstack([path.vertices for path in paths])


@pytest.mark.parametrize("name", CASES)
def test_every_kind_of_set_is_drawn_and_labelled(name):
    lesson, model, X = case(name)
    left, right = Figure().subplots(1, 2)
    assert plot.boundary(lesson, model, X, ax=left) is left
    assert plot.rows(lesson, ax=right) is right
    assert legend(left)[:3] == ["target", "student", "data"]
    assert all(ax.get_xlabel() and ax.get_ylabel() for ax in (left, right))
    assert right.images[0].get_array().shape == lesson.X.shape
    assert ("projected" in left.get_title()) == ("principal" in left.get_xlabel())


@pytest.mark.parametrize("name", ["link", "rest", "target", "sparse", "documents", "series"])
def test_nested_learners_sparse_rows_and_documents_are_drawn(name):
    lesson, model, X = nested_case(name)
    first, second, third = Figure().subplots(1, 3)
    assert legend(plot.boundary(lesson, model, X, ax=first))[:3] == ["target", "student", "data"]
    assert plot.rows(lesson, ax=second).get_ylabel().endswith("label")
    assert len(plot.curve(lesson, model, X, ax=third).lines) == 2


def test_sparse_rows_show_their_fullest_columns_and_documents_their_words(ax):
    X = sparse.csr_array(([1.0, 2.0], ([0, 1], [7, 90_000])), shape=(4, 100_000))
    shades = plot.rows(make_set(X=X, y=np.arange(4)), ax=ax).images[0].get_array()
    assert (shades[0, 7], shades[1, -1], ax.get_title()) == (1, 1, "200 of 100,000 features")
    drawn = plot.rows(SETS["documents"](), ax=Figure().add_subplot())
    assert drawn.texts[0].get_text() == "warm dry day"


def scores_drawn(ax, lesson, model, X, **changes):
    """The dots, in order of the target's answer."""
    scene = make_scene(replace(lesson, report=replace(lesson.report, **changes)), model, X)
    dots = np.vstack([item.get_offsets() for item in draw_scores(scene, ax).collections])
    return dots[np.argsort(dots[:, 0])]


def in_order(*columns):
    table = np.column_stack([np.ravel(column) for column in columns])
    return table[np.argsort(table[:, 0])]


@pytest.mark.parametrize(
    ("keeps", "word", "answer"),
    [
        ("scores", "score", lambda model: model.decision_function(POINTS)),
        ("probabilities", "probability", lambda model: model.predict_proba(POINTS)[:, 1]),
    ],
)
def test_the_dots_are_what_the_set_keeps(ax, keeps, word, answer):
    lesson, model, X = first_rows(LogisticRegression(), POINTS, SIDE)
    dots = scores_drawn(ax, lesson, model, X, keeps=keeps)
    np.testing.assert_allclose(dots, in_order(answer(model), answer(lesson.fit())), atol=1e-9)
    assert ax.get_xlabel() == f"target's {word} for class 1"
    wrong = np.sum(model.predict(X) != lesson.fit().predict(X))
    assert len(ax.collections[1].get_offsets()) == wrong > 0


def test_an_svc_of_many_classes_is_drawn_by_pairs(ax):
    lesson, model, X = first_rows(SVC(), POINTS, np.arange(120) % 4)
    pairs = {"decision_function_shape": "ovo"}
    both = SVC(**pairs).fit(X, np.arange(120) % 4), SVC(**pairs).fit(lesson.X, lesson.y)
    wanted = in_order(*(one.decision_function(X) for one in both))
    np.testing.assert_allclose(scores_drawn(ax, lesson, model, X), wanted, atol=1e-9)
    assert model.decision_function_shape == "ovr"


def test_a_regressors_dots_are_its_outputs(ax):
    lesson, model, X = case("two outputs")
    wanted = in_order(model.predict(X), lesson.fit().predict(X))
    np.testing.assert_allclose(scores_drawn(ax, lesson, model, X), wanted, atol=1e-9)


def test_unlike_answers_get_no_line_of_equality(ax):
    scores_drawn(ax, *case("imitation"))
    assert (ax.get_xlabel(), ax.get_ylabel()) == (
        "target's probability for class 1",
        "student's score for class 1",
    )
    assert not ax.lines


def test_a_set_that_lacks_a_class_is_drawn_by_the_classes_that_it_has(ax):
    lesson, model, X = first_rows(SVC(), POINTS, np.arange(120) // 8 % 3)
    assert scores_drawn(ax, lesson, model, X).shape == (2 * len(X), 2)


def test_each_line_is_its_own_models_boundary(ax):
    lesson, model, X = case("plane")
    plot.boundary(lesson, model, X, ax=ax)
    student = lesson.fit()
    assert np.abs(model.decision_function(traced(ax, "target"))).max() < 0.05
    assert np.abs(student.decision_function(traced(ax, "student"))).max() < 0.05
    assert np.abs(model.decision_function(traced(ax, "student"))).max() > 0.3


def test_refining_finds_what_a_full_grid_does():
    def classify(points):
        return np.digitize(np.hypot(*points.T), [0.5, 0.8])

    view = np.array([[-1.0, 1], [-1, 2]])
    full = classify(grid(view, 257).reshape(-1, 2)).reshape(257, 257)
    assert np.mean(class_map(classify, view, 2) != full) < 1e-4


def test_a_projected_boundary_separates_the_projected_rows(ax):
    # The rows lie in a plane, so the cut loses nothing.
    X = POINTS[:, :2] @ np.array([[3.0, 1, 0], [0, 1, 1]]) + 5
    lesson, model, X = first_rows(SVC(kernel="linear"), X, POINTS[:, 0] > 0)
    plot.boundary(lesson, model, X, ax=ax)
    line = traced(ax, "target")
    normal = (line[-1] - line[0]) @ [[0, 1], [-1, 0]]
    marks = {item.get_label(): item.get_xydata() for item in ax.lines}
    sides = [set(np.sign((marks[f"class {c}"] - line[0]) @ normal)) for c in (False, True)]
    assert sides in ([{-1}, {1}], [{1}, {-1}])


def test_both_labels_and_far_rows_show_as_such(ax):
    _, model, X = case("plane")
    lesson = make_set(X=np.array([[0, 0], [0, 0], [1, 1], [900.0, 0]]), y=np.array([0, 1, 1, 0]))
    plot.boundary(lesson, model, X, ax=ax)
    assert legend(ax)[-2:] == ["both labels", "1 out of view"]
    [halves] = [line for line in ax.lines if line.get_fillstyle() == "left"]
    assert not halves.get_xydata().any()
    assert halves.get_markerfacecolor() != halves.get_markerfacecoloralt()
    assert ax.get_xlim()[1] < 5


def test_a_regressors_curves_are_its_predictions(ax):
    lesson, model, _ = case("curve")
    ax.set_title("mine")
    plot.boundary(lesson, model, ax=ax, legend=False)
    for line, fitted in zip(ax.lines, [model, lesson.fit()], strict=False):
        x, y = line.get_xydata().T
        np.testing.assert_allclose(y, fitted.predict(x[:, None]))
    assert (ax.get_title(), ax.get_legend()) == ("mine", None)


def test_sparse_rows_and_new_axes():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    lesson, model, X = case("plane")
    ax = plot.boundary(lesson, model, sparse.coo_matrix(X))
    pyplot.close(ax.figure)
    assert len(ax.collections[-1].get_offsets()) == len(X)


def test_the_curve_shows_reports_beside_real_refits(ax):
    # Five random rows fix a plane in four dimensions, and three cannot.
    model = Ridge(alpha=1e-9)
    sets = [first_rows(model, POINTS, WAVE, size)[0] for size in (8, 3)]
    sets[0] = replace(sets[0], report=Report(size=8, n_eval=9, rmse=0.125))
    plot.curve(sets, model, POINTS, ax=ax)
    taught, random = (line.get_xydata() for line in ax.lines)
    assert taught.tolist() == [[3, 0.25], [8, 0.125]]
    assert random[0, 1] > 0.1
    assert random[1, 1] < 1e-6


@pytest.mark.parametrize("metric", ["worst-class", "probability", "rmse", "max"])
def test_random_rows_are_measured_by_the_sets_own_metric(ax, metric):
    # Without noise, many rows give the target back, whatever is measured.
    lesson, model, X = first_rows(LogisticRegression(), POINTS, POINTS[:, 0] > 0, size=4)
    report = Report(size=4, n_eval=9, metric=metric, **{METRIC_FIELDS[metric]: 0.125})
    plot.curve(replace(lesson, y=np.arange(4) < 2, report=report), model, X, ax=ax)
    taught, random = (line.get_ydata() for line in ax.lines)
    assert taught.tolist() == [0.125]
    assert random[0] > 2 * random[-1]


def test_random_rows_hold_every_class(ax):
    lesson, model, X = first_rows(SVC(C=100), POINTS, SIDE * (np.arange(120) < 12))
    plot.curve([replace(lesson, X=lesson.X[:2], y=np.array([0, 1]))], model, X, ax=ax)
    assert ax.lines[1].get_xdata()[0] == 2


def test_images_are_recognised_and_series_are_not(ax):
    X, y = load_digits(return_X_y=True)
    plot.rows(make_set(X=X[9::-1], y=y[9::-1]), ax=ax)
    assert [text.get_text() for text in ax.texts] == list("0123456789")
    np.testing.assert_allclose(ax.images[3].get_array(), X[3].reshape(8, 8) / 16)
    noise = np.random.default_rng(0).normal(size=(10, 64))
    for table in (noise, noise.cumsum(axis=1)):
        assert len(plot.rows(make_set(X=table, y=y[:10]), ax=Figure().add_subplot()).images) == 1


def test_a_large_set_says_what_is_left_out(ax):
    plot.rows(make_set(X=np.ones((5000, 300)), y=np.arange(5000) % 2), ax=ax)
    assert ax.get_title() == "200 of 5,000 rows, 200 of 300 features"


def test_bad_requests(ax):
    lesson, model, X = case("plane")
    for call, cause in [
        (lambda: plot.boundary(model, lesson, ax=ax), "Expected a TeachingSet"),
        (lambda: plot.boundary(lesson, SVC(), ax=ax), "not fitted"),
        (lambda: plot.boundary(lesson, model, POINTS, ax=ax), "4 features"),
        (lambda: plot.boundary(lesson, model, output=1, ax=ax), "output must"),
        (lambda: plot.boundary(replace(lesson, y=0 * lesson.y), model), "cannot be fitted"),
        (lambda: plot.rows(lesson, ax=[ax]), "one matplotlib Axes"),
        (lambda: plot.rows(lesson, image_shape=(3, 3), ax=ax), "image_shape"),
        (lambda: plot.curve([], ax=ax), "at least one set"),
        (lambda: plot.curve([make_set()], ax=ax), "measured on rows"),
        (lambda: plot.curve([lesson], X=X, ax=ax), "both model and X"),
    ]:
        with pytest.raises(TeachingError, match=cause):
            call()
