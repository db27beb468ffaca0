"""Rendering simulated frames, and making and loading a calibration."""

import math
import tempfile
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, duration, race, speed_up, time_limit
from rascan.calibration.dark import DARK_FRAMES, measure_dark
from rascan.calibration.flat import FLAT_FRAMES, measure_flat
from rascan.calibration.record import Calibration, Geometry
from rascan.calibration.scale import measure_scale
from rascan.calibration.storage import Calibrations
from rascan.device.simulated import (
    Cap,
    FlatTarget,
    ScaleTarget,
    Sensor,
    SimulatedRig,
    cohort,
    finger_of,
)


def run() -> Iterator[Row]:
    yield from _rendering()
    yield from _calibrating()


def _rendering() -> Iterator[Row]:
    rig, finger = SimulatedRig(light_mw=lambda: 2.0), finger_of("bench", "R-PIP2", 1)
    rig.place(finger)
    frames, rng = rig.camera.frames(), np.random.default_rng(0)
    electrons = next(frames).pixels / 0.4095

    def plain_numpy() -> object:
        counts = 0.4095 * (rng.poisson(electrons) + rng.normal(0, 6, electrons.shape))
        return counts.round().clip(0, 4095).astype(np.uint16)

    ours_s, peer_s = race(lambda: next(frames), plain_numpy, rounds=21)
    yield speed_up("Simulated frame", ours_s, "NumPy's Poisson and normal noise", peer_s, 2)

    exposures_ms = cycle((10, 20))

    def after_new_exposure() -> object:
        rig.camera.set_exposure(next(exposures_ms))
        return next(rig.camera.frames())

    def after_placing() -> object:
        rig.place(finger)
        return next(rig.camera.frames())

    exposure_s, placing_s = race(after_new_exposure, after_placing, rounds=21)
    yield time_limit("Simulated frame, first at a new exposure", exposure_s, 0.010)
    yield time_limit("Simulated frame, first of a new placement", placing_s, 1 / 30)
    yield time_limit("Simulated cohort of 720 joints", *race(lambda: cohort(220, 720), rounds=3))


def _calibrating() -> Iterator[Row]:
    small, large = Sensor(1280, 1024), Sensor(5000, 4000)
    calibrate = _calibration_from_frames(small)
    small_s, large_s = race(calibrate, _calibration_from_frames(large), rounds=3)
    yield time_limit("Dark, flat and scale from their frames", small_s)
    ratio, pixels = large_s / small_s, math.prod(large.shape) / math.prod(small.shape)
    yield Row(
        "Calibrate from frames of 20 megapixels",
        duration(large_s),
        f"1.3 megapixels: {duration(small_s)}",
        f"{ratio:.1f}× the time",
        f"≤ {pixels:.1f}×",
        ratio <= pixels,
    )
    with tempfile.TemporaryDirectory() as folder:
        shelf = Calibrations(Path(folder))
        shelf.add(calibrate())
        (load_s,) = race(lambda: shelf.latest().correction, rounds=21)
    yield time_limit("Loading a calibration, checksums included", load_s, 0.010)


def _calibration_from_frames(sensor: Sensor) -> Callable[[], Calibration]:
    rig = SimulatedRig(sensor=sensor, light_mw=lambda: 2.0)

    def burst(thing, count: int, exposure_ms: float) -> list:
        rig.place(thing)
        rig.camera.set_exposure(exposure_ms)
        return [frame.pixels for frame in islice(rig.camera.frames(), count)]

    short, long = burst(Cap(), DARK_FRAMES, 0.02), burst(Cap(), DARK_FRAMES, 200)
    lit, dots = burst(FlatTarget(), FLAT_FRAMES, 7.5), burst(ScaleTarget(), 1, 18)
    return lambda: Calibration(
        1,
        datetime.now(UTC),
        Geometry("bench", sensor.width_px, sensor.height_px, 4095),
        measure_dark(short, long, 4095),
        measure_flat(lit, short, 4095),
        measure_scale(dots),
    )
