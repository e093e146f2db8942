"""``teachset verify``."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import teachset
from teachset.cli import flags as shared
from teachset.cli.output import Failure, print_report, progress_bar, say


@click.command(cls=shared.Command, short_help="Refit a saved set, and compare it with the model.")
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--data", metavar="FILE", help="The rows to measure on, or a bundled set's name.")
@click.option("--tolerance", type=shared.Number(), help="Pass only within this error.")
@shared.metric
@shared.jobs
@shared.as_json
@shared.model_flags(required=True)
@shared.libsvm_cost
@shared.table_flags
def verify(folder: Path, data: str | None, as_json: bool, **flags: Any) -> None:
    """Fit the learner in FOLDER to its rows, and measure it against the model.

    The set passes when its error is within --tolerance or, by default, is not significantly worse
    than in its saved report. Without --data only the parameters are compared.

    \b
    Examples:
      teachset verify out --model out/model.skops --data fresh.csv
      teachset verify out --model svm.model --C 10 --data test.libsvm --tolerance 0.02
    """
    if data is None and flags["tolerance"] is not None:
        raise click.UsageError("--tolerance needs --data, the rows to measure on.")

    from teachset.cli.data import for_model, is_text
    from teachset.data.frames import columns
    from teachset.tables import TableOptions

    lesson = teachset.load(folder, trusted=flags["trust"])
    model = shared.open_model(flags)
    X = y = None
    if data is not None:
        options, names = shared.gather(TableOptions, flags), columns(lesson.X)
        if hasattr(lesson.X, "iloc"):
            # A column of codes that was taught as text must be read as text again.
            text = [str(name) for name, column in lesson.X.items() if is_text(column)]
            options = replace(options, text_columns=(*options.text_columns, *text))
        rows = for_model(data, options, flags["label"], model, names and list(map(str, names)))
        named = hasattr(model, "feature_names_in_") or names == list(rows.X.columns)
        X, y = rows.X if named else rows.X.to_numpy(), rows.y
    with progress_bar("verifying"):
        report = teachset.verify(
            lesson,
            model,
            X,
            y,
            tolerance=flags["tolerance"],
            metric=flags["metric"],
            n_jobs=flags["jobs"],
        )
    print_report(report, as_json)
    if not report.met:
        bar = "its saved report" if report.tolerance is None else "the tolerance"
        raise Failure(f"Verification failed: the set in {folder} is worse than {bar}.", 1)
    if not as_json:
        say("Verified.")
