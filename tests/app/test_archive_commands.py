"""Replay, export, verify and backup."""

import csv
import io
import shutil
from pathlib import Path

import pytest

from rascan.cli.output import print_table
from tests.acquisition.homes import flip_bit


def listed(rascan, *home):
    return [scan | {"file": None} for scan in rascan("list", "--json", *home).json]


@pytest.fixture
def amended(rascan, filled_home):
    """With a grade, a void, a correction, and a calibrated scan."""
    first, second, third = (scan["id"] for scan in listed(rascan)[:3])
    rascan("amend", first, "--grade", 0, "--by", "CD")
    rascan("amend", second, "--void", "--reason", "=1+1")
    rascan("amend", third, "--circumference-mm", 66, "--reason", "Misread.")
    rascan("calibrate", "dark")
    rascan("calibrate", "flat")
    rascan("scan", "=cmd()", "R-PIP2", "--circumference-mm", 60)
    return filled_home


def test_replay_reproduces_every_result_and_verdict_to_the_bit(rascan, amended):
    replayed = rascan("replay", "--json").json
    assert [each["features"] for each in replayed] == [scan["features"] for scan in listed(rascan)]
    assert all(each["identical"] for each in replayed)
    assert sum(each["verdict"] is not None for each in replayed) == 4


def test_another_calibration_is_listed_and_kept_only_on_request(rascan, amended):
    before = listed(rascan)
    last = before[-1]["id"]
    assert "calibration 2 -> 1; peak" in rascan("replay", last, "--calibration", 1).stdout
    assert listed(rascan) == before
    rascan("replay", last, "--calibration", 1, "--keep")
    assert listed(rascan)[-1]["calibration"] == 1
    assert "Measured again" in rascan("amend", last).stdout
    assert "1 identical" in rascan("replay", last).stdout


def test_uncatalogued_files_replay_without_a_home(rascan, filled_home, tmp_path):
    shutil.copytree(filled_home / "scans", "loose")
    Path("loose/other.ome.tif").write_text("not an image")
    result = rascan("replay", "loose", "--home", "none", "--json", status=1)
    assert [each["identical"] for each in result.json] == [True] * 8 + [False]
    assert not (tmp_path / "none").exists()


def test_a_recording_stands_in_for_the_camera(rascan, filled_home):
    stored = rascan("list", "--json").json[0]
    rascan("init", "--playback", stored["file"], "--home", "player")
    played = rascan(
        "scan", "P", "R-PIP2", "--circumference-mm", 60, "--home", "player", "--json"
    ).json
    assert (played["origin"], played["features"]) == ("playback", stored["features"])


def test_exports_are_tidy_and_hold_no_formula(rascan, amended):
    scans = list(csv.DictReader(io.StringIO(rascan("export", "scans").stdout)))
    assert [float(row["peak"]) for row in scans] == [s["features"]["peak"] for s in listed(rascan)]
    assert not any(cell.startswith("=") for row in scans for cell in row.values())
    changes = list(csv.DictReader(io.StringIO(rascan("export", "changes").stdout)))
    by_id = {row["id"]: float(row["peak"]) for row in scans}
    assert len(changes) == 3
    for row in changes:
        assert float(row["peak_change"]) == by_id[row["followup"]] - by_id[row["baseline"]]


def test_a_bundle_carries_everything_to_another_station_once(rascan, amended):
    rascan("export", "bundle", "study.zip")
    there = ("--home", "there")
    counts = rascan("import", "study.zip", *there, "--json").json
    assert (counts["scans"], counts["amendments"], counts["calibrations"]) == (9, 3, 1)
    assert listed(rascan, *there) == listed(rascan)
    assert "9 identical" in rascan("replay", *there).stdout
    assert not any(rascan("import", "study.zip", *there, "--json").json.values())
    rascan("verify", *there)


def test_a_bundle_does_not_merge_namesakes_unasked(rascan, amended):
    rascan("export", "bundle", "study.zip")
    there = ("--home", "there")
    rascan("init", "--simulated", *there)
    rascan("scan", "SIM0-001", "R-PIP2", "--circumference-mm", 60, *there)
    assert "--prefix" in rascan("import", "study.zip", *there, status=1).stderr
    rascan("import", "study.zip", "--prefix", "B-", *there)
    first = listed(rascan, "SIM0-001")[0]["id"]
    rascan("amend", first, "--grade", 3)
    rascan("export", "bundle", "study.zip")
    assert "same --prefix" in rascan("import", "study.zip", *there, status=1).stderr
    assert rascan("import", "study.zip", "--prefix", "B-", *there, "--json").json["amendments"] == 1
    assert [scan["grade"] for scan in listed(rascan, "SIM0-001", *there)] == [None]


def test_a_damaged_bundle_adds_nothing(rascan, amended, tmp_path):
    rascan("export", "bundle", "study.zip")
    flip_bit(tmp_path / "study.zip", 0.8)
    assert "damaged" in rascan("import", "study.zip", "--home", "there", status=1).stderr
    assert listed(rascan, "--home", "there") == []
    assert not list((tmp_path / "there").rglob("*.tif"))


@pytest.mark.parametrize("lost", ["catalogue.sqlite", "journal.log"])
def test_either_record_is_rebuilt_from_the_other(rascan, amended, lost):
    before = listed(rascan)
    (amended / lost).write_text("overwritten")
    assert "--rebuild" in rascan("list", status=1).stderr
    rascan("verify", status=1)
    rascan("verify", "--rebuild")
    assert listed(rascan) == before
    assert [path.read_text() for path in amended.glob(f"set-aside/*/{lost}")] == ["overwritten"]


def test_the_files_alone_give_the_scans_as_they_were_taken(rascan, filled_home):
    before = listed(rascan)
    for name in ("catalogue.sqlite", "journal.log"):
        (filled_home / name).unlink()
    rascan("verify", "--rebuild")
    assert sorted(listed(rascan), key=str) == sorted(before, key=str)


def test_a_backup_mends_a_short_copy_and_never_takes_a_damaged_original(rascan, amended, tmp_path):
    assert "mounted" in rascan("backup", "stick/copy", status=1).stderr
    rascan("backup", "copy")
    next((tmp_path / "copy").rglob("*.tif")).write_text("cut")
    (amended / "calibrations" / "calibration-0002.zip").write_text("cut")
    result = rascan("backup", "copy", "--json", status=1).json
    assert (result["copied"], len(result["problems"])) == (1, 1)
    rascan("verify", "--home", "copy")


def test_a_backup_opens_as_a_home_and_takes_only_what_is_new(rascan, amended):
    assert rascan("backup", "copy", "--json").json["copied"] == 9
    rascan("scan", "P", "R-PIP2", "--circumference-mm", 60)
    assert rascan("backup", "copy", "--json").json["copied"] == 1
    assert listed(rascan, "--home", "copy") == listed(rascan)
    assert "10 identical" in rascan("replay", "--home", "copy").stdout
    rascan("scan", "Q", "R-PIP2", "--circumference-mm", 60, "--home", "copy")
    assert "history of its own" in rascan("backup", "copy", status=1).stderr
    assert "inside the home" in rascan("backup", amended / "copy", status=1).stderr


def test_a_table_is_aligned_and_cannot_steer_the_terminal(capsys):
    print_table(("name", "mm"), [("a\x1b[2Jb", 61.256), (None, 12345.6), (7, None)])
    assert capsys.readouterr().out.splitlines() == [
        "name    mm",
        "------  -----",
        "a [2Jb  61.26",
        "-       12346",
        "7       -",
    ]
