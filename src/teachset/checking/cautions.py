"""The warnings that keep a report's figures from giving a false impression."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from teachset.checking.measure import Outputs
from teachset.report import CLASS_LIMIT, Report, error_of
from teachset.wording import Words, listing

# With fewer rows than this, even no error at all leaves a class's bound above the limit.
_ENOUGH_ROWS = 30
# A class that the target gives fewer rows than this may be missed by chance.
_FEW_ROWS = 5
_SMALL_CHANGE, _LARGE_ERROR, _MOST = 0.01, 0.05, 0.5


def about_figures(report: Report) -> list[str]:
    return [*about_harm(report), *_few_rows(report)]


def about_harm(report: Report) -> list[str]:
    return list(dict.fromkeys([*_harmed_classes(report), *about_failure(report)]))


def about_failure(report: Report) -> list[str]:
    # After an update, a few measured rows may stand for many.
    each = max((report.stands_for or 0) / (report.n_eval or 1), 1)
    lost = any(one.missed > _MOST and one.rows * each >= _FEW_ROWS for one in report.classes)
    harmed = _harmed_classes(report) if lost else ()
    return [*harmed, *_no_better_than_a_constant(report), *_worse_than_random_rows(report)]


def _worse_than_random_rows(report: Report) -> Iterator[str]:
    error, random = error_of(report, report.metric), report.random_error
    if error is not None and random is not None and error > max(random, _LARGE_ERROR):
        yield Words(
            "The set is worse than as many weighted random rows. Raise {size}, and check that the "
            "columns are scaled."
        )


def _harmed_classes(report: Report) -> Iterator[str]:
    shares = {one: max(one.missed, one.added) for one in report.classes}
    harmed = sorted((one for one in shares if shares[one] > CLASS_LIMIT), key=lambda c: -shares[c])
    if harmed:
        worst = harmed[0]
        how = "is mostly lost" if worst.missed > _MOST else "is poorly kept"
        what = f"misses {worst.missed:.0%} of the {worst.rows:,} rows that the target gives it"
        if worst.added > worst.missed and worst.missed <= _MOST:
            what = f"adds rows to it, so that {worst.added:.0%} of those it gets are wrong"
        rest = [one.label for one in harmed[1:]]
        also = f" The share is above {CLASS_LIMIT:.0%} for {listing(rest, 3)} too." if rest else ""
        remedy = "Allow more rows."
        if report.metric == "disagreement" and report.keeps not in ("training", "unknown"):
            remedy = Words("Ask for {metric:worst-class}, with more rows or a {tolerance}.")
        text = "The class {label!r:.40} {how}: the student {what}.{also} {remedy}"
        yield Words(text, label=worst.label, how=how, what=what, also=also, remedy=remedy)


def _no_better_than_a_constant(report: Report) -> Iterator[str]:
    error = None if report.metric == "risk" else error_of(report, report.metric)
    if report.baseline and error is not None and error >= report.baseline:
        yield (
            f"The set is no better than a constant: one answer for every row has a {report.metric} "
            f"of {report.baseline:.3g}, and the student {error:.3g}."
        )


def _few_rows(report: Report) -> Iterator[str]:
    # Equal parameters settle every class.
    settled = report.keeps in ("parameters", "boundary") and report.disagreement == 0
    # A condensed set may have been measured on all the rows that there are.
    settled |= report.in_sample and (report.last_step or report.n_eval == report.stands_for)
    few = [one for one in report.classes if one.rows < _ENOUGH_ROWS]
    if few and not settled:
        counts = sorted({min(one.rows for one in few), max(one.rows for one in few)})
        yield Words(
            "Too few evaluation rows to tell how well {which} is kept: the target gives {it} {n}. "
            "Pass {X_eval} with more of them.",
            which=("each of " if few[1:] else "the class ") + listing([c.label for c in few], 3),
            it="it" if len(few) == 1 else "them",
            n=" to ".join(map(str, counts)),
        )


def about_probabilities(report: Report) -> Iterator[str]:
    """Warn if a student has ``predict_proba`` but may not give the target's probabilities."""
    error = report.probability_error
    if report.keeps in ("boundary", "predictions") and (error is None or error > _SMALL_CHANGE):
        yield Words(
            "The set keeps only the boundary, so the probabilities have changed{by}. To keep them, "
            "ask for {metric:probability}.",
            by="" if error is None else f", by {error:.2g} on average",
        )


def about_labels(y: NDArray[Any] | None, target: Outputs) -> Iterator[str]:
    if y is None or target.classes is None:
        return
    known = set(target.classes.tolist())
    unknown = [label for label in y.tolist() if label not in known]
    if unknown:
        names = listing(list(dict.fromkeys(unknown)), 3)
        yield (
            f"The model does not know the true labels {names}, on "
            f"{len(unknown):,} of {len(y):,} rows. The accuracies count those rows as wrong."
        )
