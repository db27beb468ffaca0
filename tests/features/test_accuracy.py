"""Against curves whose truth is a formula."""

import math
import tracemalloc
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import stats

from benchmarks.analytic_joint import SHAPES, AnalyticJoint
from benchmarks.campaign_features import DISTURBANCES, errors, measured, scan, shift, table
from rascan.calibration import SensorCorrection
from rascan.core.frame import Orientation
from rascan.device.simulated import Placement, Sensor, SimulatedRig, finger_of
from rascan.features import FEATURE_NAMES, measure

SKEWED = AnalyticJoint("skewed", speckle=0.05)


@pytest.mark.parametrize("with_dark", [True, False])
@pytest.mark.parametrize("fwhm_mm", [8, 20, 28])
@pytest.mark.parametrize("shape", SHAPES)
def test_peak_width_and_curvature_meet_the_truth(shape, fwhm_mm, with_dark):
    joint = AnalyticJoint(shape, fwhm_mm, 0.8 * fwhm_mm, room_light=200)
    assert (abs(errors(joint, measured(joint, range(3), with_dark))) < (0.02, 0.02, 0.1)).all()


@pytest.mark.parametrize("shape", SHAPES)
def test_speckle_and_veins_are_bridged(shape):
    joint = AnalyticJoint(shape, speckle=0.05, vein_depth=0.1)
    assert (abs(errors(joint, measured(joint, range(5), True))) < (0.02, 0.02, 0.1)).all()


@pytest.mark.parametrize("harsh", [{"speckle": 0.5, "peak": 600}, {"vein_depth": 0.35}])
def test_harsh_skin_is_still_measured(harsh):
    joint = AnalyticJoint("skewed, heavy tails", **harsh)
    found = errors(joint, measured(joint, range(10), False)).mean(axis=0)
    assert (abs(found[:2]) < 0.03).all()


def test_a_gaussian_reads_its_textbook_moments():
    joint = AnalyticJoint(x_mm=1.2, y_mm=-2.4)
    result = measure(joint.light(), mm_per_px=joint.mm_per_px)
    sigma = joint.fwhm_mm / 2.35482
    sized = [2400, -2400 / sigma**2, 2400 * sigma * math.sqrt(2 * math.pi)]
    expected = dict(zip(FEATURE_NAMES, [*sized, 0, sigma, 0, 3, 0, 15], strict=True))
    assert result.features == pytest.approx(expected, rel=0.01, abs=0.005)
    assert (result.center_x_px, result.line_y_px) == pytest.approx((169.5, 107.5), abs=0.3)


def test_a_mild_skew_reads_close_to_its_plain_moments():
    truth = stats.gamma(25, 100, 8)
    result = measure(np.outer(stats.norm.pdf(np.arange(200), 100, 30), truth.pdf(np.arange(600))))
    assert result.features["skewness"] == pytest.approx(truth.stats("s"), rel=0.1)
    assert result.features["width"] == pytest.approx(truth.std(), rel=0.03)
    assert result.center_x_px == pytest.approx(truth.mean(), abs=0.1 * truth.std())
    assert result.features["offset"] > 0


@cache
def undisturbed(with_dark):
    return table(measured(SKEWED, range(50), with_dark))


@pytest.mark.parametrize("with_dark", [True, False])
@pytest.mark.parametrize("disturbance", DISTURBANCES)
def test_a_disturbance_shifts_no_feature(disturbance, with_dark):
    disturbed = replace(SKEWED, **DISTURBANCES[disturbance])
    after = table(measured(disturbed, range(50, 100), with_dark))
    assert shift(undisturbed(with_dark), after).max() < 1


def test_a_fixed_placement_repeats_within_a_percent():
    rig, finger = SimulatedRig(sensor=Sensor(320, 256)), finger_of("P1", "R-PIP2", 2)
    values = table([scan(rig, finger, Placement(speckle_seed=seed)) for seed in range(10)])
    for name in ("peak", "area", "width"):
        repeats = values[:, FEATURE_NAMES.index(name)]
        assert 0 < repeats.std(ddof=1) < 0.01 * repeats.mean()


def test_a_mirror_turns_only_the_odd_features():
    frame = SKEWED.frames(0)[0]
    plain, mirrored = table([measure(frame), measure(frame[:, ::-1])])
    assert mirrored == pytest.approx(plain * (1, 1, 1, -1, 1, -1, 1, -1, 1), rel=2e-3)


def test_units_follow_the_settings():
    frame = SKEWED.frames(0)
    plain = measure(frame)
    scaled = measure(frame, exposure_ms=4, power_mw=5, gain_db=20, mm_per_px=0.1)
    factors = (1 / 200, 100 / 200, 0.1 / 200, 0.1, 0.1, 1, 1, 1, 1)
    assert table([scaled]) == pytest.approx(table([plain]) * factors)
    assert scaled.curve == pytest.approx(plain.curve / 200)
    assert scaled.feature_units["curvature"] == "counts/ms/mW/mm²"


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("rotation_deg", [0, 90, 180, 270])
def test_a_correction_undoes_the_sensor_however_it_is_mounted(rotation_deg, mirrored):
    orientation, light = Orientation(rotation_deg, mirrored), SKEWED.light()
    flat = np.broadcast_to(np.linspace(0.7, 1.3, 320, dtype=np.float32), light.shape)
    offset = np.broadcast_to(50 + 40 * np.sin(np.arange(320, dtype=np.float32) / 30), light.shape)
    is_bad = np.zeros(light.shape, bool)
    is_bad[120:127, 150:170:4] = True
    frame, offset, flat, is_bad = map(
        orientation.as_mounted, (light * flat * ~is_bad + offset, offset, flat, is_bad)
    )
    correction = SensorCorrection(offset, flat, np.argwhere(is_bad))
    result = measure(frame, correction=correction, orientation=orientation)
    assert table([result]) == pytest.approx(table([measure(light)]), rel=5e-3)


def test_a_tiny_spot_between_the_survey_samples_is_found():
    y, x = np.ogrid[:1024, :1280]
    frame = 100 + 3000 * np.exp(-np.minimum((x - 728) ** 2 + (y - 312) ** 2, 2000) / 50)
    result = measure(frame.astype(np.uint16))
    assert (result.center_x_px, result.line_y_px) == pytest.approx((728, 312), abs=0.3)
    assert result.fwhm_px == pytest.approx(5 * 2.355, rel=0.03)


def test_a_stripe_says_when_its_background_is_a_guess():
    narrow, wide = (AnalyticJoint("skewed", fwhm_mm, 1000, room_light=0) for fwhm_mm in (8, 22))
    (known,), (guessed,), (dark,) = (
        measured(narrow, [0], False),
        *(measured(wide, [0], with_dark) for with_dark in (False, True)),
    )
    assert known.notes == dark.notes == ()
    assert abs(errors(narrow, [known])[0, 0]) < 0.01
    assert "laser-off" in guessed.notes[0]


def test_twenty_megapixels_are_measured_from_a_small_part_of_the_frame():
    y, x = (np.arange(size, dtype=np.float32) - size / 2 for size in (4000, 5000))
    frame = np.outer(55 * 0.5 ** ((y / 800) ** 2), 55 * 0.5 ** ((x / 1200) ** 2)).astype(np.uint16)
    tracemalloc.start()
    result = measure(frame, full_scale=4095)
    _, most_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert result.fwhm_px == pytest.approx(2400, rel=0.005)
    assert most_bytes < frame.nbytes / 4


@pytest.mark.parametrize("shape", SHAPES)
def test_deep_veins_do_not_bend_the_top(shape):
    joint = AnalyticJoint(shape, 14, 10, speckle=0.05, vein_depth=0.3)
    assert abs(errors(joint, measured(joint, range(4), True))[:, 2]).max() < 0.2


@pytest.mark.parametrize("speckle", [0, 0.05, 0.12, 0.3])
def test_the_clipping_that_is_let_through_costs_little(speckle):
    frame = AnalyticJoint(peak=1200, speckle=speckle).frames(0)
    results = [measure(frame.clip(0, limit), full_scale=limit) for limit in range(1200, 2400, 12)]
    assert not results[0].ok
    lowest = min(result.features["peak"] for result in results if result.ok)
    assert lowest == pytest.approx(measure(frame).features["peak"], rel=0.02)


def test_the_fit_holds_on_to_the_flanks_in_strong_speckle():
    joint = AnalyticJoint("skewed, heavy tails", speckle=0.5, peak=600)
    assert all(one.ok for one in measured(joint, range(60), False))


@pytest.mark.parametrize("y_mm", [-7.9, 0.013, 0.05, 7.9])
def test_a_band_read_in_steps_gives_the_same_curve_without_bad_pixels(y_mm):
    joint = AnalyticJoint("skewed", y_mm=y_mm, width_px=1280)
    frame = joint.light()
    is_bad = np.zeros(frame.shape, bool)
    is_bad[::4, 600:680:7] = True
    frame[is_bad] *= 0.9
    correction = SensorCorrection(bad_pixels=np.argwhere(is_bad))
    result = measure(frame, dark=0 * frame, correction=correction)
    truth = joint.light().max(axis=0)
    assert result.curve == pytest.approx(0.994 * truth, abs=0.02 * joint.peak)
    unmarked = measure(frame, dark=0 * frame)
    assert abs(result.curve - 0.994 * truth)[607] < abs(unmarked.curve - 0.994 * truth)[607]
