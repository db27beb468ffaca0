"""The frames of one measurement, upright, and corrected only where they are looked at."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rascan.calibration import SensorCorrection
from rascan.core.errors import InputError
from rascan.core.frame import UPRIGHT, Orientation, Pixels

Levels = NDArray[Any]
"""Light in counts, as float32."""

_MIN_SIDE_PX = 16
_NO_CORRECTION = SensorCorrection()


class Burst(NamedTuple):
    """Views of the caller's arrays. Nothing is copied until a part is asked for."""

    lit: Pixels
    """(frames, height, width)."""
    dark: Pixels | None
    """Laser-off frames, or else the calibrated offset as one frame."""
    has_laser_off: bool
    flat: Levels | None
    bad_rows: NDArray[np.intp]
    bad_columns: NDArray[np.intp]

    @classmethod
    def of(
        cls,
        pixels: Pixels,
        orientation: Orientation,
        dark: Pixels | None = None,
        correction: SensorCorrection | None = None,
    ) -> "Burst":
        lit = _frames(pixels, "image")
        laser_off = None if dark is None else _frames(dark, "dark frame")
        correction = correction or _NO_CORRECTION
        offset = None if correction.dark_offset is None else correction.dark_offset[None]

        def upright(part: Pixels | None, name: str) -> Pixels | None:
            if part is None:
                return None
            if part.shape[-2:] != lit.shape[1:]:
                raise InputError(f"The {name} is {_size(part)}, and the image {_size(lit)}.")
            return part if orientation is UPRIGHT else orientation.upright(part)

        return cls(
            lit if orientation is UPRIGHT else orientation.upright(lit),
            upright(offset, "calibration") if dark is None else upright(laser_off, "dark frame"),
            dark is not None,
            upright(correction.flat, "calibration"),
            *_upright_positions(correction.bad_pixels, lit.shape[1:], orientation),
        )

    @property
    def height(self) -> int:
        return int(self.lit.shape[1])

    @property
    def width(self) -> int:
        return int(self.lit.shape[2])

    def light(self, rows: slice, columns: slice = slice(None), frame: int | None = None) -> Levels:
        """A part of one frame, or of the mean of all, less the dark and over the flat field."""
        frames = self.lit if frame is None else self.lit[frame : frame + 1]
        light = _mean(frames, rows, columns)
        if self.dark is not None:
            light -= _mean(self.dark, rows, columns)
        if self.flat is not None:
            light /= self.flat[rows, columns].copy()
        return light


def _mean(frames: Pixels, rows: slice, columns: slice) -> Levels:
    first = frames[0, rows, columns]
    # Gathering scattered pixels and then converting them is a third faster than both at once.
    total: Levels = (first.copy() if columns.step else first).astype(np.float32, order="C")
    if len(frames) > 1:
        for frame in frames[1:, rows, columns]:
            total += frame
        total /= len(frames)
    return total


def _frames(pixels: Pixels, name: str) -> Pixels:
    frames = np.asarray(pixels)
    if frames.dtype.kind not in "uif" or frames.ndim not in (2, 3) or frames.size == 0:
        raise InputError(
            f"The {name} must be numbers shaped (height, width) or (frames, height, width), "
            f"and is {frames.dtype} shaped {frames.shape}."
        )
    if frames.ndim == 3 and frames.shape[-1] in (3, 4):
        raise InputError(f"The {name} looks like a colour image. Pass one of its channels.")
    if min(frames.shape[-2:]) < _MIN_SIDE_PX:
        raise InputError(f"The {name} is too small to measure: {_size(frames)}.")
    if frames.dtype.kind == "f" and not -1e30 < float(frames.min()) <= float(frames.max()) < 1e30:
        raise InputError(f"The {name} holds values that are NaN, infinite or beyond 1e30.")
    return frames if frames.ndim == 3 else frames[None]


def _size(pixels: Pixels) -> str:
    return f"{pixels.shape[-1]}x{pixels.shape[-2]} pixels"


def _upright_positions(
    positions: NDArray[np.intp], shape: tuple[int, ...], orientation: Orientation
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where `Orientation.upright` takes the pixels at (row, column)."""
    rows, columns = positions[:, 0], positions[:, 1]
    height, width = shape
    for _ in range(orientation.rotation_deg // 90):
        rows, columns, height, width = width - 1 - columns, rows, width, height
    return rows, width - 1 - columns if orientation.mirrored else columns
