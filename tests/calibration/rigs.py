"""Frames for each step of calibrating, from the simulated rig."""

from itertools import islice

import numpy as np

from rascan.calibration.dark import DARK_FRAMES, measure_dark
from rascan.calibration.flat import FLAT_FRAMES, measure_flat
from rascan.device.simulated import Cap, FlatTarget, Sensor, SimulatedRig

SMALL = Sensor(320, 256)
FLAT_MS = 7.5
"""Brings the diffuser to about 70% of full scale."""


def rig_with(thing, sensor=SMALL, seed=0):
    rig = SimulatedRig(seed, sensor)
    rig.place(thing)
    return rig


def burst(rig, count, exposure_ms, power_mw=2.0, gain_db=0.0):
    rig.camera.set_exposure(exposure_ms, gain_db)
    if power_mw:
        rig.laser.on(power_mw, 10)
    frames = np.array([frame.pixels for frame in islice(rig.camera.frames(), count)])
    rig.laser.off()
    return frames


def dark_of(rig, thing=None):
    rig.place(thing or Cap())
    short, long = (burst(rig, DARK_FRAMES, exposure_ms, 0) for exposure_ms in (0.02, 200))
    return measure_dark(short, long, rig.sensor.full_scale)


def flat_of(rig, thing=None, exposure_ms=FLAT_MS, count=FLAT_FRAMES, gain_db=0.0):
    rig.place(thing or FlatTarget())
    lit = burst(rig, count, exposure_ms, gain_db=gain_db)
    return measure_flat(
        lit, burst(rig, DARK_FRAMES, exposure_ms, 0, gain_db), rig.sensor.full_scale
    )
