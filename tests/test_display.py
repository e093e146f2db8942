"""What a notebook shows, and the progress bar."""

import html
import io
import re
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from nested_sets import SETS
from saved_sets import make_set
from teachset import Progress, Report
from teachset._util.progress import progress_bar
from teachset.report import ClassFigures

ODD = "<script>$a$ & b</script>"
REPORT = Report(
    size=40,
    n_eval=1000,
    disagreement=0.007,
    disagreement_bound=0.013,
    worst_class=0.9,
    classes=(
        *(ClassFigures(i, 110, 0, 0.01, 0.04) for i in range(9)),
        ClassFigures(ODD, 10, 0.9, 0, 1),
    ),
    warnings=(ODD,),
    notes=(ODD,) * 5,
    pinned={ODD: "why"},
)


def cells(page):
    lines = re.findall("<tr>(.*?)</tr>", page)
    return [list(map(html.unescape, re.findall("<t[dh] .*?>(.*?)</t", line))) for line in lines]


@pytest.mark.parametrize(
    ("report", "line"),
    [
        (REPORT, "40 rows, disagreement 0.70%, worst class 90.00%, 1 warning"),
        (Report(size=1, parameter_error=1e-9), "1 row, parameter error 1e-09"),
        (
            Report(size=2, rmse=1, max_error=2, metric="max", met=False),
            "2 rows, max error 2, not met",
        ),
    ],
)
def test_repr_is_one_line_that_hides_no_lost_class(report, line):
    assert repr(report) == f"<Report: {line}>"
    assert repr(make_set(report=report)) == f"<TeachingSet: {line}>"


def test_a_set_shows_as_short_escaped_tables():
    X = pd.DataFrame(np.full((40, 30), 1 / 3)).rename(columns={0: ODD})
    page = make_set(X=X, y=np.array([ODD, "b"] * 20), report=REPORT)._repr_html_()
    assert "<script" not in page
    lines = cells(page)
    assert lines[0] == ["warning", ODD]
    assert [ODD, "10", "90.00%", "0.00%", "100.00%"] in lines
    assert lines[-9][:3] == ["label", ODD, "1"]
    assert lines[-8] == [ODD, *["0.33333"] * 10]
    assert "The first 8 of 40 rows and 10 of 30 features." in page
    assert cells(REPORT._repr_html_()) == lines[:-9]


def test_documents_and_sparse_rows_show():
    assert cells(SETS["series"]()._repr_html_())[-9:-7] == [
        ["label", "review"],
        ["0", "warm dry day"],
    ]
    lesson = SETS["sparse"]()
    lesson = replace(lesson, X=type(lesson.X)(([0.5], ([0], [70_000])), lesson.X.shape))
    assert cells(lesson._repr_html_())[-8:-6] == [["0", "70000:0.5"], ["1", ""]]


@pytest.mark.slow
def test_showing_a_set_does_not_import_matplotlib():
    code = (
        "import sys, numpy as np, teachset as t\n"
        "t.TeachingSet(X=np.eye(2), y=np.arange(2), report=t.Report(size=2), _learner=None)"
        "._repr_html_()\n"
        "assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def count_to_eight(**options):
    with progress_bar("starting", **options) as show:
        for done in range(1, 9):
            show(Progress("[b]<i>", done, 8))


def test_a_pipe_gets_plain_lines_only_when_asked(capsys):
    count_to_eight()
    assert capsys.readouterr() == ("", "")
    count_to_eight(always=True)
    assert capsys.readouterr() == ("", "".join(f"[b]<i>: {n} of 8\n" for n in (1, 2, 4, 6, 8)))


def test_a_closed_pipe_does_not_stop_the_work(monkeypatch):
    tried = []

    def write(text):
        tried.append(text)
        raise BrokenPipeError

    monkeypatch.setattr(sys, "stderr", SimpleNamespace(isatty=lambda: False, write=write))
    count_to_eight(always=True)
    assert len(tried) == 5


def test_a_terminal_gets_a_bar(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    count_to_eight()
    assert re.search(r"\[b\]<i> .*100%", terminal.getvalue())


def test_a_notebook_gets_one_element_that_is_updated_and_then_cleared(monkeypatch):
    frames = []

    def display(frame, raw, display_id=None):
        frames.append(frame["text/html"])
        return SimpleNamespace(update=display)

    shell = SimpleNamespace(kernel=None)
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    count_to_eight()
    assert frames[1] == '<progress value="1" max="8"></progress> [b]&lt;i&gt;'
    assert frames[-1] == ""
