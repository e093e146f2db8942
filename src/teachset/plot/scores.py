"""The student's scores against the target's, which shows any model whatever its features."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from teachset._util.arrays import Floats
from teachset.checking.measure import Outputs
from teachset.plot import style
from teachset.plot.scene import Scene

_MOST_DOTS = 6000
_MOST_OUTPUTS_IN_LEGEND = 8


@dataclass(frozen=True)
class ScoreColumns:
    """What one model says of each row, in a column for each class, pair of classes or output."""

    kind: str
    columns: dict[Any, Floats]


def draw_scores(scene: Scene, ax: Axes) -> Axes:
    target, student = _both_answers(scene)
    keys = [key for key in target.columns if key in student.columns]
    # With two classes, one column mirrors the other.
    keys = keys[-1:] if scene.classifier and len(scene.classes) == 2 else keys
    shown = slice(max(50, _MOST_DOTS // max(len(keys), 1)))
    x, y = (np.array([one.columns[key][shown] for key in keys]) for one in (target, student))
    handles: list[Artist] = []

    def dots(where: Any, name: str, colour: str, **more: Any) -> None:
        options = {"s": 9 if x.size > 300 else 22, "alpha": 0.55, "linewidths": 0, **more}
        handles.append(
            ax.scatter(x[where], y[where], c=colour, label=name, rasterized=x.size > 300, **options)
        )

    if not keys:
        style.remark(ax, "The two models have no class in common")
    elif scene.classifier:
        differs = (
            scene.codes(scene.target_outputs.labels) != scene.codes(scene.student_outputs.labels)
        )[shown]
        if target.kind == "prediction":
            # Spread out, or every dot would lie on one of two lines.
            x = x + np.random.default_rng(0).uniform(-0.2, 0.2, x.shape)
            ax.set_xticks([0, 1], ["another class", "this class"])
        dots(np.s_[:, ~differs], f"same class ({np.sum(~differs):,} rows)", style.colour(0))
        name = f"classes differ ({np.sum(differs):,})"
        dots(np.s_[:, differs], name, style.colour(5), marker="x", linewidths=0.9, alpha=0.9)
        if len(keys) > 1:
            each = "pair of classes" if target.kind == "pairwise score" else "class"
            style.remark(ax, f"A dot for each row and each {each}")
    elif 1 < len(keys) <= _MOST_OUTPUTS_IN_LEGEND:
        for key in keys:
            dots(key, f"output {key}", style.colour(key))
    else:
        dots(np.s_[:], "a row" if len(keys) == 1 else "one output of a row", style.colour(0))
    if target.kind == student.kind and keys:
        ends = [min(x.min(), y.min()), max(x.max(), y.max())]
        # The dots alone set the view, or a student with small scores would be a flat line.
        ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
        handles += ax.plot(ends, ends, color=style.TARGET_COLOUR, zorder=0, label="equal")
    of = f" for class {style.label(keys[0])}" if scene.classifier and len(keys) == 1 else ""
    ax.set(xlabel=f"target's {target.kind}{of}", ylabel=f"student's {student.kind}{of}")
    ax.locator_params(axis="y", nbins=6)
    if handles:
        style.legend_below(ax, handles)
    return ax


def _both_answers(scene: Scene) -> list[ScoreColumns]:
    both = scene.target_outputs, scene.student_outputs
    if not scene.classifier:
        tables = (np.asarray(one.values) for one in both)
        return [ScoreColumns("prediction", dict(enumerate(table.T))) for table in tables]
    # The scene holds probabilities only where they are what should be compared.
    if all(one.probabilities is not None for one in both):
        both = replace(both[0], values=None), replace(both[1], values=None)
    if all(one.pairs and one.values is not None for one in both):
        return [ScoreColumns("pairwise score", _by_pair(one)) for one in both]
    return [_by_class(scene, one) for one in both]


def _by_pair(outputs: Outputs) -> dict[Any, Floats]:
    pairs = combinations(np.asarray(outputs.classes).tolist(), 2)
    return dict(zip(pairs, np.asarray(outputs.values).T, strict=True))


def _by_class(scene: Scene, outputs: Outputs) -> ScoreColumns:
    classes = [] if outputs.classes is None else outputs.classes.tolist()
    if outputs.pairs and outputs.values is not None:
        pairs = _by_pair(outputs)
        leads = pairs | {(second, first): -lead for (first, second), lead in pairs.items()}
        least = {c: np.min([leads[c, d] for d in classes if d != c], axis=0) for c in classes}
        return ScoreColumns("least lead", least)
    for kind, table in [("score", outputs.values), ("probability", outputs.probabilities)]:
        if table is not None:
            table = np.column_stack([-table, table]) if table.shape[1] == 1 else table
            if table.shape[1] == len(classes):
                return ScoreColumns(kind, dict(zip(classes, table.T, strict=True)))
    codes = scene.codes(outputs.labels)
    return ScoreColumns("prediction", {c: 1.0 * (codes == i) for i, c in enumerate(scene.classes)})
