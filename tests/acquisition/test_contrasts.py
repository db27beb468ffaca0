"""The statistics of a trial, against other calculations and against their own promises."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.power import TTestIndPower

from benchmarks import campaign_trial as campaign
from rascan.acquisition.study import contrasts
from rascan.acquisition.study.contrasts import Patients, compare_arms, compare_imputed

ARMS = np.array([0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 2, 2, 2])
SITES = np.array([0, 0, 0, 1, 1, 0, 0, 0, 0, 0, 1, 0, 1, 1])
SEVERITY = np.array([2, 1.5, 2.5, 3, 1, 2, 2.25, 1.25, 3, 1.75, 2.5, 2, 1.5, 2.75])
CHANGE = np.array([0.1, -0.2, -0.3, 0, 0.5, -0.9, -0.4, 0.1, -1.6, -0.7, -0.5, -1.2, -0.3, -1.1])


def figures(contrast):
    return contrast.difference, contrast.low, contrast.high, contrast.p


def test_a_small_trial_is_as_in_r():
    """estimatr 1.0.6: lm_robust(y ~ arm + site + severity, clusters = id, se_type = "CR2")."""
    found = compare_arms(CHANGE, Patients(ARMS, SITES, SEVERITY)).contrasts
    assert figures(found[1]) == pytest.approx(
        (-0.5216436127, -0.9723724667, -0.0709147587, 0.0293068387), abs=1e-8
    )
    assert figures(found[2]) == pytest.approx(
        (-0.9625050854, -1.4507248382, -0.4742853327, 0.0058956369), abs=1e-8
    )


@pytest.mark.parametrize("seed", range(5))
def test_differences_and_errors_are_those_of_statsmodels(seed):
    rng = np.random.default_rng(seed)
    arms, sites, severity = rng.integers(3, size=80), rng.integers(4, size=80), rng.random(80)
    change = rng.normal(severity - arms / 2, 1 + arms)
    terms = [np.ones(80), arms[:, None] == [1, 2], sites[:, None] == [1, 2, 3], severity]
    theirs = OLS(change, np.column_stack(terms)).fit(cov_type="HC2")
    ours = compare_arms(change, Patients(arms, sites, severity))
    design = contrasts._design(Patients(arms, sites, severity), np.ones(80, bool))
    quantiles = stats.t.ppf(0.975, contrasts._weights_and_freedom(design)[1])
    assert ours.residual_sd == pytest.approx(theirs.scale**0.5)
    for arm, found in ours.contrasts.items():
        assert found.difference == pytest.approx(theirs.params[arm])
        assert found.high - found.difference == pytest.approx(quantiles[arm - 1] * theirs.bse[arm])


def test_unadjusted_the_error_is_welchs():
    change, arms = CHANGE[:10], np.repeat([0, 1], 5)
    found = compare_arms(change, Patients(arms, SITES[:10], SEVERITY[:10]).unadjusted())
    welch = stats.ttest_ind(change[5:], change[:5], equal_var=False)
    assert found.contrasts[1].p == pytest.approx(2 * stats.t.sf(abs(welch.statistic), 8))


def test_a_sites_only_patient_and_an_arms_only_patient_change_nothing():
    more = Patients(np.r_[ARMS, 1, 3], np.r_[SITES, 2, 0], np.r_[SEVERITY, 2, 2])
    found = compare_arms(np.r_[CHANGE, 40, -40], more).contrasts
    usual = compare_arms(CHANGE, Patients(ARMS, SITES, SEVERITY)).contrasts
    assert list(found) == [1, 2]
    assert figures(found[1]) == pytest.approx(figures(usual[1]))


def test_arms_that_are_sites_are_told_and_not_adjusted_away():
    found = compare_arms(CHANGE, Patients(ARMS, ARMS, SEVERITY))
    assert found.is_confounded
    assert found.contrasts == compare_arms(CHANGE, Patients(ARMS, 0 * ARMS, SEVERITY)).contrasts


def test_patients_of_unknown_severity_still_count():
    patients = Patients(ARMS, SITES, np.where(np.arange(14) % 4 == 1, np.nan, SEVERITY))
    first, second = (
        compare_arms(CHANGE + shift * (np.arange(14) == 5), patients).contrasts[1].difference
        for shift in (0, 1)
    )
    assert second > first + 0.05


@given(st.integers(0, 10**6), st.integers(1, 14))
def test_any_small_trial_gives_an_interval_or_nothing(seed, count):
    rng = np.random.default_rng(seed)
    severity, *changes = np.where(
        rng.random((3, count)) < 0.2, np.nan, rng.integers(0, 3, (3, count))
    )
    patients = Patients(rng.integers(0, 3, count), rng.integers(0, 3, count), severity)
    for fit in compare_arms(changes[1], patients), compare_imputed(np.transpose(changes), patients):
        for each in fit.contrasts.values():
            assert each.low <= each.difference <= each.high


def test_imputation_mends_what_leaving_after_a_poor_visit_spoils():
    rng = np.random.default_rng(0)
    arms = np.arange(4000) % 2
    early = rng.normal(-0.5 * arms)
    late = np.where(early > 0.3, np.nan, early + rng.normal(0, 0.3, 4000))
    patients = Patients(arms, 0 * arms, rng.normal(size=4000))
    assert compare_arms(late, patients).contrasts[1].low > -0.35
    imputed = compare_imputed(np.column_stack([early, late]), patients).contrasts[1]
    assert imputed.low < -0.5 < imputed.high < -0.35


@pytest.mark.parametrize("size", [0.2, 0.5, 1, 1.5, 4])
def test_the_patients_needed_are_the_t_tests(size):
    exact = TTestIndPower().solve_power(size, alpha=0.05, power=0.8)
    assert contrasts.patients_needed(-3 * size, 3) == np.ceil(exact)


def test_the_mean_and_the_correlation_are_scipys():
    gappy, pearson = np.r_[CHANGE, np.nan], stats.pearsonr(CHANGE, SEVERITY)
    found, mean = contrasts.correlation(gappy, np.r_[SEVERITY, 1]), contrasts.mean_of(gappy)
    assert (found.low, found.high) == pytest.approx(pearson.confidence_interval())
    assert (mean.low, mean.high) == pytest.approx(
        stats.ttest_1samp(CHANGE, 0).confidence_interval()
    )
    assert contrasts.standardised_response(np.array([-1.0, -2, -3])).value == -2


@pytest.mark.parametrize("effect", [0, campaign.DRAWN_EFFECT])
def test_one_trial_in_twenty_misses_the_truth(effect):
    """A cut of the campaign, in the world where ignoring the sites would mislead most."""
    world = campaign.WORLDS["Sites that treat 75%, 30% and 50%"]
    assert 0.02 < campaign.misses(world, campaign.drawn, effect, 300)[0] < 0.085
