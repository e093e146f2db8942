"""What a set takes over from the sets that it was made of, and what joining them may hide."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from sklearn.base import is_classifier

from teachset.checking.cautions import about_figures, about_harm
from teachset.data.examples import Examples
from teachset.models.structure import split_pipeline
from teachset.report import EDITED, Report, error_of
from teachset.teaching_set import TeachingSet
from teachset.wording import listing

T = TypeVar("T", bound=TeachingSet)

_MOST_INHERITED = 12
_MORE = "The sets that went into this one had more warnings, which are in their own reports."
_UNBALANCED = 1.5
_NOT_BALANCED = (
    "The weights of class_weight='balanced' were fixed by the first rows, and no longer "
    "balance the classes. To keep them balanced as rows come, use LogisticRegression or "
    "LinearSVC; or else condense all the data again."
)


def inheriting(lesson: T, sets: Sequence[TeachingSet], batch: Examples | None = None) -> T:
    report, first = lesson.report, sets[0]
    pinned = {name: why for one in sets for name, why in one.report.pinned.items()}
    earlier = list(dict.fromkeys(text for one in sets for text in _lasting(one.report)))
    earlier = [*earlier[:_MOST_INHERITED], _MORE] if earlier[_MOST_INHERITED:] else earlier
    joining = list(_unlike_classes(lesson, sets, batch))
    if "class_weight" in pinned and not _is_balanced(lesson) and any(map(_was_balanced, sets)):
        joining.append(_NOT_BALANCED)
    errors = [one.report.earlier_error for one in sets]
    errors += [error_of(one.report, one.report.metric) for one in sets]
    report = replace(
        report,
        stands_for=len(batch or ()) + sum(one.report.stands_for or len(one) for one in sets),
        pinned=pinned,
        earlier_error=max((error for error in errors if error is not None), default=None),
        warnings=tuple(dict.fromkeys([*joining, *report.warnings, *earlier])),
    )
    lesson = replace(lesson, _label_name=first._label_name, _zero_based=first._zero_based)
    return replace(lesson, report=report, indices=None, _folder=None)


def names_of(sets: Sequence[TeachingSet]) -> list[str]:
    return [one._folder or f"set {number}" for number, one in enumerate(sets, start=1)]


def _lasting(report: Report) -> Iterator[str]:
    """Yield the warnings that still hold. Harm lasts, though its figures no longer apply."""
    if about_harm(report):
        yield "An earlier step kept a class or the model poorly, and no later one can mend that."
    if set(EDITED.values()) & set(report.notes):
        yield "An earlier set was edited after it was saved, so its error is not known."
    passing = _NOT_BALANCED, *about_figures(report)
    yield from (text for text in report.warnings if text not in passing)


def _unlike_classes(
    lesson: TeachingSet, sets: Sequence[TeachingSet], batch: Examples | None
) -> Iterator[str]:
    if not is_classifier(lesson._learner):
        return
    classes, held = np.unique(lesson.y).tolist(), [set(one.y.tolist()) for one in sets]
    several = [own for own in [*held, set(batch.y.tolist() if batch else ())] if len(own) > 1]
    if apart := next((own for own in several if own.isdisjoint(several[0])), None):
        yield (
            f"Some rows have the classes {listing(sorted(several[0]), 3)}, and others only "
            f"{listing(sorted(apart), 3)}. If they mean the same, spell them alike and redo this."
        )
    for name, own in zip(names_of(sets) if sets[1:] else ["the earlier set"], held, strict=True):
        if late := [label for label in classes if label not in own]:
            yield (
                f"The rows of {listing(late, 3)} are kept, but {name} had none. It may lack the "
                "rows that tell its own classes from those."
            )


def _is_balanced(lesson: TeachingSet) -> bool:
    """Tell whether the class weights that were pinned in place of "balanced" suit the classes."""
    pinned = split_pipeline(lesson._learner)[1].class_weight
    classes, codes = np.unique(lesson.y, return_inverse=True)
    costs = np.bincount(codes, lesson.sample_weight) * [pinned.get(c, 1) for c in classes.tolist()]
    return bool(costs.max() <= _UNBALANCED * costs.min())


def _was_balanced(lesson: TeachingSet) -> bool:
    """Under sample weights the classes may never have been, since "balanced" counts rows."""
    return _NOT_BALANCED in lesson.report.warnings or _is_balanced(lesson)
