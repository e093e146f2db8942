"""Updating, merging, measuring, saving, and what is refused."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge, SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, NuSVC

import teachset
from condensed import encoded, fit, gap, part, rows, table
from teachset import (
    Exact,
    NotTeachable,
    Optimize,
    Select,
    Taylor,
    TeachingError,
    ToleranceNotMet,
    UnsupportedModel,
    condense,
    merge,
)
from teachset.checking.trial import Trial
from teachset.data.examples import Examples

X, Y = rows("two")
QUARTERS = np.array_split(np.arange(len(X)), 4)
LOGISTIC = LogisticRegression(tol=1e-8)
WHOLE = fit(LOGISTIC, (X, Y))


@pytest.fixture(scope="module")
def sites():
    return [condense(LOGISTIC, X[own], Y[own], size=40) for own in QUARTERS]


def test_updates_follow_the_data(sites):
    lesson = sites[0]
    for own in QUARTERS[1:]:
        lesson = lesson.update(X[own], Y[own])
    assert (len(lesson) <= 40, lesson.report.stands_for, lesson.indices) == (True, 900, None)
    assert gap(lesson.fit(), WHOLE, X) < 0.02 < gap(sites[0].fit(), WHOLE, X)
    assert "this step alone" in lesson.report.notes[0]
    assert sites[0].report.stands_for == 225
    assert 8 < len(lesson.update(X[:5], Y[:5], size=12)) <= 12


@pytest.mark.parametrize("size", [None, 30])
def test_merged_sets_train_what_the_pooled_data_would(sites, size):
    merged = merge(iter(sites), size=size)
    assert len(merged) <= size if size else len(merged) == sum(map(len, sites))
    assert (merged.report.stands_for, merged.report.keeps) == (900, "training")
    assert (merged.report.disagreement is None) == (size is None)
    assert gap(merged.fit(), WHOLE, X) < 0.02
    assert teachset.verify(merged, WHOLE, X, tolerance=0.02).met


def test_a_set_with_no_figure_against_its_data_is_verified_only_against_a_tolerance(sites):
    for lesson in merge(sites), sites[0].update(X[:9], Y[:9]):
        with pytest.raises(TeachingError, match="Pass tolerance"):
            teachset.verify(lesson, WHOLE, X)


@pytest.mark.parametrize(
    ("learner", "kind", "family"),
    [
        (LogisticRegression(C=np.inf), "two", sm.families.Binomial()),
        (PoissonRegressor(alpha=0), "count", sm.families.Poisson()),
    ],
)
def test_statsmodels_infers_the_same_from_the_merged_rows(learner, kind, family, tmp_path):
    X, y = rows(kind, 2000)
    y = (y == "yes").astype(int) if kind == "two" else y
    merge([condense(learner, X[k::4], y[k::4], size=60) for k in range(4)]).save(tmp_path)
    saved = pd.read_csv(tmp_path / "rows.csv")
    design = sm.add_constant(saved[["x0", "x1", "x2"]])
    found = sm.GLM(saved["label"], design, family, freq_weights=saved["weight"]).fit()
    pooled = sm.GLM(y, sm.add_constant(X), family).fit()
    assert np.abs((found.params - pooled.params) / pooled.bse).max() < 0.05
    np.testing.assert_allclose(found.bse, pooled.bse, rtol=0.01)


@pytest.mark.parametrize(
    ("first", "other", "difference"),
    [
        (SVC(), SVC(), r"gamma is 0\.\d+ and 0\.\d+"),
        (LOGISTIC, LogisticRegression(C=2), r"C is 1\.0 and 2"),
        (LOGISTIC, SVC(), "LogisticRegression and SVC"),
        (LOGISTIC, make_pipeline(StandardScaler(), LOGISTIC), "steps are none and 'Standard"),
        (*[make_pipeline(StandardScaler(), LOGISTIC)] * 2, "'standardscaler' .* other rows"),
    ],
)
def test_unlike_learners_are_refused_and_the_remedy_works(first, other, difference):
    def site(model, k):
        return condense(model, X[QUARTERS[k]], Y[QUARTERS[k]], size=20, teacher=Select())

    own = site(first, 0)
    with pytest.raises(NotTeachable, match=f"set 1 and set 2, .*{difference}.*learner()"):
        merge([own, site(other, 1)])
    assert merge([own, site(own.learner(), 1)]).report.stands_for == 450


def test_a_class_that_only_a_batch_has_is_kept_and_warned_of():
    X, y = rows("three")
    late = y == 10
    lesson = condense(LOGISTIC, X[~late], y[~late], size=60).update(X[late], y[late])
    assert "The rows of '10' are kept" in lesson.report.warnings[0]
    assert gap(lesson.fit(), fit(LOGISTIC, (X, y)), X) < 0.05


def test_a_site_with_one_class_is_condensed_around_another_sites_model():
    lone = (Y == "yes") & (np.arange(900) % 2 == 0)
    first = condense(LOGISTIC, X[~lone], Y[~lone], size=40)
    with pytest.raises(NotTeachable, match=r"another set's fit\(\)"):
        condense(first.learner(), X[lone], Y[lone], size=40)
    second = condense(first.fit(), X[lone], Y[lone], size=40)
    assert second.report.disagreement is None
    for call in second.fit, lambda: second.update(X[lone], Y[lone]):
        with pytest.raises(NotTeachable, match="First merge the set"):
            call()
    assert gap(merge([first, second]).fit(), WHOLE, X) < 0.02


@pytest.mark.slow
def test_a_category_that_the_encoder_lacks_is_warned_of_and_the_remedy_works():
    X, y = table()
    early = X["town"] != "York"
    first = condense(encoded(LOGISTIC), X[early], y[early], size=40)
    later = condense(first.learner(), X[~early], y[~early], size=40)
    for lesson in first.update(X[~early], y[~early]), merge([first, later]):
        assert any(
            "does not know 'York', in the column 'town'" in w for w in lesson.report.warnings
        )
    listed = encoded(LOGISTIC)
    listed.set_params(columntransformer__onehotencoder__categories=[["=Hull", "Ely", "York"]])
    lesson = condense(listed, X[early], y[early], size=40).update(X[~early], y[~early])
    assert not lesson.report.warnings
    assert gap(lesson.fit(), fit(lesson.learner(), (X, y)), X) < 0.03


def test_batches_may_order_and_type_their_columns_differently():
    X, y = table()
    steps = make_column_transformer((OneHotEncoder(), ["town"]), remainder=StandardScaler())
    for frame in pd.DataFrame, pl.DataFrame:
        old = frame({name: X[name][:400].tolist() for name in X})
        new = frame(
            {
                "town": X["town"][400:].tolist(),
                "dose": X["dose"][400:].tolist(),
                "age": (X["age"][400:] + 0.0).tolist(),
            }
        )
        lesson = condense(make_pipeline(steps, LOGISTIC), old, y[:400], size=40).update(
            new, y[400:]
        )
        assert (type(lesson.X), list(lesson.X.columns)) == (frame, list(X))
        assert lesson.report.disagreement < 0.03


def test_the_figures_are_those_of_stock_refits():
    fresh = rows("two", 2000, seed=1)[0]
    model = SVC(gamma=0.3).fit(X, Y)
    lesson = condense(model, X, Y, size=12, teacher=Select(), X_eval=fresh)
    report = lesson.report
    assert (report.in_sample, report.n_eval) == (False, 2000)
    assert report.disagreement == pytest.approx(gap(fit(model, part(lesson)), model, fresh))
    seed = lesson._method["seed"]
    batch = Trial.of(SVC(gamma=0.3), model, Examples(X, Y, np.ones(900)), seed, 1).batch
    assert batch.weights.sum() == pytest.approx(225)
    assert np.linalg.norm(batch.X.mean(axis=0) - X.mean(axis=0)) > 0.7
    new = batch.X, batch.y, batch.weights
    after = gap(fit(model, part(lesson), new), fit(model, (X, Y), new), fresh)
    assert report.update_error == pytest.approx(after, abs=0.002)
    assert report.random_update_error > 0


def test_figures_without_fresh_rows_say_that_they_are_in_sample(sites):
    assert sites[0].report.in_sample
    assert "225 rows, in-sample" in str(sites[0].report)
    assert condense(LOGISTIC, X, Y, size=20, X_eval=X[:50]).report.in_sample


def test_the_size_follows_the_request():
    assert condense(LOGISTIC, X, Y).report.update_error < 0.02
    few = condense(LOGISTIC, X[::30], Y[::30], size=64)
    np.testing.assert_array_equal(few.X, X[::30])
    lesson = condense(LOGISTIC, X, Y, tolerance=0.02)
    assert lesson.report.met
    assert max(lesson.report.disagreement, lesson.report.update_error) <= 0.02
    assert len(lesson) < 40
    with pytest.raises(ToleranceNotMet, match="up to 4 rows") as caught:
        condense(SVC(), X, Y, tolerance=0.001, size=4, teacher=Select())
    assert caught.value.best.report.met is False


@pytest.mark.slow
def test_a_saved_set_goes_on_as_it_would_have(tmp_path):
    lesson = condense(encoded(LOGISTIC), *table(300), size=30, teacher=Optimize(max_iter=5))
    lesson.save(tmp_path)
    batch = table(100, seed=1)
    for copy in teachset.load(tmp_path), pickle.loads(pickle.dumps(lesson)):
        assert copy.report == lesson.report
        pd.testing.assert_frame_equal(copy.update(*batch).X, lesson.update(*batch).X)
        assert len(merge([copy, lesson])) == 2 * len(lesson)


def test_the_saved_example_takes_new_rows(tmp_path):
    example = Path(__file__).parents[1] / "files" / "format3" / "condensed"
    lesson = teachset.load(example)
    assert (lesson.report.stands_for, lesson.report.keeps) == (300, "training")
    assert lesson.update(*table(100, seed=1)).report.stands_for == 400
    manifest = shutil.copytree(example, tmp_path / "set") / "manifest.json"
    entries = json.loads(manifest.read_text())
    manifest.write_text(json.dumps(entries | {"condensed": entries["condensed"] | {"size": 0}}))
    with pytest.raises(TeachingError, match=r"manifest\.json is damaged"):
        teachset.load(tmp_path / "set")


def test_the_page_plots_both_errors_and_its_recipe_trains_the_student(sites, tmp_path):
    teachset.write_report(tmp_path / "page.html", sites[0], sites[0].fit(), X)
    page = (tmp_path / "page.html").read_text()
    assert "in place of 225" in page
    assert "weighted random rows, alone and after a drifted batch" in page
    assert "sample_weight=weights" in page


@pytest.mark.parametrize(
    "model",
    [RandomForestClassifier(), SGDClassifier(), NuSVC(), CalibratedClassifierCV(SVC()).fit(X, Y)],
)
def test_other_learners_are_refused_by_name(model):
    with pytest.raises(UnsupportedModel, match=f"this {type(model).__name__}.*Pass one of those"):
        condense(model, X, Y)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"y": None}, "true label of each of the 900 rows"),
        ({"y": Y[:-1]}, r"got shape \(899,\)"),
        ({"y": [np.nan, *Y[1:]]}, "missing or infinite in 1 row, the first at position 0"),
        ({"y": np.r_[Y[1:], None]}, "position 899"),
        ({"y": np.r_[np.inf, X[1:, 0]], "model": Ridge()}, "missing or infinite"),
        ({"model": Ridge()}, "predicts a number"),
        ({"y": X[:, 0], "model": PoissonRegressor()}, "takes no label below 0"),
        ({"y": X[:, 0]}, "900 classes"),
        ({"sample_weight": np.ones(5)}, "one number for each"),
        ({"sample_weight": X[:, 0]}, "negative, missing or infinite"),
        ({"sample_weight": np.full(900, np.nan)}, "negative, missing or infinite"),
        ({"sample_weight": np.zeros(900)}, "0 in every row"),
        ({"model": WHOLE, "X": X[:, :2]}, "fitted on 3"),
        ({"size": 1}, "needs 2 classes"),
        ({"size": 4001}, "above the limit"),
        ({"teacher": Taylor()}, "teacher must be"),
        ({"teacher": Exact()}, r"only for linear least squares.*Select\(\)"),
        ({"model": Ridge(), "y": X[:, 0], "teacher": Exact(), "size": 4}, "takes 5 rows"),
    ],
)
def test_bad_input_is_refused_with_its_cause(changes, cause):
    with pytest.raises(TeachingError, match=cause):
        condense(**{"model": LOGISTIC, "X": X, "y": Y, **changes})


def test_only_condensed_sets_and_matching_rows_are_joined(sites):
    taught = teachset.teach(WHOLE)
    for call, cause in [
        (lambda: taught.update(X, Y), "Make it with condense"),
        (lambda: merge([sites[0], taught]), "Make it with condense"),
        (lambda: merge([]), "at least one"),
        (lambda: sites[0].update(X[:, :2], Y), "3 columns, and some 2"),
        (lambda: sites[0].update(X, Y == "yes"), "Some labels are text"),
    ]:
        with pytest.raises(TeachingError, match=cause):
            call()


def test_a_count_below_zero_is_refused_by_name():
    with pytest.raises(TeachingError, match=r"no label below 0, and there is one in 1 row, .* -2"):
        condense(make_pipeline(StandardScaler(), PoissonRegressor()), X[:4], [0, 3, -2, 1])
