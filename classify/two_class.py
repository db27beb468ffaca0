"""The paper's two-class model, for data with only yes or no and for files of format 1.

It has no estimate and no interval, and most training joints improve. So rules keep it from calling
scatter an improvement, and from judging a change unlike any that it has seen.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from rascan.classify.change import Change, Form
from rascan.classify.estimators.kernel import KernelSum, logistic, squared_distances
from rascan.classify.estimators.probability import Sigmoid
from rascan.classify.repeatability import Repeatability
from rascan.core.frame import Floats

Outcome = Literal["improved", "not improved", "inconclusive"]

NOT_IMPROVED_UP_TO = 0.4
IMPROVED_FROM = 0.6

# How sure we must be that repeat scans alone would not have moved the model's score this far.
_TO_SUSPECT_CHANGE = 0.95
_TO_CALL_IMPROVED = 0.995
_SCATTER_SHARE = 1 / 3
"""Of how far unimproved joints move along the disease's direction. Assumed; the rest is real."""
_MIDDLE_90_PERCENT_IN_SD = 3.29


@dataclass(frozen=True, eq=False)
class TwoClass:
    mean: KernelSum
    sigmoid: Sigmoid
    reach: float
    """How far from the nearest training change, in standard deviations, it still judges."""
    inferred: Repeatability
    """From the training changes themselves, for when nobody has taken repeat scans."""

    def probability(self, inputs: Floats) -> Floats:
        """The probability that each of (changes, inputs) is an improvement."""
        return logistic(self.sigmoid.log_odds(self.mean(inputs)))

    def decide(
        self, change: Change, form: Form, measured: Repeatability | None
    ) -> tuple[Outcome, str, Floats]:
        """The outcome, its reason, and what each input added to the log odds, if that counted."""
        inputs, spread = change.inputs(form), measured or self.inferred
        shown_by = "repeat scans show" if measured else "the scatter of the training joints"
        if not inputs.any():
            return "not improved", "Nothing changed at all.", 0 * inputs
        # A spread that is only inferred may cast doubt on an improvement, but never deny one.
        if measured and not any(row.detectable for row in change.rows(spread)):
            return "not improved", f"Nothing changed by more than {shown_by}.", 0 * inputs
        points = self.mean.points
        distances = np.linalg.norm((points - self.mean.scaling(inputs)) / _spread(points), axis=1)
        if distances.min() > self.reach:
            reason = "The change is unlike any that the model was trained on, so it cannot judge."
            return "inconclusive", reason, 0 * inputs

        gradient = self.sigmoid.slope * self.mean.mean_gradient(inputs)
        # Among ten inputs one often passes its own limit by chance, so the test that counts is a
        # single one, along the direction in which the model looks.
        gain, parts = float(gradient @ inputs), gradient * inputs
        weights = gradient if form == "log" else gradient * change.levels()
        probability = self.probability(inputs[None])[0]
        if probability <= NOT_IMPROVED_UP_TO:
            reason = "The change is like that of joints that stayed the same or got worse."
            return "not improved", reason, parts
        if gain <= (spread.chance_limit(weights, _TO_SUSPECT_CHANGE) if measured else 0):
            reason = f"The joint moved no further towards improvement than {shown_by}."
            return "not improved", reason, parts
        if probability < IMPROVED_FROM:
            reason = "Joints that changed like this improved about as often as not."
            return "inconclusive", reason, parts
        if gain <= spread.chance_limit(weights, _TO_CALL_IMPROVED):
            reason = f"The change points to improvement, but is not clearly larger than {shown_by}."
            return "inconclusive", reason, parts
        reason = f"The change is like that of joints that improved, and larger than {shown_by}."
        return "improved", reason, parts


def inferred_repeatability(changes: Floats, improved: NDArray[np.bool_]) -> Repeatability:
    """The scatter of a study without repeats, from its unit-free changes and their labels.

    Disease moves the inputs together, in one direction, and whatever lies across it is scatter.
    Along it the two cannot be told apart, so a share is assumed.
    """
    direction = changes[improved].mean(axis=0) - changes[~improved].mean(axis=0)
    # Least squares on the labels gives Fisher's discriminant, even of too few changes.
    gauge = np.linalg.lstsq(changes - changes.mean(axis=0), improved - improved.mean())[0]
    progress = changes @ gauge / max(float(direction @ gauge), 1e-9)
    across = changes - np.outer(progress, direction)
    along = _SCATTER_SHARE * np.outer(progress[~improved], direction)
    of_a_change = across.T @ across / len(across) + along.T @ along / len(along)
    return Repeatability.floored(of_a_change / 2, len(along))


def reach(points: Floats) -> float:
    """Half as far again as all but the loneliest twentieth of changes lie from a neighbour.

    Not the very loneliest: one mistyped circumference would then make everything familiar.
    """
    distinct = np.unique(points, axis=0) / _spread(points)
    if len(distinct) < 2:
        return 0.0
    distances = squared_distances(distinct, distinct)
    np.fill_diagonal(distances, np.inf)
    return 1.5 * float(np.sqrt(np.quantile(distances.min(axis=1), 0.95, method="lower")))


def _spread(points: Floats) -> Floats:
    """Each scaled column's standard deviation, in a form that a few wild values cannot inflate."""
    low, high = np.quantile(points, (0.05, 0.95), axis=0)
    return np.where(high - low > 1e-6, (high - low) / _MIDDLE_90_PERCENT_IN_SD, 1.0)
