import json
import math
from datetime import date, timedelta

import pytest
from click.testing import CliRunner

from rascan.acquisition.archive.entries import JointEntry, SubjectEntry
from rascan.acquisition.records import Basis
from rascan.acquisition.schedule import offered_visit, schedule
from rascan.acquisition.study.status import study_status
from rascan.cli import main
from tests.acquisition.homes import simulated_home
from tests.acquisition.trials import enter_visit

PROTOCOL = """
[study]
joints = ["R-PIP2", "R-PIP3"]
visits = [
  { name = "baseline", day = 0 },
  { name = "week 4", day = 28, window_days = 3 },
  { name = "week 12", day = 84 },
]
"""
TODAY = date.today()


@pytest.fixture
def home(tmp_path):
    return simulated_home(tmp_path / "home", PROTOCOL)


def ago(days):
    return TODAY - timedelta(days)


@pytest.mark.parametrize(
    ("held", "states", "offered"),
    [
        ({}, ["due", "upcoming", "upcoming"], "baseline"),
        ({"baseline": 24}, ["held", "upcoming", "upcoming"], str(TODAY)),
        ({"baseline": 25}, ["held", "due", "upcoming"], "week 4"),
        ({"baseline": 31}, ["held", "due", "upcoming"], "week 4"),
        ({"baseline": 32}, ["held", "overdue", "upcoming"], "week 4"),
        ({"baseline": 76}, ["held", "overdue", "upcoming"], "week 4"),
        ({"baseline": 77}, ["held", "missed", "due"], "week 12"),
        ({"baseline": 92, "Week 4": 60}, ["held", "out of window", "overdue"], "week 12"),
        ({"baseline": 60, "week 12": 1}, ["held", "missed", "out of window"], str(TODAY)),
        ({"week 4": 56}, ["missed", "held", "due"], "week 12"),
        ({"a": 84, "flare": 70, "b": 55}, ["held", "held", "due"], "week 12"),
        ({"baseline": 28, "extra": 0}, ["held", "held", "upcoming"], "extra"),
    ],
)
def test_each_planned_visit_has_its_state(archive, held, states, offered):
    for name, days in held.items():
        enter_visit(archive, "P1", name, ago(days))
    history = archive.view.find_history("P1")
    assert [each.state for each in schedule(history, archive.protocol, TODAY)] == states
    assert offered_visit(history, archive.protocol) == offered


def test_a_scan_without_a_visits_name_goes_into_the_one_that_is_due(archive, scan):
    enter_visit(archive, "P1", "baseline", ago(28))
    assert scan(visit=None).visit == "week 4"
    assert scan(visit=None, subject="P2").visit == "baseline"


def test_every_count_leads_to_its_cases(archive, home):
    enter_visit(archive, "P1", "baseline", ago(40), grade=1)
    enter_visit(archive, "P2", "baseline", ago(40), site="south", tape_mm=None)
    enter_visit(archive, "P2", "week 4", ago(12), ["R-PIP2"], site="south", grade=1)
    enter_visit(archive, "P2", "week 4", ago(12), ["R-PIP3"], site="south", peak=None)
    enter_visit(archive, "P3", "baseline", ago(28), ["R-PIP2"], grade=0)
    enter_visit(archive, "P4", "baseline", ago(200))
    with archive.act(reason="A plaster.") as act:
        act.state(JointEntry, archive.view.history("P3").visits[0].id, "R-PIP3", is_skipped=True)
        act.state(SubjectEntry, archive.view.subject("P4").ids, withdrawn=True)
    status = study_status(archive)
    found = {
        kind: [(case.subject, *case.joints) for case in cases]
        for kind, cases in status.cases.items()
        if cases and kind not in ("enrolled", "held", "upcoming")
    }
    assert found == {
        "withdrawn": [("P4",)],
        "due": [("P3",)],
        "overdue": [("P1",)],
        "missing_joints": [("P2", "R-PIP3")],
        "skipped_joints": [("P3", "R-PIP3")],
        "missing_tapes": [("P2", "R-PIP2", "R-PIP3")],
        "missing_grades": [("P2", "R-PIP2", "R-PIP3")],
        "refused": [("P2", "R-PIP3")],
    }
    assert [(n["enrolled"], n["missing_tapes"]) for n in status.sites.values()] == [(3, 0), (1, 2)]
    assert [status.visits["week 4"][kind] for kind in ("held", "due", "overdue")] == [1, 1, 1]

    def run(*options):
        return CliRunner().invoke(main, ["study", "status", *options, "--home", str(home)]).stdout

    assert "9 days late" in run()
    assert "A plaster." in run("--cases", "skipped-joints")
    assert json.loads(run("--json"))["counts"] == status.counts
    run("--figures", str(out := home.parent / "figures"))
    assert "Missing tapes,2,0,2" in (out / "status-counts.csv").read_text()
    assert "south" in (out / "status-scanning.svg").read_text()


def test_refusals_repeatability_and_drift_are_told_by_operator_and_month(archive):
    march, april = date(2024, 3, 31), date(2024, 4, 1)
    for subject, day, operator, light, peaks in [
        ("P1", march, "A", 1.0, [1.0, 1.1, None]),
        ("P2", april, "A", 0.9, [2.0, 2.0, 2.6]),
        ("P3", april, "B", 0.8, [1.0]),
    ]:
        basis = Basis(light_factor=light, daily_check="passed")
        for peak in peaks:
            how = {"peak": peak, "basis": basis, "operator": operator}
            enter_visit(archive, subject, "baseline", day, ["R-PIP2"], **how)
    rows = {(row.operator, row.month): row for row in study_status(archive).quality}
    of_a, of_april = rows["A", None], rows[None, "2024-04"]
    squares = math.log(1.1) ** 2 / 2 + math.log(1.3) ** 2 * 2 / 3
    assert (of_a.scans, of_a.refused, of_a.repeats) == (6, 1, 3)
    assert of_a.repeatability_percent == pytest.approx(100 * math.sqrt(squares / 3))
    assert of_april.drift_percent == pytest.approx(-12.5)
    assert rows["B", "2024-04"].repeatability_percent is None
