"""The top of the curve: its peak, curvature and half height, from one fit that bridges veins."""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from rascan.core.frame import Floats
from rascan.features.profiles import highest, ones

_FIT_REACH = 0.65
"""In widths at half height, on each side of the middle."""
_CELLS = 52
_DEGREE = 6
_REFITS = 4
_SMALLEST_OUTLIER = 0.005
_CLIFF = 0.2
"""Of the height, at the end of the fit, where a Gaussian has 0.31."""
_STIFFNESS = np.diag([0.0] * 5 + [10.0] * 2)
"""Holds the two highest terms back as noise grows. Left free, they bend into a vein."""

_EDGES = np.linspace(-1, 1, _CELLS + 1)
_POWERS = np.vander((_EDGES[1:] + _EDGES[:-1]) / 2, _DEGREE + 1, increasing=True)
_TAPER = 1 - _POWERS[:, 1] ** 4
_DISTRUST_ABOVE, _DISTRUST_BELOW = 1 / 5 * _TAPER, 5 * _TAPER
"""Veins and dust only ever darken, so dips lose weight sooner. The taper spares the end cells, or
the fit could lift off them as if they were veins."""
_FINE = np.linspace(-1, 1, 201)
_FINE_AT_HALF_HEIGHT = int(_FINE.searchsorted(-1 / (2 * _FIT_REACH)))
_FINE_POWERS = np.vander(_FINE, _DEGREE + 1, increasing=True)


class Outline(NamedTuple):
    """The curve's shape before any fit."""

    left_px: float
    right_px: float
    """The outermost crossings of half height, or the frame's edges."""
    height: float
    smooth: Floats
    """The curve with less noise, in steps of `step_px`."""
    step_px: int


class Bell(NamedTuple):
    """The fitted top of a curve, in counts and pixels."""

    peak: float
    peak_px: float
    curvature: float
    middle_px: float
    """Between the two crossings of half height."""
    fwhm_px: float
    misfit: float
    """Root mean square distance of the curve from the fit, as a share of the peak."""


class Cells:
    """Exact means of the curve between any positions, which need not be whole pixels."""

    def __init__(self, curve: Floats) -> None:
        self._running_sum = np.asarray(cv2.integral(curve[None])[1], np.float64)
        self._positions_px = _pixel_edges(curve.size)

    def running_means(self, length_px: int) -> Floats:
        """The mean of each stretch of this length that lies inside the frame."""
        return (self._running_sum[length_px:] - self._running_sum[:-length_px]) / length_px

    def means(self, edges_px: Floats) -> tuple[Floats, Floats]:
        """Each equal cell's mean, and the share of it that lies inside the frame."""
        first_px = edges_px.item(0)
        cell_px = edges_px.item(1) - first_px
        if first_px >= -0.5 and edges_px.item(-1) <= self._positions_px.item(-1):
            sums = np.interp(edges_px, self._positions_px, self._running_sum)
            return (sums[1:] - sums[:-1]) / cell_px, ones(sums.size - 1, np.float64)
        clipped_px = np.minimum(np.maximum(edges_px, -0.5), self._positions_px[-1])
        sums = np.interp(clipped_px, self._positions_px, self._running_sum)
        widths_px = clipped_px[1:] - clipped_px[:-1]
        means = (sums[1:] - sums[:-1]) / np.maximum(widths_px, 1e-6)
        return means, widths_px / cell_px


@lru_cache(maxsize=4)
def _pixel_edges(count: int) -> Floats:
    return np.arange(-0.5, count)


def outline(cells: Cells, rough_width_px: float) -> Outline:
    """The curve's height and its half-height crossings, from running means."""
    length_px = int(rough_width_px / 16) | 1
    smooth = cells.running_means(length_px)
    height = highest(smooth)
    is_high = smooth > height / 2
    first, from_end = int(is_high.argmax()), int(is_high[::-1].argmax())
    left_px = first + length_px // 2 if first else 0
    right_px = smooth.size - from_end + (length_px // 2 if from_end else length_px - 1)
    step_px = int(rough_width_px / 98) or 1
    return Outline(left_px - 0.5, right_px - 0.5, height, smooth[::step_px], step_px)


def fit_bell(cells: Cells, rough: Outline) -> Bell | None:
    """The curve's top and its width at half height, or None if it has no rounded top.

    A polynomial in the curve's logarithm is exact for a Gaussian and follows skew and heavy
    tails. Refitting with less weight on what strays from it keeps veins and dust out.
    """
    middle_px = (rough.left_px + rough.right_px) / 2
    reach_px = _FIT_REACH * (rough.right_px - rough.left_px)
    means, inside = cells.means(middle_px + reach_px * _EDGES)
    values = np.maximum(means / rough.height, 0.02)
    logs = np.log(values)
    weights = _TAPER * values * inside
    coefficients = fit_polynomial(_POWERS, logs, weights)
    for _ in range(_REFITS):
        residuals = logs - _POWERS.dot(coefficients)
        squares = residuals * residuals
        # Cauchy weights at 2.4 robust standard deviations.
        scale = max(12.5 * squares.item(squares.argsort()[_CELLS // 2]), _SMALLEST_OUTLIER**2)
        squares *= np.where(residuals < 0, _DISTRUST_BELOW, _DISTRUST_ABOVE)
        coefficients = fit_polynomial(_POWERS, logs, weights / (scale + squares), _STIFFNESS)

    fine = _FINE_POWERS.dot(coefficients)
    top = _top(fine, 40)  # the ends of a polynomial mean nothing
    if top is None:  # a long shoulder puts the top near one end
        top = _top(fine, _FINE_AT_HALF_HEIGHT)
    if top is None:
        return None
    place = _FINE.item(top)
    log_peak, slope, bend = _value_slope_and_bend(coefficients, place)
    if bend >= 0:
        return None
    place -= slope / bend
    log_peak, _, bend = _value_slope_and_bend(coefficients, place)
    above_half = fine - (log_peak - math.log(2))
    left = _half_height(above_half[top::-1], _FINE[top::-1], values[0])
    right = _half_height(above_half[top:], _FINE[top:], values[-1])
    if left is None or right is None or bend >= 0:
        return None
    peak = rough.height * math.exp(log_peak)
    errors = (values - np.exp(np.minimum(_POWERS.dot(coefficients), 1.0))) * inside * _TAPER
    return Bell(
        peak,
        middle_px + place * reach_px,
        peak * bend / reach_px**2,
        middle_px + (left + right) / 2 * reach_px,
        (right - left) * reach_px,
        math.sqrt(errors.dot(errors) / _CELLS),
    )


def fit_polynomial(
    powers: Floats, values: Floats, weights: Floats, penalty: Floats | float = 0.0
) -> Floats:
    """The coefficients of `powers` by weighted least squares, held back by `penalty`."""
    weighted = powers.T * weights
    solution = cv2.solve(weighted.dot(powers) + penalty, weighted.dot(values)[:, None])[1]
    return np.asarray(solution[:, 0], np.float64)


def _value_slope_and_bend(coefficients: Floats, place: float) -> tuple[float, float, float]:
    """Horner's rule for a polynomial and its first two derivatives."""
    value = slope = bend = 0.0
    for coefficient in reversed(coefficients.tolist()):
        value, slope, bend = (
            value * place + coefficient,
            slope * place + value,
            bend * place + 2 * slope,
        )
    return value, slope, bend


def _top(fine: Floats, margin: int) -> int | None:
    """The highest place so far from both ends, unless the curve still climbs there."""
    top = margin + int(fine[margin:-margin].argmax())
    return top if fine[top] >= max(fine[top - 1], fine[top + 1]) else None


def _half_height(values: Floats, places: Floats, last_cell: float) -> float | None:
    """Where a flank of the fit falls through zero, or else the outline's own crossing.

    A joint's bright band can leave a shoulder near half height, along which the fit levels out.
    A ring's edge also keeps the fit from falling, but behind it the last cell is dark.
    """
    after = int((values < 0).argmax())
    if after == 0:
        return float(places[-1]) / (2 * _FIT_REACH) if last_cell > _CLIFF else None
    above, below, place = values.item(after - 1), values.item(after), places.item(after - 1)
    return float(place + above / (above - below) * (places.item(after) - place))
