"""``teachset reproduce``."""

from pathlib import Path

import click

from teachset._util.progress import progress_bar
from teachset.cli.output import echo


@click.command(short_help="Redraw the paper's figures and rerun its experiments.")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    metavar="FOLDER",
    required=True,
    help="Where to write figure1.png to figure5.png and appendix_e.csv.",
)
@click.option(
    "--data-dir",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="A folder that holds banana.csv. Without it, Banana is fetched from OpenML.",
)
def reproduce(output: Path, data_dir: Path | None) -> None:
    """Reproduce The Teaching Dimension of Kernel Perceptron (Kumar, Zhang, Singla and Chen,
    AISTATS 2021).

    \b
    Example:
      teachset reproduce --data-dir data -o figures
    """
    import teachset.paper as paper

    with progress_bar("reproducing") as progress:
        notes = paper.reproduce(output, data_dir=data_dir, progress=progress)
    for note in notes:
        echo(note)
    echo(f"Wrote the figures and appendix_e.csv in {output}.")
