"""The two ways to split the rows, and what a method says about the rows held out from it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from sklearn import clone
from sklearn.exceptions import ConvergenceWarning

from rascan.classify.evaluation.cases import Cases
from rascan.classify.evaluation.methods import Method
from rascan.core.folds import Fold, Rows, stratified_folds
from rascan.core.frame import Floats, Mask
from rascan.core.scaling import Scaling
from rascan.core.stats import roc_curve

Protocol = Literal["patients", "paper"]
FOLDS = 5
PAPER_FOLDS = 36
_ROWS_TESTED = 1500
"""Repeats even out the luck of the split, which matters less the more rows there are."""
_AS_IN_PAPER = {"n_folds": PAPER_FOLDS - 1, "count_errors": True, "prior_sd": 100.0}
"""The paper's GLM has no prior. This one only keeps the weights finite where classes part fully."""


@dataclass(frozen=True, eq=False)
class Splits:
    """Each repeat's folds test every row once."""

    repeats: Sequence[Sequence[Fold]]
    groups: Rows
    """What a method's own tuning must keep together."""
    pooled: bool
    """Whether a repeat's outputs are ranked, and their threshold chosen, all together."""

    @classmethod
    def by_patient(cls, cases: Cases, repeats: int | None, seed: int) -> "Splits":
        repeats = repeats or min(10, max(1, _ROWS_TESTED // len(cases)))
        seeds = np.random.default_rng(seed).integers(2**32, size=repeats).tolist()
        folds = [stratified_folds(cases.labels, cases.groups, FOLDS, each) for each in seeds]
        return cls(folds, cases.groups, pooled=False)

    @classmethod
    def as_in_paper(cls, cases: Cases, seed: int) -> "Splits":
        """Tuning leaves out each of the other 35 folds in turn, so those are its groups."""
        folds = stratified_folds(np.zeros(len(cases)), None, min(PAPER_FOLDS, len(cases)), seed)
        groups = np.empty(len(cases), np.intp)
        for number, (_, test) in enumerate(folds):
            groups[test] = number
        return cls([folds], groups, pooled=True)

    @property
    def folds(self) -> list[Fold]:
        return [fold for folds in self.repeats for fold in folds]

    def ranked_together(self, repeat: int) -> list[Rows]:
        if self.pooled:
            return [np.arange(len(self.groups))]
        return [test for _, test in self.repeats[repeat]]

    def gather(self, parts: Sequence[Any]) -> Any:
        """One (repeats, rows) array, from an array for each of `folds`."""
        order = np.concatenate([test for _, test in self.folds]).reshape(len(self.repeats), -1)
        values = np.concatenate(parts).reshape(order.shape)
        return np.take_along_axis(values, np.argsort(order, axis=1), axis=1)


@dataclass(frozen=True, eq=False)
class Tested:
    """One fit's answers for its test rows, and what else there is to know about it."""

    scores: Floats
    probabilities: Floats
    calls: Mask
    relevance: Floats | None = None
    kept: Rows | None = None
    converged: bool = True
    r_hat: float | None = None
    effective_samples: float | None = None


def fit_and_test(method: Method, cases: Cases, groups: Rows, fold: Fold) -> Tested:
    """Filling, scaling, selection, tuning and the threshold all see the training rows only."""
    train, test = fold
    labels = cases.labels[train]
    # Of all rows: where the classes are even, the training rows' majority is the test's minority.
    share = (labels if method.estimator else cases.labels).mean()
    if method.estimator is None or share in (0, 1):
        size = len(test)
        return Tested(np.zeros(size), np.full(size, share), np.full(size, share > 0.5))
    columns = np.array(method.columns or range(len(cases.features)))
    values = cases.values[:, columns]
    values = Scaling.of(values[train])(values)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        fitted = clone(method.estimator).fit(values[train], labels, groups=groups[train])
    inner = fitted.held_out_ if hasattr(fitted, "held_out_") else _output(fitted, values[train])
    scores = _output(fitted, values[test])
    return Tested(
        scores,
        fitted.predict_proba(values[test])[:, 1],
        scores > balanced_threshold(labels, inner),
        relevance=getattr(fitted, "relevance_", None),
        kept=columns[fitted.kept_] if hasattr(fitted, "kept_") else None,
        converged=not any(issubclass(each.category, ConvergenceWarning) for each in caught),
        r_hat=getattr(fitted, "r_hat_", None),
        effective_samples=getattr(fitted, "effective_samples_", None),
    )


def as_in_paper(method: Method, cases: Cases) -> Method:
    """The method tuned as in the paper, with its three features chosen beforehand on all rows."""
    settings = method.estimator.get_params() if method.estimator else {}
    if changed := {name: value for name, value in _AS_IN_PAPER.items() if name in settings}:
        method = replace(method, estimator=clone(method.estimator).set_params(**changed))
    if settings.get("n_features"):
        everything = np.arange(len(cases))
        kept = fit_and_test(method, cases, everything, (everything, everything)).kept
        assert kept is not None
        return replace(method, columns=tuple(kept.tolist()))
    return method


def balanced_threshold(labels: Mask, scores: Floats) -> float:
    """The threshold where sensitivity is nearest to specificity; of two, the better one."""
    false_rates, true_rates, thresholds = roc_curve(labels, scores)
    imbalance = np.abs(true_rates + false_rates - 1).round(12)
    return float(thresholds[np.lexsort((false_rates - true_rates, imbalance))[0]])


def _output(fitted: Any, values: Floats) -> Floats:
    """The method's own output, as the paper pools it: before any calibration."""
    name = next(n for n in ("regression", "margin", "decision_function") if hasattr(fitted, n))
    return np.asarray(getattr(fitted, name)(values))
