"""Small cohorts, and the Ranking SVM's objective written out on explicit pairs."""

import csv
from decimal import Decimal

import numpy as np

from rascan.companions.psa.sample import Sample


def differences(values, rating, delta):
    """One row for every pair, found in exact decimal arithmetic."""
    exact, gap = [Decimal(str(r)) for r in rating], Decimal(str(delta))
    pairs = [(i, j) for i, a in enumerate(exact) for j, b in enumerate(exact) if b < a >= b + gap]
    upper, lower = np.array(pairs, int).reshape(-1, 2).T
    return values[upper] - values[lower]


def objective(pairs, weights, C):
    return np.abs(weights).sum() + C * (np.maximum(0, 1 - pairs @ weights) ** 2).sum()


def duality_gap(pairs, weights, C):
    """A bound on how far the objective is from its minimum, as a share of it."""
    shortfall = np.maximum(0, 1 - pairs @ weights)
    dual = 2 * C * shortfall / max(1, np.abs(2 * C * shortfall @ pairs).max())
    return 1 - (dual.sum() - dual @ dual / (4 * C)) / objective(pairs, weights, C)


def rated(n_patients, n_findings, seed=0, noise=10):
    """Ratings in steps of five, so that many tie and many are exactly 15 apart."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_patients, n_findings))
    rating = 50 + values[:, :3] @ [14, -9, 6] + rng.normal(0, noise, n_patients)
    return values, np.clip(5 * np.round(rating / 5), 0, 100)


def sample(n_patients=90, n_findings=6, seed=0):
    values, rating = rated(n_patients, n_findings, seed)
    ill = values[:, 0] - values[:, 1] + np.random.default_rng(seed).normal(size=n_patients) > 0.5
    return Sample(values, rating, ill.astype(float), np.arange(n_patients))


def clinic(n_patients=120, seed=0):
    """Columns whose rating is 20, + 4 a swollen joint, + 15 for dactylitis, + 12 if pustular."""
    rng = np.random.default_rng(seed)
    swollen, dactylitis = rng.integers(0, 11, n_patients), rng.random(n_patients) < 0.4
    kind = rng.choice(["plaque", "guttate", "pustular"], n_patients)
    activity = 20 + 4 * swollen + 15 * dactylitis + 12 * (kind == "pustular")
    return {
        "Patient ID": [f"P{row:03}" for row in range(n_patients)],
        "rating": np.clip(activity + rng.normal(0, 4, n_patients), 0, 100).round(),
        "psa": np.where(activity + rng.normal(0, 18, n_patients) > 55, "yes", "no"),
        "swollen": swollen,
        "dactylitis": np.where(dactylitis, "yes", "no"),
        "kind": kind,
        "age": rng.integers(20, 80, n_patients),
        "crp": rng.gamma(2, 3, n_patients).round(1),
    }


def written(path, columns, **dialect):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows([columns, *zip(*columns.values(), strict=True)])
    return path
