"""Calibration through the station, and what it does for comparisons."""

from dataclasses import replace

import pytest

from rascan.acquisition.followup.judging import Judging
from rascan.acquisition.followup.outcome import outcome
from rascan.acquisition.followup.replay import Replay
from rascan.acquisition.requests import CalibrationRequest
from rascan.acquisition.station.procedures import FULL_CALIBRATION
from rascan.core.errors import InputError
from rascan.device.simulated import Placement


@pytest.fixture
def calibrate(station):
    return lambda step, **more: station.calibrate(CalibrationRequest(step=step, **more))


@pytest.fixture
def calibrated(calibrate, rig, monkeypatch):
    """With every finger landing alike, so that only the instrument differs between scans."""
    for step in FULL_CALIBRATION:
        assert calibrate(step).passed
        assert not rig.emitting
    monkeypatch.setattr(Placement, "drawn", lambda rng: Placement())


def peak_ratio(archive, before, after):
    first, second = (archive.catalogue.scan(each.id).values["peak"] for each in (before, after))
    return second / first


def withheld(archive, followup):
    return " ".join(Judging(archive).with_baseline(archive.catalogue.scan(followup.id)).withheld)


def test_a_loss_of_light_is_corrected_and_a_larger_one_fails(
    calibrated, calibrate, scan, archive, rig
):
    before = scan()
    assert before.result.basis.mm_per_px == pytest.approx(rig.mm_per_px, rel=0.005)
    assert before.result.basis.calibration == len(FULL_CALIBRATION)
    rig.throughput = 0.85
    assert calibrate("check").passed
    after = scan("second")
    assert peak_ratio(archive, before, after) == pytest.approx(1, abs=0.02)
    assert withheld(archive, after) == ""
    rig.throughput = 0.6
    assert not calibrate("check").passed
    assert "daily check failed" in withheld(archive, scan("third"))


def test_the_dark_step_tells_of_a_black_level_that_clips(calibrate, rig, monkeypatch):
    assert "black level" not in calibrate("dark").message
    frames = rig.camera.frames

    def clipped():
        return (replace(frame, pixels=frame.pixels.clip(66) - 66) for frame in frames())

    monkeypatch.setattr(rig.camera, "frames", clipped)
    assert "raise the black level" in calibrate("dark").message


def test_a_check_made_later_that_day_still_counts(calibrated, calibrate, scan, archive, rig):
    before = scan()
    archive.choose("daily_check", None)
    rig.throughput = 0.85
    after = scan("second")
    assert "no daily check" in withheld(archive, after)
    calibrate("check")
    assert withheld(archive, after) == ""
    assert peak_ratio(archive, before, after) == pytest.approx(1, abs=0.02)


def test_replaying_without_a_calibration_keeps_the_days_drift(
    calibrated, calibrate, scan, archive, rig
):
    rig.throughput = 0.85
    calibrate("check")
    taken = scan()
    for calibration in ("none", archive.calibrations.own.path(len(FULL_CALIBRATION))):
        (replayed,) = Replay(archive, calibration).run(keep=True)
    assert replayed.new == taken.result


def test_a_failed_check_says_which_scans_it_costs(calibrated, calibrate, scan, archive, rig):
    archive.choose("daily_check", None)
    rig.throughput = 0.6
    scan()
    assert "retake today's scans (1)" in calibrate("check").message
    assert "Retake it" in outcome(archive, scan()).remarks[-1]


def test_a_new_phantom_needs_a_bridge(calibrated, calibrate, scan, archive):
    before = scan()
    with pytest.raises(InputError, match=r"(?i)bridg"):
        calibrate("check", phantom="B")
    calibrate("bridge", phantom="B")
    assert peak_ratio(archive, before, scan("second")) == pytest.approx(1, abs=0.02)
    with pytest.raises(InputError, match="reference already"):
        calibrate("reference", phantom="C")
    calibrate("reference", phantom="C", anew=True)
    assert "reference phantom" in withheld(archive, scan("third"))


def test_a_new_laser_needs_a_bridge(calibrated, calibrate, scan, archive, station, rig):
    before = scan()
    rig.laser.info, rig.throughput = replace(rig.laser.info, serial="NEW"), 1.4
    assert "no daily check" in withheld(archive, scan("second"))
    assert station.daily_check() == "due"
    assert any("bridge" in finding.advice for finding in station.diagnose())
    assert calibrate("scale").next_step == "bridge"
    calibrate("bridge")
    after = scan("third")
    assert withheld(archive, after) == ""
    assert peak_ratio(archive, before, after) == pytest.approx(1, abs=0.02)


def test_a_step_with_the_wrong_thing_in_the_beam_keeps_nothing(calibrate, station, archive, rig):
    station.hardware.hands.place_target = lambda *_: rig.remove()
    with pytest.raises(InputError, match="no diffuser"):
        calibrate("flat")
    assert archive.calibrations.latest() is None
    assert not rig.emitting
