"""An SVC with many classes, asked about only the pairs that decide each point."""

from dataclasses import dataclass

import numpy as np

from teachset._util.arrays import Floats, Ints, blocks
from teachset.data.space import Query
from teachset.models.expansions import OneVsOne
from teachset.models.schemes import rival_classes
from teachset.models.target import ExpansionClassifier

MANY_CLASSES = 40
_ROUNDS = 4


@dataclass(frozen=True)
class Tournament(ExpansionClassifier):
    """A class that beats all its rivals wins the vote, whatever the other pairs say.

    Each point starts from its nearest class, and moves to the strongest rival until none beats it.
    The few that go round in a circle get the full vote.
    """

    scores: OneVsOne

    def decide(self, query: Query, own: Ints | None = None) -> tuple[Ints, Floats]:
        points, machine, n_classes = query.points(), self.scores, self.n_classes
        owner = np.repeat(np.arange(n_classes), machine.counts)
        starts, every = np.cumsum(machine.counts) - machine.counts, np.arange(n_classes)
        # What each support vector adds to its class's lead over each other class.
        leads = np.zeros((len(owner), n_classes), dtype=machine.precision)
        others = rival_classes(owner, n_classes)
        np.put_along_axis(leads, others, np.sign(others - owner[:, None]) * machine.weights, axis=1)
        by_class, offsets = leads.T.copy(), np.zeros((n_classes, n_classes))
        offsets[np.triu_indices(n_classes, 1)] = machine.intercepts
        offsets = offsets.T - offsets

        def rivals_of(gram: Floats, labels: Ints) -> Floats:
            found = np.add.reduceat(gram * by_class[labels], starts, axis=1) + offsets[labels]
            for label in np.unique(labels):
                rows, mine = labels == label, owner == label
                found[rows] -= (
                    gram[:, starts[label] : starts[label] + mine.sum()][rows] @ leads[mine]
                )
            return found[every != labels[:, None]].reshape(len(labels), -1)

        labels = np.empty(points.shape[0], dtype=int)
        rivals = np.empty((len(labels), n_classes - 1), dtype=np.float32)
        for part in blocks(len(labels), len(owner), 1 << 23):
            gram = machine.kernel.gram(points[part], machine.points).astype(machine.precision)
            best, found, unsure = owner[gram.argmax(axis=1)], rivals[part], np.arange(len(gram))
            for _ in range(_ROUNDS):
                found[unsure] = rivals_of(gram[unsure], best[unsure])
                unsure = unsure[found[unsure].max(axis=1) >= 0]
                if not len(unsure):
                    break
                strongest = found[unsure].argmax(axis=1)
                best[unsure] = strongest + (strongest >= best[unsure])
            else:
                query = Query(query.rows, points[part][unsure].copy)
                best[unsure], found[unsure] = super().decide(query)
            labels[part] = best
            if own is not None and (differs := np.flatnonzero(own[part] != best)).size:
                found[differs] = rivals_of(gram[differs], own[part][differs])
        return labels, rivals
