"""The pipelines that are worth a real trial."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import sparse
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.kernel_ridge import KernelRidge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.svm import SVC

from teachset._util.arrays import sums
from teachset.data import frames
from teachset.data.encoding import Encoding, Geometry, Named
from teachset.data.frames import Rows
from teachset.data.steps import Steps
from teachset.errors import NotTeachable
from teachset.link import FrozenScale
from teachset.perceptron import KernelPerceptron
from teachset.wording import listing

Kind = Literal["classes", "class scores", "perceptron", "outputs"]
"""What the student has to give."""

_C = 10.0


@dataclass(frozen=True)
class Finalist:
    steps: Steps
    """Fitted already."""
    kind: Kind
    gamma: float
    C: float
    columns: str
    """What the steps do, in words."""
    scale: float = 1.0
    """A frozen factor on a classifier's scores."""

    def pipeline(self) -> Pipeline:
        last = self._last_step()
        last = last if self.scale == 1 else FrozenScale(last, scale=self.scale)
        return Steps(self.steps.named, "student").around(last)

    def _last_step(self) -> Any:
        settings: dict[str, Any] = {"gamma": float(f"{self.gamma:.3g}"), "C": self.C}
        if self.kind == "outputs":
            ridge = KernelRidge(kernel="rbf", gamma=settings["gamma"], alpha=0.01 / self.C)
            return TransformedTargetRegressor(ridge, transformer=StandardScaler())
        if self.kind == "perceptron":
            return KernelPerceptron("rbf", **settings)
        return (
            OneVsRestClassifier(SVC(**settings)) if self.kind == "class scores" else SVC(**settings)
        )

    @property
    def words(self) -> str:
        # The penalty is left out, since a teacher may pin another.
        learner = {
            "classes": "an SVC",
            "class scores": "an SVC for each class",
            "perceptron": "a kernel perceptron",
            "outputs": "a kernel ridge for standardised outputs",
        }[self.kind]
        scaled = f", its scores times {self.scale:g}" if self.scale != 1 else ""
        return f"{learner} (gamma={self.gamma:.3g}) on {self.columns}{scaled}"


def plain(encoding: Encoding, kind: Kind) -> Finalist:
    """Return what a careful user would try first."""
    return _at_usual_width(encoding.plain(), encoding.X, kind, _described(encoding, "standardised"))


def shaped(encoding: Encoding, geometry: Geometry, kind: Kind, C: float) -> Finalist:
    names = frames.columns(encoding.X) or list(range(encoding.X.shape[1]))
    shares = sums(encoding.columns_of(), geometry.spread**2)
    heaviest = [names[position] for position in np.argsort(-shares)[:3] if shares[position]]
    words = _described(encoding, "arcsinh-scaled", f", weighted (most: {listing(heaviest)})")
    return Finalist(Steps(tuple(encoding.shaped(geometry))), kind, 1.0, C, words)


def for_sparse(rows: Rows, own: Steps, kind: Kind) -> list[Finalist]:
    """Return finalists for sparse rows or documents, where centring would fill in the zeros."""
    options: list[tuple[Named, str]] = []
    if sparse.issparse(rows):
        scaler = MaxAbsScaler().fit(rows)
        options += [([], "the columns as they are"), ([("scale", scaler)], "columns scaled to 1")]
    elif all(isinstance(document, str | bytes) for document in rows):
        words = TfidfVectorizer(sublinear_tf=True, max_features=20_000).fit(rows)
        options += [([("words", words)], "tf-idf weights of words")]
    if own.named and (sparse.issparse(own.apply(frames.take(rows, slice(2)))) or not options):
        options += [(list(own.named), "the model's own steps")]
    if not options:
        raise NotTeachable(
            "X is one column of values that are not text.",
            "Pass a table, or put the step that reads them before the model in a Pipeline.",
        )
    found = [_at_usual_width(steps, rows, kind, words) for steps, words in options]
    wider = Finalist(found[0].steps, kind, found[0].gamma / 10, 10 * _C, found[0].columns)
    return [found[0], wider, *found[1:]]


def _at_usual_width(named: Named, rows: Rows, kind: Kind, words: str) -> Finalist:
    """Make a finalist with scikit-learn's ``gamma="scale"``."""
    steps = Steps(tuple(named))
    points: Rows = steps.transform(rows, keep_sparse=True)
    variance = (
        points.power(2).mean() - points.mean() ** 2 if sparse.issparse(points) else points.var()
    )
    return Finalist(steps, kind, 1 / (points.shape[1] * variance or 1), _C, words)


def _described(encoding: Encoding, scaled: str, weighted: str = "") -> str:
    counts = (encoding.numbers, scaled), (encoding.categories, "one-hot")
    parts = [f"{len(own):,} {how}" for own, how in counts if own]
    used = {*encoding.numbers, *encoding.categories}
    names = frames.columns(encoding.X) or range(encoding.X.shape[1])
    unused = [name for position, name in enumerate(names) if position not in used]
    words = f"{' and '.join(parts)} {'columns' if len(used) > 1 else 'column'}{weighted}"
    return f"{words}, leaving out {listing(unused, 3)}" if unused else words
