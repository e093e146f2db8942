import json
import math
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import teachset
from teachset._util.progress import progress_bar
from teachset.cli import main
from teachset.cli.fitting import target
from teachset.cli.output import message, print_json
from teachset.report import ClassFigures
from teachset.wording import Words


def test_help_and_version_import_no_numerical_library():
    script = (
        "import sys; from teachset.cli import main\n"
        "for line in ['--version', '--help', *(f'{name} --help' for name in main.commands)]:\n"
        "    main(line.split(), standalone_mode=False)\n"
        "print({'sklearn', 'pandas', 'numpy'} & set(sys.modules))"
    )
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert out.startswith(f"teachset {teachset.__version__}\n")
    assert out.count("Example") == 10
    assert out.endswith("set()\n")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("", "Missing argument DATA"),
        ("irs", "no file irs"),
        ("iris --alpha 1", "--alpha does not apply to svc"),
        ("iris --degree 2", "--degree does not apply to svc with the rbf kernel"),
        ("iris --fit logistic --kernel rbf", "--kernel does not apply"),
        ("iris --kernel laplacian", "svc takes --kernel"),
        ("iris --gamma 1 --sigma 1", "one of them"),
        ("iris --tolerance nan", "not a finite number"),
        ("iris --teacher select --paired", "--paired is for --teacher exact"),
        ("iris --teacher optimize --weighted", "--weighted is for --teacher exact or select"),
        ("iris --teacher select --decimals 0", "--decimals is for --teacher optimize"),
        ("iris --decimals some", "a whole number, or data"),
        ("iris --class-weight 3", "such as 1:3"),
        ("iris --class-weight rose:3", "--class-weight names 'rose'"),
        ("iris --model data.csv --learner auto --gamma 1", "chooses its own settings"),
        ("iris --learner svc", "--learner needs --model"),
        ("iris --model data.csv --fit svc", "--fit does not apply"),
        ("iris --model data.csv --gamma 1", "--gamma does not apply"),
        ("iris --model data.csv", "not a model file"),
        ("iris --fit perceptron", "--classes setosa,versicolor"),
        ("iris --classes setosa,rose", "'rose'"),
        ("iris --fit ridge", "predicts a number"),
        ("iris --label 1", "--fit one of ridge"),
        ("iris --label colour", "no column 'colour'"),
        ("data.csv", "line 3 has 1 field"),
        ("iris --fit logistic --libsvm rows.svm", "is for svc and svr"),
        ("data.csv --libsvm data.csv", "would overwrite"),
    ],
)
def test_wrong_usage_exits_with_2_and_writes_nothing(run, flags, words):
    Path("data.csv").write_text("a,b\n1,2\n3\n5,6\n")
    assert words in run(f"teach {flags} -o out", 2).stderr
    assert not Path("out").exists()


@pytest.mark.parametrize("output", ["mine", "mine/notes.txt", "mine/notes.txt/out"])
def test_an_unusable_folder_is_refused_before_any_work(run, output):
    Path("mine").mkdir()
    Path("mine/notes.txt").write_text("keep")
    assert run(f"teach iris -o {output}", 2).stdout == ""
    assert Path("mine/notes.txt").read_text() == "keep"


def test_ctrl_c_exits_cleanly(run, monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    monkeypatch.setattr(target, "fit_target", interrupt)
    assert run("teach iris -o out", 130).stderr == "Interrupted.\n"
    assert not Path("out").exists()


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal_and_reads_no_markup(capsys, monkeypatch, terminal):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    with progress_bar("starting") as show:
        show(teachset.Progress("[/bold]", 1, 2))
    out, err = capsys.readouterr()
    assert out == ""
    assert "[/bold]" in err if terminal else err == ""


def test_reproduce_passes_its_folders_on_and_prints_the_notes(run, monkeypatch):
    from teachset import paper

    def reproduce(folder, data_dir, progress):
        return [f"{folder} from {data_dir}"]

    monkeypatch.setattr(paper, "reproduce", reproduce)
    Path("data").mkdir()
    assert "figures from data\n" in run("reproduce --data-dir data -o figures").stdout


def test_a_scheduler_that_cannot_be_reached_is_named(run, monkeypatch):
    def client(address):
        raise OSError("Timed out")

    monkeypatch.setitem(sys.modules, "distributed", SimpleNamespace(Client=client))
    assert "scheduler at there" in run("teach iris --scheduler there -o out", 2).stderr
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "'dask' extra" in run("teach iris --scheduler there -o out", 2).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.slow
def test_ctrl_c_does_not_wait_for_the_targets_fit(tmp_path):
    script = (
        "import signal, threading, time\n"
        "from sklearn.svm import SVC\n"
        "from teachset.cli import main\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "def fit(*args, **kwargs):\n"
        "    time.sleep(0.2)\n"
        "    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)\n"
        "    time.sleep(600)\n"
        "SVC.fit = fit\n"
        "main('teach iris -o out'.split())"
    )
    command = [sys.executable, "-c", script]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=120)
    assert (result.returncode, result.stderr) == (130, "Interrupted.\n")
    assert not list(tmp_path.iterdir())


@pytest.mark.usefixtures("no_page")
def test_a_reader_that_leaves_does_not_cost_the_set(tmp_path, monkeypatch):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        line = ["teach", "iris", "--fit", "ridge-classifier", "-o", str(tmp_path / "out")]
        assert main(line, standalone_mode=False) is None
    assert teachset.load(tmp_path / "out").report.disagreement == 0


def test_options_are_spelt_as_flags_and_users_text_is_left_alone(capsys):
    advice = Words("Pass {select} for {name}.", name="size=3 {X}")
    assert (
        message(teachset.TeachingError("No.", advice))
        == "No. Pass --teacher select for size=3 {X}."
    )
    classes = (ClassFigures(np.int64(7), 3, 0.0, 0.5, math.inf),)
    print_json(teachset.Report(size=2, classes=classes, warnings=(advice,)))
    found = json.loads(capsys.readouterr().out)
    assert found["warnings"] == ["Pass --teacher select for size=3 {X}."]
    assert found["classes"] == [{"label": 7, "rows": 3, "missed": 0, "added": 0.5, "bound": "inf"}]
