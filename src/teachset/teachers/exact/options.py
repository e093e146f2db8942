"""What the user can ask of a closed form."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    """The fields of `Exact`, which documents them."""

    paired: bool = False
    boundary_only: bool = False
    weighted: bool = False
