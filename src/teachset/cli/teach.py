"""``teachset teach``."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import teachset
from teachset.cli import flags as shared
from teachset.cli.learners import KINDS, Settings, check_settings, flag_of, learner_flags
from teachset.cli.output import Failure, in_flags, print_report, progress_bar, say
from teachset.cli.teachers import choose_teacher, make_teacher, teacher_flags
from teachset.errors import TeachingError, ToleranceNotMet

if TYPE_CHECKING:
    from teachset.cli.fitting import Task
    from teachset.teaching_set import TeachingSet


@click.command(cls=shared.Command, short_help="Build a teaching set, and save it in a folder.")
@click.argument("data", required=False)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    required=True,
    help="A new or empty folder, or one that holds an earlier set.",
)
@click.option("--size", type=click.IntRange(1), metavar="N", help="At most this many rows.")
@click.option("--tolerance", type=shared.Number(), help="The smallest set within this error.")
@shared.metric
@click.option("--eval-data", metavar="FILE", help="Fresh rows on which to measure --model.")
@click.option(
    "--libsvm",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the set to this file, in LIBSVM's format.",
)
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="By default 0."
)
@shared.jobs
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@shared.as_json
@learner_flags
@teacher_flags
@shared.model_flags(required=False)
@shared.table_flags
def teach(output: Path, libsvm: Path | None, as_json: bool, **flags: Any) -> None:
    """Build a tiny training set that teaches a model, and measure it by a real refit.

    DATA is a CSV, TSV, Excel or LIBSVM file, or one of iris, digits, wine, breast-cancer, moons
    and circles. Without --model, a target is first fitted to it and saved in the folder. With
    neither --size nor --tolerance, the set is exact if one exists, else within 0.01.

    \b
    Examples:
      teachset teach digits --size 50 -o out
      teachset teach penguins.csv --label species --tolerance 0.02 -o out
      teachset teach iris --classes versicolor,virginica --fit perceptron -o out
      teachset teach prices.xlsx --label price --fit kernel-ridge --size 64 -o out
      teachset teach rows.csv --model forest.joblib --allow-pickle --learner svc -o out
    """
    settings, teacher = shared.gather(Settings, flags), choose_teacher(flags)
    _check_usage(flags, settings)

    from teachset.quiet import expected_warnings
    from teachset.store.folder import check_destination

    check_destination(output)
    if libsvm is not None:
        _check_libsvm(libsvm, output, flags)
    with expected_warnings():
        with _cluster(flags["scheduler"]):
            task = _given(flags, settings) if flags["model_path"] else _fitted(flags, settings)
            lesson, shortfall = _teach(task, make_teacher(teacher, flags), flags)
        written = _save(lesson, task, output, with_model=not flags["model_path"])
        print_report(lesson.report, as_json)
        say(f"Wrote {', '.join(written)} in {output}.")
        if libsvm is not None:
            _export(lesson, libsvm)
    if shortfall:
        raise Failure(f"{in_flags(shortfall)} That set is in {output}.", 1)
    if lesson.report.met is False:
        raise Failure(
            f"The set in {output} is not within the tolerance on the rows that it was measured "
            "on. A lower --tolerance leaves more room.",
            1,
        )


def _check_usage(flags: dict[str, Any], settings: Settings) -> None:
    if flags["data"] is None and (flags["learner"] or not flags["model_path"]):
        raise click.UsageError("Missing argument DATA: a file, or a bundled set such as iris.")
    if not flags["model_path"]:
        name = flags["fit"] or "svc"
        check_settings(name, settings)
        stray = [flag for flag in ("learner", "eval_data", "trust", "allow_pickle") if flags[flag]]
        why = "needs --model."
        if flags["classes"] and not KINDS[name].classifies:
            raise click.UsageError(f"--classes does not apply to {name}, which is a regressor.")
    else:
        stray = [flag for flag in ("fit", "classes") if flags[flag]]
        why = "does not apply to a --model, which is fitted already. See --learner."
        if flags["learner"]:
            check_settings(flags["learner"], settings, also=("C",))
        else:
            stray += [name for name in settings.given() if name != "C"]
            stray += ["scale"] * bool(flags["scale"])
    if stray:
        raise click.UsageError(f"{flag_of(stray[0])} {why}")


def _check_libsvm(path: Path, output: Path, flags: dict[str, Any]) -> None:
    place, folder = path.resolve(), output.resolve()
    taken = [flags[name] for name in ("data", "eval_data", "model_path") if flags[name]]
    taken += [folder / name for name in ("rows.csv", "manifest.json", "report.html", "model.skops")]
    if place == folder or place in (Path(other).resolve() for other in taken):
        raise click.UsageError(f"--libsvm would overwrite {path}. Choose another file.")
    if place.parent != folder and not place.parent.is_dir():
        raise click.UsageError(f"--libsvm cannot be written: {path.parent} is not a folder.")
    if (name := flags["fit"] or flags["learner"]) not in (None, "svc", "svr"):
        raise click.UsageError(f"--libsvm is for svc and svr. LIBSVM cannot train {name}.")


def _fitted(flags: dict[str, Any], settings: Settings) -> Task:
    from teachset.cli.data import for_fitting, open_table
    from teachset.cli.fitting import fit_target
    from teachset.tables import TableOptions

    name = flags["fit"] or "svc"
    table = open_table(flags["data"], shared.gather(TableOptions, flags))
    data = for_fitting(table, flags["label"], KINDS[name].classifies, flags["classes"])
    return fit_target(data, name, settings, flags["scale"], flags["seed"])


def _given(flags: dict[str, Any], settings: Settings) -> Task:
    from teachset.cli.data import for_model
    from teachset.cli.fitting import Task, imitator
    from teachset.tables import TableOptions

    name, options = flags["learner"], shared.gather(TableOptions, flags)
    model = shared.open_model(flags, C_has_another_use=bool(name) and "C" in KINDS[name].takes)
    task = Task(model)
    if flags["data"] is not None:
        data = for_model(flags["data"], options, flags["label"], model)
        task = replace(task, X=data.X, label=data.label)
    if flags["eval_data"] is not None:
        names = None if task.X is None else list(task.X.columns)
        fresh = for_model(flags["eval_data"], options, flags["label"], model, names)
        task = replace(task, X_eval=fresh.X, y_eval=fresh.y)
    if name:
        learner = imitator(model, task.X, name, settings, flags["scale"], flags["seed"])
        task = replace(task, learner=learner)
    return task


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    """Send joblib's work to a Dask scheduler, if one is named."""
    if address is None:
        yield
        return
    import joblib

    try:
        import distributed
    except ImportError as error:
        raise TeachingError(
            "--scheduler needs Dask. Install teachset with its 'dask' extra."
        ) from error
    try:
        client = distributed.Client(address)
    except (OSError, ValueError) as error:
        raise TeachingError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client, joblib.parallel_config(backend="dask"):
        yield


def _teach(task: Task, teacher: Any, flags: dict[str, Any]) -> tuple[TeachingSet, str | None]:
    """The set and, if it missed the tolerance while its size was chosen, by how much."""
    shortfall = None
    try:
        with progress_bar("teaching") as progress:
            lesson = teachset.teach(
                task.model,
                task.X,
                size=flags["size"],
                tolerance=flags["tolerance"],
                metric=flags["metric"],
                teacher=teacher,
                learner=task.learner,
                X_eval=task.X_eval,
                y_eval=task.y_eval,
                random_state=flags["seed"],
                n_jobs=flags["jobs"] or (-1 if flags["scheduler"] else None),
                progress=progress,
            )
    except ToleranceNotMet as error:
        lesson, shortfall = error.best, str(error)
    report = lesson.report
    if task.y_eval is not None and report.rmse is not None and report.disagreement is None:
        scores = [model.score(task.X_eval, task.y_eval) for model in (task.model, lesson.fit())]
        note = "Against the true labels, R^2 is {:.4f} for the target and {:.4f} for the student."
        report = replace(report, notes=(note.format(*scores), *report.notes))
    return replace(lesson, report=report, _label_name=task.label), shortfall


def _save(lesson: TeachingSet, task: Task, output: Path, with_model: bool) -> list[str]:
    from teachset.store.folder import Writer
    from teachset.store.models import save_model
    from teachset.teaching_set import save_folder

    rows = task.X_eval if task.X is None else task.X
    extras: dict[str, Writer] = {
        "report.html": lambda path: teachset.write_report(path, lesson, task.model, rows)
    }
    if with_model:
        extras["model.skops"] = partial(save_model, task.model)
    with progress_bar("writing the folder"):
        save_folder(lesson, output, extras)
    return ["rows.csv", "manifest.json", *extras]


def _export(lesson: TeachingSet, path: Path) -> None:
    options = lesson.to_libsvm(path)
    say(f"Wrote {path}, for svm-train {options}")
    if hasattr(lesson.learner(), "steps"):
        say("Its rows have been through the pipeline's steps, so test rows must be too.")
    if lesson.y.dtype.kind in "UO":
        say(
            "A class that is not a whole number is written as its position in sorted order, from 0."
        )
