"""The laser, lit for only as long as the camera sees something in its way.

A power that is safe on skin is some 50 times too much for an eye. So light is borrowed from the
guard in short leases, and only a frame that shows a finger renews one.
"""

import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress

import numpy as np

from rascan.core.errors import DeviceError
from rascan.core.frame import UPRIGHT, Frame, Orientation
from rascan.device.camera import Camera
from rascan.device.laser import Emission, Laser
from rascan.features import brightness, finger_present

LEASE_S = 1.8
MAX_EXPOSURE_MS = 600.0
_PATIENCE_S = 1.0
"""With one longest exposure on top, this still ends before the lease does."""

FIRST_EXPOSURE_MS = 20.0
_GOOD_BRIGHTNESS = (0.55, 0.82)
_AIMED_BRIGHTNESS = 0.7
_LARGEST_STEP = 8.0
_MOST_STEPS = 10
_DIMMEST_DIFFUSER = 0.05


class StoppedError(DeviceError):
    def __init__(self, message: str = "Stopped. Nothing was stored.") -> None:
        super().__init__(message)


class Beam:
    """Camera and laser working together. One thread at a time uses it."""

    def __init__(
        self,
        camera: Camera,
        laser: Laser,
        power_mw: float,
        gain_db: float = 0.0,
        orientation: Orientation = UPRIGHT,
        stop: threading.Event | None = None,
    ) -> None:
        self.camera, self.power_mw, self.orientation = camera, power_mw, orientation
        self._laser, self._gain_db = laser, gain_db
        self._stop = stop or threading.Event()
        self._covered_at_s = 0.0
        self.exposure_ms = FIRST_EXPOSURE_MS
        self.was_covered = False
        """Whether the last lit frame showed something in the beam."""
        self._expects_diffuser = False

    @contextmanager
    def lit(self) -> Iterator[None]:
        """Light on inside the block, and off however the block ends."""
        try:
            self.light()
            yield
        except BaseException:
            # The first failure is the one to report; an unconfirmed off shows in the status.
            with suppress(DeviceError):
                self._laser.off()
            raise
        self._laser.off()

    def light(self) -> None:
        self.expose(self.exposure_ms)  # a camera that is not there must not cost any light
        self.check_stop()
        self.power_mw = self._laser.on(self.power_mw, LEASE_S)
        self._covered_at_s = time.monotonic()

    def watch_diffuser(self) -> None:
        """Expect light spread over the whole frame, in place of a finger's glow."""
        self._expects_diffuser = True

    @property
    def has_lost_finger(self) -> bool:
        return time.monotonic() - self._covered_at_s > _PATIENCE_S

    def lit_frames(self) -> Generator[Frame, None, None]:
        """Frames under light: at least one, and more for as long as a finger was seen lately."""
        with closing(self.frames()) as frames:
            for frame in frames:
                self.was_covered = self._is_covered(frame)
                if self.was_covered:
                    self._laser.extend(LEASE_S)
                    self._covered_at_s = time.monotonic()
                elif not self.has_lost_finger and self._laser.status().emission != Emission.ON:
                    self._laser.extend(_PATIENCE_S)  # fails, with the cause: interlock, key, cable
                yield frame
                if self.has_lost_finger:
                    return

    def frames(self) -> Generator[Frame, None, None]:
        with closing(self.camera.frames()) as frames:
            for frame in frames:
                self.check_stop()
                yield frame

    def expose(self, exposure_ms: float) -> None:
        self.exposure_ms = self.camera.set_exposure(exposure_ms, self._gain_db)

    def settle_exposure(self) -> Frame:
        """Adjust until the glow fills most of the sensor's range, and return the last frame."""
        for _ in range(_MOST_STEPS):
            with closing(self.lit_frames()) as frames:
                frame = next(frames)
            better_ms = self.better_exposure_ms(frame)
            if better_ms is None or self.has_lost_finger:
                break
            self.expose(better_ms)
        return frame

    def better_exposure_ms(self, frame: Frame) -> float | None:
        """The exposure to try next; None if this one is good, or the camera's best."""
        if self._expects_diffuser:
            level = _level(frame, percentile=99.5)
        else:
            level = brightness(frame.pixels, frame.full_scale, self.orientation)
        if _GOOD_BRIGHTNESS[0] <= level <= _GOOD_BRIGHTNESS[1]:
            return None
        # A saturated frame does not tell by how much.
        step = 1 / 5 if level > 0.97 else _AIMED_BRIGHTNESS / max(level, 1e-3)
        info = self.camera.info
        wanted_ms = frame.exposure_ms * min(step, _LARGEST_STEP)
        better_ms = max(min(wanted_ms, info.max_exposure_ms, MAX_EXPOSURE_MS), info.min_exposure_ms)
        return None if abs(better_ms / frame.exposure_ms - 1) < 0.02 else better_ms

    def check_stop(self) -> None:
        if self._stop.is_set():
            raise StoppedError

    def _is_covered(self, frame: Frame) -> bool:
        if self._expects_diffuser:
            # The bare beam is a small spot, and leaves most of the frame dark.
            return _level(frame, percentile=50) > _DIMMEST_DIFFUSER
        return finger_present(
            frame.pixels,
            frame.full_scale,
            exposure_ms=frame.exposure_ms,
            power_mw=self.power_mw,
            gain_db=frame.gain_db,
            orientation=self.orientation,
        )


def _level(frame: Frame, percentile: float) -> float:
    return float(np.percentile(frame.pixels[::8, ::8], percentile)) / frame.full_scale
