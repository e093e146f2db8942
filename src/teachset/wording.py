"""Advice that names an option, in a form that Python and the command can each spell."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self


class Term(NamedTuple):
    """How one option is written: by itself, and with a value in place of ``{}``."""

    alone: str
    valued: str = ""
    between: str = " "
    """What stands for the spaces between several values."""

    def __format__(self, value: str) -> str:
        value = value.replace(" ", self.between)
        return self.valued.replace("{}", value) if value else self.alone


Spelling = Mapping[str, Term]

_TERMS = {
    "X": (Term("X"), Term("DATA")),
    "X_eval": (Term("X_eval"), Term("--eval-data")),
    "measuring_rows": (Term("X"), Term("--data")),
    "size": (Term("size", "size={}"), Term("--size", "--size {}")),
    "tolerance": (Term("tolerance", "tolerance={}"), Term("--tolerance", "--tolerance {}")),
    "metric": (Term("metric", "metric='{}'"), Term("--metric", "--metric {}")),
    "learner": (Term("learner"), Term("--learner")),
    "auto": (Term('learner="auto"'), Term("--learner auto")),
    "no_teacher": (Term("leave teacher=None"), Term("leave out --teacher")),
    "exact": (Term("teacher=Exact()"), Term("--teacher exact")),
    "taylor": (Term("teacher=Taylor()"), Term("--teacher taylor")),
    "optimize": (Term("teacher=Optimize()"), Term("--teacher optimize")),
    "select": (Term("teacher=Select()"), Term("--teacher select")),
    "boundary_only": (Term("Exact(boundary_only=True)"), Term("--boundary-only")),
    "exact_weighted": (Term("Exact(weighted=True)"), Term("--teacher exact --weighted")),
    "select_weighted": (Term("Select(weighted=True)"), Term("--teacher select --weighted")),
    "decimals": (Term("Optimize(decimals='data')"), Term("--decimals data")),
    "c_name": (Term("name"), Term("--name")),
    "float64": (Term('use dtype="float64"'), Term("leave out --float32")),
    "best": (Term("this error's `best`"), Term("the output folder")),
    "trust": (
        Term("trusted", "trusted=['{}']", "', '"),
        Term("--trust", "--trust {}", " --trust "),
    ),
    "like": (
        Term("pass the first set's learner() to condense as the model"),
        Term("pass --like and the first set's folder to teachset condense"),
    ),
    "fitted_elsewhere": (
        Term("pass a model that was fitted to other rows, such as another set's fit()"),
        Term("pass --like and the folder of another set"),
    ),
    "every_category": (
        Term("list them in the encoder's categories, and condense all the rows again"),
        Term("condense all the data's files together, with no --like or --model"),
    ),
    "one_job": (Term("n_jobs=1"), Term("--jobs 1")),
}
"""Each option in Python's words, and in the command's."""

# Options for reading files and fitting a target, whose flags have the arguments' names.
_TERMS |= {
    name: (Term(name, name + "={}"), Term(flag, flag + " {}"))
    for name in (
        *("C", "epsilon", "class_weight", "allow_pickle", "fit", "label", "classes", "scale"),
        *("format", "encoding", "delimiter", "decimal", "skip_rows", "sheet", "text", "drop"),
        "weight",
    )
    for flag in ["--" + name.replace("_", "-")]
}
_TERMS |= {
    "header": (Term("header=True"), Term("--header")),
    "no_header": (Term("header=False"), Term("--no-header")),
    "keep_rows": (Term("keep_rows=True"), Term("--keep-rows")),
    "zero_based": (Term("zero_based=True"), Term("--zero-based")),
    "one_based": (Term("zero_based=False"), Term("--one-based")),
}

PYTHON: Spelling = {name: both[0] for name, both in _TERMS.items()}
COMMAND: Spelling = {name: both[1] for name, both in _TERMS.items()}


class Words(str):
    """Text in Python's words that remembers its template, such as ``"Raise {size:{n}}."``.

    Users' text goes in ``values``, never in the template, so that it is left as it is.
    """

    template: str
    values: Mapping[str, Any]

    def __new__(cls, template: str, /, **values: Any) -> Self:
        words = super().__new__(cls, template.format_map({**PYTHON, **values}))
        words.template, words.values = template, values
        return words

    def __getnewargs_ex__(self) -> tuple[tuple[str], Mapping[str, Any]]:
        return (self.template,), self.values


APPROXIMATE = Words("Pass {X} and {no_teacher} for an approximate set.")
IMITATE = Words("To imitate the model with a stock learner, pass {X} and {auto}.")


def spelt(text: str, spelling: Spelling) -> str:
    """Spell the options that ``text`` names. Plain text names none."""
    if not isinstance(text, Words):
        return text
    values = {k: spelt(v, spelling) if isinstance(v, Words) else v for k, v in text.values.items()}
    return text.template.format_map({**spelling, **values})


def listing(names: Sequence[object], most: int = 12) -> str:
    shown = ", ".join(repr(str(name)) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(n: int, noun: str) -> str:
    """Return a count with its noun, such as "1 row" or "1,200 rows"."""
    return f"{n:,} {noun}" if n == 1 else f"{n:,} {noun}s"
