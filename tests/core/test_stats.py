import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, sem
from sklearn.metrics import roc_auc_score
from statsmodels.formula.api import ols
from statsmodels.stats import inter_rater
from statsmodels.stats.anova import anova_lm

from rascan.core import stats
from rascan.core.errors import InputError
from rascan.core.folds import stratified_folds


@pytest.fixture(scope="module")
def agreement(reference_data):
    return lambda name: pd.read_csv(reference_data / "tables" / "agreement" / f"{name}.csv")


@pytest.fixture(scope="module")
def in_r(agreement):
    expected = agreement("expected").set_index("name")["value"]
    return lambda *names: pytest.approx([expected[name] for name in names], abs=1e-9)


def test_delong_matches_r(agreement, in_r):
    rows = agreement("aSAH")
    area = stats.auc_interval(poor := rows.outcome == "Poor", rows.s100b)
    assert [area.value, area.low, area.high] == in_r(
        "s100b_auc", "s100b_delong_lo", "s100b_delong_hi"
    )
    test = stats.compare_aucs(poor, rows.s100b, rows.wfns)
    assert list(test) == in_r("s100b_vs_wfns_z", "s100b_vs_wfns_p")


@pytest.mark.parametrize("model", [1, 2, 3])
def test_iccs_match_r(agreement, in_r, model):
    ratings = agreement("shrout_fleiss1979")
    found = [stats.icc(ratings, model, average).value for average in (False, True)]
    assert found == in_r(f"icc{model}_1", f"icc{model}_k")


def test_kappas_match_r(agreement, in_r):
    diagnoses, vision = agreement("fleiss1971_diagnoses"), agreement("stuart1953_vision")
    found = [
        stats.fleiss_kappa(diagnoses),
        stats.cohen_kappa(diagnoses.rater1, diagnoses.rater2),
        *(stats.cohen_kappa(*vision.T.values, kind) for kind in (None, "linear", "quadratic")),
    ]
    assert [kappa.value for kappa in found] == in_r(
        "fleiss_kappa", "cohen_rater1_rater2", "vision_cohen", "vision_linear", "vision_quadratic"
    )


def test_kappas_match_statsmodels_on_generated_ratings():
    rng = np.random.default_rng(0)
    ratings = (rng.integers(4, size=(80, 1)) + rng.integers(-1, 2, (80, 3))).clip(0, 3)
    counts = inter_rater.aggregate_raters(ratings)[0]
    assert stats.fleiss_kappa(ratings).value == pytest.approx(inter_rater.fleiss_kappa(counts))
    table = inter_rater.to_table(ratings[:, :2])[0]
    for weights in (None, "linear", "quadratic"):
        expected = inter_rater.cohens_kappa(table, wt=weights).kappa
        assert stats.cohen_kappa(*ratings.T[:2], weights).value == pytest.approx(expected)


def test_iccs_match_an_analysis_of_variance_on_generated_ratings():
    rng = np.random.default_rng(0)
    ratings = 2 * rng.normal(size=(12, 1)) + rng.normal(size=(1, 4)) + rng.normal(size=(12, 4))
    long = pd.DataFrame(ratings).rename_axis("joint").reset_index().melt("joint", var_name="rater")
    joints, raters, rest = anova_lm(ols("value ~ C(joint) + C(rater)", long).fit())["mean_sq"]
    within = anova_lm(ols("value ~ C(joint)", long).fit())["mean_sq"].iloc[-1]
    assert [stats.icc(ratings, model).value for model in (1, 2, 3)] == pytest.approx(
        [
            (joints - within) / (joints + 3 * within),
            (joints - rest) / (joints + 3 * rest + 4 * (raters - rest) / 12),
            (joints - rest) / (joints + 3 * rest),
        ]
    )


def test_delong_matches_a_count_of_every_pair_on_generated_scores():
    rng = np.random.default_rng(0)
    truth = rng.random(120) < 0.4
    first, second = (np.round(gain * truth + rng.normal(size=120), 1) for gain in (1, 0.4))
    wins, others = ((np.sign(s[truth, None] - s[~truth]) + 1) / 2 for s in (first, second))

    def error(pairs):
        return np.hypot(sem(pairs.mean(axis=0)), sem(pairs.mean(axis=1)))

    area, half = stats.auc_interval(truth, first), 1.959964 * error(wins)
    assert [area.low, area.high] == pytest.approx([wins.mean() - half, wins.mean() + half])
    z, _ = stats.compare_aucs(truth, first, second)
    assert z == pytest.approx((wins - others).mean() / error(wins - others))


def test_the_icc_interval_covers_the_truth_with_uneven_repeats():
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        scans = 2 * rng.normal(size=(20, 1)) + rng.normal(size=(20, 3))
        scans[:12, 2] = np.nan
        found = stats.icc(scans)
        covered.append(found.low < 4 / 5 < found.high)
    assert 0.92 < np.mean(covered) < 0.98


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 4)), max_size=30))
def test_roc_area_and_curve_agree_with_scikit_learn_despite_ties(rows):
    truth, scores = map(np.array, zip(*rows, (True, 1), (False, 2), strict=True))
    false_rate, true_rate, thresholds = stats.roc_curve(truth, scores)
    assert stats.roc_auc(truth, scores) == pytest.approx(roc_auc_score(truth, scores))
    assert np.trapezoid(true_rate, false_rate) == pytest.approx(roc_auc_score(truth, scores))
    np.testing.assert_allclose(true_rate, (scores[truth] > thresholds[:, None]).mean(axis=1))


@pytest.mark.parametrize("successes", [0, 7, 20])
def test_wilson_agrees_with_scipy(successes):
    found = stats.wilson_interval(successes, 20)
    expected = binomtest(successes, 20).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    "interval",
    [
        lambda rows, groups: stats.auc_interval(rows[:, 0] > 0, rows[:, 1], groups),
        lambda rows, groups: stats.share_interval(rows[:, 0] > 0, groups),
        lambda rows, groups: stats.share_interval(rows[:, 0] < 99, groups),
        lambda rows, groups: stats.cohen_kappa(*(rows > 0).T, groups=groups),
        lambda rows, groups: stats.fleiss_kappa(rows > 0, groups),
        lambda rows, groups: stats.icc(rows, groups=groups),
    ],
)
def test_copies_of_a_patients_row_do_not_narrow_an_interval(interval):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(100, 1)) + rng.normal(size=(100, 2))
    once = interval(rows, None)
    assert interval(rows, np.arange(100)) == once
    copied = interval(np.tile(rows, (4, 1)), np.arange(400) % 100)
    assert copied.high - copied.low == pytest.approx(once.high - once.low, rel=0.03)


def test_the_roc_areas_interval_covers_the_truth_where_a_patients_rows_are_alike():
    rng, groups, covered = np.random.default_rng(0), np.arange(300) // 5, []
    for _ in range(400):
        risk, scores = rng.normal(size=(2, 60))[:, groups] + 0.5 * rng.normal(size=(2, 300))
        found = (stats.auc_interval(risk > 0, scores, each) for each in (groups, None))
        covered.append([area.low < 0.5 < area.high for area in found])
    by_patient, by_row = np.mean(covered, axis=0)
    assert by_row < 0.85
    assert 0.92 < by_patient < 0.98


def test_holm():
    adjusted = stats.holm([0.01, np.nan, 0.04, 0.03, 0.7])
    np.testing.assert_allclose(adjusted, [0.04, np.nan, 0.09, 0.09, 0.7])


def test_what_is_undefined_is_nan():
    assert np.isnan(stats.roc_auc([True, True], [1, 2]))
    assert np.isnan(stats.icc(np.ones((5, 2))).value)
    assert np.isnan(stats.cohen_kappa(["a", "a"], ["a", "a"]).value)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 15)), max_size=60), st.integers(0, 99))
def test_folds_test_every_row_once_and_never_split_a_patient(rows, seed):
    labels, patients = map(np.array, zip(*rows, *((True, n) for n in range(5)), strict=True))
    folds = stratified_folds(labels, patients, 5, seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(labels)))
    for train, test in folds:
        assert len(test) > 0
        assert len(train) + len(test) == len(labels)
        assert not set(patients[train]) & set(patients[test])


def test_folds_share_out_the_classes_and_depend_on_the_seed():
    labels = np.arange(72) < 46
    folds = stratified_folds(labels)
    assert {labels[test].sum() for _, test in folds} == {9, 10}
    assert {(~labels[test]).sum() for _, test in folds} == {5, 6}
    assert set(folds[0][1]) != set(stratified_folds(labels, seed=1)[0][1])
    with pytest.raises(InputError, match="3 groups cannot be split into 5 folds"):
        stratified_folds(labels, np.arange(72) % 3)


@pytest.mark.parametrize(
    ("numbers", "form", "text"),
    [
        ((0.812, 0.7, 0.9), "", "0.81 (0.70 to 0.90)"),
        ((-0.001, -0.2, 0.2), "+.2f", "+0.00 (-0.20 to +0.20)"),
        ((0.125, 0.051, 0.249), ".1%", "12.5% (5 to 25)"),
        ((0.5, 0.5, 0.5), ".2f", "0.50"),
        ((0.5, np.nan, np.nan), ".2f", "0.50"),
        ((np.nan,) * 3, ".2f", "–"),
    ],
)
def test_an_estimate_prints_with_its_interval(numbers, form, text):
    assert format(stats.Estimate(*numbers), form) == text
