"""One exposure, and how the camera that took it is mounted."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]
"""Sensor values as stored: (height, width), or (frames, height, width) for a burst."""

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Frame:
    """One exposure as the sensor delivered it, with the settings that the camera read back."""

    pixels: Pixels
    """(height, width), uint8 or uint16, owned by the frame."""
    full_scale: int
    """The value at which the sensor saturates, such as 4095."""
    exposure_ms: float
    gain_db: float
    number: int
    """The camera's own frame counter; a gap is a lost frame."""


@dataclass(frozen=True)
class Orientation:
    """What brings the fingertip to the right: a counter-clockwise turn, then a left-right flip."""

    rotation_deg: Literal[0, 90, 180, 270] = 0
    mirrored: bool = False

    def upright(self, pixels: Pixels) -> Pixels:
        """A view of a frame or burst with the fingertip to the right."""
        turned = np.rot90(pixels, self.rotation_deg // 90, axes=(-2, -1))
        return turned[..., ::-1] if self.mirrored else turned

    def as_mounted(self, pixels: Pixels) -> Pixels:
        """The inverse of `upright`."""
        flipped = pixels[..., ::-1] if self.mirrored else pixels
        return np.rot90(flipped, -(self.rotation_deg // 90), axes=(-2, -1))


UPRIGHT = Orientation()
