"""``teachset condense``, ``update`` and ``merge``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import teachset
from teachset._util.progress import reporter
from teachset.cli import flags as shared
from teachset.cli.fitting.kinds import KINDS, OF_LIBSVM, Settings
from teachset.cli.flags import flag_of
from teachset.cli.learners import check_settings, fit_flag, setting_flags
from teachset.cli.output import Failure, message, print_report, say, with_warnings
from teachset.cli.running import add_page, check_met, cluster, save, wait_for
from teachset.cli.teachers import choose_teacher, condensing_flags, make_teacher
from teachset.wording import COMMAND, spelt

if TYPE_CHECKING:
    from teachset.cli.fitting.survey import Survey
    from teachset.cli.fitting.training import Reader
    from teachset.condensing.method import Method
    from teachset.teaching_set import TeachingSet

_MOST_WARNINGS = 10
_FOLDER = click.Path(path_type=Path)
_weight = shared.section("Reading a table")(
    "--weight", metavar="COLUMN", help="The column of sample weights, as in a set's rows.csv."
)


@click.command(cls=shared.Command, short_help="Condense data to weighted rows that stand for it.")
@click.argument("data", nargs=-1, required=True)
@shared.output
@shared.size
@click.option("--tolerance", type=shared.Number(), help="The smallest set within this error.")
@click.option("--like", type=_FOLDER, metavar="FOLDER", help="Take this set's learner, to merge.")
@click.option("--eval-data", metavar="FILE", help="Fresh rows to measure on.")
@shared.seed
@shared.jobs
@shared.scheduler
@shared.as_json
@fit_flag([name for name, kind in KINDS.items() if kind.condenses])
@setting_flags
@condensing_flags
@shared.model_flags(required=False)
@shared.table_flags
@_weight
def condense(data: tuple[str, ...], output: Path, as_json: bool, **flags: Any) -> None:
    """Build weighted rows from which the learner trains nearly what all of DATA would.

    DATA is one or more files with the same columns. Each is condensed by itself, and the sets are
    merged, so the files need not fit in memory together.

    \b
    Examples:
      teachset condense north.csv --label outcome --fit logistic --size 200 -o north
      teachset condense south.csv --like north --size 200 -o south
      teachset condense parts/*.csv --fit poisson --jobs -1 -o all
    """
    settings, teacher = shared.gather(Settings, flags), choose_teacher(flags)
    _check_usage(flags, settings)
    _check_distinct(data)

    from teachset._util.quiet import expected_warnings
    from teachset.cli.fitting.files import condense_files
    from teachset.store.folder import check_destination

    check_destination(output)
    scheduler = flags["scheduler"]
    n_jobs = flags["jobs"] or (-1 if scheduler else None)
    if scheduler:  # Its workers have other working directories.
        data = tuple(str(Path(one).resolve()) if Path(one).exists() else one for one in data)
    with expected_warnings():
        reader = _reader(flags)
        method = _method(make_teacher(teacher, flags), reader.like, flags)
        survey, model = _survey(data, reader, settings, flags, n_jobs)
        work = partial(condense_files, data, survey, model, method, flags, n_jobs)
        found = wait_for("condensing", partial(_on_cluster, scheduler, work))
        for line in found.said:
            say(line)
        warnings = survey.whole.warnings[:_MOST_WARNINGS]
        lesson = replace(found.lesson, report=with_warnings(found.lesson.report, warnings))
        own = found.whole and reader.model is None
        _finish(lesson, output, as_json, found.model, found.X, with_model=own)
    if found.shortfall:
        raise Failure(f"{message(found.shortfall)} That set is in {output}.", 1)
    check_met(lesson, output)


@click.command(cls=shared.Command, short_help="Add new rows to a condensed set.")
@click.argument("folder", type=_FOLDER)
@click.argument("data")
@shared.output
@shared.size
@shared.trust()
@shared.as_json
@shared.table_flags
@_weight
def update(folder: Path, data: str, output: Path, as_json: bool, **flags: Any) -> None:
    """Condense the set in FOLDER and the rows of DATA into one set that stands for both.

    A size that the set was given is kept, unless --size is. The output may be FOLDER itself.

    \b
    Example:
      teachset update march april.csv -o april
    """
    from teachset._util.quiet import expected_warnings
    from teachset.condensing.condensed_set import as_condensed
    from teachset.data.examples import stacked
    from teachset.store.folder import check_destination

    check_destination(output)
    with expected_warnings():
        old = as_condensed(teachset.load(folder, trusted=flags["trust"]), "take new rows")
        part = _reader_like(old, flags).part(data)
        for line in part.said:
            say(line)
        new, options = part.rows, {"sample_weight": part.rows.weights, "size": flags["size"]}
        lesson = wait_for("condensing", lambda _: old.update(new.X, new.y, **options))
        lesson = replace(lesson, report=with_warnings(lesson.report, part.warnings))
        rows = stacked([old.examples, new])
        _before_replacing([folder], output, lesson)
        _finish(lesson, output, as_json, rows.trained(old.learner()), rows.X)


@click.command(cls=shared.Command, short_help="Join condensed sets into one.")
@click.argument("folders", nargs=-1, required=True, type=_FOLDER, metavar="FOLDER...")
@shared.output
@click.option("--size", type=click.IntRange(1), metavar="N", help="Condense again, to N rows.")
@shared.trust()
@shared.as_json
def merge(folders: tuple[Path, ...], output: Path, as_json: bool, **flags: Any) -> None:
    """Join sets that share one learner, side by side, into a set that stands for all their data.

    \b
    Example:
      teachset merge north south east west -o pooled
    """
    _check_distinct(folders)

    from teachset._util.quiet import expected_warnings
    from teachset.store.folder import check_destination

    check_destination(output)
    with expected_warnings():
        sets = [teachset.load(folder, trusted=flags["trust"]) for folder in folders]
        lesson = wait_for("merging", lambda _: teachset.merge(sets, size=flags["size"]))
        _before_replacing(folders, output, lesson)
        if lesson.report.n_eval:
            whole = teachset.merge(sets)
            _finish(lesson, output, as_json, whole.fit(), whole.X)
        else:
            _finish(lesson, output, as_json, None, None)


def _check_usage(flags: dict[str, Any], settings: Settings) -> None:
    if flags["like"] and flags["model_path"]:
        raise click.UsageError("--like and --model both give the learner. Pass one of them.")
    if flags["like"] or flags["model_path"]:
        stray = [name for name in ("fit", "classes", "scale") if flags[name]]
        own = OF_LIBSVM if flags["model_path"] else ()
        if stray := stray + [name for name in settings.given() if name not in own]:
            source = "--like" if flags["like"] else "--model"
            raise click.UsageError(
                f"{flag_of(stray[0])} does not apply: {source} sets the learner."
            )
        return
    check_settings(name := flags["fit"] or "svc", settings)
    if flags["classes"] and not KINDS[name].classifies:
        raise click.UsageError(f"--classes does not apply to {name}, which is a regressor.")
    if stray := [flag for flag in ("trust", "allow_pickle") if flags[flag]]:
        raise click.UsageError(f"{flag_of(stray[0])} needs --model.")


def _check_distinct(paths: Sequence[str | Path]) -> None:
    seen = set()
    for path in paths:
        if (place := Path(path).resolve()) in seen:
            raise click.UsageError(f"{path} is given twice, so its rows would count twice.")
        seen.add(place)


def _reader(flags: dict[str, Any]) -> Reader:
    from teachset.cli.fitting.training import Reader
    from teachset.condensing.condensed_set import as_condensed
    from teachset.condensing.fitting import check_condensable
    from teachset.tables import TableOptions

    if flags["like"]:
        like = teachset.load(flags["like"], trusted=flags["trust"])
        return _reader_like(as_condensed(like, "lend its learner"), flags)
    reader = Reader(shared.gather(TableOptions, flags), flags["label"], flags["weight"])
    if flags["model_path"]:
        check_condensable(model := shared.open_model(flags))
        return replace(reader, model=model, classifies=hasattr(model, "classes_"))
    classifies = KINDS[flags["fit"] or "svc"].classifies
    return replace(reader, classifies=classifies, classes=flags["classes"], scale=flags["scale"])


def _reader_like(lesson: TeachingSet, flags: dict[str, Any]) -> Reader:
    from teachset.cli.fitting.matching import counted_like
    from teachset.cli.fitting.training import Reader
    from teachset.tables import TableOptions

    options, model = counted_like(lesson, shared.gather(TableOptions, flags)), lesson.fit()
    reader = Reader(options, flags["label"], flags["weight"], hasattr(model, "classes_"))
    return replace(reader, model=model, like=lesson)


def _method(teacher: Any, like: TeachingSet | None, flags: dict[str, Any]) -> Method:
    from teachset.condensing.method import Method
    from teachset.teaching.request import seed_of

    # If the first site kept its records at home, so does this one.
    own = None if like is None else Method.of(like._method).teacher
    if teacher is None and isinstance(own, teachset.Optimize):
        teacher = own
    method = Method(teacher, flags["size"], seed_of(flags["seed"]))
    method.check_size()
    return method


def _survey(
    data: Sequence[str],
    reader: Reader,
    settings: Settings,
    flags: dict[str, Any],
    n_jobs: int | None,
) -> tuple[Survey, Any]:
    """Read the files, and say what was found before the long work starts. Return the model too."""
    from teachset.cli.fitting.survey import most_rows_for, new_learner, surveyed

    name, model = flags["fit"] or "svc", reader.model
    most = KINDS[name].most_rows if model is None else most_rows_for(model)
    work = partial(surveyed, data, reader, most, flags["seed"], n_jobs)
    survey = wait_for("reading", partial(_on_cluster, flags["scheduler"], work))
    for line in (whole := survey.whole).said:
        say(line)
    if model is not None:
        return survey, model
    how = name, settings, flags["scale"], flags["seed"], say
    model, rows = new_learner(whole.rows, whole.label, *how)
    return replace(survey, whole=replace(whole, rows=rows)), model


def _before_replacing(folders: Sequence[Path], output: Path, lesson: TeachingSet) -> None:
    """A set may be all that is left of its data, so a failed one must not take its place."""
    from teachset.checking.cautions import about_failure

    if output.resolve() not in map(Path.resolve, folders):
        return
    if faults := about_failure(lesson.report):
        why = spelt(faults[0], COMMAND)
        raise Failure(f"{why} {output} is left as it was. To keep the new set, name another -o.", 1)
    if (output / "model.skops").exists():
        say(f"{output / 'model.skops'} stays as it is: the fit to the first rows alone.")


def _on_cluster(address: str | None, work: Any, progress: Any) -> Any:
    with cluster(address), reporter(progress, "condensing") as steps:
        return work(steps)


def _finish(
    lesson: TeachingSet, output: Path, as_json: bool, model: Any, X: Any, with_model: bool = False
) -> None:
    """Save the set and print its report. One that was measured against ``model`` gets a page."""
    extras = save(lesson, output, model if with_model else None)
    page = [] if model is None else add_page(lesson, output, model, X)
    print_report(lesson.report, as_json)
    say(f"Wrote {', '.join(['rows.csv', 'manifest.json', *page, *extras])} in {output}.")
