import math
from itertools import islice

import numpy as np
import pytest

from rascan.core.errors import DeviceError, InputError
from rascan.core.frame import Orientation
from rascan.device.laser import Emission
from rascan.device.lasers.limits import MAX_ON_S
from rascan.device.simulated import (
    Cap,
    Finger,
    FlatTarget,
    Phantom,
    Placement,
    Sensor,
    SimulatedRig,
)
from rascan.device.simulated.laser import SimulatedLaser

SMALL = Sensor(320, 256)
BLACK = 4095 / 64


def rig_with(thing, sensor=SMALL, **options):
    rig = SimulatedRig(sensor=sensor, light_mw=lambda: 2.0, **options)
    rig.place(thing, placement=Placement())
    return rig


def burst(rig, count=1, exposure_ms=5.0, gain_db=0.0):
    rig.camera.set_exposure(exposure_ms, gain_db)
    return np.array([frame.pixels for frame in islice(rig.camera.frames(), count)], float)


def correlation(a, b):
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


def test_default_rig():
    rig = SimulatedRig()
    first, second = islice(rig.camera.frames(), 2)
    assert (first.pixels.shape, first.pixels.dtype) == ((1024, 1280), np.uint16)
    assert (first.full_scale, second.number) == (4095, first.number + 1)
    assert 0.005 < abs(rig.mm_per_px / 0.03 - 1) < 0.02
    assert rig.laser.info.wavelength_nm == 785
    assert not rig.emitting


def test_a_seed_repeats_exactly():
    def frames(seed):
        rig = rig_with(Cap(), seed=seed)
        rig.place(Finger())
        return burst(rig, 2)

    assert np.array_equal(frames(3), frames(3))
    assert not np.array_equal(frames(3), frames(4))
    assert not np.array_equal(frames(None), frames(None))


def test_noise_follows_the_photon_transfer_curve():
    rig = rig_with(FlatTarget())
    for exposure_ms, gain_db in ((0.02, 0), (1, 0), (8, 0), (1, 12)):
        frames = burst(rig, 6, exposure_ms, gain_db)
        counts_per_e = 0.4095 * 10 ** (gain_db / 20)
        expected = (frames.mean() - BLACK) * counts_per_e + (6 * counts_per_e) ** 2 + 1 / 12
        assert frames.var(axis=0, ddof=1).mean() == pytest.approx(expected, rel=0.02)


def test_noise_is_normal_and_shared_by_no_frame_or_rig_at_any_shift():
    a, b, c, d = burst(rig_with(FlatTarget(), seed=1), 4)
    e, f = burst(rig_with(FlatTarget(), seed=2), 2)
    noise = (a - b) / (a - b).std()
    assert (noise**4).mean() == pytest.approx(3, abs=0.1)
    for other in (c - d, e - f):
        spectrum = np.fft.rfft(noise.ravel()) * np.fft.rfft(other.ravel() / other.std()).conj()
        assert np.abs(np.fft.irfft(spectrum)).max() < 6 * math.sqrt(noise.size)


def test_fixed_pattern_belongs_to_the_sensor_and_not_to_the_seed():
    def pattern(seed, pattern_seed):
        sensor = Sensor(
            320, 256, vignetting=0, dead_share=0, hot_share=0, pattern_seed=pattern_seed
        )
        return burst(rig_with(FlatTarget(), sensor, seed=seed), 16).mean(axis=0)

    assert correlation(pattern(1, 0), pattern(2, 0)) > 0.8
    assert correlation(pattern(1, 0), pattern(1, 1)) < 0.3


def test_counts_follow_exposure_gain_power_throughput_and_room_light():
    rig = SimulatedRig(sensor=SMALL)
    rig.place(FlatTarget())

    def level(power_mw=2.0, **settings):
        rig.laser.on(power_mw, 10)
        return np.median(burst(rig, **settings)) - BLACK

    usual = level()
    assert level(exposure_ms=2.5) == pytest.approx(usual / 2, rel=0.003)
    assert level(gain_db=3) == pytest.approx(usual * 10**0.15, rel=0.003)
    assert level(power_mw=1) == pytest.approx(usual / 2, rel=0.003)
    assert level(exposure_ms=50) == 4095 - BLACK
    rig.throughput = 0.85
    assert level() == pytest.approx(usual * 0.85, rel=0.003)
    rig.laser.off()
    rig.room_light_e_per_ms = 100
    assert np.median(burst(rig)) - BLACK == pytest.approx(500 * 0.4095 * 0.95, rel=0.03)
    rig.place(Cap())
    assert np.median(burst(rig)) == pytest.approx(BLACK, abs=1)


def test_hot_pixels_glow_in_the_dark():
    frame = burst(rig_with(Cap()), exposure_ms=30)[0]
    assert np.argwhere(frame > BLACK + 100).tolist() == sorted(SMALL.hot_pixels.tolist())


@pytest.mark.parametrize(("bits", "dtype"), [(8, np.uint8), (10, np.uint16), (16, np.uint16)])
def test_the_bare_beam_saturates_at_any_depth(bits, dtype):
    rig = rig_with(Cap(), Sensor(161, 127, bits))
    rig.remove()
    assert rig.camera.set_exposure(1e-6) == rig.camera.info.min_exposure_ms
    frame = next(rig.camera.frames())
    assert (frame.pixels.dtype, frame.pixels[63, 80]) == (dtype, 2**bits - 1)


def test_fewer_pixels_show_the_same_field():
    fine = burst(rig_with(Finger(), Sensor(hot_share=0)), exposure_ms=10)[0]
    coarse = burst(rig_with(Finger(), Sensor(160, 128, hot_share=0)), exposure_ms=10)[0]
    assert fine.reshape(8, 128, 8, 160).mean(axis=(1, 3)) == pytest.approx(
        coarse.reshape(8, 16, 8, 20).mean(axis=(1, 3)), rel=0.03
    )


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("rotation_deg", [0, 90, 180, 270])
def test_any_mounting_comes_upright(rotation_deg, mirrored):
    mounting = Orientation(rotation_deg, mirrored)
    rig = rig_with(Cap(), Sensor(160, 128), orientation=mounting)
    rig.place(Finger(skew=0.4), placement=Placement(across_mm=2))
    frame = burst(rig, exposure_ms=10)[0]
    assert frame.shape == (128, 160)
    light = mounting.upright(frame) - BLACK
    height, width = light.shape
    assert light[:, width // 2 :].sum() > 1.1 * light[:, : width // 2].sum()
    assert light[height // 2 :].sum() > 1.1 * light[: height // 2].sum()


def test_a_finger_lands_a_little_differently_each_time():
    rig, levels = rig_with(Cap()), []
    for _ in range(10):
        rig.place(Finger())
        levels.append(burst(rig, exposure_ms=10)[0, 118:138, 150:170].mean())
    assert 0.005 < np.std(levels) / np.mean(levels) < 0.06


def test_phantoms_differ_by_name():
    assert Phantom.named("A") == Phantom.named("A")
    a, b = (burst(rig_with(Phantom.named(name))).mean() - BLACK for name in "AB")
    assert abs(a / b - 1) > 0.05


def test_an_unplugged_camera_fails_and_works_again_when_replugged():
    camera = rig_with(Cap()).camera
    running = camera.frames()
    next(running)
    camera.unplug()
    for call in (lambda: camera.set_exposure(1), lambda: next(camera.frames())):
        with pytest.raises(DeviceError, match="unplugged"):
            call()
    camera.replug()
    with pytest.raises(DeviceError, match="unplugged"):
        next(running)
    assert next(camera.frames()).pixels.any()


@pytest.mark.parametrize(
    ("fail", "mend", "cause", "shown"),
    [
        ("unplug", "replug", "cable", Emission.UNKNOWN),
        ("open_interlock", "close_interlock", "interlock", Emission.OFF),
    ],
)
def test_a_failed_laser_is_dark_until_asked_again(fail, mend, cause, shown):
    rig = SimulatedRig(sensor=SMALL)
    rig.laser.on(2, 10)
    assert rig.emitting
    getattr(rig.laser, fail)()
    assert not rig.emitting
    assert rig.laser.status().emission is shown
    for call in (lambda: rig.laser.extend(1), lambda: rig.laser.on(2, 1)):
        with pytest.raises(DeviceError, match=cause):
            call()
    getattr(rig.laser, mend)()
    assert not rig.emitting
    rig.laser.on(2, 10)
    assert rig.emitting


def test_light_is_only_lent():
    now_s = 0.0
    laser = SimulatedLaser(clock=lambda: now_s)
    laser.on(2, 1)
    now_s = 0.9
    laser.extend(1)
    now_s = 1.8
    assert laser.output_mw == 2
    now_s = 2.0
    assert laser.status().emission is Emission.OFF
    with pytest.raises(DeviceError, match="ran out"):
        laser.extend(1)

    laser.on(2, 10)
    while laser.output_mw and now_s < 2 * MAX_ON_S:
        laser.extend(10)
        now_s += 1
    assert now_s == 2 + MAX_ON_S


@pytest.mark.parametrize("power_mw", [math.nan, math.inf, -1, 0, 30])
def test_unsafe_power_is_refused(power_mw):
    rig = SimulatedRig(sensor=SMALL)
    with pytest.raises(InputError):
        rig.laser.on(power_mw, 1)
    assert not rig.emitting


def test_impossible_settings_are_refused():
    with pytest.raises(InputError, match="8192"):
        Sensor(100_000, 100_000)
    with pytest.raises(InputError, match="nan ms"):
        rig_with(Cap()).camera.set_exposure(math.nan)
