import json
import weakref
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rascan.companions.psa import figures, training
from rascan.companions.psa.cohort import Request, read_cohort
from rascan.companions.psa.fitting import fit_score
from rascan.companions.psa.model import load_model, save_model
from rascan.companions.psa.scoring import check_scores, score_table
from rascan.core.errors import InputError
from rascan.core.tables import read_table
from tests.companions.psa.cases import clinic, written


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("score")


@pytest.fixture(scope="module")
def table(folder):
    return lambda columns: read_table(written(folder / "table.csv", columns))


@pytest.fixture(scope="module")
def cohort(table):
    return read_cohort(table(clinic(300)), "rating", Request("psa"))


@pytest.fixture(scope="module")
def fitted(cohort):
    return fit_score(cohort, resamples=20)


def test_points_recover_the_planted_rule_in_its_own_units(fitted):
    swollen, dactylitis, kind = fitted.score.terms
    assert fitted.score.start == pytest.approx(20, abs=2)
    assert (swollen.points_per_unit, swollen.reference) == (pytest.approx(4, abs=0.3), 0)
    assert dactylitis.points == pytest.approx({"no": 0, "yes": 15}, abs=1.5)
    assert kind.points == pytest.approx({"guttate": 0, "plaque": 0, "pustular": 12}, abs=1.5)
    assert fitted.selected["kind"] == 1
    assert fitted.selected["age"] < 0.5


def test_repeated_visits_do_not_narrow_the_interval_of_a_checked_score(fitted, table):
    def width(visits, named=True):
        rows = table({name: np.repeat(cells, visits) for name, cells in clinic(seed=1).items()})
        patients = rows.text("Patient ID").tolist() if named else [""] * len(rows)
        auc = check_scores(score_table(fitted.score, rows), rows, "psa", patients=patients).auc
        return auc.high - auc.low

    assert width(4) == pytest.approx(width(1), rel=0.02)
    assert width(4, named=False) == pytest.approx(width(1) / 2, rel=0.02)


def test_one_fold_is_in_memory_at_a_time(cohort, monkeypatch):
    alive, others = weakref.WeakSet(), []

    def counted(*arguments):
        others.append(len(alive))
        alive.add(made := training.Training(*arguments))
        return made

    monkeypatch.setattr(figures, "Training", counted)
    fit_score(cohort, resamples=1)
    assert others == [0] * figures.N_FOLDS


def test_the_reported_error_is_that_on_new_patients(fitted, table):
    new = clinic(500, seed=1)
    error = score_table(fitted.score, table(new)).totals - new["rating"]
    assert np.abs(error).mean() == pytest.approx(fitted.mean_absolute_error, rel=0.15)
    assert abs(error.mean()) < 1


def test_fewer_findings_cost_accuracy_and_a_category_counts_once(cohort):
    fits = [fit_score(cohort, most, resamples=2) for most in (1, 2, 3)]
    assert [len(fit.score.terms) for fit in fits] == [1, 2, 3]
    assert [sum(fit.selected.values()) for fit in fits] == [1, 2, 3]
    assert (np.diff([fit.accuracy.correlation for fit in fits]) > 0.03).all()


def test_a_finding_far_from_zero_counts_from_a_typical_value(table):
    columns = clinic()
    columns["ph"] = (7.45 - columns.pop("swollen") / 100).round(2)
    score = fit_score(read_cohort(table(columns), "rating", Request()), resamples=1).score
    assert score.terms[0].reference == pytest.approx(7.4, abs=0.011)
    assert score.terms[0].points_per_unit == pytest.approx(-400, rel=0.1)
    assert score_table(score, table(columns)).totals.mean() == pytest.approx(
        columns["rating"].mean(), abs=0.05
    )


def test_a_category_of_one_patient_is_worth_what_an_empty_cell_is(table):
    columns = clinic()
    columns["kind"] = ["plaqe", *columns["kind"][1:]]
    columns["rating"][0] = 100
    score = fit_score(read_cohort(table(columns), "rating", Request()), resamples=1).score
    (kind,) = (term for term in score.terms if term.finding == "kind")
    assert 0 < kind.points["plaqe"] == kind.points_if_empty < kind.points["pustular"]
    assert np.isfinite(score_table(score, table(columns)).totals).all()


def test_a_score_of_noise_is_called_useless(table):
    noise = read_cohort(table(clinic()), "rating", Request(columns=["age,crp"]))
    assert "no better than chance" in fit_score(noise, resamples=1).data.notes[-1]


def test_contributions_spellings_and_empty_cells(fitted, table):
    swollen, dactylitis, kind = fitted.score.terms
    rows = {
        "KIND": ["pustular", " Pustular", "", "", "plaque"],
        "Swollen": [3, "3.0", 3, "", 80],
        "dactylitis": ["yes", "1.0", "TRUE", "", "N"],
        "remark": ["-", "-", "-", "absent today", "-"],
    }
    scored = score_table(fitted.score, table(rows))
    points = [3 * swollen.points_per_unit, dactylitis.points["yes"], kind.points["pustular"]]
    assert scored.contributions[:2].tolist() == [points, points]
    assert scored.totals[0] == pytest.approx(fitted.score.start + sum(points))
    assert scored.contributions[2, 2] == kind.points_if_empty == pytest.approx(4, abs=1)
    assert np.isnan(scored.totals[3])
    far, blank, partial = scored.notes
    assert "'swollen' is far outside what training saw (0 to 10) in line 6" in far
    assert "No score for line 5" in blank
    assert "points in line 4" in partial


def test_a_model_file_gives_back_the_same_score(fitted, tmp_path):
    save_model(tmp_path / "model.json", (fitted.score,))
    assert load_model(tmp_path / "model.json") == (fitted.score,)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2', "format version 2"),
        ("rascan psa model", "other", "not a model file"),
        ('"reference": 0.0', '"reference": NaN', r"damaged at scores\.0\.terms\.0"),
        ('"high": 100.0', '"high": -5', "damaged at scores.0.scale"),
    ],
)
def test_a_newer_foreign_or_damaged_model_is_refused(fitted, tmp_path, old, new, cause):
    path = tmp_path / "model.json"
    save_model(path, (fitted.score,))
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        load_model(path)


@given(
    st.recursive(
        st.none() | st.floats() | st.text(max_size=3),
        lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["terms", "scale"]), inner),
        max_leaves=4,
    )
)
def test_any_other_content_is_refused_with_a_message(folder, scores):
    path = folder / "odd.json"
    path.write_text(json.dumps({"format": "rascan psa model", "version": 1, "scores": scores}))
    with pytest.raises(InputError, match="damaged"):
        load_model(path)


@pytest.mark.parametrize(("yes", "no"), [("x", ""), ("yes", ""), ("Present", "absent")])
def test_ticks_and_words_give_the_scores_of_a_clean_table(table, folder, yes, no):
    def scores(columns):
        fitted = fit_score(read_cohort(table(columns), "rating", Request()), resamples=1)
        save_model(folder / "ticks.json", (fitted.score,))
        return score_table(*load_model(folder / "ticks.json"), table(columns)).totals

    columns = clinic()
    swollen, ticks = columns["swollen"][2:], np.where(columns["dactylitis"] == "yes", yes, no)
    messy = columns | {"swollen": ["n.d.", "unknown", *swollen], "dactylitis": ticks}
    assert scores(messy) == pytest.approx(scores(columns | {"swollen": ["", "", *swollen]}))


def test_grades_count_from_the_lowest(table):
    columns = clinic()
    columns["dactylitis"] = np.where(columns["dactylitis"] == "yes", 1, 2)
    score = fit_score(read_cohort(table(columns), "rating", Request()), resamples=1).score
    assert {term.finding: term for term in score.terms}["dactylitis"].reference == 1


def test_a_cohort_too_large_to_tune_on_gets_the_same_score(cohort, fitted, monkeypatch):
    monkeypatch.setattr(training, "MAX_TUNING_ROWS", 150)
    swollen, *_ = terms = fit_score(cohort, resamples=1).score.terms
    assert [term.finding for term in terms] == [term.finding for term in fitted.score.terms]
    assert swollen.points_per_unit == pytest.approx(4, abs=0.3)
    visits = replace(cohort.sample, patients=np.arange(300) // 3).thinned(150, seed=0)
    assert np.unique(visits.patients, return_counts=True)[1].tolist() == [3] * 50
