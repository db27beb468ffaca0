"""Dark, flat field and linearity, against the simulated sensor's truth."""

from dataclasses import replace

import numpy as np
import pytest

from rascan.calibration.averaging import average
from rascan.calibration.dark import measure_dark
from rascan.calibration.flat import measure_flat
from rascan.calibration.linearity import EXPOSURE_STEPS, measure_linearity
from rascan.core.errors import InputError
from rascan.device.simulated import Cap, Finger, FlatTarget, Phantom, ScaleTarget, Sensor
from tests.calibration.rigs import FLAT_MS, SMALL, burst, dark_of, flat_of, rig_with


def as_set(pixels):
    return set(map(tuple, pixels.tolist()))


def test_streamed_average_matches_numpy_even_near_16_bits():
    frames = np.random.default_rng(0).normal(60_000, 3, (50, 20, 30)).astype(np.uint16)
    found = average(iter(frames), "test")
    assert found.mean == pytest.approx(frames.mean(axis=0), abs=0.01)
    assert found.variance == pytest.approx(frames.var(axis=0, ddof=1), rel=1e-4)


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        ([], "Too few"),
        (np.zeros(100), "grey image"),
        (np.zeros((32, 32, 3)), "grey image"),
        ([np.zeros((32, 32)), np.zeros((32, 33))], "differ in size"),
        (np.full((32, 32), np.nan), "not numbers"),
    ],
)
def test_unusable_frames_are_refused(frames, cause):
    with pytest.raises(InputError, match=cause):
        average(frames, "dark")


@pytest.mark.parametrize("bits", [8, 12, 16])
def test_dark_finds_the_offset_and_exactly_the_hot_pixels(bits):
    sensor = replace(SMALL, bits=bits, hot_share=1e-3)
    dark = dark_of(rig_with(Cap(), sensor))
    assert as_set(dark.bad_pixels) == as_set(sensor.hot_pixels)
    assert np.median(dark.offset, axis=0) == pytest.approx(sensor.black_level, rel=0.005, abs=0.15)
    assert dark.read_noise == pytest.approx(6e-4 * sensor.full_scale, rel=0.02, abs=0.15)
    assert dark.clipped_share == 0


def test_dark_finds_a_flickering_pixel_and_a_clipped_black_level():
    frames = burst(rig_with(Cap(), replace(SMALL, offset=0, hot_share=0)), 16, 1, 0)
    frames[::4, 5, 7] = 140
    dark = measure_dark(frames, frames, 4095)
    assert as_set(dark.bad_pixels) == {(5, 7)}
    assert dark.clipped_share > 0.05


@pytest.mark.parametrize("room_light_e_per_ms", [1, 30, 1e6])
def test_room_light_during_the_dark_is_refused(room_light_e_per_ms):
    rig = rig_with(Cap())
    rig.room_light_e_per_ms = room_light_e_per_ms
    with pytest.raises(InputError, match="Light reached the camera"):
        dark_of(rig, FlatTarget())


def test_a_spot_or_a_flash_in_the_dark_is_refused_even_at_one_exposure():
    spot, flash = burst(rig_with(Finger()), 4, 2), burst(rig_with(Cap()), 16, 2)
    flash[3] += 100
    for frames, sign in ((spot, "one part is brighter"), (flash, "from frame to frame")):
        with pytest.raises(InputError, match=sign):
            measure_dark(frames, frames, 4095)


def test_a_sensor_full_of_hot_pixels_is_refused():
    with pytest.raises(InputError, match="glow or flicker"):
        dark_of(rig_with(Cap(), replace(SMALL, hot_share=0.03)))


@pytest.mark.parametrize("sensor", [Sensor(), replace(SMALL, bits=8, vignetting=0.5)])
def test_every_pixel_of_the_flat_field_is_within_one_percent(sensor):
    rig = rig_with(Cap(), sensor)
    rig.room_light_e_per_ms = 20
    flat = flat_of(rig)
    assert as_set(sensor.dead_pixels) <= as_set(flat.bad_pixels)
    assert as_set(flat.bad_pixels) <= as_set(sensor.dead_pixels) | as_set(sensor.hot_pixels)
    good = np.ones(sensor.shape, bool)
    good[tuple(flat.bad_pixels.T)] = False
    error = flat.response[good] / (sensor.response[good] / sensor.response[good].mean()) - 1
    assert np.abs(error).max() < 0.01
    assert flat.noise == pytest.approx(error.std(), rel=0.15)
    assert (flat.response.dtype, flat.response.mean()) == (np.float32, pytest.approx(1))
    assert flat.response.min() > 0.4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"exposure_ms": 11}, "saturated"),
        ({"exposure_ms": 1}, "too dark"),
        ({"thing": Cap()}, "too dark"),
        ({"thing": Phantom()}, "not even"),
        ({"thing": ScaleTarget(), "exposure_ms": 18}, "clean diffuser"),
        ({"exposure_ms": 0.7, "gain_db": 20}, r"\d+ times as many frames"),
    ],
)
def test_unsuitable_flat_frames_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        flat_of(rig_with(Cap()), count=8, **options)


def test_a_shadow_or_a_changing_light_on_the_diffuser_is_refused():
    rig = rig_with(FlatTarget())
    lit, dark = burst(rig, 16, FLAT_MS), burst(rig, 4, FLAT_MS, 0)
    hair, fading = lit.copy(), lit * np.linspace(1, 0.9, 16)[:, None, None]
    hair[:, :, 100:106] //= 2
    for frames, cause in ((hair, "shadows"), (fading, "light changed")):
        with pytest.raises(InputError, match=cause):
            measure_flat(frames, dark, 4095)
    with pytest.raises(InputError, match="same camera settings"):
        measure_flat(lit, dark[:, :100], 4095)


def steps_of(sensor=SMALL, multiples=EXPOSURE_STEPS):
    rig = rig_with(FlatTarget(), sensor)
    return [(ms, burst(rig, 1, ms), burst(rig, 1, ms, 0)) for ms in np.multiply(multiples, FLAT_MS)]


def test_a_linear_camera_passes_without_its_saturated_step():
    linearity = measure_linearity(steps_of(multiples=(3, *EXPOSURE_STEPS)), 4095)
    assert len(linearity.signals) == len(EXPOSURE_STEPS)
    assert linearity.worst_deviation < 0.001


def test_slight_compression_is_measured():
    linearity = measure_linearity(steps_of(replace(SMALL, compression=0.03)), 4095)
    signals = np.array(linearity.signals)
    assert linearity.deviations == pytest.approx(0.03 * (signals.mean() - signals), abs=0.001)


def test_compression_gamma_and_a_wrong_exposure_are_refused():
    steps = steps_of()
    gamma = [(ms, *(4095 * (frame / 4095) ** 0.8 for frame in pair)) for ms, *pair in steps]
    late_shutter = [(ms - 0.1, lit, dark) for ms, lit, dark in steps]
    for faulty in (steps_of(replace(SMALL, compression=0.1)), gamma, late_shutter):
        with pytest.raises(InputError, match="not linear"):
            measure_linearity(faulty, 4095)


@pytest.mark.parametrize("multiples", [(), (1, 2, 3, 4), (0.7, 0.8, 0.9, 1), (0.1, 0.2, 0.3, 0.5)])
def test_too_narrow_a_series_is_refused(multiples):
    with pytest.raises(InputError, match="Linearity needs"):
        measure_linearity(steps_of(multiples=multiples), 4095)
