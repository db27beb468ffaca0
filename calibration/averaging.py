"""The mean of many frames, taken a few at a time so that a long series needs no more memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np
from numpy.typing import NDArray

from rascan.core.errors import InputError
from rascan.core.frame import Map, Pixels

Frames = Pixels | Iterable[Pixels]
"""One frame, a burst, or frames as they arrive."""

MAX_BAD_SHARE = 0.01
"""More bad pixels than this are no longer a sensor's blemishes."""

_MIN_SIDE_PX = 16
_BLOCK_PX = 1 << 15
_GROUP_FRAMES = 4
"""Added in one pass, since a large sensor's sums must come from memory for each pass.

More would be a little faster, but nobody looks at the beam during a pass.
"""
_SATURATED = 0.98
"""Of full scale. Some sensors stop a little short of it."""


@dataclass(frozen=True, eq=False)
class Average:
    """What a series of frames shows in each pixel."""

    mean: Map
    variance: Map
    """From frame to frame; zero for a single frame."""
    highest: Pixels
    levels: tuple[float, ...]
    """Each frame's own mean."""

    @property
    def count(self) -> int:
        return len(self.levels)

    def saturated(self, full_scale: int) -> NDArray[np.bool_]:
        is_saturated: NDArray[np.bool_] = self.highest >= np.float32(_SATURATED * full_scale)
        return is_saturated

    def minus(self, dark: "Average") -> Map:
        if dark.mean.shape != self.mean.shape:
            raise InputError(
                f"Frames of {_size(self.mean)} and of {_size(dark.mean)} pixels cannot belong to "
                "one calibration. Take them all with the same camera settings."
            )
        return self.mean - dark.mean


def average(frames: Frames, what: str, at_least: int = 1, *, middle: bool = False) -> Average:
    """The frames' mean and scatter. `what` names them in a refusal, as in "dark".

    With `middle`, it is of only a sample of the middle half of each side.
    """
    levels: list[float] = []
    checked = _checked(frames, what)
    series = (frame[tuple(map(_middle, frame.shape))] if middle else frame for frame in checked)
    while group := list(islice(series, _GROUP_FRAMES)):
        if not levels:
            first, highest = group[0], group[0].copy()
            total, squares = np.zeros(first.shape, np.float32), np.zeros(first.shape, np.float32)
        sums = np.zeros(len(group))
        for rows in blocks(first):
            # Differences from the first frame are small enough for single precision.
            origin = first[rows].astype(np.float32)
            for place, values in enumerate(group):
                np.maximum(highest[rows], values[rows], out=highest[rows])
                block = values[rows].astype(np.float32, order="C")
                sums[place] += cv2.sumElems(block)[0]
                block -= origin
                total[rows] += block
                squares[rows] += np.square(block, out=block)
        if not np.isfinite(sums).all():
            raise InputError(f"A {what} frame holds values that are not numbers.")
        levels += (sums / first.size).tolist()
        group.clear()  # or two groups would be in memory while the next arrives
    count = len(levels)
    if count < at_least:
        raise InputError(f"Too few {what} frames: {count}, where at least {at_least} are needed.")
    for rows in blocks(first):  # the sums become the mean and the variance, in place
        shift = total[rows] / np.float32(count)
        squares[rows] = np.maximum(squares[rows] - total[rows] * shift, 0) / max(count - 1, 1)
        total[rows] = first[rows] + shift
    return Average(total, squares, highest, tuple(levels))


def _checked(frames: Frames, what: str) -> Iterator[Pixels]:
    is_single = isinstance(frames, np.ndarray) and frames.ndim < 3
    first = None
    for frame in map(np.asarray, [frames] if is_single else frames):
        if frame.ndim != 2 or min(frame.shape) < _MIN_SIDE_PX:
            raise InputError(
                f"A {what} frame must be a grey image of at least {_MIN_SIDE_PX} pixels a side, "
                f"not of shape {frame.shape}."
            )
        first = first or _size(frame)
        if _size(frame) != first:
            raise InputError(f"The {what} frames differ in size: {first}, {_size(frame)}.")
        yield frame


def _middle(side_px: int) -> slice:
    # An odd step, so that a sensor's even and odd rows take turns.
    return slice(side_px // 4, -side_px // 4, side_px // 1000 | 1)


def blocks(image: Pixels) -> Iterator[slice]:
    """The image's rows, in parts that stay in the processor's cache."""
    rows = max(_BLOCK_PX // image.shape[1], 1)
    return (slice(top, top + rows) for top in range(0, len(image), rows))


def regions(image: Map) -> Map:
    """The median of each of 16 x 16 regions: the picture without its noise and bad pixels."""
    height, width = (side // _MIN_SIDE_PX for side in image.shape)
    tiles = image[: height * _MIN_SIDE_PX, : width * _MIN_SIDE_PX]
    tiles = tiles.reshape(_MIN_SIDE_PX, height, _MIN_SIDE_PX, width)
    medians: Map = np.median(tiles[:, :: height // 16 + 1, :, :: width // 16 + 1], axis=(1, 3))
    return medians


def _size(image: Pixels) -> str:
    return f"{image.shape[1]}x{image.shape[0]}"
