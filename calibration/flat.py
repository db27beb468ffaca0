"""The flat field: how strongly each pixel answers to the same light, lens and dust included."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from rascan.calibration.averaging import MAX_BAD_SHARE, Frames, average, blocks, regions
from rascan.core.errors import InputError
from rascan.core.frame import Map

FLAT_FRAMES = 80
"""Enough, at 70% of a 10,000-electron well, to put every pixel of a million within 1%."""

_MIN_LEVEL = 0.2
_MAX_NOISE = 0.005
_MAX_FLICKER = 0.05
_DIMMEST_REGION = 0.4
"""Relative to the brightest. A lens loses less than this in its corners."""
_BAD_PIXEL = 0.2
"""A pixel this far from its neighbours is dead or stuck."""
_MARK = 0.1
"""A patch this far from its surroundings is on the target, not in the camera."""

_CLEAR_IT = "Put in the clean diffuser alone, filling the whole picture, and take them again."


@dataclass(frozen=True, eq=False)
class FlatField:
    """Each pixel's response to even light."""

    response: Map
    """Relative, with mean 1. Bad pixels have their neighbours'."""
    bad_pixels: NDArray[np.intp]
    """(n, 2) row and column of each dead or saturated pixel."""
    noise: float
    """The standard error of one pixel's response."""


def measure_flat(lit: Frames, dark: Frames, full_scale: int) -> FlatField:
    """From frames of an evenly lit diffuser, and laser-off frames at the same exposure."""
    bright, unlit = average(lit, "flat-field", at_least=4), average(dark, "laser-off", at_least=4)
    signal, saturated = bright.minus(unlit), bright.saturated(full_scale)
    if saturated.mean() > MAX_BAD_SHARE / 5:
        raise InputError(
            f"The flat-field frames are saturated in {saturated.mean():.1%} of their pixels. "
            "Shorten the exposure."
        )
    _refuse_poor_light(regions(signal) / np.float32(full_scale), bright.levels)

    neighbours = np.asarray(cv2.medianBlur(signal, 5), np.float32)
    bad = saturated
    for rows in blocks(signal):
        bad[rows] |= np.abs(signal[rows] - neighbours[rows]) >= _BAD_PIXEL * neighbours[rows]
    _refuse_marks(neighbours, float(bad.mean()))
    np.copyto(signal, neighbours, where=bad)

    level = float(signal.mean(dtype=np.float64))
    is_good = (~bad).view(np.uint8)
    # A light that wavers as a whole adds to each pixel's variance, and cancels in the response.
    lit_variance = cv2.mean(bright.variance, is_good)[0] - float(np.var(bright.levels, ddof=1))
    unlit_variance = cv2.mean(unlit.variance, is_good)[0]
    noise = math.sqrt(max(lit_variance, 0) / bright.count + unlit_variance / unlit.count) / level
    if noise > _MAX_NOISE:
        needed = math.ceil((noise / _MAX_NOISE) ** 2)
        raise InputError(
            f"The flat field would add {noise:.2%} of noise to every scan, and the limit is "
            f"{_MAX_NOISE:.1%}. Lower the gain, or take {needed} times as many frames."
        )
    signal /= np.float32(level)
    return FlatField(signal, np.argwhere(bad), noise)


def _refuse_poor_light(shares: Map, levels: tuple[float, ...]) -> None:
    if shares.max() < _MIN_LEVEL:
        raise InputError(
            f"The flat-field frames are too dark: {max(shares.max(), 0):.0%} of full scale, where "
            "70% is best. Check that the cap is off and the laser on, and lengthen the exposure."
        )
    if (dimmest := shares.min() / shares.max()) < _DIMMEST_REGION:
        raise InputError(
            f"The light is not even: the dimmest part has {max(dimmest, 0):.0%} of the "
            f"brightest's. {_CLEAR_IT}"
        )
    if (flicker := np.ptp(levels) / np.mean(levels)) > _MAX_FLICKER:
        raise InputError(
            f"The light changed by {flicker:.0%} during the flat-field frames. Let the laser warm "
            "up, keep the diffuser still and take them again."
        )


def _refuse_marks(smooth: Map, bad_share: float) -> None:
    """A shadow taken for the camera's own would be printed, inverted, on every scan."""
    small = cv2.resize(smooth, (160, 128), interpolation=cv2.INTER_AREA)
    surroundings = cv2.GaussianBlur(small, (0, 0), 5, borderType=cv2.BORDER_REPLICATE)
    marked = np.abs(small - surroundings) > _MARK * surroundings
    if marked.mean() > MAX_BAD_SHARE or bad_share > MAX_BAD_SHARE or smooth.min() <= 0:
        raise InputError(f"The flat-field frames show a pattern, marks or shadows. {_CLEAR_IT}")
