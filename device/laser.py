"""What the station needs of any laser."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol


class Emission(StrEnum):
    OFF = "off"
    STARTING = "starting"
    """Asked to emit, and held up by warm-up, the emission delay or the key."""
    ON = "on"
    UNKNOWN = "unknown"
    """No confirmation either way: treat the laser as on."""


@dataclass(frozen=True)
class LaserInfo:
    """Identity and limits, as read from the laser."""

    model: str
    serial: str
    wavelength_nm: float | None
    min_power_mw: float
    max_power_mw: float


@dataclass(frozen=True)
class LaserStatus:
    emission: Emission
    measured_mw: float | None = None
    obstacles: tuple[str, ...] = ()
    """What keeps the laser from emitting, in plain words: key, interlock, warm-up, a fault."""


class Laser(Protocol):
    """A laser that is connected, and made dark, by its constructor.

    Light is only ever lent for a time: without `extend`, the laser goes dark by itself. Every
    failure is a `DeviceError`, after which the laser has been told to go dark and the next call
    connects again. Any thread may call `status`, `off` and `stop` at any time, and the last two
    make a waiting `on` fail.
    """

    @property
    def info(self) -> LaserInfo: ...

    def status(self) -> LaserStatus: ...

    def on(self, power_mw: float, for_s: float) -> float:
        """Wait for light, allow it `for_s` from then, and return the power as read back."""

    def extend(self, for_s: float) -> None:
        """Allow light for `for_s` from now. If it has gone out, fail with the cause."""

    def off(self) -> None:
        """Go dark between exposures, confirmed by reading back."""

    def stop(self) -> None:
        """Go dark by the laser's real off, even if starting again then needs its key."""

    def close(self) -> None:
        """Stop, and release the port."""
