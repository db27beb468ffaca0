"""Whether a change lies off the disease's direction, and in which input."""

from dataclasses import dataclass

import numpy as np

from rascan.classify.repeatability import robust_sd
from rascan.core.frame import Floats

_LIMIT_SD = 5.0
_BEND = 0.3
"""By how much of itself an input's answer to a large change may leave the straight line."""


@dataclass(frozen=True, eq=False)
class Direction:
    """How the inputs move together. Each is held against what the others say of the change."""

    per_unit: Floats
    """(inputs,): how far each moves in a training change of typical size."""
    weights: Floats
    """(inputs, inputs): column i gives the change's size from all inputs but i."""
    spread: Floats
    """(inputs,): each one's standard deviation about what the others lead one to expect."""

    @classmethod
    def of(cls, inputs: Floats, labels: Floats, least_sd: Floats) -> "Direction":
        """The direction of (changes, inputs), a few of which may be wild, given their labels."""
        sd = np.maximum(robust_sd(inputs), least_sd)
        tamed, size, spread = np.clip(inputs, -4 * sd, 4 * sd), labels, sd
        for _ in range(2):
            size = size / (np.sqrt(np.square(size).mean()) or 1)
            per_unit = size @ tamed / len(size)
            spread = np.sqrt(np.square(tamed - np.outer(size, per_unit)).mean(axis=0))
            # No input may be trusted so far that its own slips would pass for disease.
            pulls = per_unit / np.maximum(spread, 0.3 * sd) ** 2
            size = tamed @ pulls
        weights = pulls[:, None] * (1 - np.eye(len(pulls)))
        weights /= np.maximum(per_unit @ weights, 1.0)
        gaps = inputs - inputs @ weights * per_unit
        limit = _LIMIT_SD * np.maximum(robust_sd(gaps), least_sd)
        spread = np.sqrt(np.square(np.clip(gaps, -limit, limit)).mean(axis=0))
        return cls(per_unit, weights, np.maximum(spread, least_sd) * (1 + 2 / len(inputs)))

    def oddness(self, inputs: Floats) -> Floats:
        """(changes, inputs): above 1 where an input is odd.

        The limits grow with the change, so that its size alone never makes it odd.
        """
        size = inputs @ self.weights
        expected = size * self.per_unit
        limits = _LIMIT_SD * self.spread * np.maximum(np.abs(size) / 1.5, 1)
        return np.asarray(np.abs(inputs - expected) / np.hypot(limits, _BEND * expected))
