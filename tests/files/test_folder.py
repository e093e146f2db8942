"""Nothing is lost or half-written, and damage gets a clear error."""

import errno
import itertools
import json
import os
import re
import shutil
import tempfile
from functools import partial, reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from nested_sets import behind, link
from saved_sets import edit_manifest, make_set, reloaded
from teachset import TeachingError, load, write_report
from teachset._util.atomic import write_file
from teachset.store.folder import check_destination
from teachset.teaching_set import save_folder

OLD = make_set()
NEW = make_set(X=np.eye(3), y=np.array([5, 6, 7]))
KEPT = Path(__file__).with_name("format1") / "svc"


def text(content):
    return lambda path: path.write_text(content)


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def edit_rows(folder, old, new):
    path = folder / "rows.csv"
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))


@pytest.mark.parametrize("name", ["thesis.tex", "rows.csv", "manifest.json"])
def test_a_foreign_folder_is_never_replaced(name, tmp_path):
    (tmp_path / name).write_text('{"format": 1}')
    for call in (check_destination, OLD.save):
        with pytest.raises(TeachingError, match="left as it is"):
            call(tmp_path)
    assert contents(tmp_path) == {name: b'{"format": 1}'}


def test_a_file_or_a_locked_folder_is_refused(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    for path in (tmp_path / "file", tmp_path / "file" / "below"):
        with pytest.raises(TeachingError, match="is a file"):
            check_destination(path)
    monkeypatch.setattr(os, "access", lambda *args: False)
    with pytest.raises(TeachingError, match="no permission"):
        check_destination(tmp_path / "new")


def test_new_parents_links_and_the_working_folder(tmp_path, monkeypatch):
    OLD.save(tmp_path / "a" / "b")
    (tmp_path / "link").symlink_to(tmp_path / "a" / "b")
    NEW.save(tmp_path / "link")
    assert len(load(tmp_path / "a" / "b")) == 3
    monkeypatch.chdir(tmp_path / "link")
    OLD.save(".")
    assert len(load(".")) == 4


def test_users_files_and_the_model_are_kept_and_a_stale_page_is_not(tmp_path):
    save_folder(OLD, tmp_path, {"report.html": text("old"), "model.skops": text("model")})
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "mine.txt").write_text("mine")
    NEW.save(tmp_path)
    assert set(contents(tmp_path)) == {"manifest.json", "rows.csv", "model.skops", "notes"}
    assert (tmp_path / "notes" / "mine.txt").read_text() == "mine"


def test_a_users_file_is_set_aside_when_its_name_is_needed(tmp_path):
    save_folder(OLD, tmp_path, {"report.html": text("old")})
    (tmp_path / "model.skops").write_text("mine")
    save_folder(NEW, tmp_path, {"report.html": text("new"), "model.skops": text("fitted")})
    others = {name: data for name, data in contents(tmp_path).items() if len(data) < 9}
    assert others == {
        "report.html": b"new",
        "model.skops": b"fitted",
        "model.kept-1.skops": b"mine",
    }


@pytest.mark.parametrize("exists", [True, False])
def test_a_full_disk_changes_nothing(exists, tmp_path):
    def fill(path):
        path.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    if exists:
        OLD.save(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(TeachingError, match="No space left"):
        save_folder(NEW, tmp_path if exists else tmp_path / "new", {"report.html": fill})
    assert contents(tmp_path) == before


def test_a_kill_at_any_step_leaves_the_old_set_or_the_new(tmp_path, monkeypatch):
    # A copy taken before a call to the file system is what a kill at that moment would leave.
    folder, numbers, copies = tmp_path / "set", itertools.count(), []
    save_folder(OLD, folder, {"report.html": text("old")})
    (folder / "mine.txt").write_text("mine")

    def copying(call):
        def wrapped(*args, **options):
            copies.append(shutil.copytree(folder, tmp_path / str(next(numbers))))
            return call(*args, **options)

        return wrapped

    with monkeypatch.context() as patch:
        for name in ("fsync", "rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, copying(getattr(os, name)))
        NEW.save(folder)

    sizes = [len(load(copy)) for copy in copies]
    assert sizes == sorted(sizes, reverse=True)
    assert set(sizes) == {3, 4}
    for copy in copies:
        assert not load(copy).report.notes
        OLD.save(copy)
        assert len(load(copy)) == 4
        assert (copy / "mine.txt").read_text() == "mine"
        assert not (copy / "report.html").exists()


@pytest.mark.parametrize("exists", [True, False])
def test_of_two_saves_at_once_one_wins_and_the_other_says_why(exists, tmp_path, monkeypatch):
    folder, rename = tmp_path / "set", Path.rename
    if exists:
        OLD.save(folder)

    def overtaken(draft, place):
        monkeypatch.undo()
        with monkeypatch.context() as patch:
            patch.setattr("teachset._util.atomic._finish", lambda folder: None)
            NEW.save(folder)
        return rename(draft, place)

    monkeypatch.setattr(Path, "rename", overtaken)
    with pytest.raises(TeachingError, match="at the same moment, so this set was not saved"):
        OLD.save(folder)
    assert len(load(folder)) == 3
    OLD.save(folder)
    assert set(contents(folder)) == {"manifest.json", "rows.csv"}


def test_a_slow_save_removes_the_page_of_one_that_overtook_it(tmp_path):
    def slow(path):
        save_folder(NEW, tmp_path, {"report.html": text("of the other set")})
        path.write_text("model")

    save_folder(OLD, tmp_path, {"model.skops": slow})
    assert len(load(tmp_path)) == 4
    assert set(contents(tmp_path)) == {"manifest.json", "rows.csv", "model.skops"}


def test_old_drafts_are_swept_away(tmp_path):
    for name in ("old", "live"):
        (tmp_path / f".teachset-draft-{name}").mkdir()
    os.utime(tmp_path / ".teachset-draft-old", (0, 0))
    OLD.save(tmp_path)
    assert set(contents(tmp_path)) == {".teachset-draft-live", "manifest.json", "rows.csv"}


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.EIO, "failed")

    write_file(tmp_path / "page", b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="failed"):
        write_file(tmp_path / "page", b"new")
    assert contents(tmp_path) == {"page": b"old"}


def test_an_edited_label_loads_with_a_note(tmp_path):
    OLD.save(tmp_path)
    edit_rows(tmp_path, b"0.2,1\n", b"0.2,12\n")
    edit_rows(tmp_path, b"1.75,12\n", b"1.75,12")
    back = load(tmp_path)
    assert back.y.tolist() == [12, 12, 1, 12]
    assert "edited" in back.report.notes[0]


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["learner", "settings", "steps", 1, "tuple", 1, "settings", "gamma"], 8.5),
        (["frozen", 0, "fitted", "mean_", "array", 0], 7.0),
        (["X", "dtype"], "<f2"),
    ],
    ids=["setting", "step", "type"],
)
def test_an_edited_learner_loads_with_a_note_that_travels_with_it(path, value, tmp_path):
    behind(StandardScaler(), SVC(gamma=0.5)).save(tmp_path)
    with edit_manifest(tmp_path):
        pass  # It is laid out afresh, which is no edit.
    assert not load(tmp_path).report.notes
    with edit_manifest(tmp_path) as manifest:
        reduce(getitem, path[:-1], manifest)[path[-1]] = value
    edited = reloaded(load(tmp_path))
    assert edited.report.notes[0].startswith("manifest.json was edited")
    with pytest.warns(UserWarning, match="manifest.json was edited"):
        edited.to_c(tmp_path / "model.c")
    assert "manifest.json was edited" in (tmp_path / "model.c").read_text()


def test_a_manifest_without_its_digest_is_damaged(tmp_path):
    OLD.save(tmp_path)
    with edit_manifest(tmp_path) as manifest:
        del manifest["digest"]
    with pytest.raises(TeachingError, match="'digest' is missing"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("rows.csv", r"\n[\d.]+", r"\nnan"),
        ("rows.csv", r",1\n", r",0\n"),
        ("manifest.json", r'"max_iter": -1', '"max_iter": -4'),
        ("manifest.json", r'"scale_"', '"scal_"'),
        ("manifest.json", r'"decides": "probabilities"', '"decides": "scores", "curve": null'),
    ],
    ids=["no number", "one class", "setting", "step", "link"],
)
def test_a_set_that_damage_has_made_unfit_gets_our_own_error(name, old, new, tmp_path):
    intact = behind(StandardScaler(), link(SVC()))
    intact.save(tmp_path)
    (tmp_path / name).write_text(re.sub(old, new, (tmp_path / name).read_text()))
    lesson = load(tmp_path)
    for use in (
        lesson.fit,
        partial(lesson.to_c, tmp_path / "model.c"),
        partial(write_report, tmp_path / "page.html", lesson, intact.fit()),
    ):
        with pytest.raises(TeachingError, match=r"may be damaged\. Restore the folder"):
            use()


def test_an_edited_label_is_not_cut_to_the_old_width(tmp_path):
    make_set(y=np.array(list("abab"))).save(tmp_path)
    edit_rows(tmp_path, b",a\n", b",apple\n")
    assert load(tmp_path).y[0] == "apple"


def test_line_ends_and_a_byte_order_mark_are_no_edit(tmp_path):
    OLD.save(tmp_path)
    edit_rows(tmp_path, b"\n", b"\r\n")
    edit_rows(tmp_path, b"x0", b"\xef\xbb\xbfx0")
    assert load(tmp_path).report == OLD.report


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"x0,x1", b"x1,x0", "header"),
        (b"0.25,", b"", "row 2 has 2 cells"),
        (b"0.25", b"word", "row 2 of the float column 'x1' holds 'word'"),
        (b"0.25", b"", "row 2 of the float column"),
        (b"0.25", b"\xff", "decode"),
        (b"0.25,12", b"0.25,1.5", "integer column 'label'"),
        (b"0.3,1.0,1\n", b"", "3 rows, and 4 were saved"),
    ],
)
def test_damaged_rows(old, new, cause, tmp_path):
    OLD.save(tmp_path)
    edit_rows(tmp_path, old, new)
    with pytest.raises(TeachingError, match=rf"rows\.csv is damaged: .*{cause}"):
        load(tmp_path)


@settings(max_examples=60)
@given(st.sampled_from(["rows.csv", "manifest.json"]), st.integers(2, 5) | st.integers(2, 10**6))
def test_every_truncation_is_an_error(name, cut):
    with tempfile.TemporaryDirectory() as folder:
        OLD.save(folder)
        path = Path(folder, name)
        path.write_bytes(path.read_bytes()[: -2 - (cut - 2) % path.stat().st_size])
        with pytest.raises(TeachingError, match=f"{name} is damaged"):
            load(folder)


@settings(max_examples=150)
@given(st.data(), st.sampled_from([None, -1, 2.5, "x", [], {}, [[]], True, 10**30]))
def test_an_altered_manifest_opens_or_gets_a_clear_error(data, value):
    with tempfile.TemporaryDirectory() as name:
        folder = shutil.copytree(KEPT, Path(name, "set"))
        with edit_manifest(folder) as node:
            while True:
                key = data.draw(
                    st.sampled_from(list(node if type(node) is dict else range(len(node))))
                )
                if not (node[key] and type(node[key]) in (dict, list) and data.draw(st.booleans())):
                    break
                node = node[key]
            node[key] = value
        try:
            lesson = load(folder)
        except TeachingError as error:
            message = str(error)
        else:
            assert lesson.X.shape == (len(lesson), 2)
            assert "rows" in str(lesson.report)
            return
        assert str(folder) in message


def test_a_newer_format_is_neither_read_nor_replaced(tmp_path):
    OLD.save(tmp_path)
    with edit_manifest(tmp_path) as manifest:
        manifest["format"] = 99
    with pytest.raises(TeachingError, match=r"format 99.*Upgrade"):
        load(tmp_path)
    with pytest.raises(TeachingError, match="left as it is"):
        NEW.save(tmp_path)
    assert json.loads((tmp_path / "manifest.json").read_text())["format"] == 99


def test_what_is_not_a_saved_set(tmp_path):
    OLD.save(tmp_path / "set")
    (tmp_path / "set" / "rows.csv").unlink()
    for name, cause in [
        ("absent", "does not exist"),
        ("set/manifest.json", "is a file"),
        (".", "has no manifest"),
        ("set", "file is missing"),
    ]:
        with pytest.raises(TeachingError, match=cause):
            load(tmp_path / name)
