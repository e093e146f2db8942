"""Folders written once, formats 1 and 2 with scikit-learn 1.7. Users' own must open as these do."""

from pathlib import Path

import numpy as np
import pytest

from nested_sets import outputs
from saved_sets import reloaded
from teachset import Report, load
from teachset.report import ClassFigures

HERE = Path(__file__).parent
KEPT = sorted(f"{path.parent.name}/{path.stem}" for path in HERE.glob("format*/*.txt"))


@pytest.mark.parametrize("name", KEPT)
def test_kept_folders_load_and_refit_to_the_outputs_listed_beside_them(name):
    lesson = load(HERE / name)
    assert lesson.report.notes == (f"Kept as an example of format {name[6]}.",)
    for student in (lesson.fit(), reloaded(lesson).fit()):
        if name.startswith("format1"):
            found = getattr(student, "decision_function", student.predict)(lesson.X)
        else:
            found = outputs(student, lesson.X)
        np.testing.assert_allclose(found, np.loadtxt(HERE / f"{name}.txt"), atol=5e-3)


def test_a_report_of_format_1_opens_whole():
    assert load(HERE / "format1/svc").report == Report(
        size=6,
        n_eval=100,
        disagreement=0.01,
        disagreement_bound=0.0466,
        metric="disagreement",
        tolerance=0.02,
        met=True,
        pinned={"gamma": "fixed"},
        notes=("Kept as an example of format 1.",),
    )


def test_a_report_of_format_2_opens_whole():
    report = load(HERE / "format2/link").report
    assert report.classes[1] == ClassFigures(1, 10, 0.2, 0.0, 0.507)
    assert (report.worst_class, report.probability_error, report.baseline) == (0.2, 0.01, 0.18)
    assert report.warnings == ("Only 10 rows of class 1.",)


def test_a_report_of_format_3_opens_whole():
    report = load(HERE / "format3/rates").report
    assert (report.score_gap_p99, report.probability_gap_p99) == (0.4, 0.07)
