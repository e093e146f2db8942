"""What a set says of the sets that it was made of, and of joining them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression, PoissonRegressor, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

import teachset
from condensed import encoded, fit, gap, rows, table
from teachset import NotTeachable, Optimize, Select, TeachingError, condense, merge

X, Y = rows("two")
LOGISTIC = LogisticRegression(tol=1e-8)


def warns(lesson, words):
    return any(words in text for text in lesson.report.warnings)


def test_a_poor_step_is_not_hidden_by_later_ones(tmp_path):
    poor = condense(SVC(C=100, gamma=3), X, Y, size=4, teacher=Select())
    later = merge([poor]).update(X[:2], Y[:2], size=10).update(X[2:4], Y[2:4])
    assert later.report.disagreement == 0
    assert later.report.earlier_error == poor.report.disagreement > 0.1
    assert f"in the last step, up to {poor.report.disagreement:.2%} in earlier" in repr(later)
    assert warns(later, "An earlier step kept a class or the model poorly")
    teachset.write_report(tmp_path / "page.html", later, later.fit(), X)
    assert "That covers only the last update" in (tmp_path / "page.html").read_text()


def test_a_set_with_no_size_grows_from_a_small_first_batch():
    lesson = condense(SVC(), X[::50], Y[::50], teacher=Select()).update(X, Y)
    assert 40 < len(lesson) < 460


def test_made_rows_stay_made_if_any_site_made_them():
    made = condense(LOGISTIC, X[::2], Y[::2], size=20, teacher=Optimize(max_iter=5))
    real = condense(LOGISTIC, X[1::2], Y[1::2], size=20)
    assert "The rows are real" in real.report.notes[0]
    later = merge([real, made]).update(X[:200] + 0.01, Y[:200])
    assert not np.isin(later.X, X + 0.01).all(axis=1).any()


def test_every_sites_warning_is_kept_however_often_another_repeats():
    X, y = table(200)
    first = condense(encoded(LOGISTIC), X, y, size=200)
    one, other = (
        condense(first.learner(), X.assign(town=town), y, size=200) for town in ("Bath", "Rye")
    )
    assert warns(merge([*[one] * 15, other]), "'Rye'")


def test_an_edited_folder_is_checked_and_warned_of(tmp_path):
    condense(LOGISTIC, X, Y, size=20).save(tmp_path)
    saved = pd.read_csv(tmp_path / "rows.csv")
    saved.assign(weight=[0, *saved["weight"][1:]]).to_csv(tmp_path / "rows.csv", index=False)
    assert warns(teachset.load(tmp_path).update(X, Y), "was edited")
    saved.assign(weight=-saved["weight"]).to_csv(tmp_path / "rows.csv", index=False)
    with pytest.raises(TeachingError, match="negative"):
        merge([teachset.load(tmp_path)])


def test_sites_with_no_class_in_common_are_warned_of():
    sets = [condense(LOGISTIC, X, y, size=20) for y in (Y, np.char.upper(Y))]
    assert warns(merge(sets), "spell them alike")
    assert warns(sets[0].update(X, np.char.upper(Y)), "spell them alike")


def test_pinned_class_weights_that_no_longer_balance_are_warned_of():
    first = condense(SVC(class_weight="balanced"), X[::3], Y[::3], size=30, teacher=Select())
    assert not warns(first.update(X[1::3], Y[1::3]), "no longer balance")
    assert warns(skewed := first.update(X[Y == "yes"], Y[Y == "yes"]), "no longer balance")
    assert not warns(skewed.update(X[Y == "no"], Y[Y == "no"]), "no longer balance")
    assert warns(skewed.update(X[:1], Y[:1], sample_weight=[2]), "no longer balance")
    weights = (uneven := np.where(Y == "yes", 3, 1)) / uneven.mean()
    model = RidgeClassifier(class_weight="balanced")
    assert not warns(merge([condense(model, X, Y, sample_weight=weights, size=20)]), "no longer")


def test_the_default_size_makes_no_row_for_every_record():
    made = condense(SVC(C=100, gamma=3), X[::15], Y[::15], teacher=Optimize(max_iter=5))
    assert len(made) <= 30


def test_an_update_does_not_call_made_rows_real():
    made = condense(SVC(), X[::9], Y[::9], size=6)
    notes = " ".join(made.update(X[:4], Y[:4], size=10).report.notes)
    assert "any that were real still are" in notes
    assert "The rows are real" not in notes


def test_weights_reach_a_search_over_nested_pipelines():
    weights = np.where(Y == "yes", 3.0, 1.0)
    nested = Pipeline([("outer", Pipeline([("inner", LOGISTIC)]))])
    search = GridSearchCV(nested, {"outer__inner__C": [1.0]}, cv=2)
    lesson = condense(search, X, Y, sample_weight=weights, size=40)
    assert gap(lesson.fit(), fit(LOGISTIC, (X, Y, weights)), X) < 0.02


def test_sites_with_unlike_shares_of_the_classes_are_balanced_together():
    rare = np.where(Y == "yes", np.arange(900) % 8 == 0, np.arange(900) % 8 > 0)
    model = LogisticRegression(class_weight="balanced", tol=1e-8)
    merged = merge([condense(model, X[own], Y[own], size=50) for own in (rare, ~rare)])
    np.testing.assert_allclose(merged.fit().coef_, fit(model, (X, Y)).coef_, atol=0.02)


def test_a_site_with_no_events_is_condensed_around_another_sites_model():
    X, y = rows("count")
    quiet = (y == 0) & (np.arange(900) % 2 == 0)
    first = condense(model := PoissonRegressor(alpha=1e-3), X[~quiet], y[~quiet], size=40)
    with pytest.raises(NotTeachable, match=r"Every count is 0.*another set's fit\(\)"):
        condense(model, X[quiet], y[quiet])
    merged = merge([first, condense(first.fit(), X[quiet], y[quiet], size=40)])
    assert gap(merged.fit(), fit(model, (X, y)), X) < 0.02


def test_frames_are_matched_by_name_after_an_array():
    frame = pd.DataFrame(X, columns=list("abc"))
    parts = X[:9], frame[-9:], frame[["c", "a", "b"]][:9]
    labels = np.arange(9) % 2
    merged = merge([condense(LOGISTIC, part, labels, size=9) for part in parts])
    np.testing.assert_array_equal(merged.X[18:], X[:9])


def test_polars_batches_may_hold_truth_as_numbers_but_not_text():
    old = pl.DataFrame({"a": X[:, 0], "b": X[:, 1] > 0})
    lesson = condense(LOGISTIC, old, Y, size=20)
    assert lesson.update(old.cast({"b": int}), Y).report.disagreement < 0.03
    with pytest.raises(TeachingError, match="cannot be fitted"):
        lesson.update(old.with_columns(a=pl.lit("old")), Y)
