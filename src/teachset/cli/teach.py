"""``teachset teach``."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import teachset
from teachset._util.progress import progress_bar
from teachset.cli import flags as shared
from teachset.cli.fitting.kinds import KINDS, OF_LIBSVM, Settings
from teachset.cli.flags import flag_of
from teachset.cli.learners import check_settings, learner_flags
from teachset.cli.output import (
    Failure,
    message,
    print_report,
    say,
    with_warnings,
)
from teachset.cli.running import add_page, check_met, cluster, save, wait_for
from teachset.cli.teachers import choose_teacher, make_teacher, teacher_flags
from teachset.errors import ToleranceNotMet

if TYPE_CHECKING:
    from teachset.cli.fitting.target import Choices, Task
    from teachset.teaching_set import TeachingSet


@click.command(cls=shared.Command, short_help="Build a teaching set, and save it in a folder.")
@click.argument("data", required=False)
@shared.output
@shared.size
@click.option("--tolerance", type=shared.Number(), help="The smallest set within this error.")
@shared.metric
@click.option("--eval-data", metavar="FILE", help="Fresh rows on which to measure --model.")
@click.option(
    "--libsvm",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the set to this file, in LIBSVM's format.",
)
@shared.seed
@shared.jobs
@shared.scheduler
@shared.as_json
@learner_flags
@teacher_flags
@shared.model_flags(required=False)
@shared.table_flags
def teach(output: Path, libsvm: Path | None, as_json: bool, **flags: Any) -> None:
    """Build a tiny training set that teaches a model, and measure it by a real refit.

    DATA is a CSV, Excel, Parquet, JSON-lines, ARFF or LIBSVM file, or one of iris, digits, wine,
    breast-cancer, moons and circles. Without --model, a target is first fitted to it and saved in
    the folder. With neither --size nor --tolerance, the set is exact if one exists, else within
    0.01.

    \b
    Examples:
      teachset teach digits --size 50 -o out
      teachset teach penguins.csv --label species --tolerance 0.02 -o out
      teachset teach iris --classes versicolor,virginica --fit perceptron -o out
      teachset teach prices.xlsx --label price --fit kernel-ridge --size 64 -o out
      teachset teach rows.csv --model forest.joblib --allow-pickle --learner auto -o out
    """
    settings, teacher = shared.gather(Settings, flags), choose_teacher(flags)
    _check_usage(flags, settings)

    from teachset._util.quiet import expected_warnings
    from teachset.cli.fitting.target import Choices
    from teachset.store.folder import check_destination

    check_destination(output)
    if libsvm is not None:
        _check_libsvm(libsvm, output, flags)
    request = Choices(flags["size"], flags["metric"], make_teacher(teacher, flags))
    with expected_warnings():
        with cluster(flags["scheduler"]):
            given = flags["model_path"]
            task = _given(flags, settings) if given else _fitted(flags, settings, request)
            lesson, shortfall = _teach(task, request, flags)
        model_file = save(lesson, output, None if given else task.model)
        data = task.data or task.test
        page = add_page(lesson, output, task.model, data and data.X)
        written = ["rows.csv", "manifest.json", *page, *model_file]
        print_report(lesson.report, as_json)
        say(f"Wrote {', '.join(written)} in {output}.")
        if libsvm is not None:
            _export(lesson, libsvm)
    if shortfall:
        raise Failure(f"{shortfall} That set is in {output}.", 1)
    check_met(lesson, output)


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
        if flags["learner"] in KINDS:
            check_settings(flags["learner"], settings, also=OF_LIBSVM)
        else:
            if flags["learner"] and not stray:
                why = "does not apply to --learner auto, which chooses its own settings."
            stray += [name for name in settings.given() if name not in OF_LIBSVM]
            if flags["scale"]:
                stray.append("scale")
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
    if (name := flags["fit"] or flags["learner"]) not in (None, "auto", "svc", "svr"):
        raise click.UsageError(f"--libsvm is for svc and svr. LIBSVM cannot train {name}.")


def _fitted(flags: dict[str, Any], settings: Settings, request: Choices) -> Task:
    from teachset.cli.fitting.rows import for_fitting, open_table
    from teachset.cli.fitting.target import fit_target
    from teachset.tables import TableOptions

    name, scale = flags["fit"] or "svc", flags["scale"]
    table = open_table(flags["data"], shared.gather(TableOptions, flags), say)
    data = for_fitting(table, flags["label"], KINDS[name].classifies, flags["classes"], scale, say)
    return fit_target(data, name, settings, scale, flags["seed"], request, say, _wait_for)


def _wait_for(fit: Callable[[], object]) -> None:
    wait_for("fitting the target", lambda _: fit())


def _given(flags: dict[str, Any], settings: Settings) -> Task:
    from teachset.cli.fitting.matching import for_model
    from teachset.cli.fitting.target import Task, imitator
    from teachset.tables import TableOptions

    name, options = flags["learner"], shared.gather(TableOptions, flags)
    model = shared.open_model(flags, KINDS[name].takes if name in KINDS else ())
    sources = {role: flags[role] for role in ("data", "eval_data") if flags[role] is not None}
    model, found = for_model(model, list(sources.values()), options, flags["label"], say)
    rows = dict(zip(sources, found, strict=True))
    learner = name
    if name in KINDS:
        learner = imitator(model, rows["data"].X, name, settings, flags["scale"], flags["seed"])
    return Task(model, rows.get("data"), rows.get("eval_data"), learner)


def _teach(task: Task, request: Choices, flags: dict[str, Any]) -> tuple[TeachingSet, str | None]:
    """Teach the set and, if it missed the tolerance while its size was chosen, say by how much."""
    from teachset.cli.fitting.target import scored

    data, test, shortfall = task.data, task.test, None
    try:
        with progress_bar("teaching") as progress:
            lesson = teachset.teach(
                task.model,
                data and data.X,
                **vars(request),
                tolerance=flags["tolerance"],
                learner=task.learner,
                X_eval=test and test.X,
                y_eval=test and test.y,
                random_state=flags["seed"],
                n_jobs=flags["jobs"] or (-1 if flags["scheduler"] else None),
                progress=progress,
            )
    except ToleranceNotMet as error:
        lesson, shortfall = error.best, message(error)
    from_zero = flags["zero_based"] or any(rows.zero_based for rows in (data, test) if rows)
    # The two parts of one table have the same warnings.
    warnings = dict.fromkeys(text for rows in (data, test) if rows for text in rows.warnings)
    lesson = replace(
        lesson,
        report=with_warnings(lesson.report, warnings),
        _label_name=data.label if data else "label",
        _zero_based=lesson._zero_based or from_zero,
    )
    return scored(lesson, task), shortfall


def _export(lesson: TeachingSet, path: Path) -> None:
    options = lesson.to_libsvm(path)
    say(f"Wrote {path}, for svm-train {options}")
    if lesson._zero_based:
        say("Its features count from 0, as the input's do.")
    if hasattr(lesson.learner(), "steps"):
        say("Its rows have been through the pipeline's steps, so test rows must be too.")
    if lesson.y.dtype.kind in "UO":
        say(
            "A class that is not a whole number is written as its position in sorted order, from 0."
        )
