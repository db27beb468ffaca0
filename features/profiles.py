"""Quick forms of common steps on short arrays, where a call costs more than its arithmetic."""

from functools import lru_cache

import numpy as np

from rascan.core.frame import Pixels

total = np.add.reduce
"""`values.sum(axis=0)`, without its wrapper in Python."""


def highest(values: Pixels) -> float:
    """`values.max()` in a quarter of the time."""
    return float(values.item(values.argmax()))


def lowest(values: Pixels) -> float:
    """`values.min()` in a quarter of the time."""
    return float(values.item(values.argmin()))


@lru_cache(maxsize=256)
def ones(size: int, dtype: type[np.generic]) -> Pixels:
    """A shared vector of ones, read-only."""
    vector = np.ones(size, dtype)
    vector.flags.writeable = False
    return vector


def kernel(length: float) -> Pixels:
    """A row of about this length, and odd, for OpenCV's opening and closing."""
    return ones(int(length) | 1, np.uint8)[None]
