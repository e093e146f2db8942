"""The command line. Each command imports the numerical libraries only when it runs."""

import atexit
import gc
import io
import sys
import warnings
from typing import Any

import click

from teachset._util.version import __version__
from teachset.cli.certify import certify
from teachset.cli.condense import condense, merge, update
from teachset.cli.export import export
from teachset.cli.output import Failure, interrupted, message, warn
from teachset.cli.predict import predict
from teachset.cli.reproduce import reproduce
from teachset.cli.teach import teach
from teachset.cli.verify import verify
from teachset.errors import NotTeachable, TeachingError, UnsupportedModel

# Collecting the imported libraries' objects at exit takes a third of a second, and frees nothing
# that the end of the process would not.
atexit.register(gc.freeze)


class _Commands(click.Group):
    """Turns each expected failure into a message and an exit status."""

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A label that the terminal cannot show must not cost the result.
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except (NotTeachable, UnsupportedModel) as error:
            raise Failure(message(error), 1) from error
        except TeachingError as error:
            raise Failure(message(error), 2) from error
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}." if error.filename else str(error)
            raise Failure(cause, 2) from error
        except MemoryError as error:
            raise Failure("Out of memory. Use fewer rows or columns.", 2) from error
        except KeyboardInterrupt:
            ctx.exit(interrupted())


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    text = message.args[0] if isinstance(message, Warning) and len(message.args) == 1 else message
    warn(text if isinstance(text, str) else str(text))


@click.group(
    cls=_Commands,
    commands=[teach, condense, update, merge, verify, predict, export, certify, reproduce],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="teachset", message="%(prog)s %(version)s")
def main() -> None:
    """Build a tiny training set from which an unchanged learner trains back to your model.

    teach keeps a model. condense keeps the data, in a set that takes new rows and merges.

    \b
    Examples:
      teachset teach digits --size 50 -o out
      teachset teach data.csv --model model.skops --tolerance 0.01 -o out
      teachset condense data.csv --fit logistic --size 200 -o out
      teachset verify out --model model.skops --data fresh.csv
      teachset predict out new.csv -o answers.csv

    Exit status: 0 done; 1 not teachable, not within tolerance, or a check failed; 2 wrong usage or
    unreadable input.
    """
