"""``verify`` and ``certify``."""

import json
from pathlib import Path

import pytest

from teachset import KernelPerceptron
from teachset.store.models import save_model


@pytest.mark.usefixtures("no_page")
def test_verify_fails_a_folder_with_one_label_flipped(run):
    run("teach moons --size 6 --max-iter 10 -o out")
    line = "verify out --model out/model.skops --data moons --json"
    assert json.loads(run(line).stdout)["met"] is True

    header, first, *rest = Path("out/rows.csv").read_text().splitlines()
    flipped = first[:-1] + {"0": "1", "1": "0"}[first[-1]]
    Path("out/rows.csv").write_text("\n".join([header, flipped, *rest, ""]))
    result = run(line, 1)
    assert json.loads(result.stdout)["met"] is False
    assert "Verification failed" in result.stderr
    run(f"{line} --tolerance 0.01", 1)
    run(f"{line} --tolerance 1")

    Path("out/manifest.json").write_text("{")
    assert "damaged" in run(line, 2).stderr


@pytest.fixture
def upright(run):
    """The perceptron whose boundary is the first axis."""
    save_model(KernelPerceptron.from_coef([0, 1]), Path("model.skops"))


@pytest.mark.usefixtures("upright")
def test_certify_accepts_a_hand_worked_set_and_rejects_it_less_a_row(run):
    Path("rows.csv").write_text("u,v,side\n1,0,1\n-1,0,1\n0,1,1\n")
    assert "The rows teach the model" in run("certify rows.csv --model model.skops").stdout

    Path("rows.csv").write_text("u,v,side\n1,0,1\n0,1,1\n")
    found = json.loads(run("certify rows.csv --model model.skops --json", 1).stdout)
    assert found["teaches"] is False
    assert found["witness"][0] > 0
    assert found["witness"][1] >= -1e-9


@pytest.mark.usefixtures("upright")
def test_certify_drops_no_row(run):
    Path("rows.csv").write_text("u,v,label\n1,0,1\n-1,0,1\n0,1,1\n0,2,7\n")
    assert "Line 5, column 'label': '7'" in run("certify rows.csv --model model.skops", 2).stderr


@pytest.mark.usefixtures("upright", "no_page")
def test_certify_takes_what_teach_wrote(run):
    run("teach --model model.skops -o out")
    for rows in ["out", "out/rows.csv"]:
        assert json.loads(run(f"certify {rows} --model model.skops --json").stdout)["teaches"]
