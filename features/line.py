"""The band through the joint, averaged to one curve without hot pixels or background."""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from rascan.core.frame import Floats
from rascan.features.burst import Burst, Levels
from rascan.features.profiles import lowest, total
from rascan.features.spot import Spot

BAND_SHARE = 1 / 6
"""Of the spot's height. Averaging over this much lowers a Gaussian's peak by 0.6%."""

_OUTLIER_DEVIATIONS = 8
"""In mean absolute deviations: wide enough to keep 99.9% of fully developed speckle's light."""
_ENOUGH_ROWS = 28
"""More would only lower the sensor's noise, which is far below that of placing the finger."""
_REFERENCE_ROWS = 8
_MAX_GLOW_IN_REFERENCE = 0.8
_TAIL_WIDTHS = 1.6
"""So far from its middle, in widths at half height, a Gaussian is down to 0.1%."""
_GUESSED = (
    "The glow fills the frame, so the background is a guess that holds for a Gaussian only. "
    "Give a laser-off frame."
)


class Band(NamedTuple):
    """A strip of the frame. Its edges cut through rows, so that results move smoothly with it."""

    top_px: float
    bottom_px: float
    step: int
    """Between the rows that are read. Odd, so that a sensor's even and odd rows take turns."""

    @classmethod
    def around(cls, y_px: float, height_px: float, frame_height: int) -> "Band":
        reach_px = max(height_px, 1) / 2
        step = int(2 * reach_px / _ENOUGH_ROWS) | 1
        last_edge_px = frame_height // step * step - 0.5
        return cls(max(y_px - reach_px, -0.5), min(y_px + reach_px, last_edge_px), step)

    @property
    def rows(self) -> slice:
        """Each stands for the `step` rows around it."""
        step = self.step
        first = math.floor((self.top_px + 0.5) / step)
        after = math.ceil((self.bottom_px + 0.5) / step)
        return slice(first * step + step // 2, after * step - step // 2, step)

    def shares(self, first: int, count: int) -> Levels:
        """How much of the band each of its `rows` stands for."""
        top_px, bottom_px, step = self
        edges_px = np.arange(first - step / 2, first + count * step, step, dtype=np.float32)
        edges_px[0], edges_px[-1] = top_px, bottom_px
        return (edges_px[1:] - edges_px[:-1]) / (bottom_px - top_px)


def centre_line(burst: Burst, spot: Spot, band: Band) -> tuple[Floats, tuple[str, ...]]:
    """Counts that the laser adds in each column of the band, and a note if that is uncertain."""
    line = _average(burst, band)
    if burst.has_laser_off:
        return line, ()
    background, notes = _background(burst, spot, line)
    return line - background, notes


def _average(burst: Burst, band: Band) -> Floats:
    """The band's mean, with wild pixels held to the scatter of their neighbours.

    A median would be simpler, but speckle is lopsided and its median is not its mean.
    """
    rows, step = band.rows, band.step
    light = burst.light(rows)
    level = _median_of_five(total(light) / len(light))
    light -= level
    if burst.bad_rows.size:
        bad_rows, between = np.divmod(burst.bad_rows - rows.start, step)
        is_used = (between == 0) & (bad_rows >= 0) & (bad_rows < len(light))
        light[bad_rows[is_used], burst.bad_columns[is_used]] = 0
    some = np.abs(light[:: len(light) // 6 or 1])
    limit = _median_of_five(total(some) * (_OUTLIER_DEVIATIONS / len(some)))
    limit += 0.1 * (level - lowest(level))  # the median flattens the very top of a narrow curve
    np.minimum(light, limit, out=light)
    np.maximum(light, -limit, out=light)
    level += band.shares(rows.start, len(light)).dot(light)
    return level.astype(np.float64)


def _median_of_five(line: Levels) -> Levels:
    median: Levels = cv2.medianBlur(line[None], 5)[0]
    return median


def _background(burst: Burst, spot: Spot, line: Floats) -> tuple[Floats, tuple[str, ...]]:
    """Offset and room light along the line, as a level and a slope, without a dark frame.

    A wide curve's own tails say nothing of it. The darkest rows above and below the glow do:
    they hold the same background and a fainter copy of the same curve. With
    `line = background + curve` and `reference = background + share * curve`, regressing the
    reference on the line gives the share, and leaves `(1 - share) * background`.
    """
    smooth: Levels = cv2.blur(
        line[None], (int(spot.width_px / 8) | 1, 1), borderType=cv2.BORDER_REFLECT
    )[0]
    x, x_squared = _ramp(line.size)
    share, level, slope = _regress(_reference_line(burst, spot), smooth, x, x_squared)
    notes: tuple[str, ...] = ()
    if share < _MAX_GLOW_IN_REFERENCE:
        background = (level + slope * x) / (1 - share)
    elif max(spot.x_px, line.size - spot.x_px) > _TAIL_WIDTHS * spot.width_px:
        background = np.full(line.size, smooth.min())
    else:
        background, notes = np.full(line.size, _floor_of_gaussian(smooth, spot)), (_GUESSED,)
    # No light is negative, so the background cannot lie above the line.
    return background + min(0.0, lowest(smooth - background)), notes


def _reference_line(burst: Burst, spot: Spot) -> Floats:
    """The darkest rows above and below the glow, interpolated to the height of the line."""
    darkness = total(spot.survey.smooth, 1)
    middle = (spot.glow_rows.start + spot.glow_rows.stop) // 2
    above, below = darkness[: middle + 1].argmin(), middle + darkness[middle:].argmin()
    rows = spot.survey.rows
    above_px, below_px = (rows.start + int(row) * rows.step for row in (above, below))
    upper, lower = (
        _average(burst, Band.around(y_px, min(_REFERENCE_ROWS, 2 * rows.step), burst.height))
        for y_px in (above_px, below_px)
    )
    way_down: float = (spot.y_px - above_px) / max(below_px - above_px, 1)
    return upper + (lower - upper) * way_down


def _floor_of_gaussian(smooth: Floats, spot: Spot) -> float:
    """The constant under the best-fitting Gaussian, for a stripe with no darker rows."""
    step = max(smooth.size // 200, 1)
    values = smooth[(smooth.size - 1) % step // 2 :: step]
    from_spot_px = np.arange((smooth.size - 1) % step // 2, smooth.size, step) - spot.x_px
    sigmas_px = spot.width_px * np.geomspace(0.3, 1, 200)[:, None]
    bells = np.exp(-0.5 * np.minimum((from_spot_px / sigmas_px) ** 2, 100))
    centred = bells - bells.mean(axis=1, keepdims=True)
    products, squares = (centred * values).sum(axis=1), (centred**2).sum(axis=1)
    best = np.argmax(products**2 / squares)
    return max(float(values.mean() - products[best] / squares[best] * bells[best].mean()), 0.0)


@lru_cache(maxsize=4)
def _ramp(size: int) -> tuple[Floats, float]:
    """Even steps from -1 to 1, and the sum of their squares."""
    x = np.linspace(-1, 1, size)
    return x, float((x * x).sum())


def _regress(
    reference: Floats, line: Floats, x: Floats, x_squared: float
) -> tuple[float, float, float]:
    """The share, level and slope that fit a line to the reference.

    `reference = share * line + level + slope * x` by least squares, for `x` of mean zero.
    """
    line_level, line_slope = total(line) / x.size, total(line * x) / x_squared
    shape = line - (line_level + line_slope * x)
    share = total(shape * reference) / (total(shape * shape) or math.inf)
    level = total(reference) / x.size - share * line_level
    return share, level, total(reference * x) / x_squared - share * line_slope
