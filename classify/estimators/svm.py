"""The paper's support vector machine on a given kernel, and its cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.svm import _libsvm

from rascan.core.folds import Fold, Rows, stratified_folds
from rascan.core.frame import Floats

LARGER_CLASS_PENALTY = 0.8
"""The smaller class has 1."""


@dataclass(frozen=True, eq=False)
class Machine:
    """margin = kernel[:, support] @ weights + bias: the paper's equations 1 and 3."""

    support: Rows
    weights: Floats
    bias: float

    @classmethod
    def fit(cls, kernel: Floats, targets: Floats) -> "Machine":
        """A machine fitted to targets of ±1."""
        lean = float(np.sign(targets.sum()))
        if (targets == lean).all():
            return cls(np.empty(0, np.intp), np.empty(0), lean)
        penalties = np.where(targets == lean, LARGER_CLASS_PENALTY, 1.0)
        # The private call behind `SVC`. A default evaluation fits 3,000 machines, and the checks of
        # `SVC` would double its time, even with those switched off that can be.
        _libsvm.set_verbosity_wrap(0)
        support, _, _, weights, bias, *_ = _libsvm.fit(
            np.ascontiguousarray(kernel),
            (targets > 0).astype(np.float64),
            kernel="precomputed",
            sample_weight=penalties,
        )
        # libsvm's margin is positive for the first class.
        return cls(support, -weights[0], -float(bias[0]))


def inner_folds(targets: Floats, groups: Rows | None, most: int) -> list[Fold]:
    units = len(targets) if groups is None else len(np.unique(groups))
    return stratified_folds(targets, groups, min(most, units))


def held_out_margins(kernel: Floats, targets: Floats, folds: Sequence[Fold]) -> Floats:
    margins = np.empty(len(targets))
    for train, test in folds:
        machine = Machine.fit(kernel[np.ix_(train, train)], targets[train])
        margins[test] = (
            kernel[np.ix_(test, train[machine.support])] @ machine.weights + machine.bias
        )
    return margins
