"""`rascan evaluate`, `train` and `model`."""

from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rascan.acquisition import simulated_study
from rascan.classify import INPUT_NAMES, Model, fit_model
from rascan.classify.evaluation import table_cases
from tests.acquisition.homes import simulated_home, study_home
from tests.classify.studies import graded_study

QUICK = ("--methods", "glm", "--repeats", 1)
TABLE = ("cohort.csv", "--label", "outcome", "--positive", "better")


@pytest.fixture
def cohort(tmp_path):
    rng = np.random.default_rng(0)
    better = rng.random(60) < 0.6
    frame = pd.DataFrame(
        {
            "Patient ID": [f"{number % 20:03}" for number in range(60)],
            "<b>size</b>": (rng.normal(size=60) + 1.5 * better).round(2),
            "hand": rng.choice(["left", "right"], 60),
            "crp": rng.normal(size=60).round(2),
            "outcome": np.where(better, "better", "same"),
        }
    )
    frame.loc[0, "outcome"] = frame.loc[1, "Patient ID"] = frame.loc[2, "crp"] = None
    frame.to_csv(tmp_path / "cohort.csv", index=False)
    return frame


@pytest.fixture
def graded(tmp_path, monkeypatch):
    """A home whose study needs no frames."""
    simulated_home(tmp_path / "home")
    monkeypatch.setattr(
        "rascan.acquisition.followup.graded_study.graded_study", lambda *_: graded_study(joints=48)
    )


def test_a_table_keeps_its_patients_whole_unasked_and_counts_what_is_left_out(rascan, cohort):
    result = rascan("evaluate", *TABLE, *QUICK, "--json")
    data = result.json["data"]
    assert (data["rows"], data["groups"]) == (58, 20)
    assert data["features"] == ["<b>size</b>", "hand = right", "crp"]
    assert data["left_out"] == {"no outcome": 1, "no Patient ID": 1}
    assert result.json["methods"][0]["auc"]["value"] > 0.7
    assert [row["key"] for row in result.json["baselines"]] == ["majority"]
    assert "share their 'Patient ID' stay in one fold" in result.stderr
    assert "Empty cells (1)" in result.stderr


def test_a_clinics_spelling_of_the_table_gives_the_same_result(rascan, cohort):
    clean = rascan("evaluate", *TABLE, *QUICK, "--json").json["methods"]
    cohort["outcome"] = cohort["outcome"].str.upper()
    text = "Größen 2027\r\n\r\n" + cohort.to_csv(index=False, sep=";", decimal=",")
    Path("cohort.csv").write_bytes(text.encode("cp1252"))
    assert rascan("evaluate", *TABLE, *QUICK, "--json").json["methods"] == clean


def test_the_papers_protocol_comes_with_its_warning_and_names_stay_text(rascan, cohort):
    result = rascan("evaluate", *TABLE, *QUICK, "--protocol", "paper", "--report", "r.html")
    assert "36-fold" in result.stdout
    assert "flatters" in result.stderr
    page = Path("r.html").read_text()
    assert "&lt;b&gt;size&lt;/b&gt;" in page
    assert "<b>" not in page


def test_one_marker_gets_the_interval_that_r_gives_it(rascan, reference_data):
    folder = reference_data / "tables" / "agreement"
    expected = pd.read_csv(folder / "expected.csv", index_col="name")["value"]
    roles = "--label", "outcome", "--positive", "poor", "--columns", "s100b"
    result = rascan("evaluate", folder / "aSAH.csv", *roles, "--methods", "glm", "--json").json
    in_r = expected[["s100b_auc", "s100b_delong_lo", "s100b_delong_hi"]].tolist()
    assert list(result["methods"][0]["auc"].values()) == pytest.approx(in_r, abs=0.02)


def test_an_exports_measured_changes_are_no_leaks(rascan, tmp_path):
    improved = np.arange(40) % 2
    changes = np.random.default_rng(0).normal(9 * improved, size=(len(INPUT_NAMES), 40))
    columns = {f"{name}_change": row for name, row in zip(INPUT_NAMES, changes, strict=True)}
    pd.DataFrame(columns).assign(improved=improved).to_csv(path := tmp_path / "c.csv", index=False)
    command = ("evaluate", path, "--label", "improved", "--methods", "glm", "--repeats", 1)
    assert "leak" not in rascan(*command).stderr
    assert "Likely leak" in rascan(*command, "--columns", "peak_change").stderr


def test_leaks_and_copied_rows_are_pointed_out(rascan, cohort):
    cohort = cohort.drop(columns="Patient ID").assign(discharged=cohort["outcome"] == "better")
    pd.concat([cohort, cohort[1:11]]).to_csv("cohort.csv", index=False)
    messages = rascan("evaluate", *TABLE, *QUICK).stderr
    assert "Likely leak: 'discharged'" in messages
    assert "Rows that repeat another (10)" in messages
    assert "leak" not in rascan("evaluate", *TABLE, *QUICK, "--exclude", "discharged").stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["cohort.csv"], 2, "--label"),
        (["--group", "patient"], 2, "needs a TABLE"),
        (["--by-site", "--methods", "glm"], 2, "the station's model alone"),
        (["--simulated", "--by-site"], 2, "one site"),
        ([*TABLE, "--simulated"], 2, "do not apply"),
        (["absent.csv", "--label", "outcome"], 1, "No such file"),
        (["cohort.csv", "--label", "outcom"], 1, "Did you mean 'outcome'"),
        (["cohort.csv", "--label", "outcome"], 1, "--positive"),
        ([*TABLE, "--where", "outcome=better"], 1, "5 rows that are not 'better' (it has 0)"),
        ([*TABLE, "--group", "hand"], 1, "10 groups (it has 2)"),
        ([*TABLE, "--group", "outcome"], 1, "both the label and the group"),
        ([*TABLE, "--report", "cohort.csv"], 1, "already used"),
        ([*TABLE, "--methods", "gpc", "--no-mcmc"], 1, "No method is left"),
    ],
)
def test_refusals(rascan, cohort, arguments, status, message):
    assert message in rascan("evaluate", *arguments, status=status).stderr


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_FEATURES"])
def test_limits_of_size(rascan, cohort, monkeypatch, limit):
    monkeypatch.setattr(table_cases, limit, 2)
    assert "the limit is 2" in rascan("evaluate", *TABLE, status=1).stderr


def test_a_simulated_study_needs_no_home(rascan, tmp_path, monkeypatch):
    monkeypatch.setattr(simulated_study, "simulated_study", lambda **_: graded_study())
    result = rascan("evaluate", "--simulated", "--form", "plain", *QUICK)
    assert "from plain differences" in result.stdout
    assert "Optics alone" in result.stdout
    assert "These scans are simulated" in result.stderr
    assert not (tmp_path / "home").exists()


def test_a_small_archive_is_told_what_it_lacks(rascan, tmp_path):
    study_home(tmp_path / "home", patients=2, joints=3)
    for command in "evaluate", "train":
        assert "10 patients (it has 2)" in rascan(command, status=1).stderr
    assert rascan("model", "list", "--json").json == []


def test_training_activates_nothing_and_activation_can_be_undone(rascan, graded):
    trained = rascan("train", "first", "--report", "first.html")
    assert "rascan model activate first" in trained.stderr
    assert "Does the laser add anything?" in Path("first.html").read_text()
    assert "already" in rascan("train", "first", status=1).stderr
    assert "No model is active" in rascan("model", "show", status=1).stderr
    second = rascan("train", "--json").json["name"]
    assert second.startswith(f"site-{date.today().year}")

    assert "rascan model deactivate" in rascan("model", "activate", "first").stderr
    switched = rascan("model", "activate", second, "--json").json
    assert switched == {"active": second, "previous": "first"}
    listed = rascan("model", "list", "--json").json
    assert {model["name"]: model["active"] for model in listed} == {"first": False, second: True}
    assert rascan("model", "show", "--json").json["evaluation"]["auc"]["low"] > 0.5
    assert "simulated" in rascan("model", "show").stdout
    assert f"rascan model activate {second}" in rascan("model", "deactivate").stderr
    assert "active" not in rascan("model", "list").stdout


def test_an_unfit_or_damaged_model_changes_nothing(rascan, graded):
    path = Path(rascan("train", "good", "--json").json["file"])
    rascan("model", "activate", "good")
    lucky = {"auc": {"value": 0.7, "low": 0.45, "high": 0.9}}
    replace(Model.load(path), name="lucky", evaluation=lucky).save("lucky.json")
    assert "0.45 to 0.90" in rascan("model", "activate", "lucky.json", status=1).stderr
    assert "unfit" in rascan("model", "show", "lucky.json").stdout
    path.with_name("cut.json").write_bytes(path.read_bytes()[:100])
    listed = rascan("model", "list", "--json")
    assert [(model["name"], model["active"]) for model in listed.json] == [("good", True)]
    assert "cut.json" in listed.stderr


def test_exported_grades_are_not_credited_to_the_laser(rascan, tmp_path):
    rng = np.random.default_rng(0)
    before, after = rng.integers(4, size=(2, 60))
    noise = {f"{name}_change": rng.normal(size=60) for name in INPUT_NAMES}
    grades = {"baseline_grade": before, "followup_grade": after, "improved": after < before}
    pd.DataFrame(noise | grades).to_csv(path := tmp_path / "changes.csv", index=False)
    command = ("evaluate", path, "--label", "improved", "--methods", "glm", "--repeats", "1")
    assert rascan(*command, "--json").json["data"]["features"] == list(noise)
    with_grades = " ".join(rascan(*command, "--columns", "*_change,*_grade").stdout.split())
    assert "better than chance. The laser is not shown to add" in with_grades
    assert "over everything but the optics" in with_grades


def test_a_fixed_model_is_tested_only_on_patients_that_it_has_not_seen(rascan, graded):
    fit_model(graded_study(48).subset(range(10)), "north").save("north.json")
    command = "evaluate", "--model", "north.json"
    result = rascan(*command, "--json", "--report", "r.html", "--figures", "figures").json
    assert (result["data"]["groups"], result["data"]["rows"]) == (14, 28)
    assert result["data"]["left_out"] == {"of 10 patients that the model was trained on": 20}
    assert result["provenance"]["command"].startswith("rascan evaluate --model north.json")
    assert "Bland-Altman" in Path("r.html").read_text()
    assert Path("figures/evaluate-bland-altman.pdf").exists()
    rascan("train", "all")
    assert "48 (of 24 patients that" in rascan("evaluate", "--model", "all", status=1).stderr


def test_each_site_is_held_out_in_turn(rascan, graded):
    text = " ".join(rascan("evaluate", "--by-site").stdout.split())
    assert "Each of 2 sites is judged by a model trained on the others" in text
    assert "At north 12" in text


def test_an_area_under_one_half_is_flagged_and_mcmc_runs_only_when_asked(rascan):
    # Within each fold's training rows, a marker that is the same in both classes points the other
    # way than in its test rows.
    marker = np.random.default_rng(0).normal(size=30).round(2)
    pd.DataFrame({"x": np.tile(marker, 2), "y": np.repeat([0, 1], 30)}).to_csv("t.csv", index=False)
    result = rascan(
        "evaluate", "t.csv", "--label", "y", "--group", "none", "--repeats", 1, "--json"
    )
    areas = {row["name"]: row["auc"]["value"] for row in result.json["methods"]}
    assert len(areas) == 7
    assert "GPC (MCMC)" not in areas
    assert areas["GLM"] < 0.49
    messages = " ".join(result.stderr.split())
    assert "worse than guessing" in messages
    assert f"GLM, {areas['GLM']:.2f}" in messages
