"""The flags that choose a teacher."""

from typing import Any

import click

import teachset
from teachset.cli.flags import section, together
from teachset.cli.learners import flag_of

# Each teacher's flags, and the argument that each sets.
_OPTIONS = {
    "exact": {"paired": "paired", "boundary_only": "boundary_only", "weighted": "weighted"},
    "taylor": {"taylor_degree": "degree", "anchors": "anchors"},
    "optimize": {"bounds": "bounds", "max_iter": "max_iter", "restarts": "restarts"},
    "select": {},
}


def choose_teacher(flags: dict[str, Any]) -> str | None:
    """The teacher that is named, or that another flag belongs to."""
    name = flags["teacher"]
    for owner, options in _OPTIONS.items():
        for flag in filter(flags.get, options):
            if name not in (None, owner):
                raise click.UsageError(f"{flag_of(flag)} is for --teacher {owner}, not {name}.")
            name = owner
    return name


def make_teacher(name: str | None, flags: dict[str, Any]) -> Any:
    if name is None:
        return None
    arguments = {argument: flags[flag] for flag, argument in _OPTIONS[name].items() if flags[flag]}
    if arguments.get("bounds") == "none":
        arguments["bounds"] = None
    return getattr(teachset, name.capitalize())(**arguments)


def _bounds(ctx: click.Context, param: click.Parameter, value: str | None) -> Any:
    if value in (None, "data", "none"):
        return value
    try:
        low, high = map(float, str(value).split(":"))
    except ValueError:
        raise click.BadParameter("give data, none, or two numbers such as 0:255.") from None
    if not low < high:
        raise click.BadParameter("the first number must be below the second.")
    return low, high


_flag = section("The teacher")

teacher_flags = together(
    _flag(
        "--teacher",
        type=click.Choice(list(_OPTIONS)),
        help="By default the first that applies of exact, optimize and select.",
    ),
    _flag("--paired", is_flag=True, help="exact: give each boundary point both labels."),
    _flag("--boundary-only", is_flag=True, help="exact: keep the boundary, not the parameters."),
    _flag("--weighted", is_flag=True, help="exact: allow sample weights."),
    _flag(
        "--taylor-degree", type=click.IntRange(1), metavar="N", help="taylor: the series' degree."
    ),
    _flag(
        "--anchors", type=click.IntRange(1, 2), metavar="N", help="taylor: rows off the boundary."
    ),
    _flag(
        "--bounds",
        metavar="data|none|LOW:HIGH",
        callback=_bounds,
        help="optimize: where rows may lie. By default within the data's range.",
    ),
    _flag("--max-iter", type=click.IntRange(1), metavar="N", help="optimize: a ceiling on steps."),
    _flag("--restarts", type=click.IntRange(1), metavar="N", help="optimize: keep the best of N."),
)
