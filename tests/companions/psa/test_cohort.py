import numpy as np
import pytest

from rascan.companions.psa import findings
from rascan.companions.psa.cohort import Request, read_cohort, read_cohorts
from rascan.companions.psa.rating import Scale
from rascan.core.errors import InputError
from rascan.core.tables import read_table
from tests.companions.psa.cases import clinic, written

CLINIC = clinic()
RATING, FINDINGS = CLINIC["rating"], ("swollen", "dactylitis", "kind", "age", "crp")


@pytest.fixture
def read(tmp_path):
    def described(changes=None, **request):
        table = read_table(written(tmp_path / "clinic.csv", CLINIC | (changes or {})))
        return read_cohort(table, "Rating", Request(**request)).description

    return described


def test_identifiers_and_the_diagnosis_are_never_findings(read):
    assert read(diagnosis="psa").findings == FINDINGS
    assert read().findings == FINDINGS
    assert read(diagnosis="psa", columns=["psa,age,rating"]).findings == ("age",)
    assert "years since diagnosis" in read({"years since diagnosis": RATING % 7}).findings


def test_repeated_patients_are_grouped_unasked_but_sites_are_not(read):
    assert read({"Patient ID": np.arange(120) // 3}).patients == 40
    assert read({"site id": np.arange(120) // 3}).patients == 120


def test_a_true_99_among_like_values_is_no_code(read):
    assert not read({"age": [99, *CLINIC["age"][1:]]}).notes


def test_a_finding_in_a_second_unit_is_asked_for_once(read):
    assert read({"crp mg/dl": CLINIC["crp"] / 10}).left_out["crp mg/dl"] == "says the same as 'crp'"


def test_leaks_of_the_diagnosis_and_of_the_rating_are_pointed_out(read):
    leaks = read({"treated": CLINIC["psa"], "grade": RATING // 3}, diagnosis="psa").leaks
    assert {(leak.column, leak.predicts) for leak in leaks} == {
        ("treated", "psa"),
        ("grade", "rating"),
    }


@pytest.mark.parametrize(("divisor", "delta"), [(10, 1.5), (100, 0.15)])
def test_delta_follows_the_scale_and_finds_the_same_pairs(read, divisor, delta):
    data = read({"rating": RATING / divisor})
    assert (data.scale, data.delta, data.pairs) == (Scale(0, 100 / divisor), delta, read().pairs)


def test_another_scale_can_be_stated(read):
    assert read({"rating": 2 * RATING - 100}, scale=Scale(-100, 100)).delta == 30
    assert read({"rating": 2 * RATING - 100}, delta=30).pairs == read().pairs


@pytest.mark.parametrize(
    ("changes", "request_", "note"),
    [
        ({"rating": 100 - RATING}, {"diagnosis": "psa"}, "taken as healthier"),
        ({}, {"diagnosis": "psa", "higher_is": "healthier"}, "suggests worse"),
        ({"psa": np.arange(120) % 2}, {"diagnosis": "psa"}, "not clearly related"),
        ({"rating": ["", *RATING[1:]]}, {}, "Left out 1 of 120 rows"),
        ({"Patient ID": np.arange(120) // 2}, {}, "visits of one patient"),
        ({"chart id": np.arange(120) // 2}, {}, "share their 'chart id'"),
        ({"rating": RATING // 25 + 1}, {}, "read as 0 to 10, though it only reaches 4"),
        ({"age": [650, *CLINIC["age"][1:]]}, {}, "line 2, column 'age': 650 is far from"),
        ({"kind": ["plaqe", *CLINIC["kind"][1:]]}, {}, "rows have them: 'plaqe' in 'kind'"),
        ({"Pain VAS": RATING % 9}, {}, "named like ratings: 'Pain VAS'"),
        ({}, {"diagnosis": "kind", "positive": ["Pustular"]}, "count as no."),
        ({"who": ["", *range(119)]}, {"patient": "who"}, "1 of 120 rows, in which 'who' is empty"),
    ],
)
def test_what_was_assumed_is_said(read, changes, request_, note):
    assert note in " ".join(read(changes, **request_).notes)
    assert not read(diagnosis="psa").notes


@pytest.mark.parametrize(
    ("changes", "request_", "cause"),
    [
        ({"rating": [999, *RATING[1:]]}, {}, "line 2, column 'rating': 999 is outside 0 to 100"),
        ({"rating": [999, *RATING[1:]]}, {"delta": 15}, "line 2, .* 999 is outside"),
        ({"rating": [55, *RATING[1:] / 10]}, {}, "55 is outside 0 to 10\\."),
        ({"rating": RATING - 50}, {}, "--scale LOW HIGH"),
        ({}, {"scale": Scale(0, 10)}, "correct --scale"),
        ({"rating": [50] * 110 + [""] * 10}, {}, "'rating' is constant"),
        ({"rating": [*RATING[:12], *[""] * 108]}, {}, "12 patients with a rating"),
        ({}, {"diagnosis": "kind"}, "--positive"),
        ({}, {"diagnosis": "kind", "positive": ["PsA"]}, "No row .* has 'PsA'"),
        ({}, {"positive": ["yes"]}, "needs --diagnosis"),
        ({"psa": [1, 1, *[0] * 118]}, {"diagnosis": "psa"}, "2 patients with the disease"),
        ({"swollen": [999, 999, *CLINIC["swollen"][2:]]}, {}, "999 is far .*0 to 10.*1 more"),
        ({"swollen": [-99] * 70 + [0, 1] * 25}, {}, "-99 is far .* If it means unknown"),
        ({"age": [-9, *CLINIC["age"][1:]]}, {}, "'age': -9 is far .* If it means unknown"),
        ({"remark": ["a", "b", *[""] * 118]}, {"columns": ["remark"]}, "'remark' has too few rows"),
        ({}, {"diagnosis": "rating"}, "given twice"),
    ],
)
def test_refusals_name_the_cause(read, changes, request_, cause):
    with pytest.raises(InputError, match=cause):
        read(changes, **request_)


def test_too_large_a_table_is_refused(read, monkeypatch):
    monkeypatch.setattr(findings, "MAX_COLUMNS", 5)
    with pytest.raises(InputError, match="Pick some with --columns"):
        read()


def test_two_ratings_keep_their_own_scales_and_are_not_each_others_findings(tmp_path):
    table = read_table(written(tmp_path / "two.csv", CLINIC | {"own": CLINIC["age"] % 11}))
    both = [cohort.description for cohort in read_cohorts(table, ["rating", "own"], Request())]
    assert [(data.delta, data.findings) for data in both] == [(15, FINDINGS), (1.5, FINDINGS)]
    with pytest.raises(InputError, match="One --delta cannot suit"):
        read_cohorts(table, ["rating", "own"], Request(delta=5))


@pytest.mark.parametrize("name", ["Patient ID", "Study ID", "Name"])
def test_a_row_number_in_front_does_not_hide_repeated_patients(tmp_path, name):
    rest = {column: CLINIC[column] for column in ("rating", *FINDINGS)}
    columns = {"id": range(120), name: np.arange(120) // 3, **rest}
    table = read_table(written(tmp_path / "visits.csv", columns))
    assert read_cohort(table, "rating", Request()).description.patients == 40


@pytest.mark.parametrize(
    ("ill", "well", "positive"), [("PsA", "PsO", ["PsA"]), ("present", "absent", [])]
)
def test_an_unknown_diagnosis_is_not_a_negative_one(tmp_path, ill, well, positive):
    words = ["Unknown", "pending", *np.where(CLINIC["psa"] == "yes", ill, well)[2:]]
    table = read_table(written(tmp_path / "clinic.csv", CLINIC | {"psa": words}))
    truth = read_cohort(table, "rating", Request("psa", positive)).sample.diagnosis
    np.testing.assert_array_equal(truth, [np.nan, np.nan, *(CLINIC["psa"][2:] == "yes")])


def test_repeated_visits_do_not_turn_chance_into_a_direction(read):
    rating = np.tile(np.arange(10, 70), 2) - 4 * (ill := np.arange(120) < 60)
    once = CLINIC | {"rating": rating, "psa": np.where(ill, "yes", "no")}
    visits = {name: np.repeat(cells, 9) for name, cells in once.items()}
    assert read(visits, diagnosis="psa", patient="Patient ID").higher_is == "worse"
    assert read(visits, diagnosis="psa", patient="none").higher_is == "healthier"
