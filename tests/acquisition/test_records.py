"""Identity, whole acts, and amendments that change only what they name."""

import gc
import json
import stat
import weakref
from dataclasses import FrozenInstanceError
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from rascan import classify
from rascan.acquisition.archive.amendments import ClashError
from rascan.acquisition.followup import pairs
from rascan.acquisition.followup.comparison import compare_all
from rascan.acquisition.followup.course import course
from rascan.acquisition.followup.trail import trail
from rascan.acquisition.schedule import offered_visit
from rascan.core.errors import InputError
from tests.acquisition.homes import amended, quick_scan

TODAY = date.today()
LONG_AGO = TODAY - timedelta(200)


def table(archive, *names):
    names = names or ("subject", "visit", "joint", "status", "grade")
    return [tuple(getattr(scan, name) for name in names) for scan in archive.view.scans()]


def words(archive, scan):
    return " ".join(event.what for event in trail(archive.view, scan))


def test_a_name_used_months_ago_takes_no_scan_and_no_correction(archive):
    quick_scan(archive, "P1", date=LONG_AGO, grade=3)
    stray = quick_scan(archive, "P2", joint="R-PIP3", grade=0)
    before = table(archive)
    with pytest.raises(InputError, match="another name"):
        quick_scan(archive, "P1", joint="R-PIP3")
    with pytest.raises(InputError, match="another name"):
        amended(archive, stray, subject="P1", on_clash="join")
    with pytest.raises(ClashError) as clash:
        amended(archive, stray, subject="P1", whole_visit=True, on_clash="join")
    assert (clash.value.settlements, table(archive)) == (("swap",), before)
    amended(archive, stray, subject="P1", visit="month 7")
    assert table(archive, "subject", "date") == [("P1", LONG_AGO), ("P1", TODAY)]


def test_an_emptied_visit_is_not_shown_and_its_name_is_free(archive):
    wrong = quick_scan(archive, "P1", date=LONG_AGO)
    archive.grade("P1", "week 0", "R-PIP2", 3, None)
    amended(archive, wrong, subject="P2")
    assert course(archive, "P1").visits == ()
    again = archive.view.scan(quick_scan(archive, "P1"))
    assert (again.date, again.grade) == (TODAY, None)


@pytest.mark.parametrize(("hours", "is_running"), [(1, True), (5, False)])
def test_a_visit_runs_on_past_midnight_and_no_further(archive, zone, hours, is_running):
    zone(-12 + hours)  # so that the evening's scan is of the day before, whatever the hour is now
    evening = (datetime.now(UTC) - timedelta(hours=hours)).astimezone()
    quick_scan(archive, visit="evening", date=evening.date(), taken_at=evening)
    zone(12)
    assert date.today() == evening.date() + timedelta(1)
    assert (offered_visit(archive.view.history("P1"), archive.protocol) == "evening") == is_running


def test_two_patients_visits_are_swapped_whole_and_only_once(archive):
    first = quick_scan(archive, "P1", grade=3)
    quick_scan(archive, "P1")
    quick_scan(archive, "P2", joint="R-PIP3", grade=1)
    with pytest.raises(ClashError, match="P2 has a visit week 0"):
        amended(archive, first, subject="P2", whole_visit=True)
    for is_new in (True, False):
        done = amended(archive, first, subject="P2", whole_visit=True, on_clash="swap")
        assert done.changed == is_new
        assert table(archive) == [
            ("P2", "week 0", "R-PIP2", "accepted", 3),
            ("P2", "week 0", "R-PIP2", "repeat", 3),
            ("P1", "week 0", "R-PIP3", "accepted", 1),
        ]


@pytest.mark.parametrize(
    ("way", "expected"),
    [
        ("swap", [("R-PIP3", "accepted", 3), ("R-PIP2", "accepted", 1)]),
        ("join", [("R-PIP3", "repeat", 1), ("R-PIP3", "accepted", 1)]),
        ("replace", [("R-PIP3", "accepted", 3), ("R-PIP3", "void", 3)]),
    ],
)
def test_a_move_onto_a_taken_joint_is_the_users_to_settle(archive, way, expected):
    moved, there = quick_scan(archive, grade=3), quick_scan(archive, joint="R-PIP3", grade=1)
    tried = amended(archive, moved, joint="R-PIP3", dry_run=True)
    assert (there in tried.clashes[0], tried.settlements) == (True, ("swap", "join", "replace"))
    amended(archive, moved, joint="R-PIP3", on_clash=way)
    assert table(archive, "joint", "status", "grade") == expected


def test_a_grade_goes_with_the_scan_that_it_came_with(archive):
    quick_scan(archive, grade=1)
    other = quick_scan(archive, grade=3)
    amended(archive, other, grade=2)
    assert table(archive, "grade") == [(2,), (2,)]
    amended(archive, other, subject="P2")
    assert table(archive, "subject", "grade") == [("P1", 1), ("P2", 2)]
    amended(archive, other, void=True)
    assert table(archive, "grade") == [(1,), (None,)]


def test_a_retake_keeps_the_joints_grade_and_names_what_it_replaced(archive):
    slipped = quick_scan(archive, grade=2, grader="CD")
    retake = quick_scan(archive, retakes=slipped, reason="It slipped.")
    assert table(archive, "status", "grade", "grader")[1] == ("accepted", 2, "CD")
    assert f"replaces {slipped}" in words(archive, retake)
    assert f"retaken as {retake}" in words(archive, slipped)


def test_a_repeat_can_be_made_the_retake(archive):
    first, _, third = quick_scan(archive, grade=2), quick_scan(archive), quick_scan(archive)
    done = amended(archive, third, retakes=first)
    assert [(each.before, each.after) for each in done.statuses] == [
        ("accepted", "void"),
        ("repeat", "accepted"),
    ]
    assert table(archive, "status", "grade") == [("void", 2), ("repeat", 2), ("accepted", 2)]


def test_the_dry_run_and_the_trail_tell_which_verdicts_change(archive):
    baseline = quick_scan(archive, mm=65)
    followup = quick_scan(archive, visit="week 6", brightness=1.8, mm=61)
    journal = archive.home.journal.read_bytes()
    (tried,) = amended(archive, baseline, void=True, dry_run=True).verdicts
    assert (tried.scan, tried.after) == (followup, "No verdict.")
    assert archive.home.journal.read_bytes() == journal
    amended(archive, baseline, void=True)
    assert "It no longer has a verdict. It was" in words(archive, followup)
    assert (
        "was voided, so visit week 6 stands in" in course(archive, "P1").visit().joints[0].stand_in
    )


def test_a_subject_is_renamed_by_one_entry_and_never_onto_another(archive):
    scan, _ = quick_scan(archive, "P1"), quick_scan(archive, "P2")
    with pytest.raises(InputError, match="P2 already"):
        amended(archive, scan, pseudonym="p2")
    lines = archive.home.journal.read_text().count("\n")
    amended(archive, scan, pseudonym="P3")
    assert table(archive, "subject") == [("P3",), ("P2",)]
    assert archive.home.journal.read_text().count("\n") == lines + 1


def test_each_entry_says_by_which_way_it_came(rascan, archive):
    rascan("amend", quick_scan(archive), "--grade", 1, "--by", "CD")
    first, *_, last = archive.home.journal.read_text().splitlines()
    authors = [json.loads(line.split("\t", 4)[4]) for line in (first, last)]
    assert [(each["via"], each["by"]) for each in authors] == [("python", None), ("command", "CD")]


@pytest.mark.parametrize(
    ("table_name", "change"),
    [
        ("entries", "line = CAST(replace(CAST(line AS TEXT), 'grade\":2', 'grade\":3') AS BLOB)"),
        ("entries", "thing = 'lost' WHERE kind = 'joint'"),
        ("scans", "visit = (SELECT min(id) FROM visits)"),
        ("visits", "subject = (SELECT min(id) FROM subjects)"),
        ("visits", "date = '2020-01-01'"),
        ("scans", "visit = 'lost' WHERE id = (SELECT min(id) FROM scans)"),
        ("visits", "subject = 'lost' WHERE id = (SELECT min(id) FROM visits)"),
    ],
)
def test_damage_to_the_catalogue_is_caught_on_reading(rascan, archive, table_name, change):
    for subject in ("P1", "P2"):
        quick_scan(archive, subject, grade=1)
        archive.grade(subject, "week 0", "R-PIP2", 2, None)
    before = rascan("list", "--json").json
    archive.ledger.rows(f"UPDATE {table_name} SET {change}")
    assert "--rebuild" in rascan("list", status=1).stderr
    rascan("verify", "--rebuild")
    assert rascan("list", "--json").json == before


@pytest.mark.parametrize(
    "command",
    [
        ("export", "scans"),
        ("export", "bundle"),
        ("report", "P1", "--report"),
        ("calibrate", "target", "--output"),
        ("evaluate", "--simulated", "--report"),
        ("train", "--report"),
        ("psa", "example"),
        ("melanoma", "example"),
    ],
)
def test_no_output_overwrites_a_file_of_any_home(rascan, archive, command, tmp_path):
    file = archive.view.scan(quick_scan(archive)).file
    rascan("backup", "copy")
    (tmp_path / "link.csv").symlink_to(archive.home.journal)
    for target in (file, tmp_path / "copy" / "journal.log", "link.csv", "home/models"):
        assert "belongs to the home" in rascan(*command, target, status=1).stderr


def test_what_leaves_a_home_is_as_private_as_the_home(rascan, archive):
    quick_scan(archive)
    rascan("export", "scans", "scans.csv")
    rascan("export", "bundle", "all.zip")
    rascan("backup", "copy")
    rascan("report", "P1", "--report", "page.html")
    for name in ("scans.csv", "all.zip", "copy", "page.html"):
        assert Path(name).stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO) == 0


def test_an_altered_line_breaks_the_chain(rascan, archive):
    from rascan.acquisition.archive.journal import Line

    quick_scan(archive, grade=1)
    quick_scan(archive, "P2")
    lines = map(Line.decode, archive.home.journal.read_bytes().splitlines(True))
    forged = (line._replace(text=line.text.replace('"grade":1', '"grade":3')) for line in lines)
    archive.home.journal.write_bytes(b"".join(line.encode() for line in forged))
    assert "has been altered" in rascan("verify", status=1).stdout


def test_a_joined_visit_leaves_nothing_for_the_next_of_its_name(archive):
    moved = quick_scan(archive)
    quick_scan(archive, "P2", joint="R-PIP3")
    amended(archive, moved, grade=3, baseline=True)
    amended(archive, moved, subject="P2", whole_visit=True, on_clash="join")
    quick_scan(archive)
    assert table(archive, "subject", "grade") == [("P2", 3), ("P2", None), ("P1", None)]
    marks = [archive.view.history(name).visits[0].set_as_baseline for name in ("P1", "P2")]
    assert marks == [False, True]


@pytest.mark.parametrize(
    ("move", "marked"), [({"visit": "week 6"}, ["week 6"]), ({"subject": "P2"}, [])]
)
def test_an_emptied_visit_begins_no_treatment_period(archive, move, marked):
    quick_scan(archive, date=LONG_AGO)
    scan = quick_scan(archive, visit="wek 6")
    amended(archive, scan, baseline=True)
    amended(archive, scan, **move)
    visits = [visit for history in archive.view.histories() for visit in history.all_visits]
    assert [visit.name for visit in visits if visit.set_as_baseline] == marked


def test_visits_of_two_names_are_swapped_only_once_both_are_named(archive):
    scan = quick_scan(archive)
    quick_scan(archive, "P2", "week 6")
    swap = {"subject": "P2", "whole_visit": True, "on_clash": "swap"}
    with pytest.raises(InputError, match="--visit: week 6"):
        amended(archive, scan, **swap)
    amended(archive, scan, visit="week 6", **swap)
    assert table(archive, "subject", "visit") == [("P2", "week 6"), ("P1", "week 0")]


def test_no_subject_is_renamed_onto_one_who_is_enrolled_but_not_yet_scanned(archive):
    archive.note_subject("P2", "Comes next week.")
    with pytest.raises(InputError, match="P2 already"):
        amended(archive, quick_scan(archive), pseudonym="P2")


def test_a_scan_is_kept_once_for_the_station_and_the_view(archive):
    scan_id = quick_scan(archive)
    assert archive.view.scan(scan_id) is archive.catalogue.scan(scan_id)
    with pytest.raises(FrozenInstanceError):
        archive.view.scan(scan_id).grade = 3


def test_a_subject_is_not_kept_as_they_were_before_their_last_scan(archive):
    quick_scan(archive, date=LONG_AGO)
    earlier = weakref.ref(archive.view.subject("P1"))
    quick_scan(archive, visit="week 28")
    assert archive.view.subject("P1").last_visit == TODAY
    gc.collect()
    assert earlier() is None


def test_many_pairs_are_judged_on_one_blas_thread(archive, monkeypatch):
    pair = [archive.view.scan(quick_scan(archive, visit=name)) for name in "ab"]
    threads = set()

    def judge_all(*arguments):
        threads.update(p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas")
        return classify.judge_all(*arguments)

    monkeypatch.setattr(pairs, "judge_all", judge_all)
    with threadpool_limits(2):
        assert all(each.verdict for each in compare_all([tuple(pair)] * 100))
    assert threads == {1}
