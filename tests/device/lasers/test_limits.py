import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rascan.core.errors import DeviceError, InputError
from rascan.device.laser import LaserInfo
from rascan.device.lasers import power_finding
from rascan.device.lasers.lease import Lease, LeaseOverError
from rascan.device.lasers.limits import MAX_ON_S, check_power, laser_class, skin_limit_mw

WAVELENGTHS = st.none() | st.floats(400, 1400)


@pytest.mark.parametrize(
    ("wavelength_nm", "limit_mw"),
    [(None, 18.8), (675, 18.8), (785, 27.8), (850, 37.6), (1064, 94.1)],
)
def test_skin_limit_is_the_standards_figure_for_ten_seconds(wavelength_nm, limit_mw):
    assert skin_limit_mw(wavelength_nm) == pytest.approx(limit_mw, abs=0.05)


@given(st.floats(), WAVELENGTHS, WAVELENGTHS)
def test_whatever_passes_is_within_the_limit_of_each_claim(power_mw, own_nm, stated_nm):
    try:
        check_power(power_mw, own_nm, stated_nm)
    except InputError:
        assert not 0 < power_mw <= 18.8
    else:
        assert 0 < power_mw <= min(skin_limit_mw(own_nm), skin_limit_mw(stated_nm))


@pytest.mark.parametrize("wavelength_nm", [375, 1550, 0.785, math.nan])
def test_a_wavelength_with_other_limits_is_never_fired(wavelength_nm):
    with pytest.raises(InputError, match="400 to 1400 nm"):
        check_power(0.1, 785, wavelength_nm)


@pytest.mark.parametrize(
    ("power_mw", "wavelength_nm", "expected"),
    [
        (0.39, 675, "1"),
        (1.0, 675, "2"),
        (5.0, 675, "3R"),
        (5.1, 675, "3B"),
        (0.57, 785, "1"),
        (0.9, 785, "3R"),
        (2.8, 785, "3R"),
        (5.0, 785, "3B"),
        (3.8, 850, "3R"),
        (0.3, 405, "2"),
        (2.0, None, "3B"),
        (501, 850, "4"),
    ],
)
def test_classes(power_mw, wavelength_nm, expected):
    assert laser_class(power_mw, wavelength_nm) == expected


@pytest.mark.parametrize(
    ("power_mw", "stated_nm", "level", "text"),
    [
        (2, None, "ok", "class 3R laser; the skin limit is 27.8 mW"),
        (4, 675, "warning", "class 3B laser; the skin limit is 18.8 mW"),
        (30, None, "failure", "above the skin limit"),
    ],
)
def test_the_doctor_hears_the_class_at_the_set_power(power_mw, stated_nm, level, text):
    finding = power_finding(power_mw, LaserInfo("model", "serial", 785, 0, 100), stated_nm)
    assert finding.level == level
    assert text in finding.text


def test_extending_cannot_stretch_light_past_the_longest_on_time():
    lease = Lease(asked_at=0, listening_since=0)
    for tick in range(int(MAX_ON_S * 2) + 1):
        lease.hear(tick / 2, now=tick / 2)
        lease.allow(2, since=tick / 2)
    with pytest.raises(LeaseOverError, match="10 minutes"):
        lease.check(MAX_ON_S + 0.1)


def test_a_slow_start_of_the_guard_is_no_silence_but_a_gap_between_beats_is():
    lease = Lease(asked_at=0, listening_since=3)
    lease.hear(0.5, now=3)
    with pytest.raises(DeviceError, match="stood still"):
        lease.hear(2.9, now=3)
