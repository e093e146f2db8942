"""``teachset verify``."""

from pathlib import Path
from typing import Any

import click

import teachset
from teachset._util.progress import progress_bar
from teachset.cli import flags as shared
from teachset.cli.output import Failure, print_report, say, with_warnings


@click.command(cls=shared.Command, short_help="Refit a saved set, and compare it with the model.")
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--data", metavar="FILE", help="The rows to measure on, or a bundled set's name.")
@click.option("--tolerance", type=shared.Number(), help="Pass only within this error.")
@shared.metric
@shared.jobs
@shared.as_json
@shared.model_flags(required=True)
@shared.libsvm_flags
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

    from teachset.cli.fitting.matching import for_set
    from teachset.tables import TableOptions

    lesson = teachset.load(folder, trusted=flags["trust"])
    model = shared.open_model(flags)
    sources = [] if data is None else [data]
    options = shared.gather(TableOptions, flags)
    model, found = for_set(lesson, model, sources, options, flags["label"], say)
    X, y, warnings = (found[0].X, found[0].y, found[0].warnings) if found else (None, None, ())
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
    print_report(with_warnings(report, warnings), as_json)
    if report.met is None and report.tolerance is None:
        say("The set has no saved figures to be held to. Pass --tolerance for a verdict.")
        return
    if not report.met:
        bar = "its saved report" if report.tolerance is None else "the tolerance"
        raise Failure(f"Verification failed: the set in {folder} is worse than {bar}.", 1)
    if not as_json:
        say("Verified.")
