"""``teachset export``."""

from pathlib import Path
from typing import Literal

import click

import teachset
from teachset.cli import flags as shared
from teachset.cli.output import say


@click.command(cls=shared.Command, short_help="Write a saved set's student as C or ONNX.")
@click.argument("folder", type=click.Path(path_type=Path))
@shared.output_file("The file to write. Its name ends in .c, .h or .onnx.")
@click.option("--name", metavar="NAME", help="Starts the C functions' names. By default model.")
@click.option("--float32", is_flag=True, help="Use single precision throughout.")
@shared.trust()
def export(
    folder: Path, output: Path, name: str | None, float32: bool, trust: tuple[str, ...]
) -> None:
    """Fit the learner in FOLDER to its rows, and write it out with its frozen steps.

    The file states its columns, its classes and its measured error. A warning says if rounding
    moves its answers.

    \b
    Examples:
      teachset export out -o model.c
      teachset export out -o digits.h --name digits --float32
      teachset export out -o model.onnx
    """
    suffix = output.suffix.lower()
    if suffix not in (".c", ".h", ".hpp", ".onnx"):
        raise click.UsageError(
            f"The name after -o must end in .c, .h or .onnx; got {output.name!r}."
        )
    if suffix == ".onnx" and name is not None:
        raise click.UsageError("--name does not apply to ONNX: it names the functions of a C file.")
    lesson = teachset.load(folder, trusted=trust)
    dtype: Literal["float64", "float32"] = "float32" if float32 else "float64"
    if suffix != ".onnx":
        lesson.to_c(output, name="model" if name is None else name, dtype=dtype)
    else:
        lesson.to_onnx(output, dtype=dtype)
    say(f"Wrote {output} ({output.stat().st_size:,} bytes).")
