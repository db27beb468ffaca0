"""How well held-out scores agree with the rating and the diagnosis.

Scores of different folds share no scale, so each figure is taken inside a fold, then averaged.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rascan.companions.psa.sample import Sample, correlation, mean_of_known
from rascan.companions.psa.training import Training
from rascan.core.folds import Rows
from rascan.core.frame import Floats
from rascan.core.stats import Z95, Estimate, placements, roc_auc

N_FOLDS = 5
SPECIFICITY = 0.9
"""At which sensitivity is given."""


@dataclass(frozen=True, eq=False)
class Fold:
    training: Training
    rows: Rows
    """The held-out rows' places in the whole sample."""
    held_out: Sample
    columns: Floats
    """The held-out findings, filled and scaled as the training rows say."""

    def figures(self, weights: Floats) -> tuple[float, float, float, float]:
        """The `agreement` of these weights' scores, and how many of them are nonzero."""
        return *agreement(self.columns @ weights, self.held_out), float(np.count_nonzero(weights))


def cross_validation(sample: Sample, seed: int) -> Iterator[Fold]:
    for train, test in sample.folds(N_FOLDS, seed):
        training, held_out = Training(sample.take(train), seed), sample.take(test)
        yield Fold(training, test, held_out, training.scaling(held_out.values))
        del training, held_out  # or two folds would be in memory while the next is made


def agreement(scores: Floats, sample: Sample) -> tuple[float, float, float]:
    """Correlation with the rating, then ROC area and sensitivity for the diagnosis."""
    known = ~np.isnan(sample.diagnosis)
    ill, judged = sample.diagnosis[known] == 1, scores[known]
    return correlation(scores, sample.rating), roc_auc(ill, judged), sensitivity(ill, judged)


def sensitivity(ill: NDArray[np.bool_], scores: Floats) -> float:
    """The ROC curve's height at `SPECIFICITY`. Through tied scores the curve is a straight line."""
    if ill.all() or not ill.any():
        return np.nan
    positive, negative = scores[ill], np.sort(scores[~ill])
    false_alarms = round((1 - SPECIFICITY) * len(negative), 9)
    cut = negative[-1 - int(false_alarms)]
    count = np.count_nonzero
    share_of_ties = (false_alarms - count(negative > cut)) / count(negative == cut)
    return float(count(positive > cut) + share_of_ties * count(positive == cut)) / len(positive)


def influence_on_gain(scores: Floats, sample: Sample) -> Floats:
    """Each row's share in the error of (the scores' ROC area less the rating's), after DeLong."""
    influence = np.zeros(len(scores))
    known = np.flatnonzero(~np.isnan(sample.diagnosis))
    ill = sample.diagnosis[known] == 1
    if ill.any() and not ill.all():
        ours, raw = (placements(ill, by[known]) for by in (scores, sample.rating))
        for side, (rows, sign) in enumerate(((known[ill], 1), (known[~ill], -1))):
            gap = ours[side] - raw[side]
            influence[rows] = sign * (gap - gap.mean()) / len(rows)
    return influence


def gain_interval(gain: float, influence: Floats, patients: Rows) -> Estimate:
    """A gain in ROC area with its 95% interval, in which a patient's visits count as one."""
    half_width = Z95 * float(np.linalg.norm(np.bincount(patients, influence)))
    return Estimate(gain, gain - half_width, gain + half_width)


@dataclass(frozen=True)
class Spread:
    """One figure over the runs. It shows the luck of the split, not that of the cohort."""

    mean: float
    sd: float
    runs: tuple[float, ...]

    @classmethod
    def of(cls, runs: Floats) -> "Spread | None":
        known = runs[~np.isnan(runs)]
        if not len(known):
            return None
        sd = float(known.std(ddof=1)) if len(known) > 1 else np.nan
        return cls(float(known.mean()), sd, tuple(known.tolist()))


@dataclass(frozen=True)
class Figures:
    """None where a figure does not apply."""

    correlation: Spread | None
    auc: Spread | None
    sensitivity_at_90_specificity: Spread | None
    nonzero: Spread | None

    @classmethod
    def of(cls, by_fold: Floats) -> "Figures":
        """From an array (runs, folds, 4)."""
        return cls(*map(Spread.of, mean_of_known(by_fold, axis=1).T))
