"""`rascan study compare` and `rascan demo --study`, as an investigator uses them."""

from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rascan.acquisition import simulated_trial
from rascan.acquisition.archive import Archive
from rascan.acquisition.archive.entries import ScanEntry, SubjectEntry
from rascan.acquisition.archive.filing import Filing
from tests.acquisition.arm_homes import DAS28, FIRST_DAY, enter_visit, trial_home

SCHEDULE = """visits = [{ name = "week 0", day = 0 }, { name = "week 4", day = 28 },
{ name = "week 8", day = 56 }]
"""
JOINTS = {"R-PIP2": 2.0, "R-PIP3": 1.5}


@pytest.fixture
def made(tmp_path):
    return lambda *sizes, **how: trial_home(tmp_path / "home", *sizes, **how)


@pytest.fixture
def compare(rascan):
    def run(*more, visit="week 8", control="placebo", status=0):
        question = ("--arms", "arms.csv", "--control", control, "--visit", visit)
        return rascan("study", "compare", *question, *more, status=status)

    return run


def relist(old, new):
    Path("arms.csv").write_text(Path("arms.csv").read_text().replace(old, new))


def add_visits(home, subject, arm, visits, **how):
    with Archive(home) as archive, archive.act() as act:
        filing, rng = Filing(act), np.random.default_rng(0)
        for week, truth in visits.items():
            day = FIRST_DAY + timedelta(weeks=week)
            enter_visit(filing, subject, f"week {week}", day, truth, rng, **how)
    if arm:
        relist("subject,arm\n", f"subject,arm\n{subject},{arm}\n")


def by_the_textbook(frame, change, baseline, arm):
    """HC2 and its degrees of freedom, with every n by n matrix written out."""
    others = sorted(set(frame.arm) - {"placebo", arm})
    terms = [frame.arm == name for name in (arm, *others)]
    x = np.column_stack([*terms, np.ones(len(frame)), frame.site == "south", baseline]).astype(
        float
    )
    maker = np.linalg.inv(x.T @ x) @ x.T
    rest = np.eye(len(x)) - x @ maker
    scaled = maker[0] / np.sqrt(np.diag(rest))
    difference, error = maker[0] @ change, np.linalg.norm(scaled * (rest @ change))
    roots = np.linalg.eigvalsh((rest * scaled).T @ (rest * scaled))
    t = stats.t(roots.sum() ** 2 / (roots**2).sum())
    half, p = t.ppf(0.975) * error, 2 * t.sf(abs(difference) / error)
    return {"difference": difference, "low": difference - half, "high": difference + half, "p": p}


def test_the_answer_follows_from_the_exported_visits(made, compare, rascan):
    made(27, 3, 4, arms=("placebo", "low", "high"), study=DAS28, missed=0.15)
    result = compare("--json").json
    rascan("export", "visits", "visits.csv")
    visits, arms = (pd.read_csv(n, dtype={"subject": str}) for n in ("visits.csv", "arms.csv"))
    first, last = (visits[visits.visit == v].set_index("subject") for v in ("week 0", "week 8"))
    frame = arms.set_index("subject").loc[last.index]
    frame["site"] = np.where(frame.index.astype(int) % 3, "north", "south")
    first = first.loc[last.index]
    assert result["analysed"] == len(last) < result["randomised"] == 27
    assert [each["arm"] for each in result["contrasts"]] == ["high", "low"]
    for found in result["contrasts"]:
        wanted = by_the_textbook(frame, last.score, first.mean_grade, found["arm"])
        assert {name: found[name] for name in wanted} == pytest.approx(wanted)
    assert result["contrasts"][0]["p_holm"] == pytest.approx(2 * result["contrasts"][0]["p"])
    placebo = result["arms"][0]["course"][-1]
    assert placebo["change"]["value"] == pytest.approx(last.score[frame.arm == "placebo"].mean())
    score, grade, das28 = result["measures"]
    for measure, column in (grade, "mean_grade"), (das28, "das28"):
        change, high = last[column] - first[column], measure["arms"][1]
        own = change[frame.arm == "high"]
        assert high["standardised_response"]["value"] == pytest.approx(own.mean() / own.std())
        assert measure["correlation"]["value"] == pytest.approx(change.corr(last.score))
        assert high["contrast"] == pytest.approx(
            by_the_textbook(frame, change, first[column], "high")
        )
    assert score["arms"][1]["patients_needed"] < das28["arms"][1]["patients_needed"]
    assert compare("--json", "--outcome", "DAS28").json["contrasts"][0]["difference"] == (
        pytest.approx(das28["arms"][1]["contrast"]["difference"])
    )


def test_a_later_baseline_changes_nothing(made, compare):
    home = made()
    before = compare("--json").json
    with Archive(home) as archive:
        archive.set_baseline("004", "week 4", "The drug was changed.")
    assert compare("--json").json == before


def test_a_finger_in_doubt_is_told_with_the_score_and_with_the_trial(made, compare, rascan):
    with Archive(made()) as archive, archive.act() as act:
        *_, last = archive.view.history("004").scans
        act.state(ScanEntry, last.id, doubt={"unlike": "baseline", "resembles": None})
    assert "another finger: '004'" in compare("--json").json["cautions"][-1]
    assert rascan("export", "visits").stdout.count("May be of another finger") == 1


def test_everybody_has_one_place_in_the_flow(made, compare, rascan):
    home, refused = made(), dict.fromkeys(JOINTS)
    add_visits(home, "late", "high", {0: refused, 4: JOINTS, 8: JOINTS})
    add_visits(home, "gone", "high", {0: JOINTS, 4: JOINTS})
    add_visits(home, "away", "high", {0: JOINTS})
    add_visits(home, "dark", "high", {0: JOINTS, 8: refused})
    add_visits(home, "volunteer", None, {0: JOINTS})
    relist("001,", "typo,high\nscreened,\n,high\n001,")
    rascan("withdraw", "gone", "--reason", "Moved away.")
    rascan("withdraw", "004", "--reason", "After the last visit.")
    result = compare("--json").json
    assert {each["subject"]: each["fate"] for each in result["patients"] if not each["change"]} == {
        "typo": "no records",
        "late": "no baseline",
        "gone": "withdrew",
        "away": "no such visit",
        "dark": "nothing usable",
    }
    assert (result["enrolled"], result["randomised"], result["analysed"]) == (18, 17, 12)
    assert all(sum(arm["flow"].values()) == arm["randomised"] for arm in result["arms"])
    assert all(name in " ".join(result["cautions"]) for name in ("'typo'", "'volunteer'"))
    assert "leaves out 3 patients" in result["missing_visits"]
    assert {each["subject"] for each in result["patients"] if each["withdrawn"]} == {"gone", "004"}
    assert "although they have withdrawn (1): '004'." in " ".join(result["cautions"])


def test_a_subjects_written_page_is_in_their_audit_trail(made, rascan):
    made()
    rascan("report", "004", "--json")
    rascan("report", "004")
    assert rascan("export", "audit", "--subject", "004").stdout.count("what: report") == 1


@pytest.mark.parametrize(
    "edits",
    [
        [(",", ";"), ("\n", "\r\n"), ("subject", "\ufeffSubject")],
        [("\n00", "\n"), ("\n0", "\n")],
        [("subject,arm", "Randomisation list\n\nPatient ID,Treatment")],
        [("001,placebo", " 001 ,PLACEBO \n001,placebo")],
    ],
)
def test_a_list_as_people_save_it_gives_the_same_answer(made, compare, edits):
    made()
    clean = compare("--json").json["contrasts"]
    for old, new in edits:
        relist(old, new)
    assert compare("--json", control="Placebo").json["contrasts"] == [pytest.approx(clean[0])]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("002,", "001,high\n002,", "lines 2 and 3: '001' is in two arms"),
        ("001,", "1,placebo\n01,", "'1' and '01' could both be '001'"),
        ("001,", "1,high\n001,", "'1' and '001' could both be '001'"),
        ("subject,", "who,", "no column 'subject'"),
        (",high", ",placebo", "takes 2 to 12 arms"),
        ("placebo", "dummy", "Its arms are 'dummy', 'high'"),
        ("\n0", "\nX", "No subject of arms.csv is in this home"),
    ],
)
def test_a_faulty_list_is_refused_by_its_cause(made, compare, old, new, message):
    made(6)
    relist(old, new)
    assert message in compare(status=1).stderr


def test_a_sites_own_names_are_found_under_their_prefix_if_they_are_unique(made, compare):
    def give_prefix(prefix):
        with Archive(home) as archive, archive.act() as act:
            for subject in (each for each in archive.view.subjects() if not each.prefix):
                act.state(SubjectEntry, subject.id, prefix=prefix)

    home = made()
    give_prefix("A-")
    result = compare("--json").json
    assert result["analysed"] == 12
    assert "'001' was taken for 'A-001'" in result["cautions"][-1]
    add_visits(home, "001", None, {0: JOINTS})
    give_prefix("B-")
    assert "'001' could be 'A-001' or 'B-001'" in compare(status=1).stderr


def test_visits_named_by_their_dates_need_the_protocols_windows(made, compare):
    settings = made(by_date=True) / "station.toml"
    assert "Declare the visits' days" in compare(status=1).stderr
    settings.write_text(settings.read_text() + SCHEDULE)
    result = compare("--json", visit="Week 8").json
    assert [(p["visit"], p["patients"]) for p in result["arms"][0]["course"]] == [
        ("week 4", 6),
        ("week 8", 6),
    ]
    assert "is the baseline" in compare(visit="week 0", status=1).stderr
    assert "are 'week 4', 'week 8'" in compare(visit="week 9", status=1).stderr


def test_real_scans_without_grades_or_a_model(made, compare):
    made(origin="imported", graded=False)
    assert "--outcome brightness" in compare(status=1).stderr
    assert compare("--json", "--outcome", "brightness").json["contrasts"][0]["low"] > 0
    assert compare("--model", "demo").stdout.startswith("Demonstration only")
    assert compare("--json", "--model", "demo").json["severity"] == "brightness"
    assert "has a grade" in compare("--model", "demo", "--severity", "grade", status=1).stderr


def test_a_model_trained_on_the_trial_is_told_first(made, compare, rascan):
    made(15, 2, 3, origin="imported", placements=2)
    rascan("train", "own")
    said = compare("--model", "own", visit="week 4").stdout
    assert said.startswith("The model was trained on 15 of this trial's patients")


def test_a_lock_fixes_the_model(made, compare, rascan):
    made(30, 2, 3, placements=2)
    rascan("train", "own")
    assert "Active model: none" in rascan("study", "lock").stdout
    assert "locked" in rascan("model", "activate", "own", status=1).stderr
    assert "not the locked result" in compare("--model", "own", visit="week 4").stdout
    rascan("study", "unlock", "--reason", "The plan names model own.")
    rascan("model", "activate", "own")
    assert "Active model: own" in rascan("study", "lock").stdout
    assert "locked" in rascan("model", "deactivate", status=1).stderr
    result = compare("--json", "--model", "own", visit="week 4").json
    assert (result["models"][0]["name"], result["departs_from_lock"]) == ("own", False)


def test_too_few_patients_are_refused_and_a_small_arm_is_passed_over(made, compare):
    made()
    relist("004,high", "004,hihg")
    said = compare().stdout
    assert said.index("one patient is in arm 'hihg'") < said.index("Arm hihg has too few patients")
    assert "1 in 'hihg', 5 in 'high'" in compare(control="hihg", status=1).stderr


def test_a_blinded_study_needs_its_lock_or_an_audited_unblinding(made, compare, rascan):
    home = made(study="blinded = true\n", graded=False)
    relist("placebo", "sugar-pill")
    for given in (), ("--unblind",), ("--reason", "Curious."):
        assert "blinded and not locked" in compare(*given, status=1).stderr
    unblind = ("--unblind", "--reason", "The safety board asks.")
    compare(*unblind, control="mistyped", status=1)
    assert "unblinding" not in rascan("export", "audit").stdout
    early = compare("--json", *unblind, control="sugar-pill").json
    assert (early["unblinded"], early["lock"], early["analysed"]) == (True, None, 12)
    assert "The safety board asks." in rascan("export", "audit").stdout
    fingerprint = rascan("study", "lock", "--json").json["fingerprint"]
    final = compare("--json", control="sugar-pill").json
    assert (final["lock"], final["contrasts"]) == (fingerprint, early["contrasts"])
    assert not [p for p in home.rglob("*") if p.is_file() and b"sugar-pill" in p.read_bytes()]


def test_the_report_and_figures_keep_names_as_text(made, compare, tmp_path):
    made(18, arms=("placebo", "low", "high"), study=DAS28, missed=0.15)
    relist("high", "=<b>$x_$")
    found = compare("--json", "--report", "trial.html", "--figures", "figures").json
    page = Path("trial.html").read_text()
    assert "<b>$" not in page
    assert page.index("trained on simulation") < page.index("=&lt;b&gt;$x_$ did better")
    assert found["provenance"]["other_inputs"]["arms.csv"] in page
    patients = pd.read_csv("figures/trial-patients.csv")
    assert set(patients.arm) == {"placebo", "low", "'=<b>$x_$"}
    changes = [each["change"] for each in found["patients"]]
    assert patients.change.tolist() == pytest.approx(np.array(changes, float), nan_ok=True)
    assert "Analysed" in (tmp_path / "figures" / "trial-flow.svg").read_text()
    assert "already used" in compare("--report", "arms.csv", status=1).stderr


def test_the_demonstration_opens_its_trial_and_replaces_only_its_own(rascan, monkeypatch):
    monkeypatch.setattr(simulated_trial, "SITES", dict.fromkeys(simulated_trial.SITES, 1))
    served = []

    def serve(station, address, announce):
        served.append({history.site for history in station.archive.view.histories()})
        announce("link")

    monkeypatch.setattr("rascan.daemon.server.serve", serve)
    monkeypatch.setattr("webbrowser.open", served.append)
    made = rascan("demo", "--study", "--json").json
    assert "rascan study compare --arms rascan-demo/arms.csv" in rascan("demo", "--study").stdout
    assert served == [set(made["sites"]), "link#study"]
    Path("mine").mkdir()
    Path("mine/arms.csv").write_text("precious")
    assert "not the demon" in rascan("demo", "--study", "--output", "mine", status=1).stderr
    assert Path("mine/arms.csv").read_text() == "precious"
