"""``teachset predict``."""

from pathlib import Path
from typing import Any

import click

import teachset
from teachset.cli import flags as shared
from teachset.cli.output import say, warn
from teachset.wording import counted

_OTHER_FORMATS = (".arff", ".gz", ".json", ".jsonl", ".parquet", ".tsv", ".xls", ".xlsx")


@click.command(cls=shared.Command, short_help="Write the student's answers for a table's rows.")
@click.argument("folder", type=click.Path(path_type=Path))
@click.argument("data")
@shared.output_file("The CSV file to write.")
@shared.trust()
@shared.table_flags
def predict(folder: Path, data: str, output: Path, trust: tuple[str, ...], **flags: Any) -> None:
    """Fit the learner in FOLDER to its rows, and write its answer for each row of DATA.

    The answers are in the rows' order. Each class's probability follows, if the set keeps them.
    DATA needs no labels.

    \b
    Examples:
      teachset predict out new.csv -o answers.csv
    """
    if output.suffix.lower() in _OTHER_FORMATS:
        raise click.UsageError(f"The answers are written as CSV, so {output.name!r} would mislead.")
    own = (folder / name for name in ("rows.csv", "manifest.json", "report.html"))
    for given in Path(data), *own, *folder.glob("*.skops"):
        if given.exists() and output.exists() and output.samefile(given):
            raise click.UsageError(
                f"The answers would replace {given}. Name another file after -o."
            )

    from teachset.cli.fitting.answers import answers_for
    from teachset.tables import TableOptions

    lesson = teachset.load(folder, trusted=trust)
    answers = answers_for(lesson, data, shared.gather(TableOptions, flags), flags["label"], say)
    answers.write(output)
    for warning in answers.warnings:
        warn(warning)
    say(f"Wrote {counted(len(answers), 'answer')} to {output}.")
