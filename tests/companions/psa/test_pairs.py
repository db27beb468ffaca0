import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rascan.companions.psa import pairs as pairs_module
from rascan.companions.psa.pairs import NoPairsError, PairMatrix, Pairs
from rascan.core.tables import read_table
from tests.companions.psa.cases import differences, rated


@pytest.mark.parametrize("kind", [Pairs, PairMatrix])
@given(
    hundredths=st.lists(st.integers(0, 100), min_size=1, max_size=40),
    gap=st.sampled_from([0, 0.01, 0.15, 0.5]),
    seed=st.integers(0, 99),
)
def test_the_loss_agrees_with_explicit_pairs(kind, hundredths, gap, seed):
    rng, rating = np.random.default_rng(seed), np.array(hundredths) / 100
    each = differences(np.eye(len(rating)), rating, gap)
    if not len(each):
        with pytest.raises(NoPairsError):
            kind(rating, gap)
        return
    scores = rng.integers(-4, 5, len(rating)) / 2  # ties, and leads of exactly the margin
    columns = rng.normal(size=(len(rating), 3))
    shortfall = np.maximum(0, 1 - each @ scores)
    inside = each[shortfall > 0] @ columns

    pairs = Pairs(rating, gap)
    loss = kind(rating, gap)(scores)

    assert pairs.count == len(each)
    assert loss.value == pytest.approx(shortfall @ shortfall)
    assert loss.slope == pytest.approx(-2 * shortfall @ each)
    assert loss.hessian(columns) == pytest.approx(2 * inside.T @ inside, abs=1e-9)
    assert pairs.concordance(scores) == pytest.approx((np.sign(each @ scores).mean() + 1) / 2)


def test_the_hessian_is_the_same_in_chunks(monkeypatch):
    values, rating = rated(50, 7)
    loss = Pairs(rating, 15)(values[:, 0])
    whole = loss.hessian(values)
    monkeypatch.setattr(pairs_module, "_CHUNK_VALUES", 3 * len(loss.lower))
    assert loss.hessian(values) == pytest.approx(whole)


@pytest.mark.parametrize("precision", [np.float64, np.float32])
def test_a_gap_of_delta_in_decimals_counts_and_a_smaller_one_does_not(precision):
    rating = np.array([0.2, 0.35, 0.3499, 0.85, 0.7], precision).astype(float)
    assert Pairs(rating, 0.15).count == 8


def test_no_pair_of_support2_is_lost_to_floating_point(reference_data):
    rating = read_table(reference_data / "tables/support2.csv").numbers("prg6m").dropna().to_numpy()
    values, counts = np.unique(rating, return_counts=True)
    millionths = np.round(values * 1e6)
    exact = counts @ (millionths[:, None] - millionths >= 150_000) @ counts
    assert Pairs(rating, 0.15).count == exact > counts @ (values[:, None] - values >= 0.15) @ counts


def test_no_pair_of_generated_hundredths_is_lost_to_floating_point():
    hundredths = np.random.default_rng(0).integers(101, size=300)
    rating = hundredths / 100
    exact = (hundredths[:, None] - hundredths >= 15).sum()
    assert Pairs(rating, 0.15).count == exact > (rating[:, None] - rating >= 0.15).sum()


@pytest.mark.parametrize("kind", [Pairs, PairMatrix])
@pytest.mark.parametrize("delta", [0, 15, 40])
def test_single_precision_gives_the_same_loss_for_more_patients_than_a_band(kind, delta):
    values, rating = rated(200, 5)
    each = differences(np.eye(200), rating, delta)
    shortfall = np.maximum(0, 1 - each @ values[:, 0])
    inside, single = each[shortfall > 0] @ values, values.astype(np.float32)

    loss = kind(rating, delta)(single[:, 0])

    assert loss.value == pytest.approx(shortfall @ shortfall, rel=1e-5)
    assert loss.slope == pytest.approx(-2 * shortfall @ each, abs=1e-3)
    assert loss.hessian(single) == pytest.approx(2 * inside.T @ inside, rel=1e-4, abs=0.05)
