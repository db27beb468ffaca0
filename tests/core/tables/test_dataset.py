"""From a table to outcome, patients and findings: what is understood, and what is asked."""

import numpy as np
import pandas as pd
import pytest

from rascan.core.errors import InputError
from rascan.core.tables import read_table
from rascan.core.tables.choosing import restate, select_rows
from rascan.core.tables.dataset import Choices, Needs, read_dataset

N = 120
RNG = np.random.default_rng(0)
PATIENT = np.arange(N) // 3
ALIKE = dict(
    zip(
        "abc",
        (RNG.normal(size=(3, 40))[:, PATIENT] + RNG.normal(0, 0.3, (3, N))).round(2),
        strict=True,
    )
)
UNLIKE = dict(zip("abc", RNG.normal(size=(3, N)).round(2), strict=True))
AGE = RNG.integers(25, 80, N)
NUMBERS = RNG.choice(900_000, 40, replace=False) + 100_000


def cycle(*cells):
    return np.resize(np.array(cells, object), N)


@pytest.fixture
def read(tmp_path):
    def read(columns, shuffled=False, missing=(), recode=(), where=(), **choices):
        frame = pd.DataFrame(UNLIKE | columns)
        frame = frame.sample(frac=1, random_state=0) if shuffled else frame
        frame.to_csv(tmp_path / "t.csv", index=False)
        table = select_rows(restate(read_table(tmp_path / "t.csv"), missing, recode), where)
        return read_dataset(table, Choices(**choices), Needs(100))

    return read


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    "labels",
    [
        PATIENT + 1,
        NUMBERS[PATIENT],
        [f"{number:x}z" for number in NUMBERS[PATIENT]],
        [f"Mrs {chr(65 + n // 8)}{chr(97 + n % 8)}ller" for n in PATIENT],
    ],
)
def test_patients_are_found_by_what_the_column_holds(read, labels, shuffled):
    data = read(ALIKE | {"больной": labels, "years": AGE[PATIENT]}, shuffled)
    assert (data.group, data.patients.max() + 1) == ("больной", 40)
    assert list(data.findings) == ["a", "b", "c", "years"]


@pytest.mark.parametrize("name", ["patient", "x"])
@pytest.mark.parametrize(
    "endings",
    [("_left", "_right", "_left"), ("-V1", "-V2", "-V3"), ("", " week 6", "_R-PIP2"), "LRL"],
)
def test_a_side_or_visit_in_the_label_makes_no_other_patient(read, name, endings):
    data = read({name: [f"P{n:02}{end}" for n, end in zip(PATIENT, cycle(*endings), strict=True)]})
    assert data.patients.tolist() == PATIENT.tolist()
    assert any("counts as patient 'P00'" in note for note in data.notes)


def test_a_site_in_the_label_joins_no_patients(read):
    data = read({"patient": [f"S{n % 4}-V{n // 4:03}" for n in PATIENT]})
    assert data.patients.tolist() == PATIENT.tolist()


def test_the_patient_comes_before_the_visit_within(read):
    assert read(ALIKE | {"v": np.arange(N) // 3, "w": np.arange(N) // 6} | {
        "d": np.repeat(AGE[:20], 6), "e": np.repeat(UNLIKE["a"][:20], 6)
    }).group == "w"  # fmt: skip


@pytest.mark.parametrize("name", ["x", "study_id"])
def test_a_count_that_a_patients_rows_repeat_stays_a_finding(read, name):
    counts = {
        "swollen": PATIENT % 20,
        "tender": np.random.default_rng(2).permutation(40)[PATIENT] % 14,
    }
    data = read(ALIKE | counts | {name: NUMBERS[PATIENT]})
    assert (data.group, list(data.findings)) == (name, ["a", "b", "c", *counts])


def test_such_a_count_is_not_taken_in_place_of_a_doubtful_column(read):
    with pytest.raises(InputError, match="'x' may name patients"):
        read(ALIKE | {"swollen": PATIENT % 10, "x": PATIENT**2})


@pytest.mark.parametrize("columns", [{"x": PATIENT}, ALIKE | {"x": AGE[PATIENT]}])
def test_a_doubt_is_a_question_with_two_answers(read, columns):
    with pytest.raises(InputError, match=r"'x' may name patients.* --group 'x'.* --group none"):
        read(columns)
    assert read(columns, group="x").group == "x"
    assert read(columns, group="none").patients.tolist() == list(range(N))


def test_measurements_counts_and_categories_are_not_patients(read):
    order = np.argsort(AGE)
    columns = {
        "x": AGE[order],
        "born": 2027 - AGE[order],
        "tender": np.random.default_rng(1).poisson(6, N),
        "week": cycle(*range(12)),
        "pressure": [f"{110 + age % 40}/80" for age in AGE],
    }
    assert read(columns).group is None


def test_a_patient_written_once_counts_for_the_rows_below(read):
    once = np.where(np.arange(N) % 3, "", PATIENT.astype(str))
    assert read({"patient": once}).patients.tolist() == PATIENT.tolist()
    later = read({"patient": once, "n": cycle(1, 2, 3)}, where=["n!=1"])
    assert later.patients.tolist() == (np.arange(80) // 2).tolist()
    with pytest.raises(InputError, match="'x' may name patients"):
        read(ALIKE | {"x": once})


@pytest.mark.parametrize(
    ("usual", "codes"),
    [
        *((AGE, [code]) for code in (999, 9999, 888, 999.9, -1, -9, -95, -99, -999)),
        (AGE, [-99, 999]),
        (AGE, [997, 998, 999]),
        (AGE % 12, [99]),
        (AGE % 12, [99, 999]),
        (AGE % 2, [9]),
        (AGE % 5 + 1, [9]),
        (UNLIKE["a"], [-99]),
        (np.abs(UNLIKE["a"]), [-1]),
    ],
)
def test_codes_for_unknown_are_refused_until_they_are_explained(read, usual, codes):
    coded = np.arange(N) % 10 == 0
    column = {"x": np.where(coded, np.resize(np.repeat(codes, 10), N), usual)}
    with pytest.raises(InputError, match=f"column 'x': .*--missing x={codes[-1]}"):
        read(column)
    found = read(column, missing=[f"x={code}" for code in codes]).findings["x"]
    np.testing.assert_array_equal(found, np.where(coded, np.nan, usual))
    kept = read(column, recode=[f"x:{code}={code}" for code in codes]).findings["x"]
    np.testing.assert_array_equal(kept, column["x"])


@pytest.mark.parametrize(
    "values", [AGE % 3 - 1, AGE % 2 * 2 - 1, AGE % 10, AGE + 20, AGE - 34, AGE % 2 * 8 + 1]
)
def test_true_values_are_not_taken_for_codes(read, values):
    assert read({"x": values}).notes == ()


def test_a_possible_code_is_named(read):
    for code in 99, 0:
        assert f"--missing x={code}" in read({"x": [code] * 9 + [*AGE[9:]]}).notes[0]


def test_a_rule_for_all_columns_spares_the_patient(read):
    data = read({"patient": PATIENT + 80, "x": [99, *AGE[1:]]}, missing=["99"])
    assert (len(data.table), data.findings["x"].isna().sum()) == (N, 1)
    with pytest.raises(InputError, match="no column 'y'"):
        read({}, missing=["y=99"])


def test_limits_among_numbers_are_refused_and_classes_are_categories(read):
    column = {"x": cycle("<5", "<5", "<5", "<5", 7, 12, ">200")}
    with pytest.raises(InputError, match=r"--recode 'x:<5=2\.5' --recode 'x:>200=200'"):
        read(column)
    found = read(column, recode=["x:<5=2.5", ">200=200"]).findings["x"]
    assert found[3:7].tolist() == [2.5, 7, 12, 200]
    assert read({"x": cycle("<5", "5-10", ">10")}).findings["x"].dtype == "category"
    with pytest.raises(InputError, match="'neg' is not a number"):
        read({"x": np.where(AGE < 65, "neg", AGE.astype(str))})


@pytest.mark.parametrize(
    ("cells", "positive"),
    [
        (("yes", "no", "Unknown"), []),
        (("yes", "no", "not done"), ["yes"]),
        (("better", "same", "pending"), ["better"]),
        (("better", "same", "9 = Not_done."), ["better"]),
        ((1, 0, "n.d."), []),
        (("X", "", "unknown"), []),
        (("x", "", "n/a"), ["X"]),
        (("PsA", "", "unknown"), ["PsA"]),
        ((1, "", "?"), ["1"]),
    ],
)
def test_outcomes_that_are_ticked_or_not_known(read, cells, positive):
    outcome = read({"y": cycle(*cells)}, outcome="y", positive=positive).outcome
    np.testing.assert_array_equal(outcome[:3], [1, 0, np.nan])


@pytest.mark.parametrize("cells", [(1, 0, 9), (1, 0, -99), ("yes", "no", "maybe")])
def test_an_outcome_that_is_neither_is_not_a_no(read, cells):
    roles = {"outcome": "y", "positive": [str(cells[0])]}
    with pytest.raises(InputError, match=f"--missing y={cells[2]}"):
        read({"y": cycle(*cells)}, **roles)
    outcome = read({"y": cycle(*cells)}, missing=[f"y={cells[2]}"], **roles).outcome
    np.testing.assert_array_equal(outcome[:3], [1, 0, np.nan])


def test_a_word_for_unknown_can_be_given_a_meaning(read):
    column = {"y": cycle("yes", "no", "unknown")}
    assert read(column, recode=["unknown=no"], outcome="y").outcome[2] == 0
    assert read(column, recode=["y:unknown=unknown"]).findings["y"][2] == "unknown"


def test_gaps_among_the_rows_chosen_are_no_ticks(read):
    data = read({"x": cycle("yes", "", "no"), "n": cycle(1, 1, 2)}, where=["n=1"])
    assert data.left_out["x"] == "has one value only"
