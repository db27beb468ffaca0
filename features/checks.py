"""The quality checks. Each gives the causes that it finds, in words for the operator."""

import math

import cv2
import numpy as np

from rascan.core.frame import Pixels
from rascan.core.images import likely_full_scale
from rascan.features.bell import Bell, Outline
from rascan.features.burst import Burst, Levels
from rascan.features.exposure import Top
from rascan.features.profiles import highest, kernel, ones
from rascan.features.result import Problem, ProblemKind
from rascan.features.spot import Spot, smoothed

_MIN_PEAK_OVER_NOISE = 5
_MIN_PEAK_COUNTS = 8
_MIN_PEAK_SHARE = 0.01
"""Of full scale."""
_MIN_WIDTH_PX = 8
_MIN_MARGIN = 0.1
"""Between half height and the frame's edge, in widths at half height."""
_MAX_DIP_ALONG = 0.12
_MAX_DIP_ACROSS = 0.2
"""Of the glow's height. Veins run mostly along the finger, so they dent this direction more."""
_MAX_TISSUE_DIP = 0.33
"""Of the valley's lower rim, where the light has a finger's outline. The shaft between two joints'
bright bands, and a vein between the finger's thin sides, dip less; a ring dips far more."""
_SHARP_EDGES = 1.28
"""The glow's size across at 15% of its height, over that at 50%. A Gaussian spot has 1.65."""
_MAX_MISFIT = 0.1
_MAX_STREAK = 0.4
"""Of the glow's height."""
_MAX_SHIFT = 0.04
"""Of the glow's size: 0.7 mm for a finger, as much as placing it anew moves it."""
_MAX_FLICKER = 0.2
"""Of the light above quarter height, which changes about twice as much as the peak."""

NO_LIGHT = Problem(
    ProblemKind.TOO_DARK,
    "Too dark: no glow stands out from the background. Check that the laser is on, that nothing "
    "covers the joint or the lens.",
)
NO_FINGER = Problem(
    ProblemKind.NO_FINGER,
    "No finger: the light is far brighter than tissue lets through. Put the joint over the beam.",
)
_LEAK = Problem(
    ProblemKind.LIGHT_LEAK, "Light leaks around the finger. Centre the finger over the beam."
)


def saturation(top: Top) -> list[Problem]:
    """A refusal if clipping may have cost the peak more than 1 or 2%."""
    if not top.is_saturated:
        return []
    message = (
        f"Saturated: {top.saturated_share:.0%} of the brightest part is at the sensor's limit. "
        "Shade the scanner or, if you set the exposure yourself, shorten it."
    )
    return [Problem(ProblemKind.SATURATED, message)]


def darkness(burst: Burst, spot: Spot, peak: float, full_scale: float | None) -> list[Problem]:
    """A refusal if the peak is too low for the noise or for the sensor's range."""
    least = max(
        _MIN_PEAK_OVER_NOISE * spot.survey.noise,
        _MIN_PEAK_SHARE * (full_scale or 0),
        0 if burst.lit.dtype.kind == "f" else _MIN_PEAK_COUNTS,
    )
    if peak > least:
        return []
    message = (
        f"Too dark: the glow is {max(peak, 0):.3g} counts high, and must be over {least:.3g}. "
        "Check that nothing covers the joint or, if you set the exposure yourself, lengthen it."
    )
    return [Problem(ProblemKind.TOO_DARK, message)]


def cut_off_edges(burst: Burst, spot: Spot, rough: Outline) -> tuple[str, ...]:
    """The edges of the frame that the glow runs into."""
    margin_px = _MIN_MARGIN * (rough.right_px - rough.left_px)
    at_top, at_bottom = spot.glow_rows.start == 0, spot.glow_rows.stop == len(spot.glow)
    is_cut = {
        "left": rough.left_px < margin_px,
        "right": rough.right_px > burst.width - 1 - margin_px,
        # A glow that fills the frame's height still has a middle to measure along.
        "top": at_top and not at_bottom and spot.y_px < spot.height_px,
        "bottom": at_bottom and not at_top and spot.y_px > burst.height - spot.height_px,
    }
    return tuple(edge for edge, cut in is_cut.items() if cut)


def cut_off(edges: tuple[str, ...]) -> list[Problem]:
    if not edges:
        return []
    message = (
        f"The spot is cut off at the {' and '.join(edges)} of the frame. "
        "Centre the joint, and check the camera's aim."
    )
    return [Problem(ProblemKind.CUT_OFF, message)]


def lobes(spot: Spot, rough: Outline) -> list[Problem]:
    """A refusal if a valley splits the light, along the finger or across it."""
    section = spot.glow.dot(ones(spot.glow.shape[1], np.float32))
    along = (rough.smooth, spot.width_px / rough.step_px, _MAX_DIP_ALONG)
    across = (section, spot.height_px / spot.survey.rows.step, _MAX_DIP_ACROSS)
    for profile, width, dip in (along, across):
        if _has_valley(profile, width, dip) and (
            not _has_sharp_edges(section) or _has_valley(profile, width, dip, _MAX_TISSUE_DIP)
        ):
            return [_not_one_bell("the light falls in two or more lobes")]
    return []


def _has_sharp_edges(section: Levels) -> bool:
    foot, body = (np.ptp(np.flatnonzero(section >= share * section.max())) for share in (0.15, 0.5))
    return bool(foot < _SHARP_EDGES * body)


def _has_valley(profile: Levels, width: float, of_height: float, of_rim: float = 0.0) -> bool:
    def is_deep(levels: Levels) -> bool:
        from_left = np.maximum.accumulate(levels)
        rim = np.minimum(from_left, np.maximum.accumulate(levels[::-1])[::-1])
        height, depths = from_left.item(-1), rim - levels
        if highest(depths) <= of_height * height:
            return False
        is_valley = depths > of_height * height
        if of_rim:
            is_valley &= levels < (1 - of_rim) * rim
        return bool(np.count_nonzero(rim[is_valley] > height / 4))

    if not is_deep(profile):
        return False
    # Closing fills what is as narrow as a vein or a fringe, and leaves a valley between lobes.
    return is_deep(cv2.morphologyEx(profile[None], cv2.MORPH_CLOSE, kernel(width / 7))[0])


def shape(bell: Bell | None, rough: Outline) -> list[Problem]:
    """A refusal if the curve is too narrow to fit, or the fit does not follow it."""
    if rough.right_px - rough.left_px < _MIN_WIDTH_PX:
        return [_not_one_bell(f"the spot is under {_MIN_WIDTH_PX} pixels wide")]
    if bell is None or bell.misfit > _MAX_MISFIT:
        return [_not_one_bell("the curve has no single rounded top")]
    return []


def leak(burst: Burst, spot: Spot, top: Top) -> list[Problem]:
    """A streak along the finger, or light beside it that outshines the joint.

    A streak can be thin enough to lie between the survey's rows, so this looks at more rows.
    """
    if spot.height_px < min(spot.width_px / 3, burst.height / 12):
        return [_LEAK]  # the streak is all that shows
    row_step = max(min(burst.height // 170, int(spot.height_px / 30)), 1)
    left_px, right_px = spot.x_px - 0.7 * spot.width_px, spot.x_px + 0.7 * spot.width_px
    columns = slice(max(int(left_px), 0), int(right_px) + 1, int(spot.width_px / 12) or 1)
    rows = slice(None, None, row_step)
    row, height = spot.y_px / row_step, spot.height_px / row_step
    middle = slice(max(int(row - height / 4), 0), int(row + height / 4) + 1)

    def stands_out(profile: Levels) -> bool:
        streaks = cv2.morphologyEx(profile[None], cv2.MORPH_TOPHAT, kernel(height / 3))[0]
        grain = cv2.mean(streaks[middle])[0]
        streaks[middle] = 0
        excess = max(highest(streaks), highest(profile) - highest(profile[middle]))
        return excess > _MAX_STREAK * spot.contrast + 4 * grain

    stored = burst.lit[0, rows, columns]
    profile = _brightest_run(stored, 3)
    # Stored values are quick to look at, but only corrected ones tell a leak from room light.
    if stands_out(profile) and stands_out(_brightest_run(burst.light(rows, columns, frame=0), 3)):
        return [_LEAK]
    # A clipped streak may look little brighter than the joint.
    full_scale = top.full_scale
    if top.is_guessed and full_scale and highest(profile) >= full_scale:
        full_scale = likely_full_scale(burst.lit)  # the joint's own values suggested too little
    if full_scale is None or not profile.item(int(row)) < full_scale <= highest(profile):
        return []
    return [_LEAK] if highest(_brightest_run(stored, 5)) >= full_scale else []


def _brightest_run(samples: Pixels, length: int) -> Levels:
    """In each row, the level that so many samples in a run all reach. Hot pixels do not count."""
    runs: Levels = samples.copy().T.astype(np.float32, order="C")
    for _ in range(min(length, len(runs)) - 1):
        runs = np.minimum(runs[1:], runs[:-1])
    return np.asarray(np.maximum.reduce(runs))


def movement(burst: Burst, spot: Spot) -> list[Problem]:
    """Whether the glow's position or amount differs between the frames of a burst."""
    if len(burst.lit) == 1:
        return []
    rows, columns = spot.survey.rows, spot.survey.columns
    floor = spot.survey.smooth - spot.glow + spot.contrast / 4
    glows = [
        cv2.moments(np.maximum(smoothed(burst.light(rows, columns, frame)) - floor, 0))
        for frame in range(len(burst.lit))
    ]
    amounts = np.array([glow["m00"] for glow in glows])
    if np.ptp(amounts) >= _MAX_FLICKER * amounts.mean():
        what = "brightness changed"
    else:
        x_px = np.ptp([glow["m10"] for glow in glows] / amounts) * columns.step
        y_px = np.ptp([glow["m01"] for glow in glows] / amounts) * rows.step
        if math.hypot(x_px / spot.width_px, y_px / spot.height_px) <= _MAX_SHIFT:
            return []
        what = f"position changed by {math.hypot(x_px, y_px):.0f} pixels"
    message = f"Movement: the glow's {what} between frames. Rest the hand, and hold it still."
    return [Problem(ProblemKind.MOVEMENT, message)]


def _not_one_bell(cause: str) -> Problem:
    message = f"Not one bell: {cause}. Take off any ring, and put the joint over the light."
    return Problem(ProblemKind.NOT_ONE_BELL, message)
