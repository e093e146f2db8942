"""The parts of a teaching set, to a folder and back. The format is set out in docs/format.md."""

import dataclasses
import platform
from collections.abc import Iterable, Mapping
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypedDict, get_args

import numpy as np
from numpy.typing import NDArray

from teachset import __version__
from teachset.arrays import Floats, Ints
from teachset.data.frames import Rows
from teachset.errors import TeachingError
from teachset.limits import check_shape
from teachset.report import Keeps, Metric, Report
from teachset.store import containers, folder, learner, rows
from teachset.store.folder import MANIFEST, ROWS, Manifest, PathLike, Writer
from teachset.store.values import Json, decode, decode_all, encode, encode_all

EDITED = (
    f"{ROWS} was edited after it was saved, so these figures describe other rows. "
    "Measure the set again with verify."
)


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
    record, steps = learner.describe(parts["_learner"])
    libraries = {name: version(name) for name in ("scikit-learn", "numpy", "scipy", "skops")}
    manifest = {
        "versions": {"teachset": __version__, "python": platform.python_version(), **libraries},
        "report": _describe_report(parts["report"]),
        "learner": record,
        "rows": table,
        **layout,
        "label_name": encode(parts["_label_name"]),
        "indices": encode(parts["indices"]),
        **({"zero_based": True} if parts["_zero_based"] else {}),
    }
    contents = {ROWS: content, **steps}
    files = {name: partial(Path.write_bytes, data=data) for name, data in contents.items()}
    for name in extras:
        if name in (MANIFEST, *files) or name.startswith(".") or Path(name).name != name:
            raise TeachingError(f"{name!r} cannot be the name of an extra file in the folder.")
    folder.write_folder(path, manifest, {**files, **extras})


def load(path: PathLike, trusted: Iterable[str]) -> Parts:
    place = Path(path)
    manifest = folder.read_manifest(place)
    with folder.reading(place, MANIFEST):
        size, width = manifest["rows"]["count"], len(manifest["rows"]["columns"])
        check_shape(size, manifest["X"]["width"], f"The set in {path}")
        names = ["X", *["sample_weight"] * ("sample_weight" in manifest), "y"]
        ends = np.cumsum([0, *(manifest[name]["width"] for name in names)])
        report, indices = _read_report(manifest["report"]), decode(manifest["indices"])
        if ends[-1] != width or (indices is not None and indices.shape != (size,)):
            raise ValueError("its entries disagree about the shape of the set")
        label_name = decode(manifest["label_name"])
        rebuilt = _read_learner(place, manifest, trusted)
    with folder.reading(place, ROWS):
        columns, edited = rows.read_rows(folder.read_file(place, ROWS), manifest["rows"])
    with folder.reading(place, ROWS if edited else MANIFEST):
        tables = {
            name: containers.put_together(manifest[name], columns[start:end])
            for name, start, end in zip(names, ends[:-1], ends[1:], strict=True)
        }
    if edited and EDITED not in report.notes:
        report = dataclasses.replace(report, notes=(EDITED, *report.notes))
    return Parts(
        X=tables["X"],
        y=tables["y"],
        sample_weight=tables.get("sample_weight"),
        indices=indices,
        report=report,
        _learner=rebuilt,
        _label_name=label_name,
        _zero_based=manifest.get("zero_based") is True,
    )


def _read_learner(place: Path, manifest: Manifest, trusted: Iterable[str]) -> Any:
    names = map(learner.step_file, range(len(manifest["learner"]["steps"]) + 1))
    files = {
        name: folder.read_file(place, name)
        for name in names
        if folder.is_intact(place, manifest, name)
    }
    rebuilt = learner.rebuild(manifest["learner"], files, trusted)
    if not isinstance(rebuilt, learner.Unopened):
        return rebuilt
    reason = (
        f"The learner saved in {place} could not be opened, though its rows and report were. "
        f"{rebuilt.reason} It was saved with scikit-learn {manifest['versions']['scikit-learn']}."
    )
    return dataclasses.replace(rebuilt, reason=reason)


def _describe_report(report: Report) -> Json:
    fields = {field.name: getattr(report, field.name) for field in dataclasses.fields(report)}
    return encode_all(fields) | {"pinned": dict(report.pinned), "notes": list(report.notes)}


def _read_report(record: Json) -> Report:
    """Fields that a version lacks take their defaults, and fields that it adds are passed over."""
    types = {field.name: str(field.type) for field in dataclasses.fields(Report)}
    fields = decode_all({name: record[name] for name in types.keys() & record.keys() - {"pinned"}})
    fields["pinned"] = record.get("pinned", {})
    for name, value in fields.items():
        match types[name]:
            case "int":
                valid = type(value) is int and value >= 0
            case "float | None":
                valid = value is None or type(value) in (int, float)
            case "bool | None":
                valid = value is None or type(value) is bool
            case "Metric | None":
                valid = value is None or value in get_args(Metric)
            case "Keeps":
                valid = value in get_args(Keeps)
            case "tuple[str, ...]":
                valid = type(value) is list and all(type(item) is str for item in value)
            case "Mapping[str, str]":
                valid = type(value) is dict and all(type(item) is str for item in value.values())
            case _:
                valid = True
        if not valid:
            raise ValueError(f"the report's {name} cannot be {value!r}")
    report = Report(**fields)
    if report.disagreement is not None and report.disagreement_bound is None:
        raise ValueError("the report's disagreement has no bound")
    return report
