"""Frame to centre line to nine features, with quality checks. Pure functions."""

from rascan.features.exposure import brightness, finger_present
from rascan.features.pipeline import measure
from rascan.features.result import (
    FEATURE_NAMES,
    FEATURE_VERSION,
    Guide,
    Measurement,
    Problem,
    ProblemKind,
)

__all__ = [
    "FEATURE_NAMES",
    "FEATURE_VERSION",
    "Guide",
    "Measurement",
    "Problem",
    "ProblemKind",
    "brightness",
    "finger_present",
    "measure",
]
