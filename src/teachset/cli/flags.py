"""The flags that commands share, and their sections in the help."""

import math
import re
from collections.abc import Callable, Collection
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from teachset.cli.fitting.kinds import OF_LIBSVM
from teachset.report import Metric

T = TypeVar("T")
Decorator = Callable[[Any], Any]

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class Number(click.FloatRange):
    """A range that, unlike click's, lets neither NaN nor an unwanted infinity through."""

    name = "number"

    def __init__(self, *, positive: bool = False, infinite: bool = False) -> None:
        super().__init__(min=0, min_open=positive)
        self.infinite = infinite

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number) or (math.isinf(number) and not self.infinite):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


class Flag(click.Option):
    def __init__(self, *args: Any, section: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.section = section


class Command(click.Command):
    """A command whose help lists its flags by section."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for param in self.get_params(ctx):
            if isinstance(param, click.Option) and (record := param.get_help_record(ctx)):
                sections.setdefault(getattr(param, "section", "Options"), []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records, col_max=24)


def section(title: str) -> Callable[..., Decorator]:
    """Return a stand-in for ``click.option`` that lists its flags under one title."""
    return lambda *names, **settings: click.option(*names, cls=Flag, section=title, **settings)


def together(*decorators: Decorator) -> Decorator:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def gather(kind: type[T], flags: dict[str, Any]) -> T:
    """Build a dataclass from the flags that have its fields' names."""
    return kind(**{f.name: flags[f.name] for f in fields(kind) if f.name in flags})  # type: ignore[arg-type]


def _delimiter(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    mark = {"tab": "\t", "\\t": "\t", "space": " "}.get(value or "", value)
    if mark is not None and (len(mark) != 1 or mark in '"\r\n'):
        raise click.BadParameter("give one character, or the word tab or space.")
    return mark


_table, _model = section("Reading a table"), section("Reading a model")

table_flags = together(
    _table(
        "--label",
        metavar="COLUMN",
        help="The column of labels, by name or position from 1. By default one named label, "
        "class, target or y, else the last.",
    ),
    _table("--drop", "drop_columns", multiple=True, metavar="COLUMN", help="Leave a column out."),
    _table("--text", "text_columns", multiple=True, metavar="COLUMN", help="Read it as text."),
    _table(
        "--format",
        type=click.Choice(["csv", "excel", "parquet", "jsonl", "arff", "libsvm"]),
        help="The kind of file.",
    ),
    _table("--encoding", metavar="NAME", help="If not UTF-8, UTF-16 or Windows-1252."),
    _table("--delimiter", metavar="CHAR", callback=_delimiter, help="A character, tab or space."),
    _table("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    _table("--header/--no-header", default=None, help="Whether a row names the columns."),
    _table("--skip-rows", type=click.IntRange(0), default=0, metavar="N", help="Lines to skip."),
    _table("--keep-rows", is_flag=True, help="Take every row below the header as data."),
    _table(
        "--zero-based/--one-based",
        default=None,
        help="How LIBSVM files count their features: the data, the model and --libsvm.",
    ),
    _table("--sheet", metavar="NAME", help="The sheet of an Excel workbook."),
)


def trust(flag: Callable[..., Decorator] = click.option) -> Decorator:
    return flag("--trust", multiple=True, metavar="TYPE", help="Let skops load this type too.")


def output_file(help: str) -> Decorator:
    kind = click.Path(dir_okay=False, path_type=Path)
    return click.option("-o", "--output", type=kind, required=True, help=help)


def model_flags(required: bool) -> Decorator:
    return together(
        _model(
            "--model",
            "model_path",
            type=FILE,
            required=required,
            help="The fitted target: a skops, LIBSVM, LightGBM, XGBoost, joblib or pickle file.",
        ),
        trust(_model),
        _model("--allow-pickle", is_flag=True, help="Load a pickle, which can run any code."),
    )


def _weights(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> Any:
    if set(values) <= {"balanced"}:
        return "balanced" if values else None
    pairs = [re.fullmatch("(.+)[:=](.+)", part) for value in values for part in value.split(",")]
    if not all(pairs):
        raise click.BadParameter("give balanced, or labels and their weights, such as 1:3,-1:0.5.")
    return {pair[1]: Number(positive=True).convert(pair[2], param, ctx) for pair in pairs if pair}


def class_weight(flag: Callable[..., Decorator], help: str) -> Decorator:
    return flag("--class-weight", multiple=True, metavar="LABEL:W", callback=_weights, help=help)


libsvm_flags = together(
    _model("--C", "C", type=Number(positive=True), help="A LIBSVM model's cost, -c."),
    _model("--epsilon", type=Number(), help="A LIBSVM model's tube, -p."),
    class_weight(_model, "A LIBSVM model's class weights, -w."),
)
output = click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    required=True,
    help="A new or empty folder, or one that holds an earlier set.",
)
size = click.option("--size", type=click.IntRange(1), metavar="N", help="At most this many rows.")
seed = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="By default 0."
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as one object.")
metric = click.option(
    "--metric",
    type=click.Choice(get_args(Metric)),
    help="What to keep, and what --tolerance bounds. By default disagreement, or rmse for a "
    "regressor.",
)


def _workers(ctx: click.Context, param: click.Parameter, value: int | None) -> int | None:
    if value == 0:
        raise click.BadParameter("give a count, or -1 for every core.")
    return value


jobs = click.option(
    "--jobs", type=int, metavar="N", callback=_workers, help="Workers; -1 for every core."
)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def open_model(flags: dict[str, Any], learners: Collection[str] = ()) -> Any:
    """Open the model file. ``learners`` names the settings that may be meant for a learner."""
    from teachset.models.structure import check_model
    from teachset.store.models import load_model, model_format

    path = flags["model_path"]
    given = {name: flags[name] for name in OF_LIBSVM if flags.get(name) is not None}
    if model_format(path) != "libsvm":
        if stray := [flag_of(name) for name in given if name not in learners]:
            why = "this --model file records its own settings"
            raise click.UsageError(f"{stray[0]} does not apply: {why}.")
        given = {}
    elif isinstance(typed := given.get("class_weight"), dict):
        whole = re.compile(r"[-+]?\d+").fullmatch
        given["class_weight"] = {int(k) if whole(k) else k: weight for k, weight in typed.items()}
    elif "class_weight" in learners:
        given.pop("class_weight", None)
    allowed = {"trusted": flags["trust"], "allow_pickle": flags["allow_pickle"]}
    model = load_model(path, **allowed, **given, zero_based=flags["zero_based"])
    check_model(model)
    if stray := [flag_of(k) for k in given if k not in learners and not hasattr(model, k)]:
        kind = "classifier" if hasattr(model, "classes_") else "regressor"
        raise click.UsageError(f"{stray[0]} does not apply: this --model is a {kind}.")
    return model
