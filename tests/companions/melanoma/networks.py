"""Random Bayesian networks whose true blankets are known, and scoring against them."""

import numpy as np
import pandas as pd


def random_network(seed, n_nodes=30, n_rows=5000):
    """A sample, each node's parents and children, and its Markov blanket.

    A node has two to four categories and up to three parents, with tables drawn from a Dirichlet.
    """
    rng = np.random.default_rng(seed)
    names = [f"x{i:02}" for i in rng.permutation(n_nodes)]
    levels = dict(zip(names, rng.integers(2, 5, n_nodes), strict=True))
    columns, parents = {}, {}
    for i, name in enumerate(names):
        count = min(i, rng.choice(4, p=[0.2, 0.4, 0.3, 0.1]))
        parents[name] = [names[j] for j in rng.choice(i, count, replace=False)]
        shape = [levels[parent] for parent in parents[name]]
        chances = rng.dirichlet(np.full(levels[name], 0.7), size=shape)
        below = chances[tuple(columns[parent] for parent in parents[name])].cumsum(axis=-1)
        columns[name] = (rng.random((n_rows, 1)) > below).sum(axis=1)
    children = {name: [child for child in names if name in parents[child]] for name in names}
    neighbours = {name: {*parents[name], *children[name]} for name in names}
    blankets = {
        name: neighbours[name].union(*(parents[child] for child in children[name])) - {name}
        for name in names
    }
    return pd.DataFrame(columns), neighbours, blankets


def alarm(tables):
    """The same three for the ALARM sample in the reference data."""
    truth = pd.read_csv(tables / "alarm_blankets.csv", index_col="node")
    neighbours, blankets = (truth[kind].str.split().map(set).to_dict() for kind in ("pc", "mb"))
    return pd.read_csv(tables / "alarm_5000.csv"), neighbours, blankets


def precision_and_recall(found, truth):
    """Averaged per target. An empty answer claims nothing false; an empty truth is all found."""
    hits = {name: len(set(found[name]) & truth[name]) for name in truth}
    return tuple(
        float(np.mean([hits[name] / len(sets[name]) if sets[name] else 1 for name in truth]))
        for sets in (found, truth)
    )
