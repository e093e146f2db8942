"""Open a saved folder as the kind of set that was saved."""

from collections.abc import Iterable
from pathlib import Path

from teachset.condensing.condensed_set import CondensedSet
from teachset.condensing.method import Method
from teachset.errors import TeachingError
from teachset.store import saved
from teachset.store.folder import MANIFEST, PathLike, reading
from teachset.teaching_set import TeachingSet


def load(path: PathLike, *, trusted: Iterable[str | type] = ()) -> TeachingSet:
    """Open a folder that `TeachingSet.save` or the command wrote. No code in it is run.

    Parameters
    ----------
    path : str or path-like
    trusted : iterable of str or type, default=()
        Your own classes and functions that the learner's steps may use, by full name. Without
        them the rows and the report still open, and ``learner()`` says which are needed.

    Returns
    -------
    TeachingSet
        If cells of ``rows.csv`` or the learner in ``manifest.json`` were edited, the set holds
        them, and its report's first note says that the figures describe another student.

    Raises
    ------
    TeachingError
        If the folder is missing, damaged or of a newer format.
    """
    if isinstance(trusted, bool | str):
        raise TeachingError(
            f"trusted must be a list of names, such as ['package.MyStep']; got {trusted!r}."
        )
    names = [
        kind if isinstance(kind, str) else f"{kind.__module__}.{kind.__name__}" for kind in trusted
    ]
    parts = saved.load(path, names)
    if parts["_method"] is None:
        return TeachingSet(**parts)
    with reading(Path(path), MANIFEST):
        try:
            Method.of(parts["_method"])
        except TeachingError as error:
            raise ValueError(f"in its method, {error.cause.removesuffix('.')}") from error
        if parts["sample_weight"] is None:
            raise KeyError("sample_weight")
    return CondensedSet(**parts)
