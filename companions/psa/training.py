"""Scaling, imputation, the choice of C and the fit, all from one set of training rows."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rascan.companions.psa.methods import Method
from rascan.companions.psa.pairs import NoPairsError
from rascan.companions.psa.sample import Sample, correlation
from rascan.companions.psa.solver import Solver
from rascan.core.coding import Scaling
from rascan.core.frame import Floats

INNER_FOLDS = 3
MAX_TUNING_ROWS = 20_000
"""Beyond this a sample of the patients picks the penalty as well as all of them would."""

STRENGTHS = 0.65 ** np.arange(1, 17)
"""The penalties to try, as shares of the least one that leaves every weight at zero."""

_NEGLIGIBLE_CORRELATION = 0.003
"""A sparser model is preferred if its held-out correlation is within this of the best."""

_ROUGH, _FINE = 1e-2, 1e-6
"""Newton's last step roughly squares these tolerances: for comparing penalties, and for a fit."""

_MAX_STEPS = 200


@dataclass(frozen=True, eq=False)
class Fit:
    weights: Floats
    """On the standardised columns."""
    C: float
    converged: bool


@dataclass(frozen=True, eq=False)
class _InnerFold:
    """Its samples have no values: in a large cohort those copies would double the memory."""

    train_columns: Floats
    held_out_columns: Floats
    train: Sample
    held_out: Sample


class PenaltyPath:
    """One model at one penalty after another, each solved from the one before."""

    def __init__(self, columns: Floats, sample: Sample, method: Method, delta: float) -> None:
        self._n_weights = columns.shape[1]
        self._penalised = np.ones(self._n_weights)
        if has_intercept := method is not Method.RANKING_SVM:
            columns = np.column_stack([columns, np.ones(len(columns))])
            self._penalised = np.append(self._penalised, 0.0)
        self._solver = Solver(columns, method.loss(sample, delta))
        if has_intercept:
            self._solver.solve(1e100 * self._penalised, _ROUGH, _MAX_STEPS)
        self._emptying = float(np.abs(self._solver.gradient * self._penalised).max()) or 1.0

    def at(self, strength: float, tolerance: float = _FINE) -> Fit:
        penalty = strength * self._emptying
        converged = self._solver.solve(penalty * self._penalised, tolerance, _MAX_STEPS)
        return Fit(self._solver.weights[: self._n_weights], 1 / penalty, converged)


class Training:
    """What can be learnt from these rows. No other row has any part in it."""

    def __init__(self, sample: Sample, seed: int = 0) -> None:
        self.sample, self.seed = sample, seed
        self.scaling = Scaling.fit(sample.values)
        self.columns = self.scaling.apply(sample.values)

    def path(self, method: Method, delta: float) -> PenaltyPath:
        return PenaltyPath(self.columns, self.sample, method, delta)

    def tuned(self, method: Method, delta: float) -> Fit:
        """The fit at the penalty that inner cross-validation picks."""
        return self.path(method, delta).at(sparsest_within(self.merits(method, delta)))

    def merits(self, method: Method, delta: float) -> list[float]:
        """Held-out correlation with the target at each of `STRENGTHS`, until it stops rising."""
        trials = []
        for inner in self._inner_folds:
            target = method.target(inner.held_out)
            if not np.isnan(correlation(target, target)):
                with suppress(NoPairsError):
                    path = PenaltyPath(inner.train_columns, inner.train, method, delta)
                    trials.append((path, inner.held_out_columns, target))
        merits: list[float] = []
        for strength in STRENGTHS:
            found = [correlation(x @ path.at(strength, _ROUGH).weights, y) for path, x, y in trials]
            merits.append(sum(found) / max(len(found), 1))
            if len(merits) > 4:
                gain = max(merits[-2:]) - max(merits[:-2])
                # A plateau under a strong penalty may be one dominant finding that stands alone.
                if gain < _NEGLIGIBLE_CORRELATION * (-1 if strength > 0.02 else 0.3):
                    break
        return merits

    @cached_property
    def _inner_folds(self) -> list[_InnerFold]:
        sample, folds = self.sample.thinned(MAX_TUNING_ROWS, self.seed), []
        values, targets = sample.values, replace(sample, values=sample.values[:, :0])
        for train, test in sample.folds(INNER_FOLDS, self.seed):
            scaled = Scaling.fit(values[train]).apply
            columns = scaled(values[train]), scaled(values[test])
            folds.append(_InnerFold(*columns, targets.take(train), targets.take(test)))
        return folds


def sparsest_within(merits: list[float], allowance: float = 0.0) -> float:
    """The strongest penalty whose merit is as good as the best, give or take the allowance."""
    good_enough = np.array(merits) >= max(merits) - max(allowance, _NEGLIGIBLE_CORRELATION)
    return float(STRENGTHS[good_enough.argmax()])
