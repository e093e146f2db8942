"""Made rows in real tables: categories, booleans, gaps and rounded numbers."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    PowerTransformer,
    StandardScaler,
    TargetEncoder,
)
from sklearn.svm import SVC

import teachset
from cases import data
from teachset import Optimize, teach
from teachset.data.inference import infer_row_space
from teachset.models.structure import split_pipeline

QUICK = Optimize(max_iter=120)


def table(n, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "name": [f"row {seed} {i}" for i in range(n)],
            "plan": rng.choice(["basic", "plus", "=max"], n),
            "age": rng.integers(18, 80, n),
            "spend": np.where(rng.random(n) < 0.05, np.nan, rng.lognormal(3, 0.6, n).round(2)),
            "member": rng.random(n) < 0.4,
            "region": rng.choice([10, 20, 70], n),
        }
    )
    score = (frame.age - 50) / 15 + np.log(frame.spend.fillna(20) / 20) + frame.member - 0.4
    return frame, (score + (frame.plan == "plus") - (frame.region == 20)).to_numpy()


(FRAME, SCORE), FRESH = table(600, 0), table(1500, 1)[0]


def steps(encoder, scaler=StandardScaler):
    numbers = make_pipeline(SimpleImputer(add_indicator=scaler is StandardScaler), scaler())
    return make_column_transformer(
        (numbers, ["age", "spend"]), (encoder, ["plan", "region"]), ("passthrough", ["member"])
    )


def assert_valid(rows):
    assert dict(rows.dtypes) == dict(FRAME.dtypes)
    for name in "plan", "region", "member":
        assert set(rows[name]) <= set(FRAME[name])
    for name in "age", "spend":
        assert rows[name].between(FRAME[name].min(), FRAME[name].max()).all()


@pytest.mark.parametrize(
    ("front", "limit"),
    [
        (steps(OneHotEncoder()), 0.07),
        # Shares of ordinal codes reach values between them, so more is lost in rounding.
        (steps(OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)), 0.12),
        (steps(TargetEncoder(), PowerTransformer), 0.07),
    ],
    ids=["one-hot", "ordinal", "target"],
)
@pytest.mark.slow
def test_a_classifiers_rows_are_valid_and_teach(front, limit):
    model = make_pipeline(front, SVC(C=10, gamma=0.1)).fit(FRAME, SCORE > 0)
    lesson = teach(model, FRAME, size=24, teacher=QUICK)
    assert_valid(lesson.X)
    assert lesson.indices is None
    assert np.mean(lesson.fit().predict(FRESH) != model.predict(FRESH)) < limit


def test_a_regressors_rows_are_valid_and_teach():
    final = KernelRidge(kernel="rbf", gamma=0.05)
    model = make_pipeline(steps(OneHotEncoder()), final).fit(FRAME, SCORE)
    lesson = teach(model, FRAME, size=16, teacher=Optimize(max_iter=60, decimals="data"))
    assert_valid(lesson.X)
    np.testing.assert_array_equal(lesson.X.spend, lesson.X.spend.round(2))
    assert np.std(lesson.fit().predict(FRESH) - model.predict(FRESH)) < 0.1 * SCORE.std()


def test_polars_rows_keep_their_schema():
    frame = pl.DataFrame({name: FRAME[name].tolist() for name in FRAME}).fill_nan(None)
    frame = frame.with_columns(pl.col("plan").cast(pl.Categorical), pl.col("age").cast(pl.Int16))
    model = make_pipeline(steps(OneHotEncoder()), SVC(C=10, gamma=0.1)).fit(frame, SCORE > 0)
    lesson = teach(model, frame, size=24, teacher=QUICK)
    assert lesson.X.schema == frame.schema
    assert lesson.report.disagreement < 0.08


def test_the_default_stays_real_rows_and_says_what_else_to_try():
    model = make_pipeline(steps(OneHotEncoder()), SVC()).fit(FRAME[:150], SCORE[:150] > 0)
    lesson = teach(model, FRAME[:150], size=4)
    assert lesson.indices is not None
    assert "teacher=Optimize()" in str(lesson.report)


def test_made_reference_points_are_what_the_real_steps_make_of_valid_rows():
    model = make_pipeline(steps(OneHotEncoder()), SVC()).fit(FRAME, SCORE > 0)
    space, rng = infer_row_space(FRAME, split_pipeline(model)[0]), np.random.default_rng(0)
    mixture = rng.normal(size=(300, 3)).astype(np.float32)
    cells = space.admitted(space.mix(rng.integers(600, size=(300, 5)), mixture))
    rows = space.rows(cells)
    assert_valid(rows.dropna())
    np.testing.assert_allclose(space.points(cells), model[0].transform(rows), atol=1e-9)


def test_steps_that_join_columns_are_refused_with_advice_that_works():
    (rows, labels), fresh = data("moons", 120), data("moons", 1500, 1)[0]
    model = make_pipeline(PolynomialFeatures(), SVC()).fit(rows, labels)
    with pytest.raises(teachset.NotTeachable, match=r"teacher=Select\(\)"):
        teach(model, rows, size=6, teacher=QUICK)
    lesson = teach(model, rows, size=8, teacher=teachset.Select(), X_eval=fresh)
    assert lesson.report.disagreement < 0.15


def test_the_table_as_printed_is_the_set():
    rows, fresh = np.split(0.3 * np.random.default_rng(0).normal(size=(3600, 4)), [600])
    labels = np.sin(7 * rows[:, 0]) + 10 * rows[:, 1] * rows[:, 2] > 3 * rows[:, 3]
    model = make_pipeline(StandardScaler(), SVC(C=10)).fit(rows, labels)
    lesson = teach(model, rows, size=24, teacher=Optimize(max_iter=120, decimals=1))
    typed = np.loadtxt(
        io.StringIO("\n".join(" ".join(f"{x:.1f}" for x in row) for row in lesson.X))
    )
    np.testing.assert_array_equal(typed, lesson.X)

    def error(set_rows, set_labels):
        student = lesson.learner().fit(set_rows, set_labels)
        return np.mean(student.predict(fresh) != model.predict(fresh))

    # Rounding afterwards is now and then lucky, so it gets several tries.
    options = {"size": 24, "teacher": Optimize(max_iter=60)}
    free = [teach(model, rows, random_state=seed, **options) for seed in range(3)]
    assert error(typed, lesson.y) < min(max(error(one.X.round(1), one.y) for one in free), 0.1)


@pytest.mark.parametrize(("high", "notes"), [(-1, ["1 of the 2 rows."]), (2, [])])
def test_a_note_counts_the_rows_whose_label_the_target_contradicts(high, notes):
    rows = np.linspace(-2, 2, 200)[:, None]
    model = SVC(kernel="linear").fit(rows, rows[:, 0] > 0)
    # Left of -1 the target gives one class, and the set needs a row of each.
    lesson = teach(model, rows, size=2, teacher=Optimize((-2, high), max_iter=20))
    counted = [note.split("label of ")[1] for note in lesson.report.notes if "contradicts" in note]
    assert counted == notes


def test_a_regressors_real_rows_are_said_to_have_solved_labels():
    model = make_pipeline(steps(OneHotEncoder()), KernelRidge(kernel="rbf")).fit(FRAME, SCORE)
    printed = " ".join(str(teach(model, FRAME[:100], size=4).report).split())
    assert "labels are solved for: they are not real values" in printed
    assert "These are real rows" not in printed


LOW, HIGH = pd.Series({"spend": 15, "age": 40}), pd.Series({"age": 50, "spend": 25, "other": 0})
LIMITS = pd.DataFrame({"low": LOW, "high": HIGH})


@pytest.mark.parametrize(
    "bounds",
    [(LOW, HIGH), [LOW, HIGH], LIMITS, LIMITS.T, LIMITS.apply(tuple, axis=1)],
    ids=["tuple", "list", "frame", "frame across", "pairs"],
)
def test_bounds_in_pandas_objects_are_matched_by_name(bounds):
    model = make_pipeline(steps(OneHotEncoder()), SVC()).fit(FRAME[:150], SCORE[:150] > 0)
    rows = teach(model, FRAME[:150], size=4, teacher=Optimize(bounds, max_iter=1)).X
    assert rows.age.between(40, 50).all()
    assert rows.spend.between(15, 25).all()


def test_bounds_that_leave_out_a_name_are_refused():
    model = make_pipeline(steps(OneHotEncoder()), SVC()).fit(FRAME[:150], SCORE[:150] > 0)
    with pytest.raises(teachset.TeachingError, match="do not for 'age'"):
        teach(model, FRAME, size=4, teacher=Optimize((LOW.rename({"age": "Age"}), 99)))


def test_bounds_whose_index_only_counts_are_matched_by_position():
    X = FRAME[["age", "spend"]].dropna()
    model = make_pipeline(StandardScaler(), SVC()).fit(X, X.age > X.age.median())
    bounds = pd.Series([40, 15], index=[0, 1]), pd.Series([50, 25], index=[0, 1])
    rows = teach(model, X, size=4, teacher=Optimize(bounds, max_iter=1)).X
    assert rows.age.between(40, 50).all()
    assert rows.spend.between(15, 25).all()


def test_data_gives_each_column_its_own_decimals():
    rows = np.column_stack([(50 * data("moons")[0][:, 0]).round(), data("moons")[0][:, 1].round(3)])
    model = make_pipeline(StandardScaler(), SVC(C=10)).fit(rows, data("moons")[1])
    assert any(
        "fractions" in note for note in teach(model, rows, size=8, teacher=QUICK).report.notes
    )
    made = teach(model, rows, size=8, teacher=Optimize(max_iter=60, decimals="data")).X
    np.testing.assert_array_equal(made, np.column_stack([made[:, 0].round(), made[:, 1].round(3)]))
    assert (made[:, 1] != made[:, 1].round(1)).any()


@pytest.mark.parametrize("decimals", [-1, 1.5, True, "all", 16])
def test_bad_decimals(decimals):
    with pytest.raises(teachset.TeachingError, match="decimals must"):
        Optimize(decimals=decimals)


@pytest.mark.parametrize("kind", [str, int])
def test_codes_that_a_step_spells_are_not_made_into_floats(kind):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=200), "code": rng.integers(1, 4, 200).astype(kind)})
    lookup = FunctionTransformer(lambda X: np.c_[X["x"], X["code"].astype(str) == "2"])
    y = X["x"] + 3 * (X["code"] == kind(2)) > 1
    lesson = teach(make_pipeline(lookup, SVC(C=10)).fit(X, y), X, size=8)
    assert set(lesson.X["code"].astype(str)) <= {"1", "2", "3"}
    assert lesson.report.disagreement < 0.12
