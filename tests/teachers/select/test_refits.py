"""Learners that are taught by refitting them and asking them, and by nothing else."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import (
    BaggingClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, StratifiedKFold
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, RadiusNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import teachset
from cases import data
from teachset import NotTeachable, Select, UnsupportedModel, teach
from teachset.teachers.builders import Run
from teachset.teachers.select import refits
from teachset.teaching.request import read_request

BRIEF = Select(refits=150)
X, Y = data("blobs")
FRESH = data("blobs", 1500, seed=1)[0]


def gap(student, model, rows):
    found, wanted = student.predict(rows), model.predict(rows)
    if is_classifier(model):
        return np.mean(found != wanted)
    return np.sqrt(np.mean(((found - wanted) / wanted.std(axis=0)) ** 2))


def random_gap(lesson, model, rows, fresh):
    """The median error of as many random rows, with some of each class."""
    labels, gaps = model.predict(rows), []
    for seed in range(5):
        order = np.random.default_rng(seed).permutation(len(rows))
        if is_classifier(model):
            order = order[np.argsort(pd.Series(labels[order]).groupby(labels[order]).cumcount())]
        some = order[: len(lesson)]
        gaps.append(gap(lesson.learner().fit(rows[some], labels[some]), model, fresh))
    return np.median(gaps)


@pytest.mark.parametrize(
    ("learner", "name", "size"),
    [
        (DecisionTreeClassifier(max_depth=2), "blobs", 9),
        (GaussianNB(), "blobs", 12),
        (LinearDiscriminantAnalysis(), "blobs", 9),
        (QuadraticDiscriminantAnalysis(), "moons", 10),
        (DecisionTreeRegressor(max_depth=2), "waves", 8),
    ],
    ids=str,
)
def test_the_default_beats_random_rows_and_a_stock_refit_gives_its_figure(learner, name, size):
    (rows, y), fresh = data(name), data(name, 1500, seed=1)[0]
    model = make_pipeline(StandardScaler(), clone(learner)).fit(rows, y)
    lesson = teach(model, rows, size=size, X_eval=fresh)
    error = gap(clone(lesson.learner()).fit(lesson.X, lesson.y), model, fresh)
    assert error == pytest.approx(lesson.report.disagreement or lesson.report.rmse or 0)
    assert error < 0.6 * random_gap(lesson, model, rows, fresh)
    np.testing.assert_array_equal(lesson.X, rows[lesson.indices])
    np.testing.assert_array_equal(lesson.y, model.predict(lesson.X))
    assert len(set(lesson.indices)) == len(lesson) <= size
    assert lesson.sample_weight is None
    settings = lesson.learner()[-1].get_params()
    changed = {key for key, value in learner.get_params().items() if settings[key] != value}
    assert changed == set(lesson.report.pinned) - {"standardscaler"}


def test_a_stump_comes_back_from_the_two_rows_that_face_its_threshold():
    rows = np.arange(200.0)[:, None]
    stump = DecisionTreeClassifier(max_depth=1).fit(rows, rows[:, 0] > 120)
    lesson = teach(stump, rows, size=2, X_eval=rows)
    assert lesson.fit().tree_.threshold[0] == pytest.approx(120.5, abs=1)


class Homemade(ClassifierMixin, BaseEstimator):
    fits = 0

    def fit(self, X, y):
        Homemade.fits += 1
        self.classes_ = np.unique(y)
        self.means_ = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        return self

    def predict(self, X):
        return self.classes_[np.abs(X[:, None] - self.means_).sum(axis=2).argmin(axis=1)]


def test_the_effort_is_a_count_of_refits_and_a_seed_gives_one_set():
    model, steps, counts = Homemade().fit(X, Y), [], []
    for effort in 100, 500:
        Homemade.fits = 0
        lesson = teach(model, X, size=3, teacher=Select(refits=effort), progress=steps.append)
        counts.append(Homemade.fits)
    assert 100 <= counts[0] <= 120
    assert 500 <= counts[1] <= 540
    assert [step.done for step in steps if step.total == 500] == [0, 200, 400, 500]
    again = teach(model, X, size=3, teacher=Select(refits=500), n_jobs=2)
    np.testing.assert_array_equal(again.indices, lesson.indices)


@pytest.mark.parametrize(
    "learner",
    [
        RandomForestClassifier(3, min_samples_leaf=20, max_samples=0.1),
        GradientBoostingClassifier(n_estimators=3, n_iter_no_change=2),
        HistGradientBoostingClassifier(max_iter=3, early_stopping=True),
        LogisticRegression(l1_ratio=1, solver="saga", max_iter=500),
        CalibratedClassifierCV(GaussianNB(), cv=2),
        SVC(kernel="sigmoid", gamma=0.01),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_any_other_learner_is_refused_with_both_ways_on_and_select_teaches_it(learner, tmp_path):
    model = clone(learner).fit(X, Y)
    with pytest.raises(UnsupportedModel, match=r'teacher=Select\(\): .*learner="auto": '):
        teach(model, X, size=18)
    lesson = teach(model, X, size=18, teacher=Select(refits=15), X_eval=FRESH)
    assert type(lesson.learner()) is type(learner)
    assert lesson.report.disagreement == gap(lesson.fit(), model, FRESH) < 0.35
    lesson.save(tmp_path)
    assert gap(teachset.load(tmp_path).fit(), lesson.fit(), FRESH) == 0


def test_settings_that_count_rows_are_pinned_and_reported_at_any_depth():
    tree = DecisionTreeClassifier(min_samples_leaf=0.1, min_samples_split=40, random_state=3)
    model = BaggingClassifier(tree, 2, max_samples=200).fit(X, Y)
    lesson = teach(model, X, size=9, teacher=Select(refits=5))
    counting = {"estimator__min_samples_leaf", "estimator__min_samples_split", "max_samples"}
    assert set(lesson.report.pinned) == {*counting, "random_state"}
    assert all("counts rows" in lesson.report.pinned[name] for name in counting)
    assert lesson.learner().estimator.min_samples_leaf == 1
    assert tree.min_samples_leaf == 0.1


@pytest.mark.parametrize(
    "wrap",
    [
        lambda frozen: frozen,
        FixedThresholdClassifier,
        CalibratedClassifierCV,
        lambda frozen: VotingClassifier([("old", frozen), ("new", GaussianNB())]),
    ],
)
def test_a_learner_that_holds_a_frozen_model_is_never_refitted(wrap):
    model = wrap(FrozenEstimator(GaussianNB().fit(X, Y > 0))).fit(X, Y > 0)
    with pytest.raises(UnsupportedModel) as refusal:
        teach(model, X, size=10, teacher=BRIEF)
    assert "Select()" not in str(refusal.value)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (DecisionTreeClassifier().fit(X, np.c_[Y, Y > 0]), "several labels"),
        (RadiusNeighborsRegressor(3.0).fit(X, Y), "cannot teach"),
    ],
)
def test_what_refits_cannot_teach_is_refused_with_no_offer_of_them(model, cause):
    for teacher in None, BRIEF:
        with pytest.raises(UnsupportedModel, match=cause) as refusal:
            teach(model, X, size=10, teacher=teacher)
        assert "Select()" not in str(refusal.value)


def test_a_splitter_is_seeded_and_a_student_that_depends_on_the_order_says_so():
    model = CalibratedClassifierCV(GaussianNB(), cv=StratifiedKFold(2, shuffle=True)).fit(X, Y)
    first, second = (teach(model, X, size=15, teacher=Select(refits=4)) for _ in range(2))
    np.testing.assert_array_equal(first.fit().predict_proba(X), second.fit().predict_proba(X))
    assert model.cv.random_state is None
    forest = RandomForestClassifier(1).fit(X, Y)
    for own, matters in (forest, True), (GaussianNB().fit(X, Y), False):
        notes = teach(own, X, size=30, teacher=Select(refits=2)).report.notes
        assert any("order of the rows" in note for note in notes) == matters


def test_a_set_may_lack_categories_that_naive_bayes_knows():
    codes = np.random.default_rng(0).geometric(0.3, (400, 6)).clip(0, 12) - 1
    model = CategoricalNB().fit(codes, codes[:, 0] > 1)
    assert gap(teach(model, codes, size=8, teacher=BRIEF).fit(), model, codes) < 0.3
    bagged = VotingClassifier([("only", CategoricalNB())]).fit(codes, codes[:, 0] > 1)
    with pytest.raises(NotTeachable, match="too small") as refusal:
        teach(bagged, codes, size=4, teacher=Select(refits=5))
    least = int(re.search(r"to (\d+) or more", str(refusal.value))[1])
    assert len(teach(bagged, codes, size=least, teacher=Select(refits=5))) == least


def test_a_size_too_small_for_the_learner_is_refused_with_one_that_works():
    model = QuadraticDiscriminantAnalysis().fit(X, Y)
    with pytest.raises(NotTeachable, match="Raise it to") as refusal:
        teach(model, X, size=4)
    least = int(re.search(r"to (\d+) or more", str(refusal.value))[1])
    assert len(teach(model, X, size=least, teacher=BRIEF)) == least <= 12


def test_a_set_that_goes_on_from_another_keeps_to_its_size():
    request = read_request(LinearDiscriminantAnalysis().fit(X, Y), X)
    builder = Select(refits=1)._builder(request.job(request.own_learner))
    first = builder.build(Run(builder.least, np.random.default_rng(0)))
    # The learner's least rows may be shared among the classes in another way than the set's.
    builder.fewest = np.roll(np.bincount(first.state.labels), 1)
    assert len(builder.build(Run(len(first), np.random.default_rng(0), first))) <= len(first)


def table():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"age": rng.integers(18, 80, 400), "pay": rng.normal(50, 9, 400)})
    rows["town"] = rng.choice(["north", "south", "west"], 400)
    rows.loc[::7, "pay"] = np.nan
    return rows, np.where((rows.age > 45) & (rows.town != "west") | rows.pay.isna(), "yes", "no")


def test_gaps_and_categories_reach_a_learner_that_takes_them():
    rows, y = table()
    encoder = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    search = GridSearchCV(DecisionTreeClassifier(), {"max_depth": [1, 4]}, cv=2)
    model = make_pipeline(encoder, search).fit(rows, y)
    lesson = teach(model, rows, size=20)
    pd.testing.assert_frame_equal(lesson.X, rows.iloc[lesson.indices])
    assert lesson.X.pay.isna().any()
    assert gap(lesson.fit(), model, rows) < 0.05

    rows = rows.astype({"town": "category"})
    booster = HistGradientBoostingClassifier(max_iter=3, learning_rate=1).fit(rows, y)
    lesson = teach(booster, rows, size=40, teacher=Select(refits=10))
    assert gap(lesson.fit(), booster, rows) < 0.35


def test_naive_bayes_is_taught_by_documents_and_by_codes():
    rng = np.random.default_rng(0)
    words = np.array([["good", "fine", "film", "plot"], ["poor", "bad", "film", "plot"]])
    liked = rng.integers(2, size=300)
    texts = [" ".join(rng.choice(words[side], 5)) for side in liked]
    for learner in MultinomialNB(), BernoulliNB():
        model = make_pipeline(CountVectorizer(), learner).fit(texts, liked)
        lesson = teach(model, texts, size=6, teacher=BRIEF)
        assert set(lesson.X) < set(texts)
        assert gap(lesson.fit(), model, texts) < 0.05
    bins = KBinsDiscretizer(3, encode="ordinal", strategy="uniform")
    model = make_pipeline(bins, CategoricalNB()).fit(X, Y)
    assert teach(model, X, size=12, teacher=BRIEF, X_eval=FRESH).report.disagreement < 0.15


@pytest.mark.parametrize(
    ("learner", "metric", "field"),
    [
        (GaussianNB(), "probability", "probability_error"),
        pytest.param(
            KNeighborsClassifier(), "probability", "probability_error", marks=pytest.mark.slow
        ),
        (LinearDiscriminantAnalysis(), "rmse", "rmse"),
    ],
    ids=str,
)
def test_aiming_at_probabilities_or_scores_keeps_them_better(learner, metric, field):
    rows, y = data("moons", 300)
    model, fresh = clone(learner).fit(rows, y), data("moons", 500, seed=1)[0]
    plain = teach(model, rows, size=40, teacher=Select(refits=200))
    aimed = teach(model, rows, size=40, teacher=Select(refits=400), metric=metric, X_eval=fresh)
    before = teachset.verify(plain, model, fresh, metric=metric)
    assert getattr(aimed.report, field) < getattr(before, field)


def test_weights_are_searched_for_where_the_learner_takes_them():
    model = GaussianNB().fit(X, Y)
    lesson = teach(model, X, size=9, teacher=Select(weighted=True, refits=300), X_eval=FRESH)
    student = GaussianNB().fit(lesson.X, lesson.y, sample_weight=lesson.sample_weight)
    assert np.ptp(lesson.sample_weight) > 0
    assert gap(student, model, FRESH) == lesson.report.disagreement < 0.15
    rows, y = data("wave")
    plain = teach(KNeighborsRegressor().fit(rows, y), rows, size=9, teacher=Select(True, 20))
    assert plain.sample_weight is None
    assert any("takes no sample weights" in note for note in plain.report.notes)


def test_a_tolerance_a_curve_a_folder_and_a_page(tmp_path):
    model = DecisionTreeClassifier(max_depth=2).fit(X, Y)
    lesson = teach(model, X, tolerance=0.1, teacher=BRIEF, X_eval=FRESH)
    assert lesson.report.met
    assert len(lesson) < 100
    assert [len(one) <= 12 for one in teachset.curve(model, X, [3, 12], teacher=BRIEF)] == [1, 1]
    lesson.save(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"manifest.json", "rows.csv"}
    assert teachset.verify(teachset.load(tmp_path), model, FRESH).met
    teachset.write_report(tmp_path / "page.html", lesson, model, X)
    assert "DecisionTreeClassifier" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert teachset.teaching_dimension(model).upper == np.inf


def test_a_tree_of_your_choice_imitates_another_model():
    forest = RandomForestClassifier(5, max_depth=2, random_state=0).fit(X, Y)
    lesson = teach(forest, X, size=20, learner=DecisionTreeClassifier(), teacher=BRIEF)
    assert type(lesson.fit()) is DecisionTreeClassifier
    assert gap(lesson.fit(), forest, FRESH) < 0.2


def test_the_search_names_no_learner():
    source = Path(refits.__file__).read_text()
    assert re.findall(r"from sklearn(\S*) import", source) == [""]


@pytest.mark.parametrize(
    "model",
    [
        GaussianNB(priors=[0.2, 0.2, 0.6]),
        LinearDiscriminantAnalysis(priors=np.array([0.2, 0.2, 0.6]), n_components=2),
        VotingClassifier([("bayes", GaussianNB(priors=[0.2, 0.2, 0.6]))]),
        BernoulliNB(class_prior=[0.2, 0.2, 0.6], binarize=X.mean()),
    ],
)
def test_priors_are_shared_out_among_the_classes_that_the_rows_have(model):
    model = clone(model).fit(X, Y)
    rows = X[model.predict(X) != model.classes_[1]]
    lesson = teach(model, rows, size=12, teacher=Select(refits=50))
    settings = lesson.learner().get_params()
    (priors,) = (
        value for name, value in settings.items() if name.endswith(("priors", "class_prior"))
    )
    assert priors == pytest.approx([0.25, 0.75])
    assert gap(lesson.fit(), model, rows) < 0.15
