"""The saved folder: which files it holds, whose they are, and its manifest."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from teachset._util import atomic
from teachset.errors import TeachingError
from teachset.limits import MAX_FILE_BYTES

FORMAT = 3
MANIFEST = "manifest.json"
ROWS = "rows.csv"

PathLike = str | os.PathLike[str]
Writer = Callable[[Path], object]
Manifest = dict[str, Any]

# These describe one set, so they go when it does. A saved model may be the user's only copy.
_OF_ONE_SET = re.compile(r"report\.html|step-\d+\.skops")
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def check_destination(path: PathLike) -> None:
    """Refuse a path that cannot be written, or that holds something teachset did not write."""
    with writing(path):
        folder = Path(path).resolve()
        nearest = next(place for place in (folder, *folder.parents) if place.exists())
        if not nearest.is_dir():
            raise TeachingError(f"Cannot save to {path}: {nearest} is a file. Choose another path.")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise TeachingError(
                f"Cannot save to {path}: there is no permission to write in {nearest}. "
                "Choose another path."
            )
        names = {entry.name for entry in folder.iterdir()} if nearest == folder else set()
    if any(not name.startswith(atomic.PREFIX) for name in names - _LITTER):
        try:
            read_manifest(folder)
        except TeachingError as error:
            raise TeachingError(
                f"{path} is not empty, and is not a folder that this version of teachset wrote, "
                "so it is left as it is. Choose a new or an empty folder."
            ) from error


def write_folder(path: PathLike, manifest: Manifest, files: Mapping[str, Writer]) -> None:
    """Write the files and the manifest, all or none, and keep the user's own files."""
    check_destination(path)
    folder = Path(path).resolve()

    def fill(draft: Path) -> list[str]:
        for name, write in files.items():
            write(draft / name)
        # Only now, since another save may have finished while those were written.
        earlier = _written_earlier(folder)
        digests = {name: _digest(draft / name) for name in files if name != ROWS}
        for name in digests:
            if name not in earlier and (folder / name).exists():
                shutil.copy2(folder / name, draft / _free_name(folder, name))
        stale = [name for name in earlier if name not in files and _OF_ONE_SET.fullmatch(name)]
        kept = {name: digest for name, digest in earlier.items() if name not in stale}
        whole = {"format": FORMAT, "generator": "teachset", **manifest, "files": kept | digests}
        text = json.dumps(whole, indent=1, allow_nan=False)
        (draft / MANIFEST).write_text(text + "\n", encoding="ascii")
        return stale

    with writing(path):
        try:
            atomic.write_folder(folder, fill)
        except atomic.Overtaken as error:
            raise TeachingError(
                f"Another program or thread saved to {path} at the same moment, so this set was "
                "not saved.",
                "Save again to replace that one, or give each its own folder.",
            ) from error


def read_manifest(path: PathLike) -> Manifest:
    folder = Path(path)
    with reading(folder, MANIFEST):
        if not folder.is_dir():
            what = "is a file" if folder.exists() else "does not exist"
            raise TeachingError(f"{path} {what}. Give the folder that holds {MANIFEST} and {ROWS}.")
        if atomic.latest(folder, MANIFEST, Path.stat) is None:
            raise TeachingError(f"{path} is not a saved teaching set: it has no {MANIFEST}.")
        manifest = json.loads(read_file(folder, MANIFEST))
        if not isinstance(manifest, dict) or manifest.get("generator") != "teachset":
            raise TeachingError(
                f"{path} is not a saved teaching set: teachset did not write its {MANIFEST}."
            )
        version = manifest["format"]
        if type(version) is not int or version < 1:
            raise ValueError(f"{version!r} is not a format number")
        if version > FORMAT:
            raise TeachingError(
                f"{path} is in format {version}, which is newer than this teachset reads "
                f"(up to {FORMAT}). Upgrade teachset."
            )
        if not isinstance(manifest["files"], dict):
            raise ValueError("its list of files is malformed")
    return manifest


def read_file(folder: Path, name: str) -> bytes:
    def read(path: Path) -> bytes:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise TeachingError(f"{path} is above the limit of {MAX_FILE_BYTES:,} bytes.")
        return path.read_bytes()

    if (content := atomic.latest(folder, name, read)) is None:
        raise ValueError("the file is missing")
    return content


def is_intact(folder: Path, manifest: Manifest, name: str) -> bool:
    """Tell whether a file is there, and is as teachset wrote it."""
    digest = atomic.latest(folder, name, _digest)
    return digest is not None and digest == manifest["files"].get(name)


@contextmanager
def reading(folder: Path, name: str) -> Iterator[None]:
    """Report whatever goes wrong while one file is interpreted as damage to that file."""
    try:
        yield
    except TeachingError:
        raise
    except OSError as error:
        raise TeachingError(f"Cannot read {folder / name}: {error.strerror}.") from error
    except Exception as error:  # An altered value can fail in any of the libraries that get it.
        cause = f"the entry {error} is missing or unknown" if type(error) is KeyError else error
        raise TeachingError(
            f"{folder / name} is damaged: {cause}. Restore the folder from a copy, or teach again."
        ) from error


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TeachingError(
            f"Cannot write {path}: {error.strerror or error}. Put that right, or choose another "
            "path."
        ) from error


def _written_earlier(folder: Path) -> dict[str, str]:
    """Return the digests of the files that an earlier save wrote, and that are unchanged since."""
    if not (folder / MANIFEST).exists():
        return {}
    manifest = read_manifest(folder)
    present = {entry.name for entry in folder.iterdir()}
    return {
        name: digest
        for name, digest in manifest["files"].items()
        if name in present and is_intact(folder, manifest, name)
    }


def _free_name(folder: Path, name: str) -> str:
    names = (f"{Path(name).stem}.kept-{number}{Path(name).suffix}" for number in count(1))
    return next(name for name in names if not os.path.lexists(folder / name))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
