"""The top of the curve: its peak, curvature and half height, from one fit that bridges veins."""

from dataclasses import dataclass

import cv2
import numpy as np

from rascan.core.frame import Floats
from rascan.features.line import box_filtered

_FIT_REACH = 0.65
"""In widths at half height, on each side of the middle."""
_CELLS = 52
_DEGREE = 6
_REFITS = 4
_SMALLEST_OUTLIER = 0.005
_DISTRUST_OF_DIPS = 5.0
"""Veins and dust only ever darken, so what lies below the fit loses weight sooner."""
_STIFFNESS = np.diag([0.0] * 5 + [10.0] * 2)
"""Holds the two highest terms back as noise grows. Left free, they bend into a vein."""

_EDGES = np.linspace(-1, 1, _CELLS + 1)
_POWERS = np.vander((_EDGES[1:] + _EDGES[:-1]) / 2, _DEGREE + 1, increasing=True)
_TAPER = 1 - _POWERS[:, 1] ** 4
_FINE = np.linspace(-1, 1, 201)
_FINE_POWERS = np.vander(_FINE, _DEGREE + 1, increasing=True)


@dataclass(frozen=True)
class Outline:
    """The curve's shape before any fit."""

    left_px: float
    right_px: float
    """The outermost crossings of half height, or the frame's edges."""
    height: float
    dip: float
    """The deepest broad valley between two lobes, as a share of the height."""


@dataclass(frozen=True)
class Bell:
    """In counts and pixels."""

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
        self._running_sum = np.concatenate(([0.0], curve.cumsum()))
        self._positions_px = np.arange(-0.5, curve.size)

    def means(self, edges_px: Floats) -> tuple[Floats, Floats]:
        """Each equal cell's mean, and the share of it that lies inside the frame."""
        clipped_px = np.minimum(np.maximum(edges_px, -0.5), self._positions_px[-1])
        sums = np.interp(clipped_px, self._positions_px, self._running_sum)
        widths_px = clipped_px[1:] - clipped_px[:-1]
        means = (sums[1:] - sums[:-1]) / np.maximum(widths_px, 1e-6)
        return means, widths_px / (edges_px[1] - edges_px[0])


def outline(curve: Floats, rough_width_px: float) -> Outline:
    smooth = box_filtered(curve, rough_width_px / 16)
    # Closing fills what is as narrow as a vein or a fringe, and leaves a valley between lobes.
    closed = _closed(smooth, rough_width_px / 7)
    height = float(closed.max())
    if height <= 0:
        return Outline(-0.5, curve.size - 0.5, height, 0.0)
    rim = np.minimum(np.maximum.accumulate(closed), np.maximum.accumulate(closed[::-1])[::-1])
    dip = float(((rim - closed) * (rim > height / 4)).max()) / height
    is_high = smooth > height / 2
    left, right = int(is_high.argmax()), curve.size - 1 - int(is_high[::-1].argmax())
    return Outline(left - 0.5, right + 0.5, height, dip)


def _closed(smooth: Floats, length_px: float) -> Floats:
    """On every so-manyth column, because closing costs the kernel's length for each."""
    step = max(int(length_px / 14), 1)
    coarse = cv2.resize(smooth[None], (smooth.size // step, 1), interpolation=cv2.INTER_LINEAR)
    kernel = np.ones((1, int(length_px / step) | 1), np.uint8)
    return np.asarray(cv2.morphologyEx(coarse, cv2.MORPH_CLOSE, kernel)[0], np.float64)


def fit_bell(cells: Cells, rough: Outline) -> Bell | None:
    """None if the fit has no top with half height on each side.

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
        residuals = logs - _POWERS @ coefficients
        squares = residuals**2
        # Cauchy weights at 2.4 robust standard deviations.
        scale = max(12.5 * float(np.sort(squares)[_CELLS // 2]), _SMALLEST_OUTLIER**2)
        squares *= np.where(residuals < 0, _DISTRUST_OF_DIPS, 1 / _DISTRUST_OF_DIPS)
        coefficients = fit_polynomial(_POWERS, logs, weights / (scale + squares), _STIFFNESS)

    fine = _FINE_POWERS @ coefficients
    top = 40 + int(fine[40:-40].argmax())  # the ends of a polynomial mean nothing
    place = float(_FINE[top])
    log_peak, slope, bend = _value_slope_and_bend(coefficients, place)
    if bend >= 0 or fine[top] < max(fine[top - 1], fine[top + 1]):
        return None
    place -= slope / bend
    log_peak, _, bend = _value_slope_and_bend(coefficients, place)
    above_half = fine - (log_peak - np.log(2))
    left = _first_crossing(above_half[top::-1], _FINE[top::-1])
    right = _first_crossing(above_half[top:], _FINE[top:])
    if left is None or right is None or bend >= 0:
        return None
    peak = rough.height * float(np.exp(log_peak))
    errors = (values - np.exp(np.minimum(_POWERS @ coefficients, 1))) * inside * _TAPER
    return Bell(
        peak,
        middle_px + place * reach_px,
        peak * bend / reach_px**2,
        middle_px + (left + right) / 2 * reach_px,
        (right - left) * reach_px,
        float(errors @ errors / _CELLS) ** 0.5,
    )


def fit_polynomial(
    powers: Floats, values: Floats, weights: Floats, penalty: Floats | float = 0.0
) -> Floats:
    weighted = powers.T * weights
    normal, right_side = weighted @ powers + penalty, (weighted @ values)[:, None]
    return np.asarray(cv2.solve(normal, right_side, flags=cv2.DECOMP_LU)[1][:, 0], np.float64)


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


def _first_crossing(values: Floats, places: Floats) -> float | None:
    after = int((values < 0).argmax())
    if after == 0:
        return None
    share = values[after - 1] / (values[after - 1] - values[after])
    return float(places[after - 1] + share * (places[after] - places[after - 1]))
