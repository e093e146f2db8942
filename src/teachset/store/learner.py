"""The learner in a saved folder: estimators within estimators, each plain JSON or a skops file."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn, NotRequired, TypedDict

from sklearn.frozen import FrozenEstimator

from teachset.errors import TeachingError, UnsupportedModel
from teachset.store import archives, classes, records, settings
from teachset.store.values import Json, Nested, NotPlain, decode, decode_all, encode_all

STEP_FILE = re.compile(r"step-\d+\.skops")

_Plain = TypedDict(
    "_Plain",
    {
        "class": str,
        "settings": dict[str, object],
        "chosen": list[str],
        "fitted": NotRequired[dict[str, object]],
    },
)


@dataclass
class Description:
    """A learner as it is saved."""

    learner: Json = None
    frozen: list[Json] = field(default_factory=list)
    """The fitted steps. They are long, so ``learner`` refers to them by position."""
    files: dict[str, bytes] = field(default_factory=dict)
    """The content of each skops file that those two refer to."""


@dataclass(frozen=True)
class Unopened:
    """Stands in for a learner that could not be rebuilt, and keeps what is needed to save it."""

    reason: str
    description: Description

    def __sklearn_tags__(self) -> NoReturn:
        # So that asking scikit-learn what kind of learner this is gives the reason too.
        raise TeachingError(self.reason)


def describe(learner: Any) -> Description:
    if isinstance(learner, Unopened):
        return learner.description
    saved = Description()

    def write(part: Any, frozen: bool = False) -> Json:
        if isinstance(part, FrozenEstimator) and not frozen:
            saved.frozen.append(write(part.estimator, frozen=True))
            return {"frozen": len(saved.frozen) - 1}
        name, n_frozen, n_files = type(part).__name__, len(saved.frozen), len(saved.files)
        try:
            return _plain(part, frozen, lambda inner: write(inner, frozen))
        except NotPlain:
            # One file holds all that is inside this part.
            del saved.frozen[n_frozen:]
            saved.files = dict(list(saved.files.items())[:n_files])
            file = f"step-{n_files}.skops"
            saved.files[file] = archives.dump(part)
            return {"class": name, "file": file}

    saved.learner = write(learner)
    return saved


def rebuild(saved: Description, trusted: Iterable[str]) -> Any:
    """Rebuild the learner, or return `Unopened`. A malformed record raises a built-in error."""

    def read(record: Json) -> Any:
        if "frozen" in record:
            position = records.read(record["frozen"], int, "a frozen step's position")
            return FrozenEstimator(read(saved.frozen[position]))
        if "file" in record:
            file = record["file"]
            return archives.load(record["class"], file, saved.files.get(file), trusted)
        part: _Plain = records.read(record, _Plain, "learner")
        kind, state = classes.named(part["class"]), decode_all(part.get("fitted", {}), read)
        if state and part["class"] not in classes.STEPS:
            raise ValueError(f"a {part['class']} is stored without fitted attributes")
        built = settings.build(kind, decode_all(part["settings"], read), part["chosen"])
        return settings.restore(built, state)

    try:
        learner = decode(saved.learner, read)
    except UnsupportedModel as error:
        return Unopened(error.cause, saved)
    if not hasattr(learner, "fit"):
        raise ValueError("its learner is not an estimator")
    return learner


def from_format_1(record: Json, files: Mapping[str, bytes]) -> Description:
    """Format 1 held a final estimator, with a flat list of the steps before it."""
    saved, steps = Description(files=dict(files)), []
    for old in [*record["steps"], record]:
        keys = ("class", "file", "settings", "chosen", "fitted")
        new: Json = {key: old[key] for key in keys if key in old}
        if old.get("output"):
            new["fitted"] = new["fitted"] | encode_all(settings.asking_for(old["output"]))
        if old["class"] == "passthrough":
            new = "passthrough"
        elif old["frozen"]:
            saved.frozen.append(new)
            new = {"frozen": len(saved.frozen) - 1}
        steps.append({"tuple": [old.get("name"), new]})
    pipeline = {"class": "Pipeline", "settings": {"steps": steps}, "chosen": ["steps"]}
    saved.learner = pipeline if "name" in record else new
    return saved


def _plain(part: Any, frozen: bool, write: Nested) -> Json:
    name = type(part).__name__
    is_step = name in classes.STEPS
    if not classes.is_nameable(type(part)) or (frozen and not is_step and settings.is_fitted(part)):
        raise NotPlain(name)
    record = {
        "class": name,
        "settings": encode_all(settings.settings_of(part), write),
        "chosen": settings.chosen(part),
    }
    state = settings.fitted_state(part) if is_step else {}
    return record | {"fitted": encode_all(state, write)} if state else record
