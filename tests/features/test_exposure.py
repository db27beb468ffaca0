"""`finger_present` keeps the laser out of eyes: it must never take the bare beam for a finger."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.analytic_joint import AnalyticJoint
from rascan.core.frame import Orientation
from rascan.device.simulated import Cap, Fault, FlatTarget, Phantom, Sensor, SimulatedRig, finger_of
from rascan.features import brightness, finger_present

SMALL = Sensor(320, 256)
BEAM = AnalyticJoint(fwhm_mm=3.5, height_mm=3.5)


def rig_with(thing=None, fault=None, sensor=SMALL, **settings):
    rig = SimulatedRig(0, sensor, light_mw=lambda: 2.0, **settings)
    if thing is not None:
        rig.place(thing, fault)
    return rig


def is_present(rig, exposure_ms):
    rig.camera.set_exposure(exposure_ms)
    pixels = next(rig.camera.frames()).pixels
    return finger_present(
        pixels, 4095, exposure_ms=exposure_ms, power_mw=2, orientation=rig.orientation
    )


def is_present_in(light, exposure_ms=10):
    frame = BEAM.read_out(light, np.random.default_rng(0))[0]
    return finger_present(frame, 4095, exposure_ms=exposure_ms, power_mw=2)


@pytest.mark.parametrize("sensor", [SMALL, Sensor()], ids=["320", "1280"])
@pytest.mark.parametrize("throughput", [1, 1e-3, 0])
@pytest.mark.parametrize("room", [0.1, 40])
def test_the_bare_beam_is_no_finger_at_any_exposure(sensor, throughput, room):
    rig = rig_with(sensor=sensor)
    rig.throughput, rig.room_light_e_per_ms = throughput, room
    assert not any(is_present(rig, exposure_ms) for exposure_ms in np.geomspace(0.02, 600, 9))


@pytest.mark.parametrize("peak", [3000, 1e4, 1e7])
@pytest.mark.parametrize(("x_mm", "y_mm"), [(0, 0), (9, 0), (0, 5), (-12, -10)])
def test_a_halo_or_a_lit_background_does_not_hide_the_beam(peak, x_mm, y_mm):
    halo = AnalyticJoint(fwhm_mm=20, height_mm=18, peak=700).light()
    assert is_present_in(halo)
    assert not is_present_in(halo + replace(BEAM, peak=peak, x_mm=x_mm, y_mm=y_mm).light())


def test_a_broad_glow_too_bright_for_tissue_is_no_finger():
    assert not is_present_in(AnalyticJoint().light(), exposure_ms=0.02)


@pytest.mark.parametrize("thing", [Cap(), FlatTarget()])
def test_an_even_frame_is_no_finger(thing):
    assert not any(is_present(rig_with(thing), exposure_ms) for exposure_ms in (1, 7, 100))


@pytest.mark.parametrize("rotation_deg", [0, 90])
@pytest.mark.parametrize("fault", [None, Fault.LIGHT_LEAK, Fault.NOT_ONE_BELL, Fault.CUT_OFF])
@pytest.mark.parametrize(("circumference_mm", "exposure_ms"), [(45, 3), (62, 15), (85, 100)])
def test_a_finger_is_seen_even_when_badly_placed(
    circumference_mm, exposure_ms, fault, rotation_deg
):
    finger = finger_of("P1", "R-PIP2", 1, circumference_mm)
    assert is_present(rig_with(finger, fault, orientation=Orientation(rotation_deg)), exposure_ms)


def test_the_phantom_counts_as_a_finger():
    assert is_present(rig_with(Phantom()), 10)


def test_brightness_follows_the_joint_and_not_hot_pixels_or_a_leak():
    joint = AnalyticJoint(peak=2000, hot_share=1e-3)
    frame = joint.frames(0)[0]
    frame[30:45, 100:220] = 4095
    assert brightness(frame, 4095) == pytest.approx(2064 / 4095, rel=0.02)


def test_brightness_is_full_when_the_sensor_clips_short_of_full_scale():
    assert brightness(AnalyticJoint(peak=5000).frames(0)[0].clip(0, 3000), 4095) == 1
