"""Rare classes, repeated rows, and the warnings that keep a report honest."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import binomtest
from sklearn.datasets import make_blobs, make_classification, make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_score, recall_score
from sklearn.svm import SVC

from cases import data
from teachset import Optimize, Report, UnsupportedModel, teach, verify
from teachset.data.frames import copies
from teachset.data.split import split_rows

QUICK = Optimize(max_iter=40)
X, Y = data("moons")
MODEL = SVC(C=10).fit(X, Y)


def warned(report, words):
    return any(words in warning for warning in report.warnings)


@pytest.fixture(scope="module")
def rare():
    rows, labels = make_classification(
        16_000, 5, n_informative=4, n_redundant=0, weights=[0.99], flip_y=0, random_state=1
    )
    return SVC(C=10).fit(rows[:3000], labels[:3000]), rows[:3000], rows[3000:]


@pytest.mark.slow
def test_by_default_a_class_of_one_percent_is_kept(rare):
    model, rows, fresh = rare
    said, found = model.predict(fresh), teach(model, rows).fit().predict(fresh)
    assert said.mean() < 0.01  # so a constant would meet the tolerance
    assert min(recall_score(said, found), precision_score(said, found)) > 0.85


@pytest.mark.slow
def test_a_lost_class_is_the_first_thing_printed_and_the_advice_works(rare):
    model, rows, fresh = rare
    report = teach(model, rows, size=2, teacher=Optimize(max_iter=1), X_eval=fresh).report
    assert report.worst_class > 0.5
    assert str(report).startswith("warning           The class 1 is")
    assert "metric='worst-class'" in report.warnings[0]
    assert re.search(r"worst class +\S+% \((missed from|added to) class 1\)", str(report))
    better = teach(model, rows, size=24, metric="worst-class", X_eval=fresh).report
    assert better.worst_class < 0.3
    assert not warned(better, "mostly lost")


def test_each_classs_figures_against_scikit_learns():
    rows, labels = data("blobs")
    model, fresh = SVC().fit(rows, labels), data("blobs", 900, seed=1)[0]
    lesson = teach(model, rows, size=3, teacher=Optimize(max_iter=3), X_eval=fresh)
    said, found, report = model.predict(fresh), lesson.fit().predict(fresh), lesson.report
    assert [one.label for one in report.classes] == [-1, 3, 7]
    missed, added = ([getattr(one, name) for one in report.classes] for name in ("missed", "added"))
    np.testing.assert_allclose(missed, 1 - recall_score(said, found, average=None))
    np.testing.assert_allclose(added, 1 - precision_score(said, found, average=None))
    assert report.worst_class == max(missed + added) > 0
    assert report.baseline == pytest.approx(1 - pd.Series(said).value_counts().max() / 900)
    for one in report.classes:
        tests = [
            binomtest(int(np.sum((said != found) & side)), int(side.sum()), alternative="less")
            for side in (said == one.label, found == one.label)
        ]
        assert one.bound == pytest.approx(max(test.proportion_ci(0.95).high for test in tests))


def test_a_set_no_better_than_a_constant_says_so():
    lesson = teach(MODEL, X, size=2, teacher=QUICK)
    fresh = data("moons", 2000, seed=1)[0]
    wrong = lesson.fit().predict(fresh) != MODEL.predict(fresh)
    assert warned(verify(lesson, MODEL, fresh[wrong]), "no better than a constant")
    assert not warned(verify(lesson, MODEL, fresh), "no better than a constant")


def test_a_boundary_set_says_that_probabilities_changed_and_the_advice_works():
    model = LogisticRegression(C=0.3).fit(X, Y)
    report = teach(model, X, tolerance=0.01).report
    assert report.keeps == "boundary"
    assert report.probability_error > 0.05
    assert warned(report, "probabilities have changed")
    kept = teach(model, X, tolerance=0.01, metric="probability")
    np.testing.assert_allclose(kept.fit().predict_proba(X), model.predict_proba(X), atol=1e-6)
    assert not warned(kept.report, "probabilities")


def test_unknown_labels_and_thin_classes_are_named():
    labels = np.where(np.arange(40) < 3, "maybe", Y[:40])
    report = teach(MODEL, X[40:], size=6, teacher=QUICK, X_eval=X[:40], y_eval=labels).report
    assert warned(report, "'maybe', on 3 of 40 rows")
    assert warned(report, "Too few evaluation rows")


def test_the_printed_report_is_short():
    text = str(teach(MODEL, X, size=12, teacher=QUICK, X_eval=data("moons", 900, 1)[0]).report)
    assert len(text.splitlines()) <= 11
    assert "the target's predictions" in text


def test_no_note_is_folded_away():
    notes = tuple(f"Note {number} " + "is long " * 20 for number in range(9))
    for shown in str(Report(size=1, notes=notes)), Report(size=1, notes=notes)._repr_html_():
        assert re.findall(r"Note (\d)", shown) == list("012345678")
    assert "a biased sample" in str(teach(MODEL, X, size=4, teacher=QUICK).report)


def test_copies_count_once_in_the_bound():
    fresh = data("moons", 100, seed=1)[0]
    once, often = (
        teach(MODEL, X, size=4, teacher=QUICK, X_eval=rows).report
        for rows in (fresh, np.repeat(fresh, 30, axis=0))
    )
    assert often.disagreement_bound == pytest.approx(once.disagreement_bound)
    assert teach(MODEL, np.repeat(X[:100], 30, axis=0), size=4, teacher=QUICK).report.n_eval == 20


def test_evaluation_rows_that_repeat_X_are_in_sample():
    assert teach(MODEL, X, size=4, teacher=QUICK, X_eval=X.copy()).report.in_sample


@given(st.lists(st.integers(1, 150), min_size=2, max_size=4), st.integers(1, 3), st.integers(0, 99))
def test_the_split_keeps_copies_together_and_builds_on_every_class(counts, repeats, seed):
    rng, labels = np.random.default_rng(seed), np.repeat(np.arange(len(counts)), counts)
    rows = np.column_stack([labels, np.arange(len(labels))]).repeat(repeats, axis=0)
    split = split_rows(rows, None, lambda X: X[:, 0], len(counts), rng)
    building, selection = np.split(rows[split.positions], [split.n_building])
    assert set(building[:, 0]) == set(labels)
    assert not set(building[:, 1]) & set(selection[:, 1])
    assert split.in_sample == (len(labels) < 50)
    if not split.in_sample:
        assert not set(split.evaluation[:, 1]) & set(rows[split.positions, 1])
        found = np.bincount(split.evaluation[:, 0], minlength=len(counts))
        np.testing.assert_allclose(found, np.divide(counts, 5), atol=1.5)


def test_a_class_outside_the_sample_is_looked_for(monkeypatch):
    monkeypatch.setattr("teachset.data.split._MAX_ROWS", 100)
    rows = np.column_stack([np.arange(20_000) == 12_345, np.arange(20_000)])
    split = split_rows(rows, None, lambda X: X[:, 0], 2, np.random.default_rng(1))
    assert 12_345 in split.positions[: split.n_building]


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix, pd.DataFrame])
def test_copies_are_found_in_any_table(kind):
    rows = np.array([[0, 1.5], [1.5, 0], [-0.0, 1.5], [0, 0], [1.5, 0], [0, 0]])
    assert copies(kind(rows)).tolist() == [0, 1, 0, 3, 1, 3]


def test_a_class_of_three_rows_is_taught():
    rows, labels = make_moons(400, noise=0.2, random_state=0)
    few = make_blobs(3, centers=[[2.5, 1.5]], cluster_std=0.05, random_state=0)[0]
    model = SVC(C=10).fit(np.vstack([rows, few]), [*labels, 2, 2, 2])
    lesson = teach(model, np.vstack([rows, few]), size=10, teacher=QUICK, random_state=1)
    assert lesson.fit().predict(few).tolist() == [2, 2, 2]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("name", ["intercept_", "dual_coef_"])
def test_an_attribute_that_predict_ignores_is_not_trusted(kernel, name):
    model = SVC(kernel=kernel).fit(X, Y)
    setattr(model, name, getattr(model, name) + 0.5)
    with pytest.raises(UnsupportedModel, match="edited"):
        teach(model)
