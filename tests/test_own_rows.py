"""Anyone's rows, with any learner."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

import teachset
from cases import data
from teachset import NotTeachable, TeachingError, TeachingSet, UnsupportedModel, verify
from teachset.cli import main
from teachset.store.models import save_model

X, Y = data("moons")
FRESH = data("moons", 400, seed=1)[0]
MODEL = SVC(C=10).fit(X, Y)


@pytest.mark.parametrize(
    "learner", [SVC(), RandomForestClassifier(5), LogisticRegression()], ids=str
)
def test_verify_gives_a_stock_refits_figures_and_no_verdict_unless_asked(learner, tmp_path):
    weights = np.arange(30.0) % 3
    own = TeachingSet.from_rows(X[:30], Y[:30], learner, sample_weight=weights)
    assert (len(own), own.report.disagreement, own.indices) == (30, None, None)
    student = own.learner().fit(X[:30], Y[:30], sample_weight=weights)
    error = np.mean(student.predict(FRESH) != MODEL.predict(FRESH))
    own.save(tmp_path)
    for lesson in own, teachset.load(tmp_path):
        report = verify(lesson, MODEL, FRESH)
        assert (report.disagreement, report.met, report.keeps) == (error, None, "unknown")
    assert verify(own, MODEL, FRESH, tolerance=error).met
    assert not verify(own, MODEL, FRESH, tolerance=error / 2).met


def test_the_sets_own_rows_are_not_measured_on():
    own = TeachingSet.from_rows(X[:40], Y[:40], SVC(C=10))
    assert verify(own, MODEL, X[:40]).in_sample
    report = verify(own, MODEL, X[:43], Y[:43])
    assert (report.n_eval, report.notes[0]) == (3, "Left out: 40 rows that the set holds.")


def test_rows_that_recur_are_still_measured_on():
    rows = np.random.default_rng(0).integers(2, size=(400, 2)).astype(float)
    model = KNeighborsClassifier(1).fit(rows, rows[:, 0])
    own = TeachingSet.from_rows([[0.0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 1, 0], model)
    assert verify(own, model, rows).disagreement == pytest.approx(rows.prod(1).mean(), abs=0.01)


def test_what_the_student_cannot_answer_is_refused_with_a_remedy():
    with pytest.raises(TeachingError, match=r"student cannot predict.*enough rows"):
        verify(TeachingSet.from_rows(X[:4], list("abab"), KNeighborsClassifier()), MODEL, FRESH)
    with pytest.raises(TeachingError, match="gives no scores"):
        verify(TeachingSet.from_rows(X, Y, KNeighborsClassifier()), MODEL, FRESH, metric="rmse")


def test_parameters_are_compared_with_no_rows_where_they_can_be():
    rows, y = data("wave")
    model = Ridge(alpha=0).fit(rows, y)
    own = TeachingSet.from_rows(rows[:3], model.predict(rows[:3]), model)
    assert verify(own, model).parameter_error < 1e-6
    with pytest.raises(TeachingError, match="Pass X"):
        verify(TeachingSet.from_rows(rows[:3], y[:3], DecisionTreeRegressor()), model)


def test_the_rows_are_copied_and_train_every_step_that_is_not_frozen():
    rows, scaler = pd.DataFrame(X[:20].copy(), columns=["a", "b"]), StandardScaler()
    fitted = make_pipeline(scaler, SVC()).fit(pd.DataFrame(X, columns=["a", "b"]), Y)
    own = TeachingSet.from_rows(rows, pd.Series(Y[:20]), fitted)
    kept = TeachingSet.from_rows(rows, Y[:20], make_pipeline(FrozenEstimator(scaler), SVC()))
    rows.iloc[:] = 0.0
    np.testing.assert_allclose(own.fit()[0].mean_, X[:20].mean(axis=0))
    np.testing.assert_allclose(kept.fit()[0].mean_, X.mean(axis=0))


def test_the_page_and_the_curve_measure_them(tmp_path):
    sets = [TeachingSet.from_rows(X[:n], Y[:n], KNeighborsClassifier(1)) for n in (8, 32)]
    errors = [np.mean(one.fit().predict(FRESH) != MODEL.predict(FRESH)) for one in sets]
    np.testing.assert_allclose(teachset.plot.curve(sets, MODEL, FRESH).lines[0].get_ydata(), errors)
    teachset.write_report(tmp_path / "page.html", sets[0], MODEL, FRESH)
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert f"agrees with the target on {1 - errors[0]:.2%} of 400 in-sample rows" in page
    assert teachset.plot.boundary(sets[0], MODEL).has_data()


def test_the_command_measures_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TeachingSet.from_rows(X[:30], Y[:30], SVC()).save("own")
    save_model(MODEL, tmp_path / "model.skops")
    pd.DataFrame(FRESH, columns=["a", "b"]).to_csv("fresh.csv", index=False)
    line = "verify own --model model.skops --data fresh.csv"
    result = CliRunner().invoke(main, line)
    assert (result.exit_code, "disagreement" in result.stdout) == (0, True)
    assert CliRunner().invoke(main, f"{line} --tolerance 0").exit_code == 1


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ((X, Y[:5], SVC()), TeachingError, "each of the 500 rows"),
        ((X, np.zeros(500), SVC()), TeachingError, "one class"),
        ((X, Y, "auto"), UnsupportedModel, "classifier or regressor"),
        ((X, Y, SVC), UnsupportedModel, "classifier or regressor"),
        ((X, Y, StandardScaler()), UnsupportedModel, "classifier or regressor"),
        ((X, Y, make_pipeline(FrozenEstimator(MODEL))), UnsupportedModel, "frozen model"),
    ],
)
def test_bad_arguments_are_refused(arguments, error, cause):
    with pytest.raises(error, match=cause):
        TeachingSet.from_rows(*arguments)


def test_they_are_not_taken_for_a_condensed_set():
    own = TeachingSet.from_rows(X[:30], Y[:30], SVC(), sample_weight=np.ones(30))
    for use in (lambda: own.update(X, Y)), (lambda: teachset.merge([own, own])):
        with pytest.raises(NotTeachable, match="from_rows"):
            use()
