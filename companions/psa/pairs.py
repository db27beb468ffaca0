"""Sums over all pairs of patients whose ratings differ by delta, without listing a pair.

Patient i outranks j if j's *level* (its place among the cuts `rating - delta`) is below i's
*reach*. Two whole numbers differ first at exactly one bit, so the pairs fall into disjoint
blocks, one for each bit and each value of the bits above it, and within a block every upper member
outranks every lower member. Sorting a block's lower members by score turns "those too close to i"
into a run, and a sum over a run is a difference of running sums. With n patients and L levels,
everything costs O(n log L) entries, however many pairs there are.
"""

from dataclasses import dataclass
from itertools import count, pairwise

import numpy as np
from scipy.sparse import csr_array

from rascan.core.errors import InputError
from rascan.core.folds import Rows
from rascan.core.frame import Floats

_DECIMAL_SLACK = 1e-6
"""The share of delta by which a gap may fall short: 0.35 - 0.2 < 0.15, in single precision too."""

_CHUNK_VALUES = 2**21
"""Running sums of findings are taken a few columns at a time, to bound memory."""

MAX_MATRIX_ROWS = 500

_BAND_ROWS = 64
"""The matrix of pairs is multiplied this many rows at a time."""

_STRETCH = 32
"""Running sums are first taken within stretches of this many rows."""


class NoPairsError(InputError):
    """No two ratings are far enough apart to learn from."""


class Pairs:
    """The pairs of one set of ratings, and their squared hinge loss for any scores."""

    def __init__(self, rating: Floats, delta: float) -> None:
        cut, values = _cuts(rating, delta), np.unique(rating)
        cuts, reach = np.unique(values.searchsorted(cut, "right"), return_inverse=True)
        level, reach = cuts.searchsorted(values.searchsorted(rating), "right"), reach + 1
        self.count = int(np.sort(level).searchsorted(reach).sum())
        if not self.count:
            raise NoPairsError(_why_no_pairs(values, delta))

        n_bits = len(cuts).bit_length()
        bits = np.arange(n_bits)
        # Blocks are numbered as the nodes of a binary tree; a member's last bit gives its side.
        lower_path, upper_path = (((x | 1 << n_bits)[:, None] >> bits) for x in (level, reach))
        lower, lower_bit = np.nonzero(~lower_path & 1)
        upper, upper_bit = np.nonzero(upper_path & 1)
        lower_block = lower_path[lower, lower_bit] >> 1
        upper_block = upper_path[upper, upper_bit] >> 1
        lowers, uppers = (np.bincount(b, minlength=1 << n_bits) for b in (lower_block, upper_block))
        in_use, has_partners = uppers[lower_block] > 0, lowers[upper_block] > 0
        lowers[uppers == 0] = 0

        # A sort key is a block's number in the high bits and a rank by score in the low ones.
        self._rank_bits = len(rating).bit_length()
        self._lower, self._lower_key = lower[in_use], lower_block[in_use] << self._rank_bits
        self.upper = upper[has_partners]
        """Each patient once for every block in which it is an upper member, in ascending order."""
        self._upper_key = upper_block[has_partners] << self._rank_bits
        self.start = (lowers.cumsum() - lowers)[upper_block[has_partners]]
        """Where the block of each entry of `upper` begins among the sorted lower members."""

    def runs(self, scores: Floats, margin: float) -> tuple[Rows, Rows]:
        """The lower members, and for each entry of `upper` where its run among them stops.

        The run `lower[start:stop]` holds the partners that it leads by less than `margin`.
        """
        order = np.argsort(-scores)
        rank = np.empty_like(order)
        rank[order] = np.arange(len(order))
        falling = -scores[order]
        n_close = falling.searchsorted(falling + margin)[rank]
        keys = np.sort(self._lower_key + rank[self._lower])
        sought = self._upper_key + n_close[self.upper]
        rising, stop = sought.argsort(), np.empty_like(sought)
        stop[rising] = keys.searchsorted(sought[rising])  # three times as fast in order
        return order[keys & ((1 << self._rank_bits) - 1)], stop

    def concordance(self, scores: Floats) -> float:
        """The share of pairs that the scores put in the ratings' order; a tie counts half."""
        ranks = np.unique(scores, return_inverse=True)[1].astype(float)
        wrong, wrong_or_tied = ((self.runs(ranks, m)[1] - self.start).sum() for m in (-0.5, 0.5))
        return float(1 - (wrong + wrong_or_tied) / (2 * self.count))

    def __call__(self, scores: Floats) -> "PairLoss":
        """The sum over pairs of `max(0, 1 - (s_i - s_j))^2`, and its derivatives."""
        n_patients, upper, start = len(scores), self.upper, self.start
        scores = np.asarray(scores, float)
        lower, stop = self.runs(scores, 1.0)
        running = np.zeros(len(lower) + 1)
        scores[lower].cumsum(out=running[1:])
        lengths, needed = stop - start, 1 - scores[upper]
        shortfall = lengths * needed + running[stop] - running[start]

        def over_covering_runs(amounts: Floats | None) -> Floats:
            opened, closed = (np.bincount(at, amounts, len(running)) for at in (start, stop))
            return np.asarray(
                np.bincount(lower, (opened - closed).cumsum()[:-1], n_patients), float
            )

        as_lower = over_covering_runs(None)
        half_slope = (
            as_lower * scores
            + over_covering_runs(needed)
            - np.bincount(upper, shortfall, n_patients)
        )
        # With r = 1 - (s_i - s_j), the sum of r^2 is that of r less that of r (s_i - s_j).
        value = max(float(shortfall.sum() + half_slope @ scores), 0.0)
        partners = as_lower + np.bincount(upper, lengths, n_patients)
        return PairLoss(value, 2 * half_slope, partners, upper, lower, start, stop)


@dataclass(frozen=True, eq=False)
class PairLoss:
    value: float
    slope: Floats
    """The derivative by each patient's score."""
    partners: Floats
    """How many pairs inside the margin each patient belongs to."""
    upper: Rows
    lower: Rows
    start: Rows
    stop: Rows

    def hessian(self, columns: Floats) -> Floats:
        """Twice the sum of `(x_i - x_j)(x_i - x_j)'` over the pairs inside the margin."""
        n_patients, n_columns = columns.shape
        filled = self.stop > self.start
        ends = np.column_stack([self.start[filled], self.stop[filled]]).ravel()
        first_run = np.append(0, np.bincount(self.upper[filled], minlength=n_patients).cumsum())
        signs = np.ones(len(ends), columns.dtype)
        signs[::2] = -1
        add_runs = csr_array((signs, ends, 2 * first_run), (n_patients, len(self.lower) + 1))
        half = np.empty((n_columns, n_columns))
        width = max(_CHUNK_VALUES // len(self.lower), 2)
        for first in range(0, n_columns, width):
            chunk = np.ascontiguousarray(columns[:, first : first + width])
            weighted = self.partners[:, None].astype(chunk.dtype) * chunk
            weighted -= 2 * (add_runs @ _running_sums(chunk, self.lower))
            half[first : first + width] = weighted.T @ columns
        return half + half.T


class PairMatrix:
    """The same loss from a matrix of all pairs, in the precision of the scores.

    Up to `MAX_MATRIX_ROWS`, a few passes over the matrix take less time than sorting.
    """

    def __init__(self, rating: Floats, delta: float) -> None:
        self.order = rating.argsort()[::-1].copy()
        """The patients by falling rating. The matrix's rows are the first, its columns the last."""
        falling = rating[self.order]
        first_outranked = (-falling).searchsorted(-_cuts(falling, delta))
        starts = first_outranked[first_outranked < len(rating)]
        if not len(starts):
            raise NoPairsError(_why_no_pairs(np.unique(rating), delta))
        self._upper, self._lower = slice(len(starts)), slice(starts[0], None)
        self._is_pair = falling[self._lower] <= _cuts(falling[self._upper], delta)[:, None]
        self.bands = [
            (slice(row, min(row + _BAND_ROWS, len(starts))), slice(start - len(rating), None))
            for row, start in zip(count(0, _BAND_ROWS), starts[::_BAND_ROWS].tolist())
        ]
        """Blocks of the matrix that hold every pair. They leave out most of its empty half."""

    def __call__(self, scores: Floats) -> "_MatrixLoss":
        upper, lower = self._upper, self._lower
        ordered = scores[self.order]
        needed, lower_scores = ordered[upper] - 1, ordered[lower]
        close = lower_scores > needed[:, None]
        close &= self._is_pair
        inside = close.astype(scores.dtype)
        partners, half_slope = np.zeros((2, len(scores)), scores.dtype)
        ones = partners + 1
        as_upper, as_lower = inside.dot(ones[lower]), ones[upper].dot(inside)
        shortfall = inside.dot(lower_scores) - as_upper * needed
        partners[lower], half_slope[lower] = as_lower, as_lower * lower_scores - needed.dot(inside)
        partners[upper] += as_upper
        half_slope[upper] -= shortfall
        value = max(float(shortfall.dot(ones[upper]) + half_slope.dot(ordered)), 0.0)
        slope = np.empty_like(scores)
        slope[self.order] = 2 * half_slope
        return _MatrixLoss(value, slope, partners, inside, self)


@dataclass(eq=False, slots=True)
class _MatrixLoss:
    value: float
    slope: Floats
    partners: Floats
    inside: Floats
    pairs: PairMatrix

    def hessian(self, columns: Floats) -> Floats:
        ordered = columns.take(self.pairs.order, axis=0)
        weighted = self.partners[:, None] / 2 * ordered
        for upper, lower in self.pairs.bands:
            weighted[upper] -= self.inside[upper, lower] @ ordered[lower]
        half = weighted.T.dot(ordered)
        return np.asarray(2 * (half + half.T))


def _cuts(rating: Floats, delta: float) -> Floats:
    """The highest rating that each outranks. Equal ratings never pair, even at a delta of zero."""
    return np.minimum(rating - delta * (1 - _DECIMAL_SLACK), np.nextafter(rating, -np.inf))


def _running_sums(values: Floats, rows: Rows) -> Floats:
    """The cumulative sums of `values[rows]`, after a row of zeros."""
    padded = np.zeros((len(rows) // _STRETCH + 1, _STRETCH), np.intp)
    padded.ravel()[1 : len(rows) + 1] = rows
    # `cumsum` adds one number at a time. This goes along all stretches and columns at once.
    within = values.take(padded.T, axis=0)
    within[0, 0] = 0
    for before, sums in pairwise(within):
        sums += before
    earlier = np.zeros_like(within[-1])
    within[-1, :-1].cumsum(axis=0, out=earlier[1:])
    whole: Floats = np.add(within.swapaxes(0, 1), earlier[:, None], order="C")
    return whole.reshape(padded.size, -1)[: len(rows) + 1]


def _why_no_pairs(values: Floats, delta: float) -> str:
    if len(values) == 1:
        return f"The rating is constant (always {values[0]:g}), so there is no order to learn."
    return (
        f"No pair of ratings differs by delta = {delta:g} or more: they run from {values[0]:g} "
        f"to {values[-1]:g}. Give a smaller delta, in the rating's own units."
    )


def too_few_pairs(delta: float) -> NoPairsError:
    return NoPairsError(
        f"So few patients differ from the rest by delta = {delta:g} that no pair is left when "
        "they are held out. Give a smaller delta, in the rating's own units."
    )
