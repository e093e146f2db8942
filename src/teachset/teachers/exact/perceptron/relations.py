"""Label boundary points so that zero loss forces the model to be zero on all of them.

If ``sum c_i Phi(z_i) = 0`` and point ``i`` has the label ``sign(c_i)``, then the margins
``|c_i| y_i f(z_i)`` sum to zero. None may be negative, so each is zero.
"""

from dataclasses import dataclass

import numpy as np

from teachset._util.arrays import Floats, Ints

_LEAST_SHARE = 1e-8
"""Of a relation's total weight. A smaller term is too near rounding to force anything."""


@dataclass(frozen=True)
class Relation:
    spare: Ints
    """The spare points that it uses."""
    tied: Ints
    """The basis points that it forces to zero. The others need both labels."""
    signs: Floats
    """The labels of ``tied`` and then of ``spare``."""


def find_relation(coordinates: Floats, rng: np.random.Generator) -> Relation:
    """Tie as many basis points as possible with as few spare ones: usually all, with one."""
    shares = np.abs(coordinates)
    shares /= 1 + shares.sum(axis=0)
    involved = shares > _LEAST_SHARE
    loose = np.ones(len(coordinates), dtype=bool)
    spare: list[int] = []
    while involved.size:
        counts = involved[loose].sum(axis=0)
        # To tie one point, its own copy does as well as a spare, and is exact.
        if counts.max() < 2:
            break
        weakest = shares.min(axis=0, where=involved & loose[:, None], initial=1.0)
        spare.append(int(np.lexsort((weakest, counts))[-1]))
        loose &= ~involved[:, spare[-1]]
    tied = np.flatnonzero(~loose)
    if not spare:
        return Relation(tied, tied, np.zeros(0))

    # Relations that share points could disagree on a label. A random sum has no zero term.
    mixes = rng.uniform(0.5, 1.5, (len(spare), 32)) * rng.choice([-1, 1], (len(spare), 32))
    sums = np.vstack([-coordinates[:, spare][tied] @ mixes, mixes])
    signs = np.sign(sums[:, np.argmax(np.abs(sums).min(axis=0) / np.abs(sums).sum(axis=0))])
    # The anchor is positive, and the learner needs both classes.
    return Relation(np.array(spare), tied, signs if (signs < 0).any() else -signs)
