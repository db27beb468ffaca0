from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import brentq
from sklearn.linear_model import Lasso
from sklearn.metrics import roc_curve
from sklearn.svm import LinearSVC

from rascan.companions.psa import RankingSVM
from rascan.companions.psa.cohort import Request, read_cohort
from rascan.companions.psa.figures import (
    cross_validation,
    gain_interval,
    influence_on_gain,
    sensitivity,
)
from rascan.companions.psa.methods import Method
from rascan.companions.psa.study import evaluate
from rascan.companions.psa.training import STRENGTHS, PenaltyPath, Training
from rascan.core.stats import Z95, compare_aucs, roc_auc
from rascan.core.tables import read_table
from tests.companions.psa.cases import clinic, sample, written


@pytest.fixture
def training():
    return Training(sample())


def test_the_study_fits_the_same_ranking_svm_as_the_estimator(training):
    fit = training.tuned(Method.RANKING_SVM, 15)
    expected = RankingSVM(15, fit.C).fit(training.columns, training.sample.rating).coef_
    assert fit.weights == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("method", "delta"), [(Method.REGRESSION, 15), (Method.SVR, 0)])
def test_regression_and_an_svr_without_a_tube_are_the_lasso(training, method, delta):
    fit = training.path(method, delta).at(0.1)
    lasso = Lasso(1 / (2 * fit.C * len(training.columns)), tol=1e-10)
    expected = lasso.fit(training.columns, training.sample.rating).coef_
    assert fit.weights == pytest.approx(expected, abs=1e-6)


def test_the_svr_meets_the_conditions_for_its_minimum(training):
    fit = training.path(Method.SVR, 15).at(0.1)
    error = training.sample.rating - training.columns @ fit.weights

    def beyond_tube(intercept):
        return np.sign(error - intercept) * np.maximum(np.abs(error - intercept) - 7.5, 0)

    pull = (
        2 * fit.C * beyond_tube(brentq(lambda b: beyond_tube(b).sum(), 0, 100)) @ training.columns
    )
    used = fit.weights != 0
    assert pull[used] == pytest.approx(np.sign(fit.weights[used]), abs=1e-4)
    assert np.abs(pull[~used]).max() < 1


def test_the_diagnosis_svm_is_linear_svc_on_the_rows_that_have_a_diagnosis():
    whole = sample()
    training = Training(replace(whole, diagnosis=np.r_[[np.nan] * 10, whole.diagnosis[10:]]))
    fit = training.path(Method.DIAGNOSIS_SVM, 15).at(0.1)
    # LinearSVC penalises its intercept too, the less the larger its scaling.
    peer = LinearSVC(
        penalty="l1", C=fit.C, tol=1e-6, intercept_scaling=1e3, max_iter=10**5, random_state=0
    )
    expected = peer.fit(training.columns[10:], whole.diagnosis[10:]).coef_[0]
    assert fit.weights == pytest.approx(expected, abs=1e-3)


def test_held_out_rows_have_no_part_in_scaling_imputation_or_the_choice_of_c():
    whole = sample()
    whole.values[::7, 0] = np.nan
    before = next(cross_validation(whole, seed=0))
    whole.values[before.rows] *= 50
    whole.rating[before.rows] = 100 - whole.rating[before.rows]
    after = next(cross_validation(whole, seed=0))
    for method in Method:
        first, second = (fold.training.tuned(method, 15) for fold in (before, after))
        assert (first.C, first.weights.tolist()) == (second.C, second.weights.tolist())


def test_a_dominant_finding_does_not_hide_the_weak_ones():
    values = np.random.default_rng(0).normal(size=(300, 12))
    dominated = replace(sample(300), values=values, rating=values @ [15, *[1] * 11])
    assert Training(dominated).tuned(Method.REGRESSION, 15).weights.all()


def test_visits_of_one_patient_stay_together_in_folds_and_resamples():
    visits = replace(sample(), patients=np.arange(90) // 3)
    for fold in cross_validation(visits, seed=0):
        assert not set(fold.held_out.patients) & set(fold.training.sample.patients)
    copies = np.bincount(visits.resampled(seed=0).patients)
    assert (copies % 3 == 0).all()
    assert copies.max() > 3


def test_the_interval_of_the_gain_is_delongs_and_repeated_rows_do_not_narrow_it():
    one = sample(400)
    scores, ill = one.values[:, 0], one.diagnosis == 1
    gain = roc_auc(ill, scores) - roc_auc(ill, one.rating)
    interval = gain_interval(gain, influence_on_gain(scores, one), one.patients)
    z = compare_aucs(ill, scores, one.rating)[0]
    assert interval.high - gain == pytest.approx(Z95 * gain / z, rel=0.01)

    twice = one.take(np.arange(800) // 2)
    repeated = gain_interval(gain, influence_on_gain(twice.values[:, 0], twice), twice.patients)
    assert repeated.high == pytest.approx(interval.high)


def test_noise_scores_no_better_than_chance(tmp_path):
    rng = np.random.default_rng(0)
    columns = {name: clinic()[name] for name in ("rating", "psa")}
    columns |= {f"noise{k}": rng.normal(size=120).round(2) for k in range(40)}
    table = read_table(written(tmp_path / "noise.csv", columns))
    steps = []
    study = evaluate(read_cohort(table, "rating", Request("psa")), 2, 0, lambda *s: steps.append(s))
    assert all(abs(study.methods[method].correlation.mean) < 0.25 for method in Method)
    assert study.auc_gain.high < 0
    assert steps == [(0, 2), (1, 2), (2, 2)]


@pytest.mark.parametrize(("healthy", "decimals"), [(50, 9), (53, 9), (7, 9), (50, 0), (64, 0)])
def test_sensitivity_lies_on_scikit_learns_roc_curve(healthy, decimals):
    ill = np.arange(healthy + 30) >= healthy
    scores = (np.random.default_rng(0).normal(size=len(ill)) + ill).round(decimals)
    false_rate, true_rate, _ = roc_curve(ill, scores)
    assert sensitivity(ill, scores) == pytest.approx(np.interp(0.1, false_rate, true_rate))


@pytest.mark.parametrize("method", Method)
def test_the_rough_path_stays_by_the_exact_one(training, method):
    single = training.columns.astype(np.float32)
    rough = PenaltyPath(single, training.sample, method, 15).descending()
    exact = training.path(method, 15)
    for strength, solution in zip(STRENGTHS[:10], rough, strict=False):
        weights = exact.at(strength).weights
        assert np.linalg.norm(solution[: len(weights)] - weights) < 0.05 * np.linalg.norm(weights)
