"""``teachset certify``."""

from pathlib import Path
from typing import Any

import click

import teachset
from teachset._util.progress import progress_bar
from teachset.cli import flags as shared
from teachset.cli.output import echo, print_json, say
from teachset.errors import TeachingError


@click.command(cls=shared.Command, short_help="Decide whether any rows teach a perceptron.")
@click.argument("rows", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--slack",
    type=shared.Number(),
    default=1e-9,
    help="A normalised margin this small counts as on the boundary. By default 1e-9.",
)
@shared.as_json
@shared.model_flags(required=True)
@shared.table_flags
def certify(rows: Path, slack: float, as_json: bool, **flags: Any) -> None:
    """Decide whether ROWS pin down a linear or polynomial KernelPerceptron.

    ROWS is a table with a label in each row, or a saved folder. They teach the model if every
    non-zero minimiser of the perceptron loss points along it. If not, a rival is printed.

    \b
    Examples:
      teachset certify out --model out/model.skops
      teachset certify my-rows.csv --label side --model perceptron.skops --json
    """
    from teachset.cli.fitting.matching import for_model
    from teachset.tables import TableOptions

    model = shared.open_model(flags)
    if rows.is_dir():
        lesson = teachset.load(rows, trusted=flags["trust"])
        X, y = lesson.X, lesson.y
    else:
        options = shared.gather(TableOptions, flags)
        _, [data] = for_model(model, [str(rows)], options, flags["label"], say, every_row=True)
        if data.y is None:
            raise TeachingError(f"No column of {rows} holds the model's classes. Pass --label.")
        X, y = data.X, data.y
    with progress_bar("certifying"):
        certificate = teachset.certify(X, y, model, slack=slack)
    if as_json:
        print_json(certificate)
    else:
        echo(f"The rows {'teach' if certificate.teaches else 'do not teach'} the model.")
        echo(certificate.reason)
        if certificate.witness is not None:
            echo("A rival minimiser: " + " ".join(f"{c:.6g}" for c in certificate.witness))
    click.get_current_context().exit(0 if certificate.teaches else 1)
