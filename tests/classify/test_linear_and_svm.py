import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import hinge_loss
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from rascan.classify import GaussianSVM, LinearSVM, LogisticGLM
from rascan.core.errors import InputError


def rows_and_labels(rows=72, columns=5, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, columns))
    labels = values[:, :3].sum(axis=1) + rng.normal(size=rows) > -0.8
    return values * np.geomspace(1e-3, 1e3, columns) + 5, labels


@pytest.mark.parametrize("estimator", [LogisticGLM(2), LinearSVM(), GaussianSVM(2)], ids=repr)
def test_scikit_learns_contract(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize("flipped", [False, True])
def test_the_linear_svm_is_libsvms_with_less_penalty_on_the_larger_class(flipped):
    values, labels = rows_and_labels()
    assert labels.mean() > 0.6
    labels ^= flipped
    peer = SVC(kernel="linear", class_weight={not flipped: 0.8}).fit(scale(values), labels)
    fitted = LinearSVM().fit(values, labels)
    margins = fitted.margin(values)
    np.testing.assert_allclose(margins, peer.decision_function(scale(values)), atol=0.01)
    np.testing.assert_allclose(margins, values @ fitted.coef_[0] + fitted.intercept_, atol=1e-9)


def test_the_gaussian_svm_is_tuned_as_refitting_without_each_patient_would():
    values, labels = rows_and_labels()
    points, patients = scale(values), np.arange(72) % 4

    def peer(length_scale, rows=slice(None)):
        machine = SVC(gamma=0.5 / length_scale**2, class_weight={True: 0.8})
        return machine.fit(points[rows], labels[rows])

    fitted = GaussianSVM().fit(values, labels, patients)
    losses = []
    for length_scale in fitted.candidates_:
        margins = np.empty(72)
        for train, test in LeaveOneGroupOut().split(points, groups=patients):
            margins[test] = peer(length_scale, train).decision_function(points[test])
        losses.append(hinge_loss(labels, margins))
    np.testing.assert_allclose(fitted.held_out_errors_, losses, atol=0.01)
    best = peer(fitted.candidates_[np.argmin(losses)])
    np.testing.assert_allclose(fitted.margin(values), best.decision_function(points), atol=0.01)


def test_the_glm_recovers_true_log_odds():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(20_000, 2)) * [1, 10] + 3
    fitted = LogisticGLM().fit(values, rng.random(20_000) < expit(values @ [1, -0.1] - 2))
    np.testing.assert_allclose([*fitted.coef_[0], *fitted.intercept_], [1, -0.1, -2], rtol=0.06)


@pytest.mark.parametrize("estimator", [LogisticGLM(), LinearSVM(3), GaussianSVM()], ids=repr)
def test_separable_data_with_copied_and_constant_columns(estimator):
    line = np.linspace(-1, 1, 30)
    values = np.column_stack([line, line, np.ones(30), line**3])
    chances = estimator.fit(values, line > 0).predict_proba(values)[:, 1]
    assert ((chances > 0.5) == (line > 0)).all()
    assert 1e-9 < chances.min() < chances.max() < 1 - 1e-9


@pytest.mark.parametrize("kind", [LogisticGLM, LinearSVM])
@pytest.mark.parametrize("noise_columns", [2, 40])
def test_elimination_keeps_one_of_many_copies_and_the_weaker_causes(kind, noise_columns):
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(300, 3))
    labels = causes @ [2, 1, 1] + 0.7 * rng.normal(size=300) > 0
    copies = causes[:, :1] + 0.01 * rng.normal(size=(300, 7))
    values = np.column_stack([causes[:, 1:], copies, rng.normal(size=(300, noise_columns))])
    fitted = kind(n_features=3).fit(values, labels)
    assert fitted.kept_[:2].tolist() == [0, 1]
    assert 2 <= fitted.kept_[2] < 9
    assert np.flatnonzero(fitted.coef_).tolist() == fitted.kept_.tolist()


def test_no_features_is_refused():
    with pytest.raises(InputError, match="at least 1"):
        LogisticGLM(0).fit(*rows_and_labels())
