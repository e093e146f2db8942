"""Made rows hang together: linked columns, combinations that the data show, and named bounds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import teachset
from teachset import Optimize, teach
from teachset.data.bounds import read_bounds
from teachset.data.columns.linked import Linked
from teachset.teachers.optimize.combinations import Conflicts

YEARS = {"school": 9, "college": 12, "degree": 16, "doctorate": 21}


def census(n, seed=0):
    """The years follow from the education, and nobody has both a gain and a loss."""
    rng = np.random.default_rng(seed)
    education, trade = rng.choice(list(YEARS), n), rng.choice([-1, 0, 1], n) * rng.gamma(2, size=n)
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 80, n),
            "education": education,
            "years": [YEARS[level] for level in education],
            "gain": trade.clip(0),
            "loss": (-trade).clip(0),
            "town": rng.choice(["north", "south"], n),
        }
    )
    return X, (X.age - 50) / 15 + (X.years - 14) / 4 + np.abs(trade) / 2 - (X.town == "north")


X, SCORE = census(600)


def fitted(final, y=SCORE > 0):
    numbers = StandardScaler(), make_column_selector(dtype_include="number")
    steps = make_column_transformer(numbers, remainder=OneHotEncoder())
    return make_pipeline(steps, final).fit(X, y)


MODEL = fitted(SVC(C=10, gamma=0.1))


def groups(table):
    def seen(position, values):
        return np.asarray(values, float)[:, None] if values.dtype.kind in "if" else None

    parts = Linked.claim(table, range(table.shape[1]), seen)
    return [set(table.columns[part.positions]) for part in parts]


def test_columns_are_linked_where_one_determines_the_others():
    assert groups(X) == [{"education", "years"}]
    assert groups(X.assign(graduate=X.years > 12)) == [{"education", "years", "graduate"}]


def test_a_number_with_many_values_or_with_gaps_goes_on_moving_as_a_number():
    assert groups(X.assign(band=np.where(X.age < 40, "young", "old"))) == [{"education", "years"}]
    assert not groups(X.assign(years=X.years.mask(X.years == 9)))
    count = np.where(np.arange(30_000) % 620 == 1, np.arange(30_000), np.arange(30_000) % 3)
    assert not groups(pd.DataFrame({"count": count, "any": count > 0, "row": range(30_000)}))
    named = X.assign(name=X.age.astype(str))
    assert groups(named) == [{"age", "name"}, {"education", "years"}]


def test_one_exception_or_too_little_evidence_links_nothing():
    assert not groups(X.assign(years=X.years.mask(X.index == 599, 9 + 3 * (X.years[599] == 9))))
    assert not groups(pd.concat([X[:8]] * 50))
    assert not groups(X[["age", "town"]].assign(rare=X.index == X.age.idxmax(), constant=1))


@pytest.mark.parametrize(
    "model", [MODEL, fitted(KernelRidge(kernel="rbf", gamma=0.1), SCORE)], ids=["SVC", "ridge"]
)
def test_made_rows_keep_to_what_the_data_show(model):
    lesson = teach(model, X, size=16, teacher=Optimize(max_iter=60))
    rows = lesson.X
    assert dict(rows.dtypes) == dict(X.dtypes)
    assert list(rows.years) == [YEARS[level] for level in rows.education]
    assert ((rows.gain > 0) & (rows.loss > 0)).sum() <= 4
    assert (lesson.report.rmse if model is not MODEL else lesson.report.disagreement) < 0.1


def test_conflicts_are_the_pairs_that_chance_would_have_shown():
    rng = np.random.default_rng(0)
    trade, level = rng.normal(size=1000), np.arange(1000) % 2
    rare = (np.arange(1000) < 4) & (trade > 0)
    columns = [trade.clip(0), (-trade).clip(0), rng.random(1000), rare, level, 1 - level]
    conflicts = Conflicts.of(np.column_stack(columns), 4, [slice(4, 6)])
    assert np.argwhere(conflicts.pairs).tolist() == [[0, 1], [1, 0]]

    shares = rng.random((3, 6)) + 0.01
    moves = 1e-6 * np.eye(shares.size).reshape(-1, *shares.shape)
    wanted = [conflicts.count(shares + m)[0] - conflicts.count(shares - m)[0] for m in moves]
    np.testing.assert_allclose(
        conflicts.count(shares)[1].ravel(), np.divide(wanted, 2e-6), atol=1e-6
    )


def test_bounds_by_name_hold_and_leave_the_other_columns_their_range(tmp_path):
    teacher = Optimize({"age": (30, 40), "years": (12, 16), "gain": (None, 1)}, max_iter=10)
    lesson = teach(MODEL, X, size=8, teacher=teacher)
    assert lesson.X.age.between(30, 40).all()
    assert set(lesson.X.education) <= {"college", "degree"}
    assert (lesson.X.gain <= 1).all()
    assert lesson.X.loss.between(0, X.loss.max()).all()
    lesson.save(tmp_path / "set")
    assert len(teachset.load(tmp_path / "set")) == len(lesson)


def both_verbs(model, rows, teacher):
    yield teach(model, rows, size=8, teacher=teacher).X
    yield teachset.condense(model, rows, SCORE > 0, size=20, teacher=teacher).X


def test_bounds_that_exclude_every_value_of_a_linked_column_hold_all_the_same():
    lows, highs = [18, 0, 10, 0, 0, 0], [80, 0, 11, 20, 20, 0]
    for rows in both_verbs(MODEL, X, Optimize((lows, highs), max_iter=5)):
        assert rows.years.between(10, 11).all()


def test_decimals_hold_for_a_linked_column():
    for rows in both_verbs(
        MODEL, X.assign(years=X.years + 0.123), Optimize(max_iter=5, decimals=1)
    ):
        assert list(rows.years) == list(rows.years.round(1))


def test_single_precision_values_keep_their_link_under_the_decimals_and_bounds_that_they_show():
    table = X.assign(years=(X.years + 0.3).astype("float32"))
    teacher = Optimize({"years": (12.3, 12.3)}, max_iter=5, decimals=1)
    assert set(teach(MODEL, table, size=8, teacher=teacher).X.education) == {"college"}


def test_single_precision_values_are_within_bounds_that_were_taken_from_them():
    table = X.assign(years=(X.years + 0.3).astype("float32"))
    for value, education in table.groupby("years").education.first().items():
        teacher = Optimize({"years": (value, value)}, max_iter=5)
        assert set(teach(MODEL, table, size=8, teacher=teacher).X.education) == {education}


def test_a_link_that_is_ruled_out_leaves_the_others():
    table = X.assign(zone=1.0 + (X.town == "north"))
    model = clone(MODEL).fit(table, SCORE > 0)
    rows = teach(model, table, size=8, teacher=Optimize({"years": (10, 11)}, max_iter=5)).X
    assert list(rows.zone) == list(1.0 + (rows.town == "north"))


def test_data_in_a_list_of_bounds_stands_for_one_columns_pair():
    usual = np.array([[0.0, 10], [1, 20]])
    assert read_bounds([(2, 3), "data"], None, usual).tolist() == [[2, 10], [3, 20]]
    with pytest.raises(teachset.TeachingError, match=r"got \[0, 'data'\]"):
        read_bounds([0, "data"], None, usual)


def test_bounds_for_an_array_go_by_position():
    rows = X[["age", "gain"]].to_numpy()
    model = make_pipeline(StandardScaler(), SVC()).fit(rows, SCORE > 0)
    made = teach(model, rows, size=4, teacher=Optimize({0: (30, 40)}, max_iter=5)).X
    assert ((made[:, 0] >= 30) & (made[:, 0] <= 40)).all()


def test_a_condensed_set_keeps_its_bounds_by_name_through_an_update(tmp_path):
    teacher = Optimize({"age": (30, 60), "years": (9, 16)}, max_iter=3)
    small = teachset.condense(fitted(LogisticRegression()), X, SCORE > 0, size=20, teacher=teacher)
    small.save(tmp_path / "set")
    more, score = census(200, 1)
    more.gain += 100 * (more.gain > 0)
    for rows in small.X, teachset.load(tmp_path / "set").update(more, score > 0).X:
        rows = pd.DataFrame(rows, columns=X.columns)
        assert rows.age.between(30, 60).all()
        assert rows.years.between(9, 16).all()
    assert rows.gain.max() > X.gain.max()  # A column that is not named follows the data.


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        ({"Age": (0, 1)}, "name 'Age', but the columns of numbers are 'age'"),
        ({"town": (0, 1)}, "name 'town'"),
        ({"age": 40}, "give 'age' a pair"),
        ({"age": (50, 40)}, "'age' a low of 50"),
    ],
)
def test_bad_bounds_by_name_are_refused(bounds, message):
    with pytest.raises(teachset.TeachingError, match=message):
        teach(MODEL, X, size=4, teacher=Optimize(bounds))
