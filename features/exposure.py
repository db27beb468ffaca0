"""How bright the joint is on the sensor, and whether it is a finger that dims the beam."""

from typing import NamedTuple

import numpy as np

from rascan.core.frame import UPRIGHT, Orientation, Pixels
from rascan.core.images import likely_full_scale
from rascan.features.burst import Burst
from rascan.features.spot import Spot, find_spot

_CLIPPED_SHARE_WHEN_SMOOTH = 0.08
_CLIPPED_SHARE_WHEN_SPECKLED = 0.03
"""Of the pixels at the top, where speckle makes each clipped one hide more light."""
_SPECKLED = 1.2
"""The ninth decile over the median."""

BARE_BEAM_PER_MS_MW = 5.0
"""Full scales. Behind a fast lens a finger gives about 0.02, and the bare beam about 60."""

_SAMPLES_PER_SIDE = 24
_PILE_UP = 5
_NARROWEST_FINGER = 0.2
"""Of the frame's shorter side: 6 mm in the usual field, where the bare beam is 3.5 mm wide."""
_FAINTEST_FINGER = 0.3
"""Of the background, so that an unevenly lit room does not pass for a glow."""
_THICKEST_LEAK = 0.4
"""Of the glow's height."""


class Top(NamedTuple):
    """The stored values in the middle of the glow, or of the frame if there is no glow."""

    level: float
    """The ninth decile, which leaves speckle headroom and ignores hot pixels."""
    saturated_share: float
    is_saturated: bool
    """Whether clipping may cost the peak more than 1 or 2%."""
    full_scale: float | None
    """As given, or else as these values suggest."""
    is_guessed: bool

    @classmethod
    def of(cls, burst: Burst, spot: Spot | None, full_scale: float | None) -> "Top":
        if spot is None:
            rows, columns = (_around(size / 2, size) for size in (burst.height, burst.width))
        else:
            rows = _around(spot.y_px, spot.height_px / 3)
            columns = _around(spot.x_px, spot.width_px / 2)
        values = burst.lit[:, rows, columns].flatten()
        values.sort()
        level, median = float(values.item(values.size * 9 // 10)), values.item(values.size // 2)
        is_speckled = level > _SPECKLED * median
        allowed = _CLIPPED_SHARE_WHEN_SPECKLED if is_speckled else _CLIPPED_SHARE_WHEN_SMOOTH
        # A pass over the whole frame would cost half as much again as measuring it.
        limit = full_scale or likely_full_scale(burst.lit if spot is None else values)
        share = _clipped_share(values, spot, limit)
        return cls(level, share, share > allowed, limit, is_guessed=not full_scale)


def brightness(pixels: Pixels, full_scale: float, orientation: Orientation = UPRIGHT) -> float:
    """The top of the glow as a fraction of full scale, for setting the exposure."""
    burst = Burst.of(pixels, orientation)
    top = Top.of(burst, find_spot(burst), full_scale)
    # A sensor that clips below its full scale must still be told to expose less.
    return 1.0 if top.is_saturated else top.level / full_scale


def finger_present(
    pixels: Pixels,
    full_scale: float,
    *,
    exposure_ms: float,
    power_mw: float,
    gain_db: float = 0.0,
    orientation: Orientation = UPRIGHT,
) -> bool:
    """Whether the frame shows a broad, dim glow, as tissue in the beam gives. If in doubt, no.

    An overexposed bare beam is as broad as a finger's glow, so a saturated glow proves nothing.
    """
    burst = Burst.of(pixels, orientation)
    spot = find_spot(burst)
    if spot is None:
        return False
    top = Top.of(burst, spot, full_scale)
    narrowest_px = _NARROWEST_FINGER * min(burst.height, burst.width)
    # Not the spot's own width, which is one lobe's if a ring splits the glow.
    lit_columns = np.count_nonzero(spot.glow[spot.glow_rows].max(axis=0) > spot.contrast / 2)
    return (
        min(int(lit_columns) * spot.survey.columns.step, spot.height_px) >= narrowest_px
        and spot.glow_rows != slice(0, len(spot.glow))  # as sloping room light would be
        and not top.is_saturated
        and spot.contrast >= _FAINTEST_FINGER * (top.level - spot.contrast)
        and not is_bare_beam(spot.contrast / full_scale, dose(exposure_ms, power_mw, gain_db))
        and not _may_hide_beam(spot, full_scale)
    )


def dose(exposure_ms: float | None, power_mw: float | None, gain_db: float) -> float:
    """What counts are proportional to, as far as it is known."""
    return float((exposure_ms or 1) * (power_mw or 1) * 10 ** (gain_db / 20))


def is_bare_beam(share_of_full_scale: float, dose_ms_mw: float) -> bool:
    return share_of_full_scale > BARE_BEAM_PER_MS_MW * dose_ms_mw


def _may_hide_beam(spot: Spot, full_scale: float) -> bool:
    """Whether something is saturated or outshines the glow, and is no streak along the finger."""
    is_bright = (spot.survey.samples >= 0.98 * full_scale) & (
        spot.survey.smooth >= 0.9 * full_scale
    )
    is_bright |= spot.glow > 1.5 * spot.contrast
    rows, columns = (int(is_bright.any(axis=axis).sum()) for axis in (1, 0))
    height_px, width_px = rows * spot.survey.rows.step, columns * spot.survey.columns.step
    return bool(height_px > min(_THICKEST_LEAK * spot.height_px, width_px / 2))


def _around(middle_px: float, size_px: float) -> slice:
    start, stop = max(round(middle_px - size_px / 2), 0), round(middle_px + size_px / 2) + 1
    return slice(start, stop, int(size_px / _SAMPLES_PER_SIDE) or 1)


def _clipped_share(values: Pixels, spot: Spot | None, full_scale: float | None) -> float:
    """Of sorted values. Many cameras clip short of full scale: values then pile up at the top."""
    is_reached = full_scale is not None and values.item(-1) >= full_scale
    share = int(np.count_nonzero(values >= (full_scale or 0))) / values.size if is_reached else 0.0
    if spot is None:  # a blank frame is all one value too
        return share
    # Not simply the largest value, which may be a hot pixel's.
    ceiling = values[int(values.size * (1 - _CLIPPED_SHARE_WHEN_SMOOTH / 2))]
    first, after = int(values.searchsorted(ceiling)), int(values.searchsorted(ceiling, "right"))
    next_lower = first - int(values.searchsorted(values[first - 1])) if first else 0
    is_piled_up = after - first > _PILE_UP * max(next_lower, 2)
    return max(share, 1 - first / values.size) if is_piled_up else share
