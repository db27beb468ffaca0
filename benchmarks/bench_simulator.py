"""Rendering simulated frames, and making and loading a calibration, at 1280x1024."""

import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, race, speed_up, time_limit
from rascan.calibration.dark import DARK_FRAMES, measure_dark
from rascan.calibration.flat import FLAT_FRAMES, measure_flat
from rascan.calibration.record import Calibration, Geometry
from rascan.calibration.scale import measure_scale
from rascan.calibration.storage import Calibrations
from rascan.device.simulated import Cap, FlatTarget, ScaleTarget, SimulatedRig, cohort, finger_of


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
    rig = SimulatedRig(light_mw=lambda: 2.0)

    def burst(thing, count: int, exposure_ms: float) -> list:
        rig.place(thing)
        rig.camera.set_exposure(exposure_ms)
        return [frame.pixels for frame in islice(rig.camera.frames(), count)]

    short, long = burst(Cap(), DARK_FRAMES, 0.02), burst(Cap(), DARK_FRAMES, 200)
    lit, dots = burst(FlatTarget(), FLAT_FRAMES, 7.5), burst(ScaleTarget(), 1, 18)

    def calibrate() -> Calibration:
        return Calibration(
            1,
            datetime.now(UTC),
            Geometry("bench", 1280, 1024, 4095),
            measure_dark(short, long, 4095),
            measure_flat(lit, short, 4095),
            measure_scale(dots),
        )

    yield time_limit("Dark, flat and scale from their frames", *race(calibrate, rounds=3))
    with tempfile.TemporaryDirectory() as folder:
        shelf = Calibrations(Path(folder))
        shelf.add(calibrate())
        (load_s,) = race(lambda: shelf.latest().correction, rounds=21)
    yield time_limit("Loading a calibration, checksums included", load_s, 0.010)
