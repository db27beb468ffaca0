import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from rascan.companions.psa import RankingSVM
from rascan.core.errors import InputError
from tests.companions.psa.cases import differences, duality_gap, objective, rated


@pytest.mark.parametrize("C", [0.002, 0.05, 1.0])
@pytest.mark.parametrize(("divisor", "delta"), [(1, 15), (100, 0.15)])
def test_objective_and_zeros_match_linear_svc_with_ties_and_exact_gaps(C, divisor, delta):
    values, rating = rated(60, 12)
    assert len(set(rating)) < 25
    assert (rating[:, None] - rating == 15).sum() > 100
    pairs = differences(values, rating / divisor, delta)
    signs = np.resize([1, -1], len(pairs))
    peer = LinearSVC(penalty="l1", fit_intercept=False, C=C, tol=1e-7, random_state=0)
    expected = peer.fit(pairs * signs[:, None], signs).coef_[0]

    ours = RankingSVM(delta, C).fit(values, rating / divisor)

    assert objective(pairs, ours.coef_, C) == pytest.approx(objective(pairs, expected, C), rel=1e-7)
    assert ours.objective_ == pytest.approx(objective(pairs, ours.coef_, C))
    assert ours.n_pairs_ == len(pairs)
    assert ((ours.coef_ == 0) == (expected == 0)).all()


def test_planted_sparse_weights_are_recovered():
    weights = RankingSVM(C=2e-4).fit(*rated(391, 100, noise=5)).coef_
    assert np.flatnonzero(weights).tolist() == [0, 1, 2]
    assert weights[:3] / weights[0] == pytest.approx(np.array([14, -9, 6]) / 14, abs=0.08)


AWKWARD = {
    "unscaled": lambda x, rng: x * 10 ** rng.uniform(-3, 3, x.shape[1]) + 1000,
    "copies": lambda x, rng: np.column_stack([x, x[:, :4], -2 * x[:, :2]]),
    "low rank": lambda x, rng: x[:, :4] @ rng.normal(size=(4, 20)),
    "one-hot": lambda x, rng: np.eye(3)[np.digitize(x[:, :5], [-0.5, 0.5])].reshape(len(x), -1),
    "wide": lambda x, rng: np.column_stack([x, rng.normal(size=(len(x), 300))]),
}


@pytest.mark.parametrize("C", [0.01, 10])
@pytest.mark.parametrize("kind", AWKWARD)
def test_the_minimum_is_reached_on_awkward_columns(kind, C):
    values, rating = rated(40, 8)
    values = np.column_stack([AWKWARD[kind](values, np.random.default_rng(1)), np.full(40, 0.1)])
    model = RankingSVM(C=C).fit(values, rating)
    assert duality_gap(differences(values, rating, 15), model.coef_, C) < 1e-5
    assert model.coef_[-1] == 0


def test_the_minimum_is_reached_when_patients_can_be_ordered_perfectly():
    values, rating = rated(120, 40, noise=4)
    model = RankingSVM(C=1000).fit(values, rating)
    assert duality_gap(differences(values, rating, 15), model.coef_, 1000) < 1e-5


def test_non_convergence_is_reported():
    with pytest.warns(ConvergenceWarning, match="did not converge in 2 steps"):
        assert not RankingSVM(max_iter=2).fit(*rated(60, 12)).converged_


def test_memory_follows_the_patients_and_not_the_pairs():
    values, rating = rated(20_000, 5)
    tracemalloc.start()
    try:
        model = RankingSVM(C=1e-6).fit(values, rating + np.linspace(0, 1, len(rating)))
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < model.n_pairs_ / 2


@pytest.mark.parametrize(
    ("model", "rating", "cause"),
    [
        (RankingSVM(), [0.1, 0.5, 0.9], "No pair .* delta = 15 .* from 0.1 to 0.9"),
        (RankingSVM(), [40, 40, 40], r"constant \(always 40\)"),
        (RankingSVM(C=0), [0, 50, 100], "C must be"),
        (RankingSVM(delta=np.nan), [0, 50, 100], "delta must be"),
    ],
)
def test_refusals_name_the_cause(model, rating, cause):
    with pytest.raises(InputError, match=cause):
        model.fit(np.eye(3), rating)


def test_it_is_a_scikit_learn_estimator():
    check_estimator(RankingSVM(delta=0.1), on_skip=None)
    values, rating = rated(90, 5)
    steps = make_pipeline(StandardScaler(), RankingSVM())
    search = GridSearchCV(steps, {"rankingsvm__C": [1e-9, 0.1]}, cv=3)
    assert search.fit(pd.DataFrame(values), rating).best_score_ > 0.9
    assert search.cv_results_["mean_test_score"][0] == 0.5
