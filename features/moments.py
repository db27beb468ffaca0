"""Area and moments through a window that is tied to the curve, and not to the frame."""

import math
from typing import NamedTuple

import numpy as np

from rascan.core.frame import Floats
from rascan.features.bell import Bell, Cells, fit_polynomial

WINDOW_REACH = 0.8
"""In widths at half height, on each side of the middle."""

_CELLS = 64
_FWHM_PER_SIGMA = math.sqrt(8 * math.log(2))
_EDGES = np.linspace(-1, 1, _CELLS + 1)
_PLACES = (_EDGES[1:] + _EDGES[:-1]) / 2
_WEIGHTED_POWERS = (1 - _PLACES**4) ** 2 * np.vander(_PLACES, 7, increasing=True).T
_POWERS = np.vander(_PLACES, 3, increasing=True)


class Moments(NamedTuple):
    """A curve's area and moments, in counts and pixels."""

    area: float
    centroid_px: float
    width_px: float
    skewness: float
    kurtosis: float
    moment5: float
    moment6: float


class Window:
    """A smooth window, and the factors that undo its effect on a near-Gaussian curve.

    Even moments are scaled so that a Gaussian reads its own area, sigma, 3 and 15. Odd ones are
    scaled so that a Gaussian given a slight skew (the first Edgeworth term) reads its own
    skewness and fifth moment.
    """

    def __init__(self, reach: float = WINDOW_REACH) -> None:
        self._reach = reach
        sigmas = reach * _FWHM_PER_SIGMA
        z = _PLACES * sigmas
        area, _, width, _, kurtosis, _, moment6 = _windowed(np.exp(-(z**2) / 2))
        self._area = math.sqrt(2 * math.pi) / sigmas / area
        self._width = 1 / sigmas / width
        self._kurtosis, self._moment6 = 3 / kurtosis, 15 / moment6

        skew = 1e-3
        middle = skew * (2 * math.log(2) - 3) / 6  # of the half-height crossings; the mean is 0
        z = z + middle
        _, mean, _, skewness, _, moment5, _ = _windowed(
            np.exp(-(z**2) / 2) * (1 + skew * (z**3 - 3 * z) / 6)
        )
        self._skewness, self._moment5 = skew / skewness, 10 * skew / moment5
        # The tails beyond the window pull the centroid further. Assuming all of that overshoots
        # when the skew is in the top alone, so half is assumed.
        self._hidden_lean = -(middle / sigmas + mean) / skewness / 2

    def moments(self, cells: Cells, bell: Bell) -> Moments:
        reach_px = self._reach * bell.fwhm_px
        values, inside = cells.means(bell.middle_px + reach_px * _EDGES)
        values = np.maximum(values / bell.peak, 1e-3)
        _continue_past_frame(values, inside)
        _continue_past_frame(values[::-1], inside[::-1])
        area, mean, width, skewness, kurtosis, moment5, moment6 = _windowed(values)
        return Moments(
            area * self._area * bell.peak * reach_px,
            bell.middle_px + (mean + self._hidden_lean * skewness) * reach_px,
            width * self._width * reach_px,
            skewness * self._skewness,
            kurtosis * self._kurtosis,
            moment5 * self._moment5,
            moment6 * self._moment6,
        )


def _continue_past_frame(values: Floats, inside: Floats) -> None:
    """Where the right end of the window leaves the frame, carry that flank on as a Gaussian's."""
    if inside[-1] > 0.999:
        return
    is_known = inside > 0.999
    flank = np.maximum(_PLACES - 0.25, 0) * is_known
    guess = np.exp(np.minimum(_POWERS @ fit_polynomial(_POWERS, np.log(values), flank), 0))
    is_missing = ~is_known & (_PLACES > 0)
    values[is_missing] = np.minimum.accumulate(guess[is_missing])


def _windowed(values: Floats) -> tuple[float, ...]:
    """Area, mean, standard deviation and standardised moments 3 to 6, for a reach of 1."""
    total, *sums = _WEIGHTED_POWERS.dot(values).tolist()
    moments = [1.0, *[value / total for value in sums]]
    mean = moments[1]
    for lowest in range(6):  # the binomial shift to moments about the mean, by Pascal's rule
        for order in range(6, lowest, -1):
            moments[order] -= mean * moments[order - 1]
    width = math.sqrt(moments[2])
    return (
        total * 2 / _CELLS,
        mean,
        width,
        *[moments[order] / width**order for order in range(3, 7)],
    )
