"""The mean of many frames, taken one at a time so that a long series needs no more memory."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from rascan.core.errors import InputError
from rascan.core.frame import Pixels

Map = NDArray[np.float32]
"""One number for each pixel."""

Frames = Pixels | Iterable[Pixels]
"""One frame, a burst, or frames as they arrive."""

MAX_BAD_SHARE = 0.01
"""More bad pixels than this are no longer a sensor's blemishes."""

_MIN_SIDE_PX = 16
_SATURATED = 0.98
"""Of full scale. Some sensors stop a little short of it."""


@dataclass(frozen=True, eq=False)
class Average:
    mean: Map
    variance: Map
    """From frame to frame; zero for a single frame."""
    highest: Map
    levels: tuple[float, ...]
    """Each frame's own mean."""

    @property
    def count(self) -> int:
        return len(self.levels)

    def saturated(self, full_scale: int) -> NDArray[np.bool_]:
        return self.highest >= _SATURATED * full_scale

    def minus(self, dark: "Average") -> Map:
        if dark.mean.shape != self.mean.shape:
            raise InputError(
                f"Frames of {_size(self.mean)} and of {_size(dark.mean)} pixels cannot belong to "
                "one calibration. Take them all with the same camera settings."
            )
        return self.mean - dark.mean


def average(frames: Frames, what: str, at_least: int = 1) -> Average:
    """`what` names the frames in a refusal, as in "dark"."""
    single = isinstance(frames, np.ndarray) and frames.ndim < 3
    levels: list[float] = []
    for frame in [frames] if single else frames:
        values = np.array(frame, np.float32, order="C")
        if values.ndim != 2 or min(values.shape) < _MIN_SIDE_PX:
            raise InputError(
                f"A {what} frame must be a grey image of at least {_MIN_SIDE_PX} pixels a side, "
                f"not of shape {values.shape}."
            )
        if not levels:
            first, highest = values.copy(), values.copy()
            total, squares = np.zeros_like(values), np.zeros_like(values)
        elif values.shape != first.shape:
            raise InputError(f"The {what} frames differ in size: {_size(first)}, {_size(values)}.")
        levels.append(cv2.mean(values)[0])
        if not np.isfinite(levels[-1]):
            raise InputError(f"A {what} frame holds values that are not numbers.")
        np.maximum(highest, values, out=highest)
        # Differences from the first frame are small enough for single precision.
        values -= first
        total += values
        squares += np.square(values, out=values)
    count = len(levels)
    if count < at_least:
        raise InputError(f"Too few {what} frames: {count}, where at least {at_least} are needed.")
    shift = total / np.float32(count)
    variance: Map = np.maximum(squares - total * shift, 0)
    variance /= max(count - 1, 1)
    return Average(first + shift, variance, highest, tuple(levels))


def regions(image: Map) -> Map:
    """The median of each of 16 x 16 regions: the picture without its noise and bad pixels."""
    height, width = (side // _MIN_SIDE_PX for side in image.shape)
    tiles = image[: height * _MIN_SIDE_PX, : width * _MIN_SIDE_PX]
    tiles = tiles.reshape(_MIN_SIDE_PX, height, _MIN_SIDE_PX, width)
    medians: Map = np.median(tiles[:, :: height // 16 + 1, :, :: width // 16 + 1], axis=(1, 3))
    return medians


def _size(image: Map) -> str:
    return f"{image.shape[1]}x{image.shape[0]}"
