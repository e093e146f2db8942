"""Class probabilities from the pairs' probabilities, as ``svm-predict -b 1`` finds them."""

import numpy as np

from teachset._util.arrays import Floats

_LEAST = 1e-7


def couple(beats: Floats) -> Floats:
    """Turn the chances of pairs into probabilities of shape (n_rows, n_classes).

    ``beats[:, i, j]`` is the probability of class ``i``, given that the class is ``i`` or ``j``.
    The answer minimises ``p' Q p``, the sum of ``(beats[j, i] p[i] - beats[i, j] p[j])^2``, over
    ``p`` that sum to one (the second method of Wu, Lin and Weng). LIBSVM stops its coordinate
    descent early, so its figures come only from the same sweeps and the same test.
    """
    n_rows, n_classes, _ = beats.shape
    beats, own = beats.clip(_LEAST, 1 - _LEAST), np.arange(n_classes)
    if n_classes == 2:
        return beats[:, own, own[::-1]]
    beats[:, own, own] = 0
    Q = -beats * beats.transpose(0, 2, 1)
    Q[:, own, own] = (beats**2).sum(axis=1)
    p = np.full((n_rows, n_classes), 1 / n_classes)

    def slopes() -> Floats:
        """Return the slopes, which are zero once every entry of ``Q p`` is the same."""
        Qp = np.einsum("nij,nj->ni", Q, p)
        return Qp - (p * Qp).sum(axis=1, keepdims=True)

    for _ in range(max(100, n_classes)):
        moving = np.abs(slopes()).max(axis=1) >= 0.005 / n_classes
        if not moving.any():
            break
        for i in own:
            p[:, i] -= moving * slopes()[:, i] / Q[:, i, i]
            p /= p.sum(axis=1, keepdims=True)
    return p
