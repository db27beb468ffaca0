"""Whether a change is like any in training: its distance from the nearest, in every input."""

import numpy as np

from rascan.classify.kernel import squared_distances
from rascan.core.frame import Floats

_MIDDLE_90_PERCENT_IN_SD = 3.29


def distance_to_nearest(point: Floats, points: Floats) -> float:
    return float(np.linalg.norm((points - point) / _spread(points), axis=1).min())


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
    """Of each scaled column, like a standard deviation that a few wild values cannot inflate."""
    low, high = np.quantile(points, (0.05, 0.95), axis=0)
    return np.where(high - low > 1e-6, (high - low) / _MIDDLE_90_PERCENT_IN_SD, 1.0)
