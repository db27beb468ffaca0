"""Clinical values, from sheets and typed, through the command line."""

import json
import tomllib
from datetime import timedelta

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from rascan.acquisition.archive import Archive
from rascan.acquisition.exchange.bundle import write_bundle
from rascan.acquisition.exchange.bundle_import import import_bundle
from rascan.acquisition.followup.graded_study import graded_study
from rascan.acquisition.protocol import ClinicalField
from rascan.acquisition.study.clinical import checked_value, enter_values, value_text
from rascan.cli import main
from rascan.core.errors import InputError
from tests.acquisition.homes import FIRST_DAY, image_folder, sheet_rows, simulated_home, write_sheet
from tests.acquisition.trials import enter_visit

PROTOCOL = """
[study]
visits = [{ name = "Baseline", day = 0 }, { name = "Follow-up at the fourth week", day = 28 }]
[study.fields]
sex = { level = "subject", type = "choice", choices = { 1 = "female", 2 = "male" } }
smoker = { level = "subject", type = "boolean", label = "Does the patient smoke?" }
crp = { level = "visit", type = "number", range = [0, 500], unit = "mg/L" }
drugs = { level = "visit", type = "checkboxes", choices = { 1 = "MTX", -9 = "Other" } }
us_grade = { level = "joint", type = "integer", range = [0, 9], label = "Ultrasound" }
"""
LATER = "Follow-up at the fourth week"
EXPECTED = {
    "subject": {"sex": "female", "smoker": False},
    "Baseline": {"crp": 12.5, "drugs": ["MTX", "Other"], "us_grade@R-PIP2": 6},
    LATER: {"crp": 4.0, "us_grade@R-PIP2": 2},
}
SHEETS = {
    "long": f"""Patient ID;Visit;Joint;Sex;Smoker;CRP (mg/L);Drugs;Ultrasound
007;baseline;r pip 2;Female;nein;12,5;"other; mtx";6
007;baseline;R-PIP3;Female;nein;12,5;;not done
007;{LATER};R-PIP2;;;4;;2""",
    "wide, by date": """subject,date,sex,smoker,crp,drugs,R-PIP2 ultrasound
007,18.03.2024,1,0,12.5,MTX;Other,6
007,16.04.2024,1,0,4,,2""",
    "REDCap, raw": """\
record_id,redcap_event_name,redcap_repeat_instrument,redcap_repeat_instance,pseudonym,sex,smoker,\
crp,drugs___1,drugs____9,labs_complete,joint,us_grade,echo_complete
1,baseline_arm_1,,,007,1,0,12.5,1,1,2,,,
1,baseline_arm_1,echo,1,,,,,,,,R-PIP2,6,2
1,followup_at_the_fo_arm_1,,,,,,4,0,0,2,,,
1,followup_at_the_fo_arm_1,echo,1,,,,,,,,R-PIP2,2,0""",
    "REDCap, labels": f"""\
Screening code,Event Name,Repeat Instrument,Repeat Instance,Sex,Does the patient smoke?,CRP,\
Drugs (choice=MTX),Drugs (choice=Other),Complete?,Ultrasound R-PIP2,Complete?
007,Baseline (Arm 1: Drug),,,Female,No,12.5,Checked,Checked,Complete,6,Complete
007,{LATER} (Arm 1: Drug),,,,,4,Unchecked,Unchecked,Complete,2,Incomplete""",
}


@pytest.fixture
def home(tmp_path):
    with Archive(simulated_home(tmp_path / "home", PROTOCOL)) as archive:
        enter_visit(archive, "007", "Baseline", FIRST_DAY)
        enter_visit(archive, "007", LATER, FIRST_DAY + timedelta(28))
    return tmp_path / "home"


@pytest.fixture
def run(home):
    def run(*arguments, status=0):
        result = CliRunner().invoke(main, [*map(str, arguments), "--home", str(home)])
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def imported(run, tmp_path):
    def imported(text, *options, status=0):
        (tmp_path / "sheet.csv").write_text(text)
        return run("study", "import", tmp_path / "sheet.csv", *options, status=status)

    return imported


def values_of(archive, subject="007"):
    history = archive.view.history(subject)
    found = {"subject": history.subject.values} | {v.name: v.values for v in history.visits}
    return {name: values for name, values in found.items() if values}


@pytest.mark.parametrize("form", SHEETS)
def test_every_form_of_a_sheet_gives_the_same_values(archive, imported, form):
    assert "7 added" in imported(SHEETS[form], "--dry-run").stdout
    assert values_of(archive) == {}
    assert "not used" not in imported(SHEETS[form]).stderr
    assert values_of(archive) == EXPECTED
    revision = archive.ledger.revision
    assert "7 there already" in imported(SHEETS[form]).stdout
    assert archive.ledger.revision == revision


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (";4;;2", ";999;;2", "line 4, column 'CRP (mg/L)': 999 is outside the range of 0 to 500"),
        (";4;;2", ";4;;2,5", "2.5 is not a whole number"),
        (";;;4", ";male;;4", "line 4, sex is 'male', and 'female' on line 2"),
        (";;;4", ";x;;4", "'x' is not one of female, male"),
        ("r pip 2", "", "line 2, us_grade belongs to a joint"),
        ("007", "7", "drop leading zeros"),
        ("007", "008", "no such subject"),
        ("Patient ID", "Who", "no column 'subject'"),
    ],
)
def test_a_wrong_sheet_is_refused_whole(archive, imported, old, new, cause):
    assert cause in imported(SHEETS["long"].replace(old, new), status=1).stderr
    assert values_of(archive) == {}


def test_rows_without_a_place_are_told_and_can_be_added(archive, imported):
    sheet = "subject,visit,date,crp\n007,baseline,2024-03-18,3\nP9,baseline_arm_1,2024-05-02,4"
    assert "Rows left out: 1, of 'P9'" in imported(sheet).stderr
    assert archive.view.find_subject("P9") is None
    imported(sheet, "--add")
    assert values_of(archive, "P9") == {"Baseline": {"crp": 4}}


def test_an_old_sheet_does_not_bring_an_erased_subject_back(archive, run, imported):
    header, row = "subject,visit,date,crp\n007,baseline,2024-03-18,3\n", ",baseline,2024-05-02,4"
    imported(f"{header}P9{row}", "--add")
    run("withdraw", "P9", "--reason", "Asked.", "--erase", "--yes")
    assert "Somebody was erased" in imported(f"{header}P9{row}", "--add").stderr
    assert archive.view.find_subject("P9") is None
    imported(f"{header}P10{row}", "--add", "--yes")
    assert values_of(archive, "P10") == {"Baseline": {"crp": 4}}


def test_a_correction_needs_a_reason_and_outlasts_the_old_sheet(archive, run, imported):
    imported(SHEETS["long"])
    typing = ("study", "values", "007", "CRP=21,5", "us_grade@r-pip2=", "--visit", "baseline")
    assert "Give a reason" in run(*typing, status=1).stderr
    trail = json.loads(run(*typing, "--reason", "Misread.", "--by", "A", "--json").stdout)
    assert [(e["value"], e["is_current"], e["by"]) for e in trail if e["field"] == "crp"] == [
        (12.5, False, None),
        (21.5, True, "A"),
    ]
    assert "2 kept as corrected" in imported(SHEETS["long"]).stdout
    assert values_of(archive)["Baseline"] == {"crp": 21.5, "drugs": ["MTX", "Other"]}
    assert "2 amended" in imported(SHEETS["long"], "--reason", "It was right.").stdout
    assert values_of(archive) == EXPECTED


@pytest.mark.parametrize("form", SHEETS)
def test_what_it_says_to_declare_is_enough(home, archive, imported, form):
    simulated_home(home)
    text = imported(SHEETS[form], status=1).stderr.partition("\n\n")[2]
    levels = [field["level"] for field in tomllib.loads(text)["study"]["fields"].values()]
    assert levels.count("subject") >= 2
    simulated_home(home, text)
    assert "not used" not in imported(SHEETS[form]).stderr
    assert values_of(archive)[LATER]["crp"] == 4


def test_two_sites_corrections_conflict_until_one_is_entered_again(archive, tmp_path, run, scan):
    scan("Baseline", subject="P1")
    with Archive(simulated_home(tmp_path / "other")) as other:
        write_bundle(archive, path := tmp_path / "study.zip", "P1")
        import_bundle(other, path)
        enter_values(archive, "P1", "Baseline", {"crp": 1})
        enter_values(other, "P1", "Baseline", {"crp": 2})
        write_bundle(other, path)
    (conflict,) = import_bundle(archive, path).conflicts
    assert "rascan study values P1 crp=… --visit Baseline" in conflict.text
    assert not any(scan.conflicts for scan in archive.view.scans())
    run("study", "values", "P1", "crp=2", "--visit", "Baseline", "--reason", "The lab's.")
    assert archive.view.conflicts() == []


def test_a_sheet_of_images_fills_the_fields_too(archive, run, tmp_path):
    rows = sheet_rows(path := image_folder(tmp_path / "images", patients=1, joints=1))
    for row, (crp, grade) in zip(rows, [(12, 6), (4, 2)], strict=True):
        row |= {"subject": "P2", "sex": "male", "crp": crp, "us_grade": grade}
    run("import", write_sheet(path, rows))
    slot = f"us_grade@{rows[0]['joint']}"
    assert list(values_of(archive, "P2").values()) == [
        {"sex": "male"},
        {"crp": 12, slot: 6},
        {"crp": 4, slot: 2},
    ]


def test_a_study_is_made_of_any_graded_field_that_some_joints_have(archive):
    enter_visit(archive, "007", "third", FIRST_DAY + timedelta(56))
    enter_values(archive, "007", "Baseline", {"us_grade@R-PIP2": 6})
    enter_values(archive, "007", LATER, {"us_grade@R-PIP2": 5, "us_grade@R-PIP3": 4})
    enter_values(archive, "007", "third", {"us_grade@R-PIP3": 1})
    study = graded_study(archive.view, "US_grade", archive.protocol)
    assert (study.scale, study.step, study.left_out) == ("us_grade", 3, {"missing us_grade": 2})
    assert list(zip(study.joints, study.grade_changes, study.improved, strict=True)) == [
        ("R-PIP2", -1, False),
        ("R-PIP3", -3, True),
    ]
    with pytest.raises(InputError, match='crp is declared with level = "visit"'):
        graded_study(archive.view, "crp", archive.protocol)


_ANY = st.none() | st.booleans() | st.floats() | st.integers() | st.text() | st.lists(st.text())


@given(st.sampled_from(["number", "integer", "text", "date", "boolean"]), _ANY)
def test_anything_typed_is_refused_or_reads_back_from_its_text(kind, typed):
    field = ClinicalField.of(level="visit", type=kind)
    try:
        value = checked_value(field, typed)
    except InputError:
        return
    again = checked_value(field, value_text(value))
    assert again == (pytest.approx(value, rel=1e-14) if kind == "number" and value else value)
