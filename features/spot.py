"""Finding the joint's glow on a few thousand samples of the frame."""

import math
import operator
from typing import NamedTuple

import cv2
import numpy as np

from rascan.features.burst import Burst, Levels
from rascan.features.profiles import highest, kernel, lowest, total

_SURVEY_ROWS, _SURVEY_COLUMNS = 80, 48
"""The rows place the line. Along it, the survey need only be rough."""
_MIN_SAMPLES_ACROSS = 10
"""A spot that spans fewer is surveyed again, closer up."""
_SEEN_OVER_NOISE = 3.5
"""Noise alone, smoothed as the survey is, reaches about 2."""


class Survey(NamedTuple):
    """Every so-manyth pixel of a part of the frame."""

    rows: slice
    columns: slice
    samples: Levels
    """Corrected, and otherwise as they are."""
    smooth: Levels
    """Without hot pixels and with less noise."""
    noise: float
    """Standard deviation of one sample where the frame is quietest."""


class Spot(NamedTuple):
    """A rough position and size at half height, in pixels of the upright frame."""

    x_px: float
    y_px: float
    width_px: float
    height_px: float
    contrast: float
    """Counts above the frame's darker parts."""
    survey: Survey
    glow: Levels
    """The survey without its background."""
    glow_rows: slice
    """The survey's rows in which the spot is above half height."""


def find_spot(burst: Burst) -> Spot | None:
    """The broad glow, however bright a streak beside it is; None if nothing stands out."""
    spot = _locate(_survey(burst, 0, burst.height, 0, burst.width))
    if spot is None:
        spot = _search_between_samples(burst)
    for _ in range(3):
        if spot is None or not _is_undersampled(spot):
            break
        closer = _look_around(burst, spot.x_px, spot.y_px, 3 * spot.width_px, 3 * spot.height_px)
        spot = closer or spot
    return spot


def smoothed(samples: Levels) -> Levels:
    return cv2.blur(cv2.medianBlur(samples, 3), (5, 3))


def _is_undersampled(spot: Spot) -> bool:
    column_step: int = spot.survey.columns.step
    row_step: int = spot.survey.rows.step
    return (column_step > 1 and spot.width_px < _MIN_SAMPLES_ACROSS * column_step) or (
        row_step > 1 and spot.height_px < _MIN_SAMPLES_ACROSS * row_step
    )


def _search_between_samples(burst: Burst) -> Spot | None:
    """The one pass over every pixel, for a spot so small that the survey stepped over it."""
    whole = cv2.medianBlur(burst.light(slice(None), frame=0), 3)
    x_px, y_px = cv2.minMaxLoc(cv2.blur(whole, (5, 5)))[3]
    reach_px = max(40, 3 * max(burst.height, burst.width) / _SURVEY_COLUMNS)
    return _look_around(burst, x_px, y_px, reach_px, reach_px)


def _look_around(
    burst: Burst, x_px: float, y_px: float, reach_x_px: float, reach_y_px: float
) -> Spot | None:
    top, bottom = _span(y_px, reach_y_px, burst.height)
    return _locate(_survey(burst, top, bottom, *_span(x_px, reach_x_px, burst.width)))


def _span(middle_px: float, reach_px: float, size_px: int) -> tuple[int, int]:
    reach_px = max(reach_px, 12)
    return max(round(middle_px - reach_px), 0), min(round(middle_px + reach_px) + 1, size_px)


def _survey(burst: Burst, top: int, bottom: int, left: int, right: int) -> Survey:
    rows, columns = _grid(top, bottom, _SURVEY_ROWS), _grid(left, right, _SURVEY_COLUMNS)
    samples = burst.light(rows, columns)
    smooth = smoothed(samples)
    height, width = (size - size % 4 for size in samples.shape)  # whole blocks are much faster
    distances = cv2.absdiff(samples, smooth)[:height, :width]
    scatter = cv2.resize(distances, (4, 4), interpolation=cv2.INTER_AREA)
    return Survey(rows, columns, samples, smooth, 1.3 * lowest(scatter))


def _grid(start: int, stop: int, count: int) -> slice:
    """Samples that are their own mirror image, so that a flipped frame gives flipped results."""
    span = stop - start - 1
    step = span // count | 1
    spare = span % step
    return slice(start + (spare + step * (spare % 2)) // 2, stop - spare // 2, step)


def _locate(survey: Survey) -> Spot | None:
    # Taking away each row's and then each column's darkest value removes the offset, room light
    # that slopes or passes above and below the finger, and a CCD's smear.
    each_row = np.arange(len(survey.smooth))  # picking by position is the faster on short rows
    across_rows = survey.smooth - survey.smooth[each_row, survey.smooth.argmin(axis=1), None]
    glow = across_rows - np.minimum.reduce(across_rows)
    profile = glow[each_row, glow.argmax(axis=1)]
    is_stripe = highest(profile) < 0.3 * highest(across_rows)
    if is_stripe:  # as tall as the frame, so that taking away the columns' darkest left nothing
        glow, profile = across_rows, across_rows.max(axis=1)
    faintest = _SEEN_OVER_NOISE * survey.noise + 1e-5 * abs(survey.smooth.item(0))
    if (brightest := highest(profile)) <= faintest:
        return None
    broad, top_row = _without_streaks(profile, max(faintest, 0.05 * brightest))
    glow_rows, row, height = _hill(broad, top_row)
    line = total(glow[glow_rows])
    _, column, width = _hill(line, int(line.argmax()))
    rows, columns = survey.rows, survey.columns
    return Spot(
        columns.start + column * columns.step,
        rows.start + row * rows.step,
        width * columns.step,
        height * rows.step,
        broad.item(top_row),
        survey,
        glow,
        glow_rows,
    )


def _without_streaks(profile: Levels, faintest: float) -> tuple[Levels, int]:
    """The profile with thin peaks cut off all but its broad hill, and the row of that hill's top.

    The hill is where the best rectangle fits underneath, length counting for more than height.
    """
    best_score, best_length, middle = 0.0, 1, 0.0
    heights, length = profile, 1
    while heights.size and (height := heights.item(start := int(heights.argmax()))) >= faintest:
        if (score := height * length**1.5) > best_score:
            best_score, best_length, middle = score, length, start + (length - 1) / 2
        heights, length = np.minimum(heights[:-length], heights[length:]), 2 * length
    opened: Levels = cv2.morphologyEx(profile[None], cv2.MORPH_OPEN, kernel(best_length / 2))[0]
    # Opening also flattens the hill's own top. Put that back, but no streak on its flank.
    first = max(math.ceil(middle - best_length / 2), 0)
    near = opened[first : int(middle + best_length / 2) + 1]
    top = first + (near >= opened[round(middle)]).nonzero()[0]
    opened[top] = np.minimum(profile[top], 1.25 * profile[top[top.size // 2]])
    return opened, int(top[opened[top].argmax()])


def _hill(profile: Levels, top: int) -> tuple[slice, float, float]:
    """The samples above half height around `top`, their centroid, and the width there."""
    excess = (profile - profile.item(top) / 2).tolist()
    first, last, end = top, top, len(excess) - 1
    while first > 0 and excess[first - 1] > 0:
        first -= 1
    while last < end and excess[last + 1] > 0:
        last += 1
    width = float(last - first)
    width += excess[first] / (excess[first] - excess[first - 1]) if first > 0 else 0.5
    width += excess[last] / (excess[last] - excess[last + 1]) if last < end else 0.5
    hill = excess[first : last + 1]
    centroid = sum(map(operator.mul, hill, range(first, last + 1))) / sum(hill)
    return slice(first, last + 1), centroid, width
