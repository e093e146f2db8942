"""Writes that either happen whole or do not happen.

No portable call swaps two folders, and a swap would fail on a mount point and strand a shell
that stands in the folder. So an existing folder is updated as a database is: the new files are
written beside the old, one rename commits them all, and they are then moved into place. Readers
go through `latest`, and so see the new files from the moment of the commit.
"""

import errno
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from teachset.errors import TeachingError

T = TypeVar("T")

PREFIX = ".teachset-"
_COMMITTED = f"{PREFIX}committed"
_DRAFT = f"{PREFIX}draft-"
_DELETE = f"{PREFIX}delete-"
_ABANDONED_AFTER = 24 * 3600

_TAKEN = (errno.ENOTEMPTY, errno.EEXIST)


class Overtaken(Exception):
    """Another writer committed to the same folder first, and nothing of this write was kept."""


def write_file(path: Path, content: bytes) -> None:
    """Create or replace one file."""
    path = path.resolve()
    draft = _draft_in(path.parent)
    try:
        draft.write_bytes(content)
        if path.is_file():
            shutil.copymode(path, draft)
        _flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_output(path: Path, content: bytes) -> None:
    """Write a file that the user named, or say why it cannot be."""
    try:
        write_file(path, content)
    except OSError as error:
        advice = "Name a file in a folder that you can write to."
        raise TeachingError(f"Cannot write {path}: {error.strerror}.", advice) from error


def write_folder(folder: Path, write: Callable[[Path], Iterable[str]]) -> None:
    """Create a folder, or replace some of its files together and leave the rest alone.

    ``write`` fills the empty folder that it is given, and returns the names of files to delete.
    """
    exists = folder.exists()
    home = folder if exists else folder.parent
    home.mkdir(parents=True, exist_ok=True)
    _finish(folder)
    _sweep(home)
    draft = _draft_in(home)
    try:
        draft.mkdir()
        for name in write(draft):
            (draft / f"{_DELETE}{name}").touch()
        for path in [*draft.iterdir(), draft]:
            _flush(path)
        try:
            draft.rename(folder / _COMMITTED if exists else folder)
        except OSError as error:
            if error.errno in _TAKEN:
                raise Overtaken from error
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    _flush(home)
    _finish(folder)


def latest(folder: Path, name: str, read: Callable[[Path], T]) -> T | None:
    """Read a file's latest version, even while its writer moves it, or after that was killed."""
    for path in (folder / _COMMITTED / name, folder / name):
        with suppress(FileNotFoundError):
            if path.is_file():
                return read(path)
    return None


def _finish(folder: Path) -> None:
    """Move committed files into place. Another writer may be doing the same."""
    committed = folder / _COMMITTED
    if committed.is_symlink() or not committed.is_dir():
        return
    try:
        for path in sorted(committed.iterdir()):
            with suppress(FileNotFoundError):
                if path.name.startswith(_DELETE):
                    (folder / path.name.removeprefix(_DELETE)).unlink(missing_ok=True)
                    path.unlink()
                else:
                    path.replace(folder / path.name)
        _flush(folder)
        committed.rmdir()
    except OSError as error:
        if error.errno not in (errno.ENOENT, *_TAKEN):
            raise


def _sweep(home: Path) -> None:
    """Delete the drafts of killed writers. A recent one may belong to a live writer."""
    for draft in home.glob(f"{_DRAFT}*"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER:
                shutil.rmtree(draft)


def _draft_in(folder: Path) -> Path:
    # Not `tempfile`, whose files only their owner can read.
    return folder / f"{_DRAFT}{secrets.token_hex(8)}"


def _flush(path: Path) -> None:
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
