"""The flags that choose a teacher."""

from typing import Any

import click

import teachset
from teachset.cli.flags import flag_of, section, together

# Each teacher's flags, and the argument that each sets.
_OPTIONS = {
    "exact": {"paired": "paired", "boundary_only": "boundary_only", "weighted": "weighted"},
    "taylor": {"taylor_degree": "degree", "anchors": "anchors"},
    "optimize": {
        "bounds": "bounds",
        "max_iter": "max_iter",
        "restarts": "restarts",
        "decimals": "decimals",
    },
    "select": {"weighted": "weighted", "refits": "refits"},
}


def choose_teacher(flags: dict[str, Any]) -> str | None:
    """Return the teacher that is named, or that another flag belongs to."""
    name = flags["teacher"]
    for owner, options in _OPTIONS.items():
        for flag in _given(options, flags):
            name = name or owner
            if flag not in _OPTIONS[name]:
                owners = " or ".join(other for other in _OPTIONS if flag in _OPTIONS[other])
                raise click.UsageError(f"{flag_of(flag)} is for --teacher {owners}, not {name}.")
    return name


def _given(options: dict[str, str], flags: dict[str, Any]) -> list[str]:
    return [flag for flag in options if flags.get(flag) is not None and flags[flag] is not False]


def make_teacher(name: str | None, flags: dict[str, Any]) -> Any:
    if name is None:
        return None
    arguments = {_OPTIONS[name][flag]: flags[flag] for flag in _given(_OPTIONS[name], flags)}
    if arguments.get("bounds") == "none":
        arguments["bounds"] = None
    return getattr(teachset, name.capitalize())(**arguments)


def _bounds(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> Any:
    named = [value.rpartition("=") for value in values if "=" in value]
    if named and len(named) < len(values):
        raise click.BadParameter("give either one range for all columns, or ranges by name.")
    if named:
        return {name: _range(text) for name, _, text in named}
    if not values:
        return None
    return values[-1] if values[-1] in ("data", "none") else _range(values[-1])


def _range(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, text.split(":"))
    except ValueError:
        raise click.BadParameter(
            "give data, none, or a range such as 0:255 or age=18:65."
        ) from None
    if not low < high:
        raise click.BadParameter("the first number must be below the second.")
    return low, high


def _decimals(ctx: click.Context, param: click.Parameter, value: str | None) -> int | str | None:
    if value is None or value == "data":
        return value
    if not value.isdecimal():
        raise click.BadParameter("give a whole number, or data.")
    return int(value)


_flag = section("The teacher")

_of_optimize = together(
    _flag(
        "--bounds",
        metavar="data|none|[COLUMN=]LOW:HIGH",
        multiple=True,
        callback=_bounds,
        help="optimize: where rows may lie. By default within the data's range. Repeat it "
        "for each column that you name.",
    ),
    _flag("--max-iter", type=click.IntRange(1), metavar="N", help="optimize: a ceiling on steps."),
    _flag("--restarts", type=click.IntRange(1), metavar="N", help="optimize: keep the best of N."),
    _flag(
        "--decimals",
        metavar="N|data",
        callback=_decimals,
        help="optimize: round the rows, to N places or to as many as each column shows.",
    ),
)
teacher_flags = together(
    _flag(
        "--teacher",
        type=click.Choice(list(_OPTIONS)),
        help="By default the first that applies of exact, optimize and select.",
    ),
    _flag("--paired", is_flag=True, help="exact: give each boundary point both labels."),
    _flag("--boundary-only", is_flag=True, help="exact: keep the boundary, not the parameters."),
    _flag("--weighted", is_flag=True, help="exact, or select if named: allow sample weights."),
    _flag(
        "--refits",
        type=click.IntRange(1),
        metavar="N",
        help="select: the refits for one set, with a learner such as a tree or a forest.",
    ),
    _flag(
        "--taylor-degree", type=click.IntRange(1), metavar="N", help="taylor: the series' degree."
    ),
    _flag(
        "--anchors", type=click.IntRange(1, 2), metavar="N", help="taylor: rows off the boundary."
    ),
    _of_optimize,
)
condensing_flags = together(
    _flag(
        "--teacher",
        type=click.Choice(["exact", "optimize", "select"]),
        help="select gives real rows, and the others made ones. By default the best that applies.",
    ),
    _of_optimize,
)
