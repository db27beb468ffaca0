"""Cross-validation folds that balance the classes and keep each patient on one side."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rascan.core.errors import InputError

Rows = NDArray[np.intp]
Fold = tuple[Rows, Rows]
"""The rows to train on, and the rows to test on."""


def stratified_folds(
    labels: ArrayLike, groups: ArrayLike | None = None, n_folds: int = 5, seed: int = 0
) -> list[Fold]:
    """Folds whose test parts cover every row once, each with its share of every class.

    Rows of one group stay together. With constant labels these are plain shuffled folds.
    """
    classes = np.unique(np.asarray(labels), return_inverse=True)[1]
    members = group_numbers(groups, len(classes))
    n_groups = int(members.max(initial=-1)) + 1
    if not 2 <= n_folds <= n_groups:
        unit = "rows" if groups is None else "groups"
        raise InputError(f"{n_groups} {unit} cannot be split into {n_folds} folds.")
    counts = np.zeros((n_groups, classes.max() + 1), int)
    np.add.at(counts, (members, classes), 1)
    fold_of_row = _deal(counts, n_folds, np.random.default_rng(seed))[members]
    return [
        (np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold))
        for fold in range(n_folds)
    ]


def group_numbers(groups: ArrayLike | None, n_rows: int) -> Rows:
    """Groups as 0, 1, 2... in order of appearance, so that their names cannot sway a split."""
    if groups is None:
        return np.arange(n_rows)
    _, first, numbers = np.unique(np.asarray(groups), return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[numbers]


def _deal(counts: NDArray[np.int_], n_folds: int, rng: np.random.Generator) -> Rows:
    """Deal groups of like make-up in turn, large ones first, to the folds that most lack them."""
    kinds, kind_of_group = np.unique(counts, axis=0, return_inverse=True)
    weights = 1.0 / counts.sum(axis=0) ** 2
    load = np.zeros((n_folds, counts.shape[1]))
    fold_of_group = np.empty(len(counts), np.intp)
    # The jitter lets another seed give other folds even where no two groups are alike.
    for kind in np.argsort(-kinds.sum(axis=1) * rng.uniform(0.6, 1.0, len(kinds))):
        alike = rng.permutation(np.flatnonzero(kind_of_group.ravel() == kind))
        need = np.lexsort((rng.random(n_folds), load.sum(axis=1), load @ (kinds[kind] * weights)))
        fold_of_group[alike] = np.resize(need, len(alike))
        load += np.outer(np.bincount(fold_of_group[alike], minlength=n_folds), kinds[kind])
    return fold_of_group
