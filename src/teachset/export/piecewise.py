"""The steps that cut each column into intervals: bins and splines."""

import warnings
from typing import Any

import numpy as np

from teachset._util.arrays import Floats, dense
from teachset.errors import UnsupportedModel
from teachset.export.composites import Bin
from teachset.export.functions import equal, isnan
from teachset.export.program import Pick, Value, apply, each, table, where

_DEGREE_OUTSIDE = {"constant": 0, "linear": 1, "periodic": 0, "error": 0}


def binned(step: Any, x: Value) -> Value:
    """Follow a KBinsDiscretizer. A column with fewer bins is padded with infinite edges."""
    edges = np.full((x.width, max(step.n_bins_.max() - 1, 1)), np.inf)
    for row, own in zip(edges, step.bin_edges_, strict=True):
        row[: len(own) - 2] = own[1:-1]
    if step.dtype == np.float32:
        edges = _least_rounded_to(edges)
    bins = Bin(x, table("edges", edges), at_ties=step.strategy == "quantile")
    if step.encode == "ordinal":
        return bins
    columns = np.repeat(range(x.width), step.n_bins_)
    own = table("bins", np.concatenate(list(map(np.arange, step.n_bins_))))
    return where(equal(bins.named("bin").take(columns), own), 1, 0)


def _least_rounded_to(edges: Floats) -> Floats:
    """Return the least doubles that are at or above the edges, once rounded to floats."""
    near = edges.astype(np.float32)
    above = np.where(near < edges, np.nextafter(near, np.inf), near)
    return np.nextafter((above.astype(float) + np.nextafter(above, -np.inf)) / 2, np.inf)


def knots_of(step: Any) -> Floats:
    """Return a SplineTransformer's knots within the data, of shape (n_columns, n_knots)."""
    return np.array([one.t[step.degree : len(one.t) - step.degree] for one in step.bsplines_])


def splines(step: Any, x: Value) -> Value:
    """Follow a SplineTransformer, as a polynomial for each piece of each column.

    The pieces are: below the knots, from each knot to the next, the last knot itself, and above
    it. On each, only ``degree + 1`` neighbouring splines are not zero, and only those are stored.
    """
    knots, given = knots_of(step), x
    low, high = each("lowest", knots[:, 0]), each("highest", knots[:, -1])
    span = knots[:, -1:] - knots[:, :1]
    span[span == 0] = 1
    if step.extrapolation == "periodic":
        period = each("period", span)
        x = (x - period * apply("floor", (x - low) / period)).named("wrapped")
        x = where(x < low, low, where(x > high, high, x)).named("inside")
    origins = np.hstack([knots[:, :1], knots, knots[:, -1:]])
    lengths = np.hstack([-span, np.diff(knots), 0 * span, span])
    coef = _polynomials(step, origins, lengths)
    n_columns, n_pieces, n_splines, n_terms = coef.shape

    # Periodic splines wrap round, so the neighbours are counted in a circle.
    width, sizes = min(n_terms, n_splines), np.abs(coef).sum(axis=3)
    firsts = np.sum([np.roll(sizes, -shift, axis=2) for shift in range(width)], 0).argmax(axis=2)
    kept = (firsts[..., None] + np.arange(width)) % n_splines
    coef = np.take_along_axis(coef, kept[..., None], axis=2)

    starts = each("first_pieces", n_pieces * np.arange(n_columns))
    piece = (Bin(x, table("knots", knots)) + where(x > high, 1, 0) + starts).named("piece")
    origin = Pick(table("origins", origins.ravel()), piece)
    length = Pick(table("lengths", np.where(lengths == 0, 1, lengths).ravel()), piece)
    columns = np.repeat(range(n_columns), n_splines)
    t = (x - origin) / length
    if step.extrapolation == "constant":  # It may be given infinity.
        t = where(t > 1, 1, t)
    t = t.named("along").take(columns)
    piece = piece.take(columns)
    own = each("splines", np.tile(range(n_splines), n_columns))
    place = own - Pick(table("first_splines", firsts.ravel()), piece)
    place = where(place < 0, place + n_splines, place).named("place")
    row = piece * width + where(place < width, place, 0)
    value: Value = Pick(table("polynomial", coef[..., -1].ravel()), row)
    for power in reversed(range(n_terms - 1)):
        value = value * t + Pick(table("polynomial", coef[..., power].ravel()), row)
    value = where(place < width, value, 0)
    if step.handle_missing == "zeros":
        value = where(isnan(given.take(columns)), 0, value)
    return value


def _polynomials(step: Any, origins: Floats, lengths: Floats) -> Floats:
    """Interpolate the step's own answers, which settles repeated knots as it does.

    The result has shape (n_columns, n_pieces, n_splines, degree + 1), with rising powers of the
    share of a piece's length.
    """
    n_columns, n_pieces = origins.shape
    n_splines = step.n_features_out_ // n_columns
    coef = np.zeros((n_columns, n_pieces, n_splines, step.degree + 1))
    outside = min(_DEGREE_OUTSIDE.get(step.extrapolation, step.degree), step.degree)
    degrees = [outside, *[step.degree] * (n_pieces - 3), 0, outside]
    for piece, degree in enumerate(degrees):
        if step.extrapolation == "error" and piece in (0, n_pieces - 1):
            continue
        origin, length = origins[:, piece], lengths[:, piece]
        shares = (np.arange(degree + 1)[:, None] + 0.5) / (degree + 1)
        probes = origin + shares * length
        answers = (
            _transformed(step, probes).reshape(degree + 1, n_columns, n_splines).swapaxes(0, 1)
        )
        # Far from zero, the probes are rounded.
        shares = np.where(length != 0, (probes - origin) / np.where(length != 0, length, 1), shares)
        inverse = np.linalg.pinv(np.polynomial.polynomial.polyvander(shares.T, degree))
        coef[:, piece, :, : degree + 1] = (inverse @ answers).swapaxes(1, 2)
    return coef


def _transformed(step: Any, probes: Floats) -> Floats:
    try:
        with warnings.catch_warnings(action="ignore"):  # The probes have no column names.
            return np.asarray(dense(step.transform(probes)))
    except ValueError as error:
        cause = f"This SplineTransformer fails on some rows in scikit-learn itself: {error}."
        raise UnsupportedModel(cause, "Give it a degree of at least 1.") from error
