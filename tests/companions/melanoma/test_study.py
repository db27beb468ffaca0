import numpy as np
import pandas as pd
import pytest

from rascan.companions.melanoma.agreement import kappas, measure_accuracy, measure_agreement
from rascan.companions.melanoma.analysis import analyze
from rascan.companions.melanoma.reading import study as study_module
from rascan.companions.melanoma.reading.readings import Kind
from rascan.companions.melanoma.vocabulary import name_key
from rascan.core.errors import InputError
from tests.companions.melanoma.studies import sheet, study_of


def cycle(*cells):
    return np.resize(np.array(cells, object), 60)


def two_readers():
    return pd.concat([sheet(), sheet("reader 2", seed=1)], ignore_index=True)


def finding(study, name, reader=0):
    column = [f.name for f in study.findings].index(name)
    found, values = study.findings[column], study.readers[reader].readings.values[:4, column]
    return found.kind, list(map(found.label, values))


def said(study):
    return "\n".join(study.notes)


def test_findings_as_clinics_write_them(tmp_path):
    frame = sheet().assign(
        globules=cycle("Present", "absent", "n.d.", "yes"),
        tick=cycle("x", "", "X", ""),
        phototype=cycle("II", "iv", "not det.", "I"),
        site=cycle(3, 1, 2, 7),
        age=["unknown", *(20 + 7 * np.arange(59) % 40)],
        elevation=cycle("nodular", "flat", "Palpable", "unknown"),
    )
    study = study_of(frame, tmp_path, ordinal=("elevation=flat,palpable,nodular",))
    gap = "not determined"
    assert finding(study, "globules") == (Kind.BINARY, ["yes", "no", gap, "yes"])
    assert finding(study, "tick") == (Kind.BINARY, ["yes", "no", "yes", "no"])
    assert finding(study, "phototype") == (Kind.ORDINAL, ["2", "4", gap, "1"])
    assert finding(study, "site") == (Kind.NOMINAL, ["3", "1", "2", "7"])
    assert finding(study, "age") == (Kind.NUMERIC, [gap, "20", "27", "34"])
    assert finding(study, "elevation") == (Kind.ORDINAL, ["nodular", "flat", "palpable", gap])
    assert {f.name for f in study.findings if f.objective} == {"phototype", "site", "age"}


def test_a_slip_in_a_column_of_yes_and_no_is_pointed_out(tmp_path):
    frame = sheet()
    frame.loc[4, "Streaks"] = "yse"
    assert "'Streaks' has 'yse' among its yes and no" in said(study_of(frame, tmp_path))


def test_spellings_of_one_finding():
    assert name_key("Ko\u0308bnerization") == name_key("Köbnerization")
    assert name_key("max_diameter_mm") == name_key("Diameter (mm)") == name_key("Max-diameter")
    assert name_key("Number of colours") == name_key("colors")
    assert name_key("Streaks (radial streaming, pseudopods)") == name_key("streaks")
    assert name_key("veil (blue)") != name_key("veil (white)")


def test_order_of_rows_and_columns_changes_nothing(tmp_path):
    frame = two_readers()
    first = study_of(frame, tmp_path)
    second = study_of(frame.sample(frac=1, random_state=0).iloc[:, ::-1], tmp_path)
    assert (first.findings, first.lesions) == (second.findings, second.lesions)
    for a, b in zip(first.readers, second.readers, strict=True):
        assert np.array_equal(a.readings.values, b.readings.values)
        assert np.array_equal(a.readings.verdicts, b.readings.verdicts)


def test_histology_is_never_a_finding(tmp_path):
    frame = sheet().assign(biopsy_result=cycle("a", "b"), outcome=cycle("malignant", "benign"))
    study = study_of(frame, tmp_path, truth="outcome", columns=("Streaks,outcome,biopsy_result",))
    assert [f.name for f in study.findings] == ["Streaks"]
    assert "'biopsy_result' is named like histology" in said(study)
    assert "'outcome' holds diagnoses" in said(study_of(frame, tmp_path))


def test_leaks_are_pointed_out(tmp_path):
    frame = sheet().assign(letter=lambda f: f.verdict.str[0], total_score=cycle(1, 2, 3))
    notes = said(study_of(frame, tmp_path))
    assert "leak: 'letter' alone predicts the verdict" in notes
    assert "leak: 'total_score'" in notes
    assert "leak" not in said(study_of(frame, tmp_path, exclude=("letter", "total*")))


def test_facts_of_a_lesion_may_stand_in_one_row_only(tmp_path):
    frame = two_readers().assign(
        sex=[*cycle("f", "m"), *cycle("")], histology=[*cycle("Melanoma", "nevus", ""), *cycle("")]
    )
    study = study_of(frame, tmp_path)
    assert finding(study, "sex", reader=1)[1] == ["f", "m", "f", "m"]
    accuracy, malignant = measure_accuracy(study, study.readers[1]), frame.verdict == "malignant"
    assert accuracy.sensitivity.value == malignant[60::3].mean()
    assert accuracy.specificity.value == (~malignant[61::3]).mean()


def test_repeated_reader_and_lesion(tmp_path):
    frame = two_readers()
    again = frame.iloc[[3, 65]].assign(Asymmetry=[frame.Asymmetry[3], "n.d."])
    study = study_of(pd.concat([frame, again]), tmp_path)
    assert [len(reader.readings) for reader in study.readers] == [60, 59]
    assert "reader 1 with lesion L3. Rows that are exact copies count once: line 122" in said(study)
    assert "reader 2 with lesion L5. Rows that differ are all left out" in said(study)


def test_readers_in_an_unnamed_column_are_not_pooled(tmp_path):
    with pytest.raises(InputError, match="--rater"):
        study_of(two_readers().rename(columns={"reader": "who"}), tmp_path)


def test_choosing_rows(tmp_path):
    frame = pd.concat([two_readers(), sheet("reader 3")])
    study = study_of(frame, tmp_path, where=("reader=reader 1", "Reader = *3", "lesion!=L1*"))
    assert [(r.name, len(r.readings)) for r in study.readers] == [
        ("reader 1", 49),
        ("reader 3", 49),
    ]


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"positive": ("melanoma",)}, "No row .* 'melanoma'.* Its values are 'benign'"),
        ({"where": ("reader",)}, "COLUMN=VALUE"),
        ({"where": ("reader!=reader 1",)}, "no rows that meet"),
        ({"truth": "verdict"}, "both the verdict and the histology"),
        ({"ordinal": ("Streaks=no,maybe",)}, "leaves out 'yes'"),
        ({"guidelines": ("reader 9=abcd",)}, "no reader 'reader 9'"),
        ({"guidelines": ("abcd", "7-point")}, "both for all readers"),
    ],
)
def test_refusals(tmp_path, layout, message):
    with pytest.raises(InputError, match=message):
        study_of(sheet(), tmp_path, **layout)


def test_a_mistyped_verdict_does_not_count_as_benign(tmp_path):
    frame = sheet()
    frame.loc[4, "verdict"] = "malignnat"
    with pytest.raises(InputError, match=r"line 6, .*'malignnat' looks like a slip"):
        study_of(frame, tmp_path)


def test_a_verdict_that_is_neither_does_not_count_as_benign(tmp_path):
    verdicts = cycle("melanoma", "nevus", "Melanoma in situ", "unsure", "not melanoma", "BCC")
    frame = sheet().assign(verdict=verdicts)
    study = study_of(frame, tmp_path, positive=("melanoma",))
    assert study.readers[0].readings.verdicts.tolist() == [True, False, False, False] * 10
    assert "neither clearly positive nor negative: 10 rows" in said(study)
    wider = study_of(frame, tmp_path, positive=("melanoma*", "unsure"))
    assert wider.readers[0].readings.verdicts.sum() == 30


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ({}, [1, 1, 1, 0, 0, np.nan]),
        ({"truth_positive": ("melanoma",)}, [1, np.nan, 0, 0, 0, np.nan]),
    ],
)
def test_histology_in_a_pathologists_words(tmp_path, layout, expected):
    words = (
        "Melanoma",
        "nodular melanoma",
        "Lentigo maligna",
        "nevus",
        "no malignancy",
        "not excised",
    )
    study = study_of(sheet().assign(histology=cycle(*words)), tmp_path, **layout)
    assert study.histology[:6] == pytest.approx(expected, nan_ok=True)


def test_melanoma_is_not_guessed_to_confirm_a_benign_verdict(tmp_path):
    frame = sheet().assign(histology=cycle("melanoma", "nevus"))
    study = study_of(frame, tmp_path, positive=("benign",))
    assert study.histology is None
    assert "--truth-positive" in said(study)


def test_an_objective_finding_that_differs_between_readers_is_pointed_out(tmp_path):
    frame = two_readers().assign(sex=[*cycle("f", "m"), "m", *cycle("f", "m")[1:]])
    notes = said(study_of(frame, tmp_path))
    assert "'sex' should be the same for all readers, but differs for lesion 'L0'." in notes


def test_too_many_lesions_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(study_module, "MAX_LESIONS", 59)
    with pytest.raises(InputError, match="the limit is 59"):
        study_of(sheet(), tmp_path)


def test_kappas_match_r(reference_data, tmp_path):
    folder = reference_data / "tables" / "agreement"
    expected = pd.read_csv(folder / "expected.csv", index_col="name").value
    wide = pd.read_csv(folder / "fleiss1971_diagnoses.csv").rename_axis("lesion").reset_index()
    long = wide.melt("lesion", var_name="reader", value_name="pattern")
    long["verdict"] = np.where(long.pattern == "4. Neurosis", "malignant", "benign")
    found = measure_agreement(study_of(long, tmp_path)).findings["pattern"]
    assert found.fleiss.value == pytest.approx(expected.fleiss_kappa)
    assert found.mean_cohen == pytest.approx(expected.light_kappa)
    assert found.pairs[0].kappa.value == pytest.approx(expected.cohen_rater1_rater2)
    eyes = pd.read_csv(folder / "stuart1953_vision.csv").to_numpy()
    grades = np.unique(eyes, return_inverse=True)[1].astype(float)
    assert kappas(grades, ["right", "left"]).mean_cohen == pytest.approx(expected.vision_cohen)


def test_readers_under_an_unusual_name_are_not_taken_for_one(tmp_path):
    frame = two_readers().rename(columns={"reader": "Arzt", "lesion": "Nr"})
    with pytest.raises(InputError, match=r"Each 'Nr' .* one row for each 'Arzt'"):
        study_of(frame, tmp_path)
    assert len(study_of(frame, tmp_path, rater="Arzt", case="Nr").readers) == 2
    two_lesions_each = sheet().drop(columns=["reader", "lesion"]).assign(patient=np.arange(60) // 2)
    assert len(study_of(two_lesions_each, tmp_path).lesions) == 60


def test_a_code_for_unknown_is_not_taken_for_a_measurement(tmp_path):
    with pytest.raises(InputError, match="line 5, column 'diameter': 999 is far"):
        study_of(sheet().assign(diameter=cycle(4, 7, 12, 999)), tmp_path)


def test_intervals_count_patients_and_not_their_lesions(tmp_path):
    rng, once = np.random.default_rng(0), two_readers()
    once["verdict"] = once["verdict"].where(rng.random(120) < 0.7, "malignant")
    once["histology"] = np.tile(rng.choice(["malignant", "benign"], 60), 2)
    copies = [once.assign(patient=once["lesion"], lesion=once["lesion"] + end) for end in "abcd"]
    study = study_of(pd.concat(copies), tmp_path)

    def widths(study):
        result = analyze(study)
        reader, verdict = result.readers[0], result.agreement.verdict
        found = [reader.accuracy.sensitivity, reader.accuracy.specificity, verdict.fleiss]
        found += [verdict.pairs[0].kappa, reader.judgment.models["all"].auc]
        return [each.high - each.low for each in found]

    assert widths(study) == pytest.approx(widths(study_of(once, tmp_path)), rel=0.25)
