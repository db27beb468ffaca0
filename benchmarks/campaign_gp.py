"""The GPs on public tables: `make campaign NAME=gp`."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

from benchmarks.gp_peers import ScikitLearnArd
from benchmarks.harness import TABLES
from rascan.classify import BayesianGPR, CrossvalGPR, McmcGPC

SAMPLES, ROWS = 40, 72


def public_tables(folder: Path) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    def labelled(table, label, positive):
        return table.drop(columns=label).to_numpy(float), (table[label] == positive).to_numpy()

    pima = pd.concat(pd.read_csv(folder / f"pima_{part}.csv") for part in ("train", "test"))
    crabs = pd.read_csv(folder / "crabs.csv").drop(columns="index")
    return {
        "Pima": labelled(pima, "type", "Yes"),
        "crabs": labelled(crabs.assign(sp=crabs.sp == "B"), "sex", "M"),
        "ionosphere": labelled(pd.read_csv(folder / "ionosphere.csv"), "Class", "good"),
    }


def trials(estimator, rows, labels, samples):
    """For each seed: the estimator fitted to 72 rows, and all the other rows with their labels."""
    for seed in range(samples):
        train, test = np.split(np.random.default_rng(seed).permutation(len(rows)), [ROWS])
        yield estimator.fit(rows[train], labels[train]), rows[test], labels[test]


def error_rates(estimator, rows, labels, samples=SAMPLES) -> np.ndarray:
    return np.array(
        [1 - fit.score(*test) for fit, *test in trials(estimator, rows, labels, samples)]
    )


def main() -> None:
    tables = public_tables(TABLES) | {"breast cancer": load_breast_cancer(return_X_y=True)}
    print("| Table | scikit-learn | BayesianGPR | Fewer | CrossvalGPR | McmcGPC | Expected |")
    for name, table in tables.items():
        peer, ours, crossval, mcmc = (
            error_rates(estimator, *table)
            for estimator in (ScikitLearnArd(), BayesianGPR(), CrossvalGPR(), McmcGPC())
        )
        saved = (peer - ours) / peer.mean()
        doubt = [
            fit.predict_proba(rows).min(axis=1)
            for fit, rows, _ in trials(BayesianGPR(), *table, SAMPLES)
        ]
        print(
            f"| {name} | {peer.mean():.1%} | {ours.mean():.1%} "
            f"| {saved.mean():.0%} ± {saved.std(ddof=1) / SAMPLES**0.5:.0%} "
            f"| {crossval.mean():.1%} | {mcmc.mean():.1%} | {np.mean(doubt):.1%} |",
            flush=True,
        )
    rows, labels = tables["Pima"]
    errors = np.sum(BayesianGPR().fit(rows[:200], labels[:200]).predict(rows[200:]) != labels[200:])
    print(f"Pima's own split: {errors} errors in {len(rows) - 200}")


if __name__ == "__main__":
    main()
