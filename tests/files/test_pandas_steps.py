"""Steps of the user's own that hold pandas objects, as category_encoders' do."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import Ridge
from sklearn.preprocessing import FunctionTransformer

from nested_sets import MIXED, NUMBERS, behind
from saved_sets import reloaded
from teachset import TeachingError
from teachset.html.recipe import recipe


class Holder(TransformerMixin, BaseEstimator):
    def __init__(self, held=None):
        self.held = held

    def fit(self, X, y=None):
        self.nested_ = [{"mapping": (self.held,)}]
        return self

    def transform(self, X):
        return X


def by_grade(rows, rates):
    return rows["grade"].map(rates).to_frame()


HELD = [
    pd.Series([1, 2, -2], index=["b", "a", np.nan], name="town"),
    pd.Series([0.1, np.nan], index=pd.MultiIndex.from_tuples([("a", 1), ("b", 2)]), dtype="f4"),
    pd.Series([[1, 2], None], index=pd.to_datetime(["2020-01-02", "2021-03-04"])),
    pd.Series([3, 4], index=pd.cut([1, 9], [0, 5, 10])),
    pd.Series([], dtype=float),
    MIXED.astype({"grade": "category", "age": "Int64"}).set_index("town"),
    pd.DataFrame(np.eye(2), index=[-1, -2], columns=["same", "same"]),
    pd.DataFrame(index=["a"]),
    pd.Index(["x", "y"], name="levels"),
    pd.Categorical(["b", None], ["b", "a"], ordered=True),
    pd.CategoricalDtype([3, 1]),
    pd.Timestamp("2020-01-02 03:04", tz="Europe/London"),
]


@pytest.mark.parametrize("held", HELD, ids=lambda held: type(held).__name__)
def test_a_pandas_object_comes_back_whole(held):
    step = reloaded(behind(Holder(held), Ridge()), trusted=[Holder]).learner()["step"].estimator
    for back in step.held, step.nested_[0]["mapping"][0]:
        assert type(back) is type(held)
        if isinstance(held, pd.Series | pd.DataFrame):
            pd.testing.assert_frame_equal(pd.DataFrame(back), pd.DataFrame(held), check_exact=True)
        else:
            assert repr(back) == repr(held)


def test_a_series_among_a_stock_steps_settings_keeps_its_index():
    rates = pd.Series({"c": 1.0, "a": 5.0, "b": 2.0})
    step = FunctionTransformer(by_grade, kw_args={"rates": rates})
    lesson = behind(step, Ridge(), MIXED, NUMBERS[:, 0])
    found = reloaded(lesson, trusted=[by_grade]).fit()["step"].transform(MIXED)
    assert found["grade"].tolist() == [5, 2, 1] * 4
    assert step.kw_args["rates"] is rates
    with pytest.raises(TeachingError, match="only teachset reads"):
        recipe(lesson)


def test_a_step_that_would_not_come_back_is_refused_on_saving(tmp_path):
    with pytest.raises(TeachingError, match="Holder cannot be saved"):
        behind(Holder(pd.Series([{1}, {2}])), Ridge()).save(tmp_path)
    assert not list(tmp_path.iterdir())


def squeezed(column):
    return np.squeeze(column).astype(float)[:, None]


def test_a_step_that_cannot_take_one_row_is_not_taken_for_damage():
    lesson = behind(FunctionTransformer(squeezed), Ridge(), NUMBERS[:, :1], NUMBERS[:, 0])
    back = reloaded(lesson, trusted=[squeezed])
    np.testing.assert_allclose(back.fit().predict(lesson.X), lesson.fit().predict(lesson.X))
