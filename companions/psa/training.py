"""Scaling, imputation, the choice of C and the fit, all from one set of training rows."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from rascan.companions.psa.methods import Method
from rascan.companions.psa.pairs import NoPairsError
from rascan.companions.psa.sample import Sample
from rascan.companions.psa.solver import Solver
from rascan.core.frame import Floats
from rascan.core.scaling import Scaling

INNER_FOLDS = 3
MAX_TUNING_ROWS = 20_000
"""Beyond this a sample of the patients picks the penalty as well as all of them would."""

STRENGTHS = 0.65 ** np.arange(1, 17)
"""The penalties to try, as shares of the least one that leaves every weight at zero."""

_NEGLIGIBLE_CORRELATION = 0.003
"""A sparser model is preferred if its held-out correlation is within this of the best."""

_ROUGH, _FAIR, _FINE = 0.1, 3e-3, 1e-6
"""Newton's last step roughly squares these tolerances. They are for comparing penalties, for a fit
that is only judged, and for one that is kept. Single precision is enough for the first two."""

_MAX_STEPS = 200

_MOMENTUM = 0.8
"""The share of their last change by which weights are expected to change at the next strength."""


@dataclass(frozen=True, eq=False)
class Fit:
    weights: Floats
    """On the standardised columns."""
    C: float
    converged: bool


@dataclass(frozen=True, eq=False)
class _HeldOut:
    """Held-out rows with a target, centred once for the many weights that they will judge."""

    columns: Floats
    target: Floats
    """Of unit length."""

    @classmethod
    def of(cls, columns: Floats, target: Floats) -> "_HeldOut | None":
        """None where the target does not vary."""
        known = ~np.isnan(target)
        columns, target = columns[known], target[known]
        if len(target) < 2 or target.min() == target.max():
            return None
        target -= target.mean()
        columns -= columns[0].copy()  # so that a constant column is exactly zero
        columns -= columns.mean(axis=0)
        return cls(columns, target / math.sqrt(target @ target))

    def correlation(self, solution: Floats) -> float:
        scores = self.columns.dot(solution[: self.columns.shape[1]])
        return float(scores.dot(self.target)) / (math.sqrt(scores.dot(scores)) or 1.0)


@dataclass(frozen=True, eq=False)
class _InnerFold:
    """One fold of the inner cross-validation."""

    columns: Floats
    train: Sample
    """Without its values: in a large cohort those copies would double the memory."""
    by_rating: _HeldOut | None
    by_diagnosis: _HeldOut | None


class PenaltyPath:
    """One model at one penalty after another, each solved from the one before.

    The loss and its derivatives are taken in the precision of the columns.
    """

    def __init__(self, columns: Floats, sample: Sample, method: Method, delta: float) -> None:
        self._n_weights = columns.shape[1]
        # Rows leave the SVR's loss quickly as the penalty falls, so one step is seldom enough.
        self._rough = _ROUGH / 10 if method is Method.SVR else _ROUGH
        self._penalised = np.ones(self._n_weights)
        if method is not Method.RANKING_SVM:
            columns = np.column_stack([columns, np.ones(len(columns), columns.dtype)])
            self._penalised = np.append(self._penalised, 0.0)
        self._solver = Solver(columns, method.loss(sample, delta))
        if method in (Method.SVR, Method.DIAGNOSIS_SVM):  # centred ratings need no intercept yet
            self._solver.solve(1e100 * self._penalised, _ROUGH / 10, _MAX_STEPS)
        self._emptying = float(np.abs(self._solver.gradient * self._penalised).max()) or 1.0

    def at(self, strength: float, guess: Floats | None = None, tolerance: float = _FINE) -> Fit:
        """The fit at this strength. A guess from `descending` shortens the way to it."""
        if guess is not None:
            self._solver.start_at(guess)
        penalty = strength * self._emptying
        converged = self._solver.solve(penalty * self._penalised, tolerance, _MAX_STEPS)
        return Fit(self._solver.weights[: self._n_weights], 1 / penalty, converged)

    def descending(self) -> Iterator[Floats]:
        """Rough solutions at each of `STRENGTHS`, intercept last. Each two predict the next."""
        before = weights = guess = self._solver.weights
        for strength in STRENGTHS.tolist():
            penalty = strength * self._emptying * self._penalised
            before = weights
            weights = self._solver.corrected(guess, penalty, self._rough, _MAX_STEPS)
            yield weights
            guess = weights + _MOMENTUM * (weights - before)
            guess *= guess * weights > 0


class Training:
    """What can be learnt from these rows. No other row has any part in it."""

    def __init__(self, sample: Sample, seed: int = 0) -> None:
        self.sample, self.seed = sample, seed
        self.scaling = Scaling.of(sample.values)
        self.columns = self.scaling(sample.values)

    def path(self, method: Method, delta: float) -> PenaltyPath:
        return PenaltyPath(self.columns, self.sample, method, delta)

    def tuned(self, method: Method, delta: float) -> Fit:
        """The fit at the penalty that inner cross-validation picks, close enough to judge it."""
        merits, solutions = self._trials(method, delta)
        strength = sparsest_within(merits)
        inner = solutions[STRENGTHS.tolist().index(strength)]
        median = np.sort(inner, axis=0)[len(inner) // 2] if inner else None
        path = PenaltyPath(_single(self.columns), self.sample, method, delta)
        return path.at(strength, median, _FAIR)

    def merits(self, method: Method, delta: float) -> list[float]:
        """Held-out correlation with the target at each of `STRENGTHS`, until it stops rising."""
        return self._trials(method, delta)[0]

    def _trials(self, method: Method, delta: float) -> tuple[list[float], list[list[Floats]]]:
        """The `merits`, and at each strength the inner folds' solutions."""
        paths, judges = [], []
        for inner in self._inner_folds:
            if judge := inner.by_diagnosis if method is Method.DIAGNOSIS_SVM else inner.by_rating:
                with suppress(NoPairsError):
                    path = PenaltyPath(inner.columns, inner.train, method, delta)
                    paths.append(path.descending())
                    judges.append(judge)
        merits: list[float] = []
        solutions = []
        for strength in STRENGTHS:
            solutions.append([next(path) for path in paths])
            found = map(_HeldOut.correlation, judges, solutions[-1])
            merits.append(sum(found) / max(len(paths), 1))
            if _past_the_best(merits, strength, len(self.columns)):
                break
        return merits, solutions

    @cached_property
    def _inner_folds(self) -> list[_InnerFold]:
        sample, folds = self.sample.thinned(MAX_TUNING_ROWS, self.seed), []
        values, targets = sample.values, replace(sample, values=sample.values[:, :0])
        for train, test in sample.folds(INNER_FOLDS, self.seed):
            scaled = Scaling.of(values[train])
            columns, held_out = _single(scaled(values[train])), scaled(values[test])
            judges = [_HeldOut.of(held_out, by[test]) for by in (sample.rating, sample.diagnosis)]
            folds.append(_InnerFold(columns, targets.take(train), *judges))
        return folds


def _single(columns: Floats) -> Floats:
    """The columns in single precision, which halves the time and memory of a product."""
    return cast(Floats, columns.astype(np.float32))


def _past_the_best(merits: list[float], strength: float, n_rows: int) -> bool:
    """Whether penalties weaker than this last one are not worth trying."""
    if len(merits) <= 4:
        return False
    gain = max(merits[-2:]) - max(merits[:-2])
    # A plateau under a strong penalty may be one dominant finding that stands alone.
    has_levelled = gain < _NEGLIGIBLE_CORRELATION * (-1 if strength > 0.02 else 0.3)
    # One more weight moves a correlation by about 1/n by chance. A larger fall seldom recovers.
    clear_fall = max(1 / n_rows, _NEGLIGIBLE_CORRELATION)
    return has_levelled or merits[-1] < max(merits) - clear_fall


def sparsest_within(merits: list[float], allowance: float = 0.0) -> float:
    """The strongest penalty whose merit is as good as the best, give or take the allowance."""
    good_enough = np.array(merits) >= max(merits) - max(allowance, _NEGLIGIBLE_CORRELATION)
    return float(STRENGTHS[good_enough.argmax()])
