"""A daily check counts for its own day, and a failed one costs that day's scans their verdicts."""

from datetime import date, timedelta
from unittest import mock

import pytest

from rascan.acquisition.archive import Archive, catalogue
from rascan.acquisition.followup.judging import Judging
from rascan.acquisition.requests import CalibrationRequest, JointRequest
from rascan.acquisition.station.daily_check import awaiting_retake
from rascan.acquisition.station.procedures import FULL_CALIBRATION
from tests.acquisition.homes import quick_scan


@pytest.fixture
def calibrate(station, zone):
    zone(-12)

    def step(name):
        return station.calibrate(CalibrationRequest(step=name))

    for name in FULL_CALIBRATION:
        step(name)
    return step


def checks(archive):
    return [scan.result.basis.daily_check for scan in archive.view.scans()]


def test_yesterdays_check_counts_only_for_a_visit_that_runs_on(
    calibrate, scan, station, archive, zone
):
    scan()
    zone(12)
    assert station.daily_check() == "due"
    assert station.warnings(JointRequest(subject="P1", joint="R-PIP3")) == []
    assert "due" in station.warnings(JointRequest(subject="P2", joint="R-PIP3"))[0]
    scan(None, joint="R-PIP3")
    scan(subject="P2")
    assert checks(archive) == ["passed", "passed", "missing"]
    assert [each.visit for each in archive.view.scans()] == ["first"] * 3


def test_light_lost_overnight_gives_no_verdict(calibrate, scan, archive, rig, zone):
    scan(grade=3)
    zone(12)
    rig.throughput = 0.6
    followup = scan("second", 0)
    assert "Run it today" in Judging(archive).with_baseline(followup).withheld[0]
    result = calibrate("check")
    assert (result.passed, followup.id in result.retake) == (False, True)
    comparison = Judging(archive).with_baseline(archive.view.scan(followup.id))
    assert comparison.verdict is None
    assert "Pass a check, and retake" in comparison.withheld[-1]


def test_a_failed_check_costs_the_scans_since_the_last_passed_one(calibrate, scan, archive, rig):
    scan()
    calibrate("check")
    spoilt = scan("second")
    assert Judging(archive).with_baseline(spoilt).verdict
    rig.throughput = 0.6
    result = calibrate("check")
    assert result.retake == (spoilt.id,)
    assert f"P1: R-PIP2 ({spoilt.id})" in result.message
    rig.throughput = 1.0
    calibrate("check")
    scan("second", retakes=spoilt.id, reason="The check failed.")
    assert checks(archive) == ["passed", "failed", "passed"]


def test_a_check_and_its_retakes_read_nothing_that_was_imported_that_day(
    calibrate, scan, archive, rig
):
    spoilt = scan()
    quick_scan(archive, "P2", station="another")
    quick_scan(archive, "P3", station=archive.home.station, date=date.today() - timedelta(2))
    rig.throughput = 0.6
    with (
        mock.patch.object(catalogue, "fold_subject", wraps=catalogue.fold_subject) as reading,
        Archive(archive.home.path) as reopened,
    ):
        assert awaiting_retake(reopened) == []
        calibrate("check")
        rig.throughput = 1.0
        calibrate("check")
        assert [each.id for each in awaiting_retake(reopened)] == [spoilt.id]
    assert {call.args[0][0] for call in reading.call_args_list} == {spoilt.subject_id}


def test_redoing_a_step_says_that_the_check_is_due_and_renews_no_other(
    calibrate, station, archive, zone
):
    first_day = archive.calibrations.latest().created_at.date()
    assert "run it again" in calibrate("flat").message
    assert station.daily_check() == "due"
    zone(12)
    assert "run it again" not in calibrate("dark").message
    latest = archive.calibrations.latest()
    assert archive.calibrations.calibrated_on(latest) == first_day < latest.created_at.date()


def test_a_baseline_that_will_not_compare_is_named_before_the_scan(scan, station):
    scan()
    station.calibrate(CalibrationRequest(step="dark"))
    (warning,) = station.warnings(JointRequest(subject="P1", joint="R-PIP2", visit="second"))
    assert warning.startswith("Only one of the scans is calibrated.")


def test_a_retake_that_names_no_visit_goes_where_the_scan_was(scan, archive):
    spoilt = scan()
    scan("second")
    assert scan(None, retakes=spoilt.id, reason="The check failed.").visit == "first"
    assert [each.status for each in archive.view.scans()] == ["void", "accepted", "accepted"]
