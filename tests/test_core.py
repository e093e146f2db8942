"""What the architecture promises of the core's objects."""

import ast
import dataclasses
import inspect
import pickle
import textwrap

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from teachset import Exact, Optimize, Progress, Select, teach
from teachset.data.clipping import ClipToData
from teachset.data.space import RowSpace
from teachset.data.split import Split
from teachset.models import Core, Learner, reading
from teachset.models.heads import Head
from teachset.models.losses import Loss
from teachset.models.target import Target
from teachset.objectives import Objective
from teachset.teachers.teacher import Teacher
from teachset.teaching.request import read_request


def kinds_of(base):
    yield base
    for kind in base.__subclasses__():
        if kind.__module__.startswith("teachset."):
            yield from kinds_of(kind)


@pytest.mark.parametrize(
    "base", [Split, RowSpace, Target, Learner, Core, Head, Loss, Objective, Teacher]
)
def test_no_core_object_changes_after_it_is_made(base):
    for kind in kinds_of(base):
        assert not dataclasses.is_dataclass(kind) or kind.__dataclass_params__.frozen, kind
        nodes = ast.walk(ast.parse(textwrap.dedent(inspect.getsource(kind))))
        stores = [
            ast.unparse(node)
            for node in nodes
            if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store)
        ]
        assert not [store for store in stores if store.startswith("self.")], kind


@pytest.mark.parametrize(
    ("final", "options"),
    [
        (LogisticRegression(), {}),
        (LogisticRegression(), {"tolerance": 0.05}),
        (SVC(), {"tolerance": 0.2, "teacher": Select()}),
        (
            CalibratedClassifierCV(SVC(), ensemble=False),
            {"size": 6, "teacher": Optimize(max_iter=4)},
        ),
    ],
)
def test_a_call_reads_the_model_once(final, options, monkeypatch):
    X, y = make_classification(300, 3, n_redundant=0, class_sep=2, random_state=0)
    model, seen = make_pipeline(StandardScaler(), final).fit(X, y), []
    split = reading.split_pipeline
    monkeypatch.setattr(reading, "split_pipeline", lambda one: seen.append(one) or split(one))
    teach(model, X, **options)
    assert sum(one is model for one in seen) == 1


def test_a_progress_that_a_release_pickled_still_opens():
    assert pickle.loads(b"cteachset.report\nProgress\n.") is Progress


@pytest.mark.parametrize(
    ("gap", "mark", "moves"),
    [(None, np.nan, True), (np.nan, np.nan, True), (pd.NA, pd.NA, True), (None, None, False)],
)
def test_objects_with_gaps_move_as_numbers_if_the_steps_fill_nan(gap, mark, moves):
    cells = [gap if i % 10 == 0 else i / 7 for i in range(100)]
    X = pd.DataFrame({"a": pd.Series(cells, dtype=object), "b": np.sin(np.arange(100))})
    strategy = "mean" if mark is np.nan else "most_frequent"
    imputer = SimpleImputer(missing_values=mark, strategy=strategy)
    model = make_pipeline(imputer, SVC()).fit(X, X["b"] > 0)
    made = teach(model, X, size=6, teacher=Optimize(max_iter=10)).X["a"].dropna()
    assert made.isin(X["a"]).all() != moves


@pytest.mark.parametrize("table", [np.asarray, pd.DataFrame])
def test_an_exact_set_with_copies_is_held_once(table):
    X, y = make_classification(2000, random_state=0)
    request = read_request(LogisticRegression(C=0.01).fit(table(X), y), table(X))
    draft = Exact()._build(request.job(request.own_learner))
    assert len(draft) > len(np.unique(draft.points, axis=0))
    assert np.shares_memory(np.asarray(draft.X), draft.points)


def test_a_column_that_mixes_truth_values_and_numbers_is_kept_within_its_range():
    X = pd.DataFrame({"a": pd.Series([True, 2, 3.5, 0] * 5, dtype=object)})
    assert ClipToData(X)(pd.DataFrame({"a": [-1.0, 9.0]}))["a"].tolist() == [0, 3.5]
