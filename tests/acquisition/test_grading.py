"""Grades in a blinded study: what a visit waits for, changes in sight of results, and kappa."""

from contextlib import contextmanager

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from rascan.acquisition.archive import Archive
from rascan.acquisition.archive.act import UnexplainedChangeError
from rascan.acquisition.archive.entries import JointEntry
from rascan.acquisition.archive.hiding import without_figures
from rascan.acquisition.author import AUTHOR, Author
from rascan.acquisition.followup.graded_study import graded_study
from rascan.acquisition.requests import ScanRequest
from rascan.acquisition.station import Station
from rascan.acquisition.study.agreement import agreement, weighted_kappa
from rascan.acquisition.study.blinding import unblinded
from rascan.acquisition.study.grading import give_grade, settle_grade, visits_to_grade
from rascan.acquisition.study.users import Users
from rascan.core.errors import InputError
from tests.acquisition.homes import amended, quick_scan, simulated_home

R, L = "R-PIP2", "L-PIP2"
BLINDED = "[study]\nblinded = true\n"


@pytest.fixture
def blind(tmp_path):
    """Two joints of P1 are planned at `week 0`, and scanned."""
    with Archive(simulated_home(tmp_path / "blind", BLINDED)) as archive:
        archive.open_visit("P1", "week 0", (R, L))
        for joint in (R, L):
            quick_scan(archive, joint=joint)
        yield archive


@contextmanager
def signed_in(name, role="grader"):
    mark = AUTHOR.set(Author("sign-in", name, role))
    try:
        yield
    finally:
        AUTHOR.reset(mark)


def visit(archive):
    return archive.view.history("P1").visit("week 0")


def why(archive):
    return visit(archive).scans[0].hidden_because


def grade(archive, joint, value, *more, **named):
    give_grade(archive, "P1", "week 0", joint, value, *more, **named)


def test_a_hidden_visit_says_what_it_waits_for(blind):
    assert why(blind) == "Visit week 0 is hidden until R-PIP2 and L-PIP2 have grades."
    blind.open_visit("P1", "week 0", (R, L, "L-PIP3"))
    grade(blind, R, 1)
    assert why(blind).endswith("until L-PIP2 has a grade, and L-PIP3 is scanned or skipped.")
    grade(blind, L, 1)
    assert why(blind) == "Visit week 0 is hidden until L-PIP3 is scanned or skipped."
    with blind.act(reason="A plaster.") as act:
        act.state(JointEntry, visit(blind).id, "L-PIP3", is_skipped=True)
    assert why(blind) is None
    with signed_in("G1"):
        assert visit(blind).scans[0].result.features == {}


def test_a_grade_for_a_joint_that_is_no_part_of_the_visit_is_refused(blind):
    for second in (False, True):
        with pytest.raises(InputError, match="neither planned nor scanned"):
            grade(blind, "R-MCP5", 1, "G1", second=second)


def test_a_grade_is_changed_freely_only_until_the_results_can_be_seen(blind, rascan):
    grade(blind, R, 1)
    grade(blind, R, 2)
    grade(blind, L, 0)
    grade(blind, R, 2, "G1")
    assert not visit(blind).regraded
    for by, reason in ((None, None), ("G1", None), (None, "Looked again.")):
        with pytest.raises(UnexplainedChangeError):
            grade(blind, R, 3, by, reason)
    with pytest.raises(UnexplainedChangeError):
        amended(blind, visit(blind).accepted[R], clear_grade=True)
    with Station(blind) as station, pytest.raises(UnexplainedChangeError):
        station.scan(ScanRequest(subject="P1", visit="week 0", joint=R, grade=0))
    grade(blind, R, 3, "G1", "Looked again.")
    assert visit(blind).regraded == {R}

    quick_scan(blind, visit="week 6", grade=1, brightness=1.5)
    assert "changed after its results could be seen" in " ".join(graded_study(blind.view).notes)
    for table, marks in (("scans", [True, False, False]), ("changes", [True]), ("visits", [R, ""])):
        rows = rascan("export", table, "--json", "--home", blind.home.path).json
        assert [row["regraded"] or False for row in rows] == [mark or False for mark in marks]


def hide_again(archive):
    grade(archive, L, 0)
    quick_scan(archive, joint="R-PIP3")


def unblind_once(archive):
    with unblinded(archive, "a look", "The committee asked."):
        assert why(archive) is None


def switch_off_and_on(archive):
    for settings in ("", BLINDED):
        simulated_home(archive.home.path, settings)
        archive.journal_protocol()


@pytest.mark.parametrize("look", [hide_again, unblind_once, switch_off_and_on])
def test_results_that_were_seen_once_stay_seen(blind, look):
    grade(blind, R, 1)
    look(blind)
    assert why(blind)
    with pytest.raises(UnexplainedChangeError):
        grade(blind, R, 2)


def test_voiding_a_scan_with_its_grade_is_no_way_around_the_mark(blind):
    amended(blind, quick_scan(blind, "P2", grade=1), void=True)
    assert blind.view.scan(quick_scan(blind, "P2", grade=3)).regraded


def test_without_blinding_a_change_is_marked_and_needs_a_reason_once_there_are_users(blind):
    simulated_home(blind.home.path)
    grade(blind, R, 1)
    grade(blind, R, 2)
    assert visit(blind).regraded == {R}
    Users(blind).add("Ines", "investigator", "a long password")
    with pytest.raises(UnexplainedChangeError, match="needs a name and a reason"):
        grade(blind, R, 3)
    grade(blind, R, 3, "Ines", "Misread.")
    assert visit(blind).grades == {R: 3}


def test_a_visit_that_a_scan_begins_waits_for_the_protocols_other_joints(tmp_path):
    home = simulated_home(tmp_path / "home", f'{BLINDED}joints = ["{R}", "{L}"]\n')
    with Archive(home) as archive:
        quick_scan(archive, joint=R, grade=1)
        assert why(archive) == "Visit week 0 is hidden until L-PIP2 is scanned or skipped."
        grade(archive, R, 2)
        quick_scan(archive, joint=L, grade=1)
        assert (why(archive), visit(archive).regraded) == (None, set())


def test_unblinding_needs_a_reason_and_is_recorded_before_anything_is_read(blind):
    with pytest.raises(InputError, match="reason"), unblinded(blind, "a look", " "):
        pass
    with unblinded(blind, "a look", "The committee asked.", "I1"):
        (event,) = blind.view.entries_of("unblinding")
    assert (event.by, event.reason, why(blind) is None) == ("I1", "The committee asked.", False)


def test_a_dry_run_does_not_show_what_it_would_bring_to_light(blind):
    grade(blind, R, 3)
    quick_scan(blind, "P2", grade=3)
    quick_scan(blind, "P2", "week 6", grade=0, brightness=2, mm=60)
    hidden = visit(blind).accepted[R]
    tried = amended(blind, hidden, subject="P2", on_clash="replace", dry_run=True)
    assert (len(tried.statuses), tried.verdicts) == (1, [])


def test_a_second_grader_sees_no_first_grade_and_an_investigator_settles(blind):
    simulated_home(blind.home.path, BLINDED + "graders = 2\n")
    for name, grades in (("G1", {R: 1, L: 2}), ("G2", {R: 3, L: 2})):
        with signed_in(name):
            assert [each.grades for each in visits_to_grade(blind)] == [{R: None, L: None}]
            for joint, value in grades.items():
                grade(blind, joint, value)
            assert (visits_to_grade(blind), visits_to_grade(blind, "P1")[0].grades) == ([], grades)
    with signed_in("G3"), pytest.raises(InputError, match="two others"):
        grade(blind, R, 0)
    assert why(blind) == "Visit week 0 is hidden until R-PIP2 has its two grades settled."
    before = agreement(blind.view)
    assert [(d.joint, d.first_by, d.second_by) for d in before.differences] == [(R, "G1", "G2")]
    with signed_in("I1", "investigator"):
        with pytest.raises(InputError, match="two different grades"):
            settle_grade(blind, "P1", "week 0", L, 1)
        settle_grade(blind, "P1", "week 0", R, 2)
    after = agreement(blind.view)
    assert (after.differences, after.table, why(blind)) == ([], before.table, None)
    assert (visit(blind).grades, visit(blind).regraded) == ({R: 2, L: 2}, set())
    with signed_in("G1"):
        assert visits_to_grade(blind, "P1")[0].grades[R] == 1
        with pytest.raises(InputError, match="has settled"):
            grade(blind, R, 0, reason="Looked again.")


def test_settling_on_the_first_grade_closes_the_difference(blind):
    grade(blind, R, 1, "G1")
    with pytest.raises(InputError, match="another grader"):
        grade(blind, R, 2, "g1", second=True)
    grade(blind, R, 2, "G2", second=True)
    settle_grade(blind, "P1", "week 0", R, 1, "G1")
    assert agreement(blind.view).differences == []


def graded_twice(rng, patients, joints=8):
    """Two graders' grades. Each has a leaning for each patient, as well as for each joint."""
    truth = rng.normal(1.4, 0.8, (patients, 1)) + rng.normal(0, 0.5, (patients, joints))
    errors = rng.normal(0, 0.3, (2, patients, 1)) + rng.normal(0, 0.3, (2, patients, joints))
    return (truth + errors).round().clip(0, 3).astype(int)


def by_patient(first, second):
    cells = (first * 4 + second)[..., None] == np.arange(16)
    return cells.sum(axis=1).reshape(-1, 4, 4).astype(float)


@pytest.mark.parametrize(("power", "weights"), [(1, "linear"), (2, "quadratic")])
def test_kappa_is_scikit_learns_and_its_interval_covers(power, weights):
    rng = np.random.default_rng(0)
    grades = graded_twice(rng, 10)
    grades[grades == 2] = 3  # an unused grade must keep its place on the scale
    theirs = cohen_kappa_score(*grades.reshape(2, -1), labels=range(4), weights=weights)
    assert weighted_kappa(by_patient(*grades), power).value == pytest.approx(theirs)
    truth = weighted_kappa(by_patient(*graded_twice(rng, 50_000)), power).value
    found = [weighted_kappa(by_patient(*graded_twice(rng, 20)), power) for _ in range(1000)]
    coverage = np.mean([each.low <= truth <= each.high for each in found])
    assert 0.93 <= coverage <= 0.975


def test_a_refusal_keeps_its_cause_and_remedy_and_loses_its_figures():
    dark = "Too dark: the glow is 1.2e+03 counts high, and must be over 40.9. Check the lens."
    assert without_figures(dark) == "Too dark. Check the lens."
    assert without_figures(same := "No finger: the light is too bright. Put it in.") == same


def test_a_visit_that_is_joined_to_another_keeps_its_graders_and_its_marks(blind):
    grade(blind, R, 1, "G1")
    grade(blind, R, 3, "G2", second=True)
    grade(blind, L, 0, "G1")
    settle_grade(blind, "P1", "week 0", R, 2, "I1", "Examined together.")
    before = visit(blind)
    quick_scan(blind, "P2", joint=L, grade=2, grader="G3")
    with signed_in("Op", "operator"):
        amended(blind, before.scans[0], subject="P2", whole_visit=True, on_clash="replace")
    after = blind.view.history("P2").visit("week 0")
    assert (after.grading, after.grades) == (before.grading, before.grades)
    assert (before.regraded, after.regraded) == ({R}, {R, L})


def test_a_retake_keeps_the_mark_of_its_grade(blind):
    first = quick_scan(blind, "P2", grade=1)
    amended(blind, first, grade=2, by="G1")
    assert blind.view.scan(quick_scan(blind, "P2", retakes=first, reason="Moved.")).regraded
