"""The page says what was measured, keeps users' text as text, and its recipe works."""

import base64
import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import LinearSVC

from cases import data
from drawn_cases import CASES, ODD, case, nested_case
from nested_sets import SETS, outputs
from teachset import Report, TeachingError, plot, teach, write_report
from teachset.html import findings
from teachset.html.recipe import recipe
from teachset.plot.scene import make_scene
from teachset.report import ClassFigures


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("page")
    lesson, model, X = case("odd text")
    report = replace(lesson.report, pinned={ODD[0]: ODD[0]}, notes=(ODD[0], "long" * 60))
    classes = ClassFigures(ODD[0], 97, 0, 0.02, 0.06), ClassFigures(ODD[1], 3, 2 / 3, 0, 0.98)
    report = replace(report, classes=classes, worst_class=2 / 3, warnings=(ODD[0],))
    lesson.save(path)
    write_report(path / "report.html", replace(lesson, report=report), model, X)
    return path


@pytest.fixture(scope="module")
def page(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


def retrained(code, folder, monkeypatch):
    monkeypatch.chdir(folder)
    names = {}
    exec(code, names)
    return names["model"]


def test_the_verdict_leads_with_the_reports_figures(page):
    assert re.search("<h1>(.*)</h1>", page)[1].startswith(
        "Fitted to 12 rows in place of 120, the SVC agrees with the target on 98.00% of 100 "
        "held-out rows (at least 93.84%, with 95% confidence), but misses 66.7% of the 3 rows of "
        f"class {ODD[1]}. It "
    )


def test_warnings_come_first_and_notes_beside_the_figures(page):
    assert page.index("<li>longlong") < page.index("<h2>")
    assert page.index(f'<p class="warning">{html.escape(ODD[0])}') < page.index("<h1>")


@pytest.mark.parametrize(
    ("figures", "student_time", "words"),
    [
        ({"rmse": 0.0123, "in_sample": True}, 0.01, "9 in-sample rows with an RMSE of 0.012"),
        ({"parameter_error": 1e-9}, 1.1, "error of 1e-09, and predicts about as fast"),
        ({"disagreement": 1e-6, "disagreement_bound": 0.1}, 0.0123, "99.99%.* 81 times as fast"),
        ({"disagreement": 0, "disagreement_bound": 0.3, "in_sample": True}, 1, "sample rows,"),
        ({"classes": [ClassFigures("a", 4, 0, 0.5, 1)]}, 1, "but .* 50.0% of the rows .* class a"),
        ({"rmse": 1.1, "metric": "rmse", "baseline": 1.0}, 1, "but does no better than one answer"),
        ({"keeps": "probabilities", "probability_error": 0.004}, 1, "mean error of 0.004, and"),
        (
            {"keeps": "probabilities", "probability_error": 0.05, "probability_gap_p99": 0.93},
            1,
            r"mean error of 0.05 \(99th percentile 0.93\)",
        ),
        ({}, 3.0, "not been measured.* takes 3 times as long"),
    ],
)
def test_the_verdict_claims_no_more_than_was_measured(figures, student_time, words):
    lesson, model, _ = case("plane")
    scene = make_scene(replace(lesson, report=Report(size=12, n_eval=9, **figures)), model, None)
    assert re.search(words, findings.verdict(scene, findings.Speed(1000, 1.0, student_time)))


def test_errors_for_each_class_are_the_reports_own(page):
    cells = "".join(f"<td>{cell}</td>" for cell in (ODD[1], 3, "66.67%", "0.00%", "98.00%", 4))
    assert cells in page
    assert "Measured on the same 100 held-out rows" in page


def test_text_stays_text_and_nothing_is_fetched(page):
    assert "<script" not in page
    assert "=</td>" not in page
    assert html.escape(ODD[0]) in page
    assert not re.search(r"http[s:]|href=|url\(", page)
    pictures = [
        base64.b64decode(source.split(",")[1]) for source in re.findall('src="(.*?)"', page)
    ]
    assert len(pictures) == 4
    assert ODD[1] in ElementTree.fromstring(pictures[0]).itertext()


def test_the_pages_own_lines_retrain_the_student(page, folder, monkeypatch):
    lesson, _, X = case("odd text")
    code = html.unescape(re.search("<code>(.*)</code>", page, re.DOTALL)[1])
    scores = retrained(code, folder, monkeypatch).decision_function(X)
    np.testing.assert_allclose(scores, lesson.fit().decision_function(X), atol=1e-9)


# The recipe reads with pandas what was a polars frame.
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("name", CASES)
def test_the_recipe_retrains_every_kind_of_student(name, tmp_path, monkeypatch):
    lesson, _, X = case(name)
    lesson.save(tmp_path)
    code = recipe(lesson)
    assert ("teachset" in code) == (name == "perceptron")
    ours, theirs = lesson.fit(), retrained(code, tmp_path, monkeypatch)
    method = "decision_function" if hasattr(ours, "classes_") else "predict"
    np.testing.assert_allclose(getattr(theirs, method)(X), getattr(ours, method)(X), atol=1e-9)
    assert np.array_equal(getattr(theirs, "classes_", []), getattr(ours, "classes_", []))


@pytest.mark.parametrize("name", SETS)
def test_the_recipe_retrains_nested_learners_on_any_rows(name, tmp_path, monkeypatch):
    lesson = SETS[name]()
    lesson.save(tmp_path)
    code = recipe(lesson)
    assert ("teachset" in code) == ("FrozenLink" in code)
    found = outputs(retrained(code, tmp_path, monkeypatch), lesson.X)
    np.testing.assert_allclose(found, outputs(lesson.fit(), lesson.X), atol=1e-7)


@pytest.mark.parametrize(
    ("name", "learner", "n_pictures"),
    [
        ("link", "SVC", 3),
        ("target", "LinearSVR", 3),
        ("sparse", "SVC", 3),
        ("series", "LinearSVC", 2),
    ],
)
def test_nested_learners_sparse_rows_and_documents_get_a_page(name, learner, n_pictures, tmp_path):
    write_report(tmp_path / "page.html", *nested_case(name))
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    # X has 36 rows. The target was fitted to 12, which only a bare SVC records.
    replaced = " in place of 12" if name == "sparse" else ""
    assert f"<h1>Fitted to 12 rows{replaced}, the {learner} " in page
    assert page.count("<img") == n_pictures
    assert "outputs against the target" in page
    assert "thin line" not in page


def test_a_regressor_without_rows_leaves_no_state_behind(tmp_path):
    lesson, model, _ = case("two outputs")
    with matplotlib.rc_context({"text.usetex": True}):
        write_report(tmp_path / "new" / "page.html", lesson, model)
        assert matplotlib.rcParams["text.usetex"]
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["page.html"]
    assert (
        "12 rows in place of 120, the KernelRidge" in (tmp_path / "new" / "page.html").read_text()
    )
    with pytest.raises(TeachingError, match="not a file"):
        write_report(tmp_path, lesson, model)


@pytest.mark.slow
def test_random_rows_are_drawn_for_a_link_whose_target_never_predicts_a_class(tmp_path):
    rows, labels = data("blobs", 240)
    labels = np.where(np.arange(240) % 30, labels, 0)
    model = CalibratedClassifierCV(LinearSVC(), cv=3).fit(rows, labels)
    assert 0 not in model.predict(rows)
    lesson = teach(model, rows, size=16)
    write_report(tmp_path / "page.html", lesson, model, rows)
    assert "Random rows of X" in (tmp_path / "page.html").read_text(encoding="utf-8")
    ax = plot.curve(lesson, model, rows, ax=matplotlib.figure.Figure().add_subplot())
    assert np.isfinite(ax.lines[1].get_ydata()).all()


# A browser's window cannot be as narrow as a phone, but a frame can.
FRAMES = """<!DOCTYPE html><meta charset="utf-8">
<iframe width="360" srcdoc="PAGE"></iframe><iframe width="1280" srcdoc="PAGE"></iframe>
<script>
onload = () => document.body.textContent = JSON.stringify([0, 1].map(i => {
  const page = frames[i].document, root = page.documentElement;
  const boxes = [...page.querySelectorAll("h1, h2, p, img, figcaption, dd, li, pre, .scroll")]
    .map(element => element.getBoundingClientRect());
  const cross = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
  return {
    overflow: root.scrollWidth - root.clientWidth,
    overlaps: boxes.filter(a => boxes.some(b => a !== b && cross(a, b))).length,
    pictures: [...page.images].filter(image => image.naturalWidth && image.width > 250).length,
  };
}));
</script>"""


def test_the_page_fits_a_phone_and_a_desktop(page, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        pytest.skip("chromium is not on PATH")
    frames, profile = tmp_path / "frames.html", tmp_path / "profile"
    frames.write_text(FRAMES.replace("PAGE", html.escape(page)), encoding="utf-8")
    profile.mkdir()
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        f"--user-data-dir={profile}",
        *["--no-sandbox"] * (os.name == "posix" and os.geteuid() == 0),
    ]
    command = [browser, *flags, "--dump-dom", frames.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    widths = json.loads(re.search("<body>(.*)</body>", shown, re.DOTALL)[1])
    assert widths == [{"overflow": 0, "overlaps": 0, "pictures": 4}] * 2
