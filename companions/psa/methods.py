"""The four L1-regularised linear models of the study. They differ only in their loss."""

from dataclasses import dataclass
from enum import StrEnum
from functools import partial

import numpy as np

from rascan.companions.psa.pairs import MAX_MATRIX_ROWS, PairMatrix, Pairs
from rascan.companions.psa.sample import Sample
from rascan.companions.psa.solver import Loss
from rascan.core.frame import Floats


class Method(StrEnum):
    RANKING_SVM = "ranking_svm"
    REGRESSION = "regression"
    SVR = "svr"
    DIAGNOSIS_SVM = "diagnosis_svm"

    def loss(self, sample: Sample, delta: float) -> Loss:
        """This method's loss of the sample's scores."""
        rating = sample.rating
        match self:
            case Method.RANKING_SVM:
                return (PairMatrix if len(rating) <= MAX_MATRIX_ROWS else Pairs)(rating, delta)
            case Method.REGRESSION:
                low = high = rating - rating.mean()
            case Method.SVR:  # a tube delta wide forgives what the Ranking SVM ignores
                low = rating - (rating.mean() + delta / 2)
                high = low + delta
            case Method.DIAGNOSIS_SVM:
                low = np.where(sample.diagnosis == 1, 1.0, -np.inf)
                high = np.where(sample.diagnosis == 0, -1.0, np.inf)
        return partial(_IntervalLoss.at, low, high)


@dataclass(eq=False, slots=True)
class _IntervalLoss:
    """The sum of squared distances from each score to the interval in which it should lie."""

    value: float
    slope: Floats

    @classmethod
    def at(cls, low: Floats, high: Floats, scores: Floats) -> "_IntervalLoss":
        outside = scores - np.minimum(np.maximum(scores, low), high)
        return cls(float(outside.dot(outside)), 2 * outside)

    def hessian(self, columns: Floats) -> Floats:
        outside = columns.take(self.slope.nonzero()[0], axis=0)
        return np.asarray(2 * outside.T.dot(outside))
