"""What the station needs of any camera."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Protocol

from rascan.core.frame import Frame


@dataclass(frozen=True)
class CameraInfo:
    """Identity and limits, as read from the camera."""

    model: str
    serial: str
    width_px: int
    height_px: int
    pixel_format: str
    full_scale: int
    min_exposure_ms: float
    max_exposure_ms: float
    """Equal to the minimum on a camera whose exposure cannot be set."""


class Camera(Protocol):
    """A monochrome camera in a linear state, connected by its constructor.

    Every wait has a deadline, and every failure is a `DeviceError`. After one, the next call
    connects again. One thread at a time uses a camera.
    """

    @property
    def info(self) -> CameraInfo: ...

    @property
    def lost_frames(self) -> int:
        """Frames dropped or delivered incomplete since the constructor ran."""

    def set_exposure(self, exposure_ms: float, gain_db: float = 0.0) -> float:
        """Set the nearest exposure that the camera can do, and return it as read back."""

    def frames(self) -> Generator[Frame, None, None]:
        """Frames without end, each exposed wholly after this call.

        Close the generator before changing exposure or light, and then ask for a new one.
        """

    def close(self) -> None: ...
