"""Each arm's difference from control, from one figure for each patient.

The analysis is one of covariance, on arm, site and baseline severity. Arms need not be of equal
size or spread: the standard errors are HC2, with the degrees of freedom of Bell and McCaffrey
(2002). Without covariates and with equal arms, those errors are Welch's.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from rascan.core.folds import Rows
from rascan.core.frame import Floats
from rascan.core.stats import UNDEFINED, Z95, Estimate

IMPUTATIONS = 100
IMPUTATION_SEED = 0
POWER = 0.8
_Z_POWER = NormalDist().inv_cdf(POWER)
_MOST_MORE_THAN_NORMAL = 3
_FEWEST_IN_ARM = 2
_FEWEST_FREEDOM_TO_IMPUTE = 3
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Patients:
    """What is known of each patient before treatment. Each array is (patients,)."""

    arms: Rows
    """Numbered from 0, which is control."""
    sites: Rows
    severity: Floats
    """NaN where it is unknown."""

    def unadjusted(self) -> "Patients":
        return Patients(self.arms, np.zeros_like(self.sites), np.zeros(len(self.arms)))


@dataclass(frozen=True)
class Contrast:
    """One arm minus control, with its 95% interval and two-sided p."""

    difference: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.difference, self.low, self.high)


@dataclass(frozen=True)
class Fit:
    contrasts: dict[int, Contrast]
    """By arm. One with too few patients has none."""
    residual_sd: float = math.nan
    is_confounded: bool = False
    """Whether arms could not be told from sites, so that site was not adjusted for."""


@dataclass(frozen=True, eq=False)
class _Design:
    rows: Rows
    """The patients who tell something about the arms."""
    matrix: Floats
    """(rows, terms), of full rank: a constant, then `arms`, then the covariates."""
    arms: list[int]
    is_confounded: bool


def compare_arms(change: Floats, patients: Patients) -> Fit:
    """The contrasts among the patients whose `change` is not NaN."""
    if (design := _design(patients, ~np.isnan(change))) is None:
        return Fit({})
    differences, squares = _regress(design, change[design.rows])
    weights, freedom = _weights_and_freedom(design)
    contrasts = map(_contrast, differences, np.sqrt(weights @ squares), freedom)
    residual_sd = math.sqrt(squares.sum() / (len(squares) - design.matrix.shape[1]))
    return Fit(dict(zip(design.arms, contrasts, strict=True)), residual_sd, design.is_confounded)


def compare_imputed(changes: Floats, patients: Patients) -> Fit:
    """The contrasts at the last of (patients, visits), with every gap imputed many times.

    Visit by visit, a gap is drawn from the regression on arm, covariates and the earlier visits.
    The results are pooled by Rubin's rules, with the freedom of Barnard and Rubin (1999).
    """
    seen = np.bincount(patients.arms, ~np.isnan(changes[:, -1]))
    if (design := _design(patients, seen[patients.arms] >= _FEWEST_IN_ARM)) is None:
        return Fit({})
    matrix, rng = design.matrix, np.random.default_rng(IMPUTATION_SEED)
    known = np.broadcast_to(matrix, (IMPUTATIONS, *matrix.shape))
    for change in changes[design.rows].T:
        if (filled := _imputed(change, known, rng)) is not None:
            known = np.concatenate([known, filled[..., None]], axis=2)
    if filled is None:
        return Fit({})
    differences, squares = _regress(design, filled.T)
    weights, freedom = _weights_and_freedom(design)
    variances = (weights @ squares).mean(axis=1)
    contrasts = {}
    for place, arm in enumerate(design.arms):
        between = (1 + 1 / IMPUTATIONS) * differences[place].var(ddof=1)
        total = variances[place] + between
        lost, whole = between / max(total, _TINY**2), freedom[place]
        observed = (whole + 1) / (whole + 3) * whole * (1 - lost)
        pooled = 1 / (lost**2 / (IMPUTATIONS - 1) + 1 / max(observed, _TINY))
        contrasts[arm] = _contrast(differences[place].mean(), math.sqrt(total), pooled)
    return Fit(contrasts, is_confounded=design.is_confounded)


def mean_of(values: Floats) -> Estimate:
    """The mean of those that are not NaN, with Student's interval."""
    known = values[~np.isnan(values)]
    if len(known) < 2:
        return Estimate(float(known[0]), math.nan, math.nan) if len(known) else UNDEFINED
    return _contrast(known.mean(), known.std(ddof=1) / len(known) ** 0.5, len(known) - 1).estimate


def standardised_response(change: Floats) -> Estimate:
    """The mean change over its standard deviation, with the large-sample interval."""
    known = change[~np.isnan(change)]
    if len(known) < 3 or known.std() < _TINY:
        return UNDEFINED
    value = float(known.mean() / known.std(ddof=1))
    half = Z95 * math.sqrt(1 / len(known) + value**2 / (2 * (len(known) - 1)))
    return Estimate(value, value - half, value + half)


def correlation(first: Floats, second: Floats) -> Estimate:
    """Pearson's, over the patients who have both, with Fisher's interval."""
    both = np.array([first, second])[:, ~np.isnan(first + second)]
    if both.shape[1] < 4 or both.std(axis=1).min() < _TINY:
        return UNDEFINED
    value = float(np.corrcoef(both)[0, 1])
    middle = math.atanh(min(max(value, _TINY - 1), 1 - _TINY))
    half = Z95 / math.sqrt(both.shape[1] - 3)
    return Estimate(value, math.tanh(middle - half), math.tanh(middle + half))


def patients_needed(difference: float, sd: float) -> int | None:
    """The patients for each of two arms with which a two-sided t test at 5% has `POWER`."""
    from scipy.special import nctdtr, stdtrit

    if not (abs(difference) > _TINY and sd > _TINY):
        return None
    size = min(abs(difference) / sd, 20)
    # The normal formula asks for slightly too few.
    count = max(math.ceil(2 * ((Z95 + _Z_POWER) / size) ** 2), _FEWEST_IN_ARM)
    for _ in range(_MOST_MORE_THAN_NORMAL):
        freedom = 2 * count - 2
        missed = nctdtr(freedom, size * math.sqrt(count / 2), stdtrit(freedom, 0.975))
        count += bool(missed > 1 - POWER)
    return count


def _contrast(difference: float, error: float, freedom: float) -> Contrast:
    from scipy.special import stdtr, stdtrit

    if error < _TINY:  # every patient changed exactly alike, which leaves nothing to test against
        exact = float(difference)
        return Contrast(exact, exact, exact, 1.0 if abs(exact) < _TINY else math.nan)
    half = stdtrit(freedom, 0.975) * error
    p = 2 * stdtr(freedom, -abs(difference) / error)
    return Contrast(*map(float, (difference, difference - half, difference + half, p)))


def _design(patients: Patients, chosen: NDArray[np.bool_]) -> _Design | None:
    """The regression's design; None if control, or every other arm, has too few patients."""
    counts = np.bincount(patients.arms[chosen], minlength=patients.arms.max(initial=0) + 1)
    rows = np.flatnonzero(chosen & (counts[patients.arms] >= _FEWEST_IN_ARM))
    arm, site, severity = patients.arms[rows], patients.sites[rows], patients.severity[rows]
    arms = np.unique(arm)
    if len(arms) < 2 or arms[0] != 0:
        return None
    of_arms = np.column_stack([np.ones(len(rows)), arm[:, None] == arms[1:]])
    of_sites = site[:, None] == np.unique(site)[1:]
    matrix = _independent(np.column_stack([of_arms, of_sites]))
    is_confounded = matrix.shape[1] < len(arms) + of_sites.shape[1]
    # An unknown severity gets a term of its own, as randomisation allows (White, Thompson 2005).
    unknown = np.isnan(severity)
    level = np.where(unknown, 0, severity - (0 if unknown.all() else severity[~unknown].mean()))
    level /= max(np.abs(level).max(), _TINY**0.5)
    matrix = _independent(np.column_stack([of_arms if is_confounded else matrix, level, unknown]))
    # A patient with a term to themselves, such as a site's only one, has no residual for HC2.
    is_alone = (np.linalg.qr(matrix)[0] ** 2).sum(axis=1) > 1 - _TINY
    if is_alone.any():
        return _design(patients, np.isin(np.arange(len(chosen)), rows[~is_alone]))
    return _Design(rows, matrix, arms[1:].tolist(), is_confounded)


def _independent(matrix: Floats) -> Floats:
    """The matrix without each column that those before it explain."""
    basis, kept = np.empty((len(matrix), 0)), []
    for place, column in enumerate(matrix.T):
        rest = column - basis @ (basis.T @ column)
        if (size := np.linalg.norm(rest)) > 1e-6:
            basis = np.column_stack([basis, rest / size])
            kept.append(place)
    return matrix[:, kept]


def _regress(design: _Design, changes: Floats) -> tuple[Floats, Floats]:
    """The arms' terms and the squared residuals, for changes of (rows,) or (rows, imputations)."""
    terms = np.linalg.pinv(design.matrix) @ changes
    return terms[1 : len(design.arms) + 1], (changes - design.matrix @ terms) ** 2


def _weights_and_freedom(design: _Design) -> tuple[Floats, Floats]:
    """Each arm's HC2 weights for the squared residuals, and their sum's degrees of freedom."""
    basis, triangle = np.linalg.qr(design.matrix)
    leverage = (basis**2).sum(axis=1)
    weights = np.linalg.solve(triangle, basis.T)[1 : len(design.arms) + 1] ** 2 / (1 - leverage)
    # Satterthwaite's tr(WM)² / tr(WMWM), without forming the residual maker M = I - QQ'.
    shared = [(((basis.T * each) @ basis) ** 2).sum() for each in weights]
    return weights, (weights @ (1 - leverage)) ** 2 / (weights**2 @ (1 - 2 * leverage) + shared)


def _imputed(change: Floats, known: Floats, rng: np.random.Generator) -> Floats | None:
    """(imputations, patients), from predictors of (imputations, patients, terms).

    None if too few patients have the visit to draw from.
    """
    seen = ~np.isnan(change)
    filled, given = np.tile(change, (len(known), 1)), known[:, seen]
    if (freedom := seen.sum() - known.shape[2]) < _FEWEST_FREEDOM_TO_IMPUTE:
        return None
    if seen.all():
        return filled
    sizes, axes = np.linalg.eigh(given.mT @ given)
    # A term that nobody with this visit has, such as a site that missed it, is left at zero.
    root = axes * np.where(sizes > _TINY, np.maximum(sizes, _TINY) ** -0.5, 0)[:, None]
    terms = root @ (root.mT @ (given.mT @ change[seen, None]))
    squares = ((change[seen, None] - given @ terms) ** 2).sum(axis=1)
    sd = np.sqrt(squares / rng.chisquare(freedom, squares.shape))
    drawn = terms + sd[..., None] * (root @ rng.standard_normal(terms.shape))
    noise = sd * rng.standard_normal((len(known), (~seen).sum()))
    filled[:, ~seen] = (known[:, ~seen] @ drawn)[..., 0] + noise
    return filled
