"""The parts of a teaching set, to a folder and back. The format is set out in docs/format.md."""

import copy
import dataclasses
import hashlib
import json
import platform
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from teachset._util.arrays import Floats, Ints
from teachset._util.quiet import expected_warnings
from teachset._util.version import __version__
from teachset.data.frames import Rows
from teachset.errors import TeachingError
from teachset.limits import MAX_FILE_BYTES, check_shape
from teachset.report import EDITED, Report
from teachset.store import containers, folder, learner, records, rows
from teachset.store.folder import MANIFEST, ROWS, Manifest, PathLike, Writer
from teachset.store.values import Json, decode, encode
from teachset.wording import Words


class Parts(TypedDict):
    """The fields of a `TeachingSet`."""

    X: Rows
    y: NDArray[Any]
    sample_weight: Floats | None
    indices: Ints | None
    report: Report
    _learner: Any
    _label_name: str
    _zero_based: bool
    _folder: str | None
    _method: Json


_Column = TypedDict(
    "_Column",
    {
        "header": str,
        "type": str,
        "missing": NotRequired[str],
        "except": NotRequired[dict[str, str]],
    },
)


class _Cells(TypedDict):
    count: int
    columns: list[_Column]
    digest: str
    last_cell: str


class _Container(TypedDict, total=False):
    kind: str
    width: int
    flat: bool
    n_columns: int


class _Entries(TypedDict):
    """What a manifest of any format must hold. The learner is checked as it is rebuilt."""

    versions: dict[str, str]
    report: Report
    rows: _Cells
    X: _Container
    sample_weight: NotRequired[_Container]
    y: _Container
    zero_based: NotRequired[bool]
    files: dict[str, str]


def save(parts: Parts, path: PathLike, extras: Mapping[str, Writer]) -> None:
    X, y, weights = parts["X"], np.asarray(parts["y"]), parts["sample_weight"]
    layout, columns = {}, []
    for name, table in [("X", X), ("sample_weight", weights), ("y", y)]:
        if table is not None:
            values = containers.columns_of(table)
            layout[name] = containers.describe(table) | {"width": len(values)}
            columns += values
    header = rows.header(X, y, weights is not None, parts["_label_name"])
    try:
        content, table = rows.write_rows(header, columns)
    except UnicodeEncodeError as error:
        raise TeachingError(f"The set holds text that is not valid Unicode: {error}.") from error
    if len(content) > MAX_FILE_BYTES:
        raise TeachingError(
            f"The set's rows take {len(content):,} bytes, above the limit of {MAX_FILE_BYTES:,} "
            "for a file that can be opened again.",
            "Teach with fewer rows.",
        )
    described = learner.describe(parts["_learner"])
    libraries = {name: version(name) for name in ("scikit-learn", "numpy", "scipy", "skops")}
    manifest = {
        "versions": {"teachset": __version__, "python": platform.python_version(), **libraries},
        "report": records.written(parts["report"], Report),
        "learner": described.learner,
        "rows": table,
        **layout,
        "label_name": encode(parts["_label_name"]),
        "indices": encode(parts["indices"]),
        "frozen": described.frozen,
        **({"zero_based": True} if parts["_zero_based"] else {}),
        **({"condensed": parts["_method"]} if parts["_method"] else {}),
    }
    manifest["digest"] = _digest(manifest)
    contents = {ROWS: content, **described.files}
    files = {name: partial(Path.write_bytes, data=data) for name, data in contents.items()}
    for name in extras:
        if name in (MANIFEST, *files) or name.startswith(".") or Path(name).name != name:
            raise TeachingError(f"{name!r} cannot be the name of an extra file in the folder.")
    folder.write_folder(path, manifest, {**files, **extras})


def load(path: PathLike, trusted: Iterable[str]) -> Parts:
    place = Path(path)
    manifest = folder.read_manifest(place)
    with folder.reading(place, MANIFEST):
        report = records.read(manifest, _Entries, "manifest")["report"]
        if report.disagreement is not None and report.disagreement_bound is None:
            raise ValueError("the report's disagreement has no bound")
        size, width = manifest["rows"]["count"], len(manifest["rows"]["columns"])
        check_shape(size, manifest["X"]["width"], f"The set in {path}")
        names = ["X", "sample_weight", "y"] if "sample_weight" in manifest else ["X", "y"]
        ends = np.cumsum([0, *(manifest[name]["width"] for name in names)])
        indices = decode(manifest["indices"])
        if ends[-1] != width or (indices is not None and indices.shape != (size,)):
            raise ValueError("its entries disagree about the shape of the set")
        label_name = decode(manifest["label_name"])
        described = _description(place, manifest)
        rebuilt = learner.rebuild(described, trusted)
        saved_with = manifest["versions"]["scikit-learn"]
        guarded = manifest["format"] >= 3 or "digest" in manifest
        learner_edited = guarded and manifest["digest"] != _digest(manifest)
    with folder.reading(place, ROWS):
        columns, edited = rows.read_rows(folder.read_file(place, ROWS), manifest["rows"])
    with folder.reading(place, ROWS if edited else MANIFEST):
        tables = {
            name: containers.put_together(manifest[name], columns[start:end])
            for name, start, end in zip(names, ends[:-1], ends[1:], strict=True)
        }
    if saved_with != sklearn.__version__ and (fault := _fault_in_steps(rebuilt, tables["X"])):
        rebuilt = learner.Unopened(fault, described)
    if isinstance(rebuilt, learner.Unopened):
        reason = Words(
            "The learner saved in {place} could not be opened, though its rows and report were. "
            "{why} It was saved with scikit-learn {version}.",
            place=str(place),
            why=rebuilt.reason,
            version=saved_with,
        )
        rebuilt = dataclasses.replace(rebuilt, reason=reason)
    for name, changed in [(MANIFEST, learner_edited), (ROWS, edited)]:
        if changed and EDITED[name] not in report.notes:
            report = dataclasses.replace(report, notes=(EDITED[name], *report.notes))
    return Parts(
        X=tables["X"],
        y=tables["y"],
        sample_weight=tables.get("sample_weight"),
        indices=indices,
        report=report,
        _learner=rebuilt,
        _label_name=label_name,
        _zero_based=manifest.get("zero_based") is True,
        _folder=str(place),
        _method=manifest.get("condensed"),
    )


def weight_column(file: Path) -> str | None:
    """Name the column of weights, if this file is the rows of a saved set that has them."""
    if file.name == ROWS:
        with suppress(TeachingError), folder.reading(file.parent, MANIFEST):
            if "sample_weight" in (manifest := folder.read_manifest(file.parent)):
                return str(manifest["rows"]["columns"][manifest["X"]["width"]]["header"])
    return None


def _digest(manifest: Manifest) -> str:
    """Hash the entries that decide the student: the learner, and how the rows' cells are read."""
    names = ("learner", "frozen", "X", "sample_weight", "y")
    entries = [*map(manifest.get, names), manifest["rows"]["columns"]]
    return hashlib.sha256(json.dumps(entries, sort_keys=True).encode()).hexdigest()


def _description(place: Path, manifest: Manifest) -> learner.Description:
    files = {
        name: folder.read_file(place, name)
        for name in manifest["files"]
        if learner.STEP_FILE.fullmatch(name) and folder.is_intact(place, manifest, name)
    }
    if manifest["format"] == 1:
        return learner.from_format_1(manifest["learner"], files)
    return learner.Description(manifest["learner"], manifest["frozen"], files)


def _fault_in_steps(rebuilt: Any, X: Rows) -> str | None:
    """Try the steps. Those of another version can open, and lack something that this one reads."""
    if not isinstance(rebuilt, Pipeline) or len(rebuilt) < 2:
        return None
    try:
        with expected_warnings():
            rebuilt[:-1].transform(copy.deepcopy(X))
    except AttributeError as error:
        return (
            f"Its steps do not work in scikit-learn {sklearn.__version__} ({error}). Install the "
            "version that saved it, or teach again."
        )
    except Exception:  # A fault of the rows, which `fit` will report.
        return None
    return None
