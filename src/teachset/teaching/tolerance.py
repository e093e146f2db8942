"""Hold a set to a tolerance, and say how far the rows of ``X`` could confirm it."""

from dataclasses import replace
from decimal import ROUND_CEILING, Context

from teachset.data.frames import take
from teachset.data.split import MAX_SELECTION_ROWS
from teachset.errors import NotTeachable, ToleranceNotMet
from teachset.report import CLASS_LIMIT, Report, largest_error
from teachset.teachers.base import Draft, Job
from teachset.teachers.defaults import Notes, approximate_teacher
from teachset.teachers.judge import Judge, Verdict, clopper_pearson
from teachset.teachers.select import Select
from teachset.teachers.teacher import Teacher
from teachset.teaching.request import Request
from teachset.teaching_set import TeachingSet
from teachset.wording import Words

# An exact set is checked on at most this many rows of X, which took no part in building it.
_MOST_ROWS_TO_CHECK = 10_000


def smallest_within(
    request: Request,
    job: Job,
    teacher: Teacher,
    tolerance: float,
    notes: Notes,
    guard_classes: bool,
) -> TeachingSet:
    """Build on the building rows alone, and let the selection rows choose the size."""
    guard_classes &= job.objective.metric == "disagreement"
    judge = Judge(job, tolerance, guard_classes=guard_classes)
    without_selection_rows = replace(job, n_rows=job.split.n_building)
    draft = teacher._smallest(without_selection_rows, judge)
    verdict = judge(draft)
    if verdict.within_tolerance and verdict.worst_class > CLASS_LIMIT:
        warning = Words(
            "No set was found that also keeps every class within {limit:.0%}: on the selection "
            "points, the worst is at {worst:.0%}. {metric:worst-class} with a larger {size} aims "
            "at that alone.",
            limit=CLASS_LIMIT,
            worst=verdict.worst_class,
        )
        draft = draft.with_notes(warnings=(warning,))
    lesson = request.finish(job, draft.with_notes(*notes), tolerance)
    if not verdict.within_tolerance:
        remedies = _with_weights(without_selection_rows, draft, judge)
        raise _not_met(lesson, job, tolerance, verdict.error_ratio * judge.limit, *remedies)
    if teacher._sets_its_own_size or lesson.report.keeps == "parameters":
        return lesson
    return replace(lesson, report=_with_basis(lesson.report, judge, verdict))


def exact_within(
    request: Request,
    job: Job,
    exact: Draft,
    tolerance: float,
    guard_classes: bool,
    may_search: bool,
) -> TeachingSet:
    """Return the exact set if it passes. With ``may_search``, a closer or smaller one may win.

    A closed form can miss: one student cannot follow all the folds of a calibrated ensemble.
    """
    rows = take(job.space.real, slice(_MOST_ROWS_TO_CHECK))
    evaluator = request.evaluator_on(rows)
    error = evaluator.error(request.assemble(job, exact))
    passes = error <= largest_error(tolerance)
    # An exact set can be far larger than a tolerance needs: a polynomial kernel ridge's, or one
    # whose repeats only give scores a scale that a fitted link would supply.
    may_shrink = not job.target.n_classes or job.needs_a_link
    may_shrink &= job.core.problem.differentiable and len(exact) > 4
    if may_search and (may_shrink or not passes):
        smaller = replace(job, size=len(exact) - 1) if passes else job
        teacher, notes = approximate_teacher(smaller, ())
        if not passes:
            notes = (f"The closed form's error is {error:.3g}, so another set was sought.", *notes)
        try:
            return smallest_within(request, smaller, teacher, tolerance, notes, guard_classes)
        except ToleranceNotMet as failure:
            if not passes and evaluator.error(failure.best) < error:
                raise
        except NotTeachable:
            pass
    lesson = request.finish(job, exact, tolerance)
    if not passes:
        raise _not_met(lesson, job, tolerance, error)
    return lesson


def _with_weights(job: Job, failed: Draft, judge: Judge) -> Notes:
    """Offer weights in place of plain real rows, if they are found to meet the tolerance."""
    if job.size or failed.indices is None or failed.weights is not None:
        return ()
    exact = Select(weighted=True)._exact(job)
    return (Words("Use {select_weighted}."),) if exact and judge(exact).within_tolerance else ()


def _not_met(
    best: TeachingSet, job: Job, tolerance: float, error: float, *remedies: str
) -> ToleranceNotMet:
    """Build the error for a missed tolerance. ``error`` includes any margin for chance."""
    cause = Words(
        "No set came safely within {tolerance:{limit:g}}. The closest has {n:,} rows, and judged "
        "on {X}, its {name} may be as high as {error:g}.",
        limit=tolerance,
        n=len(best),
        name=job.objective.metric,
        error=_rounded_up(error),
    )
    options = "{tolerance} or {size}" if job.size else "{tolerance}"
    last_resort = Words(f"Raise {options}, or take that set from {{best}}.")
    return ToleranceNotMet(cause, best, *remedies, last_resort)


def _with_basis(report: Report, judge: Judge, verdict: Verdict) -> Report:
    """Add what the choice of size rests on, or that it rests on too little."""
    n_rows, bound = int(judge.held_out.sum()), verdict.bound
    if n_rows and (bound is None or bound <= judge.limit):
        basis = "with a margin for chance, which is no bound"
        if bound is not None:
            basis = f"where the exact 90% bound on its error is {_rounded_up(bound):g}"
        note = f"The size was chosen on {n_rows:,} selection rows, {basis}."
        return replace(report, notes=(*report.notes, note))
    reason = "none could be spared, so the set was judged on the rows that built it"
    if n_rows and bound is not None:
        reason = f"its {n_rows:,} selection rows leave the error as high as {_rounded_up(bound):g}"
    remedy = Words("Pass more rows, or a {size} and no {tolerance}.")
    if bound is not None and clopper_pearson(0, MAX_SELECTION_ROWS) > judge.limit:
        remedy = Words("No number of rows would do. Raise {tolerance}, or pass a {size} alone.")
    remark = Words(
        "{X} has too few rows to choose a size safely: {reason}. {remedy}",
        reason=reason,
        remedy=remedy,
    )
    if _confirms(report, judge.limit):
        return replace(report, notes=(*report.notes, remark))
    return replace(report, warnings=(*report.warnings, remark))


def _confirms(report: Report, limit: float) -> bool:
    """Tell whether the evaluation rows' own 95% bound is within the limit."""
    if report.in_sample or report.disagreement_bound is None:
        return False
    if report.metric == "worst-class":
        return all(one.bound <= limit for one in report.classes)
    return report.metric == "disagreement" and report.disagreement_bound <= limit


def _rounded_up(error: float) -> float:
    """Round up to three digits, so that a figure above the tolerance never prints as within it."""
    return float(Context(3, ROUND_CEILING).create_decimal(repr(float(error))))
