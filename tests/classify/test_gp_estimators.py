"""What all three Gaussian-process classifiers promise."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from rascan.classify import BayesianGPR, CrossvalGPR, McmcGPC
from rascan.core.errors import InputError
from tests.classify.studies import two_classes

# Short chains are enough to test an interface; test_mcmc.py runs them to convergence.
ESTIMATORS = [BayesianGPR(), CrossvalGPR(), McmcGPC(max_sweeps=4)]
pytestmark = pytest.mark.filterwarnings("ignore:The chains have not converged")


@pytest.fixture(params=ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def estimator(request):
    return clone(request.param)


@parametrize_with_checks(ESTIMATORS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_units_of_the_columns_do_not_matter(estimator):
    rows, labels = two_classes(40)
    rescaled = (rows + 5) * [1e-150, 1, 1e150]
    expected = clone(estimator).fit(rows, labels).predict_proba(rows)
    assert estimator.fit(rescaled, labels).predict_proba(rescaled) == pytest.approx(expected)


def test_constant_columns_and_repeated_rows_are_survived(estimator):
    rows, labels = two_classes(20, noise=0)
    rows = np.column_stack([np.tile(rows, (3, 1)), np.full(60, 0.1)])
    labels = np.tile(labels, 3)
    assert estimator.fit(rows, labels).score(rows, labels) >= 0.9


def test_rows_that_are_all_alike_give_about_the_base_rate(estimator):
    rows, labels = np.ones((40, 3)), np.arange(40) < 30
    chances = estimator.fit(rows, labels).predict_proba(rows)
    assert chances[:, 1] == pytest.approx(0.75, abs=0.07)


def test_a_row_far_from_all_others_gets_no_confident_answer(estimator):
    estimator.fit(*two_classes(60))
    assert estimator.predict_proba([[1e300, -1e300, 0]])[0, 1] == pytest.approx(0.5, abs=0.2)


def test_many_rows_are_predicted_as_each_would_be_alone(estimator):
    many = two_classes(1100, seed=1)[0]
    estimator.fit(*two_classes(20))
    alone = estimator.decision_function(many[[0, -1]])
    assert estimator.decision_function(many)[[0, -1]] == pytest.approx(alone)


def test_what_cannot_be_fitted_is_refused_with_its_cause(estimator):
    rows, labels = two_classes(12)
    with pytest.raises(InputError, match="one class"):
        estimator.fit(rows, np.ones(12))
    with pytest.raises(InputError, match="3 classes"):
        estimator.fit(rows, np.arange(12) % 3)
    with pytest.raises(InputError, match="12 rows but 2 group names"):
        estimator.fit(rows, labels, groups=["a", "b"])
    with pytest.raises(InputError, match=f"at most {estimator.MAX_ROWS:,} rows"):
        estimator.fit(*two_classes(estimator.MAX_ROWS + 1))
    with pytest.raises(InputError, match="at most 2,000 columns"):
        estimator.fit(*two_classes(12, columns=2001))
