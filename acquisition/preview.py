"""Live frames for placing the finger. Unlike a scan, a preview may skip frames."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass

from rascan.acquisition.beam import Beam
from rascan.acquisition.guidance import Guidance, guidance
from rascan.acquisition.recording import Recording
from rascan.acquisition.records import Exposure, Scan
from rascan.core.frame import Frame, Pixels
from rascan.features import Measurement

FRAME_PERIOD_S = 1 / 30


@dataclass(frozen=True, eq=False)
class Glimpse:
    frame: Frame
    upright: Pixels
    measurement: Measurement
    guidance: Guidance
    taken_at_s: float
    """By the wall clock, which a viewer on this computer shares."""


def glimpses(
    beam: Beam, measure: Callable[[Recording], Measurement], baseline: Scan | None
) -> Iterator[Glimpse]:
    """From a lit beam, following the light with the exposure, until the finger is gone."""
    due_s = time.monotonic()
    while not beam.has_lost_finger:
        better_ms = None
        with closing(beam.lit_frames()) as frames:
            for frame in frames:
                taken_at_s = time.time()
                exposure = Exposure.of_frame(frame, beam.power_mw)
                measurement = measure(Recording(frame.pixels[None], None, exposure))
                upright = beam.orientation.upright(frame.pixels)
                if better_ms := beam.better_exposure_ms(frame):
                    advice = Guidance("Setting the exposure")
                else:
                    advice = guidance(measurement, upright.shape, baseline)
                yield Glimpse(frame, upright, measurement, advice, taken_at_s)
                due_s = max(due_s + FRAME_PERIOD_S, time.monotonic())
                time.sleep(max(due_s - time.monotonic(), 0))
                if better_ms:
                    break
        if better_ms:
            beam.expose(better_ms)
