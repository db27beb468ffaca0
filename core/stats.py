"""ROC areas, proportions and agreement, with 95% intervals. What is undefined comes out as NaN.

`groups` names each row's patient. An interval then widens by as much as their rows go together.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rascan.core.frame import Floats, Mask

Z95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    def __format__(self, form: str) -> str:
        """The text `0.81 (0.70 to 0.90)` for `f"{area:.2f}"`, less any part that is unknown."""
        if math.isnan(self.value):
            return "–"
        # What rounds to zero has no sign.
        form = (form or ".2f").replace("z", "").replace(".", "z.")
        if not self.low < self.high:
            return f"{self.value:{form}}"
        if form.endswith("%"):
            ends = (f"{100 * end:{form.partition('.')[0]}.0f}" for end in (self.low, self.high))
            return f"{self.value:{form}} ({' to '.join(ends)})"
        return f"{self.value:{form}} ({self.low:{form}} to {self.high:{form}})"


UNDEFINED = Estimate(math.nan, math.nan, math.nan)


def roc_auc(truth: ArrayLike, scores: ArrayLike) -> float:
    """The chance that a positive row scores above a negative one; a tie counts half."""
    positive, negative = _by_class(truth, scores)
    if not len(positive) or not len(negative):
        return math.nan
    return float(_share_below(positive, negative).mean())


def roc_curve(truth: ArrayLike, scores: ArrayLike) -> tuple[Floats, Floats, Floats]:
    """False and true positive rates of `scores > threshold`, from (0, 0) up, and the thresholds."""
    positive, negative = _by_class(truth, scores)
    levels = np.unique(np.concatenate([positive, negative]))[::-1]
    thresholds = np.concatenate([[np.inf], (levels[1:] + levels[:-1]) / 2, [-np.inf]])
    false_rate, true_rate = (
        np.append(0.0, 1 - np.searchsorted(np.sort(side), levels) / len(side))
        for side in (negative, positive)
    )
    return false_rate, true_rate, thresholds


def auc_interval(truth: ArrayLike, scores: ArrayLike, groups: ArrayLike | None = None) -> Estimate:
    """The ROC area with the interval of DeLong, DeLong and Clarke-Pearson (1988)."""
    variance = _delong_variance(placements(truth, scores), truth, groups)
    return _normal(roc_auc(truth, scores), variance, 0.0, 1.0)


def compare_aucs(
    truth: ArrayLike, first: ArrayLike, second: ArrayLike, groups: ArrayLike | None = None
) -> tuple[float, float]:
    """DeLong's z and two-sided p for the difference of two ROC areas on the same rows."""
    gaps = [a - b for a, b in zip(placements(truth, first), placements(truth, second), strict=True)]
    difference = roc_auc(truth, first) - roc_auc(truth, second)
    variance = _delong_variance(gaps, truth, groups)
    if variance == 0:
        return (0.0, 1.0) if difference == 0 else (math.nan, math.nan)
    z = difference / math.sqrt(variance)
    return z, math.erfc(abs(z) / math.sqrt(2))


def wilson_interval(successes: float, trials: float) -> Estimate:
    """A proportion with Wilson's score interval."""
    if trials <= 0:
        return UNDEFINED
    share, prior = successes / trials, Z95**2 / trials
    centre = (share + prior / 2) / (1 + prior)
    half = math.sqrt(share * (1 - share) * prior + prior**2 / 4) / (1 + prior)
    return Estimate(share, min(share, max(0.0, centre - half)), max(share, min(1.0, centre + half)))


def share_interval(hits: ArrayLike, groups: ArrayLike | None = None) -> Estimate:
    """The share of rows that are true, with Wilson's interval on their effective number."""
    values = np.asarray(hits, float)
    if not len(values):
        return UNDEFINED
    # Where all rows agree, nothing shows that a patient's rows count for more than one.
    influence = values - values.mean() if np.ptp(values) else np.ones(len(values))
    effect = _design_effect(influence, groups)
    return wilson_interval(float(values.sum()) / effect, len(values) / effect)


def holm(p_values: ArrayLike) -> Floats:
    """Holm's adjustment for many comparisons. A NaN stays, and is not counted as a comparison."""
    raw = np.asarray(p_values, float)
    order = np.argsort(raw, axis=None)[: np.count_nonzero(~np.isnan(raw))]
    adjusted = np.full(raw.shape, np.nan)
    adjusted.flat[order] = np.maximum.accumulate(raw.flat[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1.0)


def cohen_kappa(
    first: ArrayLike,
    second: ArrayLike,
    weights: Literal["linear", "quadratic"] | None = None,
    groups: ArrayLike | None = None,
) -> Estimate:
    """Agreement of two raters beyond chance, on the cases that both rated.

    Weights take the categories in sorted order, equally spaced. The variance is that of Fleiss,
    Cohen and Everitt (1969).
    """
    codes = _codes(np.column_stack([first, second]))
    kept = (codes >= 0).sum(axis=1) == 2
    codes = codes[kept]
    size = int(codes.max(initial=0)) + 1
    if len(np.unique(codes)) < 2:
        return UNDEFINED
    joint = np.bincount(codes @ [size, 1], minlength=size**2).reshape(size, size) / len(codes)
    distance = np.abs(np.subtract.outer(np.arange(size), np.arange(size))) / (size - 1)
    credit = np.eye(size) if weights is None else 1 - distance ** (1 if weights == "linear" else 2)
    rows, columns = joint.sum(axis=1), joint.sum(axis=0)
    chance = rows @ credit @ columns
    kappa = ((joint * credit).sum() - chance) / (1 - chance)
    influence = credit - np.add.outer(credit @ columns, rows @ credit) * (1 - kappa)
    spread = (joint * influence**2).sum() - (kappa - chance * (1 - kappa)) ** 2
    own = influence[codes[:, 0], codes[:, 1]]
    spread *= _design_effect(own - own.mean(), groups, kept)
    return _normal(kappa, spread / (len(codes) * (1 - chance) ** 2), -1.0, 1.0)


def fleiss_kappa(ratings: ArrayLike, groups: ArrayLike | None = None) -> Estimate:
    """Agreement beyond chance in a (cases, raters) array, where raters may have skipped cases.

    The interval comes from the linearised variance over cases, which also holds away from zero.
    """
    codes = _codes(np.asarray(ratings))
    kept = (codes >= 0).sum(axis=1) >= 2
    codes = codes[kept]
    present = np.unique(codes[codes >= 0])
    if len(present) < 2 or len(codes) < 2:
        return UNDEFINED
    counts = (codes[:, :, None] == present).sum(axis=1)
    raters = counts.sum(axis=1)
    agreement = (counts * (counts - 1)).sum(axis=1) / (raters * (raters - 1))
    shares = counts / raters[:, None]
    chance = shares @ shares.mean(axis=0)
    room = 1 - chance.mean()
    kappa = (agreement.mean() - chance.mean()) / room
    influence = (agreement - 2 * (1 - kappa) * chance) / room
    effect = _design_effect(influence - influence.mean(), groups, kept)
    return _normal(kappa, effect * influence.var(ddof=1) / len(codes), -1.0, 1.0)


def icc(
    ratings: ArrayLike,
    model: Literal[1, 2, 3] = 1,
    average: bool = False,
    groups: ArrayLike | None = None,
) -> Estimate:
    """The intraclass correlation of Shrout and Fleiss (1979) in a (subjects, repeats) array.

    Model 1 is for interchangeable repeats, and allows NaN where a subject has fewer; 2 is for
    absolute agreement of raters, 3 for their consistency. `average` rates the mean of the repeats.
    """
    from scipy.special import fdtri

    values = np.asarray(ratings, float)
    kept = (~np.isnan(values)).sum(axis=1) >= (2 if model == 1 else values.shape[1])
    values = values[kept]
    n, sizes = len(values), (~np.isnan(values)).sum(axis=1)
    if n < 2 or values.shape[1] < 2 or np.nanmin(values) == np.nanmax(values):
        return UNDEFINED
    k = (sizes.sum() - sizes @ sizes / sizes.sum()) / (n - 1)
    means = np.nanmean(values, axis=1)
    between = sizes @ (means - np.nanmean(values)) ** 2 / (n - 1)
    residuals, freedom, bias = values - means[:, None], float(sizes.sum() - n), 0.0
    if model != 1:
        offsets = residuals.mean(axis=0)
        residuals, freedom = residuals - offsets, (n - 1) * (k - 1)
    error = np.nansum(residuals**2) / freedom
    if model == 2:
        raters = n * (offsets @ offsets) / (k - 1)
        bias = k * (raters - error) / n

    def correlation(subjects: float) -> float:
        gap, total = subjects - error, subjects + (k - 1) * error + bias
        total = (total + (k - 1) * gap) / k if average else total
        return float(gap / total) if total > 0 else math.nan

    if model == 2 and error > 0:  # Satterthwaite's degrees of freedom
        single = (between - error) / (between + (k - 1) * error + bias)
        parts = k * single * raters, (n * (1 + (k - 1) * single) - k * single) * error
        freedom = sum(parts) ** 2 / (parts[0] ** 2 / (k - 1) + parts[1] ** 2 / freedom)
    apart, within = sizes * (means - np.nanmean(values)) ** 2, np.nansum(residuals**2, axis=1)
    effect = _design_effect(apart * within.sum() - within * apart.sum(), groups, kept)
    freedoms = (n - 1) / effect, freedom / effect
    low, high = between / fdtri(*freedoms, 0.975), between * fdtri(*freedoms[::-1], 0.975)
    return Estimate(correlation(between), correlation(low), correlation(high))


def _by_class(truth: ArrayLike, scores: ArrayLike) -> tuple[Floats, Floats]:
    positive, values = np.asarray(truth, bool), np.asarray(scores, float)
    if np.isnan(values).any():
        raise ValueError("Scores must not be NaN.")
    return values[positive], values[~positive]


def _share_below(values: Floats, others: Floats) -> Floats:
    ordered = np.sort(others)
    ranks = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    return ranks / (2 * max(len(others), 1))


def placements(truth: ArrayLike, scores: ArrayLike) -> tuple[Floats, Floats]:
    """The share of the other class that scores lower: for each positive row, and each negative."""
    positive, negative = _by_class(truth, scores)
    return _share_below(positive, negative), _share_below(negative, positive)


def _delong_variance(sides: Sequence[Floats], truth: ArrayLike, groups: ArrayLike | None) -> float:
    if min(map(len, sides)) < 2:
        return math.nan
    positive = np.asarray(truth, bool)
    influence = np.empty(len(positive))
    influence[positive] = (sides[0] - sides[0].mean()) / len(sides[0])
    influence[~positive] = (sides[1].mean() - sides[1]) / len(sides[1])
    variance = float(sum(side.var(ddof=1) / len(side) for side in sides))
    return variance * _design_effect(influence, groups)


def _design_effect(
    influence: Floats, groups: ArrayLike | None, kept: Mask | slice = slice(None)
) -> float:
    """The factor, at least 1, by which a variance grows because rows of one group go together.

    `influence` is each kept row's part in the estimate's error. A group's parts are added up
    before they are squared, as in a cluster-robust variance.
    """
    if groups is None or not influence.any():
        return 1.0
    sums = np.bincount(np.unique(np.asarray(groups)[kept], return_inverse=True)[1], influence)
    if len(sums) < 2:
        return float(len(influence))
    grouped, alone = (each @ each / (1 - 1 / len(each)) for each in (sums, influence))
    return max(float(grouped / alone), 1.0)


def _normal(value: float, variance: float, floor: float, ceiling: float) -> Estimate:
    half = Z95 * np.sqrt(np.maximum(variance, 0.0))
    low, high = np.clip([value - half, value + half], floor, ceiling)
    return Estimate(float(value), float(low), float(high))


def _codes(ratings: NDArray[Any]) -> NDArray[np.intp]:
    """Each rating's place among the sorted categories; -1 for None, NaN and NA."""
    import pandas as pd

    return pd.factorize(ratings.ravel(), sort=True)[0].reshape(ratings.shape)
