from functools import partial
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from sklearn.datasets import make_moons

from teachset import NotTeachable, Optimize, Taylor, TeachingError, paper, teach
from teachset.paper import appendix, data, exact_figures, gaussian_figures

X, Y = make_moons(150, noise=0.3, random_state=1)


@pytest.fixture(autouse=True)
def offline_and_small(monkeypatch):
    def no_network(**_):
        raise URLError("no network in tests")

    monkeypatch.setattr(data, "fetch_openml", no_network)
    monkeypatch.setattr(appendix, "DEGREES", (2, 5, 12))
    monkeypatch.setattr(appendix, "RUNS", 2)
    monkeypatch.setattr(appendix, "OPTIMIZED_SIZES", (6,))
    monkeypatch.setattr(appendix, "Optimize", partial(Optimize, max_iter=4))


@pytest.mark.slow
def test_without_banana_the_rest_is_written_with_its_failures(tmp_path, monkeypatch):
    def fail_at_degree_2(*args, teacher, **options):
        if teacher.degree == 2:
            raise NotTeachable("No boundary.")
        return teach(*args, teacher=teacher, **options)

    monkeypatch.setattr(appendix, "teach", fail_at_degree_2)
    (tmp_path / "mine.txt").write_text("kept")
    steps = []
    notes = paper.reproduce(tmp_path, progress=steps.append)

    assert "no network in tests" in notes[0]
    assert "2 of the 6 runs found no set" in notes[1]
    assert steps[-1].done == steps[-1].total
    figures = [f"figure{number}.png" for number in range(1, 6)]
    assert sorted(p.name for p in tmp_path.iterdir()) == ["appendix_e.csv", *figures, "mine.txt"]
    assert all(imread(tmp_path / name)[..., :3].std() > 0.05 for name in figures)

    table = pd.read_csv(tmp_path / "appendix_e.csv")
    assert table.dataset.value_counts().to_dict() == {"moons": 6, "circles": 6, "iris": 6}
    assert ((table.status == "failed") == (table.degree == 2)).all()
    assert (table.risk_gap.isna() == (table.reason == "No boundary.")).all()
    assert table[table.degree == 12].risk_gap.max() < 1e-3


def test_a_run_is_measured_against_the_true_labels_and_lies_on_the_drawn_boundary():
    experiment = appendix.experiment(data.Dataset("noisy", X, Y), lambda *_: None)
    lesson = experiment.lessons(5)[0]
    risks = [
        np.maximum((1 - 2 * Y) * model.decision_function(X), 0).mean()
        for model in (experiment.target, lesson.fit())
    ]
    assert min(risks) > 0
    assert lesson.report.risk_gap == pytest.approx(abs(risks[0] - risks[1]))
    assert len(lesson) == len(teach(experiment.target, X, teacher=Taylor(5), X_eval=X))
    assert np.abs(gaussian_figures.truncated(experiment, 5, lesson.X[:-2])).max() < 1e-12


def test_each_threshold_learner_finds_the_threshold():
    titles = [ax.get_title() for ax in exact_figures.thresholds().axes]
    assert [title.split("learns ")[1] for title in titles] == ["0.400"] * 3


def test_banana_from_a_folder_is_the_same_as_from_openml(tmp_path, monkeypatch):
    table = pd.DataFrame({"x1": X[:, 0], "x2": X[:, 1], "label": 2.0 * Y - 1})
    table.to_csv(tmp_path / "banana.csv", index=False)
    local, _ = data.load_datasets(tmp_path)
    monkeypatch.setattr(data, "fetch_openml", lambda **_: (X, np.array(["1", "2"], object)[Y]))
    fetched, notes = data.load_datasets(None)
    assert not notes
    for datasets in (local, fetched):
        assert [each.name for each in datasets] == ["moons", "circles", "banana", "iris"]
        np.testing.assert_allclose(datasets[2].X, X)
        np.testing.assert_array_equal(datasets[2].y, Y)


@pytest.mark.parametrize(
    ("text", "message"),
    [(None, "holds no banana.csv"), ("x,label\n1,0\n2,1\n", "is not Banana")],
)
def test_bad_data_leaves_nothing_behind(tmp_path, text, message):
    if text is not None:
        (tmp_path / "banana.csv").write_text(text)
    with pytest.raises(TeachingError, match=message):
        paper.reproduce(tmp_path / "out", tmp_path)
    assert {path.name for path in tmp_path.iterdir()} <= {"banana.csv"}


def test_a_folder_that_cannot_be_made_fails_before_the_work(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(TeachingError, match="Cannot write"):
        paper.reproduce(tmp_path / "file", progress=pytest.fail)
